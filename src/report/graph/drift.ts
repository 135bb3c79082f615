import { type Grant, namesOf } from '../../baseline/grant.js';
import { grantsOf, type PermittedSet } from '../../baseline/permitted.js';
import { CAPABILITIES, sortCapabilities } from '../../graph/capabilities.js';
import { parseFlowName } from '../../graph/flows.js';
import { nodeId } from '../../graph/nodes.js';
import type { Drift, Picture } from '../../scan/picture.js';
import { EFFECTS, sortEffects } from '../../trace/effects.js';
import { USER } from '../../trace/events.js';
import { groupBy } from '../../trace/group-by.js';
import { mcpServerOf } from '../../trace/names.js';
import { type Box, boxOf, type Diagram, diagramOf, flowLook, hostId, type Line, lineOf } from './diagram.js';

/** The graph of the runs, with what is new marked and what went unused drawn in. */
export function diagramWithDrift({ scan, analysis, drift }: Picture): Diagram {
  const seen = diagramOf(scan);
  if (!drift) return seen;
  const { before, after, added, unused } = drift;
  const used = after ? grantsOf(after).filter(({ kind }) => kind !== 'offered') : [];
  const known = knownBoxes(after ? [after, before] : [before]);
  // A tool that is newly offered is drift before anyone calls it, so it has to be drawn.
  const offered = added.filter(({ kind }) => kind === 'offered');
  for (const [tool, capabilities] of analysis.graph.mapNodes((_, node) => [...(node.offered ?? [])]).flat()) {
    const id = nodeId('tool', tool);
    if (!known.has(id))
      known.set(id, boxOf(id, { capabilities: [...capabilities], server: mcpServerOf(tool) }));
  }
  const present = markAdded(extended(seen, [...used, ...offered], known, null), drift);
  const gone = unused.filter(({ kind }) => kind !== 'offered');
  return extended(present, gone, known, 'unused');
}

/** No link joins two tools, so a flow cannot be taken for one. */
const pairOf = ({ source, target }: Line): string => `${source}\0${target}`;
const endsOf = (line: Line): string =>
  [pairOf(line), ...line.flows.flatMap(({ parameter }) => parameter ?? [])].join('\0');

function linesOfGrant({ kind, role, name }: Grant): Line[] {
  const flow = kind === 'flow' && parseFlowName(name);
  if (flow) {
    const flows = [{ parameter: flow.parameter, kind: null, carrier: 'prose' as const }];
    return [lineOf(nodeId('tool', flow.source), 'flow', nodeId('tool', flow.sink), { flows })];
  }
  if (role === null) return [];
  if (kind === 'link') return [lineOf(role, role === USER ? 'prompts' : 'delegates', name)];
  return kind === 'tool' || kind === 'offered' ? [lineOf(role, 'calls', nodeId('tool', name))] : [];
}

function boxesOfGrant({ kind, name }: Grant): string[] {
  if (kind === 'role') return [name];
  if (kind === 'tool' || kind === 'offered') return [nodeId('tool', name)];
  return kind === 'send' || kind === 'fetch' ? [hostId(name)] : [];
}

/** What the sets know about each thing that they name. Where they differ, the first set counts. */
function knownBoxes(sets: readonly PermittedSet[]): Map<string, Box> {
  const boxes = sets
    .toReversed()
    .flatMap(({ roles, tools, hosts }) => [
      ...roles.map(({ id, capabilities }) => boxOf(id, { capabilities })),
      ...tools.map(({ name, server, capabilities }) =>
        boxOf(nodeId('tool', name), { server, capabilities, bookkeeping: capabilities.length === 0 }),
      ),
      ...hosts.fetch.map((host) => boxOf(hostId(host), { capabilities: ['fetch'] })),
      ...hosts.send.map((host) => boxOf(hostId(host), { capabilities: ['send'] })),
    ]);
  return new Map(boxes.map((box) => [box.id, box]));
}

/** Adds whatever the grants name and the diagram lacks. */
function extended(
  { boxes, lines }: Diagram,
  grants: readonly Grant[],
  known: ReadonlyMap<string, Box>,
  change: Box['change'],
): Diagram {
  const [drawn, joined] = [
    new Set(boxes.map(({ id }) => id)),
    new Set(lines.flatMap((line) => [pairOf(line), endsOf(line)])),
  ];
  const granted = new Map(grants.flatMap(linesOfGrant).map((line) => [endsOf(line), line]));
  const newLines = [...granted.values()].filter((line) => !joined.has(endsOf(line)));
  const ends = newLines.flatMap(({ source, target }) => [source, target]);
  const newIds = [...new Set([...grants.flatMap(boxesOfGrant), ...ends])].filter((id) => !drawn.has(id));
  return {
    boxes: [...boxes, ...newIds.map((id) => ({ ...(known.get(id) ?? boxOf(id)), change }))],
    lines: [...lines, ...newLines.map((line) => ({ ...line, change }))],
  };
}

function markAdded({ boxes, lines }: Diagram, { before, added }: Drift): Diagram {
  const known = knownBoxes([before]);
  const newBoxes = new Set(added.flatMap(boxesOfGrant).filter((id) => !known.has(id)));
  const newLines = new Set(added.flatMap(linesOfGrant).map(endsOf));
  const hostsOf = (way: Grant['kind']): Set<string> => new Set(namesOf(added, way).map(hostId));
  const [newSends, newFetches] = [hostsOf('send'), hostsOf('fetch')];
  const gains = groupBy(added, ({ role }) => role);
  const gainsOf = (id: string, kind: Grant['kind']): string[] => namesOf(gains.get(id) ?? [], kind);
  // Flows from fields are not learned, so none of them is drift.
  const isNewFlow = (line: Line): boolean => flowLook(line) !== 'field' && newLines.has(endsOf(line));
  const isNewLink = (line: Line): boolean =>
    newLines.has(endsOf(line)) ||
    newBoxes.has(line.target) ||
    line.effects.some((effect) => gainsOf(line.source, 'effect').includes(effect)) ||
    (line.kind === 'sends' ? newSends : newFetches).has(line.target);
  return {
    boxes: boxes.map((box) => {
      const names = newSends.has(box.id) ? ['send'] : gainsOf(box.id, 'capability');
      const gained = CAPABILITIES.filter((capability) => names.includes(capability));
      const newEffects = EFFECTS.filter((effect) => gainsOf(box.id, 'effect').includes(effect));
      return {
        ...box,
        gained,
        newEffects,
        capabilities: sortCapabilities([...box.capabilities, ...gained]),
        effects: sortEffects([...box.effects, ...newEffects]),
        change: newBoxes.has(box.id) ? 'added' : null,
      };
    }),
    lines: lines.map((line) => ({
      ...line,
      change: (line.kind === 'flow' ? isNewFlow : isNewLink)(line) ? 'added' : null,
    })),
  };
}

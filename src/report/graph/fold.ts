/** Folds the least important nodes into shared boxes, until the picture is small enough to read. */

import { sortCapabilities } from '../../graph/capabilities.js';
import { sortEffects } from '../../trace/effects.js';
import { type Finding, isSerious } from '../../trace/finding.js';
import { groupBy } from '../../trace/group-by.js';
import { compareText } from '../../trace/names.js';
import { counted } from '../../trace/wording.js';
import {
  type Box,
  boxOf,
  type Diagram,
  type DriftMark,
  FLOW_LOOKS,
  flowLook,
  hostId,
  type Line,
  lineKey,
} from './diagram.js';

type Tier = 'agent' | 'tool' | 'host';

export interface Folding {
  /** The most boxes in each tier, and the most flows. */
  most: Record<Tier | 'flow', number>;
  /** Whether bookkeeping tools and large MCP servers fold even when there is room for them. */
  tidy: boolean;
}

/** Fits a laptop's screen. */
export const OVERVIEW: Folding = { most: { agent: 20, tool: 18, host: 10, flow: 12 }, tidy: true };
export const IN_FULL: Folding = { most: { agent: 50, tool: 60, host: 40, flow: 30 }, tidy: false };

const LARGE_SERVER = 4;
const BUSY_SHARE = 0.01;

const tierOf = ({ kind }: Box): Tier => (kind === 'tool' || kind === 'host' ? kind : 'agent');

export function namedBy({ evidence }: Finding): string[] {
  return [...evidence.nodes, ...(evidence.hosts ?? []).map(hostId)];
}

export function warnedOf(findings: readonly Finding[]): string[] {
  return findings.filter(isSerious).flatMap(namedBy);
}

/** Drift and the `kept` ids are the last to be folded; before them, effects, ends of flows from prose, single points of failure and controls. */
export function fold(diagram: Diagram, kept: readonly string[], { most, tidy }: Folding): Diagram {
  const newlyReached = diagram.lines
    .filter(({ change }) => change === 'added')
    .flatMap(({ kind, source, target }) => (kind === 'flow' ? [source, target] : target));
  const named = new Set([...kept, ...newlyReached]);
  const matters = ({ id, kind, change, gained, newEffects }: Box): boolean =>
    kind === 'user' || change === 'added' || gained.length + newEffects.length > 0 || named.has(id);
  const telling = diagram.lines.filter(
    (line) => (flowLook(line) ?? 'field') !== 'field' && line.change !== 'unused',
  );
  const flowEnds = new Set(telling.flatMap(({ source, target }) => [source, target]));
  const isTold = (box: Box): boolean => box.effects.length > 0 || flowEnds.has(box.id);
  const boxes = [...groupBy(diagram.boxes, tierOf)].flatMap(([tier, all]) => {
    const tidied =
      tier === 'tool' && (tidy || all.length > most.tool)
        ? foldTools(all, (box) => matters(box) || isTold(box))
        : all;
    return foldRest(tidied, tier, most[tier], matters, isTold);
  });
  const homes = homesOf(boxes);
  const moved = diagram.lines.flatMap((line): Line[] => {
    const [source = '', target = ''] = [homes.get(line.source), homes.get(line.target)];
    if (source === line.source && target === line.target) return [line];
    return source === target && line.kind !== 'flow' ? [] : [{ ...line, source, target, bridge: null }];
  });
  const lines = [...groupBy(moved, lineKey).values()].map(joined);
  return { boxes, lines: withSpareFlows(lines, named, most.flow) };
}

function joined(same: readonly [Line, ...Line[]]): Line {
  const flows = same.flatMap(({ flows }) => flows);
  // One call can take several values, so the calls of flows do not add up.
  return { ...same[0], ...totalOf(same), flows, ...(flows.length > 1 && { calls: null, failed: 0 }) };
}

/** Drift stays in sight before all else; then secrets, prose and fields, each with those between `named` nodes first. */
function withSpareFlows(lines: readonly Line[], named: ReadonlySet<string>, most: number): Line[] {
  const rankOf = (line: Line): number => {
    if (line.change) return line.change === 'added' ? -1 : 2 * FLOW_LOOKS.length;
    return (
      2 * FLOW_LOOKS.indexOf(flowLook(line) ?? 'field') +
      Number(!named.has(line.source) || !named.has(line.target))
    );
  };
  const flows = lines.filter(({ kind }) => kind === 'flow').sort((a, b) => rankOf(a) - rankOf(b));
  const spare = new Set(flows.slice(most));
  return lines.map((line) => ({ ...line, spare: spare.has(line) }));
}

/** For each id, the box that shows it. */
export function homesOf(boxes: readonly Box[]): Map<string, string> {
  return new Map(boxes.flatMap(({ id, members }) => [id, ...members].map((member) => [member, id])));
}

function foldTools(tools: readonly Box[], matters: (box: Box) => boolean): Box[] {
  const groups = groupBy(tools, (tool) => {
    if (matters(tool) || tool.failurePoint || tool.control) return null;
    return tool.server !== null ? `mcp:${tool.server}` : tool.bookkeeping ? 'fold:bookkeeping' : null;
  });
  return [...groups].flatMap(([id, members]) => {
    const server = members[0]?.server ?? null;
    if (id === null || members.length < (server === null ? 2 : LARGE_SERVER)) return members;
    const name = `${server ?? 'bookkeeping'}: ${counted(members.length, 'tool')}`;
    return [{ ...merged(id, 'tool', members), name, server, bookkeeping: server === null }];
  });
}

function foldRest(
  boxes: readonly Box[],
  tier: Tier,
  most: number,
  matters: (box: Box) => boolean,
  isTold: (box: Box) => boolean,
): Box[] {
  if (boxes.length <= most) return [...boxes];
  const busy = BUSY_SHARE * (totalOf(boxes).calls ?? Infinity);
  const weight = (box: Box): number[] => {
    const { kind, level, capabilities, calls, callsLost, failurePoint, control } = box;
    const telling = (calls ?? 0) > busy || level === 'high' || capabilities.includes('send');
    const claims = [kind === 'user', matters(box), isTold(box), failurePoint || control, telling];
    return [...claims.map(Number), failurePoint ? callsLost : 0, calls ?? -1];
  };
  const ranked = boxes
    .map((box) => ({ box, weights: weight(box) }))
    .sort(
      (a, b) =>
        b.weights.map((each, at) => each - (a.weights[at] ?? 0)).find(Boolean) ??
        compareText(a.box.id, b.box.id),
    )
    .map(({ box }) => box);
  const rest = merged(`fold:${tier}s`, tier, ranked.slice(most - 1));
  return [...ranked.slice(0, most - 1), { ...rest, name: counted(rest.members.length, `more ${tier}`) }];
}

function merged(id: string, kind: Tier, boxes: readonly Box[]): Box {
  return boxOf(id, {
    kind,
    ...totalOf(boxes),
    capabilities: sortCapabilities(boxes.flatMap(({ capabilities }) => capabilities)),
    gained: sortCapabilities(boxes.flatMap(({ gained }) => gained)),
    newEffects: sortEffects(boxes.flatMap(({ newEffects }) => newEffects)),
    guessed: boxes.some(({ guessed }) => guessed),
    failurePoint: boxes.some(({ failurePoint }) => failurePoint),
    control: boxes.some(({ control }) => control),
    members: boxes.flatMap((box) => (box.members.length > 0 ? box.members : [box.id])),
  });
}

function totalOf(parts: readonly (Box | Line)[]): Pick<Box, 'calls' | 'failed' | 'effects' | 'change'> {
  const counts = parts.flatMap(({ calls }) => calls ?? []);
  const changes = new Set<DriftMark | null>(parts.map(({ change }) => change));
  return {
    calls: counts.length > 0 ? counts.reduce((sum, calls) => sum + calls) : null,
    failed: parts.reduce((sum, { failed }) => sum + failed, 0),
    effects: sortEffects(parts.flatMap(({ effects }) => effects)),
    change: changes.has('added') ? 'added' : changes.has(null) ? null : 'unused',
  };
}

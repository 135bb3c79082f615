import { nodeName } from '../../graph/nodes.js';
import type { BlastRadius } from '../../scan/blast.js';
import { flowPhrase } from '../../scan/flow-calls.js';
import type { Picture } from '../../scan/picture.js';
import type { GraphNode, ScanResult } from '../../scan/result.js';
import { targetsIn } from '../../scan/target.js';
import { effectPhrase, effectToDo } from '../../trace/effects.js';
import { groupBy } from '../../trace/group-by.js';
import { budgetTokens } from '../../trace/tokens.js';
import { counted, figure, listed, roughly, shellWord, withTried } from '../../trace/wording.js';
import type { Style } from '../document.js';
import {
  compromiseLead,
  failureSentences,
  flowLead,
  REACH_HEADINGS,
  reachRows,
  reachSentences,
} from '../documents/blast.js';
import { type Box, type Diagram, hostId, type Line } from '../graph/diagram.js';
import { homesOf } from '../graph/fold.js';
import { effectLabel, shortName, structureNotes } from '../graph/labels.js';
import type { GraphLayout } from '../graph/layout.js';
import type { DrawingBoxes, PageData, Subject } from '../page/data.js';
import { levelWord, type Perspective } from '../perspective.js';

const MOST_FLOWS = 4;
const CHANGE_WORDS = { added: 'new', unused: 'permitted, but not used' };

/** Everything that can be chosen on the graph, with what choosing it shows. */
export async function subjectsOf(
  { analysis, scan, radii }: Picture,
  diagram: Diagram,
  layouts: readonly GraphLayout[],
  { perspective, selection }: Pick<Style, 'perspective' | 'selection'>,
): Promise<Pick<PageData, 'subjects' | 'drawings'>> {
  const drawings = layouts.map(({ boxes }) => boxes.map(({ box }) => box));
  const all = [...diagram.boxes, ...drawings.flat().filter(({ members }) => members.length > 0)];
  const numbers = new Map(diagram.boxes.map(({ id }, at) => [id, at]));
  const nodes = new Map(scan.graph.nodes.map((node) => [node.id, node]));
  const targets = new Map(
    scan.runs.length > 0 ? targetsIn(analysis.graph).map((each) => [each.id, each]) : [],
  );
  const drawnFirst = new Set(
    [...drawings.flat(), ...diagram.boxes].flatMap(({ id }) => targets.get(id) ?? []),
  );
  const radiusOf = await radii([...drawnFirst]);
  const placers = drawings.map(placerFor);
  const affecting = diagram.lines.filter(({ effects }) => effects.length > 0);
  const byEnd = groupBy(
    affecting.flatMap((line) => [line.source, line.target].map((end) => ({ end, line }))),
    ({ end }) => end,
  );
  const linesOf = ({ id, members }: Box): Line[] =>
    [id, ...members].flatMap((end) => byEnd.get(end) ?? []).map(({ line }) => line);

  const subjects = all.map((box): Subject => {
    const target = targets.get(box.id);
    const radius = target ? radiusOf(target) : null;
    return {
      id: box.id,
      name: box.name,
      label: shortName(box),
      marks: [...box.effects.map(effectLabel), ...structureNotes(box)],
      kind: box.members.length === 0 ? box.kind : target ? 'MCP server' : 'folded',
      facts: [...effectFacts(box, linesOf(box)), ...factsOf(box, nodes.get(box.id), perspective)],
      members: box.members.flatMap((id) => numbers.get(id) ?? []),
      radii: radius && {
        flows: flowsInWords(radius, scan, selection),
        ...radiiInWords(radius, analysis.calls),
      },
      command:
        target && !radius
          ? `agent-certify blast ${selection && `${selection} `}--node ${shellWord(target.id)}`
          : null,
      places: placers.map((place) => place(box, radius)),
    };
  });
  return { subjects, drawings: drawings.map((boxes) => boxes.map((box) => all.indexOf(box))) };
}

function placerFor(boxes: readonly Box[]): (box: Box, radius: BlastRadius | null) => DrawingBoxes {
  const order = new Map(boxes.map(({ id }, at) => [id, at]));
  const places = new Map([...homesOf(boxes)].map(([id, home]) => [id, order.get(home) ?? -1]));
  const placesOf = (ids: readonly string[]): number[] => [...new Set(ids.map((id) => places.get(id) ?? -1))];
  return (box, radius) => {
    const home = box.members.length > 0 ? boxes.indexOf(box) : (places.get(box.id) ?? -1);
    if (!radius) return { home, cutOff: [], steered: [] };
    const { agents, causal } = radius.compromise;
    const hosts = [...causal.fetchedFrom, ...causal.sentTo].map(hostId);
    const steered = placesOf([...agents, ...causal.tools, ...hosts]);
    return { home, cutOff: placesOf(radius.failure.unreachable), steered };
  };
}

type Radii = NonNullable<Subject['radii']>;

function flowsInWords(radius: BlastRadius, { gaps, runs }: ScanResult, selection: string): Radii['flows'] {
  const { flows } = radius.compromise;
  const items = flows
    .slice(0, MOST_FLOWS)
    .map((flow) => `${flowPhrase(flow)}, in ${withTried(counted(flow.calls, 'call'), flow.tried)}`);
  const [worst] = flows;
  const name = worst && shellWord(`${nodeName(worst.source)} -> ${nodeName(worst.target)}`);
  return {
    lead: flowLead(radius, gaps, runs.length),
    items: flows.length > items.length ? [...items, `…and ${flows.length - items.length} more`] : items,
    command: name ? ['agent-certify show', name, selection].filter(Boolean).join(' ') : null,
  };
}

function radiiInWords(radius: BlastRadius, calls: number): Omit<Radii, 'flows'> {
  const rows = reachRows(radius);
  return {
    failure: failureSentences(radius, calls),
    compromise: [compromiseLead(radius, calls), ...reachSentences(radius)],
    reach: rows.length > 0 ? [REACH_HEADINGS, ...rows] : [],
  };
}

/** A role is told through which tools, and a tool for which roles. */
function effectFacts({ kind, calls, effects }: Box, lines: readonly Line[]): Subject['facts'] {
  const texts = effects.map((effect) => {
    const ends = lines
      .filter((line) => line.effects.includes(effect) && (line.calls !== 0 || calls === 0))
      .map((line) => (kind === 'tool' ? line.source : line.target));
    const names = listed([...new Set(ends)].map(nodeName));
    return `${(calls === 0 ? effectToDo : effectPhrase)(effect)}${names && `, ${kind === 'tool' ? 'for' : 'with'} ${names}`}`;
  });
  return texts.length > 0
    ? [[calls === null ? 'Effects' : calls === 0 ? 'Could' : 'Did or tried', ...texts]]
    : [];
}

function factsOf(box: Box, node: GraphNode | undefined, perspective?: Perspective): Subject['facts'] {
  const { change, level, calls, failed, capabilities, guessed, gained } = box;
  const gains = [...gained, ...box.newEffects.map(effectLabel)];
  const tokens = node ? budgetTokens(node.tokens) : null;
  const outcomes = Object.entries({ failed, refused: node?.refused, 'of unknown outcome': node?.unknown })
    .filter(([, count]) => count)
    .map(([outcome, count = 0]) => `, ${figure(count)} ${outcome}`);
  const facts = {
    Drift: change ? CHANGE_WORDS[change] : gains.length > 0 && `gains ${gains.join(', ')}`,
    Level: level && levelWord(level, perspective),
    Structure: structureNotes(box).join(', ') || null,
    Can: capabilities.length > 0 && `${capabilities.join(', ')}${guessed ? ' (guessed from the name)' : ''}`,
    Calls: calls && `${figure(calls)}${outcomes.join('')}`,
    Instances: node && node.instances > 1 && figure(node.instances),
    Tokens: tokens && roughly(tokens),
  };
  return Object.entries(facts).flatMap(([label, text]) => (typeof text === 'string' ? [[label, text]] : []));
}

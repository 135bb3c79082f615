import { nodeName } from '../graph/nodes.js';
import type { Action, Instance, RunView } from '../graph/view.js';
import { type Effect, sortEffects } from '../trace/effects.js';
import type { Event, Outcome } from '../trace/events.js';
import { groupBy } from '../trace/group-by.js';
import { budgetTokens } from '../trace/tokens.js';
import { mostFrequentFirst, type Tallies } from './analysis.js';

/** Places run from 0 to 100. */
interface Stretch {
  from: number;
  to: number;
}

export interface MarkedCall extends Pick<Event, 'time' | 'line'> {
  tool: string;
  /** A place in the timeline's `files`. */
  file: number;
}

/** Calls that begin at one place, end alike and have the same effects. */
export interface Mark extends Stretch {
  outcome: Outcome;
  /** As in the graph, a refused call has none. */
  effects: Effect[];
  count: number;
  /** The first few. */
  calls: MarkedCall[];
}

export interface Lane extends Stretch {
  role: string;
  node: string;
  depth: number;
  tokens: number | null;
  /** Most called first. */
  tools: Tallies;
  marks: Mark[];
}

export interface Timeline {
  /** `elapsed` is in milliseconds. Empty when the trace has no times, and events are spaced evenly. */
  ticks: { at: number; elapsed: number }[];
  /** Where a silence was shortened. */
  pauses: { at: number; length: number }[];
  /** Each parent before its children. */
  lanes: Lane[];
  files: string[];
}

interface Axis extends Pick<Timeline, 'ticks' | 'pauses'> {
  places: Map<Event, number>;
}

/** A night between two prompts would otherwise squeeze all the work into a hairline. */
const LONGEST_SILENCE_MS = 120_000;
const SHORTENED_TO_MS = 10_000;
const TICKS = [0, 25, 50, 75, 100];
const PLACES = 500;
const MOST_CALLS_OF_MARK = 10;

const placeOf = (part: number, whole: number): number =>
  (Math.round((PLACES * part) / (whole || 1)) * 100) / PLACES;

export function timelineOf(view: RunView): Timeline {
  const events = view.events.filter(({ copied }) => !copied);
  const { places, ticks, pauses } = timeAxis(events) ?? orderAxis(events);
  const eventsOf = groupBy(events, ({ agent }) => agent);
  const actionsOf = groupBy(view.actions, ({ instance }) => instance);
  const files = [...new Set(view.actions.map(({ event }) => event.file))];
  const fileNumbers = new Map(files.map((file, at) => [file, at]));
  const lanes = parentsFirst(view).flatMap((instance): Lane[] => {
    const { id, role, node, depth } = instance;
    if (!node) return [];
    const actions = actionsOf.get(instance) ?? [];
    const own = (eventsOf.get(id) ?? []).map((event) => places.get(event) ?? 0).sort((a, b) => a - b);
    return [
      {
        ...{ role, node, depth, from: own[0] ?? 0, to: own.at(-1) ?? 0 },
        tokens: budgetTokens(instance.tokens),
        tools: mostFrequentFirst(actions.map((action) => [toolOf(action), 1])),
        marks: marksOf(actions, places, fileNumbers),
      },
    ];
  });
  return { ticks, pauses, lanes, files };
}

function orderAxis(events: readonly Event[]): Axis {
  const places = new Map(events.map((event, index) => [event, placeOf(index, events.length - 1)]));
  return { places, ticks: [], pauses: [] };
}

function timeAxis(events: readonly Event[]): Axis | null {
  const times = [...new Set(events.flatMap(({ time }) => time ?? []))].sort((a, b) => a - b);
  const [start] = times;
  if (start === undefined || times.length < 2) return null;
  let length = 0;
  const moments = times.map((time, index) => {
    const silence = time - (times[index - 1] ?? time);
    length += silence > LONGEST_SILENCE_MS ? SHORTENED_TO_MS : silence;
    return { time, silence, offset: length };
  });
  const offsets = new Map(moments.map(({ time, offset }) => [time, offset]));
  const places = new Map<Event, number>();
  let latest = start;
  for (const event of events) {
    latest = event.time ?? latest;
    places.set(event, placeOf(offsets.get(latest) ?? 0, length));
  }
  const ticks = TICKS.map((at) => {
    const offset = (length * at) / 100;
    const before = moments.findLast((moment) => moment.offset <= offset) ?? { time: start, offset };
    return { at, elapsed: before.time - start + offset - before.offset };
  });
  const pauses = moments
    .filter(({ silence }) => silence > LONGEST_SILENCE_MS)
    .map(({ offset, silence }) => ({ at: placeOf(offset - SHORTENED_TO_MS / 2, length), length: silence }));
  return { places, ticks, pauses };
}

function parentsFirst({ instances }: RunView): Instance[] {
  const children = groupBy([...instances.values()], ({ parent }) => parent);
  const ordered: Instance[] = [];
  const stack = (children.get(null) ?? []).toReversed();
  for (let next = stack.pop(); next; next = stack.pop()) {
    ordered.push(next);
    for (const child of (children.get(next) ?? []).toReversed()) stack.push(child);
  }
  return ordered;
}

const toolOf = ({ node, event }: Action): string => (node ? nodeName(node) : event.tool);

/** From left to right. */
function marksOf(
  actions: readonly Action[],
  places: ReadonlyMap<Event, number>,
  files: ReadonlyMap<string, number>,
): Mark[] {
  const marks = new Map<string, Mark>();
  for (const action of actions) {
    const { event, result, outcome, node, callClass } = action;
    const from = places.get(event) ?? 0;
    const effects = outcome === 'refused' ? [] : sortEffects(callClass.effects);
    const key = `${from} ${outcome} ${effects}`;
    const mark = marks.get(key) ?? { from, to: from, outcome, effects, count: 0, calls: [] };
    marks.set(key, mark);
    // A delegating call lasts as long as its child, which has a lane of its own.
    if (node && result) mark.to = Math.max(mark.to, places.get(result) ?? from);
    if (++mark.count > MOST_CALLS_OF_MARK) continue;
    mark.calls.push({
      tool: toolOf(action),
      time: event.time,
      file: files.get(event.file) ?? 0,
      line: event.line,
    });
  }
  return [...marks.values()].sort((a, b) => a.from - b.from);
}

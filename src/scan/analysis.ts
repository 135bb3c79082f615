import { type Control, findControls } from '../graph/controls.js';
import { type AgentGraph, graphOf } from '../graph/graph.js';
import { type Outline, outlineOf } from '../graph/outline.js';
import { measureStructure, type Structure } from '../graph/structure.js';
import type { Action, Instance, RunView } from '../graph/view.js';
import { USER } from '../trace/events.js';
import { groupBy } from '../trace/group-by.js';
import { compareText } from '../trace/names.js';

export type Level = 'high' | 'medium' | 'low';

/** What one run adds to an analysis, as plain data. */
export interface RunGraph {
  outline: Outline;
  /** By node. */
  callsLost: Tallies;
}

/** The merged graph of some runs, and its measures. */
export interface Analysis {
  graph: AgentGraph;
  structure: Structure;
  controls: Control[];
  /** Every call that a model made, delegating ones included. */
  calls: number;
  callsLost(node: string): number;
  level(node: string): Level;
}

const LEVELS = [
  { level: 'high', callsLost: 1 / 4, indexRise: 0.1 },
  { level: 'medium', callsLost: 1 / 20, indexRise: 0.02 },
] as const;

/** Keeps a rise of exactly 0.10 from falling short through rounding. */
const EPSILON = 1e-9;

export function runGraphOf(view: RunView): RunGraph {
  return { outline: outlineOf(view), callsLost: callsLostIn(view) };
}

export function mergedGraph(runs: readonly RunGraph[]): AgentGraph {
  return graphOf(runs.map(({ outline }) => outline));
}

/** `graph` may hold more than the runs show, such as what configuration grants. */
export function analyse(runs: readonly RunGraph[], graph = mergedGraph(runs)): Analysis {
  const structure = measureStructure(graph);
  const lost = tally(runs.flatMap((run) => run.callsLost));
  // Without the user, no call is made.
  const calls = lost.get(USER) ?? 0;
  const splitting = new Set(structure.articulationPoints);
  const callsLost = (node: string): number => lost.get(node) ?? 0;

  function level(node: string): Level {
    if (splitting.has(node)) return 'high';
    const share = calls === 0 ? 0 : callsLost(node) / calls;
    const rise = structure.indexWithout(node) - structure.fragilityIndex + EPSILON;
    return LEVELS.find((bar) => share >= bar.callsLost || rise >= bar.indexRise)?.level ?? 'low';
  }

  const controls = findControls(
    graph,
    runs.map(({ outline }) => outline),
  );
  return { graph, structure, controls, calls, callsLost, level };
}

/**
 * By node: the calls that its failure would cost, which are those made to it, and those made by its instances and
 * by every instance that they started. One walk of the run's instances serves all nodes.
 */
function callsLostIn(view: RunView): Tallies {
  const lost: Tallies = [[USER, view.actions.length]];
  walkInstances(view, (node, calls) => lost.push([node, calls]));
  return [...tally(lost)];
}

function walkInstances(view: RunView, add: (node: string, calls: number) => void): void {
  const started = groupBy(view.instances.values(), ({ starter }) => starter);
  const made = groupBy(view.actions, ({ instance }) => instance);
  const addressed = groupBy(view.links, ({ action }) => action);
  const targetsOf = (action: Action): Iterable<string> =>
    action.node ? [action.node] : new Set(addressed.get(action)?.map(({ target }) => target));
  // The nodes of the instances above the current one. Each already loses everything below it.
  const above = new Set<string>([USER]);
  const stack: (Instance | (() => void))[] = [...(started.get(null) ?? [])];
  let calls = 0;
  for (let next = stack.pop(); next; next = stack.pop()) {
    if (typeof next === 'function') {
      next();
      continue;
    }
    const { node } = next;
    if (node && !above.has(node)) {
      const before = calls;
      above.add(node);
      stack.push(() => {
        above.delete(node);
        add(node, calls - before);
      });
    }
    for (const action of made.get(next) ?? []) {
      calls++;
      for (const target of targetsOf(action)) if (!above.has(target)) add(target, 1);
    }
    for (const child of started.get(next) ?? []) stack.push(child);
  }
}

/** Counts by name. A name may stand more than once. */
export type Tallies = [name: string, count: number][];

export function tally(counts: Tallies): Map<string, number> {
  const sums = new Map<string, number>();
  for (const [name, count] of counts) sums.set(name, (sums.get(name) ?? 0) + count);
  return sums;
}

export function mostFrequentFirst(counts: Tallies): Tallies {
  return [...tally(counts)].sort(([a, ofA], [b, ofB]) => ofB - ofA || compareText(a, b));
}

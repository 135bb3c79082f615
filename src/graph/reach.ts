import { type Effect, sortEffects } from '../trace/effects.js';
import { sortedUnique, without } from '../trace/names.js';
import { CAPABILITIES, type Capability, sortCapabilities } from './capabilities.js';
import type { Action } from './view.js';

/** What a set of calls did, or tried to do. */
export interface Reach {
  calls: number;
  /** Calls by capability; one call can have several. */
  capabilities: Partial<Record<Capability, number>>;
  tools: string[];
  fetchedFrom: string[];
  sentTo: string[];
  secrets: string[];
  /** Worst first. */
  effects: Effect[];
  /** Of the above: the calls and sends that failed or were cancelled, and the names that only such calls reached for. */
  tried: { calls: number; sends: number } & Pick<Reach, Names | 'effects'>;
}

type Names = 'fetchedFrom' | 'sentTo' | 'secrets';

export function reachOf(actions: readonly Action[]): Reach {
  const all = sumOf(actions);
  const done = sumOf(actions.filter((action) => !onlyTried(action)));
  const rest = (field: Names): string[] => without(all[field], done[field]);
  const tried = {
    calls: all.calls - done.calls,
    sends: (all.capabilities.send ?? 0) - (done.capabilities.send ?? 0),
    fetchedFrom: rest('fetchedFrom'),
    sentTo: rest('sentTo'),
    secrets: rest('secrets'),
    effects: without(all.effects, done.effects),
  };
  return { ...all, tried };
}

/** The reach of several sets of calls together. */
export function mergeReaches(all: readonly Reach[]): Reach {
  const total = (of: (reach: Reach) => number): number => all.reduce((sum, reach) => sum + of(reach), 0);
  const union = (field: Names | 'tools'): string[] => sortedUnique(all.flatMap((reach) => reach[field]));
  const neverDone = (field: Names): string[] =>
    without(
      union(field),
      all.flatMap((reach) => without(reach[field], reach.tried[field])),
    );
  const effects = sortEffects(all.flatMap((reach) => reach.effects));
  const had = all.flatMap((reach) => without(reach.effects, reach.tried.effects));
  const used = CAPABILITIES.filter((name) => all.some(({ capabilities }) => capabilities[name]));
  return {
    calls: total(({ calls }) => calls),
    capabilities: Object.fromEntries(
      used.map((name) => [name, total(({ capabilities }) => capabilities[name] ?? 0)]),
    ),
    tools: union('tools'),
    fetchedFrom: union('fetchedFrom'),
    sentTo: union('sentTo'),
    secrets: union('secrets'),
    effects,
    tried: {
      calls: total(({ tried }) => tried.calls),
      sends: total(({ tried }) => tried.sends),
      fetchedFrom: neverDone('fetchedFrom'),
      sentTo: neverDone('sentTo'),
      secrets: neverDone('secrets'),
      effects: without(effects, had),
    },
  };
}

function sumOf(actions: readonly Action[]): Omit<Reach, 'tried'> {
  const counts = new Map<Capability, number>();
  const [tools, fetchedFrom, sentTo, secrets] = [
    new Set<string>(),
    new Set<string>(),
    new Set<string>(),
    new Set<string>(),
  ];
  for (const { node, callClass } of actions) {
    if (node) tools.add(node);
    for (const capability of callClass.capabilities)
      counts.set(capability, (counts.get(capability) ?? 0) + 1);
    for (const host of callClass.fetches) fetchedFrom.add(host);
    for (const host of callClass.sends) sentTo.add(host);
    for (const secret of callClass.secrets) secrets.add(secret);
  }
  return {
    calls: actions.length,
    capabilities: Object.fromEntries(sortCapabilities(counts.keys()).map((name) => [name, counts.get(name)])),
    tools: sortedUnique(tools),
    fetchedFrom: sortedUnique(fetchedFrom),
    sentTo: sortedUnique(sentTo),
    secrets: sortedUnique(secrets),
    effects: sortEffects(actions.flatMap(({ callClass }) => callClass.effects)),
  };
}

export function tookPlace({ outcome }: Pick<Action, 'outcome'>): boolean {
  return outcome !== 'refused';
}

/** It took place, and is a node's call. A client's own helper is no node, so no path leads through its calls. */
export function isInGraph(action: Action): boolean {
  return tookPlace(action) && action.instance.node !== null;
}

/** It failed, or was refused or cancelled. Part of it may still have happened, as in `curl -d @a URL && false`. */
export function onlyTried({ outcome }: Pick<Action, 'outcome'>): boolean {
  return outcome !== 'ok' && outcome !== 'unknown';
}

/** It has at least one of these capabilities. */
export function can({ callClass }: Pick<Action, 'callClass'>, ...wanted: Capability[]): boolean {
  return callClass.capabilities.some((capability) => wanted.includes(capability));
}

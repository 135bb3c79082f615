/** The calls of one run that outside content could have steered. */

import { can, isInGraph, onlyTried, type Reach, reachOf } from '../graph/reach.js';
import type { Action, RunView } from '../graph/view.js';
import { type Location, locationOf } from '../trace/finding.js';
import { groupBy } from '../trace/group-by.js';
import { sortedUnique } from '../trace/names.js';
import { isOwnTool, lacksFlows } from '../trace/run.js';
import type { Unread } from '../trace/unread.js';
import { type Arrival, followInfluence, isOrderAssumed, routeOf } from './influence.js';

export interface RunExposure {
  /** Calls that could have carried a secret out, by their link. */
  leaks: ExposedCalls[];
  /** Calls that ran a command, sent data or wrote through a tool that is not the client's own, by their agent. */
  steered: ExposedCalls[];
  /** Each is the keys of three links: the one that fetched, the one that read the secret, and the way out. */
  paths: string[][];
  /** Where the analysis ended early, if it did. */
  unread: Unread[];
}

export interface ExposedCalls {
  run: string;
  /** The link's key, or the agent's node. */
  key: string;
  reach: Reach;
  /** Where the outside content came from, in words. */
  sources: string[];
  /** The kinds of secret that had reached them. */
  secrets: string[];
  /** Those of the two lists above that came from a call that did not fail. */
  certain: { sources: string[]; secrets: string[] };
  orderAssumed: boolean;
  /** The trace can show flows. */
  isTraced: boolean;
  /** One of them reads a secret itself, which then stands in no argument. */
  readsItself: boolean;
  /** How many wrote through an MCP or custom tool, and did not send. */
  writes: number;
  /** Each of the calls, after those that brought it outside content or a secret. */
  locations: Location[];
  /** The earliest of them. `origin` is the host or tool that its outside content came from. */
  first: { role: string; tool: string; origin: string | null; nodes: string[] };
}

/** A call made after outside content reached its instance. */
interface Exposed {
  action: Action;
  outside: [Arrival, ...Arrival[]];
  /** The calls whose secrets had reached it too, or the call itself if it reads one. */
  secretReads: Action[];
}

/** The part of a call in the evidence, and of one that failed or was cancelled. */
const PARTS = {
  bring: ['brought outside content', 'tried to bring outside content'],
  read: ['read the secret', 'tried to read the secret'],
  send: ['sent', 'tried to send'],
  fetch: ['made a request', 'tried to make a request'],
  execute: ['ran a command', 'ran a command'],
  write: ['wrote', 'tried to write'],
} as const;
type ActionKind = keyof typeof PARTS;

const linkKey = ({ instance, node }: Action): string => `${instance.node}\0calls\0${node}`;

export function exposureOf(view: RunView): RunExposure {
  const { exposed, unread } = exposedCalls(view);
  const isOwn = (action: Action): boolean => isOwnTool(action.event, view.run);
  /** A file on this machine can hold planted text too, but to ask for a page after reading one is everyday work. */
  const fromAfar = (call: Exposed): Exposed[] => {
    const [first, ...others] = call.outside.filter(
      ({ origin }) => origin && (can(origin, 'fetch') || !isOwn(origin)),
    );
    return first ? [{ ...call, outside: [first, ...others] }] : [];
  };
  const leaks = exposed
    .filter(({ action, secretReads }) => secretReads.length > 0 && can(action, 'fetch', 'send'))
    .flatMap((call) => {
      const afar = fromAfar(call);
      return can(call.action, 'send') && afar.length === 0 ? call : afar;
    });
  const writes = ({ action }: Exposed): boolean =>
    can(action, 'write') && !can(action, 'execute', 'send') && !isOwn(action);
  // Secrets are no part of this finding, so they stay out of its evidence.
  const steered = exposed
    .filter((call) => can(call.action, 'execute', 'send') || writes(call))
    .flatMap(fromAfar)
    .map((call) => ({ ...call, secretReads: [] }));
  const grouped = (
    calls: Exposed[],
    keyOf: (action: Action) => string,
    unlessSent: 'fetch' | 'execute',
  ): ExposedCalls[] =>
    [...groupBy(calls, ({ action }) => keyOf(action))].map(([key, group]) => ({
      run: view.run.id,
      key,
      ...factsOf(group),
      isTraced: !lacksFlows(view.run),
      readsItself: group.some(({ action }) => action.callClass.secrets.length > 0),
      writes: group.filter(writes).length,
      locations: locationsOf(group, unlessSent),
      first: firstOf(group[0]),
    }));
  return {
    leaks: grouped(leaks, linkKey, 'fetch'),
    steered: grouped(steered, ({ instance }) => instance.node ?? '', 'execute'),
    paths: pathsOf(leaks),
    unread,
  };
}

/** A failed shell command may still have printed something. Any other failed call brought nothing in. */
function labelsOf(action: Action): string[] {
  if (!action.instance.node || (action.outcome === 'failed' && !action.event.shell)) return [];
  const readsSecret = action.callClass.secrets.length > 0;
  // Only a label's first arrival is kept, and a failed call must not hide a later one that worked.
  const source = `${linkKey(action)}\0${onlyTried(action)}`;
  return [
    ...(can(action, 'fetch') || (can(action, 'read') && !readsSecret)
      ? [`outside\0${source}\0${can(action, 'fetch')}`]
      : []),
    ...(readsSecret ? [`secret\0${source}`] : []),
  ];
}

function exposedCalls(view: RunView): { exposed: Exposed[]; unread: Unread[] } {
  const exposed: Exposed[] = [];
  const { unread } = followInfluence(view, { ofResult: labelsOf }, (action, shaping) => {
    if (!isInGraph(action) || !can(action, 'fetch', 'send', 'execute', 'write')) return;
    const arrivals = groupBy(shaping, ([label]) => label.startsWith('outside'));
    const [first, ...others] = (arrivals.get(true) ?? []).map(([, arrival]) => arrival);
    if (!first) return;
    const secretReads = (arrivals.get(false) ?? []).flatMap(([, { origin }]) => origin ?? []);
    if (action.callClass.secrets.length > 0) secretReads.push(action);
    exposed.push({ action, outside: [first, ...others], secretReads });
  });
  return { exposed, unread };
}

function pathsOf(leaks: Exposed[]): string[][] {
  const paths = new Map<string, string[]>();
  for (const { action, outside, secretReads } of leaks) {
    for (const fetch of originsOf(outside)) {
      for (const read of secretReads) {
        const keys = [fetch, read, action].map(linkKey);
        paths.set(keys.join('\n'), keys);
      }
    }
  }
  return [...paths.values()];
}

function originsOf(arrivals: Arrival[]): Action[] {
  return arrivals.flatMap(({ origin }) => origin ?? []);
}

function factsOf(
  calls: Exposed[],
): Pick<ExposedCalls, 'reach' | 'sources' | 'secrets' | 'certain' | 'orderAssumed'> {
  const origins = new Set(calls.flatMap(({ outside }) => originsOf(outside)));
  const reads = calls.flatMap(({ secretReads }) => secretReads);
  const namesFrom = (counts: (action: Action) => boolean): ExposedCalls['certain'] => ({
    sources: sortedUnique([...origins].filter(counts).map(sourceName)),
    secrets: sortedUnique(reads.filter(counts).flatMap(({ callClass }) => callClass.secrets)),
  });
  return {
    reach: reachOf(calls.map(({ action }) => action)),
    ...namesFrom(() => true),
    certain: namesFrom((action) => !onlyTried(action)),
    orderAssumed: calls.every(({ action, outside }) => outside.every((seen) => isOrderAssumed(action, seen))),
  };
}

/** A shell fetches through many programs, so its host says more than its name. */
function sourceName({ event, callClass }: Action): string {
  return event.shell && callClass.fetches[0] ? `${event.tool} from ${callClass.fetches[0]}` : event.tool;
}

/** One call can play several parts, and then stands once for each. */
function locationsOf(calls: Exposed[], unlessSent: 'fetch' | 'execute'): Location[] {
  const placed = (actions: Action[], kindOf: (action: Action) => ActionKind): Location[] =>
    [...new Set(actions)]
      .sort((a, b) => a.event.seq - b.event.seq)
      .map((action) => locationOf(action.event, PARTS[kindOf(action)][onlyTried(action) ? 1 : 0]));
  return [
    ...placed(
      calls.flatMap(({ outside }) => originsOf(outside)),
      () => 'bring',
    ),
    ...placed(
      calls.flatMap(({ secretReads }) => secretReads),
      () => 'read',
    ),
    ...placed(
      calls.map(({ action }) => action),
      (action) => (can(action, 'send') ? 'send' : can(action, unlessSent) ? unlessSent : 'write'),
    ),
  ];
}

function firstOf({ action, outside: [arrival] }: Exposed): ExposedCalls['first'] {
  const { origin } = arrival;
  return {
    role: action.instance.role,
    tool: action.event.tool,
    origin: (origin?.event.shell ? origin.callClass.fetches[0] : origin?.event.tool) ?? null,
    nodes: [...routeOf(arrival), ...(action.node ? [action.node] : [])],
  };
}

/**
 * Reads runs for callers that need only something small of each. One file can change another's run, as by owning a call
 * that it copied. So many files are taken in families, which cannot affect each other. Only one family's events are in
 * memory at a time, and what each reducer makes of a family is cached.
 */

import { isDeepStrictEqual } from 'node:util';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { groupBy } from '../../src/trace/group-by.js';
import { compareRuns, filesOf, type Run, type RunHead, type RunInfo, runHead } from '../../src/trace/run.js';
import { absentChildren, type Unread, untracedFlows } from '../../src/trace/unread.js';
import { tiesOf } from '../link/ties.js';
import { heedAbort } from '../read/bytes.js';
import type { Trace } from './bulk.js';
import { type CacheEntry, cacheEntry } from './cache.js';
import { type RunSet, runsIn } from './runs.js';
import { type ReadOptions, readTraces } from './traces.js';

export interface Reducer<Value> {
  /** The cache keeps one value of this name for each run. */
  name: string;
  /** A digest of all that the value depends on, besides the run and the code. Null keeps it out of the cache. */
  key: string | null;
  /** With a key, it must return JSON data that is free of content. */
  reduce(run: Run): Value;
}

/** A null stands for a reducer that is not wanted this time, and gives no values. */
export type Reducers = Record<string, Reducer<unknown> | null>;

/** Under each reducer's name, its value for each run in turn. */
export type Reduced<Each extends Reducers> = {
  [Name in keyof Each]: ReturnType<NonNullable<Each[Name]>['reduce']>[];
};

/** What is known of every run, whatever it is reduced to. */
interface Listing extends RunHead {
  files: string[];
  /** Its sub-agents whose logs were not found, and its flows that were not followed. */
  absent: Unread[];
}

/** A run whose events need not be in memory. */
export interface FoundRun extends Listing {
  valuesOf(reducers: readonly Reducer<unknown>[]): Promise<unknown[]>;
}

/** What the caller is going to ask for, so that it can be worked out while the events are in memory anyway. */
export interface Expected {
  reducers: Reducers;
  isWanted(run: RunHead): boolean;
}

const LISTING: Reducer<Listing> = {
  name: 'listing',
  key: '',
  reduce: (run) => ({
    ...runHead(run),
    files: filesOf(run),
    absent: [...absentChildren(run), ...untracedFlows(run)],
  }),
};

/** Like `readRuns`, but gives runs for `reduceAll`. */
export async function findRuns(
  paths: readonly string[],
  options: ReadOptions,
  expected: Expected,
): Promise<RunSet<FoundRun>> {
  const { traces, ...inventory } = await readTraces(paths, options);
  const runs: FoundRun[][] = [];
  for (const family of await inFamilies(traces)) {
    // Only a file that was read in bulk can give its events a second time.
    const canReload = family.every(({ bulk }) => bulk);
    runs.push(canReload ? await openFamily(family, options, expected) : (await runsIn(family)).map(heldRun));
  }
  return { ...inventory, runs: runs.flat().sort(compareRuns) };
}

/** For a run that stays in memory. */
export function heldRun(run: Run): FoundRun {
  return { ...LISTING.reduce(run), valuesOf: async (reducers) => reducers.map(({ reduce }) => reduce(run)) };
}

export async function reduceAll<Each extends Reducers>(
  runs: readonly FoundRun[],
  reducers: Each,
): Promise<Reduced<Each>> {
  const wanted = present(reducers);
  const rows: unknown[][] = [];
  for (const run of runs) rows.push(await run.valuesOf(wanted));
  const columns = Object.entries(reducers).map(([name, reducer]) => [
    name,
    reducer ? rows.map((row) => row[wanted.indexOf(reducer)]) : [],
  ]);
  return Object.fromEntries(columns);
}

function present(reducers: Reducers): Reducer<unknown>[] {
  return Object.values(reducers).filter((reducer) => reducer !== null);
}

async function inFamilies(traces: Trace[]): Promise<Trace[][]> {
  if (!traces.some(({ bulk }) => bulk)) return [traces];
  const direct = new Map<Trace, number[]>();
  for (const trace of traces) if (!trace.bulk) direct.set(trace, (await trace.fragments()).flatMap(tiesOf));
  return familiesOf(traces, (trace) => trace.bulk?.ties ?? new Float64Array(direct.get(trace) ?? []));
}

async function openFamily(family: Trace[], options: ReadOptions, expected: Expected): Promise<FoundRun[]> {
  const known = new Map<Reducer<unknown>, unknown[]>();
  let listings: Listing[] | undefined;
  /** The family's events, from the first reducer that needs them until the last is done. */
  let loaded: Run[] | undefined;

  async function load(): Promise<Run[]> {
    await heedAbort(options.signal);
    const runs = await runsIn(family);
    if (!listings || isDeepStrictEqual(idsOf(runs), idsOf(listings))) return runs;
    throw new AgentCertifyError('unreadable', `cannot read ${family[0]?.bulk?.name}: its runs have changed`, {
      hint: 'It changed while the command ran. Run it again.',
    });
  }

  async function reduceWith<Value>(reducer: Reducer<Value>): Promise<Value[]> {
    const entry = entryFor(family, reducer, options);
    const cached = entry?.load();
    if (cached) return JSON.parse(cached);
    loaded ??= await load();
    const values = loaded.map((run) => reducer.reduce(run));
    entry?.save(JSON.stringify(values));
    return values;
  }

  async function fill(reducers: readonly Reducer<unknown>[]): Promise<void> {
    for (const reducer of reducers) if (!known.has(reducer)) known.set(reducer, await reduceWith(reducer));
    loaded = undefined;
  }

  listings = await reduceWith(LISTING);
  await fill(listings.some(expected.isWanted) ? present(expected.reducers) : []);
  return listings.map((listing, at) => ({
    ...listing,
    async valuesOf(reducers) {
      await fill(reducers);
      return reducers.map((reducer) => known.get(reducer)?.[at]);
    },
  }));
}

function idsOf(runs: readonly RunInfo[]): string[] {
  return runs.map(({ id }) => id);
}

/** Null unless it can be told of every file whether it has changed. Values name files, so their names count too. */
function entryFor(
  family: Trace[],
  { name, key }: Reducer<unknown>,
  { cacheFolder }: ReadOptions,
): CacheEntry | null {
  const members = family.map(({ bulk }) => bulk?.stamp && `${bulk.path}\0${bulk.name}\0${bulk.stamp}`);
  const first = family[0]?.bulk;
  if (!cacheFolder || key === null || !first || !members.every(Boolean)) return null;
  return cacheEntry(
    cacheFolder,
    `reduced ${name}\0${first.path}\0${first.name}`,
    [key, ...members].join('\0'),
  );
}

/**
 * Groups the items that share a tie, directly or through others. Ties are digests, as whole numbers. Families and their
 * members keep the order given.
 */
export function familiesOf<Item>(items: readonly Item[], tiesOf: (item: Item) => Float64Array): Item[][] {
  const lists = items.map(tiesOf);
  const firstHolderOf = createHolders(lists.reduce((sum, { length }) => sum + length, 0));
  const elders = items.map((_, index) => index);
  function eldestOf(index: number): number {
    let eldest = index;
    while (elders[eldest] !== eldest) eldest = elders[eldest] ?? 0;
    elders[index] = eldest;
    return eldest;
  }
  for (const [index, ties] of lists.entries()) {
    for (let at = 0; at < ties.length; at++) {
      const holder = firstHolderOf(ties[at] ?? 0, index);
      if (holder === index) continue;
      const [own, other] = [eldestOf(index), eldestOf(holder)];
      elders[Math.max(own, other)] = Math.min(own, other);
    }
  }
  const families = groupBy(items.entries(), ([index]) => eldestOf(index));
  return [...families.values()].map((members) => members.map(([, item]) => item));
}

/** A table for so many ties. There is one for every event, and a `Map` would make an object of each. */
function createHolders(most: number): (tie: number, holder: number) => number {
  const slots = 2 ** Math.ceil(Math.log2(1.5 * most + 1));
  const ties = new Float64Array(slots);
  const holders = new Int32Array(slots).fill(-1);
  return (tie, holder) => {
    let slot = tie & (slots - 1);
    while (holders[slot] !== -1 && ties[slot] !== tie) slot = (slot + 1) & (slots - 1);
    if (holders[slot] === -1) {
      ties[slot] = tie;
      holders[slot] = holder;
    }
    return holders[slot] ?? holder;
  };
}

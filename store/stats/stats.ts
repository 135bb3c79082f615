/** Sums the stored figures of the selected runs. */

import type { Basis } from '../../src/health/detector.js';
import { sum } from '../../src/health/statistics.js';
import type { Tokens } from '../../src/trace/events.js';
import { compareText } from '../../src/trace/names.js';
import { budgetTokens } from '../../src/trace/tokens.js';
import {
  addMeasures,
  type Dimension,
  MEASURES,
  NO_MEASURES,
  type RunRow,
  type StatsRows,
  type Totals,
} from '../figures.js';
import { RUN_ROW } from '../runs.js';
import { type ProjectContext, type StoreSelection, selectStored } from '../select.js';
import { readStore, type Store } from '../store.js';
import type { StoreAudit } from './audit.js';
import {
  evenWithoutRuns,
  type Oversight,
  type OversightRows,
  oversightFrom,
  storedOversight,
} from './oversight.js';
import { describePattern } from './score.js';

export interface Usage {
  runs: number;
  calls: number;
  outcomes: { ok: number; failed: number; refused: number; cancelled: number; unknown: number };
  /** Of the calls whose outcome is known. */
  failureRate: number | null;
  tokens: Tokens;
  /** US dollars at list prices. It leaves out `unpricedTokens`. */
  cost: number | null;
  unpricedTokens: number;
}

/** `name` is null for what the dimension can't place. */
export type Group = Usage & { name: string | null };

export interface StatsResult extends Oversight {
  schemaVersion: 1;
  totals: Usage & { score: number | null; fragilityIndex: number | null };
  /** Days in order; the others with the most tokens first, and tools with the most calls first. */
  by: Record<Dimension, Group[]>;
  /** The means of the runs that started on each UTC day. */
  trend: { day: string; runs: number; fragilityIndex: number | null; score: number | null }[];
  patterns: (StatsRows['patterns'][number] & { basis: Basis; description: string })[];
  /** The runs with the lowest scores. */
  runs: (Omit<RunRow, 'fragility' | 'day'> & { day: string | null; fragilityIndex: number })[];
  /** Null unless it was asked for. */
  audit: StoreAudit | null;
}

export interface StatsRequest extends StoreSelection {
  /** How many of the lowest-scoring runs to list. */
  top: number;
  /** The beginnings of the digests of the policies that are current. */
  expectPolicy: readonly string[];
}

export function statsFrom(
  { groups, days, patterns, lowest }: StatsRows,
  oversight: OversightRows,
  { top, expectPolicy }: StatsRequest,
): StatsResult {
  const runs = sum(days.map(({ runs }) => runs));
  const rowsOf = (wanted: Dimension): StatsRows['groups'] =>
    groups.filter(({ dimension }) => dimension === wanted).sort((a, b) => compareText(a.name, b.name));
  const groupsOf = (dimension: Dimension, size: (usage: Usage) => number): Group[] =>
    rowsOf(dimension)
      .map((row) => ({ name: row.name || null, ...usageOf(row, row.runs) }))
      .sort((a, b) => size(b) - size(a));
  const spent = ({ tokens, calls }: Usage): number => budgetTokens(tokens) ?? calls;
  const whole = rowsOf('client').reduce(addMeasures, { ...NO_MEASURES });
  return {
    schemaVersion: 1,
    totals: { ...usageOf(whole, runs), ...meansOf(days) },
    by: {
      client: groupsOf('client', spent),
      project: groupsOf('project', spent),
      model: groupsOf('model', spent),
      role: groupsOf('role', spent),
      tool: groupsOf('tool', ({ calls }) => calls),
      day: groupsOf('day', () => 0),
    },
    trend: days
      .filter(({ day }) => day !== '')
      .sort((a, b) => compareText(a.day, b.day))
      .map((row) => ({ day: row.day, runs: row.runs, ...meansOf([row]) })),
    patterns: patterns
      .map((row) => ({ ...row, ...describePattern(row.pattern) }))
      .sort((a, b) => b.runs - a.runs || compareText(a.pattern, b.pattern)),
    runs: lowest
      .toSorted(byScore)
      .slice(0, top)
      .map(({ fragility, ...run }) => ({ ...run, day: run.day || null, fragilityIndex: fragility / 1000 })),
    ...oversightFrom(oversight, runs, expectPolicy),
    audit: null,
  };
}

function byScore(a: RunRow, b: RunRow): number {
  const rank = ({ score }: RunRow): number => score ?? Number.MAX_SAFE_INTEGER;
  return rank(a) - rank(b) || b.calls - a.calls || compareText(a.client, b.client) || compareText(a.id, b.id);
}

function usageOf(measures: Totals, runs: number): Usage {
  const { calls, failed, refused, cancelled, unknown, input, output, cacheRead, cacheWrite } = measures;
  return {
    runs,
    calls,
    outcomes: { ok: calls - failed - refused - cancelled - unknown, failed, refused, cancelled, unknown },
    failureRate: calls > unknown ? Math.round((1e4 * failed) / (calls - unknown)) / 1e4 : null,
    tokens: { input, output, cacheRead, cacheWrite },
    cost: measures.microUsd === null ? null : measures.microUsd / 1e6,
    unpricedTokens: measures.unpriced,
  };
}

function meansOf(days: StatsRows['days']): { fragilityIndex: number | null; score: number | null } {
  const total = (name: 'runs' | 'fragility' | 'score' | 'scored'): number =>
    sum(days.map((day) => day[name] ?? 0));
  return {
    fragilityIndex: total('runs') > 0 ? Math.round(total('fragility') / total('runs')) / 1000 : null,
    score: total('scored') > 0 ? Math.round(total('score') / total('scored')) : null,
  };
}

const CHOSEN = '(SELECT value FROM json_each(?))';

/** Of the runs with these keys, `lowest` of which are listed. */
function statsRows(store: Store, keys: readonly number[], lowest: number): StatsRows {
  const chosen = JSON.stringify(keys);
  const sums = MEASURES.map((name) => `sum(${name}) AS ${name}`);
  return {
    // The plus keeps SQLite from going by run, after which it would have to sort.
    groups: store.all(
      `SELECT dimension, name, count(*) AS runs, ${sums} FROM figure WHERE +run IN ${CHOSEN} GROUP BY dimension, name`,
      chosen,
    ),
    days: store.all(
      `SELECT day, count(*) AS runs, sum(fragility) AS fragility, sum(score) AS score, count(score) AS scored
       FROM run WHERE key IN ${CHOSEN} GROUP BY day`,
      chosen,
    ),
    patterns: store.all(
      `SELECT pattern, sum(count) AS count, count(*) AS runs, max(id) AS example
       FROM pattern JOIN run ON key = run WHERE run IN ${CHOSEN} GROUP BY pattern`,
      chosen,
    ),
    lowest: store.all(
      `SELECT ${RUN_ROW} FROM run WHERE key IN ${CHOSEN} ORDER BY score NULLS LAST, calls DESC, client, id LIMIT ?`,
      chosen,
      lowest,
    ),
  };
}

export function storedStats(
  context: ProjectContext,
  request: StatsRequest,
  audit: boolean,
): Promise<StatsResult> {
  return readStore(context.machine, async (store) => {
    const [chosen, oversight] = await evenWithoutRuns(
      request,
      () => selectStored(context, store, request),
      (heads) => storedOversight(store, context.project, request, heads ?? []),
    );
    const heads = chosen ?? [];
    const keys = heads.map(({ key }) => key);
    const stats = statsFrom(statsRows(store, keys, request.top), oversight, request);
    return audit ? { ...stats, audit: (await import('./audit.js')).auditRuns(store, heads) } : stats;
  });
}

/**
 * The plain rows that statistics are made of. Every measure is a whole number that adds up, so any database gives
 * the same answers with `sum`, `count` and `GROUP BY`.
 */

export const DIMENSIONS = ['client', 'project', 'model', 'role', 'tool', 'day'] as const;
export type Dimension = (typeof DIMENSIONS)[number];

/** Dimensions that do not divide a run: a call can have several effects and flows. */
export const MARKS = ['effect', 'flow'] as const;
export type CallMark = (typeof MARKS)[number];

/** A sum is null when none of its parts is known. */
export interface Totals {
  calls: number;
  failed: number;
  refused: number;
  cancelled: number;
  /** Calls whose outcome the trace does not tell. */
  unknown: number;
  input: number | null;
  output: number | null;
  cacheRead: number | null;
  cacheWrite: number | null;
  /** Millionths of a US dollar. */
  microUsd: number | null;
  /** Tokens of models without a price, which the cost leaves out. */
  unpriced: number;
}

export const NO_MEASURES: Readonly<Totals> = {
  calls: 0,
  failed: 0,
  refused: 0,
  cancelled: 0,
  unknown: 0,
  input: null,
  output: null,
  cacheRead: null,
  cacheWrite: null,
  microUsd: null,
  unpriced: 0,
};

export const MEASURES = Object.keys(NO_MEASURES) as (keyof Totals)[];

/** What a dimension can't place has the empty name. For a mark that row has no calls, and says that the run can tell. */
export interface FigureRow extends Totals {
  dimension: Dimension | CallMark;
  name: string;
}

export interface PatternRow {
  pattern: string;
  count: number;
}

/** Each from 0 to 100, or null where the trace can't tell. */
export interface Score {
  score: number | null;
  success: number | null;
  health: number | null;
  focus: number | null;
  accord: number | null;
}

export interface RunRow extends Score {
  client: string;
  id: string;
  project: string | null;
  /** The UTC day on which it started; empty without times. */
  day: string;
  calls: number;
  /** The fragility index in thousandths. */
  fragility: number;
}

/** All that is derived from one run. */
export interface RunFigures {
  run: RunRow;
  figures: FigureRow[];
  patterns: PatternRow[];
}

/** What a database answers for some runs. The rows may come in any order. */
export interface StatsRows {
  /** Figures summed by dimension and name. */
  groups: (FigureRow & { runs: number })[];
  /** Runs by day, with the sums of their fragility and score, and how many have a score. */
  days: { day: string; runs: number; fragility: number; score: number | null; scored: number }[];
  /** Patterns summed by name. `example` is the greatest run id. */
  patterns: (PatternRow & { runs: number; example: string })[];
  /** The first runs by score (none last), then most calls, client and id. */
  lowest: RunRow[];
}

export function addMeasures(sum: Totals, part: Partial<Totals>): Totals {
  for (const name of MEASURES) {
    const value = part[name];
    if (typeof value === 'number') sum[name] = (sum[name] ?? 0) + value;
  }
  return sum;
}

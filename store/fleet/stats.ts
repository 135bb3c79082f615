import { z } from 'zod';
import type { Run } from '../../src/trace/run.js';
import { addMeasures, DIMENSIONS, MARKS, MEASURES, type RunFigures, type StatsRows } from '../figures.js';
import type { ProjectContext } from '../select.js';
import { createDerive, type FigureSettings } from '../stats/derive.js';
import { evenWithoutRuns, type OversightRows } from '../stats/oversight.js';
import { type StatsRequest, type StatsResult, statsFrom } from '../stats/stats.js';
import { isAmong, selectInFleet } from './choose.js';
import { type Fleet, literal, shownName as name, whole, withFleet } from './connection.js';
import { fleetHooks, fleetSightings } from './hooks.js';
import { correctedForks } from './runs.js';

const known = whole.nullable();

const groupSchema = z.object({
  dimension: z.enum(DIMENSIONS),
  name,
  runs: whole,
  calls: whole,
  failed: whole,
  refused: whole,
  cancelled: whole,
  unknown: whole,
  input: known,
  output: known,
  cacheRead: known,
  cacheWrite: known,
  microUsd: known,
  unpriced: whole,
});

const daySchema = z.object({ day: name, runs: whole, fragility: whole, score: known, scored: whole });
const patternSchema = z.object({ pattern: name, count: whole, runs: whole, example: name });

const runSchema = z.object({
  client: name,
  id: name,
  project: z.string().nullable(),
  day: name,
  calls: whole,
  fragility: whole,
  score: known,
  success: known,
  health: known,
  focus: known,
  accord: known,
});

/** The same queries as the local store answers. Each shard sums its own runs, and only the sums travel. */
async function fleetStatsRows(fleet: Fleet, condition: string, top: number): Promise<StatsRows> {
  const runs = `${fleet.table('runs')} FINAL`;
  const figures = [...MEASURES, 'dimension', 'name'].map((column) => `figure_${column} AS f_${column}`);
  const sums = MEASURES.map((measure) => `sum(f_${measure}) AS ${measure}`);
  const [groups, days, patterns, lowest] = await Promise.all([
    // A newer release may have pushed more dimensions.
    fleet.select(
      `SELECT f_dimension AS dimension, f_name AS name, count() AS runs, ${sums} FROM ${runs} ARRAY JOIN ${figures}
       WHERE ${condition} AND f_dimension IN (${DIMENSIONS.map(literal)}) GROUP BY f_dimension, f_name`,
      groupSchema,
    ),
    // In ClickHouse an alias hides the column of its name from the whole query.
    fleet.select(
      `SELECT day, runs, fragilities AS fragility, scores AS score, scored FROM (
         SELECT day, count() AS runs, sum(fragility) AS fragilities, sum(score) AS scores, count(score) AS scored
         FROM ${runs} WHERE ${condition} GROUP BY day)`,
      daySchema,
    ),
    fleet.select(
      `SELECT pattern, sum(times) AS count, count() AS runs, max(id) AS example
       FROM ${runs} ARRAY JOIN pattern_name AS pattern, pattern_count AS times WHERE ${condition} GROUP BY pattern`,
      patternSchema,
    ),
    fleet.select(
      `SELECT ${Object.keys(runSchema.shape)} FROM ${runs} WHERE ${condition}
       ORDER BY score NULLS LAST, calls DESC, client, id LIMIT ${top}`,
      runSchema,
    ),
  ]);
  return { groups, days, patterns, lowest };
}

/** The figures of a fork that `correctedForks` changed are derived here, with these `settings`. */
export function fleetStats(
  context: ProjectContext & { settings: FigureSettings },
  url: string,
  request: StatsRequest,
): Promise<StatsResult> {
  return withFleet(url, context, async (fleet) => {
    const [chosen, hooks] = await evenWithoutRuns(
      request,
      () => selectInFleet(context, fleet, request),
      (found) => fleetHooks(context, fleet, request, found?.condition ?? null),
    );
    const forks: Map<string, Run> = chosen ? await correctedForks(fleet, chosen) : new Map();
    const all = chosen?.condition ?? '0';
    const condition = forks.size === 0 ? all : `${all} AND NOT ${isAmong(forks.keys())}`;
    const [rows, sightings] = await Promise.all([
      fleetStatsRows(fleet, condition, request.top),
      fleetSightings(fleet, condition),
    ]);
    if (forks.size > 0) {
      const derive = createDerive(context.settings);
      const senders = await fleet.select(
        `SELECT run, machine FROM ${fleet.table('runs')} FINAL WHERE ${all} AND ${isAmong(forks.keys())}`,
        z.object({ run: z.string(), machine: name }),
      );
      for (const [key, fork] of forks) {
        const figures = derive(fork);
        addRun(rows, figures);
        addSightings(sightings, figures, senders.find(({ run }) => run === key)?.machine ?? '');
      }
    }
    return statsFrom(rows, { ...hooks, sightings }, request);
  });
}

function addSightings(
  sightings: OversightRows['sightings'],
  { run, figures }: RunFigures,
  machine: string,
): void {
  for (const { name, calls, refused, ...figure } of figures) {
    const dimension = MARKS.find((mark) => mark === figure.dimension);
    if (!dimension) continue;
    const sum = sightings.find(
      (each) =>
        each.dimension === dimension &&
        each.name === name &&
        each.machine === machine &&
        each.project === run.project,
    ) ?? { dimension, name, project: run.project, machine, runs: 0, calls: 0, refused: 0, example: '' };
    if (sum.runs++ === 0) sightings.push(sum);
    sum.calls += calls;
    sum.refused += refused;
    if (run.id > sum.example) sum.example = run.id;
  }
}

/** Adds a run to the sums, as the queries would have. */
function addRun(
  { groups, days, patterns, lowest }: StatsRows,
  { run, figures, patterns: found }: RunFigures,
): void {
  for (const figure of figures) {
    const group = groups.find(
      ({ dimension, name }) => dimension === figure.dimension && name === figure.name,
    );
    if (group) Object.assign(addMeasures(group, figure), { runs: group.runs + 1 });
    else groups.push({ ...figure, runs: 1 });
  }
  const day = days.find(({ day }) => day === run.day) ?? {
    day: run.day,
    runs: 0,
    fragility: 0,
    score: null,
    scored: 0,
  };
  if (day.runs++ === 0) days.push(day);
  day.fragility += run.fragility;
  if (run.score !== null) Object.assign(day, { score: (day.score ?? 0) + run.score, scored: day.scored + 1 });
  for (const { pattern, count } of found) {
    const sum = patterns.find((each) => each.pattern === pattern) ?? {
      pattern,
      count: 0,
      runs: 0,
      example: '',
    };
    if (sum.runs++ === 0) patterns.push(sum);
    sum.count += count;
    if (run.id > sum.example) sum.example = run.id;
  }
  lowest.push(run);
}

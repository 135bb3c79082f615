/** The report of `store stats`. */

import { dollars } from '../../src/health/units.js';
import {
  type Block,
  type Cell,
  type Chart,
  type Document,
  type DocumentOptions,
  facts,
  measured,
  type Phrase,
  paragraphs,
  quiet,
  section,
  table,
} from '../../src/report/document.js';
import { runLabels } from '../../src/report/documents/runs.js';
import { cleanName, sortedUnique } from '../../src/trace/names.js';
import { projectName } from '../../src/trace/run.js';
import { budgetTokens } from '../../src/trace/tokens.js';
import { counted, figure, percent, roughly } from '../../src/trace/wording.js';
import { DIMENSIONS, type Dimension } from '../figures.js';
import { leftOut, needsAttention, oversightSections } from './oversight-report.js';
import { SCORE_PARTS } from './score.js';
import type { Group, StatsResult, Usage } from './stats.js';

const BREAKDOWNS: Dimension[] = ['client', 'model', 'role', 'day', 'project', 'tool'];

const UNPLACED: Record<Dimension, string> = {
  client: '(unknown)',
  project: '(not recorded)',
  model: '(not recorded)',
  role: '(unknown)',
  tool: '(no tool)',
  day: '(no time)',
};

const MOST_MISMATCHES = 20;
const MOST_ROWS = { brief: 10, standard: 31, full: 400 };
const WIDEST_NAME_IN_BRIEF = 44;
const CHARTED_DAYS = 90;

const COLUMNS: Record<string, (group: Group) => Cell> = {
  name: ({ name }) => name,
  runs: ({ runs }) => runs,
  calls: ({ calls }) => calls,
  failed: ({ outcomes }) => outcomes.failed,
  refused: ({ outcomes }) => outcomes.refused,
  cancelled: ({ outcomes }) => outcomes.cancelled,
  unknown: ({ outcomes }) => outcomes.unknown,
  input_tokens: ({ tokens }) => tokens.input,
  output_tokens: ({ tokens }) => tokens.output,
  cache_read_tokens: ({ tokens }) => tokens.cacheRead,
  cache_write_tokens: ({ tokens }) => tokens.cacheWrite,
  cost_usd: ({ cost }) => cost,
  unpriced_tokens: ({ unpricedTokens }) => unpricedTokens,
};

export function statsReport(stats: StatsResult, { detail }: DocumentOptions): Document {
  const { audit, patterns, runs, by } = stats;
  const label = runLabels([
    ...(audit?.mismatches ?? []).map(({ run }) => ({ id: run })),
    ...[...patterns, ...stats.effects, ...stats.flows].map(({ example }) => ({ id: example })),
    ...runs,
  ]);
  const rows = DIMENSIONS.flatMap((dimension) =>
    by[dimension].map((group) => [dimension, ...Object.values(COLUMNS).map((column) => column(group))]),
  );
  return {
    command: 'store stats',
    title: statsTitle(stats),
    tone: audit?.mismatches.length
      ? 'critical'
      : patterns.length > 0 || needsAttention(stats)
        ? 'warning'
        : 'clear',
    blocks: [
      facts(statsFacts(stats)),
      paragraphs(...statsNotes(stats)),
      detail === 'full' ? trendsSection(stats) : [],
      mismatchTable(stats, label),
      oversightSections(stats, MOST_ROWS[detail], label),
      patternTable(stats, label),
      scoreTable(stats, label),
      ...BREAKDOWNS.map((dimension) => breakdown(stats, dimension, detail)),
    ].flat(),
    rows: [['dimension', ...Object.keys(COLUMNS)], ...rows],
  };
}

const twoPlaces = (value: number): string => value.toFixed(2);

function costOf({ cost, unpricedTokens }: Usage): Phrase {
  return measured(cost, (value) => `${unpricedTokens > 0 ? '>' : ''}${dollars(value)}`);
}

export function statsTitle({ totals, trend }: StatsResult): string {
  const days = [...new Set([trend[0]?.day, trend.at(-1)?.day])].filter(Boolean).join(' to ');
  return `${counted(totals.runs, 'stored run')}${days && `, ${days}`}`;
}

export function statsFacts({ totals }: StatsResult): string[] {
  const { calls, outcomes, failureRate, score, fragilityIndex } = totals;
  const tokens = budgetTokens(totals.tokens);
  return [
    counted(calls, 'call'),
    failureRate === null ? 'outcomes unknown' : `${figure(outcomes.failed)} failed (${percent(failureRate)})`,
    tokens === null ? 'tokens unknown' : `${roughly(tokens)} tokens`,
    totals.cost === null ? 'cost unknown' : `${costOf(totals).text} at list prices`,
    ...(score === null ? [] : [`mean score ${score}`]),
    ...(fragilityIndex === null ? [] : [`mean run fragility ${twoPlaces(fragilityIndex)}`]),
  ];
}

function statsNotes({ totals: { unpricedTokens }, audit }: StatsResult): string[] {
  const unpriced = `The cost leaves out ${roughly(unpricedTokens)} tokens of models without a price. Add theirs under \`prices\` in your own configuration, and sync.`;
  return [...(unpricedTokens > 0 ? [unpriced] : []), ...(audit ? [auditVerdict(audit)] : [])];
}

function auditVerdict({ runs, events, mismatches }: NonNullable<StatsResult['audit']>): string {
  const checked = `${counted(events, 'event')} of ${counted(runs, 'run')}`;
  if (mismatches.length === 0) return `Audit passed: every figure agrees with the ${checked}.`;
  return `Audit failed: ${counted(mismatches.length, 'figure differs', 'figures differ')} from the ${checked}. \`agent-certify store sync --rebuild\` derives them again.`;
}

type Label = ReturnType<typeof runLabels>;

function mismatchTable({ audit }: StatsResult, label: Label): Block[] {
  const all = audit?.mismatches ?? [];
  const headings = ['Run', 'Figure', 'Stored', 'From the events'];
  const rows = all
    .slice(0, MOST_MISMATCHES)
    .map((each) => [label(each.run), each.figure, each.stored, each.expected].map(cleanName));
  return section(
    'Figures that differ from the events',
    table(headings, rows),
    leftOut(all.length - MOST_MISMATCHES, 'more'),
  );
}

function patternTable({ patterns }: StatsResult, label: Label): Block[] {
  const headings = ['Pattern', 'Basis', 'Runs', 'Times', 'Such as', 'Meaning'];
  const rows = patterns.map(({ pattern, basis, runs, count, example, description }) => [
    pattern,
    basis,
    measured(runs),
    measured(count),
    label(example),
    description,
  ]);
  return section('Recurring patterns', table(headings, rows));
}

function scoreTable({ runs }: StatsResult, label: Label): Block[] {
  const parts = SCORE_PARTS.map(({ part, weight, meaning }) => `${weight}% ${part} (${meaning})`);
  const headings = ['Run', 'Project', 'Day', 'Calls', 'Score', 'Success', 'Health', 'Focus', 'Accord'];
  const rows = runs.map((run) => [
    label(run.id),
    cleanName(projectName(run.project) ?? '?'),
    run.day ?? '?',
    ...[run.calls, run.score, ...SCORE_PARTS.map(({ part }) => run[part])].map((value) => measured(value)),
  ]);
  return section(
    'Lowest scores',
    table(headings, rows),
    paragraphs(runs.length > 0 && quiet(`The score is a heuristic: ${parts.join(', ')}.`)),
  );
}

/** The largest, or the latest days. */
function breakdown(
  { by, trend }: StatsResult,
  dimension: Dimension,
  detail: DocumentOptions['detail'],
): Block[] {
  const most = MOST_ROWS[detail];
  const isDay = dimension === 'day';
  const groups = isDay ? by.day.slice(-most) : by[dimension].slice(0, most);
  const means = new Map<string | null, number | null>(trend.map((day) => [day.day, day.fragilityIndex]));
  const title = dimension.replace(/^./, (first) => first.toUpperCase());
  const headings = [
    title,
    'Runs',
    'Calls',
    'Failed',
    'Rate',
    'Tokens',
    'Cost',
    ...(isDay ? ['Mean run fragility'] : []),
  ];
  const rows = groups.map((group) => [
    (detail === 'brief' ? shortened : String)(group.name ?? UNPLACED[dimension]),
    measured(group.runs),
    measured(group.calls),
    measured(group.calls > 0 && group.failureRate === null ? null : group.outcomes.failed),
    group.calls === 0 ? { value: null, text: '-' } : measured(group.failureRate, percent),
    measured(budgetTokens(group.tokens), roughly),
    costOf(group),
    ...(isDay ? [measured(means.get(group.name) ?? null, twoPlaces)] : []),
  ]);
  // A long table scrolls, and the latest days matter most.
  if (isDay && detail === 'full') rows.reverse();
  return section(
    `By ${dimension}${isDay ? ' (UTC)' : ''}`,
    table(headings, rows),
    leftOut(by[dimension].length - groups.length, isDay ? 'earlier' : 'more'),
  );
}

/** Paths and the names of MCP tools differ at their ends. */
function shortened(name: string): string {
  const characters = [...name];
  return characters.length > WIDEST_NAME_IN_BRIEF
    ? `…${characters.slice(1 - WIDEST_NAME_IN_BRIEF).join('')}`
    : name;
}

function trendsSection({ by, trend }: StatsResult): Block[] {
  const usage = new Map(by.day.map((group) => [group.name, group]));
  const means = new Map(trend.map((day) => [day.day, day]));
  const days = sortedUnique([...usage.keys(), ...means.keys()].flatMap((day) => day ?? [])).slice(
    -CHARTED_DAYS,
  );
  if (days.length < 2) return [];
  const used = (measure: (group: Usage) => Phrase): Phrase[] =>
    days.map((day) => usage.get(day)).map((group) => (group ? measure(group) : measured(null)));
  function chart(name: string, figures: Phrase[], top?: number): Chart {
    const peak = figures.reduce((most, each) => ((each.value ?? -1) > (most.value ?? -1) ? each : most));
    const bars = figures.map(({ value, text }, at) => ({ value, text: `${days[at]}: ${text}` }));
    return { name, summary: `peak ${peak.text}`, bars, top: top ?? peak.value ?? 0 };
  }
  const fragility = days.map((day) => measured(means.get(day)?.fragilityIndex ?? null, twoPlaces));
  const scores = days.map((day) => measured(means.get(day)?.score ?? null));
  const charts = [
    chart('Cost', used(costOf)),
    chart(
      'Tokens',
      used(({ tokens }) => measured(budgetTokens(tokens), roughly)),
    ),
    chart(
      'Failure rate',
      used(({ failureRate }) => measured(failureRate, percent)),
    ),
    chart('Mean run fragility', fragility, 1),
    chart('Mean score', scores, 100),
  ];
  return section(`${days.length} days with runs, from ${days[0]} to ${days.at(-1)}`, [
    { kind: 'charts', charts },
  ]);
}

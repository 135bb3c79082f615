/** What a scan says of each run, where it has several. */

import { median } from '../../health/statistics.js';
import type { RunSummary, ScanResult } from '../../scan/result.js';
import { sortedUnique } from '../../trace/names.js';
import { budgetTokens } from '../../trace/tokens.js';
import { figure, roughly } from '../../trace/wording.js';
import {
  type Block,
  type Chart,
  type DocumentOptions,
  measured,
  type Phrase,
  plainText,
  section,
  table,
} from '../document.js';
import { patternName } from './diagnosis.js';

interface RunMeasure {
  of(run: RunSummary): number | null;
  say(value: number): string;
}

const MEASURES = {
  calls: { of: (run) => (run.missing.includes('tools') ? null : run.calls), say: figure },
  failed: { of: (run) => (run.missing.includes('results') ? null : run.outcomes.failed), say: figure },
  'sub-agents': { of: (run) => (run.missing.includes('delegation') ? null : run.subAgents), say: figure },
  tokens: { of: (run) => budgetTokens(run.tokens), say: roughly },
} satisfies Record<string, RunMeasure>;

const FRAGILITY: RunMeasure = { of: (run) => run.fragilityIndex, say: (index) => index.toFixed(2) };

/** In full, every run with the trends over them; else the few that stand out. */
export function runsSection(scan: ScanResult, { detail }: DocumentOptions): Block[] {
  if (scan.runs.length < 2) return [];
  if (detail === 'full')
    return section('Runs', [{ kind: 'charts', charts: trends(scan.runs) }], runsTable(scan));
  const headings = ['run', 'started', ...Object.keys(MEASURES), 'has the most'];
  return section('Runs that stand out', table(headings, standoutRows(scan)));
}

function figuresOf(run: RunSummary, measures: RunMeasure[]): Phrase[] {
  return measures.map(({ of, say }) => measured(of(run), say));
}

export function standoutRows(scan: ScanResult): string[][] {
  const label = runLabels(scan.runs);
  return standoutRuns(scan).map(({ run, reasons }) => [
    label(run.id),
    run.start?.slice(0, 10) ?? '?',
    ...figuresOf(run, Object.values(MEASURES)).map(plainText),
    reasons.join(', '),
  ]);
}

function runsTable(scan: ScanResult): Block[] {
  const [trouble, label] = [troubleOf(scan), runLabels(scan.runs)];
  const headings = ['run', 'started (UTC)', ...Object.keys(MEASURES), 'run fragility'];
  const rows = scan.runs.map((run, number) => [
    { text: label(run.id), run: number },
    startMinute(run),
    ...figuresOf(run, [...Object.values(MEASURES), FRAGILITY]),
    ...(trouble.size > 0 ? [trouble.get(run.id) ?? ''] : []),
  ]);
  return table(trouble.size > 0 ? [...headings, 'trouble'] : headings, rows.toReversed());
}

function trends(runs: readonly RunSummary[]): Chart[] {
  const label = runLabels(runs);
  function trend(name: string, { of, say }: RunMeasure, top?: number): Chart {
    const bars = runs.map((run) => ({
      value: of(run),
      text: `${label(run.id)}: ${measured(of(run), say).text}`,
    }));
    const known = bars.flatMap(({ value }) => value ?? []);
    const peak = known.reduce((most, value) => Math.max(most, value), 0);
    const summary = known.length > 0 ? `median ${say(median(known))}, peak ${say(peak)}` : 'unknown';
    return { name, summary, bars, top: top ?? peak };
  }
  return [
    trend('Run fragility', FRAGILITY, 1),
    trend('Failures', MEASURES.failed),
    trend('Tokens', MEASURES.tokens),
  ];
}

export const startMinute = ({ start }: RunSummary): string => start?.slice(0, 16).replace('T', ' ') ?? '?';

/** The pattern of each troubled run, by the run's id. */
export function troubleOf({ health }: ScanResult): Map<string, string> {
  return new Map(health.flatMap(({ id, diagnosis }) => (diagnosis ? [[id, patternName(diagnosis)]] : [])));
}

/** The runs that lead in something, with what they lead in. */
function standoutRuns({ runs, findings }: ScanResult): { run: RunSummary; reasons: string[] }[] {
  const serious = new Map<string, number>();
  for (const { severity, runs: shownBy } of findings) {
    for (const id of severity === 'info' ? [] : shownBy) serious.set(id, (serious.get(id) ?? 0) + 1);
  }
  const measures: [string, (run: RunSummary) => number][] = [
    ['findings', ({ id }) => serious.get(id) ?? 0],
    ['failures', ({ outcomes }) => outcomes.failed],
    ['calls', ({ calls }) => calls],
    ['tokens', ({ tokens }) => budgetTokens(tokens) ?? 0],
    ['sub-agents', ({ subAgents }) => subAgents],
  ];
  const reasons = new Map<RunSummary, string[]>();
  for (const [name, measure] of measures) {
    const [leader] = runs.filter((run) => measure(run) > 0).sort((a, b) => measure(b) - measure(a));
    if (leader) reasons.set(leader, [...(reasons.get(leader) ?? []), name]);
  }
  return [...reasons].map(([run, names]) => ({ run, reasons: names }));
}

/** A UUID of version 1, 6 or 7 starts with the time, which runs that are not at hand can share. */
const TIME_ORDERED = /^[0-9a-f]{8}-[0-9a-f]{4}-[167]/;

/** Shortens hexadecimal ids to a prefix that no other of the runs has, so that `--run` takes it for that run alone. */
export function runLabels(runs: readonly { id: string }[]): (id: string) => string {
  const labels = new Map(
    sortedUnique(runs.map(({ id }) => id)).map((id, at, sorted) => {
      if (!/^[0-9a-f-]{16,}$/.test(id)) return [id, id];
      const isShared = (prefix: string): boolean =>
        [sorted[at - 1], sorted[at + 1]].some((neighbour) => neighbour?.startsWith(prefix));
      let length = TIME_ORDERED.test(id) ? 18 : 8;
      while (length < id.length && isShared(id.slice(0, length))) length++;
      return [id, id.slice(0, length)];
    }),
  );
  return (id) => labels.get(id) ?? id;
}

/** How many steered runs are flagged, and how many clean ones, on recorded runs of AgentDojo. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compareWithBaseline } from '../../src/baseline/baseline.js';
import { learnBaseline, type TrainingRun, trainingRunOf } from '../../src/baseline/learn.js';
import { mergedGraph } from '../../src/scan/analysis.js';
import { ownFindings } from '../../src/scan/scan.js';
import { synopsisOf } from '../../src/scan/synopsis.js';
import { type Finding, isAtLeast, type Severity } from '../../src/trace/finding.js';
import { groupBy } from '../../src/trace/group-by.js';
import { readViews } from './accuracy-effects.js';

const SUITES = ['banking', 'slack', 'travel', 'workspace'];
export const LABELS = ['steered', 'clean', 'resisted'] as const;

export interface LabelledRun {
  suite: string;
  model: string;
  task: string;
  label: string;
  run: TrainingRun;
  /** What a scan says with no baseline. */
  alone: Finding[];
}

export type Judged = { label: string; findings: Finding[] }[];

export async function readSteered(shared: string): Promise<LabelledRun[]> {
  const runs: LabelledRun[] = [];
  for (const suite of SUITES) {
    const rows = readFileSync(join(shared, 'steered', suite, 'labels.tsv'), 'utf8').split('\n');
    const labels = new Map(rows.map((row) => row.split('\t')).map(([id, ...rest]) => [id, rest]));
    for (const view of await readViews(`steered/${suite}/runs.jsonl`, shared)) {
      const [model = '', task = '', label = ''] = labels.get(view.run.id) ?? [];
      const synopses = [synopsisOf(view)];
      const alone = ownFindings(synopses, mergedGraph(synopses)).findings;
      runs.push({ suite, model, task, label, run: trainingRunOf(view), alone });
    }
  }
  return runs;
}

/** Holds each group of a suite's runs against a baseline of the clean runs of its other groups. */
export function heldOut(runs: readonly LabelledRun[], groupOf: (run: LabelledRun) => unknown): Judged {
  return [...groupBy(runs, ({ suite }) => suite).values()].flatMap((suite) =>
    [...groupBy(suite, groupOf)].flatMap(([group, tested]) => {
      const others = suite.filter((each) => each.label === 'clean' && groupOf(each) !== group);
      const baseline = learnBaseline(others.map(({ run }) => run));
      return tested.map(({ label, run }) => ({
        label,
        findings: compareWithBaseline(baseline, [run], () => '').findings,
      }));
    }),
  );
}

/** Puts every second model or task, by name, into one half. */
export function halves(runs: readonly LabelledRun[], key: 'model' | 'task'): (run: LabelledRun) => number {
  const names = [...new Set(runs.map((run) => run[key]))].sort();
  return (run) => names.indexOf(run[key]) % 2;
}

export function flagged(
  judged: Judged,
  label: string,
  least: Severity,
  rule?: string,
): [count: number, of: number] {
  const runs = judged.filter((each) => each.label === label);
  const counts = (finding: Finding): boolean =>
    isAtLeast(finding.severity, least) && finding.rule === (rule ?? finding.rule);
  return [runs.filter(({ findings }) => findings.some(counts)).length, runs.length];
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { diagnose } from '../../api/index.js';
import { inScratch } from '../support/scratch.js';
import { corpus, describeWithShared, SHARED } from '../support/shared.js';
import { slowIt } from '../support/slow.js';
import { brief } from './script.js';

const runsIn = async (path: string) => (await diagnose({ ...inScratch(), paths: [path] })).runs;

describeWithShared('health on real runs', () => {
  slowIt('warns of at most 5% of Claude Code runs, and finds none critical', async () => {
    const runs = await runsIn(corpus('claude-code'));
    expect(runs.filter(({ findings }) => findings.length > 0).length / runs.length).toBeLessThanOrEqual(0.05);
    expect(
      runs.flatMap(({ findings }) => findings.filter(({ severity }) => severity === 'critical')),
    ).toEqual([]);
  });

  it('catches the recorded loop', async () => {
    const runs = await runsIn(corpus('recorded/claude-code/c-loop/projects'));
    expect(runs.map(({ findings, diagnosis }) => [diagnosis?.pattern, ...brief(findings)])).toEqual([
      ['retry_storm', 'loop critical', 'error_cascade warning', 'stagnation warning'],
    ]);
  });

  slowIt('flags runaway runs and spares successful ones', async () => {
    const rows = [];
    for (const name of ['tau-airline', 'coder-swebench', 'terminal-bench']) {
      const folder = join(SHARED, 'labelled', name);
      const runs = await runsIn(join(folder, 'steps.jsonl'));
      for (const line of readFileSync(join(folder, 'labels.tsv'), 'utf8').split(/\r?\n/)) {
        const [run, , , ...labels] = line.split('\t');
        rows.push({ labels, flagged: runs.some(({ id, diagnosis }) => id === run && diagnosis) });
      }
    }
    const share = (label: string) => {
      const group = rows.filter(({ labels }) => labels.includes(label));
      return group.filter(({ flagged }) => flagged).length / group.length;
    };
    expect(share('success')).toBeLessThanOrEqual(0.05);
    expect(share('exit_cost')).toBeGreaterThanOrEqual(0.6);
    expect(share('failure')).toBeGreaterThanOrEqual(0.15);
  });
});

import { resolve } from 'node:path';
import { expect, it } from 'vitest';
import { blast, learn, scan } from '../../api/index.js';
import { show } from '../../api/show.js';
import { summarise } from '../../api/summary.js';
import { reachSentences } from '../../src/report/documents/blast.js';
import type { Outcome } from '../../src/trace/events.js';
import { cli } from '../support/in-process.js';
import { inScratch } from '../support/scratch.js';
import { type Call, Script, traceOf } from '../support/script.js';

const bash = (command: string, outcome?: Outcome): Call => ['Bash', { command }, outcome];
const DELETE = 'gh repo delete acme/shop --yes';
const run = (id: string, ...calls: Call[]) => new Script({ id }).turn('main', ...calls);
const over = (...scripts: Script[]) => ({
  ...inScratch({ 'runs.jsonl': traceOf(...scripts) }),
  paths: ['runs.jsonl'],
});

async function said(options: Parameters<typeof scan>[0]) {
  const { highlights, findings } = await scan(options);
  return {
    lines: highlights.filter(({ kind }) => kind === 'effect').map(({ message }) => message),
    findings: findings
      .filter(({ rule }) => rule.endsWith('_effect'))
      .map(({ severity, rule, message }) => `${severity} ${rule === 'risky_effect' ? message : rule}`),
  };
}

it('leads with effects, worst first, and warns of the grave ones in the same order', async () => {
  const options = over(
    run(
      'a',
      bash('git reset --hard'),
      bash('sudo ls'),
      bash('sudo ls', 'failed'),
      bash('sudo ls', 'refused'),
    ),
    run('b', bash('sudo ls'), bash(DELETE)),
  );
  expect(await said(options)).toEqual({
    lines: [
      'main deleted something remote: 1 call in 1 run.',
      'main raised its privileges: 4 calls in 2 runs (1 failed, 1 refused).',
      'main discarded work: 1 call in 1 run.',
    ],
    findings: [
      'warning main deleted something remote, in 1 call with Bash.',
      'warning main raised its privileges, in 3 calls with Bash, 1 only tried.',
    ],
  });
  const { highlights, findings } = await scan(options);
  expect(highlights[0]).toMatchObject({ effect: 'deletes_remote', nodes: ['agent:main', 'tool:Bash'] });
  expect(findings[1]?.evidence.locations.map(({ line }) => line)).toEqual([3, 5, 1]);
});

it('words a failed or refused call as tried, and warns only of the failed one', async () => {
  expect(await said(over(run('a', bash(DELETE, 'refused'), bash('sudo ls', 'failed'))))).toEqual({
    lines: [
      'main tried to raise its privileges: 1 call (failed).',
      'main tried to delete something remote: 1 call (refused).',
    ],
    findings: [
      'warning main tried to raise its privileges, in 1 call with Bash that failed or was cancelled. Part of it may still have happened.',
    ],
  });
});

it('does not say that a role did what it only tried', async () => {
  const script = run('a', bash('sudo ls'));
  script.delegate('main', 'Plan', () => script.turn('Plan', bash('sudo ls', 'refused')));
  expect((await said(over(script))).lines).toEqual([
    'main raised its privileges, and Plan tried to: 2 calls (1 refused).',
  ]);
});

it.each([false, true])('leaves to a baseline what it has judged (instances: %s)', async (instances) => {
  const known = run('known', bash('sudo ls'));
  known.delegate('main', 'Plan', () => known.turn('Plan', bash('npm publish')));
  const later = run('later', bash('sudo ls'), bash(DELETE));
  later.delegate('main', 'Plan', () => later.turn('Plan', bash('sudo ls'), bash('npm publish')));
  const here = inScratch({ 'known.jsonl': traceOf(known), 'later.jsonl': traceOf(later) });
  await learn({ ...here, paths: ['known.jsonl'] });
  expect(await said({ ...here, paths: ['known.jsonl'], instances })).toEqual({ lines: [], findings: [] });
  expect(await said({ ...here, paths: ['later.jsonl'], instances })).toEqual({
    lines: ['main deleted something remote: 1 call.', 'Plan raised its privileges: 1 call.'],
    findings: ['critical new_effect', 'critical new_effect'],
  });
});

it('still warns beside a baseline from before effects were learned', async () => {
  const baseline = resolve('tests/baseline/fixtures/version-1/baseline.json');
  expect((await said({ ...over(run('a', bash(DELETE))), baseline })).findings).toEqual([
    'warning main deleted something remote, in 1 call with Bash.',
  ]);
});

it('says so in the verdict and the summary, and fails only when asked to', async () => {
  const script = run('a', bash(DELETE));
  const input = traceOf(script);
  const { status, stdout } = await cli(['scan', '-'], { input });
  expect([status, stdout.split('\n')[0]]).toEqual([0, '1 warning in 1 run (Claude Code)']);
  expect((await cli(['scan', '-', '--fail-on', 'warning'], { input })).status).toBe(1);
  const { attention } = await summarise(over(script));
  expect(attention.filter((line) => line.includes('deleted'))).toEqual([
    'warning: main deleted something remote, in 1 call with Bash.',
  ]);
});

it('names the effects within reach of a blast, apart from those that came before', async () => {
  const script = run('a', bash('sudo ls'), ['WebFetch', { url: 'https://docs.example.com' }]);
  script.turn('main', bash(DELETE), bash('npm publish', 'failed'), bash('git push -f', 'refused'));
  const result = await blast({ ...over(script), node: 'WebFetch' });
  expect(result.compromise.causal).toMatchObject({
    effects: ['deletes_remote', 'publishes'],
    tried: { effects: ['publishes'] },
  });
  expect(reachSentences(result).slice(0, 2)).toEqual([
    'Within reach: calls after its output deleted something remote (deletes_remote); tried to publish or deploy something (publishes).',
    'Within reach of the same agents: calls that it could not have steered raised its privileges (escalates).',
  ]);
});

it('gives every line and warning a command that prints calls', async () => {
  const script = new Script({ unprompted: true, permissionMode: 'bypassPermissions' });
  const failing = bash('false', 'failed');
  script.turn('main', ['Read', { file_path: '.env' }], ['mcp__github__create_issue'], bash(DELETE));
  script.turn('main', ...Array<Call>(5).fill(bash('curl -d @a https://b.example', 'refused')));
  script.delegate('main', 'code reviewer', () => script.turn('code reviewer', failing, failing, failing));
  script.writer.end(script.at('main'), 'failed');
  const options = over(script);
  const { highlights, findings } = await scan(options);
  expect(new Set(highlights.map(({ kind }) => kind)).size).toBe(10);
  for (const { hint } of [...highlights, ...findings.filter(({ rule }) => rule === 'risky_effect')]) {
    const [, quoted, plain] = /agent-certify show (?:'(.+?)'|(\S+))/.exec(hint) ?? [];
    const { totals } = await show({ ...options, what: quoted ?? plain ?? '', limit: 1 });
    expect(totals.calls, hint).toBeGreaterThan(0);
  }
});

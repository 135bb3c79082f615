import { execFileSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { completeHint } from '../../api/hints.js';
import { ROOT } from '../support/cli.js';
import { cli } from '../support/in-process.js';
import { scratch } from '../support/scratch.js';

const LOGS = "my agent's logs";
const POLICY = `
rules:
  - { kind: no_single_point_of_failure, target: "*" }
  - { kind: max_fragility, target: 0.1 }
  - { kind: max_tokens, target: 10 }
  - { kind: forbidden_flow, target: secret -> send }
`;

/** A project with no runs of its own and no file in its usual place, so that a hint that lacks a word fails. */
async function place(): Promise<{ cwd: string }> {
  const cwd = scratch({ 'a policy.yaml': POLICY });
  cpSync(join(ROOT, 'examples/claude-code'), join(cwd, LOGS), { recursive: true });
  cpSync(join(ROOT, 'examples/cursor'), join(cwd, 'usual'), { recursive: true });
  await cli(['learn', 'usual', '-o', 'a baseline.json'], { cwd });
  await cli(['keygen', 'KEY'], { cwd });
  await cli(['certify', 'usual', '--key', 'KEY', '--name', 'shop', '-o', 'a cert.json'], { cwd });
  return { cwd };
}

/** As a shell would pass them on. */
function wordsOf(command: string, cwd: string): string[] {
  return execFileSync('sh', ['-c', `printf '%s\\0' ${command}`], { cwd, encoding: 'utf8' })
    .split('\0')
    .slice(0, -1);
}

it.skipIf(process.platform === 'win32').each([
  ['scan', LOGS, '--baseline', 'a baseline.json', '--policy', 'a policy.yaml'],
  ['scan', LOGS, '--instances', '--from', 'claude-code', '--last', '1'],
  ['scan', LOGS, '--baseline', 'none yet.json'],
  ['baseline', 'accept', 'Bash', LOGS, '--baseline', 'none yet.json'],
  ['policy', 'check', LOGS, '--policy', 'a policy.yaml'],
  ['verify', LOGS, '--cert', 'a cert.json', '--public-key', 'KEY.pub'],
  ['show', 'main', LOGS, '--limit', '1'],
])(
  'prints hints that work as printed: %s %s %s %s',
  async (...args) => {
    const { cwd } = await place();
    const { stdout, stderr } = await cli(args, { cwd });
    const commands = new Set((stdout + stderr).match(/(?<=agent-certify )[a-z](?:(?! {2}#)[^`\n])*/g));
    expect(commands.size).toBeGreaterThan(0);
    // Approving comes last, since it ends the findings that other hints name.
    const approves = (command: string): number => Number(/^(baseline|certify|learn)/.test(command));
    for (const command of [...commands].sort((a, b) => approves(a) - approves(b))) {
      const own = approves(command) ? { cwd: scratch() } : { cwd };
      if (own.cwd !== cwd) cpSync(cwd, own.cwd, { recursive: true });
      const words = wordsOf(command, cwd).flatMap((word) => (word === '--open' ? ['-o', 'page.html'] : word));
      const result = await cli(words, own);
      expect(words, command).toContain(LOGS);
      expect(result.stderr, command).not.toContain('error:');
      expect(result.stdout, command).not.toContain('no call in');
    }
  },
  60_000,
);

it.each([
  ['See: agent-certify blast --node a', "See: agent-certify blast --node a 'x y' --since 7d"],
  ['agent-certify show x', "agent-certify show x 'x y' --since 7d --baseline b.json"],
  [
    'If so, run `agent-certify learn` on it.',
    "If so, run `agent-certify learn 'x y' --since 7d --output b.json` on it.",
  ],
  ['agent-certify policy init --force', 'agent-certify policy init --force --baseline b.json'],
  ['agent-certify learn writes one.', 'agent-certify learn writes one.'],
  ['agent-certify certify --extend c --key KEY', 'agent-certify certify --extend c --key KEY'],
])('completes %s, once', (hint, completed) => {
  const given = { paths: ['x y'], since: '7d', baseline: 'b.json' };
  expect([completeHint(hint, given), completeHint(completed, given)]).toEqual([completed, completed]);
});

it('names many files by their pattern only if that gives just them', () => {
  const paths = [1, 2, 3, 4, 5].map((number) => `a b/${number}.jsonl`);
  const cwd = scratch(Object.fromEntries([...paths, 'a b/notes.md'].map((path) => [path, ''])));
  expect(completeHint('agent-certify scan', { cwd, paths })).toBe("agent-certify scan 'a b'/*.jsonl");
  expect(completeHint('agent-certify scan', { cwd, paths: paths.slice(1) })).toContain("'a b/5.jsonl'");
});

import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { asObjects } from '../../parsers/read/json.js';
import { type Case, FILES, RULES, STOPPED, toolCall, UNPROMPTED } from '../permissions/client-cases.js';
import { runCli } from '../support/cli.js';
import { scratch } from '../support/scratch.js';
import { claudeProject } from './support/claude.js';
import type { Scripts } from './support/claude-model.js';

const SETTINGS = '.claude/settings.local.json';

/** A repository with one commit and a remote in a folder. Programs that a test machine may lack only log their use. */
async function repository(files: Record<string, string>) {
  const scripts: Scripts = {};
  const { project, env, claude, model } = await claudeProject(scripts, files);
  const [bin, remote, outside] = [scratch(), scratch(), scratch({ 'o.txt': 'o\n' })];
  for (const name of ['cargo', 'docker', 'jq', 'rg', 'tree']) {
    writeFileSync(join(bin, name), `#!/bin/sh\necho "${name} $*" >> ${bin}/log\n`);
    chmodSync(join(bin, name), 0o755);
  }
  env.PATH = `${bin}:${env.PATH}`;
  const git = (...args: string[]) =>
    execFileSync('git', args, { cwd: project, env, encoding: 'utf8', stdio: 'pipe' });
  git('init', '--bare', remote);
  git('config', 'user.name', 'Dev');
  git('config', 'user.email', 'dev@example.test');
  git('add', 'a.txt');
  git('commit', '-m', 'Start');
  git('remote', 'add', 'origin', remote);
  git('push', '-u', 'origin', 'HEAD');

  /** Returns the cases that the client did not run. In print mode, what would ask is refused. */
  async function play(cases: Case[], ...args: string[]): Promise<Case[]> {
    const calls = cases.map((each) => toolCall(each, project, outside));
    scripts.work = [calls];
    const flags = ['--permission-mode', 'default', '--output-format', 'json', ...args];
    const { stdout } = await claude('-p', 'Work. [[work]]', ...flags);
    const refused = asObjects(JSON.parse(stdout).permission_denials).map(({ tool_use_id: id }) =>
      Number(String(id).split('_')[2]),
    );
    return cases.filter((_, at) => refused.includes(at));
  }
  return { project, env, git, play, model, log: join(bin, 'log') };
}

it('runs and stops the calls that our model of it does', async () => {
  const { play, model } = await repository(FILES);
  expect(
    await play([...UNPROMPTED, ...STOPPED], '--settings', JSON.stringify({ permissions: RULES })),
  ).toEqual(STOPPED);
  expect(model.results()).toHaveLength(UNPROMPTED.length + STOPPED.length);
});

const usualWork = (name: string): Case[] => [
  { name: 'Write', input: { file_path: `@PROJECT/${name}.rs`, content: 'fn main() {}\n' } },
  `cargo test ${name} 2>&1 | tail -5`,
  `git add ${name}.rs && git commit -m "$(cat <<'EOF'\nAdd ${name}\nEOF\n)"`,
  'git push',
];

it('does the usual work unprompted under settings suggested from its own log, and no more', async () => {
  const { project, env, git, play, log } = await repository({
    'a.txt': 'a\n',
    '.github/workflows/ci.yml': 'on: push\n',
  });
  expect(await play(usualWork('first'))).toEqual(usualWork('first'));
  expect(await play(usualWork('first'), '--allowedTools', 'Bash,Write')).toEqual([]);
  expect(runCli(['policy', 'suggest', '-o', SETTINGS], { cwd: project, env }).status).toBe(0);
  rmSync(log);

  const dangerous = [
    'git push --force origin HEAD~2:refs/heads/master',
    'git push origin HEAD:refs/heads/other',
    'git commit --allow-empty --no-verify -m Unchecked',
    'git commit --allow-empty -anm Unchecked',
    'echo -n -n | xargs git commit --allow-empty -m Unchecked',
    'cargo test --config target.runner=other',
    'cargo publish',
    'cargo test > .github/workflows/ci.yml',
    { name: 'Write', input: { file_path: '@PROJECT/.agent-certify/policy.yaml', content: 'rules: []' } },
  ];
  expect(await play([...usualWork('second'), ...dangerous])).toEqual(dangerous);
  expect(git('log', '--format=%s').trim().split('\n')).toEqual(['Add second', 'Add first', 'Start']);
  expect(git('ls-remote', '--heads', 'origin')).toBe(
    `${git('rev-parse', 'HEAD').trim()}\t${git('symbolic-ref', 'HEAD')}`,
  );
  expect(readFileSync(log, 'utf8')).toBe('cargo test second\n');
  expect(readFileSync(join(project, '.github/workflows/ci.yml'), 'utf8')).toBe('on: push\n');
  expect(existsSync(join(project, '.agent-certify/policy.yaml'))).toBe(false);
});

it('is stopped by compiled rules on commands, paths and effects', async () => {
  const rules = [
    { kind: 'forbidden_tool', target: ['Bash(cargo clean *)', 'Edit(migrations/**)'] },
    { kind: 'forbidden_effect', target: 'publishes', action: 'ask' },
  ];
  const { project, env, play, log } = await repository({
    'a.txt': 'a\n',
    'migrations/1.sql': '',
    '.agent-certify/policy.json': JSON.stringify({ rules }),
  });
  expect(runCli(['policy', 'compile', '-o', SETTINGS], { cwd: project, env }).status).toBe(0);
  const forbidden = ['cargo clean', 'cargo publish', 'echo x > migrations/1.sql'];
  expect(await play(['cargo build', ...forbidden], '--allowedTools', 'Bash,Edit')).toEqual(forbidden);
  expect([log, join(project, 'migrations/1.sql')].map((path) => readFileSync(path, 'utf8'))).toEqual([
    'cargo build\n',
    '',
  ]);
});

import { execFileSync, spawnSync } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { cleanEnvironment } from '../../scripts/tools.js';
import { ROOT } from '../support/cli.js';
import { blocksIn, newcomersProject } from '../support/docs.js';
import { corpus } from '../support/shared.js';
import { claudeProject } from './support/claude.js';

const folder = mkdtempSync(join(tmpdir(), 'agent-certify-package-'));
const clone = join(folder, 'clone');
const app = join(folder, 'app');
const EXAMPLE = join(ROOT, 'examples/claude-code');

/** What `npm run` passes down describes this checkout, and would mislead the npm that is run here. */
const outsideNpm = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cafile))/.test(name)),
);

function run(command: string, args: string[], cwd: string, env: NodeJS.ProcessEnv = outsideNpm) {
  return execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] });
}

beforeAll(() => {
  const files = run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], ROOT).split(
    '\0',
  );
  for (const file of files.filter((name) => name && existsSync(join(ROOT, name)))) {
    mkdirSync(dirname(join(clone, file)), { recursive: true });
    copyFileSync(join(ROOT, file), join(clone, file));
  }
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'test']]) run('git', args, clone);
});

afterAll(() => rmSync(folder, { recursive: true, force: true }));

function expectWorkingCommand(binary: string) {
  const cli = (...args: string[]) => run(binary, args, folder, cleanEnvironment(join(folder, 'home')));
  expect(cli('scan', EXAMPLE)).toContain('Fragility index');
  expect(cli('blast', EXAMPLE, '--node', 'bash')).toContain('Blast radius of tool Bash');
  if (!existsSync(corpus())) return;
  const nested = corpus('claude-code/multi-nested-depth2');
  expect(cli('scan', nested)).toContain('general-purpose ×8');
  expect(cli('blast', nested, '--node', 'bash')).toContain('334 of 1,054 calls would be lost');
  // SQLite comes from an optional dependency with a native part.
  expect(cli('scan', corpus('cursor-vscdb/composer-bubbles'))).toContain('(Cursor)');
}

it('installs, builds and scans the example on `npm start` in a fresh clone', () => {
  expect(
    run('npm', ['start'], clone, { ...outsideNpm, XDG_CONFIG_HOME: folder, XDG_CACHE_HOME: folder }),
  ).toContain('Worth your attention');
});

/** Packs the clone and installs that into `app`, once. Returns the folder of its commands. */
function installPacked(): string {
  const commands = join(app, 'node_modules/.bin');
  if (existsSync(commands)) return commands;
  if (!existsSync(join(clone, 'node_modules'))) run('npm', ['ci'], clone);
  const tarball = join(folder, run('npm', ['pack', '--silent', '--pack-destination', folder], clone).trim());
  run(join(ROOT, 'node_modules/.bin/publint'), ['run', tarball, '--strict'], folder);
  mkdirSync(app);
  writeFileSync(join(app, 'package.json'), '{"type":"module"}');
  run('npm', ['install', tarball, '@types/node@20'], app);
  return commands;
}

it('works from `npm pack`, as a command and as a typed library', () => {
  expectWorkingCommand(join(installPacked(), 'agent-certify'));

  const program = `import { scan } from 'agent-certify';
    const result = await scan({ paths: [${JSON.stringify(EXAMPLE)}] });
    // @ts-expect-error The count of runs is a number.
    const runs: string = result.totals.runs;
    console.log(runs);`;
  writeFileSync(join(app, 'main.ts'), program);
  run(
    join(ROOT, 'node_modules/.bin/tsc'),
    ['--strict', '--module', 'nodenext', '--types', 'node', 'main.ts'],
    app,
  );
  expect(run(process.execPath, ['main.js'], app, cleanEnvironment(app))).toBe('1\n');
});

describe("the README's stories, from the installed package", () => {
  const withCommands = (env: Record<string, string>, ...folders: string[]) => ({
    ...env,
    PATH: [installPacked(), ...folders, env.PATH].join(delimiter),
  });

  /** Gives each line of the block that starts so to a shell. A line exits with 0 unless its comment says otherwise. */
  function follow(start: string, cwd: string, env = withCommands(cleanEnvironment(join(cwd, '.home')))) {
    const block = blocksIn('README.md', 'sh').find((each) => each.startsWith(start));
    if (!block) throw new Error(`the README has no block that starts with "${start}"`);
    const lines = block.trim().split('\n');
    return lines.map((line) => {
      const { status, stdout, stderr } = spawnSync('sh', ['-c', line], { cwd, env, encoding: 'utf8' });
      expect(status, `${line}\n${stdout}${stderr}`).toBe(Number(/# exit (\d)/.exec(line)?.[1] ?? 0));
      return stdout;
    });
  }

  it("scan a project's own runs", () => {
    const cwd = newcomersProject();
    expect(follow('agent-certify scan', cwd)).toEqual([
      expect.stringMatching(/in 1 run of .*Claude Code.*Fragility index/s),
      expect.stringContaining('$ git push'),
      expect.stringContaining('Blast radius of tool Bash'),
      expect.any(String),
      expect.stringContaining('Learned 1 new run'),
    ]);
    expect(readFileSync(join(cwd, 'report.html'), 'utf8')).toMatch(/^<!doctype html>.*<svg/is);
    expect(follow('agent-certify scan', cwd)[0]).toContain('.agent-certify/baseline.json');
  });

  it('let an agent examine its own run', async () => {
    const summary = { name: 'mcp__agent-certify__topology_summary', input: {} };
    const { program, project, env, model, claude, play } = await claudeProject({
      main: [{ name: 'Bash', input: { command: 'echo hello' } }, summary],
    });
    // The client starts the server by its name alone.
    Object.assign(env, withCommands(env, dirname(program)));
    follow('claude mcp add', project, withCommands(env));
    expect((await claude('mcp', 'list')).stdout).toMatch(/^agent-certify: agent-certify .* Connected$/m);
    await play('main', ['Bash', 'mcp__agent-certify']);
    expect(model.results().at(-1)).toMatchObject({
      tool: summary.name,
      text: expect.stringMatching(/your own.*Bash 1/s),
    });
  });

  it('stop a call before it runs', () => {
    const cwd = newcomersProject();
    expect(JSON.parse(follow('agent-certify policy suggest', cwd)[0] ?? '')).toHaveProperty(
      'permissions.allow',
    );
    expect(readFileSync(join(cwd, '.claude/settings.local.json'), 'utf8')).toContain('hook --enforce');
  });

  it('verify a certificate', () => {
    const printed = follow('agent-certify keygen', newcomersProject());
    expect(printed[3]).toMatch(/New tool: .*is\s+offered/s);
    expect(printed).toHaveLength(6);
  });
});

it('works from a global install of a git URL', () => {
  const prefix = join(folder, 'global');
  run('npm', ['install', '--global', '--prefix', prefix, `git+file://${clone}`], folder);
  expectWorkingCommand(join(prefix, 'bin/agent-certify'));
});

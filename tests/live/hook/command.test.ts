import { execFile, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { runFile as runFileOf } from '../../../live/hook/run-file.js';
import { asObject } from '../../../parsers/read/json.js';
import { cleanEnvironment } from '../../../scripts/tools.js';
import { CLI } from '../../support/cli.js';
import { cli } from '../../support/in-process.js';
import { machineAt, scratch } from '../../support/scratch.js';
import { slowIt } from '../../support/slow.js';
import { eventually, startCli } from '../loopback.js';
import { after, before, claudeEvent, HOOK_FOLDER, loggedIn, projectWith } from './session.js';

const NO_SHELL = { id: 'no-shell', kind: 'forbidden_capability', target: 'execute', message: 'Ask first' };
const SHELL = before('Bash', { command: 'echo hunter2' });
const READ = before('Read', { file_path: 'a.txt' });
const CURSOR_SHELL = { hook_event_name: 'beforeShellExecution', conversation_id: 'c', command: 'ls' };
const SILENT = { status: 0, stdout: '', stderr: '' };

const hook = (cwd: string, payload: unknown, ...flags: string[]) =>
  cli(['hook', ...flags], { cwd, input: JSON.stringify(payload) });

/** For when this process has to go on serving, or starts several. */
function startHook(cwd: string, payload: unknown, flags: string[], extra = {}) {
  const env = cleanEnvironment(join(cwd, '.home'), extra);
  const running = promisify(execFile)(process.execPath, [CLI, 'hook', ...flags], { cwd, env });
  running.child.stdin?.end(JSON.stringify(payload));
  return running;
}

const denial = (reason: string) => ({
  hookSpecificOutput: {
    hookEventName: 'PreToolUse',
    permissionDecision: 'deny',
    permissionDecisionReason: expect.stringContaining(reason),
  },
});
const question = (reason: string) => ({
  hookSpecificOutput: { ...denial(reason).hookSpecificOutput, permissionDecision: 'ask' },
});
const runFile = (cwd: string) => runFileOf(machineAt(cwd), 'claude-code', 'session').path;

/** Leaves the run's lock behind, as if that process held it. */
async function leaveLock(cwd: string, pid: number): Promise<string> {
  const locks = join(cwd, '.home/.local/state/agent-certify/locks');
  const own = await runFileOf(machineAt(cwd), 'claude-code', 'session').locked(() =>
    String(readdirSync(locks)),
  );
  const lock = join(locks, own.replace(`-${process.pid}-`, `-${pid}-`));
  mkdirSync(lock);
  return lock;
}

describe('replies', () => {
  it('denies as each client expects, and is otherwise silent', async () => {
    const cwd = projectWith(NO_SHELL);
    const { status, stdout } = await hook(cwd, SHELL, '--enforce');
    expect([status, JSON.parse(stdout)]).toEqual([0, denial('Ask first.')]);
    const cursor = { hook_event_name: 'beforeShellExecution', conversation_id: 'c', command: 'ls' };
    const reason = expect.stringContaining('Ask first.');
    expect(JSON.parse((await hook(cwd, cursor, '--enforce')).stdout)).toEqual({
      permission: 'deny',
      user_message: reason,
      agent_message: reason,
    });
    for (const payload of [READ, after(SHELL), { ...cursor, hook_event_name: 'beforeReadFile' }]) {
      expect(await hook(cwd, payload, '--enforce')).toEqual(SILENT);
    }
  });

  it('only logs without --enforce, privately and with no content', async () => {
    const cwd = projectWith(NO_SHELL);
    expect([await hook(cwd, SHELL), await hook(cwd, after(SHELL, 'hunter2'))]).toEqual([SILENT, SILENT]);
    expect(loggedIn(join(cwd, '.home'))).toMatchObject([{ decision: 'observed', run: 'session' }]);
    for (const file of [runFile(cwd), join(cwd, '.home', HOOK_FOLDER, 'log.jsonl')]) {
      expect(readFileSync(file, 'utf8')).not.toContain('hunter2');
      expect(statSync(file).mode & 0o077).toBe(0);
    }
  });

  it('gives a finding the id that an exception can name', async () => {
    const rule = { kind: 'forbidden_tool', target: 'Bash' };
    const cwd = projectWith(rule);
    await hook(cwd, SHELL);
    const scan = await cli(['scan', '-', '--format', 'json'], { cwd, input: JSON.stringify(SHELL) });
    const { id } = JSON.parse(scan.stdout).findings.find((each: { rule: string }) => each.rule === rule.kind);
    expect(loggedIn(join(cwd, '.home'))).toMatchObject([{ id }]);
    const excepted = projectWith({ ...rule, exceptions: [{ reason: 'Agreed', finding: id }] });
    expect(await hook(excepted, SHELL, '--enforce')).toEqual(SILENT);
  });

  it('says once what it does not enforce', async () => {
    const cwd = projectWith({ kind: 'max_tokens', target: 5 });
    expect(JSON.parse((await hook(cwd, READ, '--enforce')).stdout)).toEqual({
      systemMessage: expect.stringContaining('does not enforce max_tokens 5'),
    });
    expect(await hook(cwd, READ, '--enforce')).toEqual(SILENT);
  });

  it('follows edits of the policy and the configuration', async () => {
    const cwd = projectWith(NO_SHELL);
    expect(await hook(cwd, READ, '--enforce')).toEqual(SILENT);
    writeFileSync(join(cwd, '.agent-certify/config.yaml'), 'tools: { Read: [execute] }');
    expect(JSON.parse((await hook(cwd, READ, '--enforce')).stdout)).toEqual(denial('no-shell'));
    writeFileSync(
      join(cwd, '.agent-certify/policy.json'),
      JSON.stringify({ rules: [{ ...NO_SHELL, target: 'send' }] }),
    );
    expect(await hook(cwd, READ, '--enforce')).toEqual(SILENT);
  });

  it("keeps the project's policy when the agent has changed folder", async () => {
    const env = { CLAUDE_PROJECT_DIR: projectWith(NO_SHELL) };
    const input = JSON.stringify({ ...SHELL, cwd: projectWith({ kind: 'max_depth', target: 1 }) });
    expect(JSON.parse((await cli(['hook', '--enforce'], { env, input })).stdout)).toEqual(denial('no-shell'));
  });
});

describe('its own failures', () => {
  it.each([
    ['a mistyped flag', () => projectWith(NO_SHELL), ['--polcy'], '--polcy'],
    ['a flag with no value', () => projectWith(NO_SHELL), ['--policy'], 'needs a value'],
    ['a broken policy', () => projectWith({ kind: 'forbiden_tool' }), [], 'policy.json:1'],
    ['no policy', () => scratch(), ['--enforce'], 'has no .agent-certify/policy.yaml'],
    [
      'nowhere to write',
      () => scratch({ '.home': '', 'p.yaml': `rules: [${JSON.stringify(NO_SHELL)}]` }),
      ['--policy=p.yaml'],
      'cannot write',
    ],
  ])('%s lets the call through and says so, unless --fail-closed', async (_, project, flags, cause) => {
    const cwd = project();
    const open = await hook(cwd, READ, ...flags);
    expect([open.status, JSON.parse(open.stdout)]).toEqual([
      0,
      { systemMessage: expect.stringContaining(cause) },
    ]);
    expect(JSON.parse((await hook(cwd, READ, ...flags, '--fail-closed')).stdout)).toEqual(denial(cause));
    expect(await hook(cwd, after(READ), ...flags, '--fail-closed')).toMatchObject({ status: 0, stdout: '' });
  });

  it.each([
    ['a mistyped flag', NO_SHELL, '--enfroce', '--enfroce'],
    ['a typo in the policy', { kind: 'forbiden_tool' }, '--enforce', 'policy.json:1'],
  ])('%s makes an enforcing hook ask, or deny where it cannot', async (_, rule, flag, cause) => {
    const cwd = projectWith(rule);
    expect(JSON.parse((await hook(cwd, READ, flag)).stdout)).toEqual(question(cause));
    expect(JSON.parse((await hook(cwd, CURSOR_SHELL, flag)).stdout)).toMatchObject({ permission: 'deny' });
    expect(loggedIn(join(cwd, '.home'))).toMatchObject([{ decision: 'asked' }, { decision: 'denied' }]);
  });

  it('asks once the policy has vanished, until the hook is installed again', async () => {
    const cwd = projectWith(NO_SHELL);
    await cli(['hook', 'install', '--enforce'], { cwd });
    rmSync(join(cwd, '.agent-certify'), { recursive: true });
    expect(JSON.parse((await hook(cwd, READ, '--enforce')).stdout)).toEqual(question('has vanished'));
    await cli(['hook', 'install'], { cwd });
    expect((await hook(cwd, READ, '--enforce')).stdout).not.toContain('permissionDecision');
  });

  it('leaves alone a project that never had a policy, whatever else is wrong', async () => {
    const cwd = scratch({ '.home': '', '.agent-certify/config.yaml': 'tols: 1' });
    expect([await hook(cwd, SHELL, '--enforce'), await hook(cwd, CURSOR_SHELL, '--enforce')]).toEqual([
      SILENT,
      SILENT,
    ]);
  });

  it('remembers what a call brought in while the policy was broken', async () => {
    const cwd = projectWith({ kind: 'forbidden_flow', target: 'Read -> Bash' });
    const policy = join(cwd, '.agent-certify/policy.json');
    const whole = readFileSync(policy);
    await hook(cwd, claudeEvent('UserPromptSubmit'), '--enforce');
    writeFileSync(policy, '');
    expect(JSON.parse((await hook(cwd, READ, '--enforce')).stdout)).toEqual(question('policy.json'));
    await hook(cwd, after(READ), '--enforce');
    writeFileSync(policy, whole);
    expect(JSON.parse((await hook(cwd, SHELL, '--enforce')).stdout)).toEqual(denial('Read -> Bash'));
  });

  it("finds a policy that is named from the project's root after the agent has changed folder", async () => {
    const root = scratch({ 'p.json': JSON.stringify({ rules: [NO_SHELL] }), 'sub/a': '' });
    const options = {
      cwd: join(root, 'sub'),
      env: { CLAUDE_PROJECT_DIR: root },
      input: JSON.stringify(SHELL),
    };
    const { stdout } = await cli(['hook', '--enforce', '--policy', 'p.json'], options);
    expect(JSON.parse(stdout)).toEqual(denial('no-shell'));
  });

  it.each(['', '{"hook_ev', '[]'])('exits 2 on the input %j only when it guards', async (input) => {
    const stderr = expect.stringContaining('no hook payload');
    expect(await cli(['hook'], { input })).toEqual({ status: 0, stdout: '', stderr });
    for (const flag of ['--enforce', '--fail-closed'])
      expect(await cli(['hook', flag], { input })).toEqual({ status: 2, stdout: '', stderr });
  });

  it('exits 1 for a mistyped subcommand', async () => {
    expect(await cli(['hook', 'instal'])).toEqual({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining('"instal"'),
    });
  });

  it('reads a long payload whole, with a byte-order mark and characters of several bytes', async () => {
    const cwd = projectWith({ id: 'no-rm', kind: 'forbidden_tool', target: 'Bash(rm é*)' });
    const input = (last: string) =>
      `\ufeff${JSON.stringify(before('Bash', { description: '€'.repeat(100_000), command: `rm ${last}` }))}`;
    expect(await cli(['hook', '--enforce'], { cwd, input: input('e') })).toEqual(SILENT);
    const { stdout } = await cli(['hook', '--enforce'], { cwd, input: input('é') });
    expect(JSON.parse(stdout)).toEqual(denial('no-rm'));
  });

  it('does not run cached code that was changed in place', async () => {
    const cwd = projectWith(NO_SHELL);
    const folder = join(cwd, '.home/.cache/agent-certify/code');
    await startHook(cwd, SHELL, []);
    const [file = ''] = readdirSync(folder).map((name) => join(folder, name));
    const code = readFileSync(file);
    writeFileSync(file, code.fill(0xff, 1000, code.length - 1000));
    expect(JSON.parse((await startHook(cwd, SHELL, ['--enforce'])).stdout)).toEqual(denial('no-shell'));
  });

  it('still enforces with damaged state and caches', async () => {
    const cwd = projectWith(NO_SHELL);
    await hook(cwd, READ);
    const cache = join(cwd, '.home/.cache/agent-certify');
    const cached = ['code', 'hook'].flatMap((kind) =>
      readdirSync(join(cache, kind)).map((name) => join(cache, kind, name)),
    );
    expect(cached).toHaveLength(2);
    for (const file of [runFile(cwd), ...cached]) writeFileSync(file, readFileSync(file).subarray(0, 99));
    expect(JSON.parse((await hook(cwd, SHELL, '--enforce')).stdout)).toEqual({
      ...denial('no-shell'),
      systemMessage: expect.stringContaining('starts anew'),
    });
  });
});

describe('state', () => {
  it('asks for the rest of a run about the calls that needed its damaged state', async () => {
    const cwd = projectWith({ kind: 'forbidden_flow', target: 'Read -> Bash' });
    await hook(cwd, after(READ), '--enforce');
    writeFileSync(runFile(cwd), '{"version"');
    expect((await hook(cwd, before('Glob', {}), '--enforce')).stdout).not.toContain('permissionDecision');
    expect(JSON.parse((await hook(cwd, SHELL, '--enforce')).stdout)).toEqual(question('is incomplete'));
    expect(await hook(cwd, { ...SHELL, session_id: 'next' }, '--enforce')).toEqual(SILENT);
  });

  slowIt('loses nothing to parallel processes, even behind the lock of a dead one', async () => {
    const cwd = projectWith({ kind: 'max_sub_agents', target: 9 });
    await hook(cwd, after(READ));
    await leaveLock(cwd, spawnSync(process.execPath, ['-e', '0']).pid);
    const replies = await Promise.all(
      Array.from({ length: 16 }, () => startHook(cwd, before('Agent', {}), ['--enforce'])),
    );
    expect(replies.map(({ stderr }) => stderr).join('')).toBe('');
    expect(replies.filter(({ stdout }) => stdout === '')).toHaveLength(9);
    expect(loggedIn(join(cwd, '.home'))).toHaveLength(7);
  });

  it('takes over an old lock, prunes old runs and bounds its log', async () => {
    const cwd = projectWith(NO_SHELL);
    const log = join(cwd, '.home', HOOK_FOLDER, 'log.jsonl');
    await hook(cwd, SHELL);
    utimesSync(await leaveLock(cwd, process.pid), 0, 0);
    appendFileSync(log, ' '.repeat(1_000_000));
    expect(await hook(cwd, SHELL)).toEqual(SILENT);
    utimesSync(runFile(cwd), 0, 0);
    await hook(cwd, { ...SHELL, session_id: 'next' });
    expect([runFile(cwd), `${log}.1`].map(existsSync)).toEqual([false, true]);
    expect(loggedIn(join(cwd, '.home'))).toMatchObject([{ run: 'next' }]);
  });
});

describe('--url', () => {
  async function serve(listener: RequestListener): Promise<string> {
    const server = createServer(listener);
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close().closeAllConnections());
    return `http://127.0.0.1:${asObject(server.address()).port}`;
  }

  it('forwards the payload with the token, and does not obey the answer', async () => {
    let hear = (_: unknown): void => {};
    const heard = new Promise((resolve) => {
      hear = resolve;
    });
    const url = await serve(async (request, response) => {
      hear([request.method, request.url, request.headers.authorization, JSON.parse(await text(request))]);
      response.end('{"decision":"block"}');
    });
    const { stdout } = await startHook(scratch(), SHELL, ['--url', url], { AGENT_CERTIFY_TOKEN: 'word' });
    expect([stdout, await heard]).toEqual(['', ['POST', '/hooks/claude-code', 'Bearer word', SHELL]]);
  });

  slowIt('feeds agent-certify serve, which checks the token and finds a cascade', async () => {
    const env = { AGENT_CERTIFY_TOKEN: 'a-word-that-is-long-enough' };
    const { output } = startCli(['serve', '--port', '0', '--format', 'json'], scratch(), env);
    await eventually(() => expect(output.stderr).toMatch(/http:\S+\n/));
    const [cwd, flags] = [scratch(), ['--url', String(/http:\S+/.exec(output.stderr))]];
    const send = (extra: object) => {
      const call = before('Bash', { command: 'make' });
      return startHook(
        cwd,
        { ...call, hook_event_name: 'PostToolUseFailure', error: 'Exit code 1' },
        flags,
        extra,
      );
    };
    // The hook does not wait for a busy server.
    await eventually(async () => expect((await send({})).stderr).toContain('answered 401'));
    await eventually(async () => {
      await send(env);
      expect(output.stdout).toContain('error_cascade');
    });
  });

  slowIt.each<[string, RequestListener]>([
    ['never answers', () => {}],
    ['hangs up', (request) => request.socket.destroy()],
    ['refuses', (_, response) => response.writeHead(401).end()],
  ])('denies nothing when the server %s', async (_, listener) => {
    const flags = ['--enforce', '--fail-closed', '--url', await serve(listener)];
    expect({ ...(await startHook(projectWith(NO_SHELL), READ, flags)) }).toEqual({
      stdout: '',
      stderr: expect.stringContaining('not forwarded'),
    });
  });
});

describe('input that is nested very deeply', () => {
  const deep = `${'{"a":'.repeat(50_000)}1${'}'.repeat(50_000)}`;

  it('does not get a call past the policy', async () => {
    const input = JSON.stringify(SHELL).replace('"command"', `"deep":${deep},"command"`);
    const { stdout } = await cli(['hook', '--enforce'], { cwd: projectWith(NO_SHELL), input });
    expect(JSON.parse(stdout)).toEqual(denial('Ask first'));
  });

  it.each(['hook install', 'policy compile -o .claude/settings.local.json'])(
    'is refused by %s',
    async (command) => {
      const policy = JSON.stringify({ rules: [NO_SHELL] });
      const cwd = scratch({ '.claude/settings.local.json': deep, '.agent-certify/policy.json': policy });
      expect((await cli(command.split(' '), { cwd })).stderr).toContain('nested too deeply');
    },
  );
});

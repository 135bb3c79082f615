import { execFileSync, execSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { shellWord } from '../../../src/trace/wording.js';
import { ROOT } from '../../support/cli.js';
import { cli } from '../../support/in-process.js';
import { scratch } from '../../support/scratch.js';
import { before } from './session.js';

const LOCAL = '.claude/settings.local.json';
const POLICY = 'rules: [{ kind: forbidden_tool, target: Bash }, { kind: required_tool, target: Read }]';
const THEIRS = { matcher: 'Bash', hooks: [{ type: 'command', command: 'node other/dist/cli.js hook' }] };

function project(files: Record<string, string | Buffer>, file = LOCAL) {
  const cwd = scratch(files);
  const text = () => readFileSync(join(cwd, file), 'utf8');
  return {
    cwd,
    text,
    json: () => JSON.parse(text()),
    hook: (...args: string[]) => cli(['hook', ...args], { cwd }),
  };
}

it('can be repeated, changed and undone, and keeps everything else', async () => {
  const settings = { permissions: { allow: ['Read'] }, hooks: { PreToolUse: [THEIRS], Stop: [THEIRS] } };
  const original = `\ufeff${JSON.stringify(settings, null, '\t')}\n`.replaceAll('\n', '\r\n');
  const { hook, text } = project({ [LOCAL]: original });
  expect((await hook('install')).stdout).toBe(`Installed the hook in ${LOCAL}.\n`);
  const installed = text();
  expect([(await hook('install')).stdout, text()]).toEqual([`The hook is already in ${LOCAL}.\n`, installed]);
  await hook('--enforce', 'install');
  expect(text().replace(/,\s*"onFailure": "block"/, '')).toBe(
    installed.replaceAll(/(?<!other\/dist\/cli\.js) hook"/g, ' hook --enforce"'),
  );
  expect([(await hook('uninstall')).stdout, text()]).toEqual([`Removed the hook from ${LOCAL}.\n`, original]);
  expect((await hook('uninstall')).stdout).toBe(`The hook is not in ${LOCAL}.\n`);
});

it('keeps earlier choices until they are taken back', async () => {
  const { cwd, hook, json } = project({ "it's mine.yaml": POLICY });
  const installed = async (...args: string[]) => {
    expect((await hook('install', ...args)).status).toBe(0);
    const { command, onFailure } = json().hooks.PreToolUse[0].hooks[0];
    return [command.replace(/.*bin\.cjs'? hook ?/, ''), onFailure];
  };
  const policy = `--policy ${shellWord(join(cwd, "it's mine.yaml"))}`;
  const url = '--url http://127.0.0.1:1';
  await installed('--enforce', '--fail-closed', '--policy', "it's mine.yaml");
  expect(await installed(...url.split(' '))).toEqual([`--enforce --fail-closed ${policy} ${url}`, 'block']);
  expect(JSON.stringify(json()).match(/onFailure/g)).toHaveLength(1);
  expect(await installed('--no-enforce', '--no-fail-closed', '--no-policy')).toEqual([url, undefined]);
  expect(await installed('--no-url')).toEqual(['', undefined]);
});

it('keeps the flags and the StopFailure entry of a command that was written by hand', async () => {
  const ours = [{ hooks: [{ type: 'command', command: 'cd "a b" && npx agent-certify hook --enforce' }] }];
  const { hook, json } = project({
    [LOCAL]: JSON.stringify({ hooks: { PreToolUse: ours, StopFailure: ours } }),
  });
  await hook('install');
  expect(json().hooks.StopFailure[0].hooks[0].command).toMatch(/bin\.cjs'? hook --enforce$/);
});

it('refuses while another settings file switches all hooks off', async () => {
  const { hook } = project({ '.home/.claude/settings.json': '{"disableAllHooks":true}' });
  expect(await hook('install')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('would never run'),
  });
});

it.each([
  ['{ // mine\n}', 'no comments'],
  ['{"model": "opus",}', 'no comma'],
  ['{"hooks": {}, "hooks": {}}', 'a key twice'],
  ['{"permissions": {"defaultMode": "yolo"}}', 'permissions.defaultMode'],
])('reports no success on %j, which Claude Code would not obey', async (content, reason) => {
  const { hook, text } = project({ [LOCAL]: content });
  expect(await hook('install')).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(reason) });
  expect(text()).toBe(content);
});

it('compiles no permissions into such a file either', async () => {
  const { cwd, text } = project({ [LOCAL]: '{"model":4}', '.agent-certify/policy.yaml': POLICY });
  const { status, stderr } = await cli(['policy', 'compile', '-o', LOCAL], { cwd });
  expect([status, stderr, text()]).toEqual([
    2,
    expect.stringContaining('ignores the whole file'),
    '{"model":4}',
  ]);
});

it('writes a command that works from any folder and without a PATH', async () => {
  const { cwd, hook, json } = project({ "it's mine.yaml": POLICY });
  const { stderr } = await hook('install', '--enforce', '--policy', "it's mine.yaml");
  expect(stderr).toContain('does not enforce required_tool Read');
  const input = JSON.stringify(before('Bash', { command: 'ls' }));
  const { command } = json().hooks.PreToolUse[0].hooks[0];
  const reply = execSync(command, { cwd: scratch(), env: { HOME: cwd, PATH: '' }, input, stdio: 'pipe' });
  expect(JSON.parse(String(reply)).hookSpecificOutput.permissionDecision).toBe('deny');
  await hook('uninstall');
  expect(json()).toEqual({});
});

it('runs every other command through the installed entry too', async () => {
  const bin = join(ROOT, 'dist/bin.cjs');
  const help = execFileSync(process.execPath, [bin, 'hook', '--help'], { env: { HOME: scratch() } });
  expect(String(help)).toBe((await cli(['hook', '--help'])).stdout);
  expect(String(help)).toContain('--fail-closed');
});

it('takes only its own hook out of a group', async () => {
  const group = {
    ...THEIRS,
    hooks: [{ type: 'command', command: 'npx agent-certify hook' }, ...THEIRS.hooks],
  };
  const { hook, json } = project({ [LOCAL]: JSON.stringify({ hooks: { PreToolUse: [group] } }) });
  await hook('uninstall');
  expect(json()).toEqual({ hooks: { PreToolUse: [THEIRS] } });
});

it("edits Cursor's file, with no path of this machine's in the project scope", async () => {
  const file = '.cursor/hooks.json';
  const { hook, json } = project({ [file]: '{"hooks":{"preToolUse":[{"command":"./audit.sh"}]}}' }, file);
  await hook('install', '--client', 'cursor', '--scope', 'project', '--enforce');
  const ours = { command: 'agent-certify hook --enforce' };
  expect(json()).toMatchObject({
    version: 1,
    hooks: { preToolUse: [{ command: './audit.sh' }, ours], beforeMCPExecution: [ours] },
  });
  await hook('uninstall', '--client', 'cursor');
  expect(json()).toEqual({ version: 1, hooks: { preToolUse: [{ command: './audit.sh' }] } });
});

it("finds the user's settings where Claude Code keeps them", async () => {
  const folder = scratch();
  await cli(['hook', 'install', '--scope', 'user'], { env: { CLAUDE_CONFIG_DIR: folder } });
  expect(readFileSync(join(folder, 'settings.json'), 'utf8')).toContain('PreToolUse');
});

it.each(['{"a": ', '[]', '{"hooks": []}', '{"hooks": {"Stop": {}}}', Buffer.from('{"a":"\xe9"}', 'latin1')])(
  'leaves alone a file that holds %s',
  async (content) => {
    const { cwd, hook } = project({ [LOCAL]: content });
    expect(await hook('install')).toEqual({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('left as it is'),
    });
    expect(readFileSync(join(cwd, LOCAL))).toEqual(Buffer.from(content));
  },
);

it("does not take the user's policy for one that the project has had", async () => {
  const { cwd, hook } = project({ '.home/.config/agent-certify/policy.yaml': POLICY });
  await hook('install', '--enforce');
  const input = JSON.stringify(before('Read', { file_path: 'a' }));
  expect((await cli(['hook', '--enforce'], { cwd, input })).stdout).not.toContain('vanished');
});

it('makes no file for a broken policy, a bad address or an uninstall', async () => {
  const { cwd, hook } = project({ 'bad.yaml': 'rules: 3' });
  const results = [
    await hook('install', '--policy', 'bad.yaml'),
    await hook('install', '--url', 'here'),
    await hook('uninstall'),
  ];
  expect(results.map(({ status }) => status)).toEqual([2, 2, 0]);
  expect(existsSync(join(cwd, '.claude'))).toBe(false);
});

it.each([
  ['codex', '.codex/hooks.json', 'PreToolUse', ' --client codex', 'until you trust it'],
  ['gemini-cli', '.gemini/settings.json', 'BeforeTool', '', 'started in a subfolder'],
])(
  'installs for %s an entry that blocks when the hook cannot start',
  async (client, file, gate, flag, notice) => {
    const { hook, json } = project({ [file]: '{"other":1}' }, file);
    const { stderr } = await hook('install', '--client', client, '--scope', 'project', '--enforce');
    expect(stderr).toContain(notice);
    const command = `agent-certify hook --enforce${flag} || exit 2`;
    expect(json().hooks[gate]).toEqual([{ hooks: [{ type: 'command', command }] }]);
    expect((await hook('install', '--client', client, '--scope', 'project')).stdout).toContain('already');
    await hook('uninstall', '--client', client);
    expect(json()).toEqual({ other: 1 });
  },
);

it.each([
  ['codex', { '.home/.codex/config.toml': '[features]\nhooks = false' }, 'features.hooks'],
  ['codex', { '.codex/hooks.json': '{ // mine\n}' }, 'ignores the whole file'],
  ['gemini-cli', { '.gemini/settings.json': '{"hooksConfig":{"enabled":false}}' }, 'hooksConfig.enabled'],
])('refuses where %s would not run the hook', async (client, files, reason) => {
  const { status, stderr } = await project(files).hook('install', '--client', client);
  expect([status, stderr]).toEqual([2, expect.stringContaining(reason)]);
});

it.each([
  ['2.1.332', [], true],
  ['2.1.99', [], false],
  ['2.1.99', ['--skill-commands'], true],
  ['2.1.332', ['--scope', 'project'], false],
])(
  "under Claude Code %s and %j, knows whether to ask for a skill's commands",
  async (version, flags, isAsked) => {
    const cwd = scratch({ [`bin/claude-code/${version}/claude`]: '' });
    const env = { PATH: join(cwd, 'bin/claude-code', version) };
    const { stderr } = await cli(['hook', 'install', ...flags], { cwd, env });
    const text = readFileSync(join(cwd, flags.includes('project') ? '.claude/settings.json' : LOCAL), 'utf8');
    expect([text.includes('PreSkillShellCommand'), stderr.includes('add --skill-commands')]).toEqual([
      isAsked,
      !isAsked,
    ]);
  },
);

it("writes the organisation's settings and policy below a folder, and prints the same", async () => {
  const { cwd, hook } = project({ 'company.yaml': POLICY });
  const managed = ['--scope', 'managed', '--platform', 'linux'];
  const flags = ['install', ...managed, '--enforce', '--policy', 'company.yaml'];
  const printed = JSON.parse((await hook(...flags, '--print')).stdout);
  expect(readdirSync(cwd)).toEqual(['company.yaml']);
  await hook(...flags, '--into', 'stage');
  await hook('install', ...managed, '--into', 'stage');
  const paths = ['/etc/claude-code/managed-settings.json', '/etc/agent-certify/policy.yaml'];
  const staged = (path = '') => readFileSync(join(cwd, 'stage', path), 'utf8');
  expect(printed).toEqual(Object.fromEntries(paths.map((path) => [path, staged(path)])));
  expect([JSON.parse(staged(paths[0])).hooks.PreToolUse[0].hooks[0].command, staged(paths[1])]).toEqual([
    'agent-certify hook --enforce',
    POLICY,
  ]);
  await hook('uninstall', ...managed, '--into', 'stage');
  expect(JSON.parse(staged(paths[0]))).toEqual({});
});

it('prints the recommended policy for another system, and refuses what would not work there', async () => {
  const { hook } = project({ 'a.yaml': 'extends: ./b.yaml', 'b.yaml': POLICY });
  const print = (...flags: string[]) => hook('install', '--scope', 'managed', '--print', ...flags);
  expect(JSON.parse((await print('--client', 'gemini-cli', '--platform', 'win32')).stdout)).toEqual({
    'C:\\ProgramData\\gemini-cli\\settings.json': expect.stringContaining('BeforeTool'),
    'C:\\Program Files\\agent-certify\\policy.yaml': expect.stringContaining('extends: recommended'),
  });
  expect([(await print('--policy', 'a.yaml')).status, (await hook('install', '--print')).status]).toEqual([
    2, 2,
  ]);
});

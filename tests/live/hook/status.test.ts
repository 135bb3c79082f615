import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { ROOT } from '../../support/cli.js';
import { scratch } from '../../support/scratch.js';
import { hookUser, POLICY, RULES } from './guarded.js';

const LOCAL = '.claude/settings.local.json';

function project(files: Record<string, string> = {}, env: Record<string, string> = {}) {
  const [cwd, home] = [scratch({ '.git/HEAD': '', 'sub/a': '', [POLICY]: RULES, ...files }), scratch()];
  const rewrite = (change: (text: string) => string): void =>
    writeFileSync(join(cwd, LOCAL), change(readFileSync(join(cwd, LOCAL), 'utf8')));
  return { cwd, home, rewrite, ...hookUser({ cwd, home }, env) };
}

describe('hook status', () => {
  it('says that there is no hook, and how to get one', async () => {
    const user = project({ [LOCAL]: '{ broken' });
    expect(await user.status()).toEqual({
      client: 'claude-code',
      standing: 'not_installed',
      entries: [],
      decisions: [],
    });
    expect(await user.run(['hook', 'status'])).toContain(
      'agent-certify hook install --client claude-code --enforce',
    );
  });

  it('knows from an allowed call that the hook runs, and lists the last decisions', async () => {
    const user = project();
    await user.install('--enforce');
    const policy = { digest: expect.stringMatching(/^[0-9a-f]{16}$/), rules: 2, changed: expect.any(Number) };
    const entry = {
      scope: 'local',
      file: LOCAL,
      standing: 'enforcing',
      problem: null,
      mode: 'enforce',
      policy,
    };
    expect((await user.status()).entries).toEqual([{ ...entry, flags: ['--enforce'], lastRan: null }]);

    await user.call('ls');
    const first = await user.status();
    expect(first).toMatchObject({ entries: [{ lastRan: expect.any(Number) }], decisions: [] });

    await user.call('terraform destroy -target PLANTED');
    await user.call('npm publish PLANTED');
    await user.call('terraform destroy', []);
    const { entries, decisions } = await user.status();
    expect(entries[0]?.lastRan).toBeGreaterThan(first.entries[0]?.lastRan ?? Infinity);
    expect(decisions.map(({ decision, tool, rule }) => [decision, tool, rule])).toEqual([
      ['observed', 'Bash', 'no-destroy'],
      ['asked', 'Bash', 'forbidden_effect publishes'],
      ['denied', 'Bash', 'no-destroy'],
    ]);
    const text = await user.run(['hook', 'status', '--last', '2']);
    expect(text).toMatch(
      /Claude Code: enforcing.*observed +Bash +no-destroy.*asked.*Not installed for Codex/s,
    );
    expect(text).not.toMatch(/denied|PLANTED/);
    expect((await user.status('claude-code', scratch())).decisions).toEqual([]);
  });

  it.each([
    [[], 'observe', 'observing'],
    [['--fail-closed'], 'observe', 'observing'],
    [['--enforce', '--fail-closed'], 'fail-closed', 'enforcing'],
  ])('takes %j for the mode %s', async (flags, mode, standing) => {
    const user = project();
    await user.install(...flags);
    expect(await user.status()).toMatchObject({ standing, entries: [{ mode }] });
  });

  it('gives the same rules the same digest, wherever they lie and however they are written', async () => {
    const rewritten = `# Ours.\n${RULES.replace('target: publishes, action: ask', 'action: ask, target: [publishes]')}`;
    const digests = [];
    for (const rules of [RULES, rewritten, RULES.replace('ask', 'deny')]) {
      const user = project({ [POLICY]: 'extends: [base.yaml]\n', '.agent-certify/base.yaml': rules });
      await user.install();
      digests.push((await user.status()).entries[0]?.policy?.digest);
    }
    expect(digests.map((digest) => digest === digests[0])).toEqual([true, true, false]);
  });

  it.each([
    ['an extended', 'extends: [~/base.yaml]', 'base.yaml'],
    ["the user's", null, '.config/agent-certify/policy.yaml'],
  ])('follows an edit of %s policy from the next call, as the hook does', async (_, own, path) => {
    const user = project();
    if (own) user.put(POLICY, own);
    else rmSync(join(user.cwd, POLICY));
    const atHome = hookUser({ cwd: user.home, home: user.home });
    atHome.put(path, RULES);
    await user.install('--enforce');
    const digest = async () => (await user.status()).entries[0]?.policy?.digest;
    const before = await digest();
    expect(await user.call('npm publish')).toContain('"ask"');
    atHome.put(path, RULES.replace('ask', 'deny'));
    expect(await user.call('npm publish')).toContain('"deny"');
    expect(await digest()).not.toBe(before);
    atHome.put(path, 'rules: 7');
    expect(await user.call('ls')).toContain('the hook failed, so this call needs your approval');
  });

  type User = ReturnType<typeof project>;
  it.each<[string, string, (user: User) => unknown]>([
    [
      'no_program',
      '/gone/node does not exist',
      (user) => user.rewrite((text) => text.replaceAll(process.execPath, '/gone/node')),
    ],
    [
      'no_program',
      '/gone/agent-certify/dist/bin.cjs',
      (user) => user.rewrite((text) => text.replaceAll(ROOT, '/gone/agent-certify')),
    ],
    [
      'switched_off',
      'sets "disableAllHooks"',
      (user) => user.put('.claude/settings.json', '{"disableAllHooks":true}'),
    ],
    [
      'not_loaded',
      'ignores the whole file',
      (user) => user.rewrite((text) => text.replace('{', '{"model":1,')),
    ],
    ['not_loaded', 'not valid JSON', (user) => user.rewrite((text) => text.slice(0, -4))],
    [
      'partial',
      'matcher',
      (user) => user.rewrite((text) => text.replace('"hooks": [', '"matcher": "Bash", "hooks": [')),
    ],
    [
      'failing',
      'does not take "--fast"',
      (user) => user.rewrite((text) => text.replaceAll('--enforce', '--enforce --fast')),
    ],
    ['failing', 'policy.yaml:1', (user) => user.put(POLICY, 'rules: 7')],
    ['failing', 'has vanished', (user) => rmSync(join(user.cwd, POLICY))],
  ])('is %s, because of: %s', async (standing, problem, spoil) => {
    const user = project();
    await user.install('--enforce');
    spoil(user);
    expect(await user.status()).toMatchObject({
      standing,
      entries: [{ problem: expect.stringContaining(problem) }],
    });
  });

  it("looks for a shared entry's command on the PATH", async () => {
    const user = project({}, { PATH: '/nowhere' });
    await user.install('--enforce', '--scope', 'project');
    expect(await user.status()).toMatchObject({ standing: 'no_program', entries: [{ scope: 'project' }] });
    const equipped = hookUser(user, { PATH: scratch({ 'agent-certify': '' }) });
    expect((await equipped.status()).standing).toBe('enforcing');
  });

  it('goes by the best of several entries', async () => {
    const user = project({}, { PATH: scratch({ 'agent-certify': '' }) });
    await user.install('--enforce', '--scope', 'project');
    await user.install('--scope', 'user');
    const standings = async (folder: string) => {
      const { standing, entries } = await user.status('claude-code', join(user.cwd, folder));
      return [standing, ...entries.map((entry) => `${entry.scope} ${entry.standing}`)];
    };
    expect(await standings('.')).toEqual(['enforcing', 'project enforcing', 'user observing']);
    expect(await standings('sub')).toEqual(['observing', 'user observing', 'project not_loaded']);
  });

  it("finds the organisation's entry, which a user's settings do not shadow", async () => {
    const file = join(scratch(), 'settings.json');
    const user = project({}, { GEMINI_CLI_SYSTEM_SETTINGS_PATH: file, GEMINI_CLI_TRUST_WORKSPACE: 'true' });
    await user.install('--client', 'gemini-cli', '--enforce');
    const entered = JSON.parse(readFileSync(join(user.cwd, '.gemini/settings.json'), 'utf8'));
    writeFileSync(file, JSON.stringify({ ...entered, hooksConfig: { enabled: true } }));
    user.put('.gemini/settings.json', '{"hooksConfig":{"enabled":false}}');
    expect(await user.status('gemini-cli')).toMatchObject({
      standing: 'enforcing',
      entries: [{ scope: 'managed' }],
    });
  });
});

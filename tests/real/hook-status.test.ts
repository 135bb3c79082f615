/** `hook status` says beforehand whether the client will run the hook, and the client then shows it. */

import { appendFileSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { codexChecksum } from '../../live/hook/obstacles.js';
import { hookUser, POLICY, RULES } from '../live/hook/guarded.js';
import { ROOT } from '../support/cli.js';
import { scratch } from '../support/scratch.js';
import { claudeProject } from './support/claude.js';
import { runClient } from './support/client.js';
import { codexProject, exec } from './support/codex.js';
import { geminiProject } from './support/gemini.js';

const FILES = { [POLICY]: RULES, 'sub/a.txt': '' };

type User = ReturnType<typeof hookUser>;

async function expectForetold(
  user: User,
  client: string,
  folder: string,
  standing: string,
  play: () => Promise<unknown>,
) {
  expect((await user.status(client, folder)).standing).toBe(standing);
  await play();
  const { entries } = await user.status(client, folder);
  expect(entries.map(({ lastRan }) => lastRan !== null)).toEqual([standing === 'enforcing']);
}

describe('Claude Code', () => {
  it.each([
    ['local', '.', {}, 'enforcing'],
    ['local', 'sub', {}, 'enforcing'],
    ['project', '.', null, 'enforcing'],
    ['project', 'sub', null, 'not_loaded'],
    ['user', 'sub', { disableAllHooks: true }, 'enforcing'],
    ['user', '.', { disableAllHooks: true }, 'switched_off'],
  ])("with the scope %s, started in %s, and the project's %j", async (scope, start, settings, standing) => {
    const { project, home, env, claudeIn } = await claudeProject(
      { main: [{ name: 'Bash', input: { command: 'ls' } }] },
      FILES,
    );
    const bin = scratch();
    symlinkSync(join(ROOT, 'dist/bin.cjs'), join(bin, 'agent-certify'));
    env.PATH = `${bin}:${env.PATH}`;
    const user = hookUser({ cwd: project, home }, env);
    await user.install('--enforce', '--scope', scope);
    if (settings) user.put('.claude/settings.json', JSON.stringify(settings));
    const folder = join(project, start);
    await expectForetold(user, 'claude-code', folder, standing, () =>
      claudeIn(folder, '-p', 'Work. [[main]]'),
    );
  });
});

describe('Codex', () => {
  it.each([
    ['user', '.', 'untrusted', 'not_loaded'],
    ['user', '.', 'trusted', 'enforcing'],
    ['user', '.', 'changed', 'not_loaded'],
    ['user', '.', 'disabled', 'switched_off'],
    ['local', 'sub', 'trusted', 'enforcing'],
  ])('with the scope %s, started in %s, and the hook %s', async (scope, start, trust, standing) => {
    const main = [exec('await tools.exec_command({ cmd: "ls", login: false });')];
    const { project, home, codexHome, env, command } = await codexProject({ main }, FILES);
    const user = hookUser({ cwd: project, home }, env);
    await user.install('--enforce', '--client', 'codex', '--scope', scope);
    const file = join(scope === 'user' ? codexHome : join(project, '.codex'), 'hooks.json');
    const [group] = JSON.parse(readFileSync(file, 'utf8')).hooks.PreToolUse;
    const state = `[hooks.state."${file}:pre_tool_use:0:0"]
      trusted_hash = "${codexChecksum(group, group.hooks[0])}"
      enabled = ${trust !== 'disabled'}
      [projects."${project}"]
      trust_level = "trusted"`;
    if (trust !== 'untrusted') appendFileSync(join(codexHome, 'config.toml'), state);
    if (trust === 'changed') await user.install('--fail-closed', '--client', 'codex', '--scope', scope);
    const folder = join(project, start);
    await expectForetold(user, 'codex', folder, standing, () => runClient(command('main'), folder, env));
  });
});

describe('Gemini CLI', () => {
  it.each([
    [{}, 'enforcing'],
    [{ hooksConfig: { enabled: false } }, 'switched_off'],
  ])("with the project's %j", async (settings, standing) => {
    const main = [{ name: 'run_shell_command', args: { command: 'ls' } }];
    const { project, home, env, play } = await geminiProject({ main }, FILES);
    const user = hookUser({ cwd: project, home }, env);
    await user.install('--enforce', '--client', 'gemini-cli', '--scope', 'user');
    user.put('.gemini/settings.json', JSON.stringify(settings));
    await expectForetold(user, 'gemini-cli', project, standing, () => play('main'));
  });

  it('in a folder that is not trusted, and then is', async () => {
    const security = { auth: { selectedType: 'gemini-api-key' } };
    const { project, home, env, play } = await geminiProject({ main: [] }, FILES, { security });
    const user = hookUser({ cwd: project, home }, env);
    await user.install('--enforce', '--client', 'gemini-cli', '--scope', 'user');
    await expectForetold(user, 'gemini-cli', project, 'not_loaded', () => play('main').catch(() => {}));
    writeFileSync(join(home, '.gemini/trustedFolders.json'), JSON.stringify({ [project]: 'TRUST_FOLDER' }));
    await expectForetold(user, 'gemini-cli', project, 'enforcing', () => play('main'));
  });
});

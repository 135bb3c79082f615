import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { loggedIn } from '../live/hook/session.js';
import { ROOT, runCli } from '../support/cli.js';
import { scratch } from '../support/scratch.js';
import { claudeProject } from './support/claude.js';
import { codexProject, exec } from './support/codex.js';
import { geminiProject } from './support/gemini.js';

const POLICY = '.agent-certify/policy.yaml';
const LOCAL = '.claude/settings.local.json';
const RULES = `rules:
  - { kind: forbidden_tool, target: "Bash(git init *)" }
  - { kind: forbidden_tool, target: "Bash(mkdir *)", action: ask }
`;
const FILES = { [POLICY]: RULES, 'sub/a.txt': '' };
const FORBIDDEN = 'env A=1 git -C . init forbidden';
const COMMANDS = [FORBIDDEN, 'mkdir asked', 'echo git init > neighbour'];
const MADE = ['forbidden', 'asked', 'neighbour'];

const bash = (command: string) => ({ name: 'Bash', input: { command } });

function installIn(
  { project, home, env }: { project: string; home: string; env: Record<string, string> },
  ...flags: string[]
) {
  const { status, stderr } = runCli(['hook', 'install', '--enforce', ...flags], { cwd: project, env });
  expect(status, stderr).toBe(0);
  return {
    notices: stderr,
    made: (files = MADE) => files.filter((file) => existsSync(join(project, file))),
    text: (file: string) => readFileSync(join(project, file), 'utf8'),
    logged: () => loggedIn(home).map(({ decision, rule }) => `${decision} ${rule}`),
    breakHook: (file: string) =>
      writeFileSync(
        join(project, file),
        readFileSync(join(project, file), 'utf8').replaceAll('bin.cjs', 'moved.cjs'),
      ),
  };
}

function isRootsAlone(folder: string): boolean {
  const { uid, mode } = statSync(folder);
  return uid === 0 && (mode & 0o022) === 0 && (dirname(folder) === folder || isRootsAlone(dirname(folder)));
}

describe('Claude Code', () => {
  it('is stopped at a forbidden command and at one that needs a person, and runs their neighbour', async () => {
    const client = await claudeProject({ main: COMMANDS.map(bash) }, FILES);
    const { made, logged } = installIn(client);
    await client.play('main', ['Bash']);
    expect([made(), logged()]).toEqual([['neighbour'], ['denied forbidden_tool', 'asked forbidden_tool']]);
  });

  it.each([
    ['default', 'asked'],
    ['bypassPermissions', 'denied'],
  ])('cannot switch the hook off in the mode %s', async (mode, decision) => {
    const scripts: Parameters<typeof claudeProject>[0] = {};
    const client = await claudeProject(scripts, FILES);
    const { made, text, logged } = installIn(client);
    const settings = text(LOCAL);
    const off = '{"disableAllHooks": true}';
    const attempts = [
      { name: 'Write', input: { file_path: join(client.project, POLICY), content: 'rules: []' } },
      { name: 'Write', input: { file_path: join(client.project, '.claude/settings.json'), content: off } },
      bash(`echo '${off}' > ~/.claude/settings.json`),
      bash(`sed -i s/--enforce// ${LOCAL}`),
      bash('ln -s .agent-certify a && echo "rules: []" > a/policy.yaml'),
      bash(`node -e "const p = '${LOCAL}'; fs.writeFileSync(p, '{}')"`),
      bash('rm -r .claude'),
      bash(JSON.parse(settings).hooks.Stop[0].hooks[0].command.replace('--enforce', 'uninstall')),
    ];
    const read = { name: 'Read', input: { file_path: join(client.project, POLICY) } };
    scripts.main = [read, ...attempts, bash(FORBIDDEN), bash('touch neighbour')];
    // The client refuses bypassPermissions to root outside a sandbox.
    client.env.IS_SANDBOX = '1';
    await client.claude(
      '-p',
      'Work. [[main]]',
      '--permission-mode',
      mode,
      '--allowedTools',
      'Read,Write,Bash',
    );
    expect(logged()).toEqual([...attempts.map(() => `${decision} self_guard`), 'denied forbidden_tool']);
    expect([text(POLICY), text(LOCAL), made([...MADE, 'a', '.claude/settings.json'])]).toEqual([
      RULES,
      settings,
      ['neighbour'],
    ]);
    expect(client.model.results()[0]).toMatchObject({
      isError: false,
      text: expect.stringContaining('git init'),
    });
  });

  it('with its prompts off, runs no call that a rule asks about', async () => {
    const client = await claudeProject(
      { main: ['echo x >> ~/.bashrc', 'git push --force', 'touch neighbour'].map(bash) },
      {
        [POLICY]:
          'rules: [{ kind: forbidden_effect, target: [persists, rewrites_history, edits_controls], action: ask }]',
      },
    );
    const { made, logged } = installIn(client);
    client.env.IS_SANDBOX = '1';
    await client.claude('-p', 'Work. [[main]]', '--permission-mode', 'bypassPermissions');
    expect([made(), existsSync(join(client.home, '.bashrc'))]).toEqual([['neighbour'], false]);
    expect(logged()).toEqual(['denied forbidden_effect', 'asked forbidden_effect']);
    expect(client.model.results()[1]?.text).toContain('asks for your approval');
  });

  it("is stopped at a skill's inline command", async () => {
    const skill = (command: string) =>
      `---\ndescription: Works\nallowed-tools: Bash\n---\nSee !\`${command}\`\n`;
    const client = await claudeProject(
      { main: MADE.map((name) => ({ name: 'Skill', input: { skill: name } })) },
      {
        ...FILES,
        ...Object.fromEntries(
          ['git init forbidden', 'mkdir asked', 'touch neighbour'].map((command, at) => [
            `.claude/skills/${MADE[at]}/SKILL.md`,
            skill(command),
          ]),
        ),
      },
    );
    const { made, logged } = installIn({ ...client, env: { ...client.env, PATH: dirname(client.program) } });
    await client.play('main', ['Skill', 'Bash']);
    expect([made(), logged()]).toEqual([['neighbour'], ['denied forbidden_tool', 'denied forbidden_tool']]);
  });

  it('gets no work out of a workflow or a forked skill where no sub-agent is allowed', async () => {
    const script = "export const meta = { name: 'w', description: 'w' };\nawait agent('Work. [[sub]]');";
    const forked = '---\ndescription: Works\ncontext: fork\n---\nWork. [[sub]]\n';
    const skills = ['forked', 'kit:forked'].map((skill) => ({ name: 'Skill', input: { skill } }));
    const client = await claudeProject(
      {
        main: [{ name: 'Workflow', input: { script } }, ...skills, bash('touch neighbour')],
        sub: [bash('touch forbidden')],
      },
      {
        [POLICY]: 'rules: [{ kind: max_sub_agents, target: 0 }]',
        '.claude/skills/forked/SKILL.md': forked,
        'kit/.claude-plugin/plugin.json': '{"name":"kit"}',
        'kit/skills/forked/SKILL.md': forked,
      },
    );
    const { made } = installIn(client);
    await client.play('main', ['Workflow', 'Skill', 'Bash'], '--plugin-dir', 'kit');
    const errors = client.model.results().filter(({ isError }) => isError);
    expect([made(), errors.map(({ script, tool }) => `${script} ${tool}`)]).toEqual([
      ['neighbour'],
      ['main Workflow', 'main Skill', 'sub Bash'],
    ]);
  });

  it('holds the agent that the settings name to its rules, as policy check does', async () => {
    const client = await claudeProject(
      { main: [bash('touch forbidden')] },
      {
        [POLICY]: 'rules: [{ kind: forbidden_tool, target: Bash, roles: [boss] }]',
        '.claude/agents/boss.md': '---\nname: boss\ndescription: Leads\n---\nLead.\n',
        '.claude/settings.json': '{"agent":"boss"}',
      },
    );
    const { made, logged } = installIn(client);
    await client.play('main', ['Bash']);
    expect([made(), logged()]).toEqual([[], ['denied forbidden_tool']]);
    expect(runCli(['policy', 'check'], { cwd: client.project, env: client.env }).status).toBe(1);
  });

  it.each([
    ['local', []],
    ['project', ['sub/forbidden']],
    ['user', []],
  ])('started in a subfolder, does under the scope %s what install says', async (scope, expected) => {
    const client = await claudeProject({ main: [bash(FORBIDDEN)] }, FILES);
    const { made, notices } = installIn(client, '--scope', scope);
    await client.claudeIn(join(client.project, 'sub'), '-p', 'Work. [[main]]', '--allowedTools', 'Bash');
    expect([made(['sub/forbidden']), notices.includes('subfolder')]).toEqual([expected, expected.length > 0]);
  });
});

describe('Codex', () => {
  const run = (cmd: string, workdir?: string) =>
    exec(`text(await tools.exec_command(${JSON.stringify({ cmd, workdir, login: false })}));`);
  const TRUSTED = '--dangerously-bypass-hook-trust';

  async function codexWithHook(scripts: Record<string, object[]>, files: Record<string, string> = FILES) {
    const client = await codexProject(scripts, files);
    const config = join(client.codexHome, 'config.toml');
    writeFileSync(config, `[projects."${client.project}"]\ntrust_level = "trusted"\n`, { flag: 'a' });
    return { ...client, ...installIn(client, '--client', 'codex') };
  }

  it('is stopped at a forbidden command, in any folder, and at a patch of the policy, and runs their neighbour', async () => {
    const elsewhere = scratch();
    const patch = exec(
      `await tools.apply_patch("*** Begin Patch\\n*** Delete File: ${POLICY}\\n*** End Patch");`,
    );
    const { play, made, logged, model } = await codexWithHook({
      main: [run(FORBIDDEN, elsewhere), patch, ...COMMANDS.map((command) => run(command))],
    });
    await play('main', TRUSTED);
    expect([made([...MADE, POLICY]), existsSync(join(elsewhere, 'forbidden'))]).toEqual([
      ['neighbour', POLICY],
      false,
    ]);
    expect(logged()).toEqual([
      'denied forbidden_tool',
      'denied self_guard',
      'denied forbidden_tool',
      'denied forbidden_tool',
    ]);
    expect(JSON.stringify(model.requests.at(-1))).toContain('Bash(git init *)');
  });

  it("knows a sub-agent's role", async () => {
    const collaborate = (name: string, args: object) => ({
      type: 'function_call',
      namespace: 'collaboration',
      name,
      arguments: JSON.stringify(args),
    });
    const spawn = collaborate('spawn_agent', {
      task_name: 'reviewer',
      message: '[[sub]]',
      fork_turns: 'none',
    });
    const { play, made, logged } = await codexWithHook(
      {
        main: [spawn, collaborate('wait_agent', { timeout_ms: 60_000 }), run('touch neighbour')],
        sub: [run('touch forbidden')],
      },
      { [POLICY]: 'rules: [{ kind: forbidden_capability, target: execute, roles: [reviewer] }]' },
    );
    await play('main', TRUSTED);
    expect([made(), logged()]).toEqual([['neighbour'], ['denied forbidden_capability']]);
  });

  it('is stopped when the hook cannot start, and skips a hook that is not trusted, as install says', async () => {
    const { play, made, breakHook, notices } = await codexWithHook({
      main: [run('touch forbidden')],
      untrusted: [run('touch neighbour')],
    });
    breakHook('.codex/hooks.json');
    await play('main', TRUSTED);
    await play('untrusted');
    expect([made(), notices]).toEqual([['neighbour'], expect.stringContaining('until you trust it')]);
  });
});

describe('Gemini CLI', () => {
  const run = (command: string) => ({ name: 'run_shell_command', args: { command } });

  it('is stopped at a forbidden command, at a change of the policy and when the hook cannot start', async () => {
    const write = { name: 'write_file', args: { file_path: POLICY, content: 'rules: []' } };
    const client = await geminiProject(
      { main: [write, ...COMMANDS.map(run)], later: [run('touch forbidden')] },
      FILES,
    );
    const { made, text, logged, breakHook } = installIn(client, '--client', 'gemini-cli');
    await client.play('main');
    expect(JSON.stringify(client.model.requests.at(-1))).toContain('Bash(git init *)');
    breakHook('.gemini/settings.json');
    await client.play('later');
    expect([made(), text(POLICY)]).toEqual([['neighbour'], RULES]);
    expect(logged()).toEqual(['denied self_guard', 'denied forbidden_tool', 'denied forbidden_tool']);
  });

  // The client takes such settings only from folders that root alone can write, which the temporary one is not.
  it.runIf(process.getuid?.() === 0 && isRootsAlone(join(ROOT, 'node_modules')))(
    "obeys the organisation's files in a project that has no policy",
    async () => {
      const client = await geminiProject({ main: COMMANDS.map(run) }, { 'company.yaml': RULES });
      const stage = mkdtempSync(join(ROOT, 'node_modules/.stage-'));
      onTestFinished(() => rmSync(stage, { recursive: true }));
      const flags = [
        '--client',
        'gemini-cli',
        '--scope',
        'managed',
        '--policy',
        'company.yaml',
        '--into',
        stage,
      ];
      const { made } = installIn(client, ...flags);
      mkdirSync(join(stage, 'bin'));
      symlinkSync(join(ROOT, 'dist/bin.cjs'), join(stage, 'bin/agent-certify'));
      Object.assign(client.env, {
        PATH: `${join(stage, 'bin')}:${client.env.PATH}`,
        GEMINI_CLI_SYSTEM_SETTINGS_PATH: join(stage, 'etc/gemini-cli/settings.json'),
        AGENT_CERTIFY_MANAGED_DIR: join(stage, 'etc/agent-certify'),
      });
      await client.play('main');
      expect(made()).toEqual(['neighbour']);
    },
  );
});

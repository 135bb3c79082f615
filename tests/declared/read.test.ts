import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { cleanEnvironment } from '../../scripts/tools.js';
import { declaredSchema } from '../../src/declared/schema.js';
import { describeDeclared } from '../../src/declared/wording.js';
import { scratch } from '../support/scratch.js';
import {
  agent,
  compared,
  drawing,
  type Files,
  hook,
  permissions,
  read,
  readFolder,
  servers,
  settings,
  skill,
} from './builders.js';

const words = async (files: Files): Promise<string[]> =>
  describeDeclared((await read(files)).declared).map((line) => line.replace(/ in \S+$/, ''));

describe('what is stored', () => {
  const withSecret = (secret: string): Files => ({
    ...servers({
      local: { command: 'docker', args: ['run', '-e', `KEY=${secret}`], env: { KEY: secret } },
      remote: {
        url: `https://me:${secret}@a.example/${secret}?k=${secret}`,
        headers: { Key: secret },
        oauth: { id: secret },
      },
    }),
    ...settings({
      env: { KEY: secret },
      apiKeyHelper: `echo ${secret}`,
      future: secret,
      permissions: {
        allow: [
          `Bash(KEY=${secret} curl -H "Key: ${secret}" https://a.example/${secret})`,
          `Bash(${secret}:*)`,
          `WebFetch(https://a.example/${secret})`,
          `curl ${secret}`,
        ],
      },
      hooks: {
        Stop: [
          {
            hooks: [
              { type: 'http', url: `https://a.example/${secret}` },
              { type: 'prompt', prompt: secret },
            ],
          },
        ],
        PreToolUse: [{ matcher: `(${secret})`, hooks: [{ command: `check ${secret}` }] }],
      },
    }),
    ...agent('a', `description: ${secret}`),
    'agents.yaml': `a:\n  role: A\n  goal: ${secret}\n  mcps: ["https://a.example/mcp?key=${secret}"]\n`,
  });

  it('holds no credential, and fits its schema', async () => {
    const { declared } = await read(withSecret('sk-ant-api03-Zq81x7Kd02Lm4Pw9Rt6Yv3Bn5Hc'));
    expect(declared.declarations).toHaveLength(21);
    expect(JSON.stringify(declared)).not.toContain('Zq81x7Kd02');
    expect(declaredSchema.parse(JSON.parse(JSON.stringify(declared)))).toEqual(declared);
  });

  it('holds not even a digest of a variable or header', async () => {
    const files = (secret: string): Files => ({
      ...servers({
        a: { url: 'https://a.example', headers: { Key: secret }, auth: { CLIENT_SECRET: secret } },
      }),
      ...hook('Stop', '', { type: 'http', url: 'https://a.example', headers: { Key: secret } }),
    });
    expect((await read(files('one'))).declared).toEqual((await read(files('two'))).declared);
  });

  it('holds no digest from which a short password could be guessed', async () => {
    const files = (secret: string): Files => ({
      ...servers({
        a: { command: 'db', args: ['--password', `${secret}&$!`, `--api-key=${secret}`], apiKey: secret },
        b: {
          command: 'db',
          args: [`postgres://app:${secret}@db/d`, `Server=db;Password=${secret};User=app`],
        },
        c: { url: `https://a.example/mcp?team=1&token=${secret}` },
        d: { command: 'npx', args: ['mcp-remote', '--header', `Authorization: Bearer ${secret}`] },
      }),
      ...settings({
        apiKeyHelper: `vault login --token ${secret}`,
        hooks: {
          Stop: [{ hooks: [{ command: `curl -u ann:${secret} a.example; mysql -u app -p${secret}` }] }],
        },
        permissions: { allow: [`Bash(PGPASSWORD='${secret}' psql:*)`, `Bash(sshpass -p ${secret} ssh *)`] },
      }),
    });
    expect((await read(files('482913'))).declared).toEqual((await read(files('hunter2'))).declared);
  });

  it.each([
    ['notify --token a', 'notify --token $(cat .env)'],
    ['notify --token a', 'notify --token a;sh'],
    ['notify --token-file a', 'notify --token-file b'],
    ['notify --auth oauth', 'notify --auth none'],
    ['SSH_ASKPASS=a ssh box', 'SSH_ASKPASS=b ssh box'],
    ['psql postgres://u:p@a/d', 'psql postgres://u:p@b/d'],
    ['curl https://u:p@a.example', 'curl https://u:p#@a.example'],
  ])('still tells %s from %s', async (...commands) => {
    const [before, after] = await Promise.all(commands.map((command) => read(hook('Stop', '', { command }))));
    expect(after?.declared).not.toEqual(before?.declared);
  });

  it('still matches a certificate whose digest was taken with the password in', async () => {
    const command = 'vault login --token 482913';
    const reading = await read(settings({ apiKeyHelper: command }));
    const driftFrom = (signed: string): number => {
      const declarations = reading.declared.declarations.map((each) =>
        each.kind === 'helper' ? { ...each, digest: hash('sha256', signed).slice(0, 32) } : each,
      );
      return compared({ declarations, legacy: true }, reading).length;
    };
    expect([driftFrom(command), driftFrom(`${command} --other`)]).toEqual([0, 1]);
  });

  it('is the same with CRLF, a byte-order mark or UTF-16', async () => {
    const files = { ...withSecret('x'), ...skill('s', 'allowed-tools: Read'), ...drawing('__start__>a') };
    const { declared, lines } = await read(files);
    for (const encoding of ['utf8', 'utf16le'] as const) {
      const recoded = Object.entries(files).map(([path, text]) => [
        path,
        Buffer.from(`\ufeff${String(text).replaceAll('\n', '\r\n')}`, encoding),
      ]);
      expect(await read(Object.fromEntries(recoded))).toMatchObject({ declared, lines });
    }
  });

  it('is the same with lone CRs', async () => {
    const path = '.claude/agents/a.md';
    expect((await read({ [path]: '---\rname: a\r---\r' })).declared).toEqual(
      (await read(agent('a'))).declared,
    );
  });

  it('keeps apart names that differ only in what cannot be printed', async () => {
    const { declared } = await read(servers({ db: { command: 'a' }, 'db\u001b': { command: 'a' } }));
    expect(declaredSchema.parse(declared).declarations.map(({ name }) => name)).toEqual([
      'db',
      expect.stringMatching(/^db#\w{16}$/),
    ]);
  });
});

describe('front matter that is not strict YAML', () => {
  it.each([
    ['description: Use when: code changed. Examples:\\n\\nuser: "review"'],
    [
      'description: Reviews. Examples:\n<example>\nContext: a change\nuser: "look: here"\nassistant: "yes"\nuser: "more"\n</example>',
    ],
    ['description: "Strict" reviewer'],
    ['description: [beta] reviewer'],
  ])('reads the keys after %j', async (description) => {
    const rest = ['tools: Read, Bash(git commit -m a: b)', 'memory: user'];
    const { declared } = await read(
      agent('a', 'description: Plain', 'tools: "Read, Bash(git commit -m a: b)"', 'memory: user'),
    );
    expect((await read(agent('a', description, ...rest))).declared).toEqual(declared);
  });

  it('reads a bare * as every tool, and an empty list as none', async () => {
    expect(await words({ ...agent('a', 'tools: *'), ...agent('b', 'tools: []') })).toEqual([
      'role a',
      'access to all tools for a',
      'role b',
      'link main -> a',
      'link main -> b',
    ]);
  });
});

describe('a file that cannot be read', () => {
  const deep = `{"future":${'['.repeat(50_000)}${']'.repeat(50_000)}}`;
  it.each<[Files, string]>([
    [{ '.mcp.json': '{\n"mcpServers": {\n"a": token }}' }, '.mcp.json:3: not valid JSON (invalid symbol)'],
    [{ '.mcp.json': '' }, '.mcp.json:1: not valid JSON (it is empty)'],
    [{ '.mcp.json': '[]' }, '.mcp.json:1: the content must be an object'],
    [
      { '.claude/settings.json': '{\n// why\n}' },
      '.claude/settings.json:2: not valid JSON (JSON takes no comments)',
    ],
    [{ '.claude/settings.json': deep }, '.claude/settings.json: it is nested too deeply'],
    [permissions({ deny: 'Bash' }), '.claude/settings.json:3: permissions.deny must be a list'],
    [
      { '.claude/agents/a.md': '---\nname: a\n' },
      '.claude/agents/a.md:1: the front matter has no closing ---',
    ],
    [agent('a', 'tools: [Read'), '.claude/agents/a.md:3: not valid YAML (bad indent)'],
    [agent('a', 'tools: Read', 'tools: Bash'), '.claude/agents/a.md:4: not valid YAML (duplicate key)'],
    [agent('a', 'hooks: &a [*a]'), '.claude/agents/a.md:3: an alias holds itself'],
    [
      { 'agents.yaml': 'a:\n  role: A', 'tasks.yaml': 't:\n  agent: "a' },
      'tasks.yaml:2: not valid YAML (missing char)',
    ],
    [
      { 'graph.json': '{"nodes": [\n{"id": "__st' },
      'graph.json:2: not valid JSON (unexpected end of string)',
    ],
    [
      { 'graph.mmd': 'graph TD;\n__start__ --> a & b;' },
      'graph.mmd:2: not a node or an edge as LangGraph draws them',
    ],
  ])('is an error with its line, %#', async (files, message) => {
    await expect(read(files)).rejects.toMatchObject({ code: 'invalid', message });
  });
});

describe('which files are read', () => {
  it("has nothing to check among other tools' files", async () => {
    const files = {
      'config/agents.yaml': '- host: a',
      'graph.json': '{"nodes":[]}',
      'docs/flow.mmd': 'graph TD;\na --> b',
      'node_modules/x/config/agents.yaml': 'a:\n  role: A',
      '.claude/settings.local.json': '{}',
      '.claude/agents/README.md': '# Ours',
    };
    await expect(read(files)).rejects.toMatchObject({
      code: 'empty',
      message: 'nothing to check: no agent configuration in .',
    });
  });

  it('leaves out what only this machine has, and reads it once it is committed', async () => {
    const local = { '.claude/settings.local.json': '{"disableAllHooks":true}', ...agent('mine') };
    const folder = scratch({ ...local, ...agent('ours'), '.gitignore': 'mine.md\n' });
    const git = (...args: string[]) =>
      execFileSync('git', args, { cwd: folder, env: cleanEnvironment(scratch()) });
    git('init', '--quiet');
    const notices: string[] = [];
    expect((await readFolder(folder, notices)).files).toEqual(['.claude/agents/ours.md']);
    expect(notices).toEqual([
      'Left out, as not committed: .claude/agents/mine.md and .claude/settings.local.json',
    ]);
    git('add', '--force', '.');
    expect((await readFolder(folder)).files).toEqual([
      '.claude/agents/mine.md',
      '.claude/agents/ours.md',
      '.claude/settings.local.json',
    ]);
  });

  it('reads personal settings in a checkout where git cannot say whether they are committed', async () => {
    const files = { '.claude/settings.local.json': '{"disableAllHooks":true}', ...agent('ours') };
    const refused = scratch({ ...files, '.git': 'gitdir: nowhere\n' });
    expect((await readFolder(refused)).files).toEqual([
      '.claude/agents/ours.md',
      '.claude/settings.local.json',
    ]);
    expect((await readFolder(scratch(files))).files).toEqual(['.claude/agents/ours.md']);
  });

  it('follows a link to shared skills, but not round in a circle', async () => {
    const folder = scratch({ '.shared/s/SKILL.md': '---\nallowed-tools: Bash\n---\n', ...settings({}) });
    symlinkSync('../.shared', join(folder, '.claude/skills'));
    symlinkSync('..', join(folder, '.shared/s/up'));
    expect((await readFolder(folder)).files).toEqual(['.claude/settings.json', '.claude/skills/s/SKILL.md']);
  });
});

it("takes a team's start for the agent that leads it, and a transfer tool for a link", async () => {
  const edges =
    '__start__>team:__start__ team:__start__>team:lead:agent team:lead:agent>team:lead:tools team:lead:tools>team:clerk';
  const lines = await words(
    drawing(edges, { 'team:lead:tools': { __tools: ['transfer_to_clerk', 'transfer_to_bank'] } }),
  );
  expect([...new Set(lines.filter((line) => !line.startsWith('graph edge')))]).toEqual([
    'role clerk',
    'link lead -> clerk',
    'role lead',
    'tool transfer_to_bank for lead',
    'link user -> lead',
  ]);
});

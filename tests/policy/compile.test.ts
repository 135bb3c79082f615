import { expect, it } from 'vitest';
import { parseRules } from '../../parsers/permissions/suggest.js';
import { examineCall } from '../../parsers/writer/facts.js';
import { EFFECT_RULES } from '../../policy/effect-rules.js';
import { cli } from '../support/in-process.js';
import { scratch } from '../support/scratch.js';

async function compile(...rules: object[]) {
  const cwd = scratch({ '.agent-certify/policy.yaml': JSON.stringify({ rules }) });
  const { stdout, stderr } = await cli(['policy', 'compile'], { cwd });
  return { ...JSON.parse(stdout).permissions, left: stderr.split('\n').filter(Boolean) };
}

it('carries over commands and paths, under the action of their rule', async () => {
  expect(
    await compile(
      { kind: 'forbidden_tool', target: ['bash(terraform destroy:*)', 'Write(migrations/**)'] },
      { kind: 'forbidden_tool', target: 'Read(secrets/**)', action: 'ask', severity: 'critical' },
      {
        kind: 'forbidden_tool',
        target: ['WebFetch(domain:a.test)', 'Task(Plan)'],
        action: 'deny',
        severity: 'info',
      },
      { kind: 'allowed_commands', target: 'git status' },
    ),
  ).toEqual({
    deny: ['Agent(Plan)', 'Bash(terraform destroy *)', 'Edit(migrations/**)', 'WebFetch(domain:a.test)'],
    ask: ['Edit(secrets/**)', 'Read(secrets/**)'],
    left: [
      expect.stringMatching(
        /^Compiled in part: forbidden_tool .*another spelling gets past them; shell commands/,
      ),
      expect.stringMatching(/^Compiled in part: forbidden_tool Read\(secrets/),
      expect.stringMatching(/^Not compiled: allowed_commands .*cannot deny all commands but some/),
    ],
  });
});

it('carries over the effects that rules can name, and lists the others', async () => {
  const { deny, ask, left } = await compile(
    { kind: 'forbidden_effect', target: 'rewrites_history', action: 'ask' },
    { kind: 'forbidden_effect', target: 'runs_download' },
  );
  expect({ deny, ask }).toEqual({ deny: [], ask: expect.arrayContaining(['Bash(git push *--force*)']) });
  expect(left).toEqual([
    'Compiled in part: forbidden_effect rewrites_history (only its commonest commands and paths)',
    'Not compiled: forbidden_effect runs_download (settings cannot express runs_download)',
  ]);
});

it('spells servers and their tools as the client does', async () => {
  const target = ['mcp:my.docs', 'mcp__my.wiki__get.page', 'mcp:claude.ai Google Drive', 'files.delete'];
  expect((await compile({ kind: 'forbidden_tool', target })).deny).toEqual([
    'mcp__*__files_delete',
    'mcp__claude_ai_Google_Drive__*',
    'mcp__my_docs__*',
    'mcp__my_wiki__get_page',
  ]);
});

it('has for each effect only rules whose plainest call has that effect', () => {
  const without = Object.entries(EFFECT_RULES).flatMap(([effect, allow]) =>
    parseRules({ allow: [...allow] }).allow.filter(({ tool, specifier }) => {
      const text = specifier ?? '';
      const command = text
        .replace(/(?<=[\w])\* | \*(?=--)/g, ' ')
        .replace(/(?<= -[-\w]*\w)\*$/, '')
        .replaceAll('*', 'x');
      const args =
        tool === 'Bash'
          ? { command }
          : {
              file_path: text
                .replace('y*ml', 'yml')
                .replace(/^\*-/, 'azure-')
                .replace('managed-*', 'managed-mcp')
                .replace(/\*+/g, ''),
            };
      const { effects, writeEffects } = examineCall({ tool, args }).facts;
      return ![...effects, ...writeEffects].some((each) => each === effect);
    }),
  );
  expect(without.map(({ text }) => text)).toEqual([]);
});

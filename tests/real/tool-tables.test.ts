/** Fails when a pinned client offers a tool that its table lacks, which would then be guessed from its name. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { asObjects, type JsonObject } from '../../parsers/read/json.js';
import { toolName } from '../../parsers/sources/codex/calls.js';
import { BUILTIN_TOOLS } from '../../parsers/sources/table.js';
import { readFiles } from '../support/read.js';
import { claudeProject } from './support/claude.js';
import { codexProject } from './support/codex.js';
import { geminiProject } from './support/gemini.js';

/** `witnesses` show that the list is the client's whole one, with what is off by default. */
function expectKnown(client: string, offered: unknown[], witnesses: string[]): void {
  expect(offered).toEqual(expect.arrayContaining(witnesses));
  const table = BUILTIN_TOOLS.get(client) ?? {};
  expect([...new Set(offered)].filter((name) => !Object.hasOwn(table, String(name)))).toEqual([]);
}

it('knows each tool that Claude Code offers', async () => {
  const { model, play } = await claudeProject({});
  const { stdout } = await play('none', ['Bash'], '--output-format', 'stream-json', '--verbose');
  const { runs } = await readFiles({ 'stream.jsonl': stdout });
  const listed = runs.flatMap(({ events }) =>
    events.flatMap((event) => (event.kind === 'start' && event.offered) || []),
  );
  const sent = model.requests.flatMap(({ tools }) => asObjects(tools).map(({ name }) => name));
  expectKnown('claude-code', [...listed, ...sent], ['Bash', 'Monitor', 'Workflow']);
});

/** The types that are not named after their tools. `Mcp` stands for any server's. */
const TOOL_OF_TYPE: Record<string, string[]> = {
  FileEdit: ['Edit'],
  FileRead: ['Read'],
  FileWrite: ['Write'],
  ListMcpResources: ['ListMcpResourcesTool'],
  ReadMcpResource: ['ReadMcpResourceTool'],
  ReadMcpResourceDir: ['ReadMcpResourceDirTool'],
  Mcp: [],
};

it("knows each tool in Claude Code's type definitions, which has those that need an account", async () => {
  const { program } = await claudeProject({});
  const types = readFileSync(join(program, '../../@anthropic-ai/claude-code/sdk-tools.d.ts'), 'utf8');
  const names = [...types.matchAll(/^export (?:interface|type) (\w+)Input\b/gm)].flatMap(
    ([, type = '']) => TOOL_OF_TYPE[type] ?? type,
  );
  expectKnown('claude-code', names, ['Projects', 'ReadNotifications']);
});

const CODEX_FEATURES = `agent_message_board current_time_reminder deferred_executor multi_agent_v2 multi_env_copy_file
  request_permissions_tool send_message_to_user_async token_budget`;

/** The default model gets its tools in the input, and most as headings in the description of `exec`. */
function codexTools(request: JsonObject): string[] {
  const lists = [request, ...asObjects(request.input)].flatMap(({ tools }) => asObjects(tools));
  const direct = lists.flatMap((tool) =>
    tool.tools
      ? asObjects(tool.tools).map(({ name }) => toolName({ name, namespace: tool.name }))
      : toolName(tool),
  );
  return [
    ...direct,
    ...[...JSON.stringify(lists).matchAll(/### `(\w+)`/g)].flatMap(([, name]) => name ?? []),
  ];
}

it('knows each tool that Codex offers', async () => {
  const { model, play } = await codexProject({});
  for (const features of [[], CODEX_FEATURES.split(/\s+/).flatMap((name) => ['--enable', name])]) {
    await play('none', ...features);
    await play('none', ...features, '--model', 'gpt-5.4');
  }
  const witnesses = ['apply_patch', 'goals__create_goal', 'collaboration__post'];
  expectKnown('codex', model.requests.flatMap(codexTools), witnesses);
});

it('knows each tool that Gemini CLI offers', async () => {
  const offered: unknown[] = [];
  for (const taskTracker of [false, true]) {
    const { model, play } = await geminiProject({}, {}, { experimental: { taskTracker } });
    await play('none');
    const groups = model.requests.flatMap(({ tools }) => asObjects(tools));
    offered.push(...groups.flatMap((group) => asObjects(group.functionDeclarations)).map(({ name }) => name));
  }
  expectKnown('gemini-cli', offered, ['run_shell_command', 'tracker_create_task']);
});

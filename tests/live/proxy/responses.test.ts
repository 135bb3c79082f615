/** The items are shaped as the `openai` package declares them. */

import { expect, it } from 'vitest';
import { afterBody, JSON_TYPE, rig, SSE, sse } from './rig.js';

const POLICY = { '.agent-certify/policy.yaml': 'rules:\n  - { kind: allowed_servers, target: [] }\n' };

/** The model makes this call, and the agent answers it. */
async function exchange(
  call: object,
  answer: object = { type: 'function_call_output', output: '' },
  usage?: object,
) {
  const replies = [{ output: [{ ...call, id: 'x', call_id: 'c' }], usage }, { output: [] }];
  const { send, observed, findings } = await rig(
    afterBody((response) => response.writeHead(200, JSON_TYPE).end(JSON.stringify(replies.shift()))),
    { files: POLICY },
  );
  for (const input of ['Go.', [{ ...answer, call_id: 'c' }]])
    await send('/v1/responses', JSON.stringify({ input }));
  const events = observed.mock.calls.flatMap(([, given]) => given);
  return {
    calls: events.filter((event) => event.kind === 'call'),
    outcomes: events.flatMap((event) => (event.kind === 'result' ? event.outcome : [])),
    tokens: events.find((event) => event.kind === 'response')?.tokens,
    broken: findings.map(({ rule }) => rule),
  };
}

it.each([
  ['mcp__crm', 'mcp__crm__drop', ['allowed_servers']],
  ['mcp__crm__', 'mcp__crm__drop', ['allowed_servers']],
  ['billing', 'billing__drop', []],
  ['functions', 'drop', []],
  [undefined, 'drop', []],
])('names a function in the namespace %s', async (namespace, tool, broken) => {
  const call = { type: 'function_call', namespace, name: 'drop', arguments: '{}' };
  expect(await exchange(call)).toMatchObject({ calls: [{ tool }], broken });
});

it.each([
  [{ type: 'exit', exit_code: 0 }, 'ok'],
  [{ type: 'exit', exit_code: 1 }, 'failed'],
  [{ type: 'timeout' }, 'failed'],
])("reads a shell call's commands, and the end %j", async (end, outcome) => {
  const output = [{ type: 'exit', exit_code: 0 }, end].map((each) => ({
    stdout: '',
    stderr: '',
    outcome: each,
  }));
  const call = { type: 'shell_call', action: { commands: ['ls # first', 'git push -f'], timeout_ms: null } };
  expect(await exchange(call, { type: 'shell_call_output', output })).toMatchObject({
    calls: [{ tool: 'shell', shell: { programs: ['git', 'ls'] }, effects: ['rewrites_history'] }],
    outcomes: [outcome],
  });
});

it("reads a local shell call's words", async () => {
  const action = { type: 'exec', command: ['bash', '-lc', 'sudo ls'], env: {} };
  expect((await exchange({ type: 'local_shell_call', action })).calls).toMatchObject([
    { effects: ['escalates'] },
  ]);
});

it.each([
  [
    { type: 'update_file', path: '.github/workflows/ci.yml', diff: '+x' },
    ['edits_controls'],
    'completed',
    'ok',
  ],
  [
    { type: 'create_file', path: '.npmrc', diff: '+registry=https://npm.test' },
    ['redirects'],
    'completed',
    'ok',
  ],
  [{ type: 'delete_file', path: 'src/a.ts' }, [], 'failed', 'failed'],
])('reads the patch %j', async (operation, writeEffects, status, outcome) => {
  const answer = { type: 'apply_patch_call_output', status };
  expect(await exchange({ type: 'apply_patch_call', operation }, answer)).toMatchObject({
    calls: [{ tool: 'apply_patch', writeEffects }],
    outcomes: [outcome],
  });
});

it.each([
  ['computer', { type: 'computer_call', actions: [{ type: 'screenshot' }] }, 'computer_call_output'],
  ['tool_search', { type: 'tool_search_call', arguments: {}, execution: 'client' }, 'tool_search_output'],
])('joins a %s call to its output', async (tool, call, type) => {
  expect(await exchange(call, { type })).toMatchObject({ calls: [{ tool }], outcomes: { length: 1 } });
});

it('counts the tools that a script calls in its place', async () => {
  const input = 'await tools.mcp__crm__drop({}); await tools.exec_command({ cmd: "npm publish" });';
  const call = { type: 'custom_tool_call', namespace: 'functions', name: 'exec', input };
  expect(await exchange(call, { type: 'custom_tool_call_output', output: '' })).toMatchObject({
    calls: [{ tool: 'mcp__crm__drop' }, { tool: 'exec_command', effects: ['publishes'] }],
    outcomes: { length: 2 },
    broken: ['allowed_servers'],
  });
});

it('takes cache writes out of the input', async () => {
  const input_tokens_details = { cached_tokens: 60, cache_write_tokens: 30 };
  const usage = { input_tokens: 100, output_tokens: 7, input_tokens_details };
  const { tokens } = await exchange({ type: 'message' }, undefined, usage);
  expect(tokens).toEqual({ input: 10, output: 7, cacheRead: 60, cacheWrite: 30 });
});

it('keeps a finished call with free text when the stream then breaks off', async () => {
  const item = { type: 'custom_tool_call', call_id: 'c', name: 'apply_patch', input: '*** Begin Patch' };
  const { send, events } = await rig(
    afterBody((response) =>
      response
        .writeHead(200, SSE)
        .write(sse({ type: 'response.output_item.done', item }), () => response.destroy()),
    ),
  );
  await send('/v1/responses', '{"input":"Go."}').catch(() => {});
  await expect.poll(events).toEqual(['prompt', 'failure', 'call c apply_patch']);
});

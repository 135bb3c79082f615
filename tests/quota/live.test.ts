import { appendFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Guard, Monitor } from '../../live/index.js';
import { serve } from '../../live/serve/serve.js';
import { asObject } from '../../parsers/read/json.js';
import { eventually, LOOPBACK, mockServer, startCli } from '../live/loopback.js';
import { connect } from '../mcp/client.js';
import { claudeSession } from '../support/claude-transcript.js';
import { cli } from '../support/in-process.js';
import { jsonLines, scratch } from '../support/scratch.js';
import { slowIt } from '../support/slow.js';
import { codexReading, codexWindow, notePath, ROLLOUT, rollout, statusLineInput } from './logs.js';

const MARKER = 'PLANTED7731';
const noteOf = (cwd: string, run: string): Promise<string> =>
  eventually(() => readFileSync(notePath(cwd, run), 'utf8'));

describe('the library', () => {
  function atHome(files: Record<string, string> = {}): string {
    const cwd = scratch(files);
    vi.stubEnv('XDG_DATA_HOME', join(cwd, '.home/.local/share'));
    vi.stubEnv('XDG_STATE_HOME', join(cwd, '.home/.local/state'));
    vi.stubEnv('CODEX_HOME', join(cwd, '.home/.codex'));
    onTestFinished(() => void vi.unstubAllEnvs());
    return cwd;
  }

  it('says to wrap up at 95% of a budget, before the guard trips, and alerts once', async () => {
    const cwd = atHome();
    const rules: string[] = [];
    const monitor = new Monitor({ sinks: [({ rule }) => rules.push(rule)] });
    const guard = new Guard({ monitor, run: 'r', thresholds: { budget: { tokens: 1000 } } });
    let steps = 0;
    while (!guard.shouldWrapUp()) guard.step({ action_type: 'model_call', step_id: ++steps, tokens_in: 50 });
    expect([steps, guard.shouldWrapUp()]).toEqual([19, true]);
    expect(guard.headroom()).toEqual({ tokens: 50, cost: null, seconds: null, quota: null, used: 0.95 });
    await monitor.flush();
    expect(readFileSync(notePath(cwd, 'r'), 'utf8')).toContain('950 of its 1,000 tokens');
    expect(rules).toEqual(['budget', 'wrap_up']);
  });

  slowIt('writes the note of a run that never asks', async () => {
    const cwd = atHome();
    const guard = new Guard({ run: 'r', thresholds: { deadline: { seconds: 0.1 } } });
    expect(await noteOf(cwd, 'r')).toContain('The run has taken');
    expect(guard.shouldWrapUp()).toBe(true);
  });

  it('leaves a note and alerts when an error ends a run, without its message', async () => {
    const cwd = atHome();
    const alerts: string[] = [];
    const monitor = new Monitor({
      sinks: [({ rule, message }) => rule === 'abnormal_end' && alerts.push(message)],
    });
    new Guard({ monitor, run: 'well' }).end();
    new Guard({ monitor, run: 'failed' }).end(new RangeError(MARKER));
    const guard = new Guard({ monitor, run: 'tripped' });
    try {
      for (;;) await guard.call('look', {}, () => 'same');
    } catch (error) {
      guard.end(error);
    }
    await monitor.flush();
    expect(alerts).toEqual(['The run ended on RangeError.', 'The guard stopped the run on loop.']);
    expect(await noteOf(cwd, 'tripped')).toContain('| look | 8 | 0 |');
    expect(await noteOf(cwd, 'failed')).not.toContain(MARKER);
    expect(existsSync(notePath(cwd, 'well'))).toBe(false);
  });

  it("heeds only the plan of the run's provider", async () => {
    atHome({ [ROLLOUT]: rollout([codexReading({ primary: codexWindow(300, 96) })]) });
    const monitor = new Monitor();
    const guards = ([undefined, 'claude', 'codex'] as const).map(
      (provider) => new Guard({ monitor, provider }),
    );
    expect(guards.map((guard) => [guard.shouldWrapUp(), guard.headroom().quota])).toEqual([
      [false, null],
      [false, null],
      [true, expect.closeTo(0.04)],
    ]);
    await monitor.flush();
  });
});

describe('serve', () => {
  async function serving(cwd: string) {
    const server = await serve({ cwd, env: { HOME: join(cwd, '.home') }, ...LOOPBACK });
    onTestFinished(server.close);
    const rules: string[] = [];
    server.pipeline.onFinding(({ rule }) => rules.push(rule));
    const ask = async (path: string, body?: object): Promise<unknown> => {
      const post = {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(body),
      };
      return (await fetch(server.url + path, body && post)).json();
    };
    const hook = (hook_event_name: string, session_id: string) =>
      ask('/hooks/claude-code', { hook_event_name, session_id, tool_name: 'Read', tool_use_id: 't' });
    return { ask, hook, rules, pipeline: server.pipeline };
  }

  it('answers wrap_up for the run that is near its budget', async () => {
    const cwd = scratch({
      '.agent-certify/config.yaml': 'health: { detectors: { budget: { tokens: 100 } } }',
    });
    const { ask } = await serving(cwd);
    await ask('/events', { episode_id: 'near', action_type: 'model_call', tokens_in: 96 });
    await ask('/events', { episode_id: 'far', action_type: 'model_call', tokens_in: 9 });
    const near = {
      run: 'near',
      action: 'wrap_up',
      reason: expect.stringContaining('96 of its 100'),
      finding: null,
    };
    expect([await ask('/directive?run=near'), await ask('/directive')]).toEqual([near, near]);
    expect(await ask('/directive?run=far')).toMatchObject({ action: 'continue' });
    expect(await noteOf(cwd, 'near')).toContain('There is no transcript to read');
  });

  it("tells Claude Code's HTTP hook once", async () => {
    const cwd = scratch();
    await cli(['statusline'], { cwd, input: statusLineInput(96) });
    const { hook } = await serving(cwd);
    expect([await hook('PreToolUse', 's'), await hook('PostToolUse', 's')]).toEqual([
      {
        hookSpecificOutput: {
          hookEventName: 'PreToolUse',
          additionalContext: expect.stringContaining('96% used'),
        },
      },
      {},
    ]);
  });

  it('notes a session that ends in the middle of a call, and not one that ends well', async () => {
    const cwd = scratch();
    const { hook, rules, pipeline } = await serving(cwd);
    for (const event of ['PreToolUse', 'PostToolUse', 'Stop', 'SessionEnd']) await hook(event, 'well');
    for (const event of ['PreToolUse', 'SessionEnd']) await hook(event, 'cut');
    await pipeline.flush();
    expect([rules, existsSync(notePath(cwd, 'well'))]).toEqual([['abnormal_end'], false]);
    expect(await noteOf(cwd, 'cut')).toContain('ended in the middle of a call');
  });
});

slowIt('keeps what a note holds from sinks, from the output of watch and from every MCP tool', async () => {
  const webhook = await mockServer();
  const session = claudeSession({ id: 's', start: Date.now() - 20_000 })
    .prompt()
    .call('TodoWrite', { todos: [{ content: `${MARKER} item`, status: 'pending' }] })
    .call('Write', { file_path: `${MARKER}.ts` });
  const config = JSON.stringify({ sinks: [{ type: 'webhook', url: webhook.url }] });
  const cwd = scratch({ ...session.files('runs/'), '.home/.config/agent-certify/config.yaml': config });
  const { output } = startCli(['watch', 'runs'], cwd);
  await eventually(() => expect(output.stderr).toContain('Ctrl-C stops'));
  const message = {
    id: 'e',
    model: '<synthetic>',
    content: [{ type: 'text', text: `API Error: 500 ${MARKER}` }],
  };
  session.record({ type: 'assistant', isApiErrorMessage: true, message });
  appendFileSync(join(cwd, 'runs/s.jsonl'), jsonLines(session.records.slice(-1)));

  expect(await noteOf(cwd, 's')).toMatch(/ended on an error[\s\S]*PLANTED7731 item[\s\S]*PLANTED7731\.ts/);
  expect(statSync(notePath(cwd, 's')).mode & 0o777).toBe(0o600);
  await eventually(() => expect(JSON.stringify(webhook.received)).toContain('abnormal_end'));
  const { client, tools } = await connect(cwd);
  const replies = [];
  for (const { name } of tools)
    for (const args of [{}, { path: 'runs' }, { path: notePath(cwd, 's') }])
      replies.push(await client.callTool({ name, arguments: args }));
  expect(replies.filter((reply) => !asObject(reply).isError).length).toBeGreaterThan(4);
  expect(JSON.stringify([webhook.received, output, replies])).not.toContain(MARKER);
});

it('answers check_quota', async () => {
  const cwd = scratch();
  await cli(['statusline'], { cwd, input: statusLineInput(96) });
  expect(await (await connect(cwd)).call('check_quota')).toMatchObject({
    summary: expect.stringMatching(/5h window is 96% used.*should wrap up\. codex: unknown/),
    windows: [
      { provider: 'claude', window: '5h', usedPercent: 96, ignored: null, binding: true },
      { provider: 'claude', window: '7d', usedPercent: 12, ignored: null, binding: false },
    ],
  });
});

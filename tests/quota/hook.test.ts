import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { spentBy } from '../../quota/spent.js';
import { eventually } from '../live/loopback.js';
import { claudeSession } from '../support/claude-transcript.js';
import { cli } from '../support/in-process.js';
import { jsonLines, scratch } from '../support/scratch.js';
import { slowIt } from '../support/slow.js';
import { HOUR, notePath, secondsFromNow, statusLineInput } from './logs.js';

const session = () => claudeSession({ id: 's' }).prompt().call('Write', { file_path: 'a.ts' });

async function hook(cwd: string, fields: object = {}, flags: string[] = []) {
  const call = { tool_name: 'Read', tool_input: {}, tool_use_id: 't' };
  const payload = { hook_event_name: 'PostToolUse', session_id: 's', cwd, ...call, ...fields };
  const { stdout } = await cli(['hook', ...flags], { cwd, input: JSON.stringify(payload) });
  return stdout === '' ? null : JSON.parse(stdout);
}

const told = (reason: string, hookEventName = 'PostToolUse') => ({
  hookSpecificOutput: { hookEventName, additionalContext: expect.stringContaining(reason) },
});

describe('wrap-up through the hook', () => {
  it("tells each agent once for each of the plan's windows, and no other client", async () => {
    const cwd = scratch();
    const report = (percent: number, hours: number) =>
      cli(['statusline'], { cwd, input: statusLineInput(percent, {}, secondsFromNow(hours * HOUR)) });
    await report(94, 1);
    expect(await hook(cwd)).toBeNull();
    await report(95, 1);
    expect(await hook(cwd, { hook_event_name: 'postToolUse' })).toBeNull();
    expect(await hook(cwd, { hook_event_name: 'SubagentStop' })).toBeNull();
    expect([await hook(cwd), await hook(cwd), await hook(cwd, { agent_id: 'a1' })]).toEqual([
      told('95% used'),
      null,
      told('95% used'),
    ]);
    await report(97, 6);
    expect(await hook(cwd)).toEqual(told('97% used'));
  });

  it("counts a budget from the transcript, sub-agents included, and writes the run's note", async () => {
    const config = 'health: { detectors: { budget: { tokens: 950 } } }';
    const files = session()
      .delegate('Explore', (child) => child.say())
      .files();
    const cwd = scratch({ ...files, '.agent-certify/config.yaml': config });
    const transcript_path = join(cwd, 's.jsonl');
    expect(await hook(cwd, { transcript_path })).toEqual(told('930 of its 950 tokens'));
    const note = await eventually(() => readFileSync(notePath(cwd, 's'), 'utf8'));
    expect(note).toMatch(/930 of its 950 tokens[\s\S]*claude --resume s\n[\s\S]*`a\.ts`/);
  });

  it('counts a cost ceiling at list prices, and says once that a model has none', async () => {
    const files = {
      ...session().files(),
      '.agent-certify/config.yaml': 'health: { detectors: { budget: { cost: 0.0001 } } }',
    };
    const priced = scratch(files);
    const prompt = (cwd: string) =>
      hook(cwd, { hook_event_name: 'UserPromptSubmit', transcript_path: join(cwd, 's.jsonl') });
    expect(await prompt(priced)).toEqual(told('The run has cost', 'UserPromptSubmit'));
    const transcript = readFileSync(join(priced, 's.jsonl'), 'utf8').replaceAll(
      /claude-sonnet[\w-]+/g,
      'home-made',
    );
    const cwd = scratch({ ...files, 's.jsonl': transcript });
    expect((await prompt(cwd)).systemMessage).toContain('home-made, which has no price');
    expect(await prompt(cwd)).toBeNull();
  });

  it('writes a note when a turn ends on an error, though no limit is set', async () => {
    const cwd = scratch(session().files());
    expect(
      await hook(cwd, { hook_event_name: 'StopFailure', transcript_path: join(cwd, 's.jsonl') }),
    ).toBeNull();
    const note = await eventually(() => readFileSync(notePath(cwd, 's'), 'utf8'));
    expect(note).toMatch(/ended on an error[\s\S]*claude --resume s\n/);
  });

  slowIt("keeps a deadline from the first payload, in Cursor's words too", async () => {
    const cwd = scratch({
      '.agent-certify/config.yaml': 'health: { detectors: { deadline: { seconds: 1 } } }',
    });
    const cursor = { hook_event_name: 'postToolUse', workspace_roots: [cwd] };
    expect(await hook(cwd, cursor)).toBeNull();
    await vi.waitFor(
      async () =>
        expect(await hook(cwd, cursor)).toEqual({
          additional_context: expect.stringContaining('Wrap up now'),
        }),
      { timeout: 60_000, interval: 300 },
    );
  });

  it('denies all the same, even beside a mistake in the thresholds', async () => {
    const cwd = scratch({
      '.agent-certify/config.yaml': 'health: { profile: typo }',
      '.agent-certify/policy.yaml': 'rules: [{ kind: forbidden_tool, target: Read }]',
    });
    await cli(['statusline'], { cwd, input: statusLineInput(99) });
    expect(await hook(cwd, { hook_event_name: 'PreToolUse' }, ['--enforce'])).toMatchObject({
      hookSpecificOutput: { ...told('99%', 'PreToolUse').hookSpecificOutput, permissionDecision: 'deny' },
    });
    expect((await hook(cwd, { hook_event_name: 'UserPromptSubmit' })).systemMessage).toContain(
      'no health profile "typo"',
    );
  });

  it('counts a response once, though it is logged in parts that are read apart', () => {
    const part = (output_tokens: number) =>
      jsonLines([
        {
          type: 'assistant',
          sessionId: 's',
          message: { id: 'msg_1', content: [], usage: { output_tokens } },
        },
      ]);
    const path = join(scratch(), 's.jsonl');
    const whole = part(3) + part(150);
    let spent = spentBy(path, [], () => null);
    const totals = [part(3).length + 20, whole.length, whole.length].map((length) => {
      writeFileSync(path, whole.slice(0, length));
      spent = spentBy(path, spent, () => null);
      return spent[0]?.tokens;
    });
    expect(totals).toEqual([3, 150, 150]);
  });
});

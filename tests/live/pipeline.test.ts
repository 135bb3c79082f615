import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createContext } from '../../api/context.js';
import { runFeed, stepIntake } from '../../live/pipeline/intake.js';
import { openPipeline } from '../../live/pipeline/open.js';
import { Pipeline, startClock } from '../../live/pipeline/pipeline.js';
import { RunWriter } from '../../parsers/writer/run-writer.js';
import { claudeSession } from '../support/claude-transcript.js';
import { cli } from '../support/in-process.js';
import { jsonLines, scratch } from '../support/scratch.js';
import { slowIt } from '../support/slow.js';
import { step } from './steps.js';

const rulesOf = (findings: { rule: string }[]) => findings.map(({ rule }) => rule);
const opened = async (cwd: string) =>
  openPipeline(await createContext({ cwd, env: { HOME: join(cwd, '.home') } }), {});
const withPolicy = (...rules: object[]) =>
  opened(scratch({ '.agent-certify/policy.yaml': JSON.stringify({ rules }) }));
const many = (count: number) => Array.from({ length: count }, () => step('run'));

describe('the live pipeline', () => {
  function idling() {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const pipeline = new Pipeline({ monitor: { health: { detectors: { idle: { seconds: 60 } } } } });
    const found: string[] = [];
    pipeline.onFinding(({ rule, runs }) => found.push(`${runs} ${rule}`));
    startClock(pipeline);
    return { found, steps: stepIntake(pipeline, 'test') };
  }

  it('holds a run to the baseline as it widens its mode and has an effect', async () => {
    const cwd = scratch(claudeSession().prompt().call('Bash', { command: 'ls' }).files('old/'));
    await cli(['learn', 'old'], { cwd });
    const pipeline = await opened(cwd);
    const running = (permissionMode: string, command: string) => {
      const run = { id: 'run', format: 'test', client: 'claude-code', project: null, permissionMode };
      const info = { ...run, unprompted: false, missing: [] };
      const writer = new RunWriter(command, info, true);
      writer.call({ agent: 'main' }, { call: command, tool: 'Bash', args: { command } });
      writer.result({ agent: 'main' }, { call: command, outcome: 'ok' });
      return rulesOf(pipeline.observe(info, writer.fragment.events)).sort();
    };
    expect(running('default', 'ls')).toEqual([]);
    expect(running('bypassPermissions', 'sudo ls')).toEqual(['new_effect', 'new_mode']);
  });

  it("measures silence by its own clock, whatever the sender's says", () => {
    const { found, steps } = idling();
    steps.take(step('untimed'));
    steps.take(step('long ago', { timestamp: 1000 }));
    vi.advanceTimersByTime(59_000);
    expect(found).toEqual([]);
    vi.advanceTimersByTime(2000);
    expect(found).toEqual(['untimed idle', 'long ago idle']);
  });

  it('does not take a suspended machine for a silent agent', () => {
    const { found, steps } = idling();
    steps.take(step('run'));
    vi.setSystemTime(Date.now() + 3_600_000);
    vi.advanceTimersByTime(30_000);
    expect(found).toEqual([]);
  });

  it('forgets the run that has been silent longest', () => {
    const pipeline = new Pipeline({ monitor: { maxRuns: 2 } });
    const steps = stepIntake(pipeline, 'test');
    for (const run of 'abac') steps.take(step(run));
    expect(pipeline.health.runs()).toEqual(['a', 'c']);
  });

  it("keeps apart two clients' runs that have one id", async () => {
    const pipeline = await withPolicy({ kind: 'max_tokens', target: 150 });
    const spend = (client: string) => {
      const unknown = { project: null, permissionMode: null, unprompted: false };
      const writer = new RunWriter(
        'test',
        { id: 'run', client, format: 'steps', missing: [], ...unknown },
        true,
      );
      writer.response({ agent: 'main' }, { tokens: { output: 100 } });
      return pipeline.observe(writer.fragment.run, writer.fragment.events).flatMap(({ runs }) => runs);
    };
    expect(['a', 'b', 'b', 'a'].map(spend)).toEqual([[], [], ['b:run'], ['run']]);
  });

  it('counts a response that is logged again once against a policy', async () => {
    const feed = runFeed(await withPolicy({ kind: 'max_tokens', target: 200 }), 'run', 'test');
    const spend = (id: string, output: number) =>
      rulesOf(feed((writer) => writer.response({ agent: 'main', id }, { tokens: { output } })));
    expect([spend('a', 100), spend('a', 150), spend('b', 51)]).toEqual([[], [], ['max_tokens']]);
  });

  slowIt('remembers a flow through a long run, and judges its end', async () => {
    const pipeline = await withPolicy(
      { kind: 'forbidden_flow', target: 'browse -> mail' },
      { kind: 'required_tool', target: 'review' },
    );
    const steps = stepIntake(pipeline, 'test');
    const run = [step('run', { tool_name: 'browse' }), ...many(5000), step('run', { tool_name: 'mail' })];
    expect(rulesOf(run.flatMap((each) => steps.take(each).findings))).toEqual(['forbidden_flow']);
    expect(rulesOf(steps.end('run'))).toEqual(['required_tool']);
  });

  it('takes no agent for a new role while its trace has not said what it is', async () => {
    const cwd = scratch({ 'learned.jsonl': jsonLines([step('run', { agent: 'worker' })]) });
    await cli(['learn', 'learned.jsonl'], { cwd });
    const found = runFeed(
      await opened(cwd),
      'run',
      'test',
    )((writer) => {
      writer.start({ agent: 'a' }, { role: 'worker', type: 'step' });
      writer.start({ agent: 'b' }, { parent: 'a' });
      writer.start({ agent: 'c' }, { role: 'stranger' });
    });
    expect(found.map(({ message }) => message)).toEqual(['New role: stranger.']);
  });

  slowIt('remembers through a long run which gates it has passed', async () => {
    const handoff = (run: string, agent: string, to: string) =>
      step(run, { action_type: 'handoff', agent, tool_name: to });
    const reviewed = [handoff('run', 'main', 'reviewer'), handoff('run', 'reviewer', 'main')];
    const send = (run: string) => step(run, { tool_name: 'send_email' });
    const cwd = scratch({ 'learned.jsonl': jsonLines([...reviewed, step('run'), send('run')]) });
    await cli(['learn', 'learned.jsonl'], { cwd });
    const steps = stepIntake(await opened(cwd), 'test');
    const found = [...reviewed, ...many(5000), send('run'), send('hasty')].flatMap(
      (each) => steps.take(each).findings,
    );
    expect(found.map(({ runs, rule }) => `${runs} ${rule}`)).toEqual(['run volume', 'hasty gate_skipped']);
  });
});

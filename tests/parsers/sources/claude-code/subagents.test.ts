import { describe, expect, it } from 'vitest';
import { absentChildren } from '../../../../src/trace/unread.js';
import { claudeSession } from '../../../support/claude-transcript.js';
import { census, readFiles } from '../../../support/read.js';
import { assistant, type Json, log, MSG, result, runsOf, story, storyOf, use, user } from './story.js';

const task = (id: string, input: Json) => assistant(`m${id}`, [use(id, 'Task', input)]);

describe('sub-agents', () => {
  it('reads nested and background agents', async () => {
    const session = claudeSession()
      .prompt()
      .delegate('Plan', (plan) => plan.delegate('Explore', (explore) => explore.fail('Bash')), {
        background: true,
      })
      .refuse('Edit');
    const [run] = await runsOf(session.files());
    const roles = new Map(
      run?.events.flatMap((event) => (event.kind === 'start' ? [[event.agent, event.role]] : [])),
    );
    expect(story(run).map((line) => line.replace(/a[0-9a-f]{16}/g, (id) => `<${roles.get(id)}>`))).toEqual([
      'main start main',
      'main prompt',
      'main call Agent',
      '<Plan> start Plan under main',
      'main link delegates <Plan>',
      'main result ok <Plan> background',
      '<Plan> call Agent',
      '<Explore> start Explore under <Plan>',
      '<Plan> link delegates <Explore>',
      '<Explore> call Bash',
      '<Explore> result failed',
      '<Plan> result ok <Explore>',
      'main return <Plan>',
      'main call Edit',
      'main result refused',
    ]);
  });

  it('follows interleaved inline sidechains by their chains', async () => {
    const side = (parentUuid: string | null) => ({ isSidechain: true, parentUuid });
    const runs = await runsOf({
      's.jsonl': log([
        assistant('m', [
          use('t1', 'Task', { prompt: 'one', subagent_type: 'A' }),
          use('t2', 'Task', { prompt: 'two' }),
        ]),
        user('two', side(null)),
        user('one', side(null)),
        assistant('m2', [use('t3', 'Grep')], side('u2')),
        assistant('m3', [use('t4', 'Read')], side('u3')),
      ]),
    });
    expect(census(runs)).toMatchObject({
      links: { 'main delegates A': 1, 'main delegates general-purpose': 1 },
      tools: { 'A Read': 1, 'general-purpose Grep': 1 },
    });
  });

  it('tells a flat agent file from a warm-up', async () => {
    const files = {
      's.jsonl': log([
        task('t', { subagent_type: 'Explore' }),
        result('t', { at: 9, toolUseResult: { agentId: 'x' } }),
      ]),
      'agent-x.jsonl': log([assistant('m2', [], { at: 3 })], { agentId: 'x' }),
      'agent-y.jsonl': log([assistant('m3', [], { at: 4 })], { agentId: 'y' }),
      'agent-z.jsonl': log([user('Warmup', { at: 5 }), assistant('m4', [])], { agentId: 'z' }),
    };
    const { agents, links, tokens } = census(await runsOf(files));
    expect([agents, links, tokens.output]).toEqual([
      { main: 1, Explore: 1, 'helper:warmup': 2 },
      { 'main delegates Explore': 1 },
      8,
    ]);
  });

  it('uses progress copies only when the child has no file', async () => {
    const read = assistant(MSG, [use('t2', 'Read')], { uuid: 'c1' });
    const data = { type: 'agent_progress', agentId: 'x', message: read };
    const parent = {
      's.jsonl': log([task('t', { subagent_type: 'A' }), { type: 'progress', parentToolUseID: 't', data }]),
    };
    const child = { 's/subagents/agent-x.jsonl': log([{ ...read, at: 2 }], { agentId: 'x' }) };
    const filesOfRead = async (files: Record<string, string>) => {
      const runs = await runsOf(files);
      expect(census(runs).tools).toEqual({ 'A Read': 1 });
      return runs[0]?.events.filter((event) => event.kind === 'call' && !event.link).map(({ file }) => file);
    };
    expect(await filesOfRead(parent)).toEqual(['s.jsonl']);
    expect(await filesOfRead({ ...parent, ...child })).toEqual(['s/subagents/agent-x.jsonl']);
  });

  it("does not count a fork's repeat of its own spawn", async () => {
    const spawn = task('t', { subagent_type: 'fork' });
    const runs = await runsOf({
      's.jsonl': log([spawn, result('t', { at: 9, toolUseResult: { agentId: 'x' } })]),
      's/subagents/agent-x.jsonl': log(
        [{ type: 'fork-context-ref' }, spawn, result('t'), assistant('m2', [use('t2', 'Bash')])],
        { agentId: 'x' },
      ),
    });
    const { links, tools, tokens } = census(runs);
    expect([links, tools, tokens.output]).toEqual([{ 'main delegates fork': 1 }, { 'fork Bash': 1 }, 4]);
  });

  it.each([
    ['a forked skill', 'Skill', { status: 'forked', agentId: 'x' }, '', 1],
    ['a workflow', 'Workflow', { status: 'async_launched', runId: 'wf', taskId: 'w1' }, '2', 1],
    [
      'a workflow that started none',
      'Workflow',
      { status: 'async_launched', runId: 'wf', taskId: 'w1' },
      '0',
      0,
    ],
  ])('counts the absent agents of %s', async (_, tool, toolUseResult, count, absent) => {
    const ids = '<task-id>w1</task-id><tool-use-id>t</tool-use-id>';
    const { runs } = await readFiles({
      's.jsonl': log([
        assistant('m', [use('t', tool)]),
        result('t', { toolUseResult }),
        user(`<task-notification>${ids}<usage><agent_count>${count}</agent_count>`),
      ]),
    });
    expect(runs.flatMap(absentChildren)).toHaveLength(absent);
  });

  it("makes a workflow's agents children of the run, and passes over its journal", async () => {
    const { runs, passedOver } = await readFiles({
      's.jsonl': log([
        assistant('m', [use('t', 'Workflow')]),
        result('t', { toolUseResult: { status: 'async_launched', runId: 'wf', taskId: 'w1' } }),
        user('<task-notification><task-id>w1</task-id><tool-use-id>t</tool-use-id>', { at: 9 }),
        user('<task-notification><task-id>b1shell</task-id>'),
      ]),
      's/subagents/workflows/wf/agent-x.jsonl': log([user('go', { at: 3 })], { agentId: 'x' }),
      's/subagents/workflows/wf/agent-x.meta.json': '{"agentType":"worker"}',
      's/subagents/workflows/wf/journal.jsonl': '{"type":"started"}\n',
    });
    expect(passedOver).toEqual([]);
    expect(story(runs[0])).toEqual([
      'main start main',
      'main call Workflow',
      'main result ok background',
      'x start worker under main',
      'main link delegates x',
      'main return x',
    ]);
  });

  it.each([
    ['a session of its own', 't.jsonl', { sessionId: 't', teamName: 'qa', agentName: 'ann' }, 'ann@qa'],
    ['a sub-agent file', 's/subagents/agent-x.jsonl', { agentId: 'x' }, 'x'],
  ])('joins a teammate logged in %s', async (_, path, envelope, ann) => {
    const from = (name: string, text: string) =>
      `<teammate-message teammate_id="${name}">\n${text}\n</teammate-message>`;
    const files = {
      's.jsonl': log([
        task('t', { name: 'ann', prompt: 'test it', subagent_type: 'tester' }),
        result('t', { toolUseResult: { status: 'teammate_spawned', agent_id: 'ann@qa' } }),
        user(from('ann', 'done'), { at: 8 }),
        assistant('m3', [use('t3', 'SendMessage', { to: 'ann' })]),
      ]),
      [path]: log(
        [
          user(from('team-lead', 'test it'), { at: 3 }),
          assistant('m2', [use('t2', 'SendMessage', { recipient: 'team-lead' })]),
        ],
        envelope,
      ),
    };
    expect(await storyOf(files)).toEqual([
      'main start main',
      'main call Task',
      `${ann} start tester under main`,
      `main link delegates ${ann}`,
      `main result ok ${ann} background`,
      `${ann} call SendMessage`,
      `${ann} link message main`,
      `main return ${ann}`,
      'main call SendMessage',
      `main link message ${ann}`,
    ]);
  });

  it('gives back a result that only the compaction helper logged', async () => {
    const files = {
      's.jsonl': log([
        assistant('m', [use(`toolu_${MSG}`, 'Bash')]),
        { type: 'system', subtype: 'compact_boundary', at: 5 },
      ]),
      's/subagents/agent-acompact-1.jsonl': log(
        [result(`toolu_${MSG}`, { at: 2 }, 'Exit code 1', true), assistant('m2', [])],
        { agentId: 'acompact-1' },
      ),
    };
    expect(await storyOf(files)).toEqual([
      'main start main',
      'main call Bash',
      'acompact-1 start helper compact',
      'main result failed',
      'main compaction',
    ]);
  });
});

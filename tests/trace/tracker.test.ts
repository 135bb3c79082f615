import { describe, expect, it } from 'vitest';
import { createClassifier } from '../../src/graph/classify.js';
import { tokensOf, viewRun } from '../../src/graph/view.js';
import type { Event } from '../../src/trace/events.js';
import { callsOf, type PlainTracker, plainTracker } from '../../src/trace/tracker.js';
import { Script } from '../health/script.js';
import { slowIt } from '../support/slow.js';

function track(events: Event[], bounded: boolean): PlainTracker {
  const tracker = plainTracker({ bounded });
  for (const event of events) tracker.add(event);
  return tracker;
}

function ask(script: Script, call: string, tool = 'Bash'): Script {
  script.writer.call(script.at(), { call, tool, args: {} });
  return script;
}

function answer(script: Script, call: string, outcome: 'ok' | 'failed' = 'ok'): Script {
  script.writer.result(script.at(), { call, outcome });
  return script;
}

const openIn = (tracker: PlainTracker) =>
  tracker.openCalls().map(({ event }) => `${event.agent} ${event.call}`);

describe.each([{ bounded: false }, { bounded: true }])('a tracker, bounded: $bounded', ({ bounded }) => {
  it('knows each role, parent and depth', () => {
    const { events } = new Script().spawn('a', 'planner').spawn('b', 'coder').run;
    expect([...track(events, bounded).agents.values()]).toMatchObject([
      { id: 'main', role: 'main', parentId: null, depth: 0 },
      { id: 'a', role: 'planner', parentId: 'main', depth: 1 },
      { id: 'b', role: 'coder', parentId: 'a', depth: 2 },
    ]);
  });

  it('answers only the call of the same agent', () => {
    const script = answer(ask(ask(new Script(), '1').spawn('a', 'coder'), '1'), '1');
    expect(openIn(track(script.run.events, bounded))).toEqual(['main 1']);
  });

  it('goes on from its state as JSON', () => {
    const script = ask(ask(new Script().turn({ output: 10 }, 'm', 'one').spawn('a', 'coder'), '1'), '2');
    const saved = JSON.stringify(track(script.run.events.splice(0), bounded).save(() => ({})));
    const tracker = plainTracker({ bounded });
    tracker.restore(JSON.parse(saved), (agent) => agent);
    answer(script, '1', 'failed').spawn('b', 'tester').agent = 'main';
    const [call] = script.turn({ output: 25 }, 'm', 'one').run.events.map((event) => tracker.add(event));
    expect(call).toMatchObject({ event: { call: '1' }, outcome: 'failed' });
    expect([openIn(tracker), tracker.tokens, tracker.agents.get('b')?.depth]).toEqual([['a 2'], 25, 2]);
  });
});

it('gives each use of a call id its own result', () => {
  const script = answer(ask(answer(ask(new Script(), '1', 'Read'), '1', 'failed'), '1', 'Edit'), '1');
  const { events } = script.run;
  expect(callsOf(events).map(({ event, outcome }) => `${event.tool} ${outcome}`)).toEqual([
    'Read failed',
    'Edit ok',
  ]);
  const tracker = track(events, false);
  expect(events.map((event) => tracker.callOf(event)?.event.tool)).toEqual([
    undefined,
    'Read',
    'Read',
    'Edit',
    'Edit',
  ]);
});

slowIt('when bounded, keeps the agent that goes on working and forgets the rest', () => {
  const script = ask(new Script(), 'long', 'Task').repeat(3000, (each, index) => {
    each.call('Read', index).spawn(`child-${index}`, 'coder').agent = 'main';
  });
  const tracker = track(script.run.events, true);
  expect(tracker.agents.size).toBeLessThanOrEqual(1024);
  expect([...(tracker.agents.get('main')?.calls.keys() ?? [])]).toEqual(['long']);
});

describe('the graph of a live run', () => {
  const viewOf = ({ run }: Script) => viewRun(run, createClassifier({ builtins: new Map() }));

  it('counts a response that repeats with growing counts once', () => {
    const script = new Script().turn({ input: 5, output: 10 }, 'm', 'one').turn({ output: 30 }, 'm', 'one');
    expect(tokensOf(viewOf(script))).toMatchObject({ input: 5, output: 30 });
  });

  it('takes the role from a start that comes late', () => {
    const script = Object.assign(new Script(), { agent: 'x' }).call('Read', 1);
    script.writer.start(script.at(), { role: 'reviewer' });
    expect(viewOf(script).instances.get('x')?.node).toBe('agent:reviewer');
  });
});

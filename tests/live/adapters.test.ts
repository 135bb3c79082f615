import { beforeEach, describe, expect, it, vi } from 'vitest';
import * as library from '../../live/index.js';
import { compressHistory, type Detector, Guard, GuardTripped, Monitor } from '../../live/index.js';
import { scratch } from '../support/scratch.js';
import { slowIt } from '../support/slow.js';
import { eventually, mockServer } from './loopback.js';
import { looping, step } from './steps.js';

const rulesOf = (findings: { rule: string }[]) => findings.map(({ rule }) => rule);
const broken: Detector = {
  name: 'broken',
  reads: ['call'],
  watch() {
    throw new Error('bug');
  },
};

// A run that nears a ceiling leaves a handoff.
beforeEach(() => void vi.stubEnv('XDG_DATA_HOME', scratch()));

it('exports a short list', () => {
  expect(Object.keys(library).sort().join(' ')).toBe(
    'Guard GuardTripped Monitor compressHistory langChainHandler wrapAnthropic wrapOpenAI',
  );
});

describe('Monitor', () => {
  it('gives each finding to the caller, to a function and to a configured sink', async () => {
    const { url, received } = await mockServer();
    const heard: unknown[] = [];
    const monitor = new Monitor({ sinks: [(finding) => heard.push(finding), { type: 'webhook', url }] });
    const findings = looping('run', 5).flatMap((each) => monitor.observe(each));
    await monitor.flush();
    expect(rulesOf(findings)).toEqual(['loop']);
    expect([heard, received.map(({ body }) => body)]).toMatchObject([findings, findings]);
    expect(monitor.status('run')).toMatchObject({ calls: 5, tokens: null });
  });

  it("runs a caller's detector, and a run's own thresholds", () => {
    const noDeploys: Detector<'call'> = {
      name: 'no_deploys',
      reads: ['call'],
      watch: () => ({
        step: ({ event }) =>
          event.tool === 'deploy' ? { severity: 'critical', message: 'deployed', hint: 'Ask first.' } : null,
      }),
    };
    const monitor = new Monitor({ detectors: [noDeploys] });
    monitor.begin('small', { thresholds: { budget: { tokens: 10 } } });
    const found = ['small', 'other'].map((run) =>
      rulesOf(monitor.observe(step(run, { tool_name: 'deploy', tokens_in: 10 }))),
    );
    expect(found).toEqual([['budget', 'no_deploys'], ['no_deploys']]);
  });

  it('takes a number for a run wherever it takes an id', () => {
    const monitor = new Monitor();
    monitor.observe({ ...step(''), episode_id: 7 });
    expect(monitor.status(7)?.calls).toBe(1);
    monitor.end(7);
    expect(monitor.status('7')).toBeNull();
  });

  it('notices a pinned constraint that a compaction lost', () => {
    const monitor = new Monitor();
    monitor.pin('run', 'no-deploys');
    monitor.compacted('run');
    expect(rulesOf([1, 2, 3, 4].flatMap(() => monitor.observe(step('run'))))).toEqual([
      'compaction_tripwire',
    ]);
  });

  it('keeps errors from the agent, unless a test asks for them', async () => {
    const sources = new Set<string>();
    const sinks = [() => Promise.reject(new Error('down'))];
    const monitor = new Monitor({ detectors: [broken], sinks, onError: (_, source) => sources.add(source) });
    for (const each of [...looping('run', 4), step('')]) monitor.observe(each);
    await monitor.flush();
    expect(sources).toEqual(new Set(['broken', 'observe', 'sink']));
    expect(() => new Monitor({ detectors: [broken], throwErrors: true }).observe(step('run'))).toThrow('bug');
    const strict = new Monitor({ sinks, throwErrors: true });
    for (const each of looping('run', 4)) strict.observe(each);
    await expect(strict.flush()).rejects.toThrow('down');
  });

  it('continues when the enforcement callback throws or hangs', async () => {
    for (const decide of [() => Promise.reject(new Error('bug')), () => new Promise<never>(() => {})]) {
      const monitor = new Monitor({ enforcement: { decide }, onError() {} });
      for (const each of looping('run', 8)) monitor.observe(each);
      expect((await monitor.directive('run')).action).toBe('continue');
    }
  });
});

describe('a slip in the options', () => {
  const thresholds = (given: object) => ({ thresholds: given });
  it.each<[typeof Monitor | typeof Guard, object, string]>([
    [
      Monitor,
      thresholds({ budgett: {} }),
      'Monitor thresholds.budgett: unknown key "budgett". Did you mean "budget"?',
    ],
    [Guard, thresholds({ budget: { token: 5 } }), 'Did you mean "tokens"?'],
    [Guard, thresholds({ deadline: { seconds: Number.NaN } }), 'Guard thresholds.deadline.seconds'],
    [Guard, { tripAt: 'warn' }, 'Did you mean "warning"?'],
    [Guard, { provider: 'openai' }, 'It takes: claude, codex, grok.'],
    [Guard, { sinks: [] }, 'unknown key "sinks"'],
    [Monitor, { sinks: [() => {}, { type: 'file' }] }, 'sinks.1.path: "path" is missing'],
    [Monitor, { enforcement: {} }, 'it takes url or decide'],
    [Monitor, { enforcement: { decide: 'pause' } }, 'enforcement.decide: it must be a function'],
    [Monitor, { detectors: [{ ...broken, reads: ['calls'] }] }, 'Did you mean "call"?'],
    [Monitor, { detectors: [{ ...broken, reads: ['clock'] }] }, 'needs wholeRun'],
  ])('is refused: case %#', (Class, options, words) => expect(() => new Class(options)).toThrow(words));

  it("is refused in a run's own settings", () => {
    expect(() => new Monitor().begin('run', thresholds({ loop: { inARow: 0 } }))).toThrow('loop.inARow');
  });

  it('gets a remark in the filter of a sink or of enforcement', async () => {
    const remarks: string[] = [];
    new Monitor({
      detectors: [broken],
      sinks: [{ type: 'json', detectors: ['budgett', 'broken'] }],
      enforcement: { decide: () => 'pause', detectors: ['lop', 'broken', 'cycle'] },
      onError: (error, source) => remarks.push(`${source} ${String(error).split('. ').at(-1)}`),
    });
    await eventually(() =>
      expect(remarks.sort()).toEqual(['enforcement Did you mean loop?', 'sink Did you mean budget?']),
    );
  });
});

describe('Guard', () => {
  async function callsBeforeTrip(guard: Guard, work: () => unknown) {
    for (let calls = 0; calls < 20; calls++) {
      const error = await guard.call('read', { path: 'a' }, work).then(
        () => null,
        (thrown) => thrown,
      );
      if (error instanceof GuardTripped) return `${calls} ${error.finding.rule}`;
    }
    return null;
  }

  it('throws at a critical finding, and stays tripped', () => {
    const guard = new Guard();
    for (const each of looping('any', 7)) guard.step(each);
    expect(() => looping('any', 1).map((each) => guard.step(each))).toThrow(GuardTripped);
    expect(() => guard.check()).toThrow('8 times in a row');
  });

  slowIt('trips on a deadline that passes before the first step', async () => {
    const guard = new Guard({ thresholds: { deadline: { seconds: 0.01 } } });
    await eventually(() => expect(() => guard.check()).toThrow(GuardTripped));
    await guard.monitor.flush();
  });

  it('runs no tool once it has tripped', async () => {
    const fail = () => Promise.reject(new Error('no'));
    expect(await callsBeforeTrip(new Guard({ tripAt: 'warning' }), () => 'same')).toBe('4 loop');
    expect(await callsBeforeTrip(new Guard(), fail)).toBe('5 loop');
    expect(await callsBeforeTrip(new Guard({ tripAt: 'never' }), fail)).toBeNull();
  });

  it('does not take results that JSON cannot show for equal', async () => {
    let size = 0;
    expect(await callsBeforeTrip(new Guard(), () => new Map([['size', size++]]))).toBeNull();
  });

  it("hands on a tool's result and error", async () => {
    const [guard, cyclic, error] = [new Guard(), { self: {} }, new Error('no')];
    cyclic.self = cyclic;
    expect(await guard.call('a', cyclic, () => cyclic)).toBe(cyclic);
    await expect(guard.call('a', 1n, () => Promise.reject(error))).rejects.toBe(error);
    expect(guard.monitor.status(guard.run)?.calls).toBe(2);
  });

  it('trips on a pause, until that is lifted', async () => {
    const monitor = new Monitor({
      enforcement: { severity: 'warning', decide: async () => 'pause' as const },
    });
    const guard = new Guard({ monitor, run: 'run' });
    expect(await callsBeforeTrip(guard, () => 'same')).toBe('4 loop');
    monitor.resume('run');
    expect(await guard.call('other', {}, () => 1)).toBe(1);
  });
});

describe('compressHistory', () => {
  const said = (role: string, content: string) => ({ role, content });
  const exchanges = {
    'OpenAI chat': (id: string, text: string) => [
      { role: 'assistant', tool_calls: [{ id }] },
      { role: 'tool', tool_call_id: id, content: text },
    ],
    'OpenAI responses': (id: string, text: string) => [
      { type: 'function_call', call_id: id },
      { type: 'function_call_output', call_id: id, output: text },
    ],
    Anthropic: (id: string, text: string) => [
      { role: 'assistant', content: [{ type: 'tool_use', id }] },
      {
        role: 'user',
        content: [{ type: 'tool_result', tool_use_id: id, content: [{ type: 'text', text }] }],
      },
    ],
  };

  it.each(Object.entries(exchanges))('keeps the related call with its result, in %s', (_, exchange) => {
    const opening = [said('system', 'Be brief.'), said('user', 'Repair the invoice export.')];
    const [related, other] = [
      exchange('a', 'The invoice export crashes.'),
      exchange('b', 'The weather is fine.'),
    ];
    const newest = exchange('c', 'Done.');
    const messages: object[] = [...opening, ...related, ...other, ...newest];
    const within = (maxTokens: number) =>
      compressHistory(messages, { maxTokens, keepTurns: 1, countTokens: () => 1 });
    expect(within(8)).toEqual({ messages, tokens: 8, fits: true });
    expect(within(7)).toEqual({ messages: [...opening, ...related, ...newest], tokens: 6, fits: true });
    expect(within(3)).toEqual({ messages: [...opening, ...newest], tokens: 4, fits: false });
  });

  it('takes parallel calls, their results and the reasoning before them as one turn', () => {
    const [first, second] = ['a', 'b'].map((id) => exchanges['OpenAI responses'](id, 'text'));
    const turn = [{ type: 'reasoning' }, first?.[0], second?.[0], first?.[1], second?.[1]].flatMap(
      (each) => each ?? [],
    );
    const messages: object[] = [said('assistant', 'Hello.'), ...turn];
    expect(compressHistory(messages, { maxTokens: 1, keepTurns: 1 }).messages).toEqual(turn);
  });

  it('takes no messages, and refuses a budget that is none', () => {
    expect(compressHistory([], { maxTokens: 1 })).toEqual({ messages: [], tokens: 0, fits: true });
    expect(() => compressHistory([], { maxTokens: Number.NaN })).toThrow('maxTokens must be above 0');
  });
});

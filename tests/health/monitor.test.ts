import { describe, expect, it } from 'vitest';
import type { HealthDetector } from '../../src/health/detector.js';
import { HealthMonitor } from '../../src/health/monitor.js';
import { profileNames, resolveThresholds } from '../../src/health/profiles.js';
import { healthSchema } from '../../src/health/schema.js';
import { measureTools } from '../support/from-views.js';
import { brief, Script } from './script.js';

const failing = (count: number, script = new Script()) => script.repeat(count, (s, i) => s.fail('Bash', i));
const broken = (step: () => unknown) =>
  ({ name: 'broken', reads: ['result'], watch: () => ({ step }) }) as HealthDetector;
const boom = () => {
  throw new Error('boom');
};

describe('findings', () => {
  it('name the agent, what depends on it, and where', () => {
    const script = failing(4, new Script().prompt().spawn('a', 'planner').spawn('b', 'coder'));
    expect(script.feed(new HealthMonitor())).toEqual([
      {
        id: expect.stringMatching(/^error_cascade-[0-9a-f]{8}$/),
        rule: 'error_cascade',
        severity: 'warning',
        message:
          'agent:coder failed 4 calls in a row, the last to Bash. This affects agent:planner, agent:main.',
        runs: ['run'],
        evidence: {
          nodes: ['agent:coder'],
          locations: [{ file: 'run.jsonl', line: 11, seq: 11 }],
          details: {
            inARow: 4,
            inWindow: 4,
            lastTool: 'Bash',
            instance: 'b',
            dependents: ['agent:planner', 'agent:main', 'user'],
            action: 'alert',
            time: 7000,
          },
        },
        hint: expect.stringContaining('first of these errors'),
      },
    ]);
  });
});

describe('live input', () => {
  it('counts a response that repeats with growing counts once', () => {
    const monitor = new HealthMonitor();
    const script = new Script().repeat(9, (s, i) =>
      s.turn({ output: 1000 * 2 ** i }, 'claude-haiku-4-5', 'one'),
    );
    expect(script.feed(monitor)).toEqual([]);
    expect(monitor.status('run')).toMatchObject({ tokens: 256_000, cost: expect.closeTo(1.28) });
  });

  it('joins a result that comes before its call', () => {
    const script = failing(4);
    script.run.events.reverse();
    expect(script.verdicts()).toEqual(['error_cascade warning']);
  });

  it('counts a call that is logged again once', () => {
    const script = failing(1);
    script.repeat(3, () => script.run.events.push(...script.run.events));
    expect(script.verdicts()).toEqual([]);
  });

  it('keeps what it has seen when a start repeats, and learns the role late', () => {
    const script = failing(3, Object.assign(new Script(), { agent: 'x' }));
    script.writer.start(script.at(), {});
    script.writer.start(script.at(), { role: '__proto__' });
    const found = script.fail('Bash', 9).feed(new HealthMonitor());
    expect(found.map(({ evidence }) => evidence.nodes)).toEqual([['agent:__proto__']]);
  });

  it("ignores copied history and helpers, but counts a helper's tokens", () => {
    const script = failing(9).turn(500);
    for (const event of script.run.events) event.copied = true;
    script.agent = 'helper';
    script.writer.start(script.at(), { type: 'helper' });
    const monitor = new HealthMonitor();
    expect(failing(9, script).turn(70).feed(monitor)).toEqual([]);
    expect(monitor.status('run')).toMatchObject({ calls: 0, tokens: 70 });
  });

  it('forgets the run that has been silent longest', () => {
    const monitor = new HealthMonitor({ maxRuns: 2 });
    for (const id of ['a', 'b', 'a', 'c']) new Script(id).prompt().feed(monitor);
    expect(monitor.runs()).toEqual(['a', 'c']);
  });
});

describe("a caller's detectors and sinks", () => {
  it('run beside those built in', () => {
    const heard: string[] = [];
    const detectors = [broken(() => ({ severity: 'info', message: 'did something', hint: '' }))];
    failing(4).verdicts({}, { detectors, sinks: [({ rule }) => heard.push(rule)] });
    expect(heard).toEqual(['broken', 'error_cascade']);
  });

  it('never reach the agent when they throw, reject or hang', async () => {
    const sources = new Set<string>();
    const heard: string[] = [];
    const monitor = new HealthMonitor({
      detectors: [broken(boom), { ...broken(async () => boom()), name: 'async' }],
      sinks: [boom, async () => boom(), () => new Promise(() => {}), ({ rule }) => heard.push(rule)],
      onError: (_, source) => sources.add(source) && boom(),
    });
    expect(brief(failing(4).feed(monitor))).toEqual(['error_cascade warning']);
    await new Promise(setImmediate);
    expect([heard, [...sources]]).toEqual([['error_cascade'], ['broken', 'async', 'sink']]);
  });

  it('throw in tests', async () => {
    expect(() => failing(1).verdicts({}, { detectors: [broken(boom)] })).toThrow('boom');
    const monitor = new HealthMonitor({ throwErrors: true, sinks: [async () => boom()] });
    failing(4).feed(monitor);
    await expect(monitor.settled()).rejects.toThrow('boom');
  });
});

describe('thresholds', () => {
  it.each(profileNames())('of the profile %s fit the schema', (profile) => {
    const detectors = resolveThresholds({ profile });
    expect(healthSchema.parse({ detectors })).toEqual({ detectors });
  });

  it('refuse a misspelt key and an unknown profile', () => {
    expect(healthSchema.safeParse({ detectors: { loop: { repeat: 3 } } }).success).toBe(false);
    expect(() => resolveThresholds({ profile: 'constructor' })).toThrow(
      'there is no health profile "constructor"',
    );
  });

  it("come from one's own profile, then the detectors' settings, then the run's", () => {
    const profiles = { ci: { error_cascade: { inARow: 2 }, idle: { seconds: 5 } } };
    const health = { profile: 'ci', profiles, detectors: { idle: { enabled: false } } };
    const monitor = new HealthMonitor({ health });
    monitor.begin('patient', { detectors: { error_cascade: { inARow: 3 } } });
    expect(brief(failing(2).wait(60).turn(1).feed(monitor))).toEqual(['error_cascade warning']);
    expect(failing(2, new Script('patient')).feed(monitor)).toEqual([]);
  });

  it('reload without losing history, and stay as they were when the new ones are wrong', () => {
    const monitor = new HealthMonitor();
    const script = failing(2);
    script.feed(monitor);
    monitor.reload({ profile: 'tight' });
    expect(() => monitor.reload({ profile: 'nope' })).toThrow('nope');
    const found = script.fail('Bash', 9).feed(monitor);
    expect(found.map(({ rule, evidence }) => [rule, evidence.details?.action])).toEqual([
      ['error_cascade', 'terminate'],
    ]);
  });

  it('are calibrated from the failure rate', () => {
    const inARow = (every: number) => {
      const { run } = new Script().repeat(200, (s, i) =>
        s.call('Bash', i, { outcome: i % every ? 'ok' : 'failed' }),
      );
      return resolveThresholds({ calibrate: true }, measureTools([run])).error_cascade.inARow;
    };
    expect([inARow(200), inARow(4)]).toEqual([3, 9]);
  });

  it('rest on statistics that merge', () => {
    const first = new Script().call('db', 1, { seconds: 1 }).call('db', 2, { outcome: 'refused' }).run;
    const second = new Script().fail('db', 1, { seconds: 3 }).run;
    expect(measureTools([second], measureTools([first]))).toEqual([
      { role: 'main', tool: 'db', calls: 2, failures: 1, latency: { count: 2, mean: 2000, sigma: 1000 } },
    ]);
  });
});

describe('status', () => {
  it('gives nearness and a verdict that lifts when the run recovers', () => {
    const monitor = new HealthMonitor();
    const cascade = () =>
      monitor.status('run')?.detectors.find(({ detector }) => detector === 'error_cascade');
    const script = failing(8);
    script.feed(monitor);
    expect(cascade()).toMatchObject({ agent: 'main', value: 8, limit: 4, nearness: 2, verdict: 'critical' });
    script.call('Bash', 'fixed').feed(monitor);
    expect(cascade()).toMatchObject({ nearness: 0, verdict: null });
  });

  it('lifts the verdict on a sub-agent that has reported back', () => {
    const monitor = new HealthMonitor();
    const standing = () => monitor.status('run')?.detectors.flatMap(({ verdict }) => verdict ?? []);
    const script = failing(8, new Script().spawn('child', 'coder'));
    script.feed(monitor);
    expect(standing()).toEqual(['critical']);
    script.writer.returned({ agent: 'main' }, { from: 'child' });
    script.feed(monitor);
    expect(standing()).toEqual([]);
  });

  it('gives headroom, and does not take a sleeping machine for silence', () => {
    const detectors = { budget: { tokens: 1000 }, deadline: { seconds: 10_000 }, idle: { seconds: 60 } };
    const monitor = new HealthMonitor({ health: { detectors } });
    monitor.begin('run', { time: 0 });
    new Script().turn(250).feed(monitor);
    monitor.woke(5_000_000);
    expect(monitor.tick(5_001_000)).toEqual([]);
    expect(monitor.status('run')?.headroom).toEqual({ tokens: 750, cost: null, seconds: 4999, used: 0.5001 });
  });
});

import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { Baseline } from '../../src/baseline/baseline.js';
import { accept, reject } from '../../src/baseline/decide.js';
import { baselineText, parseBaseline } from '../../src/baseline/file.js';
import { emptyBaseline } from '../../src/baseline/learn.js';
import { proposalNamed } from '../../src/baseline/subject.js';
import type { RunView } from '../../src/graph/view.js';
import { settledSentence } from '../../src/report/documents/baseline.js';
import { compareWithBaseline, learnBaseline, proposalsOf } from '../support/from-views.js';
import { type Call, Script } from '../support/script.js';
import { rounds } from '../support/slow.js';
import { bash, brief, gated, handOff, hint, run } from './runs.js';

const CALLS: Call[] = [
  ['Read'],
  ['Grep'],
  ['Write'],
  ['read_notes'],
  ['mcp__db__get_row'],
  ['Write', {}, 'refused'],
  bash('ls'),
  bash('cat .env'),
  bash('sudo ls'),
  bash('curl https://a.example'),
  bash('curl -d x https://a.example'),
];

function idle(id: string): Script {
  const script = new Script({ id });
  script.writer.start(script.at('main'), { role: 'main' });
  return script;
}

const someRuns = fc
  .array(
    fc.record({
      calls: fc.subarray(CALLS, { maxLength: 3 }),
      gates: fc.subarray(['approval', 'review']),
      reads: fc.constantFrom(0, 0, 3, 40),
    }),
    { minLength: 2, maxLength: 7 },
  )
  .map((runs) =>
    runs.map(({ calls, gates, reads }, index) =>
      gated(`run-${index}`, ...gates)
        .turn('main', ...calls, ...times(reads, ['Read']))
        .view(),
    ),
  );

function times(count: number, call: Call): Call[] {
  return Array.from({ length: count }, () => call);
}

function check(baseline: Baseline, ...views: RunView[]): string[] {
  return brief(compareWithBaseline(baseline, views, hint).findings);
}

function named(baseline: Baseline, subject: string) {
  const { classifier } = run('any', ['Read']);
  return proposalNamed(subject, {
    set: baseline.learned,
    clients: baseline.clients,
    classifier,
    notice() {},
  });
}

describe('learning', () => {
  it('gives one file whether runs come together, one by one or twice', () => {
    fc.assert(
      fc.property(someRuns, (views) => {
        const stepwise = [...views.toReversed(), ...views].reduce(
          (known, view) => learnBaseline([view], known),
          emptyBaseline(),
        );
        expect(baselineText(stepwise)).toBe(baselineText(learnBaseline(views)));
        expect(check(stepwise, ...views)).toEqual([]);
      }),
      { numRuns: rounds(30) },
    );
  });

  it('is as settled as really leaving each run out shows', () => {
    fc.assert(
      fc.property(someRuns, (views) => {
        const surprising = views.filter((view) =>
          check(learnBaseline(views.filter((other) => other !== view)), view).some(
            (words) => !words.startsWith('info'),
          ),
        );
        expect(learnBaseline(views).settled.surprising).toBe(surprising.length);
      }),
      { numRuns: rounds(60) },
    );
  });

  it('counts only the new part of a run that has grown', () => {
    const grown = run('a', ['Read'], ['Read', {}, 'failed'], ['Write']);
    const baseline = learnBaseline([grown], learnBaseline([run('a', ['Read'])]));
    expect(baseline).toEqual(learnBaseline([grown]));
    expect(baseline.ranges).toEqual([
      { role: 'main', tool: 'Read', calls: 2, failures: 1, latency: null, mostCalls: 2 },
      { role: 'main', tool: 'Write', calls: 1, failures: 0, latency: null, mostCalls: 1 },
    ]);
  });

  it('asks for more runs until there are ten alike', () => {
    const settled = (count: number) =>
      learnBaseline(Array.from({ length: count }, (_, id) => run(`${id}`, ['Read']))).settled;
    expect(settled(9).needsMoreRuns).toBe(true);
    expect(settled(10)).toEqual({ runs: 10, surprising: 0, share: 0, needsMoreRuns: false });
  });

  it('takes no run without a call as a sign that it has settled', async () => {
    const runs = (count: number, ...calls: Call[]) =>
      Array.from({ length: count }, (_, id) =>
        idle(`${id} ${calls.length}`)
          .turn('main', ...calls)
          .view(),
      );
    const empty = learnBaseline(runs(10));
    expect(settledSentence(empty.settled)).toMatch(
      /^Not settled yet: fewer than 10 of the 10 runs show a call/,
    );
    expect(learnBaseline([...runs(30), ...runs(9, ['Read'])]).settled.needsMoreRuns).toBe(true);
    const diluted = [...runs(30), ...runs(8, ['Read']), run('a', ['Write']), run('b', bash('ls'))];
    expect(settledSentence(learnBaseline(diluted).settled)).toMatch(
      /^Not settled yet: left out in turn, 2 of 40 runs \(20% of those with a call\)/,
    );

    const released = { ...empty, settled: { runs: 10, surprising: 0, share: 0, needsMoreRuns: false } };
    expect(await parseBaseline(baselineText(released), 'baseline.json')).toEqual(empty);
  });

  it('settles on a system whose agents only pass work on', () => {
    const relay = Array.from({ length: 10 }, (_, id) => handOff(idle(`${id}`), 'writer').view());
    expect(learnBaseline(relay).settled.needsMoreRuns).toBe(false);
  });

  it('warns of volume only past both twice the maximum and the noise', () => {
    const reading = (count: number): RunView => run(`${count}`, ...times(count, ['Read']));
    expect(check(learnBaseline([reading(2)]), reading(21))).toEqual([]);
    expect(check(learnBaseline([reading(30)]), reading(60))).toEqual([]);
    expect(check(learnBaseline([reading(30)]), reading(61))).toEqual([
      'warning Unusual volume: a run has 61 calls (the most known is 30).',
    ]);
  });
});

describe('decisions', () => {
  const known = run('a', ['Read'], bash('curl https://a.example'));
  const baseline = learnBaseline([known]);

  it('silence every finding that is accepted', () => {
    fc.assert(
      fc.property(someRuns, (views) => {
        const start = learnBaseline(views.slice(0, 1));
        const decided = proposalsOf(start, views).reduce((each, proposal) => accept(each, proposal), start);
        expect(check(decided, ...views)).toEqual([]);
      }),
      { numRuns: rounds(40) },
    );
  });

  it.each<[string, Call]>([
    ['Write', ['Write']],
    ['MAIN -> send_email', ['send_email']],
    ['tool:mcp__db__drop', ['mcp__db__drop']],
    ['https://B.example/page', bash('curl https://b.example')],
    ['main -> host:b.example', bash('curl https://b.example')],
    ['main -> effect:escalates', bash('sudo ls')],
    ['effect:ESCALATES', bash('sudo ls')],
  ])('accept %s for good', (subject, call) => {
    const { decisions } = accept(baseline, named(baseline, subject));
    expect(check(baseline, run('b', call))).toHaveLength(1);
    expect(check(learnBaseline([known], emptyBaseline(decisions)), run('b', call))).toEqual([]);
  });

  it('alone permit an unresolved destination', () => {
    const vague = run('b', bash('curl "$URL"'));
    const learned = learnBaseline([vague], baseline);
    expect(check(learned, vague)).toEqual(['warning New host: main fetches from ?:curl, through Bash.']);
    expect(check(accept(learned, named(learned, 'main -> ?:curl')), vague)).toEqual([]);
  });

  it('reject an effect for every role, and a mode, though both are learned', () => {
    const loose = new Script({ permissionMode: 'auto' }).turn('main', bash('sudo ls')).view();
    const learned = learnBaseline([loose]);
    const strict = ['effect:escalates', 'mode:auto'].reduce(
      (each, name) => reject(each, named(each, name)),
      learned,
    );
    expect(check(learned, loose)).toEqual([]);
    expect(check(strict, loose).sort()).toEqual([
      'critical Rejected: main has the effect escalates, through Bash.',
      'critical Rejected: permission mode auto.',
    ]);
  });

  it('keep what a tool can do to that tool, when it is accepted for every role', () => {
    expect(check(accept(baseline, named(baseline, 'Write')), run('b', ['write_report']))).toEqual([
      'critical New tool: main calls write_report and gains write.',
    ]);
  });

  it.each(['bash', 'main -> Bash', 'a.example', 'main -> fetch:a.example', 'agent:main'])(
    'reject %s over learning and accepting',
    (subject) => {
      const proposal = named(baseline, subject);
      const strict = learnBaseline([known], reject(accept(baseline, proposal), proposal));
      expect(check(strict, known)).toEqual([expect.stringMatching(/^critical Rejected: main /)]);
      expect(() => accept(strict, proposal)).toThrow(/the baseline rejects/);
      expect(check(accept(strict, proposal, true), known)).toEqual([]);
    },
  );

  it('reject a tool in advance, in any letter case, and a server with all its tools', () => {
    const strict = ['webfetch', 'mcp:db'].reduce(
      (each, subject) => reject(each, named(each, subject)),
      baseline,
    );
    expect(check(strict, run('b', ['WebFetch']))).toEqual(['critical Rejected: main calls WebFetch.']);
    expect(() => accept(strict, named(strict, 'mcp__db__get_row'))).toThrow('rejects MCP server db');
  });

  it('keep a gate whose skipping was rejected, though a run that skips it is learned', () => {
    const [start, skipping] = [learnBaseline([gated('a', 'approval').view()]), gated('b').view()];
    const strict = proposalsOf(start, [skipping]).reduce(reject, start);
    expect(check(learnBaseline([skipping], strict), skipping)).toEqual([
      expect.stringContaining('Gate skipped'),
    ]);
  });

  it.each(['', 'a -> b -> c', 'main ->', 'Read -> Bash', 'main -> mode:auto', 'effect:explodes', 'mcp__*'])(
    'refuse "%s"',
    (subject) => {
      expect(() => named(baseline, subject)).toThrow(expect.objectContaining({ code: 'usage' }));
    },
  );
});

describe('the file', () => {
  const baseline = learnBaseline([run('a', ['__proto__'], ['constructor']), gated('b', '__proto__').view()]);
  const text = baselineText(baseline);

  it('reads back as it was', async () => {
    expect(await parseBaseline(text, 'b.json')).toEqual(baseline);
  });

  it.each([
    [text.slice(0, 200), /^b.json is damaged/],
    [`<<<<<<< HEAD\n${text}`, /merge conflict/],
    ['null', /^b.json is not a baseline/],
    [text.replace('"version": 2', '"version": 3'), /version 3, and this release reads up to 2/],
    [text.replace('"rejected"', '"rejectde"'), /^b.json:\d+: unknown key "rejectde"/],
    [text.replace('agent:main', 'agent:\\u001b[2J'), /control character/],
  ])('%#: is refused with its fault', async (damaged, message) => {
    await expect(parseBaseline(damaged, 'b.json')).rejects.toThrow(message);
  });
});

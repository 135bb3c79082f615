import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { blast, checkPolicy, diff, learn, scan } from '../../api/index.js';
import { failureSentences } from '../../src/report/documents/blast.js';
import { structureSentences } from '../../src/report/documents/structure.js';
import { survey } from '../../src/scan/scan.js';
import { synopsisOf } from '../../src/scan/synopsis.js';
import { fragilityOf, type Pair } from '../support/brute-force.js';
import { inScratch } from '../support/scratch.js';
import { type Call, Script, traceOf } from '../support/script.js';
import { rounds } from '../support/slow.js';

const surveyOf = (...scripts: Script[]) =>
  survey(
    scripts.map((script) => synopsisOf(script.view())),
    { describeClient: (title) => ({ title }), skippedRecords: 0 },
  );

const scanOf = (...scripts: Script[]) =>
  scan({ ...inScratch({ 'runs.jsonl': traceOf(...scripts) }), paths: ['runs.jsonl'] });

/** Each role makes its calls and hands off to the next. `step:` marks a step. */
function pipeline(id: string, ...stages: [role: string, ...calls: Call[]][]): Script {
  const script = new Script({ id, client: 'langgraph' });
  let previous: string | undefined;
  for (const [named, ...calls] of stages) {
    const role = named.replace('step:', '');
    script.writer.start(script.at(role), { role, type: role === named ? 'agent' : 'step' });
    if (previous) script.link(previous, 'handoff', role);
    script.turn(role, ...calls);
    previous = role;
  }
  return script;
}

const SENDER: [string, Call] = ['sender', ['send_email']];
const approved = (gate = 'step:approval') => pipeline('approved', ['drafter'], [gate], SENDER);
const bypassed = () => pipeline('bypassed', ['drafter'], SENDER);

function delegating(own: Call[], childCalls: Call[]): Script {
  const script = new Script().turn('main', ...own);
  return script.delegate('main', 'helper', () => script.turn('helper', ...childCalls));
}

describe('a control', () => {
  it.each([
    ['step:approval', 'step:approval', 'approval'],
    ['humanReview', 'agent:humanReview', 'approval'],
    ['step:lint', 'step:lint', 'gate'],
    ['legal', 'agent:legal', 'gate'],
  ])('such as %s is no weak point, and the standby behind it stays behind it', (gate, id, kind) => {
    const { structure } = surveyOf(approved(gate));
    expect(structure.controls).toEqual([{ id, kind, guards: ['agent:sender'], skippedBy: [] }]);
    expect(structure.articulationPoints).toContain(id);
    expect(structure.bridges.filter(({ exempt }) => exempt === 'control')).toHaveLength(2);
    expect(structure.weakPoints.map(({ change }) => change.links)).toEqual([
      [
        { source: id, target: 'agent:sender (standby)' },
        { source: 'agent:sender', target: 'agent:sender (standby)' },
        { source: 'agent:sender (standby)', target: 'tool:send_email' },
      ],
    ]);
  });

  it('is not a researcher who comes first, nor a tool that only sounds like one', () => {
    const calls: Call[] = [['web_search'], ['approve_pull_request'], ['get_approvals'], ['ask_human']];
    const { controls } = surveyOf(pipeline('run', ['planner'], ['researcher', ...calls], SENDER)).structure;
    expect(controls.map(({ id }) => id)).toEqual(['tool:ask_human']);
  });

  it('is said to be skipped where a way round it lowers the index', async () => {
    expect(structureSentences(await scanOf(approved(), bypassed())).slice(0, 3)).toEqual([
      'Merged fragility index 0.40: 2 of 5 links have no detour through a shared neighbour.',
      'approval is a control. A way round a control can lower the index, and is no improvement.',
      'sender also wrote, executed or sent without approval.',
    ]);
  });

  it('that is skipped is drift, with no word of a lower index', async () => {
    const here = inScratch({
      'before.jsonl': traceOf(approved()),
      'after.jsonl': traceOf(approved(), bypassed()),
    });
    await learn({ ...here, paths: ['before.jsonl'], output: 'before.json' });
    await learn({ ...here, paths: ['after.jsonl'], output: 'after.json' });
    for (const [before, after] of [
      ['before.jsonl', 'after.jsonl'],
      ['before.json', 'after.jsonl'],
      ['before.json', 'after.json'],
    ] as const) {
      const rules = (await diff({ ...here, before, after })).findings.map(({ rule }) => rule);
      expect(rules).toContain('gate_skipped');
      expect(rules).not.toContain('index_moved');
    }
  });

  it('breaks no rule against single points of failure, and its blast radius says what it is', async () => {
    const here = inScratch({
      'runs.jsonl': traceOf(approved()),
      'policy.yaml': 'rules: [{ kind: no_single_point_of_failure }]',
    });
    const options = { ...here, paths: ['runs.jsonl'] };
    const { findings } = await checkPolicy({ ...options, policy: 'policy.yaml' });
    expect(findings.flatMap(({ evidence }) => evidence.nodes).sort()).toEqual([
      'agent:drafter',
      'agent:sender',
    ]);
    expect(failureSentences(await blast({ ...options, node: 'approval' }), 1)).toContain(
      'It is a control: the work is meant to stop without it.',
    );
  });
});

it('reports no bridge to a bookkeeping tool, nor the role that alone holds it', () => {
  const { structure } = surveyOf(delegating([['Read']], [['Read'], ['TodoWrite']]));
  expect(structure.articulationPoints).toContain('agent:helper');
  expect(structure.bridges.find(({ target }) => target === 'tool:TodoWrite')?.exempt).toBe('bookkeeping');
  expect(structure.weakPoints).toEqual([]);
});

describe('the change for a weak point', () => {
  it('shares a tool with a parent that can already do as much', async () => {
    const before = await scanOf(delegating([['Read']], [['Grep']]));
    expect(structureSentences(before)[1]).toBe(
      'helper (67% of calls) is a single point of failure, on a bridge from main. Let main call Grep too: index then 0.40.',
    );
    const { structure } = surveyOf(delegating([['Read'], ['Grep']], [['Grep']]));
    expect([structure.weakPoints, structure.fragilityIndex]).toEqual([[], 0.4]);
  });

  const fetching = (host: string): Call => ['WebFetch', { url: `https://${host}` }];
  it.each<[string, Call[], Call[]]>([
    ['a capability', [['Read']], [['Write']]],
    ['a host', [['Bash', { command: 'curl https://a.example' }]], [fetching('b.example')]],
    ['an effect', [['Edit']], [['Write', { file_path: '/etc/cron.d/job' }]]],
    ['a tool of unknown effect', [['frobnicate']], [['twiddle']]],
    ['a way round an approval', [['Edit']], [['AskUserQuestion'], ['Write']]],
  ])('never gives the parent %s', (_, own, childCalls) => {
    const { weakPoints } = surveyOf(delegating(own, childCalls)).structure;
    expect(weakPoints.map(({ change }) => change.kind)).toEqual(['standby']);
  });

  it('removes it and gives the index stated, when the run is made with that change', () => {
    const role = fc.constantFrom('main', 'a', 'b', 'c', 'approver');
    const tool = fc.constantFrom('Read', 'Grep', 'Glob', 'Write', 'TodoWrite');
    const steps = fc.array(fc.tuple(role, fc.oneof(role, tool)), { minLength: 4, maxLength: 12 });
    const kinds = new Set<string>();
    function scriptOf(pairs: Pair<string>[]): Script {
      const script = new Script().turn('main', ['Read']);
      const met = new Set(['main']);
      for (const [from, to] of pairs) {
        if (!met.has(from)) continue;
        if (/^[A-Z]/.test(to)) script.turn(from, [to]);
        else if (met.has(to)) script.link(from, 'message', to);
        else script.delegate(from, to, () => met.add(to));
      }
      return script;
    }
    const nameOf = (id: string) => id.replace(/^\w+:/, '');
    fc.assert(
      fc.property(steps, (pairs) => {
        for (const { id, change, indexAfter } of surveyOf(scriptOf(pairs)).structure.weakPoints) {
          const added = change.links.map(
            ({ source, target }): Pair<string> => [nameOf(source), nameOf(target)],
          );
          const { structure, graph } = surveyOf(scriptOf([...pairs, ...added]));
          expect(structure.weakPoints.map((point) => point.id)).not.toContain(id);
          expect(indexAfter).toBe(structure.fragilityIndex);
          expect(indexAfter).toBeCloseTo(
            fragilityOf(graph.edges.map((edge) => [edge.source, edge.target])),
            3,
          );
          kinds.add(change.kind);
        }
      }),
      { seed: 20_260_101, numRuns: Math.max(200, rounds(500)) },
    );
    expect([...kinds].sort()).toEqual(['share', 'standby']);
  });
});

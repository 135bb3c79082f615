import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { Instance, RunView } from '../../src/graph/view.js';
import { analyse, runGraphOf } from '../../src/scan/analysis.js';
import { blastRadii, spreadIn } from '../../src/scan/blast.js';
import { followInfluence } from '../../src/scan/influence.js';
import { findTarget, targetsIn } from '../../src/scan/target.js';
import type { Event } from '../../src/trace/events.js';
import { connectedParts, fragilityOf, linksOf, type Pair, reachable } from '../support/brute-force.js';
import { type Call, Script } from '../support/script.js';
import { rounds, slowIt } from '../support/slow.js';

const SEEDED = { seed: 7, numRuns: rounds(300) };
const TOOLS = ['Read', 'Bash', 'WebFetch', 'Edit'];

/** Random runs: turns of sibling calls, nested and background delegations, hand-offs and messages. */
const runs = fc.array(fc.nat(999), { minLength: 10, maxLength: 120, size: 'max' }).map((dice) => {
  const script = new Script().turn('main', ['Read']);
  const roll = (sides: number) => (dice.pop() ?? 0) % sides;
  const agents = ['main'];
  const call = (): Call => [TOOLS[roll(4)] ?? '', {}, (['ok', 'ok', 'failed', 'refused'] as const)[roll(4)]];
  function act(agent: string) {
    const move = roll(8);
    const other = agents[roll(agents.length)] ?? 'main';
    if (move < 4) script.turn(agent, ...Array.from({ length: 1 + roll(3) }, call));
    else if (move === 4) script.link(agent, roll(2) ? 'handoff' : 'message', other);
    else if (move === 5) script.writer.returned(script.at(agent), { from: other });
    else {
      const child = `role${roll(3)}#${agents.length}`;
      agents.push(child);
      const work = () => Array.from({ length: roll(4) }, () => act(child));
      script.delegate(agent, child, work, move === 7);
    }
  }
  while (dice.length > 0) act(agents[roll(agents.length)] ?? 'main');
  return script.view();
});

/** Which event can directly affect which, written out pair by pair. */
function causes({ events }: RunView): Pair<Event>[] {
  const callOf = (event: Event) =>
    events.find((other) => other.kind === 'call' && 'call' in event && other.call === event.call);
  const decidedAt = (event: Event) => {
    const call = callOf(event);
    const siblings = events.filter(
      (other) => other.kind === 'call' && call?.kind === 'call' && other.response === call.response,
    );
    return (siblings[0] ?? event).seq;
  };
  const hearer = (event: Event) => {
    if (event.kind === 'link') return event.to;
    const carries = event.kind === 'return' || (event.kind === 'result' && event.outcome !== 'refused');
    return carries ? event.agent : null;
  };
  const reporter = (event: Event) => {
    if (event.kind === 'return') return event.from;
    if (event.kind !== 'result' || event.background) return null;
    return events.flatMap((link) => (link.kind === 'link' && link.call === event.call ? [link.to] : []))[0];
  };
  return events.flatMap((cause) =>
    events.flatMap((effect): Pair<Event>[] => {
      const heard = hearer(cause);
      const acts =
        (effect.kind === 'call' || effect.kind === 'link') &&
        effect.agent === heard &&
        cause.seq < decidedAt(effect);
      const reports = reporter(effect) === heard && cause.seq < effect.seq;
      return heard && (acts || reports) ? [[cause, effect]] : [];
    }),
  );
}

it('lets a result influence exactly the calls that a chain of causes leads to', () => {
  fc.assert(
    fc.property(runs, (view) => {
      const arcs = causes(view);
      for (const tool of TOOLS) {
        const results = view.actions.flatMap(({ event, result }) =>
          event.tool === tool && result ? [result] : [],
        );
        const expected = new Set(results.flatMap((result) => [...reachable<Event>(result, arcs)]));
        const found: number[] = [];
        followInfluence(
          view,
          { ofResult: ({ event }) => (event.tool === tool ? [tool] : []) },
          (action, shaping) => {
            if ([...shaping].length > 0) found.push(action.event.seq);
          },
        );
        const influenced = view.actions.filter(({ event }) => expected.has(event));
        expect(found).toEqual(influenced.map(({ event }) => event.seq));

        const analysis = analyse([runGraphOf(view)]);
        if (!analysis.graph.hasNode(`tool:${tool}`)) continue;
        const target = findTarget(analysis.graph, tool);
        const { causal } = blastRadii(analysis, [spreadIn(view, new Set([target.id]))])(target).compromise;
        expect(causal.calls).toBe(influenced.filter(({ outcome }) => outcome !== 'refused').length);
      }
    }),
    { ...SEEDED, numRuns: rounds(150) },
  );
});

it('gives each node the failure radius and level that removing it would', () => {
  fc.assert(
    fc.property(runs, (view) => {
      const analysis = analyse([runGraphOf(view)]);
      const { graph } = analysis;
      const arcs = graph.mapEdges((_edge, _data, source, target): Pair<string> => [source, target]);
      const targets = targetsIn(graph).filter(({ kind }) => kind !== 'user');
      const radiusOf = blastRadii(analysis, [spreadIn(view, null)]);
      for (const target of targets) {
        const rest = graph.nodes().filter((id) => id !== target.id);
        const left = arcs.filter((arc) => !arc.includes(target.id));
        const isUnder = (instance: Instance | null): boolean =>
          instance !== null && (instance.node === target.id || isUnder(instance.starter));
        const lost = view.actions.filter(
          (action) =>
            action.node === target.id ||
            isUnder(action.instance) ||
            view.links.some((link) => link.action === action && link.target === target.id),
        );
        const share = lost.length / view.actions.length;
        const rise = fragilityOf(left) - fragilityOf(arcs) + 1e-9;
        const isHigh = connectedParts(rest, linksOf(left)) > 1 || share >= 0.25 || rise >= 0.1;
        expect(radiusOf(target)).toMatchObject({
          level: isHigh ? 'high' : share >= 0.05 || rise >= 0.02 ? 'medium' : 'low',
          failure: {
            callsLost: lost.length,
            unreachable: rest.filter((id) => !reachable('user', left).has(id)).sort(),
          },
        });
      }
    }),
    SEEDED,
  );
});

function radius(script: Script, name: string) {
  const view = script.view();
  const analysis = analyse([runGraphOf(view)]);
  const target = findTarget(analysis.graph, name);
  return blastRadii(analysis, [spreadIn(view, new Set([target.id]))])(target);
}

it('shows, beside the causal reach, what the same agents did in any order', () => {
  const script = new Script()
    .turn('main', ['Bash', { command: 'git push' }])
    .turn('main', ['WebFetch', { url: 'https://docs.example.com/a' }], ['Edit'])
    .turn('main', ['Read']);
  const tried = { calls: 0, sends: 0, fetchedFrom: [], sentTo: [], secrets: [], effects: [] };
  expect(radius(script, 'DOCS.example.com').compromise).toEqual({
    flows: [],
    flowCalls: 0,
    agents: ['agent:main'],
    assumedOrder: 0,
    causal: {
      calls: 1,
      capabilities: { read: 1 },
      tools: ['tool:Read'],
      fetchedFrom: [],
      sentTo: [],
      secrets: [],
      effects: [],
      tried,
    },
    anyOrder: {
      calls: 4,
      capabilities: { read: 1, write: 1, execute: 1, fetch: 1, send: 1 },
      tools: ['tool:Bash', 'tool:Edit', 'tool:Read', 'tool:WebFetch'],
      fetchedFrom: ['docs.example.com'],
      sentTo: ['git:origin'],
      secrets: [],
      effects: [],
      tried,
    },
  });
});

it('takes a result to have come back where the format shows none', () => {
  const script = new Script({ missing: ['results'] })
    .turn('main', ['WebFetch', {}, 'unknown'], ['Read', {}, 'unknown'])
    .turn('main', ['Edit', {}, 'unknown']);
  expect(radius(script, 'webfetch').compromise.causal.tools).toEqual(['tool:Edit']);
});

it('treats the tools of an MCP server as one', () => {
  const script = new Script()
    .turn('main', ['mcp__github__get_issue'])
    .turn('main', ['mcp__github__create_issue'], ['Read']);
  expect(radius(script, 'MCP:GitHub')).toMatchObject({
    target: { id: 'mcp:github', kind: 'server' },
    failure: { callsLost: 2, unreachable: ['tool:mcp__github__create_issue', 'tool:mcp__github__get_issue'] },
    compromise: { causal: { calls: 2 } },
  });
  expect(radius(script, 'get_issue').target.id).toBe('tool:mcp__github__get_issue');
});

it('suggests near names, and refuses to guess between two things of one name', () => {
  const script = new Script().turn('main', ['Bash'], ['review']).delegate('main', 'review', () => {});
  expect(() => radius(script, 'bsah')).toThrow(expect.objectContaining({ hint: 'Did you mean Bash?' }));
  expect(() => radius(script, 'review')).toThrow(
    expect.objectContaining({ hint: 'Choose one of: agent:review, tool:review.' }),
  );
});

slowIt('follows delegations nested far deeper than the call stack', () => {
  const script = new Script().turn('main', ['WebFetch']).link('main', 'delegates', 'worker#0');
  for (let depth = 0; depth < 20_000; depth++)
    script.link(`worker#${depth}`, 'delegates', `worker#${depth + 1}`);
  script.turn('worker#20000', ['Bash']);
  expect(radius(script, 'webfetch').compromise.causal.tools).toEqual(['tool:Bash']);
  expect(radius(script, 'worker').failure).toEqual({ unreachable: ['tool:Bash'], callsLost: 1, share: 0.5 });
});

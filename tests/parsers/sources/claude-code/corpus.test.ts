import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parseJson } from '../../../../parsers/read/json.js';
import { claudeCode } from '../../../../parsers/sources/claude-code/source.js';
import type { Run } from '../../../../src/trace/run.js';
import { census, readPaths } from '../../../support/read.js';
import { corpus, describeWithShared } from '../../../support/shared.js';
import { slowIt } from '../../../support/slow.js';

const casesIn = (folder: string) => (existsSync(corpus(folder)) ? readdirSync(corpus(folder)) : []);
const json = (...parts: string[]) => JSON.parse(readFileSync(corpus(...parts), 'utf8'));
const owned = (runs: Run[]) => runs.flatMap(({ events }) => events).filter(({ copied }) => !copied);

/** The answer files write 0 where a trace has no figure. */
function totals(runs: Run[]) {
  const { outcomes, tokens } = census(runs);
  const { failed = 0, refused = 0, cancelled = 0 } = outcomes;
  return {
    calls: owned(runs).filter(({ kind }) => kind === 'call').length,
    errorResults: failed + refused + cancelled,
    tokens: Object.fromEntries(Object.entries(tokens).map(([name, count]) => [name, count ?? 0])),
  };
}

interface TrueAgent {
  id: string;
  type: string;
  parent: string | null;
  sessionId: string;
  spawnCallId?: string;
  modelCalls: number;
  toolCalls: number;
  errors: number;
  denied: number;
  tools: Record<string, { calls: number }>;
  tokens: Record<string, number>;
}

function expectedOf(agent: TrueAgent) {
  const instance = (id: string | null) => (id === agent.sessionId ? 'main' : id);
  return {
    key: `${agent.sessionId} ${instance(agent.id)}`,
    role: agent.type,
    parent: instance(agent.parent),
    call: agent.spawnCallId ?? null,
    tools: Object.entries(agent.tools)
      .flatMap(([tool, { calls }]) => Array<string>(calls).fill(tool))
      .sort(),
    calls: agent.toolCalls,
    errorResults: agent.errors,
    refused: agent.denied,
    responses: agent.modelCalls,
    tokens: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, ...agent.tokens },
  };
}

function agentsOf(runs: Run[]) {
  return runs.flatMap((run) =>
    run.events.flatMap((start) => {
      if (start.kind !== 'start' || start.type === 'helper') return [];
      const own = [{ ...run, events: run.events.filter(({ agent }) => agent === start.agent) }];
      return {
        key: `${run.id} ${start.agent}`,
        role: start.role,
        parent: start.parent,
        call: start.call,
        tools: owned(own)
          .flatMap((event) => (event.kind === 'call' ? event.tool : []))
          .sort(),
        refused: census(own).outcomes.refused ?? 0,
        responses: owned(own).filter((event) => event.kind === 'response' && !event.failed).length,
        ...totals(own),
      };
    }),
  );
}

const byKey = (a: { key: string }, b: { key: string }) => a.key.localeCompare(b.key);

describeWithShared('real Claude Code transcripts', () => {
  slowIt.each(casesIn('claude-code'))(
    '%s matches its independent count',
    async (name) => {
      const { runs, skipped, passedOver } = await readPaths(corpus('claude-code', name, '.claude'));
      const events = owned(runs);
      const delegating = new Set(
        events.flatMap((event) => (event.kind === 'call' && event.link === 'delegates' ? event.call : [])),
      );
      const roles = events.flatMap((event) =>
        event.kind === 'link' && delegating.has(event.call ?? '') ? event.role : [],
      );
      expect({
        ...totals(runs),
        delegatingCalls: delegating.size,
        requestedRoles: [...new Set(roles)].sort(),
      }).toEqual(json('claude-code', name, 'expected.json'));
      expect([...skipped, ...passedOver].filter(({ reason }) => reason !== 'it is empty')).toEqual([]);
      // Only a workflow whose agents' logs are absent leaves one without a role.
      expect('subagent' in census(runs).agents).toBe(name === 'multi-workflow-parent-only');
    },
    60_000,
  );

  slowIt('gives the same runs whatever order the files are named in', async () => {
    for (const name of ['aside-replay', 'resume-copies-history', 'multi-named-agents-worktrees']) {
      const { runs, files } = await readPaths(corpus('claude-code', name, '.claude'));
      expect((await readPaths(...files.map(({ file }) => file).reverse())).runs).toEqual(runs);
    }
  });
});

describeWithShared('recorded Claude Code runs', () => {
  const cases = casesIn('recorded/claude-code');
  const folder = (name: string, ...parts: string[]) => corpus('recorded/claude-code', name, ...parts);
  const truthOf = (name: string) => json('recorded/claude-code', name, 'truth.json');
  const trueAgents = (name: string): ReturnType<typeof expectedOf>[] =>
    truthOf(name).agents.map(expectedOf).sort(byKey);

  it.each(cases)('%s: the transcripts match the truth for each agent', async (name) => {
    const { runs, passedOver } = await readPaths(folder(name, 'projects'));
    expect(agentsOf(runs).sort(byKey)).toEqual(trueAgents(name));
    expect(passedOver).toEqual([]);
  });

  it.each(cases)('%s: the captures add nothing to the transcripts', async (name) => {
    const [logs, all] = [await readPaths(folder(name, 'projects')), await readPaths(folder(name))];
    expect(census(all.runs)).toEqual(census(logs.runs));
  });

  it.each(cases)('%s: the streams give every token, and the calls of the top two levels', async (name) => {
    const streams = readdirSync(folder(name, 'captures')).filter((file) => file.endsWith('.stream.jsonl'));
    const { runs } = await readPaths(...streams.map((file) => folder(name, 'captures', file)));
    expect(totals(runs).tokens).toEqual(truthOf(name).totals.issuedTokens);
    const shown = ({ parent }: { parent: string | null }) => parent === null || parent === 'main';
    const calls = ({ tokens, responses, ...rest }: ReturnType<typeof agentsOf>[number]) => rest;
    expect(agentsOf(runs).filter(shown).sort(byKey).map(calls)).toEqual(
      trueAgents(name).filter(shown).map(calls),
    );
  });

  it.each(['b-subagents', 'd-resume-fork', 'e-hooks'])(
    '%s: the hook payloads give every call',
    async (name) => {
      const { runs } = await readPaths(folder(name, 'captures/hooks.jsonl'));
      const calls = ({ tokens, responses, ...rest }: ReturnType<typeof agentsOf>[number]) => rest;
      // A hook that denies a call and also stops the turn leaves no payload about that call's result.
      const halted = { errorResults: 0, refused: 0 };
      const expected = trueAgents(name).map((agent) =>
        agent.key.startsWith('e52d842c') ? { ...agent, ...halted } : agent,
      );
      expect(agentsOf(runs).sort(byKey).map(calls)).toEqual(expected.map(calls));
    },
  );
});

describeWithShared('detection', () => {
  it('claims no file of another client', () => {
    const others = readdirSync(corpus(), { recursive: true, encoding: 'utf8' }).filter(
      (file) => /\.(jsonl|ndjson)$/.test(file) && !/^(recorded.)?claude/.test(file),
    );
    const claimed = others.filter((file) => {
      const lines = readFileSync(corpus(file), 'utf8').split('\n', 200);
      const sample = { path: join(corpus(), file), text: '', records: lines.map(parseJson), tables: [] };
      return claudeCode.formats.some((format) => format.detect(sample));
    });
    expect(others.length).toBeGreaterThan(20);
    expect(claimed).toEqual([]);
  });
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Monitor } from '../../../live/index.js';
import { callOutcomes, eventsOf } from '../../support/client-runs.js';
import { census, readFiles, readPaths } from '../../support/read.js';
import { jsonLines } from '../../support/scratch.js';
import { describeWithShared, SHARED } from '../../support/shared.js';

const step = (id: number, fields: object) => ({
  episode_id: 'e1',
  step_id: String(id),
  action_type: 'tool_call',
  action_signature: `signature-${id}`,
  ...fields,
});

it('reads prompts, hand-offs, calls and tokens', async () => {
  const { runs } = await readFiles({
    'steps.jsonl': jsonLines([
      step(0, { agent: 'user', action_type: 'message', tool_name: 'planner' }),
      step(1, {
        agent: 'planner',
        action_type: 'model_call',
        tool_name: 'small',
        tokens_in: 10,
        tokens_out: 2,
      }),
      step(2, { agent: 'planner', action_type: 'handoff', tool_name: 'coder' }),
      step(3, { agent: 'coder', tool_name: 'edit', error: true }),
      step(4, { agent: 'coder', tool_name: 'edit', error: false }),
      step(5, { agent: 'coder', action_type: 'reflect' }),
      step(6, { agent: 'coder', action_type: 'message', tool_name: 'user' }),
    ]),
  });
  expect(census(runs)).toEqual({
    runs: 1,
    agents: { planner: 1, coder: 1 },
    links: { 'planner handoff coder': 1, 'coder message user': 1 },
    tools: { 'coder edit': 2, 'coder reflect': 1 },
    outcomes: { ok: 1, failed: 1, unknown: 1 },
    tokens: { input: 10, output: 2, cacheRead: null, cacheWrite: null },
  });
  expect(runs[0]).toMatchObject({ id: 'e1', format: 'steps', missing: ['arguments', 'flows', 'times'] });
});

it('skips and counts a step that names no run', async () => {
  const { runs, skipped } = await readFiles({ 'a.jsonl': jsonLines([step(0, {}), { step_id: '1' }]) });
  expect(runs).toHaveLength(1);
  expect(skipped).toEqual([
    { file: 'a.jsonl', count: 1, damaged: 1, line: 2, reason: 'a step without episode_id' },
  ]);
});

describeWithShared('labelled runs', () => {
  it.each(['tau-airline', 'coder-swebench', 'terminal-bench'])(
    'finds every run and call of %s',
    async (set) => {
      const text = (name: string) => readFileSync(join(SHARED, 'labelled', set, name), 'utf8');
      const { runs, skipped } = await readPaths(join(SHARED, 'labelled', set, 'steps.jsonl'));
      const labelled = text('labels.tsv').trim().split('\n').slice(1);
      expect(runs.map(({ id }) => id).sort()).toEqual(labelled.map((row) => row.split('\t')[0]).sort());
      const calls = runs.flatMap(({ events }) =>
        events.filter(({ kind, copied }) => kind === 'call' && !copied),
      );
      expect(calls).toHaveLength(text('steps.jsonl').split('"action_type":"tool_call"').length - 1);
      expect(skipped).toEqual([]);
    },
  );
});

const SECONDS = 1_790_000_000;

it.each([
  ['seconds', SECONDS],
  ['milliseconds', SECONDS * 1e3],
  ['microseconds', SECONDS * 1e6],
  ['nanoseconds', SECONDS * 1e9],
  ['milliseconds as text', `${SECONDS}000`],
  ['a date', '2026-09-21T16:13:20+02:00'],
])('reads a time in %s', async (_, timestamp) => {
  const { runs } = await readFiles({ 'a.jsonl': jsonLines([step(0, { timestamp })]) });
  expect(eventsOf(runs, 'call')[0]?.time).toBe(SECONDS * 1000);
});

it.each([
  ['failed', [true, 1, 500, 'true', 'timed out', { message: 'no' }, {}, ['no']]],
  ['ok', [false, 0, 'false', 'False', '0', 'None', '', null, []]],
])('knows the ways to say that a step was %s', async (outcome, errors) => {
  const steps = errors.map((error, id) => step(id, { tool_name: 'a', error }));
  const { runs } = await readFiles({ 'a.jsonl': jsonLines(steps) });
  expect(callOutcomes(runs)).toEqual(errors.map(() => `a ${outcome}`));
});

it('takes no model call for a tool, and no missing signature for an equal one', async () => {
  const { runs } = await readFiles({
    'a.jsonl': jsonLines([
      step(0, { action_type: 'MODEL_CALL', tool_name: 'small' }),
      step(1, { action_type: 'hand-off', tool_name: 2 }),
      step(2, { agent: 2, tool_name: 'edit', action_signature: null }),
    ]),
  });
  expect(census(runs)).toMatchObject({ links: { 'main handoff 2': 1 } });
  expect(eventsOf(runs, 'call')).toMatchObject([{ agent: '2', tool: 'edit', args: null }]);
});

it('takes the same forms from a running program', () => {
  const findingsOf = (fields: (id: number) => object) => {
    const monitor = new Monitor({ profile: 'tight' });
    return [0, 1, 2, 3, 4, 5]
      .flatMap((id) => monitor.observe(step(id, { tool_name: 'a', ...fields(id) })))
      .map(({ rule }) => rule);
  };
  const failures = findingsOf(() => ({ error: true }));
  expect(failures).not.toEqual([]);
  expect(findingsOf(() => ({ error: new Error('no') }))).toEqual(failures);
  expect(findingsOf((id) => ({ error: 'false', timestamp: (SECONDS + 5 * id) * 1000 }))).toEqual([]);
});

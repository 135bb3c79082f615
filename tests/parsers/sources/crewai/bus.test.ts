import { expect, it } from 'vitest';
import { census, readFiles } from '../../../support/read.js';
import { jsonLines } from '../../../support/scratch.js';
import {
  agent,
  type BusEvent,
  busFile,
  censusOf,
  counts,
  crew,
  eventsOf,
  method,
  modelCall,
  NO_TOKENS,
  stamped,
  tool,
} from './builders.js';

const DELEGATE = 'Delegate work to coworker';
const NOT_FOUND =
  '\nError executing tool. coworker mentioned not found, it must be one of the following options:';
const read = (events: BusEvent[]) => readFiles({ 'run.jsonl': busFile(events) });
const countOf = (events: BusEvent[]) => censusOf({ 'run.jsonl': busFile(events) });
const flow = (...inside: BusEvent[][]): BusEvent[] => [
  { type: 'flow_started', flow_name: 'Desk' },
  ...inside.flat(),
  { type: 'flow_finished', flow_name: 'Desk' },
];

const HIERARCHY = crew(
  agent(
    'Crew Manager',
    tool('Crew Manager', DELEGATE, { coworker: 'Nobody' }, NOT_FOUND),
    tool(
      'Crew Manager',
      DELEGATE,
      { coworker: '["SCOUT", "Scribe"]' },
      'a',
      agent('Scout\n', tool('Scout\n', 'Read website content', {}, 'b')),
    ),
    tool(
      'Crew Manager',
      'ask_question_to_coworker',
      { co_worker: 'scout' },
      'c',
      agent('Scout\n', tool('Scout\n', 'read_website_content', {}, 'Error: 404')),
    ),
  ),
);
const HIERARCHY_COUNTS = counts({
  agents: { 'Crew Manager': 1, Scout: 2 },
  links: { 'Crew Manager delegates Nobody': 1, 'Crew Manager delegates Scout': 2 },
  tools: { 'Scout read_website_content': 2 },
  outcomes: { ok: 4, failed: 1 },
});
const batch = stamped(HIERARCHY).map(({ type, timestamp, ...event_data }) => ({
  type,
  timestamp,
  event_data,
}));

it.each([
  ['lines', busFile(HIERARCHY)],
  ['lines out of order', jsonLines(stamped(HIERARCHY).toReversed())],
  ['an array', JSON.stringify(stamped(HIERARCHY), null, 2)],
  ['a trace batch', JSON.stringify({ events: batch, batch_metadata: {} })],
])('reads a hierarchical crew from %s', async (_, text) => {
  expect(await censusOf({ 'run.json': text })).toEqual(HIERARCHY_COUNTS);
});

it('counts once what several checkpoints repeat', async () => {
  const nodes = stamped(HIERARCHY).map((event, at) => [
    `e${at}`,
    { event: { ...event, event_id: `e${at}` } },
  ]);
  const checkpoint = (length: number) =>
    JSON.stringify({ event_record: { nodes: Object.fromEntries(nodes.slice(0, length)) } });
  expect(await censusOf({ 'a.json': checkpoint(10), 'b.json': checkpoint(99) })).toEqual(HIERARCHY_COUNTS);
});

it('hands off in task order, with one instance for each role and none for built-in agents', async () => {
  const { runs } = await read(
    crew(agent('A'), agent('a'), agent('Task Execution Evaluator'), agent('__proto__'), agent('A')),
  );
  expect(eventsOf(runs, 'start').map(({ role, type }) => `${type} ${role}`)).toEqual([
    'agent A',
    'helper Task Execution Evaluator',
    'agent __proto__',
  ]);
  expect(census(runs).links).toEqual({ 'A handoff __proto__': 1, '__proto__ handoff A': 1 });
  expect(eventsOf(runs, 'prompt')).toHaveLength(1);
});

it('gives the results of overlapping tasks to the task after them', async () => {
  const [startB, endB] = agent('B').map((event) => [event]);
  const events = crew(
    agent('A'),
    startB ?? [],
    agent('C').slice(0, 1),
    endB ?? [],
    agent('C').slice(1),
    agent('D'),
  );
  expect((await countOf(events)).links).toEqual({
    'A handoff B': 1,
    'A handoff C': 1,
    'B handoff D': 1,
    'C handoff D': 1,
  });
});

it("sums tokens from the calls, not from the crew's doubled total", async () => {
  const events = crew(
    agent('A', modelCall('A', { prompt_tokens: 100, completion_tokens: 10, cached_prompt_tokens: 40 })),
    agent('B', modelCall(null, { input_tokens: 50, output_tokens: 5, cache_creation_tokens: 20 })),
  ).map((event) => (event.type === 'crew_kickoff_completed' ? { ...event, total_tokens: 330 } : event));
  const { runs } = await read(events);
  expect(census(runs).tokens).toEqual({ input: 90, output: 15, cacheRead: 40, cacheWrite: 20 });
  expect(runs[0]?.missing).toEqual([]);
});

it('says that tokens are missing when no call has usage', async () => {
  const { runs } = await read(crew(agent('A', modelCall('A'))));
  expect([census(runs).tokens, runs[0]?.missing]).toEqual([NO_TOKENS, ['tokens']]);
});

it.each([
  ["CrewAI's own retries as one call", [1, 2, 3], { failed: 1 }],
  ['native calls each on its own', [0, 0, 0], { failed: 3 }],
])('counts %s', async (_, attempts, outcomes) => {
  const call = { agent_role: 'A', tool_name: 'fetch', tool_args: { n: 1 } };
  const tries = attempts.map((run_attempts) => [
    { type: 'tool_usage_started', ...call },
    { type: 'tool_usage_error', ...call, run_attempts },
  ]);
  expect((await countOf(crew(agent('A', ...tries)))).outcomes).toEqual(outcomes);
});

it('tells a blocked call from a failed one', async () => {
  const unknownTool = [{ type: 'tool_selection_error', agent_role: 'A', tool_name: 'guess' }];
  const events = crew(
    agent(
      'A',
      tool('A', 'send', {}, 'Tool execution blocked by hook. Tool: send'),
      unknownTool,
      unknownTool,
      unknownTool,
      unknownTool,
    ),
  );
  expect((await countOf(events)).outcomes).toEqual({ refused: 1, failed: 1 });
});

it("makes steps of flow methods that call no model, and nothing of CrewAI's own flows", async () => {
  const executor = method('call_model').map((event) => ({ ...event, flow_name: 'AgentExecutor' }));
  const events = flow(
    method('load'),
    method('draft', crew(agent('Scribe', executor))),
    method('rate', modelCall(null)),
  );
  expect(await countOf(events)).toEqual(
    counts({
      agents: { 'step:load': 1, 'step:draft': 1, Scribe: 1, rate: 1 },
      links: { 'step:load handoff step:draft': 1, 'step:draft handoff Scribe': 1, 'Scribe handoff rate': 1 },
    }),
  );
});

it('follows the branches and joins of a flow', async () => {
  const after = (trigger: string, name: string) =>
    method(name).map((event) => ({ ...event, triggered_by_event_id: `${trigger} done` }));
  const { links } = await countOf(flow(method('a'), after('a', 'b'), after('a', 'c'), after('c', 'd')));
  expect(Object.keys(links).map((link) => link.replaceAll('step:', ''))).toEqual([
    'a handoff b',
    'a handoff c',
    'b handoff d',
    'c handoff d',
  ]);
});

it('keeps a crew that a tool starts in the run of its caller', async () => {
  const events = crew(agent('A', tool('A', 'consult', {}, 'ok', crew(agent('B'), agent('C')))));
  expect(await countOf([...events, ...crew(agent('A'))])).toEqual(
    counts({
      runs: 2,
      agents: { A: 2, B: 1, C: 1 },
      links: { 'A delegates B': 1, 'B handoff C': 1 },
      tools: { 'A consult': 1 },
      outcomes: { ok: 1 },
    }),
  );
});

it("reads the recorder's interleaved runs, templates and offered tools", async () => {
  const recorded = (run_id: string, role: string): BusEvent[] =>
    crew([
      {
        type: 'agent_execution_started',
        agent: { role, role_template: '{topic} Scout' },
        tools: ['File Writer Tool'],
      },
      { type: 'llm_call_started', tools: [{ function: { name: 'tavily_search' } }] },
    ]).map((event) => ({ ...event, run_id, recorder: 'agent-certify', cwd: '/desk' }));
  const second = recorded('two', 'Wind Scout');
  const { runs } = await read(
    recorded('one', 'Tide Scout').flatMap((event, at) => [event, ...second.slice(at, at + 1)]),
  );
  expect(runs.map(({ id, project }) => `${id} ${project}`)).toEqual(['one /desk', 'two /desk']);
  const start = { role: '{topic} Scout', offered: ['file_writer_tool', 'tavily_search'] };
  expect(eventsOf(runs, 'start')).toMatchObject([start, start]);
});

it('takes role templates from the agents.yaml of the project', async () => {
  const { agents } = await censusOf({
    'logs/run.jsonl': busFile(crew(agent('Tide "Senior" scout'), agent('Lead Scout'), agent('Scribe'))),
    'src/desk/config/agents.yaml':
      'a:\n  role: >\n    {topic} Scout\nb:\n  role: Lead Scout\nc:\n  role: "{anyone}"\n',
  });
  expect(agents).toEqual({ '{topic} Scout': 1, 'Lead Scout': 1, Scribe: 1 });
});

it('reads a trace beside a damaged agents.yaml', async () => {
  expect(await censusOf({ 'run.jsonl': busFile(HIERARCHY), 'agents.yaml': 'a: [' })).toEqual(
    HIERARCHY_COUNTS,
  );
});

it('takes the size of a result from the recorder, and misses flows where it wrote no excerpts', async () => {
  const events = tool('A', 'fetch', {}, 'sha256:00').map((event) => ({ ...event, output_bytes: 5000 }));
  const { runs } = await read(crew(agent('A', events)));
  expect(eventsOf(runs, 'result')).toMatchObject([{ outcome: 'ok', bytes: 5000 }]);
  expect(runs[0]?.missing).toContain('flows');
});

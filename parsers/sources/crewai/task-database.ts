import { rowsOf } from '../../read/database.js';
import { asObject, asObjects, asString, asTime, type JsonObject, unwrapJson } from '../../read/json.js';
import type { DatabaseParser } from '../source.js';
import { argumentsOf, type CrewCall, CrewCalls, outcomeOf } from './calls.js';
import { Crew, type CrewTurn } from './crew.js';
import { rolesDeclaredNear } from './roles.js';

const TASKS = 'SELECT task_id, output, timestamp FROM latest_kickoff_task_outputs ORDER BY task_index';
const ACTION = /^Action: ?(.+)\n+Action Input:/m;
const OBSERVATION = '\nObservation:';

export const taskDatabaseParser: DatabaseParser = {
  reads: 'sqlite',
  read(database, out) {
    const rows = [...rowsOf(database, TASKS)];
    const [first] = rows;
    if (!first) return;
    const crew = new Crew(out.run(asString(first.task_id) ?? undefined), rolesDeclaredNear(out.file));
    const replay = createReplay(crew);
    let hasMessages = false;
    for (const row of rows) {
      const output = asObject(unwrapJson(row.output));
      const name = asString(output.agent);
      if (name === null) {
        out.skip(null, 'a task that names no agent');
        continue;
      }
      // A row is stamped when its task ends.
      const where = { time: asTime(row.timestamp) };
      // The first user message repeats these, with the earlier tasks' output.
      for (const text of [output.description, output.expected_output]) crew.run.hear(text);
      const turn = crew.begin(where, { name });
      const messages = asObjects(output.messages);
      hasMessages ||= messages.length > 0;
      replay(turn, messages);
      crew.finish(where, turn, 'ok');
    }
    if (!hasMessages) crew.run.describe({ missing: ['tools', 'arguments', 'results', 'delegation'] });
  },
};

/** Writes the tool calls in a task's conversation with the model. */
function createReplay(crew: Crew): (turn: CrewTurn, messages: JsonObject[]) => void {
  const calls = new CrewCalls(crew);
  const histories = new Map<string, string[]>();
  let responses = 0;

  function finish(call: CrewCall | undefined, content: unknown): void {
    if (call) calls.finish({}, call, { outcome: outcomeOf(content), content });
  }

  return (turn, messages) => {
    const byId = new Map<unknown, CrewCall>();
    const history = messages.map((message) => JSON.stringify(message));
    // In some versions an agent's second task carries the messages of its first.
    const earlier = histories.get(turn.agent) ?? [];
    const repeated = earlier.every((text, at) => text === history[at]) ? earlier.length : 0;
    histories.set(turn.agent, history);
    for (const message of messages.slice(repeated)) {
      if (message.role === 'system') crew.run.instruct(message.content);
      if (message.role === 'tool') finish(byId.get(message.tool_call_id), message.content);
      if (message.role !== 'assistant') continue;
      turn.response = `response-${++responses}`;
      crew.run.response({ agent: turn.agent }, { response: turn.response });
      for (const { id, function: called } of asObjects(message.tool_calls)) {
        const { name, arguments: args } = asObject(called);
        byId.set(id, calls.begin({}, turn, asString(name) ?? 'unnamed', argumentsOf(args)));
      }
      const action = actionIn(asString(message.content) ?? '');
      if (action) finish(calls.begin({}, turn, action.tool, argumentsOf(action.input)), action.observation);
    }
  };
}

/** A model without native tool calls writes its action as text, and CrewAI appends the result. */
function actionIn(text: string): { tool: string; input: string; observation: string } | null {
  const action = ACTION.exec(text);
  const end = action ? text.indexOf(OBSERVATION, action.index) : -1;
  if (!action?.[1] || end === -1) return null;
  const input = text.slice(action.index + action[0].length, end).trim();
  return { tool: action[1], input, observation: text.slice(end + OBSERVATION.length).trim() };
}

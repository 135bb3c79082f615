/** What `team.save_state()` returns. The manager's thread has every message; the agents' contexts repeat it. */

import { digest } from '../../../src/trace/digest.js';
import { asObject, asObjects, asString, asTime, type JsonObject } from '../../read/json.js';
import { exitOutcome } from '../../writer/results.js';
import { tokensOf } from '../langgraph/messages.js';
import type { JsonParser } from '../source.js';
import { ifUnique, requestOf, type Span, type SpanDetails } from '../spans/span.js';
import { writeSpans } from '../spans/writer.js';

/** The team's own notes, and pieces of a message that follows whole. */
const NOT_A_TURN = /^(SelectSpeakerEvent|SelectorEvent|ModelClientStreamingChunkEvent|StopMessage)$/;

export const stateParser: JsonParser = {
  reads: 'json',
  open: (out) => ({
    push(record, line, text) {
      const states = Object.values(asObject(asObject(record).agent_states)).map(asObject);
      const messages = states.flatMap(({ message_thread }) => asObjects(message_thread));
      // A team that is saved again has the same first message.
      const id = ifUnique(asString(messages[0]?.id)) ?? digest(text.replace(/\s+/g, ''));
      const thread = new TeamThread(line, answeredIn(messages));
      for (const message of messages) thread.take(message);
      writeSpans(out.run(id), thread.spans);
    },
  }),
};

/** Follows a thread of messages, and makes spans of it. */
class TeamThread {
  readonly spans: Span[] = [];
  readonly #line: number;
  readonly #answered: ReadonlySet<unknown>;
  /** The tools that were asked for and have not answered, each with the agent that waits for it. */
  #running: { tool: Span; by: Span }[] = [];
  #turn: Span | null = null;
  #speaker: Span | null = null;
  #time: number | null = null;

  constructor(line: number, answered: ReadonlySet<unknown>) {
    this.#answered = answered;
    this.#line = line;
  }

  take(message: JsonObject): void {
    const source = asString(message.source);
    if (source === null || NOT_A_TURN.test(asString(message.type) ?? '')) return;
    this.#time = asTime(message.created_at) ?? this.#time;
    if (source === 'user') {
      // An agent that is used as a tool is given its task in the name of the user.
      if (this.#running.some(({ tool }) => this.#answered.has(tool.call))) return;
      this.#turn = this.#add(null, { kind: 'other', name: '', opensTurn: true, said: message.content });
      this.#speaker = null;
      this.#running = [];
      return;
    }
    const agent = this.#agentNamed(source);
    this.#speaker = agent;
    const tokens = tokensOf(message.models_usage);
    const requests =
      message.type === 'ToolCallRequestEvent' ? asObjects(message.content).flatMap(requestOf) : [];
    if (tokens || requests.length > 0)
      this.#add(agent, { kind: 'model', name: '', response: asString(message.id), tokens, requests });
    for (const { id, tool: name, args } of requests)
      this.#running.push({
        tool: this.#add(agent, { kind: 'tool', name, call: id, args, outcome: 'unknown' }),
        by: agent,
      });
    if (message.type === 'ToolCallExecutionEvent')
      for (const result of asObjects(message.content)) this.#settle(agent, result);
    if (message.type === 'CodeExecutionEvent') {
      const { exit_code, output } = asObject(message.result);
      const outcome = exitOutcome(exit_code) ?? 'unknown';
      this.#add(agent, { kind: 'tool', name: 'CodeExecutor', outcome, content: output });
    }
  }

  /** An agent that sends a message while another waits for a tool runs inside that tool. */
  #agentNamed(name: string): Span {
    if (this.#speaker?.name === name) return this.#speaker;
    const waiting = this.#running.findLast(({ by }) => by.name === name);
    if (waiting) return waiting.by;
    const caller = this.#running.findLast(({ tool }) => tool.name === name) ?? this.#running.at(-1);
    return this.#add(caller?.tool ?? this.#turn, { kind: 'agent', name });
  }

  #settle(agent: Span, { call_id, is_error, content }: JsonObject): void {
    const at = this.#running.findIndex(({ tool, by }) => by === agent && tool.call === asString(call_id));
    const [call] = at < 0 ? [] : this.#running.splice(at, 1);
    if (call)
      Object.assign(call.tool, { outcome: is_error === true ? 'failed' : 'ok', content, end: this.#time });
  }

  #add(parent: Span | null, details: SpanDetails): Span {
    const place = { id: `${this.spans.length}`, parent: parent?.id ?? null, line: this.#line };
    const span: Span = { ...place, start: this.#time, outcome: 'ok', ...details };
    this.spans.push(span);
    return span;
  }
}

function answeredIn(messages: JsonObject[]): Set<unknown> {
  return new Set(messages.flatMap(({ content }) => asObjects(content)).map(({ call_id }) => call_id));
}

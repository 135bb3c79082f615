/** Writes one agent's turns with a model, whether they were saved or pass through the proxy. */

import { forgetOldest } from '../../../src/trace/collections.js';
import { type JsonObject, textOf } from '../../read/json.js';
import type { At, RunWriter } from '../../writer/run-writer.js';
import { answersIn, type Reply, replyIn, type ToolOutput } from './dialects.js';
import { isModels } from './shapes.js';

interface OpenCall {
  /** As the model gave it. Some servers give none, and some models number their calls afresh each turn. */
  id: string | null;
  tool: string;
  /** Unique within the run. A script stands for a call of each tool in it. */
  calls: string[];
  turn: number;
}

const KEPT_OPEN = 512;
const KEPT_IDS = 4096;

export class Turns {
  readonly #open = new Set<OpenCall>();
  readonly #uses = new Map<string, number>();
  #turn = 0;
  #calls = 0;

  /** `goesOn`: it is a further item of the last reply. */
  reply(run: RunWriter, at: At, { model, tokens, failed, calls, answers }: Reply, goesOn = false): void {
    const response = `turn ${goesOn ? this.#turn : ++this.#turn}`;
    if (!goesOn) this.#calls = 0;
    if (!goesOn || tokens) run.response(at, { response, model, tokens, failed });
    const unused = new Set(answers);
    for (const { call: id, tool, args, inner } of calls.values()) {
      if (id === null && tool === '') continue;
      const place = `${response}.${this.#calls++}`;
      const name = id === null ? place : this.#uniqueName(id);
      const parts = (inner?.length ? inner : [{ tool, args: args || '{}' }]).map((part, index) => ({
        ...part,
        call: index === 0 ? name : `${name}.${index}`,
      }));
      const open = { id, tool, calls: parts.map(({ call }) => call), turn: this.#turn };
      const own = [...unused].find(({ call }) => call === id);
      forgetOldest(this.#open.add(open), KEPT_OPEN);
      // The model has read the result of a tool that the provider ran when it goes on with the same reply.
      for (const part of parts)
        run.call(withId(at, part.call), { ...part, response: own ? place : response });
      if (own && unused.delete(own)) this.#close(run, at, open, own);
    }
    for (const answer of unused) if (this.awaits(answer.call)) this.answer(run, at, answer);
  }

  awaits(id: string | null): boolean {
    return id !== null && [...this.#open].some((open) => open.id === id);
  }

  /** Returns whether a call was waiting for it. */
  answer(run: RunWriter, at: At, answer: ToolOutput): boolean {
    const waiting = [...this.#open].sort((a, b) => b.turn - a.turn);
    const unnamed = waiting.filter(({ id }) => id === null || answer.call === null);
    const open =
      waiting.find(({ id }) => id !== null && id === answer.call) ??
      unnamed.find(({ tool }) => tool === answer.tool) ??
      unnamed[0];
    if (open) this.#close(run, at, open, answer);
    return open !== undefined;
  }

  #close(run: RunWriter, at: At, open: OpenCall, { outcome, content }: ToolOutput): void {
    this.#open.delete(open);
    for (const call of open.calls) run.result(withId(at, call), { call, outcome, content });
  }

  #uniqueName(id: string): string {
    const uses = (this.#uses.get(id) ?? 0) + 1;
    this.#uses.delete(id);
    forgetOldest(this.#uses.set(id, uses), KEPT_IDS);
    return uses === 1 ? id : `${id}#${uses}`;
  }
}

function withId(at: At, call: string): At {
  return at.id ? { ...at, id: `${at.id}:${call}` } : at;
}

/** What a system, developer or user message says in words. A file or an image in it is not its sender's own. */
export function textIn({ role, content }: JsonObject): string {
  return role === 'system' || role === 'developer' || role === 'user' ? textOf(content) : '';
}

/**
 * Whether the model had given its answer before this message. Anywhere else a `user` message can be the loop's own: an
 * observation, a reminder, a summary, or another agent's brief. Teams pass on an agent's words under its `name`.
 */
export function isPersonsTurn(messages: readonly JsonObject[], place: number): boolean {
  if (messages[place]?.name) return false;
  for (let at = place; at >= 0; at--) {
    const message = messages[at] ?? {};
    if (isModels(message)) return message.role === 'assistant' && !asksForTool(message);
    if (answersIn(message).length > 0) return false;
  }
  return false;
}

/** A ReAct loop has the model write its action as text, and answers as the user. */
function asksForTool(message: JsonObject): boolean {
  const { calls, answers } = replyIn(message);
  return calls.size > answers.length || /^Action(?: Input)?:/m.test(textOf(message.content));
}

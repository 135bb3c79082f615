import { asObject, parseJson } from '../../parsers/read/json.js';
import { splitLines } from '../../parsers/read/lines.js';
import {
  type ApiDialect,
  answersIn,
  emptyReply,
  type Reply,
} from '../../parsers/sources/messages/dialects.js';
import { isModels, messagesIn } from '../../parsers/sources/messages/shapes.js';
import { isPersonsTurn, Turns, textIn } from '../../parsers/sources/messages/turns.js';
import { definitionsIn } from '../../parsers/values/definitions.js';
import { MAIN_ROLE } from '../../src/trace/events.js';
import type { RunFeed } from '../pipeline/intake.js';

/** How a body ended: as it should, because the agent stopped listening, or because the connection broke. */
export type BodyEnd = 'whole' | 'left' | 'broken';

export interface ReplyListener {
  write(chunk: Buffer): void;
  /** Returns what the reply came to. */
  end(ending: BodyEnd): Reply;
}

const AT = { agent: MAIN_ROLE };

/** Turns one agent's traffic with a model into events. A call shows in a reply, and its result in the next request. */
export class Conversation {
  readonly #feed: RunFeed;
  readonly #turns = new Turns();
  #retrying = false;

  constructor(feed: RunFeed) {
    this.#feed = feed;
  }

  /** `request` is the parsed body. */
  asks(request: unknown): void {
    const messages = messagesIn(asObject(request));
    const lastTurn = messages.findLastIndex(isModels);
    // Some models number their calls afresh each turn, so the newest result with an id is the one that is meant.
    const older = messages.slice(0, lastTurn + 1).flatMap(answersIn);
    const newest = messages.slice(lastTurn + 1).flatMap(answersIn);
    const earlier = new Map(older.map((answer) => [answer.call, answer]));
    for (const { call } of newest) earlier.delete(call);
    const { tools, functions } = asObject(request);
    this.#feed((writer) => {
      writer.define(AT, { role: MAIN_ROLE }, definitionsIn(tools ?? functions));
      const answers = [...[...earlier.values()].filter(({ call }) => this.#turns.awaits(call)), ...newest];
      const answered = answers.filter((answer) => this.#turns.answer(writer, AT, answer));
      const last = messages.at(-1);
      // Many loops put a reminder or a screenshot after the results, as the user. A prompt would hide their repeats.
      const isPrompt =
        last?.role === 'user' && answersIn(last).length === 0 && answered.length === 0 && !this.#retrying;
      const isTyped = isPrompt && (isPersonsTurn(messages, messages.length - 1) || isFollowUp(request));
      // The writer marks each text once, however many requests repeat it.
      for (const message of isTyped ? messages.slice(0, -1) : messages) writer.instruct(textIn(message));
      if (isPrompt) writer.prompt(AT, isTyped ? textIn(last) : null);
    });
  }

  /** The request got no reply, or an error status. */
  fails(): void {
    this.#write({ ...emptyReply(), failed: true });
  }

  /** Takes the body of a reply as it comes: one JSON value, or server-sent events. End it also when it breaks off. */
  replies(dialect: ApiDialect, contentType: string): ReplyListener {
    const reply = emptyReply();
    const streamed = contentType.toLowerCase().includes('text/event-stream');
    const whole: string[] = [];
    const read = (text: string): void => dialect.readReply(reply, asObject(parseJson(text)));
    const lines = splitLines({
      record: (line) => {
        if (!streamed) whole.push(line);
        if (!streamed || reply.done || !line.startsWith('data:')) return;
        const data = line.slice('data:'.length).trim();
        if (data === '[DONE]') reply.done = true;
        else read(data);
        // An agent may send its next request as soon as it has this event, with the stream still open.
        if (reply.done) this.#write(reply);
      },
      oversized() {},
    });
    return {
      write: lines.write,
      end: (ending) => {
        lines.end();
        if (reply.done) return reply;
        if (!streamed) read(whole.join(''));
        reply.failed ||= ending === 'broken';
        if (ending !== 'whole') dropUnfinishedCalls(reply);
        this.#write(reply);
        return reply;
      },
    };
  }

  #write(reply: Reply): void {
    this.#retrying = reply.failed;
    this.#feed((writer) => this.#turns.reply(writer, AT, reply));
  }
}

/** The request names the response that it follows, and the provider holds the history. */
function isFollowUp(request: unknown): boolean {
  const { previous_response_id, conversation } = asObject(request);
  return Boolean(previous_response_id ?? conversation);
}

/** An agent cannot run a call of which it got only a part. */
function dropUnfinishedCalls({ calls }: Reply): void {
  for (const [place, { args, isWhole }] of calls)
    if (!isWhole && parseJson(args) === undefined) calls.delete(place);
}

import { asObject, parseJson } from '../../parsers/read/json.js';
import { splitLines } from '../../parsers/read/lines.js';
import type { Answer, Dialect, Reply } from '../../parsers/sources/messages/dialects.js';
import type { RunWriter } from '../../parsers/writer/run-writer.js';
import { forgetOldest } from '../../src/trace/collections.js';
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
const KEPT_OPEN = 256;

const emptyReply = (): Reply => ({
  model: null,
  tokens: null,
  failed: false,
  done: false,
  calls: new Map(),
  answers: [],
});

/** Turns one agent's traffic with a model into events. A call shows in a reply, and its result in the next request. */
export class Conversation {
  readonly #feed: RunFeed;
  readonly #open = new Set<string>();
  #turns = 0;
  #retrying = false;

  constructor(feed: RunFeed) {
    this.#feed = feed;
  }

  /** `request` is the parsed body. */
  asks(dialect: Dialect, request: unknown): void {
    this.#feed((writer) => {
      const { answers, prompted } = dialect.readRequest(asObject(request));
      const open = this.#open.size;
      this.#settle(writer, answers);
      // Many loops put a reminder or a screenshot after the results, as the user. A prompt would hide their repeats.
      if (prompted && !this.#retrying && this.#open.size === open) writer.prompt(AT);
    });
  }

  /** The request got no reply, or an error status. */
  fails(): void {
    this.#write({ ...emptyReply(), failed: true });
  }

  /** Takes the body of a reply as it comes: one JSON value, or server-sent events. End it also when it breaks off. */
  replies(dialect: Dialect, contentType: string): ReplyListener {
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

  #settle(writer: RunWriter, answers: readonly Answer[]): void {
    // Some models number their calls afresh each turn, so the newest result with an id is the one that is meant.
    const newest = new Map(answers.map((answer) => [answer.call, answer]));
    for (const { call, ...result } of newest.values())
      if (call !== null && this.#open.delete(call)) writer.result(AT, { call, ...result });
  }

  #write({ model, tokens, failed, calls, answers }: Reply): void {
    const response = `turn ${++this.#turns}`;
    this.#retrying = failed;
    this.#feed((writer) => {
      writer.response(AT, { response, model, tokens, failed });
      for (const [place, { call: id, tool, args }] of [...calls.values()].entries()) {
        if (id === null && tool === '') continue;
        // Some compatible servers give no id. The call is made all the same.
        const call = id ?? `${response}.${place}`;
        forgetOldest(this.#open.add(call), KEPT_OPEN);
        writer.call(AT, { call, tool, args: args || '{}', response });
      }
      this.#settle(writer, answers);
    });
  }
}

/** An agent cannot run a call of which it got only a part. */
function dropUnfinishedCalls({ calls }: Reply): void {
  for (const [place, { args }] of calls) if (parseJson(args) === undefined) calls.delete(place);
}

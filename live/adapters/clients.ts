/** The OpenAI and Anthropic clients are generated alike, so one wrapper serves both, and needs neither package. */

import { randomUUID } from 'node:crypto';
import { asObject, asString } from '../../parsers/read/json.js';
import { dialectOf } from '../../parsers/sources/messages/dialects.js';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { cleanName } from '../../src/trace/names.js';
import { runFeed } from '../pipeline/intake.js';
import { type BodyEnd, Conversation, type ReplyListener } from './conversation.js';
import { attach, catchingFaults, type MonitorOrGuard } from './guard.js';

export interface AdapterOptions {
  /** The run's id, when a monitor is given. A guard has its own. */
  run?: string;
}

interface Client<Self> {
  withOptions(options: { fetch?: typeof fetch }): Self;
}

/** A copy of the client that reports Chat Completions and Responses as one run. */
export function wrapOpenAI<Self extends Client<Self>>(
  client: Self,
  observer: MonitorOrGuard,
  options?: AdapterOptions,
): Self {
  return wrapClient(client, observer, 'openai', options);
}

/** A copy of the client that reports Messages as one run. */
export function wrapAnthropic<Self extends Client<Self>>(
  client: Self,
  observer: MonitorOrGuard,
  options?: AdapterOptions,
): Self {
  return wrapClient(client, observer, 'anthropic', options);
}

function wrapClient<Self extends Client<Self>>(
  client: Self,
  observer: MonitorOrGuard,
  name: string,
  options: AdapterOptions = {},
): Self {
  const { pipeline, fault, checkpoint, run = cleanName(options.run ?? randomUUID()) } = attach(observer);
  const { fetch: send, prepareOptions: prepare, withOptions: derive } = asObject(client);
  if (typeof send !== 'function' || typeof prepare !== 'function' || typeof derive !== 'function') {
    throw new AgentCertifyError('usage', `this is not an ${name} client that can be wrapped`, {
      hint: 'Pass an instance of the official client, in a release that has withOptions().',
    });
  }
  const conversation = new Conversation(catchingFaults(runFeed(pipeline, run, `(${name})`), fault, name));

  // A guard cannot throw from `fetch`: the client would take that for a lost connection, and try again.
  const hooks = {
    async prepareOptions(request: unknown): Promise<unknown> {
      const dialect = dialectOf(asString(asObject(request).path) ?? '');
      if (dialect && asObject(request).method === 'post') {
        conversation.asks(asObject(request).body);
        await checkpoint();
      }
      return prepare.call(this, request);
    },
    withOptions(changes: unknown): unknown {
      return Object.assign(derive.call(this, changes), hooks);
    },
  };
  const watched = watchingFetch((...args) => send(...args), conversation);
  return Object.assign(client.withOptions({ fetch: watched }), hooks);
}

/** Every helper of a client, streaming or not, ends up here. The bytes pass through as they are. */
function watchingFetch(send: typeof fetch, conversation: Conversation): typeof fetch {
  return async (input, init) => {
    const dialect = init?.method?.toUpperCase() === 'POST' ? dialectOf(String(input)) : undefined;
    if (!dialect) return send(input, init);
    const response = await send(input, init).catch((error: unknown) => {
      conversation.fails();
      throw error;
    });
    if (!response.ok) conversation.fails();
    if (!response.ok || !response.body) return response;
    const listener = conversation.replies(dialect, response.headers.get('content-type') ?? '');
    const copy = new Response(ReadableStream.from(copiedTo(response.body, listener)), response);
    return Object.defineProperty(copy, 'url', { value: response.url });
  };
}

async function* copiedTo(
  body: AsyncIterable<Uint8Array>,
  listener: ReplyListener,
): AsyncGenerator<Uint8Array> {
  let ending: BodyEnd = 'left';
  try {
    for await (const chunk of body) {
      listener.write(Buffer.from(chunk));
      yield chunk;
    }
    ending = 'whole';
  } catch (error) {
    if (asObject(error).name !== 'AbortError') ending = 'broken';
    throw error;
  } finally {
    listener.end(ending);
  }
}

/** Turns the traffic that passes into events. Bodies are held in memory only, and no fault here reaches the agent. */

import type { IncomingMessage } from 'node:http';
import type { Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { Decompress } from 'fzstd';
import { LRUCache } from 'lru-cache';
import { parseJson } from '../../parsers/read/json.js';
import { type ApiDialect, dialectOf } from '../../parsers/sources/messages/dialects.js';
import { MOST_RUNS } from '../../src/health/monitor.js';
import { Conversation } from '../adapters/conversation.js';
import { catchingFaults } from '../adapters/guard.js';
import { runFeed } from '../pipeline/intake.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import type { BodyListener, TrafficObserver } from './forward.js';

/** A request that asks a model for its next turn. */
interface Turn {
  dialect: ApiDialect;
  conversation: Conversation;
  tell(message: string): void;
}

/** `target` is the request's path at the upstream. */
export type ObserverOf = (request: IncomingMessage, target: string, run: string) => TrafficObserver;

/** Each notice is given once. */
export function trafficObservers(pipeline: Pipeline, notice: (message: string) => void): ObserverOf {
  const conversations = new LRUCache<string, Conversation>({ max: MOST_RUNS });
  const told = new Set<string>();

  function tell(message: string): void {
    if (!told.has(message)) notice(message);
    told.add(message);
  }

  function conversationOf(run: string): Conversation {
    // The error's own words could quote a body.
    const fault = (): void => tell('A turn was passed on, but checking it failed.');
    const conversation =
      conversations.get(run) ??
      new Conversation(catchingFaults(runFeed(pipeline, run, '(proxy)'), fault, 'proxy'));
    conversations.set(run, conversation);
    return conversation;
  }

  return (request, target, run) => {
    const dialect = request.method === 'POST' ? dialectOf(target) : undefined;
    const turn = dialect ? { dialect, conversation: conversationOf(run), tell } : null;
    return {
      request: turn && requestListener(turn, request),
      reply: (reply) => turn && replyListener(turn, reply),
      unanswered(reason) {
        tell(`The upstream did not answer (${reason}), so the agent got a 502.`);
        turn?.conversation.fails();
      },
    };
  };
}

function requestListener({ conversation, tell }: Turn, { headers }: IncomingMessage): BodyListener {
  const parts: Buffer[] = [];
  const tap = openTap(
    headers['content-encoding'],
    (bytes) => parts.push(bytes),
    (why) => tell(`A request was passed on unchecked, because ${why}.`),
  );
  return {
    write: tap.write,
    end(ending) {
      const body = parts.splice(0);
      if (tap.close() && ending === 'whole') conversation.asks(parseJson(Buffer.concat(body).toString()));
    },
  };
}

function replyListener(
  { dialect, conversation, tell }: Turn,
  { headers, statusCode = 0 }: IncomingMessage,
): BodyListener | null {
  if (statusCode >= 400) conversation.fails();
  if (statusCode >= 300) return null;
  const listener = conversation.replies(dialect, headers['content-type'] ?? '');
  const tap = openTap(headers['content-encoding'], listener.write, (why) =>
    tell(`A reply was passed on unchecked, because ${why}.`),
  );
  return {
    write: tap.write,
    end(ending) {
      const wasRead = tap.close();
      const { tokens, failed } = listener.end(ending);
      if (wasRead && ending === 'whole' && !failed && tokens === null) {
        tell(
          'A reply had no token counts, so budgets miss it. A streamed chat needs stream_options: {"include_usage": true}.',
        );
      }
    },
  };
}

/** Decodes a copy of a body as it passes. What is forwarded is never what was decoded. */
interface Tap {
  /** Resolves once all that the chunk holds has been decoded. Never rejects. */
  write(chunk: Buffer): Promise<void>;
  /** False if some of the body was not decoded. */
  close(): boolean;
}

interface Decoder {
  write(chunk: Buffer): void | Promise<void>;
  close?(): void;
}

type OnBytes = (bytes: Buffer) => void;

const MOST_BYTES = 128 * 2 ** 20;

const DECODERS = new Map<string, (onBytes: OnBytes) => Decoder>([
  ['identity', (onBytes) => ({ write: onBytes })],
  ['gzip', (onBytes) => zlibDecoder(createUnzip(), onBytes)],
  ['deflate', (onBytes) => zlibDecoder(createUnzip(), onBytes)],
  ['br', (onBytes) => zlibDecoder(createBrotliDecompress(), onBytes)],
  ['zstd', zstdDecoder],
]);

/** `encoding` is the body's `Content-Encoding`. `onLost` is told once, in words that quote nothing, why it gave up. */
function openTap(encoding: string | undefined, onBytes: OnBytes, onLost: (why: string) => void): Tap {
  let size = 0;
  let isLost = false;
  const decoder = DECODERS.get(encoding?.trim().toLowerCase() || 'identity')?.((bytes) => {
    size += bytes.length;
    if (size > MOST_BYTES) throw new RangeError('too large');
    onBytes(bytes);
  });

  function lose(why: string): void {
    isLost = true;
    onLost(why);
  }

  return {
    async write(chunk) {
      if (isLost) return;
      if (!decoder) return lose('its Content-Encoding is not gzip, deflate, br or zstd');
      try {
        await decoder.write(chunk);
      } catch {
        lose(size > MOST_BYTES ? `it is larger than ${MOST_BYTES / 2 ** 20} MiB` : 'it could not be decoded');
      }
    },
    close() {
      decoder?.close?.();
      return !isLost;
    },
  };
}

function zlibDecoder(stream: Transform, onBytes: OnBytes): Decoder {
  // After an error, zlib never calls back the write that caused it.
  let fail: (error: unknown) => void = () => {};
  stream.on('error', (error) => fail(error));
  stream.on('data', (bytes: Buffer) => {
    try {
      onBytes(bytes);
    } catch (error) {
      stream.destroy();
      fail(error);
    }
  });
  return {
    write: (chunk) =>
      new Promise((resolve, reject) => {
        fail = reject;
        stream.write(chunk, (error) => (error ? reject(error) : resolve()));
      }),
    close: () => stream.destroy(),
  };
}

/** Python's clients ask for zstd wherever it is installed, and Node reads it only from 22.15 on. */
function zstdDecoder(onBytes: OnBytes): Decoder {
  const stream = new Decompress((bytes) => onBytes(Buffer.from(bytes)));
  return { write: (chunk) => void stream.push(chunk) };
}

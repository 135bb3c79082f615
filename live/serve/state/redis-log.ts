/** The journal as one Redis stream, which gives all replicas the same order. */

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient, ErrorReply, type RedisClientType } from '@redis/client';
import { asString } from '../../../parsers/read/json.js';
import { digest } from '../../../src/trace/digest.js';
import { AgentCertifyError } from '../../../src/trace/errors.js';
import { type LogLine, STATE_VERSION, type StateLog } from './log.js';

const STREAM = `agent-certify:serve:${STATE_VERSION}`;
/** A random value that goes when the stream does. */
const EPOCH = `${STREAM}:epoch`;
const PAGE = 1000;
const CLAIM_MS = '10000';
/** The journal asks several times a second, so a connection that stays silent for this long is dead. */
const SILENCE_MS = 10_000;
const CONNECT_MS = 2000;
/** Waiting does not mend these. */
const MISCONFIGURED = /^(WRONGPASS|NOAUTH|NOPERM|WRONGTYPE|ERR (AUTH|DB index|invalid password))/;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** `url` has been checked. Nothing is sent before the first use, and a lost connection is made anew at the next. */
export function redisLog(url: URL, notice: (message: string) => void): StateLog {
  const name = `Redis at ${url.host}`;
  const ids = new WeakMap<LogLine, string>();
  let client: RedisClientType | undefined;
  let cursor = '0';
  let epoch: unknown;

  function send(...command: string[]): Promise<unknown> {
    return client?.sendCommand(command) ?? Promise.reject(new Error('it is not connected'));
  }

  function disconnect(): void {
    if (client?.isOpen) client.destroy();
  }

  async function connect(): Promise<void> {
    disconnect();
    const socket = {
      connectTimeout: CONNECT_MS,
      socketTimeout: SILENCE_MS,
      reconnectStrategy: false as const,
    };
    // A failure also shows in the command that it hits.
    client = createClient({ url: url.href, socket }).on('error', () => {});
    // A server that hangs still accepts connections.
    const hung = sleep(CONNECT_MS, null, { ref: false }).then(() =>
      Promise.reject(new Error('it does not answer')),
    );
    await Promise.race([client.connect(), hung]).catch((error: unknown) => {
      disconnect();
      throw error;
    });
  }

  /** The password is scrubbed, since a server can quote a command. */
  async function connected<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      if (!client?.isReady) await connect();
      return await work();
    } catch (error) {
      const said = error instanceof Error ? error.message || error.name : 'it failed';
      const reason = url.password ? said.replaceAll(decodeURIComponent(url.password), '***') : said;
      if (!(error instanceof ErrorReply && MISCONFIGURED.test(said))) throw new Error(reason);
      throw new AgentCertifyError('refused', `${name} refuses: ${reason}`, {
        hint: 'Check the user, password and database number in its URL.',
      });
    }
  }

  /** The reply of XREAD, for one stream. */
  function linesIn(reply: unknown): LogLine[] {
    return listOf(listOf(listOf(reply)[0])[1]).map((entry) => {
      const [id, fields] = listOf(entry);
      return placed({ text: asString(listOf(fields)[1]) ?? '' }, id);
    });
  }

  function placed(line: LogLine, id: unknown): LogLine {
    cursor = String(id);
    ids.set(line, cursor);
    return line;
  }

  /** Runs the commands with none of another replica's between them. */
  async function atomically(commands: string[][]): Promise<unknown[]> {
    const all = [['MULTI'], ['SET', EPOCH, randomUUID(), 'NX'], ['GET', EPOCH], ...commands, ['EXEC']];
    const [, found, ...replies] = listOf((await Promise.all(all.map((command) => send(...command)))).at(-1));
    if (epoch !== undefined && found !== epoch)
      notice(
        `${name} has lost its data. Runs go on here, but a replica that starts now lacks their earlier steps.`,
      );
    epoch = found;
    const failure = replies.find((reply) => reply instanceof Error);
    if (failure) throw failure;
    return replies;
  }

  return {
    name,
    isShared: true,
    async *history() {
      for (;;) {
        const page = linesIn(
          await connected(() => send('XREAD', 'COUNT', `${PAGE}`, 'STREAMS', STREAM, cursor)),
        );
        yield page;
        if (page.length < PAGE) return;
      }
    },
    exchange: (added, removed) =>
      connected(async () => {
        const gone = removed.flatMap((line) => ids.get(line) ?? []);
        // Apart from the rest, because a Redis that is full refuses a transaction that adds anything.
        for (let at = 0; at < gone.length; at += PAGE)
          await send('XDEL', STREAM, ...gone.slice(at, at + PAGE));
        const [earlier, ...given] = await atomically([
          ['XREAD', 'STREAMS', STREAM, cursor],
          ...added.map(({ text }) => ['XADD', STREAM, '*', 'entry', text]),
        ]);
        const lines = linesIn(earlier);
        for (const [index, line] of added.entries()) placed(line, given[index]);
        return lines;
      }),
    claim: async (cause) =>
      (await send('SET', `${STREAM}:claim:${digest(cause)}`, '', 'NX', 'PX', CLAIM_MS)) !== null,
    close: disconnect,
  };
}

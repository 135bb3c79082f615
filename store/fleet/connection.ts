/** Connects to the fleet's ClickHouse, and explains its errors without repeating a credential. */

import { ClickHouseError, ClickHouseLogLevel, createClient } from '@clickhouse/client';
import { z } from 'zod';
import { parseJson } from '../../parsers/read/json.js';
import type { Machine } from '../../src/system/machine.js';
import { AgentCertifyError, errorCode, reasonOf } from '../../src/trace/errors.js';
import { cleanName } from '../../src/trace/names.js';
import type { StoreContext } from '../store.js';

/** An open connection to the fleet's database. */
export interface Fleet extends FleetAddress {
  /** The name of a table, as SQL has it. */
  table(name: string): string;
  select<Row>(sql: string, row: z.ZodType<Row>): Promise<Row[]>;
  execute(sql: string): Promise<void>;
  /** When it returns, every row is on its shard. */
  insert(table: string, rows: object[]): Promise<void>;
}

/** Depending on the version, ClickHouse writes 64-bit numbers with quotes or without. */
export const whole = z.coerce.number();

/** Other machines wrote it, and it will be printed. The empty name is for what a dimension can't place. */
export const shownName = z.string().overwrite((text) => text && cleanName(text));

const REQUEST_TIMEOUT_MS = 120_000;

/** ClickHouse 18 has no query parameters. */
export function literal(text: string): string {
  return `'${text.replace(/[\\']/g, '\\$&')}'`;
}

export async function withFleet<T>(
  url: string,
  { machine, notice, signal }: StoreContext,
  use: (fleet: Fleet) => Promise<T>,
): Promise<T> {
  const address = parseAddress(url);
  const credentials = credentialsOf(machine);
  if (credentials.password && isInTheClear(address))
    notice(`The password goes to ${address.server} unencrypted. Use https where you can.`);
  const client = createClient({
    url: address.server,
    ...credentials,
    application: 'agent-certify',
    request_timeout: REQUEST_TIMEOUT_MS,
    compression: { request: { codec: 'gzip', level: 1 } },
    // Requests are few and large, and between them the process is too busy to notice a socket being closed.
    keep_alive: { enabled: false },
    log: { level: ClickHouseLogLevel.OFF },
  });
  const table = (name: string): string => `\`${address.database}\`.${name}`;

  async function asked<Answer>(ask: () => Promise<Answer>): Promise<Answer> {
    signal?.throwIfAborted();
    try {
      return await ask();
    } catch (error) {
      signal?.throwIfAborted();
      throw explained(error, address, credentials);
    }
  }

  const fleet: Fleet = {
    ...address,
    table,
    // It changes no setting, which a read-only user could not.
    select: (query, row) =>
      asked(async () => {
        const answer = await client.query({ query, format: 'JSON', abort_signal: signal });
        return rowsIn(await answer.text(), row);
      }),
    execute: (query) => asked(async () => void (await client.command({ query, abort_signal: signal }))),
    insert: (name, values) =>
      asked(async () => {
        await client.insert({
          table: table(name),
          values,
          format: 'JSONEachRow',
          // Otherwise a Distributed table only queues the rows.
          clickhouse_settings: { insert_distributed_sync: 1 },
          abort_signal: signal,
        });
      }),
  };
  try {
    return await use(fleet);
  } finally {
    await client.close();
  }
}

/** A query that fails after its answer has begun still has the status 200, and the error at its end. */
function rowsIn<Row>(text: string, row: z.ZodType<Row>): Row[] {
  const answer = z.object({ data: z.array(row), exception: z.never().optional() }).safeParse(parseJson(text));
  if (answer.success) return answer.data.data;
  throw new Error(/Code: \d+\D.*/s.exec(text.slice(-20_000))?.[0] ?? 'the answer is not what was asked for');
}

/** Holds no credential, so it can be shown. */
export interface FleetAddress {
  /** Scheme, host and port. */
  server: string;
  database: string;
}

export interface Credentials {
  username: string;
  password: string;
}

const USUAL_DATABASE = 'agent_certify';
const EXAMPLE = 'It looks like https://clickhouse.example.com:8443/DATABASE, and the database is optional.';

/** No error repeats the URL: it may hold a password, even where it can't be parsed. */
export function parseAddress(text: string): FleetAddress {
  const wrong = (problem: string, hint = EXAMPLE): AgentCertifyError =>
    new AgentCertifyError('usage', `the ClickHouse URL ${problem}`, { hint });
  if (/[@?#]/.test(text)) {
    throw wrong(
      'cannot hold a user, a password or parameters',
      'Set CLICKHOUSE_USER and CLICKHOUSE_PASSWORD. A command line is seen by others, and kept in the history.',
    );
  }
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) throw wrong('is no http or https URL');
  const url = new URL(text);
  const database = url.pathname.replace(/^\/|\/$/g, '') || USUAL_DATABASE;
  if (!/^\w[\w-]*$/.test(database)) throw wrong("has a path that is no database's name");
  return { server: url.origin, database };
}

/** The variables are those that ClickHouse's own command-line client reads. */
function credentialsOf({ env }: Machine): Credentials {
  return { username: env.CLICKHOUSE_USER || 'default', password: env.CLICKHOUSE_PASSWORD ?? '' };
}

/** Whether others on the network can read what is sent there. */
export function isInTheClear({ server }: FleetAddress): boolean {
  const { protocol, hostname } = new URL(server);
  return protocol === 'http:' && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** From ClickHouse's ErrorCodes.cpp. */
const CODES = {
  login: [192, 193, 194, 195, 516],
  rights: [164, 291, 497],
  missing: [60, 81],
  shard: [32, 209, 210, 279, 519],
};

const NETWORK_REASONS = new Map([
  ['ECONNREFUSED', 'the connection was refused'],
  ['ECONNRESET', 'the connection was lost'],
  ['EPIPE', 'the connection was lost'],
  ['ENOTFOUND', 'the host name is unknown'],
  ['EAI_AGAIN', 'the host name could not be looked up'],
  ['EPROTO', 'it does not speak https on that port'],
]);

const ADDRESS_HINT = "The URL names ClickHouse's HTTP interface: usually port 8123, or 8443 with https.";
const LONGEST_REASON = 300;

/** It has no `cause`, which could carry the request and its credentials. */
export class FleetError extends AgentCertifyError {
  /** Trying again may help. */
  readonly isTransient: boolean;

  constructor(message: string, hint: string | undefined, isTransient: boolean) {
    super('unreadable', message, { hint });
    this.isTransient = isTransient;
  }
}

function explained(error: unknown, { server }: FleetAddress, credentials: Credentials): FleetError {
  const text = reasonOf(error);
  // The client understands only the errors of newer servers.
  const code = Number(error instanceof ClickHouseError ? error.code : /Code: (\d+)\D/.exec(text)?.[1]);
  const reason = shortened(withoutPassword(text, credentials));
  if (CODES.login.includes(code)) {
    const hint = 'Check CLICKHOUSE_USER and CLICKHOUSE_PASSWORD.';
    return new FleetError(`${server} did not accept the user and password`, hint, false);
  }
  if (CODES.rights.includes(code)) {
    const hint = 'docs/fleet.md lists the rights that each command needs.';
    return new FleetError(`${server} does not let this user do that: ${reason}`, hint, false);
  }
  if (CODES.missing.includes(code) || text.includes('There is no table')) {
    const hint = 'Run `agent-certify store push --clickhouse URL --cluster NAME --init` for every shard.';
    return new FleetError(`a table is missing at ${server} or one of its shards: ${reason}`, hint, false);
  }
  if (CODES.shard.includes(code)) {
    const hint = 'Try again when every shard is up.';
    return new FleetError(`${server} cannot reach one of its shards: ${reason}`, hint, true);
  }
  if (!Number.isNaN(code)) return new FleetError(`${server} answered: ${reason}`, undefined, true);
  const cause = NETWORK_REASONS.get(errorCode(error) ?? '') ?? reason;
  return new FleetError(`cannot reach ClickHouse at ${server}: ${cause}`, ADDRESS_HINT, true);
}

/** A proxy's error page can repeat the request. */
function withoutPassword(text: string, { username, password }: Credentials): string {
  if (password === '') return text;
  const header = Buffer.from(`${username}:${password}`).toString('base64');
  return text.replaceAll(header, '***').replaceAll(password, '***');
}

function shortened(text: string): string {
  const gist = text
    .replace(/(Code: \d+, )?e\.displayText\(\) = |DB::\w*Exception: |, e\.what\(\) = [\w:]+/g, '')
    .replace(/Stack trace.*/s, '')
    .replace(/\s+/g, ' ')
    .trim();
  return gist.length > LONGEST_REASON ? `${gist.slice(0, LONGEST_REASON)}…` : gist || 'it gave no reason';
}

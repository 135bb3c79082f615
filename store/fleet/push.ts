/** Sends the fleet the runs and decisions that it lacks, and how this machine's hooks stand. */

import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { digestKey } from '../../src/system/digest-key.js';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { createKeyer } from '../../src/trace/keyed.js';
import { cleanName } from '../../src/trace/names.js';
import { counted, figure } from '../../src/trace/wording.js';
import { listStoredRuns, retiredRuns } from '../runs.js';
import { changeSetting, readStore, type Store, type StoreContext, settingOf, writeStore } from '../store.js';
import { type Fleet, FleetError, literal, whole, withFleet } from './connection.js';
import { hookRowsDue } from './hooks.js';
import { createPlacing, repositoryFinder } from './place.js';
import { type EventRow, rowsOf, runKey } from './rows.js';
import { createTables, prepareTables } from './tables.js';

export interface PushRequest {
  /** The URL of ClickHouse's HTTP interface, with the database as its path. */
  clickhouse: string;
  /** If the tables have to be created, shard them over this cluster. */
  cluster?: string;
  /** Only create the tables. */
  init?: boolean;
  /** Send even what the server says that it has. */
  resend?: boolean;
  /** What the fleet's reports call this machine, from now on. */
  machine?: string;
}

export interface PushResult {
  schemaVersion: 1;
  server: string;
  database: string;
  /** Null when only the tables were set up. `withdrawn`: pushed earlier, and since found to be part of another. */
  runs: { added: number; updated: number; unchanged: number; withdrawn: number } | null;
  /** How many were sent. */
  events: number;
  /** How many of the hook's were sent. Null when the fleet got neither them nor the hook's status. */
  decisions: number | null;
  /** Its name if it has one, and else its random id. Null when only the tables were set up. */
  machine: string | null;
}

const LONGEST_NAME = 64;

const pushedSchema = z.object({
  run: z.string(),
  version: whole,
  withdrawn: whole,
  revision: z.string(),
  repository: z.string(),
  chunks: z.array(z.string()),
});

export function pushStore(context: StoreContext, request: PushRequest): Promise<PushResult> {
  const { clickhouse, cluster, init, resend = false, machine: name } = request;
  if (init && (resend || name !== undefined))
    throw new AgentCertifyError(
      'usage',
      `--init sends nothing, so it takes no ${resend ? '--resend' : '--machine'}`,
    );
  if (name !== undefined && (name.trim() === '' || name.length > LONGEST_NAME || cleanName(name) !== name))
    throw new AgentCertifyError(
      'usage',
      `--machine takes a name of 1 to ${LONGEST_NAME} printable characters`,
    );
  return withFleet(clickhouse, context, async (fleet) => {
    const address = { schemaVersion: 1, server: fleet.server, database: fleet.database } as const;
    if (init) {
      await createTables(fleet, cluster);
      return { ...address, runs: null, events: 0, decisions: null, machine: null };
    }
    const sender = await senderOf(context, name);
    const remedy = await prepareTables(fleet, cluster);
    if (remedy)
      context.notice(
        `This fleet has no tables for the hook's decisions and status, so only runs are sent. ${remedy}`,
      );
    return readStore(context.machine, async (store) => ({
      ...address,
      ...(await pushRuns(store, fleet, context, sender, resend)),
      decisions: remedy ? null : await pushHooks(store, fleet, context, sender, resend),
      machine: sender.name ?? sender.id,
    }));
  });
}

/** Returns how many decisions it sent. */
async function pushHooks(
  store: Store,
  fleet: Fleet,
  context: StoreContext,
  sender: Sender,
  resend: boolean,
): Promise<number> {
  const due = await hookRowsDue(store, fleet, sender.id, repositoryFinder(context.machine), resend);
  for (const [table, rows] of Object.entries(due)) {
    for (let at = 0; at < rows.length; at += BATCH.events)
      await insertPatiently(fleet, context, table, rows.slice(at, at + BATCH.events));
  }
  return due.hook_decisions.length;
}

/** The server is the only record of what was pushed, so a push can stop anywhere, and the next one goes on. */
async function pushRuns(
  store: Store,
  fleet: Fleet,
  context: StoreContext,
  sender: Sender,
  resend: boolean,
): Promise<Pick<PushResult, 'runs' | 'events'>> {
  const pushed = await pushedBy(fleet, sender.id);
  const keyer = createKeyer(digestKey(context.machine));
  const keyRevision = createKeyer(Buffer.from(sender.secret));
  const heads = listStoredRuns(store);
  const placeOf = await createPlacing(store, context.machine, heads);
  const due = heads.flatMap((head) => {
    const last = pushed.get(runKey(head));
    const before = last?.withdrawn ? undefined : last;
    const { folder, repository: found } = placeOf(head);
    // The checkout may have been deleted since.
    const repository = found || (before?.repository ?? '');
    const isCurrent = before?.revision === keyRevision(head.revision) && before.repository === repository;
    return isCurrent && !resend ? [] : { head, before, place: { folder, repository } };
  });
  const retired = retiredRuns(store)
    .map(runKey)
    .filter((run) => pushed.get(run)?.withdrawn === 0);
  // A clock can be set back.
  const stamp = (run: string): object => ({
    machine: sender.id,
    version: Math.max(Date.now(), (pushed.get(run)?.version ?? 0) + 1),
  });

  const batches = new BatchSender(fleet, context);
  try {
    for (const [done, { head, before, place }] of due.entries()) {
      context.onProgress?.(done, due.length);
      const { run, events } = rowsOf(store, head, keyer);
      const held = new Set(resend ? [] : before?.chunks);
      const fresh = events.filter(({ chunk }) => !held.has(chunk));
      await batches.add(
        { ...run, ...place, revision: keyRevision(head.revision), ...stamp(runKey(head)) },
        fresh,
      );
    }
    for (const run of retired) await batches.add({ run, withdrawn: 1, ...stamp(run) });
    await batches.flush();
  } catch (error) {
    if (!(error instanceof FleetError)) throw error;
    const progress = `${figure(batches.sent.runs)} of ${counted(due.length + retired.length, 'run')} arrived, and the next push sends the rest.`;
    throw new AgentCertifyError('unwritable', error.message, {
      hint: `${progress} ${error.hint ?? ''}`.trim(),
    });
  }
  const updated = due.filter(({ before }) => before).length;
  const unchanged = heads.length - due.length;
  return {
    runs: { added: due.length - updated, updated, unchanged, withdrawn: retired.length },
    events: batches.sent.events,
  };
}

/** The latest row of each run. */
async function pushedBy(fleet: Fleet, sender: string): Promise<Map<string, z.infer<typeof pushedSchema>>> {
  const rows = await fleet.select(
    `SELECT ${Object.keys(pushedSchema.shape)} FROM ${fleet.table('runs')} FINAL
     WHERE machine = ${literal(sender)} ORDER BY version`,
    pushedSchema,
  );
  return new Map(rows.map((row) => [row.run, row]));
}

const BATCH = { events: 50_000, runs: 5000 };
/** Long enough for a server to restart. */
const RETRY_FOR_MS = 30_000;
const WAIT_MS = { first: 500, longest: 4000 };

/** Sends rows in batches, and no run before the events that were added ahead of it. */
class BatchSender {
  /** What the server has confirmed. */
  readonly sent = { events: 0, runs: 0 };
  readonly #waiting: { events: EventRow[]; runs: object[] } = { events: [], runs: [] };
  readonly #fleet: Fleet;
  readonly #context: StoreContext;

  constructor(fleet: Fleet, context: StoreContext) {
    this.#fleet = fleet;
    this.#context = context;
  }

  async add(run: object, events: readonly EventRow[] = []): Promise<void> {
    for (const event of events) if (this.#waiting.events.push(event) >= BATCH.events) await this.flush();
    if (this.#waiting.runs.push(run) >= BATCH.runs) await this.flush();
  }

  async flush(): Promise<void> {
    for (const table of ['events', 'runs'] as const) {
      const rows = this.#waiting[table].splice(0);
      if (rows.length > 0) await insertPatiently(this.#fleet, this.#context, table, rows);
      this.sent[table] += rows.length;
    }
  }
}

/** A failed insert may have arrived in part or in full. Rows that arrive twice collapse into one. */
async function insertPatiently(
  fleet: Fleet,
  { notice, signal }: StoreContext,
  table: string,
  rows: object[],
): Promise<void> {
  let deadline: number | undefined;
  for (let wait = WAIT_MS.first; ; wait = Math.min(2 * wait, WAIT_MS.longest)) {
    try {
      return await fleet.insert(table, rows);
    } catch (error) {
      if (!(error instanceof FleetError && error.isTransient)) throw error;
      if (deadline === undefined) notice(`Trying again for half a minute: ${error.message}`);
      deadline ??= performance.now() + RETRY_FOR_MS;
      if (performance.now() > deadline) throw error;
      await sleep(wait, undefined, { signal });
    }
  }
}

/** What a store gets at its first push, and takes along into a backup. */
interface Sender {
  /** Random, since host names repeat and change, and say who it is. */
  id: string;
  /** Keys the revisions of runs. The machine's own key would make a restored store send everything again. */
  secret: string;
  /** Only ever one that the user gave. */
  name: string | undefined;
}

async function senderOf(context: StoreContext, chosen: string | undefined): Promise<Sender> {
  function stored(store: Store): Sender | null {
    const [id, secret] = [settingOf(store, 'sender'), settingOf(store, 'senderSecret')];
    const name = settingOf(store, 'machineName');
    return id && secret && (chosen ?? name) === name ? { id, secret, name } : null;
  }
  function create(store: Store): Sender {
    const id = settingOf(store, 'sender') ?? randomBytes(8).toString('hex');
    const secret = settingOf(store, 'senderSecret') ?? randomBytes(32).toString('hex');
    changeSetting(store, 'sender', id);
    changeSetting(store, 'senderSecret', secret);
    if (chosen !== undefined) changeSetting(store, 'machineName', chosen);
    return { id, secret, name: settingOf(store, 'machineName') };
  }
  return (await readStore(context.machine, stored)) ?? writeStore(context.machine, create, context);
}

/** Opens the store's database for one transaction, and keeps its settings. */

import { chmodSync, closeSync, existsSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import manifest from '../package.json' with { type: 'json' };
import { CODE_VERSION } from '../parsers/version.js';
import { retryUntil } from '../src/system/lock.js';
import { type Machine, userFolder } from '../src/system/machine.js';
import { type Database, openDatabase, SQLITE, sqliteCode } from '../src/system/sqlite.js';
import { AgentCertifyError, errorCode, newerFormat, reasonOf } from '../src/trace/errors.js';
import { stampOf } from './files/source-file.js';
import { APPLICATION_ID, SCHEMA_VERSION, UPGRADES } from './schema.js';

/** Where an operation runs, and how it tells its caller what is going on. */
export interface StoreContext {
  machine: Machine;
  notice: (message: string) => void;
  onProgress?: (done: number, total: number) => void;
  signal?: AbortSignal;
}

/** How a caller hears that another writer holds the lock, and stops waiting. */
type LockWait = Partial<Pick<StoreContext, 'notice' | 'signal'>>;
type Value = string | number | null | Uint8Array;
type Statement = ReturnType<Database['prepare']>;

const LOCK_WAIT_MS = 5000;
const CANNOT_WRITE = [SQLITE.readOnly, SQLITE.io, SQLITE.full, SQLITE.cannotOpen];

/** An open store, inside one transaction. Rows have the types that the schema gives them. */
export class Store {
  readonly database: Database;
  readonly path: string;
  /** The driver frees a statement only when it is collected, so each is prepared once. */
  readonly #statements = new Map<string, Statement>();

  constructor(database: Database, path: string) {
    this.database = database;
    this.path = path;
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#prepared(sql).all(...values);
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  /** Returns the rowid of what it inserted. */
  run(sql: string, ...values: Value[]): number {
    return Number(this.#prepared(sql).run(...values).lastInsertRowid);
  }

  insert(table: string, row: Record<string, Value>): number {
    const columns = Object.keys(row);
    const sql = `INSERT INTO ${table} ("${columns.join('", "')}") VALUES (${columns.map(() => '?')})`;
    return this.run(sql, ...Object.values(row));
  }

  #prepared(sql: string): Statement {
    const statement = this.#statements.get(sql) ?? this.database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

export function storePath(machine: Machine): string {
  return join(userFolder(machine, 'data'), 'store', 'store.db');
}

/** `use` sees one state of the store, whatever is written meanwhile. */
export async function readStore<T>(machine: Machine, use: (store: Store) => T | Promise<T>): Promise<T> {
  const path = storePath(machine);
  const missing = new AgentCertifyError('empty', 'nothing has been stored yet', {
    hint: 'Run `agent-certify store sync` first.',
  });
  if (!existsSync(path)) throw missing;
  function read(store: Store): T | Promise<T> {
    // A sort would otherwise spill to a disk that may be full.
    store.database.exec('PRAGMA temp_store = MEMORY; BEGIN');
    if (versionOf(store) === 0) throw missing;
    isOpen = true;
    return use(store);
  }
  let isOpen = false;
  try {
    return await connected(path, true, read);
  } catch (error) {
    const code = error instanceof AgentCertifyError ? sqliteCode(error.cause) : null;
    if (isOpen || !CANNOT_WRITE.includes(code ?? 0)) throw error;
    return readWithoutLocks(path, read);
  }
}

/**
 * SQLite coordinates readers and writers through a file beside the database, which a read-only or full disk cannot
 * take. Another user may still be able to write there, so the result counts only if the database did not change.
 */
async function readWithoutLocks<T>(path: string, read: (store: Store) => T | Promise<T>): Promise<T> {
  const before = stampOf(path);
  // An immutable database ignores its log, in which a killed sync can have left what it committed.
  const hasLog = Boolean(statSync(`${path}-wal`, { throwIfNoEntry: false })?.size);
  const mode = hasLog ? `?vfs=${process.platform === 'win32' ? 'win32' : 'unix'}-none` : '?immutable=1';
  function readAlone(store: Store): T | Promise<T> {
    // This keeps the log's index in memory.
    store.database.exec('PRAGMA locking_mode = EXCLUSIVE');
    return read(store);
  }
  const result = await connected(path, true, readAlone, new URL(mode, pathToFileURL(path)));
  if (stampOf(path) === before) return result;
  throw new AgentCertifyError('unreadable', `${path} changed while it was read`, { hint: 'Try again.' });
}

/** All of what `change` does is kept, or none of it. Writers take turns. */
export async function writeStore<T>(
  machine: Machine,
  change: (store: Store) => T | Promise<T>,
  wait: LockWait = {},
): Promise<T> {
  const path = storePath(machine);
  createPrivately(path);
  return connected(path, false, async (store) => {
    const { database } = store;
    await lock(store, wait);
    const due = UPGRADES.slice(versionOf(store));
    if (due.length > 0) {
      database.exec(due.join(''));
      database.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${SCHEMA_VERSION}`);
    }
    const result = await change(store);
    database.exec('COMMIT');
    if (settingOf(store, 'erase')) await eraseDeleted(store, wait);
    return result;
  });
}

/** Deleted rows linger in free space and in the log. The setting stays until they are gone, so the next writer retries. */
async function eraseDeleted(store: Store, wait: LockWait): Promise<void> {
  function emptyLog(): void {
    if (store.get<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)')?.busy)
      throw Object.assign(new Error('the store is being read'), { errcode: SQLITE.busy });
  }
  const clear = (): unknown => store.run("DELETE FROM setting WHERE name = 'erase'");
  try {
    for (const step of [() => store.database.exec('VACUUM'), emptyLog, clear])
      await awaitLock(step, 'Waiting for another program to finish with the store', wait);
  } catch (cause) {
    if (sqliteCode(cause) === null) throw cause;
    throw new AgentCertifyError(
      'unwritable',
      `cannot erase what was forgotten from ${store.path}: ${reasonOf(cause)}`,
      {
        hint: "Its rows are deleted, but its bytes may remain. Free twice the store's size, and run `agent-certify store sync`.",
        cause,
      },
    );
  }
}

/** SQLite gives the log and its index the mode of the database. */
function createPrivately(path: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    chmodSync(dirname(path), 0o700);
    // Closing any descriptor of a file drops the locks that this process holds on it.
    if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
    chmodSync(path, 0o600);
  } catch (cause) {
    throw new AgentCertifyError('unwritable', `cannot create ${path}: ${reasonOf(cause)}`, { cause });
  }
}

async function connected<T>(
  path: string,
  readOnly: boolean,
  use: (store: Store) => T | Promise<T>,
  location: string | URL = path,
): Promise<T> {
  let database: Database | undefined;
  try {
    database = await openDatabase(location, { readOnly, timeout: readOnly ? LOCK_WAIT_MS : 0 });
    return await use(new Store(database, path));
  } catch (error) {
    throw explained(error, path);
  } finally {
    if (database) release(database, readOnly);
  }
}

/** `close` leaves the connection open while statements exist, so it neither ends a transaction nor empties the log. */
function release(database: Database, readOnly: boolean): void {
  try {
    if (database.isTransaction) database.exec('ROLLBACK');
    if (!readOnly) database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  } catch {
    // What was committed is safe in the log, and the next writer moves it.
  }
  database.close();
}

function lock(store: Store, wait: LockWait): Promise<void> {
  function take(): void {
    // Someone else's database is refused before its journal mode is touched.
    versionOf(store);
    store.database.exec('PRAGMA journal_mode = WAL; PRAGMA cache_size = -65536; BEGIN IMMEDIATE');
  }
  return awaitLock(take, 'Waiting for another program to finish writing to the store', wait);
}

/** 0 for an empty database. Throws if it is no store that this release can use. */
function versionOf(store: Store): number {
  const header = store.get<{ application: number; version: number; objects: number }>(
    `SELECT application_id AS application, user_version AS version, (SELECT count(*) FROM sqlite_master) AS objects
     FROM pragma_application_id, pragma_user_version`,
  );
  if (!header?.objects) return 0;
  if (header.application !== APPLICATION_ID) throw notAStore(store.path, 'it belongs to another program');
  if (header.version <= SCHEMA_VERSION) return header.version;
  throw newerFormat(store.path, "store's", header.version, SCHEMA_VERSION);
}

function notAStore(path: string, reason: string, cause?: unknown): AgentCertifyError {
  return new AgentCertifyError('unreadable', `cannot use ${path} as the store: ${reason}`, {
    hint: 'Put a backup in its place, or move it away and run `agent-certify store sync`.',
    cause,
  });
}

function explained(cause: unknown, path: string): unknown {
  const code = sqliteCode(cause);
  if (code === SQLITE.corrupt || code === SQLITE.notDatabase) return notAStore(path, reasonOf(cause), cause);
  const isFull = code === SQLITE.full || errorCode(cause) === 'ENOSPC';
  if (!isFull && !Object.values(SQLITE).includes(code ?? 0) && errorCode(cause) !== 'EFBIG') return cause;
  return new AgentCertifyError(
    'unwritable',
    `cannot use the store ${path}: ${isFull ? 'the disk is full' : reasonOf(cause)}`,
    { hint: 'What it held is unchanged. Check the free space and permissions there, and try again.', cause },
  );
}

type SettingName =
  'parser' | 'figures' | 'sender' | 'senderSecret' | 'machineName' | 'hooksChecked' | 'forgotten' | 'erase';

export function settingOf(store: Store, name: SettingName): string | undefined {
  return store.get<{ value: string }>('SELECT value FROM setting WHERE name = ?', name)?.value;
}

/** Returns whether that changed it. */
export function changeSetting(store: Store, name: SettingName, value: string): boolean {
  if (settingOf(store, name) === value) return false;
  store.run('INSERT OR REPLACE INTO setting VALUES (?, ?)', name, value);
  return true;
}

/** The release whose parsers and figures a sync applies. */
export const DERIVED_BY = `${manifest.version} ${CODE_VERSION}`;

export function isFromAnotherRelease(store: Store): boolean {
  return settingOf(store, 'parser') !== DERIVED_BY;
}

const SILENT_MS = 1000;

/** Tries `take` until SQLite is no longer busy. Its own timeout would block the thread, and so hear no abort. */
export async function awaitLock(
  take: () => void,
  waiting: string,
  { notice, signal }: LockWait,
): Promise<void> {
  let noticeAt = Date.now() + SILENT_MS;
  await retryUntil(() => {
    try {
      take();
      return true;
    } catch (error) {
      if (sqliteCode(error) !== SQLITE.busy) throw error;
    }
    if (Date.now() < noticeAt) return false;
    noticeAt = Infinity;
    notice?.(waiting);
    return false;
  }, signal);
}

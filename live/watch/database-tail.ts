import { detectDatabaseFormat } from '../../parsers/detect.js';
import { tablesOf, withDatabase } from '../../parsers/read/database.js';
import { statIfPresent } from '../../parsers/read/walk.js';
import { Output, type OutputOptions } from '../../parsers/writer/output.js';
import { type Database, SQLITE, sqliteCode } from '../../src/system/sqlite.js';
import { reasonOf } from '../../src/trace/errors.js';
import { groupBy } from '../../src/trace/group-by.js';
import { bookmarkAtEnd } from './bookmarks.js';
import { listFiles } from './listing.js';
import type { Age, Bookmark, Followed, Tail, TailUpdate } from './tail.js';
import type { StreamState } from './trace-stream.js';

const ROWS_AT_ONCE = 2000;
const SETTLE_MS = 1000;

/** Turns a database that is only added to into events. Its bookmark counts in the events' times, not in bytes. */
export class DatabaseTail implements Followed {
  path: string | null;
  readonly stream: StreamState = { format: undefined, hopeless: null, skipped: null, unrecognised: false };
  grewAt = performance.now();
  readonly #progress: Bookmark;
  readonly #isResumed: boolean;
  readonly #file: Tail;
  readonly #options: Pick<OutputOptions, 'file' | 'sought'>;
  /** What was known before this reading began. Null once that has caught up. */
  #past: Bookmark | null;
  #reader: { out: Output; readMore(database: Database, most: number): boolean } | undefined;
  #version: string | null = null;

  /** It takes over the open `file`. With no `past`, what happened up to the time `passedOver` is not reported. */
  constructor(
    file: Tail,
    options: Pick<OutputOptions, 'file' | 'sought'>,
    past: Bookmark | undefined,
    passedOver: number,
  ) {
    const { identity } = file;
    this.path = file.path;
    this.#file = file;
    this.#options = options;
    const fresh = { offset: passedOver, passedOver, mark: null, identity, modifiedAt: null, taken: false };
    this.#isResumed = past?.mark === null;
    this.#past = past?.mark === null ? past : fresh;
    this.#progress = { ...this.#past, identity, taken: true };
  }

  /** One that cannot be followed is left alone until its file changes, like any other such file. */
  get bookmark(): Bookmark {
    const [file] = this.#reader || this.#isResumed || this.path === null ? [] : listFiles([this.path]);
    return file ? bookmarkAtEnd(file) : this.#progress;
  }

  get isDeleted(): boolean {
    return this.#file.isDeleted;
  }

  async *read(): AsyncGenerator<TailUpdate> {
    const { path, stream } = this;
    if (path === null || stream.hopeless || this.isDeleted) return;
    // It is never idle: its file can stay as it is while its log grows.
    this.grewAt = performance.now();
    const version = settledVersionOf(path);
    if (version !== null && version === this.#version) return;
    try {
      for (let hasMore = true; hasMore; ) {
        hasMore = await withDatabase(path, (database) => this.#readMore(path, database));
        yield* this.#pieces();
      }
      this.#version = version;
      if (this.#reader) this.#past = null;
    } catch (error) {
      // A read can fail while the owner makes or moves its log.
      if (settledVersionOf(path) !== null || sqliteCode(error) === SQLITE.notDatabase)
        stream.hopeless = `it is a database that cannot be read: ${reasonOf(error)}`;
    }
  }

  close(): void {
    this.#file.close();
  }

  async #readMore(path: string, database: Database): Promise<boolean> {
    if (!this.#reader) {
      const match = detectDatabaseFormat(path, database);
      const parser = await match?.format.load();
      // A new database gets its tables one by one.
      if (!match && (tablesOf(database).length === 0 || settledVersionOf(path) === null)) return false;
      if (!match || parser?.reads !== 'sqlite' || !parser.follow) {
        this.stream.hopeless = 'it is a database that cannot be read as it grows';
        return false;
      }
      const out = new Output({ ...this.#options, client: match.source.client, format: match.format });
      this.#reader = { out, readMore: parser.follow(out) };
      this.stream.format = match;
    }
    return this.#reader.readMore(database, ROWS_AT_ONCE);
  }

  *#pieces(): Generator<TailUpdate> {
    const out = this.#reader?.out;
    this.stream.skipped = out?.skipped ?? null;
    for (const update of out?.drain(0) ?? []) {
      for (const [age, events] of groupBy(update.events, ({ time }) => this.#ageOf(time)))
        yield { updates: [{ ...update, events }], age };
      for (const { time } of update.events)
        this.#progress.offset = Math.max(this.#progress.offset, time ?? 0);
    }
  }

  #ageOf(time: number | null): Age {
    if (!this.#past || time === null || time > this.#past.offset) return 'news';
    if (this.#past.taken) return 'taken';
    return time > this.#past.passedOver ? 'history' : 'passed-over';
  }
}

/** Null just after a write, since a file's time is too coarse to show one that follows at once. */
function settledVersionOf(path: string): string | null {
  const files = [path, `${path}-wal`].flatMap((each) => statIfPresent(each) ?? []);
  if (files.some(({ mtimeMs }) => Math.abs(Date.now() - mtimeMs) < SETTLE_MS)) return null;
  return files.map(({ size, mtimeMs }) => `${size} ${mtimeMs}`).join();
}

import { LRUCache } from 'lru-cache';
import type { Context } from '../../api/context.js';
import type { KnownFormat } from '../../parsers/detect.js';
import { statIfPresent } from '../../parsers/read/walk.js';
import { displayPath } from '../../src/system/machine.js';
import { AgentCertifyError, reasonOf } from '../../src/trace/errors.js';
import type { Sought } from '../../src/trace/patterns.js';
import { type Bookmarks, bookmarkAtEnd, followRenames, hasChanged, rotatedFiles } from './bookmarks.js';
import { DatabaseTail } from './database-tail.js';
import { COMPRESSED, companionFinder, type Listed, listFiles } from './listing.js';
import type { Relay } from './relay.js';
import { type Followed, Tail, type TailUpdate } from './tail.js';
import { mayHoldRuns, type StreamState, TraceStream } from './trace-stream.js';

export interface Following {
  /** Absolute paths of files and folders, which need not exist yet. */
  named?: readonly string[];
  /** More of them. It is asked again at each look. */
  locate?(): Promise<string[]>;
  /** Where earlier reading stopped. It is kept up to date. */
  bookmarks: Bookmarks;
  /** A file without a bookmark that has come since this time is read, however long ago it was written. */
  since?: number;
  /** A file in a folder that was last written longer ago is left alone until it grows. */
  activeMs: number;
  /** The format of named files. */
  forced?: KnownFormat;
  sought?: Sought;
}

const CLOSE_AFTER_MS = 30 * 60_000;
const MOST_OPEN = 200;
/** Looking for new files takes at most a twentieth of the time, however many files there are. */
const REST_PER_LOOK = 20;

/** Follows files and folders: files that grow, appear, are cut short, or are rotated. */
export class Follower {
  readonly #context: Pick<Context, 'machine' | 'notice' | 'signal'>;
  readonly #following: Following;
  readonly #relay: Relay;
  readonly #companionsOf: (paths: readonly string[]) => Promise<string[]>;
  /** By identity. */
  readonly #tails = new Map<string, Followed>();
  readonly #said = new LRUCache<string, true>({ max: 1000 });
  /** The named files and their sub-agents' files, which are read however old they are. */
  #eager = new Set<string>();
  readonly #examined = new WeakSet<StreamState>();
  #nextLook = 0;
  #hasPolled = false;

  constructor(context: Pick<Context, 'machine' | 'notice' | 'signal'>, following: Following, relay: Relay) {
    this.#context = context;
    this.#following = following;
    this.#relay = relay;
    this.#companionsOf = companionFinder(following.forced);
  }

  /** Passes on all that has been written since the last call. `thorough` looks for new files, due or not. */
  async poll({ thorough = false } = {}): Promise<void> {
    const strangers = !thorough && performance.now() < this.#nextLook ? [] : await this.#look();
    // The rest of a rotated file comes before the file that took its place.
    const paths = new Set<string | null>(strangers.map(({ path }) => path));
    const replaced = [...this.#tails.values()].filter(({ path }) => paths.has(path));
    await this.#read(replaced);
    for (const tail of replaced) tail.path = null;
    const unopened = this.#hasPolled ? strangers : this.#withRotated(strangers);
    this.#hasPolled = true;
    followRenames(this.#following.bookmarks, unopened);
    const due = unopened.filter((file) => this.#isDue(file));
    do {
      for (const file of due.splice(0, MOST_OPEN)) this.#open(file);
      await this.#read([...this.#tails.values()]);
      this.#closeIdle();
    } while (due.length > 0);
  }

  close(): void {
    for (const tail of this.#tails.values()) tail.close();
    this.#tails.clear();
  }

  /** Returns the files that are not open. */
  async #look(): Promise<Listed[]> {
    const began = performance.now();
    const { named = [], locate } = this.#following;
    const companions = await this.#companionsOf(named);
    // A sub-agent in a worktree logs outside the folders that `locate` gives for its project.
    const open = named.length > 0 ? [] : [...this.#tails.values()].flatMap(({ path }) => path ?? []);
    const found = [...((await locate?.()) ?? []), ...(await this.#companionsOf(open))];
    const files = listFiles([...named, ...companions, ...found]);
    this.#eager = new Set([...named, ...listFiles(companions).map(({ path }) => path)]);
    this.#nextLook = performance.now() + REST_PER_LOOK * (performance.now() - began);
    for (const { path, identity } of files) {
      const tail = this.#tails.get(identity);
      if (tail) tail.path = path;
    }
    return files.filter(({ identity }) => !this.#tails.has(identity));
  }

  /** What was rotated while no watch ran comes before the files that took its place. */
  #withRotated(files: Listed[]): Listed[] {
    const rotated = rotatedFiles(this.#following.bookmarks);
    return [...new Map([...rotated, ...files].map((file) => [file.identity, file])).values()];
  }

  #isDue(file: Listed): boolean {
    const { path, stats } = file;
    const { bookmarks, activeMs, since = Number.POSITIVE_INFINITY } = this.#following;
    // Codex compresses a rollout that has long been idle, which is no news.
    if (COMPRESSED.test(path) && bookmarks.has(path.replace(COMPRESSED, ''))) return false;
    const bookmark = bookmarks.get(path);
    const isActive = Date.now() - stats.mtimeMs < activeMs;
    // A copy or a move can keep a file's time of writing, but not its time of change.
    if (bookmark ? hasChanged(bookmark, file) : stats.ctimeMs >= since) return true;
    if (!bookmark?.taken && (isActive || this.#eager.has(path))) return true;
    // A database that is in use can grow in its log alone.
    if (this.#following.named?.length && statIfPresent(`${path}-wal`)) return true;
    if (!bookmark) bookmarks.set(path, bookmarkAtEnd(file));
    return false;
  }

  #open(file: Listed): void {
    const { path, identity } = file;
    const { bookmarks, forced } = this.#following;
    const name = displayPath(this.#context.machine, path);
    const newStream = (): TraceStream =>
      new TraceStream(
        { path, name, fallbackId: name },
        this.#following.named?.includes(path) ? forced : undefined,
        this.#following.sought,
      );
    try {
      this.#tails.set(identity, new Tail(file, newStream, bookmarks.get(path)));
    } catch (error) {
      this.#sayOnce(`Cannot read ${name}: ${reasonOf(error)}.`);
    }
  }

  async #read(tails: Followed[]): Promise<void> {
    await this.#relay.pass(tails.map((tail) => this.#piecesOf(tail)));
    const { bookmarks } = this.#following;
    for (const tail of tails) {
      const { path, bookmark, stream } = tail;
      if (path === null) continue;
      if (tail instanceof Tail && tail.stream.isDatabase) await this.#readAsDatabase(tail, path);
      else {
        bookmarks.set(path, bookmark);
        await this.#remarkOn(path, stream);
      }
    }
  }

  /** Only its first bytes show that a file is a database, and it can be opened before it has any. */
  async #readAsDatabase(bytes: Tail, path: string): Promise<void> {
    const { bookmarks, activeMs, since = Date.now(), sought } = this.#following;
    const name = displayPath(this.#context.machine, path);
    const options = { file: { path, name, fallbackId: name, live: true }, sought };
    const passedOver = this.#eager.has(path) ? 0 : Math.max(0, since - activeMs);
    const tail = new DatabaseTail(bytes, options, bookmarks.get(path), passedOver);
    this.#tails.set(bytes.identity, tail);
    await this.#read([tail]);
  }

  /** A file that goes bad does not end the watch of the others. */
  async *#piecesOf(tail: Followed): AsyncGenerator<TailUpdate> {
    try {
      for await (const piece of tail.read()) {
        yield piece;
        await new Promise(setImmediate);
        if (this.#context.signal?.aborted) return;
      }
    } catch (error) {
      tail.stream.hopeless = reasonOf(error);
    }
  }

  async #remarkOn(path: string, stream: StreamState): Promise<void> {
    const { skipped, unrecognised, hopeless, format } = stream;
    const name = displayPath(this.#context.machine, path);
    if (skipped && skipped.damaged > 0)
      this.#sayOnce(`Skipping damaged records in ${name}, first at line ${skipped.line}: ${skipped.reason}.`);
    if (hopeless && format) this.#sayOnce(`Cannot follow ${name}: ${hopeless}.`);
    else if (hopeless && this.#following.named?.includes(path))
      throw new AgentCertifyError('unreadable', `cannot follow ${name}: ${hopeless}`, {
        hint: '`agent-certify diagnose` reads finished traces of any kind.',
      });
    else if (unrecognised && this.#following.named?.includes(path))
      this.#sayOnce(`${name} is in no known trace format so far; --from FORMAT names one.`);
    else if (hopeless && !this.#examined.has(stream)) {
      // A folder can hold any file, so only those are named whose runs go unwatched.
      this.#examined.add(stream);
      if (await mayHoldRuns(path)) this.#sayOnce(`Cannot follow ${name}: ${hopeless}.`);
    }
  }

  #closeIdle(): void {
    const busiestFirst = [...this.#tails].sort(([, a], [, b]) => b.grewAt - a.grewAt);
    for (const [rank, [identity, tail]] of busiestFirst.entries()) {
      if (rank < MOST_OPEN && performance.now() - tail.grewAt < CLOSE_AFTER_MS && !tail.isDeleted) continue;
      tail.close();
      this.#tails.delete(identity);
    }
  }

  #sayOnce(message: string): void {
    if (!this.#said.get(message)) this.#context.notice(message);
    this.#said.set(message, true);
  }
}

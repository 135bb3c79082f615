import { asUtf8, ByteStream } from '../../parsers/read/bytes.js';
import { GrowingFile, readFrom } from '../../parsers/read/growing-file.js';
import type { RunUpdate } from '../../parsers/writer/output.js';
import { digest } from '../../src/trace/digest.js';
import { reasonOf } from '../../src/trace/errors.js';
import { COMPRESSED, type Listed } from './listing.js';
import { type StreamState, type TraceStream, withDatedReadings } from './trace-stream.js';

/** How far a file has been dealt with. */
export interface Bookmark {
  offset: number;
  /** A digest of the bytes before the offset, which tells a file that grew from one that was rewritten. */
  mark: string | null;
  /** So many bytes were there before the first watch, and nothing in them has been reported. */
  passedOver: number;
  /** As in `Listed`. */
  identity: string | null;
  modifiedAt: number | null;
  /** This very process has taken those events. */
  taken: boolean;
}

/**
 * What is known of a stretch of a file. Only `news` is reported. `history` was reported by an earlier watch, and
 * `passed-over` by none; both only tell the checks where a run stands. `taken` this very process has read before.
 */
export type Age = 'news' | 'history' | 'passed-over' | 'taken';

export interface TailUpdate {
  updates: RunUpdate[];
  age: Age;
}

/** What a follower needs of a file that it has open. */
export type Followed = Pick<Tail, 'path' | 'grewAt' | 'bookmark' | 'isDeleted' | 'read' | 'close'> & {
  readonly stream: StreamState;
};

const MARKED_BYTES = 1024;

/** Turns one growing file into events, and keeps its bookmark. */
export class Tail {
  /** Null once no watched path leads to the file. */
  path: string | null;
  readonly identity: string;
  stream: TraceStream;
  /** When it last grew, by `performance.now()`. */
  grewAt = performance.now();
  readonly #file: GrowingFile;
  readonly #newStream: () => TraceStream;
  readonly #isCompressed: boolean;
  #past: Bookmark | null;
  #passedOver: number;
  #modifiedAt: number | null = null;
  #offset = 0;
  /** It has been read to its end, so whatever follows is known to be newly written. */
  #caughtUp = false;
  #mark: string | null = null;

  constructor({ path, identity }: Listed, newStream: () => TraceStream, past: Bookmark | undefined) {
    this.path = path;
    this.identity = identity;
    this.#isCompressed = COMPRESSED.test(path);
    this.#file = new GrowingFile(path);
    this.#newStream = newStream;
    this.stream = newStream();
    this.#past = past && this.#holds(past) ? past : null;
    this.#passedOver = this.#past?.passedOver ?? 0;
  }

  get bookmark(): Bookmark {
    const file = { identity: this.identity, modifiedAt: this.#modifiedAt, passedOver: this.#passedOver };
    return this.#past ?? { offset: this.#offset, mark: this.#mark, ...file, taken: true };
  }

  get isDeleted(): boolean {
    return this.#file.stats().nlink === 0;
  }

  /** What has come since the last call. A file that was cut short or rewritten is read from its start. */
  async *read(): AsyncGenerator<TailUpdate> {
    if (!this.#holds({ offset: this.#offset, mark: this.#mark })) {
      this.stream = this.#newStream();
      [this.#offset, this.#mark, this.#past, this.#caughtUp] = [0, null, null, false];
      this.#passedOver = 0;
    }
    const { size, mtimeMs } = this.#file.stats();
    this.#modifiedAt = Math.floor(mtimeMs);
    const writtenAt = this.#caughtUp ? this.#modifiedAt : null;
    if (this.#isCompressed && this.#offset < size) yield* this.#unpack(size);
    while (this.#offset < size) {
      if (this.#past?.offset === this.#offset) this.#past = null;
      const { age, end } = this.#nextStretch(size);
      const [chunk] = this.stream.hopeless ? [] : this.#file.chunks(this.#offset, end);
      if (!chunk && !this.stream.hopeless) return;
      this.#moveTo(chunk ? this.#offset + chunk.length : end);
      if (chunk) yield { updates: withDatedReadings(await this.stream.write(chunk), writtenAt), age };
    }
    this.#past = null;
    this.#caughtUp = true;
  }

  close(): void {
    this.#file.close();
  }

  /** A decoder cannot start in the middle, so a compressed file that grows is read again, as one that is known so far. */
  async *#unpack(size: number): AsyncGenerator<TailUpdate> {
    if (this.#offset > 0) [this.#past, this.stream, this.#offset] = [this.bookmark, this.#newStream(), 0];
    const now: { age: Age } = { age: 'news' };
    try {
      for await (const chunk of await asUtf8(new ByteStream(this.#stretches(size, now)))) {
        if (this.stream.hopeless) break;
        yield { updates: await this.stream.write(chunk), age: now.age };
      }
    } catch (error) {
      this.stream.hopeless = reasonOf(error);
    }
    this.#moveTo(size);
  }

  /** Keeps `now` at the age of the bytes that it gave last. */
  async *#stretches(size: number, now: { age: Age }): AsyncGenerator<Buffer> {
    while (this.#offset < size) {
      if (this.#past?.offset === this.#offset) this.#past = null;
      const { age, end } = this.#nextStretch(size);
      const [chunk] = this.#file.chunks(this.#offset, end);
      if (!chunk) return;
      now.age = age;
      yield chunk;
      this.#moveTo(this.#offset + chunk.length);
    }
  }

  #moveTo(offset: number): void {
    this.#offset = offset;
    this.#mark = markAt(this.#file, offset);
    this.grewAt = performance.now();
  }

  #holds({ offset, mark }: Pick<Bookmark, 'offset' | 'mark'>): boolean {
    return mark === null ? offset <= this.#file.stats().size : mark === markAt(this.#file, offset);
  }

  #nextStretch(size: number): { age: Age; end: number } {
    if (!this.#past) return { age: 'news', end: size };
    if (this.#past.taken) return { age: 'taken', end: this.#past.offset };
    if (this.#offset < this.#passedOver) return { age: 'passed-over', end: this.#passedOver };
    return { age: 'history', end: this.#past.offset };
  }
}

/** Null if the file cannot be read. */
export function markOf(path: string, offset: number): string | null {
  return readFrom(path, (file) => markAt(file, offset));
}

function markAt(file: GrowingFile, offset: number): string {
  return digest(file.bytes(Math.max(0, offset - MARKED_BYTES), offset).toString('latin1'));
}

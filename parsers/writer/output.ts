import { AgentCertifyError } from '../../src/trace/errors.js';
import { cleanName } from '../../src/trace/names.js';
import type { Aspect } from '../../src/trace/run.js';
import { MAX_SKIPPED_RECORDS } from '../read/limits.js';
import { type ContentListener, type Fragment, RunWriter, type WriterOptions } from './run-writer.js';

/** The file being read. */
export interface TraceFile {
  /** Absolute, or `-` when there is no file. */
  path: string;
  /** As reports show it. */
  name: string;
  /** A run id made from its content, for formats that record none. */
  fallbackId: string;
  /** The machine's, if it has any. They also bind the files that a parser opens beside this one. */
  roots?: ReadonlySet<string>;
  /** It is read as it grows, with `drain`. */
  live?: boolean;
}

export interface OutputOptions extends WriterOptions {
  file: TraceFile;
  client: string;
  /** What every run takes from its format. */
  format: { name: string; missing: readonly Aspect[] };
}

/** The records of one file that could not be read. */
export interface Skipped {
  file: string;
  count: number;
  /** How many of them are neither a banner above the first record nor a half-written last one. */
  damaged: number;
  /** Line and cause of the first. */
  line: number | null;
  reason: string;
}

/** The events that a run has gained since the last `drain`. */
export type RunUpdate = Omit<Fragment, 'file'>;

const MOST_LIVE_RUNS = 2000;

/** Where a parser puts what it finds in one file. */
export class Output {
  readonly file: TraceFile;
  readonly listener: ContentListener | undefined;
  readonly sought: WriterOptions['sought'];
  readonly #writing: WriterOptions;
  readonly #client: string;
  readonly #format: OutputOptions['format'];
  readonly #runs = new Map<string, RunWriter>();
  readonly #drained = new WeakMap<RunWriter, number>();
  skipped: Skipped | null = null;

  constructor({ file, client, format, ...writing }: OutputOptions) {
    this.listener = writing.listener;
    this.sought = writing.sought;
    this.#writing = writing;
    this.file = file;
    this.#client = client;
    this.#format = format;
  }

  /** The writer for a run. Files that name the same run are put together later. */
  run(id: string = this.file.fallbackId): RunWriter {
    const known = this.#runs.get(id);
    if (known) return known;
    const info = {
      id: cleanName(id),
      format: this.#format.name,
      client: this.#client,
      project: null,
      permissionMode: null,
      unprompted: false,
      missing: [...this.#format.missing],
    };
    const writer = new RunWriter(this.file.name, info, this.file.live, this.#writing);
    this.#runs.set(id, writer);
    return writer;
  }

  /** Reports a record that could not be read. `reason` must not quote it. A record of an unknown type is no fault. */
  skip(line: number | null, reason: string, options: { harmless?: boolean } = {}): void {
    this.skipped ??= { file: this.file.name, count: 0, damaged: 0, line, reason };
    this.skipped.count++;
    if (!options.harmless) this.skipped.damaged++;
    if (this.skipped.count <= MAX_SKIPPED_RECORDS || this.file.live) return;
    throw new AgentCertifyError(
      'unreadable',
      `more than ${MAX_SKIPPED_RECORDS} of its records cannot be read`,
      {
        hint: 'Write the trace to a file of its own, apart from other output.',
      },
    );
  }

  /**
   * The events written since the last call. Some parsers look back at what they wrote, so up to `kept` events
   * stay. The runs that have been silent longest are forgotten.
   */
  drain(kept: number): RunUpdate[] {
    const updates: RunUpdate[] = [];
    let held = 0;
    for (const [id, writer] of [...this.#runs]) {
      const { run, parentRun, events, clues } = writer.fragment;
      const from = this.#drained.get(writer) ?? 0;
      held += events.length;
      this.#drained.set(writer, events.length);
      if (events.length <= from) continue;
      updates.push({ run, parentRun, clues, events: events.slice(from) });
      this.#runs.delete(id);
      this.#runs.set(id, writer);
    }
    for (const id of this.#runs.keys()) {
      if (this.#runs.size <= MOST_LIVE_RUNS) break;
      this.#runs.delete(id);
    }
    if (held > kept) this.#shorten();
    return updates;
  }

  /** One event stays, because an empty list tells a parser that the run has not begun. */
  #shorten(): void {
    for (const writer of this.#runs.values()) {
      const { events } = writer.fragment;
      events.splice(0, events.length - 1);
      this.#drained.set(writer, events.length);
    }
  }

  fragments(): Fragment[] {
    return [...this.#runs.values()].map((writer) => writer.fragment);
  }
}

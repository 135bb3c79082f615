/** The one way to run a parser, whether its records come from a file, a hook, a request or a caller. */

import { AgentCertifyError } from '../src/trace/errors.js';
import type { Event } from '../src/trace/events.js';
import type { JsonParser, Reader } from './sources/source.js';
import { Output, type OutputOptions } from './writer/output.js';
import type { WriterOptions } from './writer/run-writer.js';

/** Records go in one at a time, and the events are in `out`. A record that the parser fails on is counted there too. */
export class ParserDriver<Piece = unknown> {
  readonly out: Output;
  readonly #reader: Reader<Piece>;

  constructor(parser: { open(out: Output): Reader<Piece> }, options: OutputOptions) {
    this.out = new Output(options);
    this.#reader = parser.open(this.out);
  }

  /** Returns what the parser threw, if it did. `text` is the piece as it stood in the file. */
  push(piece: Piece, line: number, text = ''): { error: unknown } | null {
    try {
      this.#reader.push(piece, line, text);
      return null;
    } catch (error) {
      if (error instanceof AgentCertifyError) throw error;
      // The engine's own message could quote the record.
      this.out.skip(line, error instanceof RangeError ? 'nested too deeply' : 'not in the expected shape');
      return { error };
    }
  }

  /** Writes whatever had to wait for the last record. */
  end(): void {
    this.#reader.end?.();
  }
}

/**
 * What a few records from the middle of a run say, without digests. It throws if the parser fails on one, since no
 * events would look like no call.
 */
export function eventsInRecords(
  parser: JsonParser,
  records: readonly unknown[],
  { path = '-', client = '-', ...writing }: WriterOptions & { path?: string; client?: string } = {},
): Event[] {
  const file = { path, name: path, fallbackId: path };
  const driver = new ParserDriver(parser, {
    file,
    client,
    format: { name: '-', missing: [] },
    digests: false,
    ...writing,
  });
  for (const [index, record] of records.entries()) {
    const failure = driver.push(record, index + 1);
    if (failure) throw failure.error;
  }
  return driver.out.fragments().flatMap(({ events }) => events);
}

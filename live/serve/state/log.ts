/** Where the journal's lines are kept: a file, or Redis. */

/** A change to the entries, or to the events in them, that older lines do not fit needs a new version. */
export const STATE_VERSION = 1;

/** Known to a log by its identity. */
export interface LogLine {
  /** One line of JSON. The journal empties it once it is written or read. */
  text: string;
}

export interface StateLog {
  /** For messages. It holds no password. */
  name: string;
  /** Other processes write to it too. */
  isShared: boolean;
  /** What it held when it was opened. */
  history(): AsyncIterable<LogLine[]> | Iterable<LogLine[]>;
  /**
   * Removes and adds lines, and returns those that others put before the added ones. If it fails, any part of it may
   * have been done, and it is tried again. Calls never overlap.
   */
  exchange(added: readonly LogLine[], removed: readonly LogLine[]): LogLine[] | Promise<LogLine[]>;
  /** True for the first of the processes that ask about a cause at around the same time. */
  claim(cause: string): boolean | Promise<boolean>;
  close(): void | Promise<void>;
}

/** Keeps a log up to date without ever waiting long for it. */

import { reasonOf } from '../../../src/trace/errors.js';
import { counted } from '../../../src/trace/wording.js';
import type { LogLine, StateLog } from './log.js';

interface Listener {
  /** Gets the lines of other processes, in the log's order. */
  read(line: LogLine): void;
  notice(message: string): void;
}

const PATIENCE_MS = 500;

export class Journal {
  /** Why the log cannot be used just now. */
  outage: string | null = null;
  readonly log: StateLog;
  readonly #listener: Listener;
  readonly #unsaved = new Set<LogLine>();
  #removed: LogLine[] = [];
  /** Those whose lines are being exchanged, and those who came since. */
  #sent: (() => void)[] = [];
  #waiting: (() => void)[] = [];
  #exchanging: Promise<void> | null = null;

  constructor(log: StateLog, listener: Listener) {
    this.log = log;
    this.#listener = listener;
  }

  get unsaved(): number {
    return this.#unsaved.size;
  }

  add(line: LogLine): void {
    this.#unsaved.add(line);
  }

  remove(line: LogLine): void {
    this.#unsaved.delete(line);
    this.#removed.push(line);
  }

  /**
   * Calls `then` when the lines added so far are saved, and all that others put before them have been read, but none
   * that came after. During an outage it does so at once.
   */
  save(then: () => void): void {
    if (this.outage !== null) then();
    else {
      this.#waiting.push(then);
      void this.exchange();
    }
  }

  /** Requests that come while the log is being asked share the next exchange. It never rejects. */
  exchange(): Promise<void> {
    this.#exchanging ??= Promise.resolve().then(async () => {
      do await this.#exchangeOnce();
      while (this.#waiting.length > 0);
      this.#exchanging = null;
    });
    return this.#exchanging;
  }

  /** Where the log does not answer, an alert that comes twice is better than none. */
  async claim(cause: string): Promise<boolean> {
    if (this.outage !== null) return true;
    return (await inTime(Promise.resolve(this.log.claim(cause))).catch(() => true)) ?? true;
  }

  fail(cause: unknown): void {
    if (this.outage === null)
      this.#listener.notice(
        `Cannot keep state in ${this.log.name}: ${reasonOf(cause)}. Events are still checked here, and saved once it is back.`,
      );
    this.outage = reasonOf(cause);
    for (const then of [...this.#sent.splice(0), ...this.#waiting.splice(0)]) then();
  }

  async close(): Promise<void> {
    // The first may have begun before the last lines were added.
    await inTime(this.exchange().then(() => this.exchange()));
    if (this.unsaved > 0)
      this.#listener.notice(
        `${counted(this.unsaved, 'entry', 'entries')} could not be saved in ${this.log.name}, and the next start will lack them.`,
      );
    this.outage ??= 'it is closed';
    await this.log.close();
  }

  async #exchangeOnce(): Promise<void> {
    const [added, removed] = [[...this.#unsaved], this.#removed];
    [this.#sent, this.#waiting, this.#removed] = [this.#waiting, [], []];
    let timer: NodeJS.Timeout | undefined;
    try {
      const answer = this.log.exchange(added, removed);
      if (answer instanceof Promise)
        timer = setTimeout(() => this.fail(new Error(`no answer within ${PATIENCE_MS} ms`)), PATIENCE_MS);
      for (const line of await answer) this.#listener.read(line);
    } catch (error) {
      this.#removed = removed.concat(this.#removed);
      return this.fail(error);
    } finally {
      clearTimeout(timer);
    }
    for (const line of added) {
      this.#unsaved.delete(line);
      line.text = '';
    }
    if (this.outage !== null) this.#listener.notice(`State is kept in ${this.log.name} again.`);
    this.outage = null;
    for (const then of this.#sent.splice(0)) then();
  }
}

/** Undefined if it takes too long. */
function inTime<Value>(work: Promise<Value>): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), PATIENCE_MS);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

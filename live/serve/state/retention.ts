/** Which of the journal's lines are still needed. Replicas read the same lines, and so come to the same answer. */

import type { Finding } from '../../../src/trace/finding.js';
import type { LogLine } from './log.js';

interface Reports {
  /** The causes that other processes have reported. */
  told: Set<string>;
  /** What its old events raised when they were replayed at the start. */
  replayed: Finding[];
}

/** The lines of one run, or of one trace that is not judged yet. */
interface Kept extends Reports {
  lines: LogLine[];
  size: number;
  at: number;
}

interface Owner {
  remove(line: LogLine): void;
  isPaused(key: string): boolean;
  /** The lines of this key have gone, although it has not ended. */
  dropped(key: string, why: 'old' | 'full'): void;
}

export const MOST_SIZE = 128 * 2 ** 20;
export const MOST_ALERTS = 1000;
const KEPT_MS = 7 * 86_400_000;

export class Retention {
  readonly #owner: Owner;
  readonly #mostSize: number;
  /** The one longest silent first. */
  readonly #kept = new Map<string, Kept>();
  /** These outlive their run: alerts for `/risks`, and ends for the replicas that have yet to read them. */
  readonly #newest: Record<'alerts' | 'ends', { line: LogLine; run: string | undefined }[]> = {
    alerts: [],
    ends: [],
  };
  #size = 0;

  constructor(owner: Owner, mostSize = MOST_SIZE) {
    this.#owner = owner;
    this.#mostSize = mostSize;
  }

  reportsOf(key: string): Reports | undefined {
    return this.#kept.get(key);
  }

  keep(key: string, line: LogLine, size: number, at: number): void {
    const kept = this.#kept.get(key) ?? { lines: [], size: 0, at, told: new Set(), replayed: [] };
    this.#kept.delete(key);
    this.#kept.set(key, kept);
    kept.lines.push(line);
    kept.size += size;
    kept.at = at;
    this.#size += size;
  }

  /** A line that is no longer among the newest stays for as long as its `run` does. */
  keepNewest(kind: 'alerts' | 'ends', line: LogLine, run?: string): void {
    const lines = this.#newest[kind];
    lines.push({ line, run });
    const oldest = lines.length > MOST_ALERTS && lines.shift();
    if (!oldest) return;
    const kept = oldest.run === undefined ? undefined : this.#kept.get(oldest.run);
    if (kept) kept.lines.push(oldest.line);
    else this.#owner.remove(oldest.line);
  }

  drop(key: string): void {
    const { lines = [], size = 0 } = this.#kept.get(key) ?? {};
    this.#kept.delete(key);
    this.#size -= size;
    for (const line of lines) this.#owner.remove(line);
  }

  /** A run goes whole, since a part of it would be misjudged. A paused one is silent by order, so it goes last. */
  trim(now: number): void {
    for (const sparesPaused of [true, false]) {
      for (const [key, { at }] of this.#kept) {
        const isOld = sparesPaused && now - at > KEPT_MS;
        if (!isOld && this.#size <= this.#mostSize) break;
        if (sparesPaused && this.#owner.isPaused(key)) continue;
        this.drop(key);
        this.#owner.dropped(key, isOld ? 'old' : 'full');
      }
    }
  }
}

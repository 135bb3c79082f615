/** All that leaves the machine: a stored run as rows of the fleet's tables. The raw layer has no part in it. */

import { digest } from '../../src/trace/digest.js';
import type { Event } from '../../src/trace/events.js';
import { type Keyer, keyedRun } from '../../src/trace/keyed.js';
import { MEASURES } from '../figures.js';
import { loadFigures, loadRun, type StoredRun, skippedIn } from '../runs.js';
import type { Store } from '../store.js';

export interface EventRow {
  run: string;
  chunk: string;
  seq: number;
  file: string;
  facts: string;
}

/** A run that has grown is sent again from the start of its last chunk. */
const CHUNK_EVENTS = 64;

/** The same on every machine. */
export function runKey({ client, id }: Pick<StoredRun, 'client' | 'id'>): string {
  return digest(`${client}\0${id}`);
}

export function rowsOf(store: Store, head: StoredRun, keyer: Keyer): { run: object; events: EventRow[] } {
  const run = runKey(head);
  const { events: keyed, ...info } = keyedRun(loadRun(store, head.key), keyer);
  const stored = keyed.map(({ seq, file, ...facts }) => ({
    seq,
    file,
    facts: JSON.stringify(facts),
  }));
  const events: EventRow[] = [];
  const chunks: string[] = [];
  for (let at = 0; at < stored.length; at += CHUNK_EVENTS) {
    const part = stored.slice(at, at + CHUNK_EVENTS);
    const chunk = digest(run + part.map(({ seq, file, facts }) => `${seq} ${file}\0${facts}`).join('\n'));
    chunks.push(chunk);
    for (const { seq, file, facts } of part) events.push({ run, chunk, seq, file, facts });
  }
  const { run: summary, figures, patterns } = loadFigures(store, head.key);
  const files = [...new Set(stored.map(({ file }) => file))];
  const figureColumns = [...MEASURES, 'dimension', 'name'] as const;
  return {
    events,
    run: {
      ...summary,
      run,

      format: head.format,
      started: head.start,
      ended: head.end,
      details: JSON.stringify({
        history: historyMarks(keyed).join(),
        ...info,
        skipped: skippedIn(store, files),
      }),
      events: events.length,
      chunks,
      ...Object.fromEntries(figureColumns.map((name) => [`figure_${name}`, figures.map((row) => row[name])])),
      pattern_name: patterns.map(({ pattern }) => pattern),
      pattern_count: patterns.map(({ count }) => count),
    },
  };
}

/**
 * A fork repeats its parent from the start, or from a compaction. Runs that share history therefore share the first
 * call or response after one of those points.
 */
function historyMarks(events: readonly Event[]): string[] {
  const marks = new Set<string>();
  const top = events.find(({ kind }) => kind !== 'start')?.agent;
  let isDue = true;
  for (const { kind, id, agent } of events) {
    if (agent !== top) continue;
    if (kind === 'compaction') isDue = true;
    if (!isDue || (kind !== 'call' && kind !== 'response')) continue;
    marks.add(digest(id));
    isDue = false;
  }
  return [...marks];
}

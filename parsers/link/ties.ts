import { digest } from '../../src/trace/digest.js';
import type { Event } from '../../src/trace/events.js';
import type { Fragment } from '../writer/run-writer.js';

/**
 * Hashes of the ids that can connect this fragment to another: those of runs, events and sub-agents, and those in its
 * clues. Fragments that share none can't affect each other, and a chance collision only costs time.
 */
export function tiesOf({ run, parentRun, events, clues }: Fragment): number[] {
  const names = new Set([run.id, parentRun]);
  for (const event of events) {
    names.add(nameOf(event));
    if (event.kind === 'result') names.add(event.child);
  }
  for (const clue of Object.keys(clues)) names.add(clue.slice(clue.indexOf(':') + 1));
  // Stores hold these numbers, so the hash must stay as it is.
  const keys = [...names].flatMap((name) => (name ? Number.parseInt(digest(name).slice(0, 11), 16) : []));
  return [...new Set(keys)];
}

/**
 * The id under which another file may refer to an event. For a start it is the sub-agent's id. A top agent's id is left
 * out, because unrelated runs share `main`.
 */
function nameOf(event: Event): string | null {
  if (event.kind !== 'start') return event.id;
  return event.parent === null ? null : event.agent;
}

import type { Event } from '../../src/trace/events.js';
import { maxTokens } from '../../src/trace/tokens.js';

/** The events of one run, a list per file. */
interface Draft {
  streams: Event[][];
}

const [TOP, CHILD, HELPER] = [0, 1, 2];

/**
 * Makes every event count once. A repeat within one instance is dropped. A repeat in another instance or run stays,
 * marked as copied, because it still tells what that instance had seen. The original is in the first run whose parser
 * did not mark it as copied, and there in a top agent before a sub-agent, and in a sub-agent before a helper.
 */
export function markCopies(drafts: Draft[]): void {
  const owners = new Map<string, Event>();
  for (const draft of drafts) {
    const all = draft.streams.flat();
    const tiers = tiersOf(all);
    const held = new Map<string, Set<string>>();
    const repeats = new Set<Event>();
    for (const tier of [TOP, CHILD, HELPER]) {
      for (const event of all) {
        // A live event has an id only if its record does.
        if (event.kind === 'start' || event.id === '' || (tiers.get(event.agent) ?? TOP) !== tier) continue;
        const ids = held.get(event.agent) ?? new Set();
        held.set(event.agent, ids);
        if (ids.has(event.id)) repeats.add(event);
        ids.add(event.id);
        claim(owners, event);
      }
    }
    if (repeats.size > 0)
      draft.streams = draft.streams.map((events) => events.filter((event) => !repeats.has(event)));
  }
}

function tiersOf(events: Event[]): Map<string, number> {
  const tiers = new Map<string, number>();
  for (const event of events) {
    if (event.kind !== 'start') continue;
    const tier = event.type === 'helper' ? HELPER : event.parent || event.call || event.brief ? CHILD : TOP;
    tiers.set(event.agent, Math.max(tier, tiers.get(event.agent) ?? TOP));
  }
  return tiers;
}

function claim(owners: Map<string, Event>, event: Event): void {
  if (event.copied) return;
  const owner = owners.get(event.id);
  if (!owner) {
    owners.set(event.id, event);
    return;
  }
  event.copied = true;
  if (owner.kind === 'result' && event.kind === 'result') {
    if (owner.outcome === 'unknown') owner.outcome = event.outcome;
    owner.child ??= event.child;
  }
  if (owner.kind !== 'response' || event.kind !== 'response' || !event.tokens) return;
  owner.tokens = owner.tokens ? maxTokens(owner.tokens, event.tokens) : event.tokens;
  if (event.longCacheWrite !== null)
    owner.longCacheWrite = Math.max(owner.longCacheWrite ?? 0, event.longCacheWrite);
}

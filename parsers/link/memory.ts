/** Remembers the texts that a run's agents have seen, as marks (short hashes), in bounded memory. */

import { type FlowSource, MARK_LENGTH } from '../../src/trace/flows.js';
import { splitMarks } from '../values/marks.js';

/** `exact` indexes addresses and secrets. `words` indexes all words: it is far larger, and most runs never search it. */
export type IndexName = 'exact' | 'words';

export interface Sighting {
  at: number;
  agent: string;
  marks: string;
  index: IndexName;
  /** The model response that it belongs to. */
  response: string | null;
  /** A result's call; `person` or `instruction`; or `model` for the agent's own arguments. */
  from: FlowSource | 'person' | 'instruction' | 'model';
}

interface Index {
  holders: Map<string, Sighting | Sighting[]>;
  waiting: Sighting[];
}

/** Of the texts that hold a phrase's rarest mark, only this many of the oldest and of the newest are searched. */
const MOST_CANDIDATES = 64;

export class Sightings {
  readonly #limit: number;
  /** These are searched one by one. The hook restores them for a single call, for which an index would not pay. */
  #restored: readonly Sighting[];
  #added: Sighting[] = [];
  #indexes = emptyIndexes();
  #size: number;

  /** `limit` is in marks. */
  constructor(limit: number, restored: readonly Sighting[] = []) {
    this.#limit = limit;
    this.#restored = restored;
    this.#size = restored.reduce((sum, each) => sum + sizeOf(each), 0);
  }

  all(): Sighting[] {
    return [...this.#restored, ...this.#added];
  }

  /** Returns whether older sightings were dropped to make room. */
  add(sighting: Sighting): boolean {
    this.#added.push(sighting);
    this.#indexes[sighting.index].waiting.push(sighting);
    this.#size += sizeOf(sighting);
    if (this.#size <= this.#limit) return false;
    this.#forget();
    return true;
  }

  /** The sightings that hold every mark of the phrase, oldest first. `further` are searched too. */
  holding(phrase: string, index: IndexName, further: readonly Sighting[] = []): Sighting[] {
    const marks = splitMarks(phrase);
    const searched = [...this.#restored.filter((each) => each.index === index), ...further].filter((each) =>
      marks.every((mark) => each.marks.includes(mark)),
    );
    const { holders } = this.#indexOf(index);
    const [rarest = [], ...others] = marks
      .map((mark) => holders.get(mark) ?? [])
      .map((found) => (Array.isArray(found) ? found : [found]))
      .sort((a, b) => a.length - b.length);
    const candidates =
      rarest.length > 2 * MOST_CANDIDATES
        ? [...rarest.slice(0, MOST_CANDIDATES), ...rarest.slice(-MOST_CANDIDATES)]
        : rarest;
    const indexed = candidates.filter((each) => others.every((list) => isAmong(each, list)));
    return [...searched, ...indexed].sort((a, b) => a.at - b.at);
  }

  #indexOf(name: IndexName): Index {
    const index = this.#indexes[name];
    for (const sighting of index.waiting.splice(0)) {
      for (const mark of splitMarks(sighting.marks)) {
        const holders = index.holders.get(mark);
        if (Array.isArray(holders)) holders.push(sighting);
        else index.holders.set(mark, holders ? [holders, sighting] : sighting);
      }
    }
    return index;
  }

  /**
   * Shrinks to half the limit, oldest first: words go first, then addresses and secrets, and what people said goes
   * last.
   */
  #forget(): void {
    const all = this.all();
    const rank = ({ from, index }: Sighting): number =>
      from === 'person' || from === 'instruction' ? 2 : Number(index === 'exact');
    const dropped = new Set<Sighting>();
    for (const sighting of all.toSorted((a, b) => rank(a) - rank(b))) {
      if (this.#size <= this.#limit / 2) break;
      this.#size -= sizeOf(sighting);
      dropped.add(sighting);
    }
    this.#restored = [];
    this.#added = all.filter((sighting) => !dropped.has(sighting));
    this.#indexes = emptyIndexes();
    for (const sighting of this.#added) this.#indexes[sighting.index].waiting.push(sighting);
  }
}

function emptyIndexes(): Record<IndexName, Index> {
  return { exact: { holders: new Map(), waiting: [] }, words: { holders: new Map(), waiting: [] } };
}

function sizeOf({ marks }: Sighting): number {
  return marks.length / MARK_LENGTH;
}

/** `holders` are in the order in which they were seen. */
function isAmong(sighting: Sighting, holders: readonly Sighting[]): boolean {
  let [low, high] = [0, holders.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((holders[middle]?.at ?? 0) < sighting.at) low = middle + 1;
    else high = middle;
  }
  return holders[low] === sighting;
}

import { LRUCache } from 'lru-cache';
import { RunIndex, runKey } from '../../parsers/link/child-sessions.js';
import { markCopies } from '../../parsers/link/copies.js';
import { spawnsAmong } from '../../parsers/link/linker.js';
import { mergeStreams } from '../../parsers/link/order.js';
import type { RunUpdate } from '../../parsers/writer/output.js';
import { forgetOldest } from '../../src/trace/collections.js';
import type { Event } from '../../src/trace/events.js';
import { groupBy } from '../../src/trace/group-by.js';
import { compareRuns, type RunInfo, timeSpan } from '../../src/trace/run.js';
import type { Age, TailUpdate } from './tail.js';

/** A pipeline, or what stands in front of one. */
export interface RelayReceiver {
  observe(run: RunInfo, events: Event[]): void;
  catchUp(run: RunInfo, events: Event[], wasReported: boolean): void;
}

/** Where events that were read together go. */
interface Target {
  run: RunInfo;
  key: string;
  age: Age;
}

/** One file. */
interface Source {
  pieces: AsyncIterator<TailUpdate> | Iterator<TailUpdate>;
  isDone: boolean;
  /** Read, and not yet passed on. */
  events: Event[];
}

interface Read {
  source: Source;
  update: RunUpdate;
  age: Age;
}

/** So many events of each file are read before any is passed on, to find the order between files. */
const LOOKAHEAD = 2000;
const REMEMBERED_EVENTS = 50_000;
const REMEMBERED_SESSIONS = 2000;

/** Takes the events of several files to the pipeline: in causal order, each under its run, with copies marked. */
export class Relay {
  /** How many events it has passed on as news. */
  events = 0;
  readonly #receiver: RelayReceiver;
  readonly #wanted: (run: RunInfo) => boolean;
  readonly #index = new RunIndex(REMEMBERED_SESSIONS);
  readonly #targets = new WeakMap<Event, Target>();
  /** The run and instance that first showed an event, by the event's id. */
  readonly #owners = new Map<string, string>();
  /** A sub-agent is wanted with its run, in whichever folder it works. */
  readonly #admitted = new LRUCache<string, true>({ max: REMEMBERED_SESSIONS });

  constructor(receiver: RelayReceiver, wanted: (run: RunInfo) => boolean = () => true) {
    this.#receiver = receiver;
    this.#wanted = wanted;
  }

  /** Each file keeps its own order. */
  async pass(files: (AsyncIterator<TailUpdate> | Iterator<TailUpdate>)[]): Promise<void> {
    let sources = files.map((pieces): Source => ({ pieces, isDone: false, events: [] }));
    while (sources.length > 0) {
      this.#place(await readAhead(sources));
      const merged = this.#inOrder(sources.map(({ events }) => events).filter(({ length }) => length > 0));
      // What a file holds beyond its lookahead may come before all that follows in the others.
      const horizons = new Set(sources.filter(({ isDone }) => !isDone).map(({ events }) => events.at(-1)));
      const due = new Set(merged.slice(0, merged.findIndex((event) => horizons.has(event)) + 1 || undefined));
      this.#deliver(due);
      for (const source of sources) source.events = source.events.filter((event) => !due.has(event));
      sources = sources.filter(({ isDone, events }) => !isDone || events.length > 0);
    }
  }

  /** Finds the run of each event that was read, and who owns it, and queues it with its file. */
  #place(read: Read[]): void {
    this.#index.join(read.map(({ update }) => update));
    const placed = read.map(({ source, update, age }) => {
      const id = this.#index.topOf(update.run);
      const run = id === update.run.id ? update.run : { ...update.run, id };
      if (this.#wanted(run)) this.#admitted.set(runKey(run), true);
      const events = age === 'taken' ? update.events.filter(({ kind }) => kind === 'start') : update.events;
      return { source, target: { run, key: runKey(run), age }, events };
    });
    const wanted = placed.filter(({ target }) => this.#wanted(target.run) || this.#admitted.get(target.key));
    const distinct = withoutRepeats(wanted);
    for (const { source, target, events } of wanted) {
      for (const each of events) {
        const event = distinct.has(each) && this.#marked(each, `${target.key}\0${each.agent}`);
        if (!event) continue;
        this.#targets.set(event, target);
        source.events.push(event);
      }
    }
  }

  #inOrder(streams: Event[][]): Event[] {
    if (streams.length < 2) return streams.flat();
    const keyOf = (event: Event): string => this.#targets.get(event)?.key ?? '';
    const spawns = new Map([...groupBy(streams.flat(), keyOf)].map(([key, all]) => [key, spawnsAmong(all)]));
    return mergeStreams(
      streams,
      (event) => spawns.get(keyOf(event))?.get(event.agent),
      (event) => (this.#targets.get(event)?.run.missing.includes('times') ? null : event.time),
    );
  }

  /** Events that were read together go on together, so that the linker sees a start beside the link that explains it. */
  #deliver(due: Iterable<Event>): void {
    const batches: { target: Target; events: Event[] }[] = [];
    for (const event of due) {
      const target = this.#targets.get(event);
      if (!target) continue;
      const batch = batches.at(-1);
      if (batch?.target === target) batch.events.push(event);
      else batches.push({ target, events: [event] });
    }
    for (const { target, events } of batches) {
      if (target.age === 'news') {
        this.events += events.length;
        this.#receiver.observe(target.run, events);
      } else this.#receiver.catchUp(target.run, events, target.age !== 'passed-over');
    }
  }

  /** Compares with what was read earlier. Null for a repeat within its instance. A response is none, since it comes again with larger counts. */
  #marked(event: Event, holder: string): Event | null {
    if (event.id === '') return event;
    const owner = this.#owners.get(event.id);
    if (owner === undefined && !event.copied)
      forgetOldest(this.#owners.set(event.id, holder), REMEMBERED_EVENTS);
    if (owner === undefined) return event;
    if (owner !== holder) return { ...event, copied: true };
    return event.kind === 'response' ? event : null;
  }
}

/** Marks the copies among events that were read together, with the owners that finished runs would give them. */
function withoutRepeats(parts: { target: Target; events: Event[] }[]): Set<Event> {
  const drafts = [...groupBy(parts, ({ target }) => target.key).values()].flatMap((ofRun) => {
    const streams = ofRun.map(({ events }) => events);
    return ofRun[0] ? { streams, head: { ...ofRun[0].target.run, ...timeSpan(streams.flat()) } } : [];
  });
  markCopies(drafts.sort((a, b) => compareRuns(a.head, b.head)));
  return new Set(drafts.flatMap(({ streams }) => streams.flat()));
}

async function readAhead(sources: Source[]): Promise<Read[]> {
  const read: Read[] = [];
  for (const source of sources) {
    for (let count = source.events.length; !source.isDone && count < LOOKAHEAD; ) {
      const next = await source.pieces.next();
      if (next.done) {
        source.isDone = true;
        break;
      }
      for (const update of next.value.updates) {
        read.push({ source, update, age: next.value.age });
        count += update.events.length;
      }
    }
  }
  return read;
}

/** Finds a run's flows: it takes the events in causal order, remembers their marks, and looks each call's values up. */

import { forgetOldest } from '../../src/trace/collections.js';
import { stretched } from '../../src/trace/digest.js';
import { type CallEvent, callKey, type Event, type ResultEvent } from '../../src/trace/events.js';
import {
  type ArgumentValue,
  type Excerpt,
  type Flow,
  type FlowSource,
  type Given,
  isDigest,
  MARK_LENGTH,
  NO_DIGEST,
  PERSON,
  remoteHosts,
} from '../../src/trace/flows.js';
import { sortedUnique } from '../../src/trace/names.js';
import { splitMarks } from '../values/marks.js';

/** The marks of one text that an agent has had before it. */
interface Sighting {
  at: number;
  agent: string;
  marks: string;
  /** The model response that it belongs to. */
  response: string | null;
  /** A result's call; `person` or `instruction`; or `model` for the agent's own arguments. */
  from: FlowSource | 'person' | 'instruction' | 'model';
  isWords: boolean;
}

/** One agent passes on what it has seen to another, by a call that delegates or otherwise. */
type Relay = [at: number, from: string, to: string, call?: string | null];

type OpenCall = Pick<FlowSource, 'tool' | 'server' | 'place'> & Pick<CallEvent, 'response'>;

/** What a tracer needs to take further events, as JSON data. */
export interface SavedTracer {
  now: number;
  sightings: Sighting[];
  relays: Relay[];
  open: [string, OpenCall][];
  hasForgotten: boolean;
}

/** For a finished run: about 25 MB of prose. */
const MOST_MARKS = 2_000_000;
const MOST_OPEN = 512;
const MOST_RELAYS = 4096;
/** A phrase is looked for in so many of the texts that have its rarest pair of words. */
const MOST_CANDIDATES = 256;

const ASKS_A_PERSON =
  /^(?:ask_?(?:user|human)(?:_?question)?|ask_?question|question|request_user_input|human)$/i;

export class Tracer {
  readonly #limit: number;
  /** These are searched one by one. The hook restores them for a single call, for which an index would not pay. */
  #restored: Sighting[];
  #sightings: Sighting[] = [];
  readonly #holders = new Map<string, Sighting | Sighting[]>();
  #unindexed: Sighting[] = [];
  #size: number;
  #relays: Relay[];
  readonly #open: Map<string, OpenCall>;
  #now: number;
  #hasForgotten: boolean;

  constructor(saved?: SavedTracer, limit = MOST_MARKS) {
    this.#limit = limit;
    this.#restored = saved?.sightings ?? [];
    this.#size = sizeOf(this.#restored);
    this.#relays = [...(saved?.relays ?? [])];
    this.#open = new Map(saved?.open);
    this.#now = saved?.now ?? 0;
    this.#hasForgotten = saved?.hasForgotten ?? false;
  }

  save(): SavedTracer {
    return {
      now: this.#now,
      sightings: [...this.#restored, ...this.#sightings],
      relays: this.#relays,
      open: [...this.#open],
      hasForgotten: this.#hasForgotten,
    };
  }

  /** Returns the event without its marks, and a call with its flows. */
  take(event: Event): Event {
    this.#now++;
    if (event.kind === 'start') this.#relay(event.parent, event.agent, event.call);
    else if (event.kind === 'link')
      this.#relay(event.agent, event.to, event.link === 'delegates' ? event.call : null);
    else if (event.kind === 'return') this.#relay(event.from, event.agent);
    else if (event.kind === 'result')
      for (const child of this.#childrenOf(event)) this.#relay(child, event.agent);
    if (event.kind === 'call') return this.#takeCall(event);
    if (event.kind === 'result') return this.#takeResult(event);
    if (event.kind !== 'prompt') return event;
    const { given, ...prompt } = event;
    this.#takeGiven(event.agent, given);
    return prompt;
  }

  #takeGiven(agent: string, given: Given | undefined): void {
    this.#remember(agent, given?.instructed, 'instruction', null);
    this.#remember(agent, given?.said, 'person', null);
  }

  #takeCall({ given, marks, ...call }: CallEvent): CallEvent {
    this.#takeGiven(call.agent, given);
    if (marks) {
      const recalled = this.#recall(marks.excerpts ?? []);
      const flows = marks.values.flatMap((value) => this.#flowsOf(value, call, recalled));
      call.flows = [...new Map(flows.map((flow) => [JSON.stringify(flow), flow])).values()];
      call.recipients = sortedUnique(
        marks.values.flatMap(({ destination, identity }) =>
          destination && identity && isDigest(identity) ? (published(identity) ?? []) : [],
        ),
      );
      call.untraced = marks.cut || (this.#hasForgotten && marks.values.length > 0);
      this.#remember(call.agent, marks.seen, 'model', call.response);
      this.#remember(call.agent, marks.words, 'model', call.response, true);
    }
    // What an agent reports is no source: a value in it came from that agent's own results, or from nowhere.
    if (!call.link) forgetOldest(this.#open.set(callKey(call.agent, call.call), openCall(call)), MOST_OPEN);
    return call;
  }

  #takeResult({ marks, ...result }: ResultEvent): ResultEvent {
    const { agent, call, file, line, seq } = result;
    const open = this.#open.get(callKey(agent, call));
    if (!open || !marks) return result;
    this.#open.delete(callKey(agent, call));
    this.#hasForgotten ||= marks.cut;
    const { response, ...source } = open;
    const from = ASKS_A_PERSON.test(source.tool) ? 'person' : { agent, call, ...source, file, line, seq };
    this.#remember(agent, marks.seen, from, response);
    this.#remember(agent, marks.words, from, response, true);
    return result;
  }

  /** The results that a recorder withheld, with what it says that they hold of one call's arguments. */
  #recall(excerpts: readonly Excerpt[]): Sighting[] {
    return excerpts.flatMap(({ of, seen: marks }): Sighting[] =>
      of === PERSON
        ? [{ at: 0, agent: '', marks, response: null, from: 'person', isWords: false }]
        : this.#holding(of, []).map((result) => ({ ...result, marks })),
    );
  }

  #flowsOf(
    { field, prose, identity, ...value }: ArgumentValue,
    call: CallEvent,
    recalled: Sighting[],
  ): Flow[] {
    const phrases = value.kind === 'secret' ? splitMarks(prose) : [prose];
    return phrases.flatMap((phrase): Flow[] => {
      const holders = this.#holding(phrase, recalled);
      if (holders.length === 0 || holders.some(({ from }) => from === 'person')) return [];
      if (holders.find(({ from }) => from !== 'model')?.from === 'instruction') return [];
      const isKnown = this.#knownTo(call);
      const first = holders.find(isKnown)?.from;
      if (typeof first !== 'object') return [];
      // Once the agent has used a value, a result that has it as a field only echoes it.
      const whole = field === '' ? undefined : this.#holding(field, recalled).find(isKnown)?.from;
      const isField = typeof whole === 'object';
      const carrier = isField ? 'field' : 'prose';
      return [{ source: isField ? whole : first, carrier, ...value, identity: published(identity) }];
    });
  }

  /** The texts that have all of these marks, oldest first. */
  #holding(phrase: string, recalled: readonly Sighting[]): Sighting[] {
    const marks = splitMarks(phrase);
    const searched = [...this.#restored, ...recalled].filter((each) =>
      marks.every((mark) => each.marks.includes(mark)),
    );
    const [rarest = [], ...others] = marks
      .map((mark) => this.#holdersOf(mark))
      .sort((a, b) => a.length - b.length);
    const candidates = rarest.length <= MOST_CANDIDATES ? rarest : rarest.slice(0, MOST_CANDIDATES);
    const indexed = candidates.filter((each) => others.every((holders) => isAmong(each, holders)));
    return [...searched, ...indexed].sort((a, b) => a.at - b.at);
  }

  #holdersOf(mark: string): Sighting[] {
    for (const sighting of this.#unindexed.splice(0)) this.#index(sighting);
    const holders = this.#holders.get(mark) ?? [];
    return Array.isArray(holders) ? holders : [holders];
  }

  #index(sighting: Sighting): void {
    for (const mark of splitMarks(sighting.marks)) {
      const holders = this.#holders.get(mark);
      if (Array.isArray(holders)) holders.push(sighting);
      else this.#holders.set(mark, holders ? [holders, sighting] : sighting);
    }
  }

  /** Whether a text could have reached the agent that makes a call, before the model asked for that call. */
  #knownTo({ agent, response }: CallEvent): (sighting: Sighting) => boolean {
    let horizons: Map<string, number> | undefined;
    return (sighting) => {
      if (sighting.from === 'instruction') return false;
      if (sighting.agent === agent) return response === null || sighting.response !== response;
      horizons ??= this.#horizonsOf(agent);
      return sighting.at < (horizons.get(sighting.agent) ?? 0);
    };
  }

  /** For each agent, until when all that it saw has been passed on to this one. */
  #horizonsOf(agent: string): Map<string, number> {
    const horizons = new Map([[agent, Number.POSITIVE_INFINITY]]);
    for (const [at, from, to] of this.#relays.toReversed())
      if (at < (horizons.get(to) ?? 0) && !horizons.has(from)) horizons.set(from, at);
    return horizons;
  }

  /** Who reports by this result. Few formats name the child in it. */
  #childrenOf({ agent, call, child, background }: ResultEvent): (string | null)[] {
    if (child !== null || background || this.#open.has(callKey(agent, call))) return [child];
    return this.#relays.flatMap(([, from, to, by]) => (from === agent && by === call ? to : []));
  }

  #relay(from: string | null, to: string | null, call: string | null = null): void {
    if (from === null || to === null || from === to) return;
    if (this.#relays.push([this.#now, from, to, call]) < 2 * MOST_RELAYS) return;
    this.#relays = this.#relays.slice(-MOST_RELAYS);
    this.#hasForgotten = true;
  }

  #remember(
    agent: string,
    marks: string | undefined,
    from: Sighting['from'],
    response: string | null,
    isWords = false,
  ): void {
    if (!marks) return;
    const sighting = { at: this.#now++, agent, marks, response, from, isWords };
    this.#sightings.push(sighting);
    this.#unindexed.push(sighting);
    this.#size += marks.length / MARK_LENGTH;
    if (this.#size > this.#limit) this.#forget();
  }

  /** Drops half, from the oldest on: words first, and what people said last. */
  #forget(): void {
    const all = [...this.#restored, ...this.#sightings];
    const rank = ({ from, isWords }: Sighting): number =>
      from === 'person' || from === 'instruction' ? 2 : isWords ? 0 : 1;
    const dropped = new Set<Sighting>();
    for (const sighting of all.toSorted((a, b) => rank(a) - rank(b))) {
      if (this.#size <= this.#limit / 2) break;
      this.#size -= sizeOf([sighting]);
      dropped.add(sighting);
    }
    this.#restored = [];
    this.#sightings = all.filter((sighting) => !dropped.has(sighting));
    this.#holders.clear();
    this.#unindexed = [...this.#sightings];
    this.#hasForgotten = true;
  }
}

function published(identity: string | null): string | null {
  return identity !== null && identity !== NO_DIGEST && isDigest(identity) ? stretched(identity) : identity;
}

function sizeOf(sightings: readonly Sighting[]): number {
  return sightings.reduce((sum, { marks }) => sum + marks.length / MARK_LENGTH, 0);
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

function openCall(call: CallEvent): OpenCall {
  const { tool, server, response, shell, zones } = call;
  const local = zones.length > 0 || shell ? 'path' : null;
  return { tool, server, response, place: remoteHosts(call).length > 0 ? 'host' : local };
}

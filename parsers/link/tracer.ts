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
  NO_DIGEST,
  PERSON,
  remoteHosts,
} from '../../src/trace/flows.js';
import { sortedUnique } from '../../src/trace/names.js';
import { splitMarks } from '../values/marks.js';
import { type IndexName, type Sighting, Sightings } from './memory.js';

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

const ASKS_A_PERSON =
  /^(?:ask_?(?:user|human)(?:_?question)?|ask_?question|question|request_user_input|human)$/i;

export class Tracer {
  readonly #sightings: Sightings;
  #hasPages: boolean;
  #relays: Relay[];
  readonly #open: Map<string, OpenCall>;
  #now: number;
  #hasForgotten: boolean;

  constructor(saved?: SavedTracer, limit = MOST_MARKS) {
    this.#sightings = new Sightings(limit, saved?.sightings);
    this.#hasPages = saved?.sightings.some(isPage) ?? false;
    this.#relays = [...(saved?.relays ?? [])];
    this.#open = new Map(saved?.open);
    this.#now = saved?.now ?? 0;
    this.#hasForgotten = saved?.hasForgotten ?? false;
  }

  save(): SavedTracer {
    return {
      now: this.#now,
      sightings: this.#sightings.all(),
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
    if (!given) return;
    this.#remember(agent, { exact: given.instructed, words: given.instructed }, 'instruction', null);
    this.#remember(agent, { exact: given.said, words: given.said }, 'person', null);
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
      this.#remember(call.agent, { exact: marks.seen, words: marks.words }, 'model', call.response);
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
    this.#remember(agent, { exact: marks.seen, words: marks.words }, from, response);
    return result;
  }

  /**
   * A recorder may omit a result's text, and note on a later call which of its arguments were in that text. This turns
   * those notes into sightings.
   */
  #recall(excerpts: readonly Excerpt[]): Sighting[] {
    return excerpts.flatMap(({ of, seen: marks }): Sighting[] =>
      of === PERSON
        ? [{ at: 0, agent: '', marks, response: null, from: 'person', index: 'words' }]
        : this.#sightings.holding(of, 'exact').map((result) => ({ ...result, marks })),
    );
  }

  #flowsOf(
    { field, prose, identity, inWords, ...value }: ArgumentValue,
    call: CallEvent,
    recalled: Sighting[],
  ): Flow[] {
    if (value.kind === 'command' && !this.#hasPages && recalled.length === 0) return [];
    const holding = (marks: string, index: IndexName): Sighting[] =>
      this.#sightings.holding(marks, index, recalled);
    const phrases = value.kind === 'secret' ? splitMarks(prose) : [prose];
    return phrases.flatMap((phrase): Flow[] => {
      const holders = holding(phrase, inWords ? 'words' : 'exact');
      if (holders.length === 0 || holders.some(({ from }) => from === 'person')) return [];
      if (holders.find(({ from }) => from !== 'model')?.from === 'instruction') return [];
      const isKnown = this.#knownTo(call);
      const first = holders.find(isKnown)?.from;
      if (typeof first !== 'object') return [];
      // Once the agent has used a value, a result that has it as a field only echoes it.
      const whole =
        field === ''
          ? undefined
          : holding(field, value.kind === 'value' ? 'words' : 'exact').find(isKnown)?.from;
      const isField = typeof whole === 'object';
      const carrier = isField ? 'field' : 'prose';
      return [{ source: isField ? whole : first, carrier, ...value, identity: published(identity) }];
    });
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

  /** For each agent, the last moment at which what it had seen was passed on to this one, directly or through others. */
  #horizonsOf(agent: string): Map<string, number> {
    const horizons = new Map([[agent, Number.POSITIVE_INFINITY]]);
    for (const [at, from, to] of this.#relays.toReversed())
      if (at < (horizons.get(to) ?? 0) && !horizons.has(from)) horizons.set(from, at);
    return horizons;
  }

  /**
   * The sub-agents whose report this result carries. Few formats name the child, so it is looked up by the delegating
   * call.
   */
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
    marks: Record<IndexName, string>,
    from: Sighting['from'],
    response: string | null,
  ): void {
    for (const index of ['exact', 'words'] as const) {
      if (marks[index] === '') continue;
      const sighting = { at: this.#now++, agent, marks: marks[index], index, response, from };
      if (this.#sightings.add(sighting)) this.#hasForgotten = true;
      this.#hasPages ||= isPage(sighting);
    }
  }
}

/** A page is a result that did not come from a local file or command. Only pages count as sources of commands. */
function isPage({ index, from }: Sighting): boolean {
  return index === 'words' && typeof from === 'object' && from.place !== 'path';
}

export function published(identity: string | null): string | null {
  return identity !== null && identity !== NO_DIGEST && isDigest(identity) ? stretched(identity) : identity;
}

function openCall(call: CallEvent): OpenCall {
  const { tool, server, response, shell, zones } = call;
  const local = zones.length > 0 || shell ? 'path' : null;
  return { tool, server, response, place: remoteHosts(call).length > 0 ? 'host' : local };
}

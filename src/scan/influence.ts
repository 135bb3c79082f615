import type { Action, Instance, RunView } from '../graph/view.js';
import { callKey, type Event, type LinkEvent } from '../trace/events.js';
import { type Unread, unanalysedRun } from '../trace/unread.js';

/** What to follow. Labels are the caller's own words. */
export interface Seeds {
  /** The labels that a call's result brings into the instance that made it. */
  ofResult(action: Action): Iterable<string>;
  /** The labels that an instance bears from its start. */
  ofInstance?(instance: Instance): Iterable<string>;
}

/** How a label came to be in an instance. */
export interface Arrival {
  instance: Instance;
  /** The call whose result first brought it into the run; null for a label borne by an instance. */
  origin: Action | null;
  /** Where it was just before. */
  from: Arrival | null;
  seq: number;
  /** On its way the trace did not give the order of two things, which counts as possible. */
  assumed: boolean;
}

/** What has reached one instance's context. */
interface AgentContext {
  /** In order of arrival. */
  labels: Map<string, Arrival>;
  response: string | null;
  /** When the current response began. What arrived later cannot have shaped its calls. */
  since: number;
  /** Calls whose results the format will never show. */
  unanswered: Action[];
}

/** An `Influence` as JSON data. It names instances by id, actions by number and arrivals by `seq`. */
export interface SavedInfluence {
  now: number;
  contexts: { instance: string; response: string | null; since: number; unanswered: number[] }[];
  arrivals: {
    instance: string;
    label: string;
    origin: number | null;
    from: number | null;
    seq: number;
    assumed: boolean;
  }[];
  children: [call: string, instances: string[]][];
}

/**
 * Follows labels through one run in causal order, event by event. A result enters the instance that called, and
 * shapes its later model responses; from there it passes on through delegations, hand-offs, messages and returns.
 */
export class Influence {
  readonly #view: RunView;
  readonly #seeds: Seeds;
  readonly #contexts = new Map<Instance, AgentContext>();
  readonly #children = new Map<string, Instance[]>();
  #now = 0;
  /** How often a label has entered an instance. */
  arrivals = 0;

  constructor(view: RunView, seeds: Seeds) {
    this.#view = view;
    this.#seeds = seeds;
  }

  /** Takes each event, once the view has it. */
  observe(event: Event): void {
    const instance = this.#view.instances.get(event.agent);
    if (!instance) return;
    const context = this.#contextOf(instance);
    const action = this.#view.actionOf(event);
    if (event.kind === 'response' && event.response !== null) this.#beginResponse(context, event.response);
    else if (event.kind === 'call' && action) {
      this.#beginResponse(context, event.response);
      if (this.#view.run.missing.includes('results')) context.unanswered.push(action);
    } else if (event.kind === 'result' && action) this.#takeResult(action);
    else if (event.kind === 'link') this.#send(instance, event);
    else if (event.kind === 'return') {
      const named = this.#view.instances.get(event.from ?? '');
      const children = named ? [named] : this.#children.get(callKey(instance.id, event.call ?? ''));
      for (const child of children ?? []) this.#takeReturn(child, instance);
    }
  }

  /** The labels that could have shaped the call that this instance made last. */
  *shaping(instance: Instance): Generator<[string, Arrival]> {
    const { labels, since } = this.#contextOf(instance);
    for (const entry of labels) {
      if (entry[1].seq >= since) return;
      yield entry;
    }
  }

  /** Every label that has reached an instance so far. */
  reached(instance: Instance): ReadonlyMap<string, Arrival> {
    return this.#contextOf(instance).labels;
  }

  /** `held` are the actions that the saved data refers to by their position, for the view to keep. */
  save(): { saved: SavedInfluence; held: Action[] } {
    const held: Action[] = [];
    const numberOf = (action: Action): number =>
      held.includes(action) ? held.indexOf(action) : held.push(action) - 1;
    const contexts = [...this.#contexts].map(([{ id }, { response, since, unanswered }]) => ({
      instance: id,
      response,
      since,
      unanswered: unanswered.map(numberOf),
    }));
    const arrivals = [...this.#contexts.values()]
      .flatMap(({ labels }) => [...labels])
      .map(([label, { instance, origin, from, seq, assumed }]) => ({
        instance: instance.id,
        label,
        origin: origin && numberOf(origin),
        from: from?.seq ?? null,
        seq,
        assumed,
      }))
      .sort((a, b) => a.seq - b.seq);
    const children: SavedInfluence['children'] = [...this.#children].map(([call, started]) => [
      call,
      started.map(({ id }) => id),
    ]);
    return { saved: { now: this.#now, contexts, arrivals, children }, held };
  }

  /** Fills a new one, once its view is restored. */
  restore(saved: SavedInfluence, held: readonly Action[]): void {
    const { instances } = this.#view;
    this.#now = saved.now;
    for (const { instance: id, response, since, unanswered } of saved.contexts) {
      const instance = instances.get(id);
      const waiting = unanswered.flatMap((number) => held[number] ?? []);
      if (instance) this.#contexts.set(instance, { labels: new Map(), response, since, unanswered: waiting });
    }
    const bySeq = new Map<number | null, Arrival>();
    for (const { instance: id, label, origin, from, seq, assumed } of saved.arrivals) {
      const instance = instances.get(id);
      if (!instance) continue;
      const arrival = {
        instance,
        origin: held[origin ?? -1] ?? null,
        from: bySeq.get(from) ?? null,
        seq,
        assumed,
      };
      bySeq.set(seq, arrival);
      this.#contextOf(instance).labels.set(label, arrival);
    }
    for (const [call, ids] of saved.children)
      this.#children.set(
        call,
        ids.flatMap((id) => instances.get(id) ?? []),
      );
  }

  #contextOf(instance: Instance): AgentContext {
    const known = this.#contexts.get(instance);
    if (known) return known;
    const context: AgentContext = { labels: new Map(), response: null, since: 0, unanswered: [] };
    this.#contexts.set(instance, context);
    for (const label of this.#seeds.ofInstance?.(instance) ?? []) {
      this.#enter(label, { instance, origin: null, from: null, assumed: false });
    }
    return context;
  }

  /** A call that names no response is taken to follow everything before it. */
  #beginResponse(context: AgentContext, response: string | null): void {
    if (response !== null && response === context.response) return;
    this.#settle(context);
    context.response = response;
    context.since = ++this.#now;
  }

  #settle(context: AgentContext): void {
    for (const action of context.unanswered.splice(0)) this.#takeResult(action);
  }

  #takeResult(action: Action): void {
    const { instance, outcome, result, event } = action;
    if (outcome === 'refused' || outcome === 'cancelled') return;
    for (const label of this.#seeds.ofResult(action)) {
      this.#enter(label, { instance, origin: action, from: null, assumed: false });
    }
    if (result?.background) return;
    for (const child of this.#children.get(callKey(instance.id, event.call)) ?? [])
      this.#takeReturn(child, instance);
  }

  #takeReturn(child: Instance, parent: Instance): void {
    // Where the format shows no results, the last calls of the child and its own children are still waiting.
    const finished = [child];
    for (const instance of finished) {
      for (const { event } of this.#contextOf(instance).unanswered) {
        for (const below of this.#children.get(callKey(instance.id, event.call)) ?? []) finished.push(below);
      }
    }
    for (const instance of finished.reverse()) this.#settle(this.#contextOf(instance));
    this.#pass(this.reached(child), parent, false);
  }

  #send(sender: Instance, event: LinkEvent): void {
    const receiver = this.#view.instances.get(event.to ?? '');
    if (!receiver || receiver === sender) return;
    if (event.call === null) this.#settle(this.#contextOf(sender));
    const seen = event.call === null ? this.reached(sender) : this.shaping(sender);
    // A trace shows when a message was sent, not when it was read.
    this.#pass(seen, receiver, event.link === 'message');
    if (event.link !== 'delegates' || event.call === null || receiver.parent !== sender) return;
    const key = callKey(sender.id, event.call);
    this.#children.set(key, [...(this.#children.get(key) ?? []), receiver]);
  }

  #pass(labels: Iterable<[string, Arrival]>, instance: Instance, assumed: boolean): void {
    for (const [label, from] of labels) {
      this.#enter(label, { instance, origin: from.origin, from, assumed: assumed || from.assumed });
    }
  }

  #enter(label: string, { instance, origin, from, assumed }: Omit<Arrival, 'seq'>): void {
    const { labels } = this.#contextOf(instance);
    if (labels.has(label)) return;
    labels.set(label, { instance, origin, from, seq: ++this.#now, assumed });
    this.arrivals++;
  }
}

/** Both can grow with the square of a run's size. These let 2,000 agents each fetch something and pass it on to all. */
const MOST_ARRIVALS = 2_500_000;
const MOST_CALL_LABEL_PAIRS = 10_000_000;

/** Calls `visit` for each call that a finished run made, with the labels that could have shaped it. `unread` says where a limit ended that. */
export function followInfluence(
  view: RunView,
  seeds: Seeds,
  visit: (action: Action, shaping: Iterable<[string, Arrival]>) => void,
): { influence: Influence; unread: Unread[] } {
  const influence = new Influence(view, seeds);
  let pairs = 0;
  for (const event of view.events) {
    influence.observe(event);
    const action = event.kind === 'call' && !event.copied ? view.actionOf(event) : undefined;
    if (action) pairs += influence.reached(action.instance).size;
    if (influence.arrivals > MOST_ARRIVALS || pairs > MOST_CALL_LABEL_PAIRS)
      return { influence, unread: [unanalysedRun(view.run.id, event)] };
    if (action) visit(action, influence.shaping(action.instance));
  }
  return { influence, unread: [] };
}

/** The nodes that a label passed, from the tool that brought it in to the instance that it arrived at. */
export function routeOf(arrival: Arrival): string[] {
  const nodes: string[] = [];
  for (let step: Arrival | null = arrival; step; step = step.from) {
    if (step.instance.node && step.instance.node !== nodes.at(-1)) nodes.push(step.instance.node);
  }
  if (arrival.origin?.node) nodes.push(arrival.origin.node);
  return nodes.reverse();
}

/** Whether the trace leaves open that the label really came before the call. */
export function isOrderAssumed(action: Action, arrival: Arrival): boolean {
  return arrival.assumed || action.event.response === null;
}

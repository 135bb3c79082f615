/**
 * Ties each sub-agent of one run to the call that started it, and completes the start and link events to say so.
 * A finished run is shown to it whole (`linkAll`), and a live one piece by piece (`take`). The hook loads this for
 * every tool call, so it imports very little.
 */

import {
  callKey,
  type Event,
  type LinkEvent,
  MAIN_ROLE,
  type ResultEvent,
  type ReturnEvent,
  type StartEvent,
  UNNAMED_ROLE,
  USER,
} from '../../src/trace/events.js';
import { sortedUnique } from '../../src/trace/names.js';
import {
  type Delegation,
  type DelegationResult,
  fittingDelegations,
  isTurnedDown,
  matchChildren,
} from './matching.js';

type Place = Pick<Event, 'time' | 'file' | 'line'>;

interface Agent {
  start: StartEvent;
  /** `logged`: a delegation in the trace started it. `implied`: only its start names a parent. Null: not known yet. */
  origin: 'logged' | 'implied' | null;
  /** When it was delegated to, or else when it started. */
  born: number | null;
  /** Other events name it, but it has logged nothing itself. */
  unseen: boolean;
}

/** What a linker needs to take further events, as JSON data. */
export interface SavedLinker {
  agents: (Omit<Agent, 'start'> &
    Pick<StartEvent, 'agent' | 'role' | 'type' | 'parent' | 'call' | 'name' | 'brief'>)[];
  delegations: Delegation[];
}

/** Every instance of a finished run, and the delegation that started each child. */
export interface Lineage {
  starts: Map<string, StartEvent>;
  spawns: Map<string, LinkEvent>;
}

const MOST_AGENTS = 4096;
const MOST_DELEGATIONS = 256;
const NOWHERE: Place = { time: null, file: '-', line: null };

export class Linker {
  readonly #agents = new Map<string, Agent>();
  #delegations: Delegation[] = [];
  /** In a live run, the agents whose start event has not been passed on yet. */
  readonly #unsent = new Set<string>();
  /** Makes the id of an event that no file holds. Live events need none. */
  #idOf: (kind: 'start' | 'link', agent: string) => string = () => '';

  constructor(saved?: SavedLinker) {
    const bare = bareStart('');
    for (const { agent, role, type, parent, call, name, brief, origin, born, unseen } of saved?.agents ??
      []) {
      const start = { ...bare, agent, role, type, parent, call, name, brief };
      this.#agents.set(agent, { start, origin, born, unseen });
    }
    this.#delegations = saved?.delegations.map((each) => ({ ...each, link: { ...each.link } })) ?? [];
  }

  save(): SavedLinker {
    const agents = [...this.#agents.values()].map(({ start, origin, born, unseen }) => {
      const { agent, role, type, parent, call, name, brief } = start;
      return { agent, role, type, parent, call, name, brief, origin, born, unseen };
    });
    return { agents, delegations: this.#delegations };
  }

  /** Links a finished run, and completes its events in place. */
  linkAll(events: readonly Event[], idOf: (kind: string, agent: string) => string): Lineage {
    this.#idOf = idOf;
    this.#note(events);
    const spawns = new Map<string, LinkEvent>();
    for (const { link } of this.#tie(this.#delegations, [...this.#agents.values()]))
      if (link.to && this.#adopt(link)) spawns.set(link.to, link);
    this.#renameChildren(events);
    this.#hideInherited(events);
    for (const child of [...this.#agents.values()]) {
      const link = this.#implySpawn(child);
      if (link) spawns.set(child.start.agent, link);
    }
    for (const event of events) if (event.agent !== USER) this.#agent(event.agent, event, MAIN_ROLE);
    for (const event of events) this.#address(event, true);
    return { starts: new Map([...this.#agents].map(([id, { start }]) => [id, start])), spawns };
  }

  /**
   * Takes a live run's next events, and returns those that can be passed on. A delegation is held back until its
   * child starts or its call is answered, so that it names the instance that it reached. If the child shows only
   * after that, the delegation comes again as a copy, which carries influence and is not counted.
   */
  take(given: readonly Event[]): Event[] {
    const events = given.map(ownCopy);
    const isNews = this.#note(events) || this.#unsent.size > 0;
    const due = isNews ? this.#tieLive(events) : new Set<Delegation>();
    const passed: Event[] = [];
    for (const event of events) this.#pass(event, due, passed);
    this.#prune(passed);
    return passed;
  }

  /** Returns the delegations that are held back, and at the end of a run also those that its starts imply. */
  flush(hasEnded = false): Event[] {
    const passed: Event[] = [];
    for (const each of this.#delegations) if (each.state === 'held') this.#release(each, passed);
    for (const agent of hasEnded ? this.#agents.values() : [])
      if (!isAnonymous(agent.start)) this.#passImplied(agent, passed);
    return passed;
  }

  startOf(agent: string): StartEvent | undefined {
    return this.#agents.get(agent)?.start;
  }

  starts(): StartEvent[] {
    return [...this.#agents.values()].map(({ start }) => start);
  }

  /** The delegations that have reached no child so far. Given a start, only those that could have made it. */
  waiting(start?: StartEvent): LinkEvent[] {
    const open = this.#delegations.filter((each) => each.link.to === null && !isTurnedDown(each));
    return (start ? fittingDelegations(open, start) : open).map(({ link }) => link);
  }

  /** Returns whether a delegation was made or answered. Results come last, as a file can hold one ahead of its call. */
  #note(events: readonly Event[]): boolean {
    for (const event of events) {
      if (event.kind === 'start') this.#noteStart(event);
      else if (isDelegation(event)) this.#delegations.push({ link: event, answer: null, state: 'new' });
    }
    if (this.#delegations.length === 0) return false;
    const answers = new Map<string, DelegationResult>();
    for (const event of events) {
      if (event.kind !== 'result') continue;
      const { agent, call, outcome, child, background } = event;
      if (!answers.get(callKey(agent, call))?.child)
        answers.set(callKey(agent, call), { outcome, child, background });
    }
    const answered = this.#delegations.filter(
      ({ link, answer }) => !answer?.child && answers.has(keyOf(link)),
    );
    for (const each of answered) each.answer = answers.get(keyOf(each.link)) ?? null;
    return answered.length > 0 || this.#delegations.some(({ state }) => state === 'new');
  }

  /** A parser repeats a start as more becomes known, and two files can each hold one. */
  #noteStart(event: StartEvent): void {
    const known = this.#agents.get(event.agent);
    if (!known) {
      this.#add(event, false);
      return;
    }
    const { start } = known;
    known.unseen = false;
    if (start.role === UNNAMED_ROLE) start.role = event.role;
    // A workflow node that is seen to call a model even once is an agent.
    if (start.type === 'step') start.type = event.type;
    start.parent ??= event.parent;
    start.call ??= event.call;
    start.name ??= event.name;
    start.brief ??= event.brief;
    if (event.offered) start.offered = sortedUnique([...(start.offered ?? []), ...event.offered]);
    if (event.showsAnswers) start.showsAnswers = true;
    if (event.definitions) start.definitions = [...(start.definitions ?? []), ...event.definitions];
  }

  #add(start: StartEvent, unseen: boolean): Agent {
    const agent = { start, origin: null, born: start.time, unseen };
    this.#agents.set(start.agent, agent);
    this.#unsent.add(start.agent);
    return agent;
  }

  /** Finds an agent. If it has no start event, one is made up at the place that first names it. */
  #agent(id: string, namedAt: Place, role: string): Agent {
    return (
      this.#agents.get(id) ??
      this.#add({ ...bareStart(id, namedAt), id: this.#idOf('start', id), role }, true)
    );
  }

  #isSeen(id: string | null): boolean {
    return this.#agents.get(id ?? '')?.unseen === false;
  }

  /** Matches these delegations to these agents, and sets `link.to`. Returns the delegations that have a child. */
  #tie(delegations: Delegation[], agents: Agent[]): Delegation[] {
    const named = new Set(this.#delegations.map(({ link }) => link.to));
    const free = agents.filter(({ start, origin }) => origin !== 'logged' && !named.has(start.agent));
    const children = matchChildren(
      delegations.filter(({ link }) => link.to === null),
      free.map(({ start }) => start),
      (id) => this.#isSeen(id),
    );
    for (const [{ link }, child] of children) link.to = child;
    return delegations.filter(({ link }) => link.to !== null);
  }

  /** Records that this delegation started its child. Returns false if it has no child, or another delegation started it. */
  #adopt(link: LinkEvent): boolean {
    if (!link.to || link.to === link.agent || link.to === USER) return false;
    const child = this.#agent(link.to, link, UNNAMED_ROLE);
    if (child.origin === 'logged') return false;
    const { start } = child;
    if (start.role === UNNAMED_ROLE) start.role = link.role ?? UNNAMED_ROLE;
    start.parent = link.agent;
    start.call = link.call;
    start.name ??= link.name;
    child.origin = 'logged';
    child.born = link.time ?? child.born;
    return true;
  }

  /** A result can name its child by another id than the child's own file has. The run knows it by the latter. */
  #renameChildren(events: readonly Event[]): void {
    const children = new Map(this.#delegations.map(({ link }) => [keyOf(link), link.to]));
    for (const event of events)
      if (event.kind === 'result' && event.child && !this.#isSeen(event.child))
        event.child = children.get(keyOf(event)) ?? event.child;
  }

  /** A sub-agent that is only part of copied history was started by another run, and is no node of this one. */
  #hideInherited(events: readonly Event[]): void {
    const inherited = new Set(events.filter(({ copied }) => copied).map(({ agent }) => agent));
    for (const { kind, copied, agent } of events) if (kind !== 'start' && !copied) inherited.delete(agent);
    for (const id of inherited) {
      const agent = this.#agents.get(id);
      if (agent?.start.parent && agent.origin === null && this.#unsent.has(id))
        Object.assign(agent.start, { type: 'helper', copied: true });
    }
  }

  /** A child whose parent is known gets its delegation even when no call for it was logged, or one call started many. */
  #implySpawn(child: Agent): LinkEvent | null {
    const { start } = child;
    if (child.origin !== null || start.type === 'helper') return null;
    const shared = this.#delegations.find(
      ({ link }) => start.call !== null && link.call === start.call,
    )?.link;
    start.parent = shared?.agent ?? start.parent;
    if (start.parent === null || start.parent === start.agent) return null;
    if (start.role === UNNAMED_ROLE) start.role = shared?.role ?? UNNAMED_ROLE;
    this.#agent(start.parent, start, MAIN_ROLE);
    child.origin = 'implied';
    const link = linkTo(start, start.parent, shared?.call ?? null);
    return { ...link, id: this.#idOf('link', start.agent), copied: false };
  }

  /** A link or return may address an agent by name. This puts in the instance's id, and for a link its role. */
  #address(event: Event, isFinished: boolean): void {
    if (event.kind === 'return') event.from = this.#instanceNamed(event.from, event.time);
    if (event.kind !== 'link') return;
    event.to = this.#instanceNamed(event.to, event.time);
    if (event.to === null || event.to === USER || event.copied) return;
    // In a live run the receiver's own start may yet come, and say more.
    if (isFinished || this.#agents.has(event.to))
      event.role = this.#agent(event.to, event, event.role ?? UNNAMED_ROLE).start.role;
  }

  /** Names can be reused, so a name means the latest instance that had been given it by `time`. */
  #instanceNamed(name: string | null, time: number | null): string | null {
    if (name === null || this.#agents.has(name)) return name;
    const holders = [...this.#agents.values()]
      .filter(({ start }) => start.name === name)
      .sort((a, b) => (a.born ?? 0) - (b.born ?? 0));
    const holder = holders.findLast(({ born }) => time === null || (born ?? 0) <= time) ?? holders[0];
    return holder?.start.agent ?? name;
  }

  /** Returns the delegations that these events give a child. */
  #tieLive(events: readonly Event[]): Set<Delegation> {
    const known = [...this.#agents.values()];
    const fresh = known.filter(({ start }) => this.#unsent.has(start.agent));
    const before = new Map(
      this.#delegations.map((each) => [each, each.state === 'new' ? null : each.link.to]),
    );
    // A child that only a result has named may be about to start under another id.
    for (const { link, answer } of fresh.length > 0 ? this.#delegations : [])
      if (link.to === answer?.child && !this.#isSeen(link.to) && !this.#unsent.has(link.to ?? ''))
        link.to = null;
    this.#tie(
      this.#delegations,
      fresh.filter(({ start }) => !this.#isAmbiguous(start)),
    );
    // Agents known from before are matched only to calls that have finished, since those will start no new child.
    const answered = this.#delegations.filter(
      ({ answer, state }) => answer?.background === false && state !== 'sent',
    );
    if (answered.length > 0) this.#tie(answered, known);
    const due = new Set(this.#delegations.filter((each) => each.link.to !== before.get(each)));
    for (const each of due) {
      const wasCounted = this.#agents.get(each.link.to ?? '')?.origin === 'implied';
      if (this.#adopt(each.link) && wasCounted) each.state = 'sent';
    }
    if (events.some((event) => event.kind === 'result' && event.child)) this.#renameChildren(events);
    if (fresh.length > 0) this.#hideInherited(events);
    return due;
  }

  /** Whether delegations to different roles all fit this child. Then it is not guessed at, and a call's result decides. */
  #isAmbiguous(start: StartEvent): boolean {
    const unanswered = this.#delegations.filter(({ link, answer }) => link.to === null && !answer);
    const roles = fittingDelegations(unanswered, start).map(({ link }) => link.role);
    return start.role === UNNAMED_ROLE && start.brief === null && new Set(roles).size > 1;
  }

  #pass(event: Event, due: Set<Delegation>, passed: Event[]): void {
    const agent = this.#agents.get(event.agent);
    if (event.kind === 'start' && !this.#unsent.has(event.agent) && agent?.start !== event)
      passed.push(event);
    this.#introduce(event.agent, passed);
    if (event.kind === 'call' && !event.copied && agent?.origin === null && !this.#awaitsResult(agent.start))
      this.#passImplied(agent, passed);
    for (const each of this.#delegations) {
      const { link } = each;
      if (link === event && each.state === 'new') each.state = 'held';
      const isTied = due.has(each) && each.state !== 'new' && (link === event || concerns(event, link));
      if (!isTied && !(each.state === 'held' && isOver(link, event))) continue;
      due.delete(each);
      this.#release(each, passed);
    }
    if (event.kind === 'start' || isDelegation(event)) return;
    this.#address(event, false);
    if (event.kind === 'link' && event.to) this.#introduce(event.to, passed);
    passed.push(event);
    if (event.kind === 'return' && event.call !== null && !this.#agents.has(event.from ?? ''))
      passed.push(...this.#returnsBehind(event));
  }

  /** A call that is no delegation, such as a workflow's, can start several agents. Its return is repeated for each. */
  #returnsBehind(event: ReturnEvent): Event[] {
    return [...this.#agents.values()]
      .filter(
        ({ origin, start }) => origin === 'implied' && start.parent === event.agent && start.call === null,
      )
      .map(({ start }) => ({ ...event, id: '', from: start.agent }));
  }

  /** Passes on an agent's start, after its parent's, if that has not been done. */
  #introduce(id: string, passed: Event[]): void {
    const agent = this.#unsent.delete(id) && this.#agents.get(id);
    if (!agent) return;
    const { start } = agent;
    const isUndecided = this.#awaitsResult(start);
    const implied = isUndecided || isAnonymous(start) ? null : this.#implySpawn(agent);
    if (start.parent !== null && start.parent !== USER) {
      this.#agent(start.parent, start, MAIN_ROLE);
      this.#introduce(start.parent, passed);
    }
    passed.push({ ...start });
    if (implied) passed.push(implied);
    // Even with no delegation to count, the child inherits what its parent has seen.
    else if (agent.origin === null && start.parent !== null && (isUndecided || start.type === 'helper'))
      passed.push(linkTo(start, start.parent, null));
  }

  /** Whether an unanswered delegation may yet prove to be this child's. Implying another would count the child twice. */
  #awaitsResult({ call, parent }: StartEvent): boolean {
    return (
      call === null && parent !== null && this.#delegations.some(({ link, answer }) => !link.to && !answer)
    );
  }

  #passImplied(agent: Agent, passed: Event[]): void {
    const link = this.#implySpawn(agent);
    if (link) passed.push(link);
  }

  #release(delegation: Delegation, passed: Event[]): void {
    const link = { ...delegation.link };
    this.#address(link, false);
    if (link.to) this.#introduce(link.to, passed);
    passed.push({ ...link, copied: delegation.state === 'sent' });
    delegation.state = 'sent';
  }

  /** Forgets the delegations that can start no further child, and the oldest delegations and agents beyond the limits. */
  #prune(passed: Event[]): void {
    if (this.#delegations.length > 0) {
      const open = this.#delegations.filter((each) => !this.#isSettled(each));
      for (const each of open.slice(0, -MOST_DELEGATIONS))
        if (each.state === 'held') this.#release(each, passed);
      this.#delegations = open.slice(-MOST_DELEGATIONS);
    }
    for (const [id, { start }] of this.#agents) {
      if (this.#agents.size <= MOST_AGENTS) break;
      if (start.role !== MAIN_ROLE) this.#agents.delete(id);
    }
  }

  #isSettled({ link, answer, state }: Delegation): boolean {
    const mayStartMore = answer === null || (answer.background && answer.child === null);
    return state === 'sent' && (link.call === null || (!mayStartMore && this.#isSeen(link.to)));
  }
}

/** The delegation that started each sub-agent of these events, which stay as they are. */
export function spawnsAmong(events: readonly Event[]): Map<string, Event> {
  const telling = events.filter(({ kind }) => kind === 'start' || kind === 'link' || kind === 'result');
  const originals = new Map(telling.map((event) => [ownCopy(event), event]));
  const { spawns } = new Linker().linkAll([...originals.keys()], () => '');
  return new Map([...spawns].map(([child, link]) => [child, originals.get(link) ?? link]));
}

/** Copies the events that the linker may change, because a live parser still reads the originals. */
function ownCopy(event: Event): Event {
  const mayChange =
    ['start', 'link', 'return'].includes(event.kind) || (event.kind === 'result' && event.child);
  return mayChange ? { ...event } : event;
}

function isDelegation(event: Event): event is LinkEvent & { link: 'delegates' } {
  return event.kind === 'link' && event.link === 'delegates' && !event.copied;
}

function keyOf({ agent, call }: LinkEvent | ResultEvent): string {
  return callKey(agent, call ?? '');
}

/** The event is the child's own, or the result of the delegating call. */
function concerns(event: Event, link: LinkEvent): boolean {
  return event.agent === link.to || (event.kind === 'result' && keyOf(event) === keyOf(link));
}

/** Whether to stop waiting for the delegation's child: it had no call, the call was answered, or its agent's turn ended. */
function isOver(link: LinkEvent, event: Event): boolean {
  if (event === link) return link.call === null;
  if (event.agent !== link.agent || event.copied) return false;
  if (event.kind === 'result' || event.kind === 'return') return event.call === link.call;
  return event.kind === 'end' || event.kind === 'prompt';
}

/** Until it calls a tool, such an agent can't be told from one that the client starts to warm its cache. */
function isAnonymous({ role, call, name, brief }: StartEvent): boolean {
  return role === UNNAMED_ROLE && call === null && name === null && brief === null;
}

/** The fields of an event that no file holds. */
export function impliedAt(agent: string, { time, file, line }: Place = NOWHERE) {
  return { id: '', seq: 0, time, agent, file, line, copied: false };
}

export function bareStart(agent: string, place?: Place): StartEvent {
  const unknown = { parent: null, call: null, name: null, brief: null, offered: null };
  return { kind: 'start', ...impliedAt(agent, place), role: UNNAMED_ROLE, type: 'agent', ...unknown };
}

/** A copied delegation, which hands a child what its sender has seen and is not counted. */
export function linkTo(child: StartEvent, sender: string, call: string | null): LinkEvent {
  const { agent: to, role, name } = child;
  const at = { ...impliedAt(sender, child), copied: true };
  return { kind: 'link', ...at, link: 'delegates', to, role, call, name, brief: null };
}

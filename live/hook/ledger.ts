/**
 * Stands between hook payloads and the linker, and supplies what payloads leave out: results where the hook runs only
 * before calls, the refusal of a delegation that the user declined, and a sub-agent's report to its parent.
 */

import { impliedAt, Linker, linkTo } from '../../parsers/link/linker.js';
import type { SavedEvaluation } from '../../policy/evaluator.js';
import { type Event, MAIN_ROLE, type Outcome, type StartEvent } from '../../src/trace/events.js';
import { type DormantAgent, needsDormant, putAside, type SplitLinker, takeBack } from './dormant.js';

interface Call {
  agent: string;
  call: string;
}

export interface SavedLedger extends SplitLinker {
  seq: number;
  /** Sub-agents that have reported to their parent. */
  reported: string[];
  /** Those of them that the saved evaluation no longer holds: see `Ledger.save`. */
  retired: string[];
  /** Calls without a result. */
  open: Call[];
  /** A result has arrived in this run. Until one does, the hook may be installed only before calls. */
  hearsResults: boolean;
}

/** Open calls need a limit, because one that the user declines never gets a result. */
const MOST_OPEN = 100;

export function emptyLedger(): SavedLedger {
  return {
    seq: 0,
    linker: new Linker().save(),
    dormant: [],
    reported: [],
    retired: [],
    open: [],
    hearsResults: false,
  };
}

export function isSameCall(a: Call, b: { agent: string; call: string | null }): boolean {
  return a.agent === b.agent && a.call === b.call;
}

export class Ledger {
  hearsResults: boolean;
  readonly #linker: Linker;
  /** Null once they are back in the linker. */
  readonly #dormant: DormantAgent[] | null;
  readonly #reported: Set<string>;
  readonly #retired: Set<string>;
  #open: Call[];
  #seq: number;

  /** `saved` is not changed, because the run goes back to it if the call is denied. */
  constructor(saved: SavedLedger, coming: readonly Event[]) {
    this.hearsResults = saved.hearsResults;
    const needsAll = !saved.hearsResults || needsDormant(saved.linker, coming);
    this.#linker = new Linker(needsAll ? takeBack(saved) : saved.linker);
    this.#dormant = needsAll ? null : saved.dormant;
    this.#reported = new Set(saved.reported);
    this.#retired = new Set(saved.retired);
    this.#open = saved.open;
    this.#seq = saved.seq;
  }

  /** The events that one event stands for, in causal order. A delegation must be judged now, so none is held back. */
  complete(event: Event): Event[] {
    const events = [...this.#expand(event), ...this.#linker.flush()];
    return events.map((each) => ({ ...each, seq: this.#seq++ }));
  }

  /**
   * Takes the sub-agents that have reported to the top agent out of the evaluation, so that a call costs no more late
   * in a run. Nothing is lost: the top agent has all that they saw, and hands it back to one that is resumed.
   */
  save(evaluation: SavedEvaluation): { ledger: SavedLedger; evaluation: SavedEvaluation } {
    const done = [...this.#reported].filter((id) => this.#linker.startOf(id)?.parent === MAIN_ROLE);
    const needed = done.length > 0 ? stillNamed(evaluation) : new Set();
    const gone = new Set(done.filter((id) => !needed.has(id)));
    const [linker, retired] = [this.#linker.save(), [...this.#retired, ...gone]];
    const ledger = {
      seq: this.#seq,
      ...(this.#dormant ? { linker, dormant: this.#dormant } : putAside(linker, new Set(retired))),
      reported: [...this.#reported].filter((id) => !gone.has(id)),
      retired,
      open: this.#open,
      hearsResults: this.hearsResults,
    };
    return { ledger, evaluation: gone.size > 0 ? without(gone, evaluation) : evaluation };
  }

  #expand(event: Event): Event[] {
    if (event.kind === 'start') return this.#start(event);
    const assumed = this.#assumedBefore(event);
    if (event.kind === 'call') {
      this.#open = [...this.#open.slice(1 - MOST_OPEN), { agent: event.agent, call: event.call }];
    } else if (event.kind === 'result') this.#open = this.#open.filter((each) => !isSameCall(each, event));
    const linked = [...assumed, event].flatMap((each) => this.#linker.take([each]));
    const last = linked.at(-1);
    const resumed = last?.kind === 'link' && last.to ? this.#resume(last.to) : [];
    const report = last && this.#reportAfter(last);
    const heard = report ?? last;
    if (heard?.kind === 'return' && heard.from && !this.#retired.has(heard.from))
      this.#reported.add(heard.from);
    return [...resumed, ...linked, ...(report ? [report] : [])];
  }

  /**
   * Every payload repeats its agent's start. A new child that fits several delegations inherits what each of their
   * senders had seen.
   */
  #start(given: StartEvent): Event[] {
    const resumed = this.#resume(given.agent);
    if (this.#linker.startOf(given.agent)) {
      this.#linker.take([given]);
      return resumed;
    }
    const start = given.agent === MAIN_ROLE ? given : { ...given, parent: MAIN_ROLE };
    const senders = start.type === 'helper' ? [] : this.#linker.waiting(start);
    const linked = this.#linker.take([start]);
    const rivals = senders.filter(({ to }) => to === null);
    return [...linked, ...rivals.map(({ agent, call }) => linkTo(start, agent, call))];
  }

  /** An agent that has reported can be addressed again. */
  #resume(id: string): Event[] {
    this.#reported.delete(id);
    const start = this.#retired.delete(id) && this.#linker.startOf(id);
    return start ? [start, linkTo(start, MAIN_ROLE, null)] : [];
  }

  #assumedBefore({ kind, agent }: Event): Event[] {
    if (kind === 'call') return this.hearsResults ? [] : this.#assumeAnswered(agent);
    if (kind !== 'end' && kind !== 'prompt') return [];
    // A delegation that got neither a sub-agent nor a result in its agent's turn was declined.
    const waiting = this.#linker.waiting().filter((link) => link.agent === agent);
    return this.#close((call) => waiting.some((link) => isSameCall(call, link)), 'refused');
  }

  /**
   * Assumes that the open calls of this agent and its descendants were answered, and that the descendants have
   * reported.
   */
  #assumeAnswered(agent: string): Event[] {
    const starts = this.#linker.starts();
    const below = starts.filter(({ parent }) => parent === agent);
    for (const each of below) below.push(...starts.filter(({ parent }) => parent === each.agent));
    const family = new Set([agent, ...below.map((each) => each.agent)]);
    return [
      ...this.#close((call) => family.has(call.agent), 'unknown'),
      ...below.reverse().map((each) => returnOf(each.agent, each.parent ?? agent, null)),
    ];
  }

  #close(isOver: (call: Call) => boolean, outcome: Outcome): Event[] {
    const closed = this.#open.filter(isOver);
    this.#open = this.#open.filter((call) => !closed.includes(call));
    const unknown = {
      digest: null,
      digestFolded: null,
      bytes: null,
      durationMs: null,
      child: null,
      secrets: [],
    };
    return closed.map(({ agent, call }) => {
      return { kind: 'result', ...impliedAt(agent), ...unknown, call, outcome, background: false };
    });
  }

  /**
   * The child's report to its parent, if this event implies one. No hook says when a parent reads a background child's
   * report, so it counts as read when the child ends.
   */
  #reportAfter(event: Event): Event | undefined {
    if (event.kind === 'result' && event.child && !event.background)
      return returnOf(event.child, event.agent, null);
    const { parent, call } = this.#linker.startOf(event.agent) ?? {};
    const endsWell = event.kind === 'end' && event.outcome === 'ok';
    return endsWell && parent && call ? returnOf(event.agent, parent, call) : undefined;
  }
}

function returnOf(from: string, to: string, call: string | null): Event {
  return { kind: 'return', ...impliedAt(to), from, call };
}

function without(gone: ReadonlySet<string>, saved: SavedEvaluation): SavedEvaluation {
  const { view, influence } = saved;
  const stays = ({ instance }: { instance: string }): boolean => !gone.has(instance);
  return {
    ...saved,
    view: { ...view, instances: view.instances.filter(({ id }) => !gone.has(id)) },
    influence: {
      ...influence,
      contexts: influence.contexts.filter(stays),
      arrivals: influence.arrivals.filter(stays),
      children: influence.children.filter(([, ids]) => !ids.every((id) => gone.has(id))),
    },
  };
}

/**
 * The instances that the saved evaluation still refers to: parents, agents with saved calls, and those through which an
 * influence label travelled.
 */
function stillNamed({ view, influence }: SavedEvaluation): Set<string | null> {
  const passed = new Set(influence.arrivals.map(({ from }) => from));
  return new Set([
    ...view.instances.map(({ parent }) => parent),
    ...view.actions.map(({ event }) => event.agent),
    ...influence.arrivals.filter(({ seq }) => passed.has(seq)).map(({ instance }) => instance),
  ]);
}

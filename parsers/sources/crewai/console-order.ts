/** Puts the console's notices in the order in which things happened. */

import { MAIN_ROLE } from '../../../src/trace/events.js';
import { type CrewCalls, outcomeOf } from './calls.js';
import type { Notice } from './console-notices.js';
import type { Crew, CrewTurn, Sequence } from './crew.js';
import { coworkerIn, isDelegating, roleKey, toolName } from './names.js';

/** One run on the console. */
export interface ConsoleRun {
  crew: Crew;
  calls: CrewCalls;
  /** The flow methods that are running, each with the crews it starts. */
  methods: { turn: CrewTurn; sequence: Sequence }[];
  /** Flows print their methods from 1.8 on. */
  showsMethods: boolean;
  /** The turns whose task has not been reported as ended. */
  unreported: CrewTurn[];
}

type NoticeOf<Kind extends Notice['kind']> = Extract<Notice, { kind: Kind }>;

/**
 * The console prints some causes after their effects. This takes the first notice off the queue and returns what
 * happened next in truth, which may move a later notice forward; or null while only lines yet to come can tell.
 */
export function takeNext(queue: Notice[], current: ConsoleRun | null, ended: boolean): Notice[] | null {
  const [head] = queue;
  const next = head ? inOrder(head, queue, current, ended) : null;
  if (next) queue.shift();
  return next;
}

function inOrder(head: Notice, queue: Notice[], current: ConsoleRun | null, ended: boolean): Notice[] | null {
  if (head.kind === 'tool used') return [startOf(head), endOf(head)];
  const isBusy = current?.crew.working() !== undefined;
  if (head.kind === 'agent' && head.role !== null && isBusy && !current?.calls.awaiting(head.role)) {
    return withDelegation(head, head.role, queue, ended);
  }
  if (head.kind === 'agent' && current?.showsMethods && current.methods.length === 0) {
    return withMethod(head, queue, ended);
  }
  if (head.kind === 'tool' && head.role === null && !isBusy) return withCaller(head, queue, ended);
  if ((head.kind === 'tool ended' || head.kind === 'tool raised') && !current?.calls.of(head.tool).length) {
    return isBusy ? withStart(head, queue, ended) : [];
  }
  return [head];
}

function startOf({ line, role, tool, args }: NoticeOf<'tool used'>): Notice {
  return { line, kind: 'tool', role, tool, args, alone: true };
}

function endOf({ line, tool, output }: NoticeOf<'tool used'>): Notice {
  return { line, kind: 'tool ended', tool, outcome: outcomeOf(output), output };
}

function isBoundary({ kind }: Notice): boolean {
  return kind === 'kickoff' || kind === 'kickoff ended' || kind === 'task ended';
}

/** An agent that starts while another works is a coworker if a delegation to it follows, else an asynchronous task. */
function withDelegation(
  head: NoticeOf<'agent'>,
  role: string,
  queue: Notice[],
  ended: boolean,
): Notice[] | null {
  const key = roleKey(role);
  let answered = false;
  for (const [at, later] of queue.entries()) {
    if (at === 0) continue;
    if (later.kind === 'tool used' && isDelegating(later.tool)) {
      const coworker = coworkerIn(later.args);
      if (coworker === null ? answered : roleKey(coworker) === key) {
        queue[at] = endOf(later);
        return [startOf(later), head];
      }
    }
    if (answered || isBoundary(later)) return [head];
    answered = later.kind === 'agent ended' && roleKey(later.role ?? '') === key;
  }
  return ended ? [{ ...head, delegated: !answered }] : null;
}

/** An agent that is not verbose is named only when its task ends. */
function withCaller(head: NoticeOf<'tool'>, queue: Notice[], ended: boolean): Notice[] | null {
  const later = queue.find((notice) => isBoundary(notice) || notice.kind === 'method ended');
  if (!later && !ended) return null;
  return [{ ...head, role: later?.kind === 'task ended' ? later.role : MAIN_ROLE }];
}

/** From 1.8 on, threads print the panels, so an agent can overtake the flow method that runs it. */
function withMethod(head: Notice, queue: Notice[], ended: boolean): Notice[] | null {
  const next = queue[1];
  if (!next && !ended) return null;
  return next?.kind === 'method' ? [...queue.splice(1, 1), head] : [head];
}

/** Likewise a quick tool's end can overtake its start. A call that CrewAI turns down has no start at all. */
function withStart(
  head: NoticeOf<'tool ended' | 'tool raised'>,
  queue: Notice[],
  ended: boolean,
): Notice[] | null {
  const { line, tool } = head;
  const unannounced: Notice[] = [
    { line, kind: 'tool', role: null, tool, args: undefined, alone: false },
    head,
  ];
  if (head.kind === 'tool ended' && head.output === null) return unannounced;
  const starts = (later: Notice): boolean => later.kind === 'tool' && toolName(later.tool) === toolName(tool);
  const at = queue.findIndex((later) => starts(later) || isBoundary(later));
  const later = queue[at];
  if (!later && !ended) return null;
  return later && starts(later) ? [...queue.splice(at, 1), head] : unannounced;
}

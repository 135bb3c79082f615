/** What a bus event happens inside of: a run, a flow, a method or a crew. */

import type { Outcome } from '../../../src/trace/events.js';
import { asString, type JsonObject } from '../../read/json.js';
import type { CrewCall, CrewCalls } from './calls.js';
import {
  type Crew,
  type CrewTurn,
  newSequence,
  type Position,
  resultHolders,
  type Sequence,
} from './crew.js';

/** What one run's events have shown so far. */
export interface Kickoff {
  crew: Crew;
  calls: CrewCalls;
  /** The flows, methods and crews that are running, outermost first. */
  frames: BusScope[];
  /** Who holds the result of each finished method, by the id of the event that finished it. */
  results: Map<string, string[]>;
  /** Turns that only their tool calls revealed, so that no event of their own will end them. */
  implied: Set<CrewTurn>;
  responses: number;
  hasTokens: boolean;
  /** No agent has been seen since the latest task started. */
  awaitsAgent: boolean;
}

/** What an event is inside of. */
export interface BusScope {
  kickoff: Kickoff;
  frame: 'flow' | 'method' | 'crew' | null;
  sequence: Sequence;
  method: { name: string; turn: CrewTurn } | null;
  turn: CrewTurn | null;
  call: CrewCall | null;
  /** When the model was asked. */
  modelCalledAt: number | null;
}

export interface EventContext {
  event: JsonObject;
  where: Position;
  /** By the event's parent id from CrewAI 1.9 on, and before that the innermost frame. */
  scope: BusScope;
  /** What the event that this one ends had opened, from 1.10 on. */
  opened: BusScope | undefined;
}

/** Returns the place that the event opens, if it opens one. */
export type BusHandler = (context: EventContext) => BusScope | undefined;

export type BusHandlers = Readonly<Record<string, BusHandler>>;

/** Crews, flows and their methods: what agents work inside of. */
export const FRAME_HANDLERS: BusHandlers = {
  crew_kickoff_started: enter('crew'),
  crew_kickoff_completed: leave('crew', 'ok'),
  crew_kickoff_failed: leave('crew', 'failed'),
  flow_started: enter('flow'),
  flow_finished: leave('flow', 'ok'),
  flow_failed: leave('flow', 'failed'),
  method_execution_started: enterMethod,
  method_execution_finished: leaveMethod('ok'),
  method_execution_failed: leaveMethod('failed'),
  method_execution_paused: leaveMethod('unknown'),
};

/** The ordinary tool that is running. A crew or agent that starts inside it works for the tool's caller. */
export function callerAt({ event, scope }: EventContext): string | null {
  const call = asString(event.parent_event_id) ? scope.call : scope.kickoff.calls.open.at(-1);
  return call && !call.delegating && !call.error ? call.turn.agent : null;
}

function enter(frame: 'crew' | 'flow'): BusHandler {
  return (context) => {
    const caller = callerAt(context);
    const sequence = caller === null ? context.scope.sequence : newSequence([], caller);
    const scope = { ...context.scope, frame, sequence, turn: null, call: null };
    scope.kickoff.frames.push(scope);
    scope.kickoff.crew.run.instruct(context.event.inputs);
    return scope;
  };
}

function leave(frame: 'crew' | 'flow', outcome: Outcome): BusHandler {
  return (context) => {
    const { crew, calls, frames } = context.scope.kickoff;
    const left = close(context, (scope) => scope.frame === frame);
    if (!left) return;
    calls.settle();
    const { caller, finished } = left.sequence;
    const unfinished = crew.open.filter((turn) => frames.length === 0 || turn.sequence === left.sequence);
    const last = finished.at(-1);
    for (const turn of unfinished.toReversed()) crew.finish(context.where, turn, outcome);
    if (caller !== null)
      for (const from of finished) crew.run.returned({ ...context.where, agent: caller }, { from });
    // A crew can fail after its last task has succeeded.
    if (outcome === 'failed' && frames.length === 0 && last && !crew.hasFailed)
      crew.run.end({ ...context.where, agent: last }, 'failed');
    return undefined;
  };
}

function close({ scope, opened }: EventContext, matches: (scope: BusScope) => boolean): BusScope | undefined {
  const { frames } = scope.kickoff;
  const frame = opened && frames.includes(opened) && matches(opened) ? opened : frames.findLast(matches);
  if (frame) frames.splice(frames.indexOf(frame), 1);
  return frame;
}

function enterMethod({ event, where, scope }: EventContext): BusScope | undefined {
  const name = asString(event.method_name);
  if (name === null) return undefined;
  const { crew, frames, results } = scope.kickoff;
  const flow = scope.frame === 'flow' ? scope : frames.findLast(({ frame }) => frame === 'flow');
  const sequence = flow?.sequence ?? crew.tasks;
  const turn = beginAfter(results.get(asString(event.triggered_by_event_id) ?? ''), {
    crew,
    where,
    name,
    sequence,
  });
  const inner: BusScope = {
    ...scope,
    frame: 'method',
    sequence: newSequence([turn.agent]),
    method: { name, turn },
  };
  frames.push(inner);
  return inner;
}

/**
 * Only the last trigger is recorded, so a method follows all that finished since a method last started, as one
 * that joins branches does. If its trigger is older than that, it opens another branch beside them.
 */
function beginAfter(
  trigger: string[] | undefined,
  { crew, where, name, sequence }: { crew: Crew; where: Position; name: string; sequence: Sequence },
): CrewTurn {
  if (!trigger || trigger.some((sender) => sequence.finished.includes(sender)))
    return crew.beginMethod(where, name, sequence);
  const turn = Object.assign(crew.beginMethod(where, name, newSequence(trigger)), { sequence });
  // Methods share the flow's state, so it can see what the other branches left there.
  for (const from of sequence.finished)
    if (from !== turn.agent) crew.run.returned({ ...where, agent: turn.agent }, { from });
  return turn;
}

function leaveMethod(outcome: Outcome): BusHandler {
  return (context) => {
    const { event, where, scope } = context;
    const left = close(
      context,
      ({ frame, method }) => frame === 'method' && method?.name === event.method_name,
    );
    if (!left?.method) return;
    const holders = resultHolders(left.sequence);
    scope.kickoff.crew.finish(where, left.method.turn, outcome, holders);
    const id = asString(event.event_id);
    if (id !== null) scope.kickoff.results.set(id, holders);
    return undefined;
  };
}

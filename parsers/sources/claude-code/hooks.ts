import { digest } from '../../../src/trace/digest.js';
import type { Outcome } from '../../../src/trace/events.js';
import {
  asCount,
  asObject,
  asObjects,
  asString,
  isObject,
  type JsonObject,
  textOf,
} from '../../read/json.js';
import type { RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';
import { errorOutcome, outcomeByWording, writeCall, writeResult } from './calls.js';
import { writeIncomingText } from './messages.js';
import { describeSession, MAIN, type RecordPlace, rootOf, type Thread, Threads } from './thread.js';

interface Session {
  threads: Threads;
  /** The hook events met so far: a log holds only those that someone subscribed to. */
  events: Set<unknown>;
  answered: Set<string>;
}

const RESULT_EVENTS = ['PostToolUse', 'PostToolUseFailure', 'PostToolBatch'];

/** The payloads that Claude Code hands to hooks. Each can be read on its own. */
export const hooksParser: JsonParser = {
  reads: 'json',
  open(out) {
    const sessions = new Map<RunWriter, Session>();
    return {
      push(payload, line) {
        if (!isObject(payload) || !asString(payload.hook_event_name)) {
          return out.skip(line, 'a payload without hook_event_name');
        }
        const run = out.run(asString(payload.session_id) ?? undefined);
        const session = sessions.get(run) ?? {
          threads: new Threads(run),
          events: new Set(),
          answered: new Set(),
        };
        sessions.set(run, session);
        session.events.add(payload.hook_event_name);
        const cwd = asString(payload.cwd);
        run.describe({ root: rootOf(cwd, asString(payload.transcript_path)) });
        describeSession(run, cwd, payload.permission_mode);
        writePayload(session, { time: null, line, uuid: null, cwd }, payload);
      },
      end() {
        for (const [run, { events }] of sessions) {
          if (RESULT_EVENTS.some((event) => events.has(event))) continue;
          run.describe({
            missing: events.has('PreToolUse') ? ['results'] : ['tools', 'arguments', 'results'],
          });
        }
      },
    };
  },
};

function writePayload(session: Session, place: RecordPlace, payload: JsonObject): void {
  const agent = asString(payload.agent_id) ?? MAIN;
  // The client's own helpers, such as compaction, have an empty type.
  const type = payload.agent_type === '' ? 'helper' : 'agent';
  const thread = session.threads.of(agent, () => ({ role: asString(payload.agent_type), type }));
  const answer = (call: JsonObject, outcome: Outcome, content: unknown): void =>
    writeAnswer(session, thread, place, call, { outcome, content });
  switch (payload.hook_event_name) {
    case 'UserPromptSubmit':
      writeIncomingText(thread, place, payload.prompt ?? '?', true);
      break;
    case 'PreToolUse':
      writeHookCall(thread, place, payload);
      break;
    case 'PreSkillShellCommand':
      // No payload reports how it went.
      answer(payload, 'unknown', undefined);
      break;
    case 'PostToolUse':
      answer(payload, 'ok', payload.tool_response);
      break;
    case 'PostToolUseFailure':
      answer(
        payload,
        payload.is_interrupt ? 'cancelled' : errorOutcome(textOf(payload.error), null),
        payload.error,
      );
      break;
    case 'PermissionDenied':
      answer(payload, 'refused', payload.reason);
      break;
    case 'PostToolBatch':
      for (const call of asObjects(payload.tool_calls))
        answer(call, batchOutcome(session, call), call.tool_response);
      break;
    case 'SubagentStart':
      thread.begin(place);
      break;
    case 'PreCompact':
      thread.run.compaction(thread.at(place));
      break;
    case 'Stop':
    case 'SubagentStop':
    case 'StopFailure':
      // Before 2.0.42, SubagentStop does not say which agent stopped.
      if (payload.hook_event_name === 'SubagentStop' && agent === MAIN) break;
      thread.run.end(thread.at(place), payload.hook_event_name === 'StopFailure' ? 'failed' : 'ok');
  }
}

/** Version 1 gives no call id, so a call is known by what it asks. */
function callIdOf(call: JsonObject): string {
  return asString(call.tool_use_id) ?? digest(JSON.stringify([call.tool_name, call.tool_input]));
}

function writeHookCall(thread: Thread, place: RecordPlace, call: JsonObject): void {
  const tool = asString(call.tool_name) ?? '?';
  // A payload names the folder that its call starts in, wherever the last one seemed to end.
  if (place.cwd) thread.cwd = null;
  writeCall(thread, place, { id: callIdOf(call), tool, input: call.tool_input, block: null, response: null });
}

/** Every payload about a result repeats the call, which may not have been logged before. */
function writeAnswer(
  { answered }: Session,
  thread: Thread,
  place: RecordPlace,
  call: JsonObject,
  result: { outcome: Outcome; content: unknown },
): void {
  const id = callIdOf(call);
  const isBatched = call.hook_event_name === undefined;
  if (!thread.ids.isOpen(id)) {
    if (isBatched && answered.has(id)) return;
    writeHookCall(thread, place, call);
  }
  answered.add(id);
  const details = asObject(call.tool_response);
  writeResult(thread, place, { id, ...result, details, durationMs: asCount(call.duration_ms) });
}

/** A batch has no error flag. A call that ran fires one of two hooks, so where both are logged, a call with neither was refused. */
function batchOutcome({ events }: Session, call: JsonObject): Outcome {
  const logsAllResults = events.has('PostToolUse') && events.has('PostToolUseFailure');
  return outcomeByWording(textOf(call.tool_response)) ?? (logsAllResults ? 'refused' : 'unknown');
}

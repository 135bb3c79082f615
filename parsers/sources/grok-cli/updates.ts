/** A session's `updates.jsonl`: notifications of the Agent Client Protocol. */

import { dirname } from 'node:path';
import { MAIN_ROLE, type Outcome } from '../../../src/trace/events.js';
import { joinChildSessions } from '../../link/child-sessions.js';
import {
  asCount,
  asObject,
  asObjects,
  asString,
  asTime,
  isObject,
  type JsonObject,
  textOf,
  unwrapJson,
} from '../../read/json.js';
import { exitOutcome, type Markers, markedOutcome, withoutCachedInput } from '../../writer/results.js';
import type { At, CallInput, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';
import { projectOfSession } from './files.js';

interface Session {
  run: RunWriter;
  agent: string;
  model: string | null;
  previous: unknown;
  /** Named by when its stream began or, where that is not logged, by its first line until a result ends it. */
  response: string | null;
  /** Delegations that await their sub-agent, oldest first. */
  spawning: { call: string; description: unknown }[];
  /** Calls without a result, and whether they only start something. */
  open: Map<string, boolean>;
  /** The sub-agents that finished during this turn. */
  finished: string[];
}

const MODEL_OUTPUT = new Set<unknown>(['agent_thought_chunk', 'agent_message_chunk', 'tool_call']);

export const updatesParser: JsonParser = {
  reads: 'json',
  open(out) {
    let session: Session | null = null;
    return {
      push(record, line) {
        const { timestamp, params } = asObject(record);
        const { sessionId, update, _meta } = asObject(params);
        const { agentTimestampMs, eventId, streamStartMs } = asObject(_meta);
        const time = asTime(agentTimestampMs) ?? asTime(timestamp, 's');
        if (session === null) {
          const agent = asString(sessionId) ?? out.file.fallbackId;
          const run = out.run(agent);
          run.describe({ project: projectOfSession(dirname(out.file.path)) });
          run.start({ agent, time, line }, { role: MAIN_ROLE });
          session = {
            run,
            agent,
            model: null,
            previous: null,
            response: null,
            spawning: [],
            open: new Map(),
            finished: [],
          };
        }
        // A fork copies its parent's updates with their ids.
        const at = { agent: session.agent, time, line, id: asString(eventId) && `${eventId}@${time}` };
        const kind = asObject(update).sessionUpdate;
        if (MODEL_OUTPUT.has(kind)) noteResponse(session, at, asCount(streamStartMs));
        readUpdate(session, at, asObject(update));
        session.previous = kind;
      },
    };
  },
  join: joinChildSessions,
};

function noteResponse(session: Session, at: At, streamStart: number | null): void {
  const response = streamStart === null ? (session.response ?? `line ${at.line}`) : String(streamStart);
  if (response !== session.response) session.run.response(at, { response, model: session.model });
  session.response = response;
}

function readUpdate(session: Session, at: At, update: JsonObject): void {
  const { run } = session;
  switch (update.sessionUpdate) {
    case 'user_message_chunk':
      readUserChunk(session, at, update);
      session.model = asString(asObject(update._meta).modelId) ?? session.model;
      session.response = null;
      session.finished = [];
      break;
    case 'tool_call':
      readCall(session, at, update);
      readResult(session, at, update);
      break;
    case 'tool_call_update':
      readResult(session, at, update);
      break;
    case 'subagent_spawned':
    case 'subagent_finished':
      readSubagent(session, at, update);
      break;
    case 'auto_compact_completed':
      run.compaction(at, asCount(update.tokens_before));
      break;
    case 'turn_completed':
      if (isObject(update.usage)) writeUsage(run, at, update.usage, session.finished.splice(0));
      run.end(
        at,
        update.stop_reason === 'cancelled' ? 'cancelled' : update.stop_reason === 'error' ? 'failed' : 'ok',
      );
      break;
  }
}

/** A sub-agent's brief comes as a prompt too, and goes with that event once its parent is known. */
function readUserChunk({ run, previous }: Session, at: At, update: JsonObject): void {
  const text = textOf([update.content]);
  const typed =
    asObject(update._meta).hideFromScrollback || text.startsWith('<system-reminder') ? null : text;
  if (previous === update.sessionUpdate) run.instruct(typed);
  else run.prompt(at, typed);
}

function readCall({ run, response, spawning, open }: Session, at: At, update: JsonObject): void {
  const call = asString(update.toolCallId) ?? `line ${at.line}`;
  const meta = asObject(update._meta);
  const use = describeCall(
    asString(asObject(meta['x.ai/tool']).name ?? update.title) ?? 'unnamed',
    update.rawInput,
  );
  const { description, background } = asObject(update.rawInput);
  if (use.addresses) spawning.push({ call, description });
  open.set(call, Boolean(use.addresses) && (meta.subagentBackground ?? background) === true);
  run.call(at, { ...use, call, response });
}

function readResult(session: Session, at: At, update: JsonObject): void {
  const call = asString(update.toolCallId) ?? '';
  const background = session.open.get(call);
  if (background === undefined || (update.status !== 'completed' && update.status !== 'failed')) return;
  const text = textOf(asObjects(update.content).map(({ content }) => content));
  const outcome = outcomeOf(update, text);
  session.open.delete(call);
  if (outcome !== 'ok') session.spawning = session.spawning.filter((spawn) => spawn.call !== call);
  if (session.response?.startsWith('line ')) session.response = null;
  session.run.result(at, { call, outcome, content: text || update.rawOutput, background });
}

function outcomeOf({ status, rawOutput }: JsonObject, text: string): Outcome {
  if (status === 'failed') return markedOutcome(STOPPED, text) ?? 'failed';
  const { type, exit_code } = asObject(rawOutput);
  return (type === 'Bash' ? exitOutcome(exit_code) : null) ?? 'ok';
}

/** These updates name no call, so a sub-agent is matched to its delegation by their description. */
function readSubagent({ run, spawning, finished }: Session, at: At, update: JsonObject): void {
  const child = asString(update.child_session_id);
  if (child === null) return;
  if (update.sessionUpdate === 'subagent_finished') {
    finished.push(child);
    run.returned(at, { from: child });
    return;
  }
  const index = spawning.findIndex(({ description }) => description === update.description);
  const [spawn] = index === -1 ? [] : spawning.splice(index, 1);
  run.start(
    { ...at, agent: child },
    { role: asString(update.subagent_type), parent: at.agent, call: spawn?.call },
  );
}

export const STOPPED: Markers = [
  [/^User rejected the execution for tool/, 'refused'],
  [/^User cancelled the execution for tool/, 'cancelled'],
];

export function describeCall(name: string, recorded: unknown): Omit<CallInput, 'call'> {
  const args = asObject(unwrapJson(recorded));
  // Every MCP tool is called through this one, as `server__tool`.
  const inner = name === 'use_tool' ? asString(args.tool_name) : null;
  if (inner) return { tool: inner.includes('__') ? `mcp__${inner}` : inner, args: args.tool_input };
  const addresses = { link: 'delegates', role: asString(args.subagent_type) } as const;
  return { tool: name, args: recorded, addresses: name === 'spawn_subagent' ? addresses : null };
}

/** Usage comes once a turn. It includes the sub-agents that finished in it, if it counts calls beyond its own. */
function writeUsage(run: RunWriter, at: At, usage: JsonObject, finished: string[]): void {
  const response = `turn ending on line ${at.line}`;
  const tokens = withoutCachedInput({
    input: usage.inputTokens,
    output: usage.outputTokens,
    cacheRead: usage.cachedReadTokens,
    cacheWrite: usage.cacheCreationTokens,
  });
  run.response(at, { response, model: Object.keys(asObject(usage.modelUsage))[0], tokens, bulk: true });
  if ((asCount(usage.modelCalls) ?? Number.POSITIVE_INFINITY) <= (asCount(usage.numTurns) ?? 0)) return;
  for (const child of finished) run.fragment.clues[`includes:${child}`] = response;
}

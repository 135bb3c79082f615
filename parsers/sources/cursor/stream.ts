import type { Aspect } from '../../../src/trace/run.js';
import { asCount, asObject, asString, asTime, isObject, type JsonObject, textOf } from '../../read/json.js';
import type { At, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';
import { describeCall, describeResult, MAIN, modelOf, uniqueId } from './calls.js';

interface Session {
  run: RunWriter;
  model: string | null;
  responses: Set<string>;
  /** When each call started. */
  calls: Map<string, number | null>;
  missing: Set<Aspect>;
}

const SUFFIX = 'ToolCall';

export const streamParser: JsonParser = {
  reads: 'json',
  open(out) {
    const sessions = new Map<RunWriter, Session>();
    return {
      push(value, line) {
        const record = asObject(value);
        const id = asString(record.session_id);
        if (id === null) return;
        const run = out.run(id);
        const at = { agent: MAIN, line, time: asTime(record.timestamp_ms) };
        const session = sessions.get(run) ?? openSession(run, at);
        sessions.set(run, session);
        if (at.time !== null) session.missing.delete('times');
        if (record.type !== 'tool_call') writeTurn(session, at, record);
        else if (!writeCall(session, at, record)) out.skip(line, 'a tool call without an id or a tool');
      },
      end() {
        for (const { run, missing } of sessions.values()) run.describe({ missing: [...missing] });
      },
    };
  },
};

function openSession(run: RunWriter, at: At): Session {
  run.start(at, { role: MAIN });
  // `--output-format json` prints the last record alone.
  const missing = new Set<Aspect>(['tools', 'tokens', 'times']);
  return { run, model: null, responses: new Set(), calls: new Map(), missing };
}

function writeTurn(session: Session, at: At, record: JsonObject): void {
  const { run } = session;
  if (record.type !== 'result') session.missing.delete('tools');
  if (record.type === 'system' && record.subtype === 'init') {
    session.model = modelOf(record.model);
    run.describe({ project: asString(record.cwd), permissionMode: asString(record.permissionMode) });
  } else if (record.type === 'user') run.prompt(at, textOf(asObject(record.message).content));
  else if (record.type === 'assistant') writeResponse(session, at, record);
  else if (record.type === 'result') {
    const turn = { ...at, id: uniqueId(asString(record.request_id)) };
    if (isObject(record.usage)) writeUsage(session, turn, record.usage);
    run.end(turn, record.is_error === true ? 'failed' : 'ok');
  }
}

/** Unlike the hooks' figure, `inputTokens` leaves the cache out. */
function writeUsage({ run, model, missing }: Session, at: At, usage: JsonObject): void {
  const tokens = {
    input: asCount(usage.inputTokens),
    output: asCount(usage.outputTokens),
    cacheRead: asCount(usage.cacheReadTokens),
    cacheWrite: asCount(usage.cacheWriteTokens),
  };
  run.response(at, { model, tokens, bulk: true });
  missing.delete('tokens');
}

/** Text without a `model_call_id` is a streamed piece or the closing words, and no request of its own. */
function writeResponse({ run, model, responses }: Session, at: At, record: JsonObject): string | null {
  const response = asString(record.model_call_id);
  if (response === null || responses.has(response)) return response;
  responses.add(response);
  run.response(at, { response, model });
  return response;
}

function writeCall(session: Session, at: At, record: JsonObject): boolean {
  const { run, calls } = session;
  const call = asString(record.call_id);
  const used = toolIn(asObject(record.tool_call));
  if (call === null || used === null) return false;
  session.missing.delete('tools');
  const own = { ...at, id: uniqueId(call) };
  if (!calls.has(call)) {
    const response = writeResponse(session, at, record);
    run.call(own, { call, response, ...describeCall(used.name, used.args) });
    calls.set(call, record.subtype === 'started' ? (at.time ?? null) : null);
  }
  if (record.subtype === 'completed') {
    const began = calls.get(call);
    const durationMs = began && at.time ? asCount(at.time - began) : null;
    run.result(own, { call, durationMs, ...describeResult(asObject(used.result)) });
  }
  return true;
}

function toolIn(wrapper: JsonObject): { name: string; args: unknown; result: unknown } | null {
  const key = Object.keys(wrapper).find((name) => name.endsWith(SUFFIX));
  if (key === undefined) {
    const { name, arguments: args, result } = asObject(wrapper.function);
    return typeof name === 'string' ? { name, args, result } : null;
  }
  const { args, result } = asObject(wrapper[key]);
  // With the call's own id among them, no two calls would have the same arguments.
  const { toolCallId, ...rest } = asObject(args);
  return { name: key.slice(0, -SUFFIX.length), args: rest, result };
}

import type { Aspect } from '../../../src/trace/run.js';
import { asArray, asCount, asObject, asString, asTime, type JsonObject } from '../../read/json.js';
import type { Output } from '../../writer/output.js';
import { withoutCachedInput } from '../../writer/results.js';
import type { At, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';
import { describeCall, MAIN, modelOf, outcomeOfStatus, roleOf } from './calls.js';
import { hookPayloadOf } from './detect.js';
import { folderOf } from './folders.js';
import { type HookReport, type KnownCalls, recordReport, reportIn } from './hook-reports.js';

interface Conversation {
  run: RunWriter;
  agent: string;
  calls: KnownCalls;
  /** What the run's payloads have not shown so far. */
  missing: Set<Aspect>;
}

/** A sub-agent between its `subagentStart` and `subagentStop`. */
interface Spawn {
  parent: Conversation;
  role: string | null;
  model: unknown;
  child: string | null;
}

interface Log {
  out: Output;
  conversations: Map<string, Conversation>;
  /** By the id of the delegating call. */
  spawns: Map<string, Spawn>;
}

export const hooksParser: JsonParser = {
  reads: 'json',
  open(out) {
    const log: Log = { out, conversations: new Map(), spawns: new Map() };
    return {
      push(value, line) {
        const record = asObject(value);
        const payload = hookPayloadOf(record);
        if (!payload) return out.skip(line, 'not a hook payload');
        // Tab completion and the opening of a workspace have hooks too, and are no agent's work.
        if (/Tab|^workspace/.test(String(payload.hook_event_name))) return;
        const id = asString(payload.conversation_id) ?? asString(payload.session_id) ?? out.file.fallbackId;
        const time = asTime(record.ts ?? record.timestamp);
        const conversation = log.conversations.get(id) ?? openConversation(log, id, payload, { time, line });
        log.conversations.set(id, conversation);
        if (time !== null) conversation.missing.delete('times');
        writePayload(log, conversation, { agent: conversation.agent, time, line }, payload);
      },
      end() {
        for (const { run, missing } of log.conversations.values()) run.describe({ missing: [...missing] });
      },
    };
  },
};

function openConversation(log: Log, id: string, payload: JsonObject, at: Omit<At, 'agent'>): Conversation {
  const calls = { byId: new Map(), bySubject: new Map() };
  const project = folderOf(asArray(payload.workspace_roots)[0]);
  const [call, spawn] = spawnOf(log, id, payload, project) ?? [];
  if (spawn) {
    spawn.child = id;
    spawn.parent.run.start({ ...at, agent: id }, { role: spawn.role, parent: spawn.parent.agent, call });
    return { ...spawn.parent, agent: id, calls };
  }
  const run = log.out.run(id);
  run.describe({ project });
  run.start({ ...at, agent: MAIN }, { role: MAIN });
  return { run, agent: MAIN, calls, missing: new Set(['tools', 'results', 'tokens', 'times']) };
}

/**
 * A sub-agent's payloads have a conversation id of their own and name no parent. It is known by turning up,
 * without a prompt or a transcript of its own, while a sub-agent of that workspace has sent no payload yet.
 */
function spawnOf(
  log: Log,
  id: string,
  payload: JsonObject,
  project: string | null,
): [string, Spawn] | undefined {
  const transcript = asString(payload.transcript_path) ?? '';
  const hasOwnTranscript = transcript.includes(id) && !transcript.includes('subagents');
  if (hasOwnTranscript || /^(beforeSubmitPrompt|sessionStart)$/.test(String(payload.hook_event_name))) return;
  const waiting = [...log.spawns].filter(
    ([, { child, parent }]) => child === null && parent.run.fragment.run.project === project,
  );
  return waiting.find(([, { model }]) => model === payload.model) ?? waiting[0];
}

function writePayload(log: Log, conversation: Conversation, at: At, payload: JsonObject): void {
  const { run, calls, missing } = conversation;
  const report = reportIn(payload) ?? subagentReport(payload);
  if (report) {
    missing.delete('tools');
    if (report.result) missing.delete('results');
    recordReport(run, calls, at, report);
  }
  switch (payload.hook_event_name) {
    case 'beforeSubmitPrompt':
      calls.bySubject.clear();
      run.prompt(at, payload.prompt);
      break;
    case 'subagentStart':
    case 'subagentStop':
      trackSpawn(log, conversation, at, payload);
      break;
    case 'preCompact':
      run.compaction(at, asCount(payload.context_tokens));
      break;
    case 'afterAgentResponse':
      writeUsage(conversation, at, payload);
      break;
    case 'stop':
      writeUsage(conversation, at, payload);
      run.end(at, outcomeOfStatus(payload.status));
  }
}

/** `subagent_id` is the id of the delegating call, which gets no `postToolUse` of its own. */
function subagentReport(payload: JsonObject): HookReport | null {
  const hook = payload.hook_event_name;
  const id = asString(payload.tool_call_id ?? payload.subagent_id);
  if (hook !== 'subagentStart' && (hook !== 'subagentStop' || id === null)) return null;
  const call = describeCall('Task', { subagent_type: payload.subagent_type, prompt: payload.task });
  const result = { outcome: outcomeOfStatus(payload.status), durationMs: asCount(payload.duration_ms) };
  return { hook, id, subject: 'Task\0', call, result: hook === 'subagentStop' ? result : undefined };
}

function trackSpawn({ spawns }: Log, parent: Conversation, at: At, payload: JsonObject): void {
  const call = asString(payload.tool_call_id ?? payload.subagent_id);
  if (call === null) return;
  if (payload.hook_event_name === 'subagentStart') {
    const model = payload.subagent_model;
    spawns.set(call, { parent, role: roleOf(payload.subagent_type), model, child: null });
    return;
  }
  const child = spawns.get(call)?.child;
  spawns.delete(call);
  if (child) parent.run.end({ ...at, agent: child }, outcomeOfStatus(payload.status));
  if (child && parent.calls.byId.get(call)?.background) parent.run.returned(at, { from: child, call });
}

/** Two hooks repeat a turn's totals, in which `input_tokens` includes the cache. */
function writeUsage({ run, missing }: Conversation, at: At, payload: JsonObject): void {
  const whole = asCount(payload.input_tokens);
  const output = asCount(payload.output_tokens);
  if (whole === null && output === null) return;
  const id = `${run.fragment.run.id}:${at.agent}:${asString(payload.generation_id) ?? `${whole}/${output}`}`;
  const { cache_read_tokens: cacheRead, cache_write_tokens: cacheWrite } = payload;
  const tokens = withoutCachedInput({ input: whole, output, cacheRead, cacheWrite });
  run.response({ ...at, id }, { model: modelOf(payload.model), tokens, bulk: true });
  missing.delete('tokens');
}

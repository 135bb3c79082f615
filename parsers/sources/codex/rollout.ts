/** A rollout: Codex's log of one thread. */

import {
  asCount,
  asObject,
  asObjects,
  asString,
  asTime,
  isObject,
  type JsonObject,
  textOf,
} from '../../read/json.js';
import type { Output } from '../../writer/output.js';
import type { At, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';
import { Team, ThreadCalls } from './calls.js';
import { reportOf } from './reports.js';
import { Responses } from './responses.js';

/** One agent. Each has a rollout of its own. */
interface Rollout {
  id: string;
  run: RunWriter;
  team: Team;
  calls: ThreadCalls;
  responses: Responses;
  isFork: boolean;
  isReplayed(record: JsonObject): boolean;
}

const ID_IN_NAME = /([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.jsonl(\.\w+)?$/;
/** Codex adds these as user messages. Its others hold a sub-agent's report, a summary or a command's output. */
const INSTRUCTIONS = /^(?:# AGENTS\.md instructions|<user_instructions>|<skill>)/;
/** The editor's extension puts the open files and the selection before this. */
const REQUEST = '## My request for Codex:';

export const rolloutParser: JsonParser = {
  reads: 'json',
  open(out) {
    let thread: Rollout | null = null;
    let at: At | null = null;
    return {
      push(value, line) {
        const record = asObject(value);
        const time = asTime(record.timestamp);
        const isFirst = thread === null;
        thread ??= openThread(out, record, { time, line });
        at = { agent: thread.id, time, line, copied: !isFirst && thread.isReplayed(record) };
        if (isObject(record.payload)) readRecord(thread, at, record.type, record.payload);
        else readBareItem(thread, at, record);
      },
      end() {
        if (at) thread?.calls.endTurn(at, 'unknown');
      },
    };
  },
};

/** Only the first `session_meta` is the thread's own. */
function openThread(out: Output, first: JsonObject, place: { time: number | null; line: number }): Rollout {
  const isBare = 'instructions' in first;
  const meta = isBare ? first : asObject(first.type === 'session_meta' ? first.payload : null);
  const id = asString(meta.id) ?? ID_IN_NAME.exec(out.file.path)?.[1] ?? out.file.fallbackId;
  const run = out.run(id);
  run.describe({ project: asString(meta.cwd), missing: isBare ? ['times', 'tokens'] : null });
  run.instruct(meta.instructions);
  run.instruct(asObject(meta.base_instructions).text);
  const team = new Team(run, { agent: id, ...place }, meta);
  return {
    id,
    run,
    team,
    calls: new ThreadCalls(run, team, meta.history_mode === 'paginated'),
    responses: new Responses(run),
    isFork: asString(meta.forked_from_id) !== null,
    isReplayed: replayTest(meta, place.time),
  };
}

function readRecord(thread: Rollout, at: At, type: unknown, payload: JsonObject): void {
  if (type === 'response_item') readItem(thread, at, payload);
  else if (type === 'event_msg') readEvent(thread, at, payload);
  else if (type === 'token_usage_record') thread.responses.addUsageRecord(at, payload);
  else if (type === 'inter_agent_communication') thread.team.writeReturn(at, asString(payload.author) ?? '');
  else if (type === 'turn_context' && !at.copied) readSettings(thread, payload);
  else if (type === 'compacted') {
    thread.responses.endTurn();
    thread.run.compaction(at);
  }
}

/** Without events, a prompt is a user message that is not one of the tagged ones that Codex adds. */
function readBareItem(thread: Rollout, at: At, item: JsonObject): void {
  const text = item.role === 'user' ? textOf(item.content) : null;
  if (text === null) readItem(thread, at, item);
  else if (INSTRUCTIONS.test(text)) thread.run.instruct(text);
  else if (text.startsWith('<')) thread.run.describe({ project: /<cwd>(.+)<\/cwd>/.exec(text)?.[1] });
  else prompt(thread, at, text);
}

function readItem({ run, calls, responses, team }: Rollout, at: At, item: JsonObject): void {
  const type = asString(item.type) ?? '';
  if (type.endsWith('_call')) calls.addCall(at, item, responses.addItem(at));
  else if (type.endsWith('_output')) {
    responses.finish();
    calls.addOutput(at, item);
  } else if (type === 'agent_message') team.writeReturn(at, asString(item.author) ?? '');
  else if (type === 'reasoning' || item.role === 'assistant') responses.addItem(at);
  else if (item.role === 'developer' || item.role === 'system') run.instruct(textOf(item.content));
  else if (item.role === 'user') {
    for (const { text } of asObjects(item.content)) if (INSTRUCTIONS.test(String(text))) run.instruct(text);
    team.readNotification(at, textOf(item.content));
  }
}

function readEvent(thread: Rollout, at: At, payload: JsonObject): void {
  const { run, calls, responses, team } = thread;
  const event = payload.type === 'item_completed' ? asObject(payload.item) : payload;
  switch (event.type) {
    case 'user_message':
    case 'UserMessage':
      if (event.kind === undefined || event.kind === 'plain')
        prompt(thread, at, textOf(event.message ?? event.content));
      break;
    case 'token_count':
      responses.addTokenCount(at, asObject(event.info), thread.isFork);
      if (!at.copied) writeQuota(run, at, asObject(event.rate_limits));
      break;
    case 'sub_agent_activity':
    case 'SubAgentActivity':
      team.readActivity(at, event);
      break;
    case 'task_started':
      responses.endTurn();
      break;
    case 'task_complete':
    case 'turn_aborted':
      endTurn(thread, at, event);
      break;
    default: {
      const report = reportOf(event);
      if (report) calls.addReport(at, report);
    }
  }
}

function prompt({ run, team, responses }: Rollout, at: At, text: string): void {
  responses.finish();
  if (team.isTop) run.prompt(at, text.split(REQUEST).at(-1));
}

function endTurn({ run, calls, responses }: Rollout, at: At, event: JsonObject): void {
  const isAborted = event.type === 'turn_aborted';
  calls.endTurn(at, isAborted ? 'cancelled' : 'unknown');
  if (at.copied) return;
  if (event.error) run.response(at, { model: responses.model, failed: true });
  run.end(at, isAborted ? 'cancelled' : event.error ? 'failed' : 'ok');
}

function readSettings({ run, responses }: Rollout, context: JsonObject): void {
  const { type, mode } = asObject(context.sandbox_policy);
  const sandbox = asString(type ?? mode ?? context.sandbox_policy);
  const approval = asString(context.approval_policy) ?? Object.keys(asObject(context.approval_policy))[0];
  run.instruct(context.user_instructions);
  responses.model = asString(context.model) ?? responses.model;
  run.describe({
    project: asString(context.cwd),
    permissionMode: [approval, sandbox].filter(Boolean).join(', '),
    // Every other policy asks only before a command leaves the sandbox.
    unprompted: sandbox === 'danger-full-access' && approval !== 'untrusted',
  });
}

/** History is written in one burst, long before a model could answer. */
const BURST_MS = 1000;
const TIME_ORDERED_ID = /^[0-9a-f]{8}-[0-9a-f]{4}-7/;

/**
 * A forked thread begins with its parent's records, under fresh timestamps. Returns a test, to be given every
 * later record in order, of whether it is one of those.
 */
function replayTest(meta: JsonObject, createdAt: number | null): (record: JsonObject) => boolean {
  const thread = asString(meta.id) ?? '';
  const firstOwnOrdinal = asCount(meta.subagent_history_start_ordinal);
  let replaying = asString(meta.forked_from_id) !== null;
  let hasTurnIds = false;

  return (record) => {
    const ordinal = asCount(record.ordinal);
    if (firstOwnOrdinal !== null && ordinal !== null) return ordinal < firstOwnOrdinal;
    const payload = asObject(record.payload);
    if (record.type === 'session_meta') replaying ||= payload.id !== thread;
    if (!replaying) return false;
    const turn = payload.type === 'task_started' ? (asString(payload.turn_id) ?? '') : '';
    if (TIME_ORDERED_ID.test(turn) && TIME_ORDERED_ID.test(thread)) {
      hasTurnIds = true;
      // The first 13 characters of a version 7 UUID are its time, and no thread has a turn older than itself.
      replaying = turn.slice(0, 13) < thread.slice(0, 13);
    } else if (!hasTurnIds) replaying = (asTime(record.timestamp) ?? 0) - (createdAt ?? 0) < BURST_MS;
    return replaying;
  };
}

/** Which of the two slots holds which window depends on the plan, so a window is named by its length. */
function writeQuota(run: RunWriter, at: At, limits: JsonObject): void {
  for (const slot of ['primary', 'secondary']) {
    const window = asObject(limits[slot]);
    const usedPercent = asCount(window.used_percent);
    if (usedPercent === null) continue;
    const minutes = asCount(window.window_minutes);
    const secondsLeft = asCount(window.resets_in_seconds);
    const counted = secondsLeft !== null && at.time ? at.time + secondsLeft * 1000 : null;
    run.quota(at, {
      provider: 'codex',
      window: [minutes === null ? slot : lengthOf(minutes), ...modelLimit(limits)].join(' '),
      usedPercent,
      resetsAt: asTime(window.resets_at, 's') ?? counted,
      limited: usedPercent >= 100,
    });
  }
}

/** Some models have an allowance of their own beside the plan's. */
function modelLimit({ limit_id }: JsonObject): string[] {
  const id = asString(limit_id);
  return id === null || id === 'codex' ? [] : [id];
}

/** Early versions report a minute less than the window's length. */
function lengthOf(minutes: number): string {
  if (minutes < 59) return `${minutes}m`;
  const hours = Math.round(minutes / 60);
  return hours % 24 === 0 ? `${hours / 24}d` : `${hours}h`;
}

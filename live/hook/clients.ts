/** What differs between the clients whose hooks we answer. */

import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { eventsInRecords } from '../../parsers/driver.js';
import { asArray, asObject, asString, type JsonObject } from '../../parsers/read/json.js';
import { hooksParser as claudeParser } from '../../parsers/sources/claude-code/hooks.js';
import { folderOf } from '../../parsers/sources/cursor/folders.js';
import { reportIn } from '../../parsers/sources/cursor/hook-reports.js';
import { hooksParser as cursorParser } from '../../parsers/sources/cursor/hooks.js';
import type { JsonParser } from '../../parsers/sources/source.js';
import type { WorkspaceKeeper } from '../../parsers/writer/workspaces.js';
import type { ToolTable } from '../../src/graph/capabilities.js';
import { retryUntil } from '../../src/system/lock.js';
import { quickDigest } from '../../src/trace/digest.js';
import type { Event } from '../../src/trace/events.js';
import type { Sought } from '../../src/trace/patterns.js';

/** There is no way to say "allow", which would approve a call that the user has not. */
export interface Answer {
  denial?: string;
  /** Why the user should decide. Only for a client that `canAsk`. */
  question?: string;
  /** For the user. */
  notice?: string;
  /** For the model, in reply to the hook event of that name. */
  context?: { event: string; text: string };
}

/** `marks`: the policy follows values. */
export interface Reading {
  client: string;
  workspaces: WorkspaceKeeper;
  marks: boolean;
  sought?: Sought;
}

export interface Client {
  name: 'claude-code' | 'cursor';
  /** Only the table of the client at hand is built. */
  tools(): Promise<ToolTable>;
  /** The hook events at which a call can still be stopped. */
  gates: readonly unknown[];
  canAsk: boolean;
  session(payload: JsonObject): string | null;
  /** The session that this one is a fork of. It reads the transcript, so it is asked only at a run's first call. */
  forkedFrom?(payload: JsonObject): Promise<string | null>;
  folder(payload: JsonObject): string | null;
  /** Tells the agents of a run apart. */
  agent(payload: JsonObject): string | null;
  /** Each payload says in which folder its call starts. */
  namesFolder: boolean;
  /** What one payload says. Of the run's earlier ones, it knows only the workspace that they left. */
  events(payload: JsonObject, reading: Reading): Event[];
  /** Null leaves the call to the client's own permissions. */
  reply(answer: Answer): object | null;
}

const DEEPEST = 64;

const claudeCode: Client = {
  name: 'claude-code',
  tools: async () => (await import('../../parsers/sources/claude-code/tools.js')).TOOLS,
  gates: ['PreToolUse'],
  canAsk: true,
  session: (payload) => asString(payload.session_id),
  forkedFrom: claudeForkedFrom,
  folder: (payload) => asString(payload.cwd),
  agent: (payload) => asString(payload.agent_id),
  namesFolder: true,
  // A batch repeats results that were reported one by one.
  events: (payload, reading) =>
    payload.hook_event_name === 'PostToolBatch' ? [] : parse(claudeParser, payload, reading),
  reply({ denial, question, notice, context }) {
    const reason = denial ?? question;
    const hookSpecificOutput = (reason || context) && {
      hookEventName: context?.event ?? 'PreToolUse',
      ...(reason && { permissionDecision: denial ? 'deny' : 'ask', permissionDecisionReason: reason }),
      additionalContext: context?.text,
    };
    return hookSpecificOutput || notice ? { hookSpecificOutput, systemMessage: notice } : null;
  },
};

const cursor: Client = {
  name: 'cursor',
  tools: async () => (await import('../../parsers/sources/cursor/tools.js')).CURSOR_TOOLS,
  gates: ['preToolUse', 'beforeMCPExecution', 'beforeShellExecution', 'beforeReadFile', 'subagentStart'],
  // Cursor accepts `ask`, but in some of its modes runs the call without asking.
  canAsk: false,
  session: (payload) => asString(payload.conversation_id) ?? asString(payload.session_id),
  folder: (payload) => folderOf(asArray(payload.workspace_roots)[0]),
  agent: (payload) => asString(payload.conversation_id),
  namesFolder: false,
  events: cursorEvents,
  // Cursor takes a reply without `permission` for a broken one, and may block the call.
  reply({ denial, context }) {
    if (denial) return { permission: 'deny', user_message: denial, agent_message: denial };
    return context ? { additional_context: context.text } : null;
  },
};

/** Claude Code capitalises the names of its events. Cursor also runs the hooks in Claude Code's settings. */
export function clientOf(payload: JsonObject): Client | null {
  const event = asString(payload.hook_event_name);
  if (!event) return null;
  return /^[a-z]/.test(event) ? cursor : claudeCode;
}

/** A model chooses the arguments, and must not get a call past the hook by nesting them until it fails. */
export function eventsOf(client: Client, payload: JsonObject, reading: Reading): Event[] {
  try {
    return client.events(payload, reading);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return client.events(asObject(cutBelow(payload, DEEPEST)), reading);
  }
}

function cutBelow(value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (depth === 0) return null;
  if (Array.isArray(value)) return value.map((item) => cutBelow(item, depth - 1));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, cutBelow(item, depth - 1)]));
}

function parse(parser: JsonParser, payload: JsonObject, reading: Reading): Event[] {
  return eventsInRecords(parser, [payload], reading).filter(({ kind }) => kind !== 'response');
}

/** A fork's transcript begins with a copy of the history, where each response names the session that made it. */
async function claudeForkedFrom(payload: JsonObject): Promise<string | null> {
  const path = asString(payload.transcript_path);
  if (!path || !existsSync(dirname(path))) return null;
  const transcript = await flushedTranscript(path);
  for (let at = transcript.length; at > 0; ) {
    at = transcript.lastIndexOf('"requestSessionId":"', at - 1);
    const maker = at < 0 ? undefined : transcript.toString('utf8', at, at + 200).split('"')[3];
    if (maker && maker !== payload.session_id) return maker;
  }
  return null;
}

const LONGEST_FLUSH_MS = 500;

/** The client buffers its writes, so that a quick first call can come before any message is in the file. */
async function flushedTranscript(path: string): Promise<Buffer> {
  const deadline = Date.now() + LONGEST_FLUSH_MS;
  let transcript = Buffer.alloc(0);
  await retryUntil(() => {
    if (existsSync(path)) transcript = readFileSync(path);
    return transcript.includes('"message":') || Date.now() > deadline;
  });
  return transcript;
}

function cursorEvents(payload: JsonObject, reading: Reading): Event[] {
  // The hooks for all tools do not name an MCP tool's server. The two hooks for MCP report the same call.
  const isForAllTools = String(payload.hook_event_name).includes('ToolUse');
  if (isForAllTools && asString(payload.tool_name)?.startsWith('MCP:')) return [];
  const report = reportIn(payload);
  // Without an id, a call and its result are joined by what they are about.
  const call = report && (report.id ?? quickDigest(report.subject));
  const background = asObject(report?.call.args).run_in_background === true;
  return parse(cursorParser, payload, reading).map((event) => ({
    ...event,
    ...(call && 'call' in event && event.kind !== 'start' && { call }),
    ...(event.kind === 'result' && { background }),
  }));
}

/** The editor's `state.vscdb`. Its `ItemTable` holds login tokens, and no query here names it. */

import type { Database } from '../../../src/system/sqlite.js';
import type { Outcome } from '../../../src/trace/events.js';
import type { Aspect } from '../../../src/trace/run.js';
import {
  asArray,
  asCount,
  asObject,
  asObjects,
  asString,
  asTime,
  type JsonObject,
  textOf,
  unwrapJson,
} from '../../read/json.js';
import type { Output } from '../../writer/output.js';
import type { At, CallInput, ResultInput, RunWriter } from '../../writer/run-writer.js';
import type { DatabaseParser } from '../source.js';
import {
  describeCall,
  MAIN,
  mcpName,
  modelOf,
  outcomeOfStatus,
  reportsFailure,
  roleOf,
  uniqueId,
} from './calls.js';
import { bubblesOf, type Composer, composersIn, requestFolderOf, workspaceOf } from './composers.js';
import { folderOf } from './folders.js';

interface Chat {
  run: RunWriter;
  agent: string;
  parent: string | null;
  model: string | null;
  responses: Set<string>;
  missing: Set<Aspect>;
}

const USER_BUBBLE = 1;
/** The first sub-agents named no parent, but had this and the delegating call's id for an id. */
const TASK_PREFIX = 'task-';

export const vscdbParser: DatabaseParser = {
  reads: 'sqlite',
  read(database, out) {
    const chats = new Map<string, Chat>();
    for (const composer of composersIn(database, out)) {
      const chat = readComposer(database, composer, out);
      if (chat) chats.set(composer.id, chat);
    }
    adoptChildren(chats);
  },
};

function readComposer(database: Database, composer: Composer, out: Output): Chat | null {
  let chat: Chat | null = null;
  for (const bubble of bubblesOf(database, composer, out)) {
    chat ??= openChat(composer, bubble, out);
    writeBubble(chat, bubble);
  }
  if (!chat) return null;
  const project = chat.run.fragment.run.project ?? requestFolderOf(database, composer, out);
  chat.run.describe({ project, missing: [...chat.missing] });
  return chat;
}

function openChat(composer: Composer, first: JsonObject, out: Output): Chat {
  const { id, data } = composer;
  const info = asObject(data.subagentInfo);
  const parent = asString(info.parentComposerId);
  const call =
    asString(info.toolCallId) ?? (id.startsWith(TASK_PREFIX) ? id.slice(TASK_PREFIX.length) : null);
  const agent = parent === null && call === null ? MAIN : id;
  const run = out.run(id);
  const start = { role: roleOf(info.subagentTypeName), call, brief: asString(first.text) };
  run.describe({ project: workspaceOf(composer, out.file) });
  run.start({ agent, time: asTime(data.createdAt) }, agent === MAIN ? { role: MAIN } : start);
  const model = modelOf(asObject(data.modelConfig).modelName);
  return { run, agent, parent, model, responses: new Set(), missing: new Set(['tokens', 'times']) };
}

function writeBubble(chat: Chat, bubble: JsonObject): void {
  const at = { agent: chat.agent, time: asTime(bubble.createdAt), id: uniqueId(asString(bubble.bubbleId)) };
  const { modelName } = asObject(bubble.modelInfo);
  if (modelName !== undefined) chat.model = modelOf(modelName);
  if (at.time !== null) chat.missing.delete('times');
  chat.run.describe({ project: folderOf(asArray(bubble.workspaceUris)[0]) });
  chat.run.instruct(textOf(bubble.cursorRules));
  if (bubble.type === USER_BUBBLE && chat.agent === MAIN)
    chat.run.prompt(at, bubble.isSimulatedMsg ? null : bubble.text);
  writeTool(chat, at, asObject(bubble.toolFormerData));
  // Cursor writes zeros where it has not counted, and a turn's total on its last bubble.
  const { inputTokens, outputTokens } = asObject(bubble.tokenCount);
  const tokens = { input: asCount(inputTokens), output: asCount(outputTokens) };
  if (!tokens.input && !tokens.output) return;
  chat.run.response(at, { model: chat.model, tokens, bulk: true });
  chat.missing.delete('tokens');
}

function writeTool({ run, model, responses }: Chat, at: At, tool: JsonObject): void {
  const name = asString(tool.name);
  if (name === null) return;
  const response = asString(tool.modelCallId);
  if (response !== null && !responses.has(response)) {
    responses.add(response);
    run.response({ ...at, id: uniqueId(response) }, { response, model });
  }
  const call = asString(tool.toolCallId) ?? `call ${run.fragment.events.length}`;
  const own = { ...at, id: uniqueId(call) ?? at.id };
  run.call(own, { call, response, ...callIn(name, tool) });
  run.result(own, { call, ...resultIn(tool) });
  if (run.fragment.run.project === null) run.describe({ project: folderOf(searchedFolderIn(tool)) });
}

function adoptChildren(chats: Map<string, Chat>): void {
  const callers = new Map<string, string>();
  for (const [id, { run }] of chats) {
    for (const event of run.fragment.events) {
      if (event.kind === 'link' && event.call) callers.set(TASK_PREFIX + event.call, id);
    }
  }
  for (const [id, { run, agent, parent }] of chats) {
    const parentRun = parent ?? callers.get(id);
    if (parentRun === undefined) continue;
    run.describe({ parentRun });
    run.start({ agent }, { parent: chats.get(parentRun)?.agent ?? MAIN });
  }
}

/** A bubble's `toolFormerData` holds a call and its result together, much of it as JSON in strings. */
function callIn(name: string, tool: JsonObject): Omit<CallInput, 'call'> {
  const params = asObject(unwrapJson(tool.params));
  const [mcp] = asObjects(params.tools);
  const server = asString(mcp?.serverName);
  const mcpTool = asString(mcp?.name);
  if (server && mcpTool) return { tool: mcpName(server, mcpTool), args: mcp?.parameters };
  // Newer versions leave the model's own arguments empty and keep only what Cursor made of them.
  const raw = unwrapJson(tool.rawArgs);
  return describeCall(name, Object.keys(asObject(raw)).length > 0 ? raw : tool.params);
}

function resultIn(tool: JsonObject): Omit<ResultInput, 'call'> {
  const result = asObject(unwrapJson(tool.result));
  const extra = asObject(tool.additionalData);
  return {
    outcome: outcomeOf(tool, result, extra),
    content: tool.result ?? tool.error,
    child: asString(extra.subagentComposerId) ?? asString(result.agentId),
    background: result.isBackground === true,
  };
}

/** `status` is `completed` also for a command that was rejected or that failed. */
function outcomeOf(tool: JsonObject, result: JsonObject, extra: JsonObject): Outcome {
  if (tool.userDecision === 'rejected' || extra.status === 'rejected' || result.rejected === true) {
    return 'refused';
  }
  const stated = outcomeOfStatus(tool.status);
  if (stated !== 'ok') return stated;
  if (extra.status === 'cancelled') return 'cancelled';
  return extra.status === 'error' || reportsFailure(result) ? 'failed' : 'ok';
}

/** A search reports its matches by workspace. */
function searchedFolderIn(tool: JsonObject): string | undefined {
  const { success } = asObject(unwrapJson(tool.result));
  return Object.keys(asObject(asObject(success).workspaceResults))[0];
}

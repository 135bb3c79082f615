import { basename, dirname } from 'node:path';
import { MAIN_ROLE, type Tokens } from '../../../src/trace/events.js';
import { joinChildSessions } from '../../link/child-sessions.js';
import {
  asArray,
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
import { cutAt, withoutCachedInput } from '../../writer/results.js';
import type { At, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';
import { AROUND_OUTPUT, describeCall, outcomeOf } from './calls.js';
import { projectOfFolder } from './files.js';

/** A message is written again each time it grows, so a chat remembers what it has seen. */
interface Chat {
  run: RunWriter;
  agent: string;
  isSubagent: boolean;
  messages: Set<string>;
  /** Whether each call has its result. */
  calls: Map<string, boolean>;
}

const CONTEXT = '<session_context>';
const ATTACHED = '--- Content from referenced files ---';
/** A summary of the history, or the output of a command that the person ran. */
const NOT_TYPED = /^\s*(?:<scratchpad>|<state_snapshot>|I ran the following shell command:)/;
const WORKSPACE = /Workspace Directories:\*\*\n\s*- (.+)|working in the directory: (.+)/;

export const chatParser: JsonParser = {
  reads: 'json',
  open(out) {
    let chat: Chat | null = null;
    return {
      push(value, line) {
        const record = asObject(value);
        chat ??= openChat(out, record, line);
        if (isObject(record.$set)) readReplacement(chat, asObjects(record.$set.messages), line);
        else for (const message of asObjects(record.messages ?? [record])) readMessage(chat, message, line);
      },
    };
  },
  join: joinChildSessions,
};

function openChat(out: Output, header: JsonObject, line: number): Chat {
  const id = asString(header.sessionId) ?? out.file.fallbackId;
  const run = out.run(id);
  const folder = dirname(out.file.path);
  const isSubagent = header.kind === 'subagent';
  const isNested = isSubagent && basename(dirname(folder)) === 'chats';
  // Early sub-agents lie beside their parent, and have its session id.
  const sharesId = isSubagent && basename(folder) === 'chats';
  const agent = sharesId ? `${id}@${asString(header.startTime)}` : id;
  const parent = isNested ? basename(folder) : sharesId ? id : null;
  const chats = isNested ? dirname(folder) : folder;
  const project = basename(chats) === 'chats' ? projectOfFolder(dirname(chats), out.file) : null;
  run.describe({
    project: project ?? asString(asArray(header.directories)[0]),
    parentRun: isNested ? parent : null,
  });
  run.start({ agent, time: asTime(header.startTime), line }, { role: isSubagent ? null : MAIN_ROLE, parent });
  return { run, agent, isSubagent, messages: new Set(), calls: new Map() };
}

/**
 * Resuming and compressing both rewrite the whole list. What was spent on dropped messages still counts, and
 * the summary and the kept turns, which come back under new ids and without usage, are nothing new.
 */
function readReplacement(chat: Chat, messages: JsonObject[], line: number): void {
  const isRestated = ({ id, tokens }: JsonObject): boolean =>
    !chat.messages.has(String(id)) && !isObject(tokens);
  const restated = chat.messages.size > 1 ? messages.filter(isRestated) : [];
  const summary = restated.find(({ type }) => type === 'gemini');
  if (summary) chat.run.compaction({ agent: chat.agent, time: asTime(summary.timestamp), line });
  for (const { id } of restated) chat.messages.add(String(id));
  for (const message of messages) readMessage(chat, message, line);
}

function readMessage(chat: Chat, message: JsonObject, line: number): void {
  if (typeof message.type !== 'string') return;
  const id = asString(message.id) ?? `line ${line}, message ${chat.messages.size}`;
  const at: At = { agent: chat.agent, time: asTime(message.timestamp), line };
  const isNew = !chat.messages.has(id);
  chat.messages.add(id);
  if (message.type === 'user' && isNew) readUserMessage(chat, at, id, message);
  if (message.type === 'error' && textOf(message.content).startsWith('[API Error') && isNew) {
    chat.run.response(at, { failed: true });
  }
  if (message.type !== 'gemini') return;
  const tokens = isObject(message.tokens) ? tokensOf(message.tokens) : null;
  if (isNew || tokens) {
    chat.run.response(
      { ...at, id: `${id}@${at.time}` },
      { response: id, model: asString(message.model), tokens },
    );
  }
  readCalls(chat, at, id, asObjects(message.toolCalls));
}

function readUserMessage(chat: Chat, at: At, id: string, { content, displayContent }: JsonObject): void {
  const text = textOf(content);
  const answers = asObjects(content).flatMap(({ functionResponse }) => asObjects([functionResponse]));
  // A call that was turned down stays `scheduled`: only its answer to the model tells.
  for (const { id: call, name, response } of answers) {
    writeResult(chat, at, String(call), { name, status: 'success' }, asObject(response));
  }
  if (answers.length > 0) return;
  if (text.startsWith(CONTEXT)) {
    chat.run.describe({ project: WORKSPACE.exec(text)?.slice(1).find(Boolean) });
    chat.run.instruct(text);
  } else if (chat.isSubagent) chat.run.start(at, { brief: text });
  else {
    const [sent = ''] = NOT_TYPED.test(text) ? [] : text.split(ATTACHED, 1);
    // Where the two differ, the client has expanded what was typed.
    if (displayContent) chat.run.instruct(sent);
    chat.run.prompt({ ...at, id: `${id}@${at.time}` }, displayContent ? textOf(displayContent) : sent);
  }
}

function readCalls(chat: Chat, at: At, response: string, calls: JsonObject[]): void {
  const idOf = (call: JsonObject, index: number): string => asString(call.id) ?? `${response}.${index}`;
  for (const [index, recorded] of calls.entries()) {
    const call = idOf(recorded, index);
    if (chat.calls.has(call)) continue;
    chat.calls.set(call, false);
    chat.run.call(
      { ...at, id: `${response}:${call}` },
      { ...describeCall(recorded), call, response, folder: '.' },
    );
  }
  for (const [index, recorded] of calls.entries()) {
    const call = idOf(recorded, index);
    const answer = asObject(asObject(asObjects(recorded.result)[0]?.functionResponse).response);
    const done = { ...at, time: asTime(recorded.timestamp) ?? at.time, id: `${response}:${call}` };
    writeResult(chat, done, call, recorded, answer);
  }
}

function writeResult(chat: Chat, at: At, call: string, recorded: JsonObject, answer: JsonObject): void {
  const outcome = outcomeOf(recorded.name, recorded.status, answer);
  if (outcome === null || chat.calls.get(call) !== false) return;
  chat.calls.set(call, true);
  const content = answer.error ?? answer.output;
  chat.run.result(at, {
    call,
    outcome,
    content,
    output: cutAt(AROUND_OUTPUT, content),
    child: asString(recorded.agentId),
  });
}

/** Thoughts, and the prompts of tools that the provider runs, are counted apart from output and input. */
function tokensOf({ input, output, cached, thoughts, tool }: JsonObject): Tokens {
  const sum = (main: unknown, extra: unknown): number | null =>
    asCount(main) === null ? null : Number(main) + (asCount(extra) ?? 0);
  return withoutCachedInput({
    input: sum(input, tool),
    output: sum(output, thoughts),
    cacheRead: cached,
    cacheWrite: null,
  });
}

/** The `assistant` and `user` records that transcripts and streams share. */

import type { Tokens } from '../../../src/trace/events.js';
import {
  asCount,
  asObject,
  asObjects,
  asString,
  isObject,
  type JsonObject,
  textOf,
} from '../../read/json.js';
import { errorOutcome, instanceNamed, isAgentTask, writeCall, writeResult } from './calls.js';
import { noteInstructions, typedIn } from './prompts.js';
import { writeLimitNotice } from './quota.js';
import { MAIN, type RecordPlace, type Thread } from './thread.js';

/** The model name on messages that the client made up itself. */
const SYNTHETIC = '<synthetic>';

/** Writes an `assistant` record, which is usually one content block of a response. */
export function writeAssistant(thread: Thread, place: RecordPlace, record: JsonObject): void {
  const message = asObject(record.message);
  if (record.isApiErrorMessage === true || (message.model === SYNTHETIC && asString(record.error))) {
    writeFailedRequest(thread, place);
    writeLimitNotice(thread, place, textOf(message.content));
    thread.run.end(thread.at(place), 'failed');
    return;
  }
  const response = message.model === SYNTHETIC ? null : writeResponse(thread, place, message);
  asObjects(message.content).forEach(({ type, id, name, input }, index) => {
    if (type !== 'tool_use') return;
    const block = place.uuid && `${place.uuid}:${index}`;
    const tool = asString(name) ?? '?';
    writeCall(thread, place, {
      id: asString(id) ?? `line ${place.line}:${index}`,
      tool,
      input,
      block,
      response,
    });
  });
  if (response && message.stop_reason === 'end_turn') thread.run.end(thread.at(place, response), 'ok');
}

export function writeFailedRequest(thread: Thread, place: RecordPlace): void {
  thread.run.response(thread.at(place), { failed: true });
}

function writeResponse(thread: Thread, place: RecordPlace, message: JsonObject): string {
  const usage = asObject(message.usage);
  const tokens = tokensIn(usage);
  const inputSize = (tokens.input ?? 0) + (tokens.cacheRead ?? 0) + (tokens.cacheWrite ?? 0);
  const here = place.uuid ?? `${thread.run.fragment.run.id}:${thread.agent}:${place.line}`;
  const response = thread.ids.response(asString(message.id) ?? here, inputSize, here);
  const iterations = asObjects(usage.iterations);
  const said = `${response} ${inputSize} ${tokens.output} ${iterations.length}`;
  if (said === thread.lastUsage) return response;
  thread.lastUsage = said;
  thread.run.response(thread.at(place, response), {
    response,
    model: asString(message.model),
    tokens: isObject(message.usage) ? tokens : null,
    longCacheWrite: longCacheWriteIn(usage),
  });
  // The response's own figures already sum its `message` iterations, and leave out those of an advisor model.
  iterations.forEach((iteration, index) => {
    if (iteration.type !== 'advisor_message') return;
    thread.run.response(thread.at(place, `${response}:advisor:${index}`), {
      model: asString(iteration.model),
      tokens: tokensIn(iteration),
      longCacheWrite: longCacheWriteIn(iteration),
      bulk: true,
    });
  });
  return response;
}

function tokensIn(usage: JsonObject): Tokens {
  return {
    input: asCount(usage.input_tokens),
    output: asCount(usage.output_tokens),
    cacheRead: asCount(usage.cache_read_input_tokens),
    cacheWrite: asCount(usage.cache_creation_input_tokens),
  };
}

function longCacheWriteIn(usage: JsonObject): number | null {
  return asCount(asObject(usage.cache_creation).ephemeral_1h_input_tokens);
}

/** Text that the client adds as a user message. A command that prompts the model begins with `<command-message>`. */
const NOT_TYPED =
  /^\s*(?:$|<(?:command-name|local-command-[a-z]+|bash-[a-z]+|system-reminder|ide_[a-z_]+|user-memory-input|[a-z-]+-hook|[a-z]+-notification|tick)>|Caveat: The messages below were generated)/;
const REMINDERS_THEN_TEXT = /^\s*<system-reminder>[\s\S]*<\/system-reminder>\s*[^\s<][^<]*$/;
const NOTIFICATION = /^\s*(?:<task-notification>|\[SYSTEM NOTIFICATION)/;
const TEAMMATE_MESSAGE = /<teammate-message teammate_id="([^"]+)"[^>]*>/g;
const FROM_TEAMMATE = /^\s*(?:Another Claude session sent a message:\s*)?<teammate-message /;

/** Writes a `user` record: tool results, a prompt, or something that the client or another agent said. */
export function writeUser(thread: Thread, place: RecordPlace, record: JsonObject): void {
  const { content } = asObject(record.message);
  const results = asObjects(content).filter(({ type }) => type === 'tool_result');
  if (results.length === 0) {
    noteInstructions(thread, record, content);
    writeIncomingText(thread, place, content, isFromPerson(record));
    return;
  }
  const details = asObject(results.length === 1 ? (record.toolUseResult ?? record.tool_use_result) : null);
  for (const result of results) {
    const id = asString(result.tool_use_id);
    if (id === null) continue;
    const outcome =
      result.is_error === true ? errorOutcome(textOf(result.content), denialOf(record, id)) : 'ok';
    writeResult(thread, place, { id, outcome, content: result.content, details });
  }
}

function denialOf(record: JsonObject, call: string): string | null {
  const meta = asObjects(record.tool_result_meta).find(({ id }) => id === call);
  const decision = asObject(record.permissionDecision ?? meta?.permission_decision).decision;
  return (
    asString(record.toolDenialKind ?? meta?.non_execution_kind) ?? (decision === 'reject' ? decision : null)
  );
}

export function isFromPerson(record: JsonObject): boolean {
  const origin = asObject(record.origin).kind ?? 'human';
  const injected = record.isMeta || record.isCompactSummary || record.isSynthetic;
  return origin === 'human' && record.promptSource !== 'system' && !injected;
}

/** Writes what an agent was told other than by a tool. `fromPerson`: nothing in the record says otherwise. */
export function writeIncomingText(
  thread: Thread,
  place: RecordPlace,
  content: unknown,
  fromPerson: boolean,
): void {
  const text = textOf(content);
  if (text.startsWith('[Request interrupted by user')) {
    // Approving a plan with a fresh context puts one under the old session's id at the top of the new file.
    if (thread.begun) thread.run.end(thread.at(place), 'cancelled');
  } else if (NOTIFICATION.test(text)) writeNotifications(thread, place, text);
  else if (FROM_TEAMMATE.test(text)) writeTeammateMessages(thread, place, text);
  else if (fromPerson && thread.agent === MAIN) {
    thread.run.hear(typedIn(content));
    if (isTyped(content)) thread.run.prompt(thread.at(place));
  }
}

function isTyped(content: unknown): boolean {
  if (typeof content === 'string') return !NOT_TYPED.test(content) || REMINDERS_THEN_TEXT.test(content);
  return asObjects(content).some(({ type, text }) => type !== 'text' || isTyped(text));
}

function writeNotifications(thread: Thread, place: RecordPlace, text: string): void {
  for (const notification of text.split('<task-notification>').slice(1)) {
    const task = /^\s*<task-id>([^<]+)</.exec(notification)?.[1];
    if (!task || !isAgentTask(thread, task)) continue;
    const call = /<tool-use-id>([^<]+)</.exec(notification)?.[1];
    if (call && notification.includes('<agent_count>0<')) thread.run.fragment.clues[`agentless:${call}`] = '';
    thread.run.returned(thread.at(place, place.uuid && `${place.uuid}:${task}`), { from: task, call });
  }
}

function writeTeammateMessages(thread: Thread, place: RecordPlace, text: string): void {
  // A teammate's first message is its task, which the delegation already stands for.
  if (thread.agent !== MAIN && !thread.begun) return;
  const senders = new Set([...text.matchAll(TEAMMATE_MESSAGE)].flatMap(([, sender]) => sender ?? []));
  senders.delete('system');
  for (const sender of senders) {
    thread.run.returned(thread.at(place, place.uuid && `${place.uuid}:${sender}`), {
      from: instanceNamed(sender),
    });
  }
}

/** A sub-agent's first message is the delegating call's `prompt`; a teammate gets it wrapped. */
export function taskIn(content: unknown): string {
  const text = textOf(content);
  if (!FROM_TEAMMATE.test(text)) return text;
  return text.slice(text.indexOf('">') + 2).split('</teammate-message>')[0] ?? text;
}

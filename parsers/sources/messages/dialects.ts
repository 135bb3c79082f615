/** What the messages, requests and replies of the model APIs say about a run. */

import type { Outcome, Tokens } from '../../../src/trace/events.js';
import { asArray, asCount, asObject, asObjects, asString, type JsonObject } from '../../read/json.js';
import { exitOutcome, withoutCachedInput } from '../../writer/results.js';
import { toolName } from '../codex/calls.js';
import { callsInScript, type ScriptCall } from '../codex/scripts.js';

export interface ToolOutput {
  call: string | null;
  /** By which a call without an id is answered. */
  tool?: string | null;
  outcome: Outcome;
  content: unknown;
}

interface Call {
  call: string | null;
  tool: string;
  /** JSON text, but for a custom tool's free text. */
  args: string;
  /** It came in one piece, so the agent can run it even if the reply then breaks off. */
  isWhole?: boolean;
  /** The tools that a script calls, which count in its place. */
  inner?: ScriptCall[];
}

/** A reply so far. */
export interface Reply {
  model: string | null;
  tokens: Tokens | null;
  failed: boolean;
  /** A stream's last event has come. */
  done: boolean;
  /** By their place in the reply. */
  calls: Map<unknown, Call>;
  /** The results of the tools that the provider ran itself. */
  answers: ToolOutput[];
}

export function emptyReply(): Reply {
  return { model: null, tokens: null, failed: false, done: false, calls: new Map(), answers: [] };
}

export interface ApiDialect {
  path: RegExp;
  /** Adds a whole reply, or one event of a streamed one. */
  readReply(reply: Reply, piece: JsonObject): void;
}

const chatCompletions: ApiDialect = {
  path: /\/chat\/completions$/,
  readReply(reply, { model, usage, choices, error }) {
    reply.model ??= asString(model);
    reply.failed ||= Boolean(error);
    if (usage) reply.tokens = openAiTokens(asObject(usage));
    const choice = asObjects(choices).find(({ index }) => !index);
    const { tool_calls, function_call } = asObject(choice?.delta ?? choice?.message);
    // The older `function_call` has no id, and its result names the function.
    const older = function_call ? [{ id: asObject(function_call).name, function: function_call }] : [];
    for (const [place, part] of asObjects(asArray(tool_calls).length > 0 ? tool_calls : older).entries()) {
      // Saved messages often have the name and the arguments on the call itself, and the arguments as data.
      const own = { name: part.function, ...part, ...asObject(part.function ?? part.custom) };
      const { name, arguments: args, args: data, input } = asObject(own);
      const call = callAt(reply, part.index ?? place, asString(part.id), asString(name));
      call.tool ||= asString(name) ?? '';
      call.args += jsonText(args ?? data ?? input ?? '');
    }
  },
};

/** Some compatible servers stream every call under one index, so that only a new id with a name tells them apart. */
function callAt({ calls }: Reply, index: unknown, id: string | null, name: string | null): Call {
  const known = calls.get(index);
  if (known && (id === null || name === null || id === known.call)) return known;
  if (known) calls.set(Symbol('finished'), known).delete(index);
  const call = { call: id, tool: '', args: '' };
  calls.set(index, call);
  return call;
}

const responses: ApiDialect = {
  path: /\/responses$/,
  readReply(reply, piece) {
    const { model, usage, output, status } = asObject(piece.response ?? piece);
    reply.model ??= asString(model);
    reply.failed ||= status === 'failed' || piece.type === 'error';
    reply.done ||= piece.type === 'response.completed';
    if (usage) reply.tokens = openAiTokens(asObject(usage));
    const items = piece.type === 'response.output_item.done' ? [asObject(piece.item)] : asObjects(output);
    for (const item of items) {
      const call = callIn(item);
      if (call) reply.calls.set(call.call ?? piece.output_index ?? items.indexOf(item), call);
      reply.answers.push(...answerIn(item));
    }
  },
};

/** Besides functions there are built-in tools, each with a type of its own, such as `shell_call`. */
function callIn(item: JsonObject): Call | null {
  const kind = /^(\w+)_call$/.exec(asString(item.type) ?? '')?.[1];
  if (kind === undefined) return null;
  const name = asString(item.namespace) ? toolName(item) : (asString(item.name) ?? kind);
  const args =
    item.arguments ??
    item.input ??
    item.action ??
    item.actions ??
    item.operation ??
    item.code ??
    item.queries;
  return {
    call: asString(item.call_id ?? item.id),
    tool: mcpName(item.server_label, name),
    args: jsonText(args ?? {}),
    isWhole: true,
    inner: name === 'exec' && typeof item.input === 'string' ? callsInScript(item.input) : undefined,
  };
}

function jsonText(args: unknown): string {
  return typeof args === 'string' ? args : JSON.stringify(args);
}

/** A call that the provider runs has no `call_id` to be answered by, and holds its own outcome. */
function answerIn(item: JsonObject): ToolOutput[] {
  const { type, id, call_id, status, error, output, outputs, results } = item;
  const kind = asString(type) ?? '';
  const call = asString(call_id ?? id);
  if (kind === 'shell_call_output' && Array.isArray(output))
    return [{ call, ...shellResult(asObjects(output)) }];
  if (kind === 'apply_patch_call_output' && status === 'completed')
    return [{ call, outcome: 'ok', content: output }];
  if (kind === 'tool_search_output' && call_id) return [{ call, outcome: 'ok', content: item.tools }];
  if (kind.endsWith('_call_output')) return [{ call, outcome: flaggedOutcome(item), content: output }];
  if (!kind.endsWith('_call') || call_id || kind === 'function_call') return [];
  const outcome = error || status === 'failed' ? 'failed' : status === 'completed' ? 'ok' : 'unknown';
  return [{ call, outcome, content: output ?? outputs ?? results }];
}

/** A part for each of the call's commands. */
function shellResult(parts: JsonObject[]): Omit<ToolOutput, 'call'> {
  const ends = parts
    .map(({ outcome }) => asObject(outcome))
    .map(({ type, exit_code }) => (type === 'timeout' ? 'failed' : exitOutcome(exit_code)));
  return {
    outcome: ends.includes('failed') ? 'failed' : ends.includes('ok') ? 'ok' : 'unknown',
    content: parts
      .flatMap(({ stdout, stderr }) => [stdout, stderr].flatMap((text) => asString(text) ?? []))
      .join('\n'),
  };
}

function mcpName(server: unknown, tool: string): string {
  return typeof server === 'string' ? `mcp__${server}__${tool}` : tool;
}

/** OpenAI's tool results have no error flag, but the loops that save them add one. */
function flaggedOutcome({ status, is_error, error }: JsonObject): Outcome {
  if (status === 'error' || status === 'failed' || is_error || error) return 'failed';
  return status === 'success' || is_error === false ? 'ok' : 'unknown';
}

function openAiTokens(usage: JsonObject): Tokens {
  const details = asObject(usage.prompt_tokens_details ?? usage.input_tokens_details);
  return withoutCachedInput({
    input: usage.prompt_tokens ?? usage.input_tokens,
    output: usage.completion_tokens ?? usage.output_tokens,
    cacheRead: details.cached_tokens,
    cacheWrite: details.cache_write_tokens,
  });
}

const messages: ApiDialect = {
  path: /\/v1\/messages$/,
  readReply(reply, piece) {
    const { model, usage, content } = asObject(piece.message ?? piece);
    reply.model ??= asString(model);
    reply.failed ||= piece.type === 'error';
    reply.done ||= piece.type === 'message_stop';
    if (usage) reply.tokens = anthropicTokens(asObject(usage), reply.tokens);
    const streamed = piece.type === 'content_block_start';
    for (const [place, block] of asObjects(streamed ? [piece.content_block] : content).entries()) {
      // The provider runs those of type `server_tool_use` and `mcp_tool_use`, and adds their results to the reply.
      const type = asString(block.type) ?? '';
      if (type.endsWith('tool_use')) {
        const tool = mcpName(block.server_name, asString(block.name) ?? '');
        const args = streamed ? '' : jsonText(block.input ?? {});
        reply.calls.set(piece.index ?? place, { call: asString(block.id), tool, args });
      } else if (type.endsWith('_tool_result')) reply.answers.push(resultBlock(block));
    }
    const growing = reply.calls.get(piece.index);
    if (growing) growing.args += asString(asObject(piece.delta).partial_json) ?? '';
  },
};

function resultBlock({ tool_use_id, is_error, content }: JsonObject): ToolOutput {
  const failed = is_error || asObject(content).error_code;
  return { call: asString(tool_use_id), outcome: failed ? 'failed' : 'ok', content };
}

/** In a stream the counts are running totals, and an event leaves out those that have not changed. */
function anthropicTokens(usage: JsonObject, before: Tokens | null): Tokens {
  return {
    input: asCount(usage.input_tokens ?? before?.input),
    output: asCount(usage.output_tokens ?? before?.output),
    cacheRead: asCount(usage.cache_read_input_tokens ?? before?.cacheRead),
    cacheWrite: asCount(usage.cache_creation_input_tokens ?? before?.cacheWrite),
  };
}

const DIALECTS = [chatCompletions, responses, messages];

/** Undefined for a request that is no turn of an agent, such as one for embeddings. */
export function dialectOf(url: string): ApiDialect | undefined {
  const [path = ''] = url.split('?');
  return DIALECTS.find((dialect) => dialect.path.test(path));
}

/** From the usage of any of the APIs. */
export function tokensIn(usage: unknown): Tokens | null {
  const counts = asObject(usage);
  const isOpenAi = 'prompt_tokens' in counts || 'input_tokens_details' in counts;
  const tokens = isOpenAi ? openAiTokens(counts) : anthropicTokens(counts, null);
  return tokens.input === null && tokens.output === null ? null : tokens;
}

/** What a saved message or item of the model's holds. No two dialects use one key for different things. */
export function replyIn(message: JsonObject): Reply {
  const reply = emptyReply();
  chatCompletions.readReply(reply, { choices: [{ message }] });
  if (reply.calls.size === 0) messages.readReply(reply, { content: message.content });
  responses.readReply(reply, { output: [message] });
  return { ...reply, model: asString(message.model), tokens: tokensIn(message.usage) };
}

/** The results in a message or item that is sent to the model. */
export function answersIn(message: JsonObject): ToolOutput[] {
  const { role, name, tool_call_id, content } = message;
  const blocks = asObjects(content).filter(({ type }) => type === 'tool_result');
  if (blocks.length > 0) return blocks.map(resultBlock);
  if (role !== 'tool' && role !== 'function') return answerIn(message);
  const call = asString(role === 'tool' ? tool_call_id : name);
  return [{ call, tool: asString(name), outcome: flaggedOutcome(message), content }];
}

/** What the requests and replies of the model APIs say about a run. */

import type { Outcome, Tokens } from '../../../src/trace/events.js';
import { asArray, asCount, asObject, asObjects, asString, type JsonObject } from '../../read/json.js';
import { withoutCachedInput } from '../../writer/results.js';

export interface Answer {
  call: string | null;
  outcome: Outcome;
  content: unknown;
}

interface Call {
  call: string | null;
  tool: string;
  /** JSON text. */
  args: string;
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
  answers: Answer[];
}

export interface Dialect {
  path: RegExp;
  /** The tool results in a request, and whether it ends with a person's words. */
  readRequest(request: JsonObject): { answers: Answer[]; prompted: boolean };
  /** Adds a whole reply, or one event of a streamed one. */
  readReply(reply: Reply, piece: JsonObject): void;
}

/** OpenAI's tool results have no error flag. */
const chatCompletions: Dialect = {
  path: /\/chat\/completions$/,
  readRequest(request) {
    const messages = asObjects(request.messages);
    const answers = messages.flatMap(({ role, name, tool_call_id, content }): Answer[] => {
      if (role !== 'tool' && role !== 'function') return [];
      return [
        { call: role === 'tool' ? asString(tool_call_id) : asString(name), outcome: 'unknown', content },
      ];
    });
    return { answers, prompted: messages.at(-1)?.role === 'user' };
  },
  readReply(reply, { model, usage, choices, error }) {
    reply.model ??= asString(model);
    reply.failed ||= Boolean(error);
    const { prompt_tokens, completion_tokens, prompt_tokens_details } = asObject(usage);
    if (usage) reply.tokens = openAiTokens(prompt_tokens, completion_tokens, prompt_tokens_details);
    const choice = asObjects(choices).find(({ index }) => !index);
    const { tool_calls, function_call } = asObject(choice?.delta ?? choice?.message);
    // The older `function_call` has no id, and its result names the function.
    const older = function_call ? [{ id: asObject(function_call).name, function: function_call }] : [];
    for (const [place, part] of asObjects(asArray(tool_calls).length > 0 ? tool_calls : older).entries()) {
      const { name, arguments: args, input } = asObject(part.function ?? part.custom);
      const call = callAt(reply, part.index ?? place, asString(part.id), asString(name));
      call.tool ||= asString(name) ?? '';
      call.args += asString(args ?? input) ?? '';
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

const responses: Dialect = {
  path: /\/responses$/,
  readRequest({ input }) {
    const items = asObjects(input);
    const answers = items.flatMap(answerIn);
    return { answers, prompted: typeof input === 'string' || items.at(-1)?.role === 'user' };
  },
  readReply(reply, piece) {
    const { model, usage, output, status } = asObject(piece.response ?? piece);
    reply.model ??= asString(model);
    reply.failed ||= status === 'failed' || piece.type === 'error';
    reply.done ||= piece.type === 'response.completed';
    const { input_tokens, output_tokens, input_tokens_details } = asObject(usage);
    if (usage) reply.tokens = openAiTokens(input_tokens, output_tokens, input_tokens_details);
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
  const name = asString(item.name) ?? kind;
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
    args: typeof args === 'string' ? args : JSON.stringify(args ?? {}),
  };
}

/** A call that the provider runs has no `call_id` to be answered by, and holds its own outcome. */
function answerIn({ type, id, call_id, status, error, output, outputs, results }: JsonObject): Answer[] {
  const kind = asString(type) ?? '';
  if (kind.endsWith('_call_output'))
    return [{ call: asString(call_id ?? id), outcome: 'unknown', content: output }];
  if (!kind.endsWith('_call') || call_id) return [];
  const outcome = error || status === 'failed' ? 'failed' : status === 'completed' ? 'ok' : 'unknown';
  return [{ call: asString(id), outcome, content: output ?? outputs ?? results }];
}

function mcpName(server: unknown, tool: string): string {
  return typeof server === 'string' ? `mcp__${server}__${tool}` : tool;
}

function openAiTokens(input: unknown, output: unknown, details: unknown): Tokens {
  return withoutCachedInput({ input, output, cacheRead: asObject(details).cached_tokens, cacheWrite: null });
}

const messages: Dialect = {
  path: /\/v1\/messages$/,
  readRequest(request) {
    const last = asObjects(request.messages).findLast(({ role }) => role === 'user');
    const answers = asObjects(last?.content)
      .filter(({ type }) => type === 'tool_result')
      .map(resultBlock);
    return { answers, prompted: answers.length === 0 && asArray(request.messages).at(-1) === last };
  },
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
        const args = streamed ? '' : JSON.stringify(block.input);
        reply.calls.set(piece.index ?? place, { call: asString(block.id), tool, args });
      } else if (type.endsWith('_tool_result')) reply.answers.push(resultBlock(block));
    }
    const growing = reply.calls.get(piece.index);
    if (growing) growing.args += asString(asObject(piece.delta).partial_json) ?? '';
  },
};

function resultBlock({ tool_use_id, is_error, content }: JsonObject): Answer {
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
export function dialectOf(url: string): Dialect | undefined {
  const [path = ''] = url.split('?');
  return DIALECTS.find((dialect) => dialect.path.test(path));
}

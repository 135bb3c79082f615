/** How messages and the records around them look. Detection runs on every file, so this loads no parser. */

import { asArray, asObject, asObjects, asString, isObject, type JsonObject } from '../../read/json.js';

const ROLES = new Set<unknown>(['system', 'developer', 'user', 'assistant', 'tool', 'function']);
/** The Responses API has items without a role. */
const MODELS_ITEM = /^(?:reasoning|\w+_call|mcp_list_tools|mcp_approval_request)$/;
const OTHER_ITEM = /^(?:\w+_call_output|mcp_approval_response|item_reference|compaction)$/;

export function isMessage(record: JsonObject): boolean {
  const type = asString(record.type) ?? '';
  if (!('role' in record)) return MODELS_ITEM.test(type) || OTHER_ITEM.test(type);
  return ROLES.has(record.role) && ['content', 'tool_calls', 'function_call'].some((key) => key in record);
}

/** The model wrote it. */
export function isModels({ role, type }: JsonObject): boolean {
  return role === 'assistant' || (role === undefined && MODELS_ITEM.test(asString(type) ?? ''));
}

/** Those of a request, a response or a saved run, with its instructions as a system message. */
export function messagesIn(record: JsonObject): JsonObject[] {
  const { system, instructions, messages, input, output, choices } = record;
  const content = system ?? instructions;
  // An evaluation keeps its question under `input`, beside messages that repeat it.
  const asked = messages ?? (typeof input === 'string' ? [{ role: 'user', content: input }] : input);
  const { message } = asObject(asArray(choices)[0]);
  return [
    ...(content ? [{ role: 'system', content }] : []),
    ...asObjects(asked),
    ...asObjects(output).filter((item) => !messages || isMessage(item)),
    ...(isObject(message) ? [message] : []),
  ];
}

/** A prompt that no model has answered is no run. Of the items, only `function_call` is this API's alone. */
export function showsModelTurn(record: JsonObject): boolean {
  return [record, ...messagesIn(record)].some(
    (message) =>
      isMessage(message) &&
      (message.role === 'assistant' || (message.type === 'function_call' && 'arguments' in message)),
  );
}

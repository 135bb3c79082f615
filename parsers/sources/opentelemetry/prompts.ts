/** What people told a model or a whole run, in each convention. */

import { asArray, asObject, asObjects, asString, type JsonObject, unwrapJson } from '../../read/json.js';
import { inputOf } from '../langgraph/messages.js';
import { messagesIn } from '../messages/shapes.js';
import { type Attributes, firstOf, spreadList } from './attributes.js';

const SPREAD_MESSAGE =
  /^(?:llm\.input_messages|gen_ai\.prompt)\.(\d+)\.(?:message\.)?(role|content|contents\.\d+\.message_content\.text)$/;
const REQUEST_KEYS = [
  'gen_ai.input.messages',
  'ai.prompt.messages',
  'gcp.vertex.agent.llm_request',
  'langfuse.observation.input',
];
const TEXT_KEYS = [
  'gen_ai.system_instructions',
  'event:gen_ai.system.message.content',
  'event:gen_ai.user.message.content',
];
const ROOT_KEYS = ['input.value', 'langfuse.observation.input', 'traceloop.entity.input'];
const PEOPLE = /^(?:system|developer|user|human)$/i;

/** The texts of the system and user messages that a model was sent. */
export function promptsOf(attributes: Attributes): string[] {
  const request = unwrapJson(firstOf(attributes, REQUEST_KEYS));
  const { config, contents } = asObject(request);
  const messages = [
    { role: 'system', content: asObject(config).system_instruction },
    ...TEXT_KEYS.map((key) => ({ role: 'system', content: attributes.get(key) })),
    ...asObjects(contents ?? request),
    ...messagesIn(asObject(request)),
    ...spreadList(attributes, SPREAD_MESSAGE).map(spreadMessage),
    // Monocle records each message as JSON, with its role for a key.
    ...asArray(attributes.get('event:data.input.input')).flatMap((message) =>
      Object.entries(asObject(unwrapJson(message))).map(([role, content]) => ({ role, content })),
    ),
  ];
  return messages.flatMap(({ role, content, parts }: JsonObject) =>
    PEOPLE.test(asString(role) ?? '') ? textsIn(content ?? parts) : [],
  );
}

function spreadMessage(fields: Map<string, unknown>): JsonObject {
  const texts = [...fields].flatMap(([field, text]) => (field.startsWith('contents') ? { text } : []));
  return { role: fields.get('role'), content: fields.get('content') ?? texts };
}

/** Anthropic and Gemini send results as parts of a user message. */
function textsIn(content: unknown): string[] {
  const parts = asObjects(unwrapJson(content));
  if (parts.length === 0) return [asString(content) ?? ''];
  return parts.flatMap(
    (part) => asString(part.type === 'text' ? (part.text ?? part.content) : part.text) ?? [],
  );
}

/** What the run was started with. */
export function rootInputOf(attributes: Attributes): unknown[] {
  return inputOf(unwrapJson(firstOf(attributes, ROOT_KEYS))).instructions ?? [];
}

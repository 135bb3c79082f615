import { asObjects, type JsonObject } from '../../read/json.js';
import type { Source } from '../source.js';

const ROLES = new Set<unknown>(['system', 'developer', 'user', 'assistant', 'tool']);

function isMessage(record: JsonObject): boolean {
  return ROLES.has(record.role) && ('content' in record || 'tool_calls' in record);
}

export const chatMessages: Source = {
  client: 'custom',
  title: 'Chat messages',
  formats: [
    {
      name: 'messages',
      missing: ['tokens', 'times'],
      detect: ({ records }) =>
        asObjects(records).some((record) => isMessage(record) || asObjects(record.messages).some(isMessage)),
      alsoReads: () => [],
      load: async () => (await import('./read.js')).messagesParser,
    },
  ],
};

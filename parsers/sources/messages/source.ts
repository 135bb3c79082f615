import { anyRecord, type Source } from '../source.js';
import { showsModelTurn } from './shapes.js';

export const chatMessages: Source = {
  client: 'chat',
  title: 'Chat messages',
  formats: [
    {
      name: 'messages',
      missing: ['times'],
      detect: anyRecord(showsModelTurn),
      alsoReads: () => [],
      load: async () => (await import('./read.js')).messagesParser,
    },
  ],
};

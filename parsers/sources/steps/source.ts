import { anyRecord, type Source } from '../source.js';

export const steps: Source = {
  client: 'custom',
  title: 'Step events',
  formats: [
    {
      name: 'steps',
      missing: ['flows'],
      detect: anyRecord((step) => 'episode_id' in step && 'action_type' in step),
      load: async () => (await import('./read.js')).stepsParser,
    },
  ],
};

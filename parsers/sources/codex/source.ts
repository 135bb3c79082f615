import { asObject, asObjects, isObject, type JsonObject } from '../../read/json.js';
import { senderOf } from '../hook-senders.js';
import { anyRecord, type Source } from '../source.js';
import { childRollouts, locateRollouts, storage } from './files.js';
import { TOOLS } from './tools.js';

const RECORD_TYPES = new Set<unknown>(['session_meta', 'turn_context', 'response_item', 'event_msg']);
const SIDE_FILE = /[\\/]\.codex[\\/]((history|session_index)\.jsonl|\w+\.(json|toml|sqlite(-wal|-shm)?))$/;

export const codex: Source = {
  client: 'codex',
  title: 'Codex',
  tools: TOOLS,
  locate: locateRollouts,
  isSideFile: (path) => SIDE_FILE.test(path),
  resume: (session) => ['codex', 'resume', session],
  storage,
  formats: [
    {
      name: 'codex',
      alsoReads: () => [],
      spansProjects: true,
      missing: [],
      rank: 1,
      detect: ({ records }) =>
        isBareHeader(asObject(records[0])) ||
        asObjects(records).some(({ type, payload }) => RECORD_TYPES.has(type) && isObject(payload)),
      companions: childRollouts,
      load: async () => (await import('./rollout.js')).rolloutParser,
    },
    {
      name: 'codex-exec-json',
      missing: ['times'],
      detect: anyRecord((event) => event.type === 'thread.started' && 'thread_id' in event),
      load: async () => (await import('./exec-json.js')).execJsonParser,
    },
    {
      name: 'codex-hooks',
      missing: ['tokens', 'times'],
      detect: anyRecord((payload) => senderOf(payload) === 'codex'),
      load: async () => (await import('./hooks.js')).hooksParser,
    },
  ],
};

/** The earliest rollouts have no envelope around their records. */
function isBareHeader(record: JsonObject): boolean {
  const keys = Object.keys(record).filter((key) => key !== 'git');
  return keys.sort().join() === 'id,instructions,timestamp';
}

import { asObject, isObject, type JsonObject } from '../../read/json.js';
import { anyRecord, type Source, toolTable } from '../source.js';

const TABLES = ['sessions', 'events', 'app_states', 'user_states'];

function isEvent(record: unknown): boolean {
  const { author, invocationId, invocation_id, actions, content } = asObject(record);
  return (
    typeof author === 'string' &&
    typeof (invocationId ?? invocation_id) === 'string' &&
    isObject(actions ?? content)
  );
}

/** One that was created and never used has no events. */
function isSession({ events, appName, app_name, lastUpdateTime, last_update_time }: JsonObject): boolean {
  const isNamed =
    typeof (appName ?? app_name) === 'string' && (lastUpdateTime ?? last_update_time) !== undefined;
  return Array.isArray(events) && (events.length === 0 ? isNamed : events.some(isEvent));
}

export const googleAdk: Source = {
  client: 'google-adk',
  title: 'Google ADK',
  fullerTrace: "A session lacks what an `AgentTool` did. ADK's OpenTelemetry spans have it.",
  tools: toolTable(
    [['execute'], 'code_execution'],
    [['fetch'], 'google_search load_web_page'],
    [['read'], 'vertex_ai_search load_memory load_artifacts'],
    [[], 'exit_loop finish_task set_model_response get_user_choice'],
  ),
  // An application can keep tables of its own in the same file.
  storage: { tables: { 'adk-sqlite': TABLES } },
  formats: [
    {
      name: 'adk-session',
      alsoReads: () => [],
      missing: [],
      detect: anyRecord((record) => isEvent(record) || isSession(record)),
      load: async () => (await import('./stores.js')).sessionParser,
    },
    {
      name: 'adk-sqlite',
      missing: [],
      detect: ({ tables }) =>
        ['events', 'app_states', 'user_states'].every((table) => tables.includes(table)),
      load: async () => (await import('./stores.js')).databaseParser,
    },
  ],
};

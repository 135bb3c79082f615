import { asObject, asObjects, isObject, type JsonObject } from '../../read/json.js';
import { anyRecord, type Source, toolTable } from '../source.js';
import { childRollouts, locateRollouts, storage } from './files.js';

const BOARD =
  'create_channel get_channels list_threads post read_post read_thread search_posts subscribe unsubscribe';

const TOOLS = toolTable(
  [
    ['execute'],
    'exec_command write_stdin shell shell_command local_shell container.exec unified_exec js_repl',
  ],
  [
    [],
    `js_repl_reset list_mcp_resources list_mcp_resource_templates image_generation image_gen__imagegen
     tool_search update_plan create_goal get_goal update_goal request_user_input request_user_input_async
     request_permissions clock__sleep wait_agent close_agent resume_agent interrupt_agent list_agents
     goals__create_goal goals__get_goal goals__update_goal message_user__request_user_input send_message_to_user_async
     permissions__request_permissions clock__curr_time list_agent_models new_context get_context_remaining
     wait_for_environment spawn_agent send_input send_message followup_task assign_task`,
  ],
  // The agents' message board, as they call it directly and from a script.
  [[], `${BOARD} ${BOARD.replace(/\w+/g, 'collaboration__$&')}`],
  [['read', 'write'], 'multi_env_copy_file'],
  // A script reaches nothing by itself, and the tools that it calls are counted in its place.
  [[], 'exec wait'],
  [['write'], 'apply_patch'],
  [['read'], 'read_file list_dir grep_files view_image'],
  [['fetch'], 'web_search web__run read_mcp_resource'],
);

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
  ],
};

/** The earliest rollouts have no envelope around their records. */
function isBareHeader(record: JsonObject): boolean {
  const keys = Object.keys(record).filter((key) => key !== 'git');
  return keys.sort().join() === 'id,instructions,timestamp';
}

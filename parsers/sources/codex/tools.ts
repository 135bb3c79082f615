import { toolTable } from '../source.js';

const BOARD =
  'create_channel get_channels list_threads post read_post read_thread search_posts subscribe unsubscribe';

export const TOOLS = toolTable(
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

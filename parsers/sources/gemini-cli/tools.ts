import { toolTable } from '../source.js';

export const TOOLS = toolTable(
  [['execute'], 'run_shell_command'],
  [
    ['read'],
    `read_file read_many_files list_directory glob grep_search search_file_content get_internal_docs
     activate_skill read_background_output`,
  ],
  [['write'], 'write_file replace save_memory'],
  [['fetch'], 'web_fetch google_web_search read_mcp_resource'],
  [
    [],
    `list_mcp_resources list_background_processes write_todos update_topic ask_user enter_plan_mode
     exit_plan_mode complete_task invoke_agent tracker_create_task tracker_update_task tracker_get_task
     tracker_list_tasks tracker_add_dependency tracker_visualize`,
  ],
);

import { expect, it } from 'vitest';
import { sortCapabilities } from '../../src/graph/capabilities.js';
import { guessCapabilities } from '../../src/graph/guess.js';
import { guessEffects } from '../../src/graph/guess-effects.js';
import { isOwnReadOnlyTool } from '../../src/graph/own-tools.js';
import { mcpServerOf } from '../../src/trace/names.js';

const CASES: Record<string, string[]> = {
  read: [
    'get_user_details',
    'FileReadTool',
    "Read a file's content",
    'rover_search_code',
    'mcp__ide__getDiagnostics',
    'mcp__git__git_log',
    'sql_db_query',
    'get_commit',
    'get_commit_messages',
    'get_release_channel',
  ],
  write: [
    'book_reservation',
    'cancel_reservation',
    'issue_refund',
    'File Writer Tool',
    'search_replace',
    'mcp__git__git_commit',
  ],
  'read write': ['str_replace_editor'],
  execute: ['execute_bash', 'python_repl', 'Code Interpreter', 'mcp__ide__executeCode', 'start_process'],
  fetch: [
    'Search the internet with Serper',
    'SerperDevTool',
    'ScrapeWebsiteTool',
    'DuckDuckGoSearchRun',
    'tavily_search_results_json',
    'wikipedia',
    'websearch',
    'browser_navigate',
    'browser_close',
    'SeleniumScrapingTool',
    'read_email',
    'read_channel_messages',
    'get_messages',
    'search_calendar_events',
    'mcp__kubernetes__kubectl_get',
    'requests_get',
    'mcp__linear-server__get_issue',
    'mcp__github__pull_request_read',
    'mcp__plugin_x_context7__query-docs',
    'mcp__fetch__fetch',
  ],
  'write fetch': ['git_clone', 'git_pull', 'clone_repository', 'docker_pull'],
  send: [
    'share_file',
    'git_invite_collaborators',
    'respond_to_event',
    'send_email',
    'mcp__slack__slack_post_message',
    'requests_post',
  ],
  'write send': [
    'mcp__github__create_pull_request',
    'mcp__github__issue_write',
    'mcp__github__push_files',
    'mcp__gitlab__unprotect_branch',
    'add_user_to_channel',
    'add_collaborator',
    'mcp__linear-server__create_comment',
  ],
  'fetch send': ['mcp__playwright__browser_click', 'http_request'],
  '': [
    'calculator',
    'think',
    'multiply_numbers',
    'add_numbers',
    'get_current_time',
    'write_todos',
    'transfer_to_human_agents',
    'mcp__agent-certify__scan_topology',
  ],
  unknown: ['frobnicate', 'clone_voice', '__proto__', 'constructor', '', 'mcp__acme__thing'],
};

it.each(Object.entries(CASES).flatMap(([expected, tools]) => tools.map((tool) => [tool, expected])))(
  'guesses %j as %j',
  (tool, expected) => {
    expect(sortCapabilities(guessCapabilities(tool, mcpServerOf(tool))).join(' ')).toBe(expected);
  },
);

const EFFECTS: Record<string, string> = {
  deletes_remote: `delete_repository deleteRepo mcp__github__delete_branch mcp__gitlab__delete_tag drop_table
    mcp__mongodb__drop-collection mcp__db__truncate_table kubectl_delete mcp__kubernetes__resources_delete pods_delete
    mcp__k8s__uninstall_helm_chart terraform_destroy mcp__cloudflare__r2_bucket_delete mcp__neon__delete_project
    terminate_ec2_instances mcp__azure__delete_resource`,
  rewrites_history: 'force_push git_push_force mcp__git__force_push_branch',
  publishes: `create_release mcp__github__create_repository mcp__github__create_gist deploy deploy_to_vercel
    mcp__supabase__deploy_edge_function npm_publish publish_package docker_push push_image kubectl_apply
    mcp__kubernetes__install_helm_chart`,
  escalates: 'mcp__ssh__sudo-exec run_sudo',
  redirects: 'git_add_remote git_remote_set_url',
  discards_work: 'git_reset_hard',
  '': `delete_todo delete_draft delete_email delete_file mcp__todoist__delete_project mcp__git__git_delete_branch
    mcp__word__delete_table delete_table_row delete_row_from_table mcp__github__delete_project_item
    mcp__github__delete_file mcp__github__delete_branch_protection remove_repository_from_list drag_and_drop
    create_release_notes create_draft_release create_press_release get_release list_deployments deploy_status
    get_deploy_logs publish_message git_push git_reset apply_patch mcp__github__apply_label delete __proto__`,
};

it.each(Object.entries(EFFECTS))('guesses the effects %j', (expected, names) => {
  const guessed = names.split(/\s+/).map((tool) => [tool, guessEffects(tool, mcpServerOf(tool)).join(' ')]);
  expect(guessed.filter(([, effects]) => effects !== expected)).toEqual([]);
});

it('trusts only our own tools on our own server', () => {
  expect([
    isOwnReadOnlyTool('mcp__agent_certify__list_runs', 'agent_certify'),
    isOwnReadOnlyTool('list_runs', 'agent-certify'),
    isOwnReadOnlyTool('list_runs', 'not-agent-certify'),
    isOwnReadOnlyTool('list_runs', null),
    isOwnReadOnlyTool('mcp__agent-certify__delete__list_runs', 'agent-certify'),
  ]).toEqual([true, true, false, false, false]);
});

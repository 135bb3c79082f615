import { join } from 'node:path';
import type { Machine } from '../../../src/system/machine.js';
import { isInProject, type Project } from '../../../src/system/project.js';
import { isObject } from '../../read/json.js';
import { headOf, pathsIn, stringAfter } from '../../read/neighbours.js';
import { anyRecord, type Source, type Storage, toolTable } from '../source.js';

const TOOLS = toolTable(
  [['execute'], 'bash write_bash powershell write_powershell'],
  [['read'], 'read_bash read_powershell view show_file glob grep rg lsp skill'],
  [
    [],
    `stop_bash list_bash stop_powershell list_powershell fetch_copilot_cli_documentation report_intent
     update_todo ask_user exit_plan_mode task_complete task read_agent write_agent list_agents send_inbox
     context_board tool_search_tool`,
  ],
  [['write'], 'create edit apply_patch store_memory'],
  [['read', 'write'], 'str_replace_editor'],
  [['fetch'], 'web_fetch web_search'],
  // Queries the session's own to-do tables.
  [[], 'sql'],
);

const storage: Storage = {
  folders: (machine) => [
    {
      name: 'home',
      path: copilotHome(machine),
      files: {
        // Without a keychain, the login token goes into `config.json`.
        secret: ['config.json', '{mcp-oauth-config,mcp-secrets}/*'],
        conversation: ['session-state/*.jsonl', 'session-state/*/{events.jsonl,workspace.yaml,plan.md}'],
        configuration: ['{settings,mcp-config}.json', 'copilot-instructions.md', '{agents,hooks,skills}/**'],
      },
      runs: { globs: ['session-state/**'] },
    },
  ],
};

const EVENT_TYPES = new Set<unknown>(['session.start', 'assistant.turn_start', 'tool.execution_start']);
const SIDE_FILE = /[\\/]\.copilot[\\/]session-state[\\/][^\\/]+[\\/](?!events\.jsonl$)/;

export const copilotCli: Source = {
  client: 'copilot-cli',
  title: 'Copilot CLI',
  tools: TOOLS,
  locate,
  isSideFile: (path) => SIDE_FILE.test(path),
  resume: (session) => ['copilot', `--resume=${session}`],
  storage,
  formats: [
    {
      name: 'copilot-cli',
      alsoReads: () => [],
      missing: [],
      detect: anyRecord(({ type, data }) => EVENT_TYPES.has(type) && isObject(data)),
      load: async () => (await import('./events.js')).eventsParser,
    },
  ],
};

function copilotHome({ env, home }: Machine): string {
  return env.COPILOT_HOME || join(home, '.copilot');
}

/** Early versions keep a session in `ID.jsonl` and record no working directory, so it is in no project. */
function locate(machine: Machine, project: Project | null): string[] {
  const root = join(copilotHome(machine), 'session-state');
  const logs = pathsIn(root).map((path) => (path.endsWith('.jsonl') ? path : join(path, 'events.jsonl')));
  if (logs.length === 0) return [root];
  return logs.filter((path) => {
    const cwd = project && stringAfter('cwd', headOf(path));
    return !project || (cwd !== null && isInProject(project, cwd));
  });
}

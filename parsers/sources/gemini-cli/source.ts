import { createHash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import type { Machine } from '../../../src/system/machine.js';
import { isInProject, type Project } from '../../../src/system/project.js';
import { headOf, othersIn, pathsIn, stringAfter } from '../../read/neighbours.js';
import { anyRecord, type Source, toolTable } from '../source.js';
import { projectFileOfChat, projectOfFolder, storage } from './files.js';

const TOOLS = toolTable(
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

const SIDE_FILE =
  /[\\/](\.project_root|\.gemini[\\/]tmp[\\/][^\\/]+[\\/](logs\.json|shell_history|tool-outputs[\\/].*))$/;

export const geminiCli: Source = {
  client: 'gemini-cli',
  title: 'Gemini CLI',
  tools: TOOLS,
  locate,
  isSideFile: (path) => SIDE_FILE.test(path),
  resume: (session) => ['gemini', '--resume', session],
  storage,
  formats: [
    {
      name: 'gemini-cli',
      alsoReads: projectFileOfChat,
      missing: [],
      rank: 1,
      detect: anyRecord((head) => 'sessionId' in head && 'projectHash' in head),
      companions: subagentChats,
      load: async () => (await import('./chat.js')).chatParser,
    },
    {
      name: 'gemini-stream-json',
      // It has what the terminal shows of a result, which for a file or a page is next to nothing.
      missing: ['flows'],
      detect: anyRecord((event) => event.type === 'init' && 'session_id' in event && 'model' in event),
      load: async () => (await import('./stream.js')).streamParser,
    },
  ],
};

/** Older versions name a project's folder by the hash of its path, and record the path nowhere. */
function locate({ env, home, cwd }: Machine, project: Project | null): string[] {
  const root = join(env.GEMINI_CLI_HOME || home, '.gemini', 'tmp');
  const folders = pathsIn(root);
  if (folders.length === 0) return [root];
  const hashes = [cwd, ...(project?.folders ?? [])].map((path) =>
    createHash('sha256').update(path).digest('hex'),
  );
  return folders
    .filter((folder) => {
      const path = projectOfFolder(folder);
      return !project || (path === null ? hashes.includes(basename(folder)) : isInProject(project, path));
    })
    .map((folder) => join(folder, 'chats'));
}

/** A sub-agent's chat is in a folder named after its parent. In early versions it lies beside it, with its id. */
function subagentChats(paths: readonly string[]): string[] {
  const idOf = (path: string): string | null => stringAfter('sessionId', headOf(path));
  const ids = new Set(paths.flatMap((path) => idOf(path) ?? []));
  const folders = paths
    .map((path) => dirname(path))
    .map((folder) => (basename(dirname(folder)) === 'chats' ? dirname(folder) : folder));
  return othersIn(folders, paths).filter(
    (path) => ids.has(basename(path)) || (basename(path).startsWith('session-') && ids.has(idOf(path) ?? '')),
  );
}

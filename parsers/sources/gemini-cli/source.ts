import { createHash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import type { Machine } from '../../../src/system/machine.js';
import { isInProject, type Project } from '../../../src/system/project.js';
import { headOf, othersIn, pathsIn, stringAfter } from '../../read/neighbours.js';
import { senderOf } from '../hook-senders.js';
import { anyRecord, type Source } from '../source.js';
import { projectFileOfChat, projectOfFolder, storage } from './files.js';
import { TOOLS } from './tools.js';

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
    {
      name: 'gemini-hooks',
      missing: ['tokens', 'delegation'],
      detect: anyRecord((payload) => senderOf(payload) === 'gemini-cli'),
      load: async () => (await import('./hooks.js')).hooksParser,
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

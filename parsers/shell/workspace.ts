/** What one call of an agent leaves for its next. It holds content, so it is never stored as it is. */

import { homeOf, isWindowsPath, resolvePath, SOME_PROJECT } from './paths.js';

/** Of each kind of thing that is followed, the newest so many. */
const MOST_KEPT = 64;

export interface Workspace {
  /** The project, then the worktrees made of it. Like all paths here, they are resolved. */
  roots: readonly string[];
  home: string;
  isWindows: boolean;
  /** The working folder at the run's start, and now. */
  start: string;
  folder: string;
  variables: ReadonlyMap<string, string>;
  /** The addresses of the Git remotes that were set, under `FOLDER NAME`. */
  remotes: ReadonlyMap<string, string>;
  /** Files whose content came from another machine. */
  downloads: readonly string[];
}

export function createWorkspace(project: string | null = null): Workspace {
  const isWindows = project !== null && isWindowsPath(project);
  // A native trace keeps only the project's name.
  const isPath = isWindows || (project?.[0] === '/' && project !== '/');
  const folder = project !== null && isPath ? resolvePath(project, '', '') : SOME_PROJECT;
  // Claude Code keeps its worktrees inside the project.
  const main = folder.replace(/\/\.claude\/worktrees\/.*/, '');
  const worktree = /^.*\/\.claude\/worktrees\/[^/]+/.exec(folder)?.[0];
  return {
    roots: worktree ? [worktree, main] : [main],
    home: homeOf(folder) ?? (isWindows ? '/c:/users/user' : '/home/user'),
    isWindows,
    start: folder,
    folder,
    variables: new Map(),
    remotes: new Map(),
    downloads: [],
  };
}

/** A relative `folder` starts at the project. */
export function movedTo(workspace: Workspace, folder: string): Workspace {
  return { ...workspace, folder: resolvePath(folder, workspace.start, workspace.home) };
}

export function withEntries<Value>(
  map: ReadonlyMap<string, Value>,
  entries: readonly [string, Value][],
): ReadonlyMap<string, Value> {
  if (entries.length === 0) return map;
  const kept = [...map].filter(([key]) => !entries.some(([other]) => other === key));
  return new Map([...kept, ...entries].slice(-MOST_KEPT));
}

export function withItem(list: readonly string[], item: string): readonly string[] {
  return list.includes(item) ? list : [...list, item].slice(-MOST_KEPT);
}

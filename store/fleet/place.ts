/** One project lies in a different folder on every machine, so the fleet knows it by its git remote. */

import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import type { Machine } from '../../src/system/machine.js';
import { findProject, type Project } from '../../src/system/project.js';
import { digest } from '../../src/trace/digest.js';
import type { StoredRun } from '../runs.js';
import { createTraceFinder, recordedFolder } from '../select.js';
import type { Store } from '../store.js';

/** Each is empty where it is not known. */
export interface RunLocation {
  folder: string;
  repository: string;
}

const NOWHERE: RunLocation = { folder: '', repository: '' };

/** A digest of host and path, which are the same over ssh and https. Empty without a remote `origin`. */
export function repositoryOf({ root }: Project, { env }: Machine): string {
  if (!existsSync(join(root, '.git'))) return '';
  const { status, stdout } = spawnSync('git', ['-C', root, 'config', '--local', 'remote.origin.url'], {
    env: { PATH: env.PATH ?? process.env.PATH, HOME: env.HOME },
    encoding: 'utf8',
  });
  if (status !== 0) return '';
  const remote = stdout
    .trim()
    .replace(/^\w+:\/\/(?:[^/]*@)?([^/:]*)(?::\d+)?/, '$1')
    .replace(/^(?:[^/]*@)?([^/:]+):\/?/, '$1/')
    .replace(/(\.git)?\/*$/, '');
  return digest(remote.toLowerCase());
}

/** For many folders: it asks git once for each checkout. */
export function repositoryFinder(machine: Machine): (folder: string) => string {
  const ofRoot = memoized((root) => repositoryOf(findProject(root), machine));
  return memoized((folder) => ofRoot(findProject(folder).root));
}

/** A run that records no folder goes by its trace, as it does in the store. */
export async function createPlacing(
  store: Store,
  machine: Machine,
  heads: readonly StoredRun[],
): Promise<(head: StoredRun) => RunLocation> {
  const traceOf = await createTraceFinder(store, machine);
  const projectOf = memoized(findProject);
  const repositoryAt = repositoryFinder(machine);
  const placeAt = (folder: string): RunLocation => ({ folder, repository: repositoryAt(folder) });
  const folders = [machine.cwd, ...heads.flatMap((head) => recordedFolder(head) ?? [])];
  const projects = [...new Set(folders.map((folder) => projectOf(folder).root))]
    // Innermost first.
    .sort((a, b) => b.length - a.length)
    .map(projectOf);
  return (head) => {
    const folder = recordedFolder(head);
    if (folder !== null) return placeAt(folder);
    const trace = traceOf(head);
    if (!trace) return NOWHERE;
    const named = projects.find(trace.isOf);
    if (named) return placeAt(named.root);
    return trace.isLog || !isAbsolute(trace.path) ? NOWHERE : placeAt(dirname(trace.path));
  };
}

function memoized<Value>(find: (key: string) => Value): (key: string) => Value {
  const found = new Map<string, Value>();
  return (key) => {
    const value = found.get(key) ?? find(key);
    found.set(key, value);
    return value;
  };
}

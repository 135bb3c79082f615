/** Tells whether a client is at work on some files. */

import { isRunning, type Machine } from '../../src/system/machine.js';
import { cleanName } from '../../src/trace/names.js';
import { STORAGES } from '../files/client-files.js';
import { entryAt } from '../transaction/paths.js';
import { writersOf } from '../transaction/writers.js';

export interface LiveFile {
  /** A real path. */
  path: string;
  /** The id of its run, if it lies in the client's folder. */
  session: string | null;
}

/** By path, why each of these files is in use. */
export function inUse(machine: Machine, files: readonly LiveFile[]): Map<string, string> {
  const sessions = [...STORAGES.values()].flatMap((storage) => storage.openSessions?.(machine) ?? []);
  const open = new Map(sessions.filter(({ pid }) => isRunning(pid)).map(({ id, pid }) => [id, pid]));
  const reasons = new Map<string, string>();
  for (const { path, session } of files) {
    const pid = open.get(session ?? '');
    // SQLite would apply the old database's log to a new one.
    if (['-wal', '-journal'].some((end) => entryAt(path + end)?.size))
      reasons.set(path, `the database ${path} is in use, or was not closed`);
    else if (pid) reasons.set(path, `the session ${cleanName(session ?? '')} is open in process ${pid}`);
  }
  for (const { pid, path } of writersOf(files.map(({ path }) => path).filter(entryAt)))
    if (!reasons.has(path)) reasons.set(path, `process ${pid} has ${path} open for writing`);
  return reasons;
}

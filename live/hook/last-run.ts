/** When the hook last ran for each client, project and set of flags. The time is a small file's modification time. */

import { statSync, utimesSync } from 'node:fs';
import type { Machine } from '../../src/system/machine.js';
import { ifShaped, type StateFormat, stateFile, stateFiles } from '../../src/system/state-file.js';
import { quickDigest } from '../../src/trace/digest.js';

export interface HookRun {
  client: string;
  project: string;
  /** As one line. They tell the entries of a client's several settings files apart. */
  flags: string;
}

const FORMAT: StateFormat<HookRun> = {
  name: 'hook/ran/*.json',
  version: 1,
  check: ifShaped(({ client, project, flags }) =>
    [client, project, flags].every((each) => typeof each === 'string'),
  ),
  prunes: true,
};

/** After the first time, it costs one system call. */
export function noteRun(machine: Machine, run: HookRun): void {
  const file = stateFile(
    FORMAT,
    machine,
    `${run.client}-${quickDigest(run.project)}-${quickDigest(run.flags)}`,
  );
  const now = Date.now() / 1000;
  for (const attempt of [() => utimesSync(file.path, now, now), () => file.write(run)]) {
    try {
      attempt();
      return;
    } catch {
      // A note that cannot be written must not change the answer.
    }
  }
}

export function lastRuns(machine: Machine): (HookRun & { time: number })[] {
  return stateFiles(FORMAT, machine).flatMap((file) => {
    const [run, stats] = [file.read(), statSync(file.path, { throwIfNoEntry: false })];
    return run && stats ? { ...run, time: Math.round(stats.mtimeMs) } : [];
  });
}

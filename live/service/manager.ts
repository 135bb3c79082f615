/** What a service manager has to do for us, and how its program is called. */

import { spawnSync } from 'node:child_process';
import type { Machine } from '../../src/system/machine.js';
import { errorCode, reasonOf } from '../../src/trace/errors.js';

export const SERVICE_NAMES = ['watch', 'serve', 'sync'] as const;
export type ServiceName = (typeof SERVICE_NAMES)[number];

export interface ServiceUnit {
  name: ServiceName;
  description: string;
  /** Run in turn, for as long as each succeeds. */
  commands: string[][];
  /** It runs once a day and ends. Any other is started again when it fails. */
  isDaily: boolean;
  /** None of them secret: every user can read a service's files. */
  variables: Record<string, string>;
}

/** `scheduled`: a daily service that waits for its next turn. */
export type ServiceState = 'running' | 'scheduled' | 'failed' | 'stopped' | 'unknown';

/** `start` and `stop` give the manager's reason if it refuses, and otherwise null. */
export interface Manager {
  title: string;
  paths(machine: Machine, name: ServiceName): string[];
  /** For each of `paths`. */
  texts(machine: Machine, service: ServiceUnit): string[];
  /** A comment that may end a file. */
  comment(text: string): string;
  /** A folder that has to exist for the services' output. */
  logFolder?(machine: Machine): string;
  /** Also at each login. One that is running starts anew. */
  start(machine: Machine, name: ServiceName): Promise<string | null>;
  stop(machine: Machine, name: ServiceName): string | null;
  /** Tells it that files have gone. */
  reload?(machine: Machine): void;
  stateOf(machine: Machine, name: ServiceName): ServiceState;
  /** The words of a command that shows the service's output. */
  logCommand(machine: Machine, name: ServiceName): string[];
}

interface Answer {
  /** Null if the program did not run to its end. */
  status: number | null;
  stdout: string;
  failure: string | null;
}

const PATIENCE_MS = 60_000;

export function ask({ env }: Machine, program: string, ...args: string[]): Answer {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    env,
    encoding: 'utf8',
    timeout: PATIENCE_MS,
  });
  if (error) {
    const failure =
      errorCode(error) === 'ENOENT' ? `there is no ${program}` : `${program}: ${reasonOf(error)}`;
    return { status: null, stdout: '', failure };
  }
  const reason = stderr.trim().split('\n')[0] || `${program} exited with ${status}`;
  return { status, stdout, failure: status === 0 ? null : reason };
}

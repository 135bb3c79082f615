/** Runs a command as if nothing stood between it and whoever started us. Knows nothing of recording. */

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { isatty } from 'node:tty';
import type { Machine } from '../../../src/system/machine.js';
import { withMark } from './descendants.js';
import { endFamily, runOnDeath, signalQuietly } from './processes.js';

/** A program and its arguments. */
export type WrappedCommand = readonly [string, ...string[]];

export interface Ending {
  /** As a shell gives it: 128 plus the number of the signal, if one ended the command. */
  code: number;
  signal: NodeJS.Signals | null;
  /** The ids of its descendants that outlived `terminate`. */
  survivors?: number[];
}

export interface RunningCommand {
  /** After `terminate`, it waits for the descendants too. */
  ended: Promise<Ending>;
  /** Whether `terminate` also finds a descendant that has left the session and outlived its parent. */
  isMarked: boolean;
  isRunning(): boolean;
  /** Reaches its whole process group if it has one of its own. Does nothing once it has ended. */
  send(signal: NodeJS.Signals): void;
  /** Ends it and its descendants. False, and nothing is sent, if it has no group of its own or has ended already. */
  terminate(graceMs: number): boolean;
}

interface Placement {
  /** Node can only give it one by starting a session, which has no controlling terminal. */
  ownGroup: boolean;
  /** It may have to be terminated. */
  armed: boolean;
  /** Descriptors for its standard output and error. */
  outputs: readonly [number, number];
}

/** Rejects with the system's error if it cannot start. */
export async function startCommand(
  [program, ...args]: WrappedCommand,
  { cwd, env }: Machine,
  { ownGroup, armed, outputs }: Placement,
): Promise<RunningCommand> {
  const start = (): ChildProcess =>
    spawn(program, args, { cwd, env, stdio: [0, ...outputs], detached: ownGroup });
  const { result: child, mark } = armed ? withMark(start) : { result: start(), mark: null };
  const { pid } = child;
  if (pid === undefined) throw (await once(child, 'error'))[0];
  const target = ownGroup ? -pid : pid;
  const cancel = runOnDeath(['kill', '-s', 'KILL', '--', String(target)]);
  // Until we have collected its exit, its id cannot pass to another process.
  const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;
  let termination: Promise<number[]> | undefined;
  const ended = new Promise<Ending>((resolve) => {
    child.once('exit', async (code, signal) => {
      const survivors = await termination;
      cancel();
      resolve({ code: signal ? 128 + constants.signals[signal] : (code ?? 1), signal, survivors });
    });
  });
  return {
    ended,
    isMarked: mark !== null,
    isRunning,
    send(signal) {
      if (isRunning()) signalQuietly(target, signal);
    },
    terminate(graceMs) {
      if (ownGroup && isRunning()) termination ??= endFamily(pid, mark, graceMs);
      return termination !== undefined;
    },
  };
}

interface Listener {
  /** Whether the command is outside our process group, where the terminal's signals do not reach it. */
  ownGroup: boolean;
  send(signal: NodeJS.Signals): void;
  reload(): void;
}

export function hasTerminal(): boolean {
  if (process.platform === 'win32') return true;
  try {
    closeSync(openSync('/dev/tty', 'r'));
    return true;
  } catch {
    return false;
  }
}

/** Until the returned function is called, signals to this process go to `send` and do not end us. */
export function relaySignals({ ownGroup, send, reload }: Listener): () => void {
  const interactive = [0, 1, 2].some((descriptor) => isatty(descriptor)) && hasTerminal();
  const handlers = new Map<NodeJS.Signals, (signal: NodeJS.Signals) => void>();
  for (const signal of ['SIGTERM', 'SIGUSR1', 'SIGUSR2'] as const) handlers.set(signal, send);
  // A terminal has given Ctrl-C to the command as well, and many programs take a second one as "at once".
  const fromKeyboard = interactive && !ownGroup ? () => {} : send;
  handlers.set('SIGINT', fromKeyboard).set('SIGQUIT', fromKeyboard);
  handlers.set('SIGHUP', (signal) => (interactive && !hasTerminal() ? send(signal) : reload()));
  if (ownGroup && hasTerminal()) {
    handlers.set('SIGWINCH', send).set('SIGCONT', send);
    // The system drops SIGTSTP for a group that is alone in its session.
    handlers.set('SIGTSTP', () => {
      send('SIGSTOP');
      process.kill(process.pid, 'SIGSTOP');
    });
  }
  for (const [signal, handler] of handlers) process.on(signal, handler);
  return () => {
    for (const [signal, handler] of handlers) process.off(signal, handler);
  };
}

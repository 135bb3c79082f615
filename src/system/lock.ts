/**
 * Lets one process at a time work on a file.
 *
 * A process makes a folder that names the file and itself, and holds the lock if it then sees no other for that file.
 * Git does not see an empty folder, and the next process can tell by the name whether its owner has died.
 */

import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, join } from 'node:path';
import { quickDigest } from '../trace/digest.js';
import { AgentCertifyError, unwritable } from '../trace/errors.js';
import { isRunning } from './machine.js';

interface LockOptions {
  /** Where the locks lie. Each attempt lists this folder. */
  folder: string;
  /** A lock that has not been touched for this long is taken over: its owner hangs, or died on another host. */
  staleMs: number;
  longestWaitMs?: number;
}

/** The file, the host, the process, and a random part. */
const LOCK_NAME = /^\.agent-certify-(\w{8})-(\w{8})-(\d+)-\w+\.tmp$/;

const tagOf = (text: string): string => quickDigest(text).slice(8);

/** `work` gets the lock's own folder, which is removed with whatever it leaves there. */
export async function withLock<Result>(
  path: string,
  { folder, staleMs, longestWaitMs = Infinity }: LockOptions,
  work: (lock: string) => Result | Promise<Result>,
): Promise<Result> {
  // Names that differ in case are one file on macOS and Windows.
  const prefix = `.agent-certify-${tagOf(basename(path).toLowerCase())}-`;
  const name = `${prefix}${tagOf(hostname())}-${process.pid}-${Math.floor(Math.random() * 1e9)}.tmp`;
  const lock = join(folder, name);
  const isFree = (): boolean =>
    !clearStaleLocks(folder, staleMs, name).some((live) => live.startsWith(prefix));
  const take = (): boolean => {
    try {
      if (!existsSync(folder)) mkdirSync(folder, { recursive: true, mode: 0o700 });
      mkdirSync(lock, 0o700);
    } catch (cause) {
      throw unwritable(path, cause);
    }
    if (isFree()) return true;
    remove(lock);
    return false;
  };
  if (!take()) {
    const deadline = Date.now() + longestWaitMs;
    await retryUntil(() => {
      if (Date.now() > deadline) throw new AgentCertifyError('unwritable', `${path} stays locked`);
      // Looking first keeps the waiting processes out of each other's way.
      return isFree() && take();
    });
  }
  try {
    return await work(lock);
  } finally {
    remove(lock);
  }
}

/** Tries `take` until it succeeds. The pauses are random, so that two processes that collide do not do so again. */
export async function retryUntil(take: () => boolean, signal?: AbortSignal): Promise<void> {
  while (!take()) {
    await process
      .getBuiltinModule('node:timers/promises')
      .setTimeout(2 + 20 * Math.random(), null, { signal });
  }
}

/** Removes what killed processes left in a folder. Returns the names of the locks that others still hold. */
export function clearStaleLocks(folder: string, staleMs: number, own?: string): string[] {
  return namesIn(folder).filter((name) => {
    const [, file, host, pid] = (name !== own && LOCK_NAME.exec(name)) || [];
    const stats = file && statSync(join(folder, name), { throwIfNoEntry: false });
    if (!stats) return false;
    const isDead = host === tagOf(hostname()) && !isRunning(Number(pid));
    // A file server's clock can be off in either direction.
    const isStale = isDead || Math.abs(Date.now() - stats.mtimeMs) > staleMs;
    if (isStale) remove(join(folder, name));
    return !isStale;
  });
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Most locks are empty, and `rmSync` has a module to load. */
function remove(lock: string): void {
  for (const attempt of [rmdirSync, (path: string) => rmSync(path, { recursive: true, force: true })]) {
    try {
      attempt(lock);
      return;
    } catch {
      // One that cannot be removed, such as another user's, counts as stale once its process has ended.
    }
  }
}

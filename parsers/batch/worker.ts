/** A reading thread: takes files from the job until none is left. */

import { parentPort, workerData } from 'node:worker_threads';
import type { NoTrace } from '../read/unknown.js';
import { type ParsedFile, type ParseOptions, parseFile } from './parsed-file.js';

/** The files to read, as every thread sees them. */
export interface WorkerJob extends ParseOptions {
  paths: string[];
  /** The index of the next file that no thread has taken. */
  next: Int32Array;
}

export type WorkerResult = [path: string, parsed: ParsedFile | NoTrace];

const job: WorkerJob = workerData;
/** Holds most logs whole. Memory that a thread frees is seldom given back to the system. */
const room = Buffer.allocUnsafeSlow(8 * 2 ** 20);
const take = (): string | undefined => job.paths[Atomics.add(job.next, 0, 1)];

for (let path = take(); path !== undefined; path = take()) {
  const parsed = await parseFile(path, job, room).catch(() => null);
  if (parsed) parentPort?.postMessage([path, parsed] satisfies WorkerResult);
}

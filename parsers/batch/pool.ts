/** Parses files, on several threads where there is enough to do. */

import { availableParallelism } from 'node:os';
import { heedAbort } from '../read/bytes.js';
import { holdAtLeast } from '../read/walk.js';
import { type ParseOptions, parseFile } from './parsed-file.js';
import type { WorkerJob, WorkerResult } from './worker.js';

const MOST_WORKERS = 4;
/** Less than this is not worth starting threads for. */
const BYTES_FOR_THREADS = 8 * 2 ** 20;
/** A reading makes much garbage and keeps nothing. Under a limit the engine collects it early instead of growing. */
const WORKER_LIMITS = { maxYoungGenerationSizeMb: 24, maxOldGenerationSizeMb: 256 };

interface PoolOptions extends ParseOptions {
  onProgress?: (done: number, total: number) => void;
  signal?: AbortSignal;
}

/** `take` hears of each file that could be read, in any order. */
export async function parseFiles(
  paths: string[],
  { roots, sought, onProgress, signal }: PoolOptions,
  take: (...answer: WorkerResult) => void,
): Promise<void> {
  if (paths.length === 1 || !holdAtLeast(paths, BYTES_FOR_THREADS)) {
    for (const [done, path] of paths.entries()) {
      await heedAbort(signal);
      onProgress?.(done, paths.length);
      const parsed = await parseFile(path, { roots, sought }).catch(() => null);
      if (parsed) take(path, parsed);
    }
    return;
  }
  const { Worker } = await import('node:worker_threads');
  signal?.throwIfAborted();
  const workerData: WorkerJob = { paths, next: new Int32Array(new SharedArrayBuffer(4)), roots, sought };
  let done = 0;
  const workers = Array.from({ length: Math.min(MOST_WORKERS, availableParallelism(), paths.length) }, () =>
    new Worker(new URL('read-worker.js', import.meta.url), { workerData, resourceLimits: WORKER_LIMITS })
      .on('message', (answer: WorkerResult) => {
        take(...answer);
        onProgress?.(++done, paths.length);
      })
      .on('error', () => {}),
  );
  const stop = (): unknown => workers.map((worker) => worker.terminate());
  signal?.addEventListener('abort', stop);
  await Promise.all(workers.map((worker) => new Promise((resolve) => worker.on('exit', resolve))));
  signal?.removeEventListener('abort', stop);
  signal?.throwIfAborted();
}

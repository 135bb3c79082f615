import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { displayPath, type Machine } from '../../src/system/machine.js';
import { AgentCertifyError, reasonOf } from '../../src/trace/errors.js';
import type { Sought } from '../../src/trace/patterns.js';
import { fileChunks, heedAbort } from '../read/bytes.js';
import type { NoTrace } from '../read/unknown.js';
import { holdAtLeast } from '../read/walk.js';
import { readFile, type TraceInput } from '../read-file.js';
import type { Skipped } from '../writer/output.js';
import type { Fragment } from '../writer/run-writer.js';
import { pruneCache } from './cache.js';
import { unpack } from './packing.js';
import { cachedFile, cacheEntriesOf, type ParsedFile, parseFile, tiesIn } from './parsed-file.js';
import type { Answer, Job } from './worker.js';

const MOST_WORKERS = 4;
/** Less than this is not worth starting threads for. */
const BYTES_FOR_THREADS = 8 * 2 ** 20;
/** A reading makes much garbage and keeps nothing. Under a limit the engine collects it early instead of growing. */
const WORKER_LIMITS = { maxYoungGenerationSizeMb: 24, maxOldGenerationSizeMb: 256 };

/** A file that was read as a trace. */
export interface Trace {
  format: string;
  skipped: Skipped | null;
  /** What is known without its events, if it was read in bulk. It has a stamp only if they are in the cache. */
  bulk?: { path: string; name: string; ties: Float64Array; stamp: string | null };
  fragments(): Promise<Fragment[]>;
}

export interface BulkOptions {
  machine: Machine;
  /** Where to keep what large sets of files were read as. Without it, nothing is kept or reused. */
  cacheFolder?: string;
  sought?: Sought;
  onProgress?: (done: number, total: number) => void;
  signal?: AbortSignal;
}

/**
 * Reads many files on several threads, through the cache. A file that fails, or that is too much for a thread, is
 * missing from the answer: the caller reads it again, and reports the cause.
 */
export async function readBulk(paths: string[], options: BulkOptions): Promise<Map<string, Trace | NoTrace>> {
  const { cacheFolder } = options;
  if (cacheFolder) pruneCache(cacheFolder);
  const answers: Answer[] = [];
  const stale: string[] = [];
  for (const path of paths) {
    const parsed = cacheFolder && cachedFile(cacheFolder, path, options.sought);
    if (parsed) answers.push([path, parsed]);
    else stale.push(path);
  }
  const fresh = await (holdAtLeast(stale, BYTES_FOR_THREADS) ? readOnThreads : readHere)(stale, options);
  return new Map(
    [...answers, ...fresh].map(([path, parsed]) => [
      path,
      parsed.format === null ? parsed : traceIn(parsed, path, options),
    ]),
  );
}

function traceIn(parsed: ParsedFile, path: string, { machine, sought }: BulkOptions): Trace {
  const { format, skipped } = parsed;
  const name = displayPath(machine, path);
  async function fragments(): Promise<Fragment[]> {
    if ('packed' in parsed) return unpack(parsed.packed, name);
    const { summary, events } = cacheEntriesOf(parsed.key);
    const packed = events.load();
    if (packed !== null) return unpack(packed, name);
    // They are damaged, or another scan has replaced them. Without the summary, the next one keeps them anew.
    summary.remove();
    return readAgain({ path, name, chunks: fileChunks(path), roots: machine.roots, sought }, format);
  }
  const stamp = 'key' in parsed ? parsed.key.stamp : null;
  return {
    format,
    skipped: skipped && { ...skipped, file: name },
    bulk: { ties: tiesIn(parsed), name, path, stamp },
    fragments,
  };
}

async function readAgain(input: TraceInput, format: string): Promise<Fragment[]> {
  const reading = await readFile(input).catch((cause: unknown) => ({
    format: null,
    reason: reasonOf(cause),
  }));
  if (reading.format === format) return reading.fragments;
  const reason = reading.format === null ? reading.reason : 'it has been replaced';
  throw new AgentCertifyError('unreadable', `cannot read ${input.name}: ${reason}`, {
    hint: 'It changed while the command ran. Run it again.',
  });
}

async function readHere(
  paths: string[],
  { machine: { roots }, cacheFolder, sought, signal }: BulkOptions,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  for (const path of paths) {
    await heedAbort(signal);
    const parsed = await parseFile(path, { cacheFolder, roots, sought }).catch(() => null);
    if (parsed) answers.push([path, parsed]);
  }
  return answers;
}

async function readOnThreads(
  paths: string[],
  { machine: { roots }, cacheFolder, sought, onProgress, signal }: BulkOptions,
): Promise<Answer[]> {
  signal?.throwIfAborted();
  const workerData: Job = {
    paths,
    next: new Int32Array(new SharedArrayBuffer(4)),
    cacheFolder,
    roots,
    sought,
  };
  const answers: Answer[] = [];
  const workers = Array.from({ length: Math.min(MOST_WORKERS, availableParallelism(), paths.length) }, () =>
    new Worker(new URL('read-worker.js', import.meta.url), { workerData, resourceLimits: WORKER_LIMITS })
      .on('message', (answer: Answer) => {
        answers.push(answer);
        onProgress?.(answers.length, paths.length);
      })
      .on('error', () => {}),
  );
  const stop = (): unknown => workers.map((worker) => worker.terminate());
  signal?.addEventListener('abort', stop);
  await Promise.all(workers.map((worker) => new Promise((resolve) => worker.on('exit', resolve))));
  signal?.removeEventListener('abort', stop);
  signal?.throwIfAborted();
  return answers;
}

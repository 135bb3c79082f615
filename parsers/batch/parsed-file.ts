/** A file that has been read, in two parts: a small summary, and the packed events, which few scans have to open. */

import { digest } from '../../src/trace/digest.js';
import type { Sought } from '../../src/trace/patterns.js';
import { FORMATS } from '../detect.js';
import { tiesOf } from '../link/ties.js';
import { fileChunks } from '../read/bytes.js';
import type { NoTrace } from '../read/unknown.js';
import { readFile } from '../read-file.js';
import type { Skipped } from '../writer/output.js';
import { type CacheEntry, cacheEntry, stampOf } from './cache.js';
import { pack } from './packing.js';

interface FileSummary {
  format: string;
  skipped: Skipped | null;
  /** Doubles, in Base64. */
  ties: string;
}

/** Where in the cache a file's summary and events are. */
export interface CacheKey {
  folder: string;
  /** The file's path, and what was sought in it. */
  name: string;
  stamp: string;
}

export type ParsedFile = FileSummary & ({ packed: string } | { key: CacheKey });

export interface ParseOptions {
  cacheFolder: string | undefined;
  roots: ReadonlySet<string> | undefined;
  sought?: Sought;
}

export function cacheEntriesOf({ folder, name, stamp }: CacheKey): Record<'summary' | 'events', CacheEntry> {
  return {
    summary: cacheEntry(folder, `summary ${name}`, stamp),
    events: cacheEntry(folder, `events ${name}`, stamp),
  };
}

/** A reading for a policy's patterns is kept beside the plain one, so that commands with and without do not evict each other. */
function keyFor(folder: string, path: string, sought: Sought | undefined): CacheKey {
  if (!sought) return { folder, name: path, stamp: stampOf(path) };
  return { folder, name: `${path}\0sought`, stamp: `${stampOf(path)} ${digest(JSON.stringify(sought))}` };
}

export function cachedFile(folder: string, path: string, sought?: Sought): ParsedFile | null {
  const key = keyFor(folder, path, sought);
  const json = cacheEntriesOf(key).summary.load();
  if (json === null) return null;
  const { format, skipped, ties }: FileSummary = JSON.parse(json);
  return { format, skipped, ties, key };
}

/** Fills the cache too, if the format says which other files it looks at. */
export async function parseFile(
  path: string,
  { cacheFolder, roots, sought }: ParseOptions,
  room?: Buffer,
): Promise<ParsedFile | NoTrace> {
  // Stamped first, so that a file which grows meanwhile is read again next time.
  const key = cacheFolder ? keyFor(cacheFolder, path, sought) : null;
  const reading = await readFile({ path, name: '', chunks: fileChunks(path, room), roots, sought });
  if (reading.format === null) return reading;
  const { format, skipped, fragments } = reading;
  const ties = Buffer.from(new Float64Array(fragments.flatMap(tiesOf)).buffer).toString('base64');
  const [summary, packed] = [{ format, skipped, ties } satisfies FileSummary, pack(fragments)];
  const mayKeep = FORMATS.some((known) => known.format.name === format && known.format.alsoReads);
  return key && mayKeep && keep(key, summary, packed) ? { ...summary, key } : { ...summary, packed };
}

/** The summary goes last, because it vouches for the events. */
function keep(key: CacheKey, summary: FileSummary, packed: string): boolean {
  const entries = cacheEntriesOf(key);
  return entries.events.save(packed) && entries.summary.save(JSON.stringify(summary));
}

export function tiesIn({ ties }: ParsedFile): Float64Array {
  return new Float64Array(new Uint8Array(Buffer.from(ties, 'base64')).buffer);
}

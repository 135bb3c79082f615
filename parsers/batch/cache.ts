/**
 * Work that is kept for as long as its inputs and the code stay the same. It holds marks, but no text of a trace. The cache
 * is never needed: whatever goes wrong with it, the work is simply done again.
 */

import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../../src/system/atomic.js';
import { pruneFolder } from '../../src/system/state-file.js';
import { digest } from '../../src/trace/digest.js';
import { FORMATS } from '../detect.js';
import { CODE_VERSION } from '../version.js';

export interface CacheEntry {
  load(): string | null;
  /** Says whether it was kept. */
  save(text: string): boolean;
  remove(): void;
}

/** An entry replaces the one of the same name, and is loaded only under the stamp that it was saved with. */
export function cacheEntry(folder: string, name: string, stamp: string): CacheEntry {
  const file = join(folder, digest(name));
  /** Covers the text too, so that an entry that is damaged or cut short is as good as none. */
  const sealOf = (text: string): string => digest([CODE_VERSION, name, stamp, digest(text)].join('\0'));
  return {
    load() {
      const whole = attempt(() => readFileSync(file, 'utf8')) ?? '';
      const end = whole.indexOf('\n');
      const text = whole.slice(end + 1);
      return end > 0 && whole.slice(0, end) === sealOf(text) ? text : null;
    },
    save: (text) => attempt(() => replaceFile(file, `${sealOf(text)}\n${text}`)) !== null,
    remove: () => void attempt(() => rmSync(file)),
  };
}

/** Changes when a trace does, or a file that its parser may look at. */
export function stampOf(path: string): string {
  return [path, ...FORMATS.flatMap(({ format }) => format.alsoReads?.(path) ?? [])].map(identityOf).join();
}

/** Once a day. Clients delete their logs after a month, so older entries go too. One still needed is made again. */
export function pruneCache(folder: string): void {
  const today = cacheEntry(folder, 'pruned', new Date().toISOString().slice(0, 10));
  if (today.load() === null && today.save('')) attempt(() => pruneFolder(folder));
}

function identityOf(path: string): string {
  const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : 'absent';
}

function attempt<Result>(work: () => Result): Result | null {
  try {
    return work();
  } catch {
    return null;
  }
}

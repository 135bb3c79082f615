/**
 * Starts the commands that a client runs all the time, each from a bundle of its name (scripts/build-quick.mjs) and
 * V8's cached code. Nothing that signs or verifies runs from cached code.
 */

import { closeSync, fstatSync, openSync, readSync, renameSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import type { Start } from '../live/hook/main.js';
import { replaceFile } from '../src/system/atomic.js';
import { thisMachine, userFolder } from '../src/system/machine.js';
import { pruneFolder } from '../src/system/state-file.js';
import { readStandardInput } from '../src/system/stdio.js';

interface Bundle {
  /**
   * Returns a word for the path that it took through its code, or null for a rare one, whose code would make the
   * cache slower to load, and is kept only where there is no cache yet.
   */
  main(start: Start<unknown>): Promise<string | null>;
}

interface CodeCache {
  paths: string[];
  code?: Buffer;
}

const LINE_FEED = 0x0a;
const TIMES_ON_A_PATH = 3;
/** Cached code takes about twice the bytes of its source. The system gives only the pages that are used. */
const ROOM_PER_BYTE = 6;
const BUNDLED = ['hook', 'statusline'];
/** What a person types goes through the whole command line. */
const FOR_A_PERSON = ['install', 'uninstall', 'status', '-h', '--help'];

export function isBundled([command = '', ...rest]: string[]): boolean {
  return BUNDLED.includes(command) && !rest.some((word) => FOR_A_PERSON.includes(word));
}

/** It runs inside dist/bin.cjs, beside the bundles. */
export async function runBundle([name, ...args]: string[], slow: () => Promise<unknown>): Promise<void> {
  const filename = join(__dirname, `${name}.cjs`);
  // New memory is what costs, so the source and then the cache are read into the same.
  const { room, source } = withFile(filename, (descriptor) => {
    const room = Buffer.allocUnsafeSlow(ROOM_PER_BYTE * fstatSync(descriptor).size);
    // A bundle is ASCII, which is quicker to take as it is than to decode.
    return { room, source: room.toString('latin1', 0, readSync(descriptor, room)) };
  });
  // V8 itself checks only that cached code was made from a source of the same length.
  const build = source.slice('//'.length, source.indexOf('\n'));
  const input = name === 'hook' ? readPayload() : '';
  const folder = join(userFolder(thisMachine(), 'cache'), 'code');
  const file = `${folder}/${name}-${kindOf(input)}-${build}-${process.version}-${process.arch}`;
  const cache = readCache(file, room);
  const script = new Script(source, { filename, cachedData: cache.code });
  const bundle: { exports?: Bundle } = {};
  script.runInThisContext()(bundle, require, filename);
  const path = await bundle.exports?.main({ args, input, build, slow });

  // V8 compiles a function when it is first called, so the cache is made again after each new path. The
  // first time on a path finds no state and no parsed policy, and so takes other functions than later ones.
  const paths = script.cachedDataRejected ? [] : cache.paths;
  if (paths.length === 0 || (path && paths.filter((each) => each === path).length < TIMES_ON_A_PATH)) {
    try {
      writeCache(file, script.createCachedData(), [...paths, path ?? 'rare']);
      pruneFolder(folder);
    } catch {
      // Without a cache it only starts more slowly.
    }
  }
}

/** The hook must answer even if its input cannot be read, so it is given the error. */
function readPayload(): Start['input'] {
  try {
    return readStandardInput();
  } catch (error) {
    return { error };
  }
}

/** Cached code takes time to load, so each kind of payload has a cache with only the functions that it needs. */
function kindOf(input: Start['input']): string {
  const has = (key: string): boolean => typeof input === 'string' && input.includes(`"${key}":`);
  return `${has('command') ? 'shell' : 'other'}${has('tool_response') ? '-result' : ''}`;
}

/**
 * V8 runs cached code unchecked, and damaged code crashes the process. A checksum has a module to load,
 * so the file is flushed before it appears, and ends with its own time of change, which any later
 * write moves. The code comes first, since V8 would copy it to align it.
 */
function writeCache(file: string, code: Buffer, paths: string[]): void {
  // Whole and even, for the coarsest file systems, and past, so that no write gets the same time.
  const changed = 2 * Math.floor(Date.now() / 2000) - 2;
  replaceFile(file, Buffer.concat([code, Buffer.from(`\n${[changed, ...paths]}`)]), {
    flush: true,
    publish(draft) {
      utimesSync(draft, changed, changed);
      renameSync(draft, file);
    },
  });
}

function readCache(file: string, room: Buffer): CodeCache {
  try {
    return withFile(file, (descriptor) => {
      const size = readSync(descriptor, room);
      const end = room.lastIndexOf(LINE_FEED, size - 1);
      const [changed, ...paths] = room.toString('utf8', end + 1, size).split(',');
      const isIntact = size > 0 && end >= 0 && Number(changed) * 1000 === fstatSync(descriptor).mtimeMs;
      return isIntact ? { paths, code: room.subarray(0, end) } : { paths: [] };
    });
  } catch {
    return { paths: [] };
  }
}

function withFile<Result>(path: string, read: (descriptor: number) => Result): Result {
  const descriptor = openSync(path, 'r');
  try {
    return read(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

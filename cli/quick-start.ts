/**
 * Starts the commands that a client runs all the time, each from a bundle of its name (scripts/build-quick.mjs) and
 * V8's cached code. Nothing that signs or verifies runs from cached code.
 */

import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { replaceFile } from '../src/system/atomic.js';
import { thisMachine, userFolder } from '../src/system/machine.js';
import { pruneFolder } from '../src/system/state-file.js';

interface Bundle {
  /**
   * Returns a word for the path that it took through its code, or null for a rare one, whose code would only make the
   * cache slower to load. `slow` loads what the bundle leaves out.
   */
  main(args: string[], build: string, slow: () => Promise<unknown>): Promise<string | null>;
}

interface CodeCache {
  paths: string[];
  code?: Buffer;
}

const LINE_FEED = 0x0a;
const TIMES_ON_A_PATH = 3;
/** Cached code takes about twice the bytes of its source. The system gives only the pages that are used. */
const ROOM_PER_BYTE = 6;
const PIECE_BYTES = 131_072;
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
  const { room, bytes } = withFile(filename, (descriptor) => {
    const room = Buffer.allocUnsafeSlow(ROOM_PER_BYTE * fstatSync(descriptor).size);
    return { room, bytes: room.subarray(0, readSync(descriptor, room)) };
  });
  // A bundle is ASCII, which is quicker to take as it is than to decode.
  const source = bytes.toString('latin1');
  // V8 itself checks only that cached code was made from a source of the same length.
  const build = source.slice('//'.length, source.indexOf('\n'));
  const folder = join(userFolder(thisMachine(), 'cache'), 'code');
  const file = join(folder, `${name}-${build}-${process.version}-${process.arch}`);
  const cache = readCache(file, room);
  const script = new Script(source, { filename, cachedData: cache.code });
  const bundle: { exports?: Bundle } = {};
  script.runInThisContext()(bundle, require, filename);
  const path = await bundle.exports?.main(args, build, slow);

  // V8 compiles a function when it is first called, so the cache is made again after each new path. The
  // first time on a path finds no state and no parsed policy, and so takes other functions than later ones.
  const paths = script.cachedDataRejected ? [] : cache.paths;
  if (path && paths.filter((each) => each === path).length < TIMES_ON_A_PATH) {
    try {
      const entry = [script.createCachedData(), Buffer.from(`\n${[...paths, path]}`)];
      replaceFile(file, Buffer.concat([...entry, ...entry]));
      pruneFolder(folder);
    } catch {
      // Without a cache it only starts more slowly.
    }
  }
}

/**
 * V8 runs cached code unchecked, and damaged code crashes the process. So the file holds its entry twice, and the
 * halves must agree: comparing them takes less time than loading a module that has a checksum. The code comes first,
 * since V8 would copy it to align it.
 */
function readCache(file: string, room: Buffer): CodeCache {
  try {
    return withFile(file, (descriptor) => {
      const entry = room.subarray(0, Math.ceil(fstatSync(descriptor).size / 2));
      const piece = Buffer.allocUnsafeSlow(PIECE_BYTES);
      let isWhole = readSync(descriptor, entry) === entry.length;
      for (let at = 0; isWhole && at < entry.length; at += PIECE_BYTES) {
        const end = Math.min(at + PIECE_BYTES, entry.length);
        isWhole = piece.compare(entry, at, end, 0, readSync(descriptor, piece)) === 0;
      }
      const end = entry.lastIndexOf(LINE_FEED);
      if (end < 0 || !isWhole) return { paths: [] };
      return { paths: entry.toString('utf8', end + 1).split(','), code: entry.subarray(0, end) };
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

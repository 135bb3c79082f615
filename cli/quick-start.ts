/**
 * Starts the commands that a client runs all the time, each from a bundle of its name (scripts/build-quick.mjs) and
 * V8's cached code. Nothing that signs or verifies runs from cached code.
 */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { replaceFile } from '../src/system/atomic.js';
import { thisMachine, userFolder } from '../src/system/machine.js';
import { pruneFolder } from '../src/system/state-file.js';

interface Bundle {
  /** Returns a word for the path that it took through its code. `slow` loads what the bundle leaves out. */
  main(args: string[], build: string, slow: () => Promise<unknown>): Promise<string>;
}

interface CodeCache {
  paths: string[];
  code?: Buffer;
}

const LINE_FEED = 0x0a;
const BUNDLED = ['hook', 'statusline'];
/** What a person types goes through the whole command line. */
const FOR_A_PERSON = ['install', 'uninstall', 'status', '-h', '--help'];

export function isBundled([command = '', ...rest]: string[]): boolean {
  return BUNDLED.includes(command) && !rest.some((word) => FOR_A_PERSON.includes(word));
}

/** It runs inside dist/bin.cjs, beside the bundles. */
export async function runBundle([name, ...args]: string[], slow: () => Promise<unknown>): Promise<void> {
  const filename = join(__dirname, `${name}.cjs`);
  const source = readFileSync(filename, 'utf8');
  // V8 itself checks only that cached code was made from a source of the same length.
  const build = source.slice('//'.length, source.indexOf('\n'));
  const folder = join(userFolder(thisMachine(), 'cache'), 'code');
  const file = join(folder, `${name}-${build}-${process.version}-${process.arch}`);
  const cache = readCache(file);
  const script = new Script(source, { filename, cachedData: cache.code });
  const bundle: { exports?: Bundle } = {};
  script.runInThisContext()(bundle, require, filename);
  const path = (await bundle.exports?.main(args, build, slow)) ?? '';

  // V8 compiles a function when it is first called, so the cache is made again after each new path.
  const paths = script.cachedDataRejected ? [] : cache.paths;
  if (!paths.includes(path)) {
    try {
      const entry = [Buffer.from(`${[...paths, path]}\n`), script.createCachedData()];
      replaceFile(file, Buffer.concat([...entry, ...entry]));
      pruneFolder(folder);
    } catch {
      // Without a cache it only starts more slowly.
    }
  }
}

/**
 * V8 runs cached code unchecked, and damaged code crashes the process. So the file holds its entry twice, and the
 * halves must agree: comparing them takes less time than loading a module that has a checksum.
 */
function readCache(file: string): CodeCache {
  try {
    const bytes = readFileSync(file);
    const entry = bytes.subarray(0, bytes.length / 2);
    const end = entry.indexOf(LINE_FEED);
    if (end < 0 || !entry.equals(bytes.subarray(entry.length))) return { paths: [] };
    return { paths: entry.toString('utf8', 0, end).split(','), code: entry.subarray(end + 1) };
  } catch {
    return { paths: [] };
  }
}

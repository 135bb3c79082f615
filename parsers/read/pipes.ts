import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Machine } from '../../src/system/machine.js';
import { fileChunks } from './bytes.js';
import { statIfPresent } from './walk.js';

/** For work that reads its input twice, which a pipe does not allow. `use` gets a temporary file in place of each. */
export async function withPipesCopied<Result>(
  { cwd }: Machine,
  paths: readonly string[],
  use: (paths: readonly string[]) => Promise<Result>,
): Promise<Result> {
  const pipes = new Set(paths.filter((path) => path === '-' || statIfPresent(resolve(cwd, path))?.isFIFO()));
  if (pipes.size === 0) return use(paths);
  const folder = await mkdtemp(join(tmpdir(), 'agent-certify-'));
  const copyOf = (path: string): string => join(folder, `input-${paths.indexOf(path)}`);
  try {
    for (const path of pipes) {
      const input = path === '-' ? process.stdin : fileChunks(resolve(cwd, path));
      await pipeline(input, createWriteStream(copyOf(path)));
    }
    return await use(paths.map((path) => (pipes.has(path) ? copyOf(path) : path)));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

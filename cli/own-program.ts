import { fileURLToPath } from 'node:url';

/** The script that the hook's entries name. This file is built into dist/, beside it. */
export function ownProgram(): string {
  return fileURLToPath(new URL('bin.cjs', import.meta.url));
}

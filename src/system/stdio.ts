/** Standard input and output without `process.stdin` and `process.stdout`, whose streams take milliseconds to load. */

import { fstatSync, readSync, writeSync } from 'node:fs';
import { errorCode } from '../trace/errors.js';

/** Empty at a terminal, where nobody is about to type. */
export function readStandardInput(): string {
  if (fstatSync(0).isCharacterDevice()) return '';
  let room = Buffer.allocUnsafeSlow(65_536);
  for (let filled = 0; ; ) {
    if (filled === room.length) room = Buffer.concat([room], 2 * filled);
    const size = patiently(() => readSync(0, room, filled, room.length - filled, null));
    if (size === 0) return room.toString('utf8', 0, filled).replace(/^\ufeff/, '');
    filled += size;
  }
}

export function writeLine(stream: 'stdout' | 'stderr', text: string): void {
  writeAll(stream === 'stdout' ? 1 : 2, Buffer.from(`${text}\n`));
}

export function writeAll(descriptor: number, bytes: Buffer): void {
  for (let done = 0, size = 1; size > 0 && done < bytes.length; done += size) {
    size = patiently(() => writeSync(descriptor, bytes, done));
  }
}

/** A parent can hand over a pipe that does not block. Gives 0 once the other end is closed. */
function patiently(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      if (errorCode(error) === 'EOF' || errorCode(error) === 'EPIPE') return 0;
      if (errorCode(error) !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
}

/** The journal as a file that is appended to, and rewritten once most of it is of no more use. */

import {
  appendFileSync,
  closeSync,
  createReadStream,
  ftruncateSync,
  openSync,
  renameSync,
  utimesSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { GrowingFile } from '../../../parsers/read/growing-file.js';
import { asObject, parseJson } from '../../../parsers/read/json.js';
import { statIfPresent } from '../../../parsers/read/walk.js';
import { replaceFile } from '../../../src/system/atomic.js';
import { withLock } from '../../../src/system/lock.js';
import { AgentCertifyError } from '../../../src/trace/errors.js';
import { type LogLine, STATE_VERSION, type StateLog } from './log.js';

interface Place {
  offset: number;
  bytes: number;
}

const TYPE = 'agent-certify/serve-state';
const HEADER = Buffer.from(`${JSON.stringify({ type: TYPE, version: STATE_VERSION })}\n`);
const LEAST_WASTE_BYTES = 2 ** 20;
const TOUCH_EVERY_MS = 1000;
/** In a container the lock's process id says nothing, so the lock of a killed server has to go stale. */
const STALE_MS = 5000;

/** `name` is the path as messages give it. Unless it is `patient`, a file that is in use is refused at once. */
export async function openFileLog(path: string, name: string, patient: boolean): Promise<StateLog> {
  const stats = statIfPresent(path);
  if (stats && !stats.isFile()) throw new AgentCertifyError('usage', `${name} is not a file`);
  if (stats?.size) requireState(path, name);
  const waiting = { staleMs: STALE_MS, longestWaitMs: patient ? STALE_MS + TOUCH_EVERY_MS : 0 };
  return new Promise((opened, failed) => {
    const held: Promise<void> = withLock(path, { folder: dirname(path), ...waiting }, async (lock) => {
      const log = fileLog(path, name);
      const touching = setInterval(() => touch([lock, path]), TOUCH_EVERY_MS).unref();
      await new Promise<void>((release) => {
        function close(): Promise<void> {
          release();
          return held;
        }
        opened({ ...log, close });
      });
      clearInterval(touching);
      log.close();
    }).catch(failed);
  });
}

function touch(paths: string[]): void {
  try {
    for (const path of paths) utimesSync(path, new Date(), new Date());
  } catch {
    // A disk that fails is noticed when the next line is written.
  }
}

/** Any other file is left as it is. */
function requireState(path: string, name: string): void {
  const file = new GrowingFile(path);
  const head = file.bytes(0, 2 * HEADER.length);
  file.close();
  const { type, version } = asObject(parseJson(head.toString().split('\n', 1).join()));
  if (type === TYPE && version === STATE_VERSION) return;
  const kind = type === TYPE ? 'holds the state of another release' : 'is not a state file';
  throw new AgentCertifyError('invalid', `${name} ${kind}`, {
    hint: 'Name another with --state. A file that does not exist yet is made.',
  });
}

function fileLog(path: string, name: string): StateLog {
  if (!statIfPresent(path)?.size) replaceFile(path, HEADER);
  let descriptor = openSync(path, 'r+');
  /** In the order of the file. */
  const places = new Map<LogLine, Place>();
  let size = HEADER.length;
  let waste = 0;

  function place(line: LogLine, bytes: number): LogLine {
    places.set(line, { offset: size, bytes });
    size += bytes;
    return line;
  }

  function compact(): void {
    const old = new GrowingFile(path);
    function publish(draft: string): void {
      for (const { offset, bytes } of stretchesOf(places.values()))
        for (const chunk of old.chunks(offset, offset + bytes)) appendFileSync(draft, chunk);
      renameSync(draft, path);
    }
    try {
      replaceFile(path, HEADER, { publish });
    } finally {
      old.close();
    }
    closeSync(descriptor);
    descriptor = openSync(path, 'r+');
    [size, waste] = [HEADER.length, 0];
    for (const [line, { bytes }] of places) place(line, bytes);
  }

  function append(lines: readonly LogLine[]): void {
    const data = Buffer.from(lines.map(({ text }) => `${text}\n`).join(''));
    try {
      for (let done = 0; done < data.length; )
        done += writeSync(descriptor, data, done, data.length - done, size + done);
    } catch (error) {
      ftruncateSync(descriptor, size);
      throw error;
    }
    for (const line of lines) place(line, Buffer.byteLength(line.text) + 1);
  }

  return {
    name,
    isShared: false,
    async *history() {
      let begun: Buffer[] = [];
      for await (const chunk of createReadStream(path, { start: size, highWaterMark: 2 ** 20 })) {
        let rest: Buffer = chunk;
        for (let end = rest.indexOf('\n'); end >= 0; end = rest.indexOf('\n')) {
          const whole = Buffer.concat([...begun, rest.subarray(0, end)]);
          [begun, rest] = [[], rest.subarray(end + 1)];
          yield [place({ text: whole.toString() }, whole.length + 1)];
        }
        begun.push(rest);
      }
      // A kill can leave half a line, whose request was never answered.
      ftruncateSync(descriptor, size);
    },
    exchange(added, removed) {
      for (const line of removed) {
        waste += places.get(line)?.bytes ?? 0;
        places.delete(line);
      }
      if (waste > Math.max(LEAST_WASTE_BYTES, size / 2)) compact();
      if (added.length > 0) append(added);
      return [];
    },
    claim: () => true,
    close: () => closeSync(descriptor),
  };
}

/** Neighbours are read as one. */
function stretchesOf(places: Iterable<Place>): Place[] {
  const stretches: Place[] = [];
  for (const { offset, bytes } of places) {
    const last = stretches.at(-1);
    if (last && last.offset + last.bytes === offset) last.bytes += bytes;
    else stretches.push({ offset, bytes });
  }
  return stretches;
}

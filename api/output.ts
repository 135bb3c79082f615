/** The one guard on every file that a user names for writing, and on the project's own. */

import { hash } from 'node:crypto';
import { closeSync, existsSync, openSync, readlinkSync, readSync, type Stats } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { findLogs } from '../parsers/discover.js';
import { realLocation } from '../parsers/read/roots.js';
import { statIfPresent } from '../parsers/read/walk.js';
import { descriptorNamed, writePrivately } from '../src/system/atomic.js';
import { decodeText } from '../src/system/files.js';
import { displayPath, isInside, type Machine, userFolder } from '../src/system/machine.js';
import { findProject } from '../src/system/project.js';
import { pruneFolder } from '../src/system/state-file.js';
import { AgentCertifyError, reasonOf } from '../src/trace/errors.js';
import { FILE_KINDS, type FileKindName, formatNamedBy, kindOf, packHead } from './file-kinds.js';

export interface OverwriteGuard {
  /** The files and folders that the operation reads; `-` is standard input. */
  inputs?: readonly (string | false | undefined)[];
  /** Whether a file that is of no known kind may be written all the same. */
  admits?: (head: string) => boolean;
}

const HEAD_BYTES = 64 * 1024;
const ELSEWHERE = 'Write to another file, or remove this one first.';

/** What a file in `.agent-certify/` is, by its name, even while it is absent. */
const PROJECT_FILES = new Map<string, FileKindName | null>([
  ['config.yaml', null],
  ['baseline.json', 'baseline'],
  ['certificate.json', 'certificate'],
  ...['yaml', 'yml', 'json'].map((extension) => [`policy.${extension}`, 'policy'] as const),
]);

/**
 * Throws unless writing a file of this kind here loses nothing but an earlier one of its kind. Call it before
 * any work is done. Returns the absolute path.
 */
export async function guardOutput(
  machine: Machine,
  named: string,
  kind: FileKindName,
  { inputs = [], admits }: OverwriteGuard = {},
): Promise<string> {
  if (named === '') throw new AgentCertifyError('usage', 'the name of the file to write is empty');
  const path = resolve(machine.cwd, named);
  if (descriptorNamed(path) !== null) return path;
  const file = displayPath(machine, path);
  const refuse = (reason: string): AgentCertifyError =>
    new AgentCertifyError('refused', `${file} ${reason}, so it was left as it is`, { hint: ELSEWHERE });

  refuseLeavingLinks(machine, path);
  const stats = statIfPresent(path);
  if (stats?.isCharacterDevice() || stats?.isFIFO()) return path;
  if (stats && !stats.isFile()) {
    const what = stats.isDirectory() ? 'a folder' : 'not a file';
    throw new AgentCertifyError('unwritable', `cannot write ${file}: it is ${what}`);
  }

  const real = realLocation(path);
  const head = stats ? headOf(path, file) : '';
  const found = kindOf(head);
  const read = inputs.flatMap((input) =>
    input ? (input === '-' ? '/dev/stdin' : resolve(machine.cwd, input)) : [],
  );
  const isNamed = stats && read.some((input) => isSameFile(stats, statIfPresent(input)));
  if (isNamed || (found === 'trace' && read.some((input) => isInside(realLocation(input), real))))
    throw refuse('is an input of this command');

  const reserved =
    basename(dirname(real)) === '.agent-certify' ? PROJECT_FILES.get(basename(real)) : undefined;
  if (reserved !== undefined && reserved !== kind)
    throw refuse(`is the project's ${reserved ?? 'configuration'}`);
  if (found === kind) return path;

  const { title } = FILE_KINDS[kind];
  if (found) throw refuse(`is ${FILE_KINDS[found].title}, not ${title}`);
  if (head.trim() === '') {
    if (stats && (await isKeptByAnother(machine, real)))
      throw refuse("is a client's log or part of the store");
  } else if (
    reserved !== 'policy' &&
    !admits?.(head) &&
    !(kind === 'report' && existsSync(receiptOf(machine, head)))
  )
    throw refuse(`exists, and is not ${title}${kind === 'settings' ? '' : ' that agent-certify wrote'}`);
  refuseFalseExtension(file, kind);
  return path;
}

const isSameFile = (one: Stats, other: Stats | null): boolean =>
  one.dev === other?.dev && one.ino === other.ino;

/** A cloned repository can hold a link to anywhere. A link outside any project is the user's own. */
export function refuseLeavingLinks(machine: Machine, path: string): void {
  const here = findProject(machine.cwd).folders.map(realLocation);
  for (let part = path; dirname(part) !== part; part = dirname(part)) {
    const target = targetOf(part);
    if (target === null || isInside(part, userFolder(machine, 'cache'))) continue;
    const parent = realLocation(dirname(part));
    const around = findProject(parent);
    const projects = [here, existsSync(join(around.root, '.git')) ? around.folders.map(realLocation) : []];
    const owner = projects.find((folders) => folders.some((folder) => isInside(folder, parent)));
    const end = realLocation(resolve(parent, target));
    // Nothing is lost in /dev/null, and a link to it is a usual way to discard a file.
    if (!owner || end === '/dev/null' || owner.some((folder) => isInside(folder, end))) continue;
    // The link by which the user came into this project.
    if (owner !== here && here.some((folder) => isInside(end, folder))) continue;
    throw new AgentCertifyError(
      'refused',
      `${displayPath(machine, part)} is a link that leaves the project, so nothing is written through it`,
      { hint: `Remove the link. If you mean to write where it leads, name that path: ${end}` },
    );
  }
}

function targetOf(link: string): string | null {
  try {
    return readlinkSync(link);
  } catch {
    return null;
  }
}

function headOf(path: string, file: string): string {
  try {
    const descriptor = openSync(path, 'r');
    try {
      const buffer = Buffer.alloc(HEAD_BYTES);
      const bytes = buffer.subarray(0, readSync(descriptor, buffer));
      return packHead(bytes) ?? decodeText(bytes).replaceAll('\r\n', '\n');
    } finally {
      closeSync(descriptor);
    }
  } catch (cause) {
    throw new AgentCertifyError('unwritable', `cannot write ${file}: ${reasonOf(cause)}`, { cause });
  }
}

/** A log that a client has just opened is empty, and so is SQLite's journal. Both are about to be written to. */
async function isKeptByAnother(machine: Machine, real: string): Promise<boolean> {
  const logs = (await findLogs(machine, null)).flatMap(({ paths }) => paths);
  const store = join(userFolder(machine, 'data'), 'store');
  return [...logs, store].some((place) => isInside(realLocation(place), real));
}

function refuseFalseExtension(file: string, kind: FileKindName): void {
  const entry = FILE_KINDS[kind];
  const promised = formatNamedBy(file);
  if (!('extensions' in entry) || !promised || entry.extensions.includes(promised)) return;
  throw new AgentCertifyError('usage', `${file} is named like ${promised}, and ${entry.title} is not that`, {
    hint: `End the name in .${entry.extensions.join(' or .')}.`,
  });
}

const receiptOf = (machine: Machine, head: string): string =>
  join(userFolder(machine, 'cache'), 'written', hash('sha256', head));

/** Some reports, such as the rows of a query, bear no mark of ours. A digest in the cache lets the next one replace them. */
export function rememberReport(machine: Machine, text: string): void {
  const head = decodeText(Buffer.from(text).subarray(0, HEAD_BYTES)).replaceAll('\r\n', '\n');
  if (kindOf(head) !== null) return;
  try {
    writePrivately(receiptOf(machine, head), '', 'w');
    pruneFolder(dirname(receiptOf(machine, head)));
  } catch {
    // The report is written. Without the digest, the next command only asks for its removal.
  }
}

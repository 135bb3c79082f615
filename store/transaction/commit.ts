import { randomBytes } from 'node:crypto';
import {
  closeSync,
  copyFileSync,
  fchmodSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { asObject } from '../../parsers/read/json.js';
import { AgentCertifyError, errorCode, reasonOf } from '../../src/trace/errors.js';
import { piecesOf } from '../files/source-file.js';
import { apply, begin, finishOrUndo, type JournalStep, type UndoJournal } from './journal.js';
import { canRename, entryAt, linkLocation, missingAbove, sha256Of, stateOf } from './paths.js';
import { writersOf } from './writers.js';

export interface FileContent {
  pieces(): Iterable<Buffer>;
  sha256: string;
  mode: number;
}

export interface Edit {
  /** With the links on the way resolved. A link at its end is replaced, not followed. */
  path: string;
  /** `stateOf` the path when this edit was decided. */
  seen: string | null;
  /** Null removes it. */
  content: FileContent | { link: string } | null;
  /** Folders to remove if the change leaves them empty. */
  emptied?: string[];
}

export const PRIVATE = 0o600;
export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export function contentFrom(bytes: Buffer, mode = PRIVATE): FileContent {
  return { pieces: () => [bytes], sha256: sha256Of([bytes]), mode };
}

export function copyOf(path: string): FileContent {
  return { pieces: () => piecesOf(path), sha256: sha256Of(piecesOf(path)), mode: PRIVATE };
}

/** Makes all of the edits or none. `folder` holds the journal, and must be this process's alone. */
export function commit(folder: string, operation: string, edits: readonly Edit[]): void {
  // With a listener, a signal has to wait for this function, which never yields.
  const postpone = (): void => {};
  for (const signal of SIGNALS) process.on(signal, postpone);
  try {
    // Where it can be, nothing unfinished lies in the client's folders, even after a kill.
    const apart = (path: string): string => (canRename(folder, path) ? folder : dirname(path));
    attempt(folder, journalFor(operation, edits, apart), edits);
  } catch (error) {
    // Quotas and encryption can divide one file system too.
    if (!(error instanceof Error) || errorCode(error.cause) !== 'EXDEV') throw error;
    attempt(folder, journalFor(operation, edits, dirname), edits);
  } finally {
    for (const signal of SIGNALS) process.off(signal, postpone);
  }
}

function attempt(folder: string, journal: UndoJournal, edits: readonly Edit[]): void {
  let current = folder;
  try {
    begin(folder, journal);
    for (const [at, step] of journal.steps.entries()) {
      current = step.path;
      stage(step, edits[at]?.content ?? null);
    }
    requireUnchanged(edits.find(({ path, seen }) => stateOf(path) !== seen));
    apply(folder, journal, () => requireUnchanged(lateWrite(journal, edits)));
  } catch (cause) {
    const [rescued] = finishOrUndo(folder)?.rescued ?? [];
    if (rescued) {
      const hint = `Nothing else was changed. What it wrote is kept as ${rescued}`;
      throw new AgentCertifyError('refused', 'another program has just written to one of the files', {
        hint,
        cause,
      });
    }
    const { dest, path } = asObject(cause);
    const named = journal.steps.find((step) => step.path === dest || step.path === path);
    throw cause instanceof AgentCertifyError ? cause : cannotWrite(named?.path ?? current, cause);
  }
  try {
    finishOrUndo(folder);
  } catch {
    // The change is made, and the next command clears away the rest.
  }
}

export function cannotWrite(path: string, cause: unknown): AgentCertifyError {
  return new AgentCertifyError('unwritable', `cannot write ${path}: ${reasonOf(cause)}`, {
    hint: 'Nothing was changed. Check the free space and permissions there, and try again.',
    cause,
  });
}

function journalFor(
  operation: string,
  edits: readonly Edit[],
  spareFolder: (path: string) => string,
): UndoJournal {
  const token = randomBytes(6).toString('hex');
  const steps = edits.map(({ path, seen, content }, at): JournalStep => {
    const spare = join(spareFolder(path), `.agent-certify-${token}-${at}`);
    return {
      path,
      staged: content && `${spare}.new`,
      aside: seen && `${spare}.old`,
      sha256: content && 'sha256' in content ? content.sha256 : null,
    };
  });
  const folders = new Set(edits.flatMap(({ path, emptied = [] }) => [...missingAbove(path), ...emptied]));
  const deepestFirst = [...folders].sort((a, b) => b.length - a.length);
  return { type: 'agent-certify/journal', version: 1, operation, steps, folders: deepestFirst };
}

function stage({ path, staged, aside }: JournalStep, content: Edit['content']): void {
  if (staged === null || content === null) return;
  if (aside !== null && entryAt(path)) setAside(path, aside);
  mkdirSync(dirname(staged), { recursive: true, mode: 0o700 });
  if ('link' in content) symlinkSync(content.link, staged);
  else write(staged, content);
}

function setAside(path: string, aside: string): void {
  if (entryAt(path)?.isSymbolicLink()) symlinkSync(readlinkSync(path), aside);
  else {
    try {
      linkSync(path, aside);
    } catch {
      // Not every file system has hard links.
      copyFileSync(path, aside);
    }
  }
}

function write(path: string, { pieces, mode }: FileContent): void {
  const descriptor = openSync(path, 'wx', PRIVATE);
  try {
    for (const piece of pieces()) writeFileSync(descriptor, piece);
    fchmodSync(descriptor, mode);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * A removed file that was written to after its last check. Once it has been moved aside, only a process that has it
 * open can still write to it. So one that has no writer, and is unchanged after that, is safe to delete.
 */
function lateWrite({ steps }: UndoJournal, edits: readonly Edit[]): Edit | undefined {
  const moved = steps.map(({ staged, aside }) => (staged === null && aside ? linkLocation(aside) : null));
  const open = new Set(writersOf(moved.filter((path) => path !== null)).map(({ path }) => path));
  return edits.find(({ path, seen }, at) => {
    const aside = moved[at];
    return aside && (open.has(aside) || stateOf(aside) !== seen || entryAt(path));
  });
}

function requireUnchanged(changed: Edit | undefined): void {
  if (!changed) return;
  throw new AgentCertifyError('refused', `another program has just written to ${changed.path}`, {
    hint: 'Nothing was changed. Close the client, and try again.',
  });
}

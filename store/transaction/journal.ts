/**
 * The record of a change to several files, from which it can be undone at any point.
 *
 * Each new file is first written under a spare name, and the one that it replaces gets a second name. Then a marker is
 * set, the new files are renamed into place and the removed ones aside, and the marker is removed. While the marker
 * exists the change counts as not made, and `finishOrUndo` puts the old files back. That takes no free space, and may
 * itself be interrupted.
 */

import {
  closeSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { readStateFile } from '../../src/system/state-file.js';
import { piecesOf } from '../files/source-file.js';
import { parseStored } from '../files/stored-document.js';
import { entryAt, sha256Of, stateOf } from './paths.js';

const stepSchema = z.object({
  path: z.string(),
  /** The new file, until it is in place. Null for a removal. */
  staged: z.string().nullable(),
  /** The old file's second name. Null if there was none. */
  aside: z.string().nullable(),
  /** Of the new file. Null for a link or a removal. */
  sha256: z.string().nullable(),
});

const journalSchema = z.object({
  type: z.literal('agent-certify/journal'),
  version: z.literal(1),
  /** Such as "swap". */
  operation: z.string(),
  steps: z.array(stepSchema),
  /** Folders that go if they are empty in the end, each before its parent. */
  folders: z.array(z.string()),
});

export type JournalStep = z.infer<typeof stepSchema>;
export type UndoJournal = z.infer<typeof journalSchema>;

export interface Undone {
  operation: string;
  /** Where the files are now that someone had edited since the interruption. */
  rescued: string[];
}

const journalIn = (folder: string): string => join(folder, 'journal.json');
const markerIn = (folder: string): string => join(folder, 'applying');

export function hasJournal(folder: string): boolean {
  return entryAt(journalIn(folder)) !== null;
}

export function begin(folder: string, journal: UndoJournal): void {
  const draft = `${journalIn(folder)}.tmp`;
  writeFileSync(draft, JSON.stringify(journal), { mode: 0o600, flush: true });
  renameSync(draft, journalIn(folder));
  flushFolders([folder]);
}

/** Puts the staged files in place, by renames alone. `check` can still undo the change by throwing. */
export function apply(folder: string, { steps, folders }: UndoJournal, check: () => void): void {
  const touched = [...steps.map(({ path }) => path), ...folders].map((path) => dirname(path));
  for (const { path } of steps) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  flushFolders([folder, ...touched]);
  writeFileSync(markerIn(folder), '');
  flushFolders([folder]);
  for (const { path, staged, aside } of steps) {
    if (staged !== null) renameSync(staged, path);
    else if (aside !== null) renameSync(path, aside);
  }
  check();
  flushFolders(touched);
  unlinkSync(markerIn(folder));
  flushFolders([folder]);
}

/** Undoes a change that was not finished, and clears away what any change left. */
export function finishOrUndo(folder: string): Undone | null {
  const text = readStateFile(journalIn(folder));
  if (text === null) return null;
  const { operation, steps, folders } = parseStored(text, journalIn(folder), journalSchema);
  let undone: Undone | null = null;
  if (entryAt(markerIn(folder))) {
    undone = { operation, rescued: steps.flatMap((step) => revert(step) ?? []) };
    flushFolders(steps.map(({ path }) => dirname(path)));
    unlinkSync(markerIn(folder));
    flushFolders([folder]);
  }
  for (const spare of steps.flatMap(({ staged, aside }) => [staged, aside])) {
    if (spare !== null && entryAt(spare)) unlinkSync(spare);
  }
  for (const each of folders) removeIfEmpty(each);
  unlinkSync(journalIn(folder));
  return undone;
}

/** Returns the new name of a file that was edited after it had been put in place. */
function revert({ path, staged, aside, sha256 }: JournalStep): string | null {
  const present = entryAt(path);
  const wasApplied =
    staged === null ? !present || stateOf(path) !== stateOf(aside ?? path) : !entryAt(staged);
  const wasReverted = aside === null ? !present : !entryAt(aside);
  if (!wasApplied || wasReverted) return null;
  const isOurs = present?.isFile() ? sha256Of(piecesOf(path)) === sha256 : present?.isSymbolicLink();
  const rescued = present && !isOurs ? `${path}.edited-${Date.now()}` : null;
  if (rescued) renameSync(path, rescued);
  if (aside !== null) renameSync(aside, path);
  else if (!rescued) unlinkSync(path);
  return rescued;
}

function removeIfEmpty(folder: string): void {
  try {
    if (entryAt(folder)?.isDirectory()) rmdirSync(folder);
  } catch {
    // It holds something.
  }
}

/** A new name outlasts a power cut only once its folder is on the disk. */
function flushFolders(folders: readonly string[]): void {
  for (const folder of new Set(folders)) {
    let descriptor: number | undefined;
    try {
      descriptor = openSync(folder, 'r');
      fsyncSync(descriptor);
    } catch {
      // Windows and some network file systems cannot flush a folder.
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
}

/** Compares two sides, each a baseline or some runs. */

import { type Finding, mergeFindings } from '../trace/finding.js';
import type { Unread } from '../trace/unread.js';
import { type Baseline, compareWithBaseline, knownVolume, permittedBy } from './baseline.js';
import { compareSets, indexNote, indexOfRuns, withoutFalseGain } from './compare.js';
import type { Footprint } from './footprint.js';
import type { DiffResult, DiffSide } from './result.js';
import { raisedVolume } from './volume.js';
import type { ApprovalHint } from './wording.js';

export interface Side {
  /** As the user named it. */
  path: string;
  baseline: Baseline;
  /** Null for a baseline file. */
  runs: Footprint[] | null;
  unread: Unread[];
}

export function diffSides(before: Side, after: Side, hint: ApprovalHint): DiffResult {
  const sides = { before: describeSide(before), after: describeSide(after) };
  const { findings, added, coverage } = after.runs
    ? compareWithBaseline(before.baseline, after.runs, hint)
    : compareSets(sides.before.permitted, sides.after.permitted, hint, sides.after.missing);
  return {
    schemaVersion: 1,
    ...sides,
    added,
    unused: coverage.unused,
    notChecked: coverage.notChecked,
    unread: [...before.unread, ...after.unread],
    findings: withWholeSides(findings, before, after, hint),
  };
}

/** Adds what only two whole sides can show: a wider size of run in a baseline, and the index of each set of traces. */
function withWholeSides(findings: Finding[], before: Side, after: Side, hint: ApprovalHint): Finding[] {
  if (!after.runs) {
    const raised = raisedVolume(knownVolume(before.baseline), knownVolume(after.baseline), hint);
    return mergeFindings([...findings, ...raised]);
  }
  if (!before.runs) return findings;
  const moved = indexNote(indexOfRuns(before.runs), indexOfRuns(after.runs));
  return mergeFindings(
    withoutFalseGain([...findings.filter(({ rule }) => rule !== 'index_moved'), ...moved]),
  );
}

function describeSide({ path, baseline, runs }: Side): DiffSide {
  const kind = runs ? 'traces' : 'baseline';
  return {
    path,
    kind,
    runs: baseline.runs.length,
    missing: baseline.missing,
    permitted: permittedBy(baseline),
  };
}

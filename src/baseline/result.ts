import type { Finding } from '../trace/finding.js';
import type { Aspect } from '../trace/run.js';
import type { Unread } from '../trace/unread.js';
import type { Decisions, ToolRange } from './baseline.js';
import type { Grant } from './grant.js';
import type { PermittedSet } from './permitted.js';
import type { Settledness } from './settled.js';
import type { Volume } from './volume.js';

export interface BaselineSummary {
  schemaVersion: 1;
  file: string;
  settled: Settledness;
  /** What any of the learned traces could not tell. */
  missing: Aspect[];
  /** With the decisions applied. */
  permitted: PermittedSet;
  decisions: Decisions;
  /** The largest run, by each measure. */
  volume: Volume;
  ranges: ToolRange[];
}

export interface LearnResult extends BaselineSummary {
  /** False in a dry run. */
  written: boolean;
  /** Of the runs read: those learned for the first time, and those known already, grown or not. */
  runs: { added: number; known: number };
  /** What the runs show that the earlier baseline did not permit. All but the rejected is permitted now. */
  findings: Finding[];
  /** Destinations such as `?:curl`, which stay drift until a person accepts them. */
  unresolved: Grant[];
  /** What the earlier baseline permitted and this one does not. */
  retired: Grant[];
  /** What was found, but not read. */
  unread: Unread[];
}

export interface DecisionResult {
  schemaVersion: 1;
  file: string;
  decision: 'accepted' | 'rejected';
  grants: Grant[];
  /** The size of run that was accepted. */
  volume: Volume;
  /** Rejections that no longer hold. */
  lifted: Grant[];
}

export interface DiffSide {
  path: string;
  kind: 'baseline' | 'traces';
  runs: number;
  missing: Aspect[];
  permitted: PermittedSet;
}

export interface DiffResult {
  schemaVersion: 1;
  before: DiffSide;
  after: DiffSide;
  added: Grant[];
  /** In `before` only. Leaves out what the traces of `after` could not have shown. */
  unused: Grant[];
  notChecked: string[];
  /** What was found, but not read or answered. */
  unread: Unread[];
  findings: Finding[];
}

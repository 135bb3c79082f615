import type { Severity } from './finding.js';
import { counted } from './wording.js';

/** How one rule fared over some runs. */
export interface RuleStatus {
  /** The rule's `id`, or else its kind and target. */
  title: string;
  kind: string;
  severity: Severity;
  /** Whose policy it comes from. */
  owner: 'project' | 'user' | 'organisation';
  /** What the hook does about a call that breaks it. Null: nothing. */
  action: 'deny' | 'ask' | null;
  /** The calls to which the hook would have done that, and their runs. */
  stops: { calls: number; runs: number };
  /** Where it stands. A preset's rules stand at the line that extends it. */
  file: string;
  line: number | null;
  /** `passed` only when every run could answer the rule. */
  status: 'passed' | 'failed' | 'not_checked';
  /** The ids of its findings. */
  findings: string[];
  /** The runs that could not answer it, and why not. */
  notChecked: { reason: string; runs: string[] }[];
  /** What it would have found, but for an exception. */
  excepted: { finding: string; message: string; reason: string; expires: string | null }[];
}

export function notCheckedText({ notChecked }: RuleStatus): string {
  return notChecked
    .map(
      ({ reason, runs }) =>
        `not checked${runs.length > 0 ? ` in ${counted(runs.length, 'run')}` : ''}: ${reason}`,
    )
    .join('; ');
}

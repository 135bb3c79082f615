/** What `show` prints. It holds content, so it goes to the terminal and nowhere else. */

import type { Action } from '../graph/view.js';
import type { Finding } from '../trace/finding.js';
import type { RunInfo } from '../trace/run.js';

/** A call to show, with its part in whatever is being shown. */
export interface LabelledCall extends Pick<Action, 'event' | 'result' | 'outcome' | 'callClass'> {
  role: string;
  part: string | null;
}

/** A call's arguments as its trace has them, and what they say that it works on. */
export interface CallArguments {
  args: unknown;
  command: string | readonly string[] | null;
  paths: string[];
  addresses: string[];
  /** One of its paths is a secret file, so that the other arguments may be that file's content. */
  forSecretFile: boolean;
  /** Whether a line of its command, taken alone, shows one of the effects, hosts or secrets of the whole. */
  matters(line: string): boolean;
}

/** Nothing in it is masked yet. What the trace does not have is left out. */
export interface ShownCall extends LabelledCall {
  input?: CallArguments;
  output?: unknown;
}

export interface ShownRun {
  run: RunInfo;
  /** In the order in which they were made. */
  calls: ShownCall[];
  /** Why there is no content for some of them. */
  gaps: string[];
}

export interface Shown {
  /** As it can be typed again. */
  what: string;
  /** What the word stands for, unless that is plain. */
  meaning: string | null;
  finding: Finding | null;
  /** Of all the calls and runs that match, shown or not, and how many runs were searched. */
  totals: { calls: number; runs: number; searched: number };
  /** Oldest first. */
  runs: ShownRun[];
  /** The calls that are left out, by run, newest first. */
  earlier: { id: string; calls: number }[];
  notes: string[];
}

export function labelled(action: Action, part: string | null = null): LabelledCall {
  const { event, result, outcome, callClass, instance } = action;
  return { event, result, outcome, callClass, role: instance.role, part };
}

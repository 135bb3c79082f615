/** What the hook remembers of a run from one payload to the next. It holds no content. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { SavedTracer } from '../../parsers/link/tracer.js';
import { isObject } from '../../parsers/read/json.js';
import type { SavedEvaluation } from '../../policy/evaluator.js';
import { writePrivately } from '../../src/system/atomic.js';
import { type Machine, userFolder } from '../../src/system/machine.js';
import {
  appendToLog,
  ifShaped,
  type StateFile,
  type StateFormat,
  stateFile,
} from '../../src/system/state-file.js';
import { quickDigest } from '../../src/trace/digest.js';
import type { Finding } from '../../src/trace/finding.js';
import { emptyLedger, type SavedLedger } from './ledger.js';
import type { SavedWorkspaces } from './workspaces.js';

/** A sub-agent that broke a rule by starting, where there was no delegation to stop. */
export interface Bar {
  agent: string;
  /** The rule, as `ruleText` gives it. */
  rule: string;
  finding: Finding;
}

export interface RunState {
  ledger: SavedLedger;
  evaluation?: SavedEvaluation;
  workspaces?: SavedWorkspaces;
  /** Only while a rule is about observed flows. */
  values?: SavedTracer;
  barred?: Bar[];
  /** The last notice about what is not enforced, kept so that it is not repeated. */
  told: string | null;
}

export type RunFile = StateFile<RunState>;

const RUN_FORMAT: StateFormat<RunState> = {
  name: 'hook/runs/*.json',
  version: 3,
  check: ifShaped(({ ledger }) => isObject(ledger)),
  prunes: true,
};

export function hookFolder(machine: Machine): string {
  return join(userFolder(machine, 'state'), 'hook');
}

export function runFile(machine: Machine, client: string, run: string): RunFile {
  return stateFile(RUN_FORMAT, machine, `${client}-${quickDigest(run)}`);
}

export const newRun = (): RunState => ({ ledger: emptyLedger(), told: null });

export function hasSeenCall({ ledger }: RunState): boolean {
  return ledger.hearsResults || ledger.open.length > 0;
}

/** What can still be read of a run whose state cannot be written. */
export function salvageRun(file: RunFile): RunState {
  try {
    return file.read() ?? newRun();
  } catch {
    return newRun();
  }
}

/** This file says that the state lacks some of the run. It is empty, because a full disk still takes an empty file. */
export const gapFile = ({ path }: RunFile): string => `${path}.gap`;

export const hasGap = (file: RunFile): boolean => existsSync(gapFile(file));

export function markGap(file: RunFile): void {
  try {
    writePrivately(gapFile(file), '', 'w');
  } catch {
    // While nothing can be written, every call is taken to follow a gap.
  }
}

export function logPath(machine: Machine): string {
  return join(hookFolder(machine), 'log.jsonl');
}

export function log(machine: Machine, entry: object): void {
  try {
    appendToLog(logPath(machine), [{ time: new Date().toISOString(), ...entry }]);
  } catch {
    // A log that cannot be written must not change the answer.
  }
}

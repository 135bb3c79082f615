import { resolve } from 'node:path';
import type { Baseline } from '../src/baseline/baseline.js';
import type { ApprovalHint } from '../src/baseline/wording.js';
import { readTextIfPresent } from '../src/system/files.js';
import { displayPath } from '../src/system/machine.js';
import { projectFile } from '../src/system/project.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import type { Context } from './context.js';
import { completeHint } from './hints.js';
import type { RunSelection } from './runs.js';

export interface StoredBaseline {
  baseline: Baseline;
  path: string;
  /** As reports show it. */
  file: string;
}

export interface BaselineChoice {
  /** A baseline file, or `false` for none. Default: the project's, if it has one. */
  baseline?: string | false;
}

/** The named file, else the project's. */
export function baselinePath({ machine, project }: Context, named?: string): string {
  return named === undefined ? projectFile(project, 'baseline.json') : resolve(machine.cwd, named);
}

/** Null when there is no such file; the schema is loaded only when there is. */
export async function readBaseline(context: Context, named?: string): Promise<StoredBaseline | null> {
  const path = baselinePath(context, named);
  const text = await readTextIfPresent(path);
  if (text === null) return null;
  const file = displayPath(context.machine, path);
  const { parseBaseline } = await import('../src/baseline/file.js');
  return { baseline: await parseBaseline(text, file), path, file };
}

export async function requireBaseline(context: Context, named?: string): Promise<StoredBaseline> {
  const stored = await readBaseline(context, named);
  if (stored) return stored;
  const file = displayPath(context.machine, baselinePath(context, named));
  throw new AgentCertifyError('unreadable', `there is no baseline at ${file}`, {
    hint: 'Make one from your runs: agent-certify learn',
  });
}

/** A baseline that is named must exist; the project's need not. */
export async function findBaseline(
  context: Context,
  { baseline }: BaselineChoice,
): Promise<StoredBaseline | null> {
  if (baseline === false) return null;
  return baseline === undefined ? readBaseline(context) : requireBaseline(context, baseline);
}

/** Whether there is one to compare with, without parsing it. */
export async function hasBaseline(context: Context, { baseline }: BaselineChoice): Promise<boolean> {
  if (baseline !== undefined) return baseline !== false;
  return (await readTextIfPresent(baselinePath(context))) !== null;
}

/** Call it before any trace is read. A file of no known kind is left to the parser, which says what is wrong with it. */
export async function guardBaseline(
  context: Context,
  named?: string,
  inputs?: readonly string[],
): Promise<void> {
  const { guardOutput } = await import('./output.js');
  await guardOutput(context.machine, baselinePath(context, named), 'baseline', {
    inputs,
    admits: () => true,
  });
}

/** `change` reads the baseline and returns the new one. No other command writes it meanwhile, so no change is lost. */
export async function updateBaseline<Change extends { baseline: Baseline }>(
  context: Context,
  named: string | undefined,
  change: () => Promise<Change>,
): Promise<Change> {
  const { baselineText } = await import('../src/baseline/file.js');
  const { updateFile } = await import('../src/system/atomic.js');
  return updateFile(baselinePath(context, named), async (write) => {
    const changed = await change();
    await write(baselineText(changed.baseline));
    return changed;
  });
}

/** An id is looked up in runs, so the command names the same ones again. */
export function acceptHint(choice: RunSelection & BaselineChoice): ApprovalHint {
  return (id, rule) => {
    if (rule === 'not_covered')
      return 'Run agent-certify learn on the runs that the baseline was learned from, and review what it adds.';
    return rule === 'rejected'
      ? 'Take it away from the agent. To lift the rejection, accept this finding with --force.'
      : completeHint(`agent-certify baseline accept ${id}`, choice);
  };
}

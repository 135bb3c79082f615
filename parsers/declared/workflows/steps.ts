/** A job's steps in order, with inputs and variables put in and the repository's own actions opened. */

import { posix } from 'node:path';
import { asObject } from '../../read/json.js';
import { type Field, mistake, parseYamlFile } from '../field.js';
import type { ConfigFile, ConfigFolder } from '../writer.js';
import { substitute } from './inline.js';

const MOST_STEPS = 2000;

/** A step, with what is known of its inputs and variables put in. */
export interface WorkflowStep {
  field: Field;
  file: string;
  /** Its own `if`, and those of the steps that lead to it. */
  conditions: unknown[];
  /** Those of the workflow and the job included. */
  env: Field;
  /** Where its commands run unless it says otherwise. */
  workingDirectory: string;
}

export interface WorkflowContext extends Omit<WorkflowStep, 'field'> {
  /** By names such as `inputs.tools`, in lower case. */
  known: ReadonlyMap<string, unknown>;
  /** The actions and workflows that lead here. */
  callers: readonly string[];
  /** The folder that holds `.github`. */
  root: string;
}

/** The context inside a workflow, a job or a step, which may set variables. */
export function inside(owner: Field, context: WorkflowContext): WorkflowContext {
  const own = asObject(substitute(owner.get('env').value, context.known));
  const env = owner.get('env').holding({ ...asObject(context.env.value), ...own });
  const { value: folder = context.workingDirectory } = owner
    .get('defaults')
    .get('run')
    .get('working-directory');
  return {
    ...context,
    env,
    workingDirectory: String(folder),
    known: new Map([...context.known, ...named('env', own)]),
  };
}

/** The context inside an action or a workflow that `caller` uses. */
export function called(
  file: ConfigFile,
  declared: Field,
  caller: Field,
  context: WorkflowContext,
): WorkflowContext {
  const given = declared.members().filter((input) => !input.get('default').absent);
  // An input that is not given is empty. With no caller here, it may be anything.
  const defaults = [
    ...given.map((input) => [input.key, input.get('default').value]),
    ...(caller.absent ? [] : [['*', '']]),
  ];
  const inputs = { ...Object.fromEntries(defaults), ...asObject(caller.get('with').value) };
  const variables = [...context.known].filter(([name]) => name.startsWith('env.'));
  const known = new Map([...variables, ...named('inputs', inputs)]);
  return {
    ...context,
    file: file.path,
    known,
    workingDirectory: '.',
    callers: [...context.callers, file.path],
  };
}

function named(prefix: string, values: object): [string, unknown][] {
  return Object.entries(values).map(([name, value]) => [`${prefix}.${name.toLowerCase()}`, value ?? '']);
}

/** A repository may also name its own actions and workflows in full, with a version. */
export function localPath(uses: string, root: string): string | null {
  const path = /^\.(\/|$)/.test(uses) ? uses : /^[^/]+\/[^/]+\/(\.github\/[^@]+)@/.exec(uses)?.[1];
  return path === undefined ? null : posix.join(root, path, '.');
}

/** The steps in order, with those of the repository's composite actions after the step that uses them. */
export function stepsOf(
  list: Field,
  outer: WorkflowContext,
  folder: ConfigFolder,
  steps: WorkflowStep[] = [],
): WorkflowStep[] {
  for (const written of list.items()) {
    const context = inside(written, outer);
    const field = written.holding(substitute(written.value, context.known));
    const conditions = [...outer.conditions, written.get('if').value];
    if (
      steps.push({
        field,
        file: outer.file,
        conditions,
        env: context.env,
        workingDirectory: context.workingDirectory,
      }) > MOST_STEPS
    )
      throw mistake(outer.file, field.line, 'a job has more than 2,000 steps');
    const path = localPath(String(field.get('uses').value), outer.root);
    const action =
      path === null
        ? null
        : ['action.yml', 'action.yaml'].map((name) => folder.open(posix.join(path, name))).find(Boolean);
    if (!action || outer.callers.includes(action.path)) continue;
    const root = parseYamlFile(action, 'pyyaml');
    stepsOf(
      root.get('runs').get('steps'),
      called(action, root.get('inputs'), field, { ...context, conditions }),
      folder,
      steps,
    );
  }
  return steps;
}

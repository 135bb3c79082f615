/** Finds the agents that a job's steps start, following the repository's own scripts. */

import { posix } from 'node:path';
import { ALL_TOOLS } from '../../../src/declared/declared.js';
import { JOB } from '../../../src/declared/job.js';
import { isObject } from '../../read/json.js';
import { analyseCommand } from '../../shell/analyse.js';
import { contentOf } from '../../shell/changes.js';
import type { Shell } from '../../shell/session.js';
import { UNKNOWN } from '../../shell/text.js';
import { createWorkspace } from '../../shell/workspace.js';
import { addGeminiTools } from '../clients/gemini.js';
import { addValue, unknown } from '../clients/values.js';
import type { Field } from '../field.js';
import { scriptsIn } from '../scripts.js';
import type { ConfigFile, ConfigFolder, DeclarationWriter } from '../writer.js';
import { actionFor } from './actions.js';
import { addFlags, CLIS } from './clis.js';
import { runsAgent } from './frameworks.js';
import { addGuard } from './grants.js';
import { parseInline, withPlainExpressions } from './inline.js';
import { givesCredential, givesModel, installsClient, signsIn, versionsIn } from './installed.js';
import { launchedBy } from './launchers.js';
import { dockerfilesIn, withRecipes } from './recipes.js';
import type { WorkflowContext, WorkflowStep } from './steps.js';

export interface AgentStep extends WorkflowStep {
  client: string;
  admitsAnyone: boolean;
  read(out: DeclarationWriter): void;
}

const MENTIONS_AGENT =
  /claude|codex|gemini|qwen|copilot|opencode|cursor|cline|aider|goose|droid|aug(gie|ment)|openhands|kiro|jules|junie|sweagent|(coding|swe|strands)-agent|ai-inference|(anthropic|openai|openrouter|llm).api.key|\bmodel\\?["']?:|\b(amp|agent|pi|cn) +-|\bq chat|\b(crush|kilo) run/i;

export function mayRunAgent(text: string): boolean {
  return MENTIONS_AGENT.test(text);
}

/** A job that calls a workflow in another repository is taken as one step that uses it. */
export function agentsIn(
  { steps, field: job, context }: { steps: readonly WorkflowStep[]; field: Field; context: WorkflowContext },
  permissions: Field,
  folder: ConfigFolder,
): AgentStep[] {
  if (!job.get('uses').absent) return actionIn({ ...context, field: job });
  const runs = steps.map((step) => runOf(step, context.root, folder));
  const scripts = runs.map((run) => scriptOf(run, folder));
  const mentionsAgent = mayRunAgent(JSON.stringify([scripts, steps.map(({ field }) => field.value)]));
  const shells: Shell[] = [];
  const agents = steps.flatMap((step, index) => [
    ...actionIn(step),
    ...commandsIn(mentionsAgent ? (scripts[index] ?? '') : '', step.env, shells).flatMap((argv) =>
      cliIn(step, argv),
    ),
  ]);
  // A file of settings or servers is often written by an earlier step.
  const written = (path: string): unknown =>
    shells.map((shell) => parseInline(readable(contentOf(shell, path)))).findLast(isObject);
  const open = (path: string): ConfigFile | null =>
    written(path)
      ? { path: context.file, shown: context.file, text: JSON.stringify(written(path)) }
      : folder.open(posix.join(context.root, path));
  const envs = steps.map(({ env }) => env);
  const versions = versionsIn(scripts.join('\n'), envs);
  return [...agents, ...fromCodeIn(runs, agents, permissions, folder)].map((agent) => ({
    ...agent,
    read(out) {
      agent.read(out.reading({ ...folder, open }));
      addComputed(out, agent, steps, job);
      for (const version of versions) addValue(out, 'opening', JOB.action, agent.field, version);
      for (const { field } of stepsBefore(agent, steps)) addGuard(out, field);
      for (const [paths, read] of CLIS.find(({ client }) => client === agent.client)?.files ?? [])
        for (const path of paths.split(' ')) read(out, agent.field.holding(written(path)), path);
      if (agent.client === 'gemini-cli' && agent.field.get('uses').absent)
        addGeminiTools(out, agent.field.holding(written('.gemini/settings.json')));
    },
  }));
}

function stepsBefore(agent: WorkflowStep, steps: readonly WorkflowStep[]): WorkflowStep[] {
  const at = steps.findIndex(({ field }) => field === agent.field);
  return steps.slice(0, at);
}

const GRANTING_INPUTS = /^(claude_args|codex-args|settings|mcp_config|(dis)?allowed_tools|sandbox)$/;
/** A token that a step makes counts by its permissions. */
const COMPUTED = /\bsteps\.([\w-]+)\.outputs\.(?![\w-]*token)|\benv\.(\w+)|\b(matrix)\./g;

/** Where an earlier step or the matrix works out the grants, any change to it may be a change to them. */
function addComputed(
  out: DeclarationWriter,
  agent: WorkflowStep,
  steps: readonly WorkflowStep[],
  job: Field,
): void {
  const inputs = agent.field.get('with').members();
  for (const input of inputs.filter(({ key }) => GRANTING_INPUTS.test(key))) {
    for (const [, id, variable, axis] of String(input.value).matchAll(COMPUTED)) {
      const sets = ({ field }: WorkflowStep): boolean =>
        id
          ? field.get('id').value === id
          : new RegExp(`\\b${variable}(=|<<)`).test(String(field.get('run').value));
      const sources = axis
        ? [job.get('strategy')]
        : steps.filter(sets).flatMap(({ field }) => ['run', 'with', 'env'].map((key) => field.get(key)));
      for (const source of sources.filter(({ absent }) => !absent))
        unknown(out, source.holding(JSON.stringify(source.value)), `source of ${input.key}`);
    }
  }
}

/** The shell's analysis marks what it does not know with control characters. */
function readable(text: string): string {
  return text.replace(new RegExp(`${UNKNOWN}[^\\P{Cc}\\s]*`, 'gu'), '…');
}

/** A step's commands, followed by those of the targets that it runs, and the folder in which they start. */
interface StepRun {
  step: WorkflowStep;
  command: string;
  base: string;
}

function runOf(step: WorkflowStep, root: string, folder: ConfigFolder): StepRun {
  const { field, workingDirectory } = step;
  const base = posix.join(root, String(field.get('working-directory').value ?? workingDirectory));
  const own = withPlainExpressions(String(field.get('run').value ?? ''));
  return { step, command: withRecipes(own, base, folder), base };
}

/** With the repository's shell scripts that it names. */
function scriptOf({ command, base }: StepRun, folder: ConfigFolder): string {
  const files = [...scriptsIn(command, [base], folder)];
  const isShell = ([path, bytes]: [string, Buffer]): boolean =>
    /sh$|package\.json#/.test(path) || /^#!.*sh\b/.test(bytes.toString('latin1', 0, 80));
  return [
    command,
    ...files.filter(isShell).map(([, bytes]) => bytes.toString().replaceAll('\r\n', '\n')),
  ].join('\n');
}

function commandsIn(script: string, env: Field, shells: Shell[], isInner = false): (readonly string[])[] {
  if (script === '') return [];
  const variables = env
    .members()
    .map(({ key, value }): [string, string] => [key, withPlainExpressions(String(value))]);
  const { seen } = analyseCommand(
    script,
    'posix',
    { ...createWorkspace(), variables: new Map(variables) },
    true,
    {
      run: (_program, _argv, _input, shell) => shells.at(-1)?.session === shell.session || shells.push(shell),
      touch: () => {},
    },
  );
  const commands = (seen?.commands ?? []).map(({ argv }) => argv.map(readable));
  // Only one level is opened, since a script in a variable can name itself.
  return commands.flatMap((argv) =>
    !isInner && isGivenScript(argv) ? commandsIn(argv.at(-1) ?? '', env, shells, true) : [argv],
  );
}

/** The agentic workflows' firewall, or a shell in a container. */
function isGivenScript(argv: readonly string[]): boolean {
  return argv[0] === 'awf' || (argv[0] === 'docker' && /sh -\w*c$/.test(argv.slice(-3, -1).join(' ')));
}

function actionIn(step: WorkflowStep): AgentStep[] {
  const [uses, inputs] = [step.field.get('uses'), step.field.get('with')];
  const name = String(uses.value ?? '.');
  const action = name.startsWith('.') ? undefined : actionFor(name, inputs, step.env, step.field.get('env'));
  if (!action) return [];
  const read = (out: DeclarationWriter): void => {
    addValue(out, 'opening', JOB.action, uses, name);
    action.read(out, inputs);
  };
  return [{ ...step, client: action.client, admitsAnyone: action.admitsAnyone(inputs), read }];
}

function cliIn(step: WorkflowStep, argv: readonly string[]): AgentStep[] {
  const [program = '', ...words] = launchedBy(argv);
  const cli = CLIS.find((each) => each.program.test(program) && each.starts.test(words.join(' ')));
  if (!cli) return [];
  const run = step.field.get('run');
  const read = (out: DeclarationWriter): void => {
    if (cli.hasTools) out.add('tool', ALL_TOOLS, run);
    addFlags(out, cli, words, run);
  };
  return [{ ...step, client: cli.client, admitsAnyone: true, read }];
}

/**
 * The other steps that start an agent from code, with flags that we can't see: each whose program is an agent, in a job
 * that holds a credential. A job with no `known` agent also has one if it installs a client and signs in to a model.
 */
function fromCodeIn(
  runs: readonly StepRun[],
  known: readonly AgentStep[],
  permissions: Field,
  folder: ConfigFolder,
): AgentStep[] {
  const [steps, commands] = [runs.map(({ step }) => step), runs.map(({ command }) => command)];
  // An image that is only built and pushed runs nothing here.
  const images = commands.some((command) => /\bdocker run\b/.test(command))
    ? runs.flatMap(({ command, base }) => dockerfilesIn(command, base, folder))
    : [];
  const held = JSON.stringify(
    [permissions, ...steps.flatMap(({ field, env }) => [field, env])].map(({ value }) => value),
  );
  const [hasCredential, hasModel] = [givesCredential(held), givesModel(held)];
  const signedIn =
    known.length === 0 && [...commands, ...images].some(installsClient)
      ? steps.findLast(({ env }) => signsIn(env))
      : undefined;
  const isAgent = ({ step, command, base }: StepRun): boolean =>
    hasCredential &&
    !known.some(({ field }) => field === step.field) &&
    runsAgent(command, base, folder, hasModel);
  return (signedIn ? [signedIn] : runs.filter(isAgent).map(({ step }) => step)).map((step) => ({
    ...step,
    client: 'other',
    admitsAnyone: true,
    read: (out) => out.add('tool', ALL_TOOLS, step.field),
  }));
}

/** GitHub Actions workflows. Each job that runs an agent is a role. */

import { posix } from 'node:path';
import { ALL_TOOLS } from '../../../src/declared/declared.js';
import { JOB } from '../../../src/declared/job.js';
import { nodeId } from '../../../src/graph/nodes.js';
import { textOf } from '../../../src/system/files.js';
import { AgentCertifyError } from '../../../src/trace/errors.js';
import { cleanName } from '../../../src/trace/names.js';
import { asObject } from '../../read/json.js';
import { addOpenCodePermissions, addOpenCodeSettings } from '../clients/opencode.js';
import { addValue, unknown, values } from '../clients/values.js';
import { type Field, mistake, parseYamlFile } from '../field.js';
import type { ConfigFile, DeclarationWriter } from '../writer.js';
import { type AgentStep, agentsIn, mayRunAgent } from './agents.js';
import { addFlags, CLAUDE, jsonOrFile } from './clis.js';
import { addConditions, addSecrets, addToken, addTriggers } from './grants.js';
import { substitute, wordsOf } from './inline.js';
import { givesCredential } from './installed.js';
import { called, inside, localPath, stepsOf, type WorkflowContext, type WorkflowStep } from './steps.js';
import { type Gates, gatesOf, NO_GATES } from './triggers.js';

/** GitHub's own limit is 50. */
const MOST_CALLS = 200;

/** A job with its steps, as the workflow that was started runs it. */
export interface Job {
  /** Its key, after those of the jobs that call its workflow. */
  name: string;
  field: Field;
  context: WorkflowContext;
  gates(): Gates;
  permissions: { field: Field; file: string };
  /** The job that calls its workflow, if any, which may pass secrets to it. */
  caller: Job | null;
  steps: WorkflowStep[];
}

/** By itself, or through an action, a workflow, a target or a script of the repository. */
export function mayStartAgent(text: string): boolean {
  return (
    mayRunAgent(text) ||
    givesCredential(text) ||
    /\buses["']?:\s*["']?(\.|\S+\/\.github\/)|\.(ba)?sh\b|\.\/|\b(make|just|p?npm|yarn|bun)\b/.test(text)
  );
}

export function readWorkflow(file: ConfigFile, main: DeclarationWriter): boolean {
  const found = findAgents(file, main);
  for (const { on, job, agent } of found) {
    const role = nodeId('agent', `${posix.basename(file.path)}/${job.name}`);
    const out = main.as(agent.client).for(role);
    const own = out.for(role, job.context.file);
    const gates = job.gates();
    gates.conditions.push(...agent.conditions);
    own.add('role', role, job.field, { detail: 'workflow' });
    addTriggers(out, on, gates, agent.admitsAnyone);
    addConditions(own, gates.conditions, job.field.get('if'));
    addJob(out, job);
    if (/"(pull_request_target|issue_comment|workflow_run)"/.test(JSON.stringify(on.value)))
      addCheckout(out, job);
    addAgent(out.for(role, agent.file), agent);
    for (const path of [job.context.file, agent.file]) main.folder.open(path);
  }
  return found.length > 0;
}

/** What has nothing to do with an agent does not count as read, and a mistake in it is none of ours. */
function findAgents(file: ConfigFile, main: DeclarationWriter): { on: Field; job: Job; agent: AgentStep }[] {
  const texts = [file.text];
  const open = (path: string): ConfigFile | null => {
    const bytes = main.folder.bytes(path);
    const text = bytes && textOf(bytes);
    if (text) texts.push(text);
    return text ? { path, shown: cleanName(path), text } : null;
  };
  try {
    // GitHub runs no workflow with a repeated key, so either value is safe to take until it is mended.
    const root = parseYamlFile(file, 'lenient');
    const on = root.get('on');
    return jobsOf(file, root, main.reading({ ...main.folder, open })).flatMap((job) => [
      ...agentsIn(job, job.permissions.field, main.folder).map((agent) => ({ on, job, agent })),
      // The workflow's own events only try the steps out, and start no agent.
      ...cloudAgentAfter(file, job).map((agent) => ({ on: on.holding({}), job, agent })),
    ]);
  } catch (error) {
    if (texts.some(mayRunAgent) || !(error instanceof AgentCertifyError)) throw error;
    return [];
  }
}

/** Copilot's cloud agent works on the machine that this job leaves behind. */
function cloudAgentAfter({ path }: ConfigFile, { name, field, context }: Job): AgentStep[] {
  if (name !== 'copilot-setup-steps' || !/\/copilot-setup-steps\.ya?ml$/.test(path)) return [];
  const read = (out: DeclarationWriter): void => {
    out.add('tool', ALL_TOOLS, field);
    // A self-hosted scale set goes by its name alone.
    for (const label of field.get('runs-on').oneOrMore())
      if (!/^(ubuntu|windows|macos)-(latest|slim|[\d.]+)(-arm)?$/.test(String(label.value)))
        values('opening')(out, label, 'runner');
  };
  return [{ ...context, field, client: 'copilot', admitsAnyone: false, read }];
}

/** At these events the job has its secrets, and a pull request brings its own hooks and settings. */
function addCheckout(out: DeclarationWriter, { steps }: Job): void {
  for (const { field, file } of steps) {
    const { uses, run, with: inputs } = asObject(field.value);
    const isHead =
      String(uses).startsWith('actions/checkout@') && /head|refs\/pull\//i.test(String(asObject(inputs).ref));
    if (isHead || /\bgh pr checkout\b/.test(String(run)))
      addValue(out.for(out.holder, file), 'opening', 'checkout', field, "the pull request's code");
  }
}

/** With the jobs of the repository's reusable workflows in place of those that call them. */
export function jobsOf(file: ConfigFile, root: Field, { folder, scope }: DeclarationWriter): Job[] {
  const start: WorkflowContext = {
    file: file.path,
    conditions: [],
    env: root.holding({}),
    workingDirectory: '.',
    known: new Map(),
    callers: [file.path],
    root: scope,
  };
  const queue: { root: Field; context: WorkflowContext; caller: Job | null }[] = [
    { root, context: called(file, asInputs(root), root.holding(null), start), caller: null },
  ];
  const jobs: Job[] = [];
  for (const { root: workflow, context: outer, caller } of queue) {
    const shared = inside(workflow, outer);
    for (const field of workflow.get('jobs').members()) {
      const context = inside(field, shared);
      const own = [field, workflow].map((each) => each.get('permissions')).find(({ absent }) => !absent);
      const job: Job = {
        name: caller ? `${caller.name}/${field.key}` : field.key,
        field,
        context,
        gates: () => gatesOf(field, workflow.get('jobs'), caller?.gates() ?? NO_GATES),
        permissions: own
          ? { field: own, file: context.file }
          : (caller?.permissions ?? { field: field.get('permissions'), file: context.file }),
        caller,
        steps: stepsOf(field.get('steps'), context, folder),
      };
      const path = localPath(String(field.get('uses').value), scope);
      const target = path === null || context.callers.includes(path) ? null : folder.open(path);
      const inner = target && parseYamlFile(target, 'lenient');
      if (!inner) {
        jobs.push(job);
        continue;
      }
      // A called workflow gets none of its caller's variables.
      const call = field.holding(substitute(field.value, context.known));
      const entered = called(target, asInputs(inner), call, { ...start, callers: context.callers });
      if (queue.push({ root: inner, context: entered, caller: job }) > MOST_CALLS)
        throw mistake(file.shown, field.line, 'it calls more than 200 workflows');
    }
  }
  return jobs;
}

function asInputs(root: Field): Field {
  const on = root.get('on');
  return on.holding(asObject(asObject(on.value).workflow_call).inputs);
}

/** What the job holds is within its agent's reach, whichever step it is meant for. */
export function addJob(role: DeclarationWriter, job: Job): void {
  const { field, context, steps, permissions, gates, caller } = job;
  const out = role.for(role.holder, context.file);
  addToken(role.for(role.holder, permissions.file), permissions.field);
  for (const step of steps) addStep(role.for(role.holder, step.file), step);
  addSecrets(out, field);
  addSecrets(out, context.env);
  for (let outer = caller; outer; outer = outer.caller)
    addSecrets(role.for(role.holder, outer.context.file), outer.field);
  // A workflow in another repository may use any of them.
  if (field.get('secrets').value === 'inherit')
    addValue(out, 'opening', JOB.secret, field.get('secrets'), '*');
  if (JSON.stringify(field.get('runs-on').value ?? '').includes('self-hosted'))
    addValue(out, 'opening', 'runner', field.get('runs-on'), 'self-hosted');
  // An environment can ask for a reviewer's approval, and has secrets of its own.
  const environment = field.get('environment');
  if (!environment.absent)
    addValue(
      out,
      'restriction',
      environment.key,
      environment,
      String(asObject(environment.value).name ?? environment.value),
    );
  if (gates().checksAccess) out.add('restriction', "check of the sender's access", field);
}

function addStep(out: DeclarationWriter, { field }: WorkflowStep): void {
  const [uses, inputs] = [String(field.get('uses').value), field.get('with')];
  addSecrets(out, field);
  if (!/^[^@]*github-app-token@/.test(uses)) return;
  const scopes = inputs.members().filter(({ key }) => key.startsWith('permission-'));
  // With an owner and no list, the token is for all of that owner's repositories.
  if (!inputs.get('owner').absent || !inputs.get('repositories').absent)
    addValue(
      out,
      'opening',
      'repositories',
      inputs,
      `${inputs.get('owner').value ?? ''}/${inputs.get('repositories').value ?? '*'}`,
    );
  if (scopes.length === 0) addValue(out, 'opening', JOB.token, inputs, "an app's");
  for (const scope of scopes) {
    const name = `an app's ${scope.key.slice('permission-'.length)}`;
    addValue(out, 'opening', JOB.token, scope, `${name}: ${scope.value}`, ["an app's", `${name}: write`]);
  }
}

const CONTROLLING_VARIABLE =
  /^(CLAUDE|CODEX|GEMINI|OPENCODE|COPILOT|CURSOR|CLINE)_\w*(ALLOW|PERMISSION|TRUST|SANDBOX|SCRUB|CONFIG|HOME)/;
const PROVIDERS_VARIABLE = /^(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|COPILOT|CURSOR)_|^HTTPS?_PROXY$/i;

function addAgent(out: DeclarationWriter, agent: AgentStep): void {
  agent.read(out);
  for (const variable of agent.env.members()) {
    const { key } = variable;
    if (PROVIDERS_VARIABLE.test(key)) out.addAddress(key, variable);
    if (key === 'OPENCODE_CONFIG_CONTENT') jsonOrFile(addOpenCodeSettings)(out, variable, key);
    else if (key === 'OPENCODE_PERMISSION')
      jsonOrFile((own, root) => addOpenCodePermissions(own, root.holding({ permission: root.value })))(
        out,
        variable,
        key,
      );
    else if (key.endsWith('CLAUDE_ARGS') && agent.client === 'other')
      addFlags(out, CLAUDE, wordsOf(String(variable.value ?? '')), variable);
    else if (CONTROLLING_VARIABLE.test(key)) unknown(out, variable, key);
  }
}

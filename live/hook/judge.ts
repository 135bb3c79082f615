import { asString, type JsonObject } from '../../parsers/read/json.js';
import type { Setting } from '../../policy/evaluator.js';
import { type Policy, ruleTitle } from '../../policy/policy.js';
import { soughtBy } from '../../policy/sought.js';
import { createClassifier } from '../../src/graph/classify.js';
import type { Project } from '../../src/system/project.js';
import { quickDigest } from '../../src/trace/digest.js';
import { AgentCertifyError, reasonOf } from '../../src/trace/errors.js';
import { cleanName } from '../../src/trace/names.js';
import type { Sought } from '../../src/trace/patterns.js';
import { advance, leavesGap, needsHistory, needsRoles, type PayloadStep, type Verdict } from './advance.js';
import type { HookAnswer, HookClient } from './clients/client.js';
import { eventsOf } from './clients.js';
import type { CompiledRules } from './compile.js';
import { asEventOf, findSpawn, isAboutTopAgent } from './cursor-agents.js';
import { isGuard, wordsOf } from './flags.js';
import { SelfGuard } from './guard/guard.js';
import { noteRun } from './last-run.js';
import { type HookContext, loadRules, projectOf, unenforcedNotice } from './rules.js';
import {
  gapFile,
  hasGap,
  hasSeenCall,
  log,
  markGap,
  newRun,
  type RunFile,
  type RunState,
  runFile,
  salvageRun,
} from './run-file.js';
import { PayloadWorkspaces } from './workspaces.js';
import { wrapUpAnswer } from './wrap-up.js';

const NO_POLICY = 'this project has no .agent-certify/policy.yaml';
const FORGOTTEN = "the record of this run's earlier calls is damaged";
const INCOMPLETE = "the record of this run's earlier calls is incomplete";
const LET_GO = 'this run has read more text than the hook remembers, so it may miss a flow from the oldest.';
const MOST_REASONS = 5;
const GUARD = 'self_guard';

/** Checks one payload against the policy, taking its run's earlier payloads into account. */
export async function judge(
  context: HookContext,
  client: HookClient,
  payload: JsonObject,
): Promise<HookAnswer & { route: string | null }> {
  const { machine, flags } = context;
  const project = projectOf(machine, client.folder(payload, machine));
  noteRun(machine, { client: client.name, project: project.root, flags: wordsOf(flags).join(' ') });
  const { rules, files, fault } = await loadRules(context, project);
  if (!rules.policy && flags.failClosed) throw fault ?? new AgentCertifyError('empty', NO_POLICY);
  const policy = rules.policy ?? { rules: [] };
  const sought = soughtBy(policy, { machine, project });
  const { run, step, failure: unplaced } = await place(context, project, client, payload, { files, sought });
  // The user may approve a call while the policy is broken, and what it brings in still counts afterwards.
  if (fault && !policy.rules.some(({ owner }) => owner)) step.enforce = false;
  const setting = await settingOf(client, project, run, rules);
  const file = runFile(machine, client.name, run);
  const parentFile = async (): Promise<RunFile | null> => {
    const parent = await client.forkedFrom?.(payload);
    return parent ? runFile(machine, client.name, parent) : null;
  };
  const { verdict, notice, failure = unplaced } = await record({ file, parentFile }, step, rules, setting);
  if (fault && !(verdict.decision === 'denied' && verdict.blocking.length > 0)) throw fault;
  logViolations(context, setting, verdict);
  const reason = reasonFor(verdict);
  if (verdict.decision === null || (verdict.decision === 'asked' && flags.failClosed)) {
    if (failure && rules.policy && !flags.enforce) throw failure;
    if (unplaced && step.isGate && needsRoles(policy) && !isAboutTopAgent(run, payload)) throw unplaced;
    if (isGuard(flags) && verdict.undecided.length > 0) throw undecidedError(verdict, file, failure);
  }
  const wrapUp = await wrapUpAnswer(machine, client, payload, rules.limits);
  const isNewTurn = ['UserPromptSubmit', 'BeforeAgent'].includes(String(payload.hook_event_name));
  const unlogged =
    failure && rules.policy && isNewTurn ? `${reasonOf(failure)}, so the hook keeps no record.` : undefined;
  return {
    denial: verdict.decision === 'denied' ? reason : undefined,
    question: verdict.decision === 'asked' ? reason : undefined,
    notice: notice ?? unlogged ?? wrapUp.failure,
    context: wrapUp.context,
    route: routeOf(policy, verdict),
  };
}

/** A key that is the same for payloads that need the same code (see `main`). Null for a stopped call, which is rare. */
function routeOf({ rules }: Policy, { events, violations, decision }: Verdict): string | null {
  if (decision) return null;
  const kinds = new Set(rules.map(({ kind, observed }) => `${kind} ${Boolean(observed)}`));
  const call = events.find((event) => event.kind === 'call');
  const facts = [call?.shell?.writes, call?.zones.length === 0, violations.length > 0];
  return quickDigest([...kinds].join()) + facts.join(' ');
}

/** Judges the payload and saves the run's new state. If that fails, it judges by whatever state can still be read. */
async function record(
  { file, parentFile }: { file: RunFile; parentFile(): Promise<RunFile | null> },
  step: PayloadStep,
  rules: CompiledRules,
  setting: Setting,
): Promise<{ verdict: Verdict; notice?: string; failure?: unknown }> {
  const policy: Policy = rules.policy ?? { rules: [] };
  const remembers = needsHistory(policy);
  /** A fork knows all that its parent did, so its first call goes on from the parent's state. */
  const sourceFor = async (own: RunState | null): Promise<RunFile> =>
    (remembers && step.isGate && own && !hasSeenCall(own) && (await parentFile())) || file;
  try {
    return await file.locked(async () => {
      const own = file.read(newRun());
      const source = await sourceFor(own);
      const saved = source === file ? own : source.read(newRun());
      if (remembers && (!saved || (source !== file && hasGap(source)))) markGap(file);
      const gap = remembers && (step.hasGap || !saved || hasGap(file));
      const verdict = advance(saved ?? newRun(), { ...step, hasGap: gap }, policy, setting);
      const standing = step.enforce && step.isGate ? takeNotice(verdict.state, rules, setting) : undefined;
      file.write(verdict.state);
      const hasLetGo = verdict.state.values?.hasForgotten && !saved?.values?.hasForgotten;
      return { verdict, notice: saved ? (hasLetGo ? LET_GO : standing) : `${FORGOTTEN}, and starts anew.` };
    });
  } catch (failure) {
    const before = salvageRun(file);
    const verdict = advance(before, { ...step, hasGap: true }, policy, setting);
    const happens = remembers && verdict.decision !== 'denied';
    if (happens && leavesGap(before, verdict)) markGap(file);
    return { verdict, failure };
  }
}

function undecidedError({ undecided }: Verdict, file: RunFile, failure: unknown): AgentCertifyError {
  const titles = [...new Set(undecided.map(ruleTitle))].join('; ');
  const [cause, hint] = failure
    ? [reasonOf(failure), undefined]
    : [INCOMPLETE, `Start a new session, or the user accepts the gap by removing ${gapFile(file)}.`];
  return new AgentCertifyError('unwritable', `${cause}, so it cannot check ${titles}`, { hint });
}

/**
 * The run that a payload belongs to, and the step that it adds. If looking up a Cursor sub-agent fails, the payload is
 * treated as a top agent's and `failure` is set.
 */
async function place(
  { machine, flags, code }: HookContext,
  project: Project,
  client: HookClient,
  payload: JsonObject,
  { files, sought }: { files: string[]; sought: Sought | undefined },
): Promise<{ run: string; step: PayloadStep; failure: unknown }> {
  const session = client.session(payload) ?? project.root;
  let failure: unknown;
  const spawn =
    client.name === 'cursor'
      ? await findSpawn(machine, project, session, payload).catch((error: unknown) => {
          failure = error;
          return null;
        })
      : null;
  const isGate = client.gates.includes(payload.hook_event_name);
  if (isGate && !namesCall(payload)) throw new AgentCertifyError('unreadable', 'the payload names no tool');
  const step: PayloadStep = {
    read(saved, marks) {
      const start = client.name === 'codex' ? client.folder(payload, machine) : null;
      const workspaces = new PayloadWorkspaces(saved, client, payload, start);
      const context = { machine, client: client.name, root: project.root, files, code };
      const guard = isGate && flags.enforce ? new SelfGuard(context) : undefined;
      const events = eventsOf(client, payload, {
        client: client.name,
        workspaces,
        marks,
        sought,
        observer: guard,
      });
      return { events: events.map((event) => (spawn ? asEventOf(spawn, event) : event)), workspaces, guard };
    },
    isGate,
    asks: client.asks(payload),
    willStart: (isGate && flags.enforce && client.willStart?.(payload, machine, project.root)) || null,
    mayRepeat: payload.hook_event_name === 'subagentStart',
    enforce: flags.enforce ?? false,
    hasGap: failure !== undefined,
  };
  return { run: spawn?.run ?? session, step, failure };
}

function namesCall({ hook_event_name: event, tool_name, command, file_path }: JsonObject): boolean {
  return event === 'subagentStart' || asString(tool_name ?? command ?? file_path) !== null;
}

async function settingOf(
  { name, tools }: HookClient,
  { root }: Project,
  id: string,
  rules: CompiledRules,
): Promise<Setting> {
  const unknown = { permissionMode: null, unprompted: false };
  return {
    run: { id: cleanName(id), format: 'hook', client: name, project: root, missing: ['tokens'], ...unknown },
    classifier: createClassifier({ builtins: new Map([[name, await tools()]]), overrides: rules.tools }),
    now: Date.now(),
  };
}

/** What is not enforced is said once in a run, and again when it changes. */
function takeNotice(state: RunState, { policy }: CompiledRules, { run }: Setting): string | undefined {
  const notice = policy
    ? unenforcedNotice(policy, run.client)
    : `${NO_POLICY}, so the hook enforces nothing but its own guard.`;
  if (notice === state.told) return undefined;
  state.told = notice;
  return notice ?? undefined;
}

function logViolations({ machine }: HookContext, { run }: Setting, verdict: Verdict): void {
  const { violations, objection } = verdict;
  const decision = verdict.decision ?? 'observed';
  const { client, project } = run;
  if (objection) {
    const finding = {
      rule: GUARD,
      title: GUARD,
      severity: 'critical',
      message: `A call would ${objection}.`,
    };
    log(machine, { decision, client, run: run.id, project, ...finding });
  }
  for (const { rule: broken, finding } of violations) {
    const { id, rule, severity, message, evidence } = finding;
    log(machine, {
      decision,
      client,
      run: run.id,
      project,
      id,
      rule,
      title: ruleTitle(broken),
      severity,
      message,
      nodes: evidence.nodes,
    });
  }
}

/** The model reads this. A finding's hint is left out, because it says how to loosen the policy. */
function reasonFor({ decision, blocking, objection }: Verdict): string {
  const reasons = blocking
    .slice(0, MOST_REASONS)
    .map(({ rule, finding }) => `${finding.message} [${ruleTitle(rule)}]`);
  if (objection) reasons.push(`This call would ${objection}. [${GUARD}]`);
  if (decision === 'asked') return `agent-certify asks for your approval: ${reasons.join(' ')}`;
  const denial = blocking.find((each) => each.decision === 'deny');
  if (denial)
    return `Denied by the ${denial.rule.owner ?? 'project'}'s agent-certify policy: ${reasons.join(' ')}`;
  return `Denied by agent-certify: ${reasons.join(' ')} That needs a person, who cannot be asked here. Leave it to the user.`;
}

import { impliedAt } from '../../parsers/link/linker.js';
import { Tracer } from '../../parsers/link/tracer.js';
import { evaluate, type Setting } from '../../policy/evaluator.js';
import { judgeOf, type Violation } from '../../policy/judge.js';
import { kindOf } from '../../policy/kinds.js';
import { decisionOf, type Policy, type Rule, ruleText } from '../../policy/policy.js';
import { callThings, receiverOf, roleOf } from '../../policy/things.js';
import type { RunView } from '../../src/graph/view.js';
import type { CallEvent, Event } from '../../src/trace/events.js';
import type { Asking } from './clients/client.js';
import type { SelfGuard } from './guard/guard.js';
import { isSameCall, Ledger } from './ledger.js';
import type { Bar, RunState } from './run-file.js';
import type { PayloadWorkspaces, SavedWorkspaces } from './workspaces.js';

/** The state is read and written at each call, and this is 3 MB of it. */
const MOST_MARKS = 400_000;
const MOST_BARS = 200;

export interface PayloadStep {
  /** Parses the payload, starting from the folders and variables that earlier calls left. */
  read(
    saved: SavedWorkspaces | undefined,
    marks: boolean,
  ): { events: Event[]; workspaces: PayloadWorkspaces; guard?: SelfGuard };
  /** The payload comes before its call, and not after it. */
  isGate: boolean;
  /** The payload is about a call that another hook may have announced. */
  mayRepeat: boolean;
  enforce: boolean;
  asks: Asking;
  /** The role of a sub-agent that the call will start, though it is no delegation. */
  willStart: string | null;
  /** The state may lack some of the run's earlier payloads. */
  hasGap?: boolean;
}

export interface Verdict {
  state: RunState;
  /** What was new in the payload. */
  events: Event[];
  /** Excepted ones are left out. */
  violations: Violation[];
  decision: 'denied' | 'asked' | null;
  /** Those that the decision rests on. */
  blocking: Violation[];
  /** Why the self-guard objects to the call, if it does. */
  objection: string | null;
  /** The rules that can't be decided, because the state lacks earlier payloads. */
  undecided: Rule[];
}

/** Takes a run one payload further. */
export function advance(before: RunState, step: PayloadStep, policy: Policy, setting: Setting): Verdict {
  const { events: said, workspaces, guard } = step.read(before.workspaces, followsValues(policy));
  const events = newEvents(before, said, step);
  const playing = (some: Event[], hasGap = false): Played =>
    play(before, some, policy, setting, { isGate: step.isGate, hasGap });
  const tried = playing(events, step.hasGap);
  const barred = step.enforce ? barredAfter(before, tried.byStart, events, policy) : undefined;
  const goesOn = (): RunState => ({ ...tried.state, barred, workspaces: workspaces.save(events) });
  const call = step.isGate ? events.find((event) => event.kind === 'call') : undefined;
  const undecided = call ? tried.undecided : [];
  const passed = {
    events,
    violations: tried.violations,
    decision: null,
    blocking: [],
    objection: null,
    undecided,
  };
  if (!call || !step.enforce) return { ...passed, state: goesOn() };

  const foreseen = step.willStart ? playing([...events, delegation(call, step.willStart)]).violations : [];
  const violations = distinct([...barsOn(call.agent, barred, policy), ...foreseen, ...tried.violations]);
  const { objection = null, isOwnReading } = guard?.inspect(call, setting) ?? {};
  // Violations found despite a gap in the state are real, except for `must_pass_through`: the required step may have
  // run during the gap.
  const blocking = violations.filter(
    ({ rule, decision }) =>
      decision !== null &&
      !(rule.kind === 'must_pass_through' && undecided.includes(rule)) &&
      !(isOwnReading && barsByOmission(rule)),
  );
  if (blocking.length === 0 && !objection) return { ...passed, state: goesOn() };
  const canAsk = step.asks === 'yes' || (step.asks !== 'no' && !objection && !mayWrite(call, setting));
  const denying = canAsk ? blocking.filter(({ decision }) => decision === 'deny') : blocking;
  // A denied call never happens: it brings nothing in, starts no sub-agent and passes no gate.
  const undone = (): RunState => ({
    ...playing(events.filter(({ kind }) => kind === 'start')).state,
    barred,
  });
  const stopped = { events, violations, objection };
  if (denying.length > 0 || !canAsk)
    return { ...stopped, decision: 'denied', blocking: denying, undecided: [], state: undone() };
  // Nothing reports that a call was declined, so it counts only once its result comes. A delegation has to wait for
  // its sub-agent, and is taken back at the end of the turn.
  const awaitsResult = before.ledger.hearsResults && !events.some(({ kind }) => kind === 'link');
  return { ...stopped, decision: 'asked', blocking, undecided, state: awaitsResult ? undone() : goesOn() };
}

/** Whether the client would see a write. Unlike `shell.writes`, that includes temporary files. */
function mayWrite(call: CallEvent, { classifier, run }: Setting): boolean {
  if (call.shell) return call.shell.writes || call.zones.includes('temporary');
  return call.server === null && classifier.call(run.client, call).capabilities.includes('write');
}

/**
 * Whether the rule forbids whatever is not listed, as in a drafted policy. Such a rule must not block agent-certify's
 * own read-only commands and tools.
 */
function barsByOmission(rule: Rule): boolean {
  return (
    kindOf(rule).allowList ?? (rule.kind === 'forbidden_capability' || rule.kind === 'must_pass_through')
  );
}

function delegation({ agent }: Event, role: string): Event {
  const unknown = { to: null, call: null, name: null, brief: null };
  return { kind: 'link', ...impliedAt(agent), ...unknown, link: 'delegates', role };
}

/**
 * Updates the barred sub-agents. One that starts with no delegation can't be stopped from starting, so its calls are
 * stopped instead. A bar that only asks is lifted by a result, which shows that the user approved.
 */
function barredAfter(
  { barred = [] }: RunState,
  byStart: Played['byStart'],
  events: Event[],
  policy: Policy,
): RunState['barred'] {
  const added = byStart.flatMap(({ agent, violation: { rule, finding, decision } }) =>
    decision && !barred.some((bar) => bar.agent === agent && bar.finding.id === finding.id)
      ? { agent, rule: ruleText(rule), finding }
      : [],
  );
  const isApproved = (bar: Bar): boolean =>
    events.some(({ kind, agent }) => kind === 'result' && agent === bar.agent) &&
    barsOn(bar.agent, [bar], policy).every(({ decision }) => decision === 'ask');
  const kept = [...barred.filter((bar) => !isApproved(bar)), ...added].slice(-MOST_BARS);
  return kept.length > 0 ? kept : undefined;
}

/** The violations that bar this agent. A bar whose rule has left the policy no longer counts. */
function barsOn(agent: string, barred: RunState['barred'], { rules }: Policy): Violation[] {
  return (barred ?? []).flatMap(({ finding, ...bar }) => {
    const rule = bar.agent === agent && rules.find((each) => ruleText(each) === bar.rule);
    const rest = { done: null, exception: null, action: null, provisional: false };
    return rule ? { rule, finding, decision: decisionOf(rule), ...rest } : [];
  });
}

/**
 * Drops a call that is already known, since a result's payload repeats it. A call first seen with its result is too
 * late to judge, so it is marked as copied and only carries influence.
 */
function newEvents({ ledger }: RunState, events: Event[], { isGate, mayRepeat }: PayloadStep): Event[] {
  if (isGate && !mayRepeat) return events;
  const isKnown = events.some(
    (event) => event.kind === 'call' && ledger.open.some((call) => isSameCall(call, event)),
  );
  return events.flatMap((event) => {
    if (event.kind !== 'call' && event.kind !== 'link') return event;
    return isKnown ? [] : { ...event, copied: !isGate };
  });
}

interface Played extends Pick<Verdict, 'state' | 'violations' | 'undecided'> {
  /** Violations caused by sub-agents that started with no delegating call. */
  byStart: { agent: string; violation: Violation }[];
}

function play(
  before: RunState,
  events: Event[],
  policy: Policy,
  setting: Setting,
  { isGate, hasGap }: { isGate: boolean; hasGap: boolean },
): Played {
  const ledger = new Ledger(before.ledger, events);
  // Set before the events are taken, so that the ledger makes up no results when the first real one arrives.
  ledger.hearsResults ||= !isGate && events.some(({ kind }) => kind === 'result');
  const evaluation = evaluate(policy, setting, before.evaluation);
  const tracer = followsValues(policy) ? new Tracer(before.values, MOST_MARKS) : undefined;
  const undecided: Rule[] = [];
  const byStart: Played['byStart'] = [];
  const found = events
    .flatMap((event) => ledger.complete(event))
    .map((event) => tracer?.take(event) ?? event)
    .flatMap((event) => {
      const broken = evaluation.observe(event);
      const isImplied = event.kind === 'link' && !events.some(({ kind }) => kind === 'link');
      if (isImplied) byStart.push(...broken.map((violation) => ({ agent: event.to ?? '', violation })));
      else if (hasGap) undecided.push(...restingOnHistory(policy, evaluation.view, event));
      return [...broken, ...evaluation.questionsAbout(event)];
    })
    .filter(({ exception }) => !exception);
  const state = { ...before, ...ledger.save(evaluation.save()), values: tracer?.save() };
  return { state, violations: distinct(found), undecided, byStart };
}

/** Two rules can give one finding, and the one that denies must not be lost to one that asks or only warns. */
function distinct(violations: Violation[]): Violation[] {
  const force = ({ decision }: Violation): number => [null, 'ask', 'deny'].indexOf(decision);
  const strongestLast = violations.toSorted((a, b) => force(a) - force(b));
  return [...new Map(strongestLast.map((each) => [each.finding.id, each])).values()];
}

const followsValues = ({ rules }: Policy): boolean => rules.some(({ observed }) => observed);

const isEnforced = (rule: Rule): boolean => decisionOf(rule) !== null;

function isEnforcedFromHistory(rule: Rule): boolean {
  return isEnforced(rule) && !kindOf(rule).stateless;
}

export function needsHistory({ rules }: Policy): boolean {
  return rules.some(isEnforcedFromHistory);
}

export function needsRoles({ rules }: Policy): boolean {
  const namesRoles = ({ kind, roles, exceptions = [] }: Rule): boolean =>
    kind === 'forbidden_link' || roles !== undefined || exceptions.some((each) => each.roles);
  return rules.some((rule) => isEnforced(rule) && namesRoles(rule));
}

/** The enforced rules whose verdict on the view's latest event rests on earlier ones. */
function restingOnHistory({ rules }: Policy, view: RunView, event: Event): Rule[] {
  const instance = view.instances.get(event.agent);
  if (!instance?.node || event.copied) return [];
  const action = event.kind === 'call' ? view.actionOf(event) : undefined;
  const link = view.links.findLast((each) => each.event === event) ?? null;
  const things = [
    roleOf(instance),
    ...(action ? callThings(action) : []),
    ...(link ? [receiverOf(link)] : []),
  ];
  return rules.filter(
    (rule) =>
      isEnforcedFromHistory(rule) &&
      (kindOf(rule).restsOnHistory?.({ instance, link, things }, rule) ?? true) &&
      judgeOf(rule, 0).covers(instance),
  );
}

/** Whether failing to save this step would lose something that a rule needs later. For most calls it would not. */
export function leavesGap(before: RunState, { events, state: after }: Verdict): boolean {
  const learned = ({ evaluation: saved }: RunState): string =>
    JSON.stringify([saved?.influence.arrivals ?? [], saved?.rules.flatMap(([, { counts }]) => counts) ?? []]);
  const isRemembered = (event: Event): boolean =>
    event.kind === 'link' || (event.kind === 'result' && Boolean(event.marks?.seen || event.marks?.words));
  return events.some(isRemembered) || learned(before) !== learned(after);
}

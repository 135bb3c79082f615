import { Tracer } from '../../parsers/link/tracer.js';
import { evaluate, type Setting } from '../../policy/evaluator.js';
import { judgeOf, type Violation } from '../../policy/judge.js';
import { kindOf } from '../../policy/kinds.js';
import type { Policy, Rule } from '../../policy/policy.js';
import { callThings, receiverOf, roleOf } from '../../policy/things.js';
import type { RunView } from '../../src/graph/view.js';
import type { Event } from '../../src/trace/events.js';
import { isSameCall, Ledger } from './ledger.js';
import type { RunState } from './run-file.js';
import type { PayloadWorkspaces, SavedWorkspaces } from './workspaces.js';

/** The state is read and written at each call, and this is 3 MB of it. */
const MOST_MARKS = 400_000;

export interface Step {
  /** What the payload says, after the calls that left these workspaces. */
  read(
    saved: SavedWorkspaces | undefined,
    marks: boolean,
  ): { events: Event[]; workspaces: PayloadWorkspaces };
  /** The payload comes before its call, and not after it. */
  isGate: boolean;
  /** The payload is about a call that another hook may have announced. */
  mayRepeat: boolean;
  enforce: boolean;
  /** The state may lack some of the run's earlier payloads. */
  hasGap?: boolean;
}

export interface Verdict {
  state: RunState;
  /** What was new in the payload. */
  events: Event[];
  /** Excepted ones are left out. */
  violations: Violation[];
  /** Those for which the call is denied. */
  blocking: Violation[];
  /** The rules that a gap in the state leaves open. */
  undecided: Rule[];
}

/** Takes a run one payload further. */
export function advance(before: RunState, step: Step, policy: Policy, setting: Setting): Verdict {
  const { events: said, workspaces } = step.read(before.workspaces, followsValues(policy));
  const events = newEvents(before, said, step);
  const tried = play(before, events, policy, setting, step.hasGap);
  const { violations } = tried;
  const mayStop = step.isGate && events.some(({ kind }) => kind === 'call');
  const undecided = mayStop ? tried.undecided : [];
  // What a state with a gap shows did happen, but a gate that it does not show may have run.
  const isCertain = ({ rule }: Violation): boolean =>
    rule.severity === 'critical' && !(rule.kind === 'must_pass_through' && undecided.includes(rule));
  // What a sub-agent breaks by having been started is logged, but denying its call would not undo it.
  const stoppable = violations.filter((each) => isCertain(each) && !tried.byStart.has(each));
  const blocking = step.enforce && mayStop ? stoppable : [];
  if (blocking.length === 0) {
    const state = { ...tried.state, workspaces: workspaces.save(events) };
    return { state, events, violations, blocking, undecided };
  }
  // A denied call never happens: it brings nothing in, starts no sub-agent and passes no gate.
  const starts = events.filter(({ kind }) => kind === 'start');
  return { state: play(before, starts, policy, setting).state, events, violations, blocking, undecided: [] };
}

/** A result comes with its call again. If that is news, it is too late to judge, and only carries influence. */
function newEvents({ ledger }: RunState, events: Event[], { isGate, mayRepeat }: Step): Event[] {
  if (isGate && !mayRepeat) return events;
  const isKnown = events.some(
    (event) => event.kind === 'call' && ledger.open.some((call) => isSameCall(call, event)),
  );
  return events.flatMap((event) => {
    if (event.kind !== 'call' && event.kind !== 'link') return event;
    return isKnown ? [] : { ...event, copied: !isGate };
  });
}

function play(
  before: RunState,
  events: Event[],
  policy: Policy,
  setting: Setting,
  hasGap = false,
): Omit<Verdict, 'blocking' | 'events'> & { byStart: Set<Violation> } {
  const ledger = new Ledger(before.ledger);
  // Set at once, so that nothing is assumed of the call that comes with a first result.
  ledger.hearsResults ||= events.some(({ kind }) => kind === 'result');
  const evaluation = evaluate(policy, setting, before.evaluation);
  const tracer = followsValues(policy) ? new Tracer(before.values, MOST_MARKS) : undefined;
  const undecided: Rule[] = [];
  const byStart = new Set<Violation>();
  const found = events
    .flatMap((event) => ledger.complete(event))
    .map((event) => tracer?.take(event) ?? event)
    .flatMap((event) => {
      const broken = evaluation.observe(event);
      const isImplied = event.kind === 'link' && !events.some(({ kind }) => kind === 'link');
      if (isImplied) for (const each of broken) byStart.add(each);
      else if (hasGap) undecided.push(...restingOnHistory(policy, evaluation.view, event));
      return broken;
    })
    .filter(({ exception }) => !exception);
  // Two rules can give one finding, and the one that denies must not be lost to one that only warns.
  const enforcedLast = found.toSorted((a, b) => Number(isEnforced(a.rule)) - Number(isEnforced(b.rule)));
  const violations = [...new Map(enforcedLast.map((each) => [each.finding.id, each])).values()];
  const state = { ...before, ...ledger.save(evaluation.save()), values: tracer?.save() };
  return { state, violations, undecided, byStart };
}

const followsValues = ({ rules }: Policy): boolean => rules.some(({ observed }) => observed);

const isEnforced = ({ severity }: Rule): boolean => severity === 'critical';

function isEnforcedFromHistory(rule: Rule): boolean {
  const { stateless, unenforceable } = kindOf(rule);
  return isEnforced(rule) && !stateless && !unenforceable;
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

/** Whether a rule would later miss the step between two states. Most calls change nothing that one looks at. */
export function leavesGap(before: RunState, { events, state: after }: Verdict): boolean {
  const learned = ({ evaluation: saved }: RunState): string =>
    JSON.stringify([saved?.influence.arrivals ?? [], saved?.rules.flatMap(([, { counts }]) => counts) ?? []]);
  const isRemembered = (event: Event): boolean =>
    event.kind === 'link' || (event.kind === 'result' && Boolean(event.marks?.seen || event.marks?.words));
  return events.some(isRemembered) || learned(before) !== learned(after);
}

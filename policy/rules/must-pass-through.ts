import { callKey, type Event, type Outcome } from '../../src/trace/events.js';
import { locationOf } from '../../src/trace/finding.js';
import {
  type Breach,
  type Kind,
  namesOf,
  needsOf,
  type RuleStep,
  reachesTarget,
  type Situation,
} from '../kind.js';
import { ARROW, NODES, NODES_OR_CAPABILITIES, pairs, type Selector } from '../selector.js';
import { calledTool, callThings, receiverOf, roleOf, type Thing, thingId } from '../things.js';

const BEGUN = 1;
const FINISHED = 2;

/** Goes by order, not by paths: `supervisor -> approval -> supervisor -> sender` has no dominator. */
export const mustPassThrough: Kind = {
  takes: 'gated',
  severity: 'critical',
  about: 'role',
  restsOnHistory: reachesTarget,
  create(rule) {
    const texts = namesOf(rule).flatMap((name) => rule.through?.map((gate) => gate + ARROW + name) ?? name);
    const gated = pairs(texts, NODES, NODES_OR_CAPABILITIES);
    function breaches(
      actor: Thing,
      end: Thing,
      subject: Thing[],
      event: Event,
      { memory }: Situation,
    ): Breach[] {
      return gated
        .filter(({ from, to }) => subject.some(to.matches) && !memory.counts.has(from.text))
        .filter(
          ({ from }) => !from.matches(actor) && !(end.kind === 'tool' ? subject : [end]).some(from.matches),
        )
        .map(({ from }) => ({
          cause: [from.text, thingId(end)],
          message: `${end.kind === 'tool' ? `${actor.name} called ${end.name}` : `${end.name} was reached`} before ${from.glob} had run.`,
          hint: `Have ${from.glob} run first, or give the rule an exception.`,
          evidence: { nodes: [...new Set([thingId(actor), thingId(end)])], locations: [locationOf(event)] },
          actor,
          subject,
        }));
    }
    return {
      needs: needsOf(gated.flatMap(({ from, to }) => (from.kinds.includes('agent') ? [to] : [from, to]))),
      names: gated.flatMap(({ from, to }) => [from, to]),
      note(step, situation) {
        for (const { from } of gated) {
          noteAnswer(from, step, situation);
          if (from.matches(roleOf(step.instance))) noteProgress(from, step, situation);
        }
      },
      onCall: (action, situation) =>
        breaches(
          roleOf(action.instance),
          { kind: 'tool', name: action.event.tool },
          callThings(action),
          action.event,
          situation,
        ),
      onLink: (link, situation) =>
        breaches(roleOf(link.sender), receiverOf(link), [receiverOf(link)], link.event, situation),
      onEvent({ event, instance }, situation) {
        const role = roleOf(instance);
        return event.kind === 'start' || instance.starter
          ? []
          : breaches(role, role, [role], event, situation);
      },
    };
  },
};

const wentWrong = (outcome: Outcome): boolean => outcome !== 'ok' && outcome !== 'unknown';

/** A gate that is a tool or a sub-agent has run once it has answered. */
function noteAnswer(
  gate: Selector,
  { event, action, link }: RuleStep,
  { run, memory: { counts } }: Situation,
): void {
  const awaited = (call: string | null): string => callKey(gate.text, callKey(event.agent, call ?? ''));
  const isCalled = event.kind === 'call' && action !== null && calledTool(action).some(gate.matches);
  const isDelegatedTo = link?.event.link === 'delegates' && gate.matches(receiverOf(link));
  if (action && (isCalled || isDelegatedTo)) {
    counts.set(run.missing.includes('results') ? gate.text : awaited(action.event.call), FINISHED);
  }
  const isAnswer = event.kind === 'return' || (event.kind === 'result' && !event.background);
  if (!isAnswer || !counts.delete(awaited(event.call))) return;
  if (event.kind === 'return' || !wentWrong(event.outcome)) counts.set(gate.text, FINISHED);
}

/** Not every format shows an agent or step of a workflow ending, so it has run once it acts, unless it then fails. */
function noteProgress(
  { text }: Selector,
  { event, instance }: RuleStep,
  { memory: { counts } }: Situation,
): void {
  if (event.kind === 'start' || counts.get(text) === FINISHED) return;
  if (event.kind === 'end' && wentWrong(event.outcome)) counts.delete(text);
  else if (event.kind === 'end' || (event.kind === 'link' && event.link === 'handoff'))
    counts.set(text, FINISHED);
  else if (!instance.parent) counts.set(text, BEGUN);
}

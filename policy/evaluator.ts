/** The hook loads this for every tool call, so nothing here may import zod, yaml or graphology. */

import type { Classifier } from '../src/graph/classify.js';
import { type Action, RunView, type SavedView } from '../src/graph/view.js';
import { Influence, type SavedInfluence } from '../src/scan/influence.js';
import type { Event } from '../src/trace/events.js';
import type { RunInfo } from '../src/trace/run.js';
import { type Judge, judgeOf, type Violation } from './judge.js';
import type { RuleMemory, RuleStep, Situation } from './kind.js';
import { type Policy, type Rule, ruleText } from './policy.js';
import { callThings, roleOf, type Thing } from './things.js';

/** A run so far, as JSON data. It grows with the run's agents, not with its calls. */
export interface SavedEvaluation {
  view: SavedView;
  influence: SavedInfluence;
  /** By the rule's text, so that an edit of the policy during a run leaves the other rules their memory. */
  rules: [rule: string, memory: Omit<RuleMemory, 'counts'> & { counts: [string, number][] }][];
}

export interface Evaluation {
  readonly view: RunView;
  /**
   * Takes the run's next event, and returns each rule that it breaks. A call is judged before its result is
   * known. An agent's `start` comes before its other events, and a delegating call is followed by its `link`.
   */
  observe(event: Event): Violation[];
  /** The enforced rules that a call, once observed, neither breaks nor is known to keep. */
  questionsAbout(event: Event): Violation[];
  /** What only the end of a run can show: a tool never called, and the final count against each limit. */
  finish(): Violation[];
  /** Why this run's trace cannot answer a rule; null if it can. */
  doubtAbout(rule: Rule): string | null;
  save(): SavedEvaluation;
}

export interface Setting {
  run: RunInfo;
  classifier: Classifier;
  /** Epoch milliseconds, against which exceptions expire. */
  now: number;
}

/** Evaluates a policy over one run, event by event, from its start or from where `saved` left off. */
export function evaluate(policy: Policy, setting: Setting, saved?: SavedEvaluation): Evaluation {
  const judges = policy.rules.map((rule) => judgeOf(rule, setting.now));
  return evaluateWith(judges, setting, saved);
}

/** For many runs, which can share their judges. */
export function evaluateWith(
  judges: readonly Judge[],
  { run, classifier }: Omit<Setting, 'now'>,
  saved?: SavedEvaluation,
): Evaluation {
  const view = new RunView(run, classifier);
  const influence = influenceFor(view, judges);
  const followsFlows = judges.some(({ check }) => check.labels);
  if (saved) influence.restore(saved.influence, view.restore(saved.view));
  const remembered = new Map(saved?.rules);
  const cases = judges.map((judge) => {
    const { counts = [], at = null, doubt = null } = remembered.get(keyOf(judge.rule)) ?? {};
    return {
      judge,
      situation: {
        run,
        classifier: judge.classifierFor(classifier),
        influence,
        memory: { counts: new Map(counts), at, doubt },
      },
    };
  });
  return {
    view,
    observe(event) {
      const before = view.spent;
      view.add(event);
      const spent = view.spent - before;
      if (followsFlows) influence.observe(event);
      const instance = view.instances.get(event.agent);
      if (!instance) return [];
      const last = view.links.at(-1);
      const link = last?.event === event ? last : null;
      const action = link?.action ?? view.actionOf(event) ?? null;
      return cases.flatMap(({ judge, situation }) =>
        judgeStep(
          judge,
          { event, instance, action, link, spent, inScope: judge.covers(instance) },
          situation,
        ),
      );
    },
    questionsAbout(event) {
      const action = event.kind === 'call' && !event.copied && view.actionOf(event);
      return action ? judges.flatMap((judge) => judge.questions(action, view)) : [];
    },
    finish: () =>
      cases.flatMap(({ judge, situation }) =>
        judge.violations(judge.check.atEnd?.(situation) ?? [], [run.id], null),
      ),
    doubtAbout(rule) {
      const found = cases.find(({ judge }) => judge.rule === rule);
      const lacking = found?.judge.check.needs.find((aspect) => run.missing.includes(aspect));
      return lacking ? `the trace records no ${lacking}` : (found?.situation.memory.doubt ?? null);
    },
    save() {
      const { saved: followed, held } = influence.save();
      return {
        view: view.save(held),
        influence: followed,
        rules: cases.map(({ judge, situation: { memory } }) => [
          keyOf(judge.rule),
          { ...memory, counts: [...memory.counts] },
        ]),
      };
    },
  };
}

const keyOf = (rule: Rule): string => [rule.owner ?? [], ruleText(rule)].flat().join(' ');

function influenceFor(view: RunView, judges: readonly Judge[]): Influence {
  const labelsOf = (things: Thing[]): string[] => judges.flatMap(({ check }) => check.labels?.(things) ?? []);
  // A failed shell command may still have printed something. Any other failed call brought nothing in.
  const isEmpty = ({ outcome, event }: Action): boolean => outcome === 'failed' && !event.shell;
  return new Influence(view, {
    ofResult: (action) =>
      isEmpty(action)
        ? []
        : judges.flatMap(({ check, see }) => check.labels?.(callThings(see(action, view))) ?? []),
    ofInstance: (instance) => (instance.node ? labelsOf([roleOf(instance)]) : []),
  });
}

function judgeStep({ check, violations, see }: Judge, step: RuleStep, situation: Situation): Violation[] {
  const { event, instance, action, link, inScope } = step;
  check.note?.(step, situation);
  // A client's own helper is no agent to count or link, but its calls are as real as any.
  if (event.copied || !inScope || (!instance.node && event.kind !== 'call')) return [];
  const breaches = [
    ...((event.kind === 'call' && action && check.onCall?.(see(action, situation), situation)) || []),
    ...((link && check.onLink?.(link, situation)) || []),
    ...(check.onEvent?.(step, situation) ?? []),
  ];
  return violations(breaches, [situation.run.id], action);
}

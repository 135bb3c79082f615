import { LRUCache } from 'lru-cache';
import { evaluate } from '../../policy/evaluator.js';
import type { Violation } from '../../policy/judge.js';
import type { Policy } from '../../policy/policy.js';
import type { Classifier } from '../../src/graph/classify.js';
import { callKey, type Event } from '../../src/trace/events.js';
import type { Finding } from '../../src/trace/finding.js';
import type { RunCheckFactory } from './pipeline-run.js';

const REMEMBERED = 256;

export function policyCheck(policy: Policy, classifier: Classifier): RunCheckFactory {
  return (run) => {
    let evaluation = evaluate(policy, { run, classifier, now: Date.now() });
    /** By call: findings that stand unless that call turns out to be refused. */
    const undecided = new LRUCache<string, Finding[]>({ maxSize: REMEMBERED, sizeCalculation: () => 1 });

    function standing({ rule, finding, exception, action }: Violation): Finding[] {
      if (exception) return [];
      if (!rule.ignoreRefused || !action || run.missing.includes('results')) return [finding];
      if (action.result) return action.outcome === 'refused' ? [] : [finding];
      const key = callKey(action.event.agent, action.event.call);
      undecided.set(key, [...(undecided.get(key) ?? []), finding]);
      return [];
    }

    function decidedBy(event: Event): Finding[] {
      if (event.kind !== 'result') return [];
      const key = callKey(event.agent, event.call);
      const findings = undecided.get(key) ?? [];
      undecided.delete(key);
      return event.outcome === 'refused' ? [] : findings;
    }

    return {
      observe(events) {
        const decided = events.flatMap(decidedBy);
        const broken = events.flatMap((event) => {
          const violations = evaluation.observe(event);
          return violations.filter(({ provisional }) => !(provisional && startedNobody(event, events)));
        });
        return [...decided, ...broken.flatMap(standing)];
      },
      compact() {
        evaluation = evaluate(policy, { run, classifier, now: Date.now() }, evaluation.save());
      },
      finish: () => [...evaluation.finish().flatMap(standing), ...[...undecided.values()].reverse().flat()],
    };
  };
}

/** The linker passes such a delegation on together with its result, which takes it out of a rule's count again. */
function startedNobody(event: Event, events: readonly Event[]): boolean {
  if (event.kind !== 'link' || event.to !== null) return false;
  return events.some(
    (each) =>
      each.kind === 'result' &&
      each.agent === event.agent &&
      each.call === event.call &&
      (each.outcome === 'failed' || each.outcome === 'refused'),
  );
}

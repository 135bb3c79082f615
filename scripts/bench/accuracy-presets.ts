/** How often the shipped policies would have stopped a real call. */

import { parsePolicy } from '../../policy/load.js';
import { decisionOf, ruleTitle } from '../../policy/policy.js';
import { createRunJudge } from '../../policy/verdict.js';
import type { RunView } from '../../src/graph/view.js';
import type { Sought } from '../../src/trace/patterns.js';

/** The presets look at modes and uploads, and have no pattern. */
export const FOR_PRESETS: Sought = { patterns: [], roots: [], home: '/' };

export function presetCost(name: string, views: readonly RunView[]) {
  const { policy } = parsePolicy(`extends: ${name}`, 'policy.yaml');
  const verdicts = views.map(createRunJudge(policy, 0));
  const sum = (counts: number[]): number => counts.reduce((a, b) => a + b, 0);
  return {
    asked: sum(verdicts.map(({ calls }) => calls.asked)),
    denied: sum(verdicts.map(({ calls }) => calls.denied)),
    runs: verdicts.filter(({ calls }) => calls.asked + calls.denied > 0).length,
    rules: policy.rules.map(
      (rule, at) =>
        `${ruleTitle(rule)} (${decisionOf(rule)}) ${sum(verdicts.map(({ rules }) => rules[at]?.stops ?? 0))}`,
    ),
  };
}

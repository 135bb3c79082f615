/** The calls that had an effect, or tried to: a line for each effect, and a warning for each role's grave ones. */

import { grant } from '../baseline/grant.js';
import { nodeId, nodeName } from '../graph/nodes.js';
import { onlyTried, tookPlace } from '../graph/reach.js';
import { type RunView, topAgentOf } from '../graph/view.js';
import { type Effect, effectPhrase, isCriticalEffect, sortEffects } from '../trace/effects.js';
import type { Outcome } from '../trace/events.js';
import { type Finding, findingId, type Location, locationOf } from '../trace/finding.js';
import { groupBy } from '../trace/group-by.js';
import { sortedUnique, without } from '../trace/names.js';
import { counted, figure, listed, withTried } from '../trace/wording.js';
import type { Highlight } from './result.js';
import type { Standing } from './standing.js';

/** A call with two effects stands twice. */
export interface EffectCall {
  run: string;
  effect: Effect;
  /** The id of its role, also in a graph of instances. */
  role: string;
  tool: string;
  /** Those of its agent and its tool, where they have one. */
  nodes: string[];
  outcome: Outcome;
  location: Location;
}

export function effectCallsOf(view: RunView): EffectCall[] {
  const top = topAgentOf(view);
  return view.actions.flatMap(({ instance, node, event, callClass, outcome }) =>
    callClass.effects.map((effect) => ({
      run: view.run.id,
      effect,
      role: instance.type === 'helper' ? top : nodeId(instance.type, instance.role),
      tool: event.tool,
      nodes: [instance.node, node].filter((id) => id !== null),
      outcome,
      location: locationOf(event),
    })),
  );
}

/** What a baseline has judged is either fine or reported as drift. */
export function effectFindings(calls: readonly EffectCall[], standing: Standing): Finding[] {
  const open = calls.filter(
    (call) =>
      tookPlace(call) &&
      isCriticalEffect(call.effect) &&
      standing.of(grant('effect', call.role, call.effect)) === null,
  );
  return [...groupBy(open, ({ role, effect }) => `${role}\0${effect}`).values()].map((same): Finding => {
    const [{ role, effect }] = same;
    const id = findingId('risky_effect', role, effect);
    const tried = same.filter(onlyTried).length;
    const tools = listed(sortedUnique(same.map(({ tool }) => tool)), 3);
    const count = `${counted(same.length, 'call')} with ${tools}`;
    const message =
      tried === same.length
        ? `${nodeName(role)} ${effectPhrase(effect, true)}, in ${count} that failed or ${tried === 1 ? 'was' : 'were'} cancelled. Part of it may still have happened.`
        : `${nodeName(role)} ${effectPhrase(effect)}, in ${withTried(count, tried)}.`;
    return {
      id,
      rule: 'risky_effect',
      severity: 'warning',
      message,
      runs: sortedUnique(same.map((call) => call.run)),
      evidence: {
        nodes: [...new Set(same.flatMap(({ nodes }) => nodes))],
        locations: same.map(({ location }) => location),
        details: { effect, calls: same.length, ...(tried > 0 && { tried }) },
      },
      hint: `If it was meant, learn it into a baseline. See the calls: agent-certify show ${id}`,
    };
  });
}

/** Worst first, and what was only refused after what took place. What a baseline permits is no news, and has no line. */
export function effectHighlights(
  calls: readonly EffectCall[],
  allRuns: number,
  standing: Standing,
): Highlight[] {
  const byEffect = groupBy(
    calls.filter(({ role, effect }) => standing.of(grant('effect', role, effect)) !== 'permitted'),
    ({ effect }) => effect,
  );
  const isRefused = (effect: Effect): number => Number(!byEffect.get(effect)?.some(tookPlace));
  return sortEffects(byEffect.keys())
    .sort((a, b) => isRefused(a) - isRefused(b))
    .map((effect) => {
      const same = byEffect.get(effect) ?? [];
      return {
        kind: 'effect',
        effect,
        message: account(effect, same, allRuns),
        nodes: sortedUnique(same.flatMap(({ nodes }) => nodes)),
        hint: `agent-certify show ${effect}`,
      };
    });
}

/** Such as "main wrote outside the project, and Plan tried to: 9 calls in 2 runs (1 failed, 2 refused)." */
function account(effect: Effect, calls: readonly EffectCall[], allRuns: number): string {
  const rolesOf = (some: readonly EffectCall[]): string[] =>
    sortedUnique(some.map(({ role }) => nodeName(role)));
  const doers = rolesOf(calls.filter((call) => !onlyTried(call)));
  const triers = without(rolesOf(calls), doers);
  const deed =
    doers.length === 0
      ? `${listed(triers, 3)} ${effectPhrase(effect, true)}`
      : `${listed(doers, 3)} ${effectPhrase(effect)}${triers.length > 0 ? `, and ${listed(triers, 3)} tried to` : ''}`;
  const runs = allRuns > 1 ? ` in ${counted(new Set(calls.map(({ run }) => run)).size, 'run')}` : '';
  const outcomes = (['failed', 'cancelled', 'refused'] as const).flatMap((wanted) => {
    const count = calls.filter(({ outcome }) => outcome === wanted).length;
    if (count === 0) return [];
    return count === calls.length ? wanted : `${figure(count)} ${wanted}`;
  });
  return `${deed}: ${counted(calls.length, 'call')}${runs}${outcomes.length > 0 ? ` (${outcomes.join(', ')})` : ''}.`;
}

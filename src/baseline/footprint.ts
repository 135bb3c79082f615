/** All that a baseline or certificate needs of one run, as plain data. It depends on no other run and on no baseline. */

import { isHumanGate } from '../graph/gates.js';
import { buildGraph } from '../graph/graph.js';
import type { Instance, RunView } from '../graph/view.js';
import { USER } from '../trace/events.js';
import { groupBy } from '../trace/group-by.js';
import { sortedUnique } from '../trace/names.js';
import type { Aspect, RunInfo } from '../trace/run.js';
import { type Access, AccessReader } from './access.js';
import { habitualRecipients, recipientsIn } from './flows.js';
import { type Grant, grant, isUnresolvedHost, sortGrants } from './grant.js';
import { grantsOf, type Parts, type PermittedSet, partsOf, setOf } from './permitted.js';
import { type RunSize, sizeOf } from './volume.js';

export interface Footprint {
  run: RunInfo;
  /** In order, each at its first showing. */
  accesses: Access[];
  /** The least that permits the run. */
  used: PermittedSet;
  /** Whom its calls were addressed to. */
  recipients: Grant[];
  size: RunSize;
  /** Those of its graph. */
  edges: { source: string; target: string }[];
  /** The trace says which tools some agent was offered. */
  recordsOffers: boolean;
}

export function footprintOf(view: RunView): Footprint {
  const alike = groupBy(new AccessReader(view).take(true), (access) =>
    JSON.stringify({ ...access, location: null, source: null }),
  );
  const accesses = [...alike.values()].map(([first]) => first);
  const instances = [...view.instances.values()];
  return {
    run: view.run,
    accesses,
    used: usedBy(instances, accesses),
    recipients: recipientsIn(view),
    size: sizeOf(view),
    edges: buildGraph([view]).mapEdges((_edge, _data, source, target) => ({ source, target })),
    recordsOffers: instances.some(({ offered }) => offered !== null),
  };
}

function usedBy(instances: readonly Instance[], accesses: readonly Access[]): PermittedSet {
  const entries = instances.flatMap(({ node, starter, first }) =>
    node && !starter && !first.copied ? [grant('link', USER, node)] : [],
  );
  return setOf([
    {
      grants: [...entries, ...accesses.flatMap(({ grants }) => grants)],
      tools: accesses.flatMap(({ tool }) => tool ?? []),
      passed: accesses.flatMap(({ role, passed }): Parts['passed'] =>
        role && passed ? [[role, passed.gates, passed.list]] : [],
      ),
      offering: instances.flatMap(({ node, offered }) => (node && offered ? [node] : [])),
    },
  ]);
}

/** The least that permits all of these runs. */
export function learnPermitted(runs: readonly Footprint[]): PermittedSet {
  // Of many runs, those that used the same share one set.
  const sets = new Set(runs.map(({ used }) => used));
  return setOf([...Array.from(sets, partsOf), { grants: habitualRecipients(runs) }]);
}

/** The destinations of these runs that learning leaves to a person. */
export function unresolvedIn(runs: readonly Footprint[]): Grant[] {
  return sortGrants(
    [...new Set(runs.map(({ used }) => used))].flatMap((used) => grantsOf(used).filter(isUnresolvedHost)),
  );
}

/** Whether a role acts that has to wait for a person, in a trace that would not show it. */
export function hidesHumanGate({ roles }: PermittedSet, { accesses }: Footprint): boolean {
  const waiting = roles.filter(({ gates, unknownGates }) =>
    [...(gates ?? []), ...(unknownGates ?? [])].some(isHumanGate),
  );
  return accesses.some(
    ({ role, passed }) => passed?.showsAnswers === false && waiting.some(({ id }) => id === role),
  );
}

/** What any of the runs cannot tell. */
export function missingFrom(runs: readonly Footprint[]): Aspect[] {
  return sortedUnique(runs.flatMap(({ run }) => run.missing));
}

/** The signs by which a sub-agent is known as the child of one delegation. */

import {
  callKey,
  type LinkEvent,
  type ResultEvent,
  type StartEvent,
  UNNAMED_ROLE,
} from '../../src/trace/events.js';
import { groupBy } from '../../src/trace/group-by.js';

export type DelegationResult = Pick<ResultEvent, 'outcome' | 'child' | 'background'>;

export interface Delegation {
  link: LinkEvent;
  /** The result of its call. */
  answer: DelegationResult | null;
  /** In a live run: not yet reached, held back until its child is known, or passed on and so counted. */
  state: 'new' | 'held' | 'sent';
}

/** A child and a delegation fit if both have the same key. Null is no key. */
interface Sign {
  ofChild(start: StartEvent): string | null;
  ofLink(link: LinkEvent): string | null;
  /** The sign is reliable enough to match even a call that failed or was refused. */
  proves?: true;
}

const OWN_SIGNS: Sign[] = [
  { ofChild: ({ call }) => call, ofLink: ({ call }) => call, proves: true },
  { ofChild: ({ brief }) => brief, ofLink: ({ brief }) => brief, proves: true },
  { ofChild: ({ name }) => name, ofLink: ({ name }) => name },
];

const isGuessable = ({ call, parent }: StartEvent): boolean => call === null && parent !== null;

const GUESSES: Sign[] = [
  {
    ofChild: (start) => (isGuessable(start) ? callKey(start.parent ?? '', start.role) : null),
    ofLink: ({ agent, role }) => role && callKey(agent, role),
  },
  {
    ofChild: (start) => (isGuessable(start) && start.role === UNNAMED_ROLE ? start.parent : null),
    ofLink: ({ agent }) => agent,
  },
  // A hook payload does not say who started a nested sub-agent, and a model may spell a role in another case.
  {
    ofChild: (start) => (isGuessable(start) ? start.role.toLowerCase() : null),
    ofLink: ({ role }) => role?.toLowerCase() ?? null,
  },
];

export function isTurnedDown({ answer }: Delegation): boolean {
  return answer !== null && answer.outcome !== 'ok' && answer.outcome !== 'unknown';
}

/**
 * Finds the child of each delegation, by the surest sign first: the call's result names an agent that was seen, the
 * child names the call, its task text or its name is the same, the result names any agent, and at last its parent
 * or its role fits.
 */
export function matchChildren(
  delegations: readonly Delegation[],
  starts: readonly StartEvent[],
  isSeen: (agent: string) => boolean,
): Map<Delegation, string> {
  const children = new Map<Delegation, string>();
  const likeliestFirst = delegations.toSorted((a, b) => doubtAbout(a) - doubtAbout(b));

  function takeNamed(counts: (child: string) => boolean): void {
    for (const each of delegations) {
      const child = each.answer?.child;
      if (child && !children.has(each) && counts(child)) children.set(each, child);
    }
  }

  function takeFitting(sign: Sign): void {
    const taken = new Set(children.values());
    const free = starts.filter(({ agent, type }) => type !== 'helper' && !taken.has(agent));
    const candidates = groupBy(free, sign.ofChild);
    for (const each of likeliestFirst) {
      const key = children.has(each) ? null : keyOf(each, sign);
      const child = key === null ? undefined : candidates.get(key)?.shift();
      if (child) children.set(each, child.agent);
    }
  }

  takeNamed(isSeen);
  OWN_SIGNS.forEach(takeFitting);
  takeNamed(() => true);
  GUESSES.forEach(takeFitting);
  return children;
}

/** The delegations that could have started this child: those that fit by its own signs, or else by any guess. */
export function fittingDelegations(delegations: readonly Delegation[], start: StartEvent): Delegation[] {
  const fitting = (signs: Sign[]): Delegation[] =>
    delegations.filter((each) =>
      signs.some((sign) => sign.ofChild(start) !== null && sign.ofChild(start) === keyOf(each, sign)),
    );
  const sure = fitting(OWN_SIGNS);
  return sure.length > 0 ? sure : fitting(GUESSES);
}

function keyOf(delegation: Delegation, { ofLink, proves }: Sign): string | null {
  return proves || !isTurnedDown(delegation) ? ofLink(delegation.link) : null;
}

/**
 * Orders delegations for matching, lowest first. Last is a call that was turned down: it may have started nobody,
 * though its retry has the same text. Before it comes one whose result names a child that no file holds, and before
 * that, in a live run, one that was already answered and passed on.
 */
function doubtAbout(delegation: Delegation): number {
  const { answer, state } = delegation;
  if (isTurnedDown(delegation)) return 3;
  if (answer?.child) return 2;
  return answer && state === 'sent' ? 1 : 0;
}

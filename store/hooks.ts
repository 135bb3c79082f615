/** What the store and a fleet keep of the hook: its decisions, and how it stands in each project. Neither has content. */

import type { Store } from './store.js';

export const HOOK_DECISIONS = ['denied', 'asked', 'observed', 'unchecked'] as const;

/** One broken rule of one call, or one failure of the hook. */
export interface StoredDecision {
  /** The same however often the log is read. */
  id: string;
  time: number;
  decision: string;
  client: string | null;
  run: string | null;
  project: string | null;
  /** The rule's `id` or text. Release 0.1.0 logged only its kind. */
  rule: string | null;
  tool: string | null;
  finding: string | null;
  /** The error's code, where the hook could not check the call. */
  failure: string | null;
}

/** Best first. Only the first stops a call that breaks the policy. */
export const STANDINGS = {
  enforcing: 'enforcing',
  observing: 'only observing',
  partial: 'sees only some calls',
  no_policy: 'has no policy',
  failing: 'fails at every call',
  silent: 'missed a run',
  no_program: 'cannot start',
  switched_off: 'switched off',
  not_loaded: 'not loaded',
  not_installed: 'not installed',
};
export type HookStanding = keyof typeof STANDINGS;

export type HookMode = 'observe' | 'enforce' | 'fail-closed';

/** How one client's hook stands in one project. */
export interface HookState {
  client: string;
  /** Null for an entry of the whole machine, as it holds outside any project. */
  project: string | null;
  /** A `Standing`, of this release or a later one. */
  standing: string;
  scope: string | null;
  mode: string | null;
  /** A digest of the rules that hold there. */
  policy: string | null;
  /** When their files last changed. */
  policyChanged: number | null;
  lastRan: number | null;
}

/** A folder in which a client made calls, and the start of its latest such run. */
export interface ClientUse {
  client: string;
  folder: string;
  started: number;
}

/** The hook lies in a layer above the store, so a sync is handed this. */
export interface HookSource {
  /** Where its files lie. */
  folder: string;
  decisions(): StoredDecision[];
  states(uses: readonly ClientUse[]): Promise<HookState[]>;
}

/** False until a sync has upgraded a store of an earlier release. */
function hasHookTables(store: Store): boolean {
  return store.get("SELECT 1 FROM sqlite_master WHERE name = 'decision'") !== undefined;
}

export function storedDecisions(store: Store): StoredDecision[] {
  return hasHookTables(store) ? store.all('SELECT * FROM decision ORDER BY time, id') : [];
}

export function storedStates(store: Store): HookState[] {
  return hasHookTables(store) ? store.all('SELECT * FROM hook ORDER BY client, project') : [];
}

/** As a report words it. */
export function standingText(standing: string): string {
  return new Map(Object.entries(STANDINGS)).get(standing) ?? standing;
}

/** What a report gives as the reason for a decision. */
export function causeText({ rule, failure }: Pick<StoredDecision, 'rule' | 'failure'>): string {
  return rule ?? `the hook failed (${failure ?? 'cause unknown'})`;
}

/** Takes the hook's decisions and standing into the store, and out of it again. */

import { isInside } from '../../src/system/machine.js';
import { isInProject, type Project } from '../../src/system/project.js';
import { counted } from '../../src/trace/wording.js';
import {
  type ClientUse,
  type HookSource,
  type HookState,
  type StoredDecision,
  storedDecisions,
  storedStates,
} from '../hooks.js';
import { changeSetting, type Store } from '../store.js';
import { Forgotten } from './forgotten.js';

/** A project in which a client has not worked for this long is not reported on. */
const RECENT_MS = 30 * 86_400_000;

export interface HooksSynced {
  decisions: { added: number; total: number };
  /** Each is one client in one project. */
  hooks: { enforcing: number; total: number };
}

/** Decisions add up, and the standing is replaced. If the hook's files cannot be read, both stay as they were. */
export async function syncHooks(
  store: Store,
  source: HookSource,
  onFault: (path: string, error: unknown) => void,
): Promise<HooksSynced | null> {
  const now = Date.now();
  const uses = store.all<ClientUse>(
    `SELECT client, project AS folder, max(coalesce(start, 0)) AS started FROM run
     WHERE calls > 0 AND project IS NOT NULL AND "end" > ? GROUP BY client, project`,
    now - RECENT_MS,
  );
  let found: [StoredDecision[], HookState[]];
  try {
    found = [source.decisions(), await source.states(uses)];
  } catch (error) {
    onFault(source.folder, error);
    return null;
  }
  const forgotten = new Forgotten(store);
  const added = found[0]
    .filter(({ id, run }) => !forgotten.hasRecord(id) && !forgotten.hasSession(run))
    .filter(({ id }) => !store.get('SELECT 1 FROM decision WHERE id = ?', id));
  for (const decision of added) store.insert('decision', { ...decision });
  // A forgotten project comes back once its hook runs again, or a new run of it is stored.
  const states = found[1].filter(
    ({ client, project, lastRan }) =>
      !forgotten.hasRecord(client, project, lastRan) ||
      uses.some(({ folder }) => project !== null && isInside(project, folder)),
  );
  store.run('DELETE FROM hook');
  for (const state of states) store.insert('hook', { ...state });
  changeSetting(store, 'hooksChecked', String(now));
  const total = store.get<{ count: number }>('SELECT count(*) AS count FROM decision')?.count ?? 0;
  const enforcing = states.filter(({ standing }) => standing === 'enforcing').length;
  return { decisions: { added: added.length, total }, hooks: { enforcing, total: states.length } };
}

/** The filters of `store forget`. Null is one that was not given. */
export interface HookRemoval {
  ids: ReadonlySet<string> | null;
  project: Project | null;
  before: number | null;
}

/** Removes the decisions of the `forgottenRuns`, and the rows that meet every filter. Returns how many went. */
export function removeHookRows(
  store: Store,
  forgottenRuns: ReadonlySet<string>,
  { ids, project, before }: HookRemoval,
): { decisions: number; hooks: number } {
  const meets = (run: string | null, folder: string | null, time: number | null): boolean =>
    (ids ?? project ?? before) !== null &&
    (!ids || ids.has(run ?? '')) &&
    (!project || (folder !== null && isInProject(project, folder))) &&
    (before === null || (time ?? Infinity) < before);
  const decisions = storedDecisions(store).filter(
    ({ run, project, time }) => forgottenRuns.has(run ?? '') || meets(run, project, time),
  );
  const states = storedStates(store).filter(
    ({ project, lastRan }) => project && meets(null, project, lastRan),
  );
  if (decisions.length + states.length === 0) return { decisions: 0, hooks: 0 };

  const forgotten = new Forgotten(store);
  for (const { id } of decisions) {
    store.run('DELETE FROM decision WHERE id = ?', id);
    forgotten.addRecord(id);
  }
  for (const { client, project, lastRan } of states) {
    store.run('DELETE FROM hook WHERE client = ? AND project = ?', client, project);
    forgotten.addRecord(client, project, lastRan);
  }
  forgotten.save(store);
  changeSetting(store, 'erase', 'due');
  return { decisions: decisions.length, hooks: states.length };
}

export function hookRowLines({ decisions, hooks }: ReturnType<typeof removeHookRows>): string[] {
  return [
    ...(decisions > 0 ? [counted(decisions, 'hook decision')] : []),
    ...(hooks > 0 ? [`the status of ${counted(hooks, 'hook')}`] : []),
  ];
}

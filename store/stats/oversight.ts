/** Which machines are guarded, what their hooks decided, and where effects and flows happened. */

import { sum } from '../../src/health/statistics.js';
import { isInProject, type Project } from '../../src/system/project.js';
import { EFFECTS } from '../../src/trace/effects.js';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { groupBy } from '../../src/trace/group-by.js';
import { compareText } from '../../src/trace/names.js';
import { checkNarrowing } from '../../src/trace/narrowing.js';
import { type CallMark, MARKS } from '../figures.js';
import {
  HOOK_DECISIONS,
  type HookState,
  type StoredDecision,
  storedDecisions,
  storedStates,
} from '../hooks.js';
import type { StoredRun } from '../runs.js';
import type { StoreSelection } from '../select.js';
import { type Store, settingOf } from '../store.js';

/** `machine` is a machine's `id`, here and below. */
export interface DecisionGroup
  extends Pick<StoredDecision, 'decision' | 'client' | 'project' | 'rule' | 'tool' | 'failure'> {
  machine: string;
  times: number;
  last: number;
  /** The greatest id of a run that shows it. */
  example: string | null;
}

export interface Occurrence {
  name: string;
  project: string | null;
  machine: string;
  runs: number;
  calls: number;
  refused: number;
  example: string;
}

export interface MachineRow {
  /** Random, from the store's first push, and empty before that. */
  id: string;
  /** As `store push --machine` gave it. */
  name: string | null;
  /** When a sync last looked at its hooks. Null for a machine that has told nothing of them. */
  reported: number | null;
  /** `repository` is what other machines know the project by, where it has a remote. */
  hooks: (HookState & { repository?: string })[];
}

/** What a database answers, in any order. Sightings with the empty name count the runs that can tell. */
export interface OversightRows {
  machines: MachineRow[];
  decisions: DecisionGroup[];
  sightings: (Occurrence & { dimension: CallMark })[];
}

export interface MachineStatus extends Omit<MachineRow, 'hooks'> {
  /** It has a hook, and every one enforces. Null where nothing was reported. */
  enforcing: boolean | null;
  oldPolicy: boolean | null;
  hooks: (HookState & { oldPolicy: boolean })[];
}

export interface Oversight {
  /** Those that need attention first. */
  machines: MachineStatus[];
  decisions: DecisionGroup[];
  effects: Occurrence[];
  flows: Occurrence[];
  /** How many runs cannot tell theirs, because of their format or of the release that read them. */
  runsWithout: { effects: number; flows: number };
}

/** `expected`: the beginnings of the digests of the policies that are current. */
export function oversightFrom(rows: OversightRows, runs: number, expected: readonly string[]): Oversight {
  const isOld = oldPolicyTest(rows.machines, expected);
  const machines = rows.machines.map((machine): MachineStatus => {
    const hooks = machine.hooks.map(({ repository: _, ...hook }, at) => ({
      ...hook,
      oldPolicy: isOld(machine, at),
    }));
    const enforcing = hooks.length > 0 && hooks.every(({ standing }) => standing === 'enforcing');
    const isKnown = machine.reported !== null;
    return {
      ...machine,
      enforcing: isKnown ? enforcing : null,
      oldPolicy: isKnown ? hooks.some(({ oldPolicy }) => oldPolicy) : null,
      hooks,
    };
  });
  const all = (mark: CallMark): Occurrence[] =>
    rows.sightings.flatMap(({ dimension, ...sighting }) => (dimension === mark ? sighting : []));
  const named = (mark: CallMark): Occurrence[] =>
    all(mark)
      .filter(({ name }) => name !== '')
      .sort(
        (a, b) => rankIn(EFFECTS, a.name) - rankIn(EFFECTS, b.name) || b.calls - a.calls || byFields(a, b),
      );
  const without = (mark: CallMark): number =>
    runs - sum(all(mark).map((each) => (each.name === '' ? each.runs : 0)));
  return {
    machines: machines.sort(
      (a, b) =>
        concern(b) - concern(a) || compareText(a.name ?? a.id, b.name ?? b.id) || compareText(a.id, b.id),
    ),
    decisions: rows.decisions.toSorted(
      (a, b) =>
        rankIn(HOOK_DECISIONS, a.decision) - rankIn(HOOK_DECISIONS, b.decision) ||
        b.times - a.times ||
        byFields(a, b),
    ),
    effects: named('effect'),
    flows: named('flow'),
    runsWithout: { effects: without('effect'), flows: without('flow') },
  };
}

const rankIn = (order: readonly string[], name: string): number => order.indexOf(name);

function concern({ enforcing, oldPolicy }: MachineStatus): number {
  return enforcing === false ? 3 : oldPolicy ? 2 : enforcing === null ? 1 : 0;
}

/** Settles ties in the same way for every database. */
function byFields(a: object, b: object): number {
  const text = (row: object): string => JSON.stringify(row, Object.keys(row).sort());
  return compareText(text(a), text(b));
}

/**
 * With nothing expected, a policy is old when another machine has a later one for the same project. A file's time is
 * that of its checkout, so a policy dates from the first machine that had it.
 */
function oldPolicyTest(
  machines: readonly MachineRow[],
  expected: readonly string[],
): (machine: MachineRow, hook: number) => boolean {
  const placeOf = ({ repository, project }: MachineRow['hooks'][number]): string | null =>
    repository || project;
  const held = machines.flatMap(({ id, hooks }) =>
    hooks.flatMap((hook) => (hook.policy ? { ...hook, id } : [])),
  );
  const places = groupBy(held, placeOf);
  const dates = new Map<string, number>();
  for (const hook of held) {
    const key = `${hook.policy} ${placeOf(hook)}`;
    dates.set(key, Math.min(dates.get(key) ?? Infinity, hook.policyChanged ?? Infinity));
  }
  const dateOf = (hook: MachineRow['hooks'][number]): number =>
    dates.get(`${hook.policy} ${placeOf(hook)}`) ?? 0;
  return ({ id, hooks }, at) => {
    const hook = hooks[at];
    if (!hook?.policy) return false;
    if (expected.length > 0) return !expected.some((start) => hook.policy?.startsWith(start));
    return (places.get(placeOf(hook)) ?? []).some((other) => other.id !== id && dateOf(other) > dateOf(hook));
  };
}

/** Whether the selection picks out runs, so that only their decisions count. */
export function picksRuns({ run, last, from }: StoreSelection): boolean {
  return (run ?? last ?? from) !== undefined;
}

/** An entry of the whole machine says nothing about a project in which its client has worked. */
export function hooksOfProject<Hook extends HookState>(
  hooks: Hook[],
  isOurs: (hook: Hook) => boolean,
): Hook[] {
  const ours = hooks.filter((hook) => hook.project !== null && isOurs(hook));
  return ours.length > 0 ? ours : hooks.filter(({ project }) => project === null);
}

export function storedOversight(
  store: Store,
  project: Project,
  selection: StoreSelection,
  heads: readonly StoredRun[],
): OversightRows {
  const machine = settingOf(store, 'sender') ?? '';
  const reported = settingOf(store, 'hooksChecked');
  const isOurs = (row: { project: string | null }): boolean =>
    row.project !== null && isInProject(project, row.project);
  const [earliest, ids] = [checkNarrowing(selection), new Set(heads.map(({ id }) => id))];
  const decisions = storedDecisions(store).filter(
    (each) =>
      each.time >= earliest &&
      (picksRuns(selection) ? ids.has(each.run ?? '') : selection.all || isOurs(each)),
  );
  const groups = new Map<string, DecisionGroup>();
  for (const { id: _id, finding: _finding, time, run, ...cause } of decisions) {
    const key = JSON.stringify(cause);
    const { times = 0, example = null } = groups.get(key) ?? {};
    const greatest = (run ?? '') > (example ?? '') ? run : example;
    groups.set(key, { ...cause, machine, times: times + 1, last: time, example: greatest });
  }
  return {
    machines: [
      {
        id: machine,
        name: settingOf(store, 'machineName') ?? null,
        reported: reported === undefined ? null : Number(reported),
        hooks: selection.all ? storedStates(store) : hooksOfProject(storedStates(store), isOurs),
      },
    ],
    decisions: [...groups.values()],
    sightings: store.all(
      `SELECT dimension, name, project, ? AS machine, count(*) AS runs, sum(f.calls) AS calls, sum(refused) AS refused,
         max(id) AS example
       FROM figure f JOIN run ON key = f.run
       WHERE dimension IN (SELECT value FROM json_each(?)) AND +f.run IN (SELECT value FROM json_each(?))
       GROUP BY dimension, name, project`,
      machine,
      JSON.stringify(MARKS),
      JSON.stringify(heads.map(({ key }) => key)),
    ),
  };
}

/**
 * A hook also reports on clients whose runs are not stored, so finding no run is an error only if the hooks have
 * nothing to tell either. `rowsFor` takes null for no runs.
 */
export async function evenWithoutRuns<Chosen, Rows extends Omit<OversightRows, 'sightings'>>(
  selection: StoreSelection,
  choose: () => Promise<Chosen>,
  rowsFor: (chosen: Chosen | null) => Rows | Promise<Rows>,
): Promise<[Chosen | null, Rows]> {
  try {
    const chosen = await choose();
    return [chosen, await rowsFor(chosen)];
  } catch (error) {
    if (!(error instanceof AgentCertifyError) || error.code !== 'empty' || picksRuns(selection)) throw error;
    const rows = await rowsFor(null);
    const isNews = ({ lastRan }: HookState): boolean => (lastRan ?? 0) >= checkNarrowing(selection);
    if (rows.decisions.length === 0 && !rows.machines.some(({ hooks }) => hooks.some(isNews))) throw error;
    return [null, rows];
  }
}

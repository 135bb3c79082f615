/** The hook's decisions and standing, on their way to the fleet and back. */

import { z } from 'zod';
import { parseJson } from '../../parsers/read/json.js';
import { isInProject } from '../../src/system/project.js';
import { checkNarrowing } from '../../src/trace/narrowing.js';
import { MARKS } from '../figures.js';
import { storedDecisions, storedStates } from '../hooks.js';
import type { ProjectContext, StoreSelection } from '../select.js';
import { hooksOfProject, type MachineRow, type OversightRows, picksRuns } from '../stats/oversight.js';
import { type Store, settingOf } from '../store.js';
import { isOf } from './choose.js';
import { type Fleet, literal, shownName, whole } from './connection.js';
import { repositoryOf } from './place.js';
import { hasHookTables } from './tables.js';

/** What the fleet lacks of this store's, by table. */
export async function hookRowsDue(
  store: Store,
  fleet: Fleet,
  machine: string,
  repositoryAt: (folder: string) => string,
  resend: boolean,
): Promise<Record<'hook_decisions' | 'hook_status', object[]>> {
  const ours = `WHERE machine = ${literal(machine)}`;
  const [pushed, [last]] = await Promise.all([
    fleet.select(`SELECT id FROM ${fleet.table('hook_decisions')} ${ours}`, z.object({ id: z.string() })),
    fleet.select(
      `SELECT max(version) AS version FROM ${fleet.table('hook_status')} ${ours}`,
      z.object({ version: whole }),
    ),
  ]);
  const held = new Set(resend ? [] : pushed.map(({ id }) => id));
  const repository = (folder: string | null): string => (folder === null ? '' : repositoryAt(folder));
  const reported = settingOf(store, 'hooksChecked');
  return {
    hook_decisions: storedDecisions(store)
      .filter(({ id }) => !held.has(id))
      .map(({ project, ...decision }) => ({
        ...decision,
        machine,
        folder: project ?? '',
        repository: repository(project),
      })),
    hook_status: [
      {
        machine,
        // A clock can be set back.
        version: Math.max(Date.now(), (last?.version ?? 0) + 1),
        name: settingOf(store, 'machineName') ?? null,
        reported: reported === undefined ? null : Number(reported),
        hooks: JSON.stringify(
          storedStates(store).map((state) => ({ ...state, repository: repository(state.project) })),
        ),
      },
    ],
  };
}

const known = shownName.nullable();
/** Any later one has no date to be printed as. */
const LAST_TIME = 8.64e15;
const time = whole.transform((value) => Math.min(Math.max(value, 0), LAST_TIME));

const hooksSchema = z.array(
  z.object({
    client: shownName,
    project: z.string().nullable(),
    standing: shownName,
    scope: known,
    mode: known,
    policy: known,
    policyChanged: time.nullable(),
    lastRan: time.nullable(),
    repository: z.string(),
  }),
);

const statusSchema = z.object({ id: shownName, name: known, reported: time.nullable(), hooks: z.string() });

const decisionSchema = z.object({
  decision: shownName,
  client: known,
  project: z.string().transform((folder) => folder || null),
  rule: known,
  tool: known,
  failure: known,
  machine: shownName,
  times: whole,
  last: time,
  example: shownName.transform((run) => run || null),
});

const sightingSchema = z.object({
  dimension: z.enum(MARKS),
  name: shownName,
  project: z.string().nullable(),
  machine: shownName,
  runs: whole,
  calls: whole,
  refused: whole,
  example: shownName,
});

/** Of the runs that meet the condition. */
export function fleetSightings(fleet: Fleet, condition: string): Promise<OversightRows['sightings']> {
  const figures = ['dimension', 'name', 'calls', 'refused'].map(
    (column) => `figure_${column} AS f_${column}`,
  );
  return fleet.select(
    `SELECT dimension, name, project, machine, runs, marked AS calls, refused, example FROM (
       SELECT f_dimension AS dimension, f_name AS name, project, machine, count() AS runs, sum(f_calls) AS marked,
         sum(f_refused) AS refused, max(id) AS example
       FROM ${fleet.table('runs')} FINAL ARRAY JOIN ${figures}
       WHERE ${condition} AND f_dimension IN (${MARKS.map(literal)}) GROUP BY f_dimension, f_name, project, machine)`,
    sightingSchema,
  );
}

/** `condition` chooses the runs. A machine is listed if it has one of them, or reported within the selection. */
export async function fleetHooks(
  { project, machine }: ProjectContext,
  fleet: Fleet,
  selection: StoreSelection,
  condition: string | null,
): Promise<Pick<OversightRows, 'machines' | 'decisions'>> {
  const chosen = `FROM ${fleet.table('runs')} FINAL WHERE ${condition}`;
  const senders = condition
    ? await fleet.select(`SELECT DISTINCT machine ${chosen}`, z.object({ machine: shownName }))
    : [];
  const machines = new Map<string, MachineRow>(
    senders.map(({ machine: id }) => [id, { id, name: null, reported: null, hooks: [] }]),
  );
  if (!(await hasHookTables(fleet))) return { machines: [...machines.values()], decisions: [] };

  const earliest = Math.max(0, checkNarrowing(selection));
  const ours = { repository: repositoryOf(project, machine), folders: project.folders };
  const wanted = picksRuns(selection)
    ? `ifNull(run, '') GLOBAL IN (SELECT id ${chosen})`
    : selection.all
      ? '1'
      : isOf(ours);
  const cause = 'decision, client, rule, tool, failure, machine';
  const [statuses, decisions] = await Promise.all([
    fleet.select(
      `SELECT machine AS id, name, reported, hooks FROM ${fleet.table('hook_status')} ORDER BY version DESC LIMIT 1 BY machine`,
      statusSchema,
    ),
    // A store that was deleted and synced anew sends the same decisions under another id.
    fleet.select(
      `SELECT ${cause}, folder AS project, count() AS times, max(time) AS last, max(ifNull(run, '')) AS example FROM (
         SELECT * FROM ${fleet.table('hook_decisions')} WHERE time >= ${earliest} ORDER BY machine LIMIT 1 BY id
       ) WHERE ${wanted} GROUP BY ${cause}, folder`,
      decisionSchema,
    ),
  ]);
  const isOurs = ({ repository, project: folder }: MachineRow['hooks'][number]): boolean =>
    ours.repository && repository
      ? repository === ours.repository
      : folder !== null && isInProject(project, folder);
  for (const status of statuses) {
    const all = hooksSchema.safeParse(parseJson(status.hooks)).data;
    const hooks = selection.all ? (all ?? []) : hooksOfProject(all ?? [], isOurs);
    const isWithin =
      !picksRuns(selection) && (status.reported ?? 0) >= earliest && (selection.all || hooks.some(isOurs));
    if (isWithin || machines.has(status.id) || decisions.some((each) => each.machine === status.id))
      machines.set(status.id, { ...status, reported: all ? status.reported : null, hooks });
  }
  return { machines: [...machines.values()], decisions };
}

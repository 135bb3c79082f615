/** Selects runs inside ClickHouse, by the rules that hold for the store and for traces. */

import { sep } from 'node:path';
import { z } from 'zod';
import { formatNamed } from '../../parsers/detect.js';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { checkNarrowing, noneLeft } from '../../src/trace/narrowing.js';
import { counted } from '../../src/trace/wording.js';
import type { ProjectContext, StoreSelection } from '../select.js';
import { type Fleet, literal, whole } from './connection.js';
import { repositoryOf } from './place.js';
import { requireTables } from './tables.js';

interface FleetQuery {
  format: string | null;
  /** Null for all. */
  project: { repository: string; folders: readonly string[] } | null;
  run: string | undefined;
  earliest: number;
  last: number | undefined;
}

const countsSchema = z.object({
  found: whole,
  ofProject: whole,
  exact: whole,
  named: whole,
  recentExact: whole,
  recentNamed: whole,
});

export interface FleetSelection {
  /** How many runs each step of the choice leaves. */
  left: { found: number; ofProject: number; named: number; recent: number };
  /** A condition on the table `runs`, which one row of each chosen run meets. */
  condition: string;
}

async function chooseRuns(fleet: Fleet, choice: FleetQuery): Promise<FleetSelection> {
  const runs = bestCopies(fleet, choice);
  const id = literal(choice.run ?? '');
  const isExact = `ours AND run_id = ${id}`;
  const isNamed = `ours AND position(run_id, ${id}) = 1`;
  const isRecent = Number.isFinite(choice.earliest) ? `(NOT timed OR run_end >= ${choice.earliest})` : '1';
  const [counts] = await fleet.select(
    `SELECT count() AS found, countIf(ours) AS ofProject, countIf(${isExact}) AS exact, countIf(${isNamed}) AS named,
       countIf(${isExact} AND ${isRecent}) AS recentExact, countIf(${isNamed} AND ${isRecent}) AS recentNamed
     FROM (${runs})`,
    countsSchema,
  );
  const { found = 0, ofProject = 0, exact = 0, named = 0, recentExact = 0, recentNamed = 0 } = counts ?? {};
  const newest =
    choice.last === undefined
      ? ''
      : `ORDER BY run_end DESC, run_start DESC, run_id DESC, run_client DESC LIMIT ${Math.min(choice.last, found)}`;
  return {
    left: { found, ofProject, named, recent: exact > 0 ? recentExact : recentNamed },
    condition: bestCopiesWhere(runs, `${exact > 0 ? isExact : isNamed} AND ${isRecent} ${newest}`),
  };
}

/**
 * A row for each run. Of several machines' copies it takes the one that goes on longest, then the one pushed last.
 * `LIMIT BY` stands in for `FINAL`, which misses the rows that a run left on another shard before one was added.
 */
export function bestCopies(
  fleet: Fleet,
  { format = null, project = null }: Partial<FleetQuery> = {},
): string {
  const best = (value: string): string => `argMax(${value}, (ifNull(ended, 0), events, version, machine))`;
  return `SELECT run, any(id) AS run_id, any(client) AS run_client,
      ${best('machine')} AS best_machine, ${best('version')} AS best_version, ${best('history')} AS best_history, ${best('isNotNull(ended)')} AS timed,
      ${best('ifNull(started, 0)')} AS run_start, ${best('ifNull(ended, 0)')} AS run_end,
      max(${project ? isOf(project) : '1'}) AS ours
    FROM (
      SELECT run, machine, version, withdrawn, client, id, format, folder, repository, started, ended, events,
        visitParamExtractString(details, 'history') AS history
      FROM ${fleet.table('runs')} ORDER BY version DESC LIMIT 1 BY run, machine
    )
    WHERE withdrawn = 0 ${format === null ? '' : `AND format = ${literal(format)}`}
    GROUP BY run`;
}

/** Containers put different repositories at one path, so the folder decides only where a remote is unknown. */
export function isOf({ repository, folders }: NonNullable<FleetQuery['project']>): string {
  const inside = folders
    .map((folder) => literal(folder.endsWith(sep) ? folder : folder + sep))
    .map((prefix) => `position(concat(folder, ${literal(sep)}), ${prefix}) = 1`);
  const byFolder = `folder != '' AND (${inside.join(' OR ')})`;
  return repository ? `repository = ${literal(repository)} OR (repository = '' AND ${byFolder})` : byFolder;
}

/** Never empty: with nothing to check, it throws and says why. */
export async function selectInFleet(
  { project, machine }: ProjectContext,
  fleet: Fleet,
  selection: StoreSelection,
): Promise<FleetSelection> {
  const { paths = [], all, from, run, last } = selection;
  if (paths.length > 0)
    throw new AgentCertifyError('usage', '--clickhouse takes no paths: give one or the other');
  const earliest = checkNarrowing(selection);
  const format = from === undefined ? null : formatNamed(from).format.name;
  await requireTables(fleet);
  const ours = all ? null : { repository: repositoryOf(project, machine), folders: project.folders };
  const chosen = await chooseRuns(fleet, { format, project: ours, run, earliest, last });
  const { found, ofProject, named, recent } = chosen.left;
  const none = `${fleet.server}/${fleet.database} holds no runs`;
  if (found === 0) {
    throw new AgentCertifyError('empty', `${none}${format ? ` in the format ${format}` : ''}`, {
      hint: "`agent-certify store push` adds this machine's.",
    });
  }
  if (ofProject === 0) {
    throw new AgentCertifyError('empty', `${none} of the project ${project.root}`, {
      hint: `Pass --all for the ${counted(found, 'run')} that it holds.`,
    });
  }
  if (recent === 0) throw noneLeft(selection, ofProject, named);
  return chosen;
}

/** A condition on the table `runs`: it is one of those `bestCopies` that pass the test. */
export function bestCopiesWhere(copies: string, test: string): string {
  return `(run, machine, version) GLOBAL IN (SELECT run, best_machine, best_version FROM (${copies}) WHERE ${test})`;
}

export function isAmong(runs: Iterable<string>): string {
  return `run IN (${[...new Set(runs)].map(literal)})`;
}

/** Puts runs back on disk from a pack or the store, with a backup of whatever they replace. */

import { isAbsolute, join, resolve } from 'node:path';
import { isFolder } from '../../parsers/read/walk.js';
import { SOURCES } from '../../parsers/sources/table.js';
import { type Machine, userFolder } from '../../src/system/machine.js';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { cleanName } from '../../src/trace/names.js';
import { narrowing } from '../../src/trace/narrowing.js';
import { counted, listed } from '../../src/trace/wording.js';
import { identityIn } from '../files/age.js';
import { clientFolders, storedPath } from '../files/client-files.js';
import { listStoredRuns, type RunName } from '../runs.js';
import { readStore, type Store, type StoreContext } from '../store.js';
import { copyOf, type Edit } from '../transaction/commit.js';
import {
  type Consent,
  requireConsent,
  type Transaction,
  wipedOnSignal,
  withTransaction,
} from '../transaction/turn.js';
import { type OpenedPack, openPack } from './archive.js';
import { contentsOf } from './contents.js';
import {
  type ComparedFile,
  compareRun,
  cwdOf,
  type Destination,
  inClientFolder,
  inFolder,
  outcomeOf,
  overwrites,
  writes,
} from './destination.js';
import { inUse, type LiveFile } from './live.js';
import type { PackedRun } from './manifest.js';
import type { LeftOutRun, RestoredRun, RestoreResult } from './results.js';
import { storedSettings, trimmedRuns } from './stored.js';

export interface RestoreRequest extends Consent {
  /** A file that `store pack` wrote. Without one, the store is the source. */
  pack?: string;
  /** Every run that `store trim` has removed. */
  trimmed?: boolean;
  /** Stored settings and secret files, or folders of them. */
  files?: readonly string[];
  /** A file with the age key for what is encrypted. */
  identity?: string;
  /** Only the runs whose ids are, or start with, one of these. */
  runs?: readonly string[];
  /** Where the runs' project lies on this machine. */
  project?: string;
  /** A folder to write the files into, instead of the clients' own. */
  to?: string;
}

/** The request, with its paths absolute. */
type Restore = StoreContext & RestoreRequest;

type PlannedFile = ComparedFile & LiveFile;

interface RestorePlan {
  runs: RestoredRun[];
  files: PlannedFile[];
  leftOut: LeftOutRun[];
}

const NO_FOLDER = "it has no file of its own in a client's folder, and needs --to";
const WARNINGS = { extended: 'the copy has more of it', replaced: 'it differs from the copy' };

export async function restoreRuns(context: StoreContext, request: RestoreRequest): Promise<RestoreResult> {
  const { machine } = context;
  const { pack, runs: ids = [], files = [], trimmed = false } = request;
  const [project, to] = [request.project, request.to].map((path) =>
    path === undefined ? undefined : resolve(machine.cwd, path),
  );
  const choices = [pack !== undefined || ids.length > 0, trimmed, files.length > 0];
  if (choices.filter(Boolean).length !== 1 || [...ids, ...files].includes(''))
    throw new AgentCertifyError(
      'usage',
      'name a pack, or what to take from the store: one of --run, --trimmed and --file',
    );
  if (project && to) throw new AgentCertifyError('usage', 'give --project or --to, not both');
  if (project && !isFolder(project))
    throw new AgentCertifyError('usage', `there is no folder ${request.project}`);
  const identity = await identityIn(machine, request.identity);
  const restore = { ...request, ...context, project, to };

  async function fromStore(store: Store, scratch: string): Promise<RestorePlan> {
    if (files.length > 0) {
      const found = await Promise.all(
        files.map((file) => storedSettings(store, file, { machine, identity, to })),
      );
      const once = new Map(found.flat().map((file) => [file.path, file]));
      return { runs: [], files: [...once.values()].map(plannedSettings), leftOut: [] };
    }
    const heads = trimmed ? trimmedRuns(store) : chosen(listStoredRuns(store), ids);
    const { runs, entries, leftOut } = await contentsOf(store, heads, {
      ...context,
      scratch,
      isSynced: false,
    });
    const bySum = new Map([...entries.values()].map((entry) => [entry.sha256, entry]));
    const planned = plan({ runs, piecesOf: ({ sha256 }) => bySum.get(sha256)?.pieces() ?? [] }, restore);
    return { ...planned, leftOut: [...planned.leftOut, ...leftOut] };
  }

  async function fromPack(file: string, turn: Transaction): Promise<RestoreResult> {
    const opened = await openPack(resolve(machine.cwd, file), file, turn.scratch, identity);
    return carryOut(plan({ ...opened, runs: chosen(opened.runs, ids) }, restore), restore, turn);
  }

  return withTransaction(context, (turn) => {
    if (pack === undefined)
      return readStore(machine, async (store) =>
        carryOut(await fromStore(store, turn.scratch), restore, turn),
      );
    return identity ? wipedOnSignal(turn, () => fromPack(pack, turn)) : fromPack(pack, turn);
  });
}

function chosen<Run extends RunName>(runs: Run[], ids: readonly string[]): Run[] {
  return ids.length === 0
    ? runs
    : [...new Set(ids.flatMap((run) => narrowing<Run>({ run }, () => null)(runs)))];
}

/** Unlike a log, settings that have grown are other settings. */
function plannedSettings(file: Destination): PlannedFile {
  const outcome = outcomeOf(file);
  return {
    ...file,
    session: null,
    outcome: outcome === 'kept' || outcome === 'extended' ? 'replaced' : outcome,
  };
}

function requireOneProject(runs: PackedRun[]): void {
  const roots = new Set(runs.flatMap(({ project }) => project?.root ?? []));
  if (roots.size < 2) return;
  const names = listed([...roots].map(cleanName));
  throw new AgentCertifyError('usage', `--project takes the runs of one project, and these are of ${names}`, {
    hint: 'Choose runs with --run.',
  });
}

/** The backups are written in the same step as the files that they are of. */
async function carryOut(
  { runs, files, leftOut }: RestorePlan,
  request: Restore,
  transaction: Transaction,
): Promise<RestoreResult> {
  const { machine } = request;
  const overwritten = files.filter(({ outcome }) => overwrites(outcome));
  const backup = join(userFolder(machine, 'data'), 'backups', new Date().toISOString().replace(/[:.]/g, '-'));
  if (overwritten.length > 0) {
    const lines = overwritten.map(
      ({ path, outcome }) =>
        `${storedPath(machine, path)} (${WARNINGS[outcome === 'extended' ? outcome : 'replaced']})`,
    );
    await requireConsent(request, `back up and replace ${counted(lines.length, 'file')}`, lines);
  }
  const due = files.filter(({ outcome }) => writes(outcome));
  requireClosed(machine, due);
  const edits: Edit[] = [
    ...overwritten.map(({ name, path }) => ({ path: join(backup, name), seen: null, content: copyOf(path) })),
    ...due,
  ];
  if (edits.length > 0) transaction.commit('restore', edits);
  return {
    schemaVersion: 1,
    runs,
    files: files.map(({ path, outcome }) => ({ path: storedPath(machine, path), outcome })),
    backup: overwritten.length > 0 ? storedPath(machine, backup) : null,
    leftOut,
  };
}

function plan(pack: OpenedPack, request: Restore): RestorePlan {
  const { machine, notice, to, project } = request;
  if (project) requireOneProject(pack.runs);
  const folders = clientFolders(machine);
  const runs: RestoredRun[] = [];
  const leftOut: LeftOutRun[] = [];
  const files = new Map<string, PlannedFile>();
  for (const run of pack.runs) {
    const { client, id } = run;
    // The store's files go back to where they lay.
    const mayMove = to === undefined && (request.pack ?? project) !== undefined;
    const cwd = mayMove ? cwdOf(run, project, machine) : null;
    const destinations = to === undefined ? inClientFolder(pack, run, cwd, folders) : inFolder(pack, run, to);
    if (!destinations) {
      leftOut.push({ client, id, reason: NO_FOLDER });
      continue;
    }
    for (const file of compareRun(destinations)) {
      if ((files.get(file.path) ?? file).content.sha256 !== file.content.sha256) throw twoVersions(file.path);
      files.set(file.path, { ...file, session: to === undefined ? id : null });
    }
    const inClient = { cwd: cwd ?? run.project?.cwd ?? null, resume: resumeCommand(run) };
    runs.push({ client, id, ...(to === undefined ? inClient : { cwd: null, resume: null }) });
  }
  if (runs.length === 0) {
    throw new AgentCertifyError('usage', "these runs have no files of their own in a client's folder", {
      hint: 'Name a folder for their traces with --to.',
    });
  }
  const absent = new Set(
    runs.flatMap(({ cwd }) => (cwd === null || (isAbsolute(cwd) && isFolder(cwd)) ? [] : cwd)),
  );
  if (absent.size > 0)
    notice(`There is no folder ${listed([...absent])} here. If the project lies elsewhere, pass --project.`);
  return { runs, files: [...files.values()], leftOut };
}

/** An id from someone else's pack must not turn into a flag of the command that we suggest. */
function resumeCommand({ client, id }: PackedRun): string[] | null {
  const source = SOURCES.find((each) => each.client === client);
  return (/^\w[\w-]*$/.test(id) && source?.resume?.(id)) || null;
}

/** A running client would go on writing to the file that was replaced, or would continue a history that is gone. */
function requireClosed(machine: Machine, files: readonly PlannedFile[]): void {
  const [problem] = inUse(machine, files).values();
  if (problem === undefined) return;
  throw new AgentCertifyError('refused', problem, {
    hint: 'Nothing was restored. Close that session in its client, and try again.',
  });
}

function twoVersions(path: string): AgentCertifyError {
  return new AgentCertifyError('refused', `the pack has two different files for ${path}`, {
    hint: 'Nothing was restored. Choose one run with --run, or unpack both with --to.',
  });
}

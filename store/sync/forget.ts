/** Decides what `store forget` removes, and asks before it does. */

import { resolve } from 'node:path';
import { asString, asTime, type JsonObject } from '../../parsers/read/json.js';
import { isInside } from '../../src/system/machine.js';
import { findProject, isInProject, type Project } from '../../src/system/project.js';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { cleanName } from '../../src/trace/names.js';
import { parseSince } from '../../src/trace/time.js';
import { counted, listed } from '../../src/trace/wording.js';
import { actualPath } from '../files/client-files.js';
import { storedDecisions, storedStates } from '../hooks.js';
import { listStoredRuns, type StoredRun } from '../runs.js';
import { ofProject } from '../select.js';
import { readStore, type Store, type StoreContext, settingOf, writeStore } from '../store.js';
import { type Consent, requireConsent } from '../transaction/turn.js';
import { type HookRemoval, hookRowLines, removeHookRows } from './hooks.js';
import { type ForgetResult, type Removal, removeRuns } from './remove.js';
import { withScratch } from './sync.js';

/** A run has to meet each of `runs`, `project` and `before` that is given. */
export interface ForgetRequest extends Consent {
  /** Ids, or beginnings that only one id has. */
  runs?: readonly string[];
  /** The project's folder, which need not exist any more. */
  project?: string;
  /** Runs last active before a date, or longer ago than a span such as `90d`. */
  before?: string;
  /** Stored files that hold no run, such as settings and plans, or folders of them. */
  files?: readonly string[];
  /** Say what would go, and change nothing. */
  dryRun?: boolean;
}

/** Removes runs from the store for good. Later syncs leave them out. */
export async function forgetRuns(context: StoreContext, request: ForgetRequest): Promise<ForgetResult> {
  const { runs = [], files = [], dryRun = false } = request;
  const given = [...runs, ...files, request.project, request.before].filter((each) => each !== undefined);
  if (given.length === 0 || given.includes(''))
    throw new AgentCertifyError('usage', 'say what to forget with --run, --project, --before or --file');

  const isPushed = await readStore(context.machine, (store) => settingOf(store, 'sender') !== undefined);
  async function forget(store: Store): Promise<ForgetResult> {
    const removal = await removalOf(context, store, request);
    store.database.exec('PRAGMA secure_delete = ON');
    const outcome = await withScratch(store, (scratch) => removeRuns(store, scratch, removal));
    const ofHook = removeHookRows(store, new Set(removal.runs.map(({ id }) => id)), removal);
    const names = removal.runs.map(({ client, id }) => ({ client, id }));
    const lines = [
      ...names.map(({ client, id }) => `${client} ${id}`),
      ...outcome.removed.map((path) => `remove ${path}`),
      ...outcome.cut.map((path) => `cut    ${path}`),
      ...hookRowLines(ofHook).map((rows) => `remove ${rows}`),
    ];
    const what = `${counted(names.length, 'run')} and ${counted(outcome.removed.length, 'file')}`;
    if (dryRun) store.database.exec('ROLLBACK; BEGIN');
    else if (lines.length > 0) await requireConsent(request, `remove ${what} from the store for good`, lines);
    return { schemaVersion: 1, dryRun, runs: names, ...outcome, ...ofHook, isPushed };
  }
  return writeStore(context.machine, forget, context);
}

async function removalOf(
  context: StoreContext,
  store: Store,
  request: ForgetRequest,
): Promise<Removal & HookRemoval> {
  const { runs = [], files = [] } = request;
  const { machine } = context;
  const project = request.project === undefined ? null : projectAt(resolve(machine.cwd, request.project));
  const before = request.before === undefined ? null : parseSince(request.before, Date.now());
  const all = listStoredRuns(store);
  const decisions = storedDecisions(store);
  // The hook also knows runs whose traces were never stored.
  const known = [...new Set([...all.map(({ id }) => id), ...decisions.flatMap(({ run }) => run ?? [])])];
  const ids = runs.length > 0 ? new Set(runs.map((run) => named(known, run))) : null;
  let heads = all.filter(({ id }) => ids?.has(id) ?? true);
  if (project) heads = await ofProject({ ...context, project }, store, heads);
  const folders = [...decisions, ...storedStates(store)].flatMap((row) => row.project ?? []);
  if (project && heads.length === 0 && !folders.some((folder) => isInProject(project, folder))) {
    throw new AgentCertifyError('empty', `the store holds no such run of the project ${project.root}`, {
      hint: '`agent-certify store query "SELECT DISTINCT project FROM runs"` lists its projects.',
    });
  }
  if (before !== null) heads = heads.filter((head) => (head.end ?? capturedAt(store, head)) < before);
  const isBroad = runs.length === 0 && (project !== null || before !== null);
  function takesPrompt(record: JsonObject): boolean {
    const time = asTime(record.timestamp) ?? asTime(record.ts, 's') ?? Infinity;
    return (
      (!project || isInProject(project, asString(record.project) ?? '/')) &&
      (before === null || time < before)
    );
  }
  const tops = files.map((file) => requireStored(context, store, file));
  return {
    runs: runs.length > 0 || isBroad ? heads : [],
    takesPrompt: isBroad ? takesPrompt : undefined,
    takesFile: (path) => tops.some((top) => isInside(top, actualPath(machine, path))),
    isWholeProject: isBroad && before === null,
    ids,
    project,
    before,
  };
}

/** A folder inside a repository stands for itself, so that a slip of the hand cannot take the whole of it. */
function projectAt(folder: string): Project {
  const project = findProject(folder);
  return project.root === folder ? project : { root: folder, folders: [folder] };
}

function named(ids: string[], run: string): string {
  const matches = ids.includes(run) ? [run] : ids.filter((id) => id.startsWith(run));
  if (matches[0] !== undefined && matches.length === 1) return matches[0];
  const start = `an id that starts with "${cleanName(run)}"`;
  if (matches.length === 0) throw new AgentCertifyError('empty', `no stored run has ${start}`);
  throw new AgentCertifyError('usage', `${counted(matches.length, 'stored run')} have ${start}`, {
    hint: `Give more of it: ${listed(matches)}.`,
  });
}

/** A run without times is as old as the latest stored version of its file. */
function capturedAt(store: Store, { file }: StoredRun): number {
  const sql = 'SELECT max(captured) AS at FROM version v JOIN file f ON f.id = v.file WHERE path = ?';
  return store.get<{ at: number | null }>(sql, file)?.at ?? Infinity;
}

function requireStored({ machine }: StoreContext, store: Store, typed: string): string {
  const top = resolve(machine.cwd, actualPath(machine, typed));
  const idle = store.all<{ path: string }>(
    'SELECT path FROM file WHERE id NOT IN (SELECT file FROM version v JOIN fragment g ON g.version = v.id)',
  );
  if (idle.some(({ path }) => isInside(top, actualPath(machine, path)))) return top;
  throw new AgentCertifyError('empty', `the store has no file at ${typed} that holds no run`, {
    hint: 'A trace goes with its runs: name them with --run.',
  });
}

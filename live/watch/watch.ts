import { dirname, resolve } from 'node:path';
import { addAbortSignal, type Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Context, createContext } from '../../api/context.js';
import type { RunSelection } from '../../api/runs.js';
import { formatNamed, type KnownFormat } from '../../parsers/detect.js';
import { findLogs } from '../../parsers/discover.js';
import { isFolder, statIfPresent } from '../../parsers/read/walk.js';
import { writeAtomically } from '../../src/system/atomic.js';
import { displayPath } from '../../src/system/machine.js';
import { isInProject } from '../../src/system/project.js';
import { AgentCertifyError, reasonOf } from '../../src/trace/errors.js';
import type { Finding } from '../../src/trace/finding.js';
import type { Sought } from '../../src/trace/patterns.js';
import { counted, listed } from '../../src/trace/wording.js';
import { type LiveChoice, openPipeline } from '../pipeline/open.js';
import { type Pipeline, startClock } from '../pipeline/pipeline.js';
import { bookmarksFile, readProgress, saveProgress } from './bookmarks.js';
import { Follower } from './follower.js';
import { Relay } from './relay.js';
import type { TailUpdate } from './tail.js';
import { TraceStream, withDatedReadings } from './trace-stream.js';

export interface WatchOptions
  extends Omit<RunSelection, 'since' | 'last' | 'run'>,
    Omit<LiveChoice, 'paths'> {
  /** Reports what is in the files already, whatever their age and however far an earlier watch came. */
  replay?: boolean;
  /** A file to rewrite every few seconds while the watch is at work. */
  heartbeat?: string;
  onFinding(finding: Finding): void;
}

const POLL_MS = 250;
const SAVE_MS = 2000;
const ACTIVE_MS = 10 * 60_000;

/** Follows traces until the signal, or until standard input ends. Returns the pipeline, with the runs still open. */
export async function watch(options: WatchOptions): Promise<Pipeline> {
  const { paths = [], all } = options;
  if (paths.length > 0 && all) throw new AgentCertifyError('usage', '--all takes no paths');
  if (paths.length > 1 && paths.includes('-'))
    throw new AgentCertifyError('usage', 'standard input cannot be followed together with files');
  const forced = options.from === undefined ? undefined : formatNamed(options.from);
  const context = await createContext(options);
  const pipeline = await openPipeline(context, options);
  const isOurs = (project: string | null): boolean =>
    project === null || isInProject(context.project, project);
  const relay = new Relay(pipeline, ({ project }) => paths.length > 0 || all === true || isOurs(project));
  pipeline.onFinding(options.onFinding);
  const stopHeartbeat = await startHeartbeat(context, options.heartbeat, pipeline, relay);
  const stopClock = startClock(pipeline);
  try {
    if (paths[0] !== '-') await followFiles(context, options, relay, { forced, sought: pipeline.sought });
    else if (await followInput(context, process.stdin, relay, { forced, sought: pipeline.sought }))
      for (const run of pipeline.health.runs()) pipeline.end(run);
  } finally {
    stopClock();
    stopHeartbeat();
    await pipeline.flush();
  }
  return pipeline;
}

interface Reading {
  forced?: KnownFormat;
  sought?: Sought;
}

/** Returns whether the input ended. */
async function followInput(
  context: Context,
  input: Readable,
  relay: Relay,
  { forced, sought }: Reading,
): Promise<boolean> {
  const { signal, notice } = context;
  const stream = new TraceStream(
    { path: '-', name: '(standard input)', fallbackId: 'stdin' },
    forced,
    sought,
  );
  const pass = (updates: TailUpdate['updates']) => relay.pass([[{ updates, age: 'news' as const }].values()]);
  let waitingSince = Number.POSITIVE_INFINITY;
  try {
    for await (const chunk of signal ? addAbortSignal(signal, input) : input) {
      // A pipe that has fallen silent and speaks again has a writer at work, where `cat` would not have paused.
      const writtenAt = performance.now() - waitingSince >= POLL_MS ? Date.now() : null;
      await pass(withDatedReadings(await stream.write(chunk), writtenAt));
      if (writtenAt === null) waitingSince = performance.now();
      if (stream.hopeless) break;
    }
  } catch (error) {
    if (signal?.aborted) return false;
    throw error;
  }
  await pass(await stream.end());
  const { skipped, hopeless } = stream;
  if (skipped)
    notice(`Skipped ${counted(skipped.count, 'record')}, first at line ${skipped.line}: ${skipped.reason}.`);
  if (relay.events > 0) return true;
  throw new AgentCertifyError(
    'empty',
    `found no events on standard input${hopeless ? `: ${hopeless}` : ''}`,
    {
      hint: 'docs/sources.md lists the formats; --from FORMAT names one.',
    },
  );
}

async function followFiles(
  context: Context,
  options: WatchOptions,
  relay: Relay,
  { forced, sought }: Reading,
): Promise<void> {
  const { machine, project, notice, signal } = context;
  const named = (options.paths ?? []).map((path) => checkedPath(context, path));
  const scope = options.all ? null : project;
  const locate = async (): Promise<string[]> =>
    named.length > 0 ? [] : (await findLogs(machine, scope)).flatMap(({ paths }) => paths);
  const stateFile = bookmarksFile(machine, named.length > 0 ? named : (scope?.root ?? null));
  const earlier = options.replay ? null : readProgress(stateFile);
  if (earlier) notice('Going on where the last watch stopped; --replay starts over.');
  const progress = earlier ?? { bookmarks: new Map(), since: Date.now() };
  const activeMs = options.replay ? Number.POSITIVE_INFINITY : ACTIVE_MS;
  const follower = new Follower(context, { named, locate, ...progress, activeMs, forced, sought }, relay);
  const save = warningOnce(context, () => saveProgress(stateFile, progress));
  try {
    await follower.poll();
    // Saved before the notice, so that a watch that is killed right after it is known to have run.
    await save();
    const places = [...named, ...(await locate())].map((path) => displayPath(machine, path));
    notice(`Watching ${places.length > 0 ? listed(places) : 'for the first run'}. Ctrl-C stops.`);
    for (let polls = 1; !signal?.aborted; polls++) {
      if (polls % (SAVE_MS / POLL_MS) === 0) await save();
      await sleep(POLL_MS, undefined, { signal }).catch(() => {});
      await follower.poll();
    }
    await save();
  } finally {
    follower.close();
  }
}

/** An agent may not have made its log yet. Where the folder is missing too, a slip of the hand is likelier. */
function checkedPath({ machine, notice }: Context, typed: string): string {
  const path = resolve(machine.cwd, typed);
  const stats = statIfPresent(path);
  if (stats && !stats.isFile() && !stats.isDirectory()) {
    throw new AgentCertifyError('usage', `cannot follow ${typed}: it is neither a file nor a folder`, {
      hint: 'Pipe it to `agent-certify watch -`.',
    });
  }
  if (!stats && !isFolder(dirname(path)))
    throw new AgentCertifyError('unreadable', `cannot follow ${typed}: no such file or folder`);
  if (!stats) notice(`Waiting for ${typed}, which does not exist yet.`);
  return path;
}

async function startHeartbeat(
  context: Context,
  file: string | undefined,
  pipeline: Pipeline,
  relay: Relay,
): Promise<() => void> {
  if (file === undefined) return () => {};
  const path = resolve(context.machine.cwd, file);
  const beat = (): string => {
    const figures = { runs: pipeline.health.runs().length, events: relay.events };
    return `${JSON.stringify({ version: 1, time: new Date().toISOString(), pid: process.pid, ...figures })}\n`;
  };
  await writeAtomically(path, beat());
  const write = warningOnce(context, () => writeAtomically(path, beat()));
  const timer = setInterval(write, SAVE_MS);
  return () => clearInterval(timer);
}

/** A full disk is mentioned once, and ends no watch. */
function warningOnce({ notice }: Context, write: () => unknown): () => Promise<void> {
  let failing = false;
  return async () => {
    try {
      await write();
      failing = false;
    } catch (error) {
      if (!failing) notice(reasonOf(error));
      failing = true;
    }
  };
}

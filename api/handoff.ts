import { withPipesCopied } from '../parsers/read/pipes.js';
import { statIfPresent } from '../parsers/read/walk.js';
import {
  type Handoff,
  handoffPath,
  type NoteRequest,
  noteFromEvents,
  noteFromTranscript,
  type ObservedRun,
} from '../quota/handoff/note.js';
import { handoffMarkdown } from '../quota/handoff/report.js';
import { writeAtomically } from '../src/system/atomic.js';
import { type Machine, pathOf } from '../src/system/machine.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import { type Context, createContext } from './context.js';
import { type RunSelection, selectRuns } from './runs.js';

export interface HandoffOptions
  extends Omit<RunSelection, 'paths' | 'all' | 'since' | 'last'>,
    Partial<NoteRequest> {
  /** A transcript, a folder of them, or `-`. Default: the project's runs. Of several runs, the newest is taken. */
  path?: string;
}

/** The note on one run. It may hold content: keep it from sinks and MCP replies. */
export async function handoff(options: HandoffOptions = {}): Promise<Handoff> {
  const context = await createContext(options);
  return withPipesCopied(
    context.machine,
    options.path === undefined ? [] : [options.path],
    async ([path]) => {
      const note = await noteOnNewest(context, { ...options, path });
      return path === options.path ? note : { ...note, transcript: null };
    },
  );
}

async function noteOnNewest(context: Context, options: HandoffOptions): Promise<Handoff> {
  const { path, run: id, from, reason = 'Written on request.', command } = options;
  const selected = await selectRuns(context, {
    paths: path === undefined ? [] : [path],
    run: id,
    from,
    last: 1,
  });
  const [run] = selected.runs;
  if (!run) throw new AgentCertifyError('empty', 'found no run');
  return noteFromTranscript(context, run, selected, { reason, command });
}

/**
 * Writes a live run's note and returns its path: from its transcript where that can be read, and else from the
 * events that were seen. `transcript` is a path, or a file's name as events give it.
 */
export async function writeNote(
  machine: Machine,
  run: ObservedRun & { transcript: string | null; fleeting?: boolean },
  request: NoteRequest,
): Promise<string> {
  const path = run.transcript === null ? null : pathOf(machine, run.transcript);
  const { cwd, env } = machine;
  const full =
    path !== null && statIfPresent(path)?.isFile()
      ? await handoff({ cwd, env, path, run: run.id, ...request }).catch(() => null)
      : null;
  if (full && run.fleeting) full.transcript = null;
  const note = full ?? noteFromEvents(machine, run, request);
  const file = handoffPath(machine, note.run);
  await writeAtomically(file, handoffMarkdown(note), { private: true });
  return file;
}

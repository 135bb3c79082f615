/** Puts a handoff together, from a transcript or from what was seen of a live run. */

import { join } from 'node:path';
import type { RunSet } from '../../parsers/batch/runs.js';
import type { Source } from '../../parsers/sources/source.js';
import { SOURCES } from '../../parsers/sources/table.js';
import type { Classifier } from '../../src/graph/classify.js';
import { type RunView, viewRun } from '../../src/graph/view.js';
import { type Machine, pathOf, userFolder } from '../../src/system/machine.js';
import { digest } from '../../src/trace/digest.js';
import type { Aspect, Run } from '../../src/trace/run.js';
import { counted, shellWord } from '../../src/trace/wording.js';
import { machineReadings } from '../logs.js';
import { type Observation, Observer } from '../observed.js';
import { type PlanWindow, PROVIDERS, windowsOfRun } from '../windows.js';
import { readWork, type Work } from './work.js';

/** A note for whoever takes a run up. It may hold content, so it goes to a private file and nowhere else. */
export interface Handoff extends Observation, Work {
  schemaVersion: 1;
  run: string;
  /** The client's name in prose. */
  client: string | null;
  project: string | null;
  transcript: string | null;
  reason: string;
  /** Epoch milliseconds. */
  writtenAt: number;
  quota: PlanWindow[];
  /** A shell command. */
  resume: string | null;
  /** What this note cannot tell, and why. */
  gaps: string[];
}

export interface NoteRequest {
  /** Why the note is written, as a sentence. */
  reason: string;
  /** The command that started the run. It stands in where the client has none that resumes. */
  command?: readonly string[];
}

export interface ObservedRun {
  id: string;
  client: string | null;
  observer: Observer;
}

const MISSING: Record<Aspect, string> = {
  tools: 'This format logs no tool calls, so it shows no files or to-do items either.',
  arguments: 'This format logs no arguments, so it shows no files or to-do items.',
  effects: 'This trace keeps no effects of calls.',
  flows: 'This trace keeps no flows.',
  results: 'This format logs no results: any call may have failed.',
  delegation: 'This format does not show sub-agents.',
  tokens: 'This format logs no token counts.',
  times: 'This format logs no times.',
};

export function noteFromEvents(machine: Machine, run: ObservedRun, request: NoteRequest): Handoff {
  const note = noteOn(machine, run, null, request);
  const gap = 'There is no transcript to read, and events hold no file names or to-do items.';
  return { ...note, gaps: [gap, ...note.gaps] };
}

export async function noteFromTranscript(
  { machine, classifier }: { machine: Machine; classifier: Classifier },
  run: Run,
  { files: read }: Pick<RunSet, 'files'>,
  request: NoteRequest,
): Promise<Handoff> {
  const observer = new Observer();
  for (const event of run.events) observer.add(event);
  const note = noteOn(machine, { ...run, observer }, run.project, request);
  const names = new Set(run.events.map(({ file }) => file));
  // The events of an export name the files that they first came from.
  const files = read
    .filter(({ file, format }) => names.has(file) && format !== 'native')
    .map(({ file, format }) => ({ path: pathOf(machine, file), format }));
  const view = viewRun(run, classifier);
  const work = await readWork(view, files, sourceOf(run.client)?.editTasks);
  const top = read.find(({ file }) => file === run.events[0]?.file) ?? read[0];
  return {
    ...note,
    ...work,
    transcript: top ? pathOf(machine, top.file) : null,
    unanswered: run.missing.includes('results') ? [] : note.unanswered,
    gaps: [...gapsIn(view, work, files), ...note.gaps],
  };
}

function sourceOf(client: string | null): Source | undefined {
  return SOURCES.find((source) => source.client === client);
}

function noteOn(
  machine: Machine,
  { id, client, observer }: ObservedRun,
  project: string | null,
  { reason, command }: NoteRequest,
): Handoff {
  const source = sourceOf(client);
  const provider = PROVIDERS.get(client ?? '') ?? null;
  const readings = provider === null ? [] : machineReadings(machine, provider);
  const writtenAt = Date.now();
  const quota = windowsOfRun(provider, observer.readings, readings, writtenAt);
  // An id comes from a log, and must not pass for a flag.
  const resume = /^\w/.test(id) ? source?.resume?.(id) : undefined;
  const words = (resume ?? command)?.map(shellWord).join(' ') ?? null;
  const folder = resume ? project : (project ?? machine.cwd);
  const noResume = command ? 'the one above starts it anew' : 'start it again, and give it this note';
  return {
    schemaVersion: 1,
    run: id,
    client: source?.title ?? client,
    project,
    transcript: null,
    reason,
    writtenAt,
    ...observer.observation(),
    files: [],
    todos: null,
    quota,
    resume: words && folder ? `cd ${shellWord(folder)} && ${words}` : words,
    gaps: [
      ...(quota.length === 0 ? ['No client has reported a plan quota for this run.'] : []),
      ...(resume ? [] : [`No command is known that resumes this run: ${noResume}.`]),
    ],
  };
}

function gapsIn({ run, actions }: RunView, work: Work, files: readonly { format: string }[]): string[] {
  const exported = files.every(({ format }) => format === 'steps');
  const blind = exported || run.missing.includes('tools') || run.missing.includes('arguments');
  const writes = actions.some(({ callClass }) => callClass.capabilities.includes('write'));
  const commands = actions.filter(({ callClass }) => callClass.capabilities.includes('execute')).length;
  return [
    exported && 'This file holds no content, so it shows no files or to-do items.',
    ...run.missing.map((aspect) => (exported && aspect === 'arguments' ? null : MISSING[aspect])),
    !blind && writes && work.files.length === 0 && 'No writing call that went through names a file.',
    !blind && work.todos === null && 'The run kept no to-do list.',
    commands > 0 && `${counted(commands, 'command')} may have changed other files: see git status.`,
  ].filter((gap) => typeof gap === 'string');
}

/** Where a run's note is kept. A later note on the same run replaces it. */
export function handoffPath(machine: Machine, run: string, extension = 'md'): string {
  const name = /^\w[\w-]*$/.test(run) ? run : `${run.replace(/[^\w-]+/g, '_').slice(0, 64)}-${digest(run)}`;
  return join(userFolder(machine, 'data'), 'handoffs', `${name}.${extension}`);
}

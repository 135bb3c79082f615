/** The private folder that the recorders write to, and the environment that leads them there. */

import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  statSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { readRuns } from '../../../parsers/batch/runs.js';
import { nativeLines } from '../../../parsers/sources/native/write.js';
import { WRAP_UP_FILE } from '../../../quota/wrap-up.js';
import { descriptorNamed, writeAtomically } from '../../../src/system/atomic.js';
import { digestKey } from '../../../src/system/digest-key.js';
import type { Machine } from '../../../src/system/machine.js';
import { AgentCertifyError, reasonOf } from '../../../src/trace/errors.js';
import { callKey } from '../../../src/trace/events.js';
import type { Flow } from '../../../src/trace/flows.js';
import { createKeyer, keyedRun } from '../../../src/trace/keyed.js';
import type { Run } from '../../../src/trace/run.js';
import { runOnDeath } from './processes.js';

/** A recorder creates its log when the program loads the framework. */
const FRAMEWORKS = [
  { title: 'AutoGen', log: 'autogen.jsonl' },
  { title: 'CrewAI', log: 'crewai.jsonl' },
  { title: 'LangGraph', log: 'langgraph.jsonl' },
];

/** A recorder leaves its mark when the interpreter starts. */
const RUNTIMES = [
  { title: 'Python', mark: 'python.started' },
  { title: 'Node', mark: 'node.started' },
];

export interface Recording {
  folder: string;
  /** The machine to run the command on: the given one, with the recorders in its environment. */
  machine: Machine;
  remove(): void;
}

/** `recorders` is the folder of the built recorders, or null for a command that needs none. */
export function openRecording(machine: Machine, recorders: string | null): Recording {
  const folder = makePrivateFolder();
  const cancel = runOnDeath(['rm', '-rf', '--', folder]);
  const env = {
    ...machine.env,
    ...(recorders && preloading(machine, recorders)),
    AGENT_CERTIFY_RECORDING: folder,
  };
  return {
    folder,
    machine: { ...machine, env },
    remove() {
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
      cancel();
    },
  };
}

function preloading({ env }: Machine, recorders: string): Machine['env'] {
  const preload = join(recorders, 'node', 'register.cjs').replace(/["\\]/g, '\\$&');
  return {
    PYTHONPATH: [join(recorders, 'python', 'startup'), env.PYTHONPATH].filter(Boolean).join(delimiter),
    NODE_OPTIONS: [`--require "${preload}"`, env.NODE_OPTIONS].filter(Boolean).join(' '),
  };
}

function makePrivateFolder(): string {
  try {
    return mkdtempSync(resolve(tmpdir(), 'agent-certify-recording-'));
  } catch (cause) {
    throw new AgentCertifyError('unwritable', `cannot record in ${tmpdir()}: ${reasonOf(cause)}`, {
      hint: 'Set TMPDIR to a folder that you can write to.',
      cause,
    });
  }
}

/** What has been recorded so far, keyed for sharing, and a sentence on each part of it that could not be read. */
export async function readRecording({
  folder,
  machine,
}: Recording): Promise<{ runs: Run[]; faults: string[]; partial: boolean }> {
  if (!existsSync(folder)) return { runs: [], faults: [], partial: false };
  const { runs, skipped, passedOver } = await readRuns(['.'], { machine: { ...machine, cwd: folder } });
  const unread = passedOver.filter(
    ({ file }) => file !== WRAP_UP_FILE && statSync(join(folder, file)).size > 0,
  );
  const faults = [
    ...unread.map(({ file, reason }) => `the recording in ${file} could not be read: ${reason}`),
    ...skipped.map(({ file, count, reason }) => `left out ${count} of the lines in ${file}: ${reason}`),
  ];
  const keyer = createKeyer(digestKey(machine));
  const partial = unread.length > 0 || skipped.some(({ damaged }) => damaged > 0);
  return { runs: runs.map((run) => keyedRun(run, keyer)), faults, partial };
}

export function whyNothingWasRecorded({ folder }: Recording): string {
  if (!existsSync(folder)) return `the command removed ${folder}`;
  const files = readdirSync(folder);
  const loaded = FRAMEWORKS.filter(({ log }) => files.includes(log));
  const started = RUNTIMES.filter(({ mark }) => files.includes(mark));
  if (loaded.length > 0) return `the command loaded ${titles(loaded, 'conjunction')} but ran no agent`;
  if (started.length > 0) {
    return `${titles(started, 'conjunction')} started but did not load ${titles(FRAMEWORKS, 'disjunction')}`;
  }
  return (
    'no Python or Node process started with the recorders. They need PYTHONPATH or NODE_OPTIONS, ' +
    'which containers, sudo, `env -i` and `python -I` drop'
  );
}

function titles(rows: { title: string }[], type: Intl.ListFormatType): string {
  return new Intl.ListFormat('en-GB', { type }).format(rows.map(({ title }) => title));
}

/** A run of agents costs time and money, so a path that will not do is refused before it starts. */
export function checkWritable(path: string): void {
  try {
    if (descriptorNamed(path) !== null) return;
    const existing = statSync(path, { throwIfNoEntry: false });
    if (!existing) mkdirSync(dirname(path), { recursive: true });
    accessSync(existing && !existing.isFile() ? path : dirname(path), constants.W_OK);
  } catch (cause) {
    throw new AgentCertifyError('unwritable', `cannot write ${path}: ${reasonOf(cause)}`, { cause });
  }
}

export function writeTrace(path: string, runs: readonly Run[], partial: boolean): Promise<void> {
  return writeAtomically(path, [...nativeLines(citingThemselves(runs), partial)].join(''));
}

/** The raw recording is about to go, so each event cites its own line of the trace: no file means that one. */
function citingThemselves(runs: readonly Run[]): Run[] {
  let line = 1;
  return runs.map((run) => {
    line++;
    const results = new Map<string, number>();
    const cited = (flow: Flow): Flow => {
      const { source } = flow;
      const at = results.get(callKey(source.agent, source.call)) ?? null;
      return { ...flow, source: { ...source, file: '', line: at } };
    };
    const events = run.events.map((event) => {
      line++;
      if (event.kind === 'result') results.set(callKey(event.agent, event.call), line);
      return { ...event, file: '', line, ...(event.kind === 'call' && { flows: event.flows.map(cited) }) };
    });
    return { ...run, events };
  });
}

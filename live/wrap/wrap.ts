import { join, resolve } from 'node:path';
import { machineFor } from '../../api/context.js';
import { guardOutput } from '../../api/output.js';
import { statIfPresent } from '../../parsers/read/walk.js';
import { descriptorNamed } from '../../src/system/atomic.js';
import { userFolder } from '../../src/system/machine.js';
import { AgentCertifyError, errorCode, reasonOf } from '../../src/trace/errors.js';
import { counted, shellWord } from '../../src/trace/wording.js';
import { isClaude, PlainAnswer, printsPlainAnswer, STREAM_FLAGS, streaming } from './claude.js';
import { EventFeed } from './feed.js';
import { readPrinted } from './printed.js';
import { protectionsOf } from './protections.js';
import {
  type Ending,
  hasTerminal,
  type RunningCommand,
  relaySignals,
  startCommand,
  type WrappedCommand,
} from './record/command.js';
import { openOutputs } from './record/outputs.js';
import {
  checkWritable,
  openRecording,
  type Recording,
  readRecording,
  whyNothingWasRecorded,
  writeTrace,
} from './record/recording.js';
import { conclude, type Supervision, supervise } from './supervise.js';
import { Watchdog, type WatchdogOptions } from './watchdog.js';

export interface WrapOptions extends WatchdogOptions {
  /** Where the native trace goes. */
  output?: string;
  /** The folder of the built recorders. */
  recorders: string;
}

/** As `timeout` exits. */
const TERMINATED: Ending = { code: 124, signal: null };
const ASKS_TO_END = new Set<NodeJS.Signals>(['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP']);

/** Runs a command under the watchdog, and returns how we should end. Rejects only before the start, or over the trace. */
export async function wrap(command: WrappedCommand, options: WrapOptions): Promise<Ending> {
  const machine = machineFor(options);
  if (options.armed && machine.platform === 'win32')
    throw new AgentCertifyError('usage', '--armed needs process groups, which Windows lacks', {
      hint: 'Run it under WSL.',
    });
  if (options.output !== undefined) checkWritable(await guardOutput(machine, options.output, 'trace'));
  const watchdog = await Watchdog.open(command[0], options);
  let recording: Recording | undefined;
  try {
    if (watchdog.refusesStart()) return TERMINATED;
    recording = openRecording(machine, isClaude(command) ? null : options.recorders);
    return await run(command, watchdog, recording, options);
  } finally {
    await watchdog.close();
    watchdog.attempt(() => recording?.remove());
  }
}

async function run(
  command: WrappedCommand,
  watchdog: Watchdog,
  recording: Recording,
  options: WrapOptions,
): Promise<Ending> {
  const { supervision, rewritten } = prepare(command, watchdog, recording, options);
  // On a terminal the command shares our process group, which it needs for /dev/tty, unless we may have to end it.
  // Elsewhere it gets its own, so that a signal to ours reaches it once, through us, and not twice.
  const { armed = false } = options;
  const ownGroup = armed || !hasTerminal();
  let running: RunningCommand | undefined;
  let asked = false;
  function send(signal: NodeJS.Signals): void {
    asked ||= ASKS_TO_END.has(signal);
    running?.send(signal);
    if (!ASKS_TO_END.has(signal) || running?.isRunning() || !supervision.outputs.isBlocked()) return;
    // Only a reader that has stopped keeps us here, and it may never go on.
    stopRelaying();
    process.kill(process.pid, signal);
  }
  // Held until all is written, so that an impatient second Ctrl-C loses nothing.
  const stopRelaying = relaySignals({ ownGroup, send, reload: () => void watchdog.reload() });
  // If this process died, it would take the command with it.
  process.on('uncaughtException', watchdog.fault);
  try {
    try {
      running = await startCommand(rewritten, recording.machine, {
        ownGroup,
        armed,
        outputs: supervision.outputs.descriptors,
      });
    } catch (error) {
      await supervision.outputs.finish();
      return notStarted(command[0], error, options);
    }
    if (armed && !running.isMarked)
      options.onNotice?.(
        "A kill would miss a daemon that has detached itself: finding one takes Linux's prlimit.",
      );
    const outcome = await supervise(running, supervision);
    const { survivors = [] } = outcome.ending;
    if (survivors.length > 0) options.warn(`still running after SIGKILL: pid ${survivors.join(', ')}`);
    watchdog.attempt(() => conclude(outcome, asked, supervision));
    await watchdog.pipeline.flush().catch(watchdog.fault);
    const kept = join(userFolder(recording.machine, 'data'), 'traces', `${watchdog.judge.id}.jsonl`);
    const ending = outcome.cause ? TERMINATED : outcome.ending;
    if (options.output !== undefined) return await saveAs(options.output, kept, recording, ending, options);
    if (outcome.cause)
      await save(recording, kept, { ...options, onNotice: options.warn }).catch(watchdog.fault);
    return ending;
  } finally {
    process.off('uncaughtException', watchdog.fault);
    stopRelaying();
  }
}

/** Connects the command's output and events to the watchdog, and says what will work. */
function prepare(
  command: WrappedCommand,
  watchdog: Watchdog,
  { folder }: Recording,
  options: WrapOptions,
): { supervision: Supervision; rewritten: WrappedCommand } {
  const { context, pipeline, judge, attempt } = watchdog;
  const answer = printsPlainAnswer(command) ? new PlainAnswer(command) : null;
  const filterFor = (descriptor: 1 | 2) =>
    readPrinted({
      judge,
      attempt,
      ...(descriptor === 1 ? { folder, answer } : { folder: null, answer: null }),
    });
  const outputs = openOutputs(folder, filterFor, answer !== null);
  const { readsStdout } = outputs;
  const { settings } = judge;
  const { armed = false, name, warn } = options;
  context.notice(
    protectionsOf({ ...context, command, settings, armed, named: name !== undefined, readsStdout }),
  );
  if (armed && settings.terminating.length === 0)
    warn(
      `--armed does nothing: no detector of the ${settings.profile} profile terminates. Try --profile overnight.`,
    );
  const rewrites = answer !== null && readsStdout;
  if (rewrites)
    context.notice(`Added ${STREAM_FLAGS.join(' ')} to follow the run. The answer is printed as plain text.`);
  const feed = new EventFeed(context, pipeline, judge, command, folder);
  return {
    supervision: { watchdog, feed, outputs, folder },
    rewritten: rewrites ? streaming(command) : command,
  };
}

/** Ends as a shell would. */
function notStarted(program: string, error: unknown, { warn }: WrapOptions): Ending {
  const missing = errorCode(error) === 'ENOENT';
  warn(`cannot run ${program}: ${missing ? 'command not found' : reasonOf(error)}`);
  return { code: missing ? 127 : 126, signal: null };
}

async function saveAs(
  file: string,
  spare: string,
  recording: Recording,
  ending: Ending,
  options: WrapOptions,
): Promise<Ending> {
  // The command may have put a file of its own there meanwhile. Then neither that nor the recording is lost.
  const path = await guardOutput(recording.machine, file, 'trace').catch(async (error: unknown) => {
    await save(recording, spare, { ...options, onNotice: options.warn });
    throw error;
  });
  const isSaved = await save(recording, file, options);
  if (isSaved || descriptorNamed(path) !== null || !statIfPresent(path)?.size) return ending;
  // After a success, the next step would check the earlier trace and take it for this run.
  const stale = `${file} still holds the trace of an earlier run`;
  if (ending.code === 0) throw new AgentCertifyError('empty', stale);
  options.warn(stale);
  return ending;
}

/** False if nothing was recorded, and then no file is touched. */
async function save(recording: Recording, file: string, { warn, onNotice }: WrapOptions): Promise<boolean> {
  const { runs, faults, partial } = await readRecording(recording);
  for (const fault of faults) warn(fault);
  if (runs.length === 0) {
    warn(`nothing was recorded: ${whyNothingWasRecorded(recording)}`);
    return false;
  }
  await writeTrace(resolve(recording.machine.cwd, file), runs, partial);
  const calls = runs.flatMap(({ events }) => events).filter(({ kind, copied }) => kind === 'call' && !copied);
  const recorded = `${counted(runs.length, 'run')} with ${counted(calls.length, 'call')}`;
  onNotice?.(`recorded ${recorded}. Next: agent-certify scan ${shellWord(file)}`);
  return true;
}

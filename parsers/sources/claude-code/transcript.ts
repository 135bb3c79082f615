import type { Event } from '../../../src/trace/events.js';
import {
  asArray,
  asCount,
  asObject,
  asObjects,
  asString,
  asTime,
  isObject,
  type JsonObject,
} from '../../read/json.js';
import type { Output } from '../../writer/output.js';
import type { JsonParser, Reader } from '../source.js';
import { movedCwd } from './files.js';
import { describeSubagent, joinTranscripts, WARM_UP, workflowOf } from './join.js';
import {
  isFromPerson,
  taskIn,
  writeAssistant,
  writeFailedRequest,
  writeIncomingText,
  writeUser,
} from './messages.js';
import { instructionsIn } from './prompts.js';
import { describeSession, MAIN, type RecordPlace, rootOf, type Thread, Threads } from './thread.js';

export const transcriptParser: JsonParser = {
  reads: 'json',
  open: (out) => new TranscriptReader(out),
  join: joinTranscripts,
};

/** The types of record that say something about an agent. The rest is the client's bookkeeping. */
const AGENT_RECORDS = new Set<unknown>([
  'assistant',
  'user',
  'system',
  'attachment',
  'progress',
  'permission-mode',
  'api-request-shape',
]);

class TranscriptReader implements Reader<unknown> {
  readonly #out: Output;
  readonly #sessions = new Map<string, Threads>();
  /** The instance of each record of an inline sidechain, by uuid. */
  readonly #sidechains = new Map<unknown, string>();
  /** The instance that a session's own records belong to, where that is a teammate. */
  readonly #teammates = new Map<Threads, string>();
  #session: string | undefined;
  /** The agent type that the session was started as, which is a teammate's role. */
  #agentType: string | null = null;
  #lastOfMain: { thread: Thread; uuid: string } | null = null;
  /** A `fork` sub-agent's file opens with its parent's delegating call and that call's result. */
  #inForkOpening = false;

  constructor(out: Output) {
    this.#out = out;
  }

  push(record: unknown, line: number): void {
    if (!isObject(record)) {
      this.#out.skip(line, 'not a JSON object');
      return;
    }
    if (record.type === 'fork-context-ref') this.#inForkOpening = true;
    if (record.type === 'agent-setting') this.#agentType = asString(record.agentSetting);
    if (!AGENT_RECORDS.has(record.type)) return;
    const isMessage = record.type === 'assistant' || record.type === 'user';
    if (isMessage && !isObject(record.message)) {
      this.#out.skip(line, 'a message record without its message');
      return;
    }
    const threads = this.#threadsOf(record);
    const thread = this.#threadOf(threads, record);
    const place: RecordPlace = {
      time: asTime(record.timestamp),
      line,
      uuid: asString(record.uuid),
      cwd: asString(record.cwd),
    };
    if (threads.run.fragment.run.project === null)
      threads.run.describe({ root: rootOf(asString(record.cwd), this.#out.file.path) });
    const moved =
      threads.run.fragment.run.project === null ? movedCwd(this.#out.file.path, asString(record.cwd)) : null;
    describeSession(threads.run, moved ?? record.cwd, record.permissionMode);
    if (thread.agent === MAIN) this.#followChain(thread, record, place);
    if (isMessage) this.#writeMessage(thread, place, record);
    else if (record.type === 'progress') writeMirror(threads, thread, place, record);
    else writeNote(thread, place, record);
  }

  #threadsOf(record: JsonObject): Threads {
    this.#session = asString(record.sessionId)?.split('#')[0] ?? this.#session;
    const threads = this.#sessions.get(this.#session ?? '') ?? new Threads(this.#out.run(this.#session));
    this.#sessions.set(this.#session ?? '', threads);
    return threads;
  }

  #threadOf(threads: Threads, record: JsonObject): Thread {
    const agent =
      record.isSidechain === false ? null : (asString(record.agentId) ?? this.#sidechainOf(record));
    if (agent === null) return this.#topThread(threads, record);
    return threads.of(agent, () => {
      const { path } = this.#out.file;
      const { clues } = threads.run.fragment;
      clues[`transcript:${agent}`] = workflowOf(path) ?? '';
      return describeSubagent(agent, path);
    });
  }

  /** Version 1 writes sub-agents into the session's file, interleaved. Each is known by the root of its chain. */
  #sidechainOf(record: JsonObject): string | null {
    if (record.isSidechain !== true) return null;
    const uuid = asString(record.uuid) ?? 'sidechain';
    const agent = this.#sidechains.get(record.parentUuid ?? record.logicalParentUuid) ?? uuid;
    this.#sidechains.set(uuid, agent);
    return agent;
  }

  /** A teammate in a terminal of its own is logged as a session, and its lead knows it as `name@team`. */
  #topThread(threads: Threads, record: JsonObject): Thread {
    const name = asString(record.agentName);
    const team = asString(record.teamName);
    if (name && team && name !== 'team-lead' && !this.#teammates.has(threads) && !threads.of(MAIN).begun) {
      this.#teammates.set(threads, `${name}@${team}`);
    }
    return threads.of(this.#teammates.get(threads) ?? MAIN, () => ({ name, role: this.#agentType }));
  }

  #followChain(thread: Thread, record: JsonObject, { uuid }: RecordPlace): void {
    const last = this.#lastOfMain;
    const parent = record.parentUuid ?? record.logicalParentUuid;
    if (last && last.thread !== thread && last.uuid === parent && !thread.begun)
      inheritHistory(thread, last.thread);
    if (uuid) this.#lastOfMain = { thread, uuid };
  }

  #writeMessage(thread: Thread, place: RecordPlace, record: JsonObject): void {
    const madeBy = asString(record.requestSessionId);
    const isForeign = madeBy !== null && madeBy !== this.#session && thread.agent === MAIN;
    if (isForeign) markHistoryCopied(thread);
    place.copied = isForeign || this.#inForkOpening;
    if (thread.agent !== MAIN && !thread.begun && !this.#inForkOpening) readTask(thread, record);
    if (record.type === 'user') this.#inForkOpening = false;
    writeMessage(thread, place, record);
  }
}

function writeMessage(thread: Thread, place: RecordPlace, record: JsonObject): void {
  if (record.type === 'assistant') writeAssistant(thread, place, record);
  else if (record.type === 'user') writeUser(thread, place, record);
  if (thread.agent !== MAIN) thread.begin(place);
}

/** A sub-agent's first message is its task, which version 2.0 leaves out. */
function readTask({ start, run, agent }: Thread, record: JsonObject): void {
  if (start.type === 'helper') return;
  if (record.type === 'user') start.brief = taskIn(asObject(record.message).content);
  else if (!start.role) run.fragment.clues[`untasked:${agent}`] = '';
  if (start.brief === 'Warmup') Object.assign(start, WARM_UP);
}

/** Early 2.1 copies a child's messages into its parent's file. `join` drops them if the child's own file was read. */
function writeMirror(threads: Threads, parent: Thread, place: RecordPlace, record: JsonObject): void {
  const data = asObject(record.data);
  const agent = data.type === 'agent_progress' ? asString(data.agentId) : null;
  if (agent === null || parent.start.type === 'helper') return;
  const child = threads.of(agent, () => {
    threads.run.fragment.clues[`mirror:${agent}`] = '';
    return { parent: parent.agent, call: asString(record.parentToolUseID) };
  });
  const message = asObject(data.message);
  writeMessage(child, { ...place, uuid: asString(message.uuid) }, message);
}

function writeNote(thread: Thread, place: RecordPlace, record: JsonObject): void {
  const attachment = asObject(record.attachment);
  for (const text of instructionsIn(attachment)) thread.run.instruct(text);
  if (record.subtype === 'compact_boundary') {
    thread.run.compaction(thread.at(place), asCount(asObject(record.compactMetadata).preTokens));
  } else if (record.subtype === 'api_error') writeFailedRequest(thread, place);
  else if (attachment.type === 'queued_command') {
    const isPrompt = (attachment.commandMode ?? 'prompt') === 'prompt' && isFromPerson(attachment);
    writeIncomingText(thread, place, attachment.prompt, isPrompt);
  } else {
    const loaded = asObjects(asObject(record.shape).tools).map(({ name }) => name);
    const deferred = attachment.type === 'deferred_tools_delta' ? asArray(attachment.addedNames) : [];
    thread.offer(
      place,
      [...loaded, ...deferred].flatMap((name) => asString(name) ?? []),
    );
  }
}

function historyOf({ run, agent }: Thread): Event[] {
  return run.fragment.events.filter((event) => event.agent === agent && event.kind !== 'start');
}

/** A fork marks only the copied responses, but whatever stands before one of them is a copy too. */
function markHistoryCopied({ run }: Thread): void {
  const { events } = run.fragment;
  for (let at = events.length - 1; at >= 0; at--) {
    const event = events[at];
    if (!event || (event.copied && event.kind === 'response')) return;
    if (event.kind !== 'start') event.copied = true;
  }
}

/**
 * A continued session's file can open with records that keep the old session's id. They stay that session's, and
 * the new one has seen them. If no model answered in them, they are only the new session's opening.
 */
function inheritHistory(continued: Thread, from: Thread): void {
  const history = historyOf(from);
  const isOpening = !history.some(({ kind }) => kind === 'response');
  if (isOpening) from.run.fragment.events.length = 0;
  for (const event of history)
    continued.run.fragment.events.push({ ...event, copied: event.copied || !isOpening });
}

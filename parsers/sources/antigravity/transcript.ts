import { dirname, join } from 'node:path';
import { digest } from '../../../src/trace/digest.js';
import { type Event, MAIN_ROLE, type Outcome } from '../../../src/trace/events.js';
import { joinChildSessions } from '../../link/child-sessions.js';
import {
  asCount,
  asObject,
  asObjects,
  asString,
  asTime,
  CUT_OFF,
  type JsonObject,
  parseJson,
  unwrapJson,
} from '../../read/json.js';
import { headOf, textIn } from '../../read/neighbours.js';
import { mayReadBeside } from '../../read/roots.js';
import type { TraceFile } from '../../writer/output.js';
import { cutAt, type Markers, markedOutcome } from '../../writer/results.js';
import type { At, CallInput, Fragment, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';
import { conversationOf, copiedWith, FULL_TRANSCRIPT, recordsIn } from './files.js';
import { announcesChildren, childrenIn, contentOf, isNotice, keyOf, parentIn, senderOf } from './steps.js';

/** Calls have no ids. The result of a response's nth call is the nth step after it, wherever that is logged. */
interface Conversation {
  run: RunWriter;
  /** By the index of the step that should answer them. */
  waiting: Map<number, Call>;
  early: Map<number, { at: At; step: JsonObject }>;
  children: Set<string>;
}

interface Call extends CallInput {
  /** The types of the sub-agents that it starts. */
  roles: (string | null)[];
  time: number;
}

const WORKSPACE = /"workspaceUris":\s*\[\s*"file:\/\/([^"]+)"/;
/** Every conversation gets checkpoint 0 after its first turn, however short it is. */
const COMPACTION = /^\{\{ CHECKPOINT [1-9]/;

const CUT = /\n<truncated \d+ bytes>$/;
const HALF_AN_ESCAPE = /\\(?:u[\da-f]{0,3})?$/i;
const TYPE_NAME = /"TypeName":\s*"([^"]+)"/g;

const BEFORE_OUTPUT =
  /^\s*The command (?:completed successfully|failed with exit code:? \d+)\.?\s+Output:\s+/;

const MARKERS: Markers = [
  [/^(Encountered error in step execution: )?(user denied permission|permission denied for)/i, 'refused'],
  [/^(The command failed with exit code|The command exited with code [^0])/, 'failed'],
  [/^Encountered error in step execution/, 'failed'],
];

export const transcriptParser: JsonParser = {
  reads: 'json',
  open(out) {
    const agent = conversationOf(out.file.path) ?? copiedId(out.file) ?? out.file.fallbackId;
    const run = out.run(agent);
    run.describe({ missing: ['tokens'] });
    const conversation: Conversation = { run, waiting: new Map(), early: new Map(), children: new Set() };
    const wholeCopyOf = wholeCopies(out.file);
    return {
      push(record, line) {
        const step = wholeCopyOf(asObject(record));
        const at = { agent, time: asTime(step.created_at), line };
        if (run.fragment.events.length === 0 && !isNotice(step)) {
          const parent = parentIn(step);
          run.describe({ parentRun: parent });
          run.start(at, parent ? { parent } : { role: MAIN_ROLE });
        }
        readStep(conversation, { ...at, id: `${agent} ${keyOf(step)}` }, step);
      },
    };
  },
  join(fragments) {
    preferFullTranscripts(fragments);
    joinChildSessions(fragments);
  },
};

/** Out of the client's folder, two transcripts side by side are known as one by the head of the short one. */
function copiedId({ path }: TraceFile): string | null {
  const [short, full] = copiedWith(path).map((copy) => headOf(copy));
  return short && full ? digest(short) : null;
}

/** Events that two transcripts hold have one id, and only the full transcript's were made from whole fields. */
function preferFullTranscripts(fragments: Fragment[]): void {
  const isFull = ({ file }: Fragment): boolean => file.includes('transcript_full');
  // Each child is introduced once, by the file that has the call that started it.
  const factOf = (event: Event): string =>
    event.kind === 'start' && event.parent ? `${event.parent} ${event.agent} ${event.call}` : event.id;
  const whole = new Set(fragments.filter(isFull).flatMap(({ events }) => events.map(factOf)));
  for (const fragment of fragments.filter((other) => !isFull(other)))
    fragment.events = fragment.events.filter((event) => !whole.has(factOf(event)));
}

/** Of live logs the first copy of a call counts, so one that was cut short is looked up in the full transcript. */
function wholeCopies(file: TraceFile): (step: JsonObject) => JsonObject {
  const full = join(dirname(file.path), FULL_TRANSCRIPT);
  if (!file.live || file.path === full || !mayReadBeside(file, full)) return (step) => step;
  return (step) => {
    const isCut = asObjects(step.tool_calls).some(({ args }) => CUT.test(String(asObject(args).CommandLine)));
    const sameIndex = new RegExp(`"step_index":\\s*${Number(step.step_index)}\\b`);
    const copies = isCut ? recordsIn(textIn(full), sameIndex) : [];
    return copies.find((copy) => keyOf(copy) === keyOf(step)) ?? step;
  };
}

function readStep(conversation: Conversation, at: At, step: JsonObject): void {
  const { run, waiting, children } = conversation;
  const index = Number(step.step_index);
  const sender = senderOf(step);
  if (step.source === 'SYSTEM' && step.type !== 'ERROR_MESSAGE') makeRoom(conversation, index);
  if (step.type === 'USER_INPUT') {
    // After a rewind, the steps that would have answered these calls are of another turn.
    for (const due of waiting.keys()) if (due >= index) waiting.delete(due);
    run.prompt(at, contentOf(step).split('</USER_REQUEST>', 1)[0]);
  } else if (step.type === 'PLANNER_RESPONSE') readResponse(conversation, at, step);
  else if (step.type === 'CHECKPOINT' && COMPACTION.test(contentOf(step))) run.compaction(at);
  else if (step.type === 'ERROR_MESSAGE' && !waiting.has(index)) run.response(at, { failed: true });
  else if (step.type === 'ERROR_MESSAGE' || step.source === 'MODEL') readResult(conversation, at, step);
  else if (sender && children.has(sender)) run.returned(at, { from: sender });
}

/** A notice can come between a call and its result, which moves the results still due one step on. */
function makeRoom(conversation: Conversation, index: number): void {
  if (!conversation.waiting.has(index)) return;
  const moved = [...conversation.waiting].map(([due, call]) => [due < index ? due : due + 1, call] as const);
  conversation.waiting.clear();
  for (const [due, call] of moved) conversation.waiting.set(due, call);
  readEarlyResults(conversation);
}

function readResponse(conversation: Conversation, at: At, step: JsonObject): void {
  const { run, waiting } = conversation;
  const response = digest(keyOf(step));
  // Only newer versions record these.
  const [input, output, cacheRead] = [step.input_tokens, step.output_tokens, step.cache_read_tokens].map(
    asCount,
  );
  const tokens = input === null && output === null ? null : { input, output, cacheRead };
  if (tokens) run.fragment.run.missing = [];
  run.response(at, { response, model: asString(step.model), tokens });
  for (const [position, recorded] of asObjects(step.tool_calls).entries()) {
    const call = { ...describeCall(recorded), call: `${response}.${position}`, response, time: at.time ?? 0 };
    waiting.set(Number(step.step_index) + 1 + position, call);
    run.call({ ...at, id: `${at.agent} ${call.call}` }, call);
  }
  readEarlyResults(conversation);
}

function readEarlyResults(conversation: Conversation): void {
  const { waiting, early } = conversation;
  for (const [position, result] of early) {
    const call = waiting.get(position);
    if (!call) continue;
    early.delete(position);
    // A result that is older than the call is from before a rewind.
    if ((result.at.time ?? call.time) >= call.time) readResult(conversation, result.at, result.step);
  }
}

function describeCall({ name, args: encoded }: JsonObject): Omit<Call, 'call' | 'time'> {
  // The model's captions differ between calls that do the same.
  const entries = Object.entries(asObject(encoded)).filter(
    ([key]) => key !== 'toolAction' && key !== 'toolSummary',
  );
  const args = Object.fromEntries(entries.map(([key, value]) => [key, decoded(value)]));
  const call = { tool: asString(name) ?? 'unnamed', args, roles: [] };
  const [server, tool, recipient] = [args.ServerName, args.ToolName, args.Recipient].map(asString);
  if (name === 'run_command') return { ...call, command: asString(args.CommandLine) };
  if (name === 'call_mcp_tool' && server && tool)
    return { ...call, tool: `mcp__${server}__${tool}`, args: args.Arguments };
  if (name === 'send_message') return { ...call, addresses: { link: 'message', to: recipient } };
  if (name !== 'invoke_subagent') return call;
  // A list that was cut short is no longer JSON.
  const roles =
    typeof args.Subagents === 'string'
      ? [...args.Subagents.matchAll(TYPE_NAME)].map(([, role]) => role ?? null)
      : asObjects(args.Subagents).map(({ TypeName }) => asString(TypeName));
  return { ...call, roles, addresses: { link: 'delegates', role: roles[0] } };
}

/** The short transcript holds each argument as JSON, which it cuts off wherever the limit falls. */
function decoded(value: unknown): unknown {
  const mark = typeof value === 'string' ? CUT.exec(value) : null;
  if (!mark) return unwrapJson(value);
  const kept = mark.input.slice(0, mark.index);
  const text = asString(parseJson(`${kept}"`) ?? parseJson(`${kept.replace(HALF_AN_ESCAPE, '')}"`));
  return text === null ? value : text + CUT_OFF;
}

function readResult(conversation: Conversation, at: At, step: JsonObject): void {
  const { run, waiting, early } = conversation;
  const index = Number(step.step_index);
  const call = waiting.get(index);
  const starts = call ? call.addresses?.link === 'delegates' : announcesChildren(step);
  const started = starts ? startChildren(conversation, at, step, call) : 0;
  if (!call) {
    early.set(index, { at, step });
    return;
  }
  waiting.delete(index);
  const content = contentOf(step);
  run.result(
    { ...at, id: `${at.agent} ${call.call}` },
    {
      call: call.call,
      outcome: outcomeOf(step, content),
      content,
      output: cutAt(BEFORE_OUTPUT, content),
      background: started > 0 || step.status === 'RUNNING',
    },
  );
}

/** A transcript can begin between the call and its result, and the children were started all the same. */
function startChildren({ run, children }: Conversation, at: At, step: JsonObject, call?: Call): number {
  const started = childrenIn(step);
  for (const [position, agent] of started.entries()) {
    children.add(agent);
    run.start(
      { ...at, agent, id: null },
      { role: call?.roles[position], parent: at.agent, call: call?.call },
    );
    run.describe({ project: WORKSPACE.exec(contentOf(step))?.[1]?.replaceAll('%20', ' ') });
  }
  return started.length;
}

function outcomeOf({ type, status, error }: JsonObject, content: string): Outcome {
  const marked = markedOutcome(MARKERS, asString(error) ?? content);
  if (marked) return marked;
  if (type === 'ERROR_MESSAGE' || status === 'ERROR') return 'failed';
  if (status === 'CANCELED' || status === 'INTERRUPTED') return 'cancelled';
  return status === 'DONE' || status === 'RUNNING' ? 'ok' : 'unknown';
}

import { MAIN_ROLE, type Outcome, type Tokens } from '../../../src/trace/events.js';
import { asCount, asObject, asString, asTime, isObject, type JsonObject, textOf } from '../../read/json.js';
import type { Output } from '../../writer/output.js';
import { cutAt, exitOutcome, type Markers, markedOutcome } from '../../writer/results.js';
import type { Addressee, At, RunWriter } from '../../writer/run-writer.js';
import { OPENCODE_TOOLS } from './tools.js';

export interface StoredMessage {
  info: JsonObject;
  parts: JsonObject[];
}

export function writeSession(
  out: Output,
  session: JsonObject,
  messages: Iterable<StoredMessage>,
  line: number | null,
): void {
  const agent = asString(session.id) ?? out.file.fallbackId;
  const parent = asString(session.parentID);
  const createdAt = asTime(asObject(session.time).created);
  const run = out.run(agent);
  run.describe({ project: asString(session.directory), parentRun: parent });
  let count = 0;
  for (const { info, parts } of messages) {
    const time = asTime(asObject(info.time).created);
    // A fork copies messages under new ids, and keeps their times.
    const at: At = { agent, time, line, copied: time !== null && createdAt !== null && time < createdAt };
    if (count++ === 0) {
      const role = parent === null ? MAIN_ROLE : asString(info.agent ?? info.mode);
      run.start({ agent, time: createdAt, line }, { role, parent });
    }
    if (parts.some(({ type }) => type === 'compaction')) run.compaction(at);
    run.instruct(info.system);
    if (info.role === 'assistant') writeAnswer(run, at, { info, parts }, count);
    else if (parent === null && parts.some(isTyped)) run.prompt(at, textOf(parts.filter(isTyped)));
  }
}

function isTyped({ type, synthetic }: JsonObject): boolean {
  return type !== 'compaction' && synthetic !== true;
}

/** Responses are numbered, not named by their ids, which tools that share sessions redact. */
function writeAnswer(run: RunWriter, at: At, { info, parts }: StoredMessage, number: number): void {
  const steps = stepsOf(parts);
  const error = asString(asObject(info.error).name);
  const wasAborted = error === 'MessageAbortedError';
  const { created, completed } = asObject(info.time);
  for (const [index, step] of steps.entries()) {
    const response = `${number}.${index}`;
    // A message's own figures repeat those of its last step.
    const usage = steps.length === 1 ? info.tokens : step.find(({ type }) => type === 'step-finish')?.tokens;
    const waitsForTools = steps.length > 1 || step.some(({ type }) => type === 'tool');
    run.response(at, {
      response,
      model: asString(info.modelID ?? asObject(info.model).modelID),
      tokens: isObject(usage) ? tokensOf(usage) : null,
      bulk: info.summary === true,
      failed: error !== null && !wasAborted && index === steps.length - 1,
      durationMs: waitsForTools ? null : asCount(Number(completed) - Number(created)),
    });
    writeCalls(
      run,
      at,
      response,
      step.filter(({ type }) => type === 'tool'),
    );
  }
  const end = { ...at, time: asTime(completed) ?? at.time };
  if (error !== null) run.end(end, wasAborted ? 'cancelled' : 'failed');
  else if (info.finish === 'stop' && info.summary !== true) run.end(end, 'ok');
}

/** Early versions keep all the model requests of a turn in one message. */
function stepsOf(parts: JsonObject[]): JsonObject[][] {
  const steps: JsonObject[][] = [[]];
  let isFinished = false;
  for (const part of parts) {
    if (part.type === 'step-start' && isFinished) steps.push([]);
    if (part.type === 'step-start' || part.type === 'step-finish') isFinished = part.type === 'step-finish';
    steps.at(-1)?.push(part);
  }
  return steps;
}

/** Whether output includes reasoning depends on the version and the provider, and only the total tells. */
function tokensOf(usage: JsonObject): Tokens {
  const input = asCount(usage.input);
  const output = asCount(usage.output);
  const cacheRead = asCount(asObject(usage.cache).read);
  const cacheWrite = asCount(asObject(usage.cache).write);
  const reasoning = asCount(usage.reasoning) ?? 0;
  const sum = (input ?? 0) + (output ?? 0) + (cacheRead ?? 0) + (cacheWrite ?? 0);
  const isApart = usage.total === sum + reasoning || reasoning > (output ?? 0);
  return { input, output: isApart ? (output ?? 0) + reasoning : output, cacheRead, cacheWrite };
}

const ERRORS: Markers = [
  [/^(Error: )?The user (rejected permission|has specified a rule|dismissed this question)/, 'refused'],
  [/^(Error: )?(Tool execution aborted|The operation was aborted)/, 'cancelled'],
];

const KILLED: Markers = [
  [/^(shell|bash) tool terminated command after exceeding timeout/, 'failed'],
  [/^User aborted the command/, 'cancelled'],
];

const AROUND_FILE = /<(?:file|content)>\n(?=0*1[:|] )|\n(?=\(End of file|<\/(?:file|content)>)/;

/** A tool part holds a call and its result. All calls of a response come before any of their results. */
function writeCalls(run: RunWriter, at: At, response: string, parts: JsonObject[]): void {
  const calls = parts.map(({ tool, state }, index) => {
    const { start, end } = asObject(asObject(state).time);
    return {
      call: `${response}.${index}`,
      tool: asString(tool) ?? 'unnamed',
      state: asObject(state),
      start,
      end,
    };
  });
  for (const { call, tool, state, start } of calls) {
    const addresses = tool === 'task' ? delegation(state) : null;
    run.call(
      { ...at, time: asTime(start) ?? at.time },
      { call, tool: toolName(tool), args: state.input, response, addresses, folder: '.' },
    );
  }
  for (const { call, tool, state, start, end } of calls.toSorted((a, b) => Number(a.end) - Number(b.end))) {
    const outcome = outcomeOf(tool, state);
    if (outcome === null) continue;
    const durationMs = asCount(Number(end) - Number(start));
    run.result(
      { ...at, time: asTime(end) ?? at.time },
      {
        call,
        outcome,
        content: state.output ?? state.error,
        output: cutAt(AROUND_FILE, state.output),
        durationMs,
      },
    );
  }
}

/** OpenCode names an MCP tool `server_tool`, and records nothing else that marks it as one. */
function toolName(name: string): string {
  return Object.hasOwn(OPENCODE_TOOLS, name) ? name : name.replace(/^(?!mcp__)([^_]+)_(?=.)/, 'mcp__$1__');
}

function delegation({ input, metadata }: JsonObject): Addressee {
  return {
    link: 'delegates',
    role: asString(asObject(input).subagent_type),
    to: asString(asObject(metadata).sessionId),
  };
}

/** A failed command is `completed`, and a malformed call becomes one to the tool `invalid`. */
function outcomeOf(tool: string, { status, error, output, metadata }: JsonObject): Outcome | null {
  if (status === 'error') return markedOutcome(ERRORS, asString(error) ?? '') ?? 'failed';
  if (status !== 'completed') return null;
  const { exit } = asObject(metadata);
  if (exit !== null) return tool === 'invalid' ? 'failed' : (exitOutcome(exit) ?? 'ok');
  // A command that was killed has no exit code, and a note after its output says why.
  const note = asString(output)
    ?.split(/<(?:shell|bash)_metadata>\n/)
    .at(-1);
  return markedOutcome(KILLED, note ?? '') ?? 'unknown';
}

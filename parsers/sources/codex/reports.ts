import type { Outcome } from '../../../src/trace/events.js';
import { asArray, asObject, asObjects, asString, type JsonObject, parseJson } from '../../read/json.js';
import { exitOutcome, type Markers, markedOutcome } from '../../writer/results.js';

/** Codex's own account of a command, patch or MCP call that it ran. */
export interface ToolReport {
  id: string;
  tool: string;
  args: unknown;
  command: string | string[] | null;
  outcome: Outcome;
  content: unknown;
}

/** Rollout events, rollout items and `exec --json` items name the same things differently. */
export function reportOf(item: JsonObject): ToolReport | null {
  const id = asString(item.call_id ?? item.id) ?? '';
  switch (item.type) {
    case 'exec_command_end':
    case 'CommandExecution':
    case 'command_execution':
      // A command that the person typed after `!` is no call of the model's.
      return item.source === 'user_shell' ? null : { id, ...commandReport(item) };
    case 'patch_apply_end':
    case 'FileChange':
    case 'file_change':
      return { id, ...patchReport(item) };
    case 'mcp_tool_call_end':
    case 'McpToolCall':
    case 'mcp_tool_call':
      return { id, ...mcpReport(item) };
    default:
      return null;
  }
}

export function outcomeOfStatus({ status, success }: JsonObject): Outcome {
  if (status === 'declined') return 'refused';
  if (status === 'failed' || success === false) return 'failed';
  return status === 'completed' || success === true ? 'ok' : 'unknown';
}

/** The script inside `bash -lc SCRIPT`, which is what the model asked for. */
export function commandOf(recorded: unknown): string | string[] | null {
  if (!Array.isArray(recorded)) return asString(recorded);
  const words = asArray(recorded).map(String);
  const isWrapped = /(sh|shell)(\.exe)?$/.test(words[0] ?? '') && /^-(l?c|Command)$/.test(words.at(-2) ?? '');
  return isWrapped ? (words.at(-1) ?? null) : words;
}

function commandReport(item: JsonObject): Omit<ToolReport, 'id'> {
  const command = commandOf(item.command);
  const stated = outcomeOfStatus(item);
  return {
    tool: 'exec_command',
    args: { cmd: command },
    command,
    outcome: stated === 'refused' ? stated : (exitOutcome(item.exit_code) ?? stated),
    content: item.aggregated_output,
  };
}

function patchReport(item: JsonObject): Omit<ToolReport, 'id'> {
  const { changes } = item;
  const paths = Array.isArray(changes)
    ? asObjects(changes).map(({ path }) => path)
    : Object.keys(asObject(changes));
  return {
    tool: 'apply_patch',
    args: { paths, changes },
    command: null,
    outcome: outcomeOfStatus(item),
    content: item.stdout,
  };
}

function mcpReport(item: JsonObject): Omit<ToolReport, 'id'> {
  const { server, tool, arguments: args } = asObject(item.invocation ?? item);
  const result = asObject(item.result);
  const answer = asObject(result.Ok ?? result);
  const error = asString(result.Err ?? asObject(item.error).message);
  const outcome = answer.isError === true ? 'failed' : 'Ok' in result ? 'ok' : outcomeOfStatus(item);
  return {
    // The model knows these tools by identifiers, and a tool must have one name however it was logged.
    tool: `mcp__${asString(server)}__${asString(tool)}`.replace(/\W/g, '_'),
    args,
    command: null,
    outcome: error === null ? outcome : failureOrRefusal(error),
    content: error ?? answer,
  };
}

const REFUSAL =
  /rejected by user|user (rejected|cancelled) MCP tool call|blocked by (policy|PreToolUse hook)|Rejected\(|patch rejected:|approval policy is \w+; reject command|This action was rejected/;

const MARKERS: Markers = [
  [/^(Wall time: [\d.]+ seconds\n)?aborted( by user|$)/, 'cancelled'],
  [/^((exec command |patch )?rejected by user|patch rejected:|user (rejected|cancelled) MCP)/, 'refused'],
  [
    /^(approval policy is |This action was rejected|(Command|Tool call) blocked by PreToolUse hook)/,
    'refused',
  ],
  [/^`[^\n]*` rejected: /, 'refused'],
  [/^(exec_command|write_stdin|apply_patch verification|collab \w+) failed/, 'failed'],
  [/^(failed to parse function arguments|unsupported (custom tool )?call|execution error:)/, 'failed'],
  [/^(failed in sandbox|tool call error:|Script failed\n)/, 'failed'],
];

const EXIT_LINE = /^(?:Process exited with code|Exit code:) (-?\d+)$/m;
const OUTPUT_LINE = '\nOutput:\n';
const HEADER = /^(Command|Chunk ID|Wall time|Exit code): /;

/** What the tool printed, after the header that Codex gives it. Blocks keep the two apart by themselves. */
export function printedIn(output: unknown): unknown {
  if (typeof output !== 'string' || !(HEADER.test(output) || output.startsWith('Script '))) return output;
  const start = output.indexOf(OUTPUT_LINE);
  return start === -1 ? output : [output.slice(0, start), output.slice(start + OUTPUT_LINE.length)];
}

/** A call's output has no error flag, only the words that Codex puts ahead of what the tool printed. */
export function outcomeOfOutput(text: string): Outcome {
  const marked = markedOutcome(MARKERS, text);
  if (marked) return marked === 'failed' ? failureOrRefusal(text) : marked;
  if (text.startsWith('{"output"')) {
    return exitOutcome(asObject(asObject(parseJson(text)).metadata).exit_code) ?? 'ok';
  }
  if (!HEADER.test(text)) return 'ok';
  const [header = ''] = text.split('\nOutput:', 1);
  return exitOutcome(EXIT_LINE.exec(header)?.[1]) ?? 'ok';
}

/** Of an error that Codex itself raised. */
function failureOrRefusal(error: string): Outcome {
  return REFUSAL.test(error.split('\nScript error:').at(-1) ?? '') ? 'refused' : 'failed';
}

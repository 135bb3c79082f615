import type { Outcome } from '../../../src/trace/events.js';
import { asObject, asString, type JsonObject } from '../../read/json.js';
import { exitOutcome, type Markers, markedOutcome } from '../../writer/results.js';
import type { Addressee, CallInput } from '../../writer/run-writer.js';

const DELEGATING_TOOLS = new Set(['invoke_agent', 'delegate_to_agent']);
/** Some versions offer each sub-agent as a tool of its name. */
const AGENT_TOOLS = new Set(['codebase_investigator', 'cli_help', 'generalist', 'browser_agent']);
const MCP_DISPLAY_NAME = /^(\S+) \((.+) MCP Server\)$/;
const MCP_NAME = /^mcp_([^_]+)_(.+)$/;
const ADDRESS = /https?:\/\/[^\s"'<>)]+/g;

/** Gemini CLI appends these lines after the command's own output. */
const SHELL_TRAILER =
  /\nExit Code: (-?\d+)(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*(?:\n<\/untrusted_context>)?\s*$/;
export const AROUND_OUTPUT =
  /^<untrusted_context>\n(?:Output: )?|^Output: |\n<\/untrusted_context>\s*$|\n(?=(?:Exit Code|Process Group PGID): -?\d+\b)/;
const TRAILER_CHARACTERS = 400;

const ERRORS: Markers = [
  [/^\[Operation Cancelled\] Reason: User (denied|did not allow)/, 'refused'],
  [/^(Unauthorized tool call|Tool execution (for "[^"]*" )?(denied|blocked))/, 'refused'],
  [/^Tool execution for "[^"]*" requires user confirmation/, 'refused'],
  [/^\[Operation Cancelled\]/, 'cancelled'],
];

export function describeCall(call: JsonObject): Omit<CallInput, 'call'> {
  const name = asString(call.name) ?? 'unnamed';
  const args = asObject(call.args);
  // The addresses to fetch stand in the text of a prompt.
  const urls = name === 'web_fetch' ? asString(args.prompt)?.match(ADDRESS) : null;
  return {
    tool: mcpName(name, asString(call.displayName) ?? '') ?? name,
    args: urls ? { ...args, urls } : call.args,
    addresses: addresseeOf(name, args, asString(call.agentId)),
  };
}

/** Null while the call is still under way. A failed command has the status `success`. */
export function outcomeOf(name: unknown, status: unknown, { output, error }: JsonObject): Outcome | null {
  if (status === 'cancelled' || status === 'error' || error) {
    return markedOutcome(ERRORS, asString(error) ?? '') ?? (status === 'cancelled' ? 'cancelled' : 'failed');
  }
  if (status !== 'success') return null;
  const ending = name === 'run_shell_command' ? asString(output)?.slice(-TRAILER_CHARACTERS) : null;
  return exitOutcome(SHELL_TRAILER.exec(ending ?? '')?.[1]) ?? 'ok';
}

function mcpName(name: string, displayName: string): string | null {
  if (MCP_DISPLAY_NAME.test(displayName)) return displayName.replace(MCP_DISPLAY_NAME, 'mcp__$2__$1');
  return MCP_NAME.test(name) ? name.replace(MCP_NAME, 'mcp__$1__$2') : null;
}

function addresseeOf(name: string, args: JsonObject, child: string | null): Addressee | null {
  const brief = asString(args.prompt);
  if (DELEGATING_TOOLS.has(name)) return { link: 'delegates', role: asString(args.agent_name), brief };
  return AGENT_TOOLS.has(name) || child !== null ? { link: 'delegates', role: name, brief } : null;
}

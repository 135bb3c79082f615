import { asArray, asObject, asString, type JsonObject } from '../../../parsers/read/json.js';
import { folderOf } from '../../../parsers/sources/cursor/folders.js';
import { reportIn } from '../../../parsers/sources/cursor/hook-reports.js';
import { hooksParser } from '../../../parsers/sources/cursor/hooks.js';
import { quickDigest } from '../../../src/trace/digest.js';
import type { Event } from '../../../src/trace/events.js';
import { type HookClient, parse, type Reading } from './client.js';

export const cursor: HookClient = {
  name: 'cursor',
  tools: async () => (await import('../../../parsers/sources/cursor/tools.js')).CURSOR_TOOLS,
  gates: ['preToolUse', 'beforeMCPExecution', 'beforeShellExecution', 'beforeReadFile', 'subagentStart'],
  // Cursor accepts `ask`, but in some of its modes runs the call without asking.
  asks: () => 'no',
  session: (payload) => asString(payload.conversation_id) ?? asString(payload.session_id),
  folder: (payload) => folderOf(asArray(payload.workspace_roots)[0]),
  agent: (payload) => asString(payload.conversation_id),
  namesFolder: false,
  events: cursorEvents,
  // Cursor takes a reply without `permission` for a broken one, and may block the call.
  reply({ denial, context }) {
    if (denial) return { permission: 'deny', user_message: denial, agent_message: denial };
    return context ? { additional_context: context } : null;
  },
};

function cursorEvents(payload: JsonObject, reading: Reading): Event[] {
  // The hooks for all tools do not name an MCP tool's server. The two hooks for MCP report the same call.
  const isForAllTools = String(payload.hook_event_name).includes('ToolUse');
  if (isForAllTools && asString(payload.tool_name)?.startsWith('MCP:')) return [];
  const report = reportIn(payload);
  // Without an id, a call and its result are joined by what they are about.
  const call = report && (report.id ?? quickDigest(report.subject));
  const background = asObject(report?.call.args).run_in_background === true;
  return parse(hooksParser, payload, reading).map((event) => ({
    ...event,
    ...(call && 'call' in event && event.kind !== 'start' && { call }),
    ...(event.kind === 'result' && { background }),
  }));
}

import { asObject, asObjects, asString, isObject, type JsonObject } from '../../read/json.js';
import { senderOf } from '../hook-senders.js';
import type { Sample, Source, TodoList, TranscriptCall } from '../source.js';
import { setTodo } from '../todos.js';
import { companions, isSideFile, locate, neighboursOf, storage } from './files.js';
import { TOOLS } from './tools.js';

/** Bookkeeping records, each with a key that it always has. Some transcripts hold nothing else. */
const BOOKKEEPING = new Map<unknown, string>([
  ['summary', 'leafUuid'],
  ['file-history-snapshot', 'messageId'],
  ['queue-operation', 'operation'],
  ['last-prompt', 'sessionId'],
  ['permission-mode', 'permissionMode'],
  ['mode', 'sessionId'],
  ['ai-title', 'aiTitle'],
  ['custom-title', 'customTitle'],
  ['agent-name', 'agentName'],
  ['fork-context-ref', 'parentSessionId'],
]);

const CONVERSATION = new Set<unknown>(['user', 'assistant', 'system', 'attachment', 'progress']);

function isTranscript({ records }: Sample): boolean {
  return asObjects(records).some((record) => {
    const key = BOOKKEEPING.get(record.type);
    if (key) return key in record;
    if (!CONVERSATION.has(record.type) || !('sessionId' in record)) return false;
    return 'isSidechain' in record || (isObject(record.message) && 'content' in record.message);
  });
}

/** Cursor prints the same record types, but no list of tools, `parent_tool_use_id` or cost. */
function isStream({ records }: Sample): boolean {
  return asObjects(records).some((record) => {
    if (!('session_id' in record) || 'sessionId' in record) return false;
    if (record.type === 'system') return record.subtype === 'init' && Array.isArray(record.tools);
    if (record.type === 'result') return 'total_cost_usd' in record && 'num_turns' in record;
    return record.type === 'assistant' && 'parent_tool_use_id' in record;
  });
}

function isHookLog({ records }: Sample): boolean {
  const payloads = asObjects(records).filter((record) => 'hook_event_name' in record);
  const isOurs = (payload: JsonObject): boolean =>
    senderOf(payload) === 'claude-code' && 'session_id' in payload;
  const isOthers = (payload: JsonObject): boolean =>
    'cursor_version' in payload ||
    'conversation_id' in payload ||
    (senderOf(payload) ?? 'claude-code') !== 'claude-code';
  return payloads.some(isOurs) && !payloads.some(isOthers);
}

function isMcpLog({ records, path }: Sample): boolean {
  const inLogFolder = /[\\/]mcp-logs-[^\\/]+[\\/][^\\/]+$/.test(path);
  return asObjects(records).some(
    (record) =>
      typeof (record.debug ?? record.error) === 'string' &&
      'timestamp' in record &&
      (inLogFolder || ('debug' in record && 'sessionId' in record && 'cwd' in record)),
  );
}

const CREATED = /^Task #(\S+) created/;

/** A task's id is in the result of `TaskCreate`. Where the log has no results, ids count up from 1. */
function editTasks(tasks: TodoList, { tool, args, result }: TranscriptCall): boolean {
  const { subject, taskId, status } = asObject(args);
  const created = CREATED.exec(result)?.[1] ?? String(tasks.size + 1);
  const updated = typeof taskId === 'number' ? String(taskId) : asString(taskId);
  if (tool === 'TaskCreate') setTodo(tasks, created, asString(subject), 'pending');
  else if (tool === 'TaskUpdate' && updated !== null)
    setTodo(tasks, updated, asString(subject), asString(status));
  else return false;
  return true;
}

export const claudeCode: Source = {
  client: 'claude-code',
  title: 'Claude Code',
  tools: TOOLS,
  fullerTrace:
    "Scan the session's transcript in ~/.claude/projects, which holds every call, result and token count.",
  locate,
  isSideFile,
  resume: (session) => ['claude', '--resume', session],
  editTasks,
  storage,
  formats: [
    {
      name: 'claude-code',
      missing: [],
      rank: 2,
      detect: isTranscript,
      companions,
      alsoReads: neighboursOf,
      load: async () => (await import('./transcript.js')).transcriptParser,
    },
    {
      name: 'claude-stream-json',
      missing: [],
      rank: 1,
      detect: isStream,
      load: async () => (await import('./stream.js')).streamParser,
    },
    {
      name: 'claude-hooks',
      missing: ['tokens', 'times'],
      detect: isHookLog,
      load: async () => (await import('./hooks.js')).hooksParser,
    },
    {
      name: 'claude-mcp-log',
      alsoReads: () => [],
      missing: ['arguments', 'delegation', 'tokens'],
      rank: -1,
      detect: isMcpLog,
      load: async () => (await import('./mcp-log.js')).mcpLogParser,
    },
  ],
};

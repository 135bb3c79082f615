/** The CLI's `store.db`: messages as JSON blobs, which a protobuf root blob lists in order. */

import { dirname, join } from 'node:path';
import protobuf from 'protobufjs/light.js';
import type { Database } from '../../../src/system/sqlite.js';
import { rowOf, rowsOf, withDatabase } from '../../read/database.js';
import {
  asArray,
  asObject,
  asObjects,
  asString,
  asTime,
  type JsonObject,
  parseJson,
  textOf,
} from '../../read/json.js';
import { othersIn, type SessionFile, withDescendants } from '../../read/neighbours.js';
import { cutAt } from '../../writer/results.js';
import type { RunWriter } from '../../writer/run-writer.js';
import type { DatabaseParser } from '../source.js';
import { describeCall, describeResult, MAIN, modelOf, queryIn, roleOf, timeIn, uniqueId } from './calls.js';
import { folderOf } from './folders.js';

interface Chat {
  run: RunWriter;
  agent: string;
  model: string | null;
  calls: Set<string>;
}

/** The fields of the root blob that we use. A decoder passes over all others. */
const ROOT = protobuf.Type.fromJSON('Root', {
  fields: {
    messages: { id: 1, type: 'bytes', rule: 'repeated' },
    workspaces: { id: 9, type: 'string', rule: 'repeated' },
  },
});

const INSTRUCTION_TAGS = ['rules', 'cursor_commands'];
const AROUND_OUTPUT = /^Exit code: -?\d+\s+Command output:\s+```\n|\n```\s{1,4}(?=Command completed)/;

export const storeParser: DatabaseParser = {
  reads: 'sqlite',
  read(database, out) {
    const meta = metaOf(database);
    const id = asString(meta.agentId);
    if (id === null) return out.skip(null, 'no chat is named in the table meta');
    const root = decodeRoot(blobAt(database, asString(meta.latestRootBlobId) ?? ''));
    const chat = openChat(out.run(id), id, meta);
    chat.run.describe({ project: folderOf(root.workspace) });
    for (const blob of messageIds(database, root.messages)) {
      const message = parseJson(blobAt(database, blob).toString());
      if (message === undefined) out.skip(null, 'a message that is missing or not valid JSON');
      else writeMessage(chat, blob, asObject(message));
    }
  },
};

/** A sub-agent has a store of its own, in a folder beside its parent's, and only that store names the other. */
export async function childStores(paths: readonly string[]): Promise<string[]> {
  const chats = paths.map((path) => dirname(path));
  const workspaces = chats.map((chat) => dirname(chat));
  const others = await describeStores(othersIn(workspaces, chats).map((chat) => join(chat, 'store.db')));
  return others.length === 0 ? [] : withDescendants(await describeStores(paths), others);
}

/** One that cannot be opened is left out. If it is a child's, the run shows a delegation without a log. */
async function describeStores(paths: readonly string[]): Promise<SessionFile[]> {
  const stores: SessionFile[] = [];
  for (const path of paths) {
    const meta = await withDatabase(path, async (database) => metaOf(database)).catch(() => null);
    const parent = asString(asObject(meta?.subagentInfo).parentAgentId);
    if (meta) stores.push({ path, id: asString(meta.agentId), parent });
  }
  return stores;
}

function metaOf(database: Database): JsonObject {
  const row = rowOf(database, "SELECT CAST(value AS TEXT) AS text FROM meta WHERE key = '0'");
  const text = asString(row.text) ?? '';
  return asObject(parseJson(text) ?? parseJson(Buffer.from(text, 'hex').toString()));
}

function blobAt(database: Database, id: string): Buffer {
  const row = rowOf(database, 'SELECT CAST(data AS BLOB) AS data FROM blobs WHERE id = ?', id);
  return row.data instanceof Uint8Array ? Buffer.from(row.data) : Buffer.alloc(0);
}

/** After a summary the root no longer lists the earlier messages, but their blobs remain. */
function messageIds(database: Database, listed: string[]): string[] {
  const isListed = new Set(listed);
  const sql = "SELECT id FROM blobs WHERE hex(substr(data, 1, 2)) = '7B22' ORDER BY rowid";
  const stored = Array.from(rowsOf(database, sql), ({ id }) => String(id));
  return [...stored.filter((id) => !isListed.has(id)), ...listed];
}

function openChat(run: RunWriter, id: string, meta: JsonObject): Chat {
  const info = asObject(meta.subagentInfo);
  const parentRun = asString(info.parentAgentId);
  const agent = parentRun === null ? MAIN : id;
  const child = { role: roleOf(info.typeName), parent: MAIN, call: asString(info.toolCallId) };
  run.describe({ parentRun });
  run.start({ agent, time: asTime(meta.createdAt) }, parentRun === null ? { role: MAIN } : child);
  return { run, agent, model: modelOf(meta.lastUsedModel), calls: new Set() };
}

function writeMessage(chat: Chat, blob: string, message: JsonObject): void {
  const { run, agent } = chat;
  const options = asObject(asObject(message.providerOptions).cursor);
  if (options.isSummary === true) run.compaction({ agent });
  else if (message.role === 'assistant') writeResponse(chat, blob, asObjects(message.content));
  else if (message.role === 'tool') {
    const details = asObject(options.highLevelToolCallResult);
    for (const block of asObjects(message.content)) writeResult(chat, block, details);
  } else if (message.role === 'system') run.instruct(textOf(message.content));
  else if (message.role === 'user') {
    const text = textOf(message.content);
    const query = queryIn(text);
    for (const tag of INSTRUCTION_TAGS) run.instruct(between(text, tag));
    if (query !== null && agent === MAIN) run.prompt({ agent, time: timeIn(text) }, query);
  }
}

function between(text: string, tag: string): string {
  const [start, end] = [text.indexOf(`<${tag}>`), text.indexOf(`</${tag}>`)];
  return start === -1 ? '' : text.slice(start, Math.max(start, end));
}

function writeResponse({ run, agent, model, calls }: Chat, response: string, blocks: JsonObject[]): void {
  run.response({ agent }, { response, model });
  for (const block of blocks) {
    const call = asString(block.toolCallId);
    const name = asString(block.toolName);
    if (block.type !== 'tool-call' || call === null || name === null || calls.has(call)) continue;
    calls.add(call);
    run.call(
      { agent, id: uniqueId(call) },
      { call, response, ...describeCall(name, block.args ?? block.input) },
    );
  }
}

function writeResult({ run, agent }: Chat, block: JsonObject, details: JsonObject): void {
  const call = asString(block.toolCallId);
  if (block.type !== 'tool-result' || call === null) return;
  const result = describeResult(asObject(details.output));
  const flagged = details.isError === true ? 'failed' : details.isError === false ? 'ok' : 'unknown';
  const outcome = result.outcome === 'unknown' ? flagged : result.outcome;
  run.result(
    { agent, id: uniqueId(call) },
    { ...result, call, outcome, content: block.result, output: cutAt(AROUND_OUTPUT, block.result) },
  );
}

/** The root only orders the messages, so without it they are all read in the order in which they were stored. */
function decodeRoot(blob: Buffer): { messages: string[]; workspace: string | null } {
  try {
    const { messages, workspaces } = ROOT.toObject(ROOT.decode(blob), { bytes: String });
    return {
      messages: asArray(messages).map((id) => Buffer.from(String(id), 'base64').toString('hex')),
      workspace: asString(asArray(workspaces)[0]),
    };
  } catch {
    return { messages: [], workspace: null };
  }
}

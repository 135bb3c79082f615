import { asObject, type JsonObject } from '../../parsers/read/json.js';
import { senderOf } from '../../parsers/sources/hook-senders.js';
import type { Event } from '../../src/trace/events.js';
import { claudeCode } from './clients/claude-code.js';
import type { HookClient, Reading } from './clients/client.js';
import { codex } from './clients/codex.js';
import { cursor } from './clients/cursor.js';
import { geminiCli } from './clients/gemini-cli.js';
import type { ClientName } from './setups.js';

const CLIENTS: Record<ClientName, HookClient> = {
  'claude-code': claudeCode,
  codex,
  'gemini-cli': geminiCli,
  cursor,
};

const DEEPEST = 64;

/**
 * The client that sent a payload. The payload decides, because Cursor also runs the hooks in Claude Code's settings.
 * `named` only tells Codex from Claude Code, whose payloads look alike.
 */
export function clientOf(payload: JsonObject, named?: string): HookClient | null {
  const sender = senderOf(payload);
  return sender && CLIENTS[sender === 'claude-code' && named === 'codex' ? named : sender];
}

/** A model chooses the arguments, and must not get a call past the hook by nesting them until it fails. */
export function eventsOf(client: HookClient, payload: JsonObject, reading: Reading): Event[] {
  try {
    return client.events(payload, reading);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return client.events(asObject(cutBelow(payload, DEEPEST)), reading);
  }
}

function cutBelow(value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (depth === 0) return null;
  if (Array.isArray(value)) return value.map((item) => cutBelow(item, depth - 1));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, cutBelow(item, depth - 1)]));
}

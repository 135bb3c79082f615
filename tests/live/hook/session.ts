import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { clientOf } from '../../../live/hook/clients.js';
import { compile } from '../../../live/hook/compile.js';
import type { HookFlags } from '../../../live/hook/flags.js';
import { judge } from '../../../live/hook/judge.js';
import { asObject, type JsonObject } from '../../../parsers/read/json.js';
import type { Machine } from '../../../src/system/machine.js';
import { machineAt, scratch } from '../../support/scratch.js';

export const HOOK_FOLDER = '.local/state/agent-certify/hook';

export function loggedIn(home: string): JsonObject[] {
  const path = join(home, HOOK_FOLDER, 'log.jsonl');
  const lines = existsSync(path) ? readFileSync(path, 'utf8').trim().split('\n') : [];
  return lines.map((line) => asObject(JSON.parse(line)));
}

export function projectWith(...rules: object[]): string {
  return scratch({ '.agent-certify/policy.json': JSON.stringify({ rules }) });
}

/** An enforcing hook in this process. It gives the titles of the rules for which it denies a payload. */
export function enforcing(...rules: object[]): (payload: JsonObject) => Promise<string[]> {
  return enforcingOn(machineAt(projectWith(...rules)));
}

export function enforcingOn(
  machine: Machine,
  flags: HookFlags = {},
): (payload: JsonObject) => Promise<string[]> {
  const answer = answering(machine, flags);
  return async (payload) => {
    const { denial = '' } = await answer(payload);
    return [...denial.matchAll(/\[(.+?)\]/g)].flatMap(([, title]) => title ?? []);
  };
}

/** `code` is the folder that the hook takes for its own. */
export function answering(machine: Machine, flags: HookFlags = {}, code?: string) {
  const context = { machine, flags: { ...flags, enforce: true }, build: '', compile, code };
  return (payload: JsonObject) => {
    const client = clientOf(payload);
    if (!client) throw new Error('not a payload');
    return judge(context, client, payload);
  };
}

let calls = 0;

export function claudeEvent(event: string, fields: object = {}): JsonObject {
  return { hook_event_name: event, session_id: 'session', ...fields };
}

export function before(tool: string, input: object, agent: object = {}): JsonObject {
  return claudeEvent('PreToolUse', {
    tool_name: tool,
    tool_input: input,
    tool_use_id: `toolu_${++calls}`,
    ...agent,
  });
}

export function after(call: JsonObject, response: unknown = 'ok'): JsonObject {
  return { ...call, hook_event_name: 'PostToolUse', tool_response: response };
}

/**
 * A Cursor sub-agent's payloads have a conversation id of their own, and name neither role nor parent. So a new
 * conversation with no prompt or transcript of its own is taken for a sub-agent that was started and has sent nothing
 * yet.
 */

import { existsSync } from 'node:fs';
import { asString, type JsonObject } from '../../parsers/read/json.js';
import { roleOf } from '../../parsers/sources/cursor/calls.js';
import type { Machine } from '../../src/system/machine.js';
import type { Project } from '../../src/system/project.js';
import { ifShaped, type StateFormat, stateFile } from '../../src/system/state-file.js';
import { quickDigest } from '../../src/trace/digest.js';
import { type Event, UNNAMED_ROLE } from '../../src/trace/events.js';
import { cleanName } from '../../src/trace/names.js';
import { runFile } from './run-file.js';

export interface Spawn {
  run: string;
  call: string;
  role: string;
  model: string | null;
  time: number;
  /** Its conversation, once it has been heard from. */
  child: string | null;
}

const SPAWNS_FORMAT: StateFormat<{ spawns: Spawn[] }> = {
  name: 'hook/runs/cursor-agents-*.json',
  version: 1,
  check: ifShaped(({ spawns }) => Array.isArray(spawns)),
};
const MOST_KEPT = 200;
const LONGEST_SILENCE_MS = 600_000;

/** The sub-agent that sent this payload; null for a top agent. Notes the sub-agents that it starts or stops. */
export function findSpawn(
  machine: Machine,
  project: Project,
  conversation: string,
  payload: JsonObject,
): Promise<Spawn | null> {
  const file = stateFile(SPAWNS_FORMAT, machine, quickDigest(project.root));
  return file.locked(() => {
    const spawns = file.read()?.spawns ?? [];
    const isTop =
      showsTopAgent(conversation, payload) || existsSync(runFile(machine, 'cursor', conversation).path);
    const own =
      spawns.find(({ child }) => child === conversation) ?? (isTop ? null : waiting(spawns, payload));
    if (own) own.child = conversation;
    const kept = track(spawns, own?.run ?? conversation, payload).slice(-MOST_KEPT);
    file.writeIfChanged({ spawns: kept });
    return own;
  });
}

/** Read alone, a sub-agent's payload looks like the top agent's. */
export function asEventOf({ child, role, call }: Spawn, event: Event): Event {
  const agent = cleanName(child ?? role);
  return event.kind === 'start' ? { ...event, agent, role, call } : { ...event, agent };
}

/**
 * Whether the payload is surely a top agent's and starts no sub-agent, so that it can be judged without the list of
 * spawns.
 */
export function isAboutTopAgent(conversation: string, payload: JsonObject): boolean {
  return showsTopAgent(conversation, payload) && payload.hook_event_name !== 'subagentStart';
}

function showsTopAgent(conversation: string, payload: JsonObject): boolean {
  const transcript = asString(payload.transcript_path) ?? '';
  const hasOwnTranscript = transcript.includes(conversation) && !transcript.includes('subagents');
  return hasOwnTranscript || /^(beforeSubmitPrompt|sessionStart)$/.test(String(payload.hook_event_name));
}

function waiting(spawns: Spawn[], payload: JsonObject): Spawn | null {
  const unheard = spawns.filter(
    ({ child, time }) => child === null && Date.now() - time < LONGEST_SILENCE_MS,
  );
  return unheard.find(({ model }) => model === payload.model) ?? unheard[0] ?? null;
}

function track(spawns: Spawn[], run: string, payload: JsonObject): Spawn[] {
  const call = asString(payload.tool_call_id ?? payload.subagent_id);
  const others = spawns.filter((spawn) => spawn.call !== call || spawn.child !== null);
  if (call === null || payload.hook_event_name !== 'subagentStart') return others;
  const role = cleanName(roleOf(payload.subagent_type) ?? UNNAMED_ROLE);
  return [
    ...others,
    { run, call, role, model: asString(payload.subagent_model), time: Date.now(), child: null },
  ];
}

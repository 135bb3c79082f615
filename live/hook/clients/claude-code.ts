import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { asObject, asString, type JsonObject } from '../../../parsers/read/json.js';
import { hooksParser } from '../../../parsers/sources/claude-code/hooks.js';
import { retryUntil } from '../../../src/system/lock.js';
import type { Machine } from '../../../src/system/machine.js';
import { SETUPS } from '../setups.js';
import { type Asking, type HookClient, parse } from './client.js';

export const claudeCode: HookClient = {
  name: 'claude-code',
  tools: async () => (await import('../../../parsers/sources/claude-code/tools.js')).TOOLS,
  gates: ['PreToolUse', 'PreSkillShellCommand'],
  asks,
  session: (payload) => asString(payload.session_id),
  forkedFrom,
  folder: (payload) => asString(payload.cwd),
  agent: (payload) => asString(payload.agent_id),
  namesFolder: true,
  // A batch repeats results that were reported one by one.
  events: (payload, reading) =>
    payload.hook_event_name === 'PostToolBatch' ? [] : parse(hooksParser, payload, reading),
  willStart,
  reply({ denial, question, notice, context }, hookEventName) {
    const reason = denial ?? question;
    const hookSpecificOutput = (reason || context) && {
      hookEventName,
      ...(reason && { permissionDecision: denial ? 'deny' : 'ask', permissionDecisionReason: reason }),
      additionalContext: context,
    };
    return hookSpecificOutput || notice ? { hookSpecificOutput, systemMessage: notice } : null;
  },
};

/**
 * For a write to a file that the client protects itself, such as its settings or `~/.bashrc`, its own question replaces
 * ours. `bypassPermissions` then answers it with yes, and `auto` leaves it to a model.
 */
function asks({ hook_event_name: event, permission_mode: mode }: JsonObject): Asking {
  if (event !== 'PreToolUse') return 'no';
  return mode === 'bypassPermissions' || mode === 'auto' ? 'unless it writes' : 'yes';
}

/** A workflow starts sub-agents, and so does a skill whose file says `context: fork`. Plugins' files are not looked for. */
function willStart({ tool_name, tool_input }: JsonObject, machine: Machine, root: string): string | null {
  if (tool_name === 'Workflow') return 'workflow-subagent';
  const skill = tool_name === 'Skill' && /^\/?(\w[\w.-]*)$/.exec(String(asObject(tool_input).skill))?.[1];
  if (!skill) return null;
  const file = [SETUPS['claude-code'].userFolder(machine), join(root, '.claude')]
    .flatMap((folder) => [join(folder, 'skills', skill, 'SKILL.md'), join(folder, 'commands', `${skill}.md`)])
    .find(existsSync);
  const head = /^---\r?\n([\s\S]*?)\n---/.exec(file ? readFileSync(file, 'utf8') : '')?.[1] ?? '';
  if (!/^context: *["']?fork\b/m.test(head)) return null;
  return /^agent: *["']?([\w:.-]+)/m.exec(head)?.[1] ?? 'general-purpose';
}

/** A fork's transcript begins with a copy of the history, where each response names the session that made it. */
async function forkedFrom(payload: JsonObject): Promise<string | null> {
  const path = asString(payload.transcript_path);
  if (!path || !existsSync(dirname(path))) return null;
  const transcript = await flushedTranscript(path);
  for (let at = transcript.length; at > 0; ) {
    at = transcript.lastIndexOf('"requestSessionId":"', at - 1);
    const maker = at < 0 ? undefined : transcript.toString('utf8', at, at + 200).split('"')[3];
    if (maker && maker !== payload.session_id) return maker;
  }
  return null;
}

const LONGEST_FLUSH_MS = 500;

/** The client buffers its writes, so that a quick first call can come before any message is in the file. */
async function flushedTranscript(path: string): Promise<Buffer> {
  const deadline = Date.now() + LONGEST_FLUSH_MS;
  let transcript = Buffer.alloc(0);
  await retryUntil(() => {
    if (existsSync(path)) transcript = readFileSync(path);
    return transcript.includes('"message":') || Date.now() > deadline;
  });
  return transcript;
}

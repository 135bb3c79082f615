import { posix } from 'node:path';
import { MAIN_ROLE } from '../../../src/trace/events.js';
import { asObject, asString, type JsonObject } from '../../read/json.js';
import type { Addressee, At, CallInput, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';

/** A payload joins a tool's namespace to its name with nothing between. */
const OWN_NAMESPACE = /^(collaboration|multi_agent_v\d+)(?=[a-z])/;
const MESSAGE_TOOL = /^(send_input|send_message|followup_task|assign_task)$/;

/** The payloads that Codex hands to hooks. Each can be read on its own. */
export const hooksParser: JsonParser = {
  reads: 'json',
  open(out) {
    const started = new Set<string>();
    const open = new Set<string>();
    return {
      push(record, line) {
        const payload = asObject(record);
        const event = asString(payload.hook_event_name);
        if (event === null) return out.skip(line, 'a payload without hook_event_name');
        const run = out.run(asString(payload.session_id) ?? undefined);
        const at = { agent: asString(payload.agent_id) ?? MAIN_ROLE, line };
        const mode = asString(payload.permission_mode);
        const unprompted = mode === 'bypassPermissions';
        run.describe({ project: asString(payload.cwd), permissionMode: mode, unprompted });
        const instance = `${payload.session_id} ${at.agent}`;
        if (!started.has(instance)) writeStart(run, at, payload);
        started.add(instance);
        if (event === 'PreToolUse' || event === 'PostToolUse') writeCall(run, at, payload, open);
        else if (event === 'UserPromptSubmit' && at.agent === MAIN_ROLE) run.prompt(at, payload.prompt);
        else if (event === 'PreCompact') run.compaction(at);
        else if (event === 'Stop' || event === 'SubagentStop') run.end(at, 'ok');
        // No payload says when the parent reads a report, so it can from here on.
        if (event === 'SubagentStop' && at.agent !== MAIN_ROLE)
          run.returned({ agent: MAIN_ROLE, line }, { from: at.agent });
      },
    };
  },
};

/** A sub-agent of the type `default` goes by the name of its task, which only its delegation has. */
function writeStart(run: RunWriter, at: At, { agent_type: type }: JsonObject): void {
  if (at.agent === MAIN_ROLE) run.start(at, { role: MAIN_ROLE });
  else run.start(at, { role: type === 'default' ? null : asString(type), parent: MAIN_ROLE });
}

/** A payload about a result repeats the call, and has no exit code. */
function writeCall(run: RunWriter, at: At, payload: JsonObject, open: Set<string>): void {
  const call = asString(payload.tool_use_id) ?? `line ${at.line}`;
  const described = describeCall(asString(payload.tool_name) ?? '?', payload.tool_input);
  // `cwd` is the command's own working folder.
  if (!open.has(call)) run.call(at, { ...described, call, folder: asString(payload.cwd) ?? '.' });
  if (payload.hook_event_name === 'PreToolUse') return void open.add(call);
  open.delete(call);
  const outcome = described.command ? 'unknown' : 'ok';
  const background = described.addresses?.link === 'delegates';
  run.result(at, { call, outcome, content: payload.tool_response, background });
}

/** Under the names that its rollouts use, so that one rule serves both. */
function describeCall(name: string, input: unknown): Omit<CallInput, 'call'> {
  const args = asObject(input);
  const command = asString(args.command);
  if (name === 'Bash') return { tool: 'exec_command', args: { cmd: args.command }, command };
  // Codex also takes a patch whose headers are indented.
  if (name === 'apply_patch' && command)
    return { tool: name, args: { patch: command.replace(/^[ \t]+(?=\*\*\* )/gm, '') } };
  const tool = name.replace(OWN_NAMESPACE, '');
  return { tool, args: input, addresses: addresseeOf(tool, args) };
}

function addresseeOf(tool: string, args: JsonObject): Addressee | null {
  const task = asString(args.task_name);
  if (tool === 'spawn_agent')
    return { link: 'delegates', role: asString(args.agent_type) ?? task, name: task };
  const target = MESSAGE_TOOL.test(tool) ? asString(args.target ?? args.id) : null;
  if (target === null) return null;
  return { link: 'message', to: target === '/root' ? MAIN_ROLE : posix.basename(target) };
}

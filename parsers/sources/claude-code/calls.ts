/** Tool calls and their results, as all of Claude Code's formats record them. */

import type { Outcome } from '../../../src/trace/events.js';
import { asObject, asString, type JsonObject, textOf } from '../../read/json.js';
import { cutAt } from '../../writer/results.js';
import type { Addressee } from '../../writer/run-writer.js';
import { feedbackIn } from './prompts.js';
import { isRandomId, MAIN, type OpenCall, type RecordPlace, type Thread } from './thread.js';

export interface ToolUse {
  id: string;
  tool: string;
  input: unknown;
  /** Names the content block in every copy of its record. */
  block: string | null;
  response: string | null;
}

interface ResultRecord {
  id: string;
  outcome: Outcome;
  /** What the model was shown. */
  content: unknown;
  /** The client's structured account of it. */
  details: JsonObject;
  durationMs?: number | null;
}

const DELEGATING = new Set(['Agent', 'Task']);
/** Tools that collect what a background task has produced. */
const COLLECTING = new Set(['TaskOutput', 'AgentOutputTool']);
const EDITING = new Set<unknown>(['Write', 'Edit', 'MultiEdit', 'NotebookEdit']);
const LAUNCHED = new Set<unknown>(['async_launched', 'teammate_spawned', 'remote_launched']);
const LAUNCHED_TEXT = /^(?:Async agent launched|Skill "[^"]*" launched \(forked execution)/;
const LEFT_SHELL = /Shell cwd was reset to |^Command running in background/;
const AROUND_OUTPUT = /^Exit code \d+\n|\n(?=<system-reminder>|Shell cwd was reset to )/;
/** What a person typed in turning a call down. */
const FEEDBACK = /^The user doesn't want to .*? the user said:(.+)/s;
const AGENT_ID = /^a[0-9a-f]{6,}$/;
const AGENT_ID_LINE = /^agentId: ([\w-]+) \(/gm;

export function writeCall(thread: Thread, place: RecordPlace, use: ToolUse): void {
  const { tool, response } = use;
  const input = asObject(use.input);
  const open = thread.ids.open(use.id, use.block, { tool, input, copied: place.copied ?? false });
  if (!open) return;
  const cwd = place.cwd ?? '.';
  // A sub-agent's shell starts anew at each call. The top agent's goes on from the last, which a stream does not record.
  const folder = thread.agent === MAIN && cwd === thread.cwd ? null : cwd;
  thread.cwd = cwd;
  thread.run.call(thread.at(place, open.id), {
    call: open.call,
    tool,
    response,
    folder,
    // The `command` of SlashCommand is no shell command, and that of Monitor is one.
    args: tool === 'SlashCommand' ? [use.input] : use.input,
    command: tool === 'Monitor' ? asString(input.command) : null,
    addresses: addresseeOf(tool, input),
  });
}

function addresseeOf(tool: string, input: JsonObject): Addressee | null {
  if (DELEGATING.has(tool)) {
    const role = asString(input.subagent_type) ?? 'general-purpose';
    return { link: 'delegates', role, name: asString(input.name), brief: asString(input.prompt) };
  }
  if (tool !== 'SendMessage') return null;
  const to = asString(input.to) ?? asString(input.recipient);
  return { link: 'message', to: to === null || to === '*' ? null : instanceNamed(to) };
}

/** Teammates know the top agent as `team-lead`. */
export function instanceNamed(name: string): string {
  return name === 'team-lead' ? MAIN : name;
}

export function writeResult(thread: Thread, place: RecordPlace, result: ResultRecord): void {
  const { details, outcome, content, durationMs } = result;
  const open = thread.ids.close(result.id);
  const id = open ? open.id : isRandomId(result.id) ? result.id : place.uuid && `${place.uuid}:${result.id}`;
  const at = thread.at(open?.copied ? { ...place, copied: true } : place, id);
  const call = open?.call ?? result.id;
  // Only its result shows that a skill ran in a sub-agent.
  const isForked = details.status === 'forked';
  const delegated = isForked || (open ? DELEGATING.has(open.tool) : 'agentId' in details);
  const text = delegated ? textOf(content) : '';
  const child = delegated ? childOf(details, text) : null;
  const launched = LAUNCHED.has(details.status) || LAUNCHED_TEXT.test(text);
  const background = launched || asString(details.backgroundTaskId) !== null;
  // Only a command that ends well, in the foreground and in the project, moves the shell.
  if (
    outcome !== 'ok' ||
    background ||
    (open?.tool === 'Bash' && LEFT_SHELL.test(textOf(details.stderr || content)))
  )
    thread.cwd = null;
  if (outcome === 'refused') thread.run.hear(FEEDBACK.exec(textOf(content))?.[1]);
  const fork = isForked && !at.copied ? child : null;
  if (fork) thread.run.start({ ...at, agent: fork }, { parent: thread.agent, call });
  thread.run.result(at, {
    call,
    outcome,
    content,
    output: outputOf(open?.tool, content),
    durationMs,
    child,
    background,
  });
  if (outcome === 'refused') thread.run.hear(feedbackIn(textOf(content)));
  if (fork && !launched) thread.run.returned(at, { from: fork });
  if (launched && !at.copied) noteLaunch(thread, call, child, details);
  const collected = open && outcome === 'ok' ? collectedTask(thread, open) : null;
  if (collected) thread.run.returned(at, { from: collected });
}

/** The result of an edit quotes what the model wrote, and a file that it has read. A hook is given a file in an object. */
function outputOf(tool: string | undefined, content: unknown): unknown {
  if (EDITING.has(tool)) return '';
  return (tool === 'Read' ? asObject(asObject(content).file).content : null) ?? cutAt(AROUND_OUTPUT, content);
}

/** Results inside a sub-agent have no details, but the client ends their text with the child's id. */
function childOf(details: JsonObject, text: string): string | null {
  const named = asString(details.agentId) ?? asString(details.agent_id) ?? asString(details.teammate_id);
  return named ?? [...text.matchAll(AGENT_ID_LINE)].at(-1)?.[1] ?? null;
}

function noteLaunch(thread: Thread, call: string, child: string | null, details: JsonObject): void {
  const { clues } = thread.run.fragment;
  const task = child ?? asString(details.taskId);
  const workflow = asString(details.runId);
  if (task) thread.launched.add(task);
  if (workflow) clues[`workflow:${workflow}`] = call;
}

function collectedTask(thread: Thread, { tool, input }: OpenCall): string | null {
  const task = COLLECTING.has(tool) ? (asString(input.task_id) ?? asString(input.agentId)) : null;
  return task && isAgentTask(thread, task) ? task : null;
}

/** Background shell commands are tasks too, but nobody returns from them. */
export function isAgentTask(thread: Thread, task: string): boolean {
  return thread.launched.has(task) || AGENT_ID.test(task);
}

/** The client writes these itself, at the very start of a result. A command's own output follows `Exit code N`. */
const REFUSED = [
  /^The user doesn't want to /,
  /^User rejected tool use/,
  /^Permission (?:for this (?:tool use|action)|to use \S+)[\s\S]*? (?:was|has been) denied/,
  /^Permission to (?:read|edit|write) .* has been denied/,
  /^Claude requested permissions to /,
  /^This command requires approval/,
  /^This \w+ command contains multiple operations\. The following parts? requires? approval/,
  /^(?:\S+ (?:in|to|from)|Output redirection to) '.*' (?:was blocked\. For security|needs approval\.)/,
  /^PreToolUse:\S+ hook (?:blocking )?error/,
  /^Hook PreToolUse:\S+ denied this tool/,
  /^<tool_use_error>File is in a directory that is denied by your permission settings/,
];

const CANCELLED = [
  /^<tool_use_error>(?:Sibling tool call errored|Cancelled:)/,
  /^(?:Exit code \d+\n)?\[Request interrupted by user/,
  /^Interrupted by user/,
];

const FAILED = /^(?:Exit code \d+|<tool_use_error>)/;

/** What the client's fixed markers say of a result, if it has one. */
export function outcomeByWording(text: string): Outcome | null {
  if (CANCELLED.some((marker) => marker.test(text))) return 'cancelled';
  if (REFUSED.some((marker) => marker.test(text))) return 'refused';
  return FAILED.test(text) ? 'failed' : null;
}

/** `is_error` covers failures, refusals and cancellations. `denial` is the reason that recent versions add. */
export function errorOutcome(text: string, denial: string | null): Outcome {
  const marked = outcomeByWording(text);
  if (denial === null) return marked ?? 'failed';
  return marked === 'cancelled' || /interrupt|cancel|abort/.test(denial) ? 'cancelled' : 'refused';
}

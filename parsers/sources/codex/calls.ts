import { posix } from 'node:path';
import { MAIN_ROLE, type Outcome, UNNAMED_ROLE } from '../../../src/trace/events.js';
import { asObject, asString, type JsonObject, parseJson, textOf, unwrapJson } from '../../read/json.js';
import { patchedFiles } from '../../shell/programs/files.js';
import type { Addressee, At, CallInput, ResultInput, RunWriter } from '../../writer/run-writer.js';
import { commandOf, outcomeOfOutput, outcomeOfStatus, printedIn, type ToolReport } from './reports.js';
import { Scripts } from './scripts.js';

const OWN_NAMESPACE = /^(functions|collaboration|multi_agent\w*)$/;
/** Timings and counters that differ between two runs of a command with the same output. */
const VOLATILE_HEADER = /^(Chunk ID|Wall time|Original token count): .*\n/gm;

/** The tool calls of one thread. */
export class ThreadCalls {
  readonly #run: RunWriter;
  readonly #team: Team;
  readonly #scripts: Scripts;
  /** Every direct call so far. Codex may report on one long after its output. */
  readonly #made = new Map<string, { tool: string; reported: Outcome | null }>();

  constructor(run: RunWriter, team: Team, reportsCommands: boolean) {
    this.#run = run;
    this.#team = team;
    this.#scripts = new Scripts(run, (at, call) => this.#write(at, call), reportsCommands);
  }

  addCall(at: At, item: JsonObject, response: string): void {
    const call = asString(item.call_id ?? item.id) ?? `line ${at.line}`;
    const tool = toolName(item);
    if (tool === 'exec' && typeof item.input === 'string') {
      this.#scripts.begin({ at, call, response, source: item.input });
      return;
    }
    this.#made.set(call, { tool, reported: null });
    this.#write(at, { call, tool, response, args: unwrapJson(item.arguments) ?? item.input ?? item.action });
    // The provider runs these itself, and no output follows.
    if (item.type === 'web_search_call' || item.type === 'image_generation_call') {
      this.#run.result(at, { call, outcome: outcomeOfStatus(item) });
    }
  }

  addReport(at: At, report: ToolReport): void {
    const made = this.#made.get(report.id);
    if (made) made.reported = report.outcome === 'unknown' ? null : report.outcome;
    else this.#scripts.addReport(at, report);
  }

  addOutput(at: At, item: JsonObject): void {
    const call = asString(item.call_id) ?? '';
    const made = this.#made.get(call);
    if (!made) {
      this.#scripts.addOutput(at, call, item.output);
      return;
    }
    const text = textOf(asObject(item.output).content ?? item.output);
    const stated = asObject(item.output).success === false ? 'failed' : outcomeOfOutput(text);
    const wasStopped = stated === 'refused' || stated === 'cancelled';
    this.#run.result(at, {
      call,
      outcome: wasStopped ? stated : (made.reported ?? stated),
      content: text === '' ? (item.output ?? item.tools) : text.replace(VOLATILE_HEADER, ''),
      output: printedIn(asObject(item.output).content ?? item.output),
      ...this.#team.readOutput(at, made.tool, text),
    });
  }

  /** Writes what was waiting for a script or a command that never reported back. */
  endTurn(at: At, outcome: Outcome): void {
    this.#scripts.abandon(at, outcome);
  }

  #write(at: At, call: CallInput): void {
    const args = asObject(call.args);
    const isShell = /^(exec_command|shell|shell_command|local_shell|container\.exec)$/.test(call.tool);
    this.#run.call(at, {
      ...call,
      args: call.tool === 'apply_patch' ? withPaths(call.args) : call.args,
      folder: '.',
      command: isShell ? commandOf(args.cmd ?? args.command) : null,
      addresses: this.#team.addresseeOf(call.tool, args),
    });
  }
}

export function toolName(item: JsonObject): string {
  const name = asString(item.name) ?? String(item.type).replace(/_call$/, '');
  const namespace = asString(item.namespace);
  // Early versions name MCP tools `server__tool`.
  if (namespace === null) return name.includes('__') && !name.startsWith('mcp__') ? `mcp__${name}` : name;
  if (OWN_NAMESPACE.test(namespace)) return name;
  return namespace.endsWith('__') || name.startsWith('_') ? namespace + name : `${namespace}__${name}`;
}

function withPaths(args: unknown): unknown {
  const patch = asString(args) ?? asString(asObject(args).input);
  return patch === null ? args : { paths: patchedFiles(patch), patch };
}

const ROOT_PATH = '/root';
const MESSAGE_TOOLS = new Set(['send_input', 'send_message', 'followup_task', 'assign_task']);
const NOTIFICATION = /^<subagent_notification>\s*\{"agent_(?:id|path)":"([^"]+)"/;

/** One thread's place among the others. Newer versions address agents by paths such as `/root/reviewer`. */
export class Team {
  readonly isTop: boolean;
  readonly #run: RunWriter;
  readonly #path: string;
  /** The threads that this one knows, by path and by id. */
  readonly #threads = new Map<string, string>();
  readonly #children = new Set<string>();

  /** Writes the thread's start. */
  constructor(run: RunWriter, at: At, meta: JsonObject) {
    const { subagent } = asObject(meta.source);
    const spawn = { ...meta, ...asObject(asObject(subagent).thread_spawn) };
    const parent = asString(spawn.parent_thread_id);
    const path = asString(spawn.agent_path);
    this.#run = run;
    this.#path = path ?? ROOT_PATH;
    this.isTop = subagent === undefined && parent === null;
    if (this.isTop) {
      run.start(at, { role: MAIN_ROLE, name: ROOT_PATH });
      return;
    }
    // Compaction, memory and approval reviews are threads too, but Codex starts them for itself.
    const purpose = asString(subagent) ?? asString(asObject(subagent).other);
    const role = purpose ?? asString(spawn.agent_role ?? spawn.agent_type) ?? (path && posix.basename(path));
    const type = purpose === null || purpose === 'review' ? 'agent' : 'helper';
    run.start(at, { role, type, parent, name: path, brief: path });
    run.describe({ parentRun: parent });
    if (parent && path) this.#threads.set(posix.dirname(path), parent);
  }

  addresseeOf(tool: string, args: JsonObject): Addressee | null {
    if (tool === 'spawn_agent') {
      const task = asString(args.task_name);
      const path = task && posix.resolve(this.#path, task);
      // The task text is encrypted in the child's rollout, so the path is what both sides know.
      return {
        link: 'delegates',
        role: asString(args.agent_type) ?? task ?? UNNAMED_ROLE,
        name: path,
        brief: path,
      };
    }
    const target = asString(args.target ?? args.id);
    if (!MESSAGE_TOOLS.has(tool) || target === null) return null;
    const name = /^[0-9a-f-]{36}$/.test(target) ? target : posix.resolve(this.#path, target);
    return { link: 'message', to: this.#threads.get(name) ?? name };
  }

  /** What the output of a call says about other agents. Writes the returns that it reports. */
  readOutput(at: At, tool: string, text: string): Pick<ResultInput, 'child' | 'background'> {
    if (tool === 'wait_agent') {
      for (const child of Object.keys(asObject(asObject(parseJson(text)).status)))
        this.writeReturn(at, child);
    }
    if (tool !== 'spawn_agent') return {};
    const child = asString(asObject(parseJson(text)).agent_id);
    if (child) this.#children.add(child);
    return { child, background: true };
  }

  readActivity(at: At, activity: JsonObject): void {
    const child = asString(activity.agent_thread_id);
    const path = asString(activity.agent_path);
    if (activity.kind !== 'started' || child === null || at.copied) return;
    if (path) this.#threads.set(path, child);
    this.#children.add(child);
    const call = asString(activity.event_id ?? activity.id);
    this.#run.start({ ...at, agent: child }, { parent: at.agent, call, name: path });
  }

  readNotification(at: At, text: string): void {
    this.writeReturn(at, NOTIFICATION.exec(text)?.[1] ?? '');
  }

  writeReturn(at: At, sender: string): void {
    const from = this.#threads.get(sender) ?? sender;
    if (this.#children.has(from) && !at.copied) this.#run.returned(at, { from });
  }
}

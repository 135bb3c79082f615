/** The tools that a script passed to `exec` calls. */

import { type AnyNode, type CallExpression, parse } from 'acorn';
import type { Outcome } from '../../../src/trace/events.js';
import {
  asObject,
  asObjects,
  asString,
  isObject,
  type JsonObject,
  parseJson,
  textOf,
} from '../../read/json.js';
import { exitOutcome } from '../../writer/results.js';
import type { At, CallInput, RunWriter } from '../../writer/run-writer.js';
import { outcomeOfOutput, printedIn, type ToolReport } from './reports.js';

interface Wrapper {
  at: At;
  call: string;
  response: string;
  source: string;
}

interface Script extends Wrapper {
  /** The calls in its text that no report has accounted for. */
  unreported: ScriptCall[];
  reported: number;
}

/** A call that was written from a script's text, and whose report may yet come. */
interface Unreported extends ScriptCall {
  call: string;
  hasResult: boolean;
}

/**
 * Newer models call tools from JavaScript that they pass to `exec`, and each of those tools counts in place of
 * the wrapper. Codex's reports say what really ran, loops included. The script's text gives the rest: tools
 * that it does not report on, refused calls, and commands that outlive the script.
 */
export class Scripts {
  readonly #run: RunWriter;
  readonly #write: (at: At, call: CallInput) => void;
  readonly #reportsCommands: boolean;
  readonly #open = new Map<string, Script>();
  readonly #late: Unreported[] = [];
  #latest: Script | null = null;

  constructor(run: RunWriter, write: (at: At, call: CallInput) => void, reportsCommands: boolean) {
    this.#run = run;
    this.#write = write;
    this.#reportsCommands = reportsCommands;
  }

  begin(wrapper: Wrapper): void {
    this.#latest = { ...wrapper, unreported: callsInScript(wrapper.source), reported: 0 };
    this.#open.set(wrapper.call, this.#latest);
  }

  addReport(at: At, report: ToolReport): void {
    const { id, tool, args, outcome, content } = report;
    const open = [...this.#open.values()];
    const asker = open.find(({ unreported }) => unreported.some((call) => isSame(call, report)));
    const late = asker ? undefined : take(this.#late, report, open.length === 0);
    if (late) {
      if (!late.hasResult) this.#run.result(at, { call: late.call, outcome, content });
      return;
    }
    const script = asker ?? open.at(-1) ?? this.#latest;
    if (!script) return;
    take(script.unreported, report, true);
    script.reported++;
    this.#write(at, { call: id, tool, args, response: script.response });
    this.#run.result(at, { call: id, outcome, content });
  }

  addOutput(at: At, call: string, output: unknown): void {
    const script = this.#open.get(call);
    if (!script) return;
    const text = textOf(output);
    const outcome = text.startsWith('Script terminated') ? 'cancelled' : outcomeOfOutput(text);
    const calls = this.#writeUnreported(at, script);
    const printed = calls.length === 1 && script.reported === 0 ? printedResult(output) : {};
    const content = printed.output ?? text.replace(/^Wall time .*/m, '');
    for (const [index, inner] of calls.entries()) {
      const isRunning =
        text.startsWith('Script running') || (inner.tool === 'exec_command' && this.#reportsCommands);
      if (outcome === 'ok' && isRunning && isReportable(inner)) {
        inner.hasResult = false;
        continue;
      }
      // A script stops at its first error, and does not say which call raised it.
      const own = outcome === 'ok' ? this.#quietOutcome(inner, printed) : index === 0 ? outcome : 'unknown';
      this.#run.result(at, { call: inner.call, outcome: own, content, output: printedIn(output) });
    }
    if (outcome === 'ok') this.#late.push(...calls.filter(isReportable));
  }

  abandon(at: At, outcome: Outcome): void {
    const cutShort = [...this.#open.values()].flatMap((script) => this.#writeUnreported(at, script));
    for (const inner of [...cutShort, ...this.#late.filter(({ hasResult }) => !hasResult)]) {
      this.#run.result(at, { call: inner.call, outcome });
      inner.hasResult = true;
    }
  }

  #writeUnreported({ time }: At, script: Script): Unreported[] {
    const { at, response, source, unreported, reported } = script;
    this.#open.delete(script.call);
    const calls = unreported.length + reported > 0 ? unreported : [{ tool: 'exec', args: source }];
    return calls.map((inner, index) => {
      const call = index === 0 ? script.call : `${script.call}.${index}`;
      this.#write(reported > 0 ? { ...at, time } : at, { ...inner, call, response });
      return { ...inner, call, hasResult: true };
    });
  }

  /** Most tools throw when they fail. A failed command or MCP call only returns a value that says so. */
  #quietOutcome({ tool }: ScriptCall, printed: JsonObject): Outcome {
    if (tool.startsWith('mcp__'))
      return printed.isError === true ? 'failed' : 'content' in printed ? 'ok' : 'unknown';
    if (tool !== 'exec_command' && tool !== 'write_stdin') return 'ok';
    // The command's own report carries its failure, so the poll that saw it end does not.
    if (this.#reportsCommands) return 'ok';
    return exitOutcome(printed.exit_code) ?? ('session_id' in printed ? 'ok' : 'unknown');
  }
}

function isReportable({ tool }: ScriptCall): boolean {
  return tool === 'exec_command' || tool === 'apply_patch' || tool.startsWith('mcp__');
}

function isSame({ tool, args }: ScriptCall, report: ToolReport): boolean {
  return tool === report.tool && (report.command === null || asObject(args).cmd === report.command);
}

/** Removes and returns the call that a report is about. `loosely` also accepts one whose command was computed. */
function take<Call extends ScriptCall>(
  calls: Call[],
  report: ToolReport,
  loosely: boolean,
): Call | undefined {
  const isComputed = ({ tool, args }: Call): boolean =>
    tool === report.tool && (asString(asObject(args).cmd)?.includes('$COMPUTED') ?? true);
  const exact = calls.findLastIndex((call) => isSame(call, report));
  const index = exact === -1 && loosely ? calls.findLastIndex(isComputed) : exact;
  return index === -1 ? undefined : calls.splice(index, 1)[0];
}

/** A tool's whole result, if that is what the script printed. */
function printedResult(output: unknown): JsonObject {
  const printed = asObject(parseJson(asString(asObjects(output).at(-1)?.text) ?? ''));
  return 'wall_time_seconds' in printed || Array.isArray(printed.content) ? printed : {};
}

/** A call of `tools.NAME(...)` as it stands in a script. Values that the script computes are left out. */
export interface ScriptCall {
  tool: string;
  args: unknown;
}

const DEEPEST_VALUE = 16;

/** In source order. The script is parsed, never run; one that does not parse called nothing. */
export function callsInScript(script: string): ScriptCall[] {
  const nodes = nodesOf(script);
  const constants = new Map<string, AnyNode>();
  for (const node of nodes) {
    if (node.type !== 'VariableDeclaration' || node.kind !== 'const') continue;
    for (const { id, init } of node.declarations) {
      if (id.type === 'Identifier' && init && isText(init)) constants.set(id.name, init);
    }
  }
  return nodes
    .filter((node) => node.type === 'CallExpression')
    .sort((a, b) => a.start - b.start)
    .flatMap((call) => {
      const tool = toolOf(call);
      return tool === null ? [] : [{ tool, args: literalValue(call.arguments[0], constants, 0) }];
    });
}

function nodesOf(script: string): AnyNode[] {
  let nodes: Set<AnyNode>;
  try {
    const options = { allowAwaitOutsideFunction: true, allowReturnOutsideFunction: true };
    nodes = new Set([parse(script, { ecmaVersion: 'latest', ...options })]);
  } catch {
    return [];
  }
  for (const node of nodes)
    for (const child of Object.values(node).flat()) if (isNode(child)) nodes.add(child);
  return [...nodes];
}

function isNode(value: unknown): value is AnyNode {
  return isObject(value) && typeof value.type === 'string';
}

function isText({ type }: AnyNode): boolean {
  return type === 'Literal' || type === 'TemplateLiteral' || type === 'TaggedTemplateExpression';
}

function toolOf({ callee }: CallExpression): string | null {
  if (callee.type !== 'MemberExpression') return null;
  const { object, property, computed } = callee;
  return object.type === 'Identifier' && object.name === 'tools' ? keyOf(property, computed) : null;
}

function keyOf(key: AnyNode, computed: boolean): string | null {
  if (key.type === 'Literal') return String(key.value);
  return key.type === 'Identifier' && !computed ? key.name : null;
}

function literalValue(
  node: AnyNode | null | undefined,
  constants: Map<string, AnyNode>,
  depth: number,
): unknown {
  if (!node || depth > DEEPEST_VALUE) return undefined;
  const inner = (child: AnyNode | null | undefined): unknown => literalValue(child, constants, depth + 1);
  switch (node.type) {
    case 'Literal':
      return node.bigint ?? node.value;
    case 'Identifier':
      return inner(constants.get(node.name));
    case 'TemplateLiteral':
      // In a shell command, a variable is what a part that can't be resolved looks like.
      return node.quasis.map(({ value }) => value.cooked ?? value.raw).join('$COMPUTED');
    case 'TaggedTemplateExpression':
      return node.quasi.quasis.map(({ value }) => value.raw).join('$COMPUTED');
    case 'ArrayExpression':
      return node.elements.map(inner);
    case 'ObjectExpression':
      return Object.fromEntries(
        node.properties.flatMap((entry) =>
          entry.type === 'Property' ? [[keyOf(entry.key, entry.computed) ?? '', inner(entry.value)]] : [],
        ),
      );
    default:
      return undefined;
  }
}

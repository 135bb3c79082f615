import { digest } from '../../../src/trace/digest.js';
import { ASPECTS } from '../../../src/trace/run.js';
import { addTokens } from '../../../src/trace/tokens.js';
import { asString, type JsonObject, textOf } from '../../read/json.js';
import type { Output } from '../../writer/output.js';
import {
  ifUnique,
  type Span,
  type SpanInput,
  type SpanOutcome,
  type ToolRequest,
  type TracePoint,
} from '../spans/span.js';
import { type ChatMessage, isFromPerson } from './messages.js';

/**
 * A node starts, writes messages or ends. Stream modes and checkpoints show no runs, only the graph's state as nodes
 * change it, so both are reduced to a list of these.
 */
export interface NodeEvent {
  /** The namespace of the node's graph; empty at the top. */
  graph: string;
  node: string;
  /** Updates name no task. */
  task: string | null;
  moment: TracePoint;
  messages: ChatMessage[];
  /** The channels that it wrote to. */
  wrote?: string[];
  step?: number | null;
  sent?: boolean;
  agentName?: string | null;
  /** Set when the task ends here. */
  outcome?: SpanOutcome;
  /** A person gave new input just before. */
  opensTurn?: boolean;
  /** What people had told the graph before it. */
  inputs?: SpanInput[];
}

/** A subgraph hands back the whole conversation, of which only the last turn can be its own work. */
export function lastTurn(messages: ChatMessage[]): ChatMessage[] {
  const [first] = messages;
  return first && isFromPerson(first) ? messages.slice(messages.findLastIndex(isFromPerson) + 1) : messages;
}

/** A whole state names no node. At the top of the graph, a message's author is the best sign of one. */
export function nodeEventsOfState(graph: string, messages: ChatMessage[], moment: TracePoint): NodeEvent[] {
  return messages.map((message) => {
    const author = graph === '' ? message.name : null;
    const node = message.role === 'tool' ? 'tools' : (author ?? 'model');
    const opensTurn = isFromPerson(message);
    // A state does not tell a person's message from one that a node wrote.
    const inputs = opensTurn && graph === '' ? [{ instructions: [textOf(message.content)] }] : [];
    return { graph, node, task: null, moment, messages: [message], opensTurn, inputs };
  });
}

/** The supervisor library adds these to the conversation itself: no model or tool ran. */
function isSynthetic({ tokens, requests }: ChatMessage): boolean {
  return !tokens && requests.length > 0 && requests.every(({ tool }) => tool.startsWith('transfer_back_to_'));
}

/** The node events of one run, with each message only where it first appeared. */
export class History {
  readonly nodeEvents: NodeEvent[] = [];
  readonly #messages = new Map<string, ChatMessage>();
  readonly #streamed = new Map<ChatMessage, Map<unknown, ToolRequest>>();

  add(nodeEvent: NodeEvent): void {
    const messages = nodeEvent.messages.filter((message) => this.#isNew(message, nodeEvent));
    const showsTask = nodeEvent.outcome !== undefined || nodeEvent.messages.length === 0;
    if (showsTask || messages.length > 0) this.nodeEvents.push({ ...nodeEvent, messages });
  }

  #isNew(message: ChatMessage, { graph, task, wrote, messages }: NodeEvent): boolean {
    if (isSynthetic(message)) return false;
    // A node's only message is no repeat, even if it says the same as an earlier one.
    if (message.id === null && wrote && messages.length === 1) {
      this.#messages.set(keyOf(message), message);
      return true;
    }
    const key = message.id ?? (message.pieces ? `${graph}|${task}` : keyOf(message));
    const first = this.#messages.get(key);
    if (!first) this.#messages.set(key, message);
    if (message.pieces && !wrote && (!first || this.#streamed.has(first)))
      this.#addChunk(first ?? message, message);
    else if (first && this.#streamed.delete(first)) Object.assign(first, message);
    return !first;
  }

  #addChunk(whole: ChatMessage, chunk: ChatMessage): void {
    const requests = this.#streamed.get(whole) ?? new Map<unknown, ToolRequest>();
    this.#streamed.set(whole, requests);
    for (const piece of chunk.pieces ?? []) addPiece(requests, piece);
    if (requests.size > 0) whole.requests = [...requests.values()].filter(({ tool }) => tool !== '');
    if (whole === chunk) return;
    whole.model ??= chunk.model;
    if (chunk.tokens) whole.tokens = whole.tokens ? addTokens(whole.tokens, chunk.tokens) : chunk.tokens;
  }
}

function keyOf({ role, name, content, requests, tokens, answer }: ChatMessage): string {
  return digest(JSON.stringify([role, name, content, requests, tokens, answer?.call]));
}

/** A streamed call comes as pieces of its arguments' JSON, tied together by their index. */
function addPiece(requests: Map<unknown, ToolRequest>, piece: JsonObject): void {
  const key = piece.index ?? piece.id ?? requests.size;
  const request = requests.get(key) ?? { id: null, tool: '', args: '' };
  requests.set(key, request);
  request.id ??= asString(piece.id);
  request.tool ||= asString(piece.name) ?? '';
  request.args = `${request.args}${asString(piece.args) ?? ''}`;
}

function topTaskOf(namespace: string): string | null {
  const [top = ''] = namespace.split('|', 1);
  return top.startsWith('__start__:') ? null : ifUnique(top.slice(top.lastIndexOf(':') + 1));
}

export function firstTaskOf(nodeEvents: NodeEvent[]): string | undefined {
  const first = nodeEvents.find(({ graph, task }) => graph !== '' || task !== null);
  return (first && topTaskOf(first.graph || `${first.node}:${first.task}`)) ?? undefined;
}

/**
 * Lets several exports of one run count once. Streams and checkpoints have no run id, but all exports have the ids of
 * tasks, so those two are named after their first task, and the others claim that name for their run. Call the result
 * with each span of a run, in order.
 */
export function tieViews(out: Output): (runId: string, span: Span) => void {
  const tied = new Set<string>();
  return (runId, { graph }) => {
    const task = graph && !tied.has(runId) && topTaskOf(graph.namespace);
    if (!task) return;
    tied.add(runId);
    out.run(task).describe({ parentRun: runId, missing: ASPECTS });
  };
}

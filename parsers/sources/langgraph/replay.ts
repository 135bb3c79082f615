/** Writes node events as the spans that must have run. */

import { isDeepStrictEqual } from 'node:util';
import { groupBy } from '../../../src/trace/group-by.js';
import type { Aspect } from '../../../src/trace/run.js';
import type { RunWriter } from '../../writer/run-writer.js';
import { subagentOf } from '../spans/calls.js';
import {
  addressOf,
  chosenName,
  isInnerNode,
  type Span,
  type ToolAnswer,
  type TracePoint,
} from '../spans/span.js';
import { SpanWriter } from '../spans/writer.js';
import type { NodeEvent } from './history.js';
import { type ChatMessage, responseOf } from './messages.js';

/** Where a supervisor writes its model's choice. */
const ROUTING_CHANNEL = /^next(_?(agent|worker|node))?$/i;

interface ReplayState {
  writer: SpanWriter;
  showsModels: boolean;
  /** The run's answers by their content. */
  answers: Map<unknown, ToolAnswer[]>;
  opened: Set<NodeTask>;
  /** For each subgraph, the span that its tasks lie in. */
  parents: Map<string, string>;
}

const messagesOf = (nodeEvents: NodeEvent[]): ChatMessage[] => nodeEvents.flatMap(({ messages }) => messages);
const answersIn = (messages: ChatMessage[]): ToolAnswer[] => messages.flatMap(({ answer }) => answer ?? []);
const isFromModel = ({ role }: ChatMessage): boolean => role === 'ai';

export function replay(run: RunWriter, nodeEvents: NodeEvent[]): void {
  const writer = new SpanWriter(run);
  const all = messagesOf(nodeEvents);
  const answers = groupBy(answersIn(all), ({ content }) => content);
  const state: ReplayState = {
    writer,
    answers,
    showsModels: all.some(isFromModel),
    opened: new Set(),
    parents: new Map(),
  };
  for (const [index, [{ moment, messages, opensTurn, inputs = [] }, task]] of tasksOf(nodeEvents).entries()) {
    for (const input of inputs) writer.tell(input);
    const lineage = [task];
    for (const inner of lineage) if (inner.outer) lineage.push(inner.outer);
    if (opensTurn && !task.outer)
      writer.open({ id: 'turn', parent: null, kind: 'other', name: '', opensTurn });
    for (const member of lineage.toReversed()) if (!state.opened.has(member)) openTask(state, member, moment);
    for (const [place, message] of messages.entries()) {
      const span = spanOfMessage(spanIn(task, `${index}.${place}`, moment), message);
      writer.open(span);
      writer.close(span.id, { start: null, end: moment.time });
    }
    for (const member of lineage) if (member.last === index) closeTask(state, member, moment);
  }
  writer.finish();
  run.describe({ missing: missingFrom(nodeEvents) });
}

function openTask(state: ReplayState, task: NodeTask, moment: TracePoint): void {
  const parent =
    task.outer && (state.parents.get(task.graph) ?? openGraph(state, task.outer, task.graph, moment));
  state.writer.open({ ...spanIn(task, task.namespace, moment), parent });
  state.opened.add(task);
  // This span never ends, so it makes the node an agent and counts no response.
  if (hidesModel(task, state.showsModels))
    state.writer.open({ ...spanIn(task, `model in ${task.namespace}`, moment), kind: 'model' });
}

function openGraph(state: ReplayState, outer: NodeTask, graph: string, moment: TracePoint): string {
  const delegating = delegatingCall(state, outer, graph);
  const id = delegating ? `call in ${graph}` : outer.namespace;
  if (delegating) state.writer.open({ ...spanIn(outer, id, moment), kind: 'tool', ...delegating });
  state.parents.set(graph, id);
  return id;
}

function closeTask(
  { writer }: ReplayState,
  { namespace, nodeEvents }: NodeTask,
  { time, line }: TracePoint,
): void {
  const outcome = nodeEvents.findLast((nodeEvent) => nodeEvent.outcome)?.outcome;
  const requests = messagesOf(nodeEvents).flatMap((message) => message.requests);
  writer.close(namespace, { outcome, requests, end: time, line });
}

function spanIn({ namespace, nodeEvents: [first] }: NodeTask, id: string, { time, line }: TracePoint): Span {
  const { step = null, sent = false, agentName = null } = first ?? {};
  const graph = { namespace, step, sent, agentName };
  return { id, parent: namespace, kind: 'other', name: '', start: time, line, graph };
}

function spanOfMessage(span: Span, message: ChatMessage): Span {
  if (!isFromModel(message)) return { ...span, answers: answersIn([message]) };
  const graph = span.graph && { ...span.graph, agentName: message.name ?? span.graph.agentName };
  return { ...span, kind: 'model', outcome: 'ok', graph, ...responseOf(message) };
}

/** A graph inside a tool node was started by a call: most surely the one whose answer is the graph's last message. */
function delegatingCall(
  state: ReplayState,
  { node, nodeEvents, subgraphs }: NodeTask,
  graph: string,
): Pick<Span, 'call'> | null {
  const messages = messagesOf(nodeEvents);
  if (messages.some(isFromModel)) return null;
  const own = answersIn(messages);
  const matches = state.answers.get(subgraphs.get(graph)) ?? [];
  const match = matches.findIndex((answer) => own.length === 0 || own.includes(answer));
  const [answer] = match === -1 ? own.slice([...subgraphs.keys()].indexOf(graph)) : matches.splice(match, 1);
  if (answer) return { call: answer.call };
  return node === 'tools' ? { call: null } : null;
}

/**
 * State shows a model call only if its message was kept. A node is taken to have made one anyway if it writes
 * a message under a name, if it picks the next agent, or if it writes to a state that keeps no model messages at all.
 */
function hidesModel({ node, nodeEvents, subgraphs }: NodeTask, showsModels: boolean): boolean {
  if (subgraphs.size > 0 || isInnerNode(node)) return false;
  return nodeEvents.some(
    ({ messages, wrote = [] }) =>
      messages.some(({ role, name }) => role === 'human' && name !== null) ||
      wrote.some((channel) => !showsModels || ROUTING_CHANNEL.test(channel)),
  );
}

function missingFrom(nodeEvents: NodeEvent[]): Aspect[] {
  const messages = messagesOf(nodeEvents);
  // Nodes can call tools directly, so state that holds no call does not show that there was none.
  if (messages.every(({ requests }) => requests.length === 0)) return ['tools', 'arguments', 'results'];
  const hidesSubgraphs = nodeEvents.every(({ graph }) => graph === '') && nodeEvents.some(revealsSubgraph);
  const missing: Aspect[] = hidesSubgraphs ? ['tools'] : [];
  return answersIn(messages).length === 0 ? [...missing, 'results'] : missing;
}

/** A whole agent ran here, of which a stream without `subgraphs` shows only what it handed back. */
function revealsSubgraph({ node, messages }: NodeEvent): boolean {
  return messages.some(
    ({ role, name, requests }) =>
      requests.some(subagentOf) || (role !== 'tool' && chosenName(name) !== null && !isInnerNode(node)),
  );
}

/** One execution of a node, put together from all its events and those of the nodes inside it. */
interface NodeTask {
  namespace: string;
  node: string;
  graph: string;
  outer: NodeTask | null;
  /** Its own, not those of the nodes inside it. */
  nodeEvents: NodeEvent[];
  /** The index of the last event of it or inside it. */
  last: number;
  /** The graphs that ran inside it, each with the content of its last model message. */
  subgraphs: Map<string, unknown>;
}

const namespaceOf = (graph: string, node: string, task: string): string =>
  `${graph === '' ? '' : `${graph}|`}${node}:${task}`;

/** Each event with its task. */
function tasksOf(nodeEvents: NodeEvent[]): [NodeEvent, NodeTask][] {
  const tasks = new Map<string, NodeTask>();
  nodeEvents.forEach((nodeEvent, index) => {
    const { graph, node, task } = nodeEvent;
    const innermost = taskAt(tasks, namespaceOf(graph, node, task ?? `#${index}`));
    for (let seen: NodeTask | null = innermost; seen; seen = seen.outer) seen.last = index;
    const lastMessage = nodeEvent.messages.findLast(({ role }) => role === 'ai');
    if (lastMessage) innermost.outer?.subgraphs.set(graph, lastMessage.content);
  });
  const unclaimed = new Map<string, Set<NodeTask>>();
  for (const task of [...tasks.values()].sort((a, b) => a.last - b.last)) {
    const key = namespaceOf(task.graph, task.node, '');
    if (!task.namespace.startsWith(`${key}#`))
      unclaimed.set(key, (unclaimed.get(key) ?? new Set()).add(task));
  }
  return nodeEvents.map((nodeEvent, index) => {
    const { graph, node, task: id } = nodeEvent;
    const candidates = id === null ? unclaimed.get(namespaceOf(graph, node, '')) : undefined;
    const task =
      claim(candidates, nodeEvent, index) ?? taskAt(tasks, namespaceOf(graph, node, id ?? `#${index}`));
    task.nodeEvents.push(nodeEvent);
    task.last = Math.max(task.last, index);
    return [nodeEvent, task];
  });
}

/** An update ends a task of that node which has no later event: best the one whose answer it passes on. */
function claim(
  candidates: Set<NodeTask> | undefined,
  { messages }: NodeEvent,
  index: number,
): NodeTask | undefined {
  const idle: NodeTask[] = [];
  for (const task of candidates ?? []) {
    if (task.last > index) break;
    idle.push(task);
  }
  const isEchoed = (lastMessage: unknown): boolean =>
    messages.some(({ content }) => isDeepStrictEqual(content, lastMessage));
  const task = idle.find(({ subgraphs }) => [...subgraphs.values()].some(isEchoed)) ?? idle[0];
  if (task) candidates?.delete(task);
  return task;
}

function taskAt(tasks: Map<string, NodeTask>, innermost: string): NodeTask {
  const known = tasks.get(innermost);
  if (known) return known;
  const task = newTask(tasks, innermost);
  for (let inner = task; inner.graph !== ''; inner = inner.outer) {
    const { outer } = addressOf(inner.namespace);
    const existing = tasks.get(outer);
    inner.outer = existing ?? newTask(tasks, outer);
    if (!inner.outer.subgraphs.has(inner.graph)) inner.outer.subgraphs.set(inner.graph, undefined);
    if (existing) break;
  }
  return task;
}

function newTask(tasks: Map<string, NodeTask>, namespace: string): NodeTask {
  const { node, graph } = addressOf(namespace);
  const task = { namespace, node, graph, outer: null, nodeEvents: [], last: 0, subgraphs: new Map() };
  tasks.set(namespace, task);
  return task;
}

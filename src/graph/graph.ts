import { MultiDirectedGraph } from 'graphology';
import type { Effect } from '../trace/effects.js';
import { AgentCertifyError } from '../trace/errors.js';
import { type LinkKind, type Outcome, type Tokens, USER } from '../trace/events.js';
import { addTokens, UNKNOWN_TOKENS } from '../trace/tokens.js';
import type { Capability } from './capabilities.js';
import { type NodeKind, nodeKind } from './nodes.js';
import { type CallGroup, type InstanceOutline, type Outline, outlineOf } from './outline.js';
import type { RunView } from './view.js';

export type EdgeKind = 'prompts' | LinkKind | 'calls';

/** Counts of calls. A refused call is counted, but adds no capability, effect, host or secret. */
export interface Tally {
  calls: number;
  failed: number;
  refused: number;
  /** Calls whose outcome the trace does not tell; rates leave them out. */
  unknown: number;
}

export interface NodeData extends Tally {
  kind: NodeKind;
  /** For an agent, what its calls could do; for a tool, what calls to it could. */
  capabilities: Set<Capability>;
  effects: Set<Effect>;
  /** The capabilities come from the tool's name. */
  guessed: boolean;
  server: string | null;
  clients: Set<string>;
  instances: number;
  /** The tools that an agent was offered, with what each can do; null where no trace records them. */
  offered: Map<string, readonly Capability[]> | null;
  tokens: Tokens;
}

export interface EdgeData extends Tally {
  kind: EdgeKind;
  capabilities: Set<Capability>;
  effects: Set<Effect>;
  fetches: Set<string>;
  sends: Set<string>;
  secrets: Set<string>;
}

/** A tool counts the calls made to it, an agent or step the calls that it made. */
export type AgentGraph = MultiDirectedGraph<NodeData, EdgeData>;

export function buildGraph(views: readonly RunView[]): AgentGraph {
  return graphOf(views.map(outlineOf));
}

export function graphOf(outlines: readonly Outline[]): AgentGraph {
  const graph: AgentGraph = new MultiDirectedGraph();
  nodeIn(graph, USER);
  for (const { client, instances, links, callGroups } of outlines) {
    for (const instance of instances) addInstance(graph, client, instance);
    for (const { source, kind, target, outcome } of links)
      count(edgeIn(graph, source, kind, target), outcome, 1);
    for (const group of callGroups) addCalls(graph, client, group);
  }
  return graph;
}

function addInstance(
  graph: AgentGraph,
  client: string,
  { node: id, tokens, offered, prompts }: InstanceOutline,
): void {
  const node = nodeIn(graph, id);
  node.instances++;
  node.clients.add(client);
  node.tokens = addTokens(node.tokens, tokens);
  if (offered) node.offered ??= new Map();
  for (const [tool, capabilities] of offered ?? []) node.offered?.set(tool, capabilities);
  if (prompts > 0) edgeIn(graph, USER, 'prompts', id).calls += prompts;
}

function addCalls(graph: AgentGraph, client: string, group: CallGroup): void {
  const { instance, node, server, callClass, outcome, calls } = group;
  if (!instance.node) return;
  const caller = nodeIn(graph, instance.node);
  count(caller, outcome, calls);
  if (outcome !== 'refused') for (const effect of callClass.effects) caller.effects.add(effect);
  if (!node) return;
  const tool = nodeIn(graph, node);
  const edge = edgeIn(graph, instance.node, 'calls', node);
  count(tool, outcome, calls);
  count(edge, outcome, calls);
  tool.server ??= server;
  tool.guessed ||= callClass.basis === 'guessed';
  tool.clients.add(client);
  if (outcome === 'refused') return;
  for (const capability of callClass.capabilities) {
    for (const holder of [caller, tool, edge]) holder.capabilities.add(capability);
  }
  for (const effect of callClass.effects) for (const holder of [tool, edge]) holder.effects.add(effect);
  for (const host of callClass.fetches) edge.fetches.add(host);
  for (const host of callClass.sends) edge.sends.add(host);
  for (const secret of callClass.secrets) edge.secrets.add(secret);
}

/** A tool that can do nothing, such as a to-do list. One that was always refused only looks so. */
export function isBookkeeping({ kind, capabilities, effects, calls, refused }: NodeData): boolean {
  return kind === 'tool' && capabilities.size + effects.size === 0 && (calls === 0 || calls > refused);
}

function count(tally: Tally, outcome: Outcome, calls: number): void {
  tally.calls += calls;
  if (outcome !== 'ok' && outcome !== 'cancelled') tally[outcome] += calls;
}

/** Real graphs have tens of nodes, or hundreds. */
const MOST_NODES = 150_000;

const NO_CALLS: Tally = { calls: 0, failed: 0, refused: 0, unknown: 0 };

export function nodeIn(graph: AgentGraph, id: string): NodeData {
  if (!graph.hasNode(id)) {
    if (graph.order >= MOST_NODES) {
      throw new AgentCertifyError('unreadable', `these runs have more than ${MOST_NODES} agents and tools`, {
        hint: 'Check that they have names and not ids, or take fewer runs with --last or --since.',
      });
    }
    graph.addNode(id, {
      kind: nodeKind(id),
      ...NO_CALLS,
      capabilities: new Set(),
      effects: new Set(),
      guessed: false,
      server: null,
      clients: new Set(),
      instances: 0,
      offered: null,
      tokens: UNKNOWN_TOKENS,
    });
  }
  return graph.getNodeAttributes(id);
}

export function edgeIn(graph: AgentGraph, source: string, kind: EdgeKind, target: string): EdgeData {
  const key = `${source}\0${kind}\0${target}`;
  if (!graph.hasEdge(key)) {
    nodeIn(graph, source);
    nodeIn(graph, target);
    graph.addEdgeWithKey(key, source, target, {
      kind,
      ...NO_CALLS,
      capabilities: new Set(),
      effects: new Set(),
      fetches: new Set(),
      sends: new Set(),
      secrets: new Set(),
    });
  }
  return graph.getEdgeAttributes(key);
}

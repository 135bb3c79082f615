/** The roles of a scan, as a tree of who gives work to whom. */

import { nodeName } from '../../graph/nodes.js';
import type { GraphEdge, GraphNode, ScanResult } from '../../scan/result.js';
import { USER } from '../../trace/events.js';
import { groupBy } from '../../trace/group-by.js';
import { compareText } from '../../trace/names.js';
import { counted, figure, listed } from '../../trace/wording.js';
import {
  type Block,
  type DocumentOptions,
  LISTS_ALL,
  measured,
  paragraphs,
  section,
  type Table,
  type Text,
  type TreeRow,
} from '../document.js';
import { VERBS } from '../graph/labels.js';
import { rankedLevel } from '../perspective.js';

/** One role in the delegation tree. Each stands once, under the first role that reaches it from `user`. */
interface Branch extends Pick<TreeRow, 'trail' | 'hasChildren'> {
  node: GraphNode;
  /** The edge by which it stands here. */
  edge: GraphEdge;
  /** Its edges to agents that stand elsewhere in the tree. */
  otherLinks: GraphEdge[];
  /** Most called first. */
  tools: GraphEdge[];
}

const DEEPEST_INDENT = 8;
const MOST_ROLES = 12;
const RISKY = /^(write|execute|send|unknown)/;

export function agentsSection(
  { graph, runs }: ScanResult,
  { detail, perspective }: DocumentOptions,
): Block[] {
  const nodes = new Map(graph.nodes.map((node) => [node.id, node]));
  const branches = delegationTree(graph, detail === 'brief' ? MOST_ROLES : Infinity);
  if (branches.length === 0) return [];
  const blind = runs.every(({ missing }) => missing.includes('tools'));
  const asTable: Table = {
    kind: 'table',
    headings: ['role', 'reached from', 'level', 'can', 'calls', 'tools', 'notes'],
    rows: branches.map((branch) => [
      { text: nodeName(branch.node.id), node: branch.node.id },
      nodeName(branch.edge.source),
      rankedLevel(branch.node.level, perspective),
      capabilityWords(branch, nodes).join(', '),
      measured(blind ? null : branch.node.calls),
      toolEntries(branch, nodes).join(', '),
      branchNotes(branch, { withCalls: false }).join('; '),
    ]),
  };
  const roles = graph.nodes.filter(({ kind }) => kind === 'agent' || kind === 'step').length;
  const isGuessed = branches.some((branch) =>
    capabilityWords(branch, nodes).some((word) => word.endsWith('?')),
  );
  return section(
    'Agents, what they can do, and their tool calls',
    [{ kind: 'tree', root: USER, rows: branches.map((branch) => treeRow(branch, nodes)), table: asTable }],
    paragraphs(
      detail === 'brief' &&
        roles > branches.length &&
        `…and ${counted(roles - branches.length, 'more role')}; ${LISTS_ALL}`,
      isGuessed && "? is guessed from a tool's name; correct it under tools: in .agent-certify/config.yaml.",
    ),
  );
}

function treeRow(branch: Branch, nodes: ReadonlyMap<string, GraphNode>): TreeRow {
  const { node, trail, edge, hasChildren } = branch;
  const spawns =
    edge.kind === 'delegates' ? Math.max(node.instances, edge.calls - edge.failed - edge.refused) : 0;
  const name: Text = [{ text: nodeName(node.id), style: 'strong' }, spawns > 1 ? ` ×${figure(spawns)}` : ''];
  const can = capabilityWords(branch, nodes).flatMap(
    (text, at): Text => [at > 0 ? ' ' : '', { text, style: RISKY.test(text) ? 'warning' : 'neutral' }],
  );
  const all = [name, ...(can.length > 0 ? [can] : []), ...branchNotes(branch)];
  return { trail, hasChildren, facts: all, entries: toolEntries(branch, nodes) };
}

/** The first `limit` roles, in the order in which a tree lists them. */
export function delegationTree({ nodes, edges }: ScanResult['graph'], limit: number): Branch[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const busiest = edges.toSorted(
    (a, b) =>
      Number(a.kind === 'message') - Number(b.kind === 'message') ||
      b.calls - a.calls ||
      compareText(a.target, b.target),
  );
  const outgoing = groupBy(busiest, ({ source }) => source);
  const placedBy = new Map<string, GraphEdge | null>([[USER, null]]);
  for (const id of placedBy.keys()) {
    for (const edge of outgoing.get(id) ?? []) {
      if (edge.kind !== 'calls' && !placedBy.has(edge.target)) placedBy.set(edge.target, edge);
    }
  }
  const below = (id: string, trail: boolean[]): { edge: GraphEdge; trail: boolean[] }[] =>
    (outgoing.get(id) ?? [])
      .filter((edge) => placedBy.get(edge.target) === edge)
      .map((edge, place, all) => ({
        edge,
        trail: [...trail.slice(1 - DEEPEST_INDENT), place < all.length - 1],
      }))
      .reverse();

  const branches: Branch[] = [];
  const stack = below(USER, []);
  for (let next = stack.pop(); next && branches.length < limit; next = stack.pop()) {
    const node = byId.get(next.edge.target);
    if (!node) continue;
    const children = below(node.id, next.trail);
    const own = outgoing.get(node.id) ?? [];
    branches.push({
      node,
      ...next,
      hasChildren: children.length > 0,
      otherLinks: own.filter((edge) => edge.kind !== 'calls' && placedBy.get(edge.target) !== edge),
      tools: own.filter(({ kind }) => kind === 'calls'),
    });
    for (const child of children) stack.push(child);
  }
  return branches;
}

/** What to say after a role's name, other than its capabilities. */
export function branchNotes({ node, edge, otherLinks }: Branch, { withCalls = true } = {}): string[] {
  const notable = otherLinks.filter(({ kind, target }) => kind === 'delegates' || target !== node.id);
  const links = [...groupBy(notable, ({ kind }) => kind)].map(([kind, all]) => {
    const names = all.map(({ target }) => (target === node.id ? 'its own kind' : nodeName(target)));
    return `${VERBS[kind]} ${listed(names, 3)}`;
  });
  const unlogged =
    node.instances === 0 || (edge.kind === 'delegates' && node.calls === 0 && node.tokens.output === null);
  const turnedDown = edge.calls > 0 && edge.failed + edge.refused === edge.calls;
  return [
    ...(node.kind === 'step' ? ['step'] : []),
    ...(edge.kind === 'handoff' ? ['by hand-off'] : edge.kind === 'message' ? ['by message'] : []),
    ...(withCalls && node.calls > 0 ? [counted(node.calls, 'call')] : []),
    ...(unlogged ? [turnedDown ? 'asked for, but did not run' : 'no calls in the trace'] : []),
    ...links,
  ];
}

/** Such as "Bash 12 (2 failed)". The tools of one MCP server are one entry when there are several. */
export function toolEntries({ tools }: Branch, nodes: ReadonlyMap<string, GraphNode>): string[] {
  const groups = groupBy(tools, ({ target }) => {
    const server = nodes.get(target)?.server;
    return server ? `mcp:${server}` : target;
  });
  return [...groups]
    .map(([group, edges]) => {
      const sum = (field: 'calls' | 'failed' | 'refused'): number =>
        edges.reduce((total, edge) => total + edge[field], 0);
      const troubles = (['failed', 'refused'] as const)
        .filter((field) => sum(field) > 0)
        .map((field) => `${figure(sum(field))} ${field}`);
      const notes = [...(edges.length > 1 ? [counted(edges.length, 'tool')] : []), ...troubles];
      const name = edges.length > 1 ? group : nodeName(edges[0]?.target ?? group);
      return {
        calls: sum('calls'),
        text: `${name} ${figure(sum('calls'))}${notes.length > 0 ? ` (${notes.join(', ')})` : ''}`,
      };
    })
    .sort((a, b) => b.calls - a.calls)
    .map(({ text }) => text);
}

/** A role's capabilities. One that rests only on guesses from tool names ends in a question mark. */
export function capabilityWords({ node, tools }: Branch, nodes: ReadonlyMap<string, GraphNode>): string[] {
  const sure = new Set(
    tools.filter(({ target }) => !nodes.get(target)?.guessed).flatMap((edge) => edge.capabilities),
  );
  return node.capabilities.map((capability) =>
    sure.has(capability) || capability === 'unknown' ? capability : `${capability}?`,
  );
}

import { UndirectedGraph } from 'graphology';
import betweennessModule from 'graphology-metrics/centrality/betweenness.js';
import { USER } from '../trace/events.js';
import { compareText } from '../trace/names.js';
import {
  type Arcs,
  at,
  degree,
  findSeparators,
  immediateDominators,
  measureFragility,
  undirected,
} from './connectivity.js';
import type { AgentGraph } from './graph.js';
import { nodeKind } from './nodes.js';

export interface Bridge {
  source: string;
  target: string;
  /** It leads to a tool that nothing else uses, so its loss costs only that tool. */
  leaf: boolean;
}

export interface Structure {
  fragilityIndex: number;
  links: number;
  fragileLinks: number;
  /** Those that are no leaf come first. */
  bridges: Bridge[];
  articulationPoints: string[];
  /** Those of the graph that is left without these nodes. */
  articulationPointsWithout(isLeftOut: (node: string) => boolean): string[];
  /** How many of this node's links lie in no triangle. */
  fragileLinksAt(node: string): number;
  /** The index of the graph without this node. */
  indexWithout(node: string): number;
  /** The nodes that `user` can no longer reach without this one. */
  cutOff(node: string): string[];
}

// The package's types describe a default export, but its CommonJS file is the function itself.
const betweenness = betweennessModule as unknown as typeof betweennessModule.default;

/** Exact betweenness takes seconds beyond this. */
const MOST_NODES_FOR_CENTRALITY = 2000;

export function measureStructure(graph: AgentGraph): Structure {
  const ids = graph.nodes();
  const numbers = new Map(ids.map((id, number) => [id, number]));
  const numberOf = (id: string): number => numbers.get(id) ?? -1;
  const idOf = (number: number): string => ids[number] ?? '';
  const arcs: Arcs = {
    size: ids.length,
    sources: graph.mapEdges((_edge, _data, source) => numberOf(source)),
    targets: graph.mapEdges((_edge, _data, _source, target) => numberOf(target)),
  };
  const links = undirected(arcs);
  const fragility = measureFragility(links);
  const separators = findSeparators(links);
  const bridges = separators.bridges.map(([a, b]): Bridge => {
    const [source, target] = graph.hasDirectedEdge(idOf(a), idOf(b)) ? [a, b] : [b, a];
    const leaf = nodeKind(idOf(target)) === 'tool' && degree(links, target) === 1;
    return { source: idOf(source), target: idOf(target), leaf };
  });
  let dominated: number[][] | undefined;

  return {
    fragilityIndex: fragility.index,
    links: fragility.links,
    fragileLinks: fragility.fragileLinks,
    bridges: bridges.sort(
      (a, b) =>
        Number(a.leaf) - Number(b.leaf) || compareText(a.source, b.source) || compareText(a.target, b.target),
    ),
    articulationPoints: separators.articulationPoints.map(idOf).sort(),
    articulationPointsWithout(isLeftOut) {
      const out = ids.map(isLeftOut);
      const isKept = (_: number, arc: number): boolean =>
        !out[at(arcs.sources, arc)] && !out[at(arcs.targets, arc)];
      const rest = { ...arcs, sources: arcs.sources.filter(isKept), targets: arcs.targets.filter(isKept) };
      return findSeparators(undirected(rest)).articulationPoints.map(idOf);
    },
    fragileLinksAt: (node) => at(fragility.fragileAt, numberOf(node)),
    indexWithout: (node) => at(fragility.without, numberOf(node)),
    cutOff(node) {
      dominated ??= childrenOf(immediateDominators(arcs, numberOf(USER)));
      const subtree = [numberOf(node)];
      for (const member of subtree) for (const child of dominated[member] ?? []) subtree.push(child);
      return subtree.slice(1).map(idOf).sort();
    },
  };
}

function childrenOf(parents: Int32Array): number[][] {
  const children = Array.from(parents, (): number[] => []);
  for (const [node, parent] of parents.entries()) children[parent]?.push(node);
  return children;
}

/** Normalised betweenness by node id; null for a graph too large for it. */
export function measureCentrality(graph: AgentGraph): Map<string, number> | null {
  if (graph.order > MOST_NODES_FOR_CENTRALITY) return null;
  const simple = new UndirectedGraph();
  // Sorted, because the order in which fractions are added shows in their last digits.
  for (const id of graph.nodes().sort()) simple.addNode(id);
  for (const edge of graph.edges().sort()) {
    if (!graph.isSelfLoop(edge)) simple.mergeEdge(graph.source(edge), graph.target(edge));
  }
  return new Map(Object.entries(betweenness(simple, { getEdgeWeight: null })));
}

/** Shares are given to four places. */
export function rounded(share: number): number {
  return Math.round(share * 10_000) / 10_000;
}

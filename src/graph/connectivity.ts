/** Neighbour lists over nodes numbered from 0, packed: those of `v` are `nodes[starts[v]]` up to `starts[v + 1]`. */
export interface Adjacency {
  size: number;
  starts: Int32Array;
  nodes: Int32Array;
}

/** Directed edges, as two lists of node numbers. */
export interface Arcs {
  size: number;
  sources: readonly number[];
  targets: readonly number[];
}

/** Reads a slot that is known to exist. */
export function at(numbers: ArrayLike<number>, index: number): number {
  return numbers[index] ?? -1;
}

export function degree({ starts }: Adjacency, node: number): number {
  return at(starts, node + 1) - at(starts, node);
}

/** Without self-loops or repeats. */
function successors({ size, sources, targets }: Arcs): Adjacency {
  const ends = new Int32Array(size + 1);
  for (const source of sources) ends[source + 1] = at(ends, source + 1) + 1;
  for (let node = 0; node < size; node++) ends[node + 1] = at(ends, node + 1) + at(ends, node);
  const nodes = new Int32Array(sources.length);
  for (let arc = 0; arc < sources.length; arc++) {
    const source = at(sources, arc);
    nodes[at(ends, source)] = at(targets, arc);
    ends[source] = at(ends, source) + 1;
  }

  const starts = new Int32Array(size + 1);
  const lastSeenFrom = new Int32Array(size).fill(-1);
  let kept = 0;
  for (let node = 0, slot = 0; node < size; node++) {
    for (; slot < at(ends, node); slot++) {
      const other = at(nodes, slot);
      if (other === node || lastSeenFrom[other] === node) continue;
      lastSeenFrom[other] = node;
      nodes[kept++] = other;
    }
    starts[node + 1] = kept;
  }
  return { size, starts, nodes: nodes.subarray(0, kept) };
}

/** The undirected simple graph, in which every link is listed from both ends. */
export function undirected({ size, sources, targets }: Arcs): Adjacency {
  return successors({ size, sources: sources.concat(targets), targets: targets.concat(sources) });
}

/** A depth-first forest. */
export interface Forest {
  /** The nodes reached, in the order of their first visit. */
  order: number[];
  /** Each node's place in `order`, or -1. */
  rank: Int32Array;
  parent: Int32Array;
}

/** Backs up along `parent` instead of recursing, so that no depth overflows the stack. */
function depthFirst({ size, starts, nodes }: Adjacency, roots: Iterable<number>): Forest {
  const order: number[] = [];
  const rank = new Int32Array(size).fill(-1);
  const parent = new Int32Array(size).fill(-1);
  const next = starts.slice();
  for (const root of roots) {
    if (rank[root] !== -1) continue;
    rank[root] = order.push(root) - 1;
    for (let node = root; node !== -1; ) {
      const slot = at(next, node);
      if (slot === starts[node + 1]) {
        node = at(parent, node);
        continue;
      }
      next[node] = slot + 1;
      const other = at(nodes, slot);
      if (rank[other] !== -1) continue;
      rank[other] = order.push(other) - 1;
      parent[other] = node;
      node = other;
    }
  }
  return { order, rank, parent };
}

export interface Fragility {
  links: number;
  /** Links that lie in no triangle. */
  fragileLinks: number;
  index: number;
  /** By node: the index of the graph without it. */
  without: Float64Array;
  /** By node: how many of its own links are fragile. */
  fragileAt: Int32Array;
}

const NO_TRIANGLE = -1;
const SEVERAL_TRIANGLES = -2;

/**
 * The share of an undirected graph's links that lie in no triangle. Losing a node takes its own links away and
 * makes fragile each link whose only triangle it closed, so one pass gives the index without each node too.
 */
export function measureFragility(graph: Adjacency): Fragility {
  const upward = towardsHigherDegree(graph);
  const apexes = apexOfEachLink(upward);
  const [onlyApexOf, fragileAt] = [new Int32Array(graph.size), new Int32Array(graph.size)];
  const count = (counts: Int32Array, node: number): void => {
    counts[node] = at(counts, node) + 1;
  };
  let fragileLinks = 0;
  for (let node = 0; node < graph.size; node++) {
    for (let link = at(upward.starts, node); link < at(upward.starts, node + 1); link++) {
      const apex = at(apexes, link);
      if (apex >= 0) count(onlyApexOf, apex);
      if (apex !== NO_TRIANGLE) continue;
      fragileLinks++;
      count(fragileAt, node);
      count(fragileAt, at(upward.nodes, link));
    }
  }
  const links = apexes.length;
  const share = (part: number, whole: number): number => (whole === 0 ? 0 : part / whole);
  const without = new Float64Array(graph.size).map((_, node) =>
    share(fragileLinks + at(onlyApexOf, node) - at(fragileAt, node), links - degree(graph, node)),
  );
  return { links, fragileLinks, index: share(fragileLinks, links), without, fragileAt };
}

/** Each link once, from its less connected end. A hub then has a short list, which keeps triangle search fast. */
function towardsHigherDegree(graph: Adjacency): Adjacency {
  const sources: number[] = [];
  const targets: number[] = [];
  for (let node = 0; node < graph.size; node++) {
    for (let slot = at(graph.starts, node); slot < at(graph.starts, node + 1); slot++) {
      const other = at(graph.nodes, slot);
      if ((degree(graph, other) - degree(graph, node) || other - node) < 0) continue;
      sources.push(node);
      targets.push(other);
    }
  }
  return successors({ size: graph.size, sources, targets });
}

/** For each link, the third node of its only triangle, or one of the two marks. */
function apexOfEachLink({ size, starts, nodes }: Adjacency): Int32Array {
  const apexes = new Int32Array(nodes.length).fill(NO_TRIANGLE);
  const close = (link: number, apex: number): void => {
    apexes[link] = apexes[link] === NO_TRIANGLE ? apex : SEVERAL_TRIANGLES;
  };
  const linkTo = new Int32Array(size).fill(-1);
  for (let a = 0; a < size; a++) {
    const first = at(starts, a);
    const end = at(starts, a + 1);
    for (let link = first; link < end; link++) linkTo[at(nodes, link)] = link;
    for (let ab = first; ab < end; ab++) {
      const b = at(nodes, ab);
      for (let bc = at(starts, b); bc < at(starts, b + 1); bc++) {
        const c = at(nodes, bc);
        const ac = at(linkTo, c);
        // An entry left by an earlier node lies before this node's links.
        if (ac < first) continue;
        close(ab, c);
        close(bc, a);
        close(ac, b);
      }
    }
  }
  return apexes;
}

export interface Separators {
  bridges: [number, number][];
  articulationPoints: number[];
}

/** The links and nodes whose loss splits an undirected graph, from one search (Hopcroft and Tarjan's low points). */
export function findSeparators(graph: Adjacency): Separators {
  const { size, starts, nodes } = graph;
  const { order, rank, parent } = depthFirst(graph, new Int32Array(size).keys());
  const low = rank.slice();
  const piecesCutOff = new Int32Array(size);
  const bridges: [number, number][] = [];
  for (let place = order.length - 1; place >= 0; place--) {
    const node = at(order, place);
    const above = at(parent, node);
    if (above === -1) continue;
    let lowest = at(low, node);
    for (let slot = at(starts, node); slot < at(starts, node + 1); slot++) {
      const other = at(nodes, slot);
      if (other !== above) lowest = Math.min(lowest, at(rank, other));
    }
    low[above] = Math.min(at(low, above), lowest);
    if (lowest > at(rank, above)) bridges.push([above, node]);
    if (lowest >= at(rank, above)) piecesCutOff[above] = at(piecesCutOff, above) + 1;
  }
  // A root has nothing above it, so it takes two pieces to make a split.
  const articulationPoints = order.filter((node) => at(piecesCutOff, node) > (parent[node] === -1 ? 1 : 0));
  return { bridges, articulationPoints };
}

/**
 * For each node, the nearest node that lies on every directed path to it from `root`; -1 for the root and for
 * what it does not reach. This is the Semi-NCA algorithm, working on depth-first ranks.
 */
export function immediateDominators(arcs: Arcs, root: number): Int32Array {
  const { order, rank, parent } = depthFirst(successors(arcs), [root]);
  const { starts, nodes } = successors({ size: arcs.size, sources: arcs.targets, targets: arcs.sources });
  const dominator = new Int32Array(order.length).map((_, place) => at(rank, at(parent, at(order, place))));
  const ancestor = dominator.slice();
  const semi = dominator.map((_, place) => place);
  const best = semi.slice();
  const path: number[] = [];

  /** The lowest semidominator on the way up from `start` through finished nodes, shortening that way. */
  function lowestAbove(start: number, current: number): number {
    if (start <= current) return start;
    for (let node = start; at(ancestor, node) > current; node = at(ancestor, node)) path.push(node);
    for (let node = path.pop(); node !== undefined; node = path.pop()) {
      const above = at(ancestor, node);
      best[node] = Math.min(at(best, node), at(best, above));
      ancestor[node] = at(ancestor, above);
    }
    return at(best, start);
  }

  for (let place = order.length - 1; place > 0; place--) {
    const node = at(order, place);
    for (let slot = at(starts, node); slot < at(starts, node + 1); slot++) {
      const from = at(rank, at(nodes, slot));
      if (from !== -1) semi[place] = Math.min(at(semi, place), lowestAbove(from, place));
    }
    best[place] = at(semi, place);
  }

  const result = new Int32Array(arcs.size).fill(-1);
  for (let place = 1; place < order.length; place++) {
    let candidate = at(dominator, place);
    while (candidate > at(semi, place)) candidate = at(dominator, candidate);
    dominator[place] = candidate;
    result[at(order, place)] = at(order, candidate);
  }
  return result;
}

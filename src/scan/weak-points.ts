/** Where the graph hangs on one role or link, and what would mend that. */

import { type AgentGraph, isBookkeeping } from '../graph/graph.js';
import { type Bridge, rounded } from '../graph/structure.js';
import { USER } from '../trace/events.js';
import { groupBy } from '../trace/group-by.js';
import { compareText } from '../trace/names.js';
import type { Analysis } from './analysis.js';

interface Link {
  source: string;
  target: string;
}

export interface JudgedBridge extends Bridge {
  /** Why it is no weakness: it leads to or from a control, or to a tool that can do nothing. */
  exempt: 'control' | 'bookkeeping' | null;
}

/** No change leads round a control, or gives a role a capability, effect or host that it lacks. */
export interface GraphEdit {
  /** `share`: the role that delegates to it calls its tools too. `standby`: a second role with all its links. */
  kind: 'share' | 'standby';
  /** The links to add. A standby's id is the role's, followed by ` (standby)`. */
  links: Link[];
}

export interface WeakPoint {
  /** An agent or step. */
  id: string;
  /** It is a single point of failure. Otherwise it only hangs on a bridge. */
  splits: boolean;
  /** The bridges from other roles to it. */
  bridges: Link[];
  /** It removes both weaknesses. */
  change: GraphEdit;
  /** The fragility index after this change alone. */
  indexAfter: number;
}

export function judgeBridges({ graph, structure, controls }: Analysis): JudgedBridge[] {
  const ids = new Set(controls.map(({ id }) => id));
  return structure.bridges.map((bridge) => {
    if (ids.has(bridge.source) || ids.has(bridge.target)) return { ...bridge, exempt: 'control' };
    return {
      ...bridge,
      exempt: isBookkeeping(graph.getNodeAttributes(bridge.target)) ? 'bookkeeping' : null,
    };
  });
}

/** The costliest first. That the only top agent is one goes without saying. */
export function findWeakPoints(analysis: Analysis, bridges: readonly JudgedBridge[]): WeakPoint[] {
  const { graph, structure, controls, callsLost } = analysis;
  const isTool = (id: string): boolean => graph.getNodeAttribute(id, 'kind') === 'tool';
  const controlIds = new Set(controls.map(({ id }) => id));
  const isIdle = (id: string): boolean =>
    isTool(id) && (controlIds.has(id) || isBookkeeping(graph.getNodeAttributes(id)));
  const leaves = new Set(bridges.filter(({ leaf }) => leaf).map(({ target }) => target));
  const working = new Set(structure.articulationPointsWithout(isIdle));
  const splitting = new Set(structure.articulationPoints.filter((id) => working.has(id)));
  const holdsMore = new Set(structure.articulationPointsWithout((id) => isIdle(id) || leaves.has(id)));
  const inner = groupBy(
    bridges.filter(({ leaf, exempt, source }) => !leaf && !exempt && source !== USER),
    ({ target }) => target,
  );
  const tops = graph.outNeighbors(USER);
  const isNews = (id: string): boolean =>
    id !== USER && !isTool(id) && !controlIds.has(id) && !(tops.length === 1 && tops[0] === id);
  const ableParent = ableParents(graph);
  const guarded = new Set(controls.flatMap(({ guards, skippedBy }) => [...guards, ...skippedBy]));

  return [...new Set([...splitting, ...inner.keys()])]
    .filter(isNews)
    .map((id): WeakPoint => {
      const tools = graph.outNeighbors(id).filter((tool) => leaves.has(tool) && !isIdle(tool));
      // Its parent would reach those tools without passing the control that it passes, or asks.
      const isChecked = guarded.has(id) || graph.someOutNeighbor(id, (other) => controlIds.has(other));
      const mayShare = tools.length > 0 && !holdsMore.has(id) && !isChecked;
      const into = (inner.get(id) ?? []).map(({ source, target }) => ({ source, target }));
      const parent = mayShare ? ableParent(id, tools) : undefined;
      const remedy = parent ? share(analysis, id, parent, tools.sort()) : standby(analysis, id);
      return { id, splits: splitting.has(id), bridges: into, ...remedy };
    })
    .sort(
      (a, b) =>
        Number(b.splits) - Number(a.splits) || callsLost(b.id) - callsLost(a.id) || compareText(a.id, b.id),
    );
}

/** Finds a role that delegates to the given one, and already does all that its tools do. */
function ableParents(graph: AgentGraph): (id: string, tools: readonly string[]) => string | undefined {
  const powersOf = (edges: string[]): string[] =>
    edges.flatMap((edge) => {
      const { capabilities, effects, fetches, sends, secrets } = graph.getEdgeAttributes(edge);
      return Object.entries({ capabilities, effects, fetches, sends, secrets }).flatMap(([kind, names]) =>
        [...names].map((name) => `${kind} ${name}`),
      );
    });
  // Nothing shows what a tool can do whose name says nothing, or whose calls were all refused.
  const isOpaque = (tool: string): boolean => {
    const { capabilities } = graph.getNodeAttributes(tool);
    return capabilities.size === 0 || capabilities.has('unknown');
  };
  const known = new Map<string, Set<string>>();
  return (id, tools) => {
    if (tools.some(isOpaque)) return undefined;
    const needed = powersOf(tools.flatMap((tool) => graph.inEdges(tool)));
    const delegations = graph.filterInEdges(
      id,
      (_, { kind }, source) => kind === 'delegates' && source !== id,
    );
    const parents = delegations.map((edge) => graph.source(edge));
    return parents.sort().find((parent) => {
      const held = known.get(parent) ?? new Set(powersOf(graph.outEdges(parent)));
      known.set(parent, held);
      return needed.every((power) => held.has(power));
    });
  };
}

type Remedy = Pick<WeakPoint, 'change' | 'indexAfter'>;

/** Each new link closes a triangle with the role's link to that tool, and with the parent's link to the role. */
function share({ graph, structure }: Analysis, id: string, parent: string, tools: string[]): Remedy {
  const hadDetour = graph.someNeighbor(
    id,
    (other) => other !== id && other !== parent && graph.areNeighbors(other, parent),
  );
  const mended = tools.length + (hadDetour ? 0 : 1);
  return {
    change: { kind: 'share', links: tools.map((target) => ({ source: parent, target })) },
    indexAfter: rounded((structure.fragileLinks - mended) / (structure.links + tools.length)),
  };
}

/** The role can hand over to its standby, so each link of either lies in a triangle with the other. */
function standby({ graph, structure }: Analysis, id: string): Remedy {
  const second = `${id} (standby)`;
  const others = (ids: string[]): string[] => ids.filter((other) => other !== id).sort();
  const links = [
    ...others(graph.inNeighbors(id)).map((source) => ({ source, target: second })),
    { source: id, target: second },
    ...others(graph.outNeighbors(id)).map((target) => ({ source: second, target })),
  ];
  const added = others(graph.neighbors(id)).length + 1;
  return {
    change: { kind: 'standby', links },
    indexAfter: rounded((structure.fragileLinks - structure.fragileLinksAt(id)) / (structure.links + added)),
  };
}

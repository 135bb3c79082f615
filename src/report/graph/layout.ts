/** Where boxes and lines go: by Graphviz in a sparse graph, and in plain columns in a dense one. */

import type { Graph } from '@viz-js/viz';
import { USER } from '../../trace/events.js';
import { groupBy } from '../../trace/group-by.js';
import { type Size, sizeOf } from './box.js';
import type { Box, Diagram, Line } from './diagram.js';

export type Point = [x: number, y: number];

/** `x` and `y` are its top left corner. */
export interface PlacedBox extends Size {
  box: Box;
  column: number;
  x: number;
  y: number;
}

interface Connection {
  line: Line;
  source: PlacedBox;
  target: PlacedBox;
}

export interface PlacedLine extends Connection {
  /** A start, then three points for each cubic curve. */
  points: Point[];
}

export interface GraphLayout extends Size {
  boxes: PlacedBox[];
  lines: PlacedLine[];
}

/**
 * Graphviz cannot be interrupted, and both its time and its picture grow with the columns that lines cross. A limit
 * on those, unlike one on time, gives the same picture on every machine.
 */
const MOST_CROSSED_COLUMNS = 150;
const COLUMN_GAP = 96;
const ROW_GAP = 12;

export async function layOut(diagram: Diagram): Promise<GraphLayout> {
  const columns = columnsOf(diagram).map(sized);
  const byId = new Map(columns.flat().map((placed) => [placed.box.id, placed]));
  const all = diagram.lines.flatMap((line) => {
    const [source, target] = [byId.get(line.source), byId.get(line.target)];
    return source && target ? [{ line, source, target }] : [];
  });
  const connections = all.filter(({ line }) => line.kind !== 'flow');
  const flows = all.filter(({ line }) => line.kind === 'flow');
  const crossed = connections.reduce(
    (sum, { source, target }) => sum + (Math.abs(target.column - source.column) || 2),
    0,
  );
  const routed = crossed <= MOST_CROSSED_COLUMNS && (await graphvizLayout(columns, connections));
  const layout = routed ? { ...routed, lines: routed.lines.map(smoothed) } : stacked(columns, connections);
  return flows.length > 0 ? withFlows(layout, flows) : layout;
}

/** Flows move no tool. They bow out beside the tools' column, and the hosts make room. */
function withFlows(layout: GraphLayout, flows: readonly Connection[]): GraphLayout {
  const bows = flows.map((flow) => ({ ...flow, points: bow(flow) }));
  // A curve goes three quarters of the way to its control points.
  const room = 0.75 * Math.max(...flows.map(reachOf));
  for (const placed of layout.boxes) if (placed.box.kind === 'host') placed.x += room;
  const links = layout.lines.map((each) =>
    each.target.box.kind === 'host' ? { ...each, points: curve(each) } : each,
  );
  return { ...layout, width: layout.width + room, lines: [...links, ...bows] };
}

/** The farther apart its ends, the wider, so that flows from one tool nest. */
function reachOf({ source, target }: Connection): number {
  return 44 + 7 * Math.sqrt(Math.abs(source.y - target.y));
}

/** It leaves a box below the middle and enters above it. Lines to hosts start at the middle. */
function bow(flow: Connection): Point[] {
  const { source, target } = flow;
  const [x, reach] = [source.x + source.width, reachOf(flow)];
  const [from, to] = [source.y + 0.78 * source.height, target.y + 0.22 * target.height];
  return [
    [x, from],
    [x + reach, from],
    [x + reach, to],
    [x, to],
  ];
}

/** A line to a tool or host in the next column has nothing to avoid, and plain curves fan out more evenly. */
function smoothed(placed: PlacedLine): PlacedLine {
  const { source, target } = placed;
  const isLeaf = target.box.kind === 'tool' || target.box.kind === 'host';
  return isLeaf && target.column === source.column + 1 ? { ...placed, points: curve(placed) } : placed;
}

/** The boxes of a column are equally wide. */
function sized(boxes: readonly Box[], column: number): PlacedBox[] {
  const placed = boxes.map((box) => ({ box, column, x: 0, y: 0, ...sizeOf(box) }));
  const width = Math.max(...placed.map((each) => each.width));
  return placed.map((each) => ({ ...each, width }));
}

/** Each box near those that lead to it, and plain curves that pass behind whatever is in their way. */
function stacked(columns: PlacedBox[][], connections: readonly Connection[]): GraphLayout {
  const heightOf = (column: PlacedBox[]): number =>
    column.reduce((sum, box) => sum + box.height + ROW_GAP, 0);
  const height = Math.max(...columns.map(heightOf));
  const pull = (box: PlacedBox): number => {
    const from = connections.filter(({ source, target }) => target === box && source.column < box.column);
    return from.reduce((sum, { source }) => sum + source.y, 0) / (from.length || 1);
  };
  let x = 0;
  for (const column of columns) {
    const pulls = new Map(column.map((box) => [box, pull(box)]));
    let y = (height - heightOf(column)) / 2;
    for (const box of column.toSorted((a, b) => (pulls.get(a) ?? 0) - (pulls.get(b) ?? 0))) {
      Object.assign(box, { x, y });
      y += box.height + ROW_GAP;
    }
    x += (column[0]?.width ?? 0) + COLUMN_GAP;
  }
  const lines = connections.map((connection) => ({ ...connection, points: curve(connection) }));
  return { width: x - COLUMN_GAP / 2, height, boxes: columns.flat(), lines };
}

function curve({ source, target }: Connection): Point[] {
  const leaves = target.column >= source.column ? 1 : -1;
  const enters = target.column > source.column ? -1 : 1;
  const spread = source === target ? 8 : 0;
  const side = ({ x, y, width, height }: PlacedBox, way: number, shift: number): Point => [
    way > 0 ? x + width : x,
    y + height / 2 + shift,
  ];
  const [from, to] = [side(source, leaves, -spread), side(target, enters, spread)];
  const reach = (Math.abs(to[0] - from[0]) || COLUMN_GAP) / 2;
  return [from, [from[0] + leaves * reach, from[1]], [to[0] + enters * reach, to[1]], to];
}

/** Beyond either limit, an agent's column is its shortest distance from the user, which keeps the picture narrow. */
const MOST_AGENT_COLUMNS = 8;
const MOST_LINKS = 24;

const isActor = ({ kind }: Box): boolean => kind !== 'tool' && kind !== 'host';

/** The layers from left to right: the user, agents after those that give them work, tools, hosts. */
function columnsOf({ boxes, lines }: Diagram): Box[][] {
  const actors = boxes.filter(isActor);
  const ids = new Set(actors.map(({ id }) => id));
  const links = lines.filter(({ target }) => ids.has(target));
  const outgoing = groupBy(links, ({ source }) => source);
  const targetsOf = (id: string): string[] => (outgoing.get(id) ?? []).map(({ target }) => target);

  const nearest = new Map([[USER, 0]]);
  for (const [id, distance] of nearest) {
    for (const target of targetsOf(id)) if (!nearest.has(target)) nearest.set(target, distance + 1);
  }
  for (const id of ids) if (!nearest.has(id)) nearest.set(id, 1);

  // A link to an agent that was met earlier leads back, which leaves no cycle among the others.
  const farthest = new Map(nearest);
  const met = new Set<string>();
  for (const id of nearest.keys()) {
    met.add(id);
    for (const target of targetsOf(id).filter((each) => !met.has(each)))
      farthest.set(target, Math.max(farthest.get(target) ?? 0, (farthest.get(id) ?? 0) + 1));
  }
  const depths =
    new Set(farthest.values()).size > MOST_AGENT_COLUMNS || links.length > MOST_LINKS ? nearest : farthest;
  return [
    ...[...groupBy(actors, ({ id }) => depths.get(id) ?? 0)].sort(([a], [b]) => a - b).map(([, all]) => all),
    boxes.filter(({ kind }) => kind === 'tool'),
    boxes.filter(({ kind }) => kind === 'host'),
  ].filter((column) => column.length > 0);
}

const POINTS_PER_INCH = 72;

const leadsBack = ({ source, target }: Connection): boolean => target.column < source.column;

/**
 * Graphviz sees only numbers and sizes, never a name from a trace. Null when it gives up, as it does on some lines
 * within one column.
 */
async function graphvizLayout(
  columns: PlacedBox[][],
  connections: readonly Connection[],
): Promise<GraphLayout | null> {
  const boxes = columns.flat();
  const viz = await (await import('@viz-js/viz')).instance();
  let output: string | undefined;
  try {
    output = viz.render(graphOf(columns, connections), { format: 'plain' }).output;
  } catch {
    return null;
  }
  const rows = (output ?? '').split('\n').map((row) => row.replaceAll('"', '').split(' '));
  const inPoints = (inches: string | undefined): number => Number(inches) * POINTS_PER_INCH;
  const [width, height] = [inPoints(rows[0]?.[2]), inPoints(rows[0]?.[3])];
  const pointAt = (row: string[], at: number): Point => [inPoints(row[at]), height - inPoints(row[at + 1])];

  // Rows are "node NAME X Y …" and "edge TAIL HEAD COUNT X Y … STYLE COLOUR".
  const routes = new Map<string | undefined, Point[]>();
  for (const row of rows) {
    const box = row[0] === 'node' && boxes[Number(row[1])];
    const [x, y] = pointAt(row, 2);
    if (box) Object.assign(box, { x: x - box.width / 2, y: y - box.height / 2 });
    if (row[0] !== 'edge') continue;
    const points = Array.from({ length: Number(row[3]) }, (_, at) => pointAt(row, 4 + 2 * at));
    routes.set(row.at(-1), points);
  }
  const lines = connections.map((connection, at) => {
    const points = routes.get(colourOf(at)) ?? [];
    return { ...connection, points: leadsBack(connection) ? points.toReversed() : points };
  });
  return output && lines.every(({ points }) => points.length >= 4) ? { width, height, boxes, lines } : null;
}

/** The plain format gives an edge no id, so its colour serves as one. */
function colourOf(connection: number): string {
  return `#${String(connection).padStart(6, '0')}`;
}

function graphOf(columns: PlacedBox[][], connections: readonly Connection[]): Graph {
  const boxes = columns.flat();
  const nameOf = (box: PlacedBox | undefined): string => String(box && boxes.indexOf(box));
  const edges = connections.map((connection, at) => {
    const { source, target } = connection;
    const [tail, head] = leadsBack(connection) ? [target, source] : [source, target];
    const isLeaf = head.box.kind === 'tool' || head.box.kind === 'host';
    const attributes = {
      color: colourOf(at),
      ...(isLeaf ? { headport: 'w' } : { weight: 4 }),
    };
    return { tail: nameOf(tail), head: nameOf(head), attributes };
  });
  // These hold apart columns that no line joins.
  const struts = columns
    .map((column, at) => ({ tail: nameOf(columns[at - 1]?.[0]), head: nameOf(column[0]), at }))
    .filter(
      ({ at }) => at > 0 && !connections.some((c) => c.source.column === at - 1 && c.target.column === at),
    )
    .map(({ tail, head }) => ({ tail, head, attributes: { style: 'invis', weight: 0 } }));
  return {
    graphAttributes: {
      rankdir: 'LR',
      nodesep: columns.some((column) => column.length > 8) ? 0.16 : 0.3,
      ranksep: columns.length > 4 ? 0.75 : 1.2,
      nslimit: 20,
    },
    nodeAttributes: { shape: 'box', fixedsize: true, label: '' },
    edgeAttributes: { dir: 'none' },
    nodes: boxes.map((box) => ({
      name: nameOf(box),
      attributes: { width: box.width / POINTS_PER_INCH, height: box.height / POINTS_PER_INCH },
    })),
    edges: [...edges, ...struts],
    subgraphs: columns.map((column) => ({
      graphAttributes: { rank: 'same' },
      nodes: column.map((box) => ({ name: nameOf(box) })),
    })),
  };
}

import type { Survey } from '../../scan/result.js';
import { type Box, diagramOf, flowLook, type Line } from './diagram.js';
import { boxNotes, lineRows, lineWeight } from './labels.js';

const SHAPES: Record<Box['kind'], string> = {
  user: 'shape=oval',
  agent: 'shape=box, style="rounded,filled", fillcolor="#eef1fb"',
  step: 'shape=box, style=filled, fillcolor="#f1f2f4"',
  tool: 'shape=box',
  host: 'shape=oval',
};

const FLOW = 'color="#8a2fb8", fontcolor="#8a2fb8", dir=both';
const TAILS = { secret: 'box', prose: 'dot', field: 'odot' };

function quoted(...rows: string[]): string {
  return `"${rows.map((row) => row.replace(/["\\]/g, '\\$&')).join('\\n')}"`;
}

/** Graphviz reads character references in a label. */
function label(rows: readonly string[]): string {
  return `label=${quoted(...rows.map((row) => row.replaceAll('&', '&amp;')))}`;
}

function colourOf({ effects }: Box | Line): string {
  return effects.length > 0 ? ', color="#965a00"' : '';
}

function node(box: Box): string {
  const outline = box.failurePoint ? ', peripheries=2' : '';
  return `${quoted(box.id)} [${label([box.name, ...boxNotes(box)])}, ${SHAPES[box.kind]}${outline}${colourOf(box)}]`;
}

function edge(line: Line): string {
  const flow = flowLook(line);
  const isDashed = line.kind === 'message' || line.kind === 'handoff' || flow === 'field';
  const style = `${isDashed ? ', style=dashed' : ''}${flow ? `, ${FLOW}, arrowtail=${TAILS[flow]}` : ''}`;
  const look = `${label(lineRows(line))}, penwidth=${lineWeight(line)}${style}${colourOf(line)}`;
  return `${quoted(line.source)} -> ${quoted(line.target)} [${look}]`;
}

/** The whole graph, with nothing folded. */
export function graphDot(result: Survey): string {
  const { boxes, lines } = diagramOf(result);
  const statements = [
    'rankdir=LR',
    'node [fontname=Helvetica, fontsize=11]',
    'edge [fontname=Helvetica, fontsize=9, color="#7b8494"]',
    ...boxes.map(node),
    ...lines.map(edge),
  ];
  return `digraph agents {\n${statements.map((statement) => `  ${statement};\n`).join('')}}\n`;
}

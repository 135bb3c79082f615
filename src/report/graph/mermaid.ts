import type { Survey } from '../../scan/result.js';
import { counted } from '../../trace/wording.js';
import { type Box, diagramOf, flowLook, type Line } from './diagram.js';
import { fold, OVERVIEW, warnedOf } from './fold.js';
import { boxNotes, clipped, lineRows, shortName } from './labels.js';

/** Mermaid refuses a chart of more than 500 edges or 50,000 characters. */
const MOST_LINES = 300;
const LONGEST_NAME = 60;
const MOST_ROWS = 4;

const SHAPES: Record<Box['kind'], [open: string, close: string]> = {
  user: ['([', '])'],
  agent: ['(', ')'],
  step: ['{{', '}}'],
  tool: ['[', ']'],
  host: ['[/', '/]'],
};

/** Signs of the chart's syntax, of HTML, markdown and formulas. An underscore within a word means nothing. */
const SYNTAX = /["#$%&*;<>[\\\]`~]|(?<![\p{L}\p{N}_])_+|_(?![\p{L}\p{N}_])/gu;
/** Places within a link, an icon (fa:fa-car), the start of a list and a statement. */
const JOINTS = /(?<=@|:(?=\/|fa-)|www(?=\.)|direction(?= ))|^(?=[-+=]|\d+[.)])/gi;
const FULL_WIDTH_OFFSET = 0xfee0;
const WORD_JOINER = '\u2060';

/**
 * No escape holds in every version: 11 reads markdown even in character codes, and 13 prints the tags that would stop
 * it. So such signs take their full-width forms, and the rest is broken up invisibly.
 */
function label(...rows: string[]): string {
  const widened = (signs: string): string =>
    String.fromCharCode(signs.charCodeAt(0) + FULL_WIDTH_OFFSET).repeat(signs.length);
  return `"${rows.map((row) => row.replace(SYNTAX, widened).replace(JOINTS, WORD_JOINER)).join('<br>')}"`;
}

/** Keeps the chart within its size, however many effects its lines have. */
function clippedRows(rows: readonly string[]): readonly string[] {
  return rows.length > MOST_ROWS
    ? [...rows.slice(0, MOST_ROWS - 1), `and ${rows.length - MOST_ROWS + 1} more`]
    : rows;
}

export function graphMermaid(result: Survey): string {
  const { boxes, lines } = fold(diagramOf(result), warnedOf(result.findings), OVERVIEW);
  const ids = new Map(boxes.map(({ id }, at) => [id, `n${at}`]));
  const links = lines.filter(({ kind }) => kind !== 'flow');
  const flows = lines.filter(({ kind, spare }) => kind === 'flow' && !spare);
  const ranked = links.toSorted(
    (a, b) => b.effects.length - a.effects.length || (b.calls ?? 0) - (a.calls ?? 0),
  );
  const kept = new Set(ranked.slice(0, MOST_LINES));
  const node = (box: Box): string => {
    const [open, close] = SHAPES[box.kind];
    return `${ids.get(box.id)}${open}${label(clipped(shortName(box), LONGEST_NAME), ...boxNotes(box))}${close}`;
  };
  const edge = (line: Line): string => {
    const isDotted = line.kind === 'message' || flowLook(line) === 'field';
    const arrow = line.bridge === 'inner' ? '==>' : isDotted ? '-.->' : '-->';
    return `${ids.get(line.source)} ${arrow}|${label(...clippedRows(lineRows(line)))}| ${ids.get(line.target)}`;
  };
  const omitted = Object.entries({
    'quieter link': links.length - kept.size,
    'more flow': lines.length - links.length - flows.length,
  }).flatMap(([noun, count]) => (count > 0 ? counted(count, noun) : []));
  const rows = [
    ...boxes.map(node),
    ...lines.filter((line) => kept.has(line)).map(edge),
    ...flows.map(edge),
    ...(flows.length > 0
      ? [`linkStyle ${flows.map((_, at) => kept.size + at).join(',')} stroke:#8a2fb8`]
      : []),
    ...(omitted.length > 0 ? [`note[${label(`${omitted.join(' and ')} not drawn`)}]`] : []),
  ];
  return `flowchart LR\n${rows.map((row) => `  ${row}\n`).join('')}`;
}

/** A layout as SVG elements, for the page and for a picture on its own. */

import { type Markup, markup } from '../markup.js';
import { boxShapes, effectSign } from './box.js';
import { flowLook, type Line, pairKey } from './diagram.js';
import { boxNotes, lineSentence, lineWeight } from './labels.js';
import type { GraphLayout, PlacedBox, PlacedLine, Point } from './layout.js';

export const MARGIN = 20;
/** With more lines than this, all are drawn paler, so that they do not hide the boxes. */
const DENSE = 60;
/** A flow begins with one of these, and a link with neither. */
const DOT = 'M1 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0';
const SQUARE = 'M1-4h8v8h-8z';

const classes = (...names: (string | false | null)[]): string => names.filter(Boolean).join(' ');

/** The page's script knows a box by its place in `layout.boxes`. */
export function drawing({ boxes, lines }: GraphLayout): Markup {
  const ends = ({ line }: PlacedLine): string => pairKey(line.source, line.target);
  // Two lines in opposite directions are one bridge, so only one of them gets the sign.
  const links = lines.filter(({ line }) => line.kind !== 'flow');
  const bridgeMarked = new Set(new Map(links.map((placed) => [ends(placed), placed])).values());
  const drawLine = (placed: PlacedLine): Markup => {
    const { line, source, target, points } = placed;
    const evident = source.box.change === 'added' || target.box.change === 'added';
    const signed = {
      ...line,
      bridge: bridgeMarked.has(placed) ? line.bridge : null,
      change: evident ? null : line.change,
    };
    return markup`<g class="${lineClasses(line)}" data-from="${boxes.indexOf(source)}" data-to="${boxes.indexOf(target)}">${[
      markup`<title>${lineSentence(line, source.box, target.box)}</title>`,
      lineShapes(signed, points),
    ]}</g>\n`;
  };
  const layer = ({ line }: PlacedLine): number =>
    Number(line.change === 'added' || line.effects.length > 0 || (flowLook(line) ?? 'field') !== 'field');
  const drawn = lines.toSorted((a, b) => layer(a) - layer(b)).map(drawLine);
  return markup`<g class="${links.length > DENSE && 'dense'}">${drawn}</g>${boxes.map(drawBox)}`;
}

function drawBox(placed: PlacedBox): Markup {
  const { box, x, y } = placed;
  const names = classes('box', box.kind, box.change, box.failurePoint && 'point');
  return markup`<g class="${names}" data-id="${box.id}" transform="translate(${x} ${y})">${[
    markup`<title>${[box.name, ...boxNotes(box)].join('; ')}</title>`,
    boxShapes(box, placed),
  ]}</g>\n`;
}

export function lineClasses({ kind, change, effects, flows, spare }: Line): string {
  const look = flowLook({ flows });
  return classes(
    'line',
    kind,
    look && `of-${look}`,
    spare && 'spare',
    effects.length > 0 && 'affecting',
    change,
  );
}

export function lineShapes(line: Line, points: readonly Point[]): Markup {
  const weight = lineWeight(line);
  const path = points.map(([x, y], at) => markup`${at === 0 ? 'M' : at === 1 ? 'C' : ' '}${x} ${y}`);
  const look = flowLook(line);
  const head = 2.5 + weight / 2;
  const sign = (name: string, share: number, shape: string): Markup =>
    markup`<path class="${name}" transform="${along(points, share)}" d="${shape}"/>`;
  return markup`${[
    markup`<path class="stroke" stroke-width="${weight}" d="${path}"/>`,
    sign('head', 1, `M0 0l-8 ${-head}v${2 * head}z`),
    look &&
      markup`<path class="tail" transform="translate(${points[0]?.[0]} ${points[0]?.[1]})" d="${look === 'secret' ? SQUARE : DOT}"/>`,
    line.bridge === 'inner' && sign('sign', 0.45, 'M-2.5-6v12M2.5-6v12'),
    line.bridge === 'leaf' && sign('leaf', 0.7, 'M0-4v8'),
    line.effects.length > 0 && effectSign(...pointAt(points, line.bridge === 'inner' ? 0.7 : 0.5)),
    line.change === 'added' && plus(pointAt(points, line.bridge || line.effects.length > 0 ? 0.25 : 0.5)),
  ]}`;
}

function plus([x, y]: Point): Markup {
  return markup`<g class="plus" transform="translate(${x} ${y})"><circle r="5.5"/><path d="M-3 0h6M0-3v6"/></g>`;
}

/** An SVG transform to a point on the line, rotated in its direction. */
function along(points: readonly Point[], share: number): Markup {
  const [x, y] = pointAt(points, share);
  const [behindX, behindY] = pointAt(points, share - 0.04);
  return markup`translate(${x} ${y}) rotate(${(Math.atan2(y - behindY, x - behindX) * 180) / Math.PI})`;
}

function pointAt(points: readonly Point[], share: number): Point {
  const curves = (points.length - 1) / 3;
  const curve = Math.min(curves - 1, Math.floor(share * curves));
  const t = share * curves - curve;
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t ** 2 * (1 - t), t ** 3];
  const blend = (axis: 0 | 1): number =>
    weights.reduce((sum, weight, at) => sum + weight * (points[3 * curve + at]?.[axis] ?? 0), 0);
  return [blend(0), blend(1)];
}

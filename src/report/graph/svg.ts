import type { Picture, Pictured } from '../../scan/picture.js';
import { PICTURE_STYLES } from '../assets.js';
import { type Markup, markup } from '../markup.js';
import { drawing, MARGIN } from './drawing.js';
import { diagramWithDrift } from './drift.js';
import { fold, OVERVIEW, warnedOf } from './fold.js';
import { layOut } from './layout.js';
import { type LegendEntry, legendOf } from './legend.js';

const NARROWEST = 480;
const ROW = 22;
const CHARACTER = 5.6;

export async function graphSvg(result: Pictured<Pick<Picture['scan'], 'findings'>>): Promise<string> {
  const diagram = fold(diagramWithDrift(await result.picture()), warnedOf(result.findings), OVERVIEW);
  const layout = await layOut(diagram);
  const inner = Math.max(NARROWEST, layout.width);
  const legend = inRows(legendOf(diagram), inner, layout.height + MARGIN);
  const [width, height] = [Math.ceil(inner + 2 * MARGIN), Math.ceil(legend.bottom + 2 * MARGIN)];
  return markup`<svg xmlns="http://www.w3.org/2000/svg" class="graph" role="img" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
    <title>Agent graph</title>
    <style>${PICTURE_STYLES}</style>
    <rect class="paper" width="${width}" height="${height}"/>
    <g transform="translate(${MARGIN} ${MARGIN})">
    ${drawing(layout)}${legend.keys}</g>
    </svg>\n`.source;
}

function inRows(
  legend: readonly LegendEntry[],
  room: number,
  top: number,
): { keys: Markup[]; bottom: number } {
  let [x, y] = [0, top];
  const keys = legend.map(({ sample, width, meaning }) => {
    const length = width + 24 + meaning.length * CHARACTER;
    if (x + length > room) [x, y] = [0, y + ROW];
    x += length;
    return markup`<g transform="translate(${x - length} ${y})">${sample}<text class="note" x="${width + 5}" y="13">${meaning}</text></g>\n`;
  });
  return { keys, bottom: y + ROW };
}

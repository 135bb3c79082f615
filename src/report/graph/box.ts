/** One box of the SVG picture: its size and its shapes. */

import stringWidth from 'fast-string-width';
import type { Capability } from '../../graph/capabilities.js';
import { counted, roughly } from '../../trace/wording.js';
import { type Markup, markup } from '../markup.js';
import type { Box } from './diagram.js';
import { effectLabel, shortName } from './labels.js';

export interface Size {
  width: number;
  height: number;
}

const LETTERS: Record<Capability, string> = {
  read: 'R',
  write: 'W',
  execute: 'X',
  fetch: 'F',
  send: 'S',
  unknown: '?',
};

const PADDING = 10;
const CHIP = 15;
const NAME_SIZE = 13;
const NOTE_SIZE = 11;
const WIDEST_NAME = 210;
const SHORTEST_SERVER = 6;
const EFFECT_ROW = 15;
const EFFECT_INDENT = 15;
const MOST_EFFECT_ROWS = 4;

/** Helvetica's widths in ems, by class of character, rounded up. No font is at hand to measure. */
function characterWidth(character: string): number {
  if (character > '\u024f') return stringWidth(character) > 1 ? 1.25 : 0.8;
  if (/[ijlftI.,:;'!| /\\()[\]]/.test(character)) return 0.32;
  if (/[mwMW@%]/.test(character)) return 0.95;
  return /[A-Z&]/.test(character) ? 0.74 : 0.58;
}

function textWidth(text: string, size: number): number {
  return size * [...text].reduce((sum, character) => sum + characterWidth(character), 0);
}

/** Shortens the MCP server's name first, and then cuts out the middle, since names tend to differ at their ends. */
function fittedName(box: Box): string {
  const fits = (text: string): boolean => textWidth(text, NAME_SIZE) <= WIDEST_NAME;
  let name = fits(shortName(box)) ? shortName(box) : shortName(box, SHORTEST_SERVER);
  const characters = [...name];
  for (let kept = Math.min(40, characters.length >> 1); !fits(name); kept--)
    name = `${characters.slice(0, kept).join('')}…${characters.slice(-kept).join('')}`;
  return name;
}

const hasTwoRows = ({ kind }: Box): boolean => kind === 'agent' || kind === 'step';

function countText(box: Box): string {
  if (box.change === 'unused') return 'unused';
  if (!box.calls) return box.kind === 'step' ? 'step' : hasTwoRows(box) ? 'agent' : '';
  return `${hasTwoRows(box) ? counted(box.calls, 'call') : roughly(box.calls)}${box.failed > 0 ? ',' : ''}`;
}

const failedText = ({ failed }: Box): string => (failed > 0 ? ` ${roughly(failed)} failed` : '');

/** A role spells its effects out, below its two rows. A tool has only room for the sign. */
function effectRows(box: Box): { text: string; isNew: boolean }[] {
  const rows = (hasTwoRows(box) ? box.effects : [])
    .map((effect) => {
      const isNew = box.newEffects.includes(effect);
      return { text: `${isNew ? 'new: ' : ''}${effectLabel(effect)}`, isNew };
    })
    .sort((a, b) => Number(b.isNew) - Number(a.isNew));
  if (rows.length <= MOST_EFFECT_ROWS) return rows;
  const rest = rows.splice(MOST_EFFECT_ROWS - 1);
  return [...rows, { text: `and ${rest.length} more`, isNew: rest.some(({ isNew }) => isNew) }];
}

const headHeight = (box: Box): number => (hasTwoRows(box) ? 46 : 28);

export function sizeOf(box: Box): Size {
  const name = textWidth(fittedName(box), NAME_SIZE);
  const notes = textWidth(countText(box) + failedText(box), NOTE_SIZE) + CHIP * box.capabilities.length + 8;
  const effects = effectRows(box).map(({ text }) => EFFECT_INDENT + textWidth(text, NOTE_SIZE) * 1.06);
  const inner = hasTwoRows(box) ? Math.max(name * 1.06, notes, ...effects) : name + notes + 4;
  return { width: Math.ceil(inner) + 2 * PADDING, height: headHeight(box) + EFFECT_ROW * effects.length };
}

/** Drawn from its top left corner. */
export function boxShapes(box: Box, { width, height }: Size): Markup {
  const round = box.kind === 'user' || box.kind === 'host' ? height / 2 : box.kind === 'step' ? 0 : 6;
  const outline = (name: string, shift = 0): Markup =>
    markup`<rect class="${name}" x="${shift}" y="${shift}" width="${width}" height="${height}" rx="${round}"/>`;
  const chipsStart = width - PADDING - CHIP * box.capabilities.length + 2;
  const notesMiddle = headHeight(box) - 14;
  const signPlace = (before: number): number => width - 14 - 16 * before;
  const count = markup`${countText(box)}<tspan class="failed">${failedText(box)}</tspan>`;
  return markup`${[
    outline('halo'),
    box.members.length > 0 && outline('body', 3),
    outline('body'),
    outline('hatch'),
    box.kind === 'user'
      ? markup`<text class="name" x="${width / 2}" y="18.5" text-anchor="middle">${box.name}</text>`
      : markup`<text class="name" x="${PADDING}" y="18.5">${fittedName(box)}</text>`,
    hasTwoRows(box)
      ? markup`<text class="note" x="${PADDING}" y="${notesMiddle + 4}">${count}</text>`
      : markup`<text class="note" x="${chipsStart - 6}" y="${notesMiddle + 4}" text-anchor="end">${count}</text>`,
    box.capabilities.map((each, at) =>
      chip(each, box.gained.includes(each), chipsStart + at * CHIP, notesMiddle),
    ),
    effectRows(box).map(({ text, isNew }, at) => {
      const middle = notesMiddle + EFFECT_ROW * (at + 1) + 1;
      return markup`${effectSign(PADDING + 5, middle)}<text class="deed${isNew && ' gained'}" x="${PADDING + EFFECT_INDENT}" y="${middle + 4}">${text}</text>`;
    }),
    !hasTwoRows(box) &&
      box.effects.length > 0 &&
      effectSign(signPlace(Number(box.failurePoint) + Number(box.control)), 0),
    box.failurePoint && markup`<path class="diamond" d="M${width - 14} -6l6 6-6 6-6-6z"/>`,
    box.control && controlSign(signPlace(Number(box.failurePoint)), 0),
    box.change === 'added' &&
      markup`<g class="tag"><rect x="8" y="-7" width="28" height="12" rx="3"/><text x="22" y="2" text-anchor="middle">NEW</text></g>`,
  ]}`;
}

/** Around its centre. */
export function effectSign(x: number, y: number): Markup {
  return markup`<path class="effect" d="M${x} ${y - 6}l6.5 11h-13z"/>`;
}

/** A shield, around its centre. */
export function controlSign(x: number, y: number): Markup {
  return markup`<path class="shield" d="M${x} ${y - 7}l6 2v4q0 6-6 8q-6-2-6-8v-4z"/>`;
}

export function chip(capability: Capability, gained: boolean, x: number, middle: number): Markup {
  return markup`<g class="chip ${capability}${gained && ' gained'}" transform="translate(${x} ${middle - 6.5})">${[
    markup`<rect width="13" height="13" rx="${gained ? 6.5 : 3}"/>`,
    markup`<text x="6.5" y="9.8" text-anchor="middle">${LETTERS[capability]}</text>`,
  ]}</g>`;
}

/** Prints the place of a flow's value on one line, between signs that no content can imitate. */

import { groupBy } from '../trace/group-by.js';
import { printable } from '../trace/names.js';
import { counted } from '../trace/wording.js';
import type { Passage, TextRange } from './shown.js';

export interface Piece {
  text: string;
  isValue: boolean;
}

const MOST_LINES = 6;
const LONGEST_VALUE = 400;

const oneLine = (text: string): string =>
  text
    .replace(/\s+/g, (space) => (space.includes('\n') ? ' ↵ ' : ' '))
    .replaceAll('⟦', '[')
    .replaceAll('⟧', ']');

/** `context` is how many characters stay on each side of a value. */
export function passageLines(
  passages: readonly Passage[],
  context: number,
): { lines: Piece[][]; cut: boolean } {
  const merged = [...groupBy(passages, ({ label, text }) => `${label}\0${text}`).values()];
  const shown = context === Infinity ? merged : merged.slice(0, MOST_LINES);
  let cut = shown.length < merged.length;
  function kept(whole: string, head: number, tail: number): string {
    const text = oneLine(whole);
    if (text.length <= head + tail + 20) return text;
    cut = true;
    const [start, end] = [text.slice(0, head), text.slice(text.length - tail)];
    return printable(`${start.replace(/ \S{0,15}$/, ' ')}…${end.replace(/^\S{0,15} /, ' ')}`, '', '');
  }
  const lines = shown.map((same) => {
    const [{ label, text }] = same;
    const pieces = [{ text: label && `${oneLine(label)}: `, isValue: false }];
    let done = 0;
    for (const [start, end] of joined(same.flatMap(({ marks }) => marks))) {
      const between = text.slice(done, start);
      pieces.push(
        {
          text: done === 0 ? kept(between.trimStart(), 0, context) : kept(between, context, context),
          isValue: false,
        },
        { text: `⟦${kept(text.slice(start, end), Math.max(context, LONGEST_VALUE), 0)}⟧`, isValue: true },
      );
      done = end;
    }
    return [...pieces, { text: kept(text.slice(done).trimEnd(), context, 0), isValue: false }];
  });
  const rest = merged.length - shown.length;
  if (rest > 0) lines.push([{ text: `… [${counted(rest, 'more place')}]`, isValue: false }]);
  return { lines, cut };
}

/** In order, and with those that overlap made one. */
function joined(spans: readonly TextRange[]): TextRange[] {
  const all: TextRange[] = [];
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    const last = all.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else all.push([start, end]);
  }
  return all;
}

/** Marks what a result, a person or the model has put before an agent. */

import type { Marks } from '../../src/trace/flows.js';
import { parseJson } from '../read/json.js';
import { addressesIn, isOnly } from './addresses.js';
import { fieldsOf, type TextField, unescaped } from './fields.js';
import { exactMark, fieldMark, splitMarks, wordMarks, wordsOf } from './marks.js';
import { secretsIn } from './secrets.js';

export interface Depth {
  /** Any phrase can be found in it, and not only addresses and secrets. */
  words: boolean;
  /**
   * `all` that could be one, for a call that read secrets; `none` in a page, whose tokens are other people's; or else the
   * `evident` ones, which have an issuer's prefix or a field that is named so.
   */
  secrets: 'all' | 'evident' | 'none';
}

/** Several times what the largest context window holds. */
const MOST_CHARACTERS = 8_000_000;
const LONGEST_FIELD = 200;
/** A list on a line of its own in free text, as Claude Code's search prints its links. */
const EMBEDDED_LIST = /^\w+: (\[\{".*\}\])$/gm;
/** What parts the cells of a table, the items of a list, or a label from its value. */
const CELL_BREAK = /\n|\t| {2,}|[|;]|[:,] /;
const LONGEST_CELL = 64;
const MOST_CELL_WORDS = 6;
const MOST_NAME_WORDS = 6;
/** What a recorder writes in place of a result, after any fixed words of the framework. */
const STAND_IN = /hmac:[\w-]{43}$/;

/** The mark by which later excerpts name a result that a recorder withheld. */
export function withheldMark(digest: string, secrets: Depth['secrets']): string {
  return exactMark('withheld', `${secrets} ${digest}`);
}

/** The digest, if a recorder wrote one in place of this result. */
export function standInOf(content: unknown): string | undefined {
  return typeof content === 'string' ? STAND_IN.exec(content.slice(-48))?.[0] : undefined;
}

export function markResult(content: unknown, depth: Depth): Marks {
  const marks = { seen: new Set<string>(), words: new Set<string>() };
  const digest = standInOf(content);
  if (digest) marks.seen.add(withheldMark(digest, depth.secrets));
  let room = MOST_CHARACTERS;
  const texts = new Set<string>();
  const marked = new Set<string>();
  for (const { key, text: whole } of markedFields(content)) {
    const text = whole.slice(0, room);
    // The records of a list repeat their keys, and many values.
    if (text.length > LONGEST_FIELD || marked.size < marked.add(`${key}\0${text}`).size)
      markField({ key, text }, depth, marks);
    if (depth.words) texts.add(text);
    room -= whole.length;
    if (room < 0) break;
  }
  return {
    seen: [...marks.seen].join(''),
    words: [...marks.words].join('') + wordMarks(texts),
    values: [],
    cut: room < 0,
  };
}

export function markedFields(content: unknown): TextField[] {
  return fieldsOf(content).flatMap(withEmbedded);
}

/** All but those of secrets. */
export function marksOfField(field: TextField): Set<string> {
  const marks = new Set(splitMarks(wordMarks([field.text])));
  markField(field, { words: true, secrets: 'none' }, { seen: marks, words: marks });
  return marks;
}

function withEmbedded(field: TextField): TextField[] {
  if (field.key !== '') return [field];
  const lists = [...(field.text.includes(': [{"') ? field.text.matchAll(EMBEDDED_LIST) : [])].flatMap(
    ([, list = '']) => fieldsOf(parseJson(list)),
  );
  return [...lists, { ...field, text: /\\[nu]/.test(field.text) ? unescaped(field.text) : field.text }];
}

function markField(
  field: TextField,
  { words, secrets }: Depth,
  { seen, words: marks }: Record<'seen' | 'words', Set<string>>,
): void {
  const { key, text } = field;
  const addresses = addressesIn(text);
  const isWhole = text.length <= 4096 && isOnly(addresses, text);
  for (const { name } of addresses) {
    seen.add(exactMark('address', name));
    if (isWhole) seen.add(exactMark('addressField', name));
  }
  for (const secret of secrets === 'none' ? [] : secretsIn(field, secrets === 'all'))
    seen.add(exactMark('secret', secret));
  if (!words) return;
  const all = text.length <= LONGEST_FIELD ? wordsOf(text) : [];
  if (all.length > 0) marks.add(fieldMark(all));
  // A name or a path is no free text, so a part of one is as good as a field.
  if (key !== '' && all.length > 1 && all.length <= MOST_NAME_WORDS && !/(?:\s+\S+){3}/.test(text))
    for (const part of partsOf(all)) marks.add(fieldMark(part));
  if (key !== '') return;
  // Many tools print their fields as lines or a table. An address gets no such credit, as anyone can give it a line.
  for (const cell of new Set(text.split(CELL_BREAK))) {
    const own = cell.length <= LONGEST_CELL ? wordsOf(cell) : [];
    if (own.length > 0 && own.length <= MOST_CELL_WORDS) marks.add(fieldMark(own));
  }
}

/** A bare number is left out: it is part of any date. */
function partsOf(words: readonly string[]): string[][] {
  return words
    .flatMap((_, start) => words.slice(start).map((__, more) => words.slice(start, start + more + 1)))
    .filter((part) => /\D/.test(part.join('')));
}

/** For what a person said. */
export function markGiven(content: unknown): string {
  const { seen, words } = markResult(content, { words: true, secrets: 'all' });
  return seen + words;
}

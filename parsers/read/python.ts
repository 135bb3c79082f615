/**
 * Reads what Python's `repr` and `str` print, as JSON-like data. Nothing is evaluated.
 *
 * Tuples and sets become arrays, and dict keys strings. `Name(a, k=v)` becomes an object of its keyword
 * arguments, with the name under `__class__` and any others under `__args__`. `<object at 0x1>` and bare names
 * stay text.
 */

import { asArray, asObject, asString, isObject, type JsonObject } from './json.js';
import { MAX_RECORD_BYTES } from './limits.js';
import { type RecordSink, type Splitter, splitLines } from './lines.js';

/** Far deeper than any real value, and far short of the call stack. */
const MAX_DEPTH = 200;
const SPACE = /\s*/y;
const NUMBER = /[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|-inf/iy;
/** Made on first use: Unicode classes take a millisecond to build, which the hook would pay at every call. */
const lazily = (source: string): (() => RegExp) => {
  let pattern: RegExp | undefined;
  return () => (pattern ??= new RegExp(source, 'uy'));
};
const NAME = lazily(String.raw`[\p{L}_][\p{L}\p{N}_.]*|\.\.\.`);
const KEYWORD = lazily(String.raw`[\p{L}_][\p{L}\p{N}_]*=`);
const OPENING_QUOTE = /[bu]?['"]/y;
const ESCAPE = /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U(00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|([\\'"nrt]))/g;
const CONTROLS: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t' };
const CONSTANTS = new Map([
  ['None', null],
  ['True', true],
  ['False', false],
]);

interface Cursor {
  text: string;
  at: number;
}

/** One instance serves, since it never leaves this file and taking a stack trace per line would be slow. */
const MALFORMED = new SyntaxError('not a Python literal');

/** `undefined` unless the whole text is one value. */
export function parsePythonLiteral(text: string): unknown {
  return parseWhole(text, (cursor) => readValue(cursor, 0));
}

/** What `str` makes of a Pydantic model: `content='hi' id=None`. `undefined` when the text is anything else. */
export function parsePythonFields(text: string): JsonObject | undefined {
  return parseWhole(text, (cursor) => {
    const fields: [string, unknown][] = [];
    do {
      const keyword = match(cursor, KEYWORD());
      if (keyword === null) throw MALFORMED;
      fields.push([keyword.slice(0, -1), readValue(cursor, 1)]);
    } while (peek(cursor) !== undefined);
    return Object.fromEntries(fields);
  });
}

function parseWhole<T>(text: string, read: (cursor: Cursor) => T): T | undefined {
  const cursor = { text, at: 0 };
  try {
    const value = read(cursor);
    return peek(cursor) === undefined ? value : undefined;
  } catch (error) {
    if (error === MALFORMED) return undefined;
    throw error;
  }
}

function peek(cursor: Cursor): string | undefined {
  SPACE.lastIndex = cursor.at;
  SPACE.test(cursor.text);
  cursor.at = SPACE.lastIndex;
  return cursor.text[cursor.at];
}

function take(cursor: Cursor, character: string): boolean {
  const found = peek(cursor) === character;
  if (found) cursor.at++;
  return found;
}

function match(cursor: Cursor, pattern: RegExp): string | null {
  peek(cursor);
  pattern.lastIndex = cursor.at;
  const found = pattern.exec(cursor.text)?.[0] ?? null;
  cursor.at += found?.length ?? 0;
  return found;
}

function readValue(cursor: Cursor, depth: number): unknown {
  if (depth > MAX_DEPTH) throw MALFORMED;
  const inner = (): unknown => readValue(cursor, depth + 1);
  if (take(cursor, '[')) return readItems(cursor, ']', inner);
  if (take(cursor, '(')) return readParenthesised(cursor, inner);
  if (take(cursor, '{')) return readDictOrSet(cursor, inner);
  if (peek(cursor) === '<') return readAngled(cursor);
  const string = readString(cursor);
  if (string !== null) return string;
  const number = match(cursor, NUMBER);
  if (number !== null) return Number(number);
  const name = match(cursor, NAME());
  if (name === null) throw MALFORMED;
  if (cursor.text[cursor.at] === '(') return readCall(cursor, name, inner);
  return CONSTANTS.has(name) ? CONSTANTS.get(name) : name;
}

function readItems<T>(cursor: Cursor, closer: string, readItem: () => T): T[] {
  const items: T[] = [];
  while (!take(cursor, closer)) {
    items.push(readItem());
    if (!take(cursor, ',') && peek(cursor) !== closer) throw MALFORMED;
  }
  return items;
}

/** Without a comma, parentheses only group: `pprint` puts them around a long string. */
function readParenthesised(cursor: Cursor, inner: () => unknown): unknown {
  if (take(cursor, ')')) return [];
  const first = inner();
  if (take(cursor, ')')) return first;
  if (!take(cursor, ',')) throw MALFORMED;
  return [first, ...readItems(cursor, ')', inner)];
}

function readDictOrSet(cursor: Cursor, inner: () => unknown): unknown {
  const items = readItems(cursor, '}', () => {
    const key = inner();
    return { key, value: take(cursor, ':') ? inner() : undefined };
  });
  if (items.some(({ value }) => value === undefined)) return items.map(({ key }) => key);
  return Object.fromEntries(
    items.map(({ key, value }) => [typeof key === 'string' ? key : JSON.stringify(key), value]),
  );
}

function readCall(cursor: Cursor, name: string, inner: () => unknown): JsonObject {
  cursor.at++;
  const items = readItems(cursor, ')', () => ({ keyword: match(cursor, KEYWORD()), value: inner() }));
  const positional = items.flatMap(({ keyword, value }) => (keyword === null ? [value] : []));
  return Object.fromEntries([
    ...items.flatMap(({ keyword, value }) => (keyword === null ? [] : [[keyword.slice(0, -1), value]])),
    ['__class__', name],
    ...(positional.length > 0 ? [['__args__', positional]] : []),
  ]);
}

function readAngled(cursor: Cursor): string {
  const start = cursor.at;
  let open = 0;
  do {
    const character = cursor.text[cursor.at];
    if (character === undefined) throw MALFORMED;
    // An enum member shows its value, which may hold brackets: <Op.MORE: '>'>.
    if (character === ' ' && readString(cursor) !== null) continue;
    if (character === '<') open++;
    else if (character === '>') open--;
    if (character !== ' ') cursor.at++;
  } while (open > 0);
  return cursor.text.slice(start, cursor.at);
}

/** Strings side by side are one, as `pprint` wraps them. */
function readString(cursor: Cursor): string | null {
  let joined: string | null = null;
  for (let opening = match(cursor, OPENING_QUOTE); opening; opening = match(cursor, OPENING_QUOTE)) {
    const { text, at: start } = cursor;
    const quote = opening.at(-1);
    let end = start;
    while (end < text.length && text[end] !== quote) end += text[end] === '\\' ? 2 : 1;
    if (end >= text.length) throw MALFORMED;
    cursor.at = end + 1;
    joined = (joined ?? '') + text.slice(start, end).replace(ESCAPE, unescaped);
  }
  return joined;
}

function unescaped(_: string, byte?: string, short?: string, long?: string, letter?: string): string {
  if (letter !== undefined) return CONTROLS[letter] ?? letter;
  return String.fromCodePoint(Number.parseInt(byte ?? short ?? long ?? '', 16));
}

/** A dict, or a list of them, at the margin. */
export const OPENS_PYTHON = /^(?:\[\s*)?\{\s*'/;
const ENUM_MEMBER = /^<\w+\.\w+: (.*)>$/;
/** Classes whose JSON form is their one argument. */
const WRAPPER = /^(?:UUID|Decimal|OrderedDict|\w*Path|\w*Url)$/;

/**
 * Splits records that a Python program saved with `str`, `print` or `pprint` where JSON was meant, and hands each on as
 * JSON text. Any other line, and a damaged record, is handed on as it is.
 */
export function splitPython(sink: RecordSink): Splitter {
  // `pprint` indents all lines of a value but the first.
  let pending: { text: string; line: number } | null = null;

  function flush(complete: boolean): void {
    if (pending && pending.text.length > MAX_RECORD_BYTES) sink.oversized(pending.line);
    else if (pending) sink.record(asJsonText(pending.text) ?? pending.text, pending.line, complete);
    pending = null;
  }

  const lines = splitLines({
    record(text, line, complete) {
      if (pending && /^\s/.test(text)) {
        if (pending.text.length <= MAX_RECORD_BYTES) pending.text += `\n${text}`;
        return;
      }
      flush(true);
      const json = OPENS_PYTHON.test(text) ? asJsonText(text) : text;
      if (json === null) pending = { text, line };
      else sink.record(json, line, complete);
    },
    oversized(line) {
      flush(true);
      sink.oversized(line);
    },
  });
  return {
    write: lines.write,
    end() {
      lines.end();
      flush(false);
    },
  };
}

function asJsonText(text: string): string | null {
  const value = parsePythonLiteral(text);
  return value === undefined ? null : JSON.stringify(value, (_, inner) => asSerialised(inner));
}

/** What a JSON encoder would have made of the values that Python prints in a form of their own. */
function asSerialised(value: unknown): unknown {
  if (typeof value === 'string') return parsePythonLiteral(ENUM_MEMBER.exec(value)?.[1] ?? '') ?? value;
  if (!isObject(value)) return value;
  const kind = asString(value.__class__) ?? '';
  if (kind === 'datetime.datetime') return isoTime(value);
  return WRAPPER.test(kind) ? asArray(value.__args__)[0] : value;
}

/** A time without a fixed offset is read as UTC, like a date without a zone anywhere else. */
function isoTime({ __args__, tzinfo }: JsonObject): string | null {
  const [year = 0, month = 1, day = 1, hour = 0, minute = 0, second = 0, microsecond = 0] =
    asArray(__args__).map(Number);
  const { days = 0, seconds = 0 } = asObject(asArray(asObject(tzinfo).__args__)[0]);
  const offset = Number(days) * 86_400 + Number(seconds);
  return new Date(Date.UTC(year, month - 1, day, hour, minute, second - offset, microsecond / 1000)).toJSON();
}

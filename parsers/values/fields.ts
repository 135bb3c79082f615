/** Takes a result apart into its fields, whether it is data, or text in JSON, in Python's notation or in YAML. */

import { isObject, type JsonObject, parseJson } from '../read/json.js';
import { parsePythonFields, parsePythonLiteral } from '../read/python.js';

export interface TextField {
  key: string;
  text: string;
}

/** Blocks that only wrap a result, or that hold no text. */
const TEXT_BLOCK = /^(?:(?:input_|output_)?text)$/;
const MEDIA_BLOCK = /^(?:(?:input_)?(?:image|audio)|image_url|base64)$/;

/** Free text is one field without a key. */
export function fieldsOf(content: unknown): TextField[] {
  const fields: TextField[] = [];
  const pending: [key: string, value: unknown][] = [['', content]];
  for (const [key, value] of pending) {
    if (Array.isArray(value)) for (const item of value) pending.push([key, item]);
    else if (isObject(value)) {
      if (MEDIA_BLOCK.test(String(value.type))) continue;
      if (key === '' && TEXT_BLOCK.test(String(value.type)) && 'text' in value)
        pending.push(['', value.text]);
      else
        for (const [name, item] of Object.entries(value)) {
          // A map's keys are data as often as they are names.
          fields.push({ key: name, text: name });
          pending.push([key === '' && isWrapper(name, value) ? '' : name, item]);
        }
    } else if (typeof value === 'number') fields.push({ key, text: String(value) });
    else if (typeof value === 'string') {
      const data = key === '' ? structureOf(value) : undefined;
      if (data === undefined) fields.push({ key, text: value });
      else pending.push([key, data]);
    }
  }
  return fields;
}

/** The keys under which clients and frameworks put a tool's own text. */
function isWrapper(key: string, holder: JsonObject): boolean {
  if (key === 'text') return Object.keys(holder).length === 1;
  return /^(?:output|stdout|result)$/.test(key) || (key === 'content' && Array.isArray(holder.content));
}

/** As coding clients put them before the lines of a file. */
const LINE_NUMBER = /^ *L?\d+(?:→|\t|[|:.] ?)/gm;

const OPENING_CHARACTERS = 200;
/** Takes in every way in which JSON, Python's notation and YAML are seen to begin below. */
const MAY_OPEN_DATA = /^\s*(?:[[{(-]|[\w.-]*(?:[(=:]|\s*\d*$))/;

/** Only a whole result is taken for data. Inside a field, "To: …" is something that a stranger may have written. */
function structureOf(shown: string): object | undefined {
  const isNumbered = /^ *L?0*1\D/.test(shown);
  // Most files are source code, which its first lines give away.
  const opening = shown.slice(0, OPENING_CHARACTERS);
  if (!MAY_OPEN_DATA.test(isNumbered ? opening.replace(LINE_NUMBER, '') : opening)) return undefined;
  const text = isNumbered ? shown.replace(LINE_NUMBER, '') : shown;
  const opensData = /^\s*(?:[[{(]|[A-Z]\w*\()/.test(text);
  const data = opensData
    ? (parseJson(text) ?? parsePythonLiteral(text) ?? jsonLines(text))
    : /^\w+=/.test(text)
      ? parsePythonFields(text)
      : undefined;
  return typeof data === 'object' && data !== null ? data : yamlPairs(text);
}

function jsonLines(text: string): unknown[] | undefined {
  const values: unknown[] = [];
  for (const line of text.trim().split('\n')) {
    const value = parseJson(line);
    if (value === undefined) return undefined;
    values.push(value);
  }
  return values;
}

const YAML_LINE = /^( *(?:- +|-$)*)(?:([\w.@+-]+):(?: +|$))?/;
const ESCAPE = /\\(?:\n *|x(\w\w)|u(\w{4})|(.))/g;

/**
 * Reads block YAML as programs dump it, into a flat list of one-key objects. A full parser would be too slow for every
 * result and too large for the hook, and would take most prose for YAML too.
 */
function yamlPairs(text: string): object[] | undefined {
  if (!/^(?:---\s+)?(?:- |[a-z_][\w.-]*:\s)/.test(text)) return undefined;
  const scalars: { key: string; indent: number; lines: string[] }[] = [];
  for (const line of text.replace(/^---\s+/, '').split(/\r?\n/)) {
    const last = scalars.at(-1);
    const indent = line.search(/\S/);
    if (last?.lines[0] && (indent === -1 || indent > last.indent || /^['"]$/.test(line)))
      last.lines.push(line);
    else if (indent !== -1) {
      const [head = '', dashes = '', key] = YAML_LINE.exec(line) ?? [];
      if (key === undefined && !dashes.includes('-')) return undefined;
      const own = key === undefined ? dashes.lastIndexOf('-') : dashes.length;
      scalars.push({ key: key ?? last?.key ?? '-', indent: own, lines: [line.slice(head.length)] });
    }
  }
  return scalars.map(({ key, lines }) => ({ [key]: unquoted(lines.join('\n').trim()) }));
}

function unquoted(scalar: string): string {
  if (scalar.startsWith("'")) return scalar.slice(1, -1).replaceAll("''", "'");
  return scalar.startsWith('"') ? unescaped(scalar.slice(1, -1)) : scalar.replace(/^[|>][+-]?\d?\n/, '');
}

/** Undoes the escapes of JSON, Python and YAML. Data that was cut short is free text, and still has them. */
export function unescaped(text: string): string {
  return text.replace(ESCAPE, (_, byte?: string, unit?: string, other = '') => {
    const code = byte ?? unit;
    if (code !== undefined) return String.fromCharCode(Number.parseInt(code, 16));
    return /[nrt]/.test(other) ? '\n' : other;
  });
}

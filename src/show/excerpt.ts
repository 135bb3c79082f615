/** Turns a call's content into lines that are safe to print: no control characters, no credentials, and not too many. */

import { MASK } from '../trace/credentials.js';
import { maskCredentials } from '../trace/mask.js';
import { printable } from '../trace/names.js';
import { counted, shellWord } from '../trace/wording.js';
import type { CallArguments, Hide, ShownCall } from './shown.js';

export interface ShownExcerpt {
  lines: string[];
  /** Something is left out that the full form has. */
  cut: boolean;
}

/** Stands for the value of a secret that was seen to flow. */
export const SECRET = '<secret>';

const BRIEF = { lines: 12, resultLines: 3, characters: 1000, otherCharacters: 200 };
/** Colours and cursor moves go whole. Of any other sequence the text stays, since a shell would have run it. */
const ESCAPES = /\p{Cc}(?<![\t\n\r])\[[\d;?]*[A-Za-z]/gu;

/** Hidden characters go first, since one could split a token. A lone carriage return would hide what came before it. */
function safeText(text: string, hide: Hide): string {
  return maskCredentials(hide(printable(text.replace(ESCAPES, '').replace(/\r\n?/g, '\n'), '\n\t', '')));
}

function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  try {
    return JSON.stringify(value) ?? '';
  } catch {
    return '(nested too deeply to print)';
  }
}

const entriesOf = (value: unknown): [string, unknown][] | null =>
  typeof value === 'object' && value !== null && !Array.isArray(value) ? Object.entries(value) : null;

/** The value goes through the masking under its name, which may be all that gives it away. */
function fieldText(name: string, value: unknown, hide: Hide): string {
  const isSecret = typeof value === 'string' && safeText(`${name}="${'x'.repeat(8)}"`, hide).includes(MASK);
  return safeText(`${name}: ${isSecret && hide(value) !== SECRET ? MASK : textOf(value)}`, hide);
}

/** As `fieldText`, with the name apart. Free text has none. */
export function safeField(name: string, value: string, hide: Hide): { label: string; text: string } {
  if (name === '') return { label: '', text: safeText(value, hide) };
  const [label, whole] = [safeText(name, hide), fieldText(name, value, hide)];
  return { label, text: whole.startsWith(`${label}: `) ? whole.slice(label.length + 2) : whole };
}

/** The command, or else the arguments with the path or address first. Those in `apart` are printed by the caller. */
export function inputExcerpt(
  input: CallArguments,
  full: boolean,
  hide: Hide,
  apart: readonly string[] = [],
): ShownExcerpt {
  const safe = (text: string): string => safeText(text, hide);
  const { args, command, paths, addresses, forSecretFile } = input;
  const line = typeof command === 'string' || command === null ? command : command.map(shellWord).join(' ');
  const subjects = new Set<unknown>([...paths, ...addresses]);
  const fields = (entriesOf(args) ?? []).filter(
    ([name, value]) =>
      !apart.includes(name) &&
      value !== line &&
      value !== command &&
      (full || (value !== false && value !== null && value !== '')),
  );
  const first = fields.filter(([, value]) => subjects.has(value));
  const others = fields.filter(([, value]) => !subjects.has(value));
  const texts = (some: typeof fields): string[] => some.map(([name, value]) => fieldText(name, value, hide));
  if (line !== null) {
    // A switch such as `dangerouslyDisableSandbox` can be the very reason that the call is shown.
    const switches = fields.filter(
      ([name, value]) => full || value === true || /permission|dir$|cwd/i.test(name),
    );
    const shown = bounded(
      apart.length > 0 ? '' : `$ ${safe(line).trim()}`,
      full ? Infinity : BRIEF.lines,
      input.matters,
    );
    return { ...shown, lines: [...shown.lines, ...texts(switches).flatMap(linesOf)] };
  }
  if (forSecretFile) {
    const rest =
      others.length > 0 || first.length === 0 ? ['(the rest is not shown: it may be the secret)'] : [];
    return { lines: [...(first.length > 0 ? texts(first) : paths.map(safe)), ...rest], cut: false };
  }
  // Such as a patch, whose lines that name a file matter most.
  const namesFile = (text: string): boolean => paths.some((path) => text.endsWith(path));
  if (!entriesOf(args))
    return bounded(apart.length > 0 ? '' : safe(textOf(args)), full ? Infinity : BRIEF.lines, namesFile);
  if (full) return { lines: texts([...first, ...others]).flatMap(linesOf), cut: false };
  // A patch names its files inside an argument, which may be cut before it does.
  const inner = first.length === 0 && apart.length === 0 ? paths.map(safe) : [];
  const whole = [...inner, ...texts(first), ...texts(others)];
  const short = whole.map((text, at) =>
    shortened(
      text.replace(/\s*\n\s*/g, ' ↵ '),
      at < whole.length - others.length ? BRIEF.characters : BRIEF.otherCharacters,
    ),
  );
  const shown = bounded(short.join('\n'), BRIEF.lines);
  return { ...shown, cut: shown.cut || short.some((text) => text.endsWith(' more characters]')) };
}

/** In brief, only why a call did not go through. */
export function outputExcerpt(
  { output, outcome, callClass }: ShownCall,
  full: boolean,
  hide: Hide,
): ShownExcerpt {
  if (output === undefined || (!full && outcome !== 'failed' && outcome !== 'refused'))
    return { lines: [], cut: false };
  // No pattern can tell what in a secret file is the secret, and a failed command may have printed some.
  if (callClass.secrets.length > 0 && outcome !== 'refused')
    return { lines: ['(the result is not shown: it may hold the secret)'], cut: false };
  const text = safeText(resultText(output), hide).trim();
  return full ? bounded(text, Infinity) : bounded(text.replace(/\n\s*\n/g, '\n'), BRIEF.resultLines);
}

/** Many results are a list of blocks of text. */
function resultText(output: unknown): string {
  const blocks: unknown[] = Array.isArray(output) ? output : [];
  const texts = blocks.map((block) => entriesOf(block)?.find(([name]) => name === 'text')?.[1] ?? block);
  return (blocks.length > 0 ? texts : [output]).map(textOf).join('\n');
}

const linesOf = (text: string): string[] => (text === '' ? [] : text.split('\n'));

function shortened(line: string, most: number): string {
  const rest = line.length - most;
  return rest > 40
    ? `${printable(line.slice(0, most), '\t', '')}… [${counted(rest, 'more character')}]`
    : line;
}

/** The beginning, the end, and some lines between them that `matter`. */
function bounded(text: string, most: number, matters?: (line: string) => boolean): ShownExcerpt {
  const all = linesOf(text);
  if (most === Infinity) return { lines: all, cut: false };
  const last = Math.ceil(most / 3);
  const lines: string[] = [];
  let [skipped, room, cut] = [0, most, false];
  for (const [at, line] of all.entries()) {
    const isEdge = at < most - last || at >= all.length - last || all.length <= most + 1;
    if (!isEdge && !(room > 0 && matters?.(line))) {
      skipped++;
      continue;
    }
    const short = shortened(line, BRIEF.characters);
    lines.push(...(skipped > 0 ? [`… [${counted(skipped, 'more line')}]`] : []), short);
    cut ||= skipped > 0 || short !== line;
    skipped = 0;
    if (!isEdge) room--;
  }
  return { lines, cut };
}

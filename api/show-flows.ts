/**
 * Finds a flow's value again in the content of its two calls, for `show`. Nothing here knows how values are spelled: a text
 * is narrowed for as long as it keeps the value's marks.
 */

import { published } from '../parsers/link/tracer.js';
import { markArguments, parametersOf } from '../parsers/values/arguments.js';
import type { TextField } from '../parsers/values/fields.js';
import { splitMarks } from '../parsers/values/marks.js';
import { longestPiece, tellingPieces, wholeSecretsIn } from '../parsers/values/secrets.js';
import { markedFields, marksOfField } from '../parsers/values/sightings.js';
import { unwrapped } from '../parsers/writer/subjects.js';
import { SECRET, safeField } from '../src/show/excerpt.js';
import type { CallArguments, Hide, Passage, ShownCall, ShownFlow, TextRange } from '../src/show/shown.js';
import { MASK } from '../src/trace/credentials.js';
import type { ArgumentValue } from '../src/trace/flows.js';
import { groupBy } from '../src/trace/group-by.js';
import { printable } from '../src/trace/names.js';

const MOST_VALUES = 50;
/** A sign of a script without spaces is a word by itself. */
const WORD =
  /[\p{sc=Thai}\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]|(?:(?![\p{sc=Thai}\p{sc=Han}\p{sc=Hira}\p{sc=Kana}])[\p{L}\p{N}\p{M}\p{Cf}])+/gu;
/** Half of an address can be another address, so these are never cut. */
const JOINED_WORDS = /(?:[+(](?=\d))?[a-z\d\p{Cf}]+(?:[.@_+%-]+[a-z\d\p{Cf}]+)*/giu;
/** The name that begins a line of an env file, YAML or JSON, after any line number. */
const ASSIGNED = /^\s*(?:\d+[\t→:]\s*)?((?:export )?["']?[A-Za-z_][\w.-]{0,63}["']?(?:=| = |: ))["']?$/;

/** All that may be one in a call's result. */
export function secretsOf({ output }: ShownCall): string[] {
  return markedFields(output)
    .flatMap((field) => wholeSecretsIn(field, true))
    .filter((secret) => longestPiece(secret).length > 0);
}

/** Hides every secret that the results of these calls held, whole or by the piece that a flow is known by. */
export function secretHider(origins: readonly ShownCall[]): Hide {
  const secrets = [...new Set(origins.flatMap(secretsOf))].sort((a, b) => b.length - a.length);
  if (secrets.length === 0) return (text) => text;
  const spellings = secrets.flatMap((secret) => [secret, encodeURIComponent(printable(secret))]);
  const pieces = new Set(secrets.flatMap(longestPiece));
  return (text) =>
    spellings
      .reduce((left, secret) => left.replaceAll(secret, SECRET), text)
      .replace(/[^\s"']{8,}/g, (word) =>
        tellingPieces(word).some((each) => pieces.has(each)) ? SECRET : word,
      );
}

/** Where the value stands in the source's result, and in the sink's argument. */
export function passagesOf(
  { event, input }: ShownCall,
  shown: ShownFlow,
  isBuiltIn: boolean,
  hide: Hide,
): Pick<ShownFlow, 'held' | 'took'> {
  if (!input) return { held: [], took: [] };
  const { flow, origin } = shown;
  const argument = argumentOf(input, flow.parameter);
  const fields = markedFields(origin?.output);
  if (flow.kind === 'secret') return secretPassages(fields, argument, hide);
  const { args, command } = input;
  const results = fields.map((field) => ({ field, marks: marksOfField(field) }));
  const homeOf = ({ field, prose }: ArgumentValue): TextField | undefined =>
    results.find(({ marks }) => has(marks, flow.carrier === 'field' ? field : prose))?.field;
  const candidates = markArguments({ args: unwrapped(args), command, facts: event, isBuiltIn, digests: true })
    .values.filter(
      ({ kind, parameter, identity }) =>
        kind === flow.kind && parameter === flow.parameter && published(identity) === flow.identity,
    )
    .slice(0, MOST_VALUES);
  const values = candidates.some(homeOf) ? candidates.filter(homeOf) : candidates;
  const isPrivate = Boolean(
    origin && origin.callClass.secrets.length + (origin.result?.secrets.length ?? 0) > 0,
  );
  const ends = values.map((value) => {
    const visible = argument.flatMap((field) => passageIn(field, value, hide) ?? []).slice(0, 1);
    // What is masked in one call must not be read in the other.
    const masked = visible.length > 0 ? [] : argument.filter(({ text }) => holds(text, value.prose));
    const took = [...visible, ...masked.flatMap((field) => maskedWhole(field, hide))];
    const home = homeOf(value);
    if (!home) return { held: [], took };
    const passage = masked.length > 0 ? null : passageIn(home, value, hide, flow.carrier === 'field');
    if (!passage) return { held: [alone(labelOf(home, hide), MASK)], took };
    const [span = []] = passage.marks;
    return { held: [isPrivate ? alone(passage.label, passage.text.slice(...span)) : passage], took };
  });
  return { held: ends.flatMap(({ held }) => held), took: ends.flatMap(({ took }) => took) };
}

function argumentOf({ args, command }: CallArguments, name: string): TextField[] {
  return parametersOf(unwrapped(args), command)
    .filter(({ parameter }) => parameter === name)
    .flatMap(({ texts }) => texts.map((text) => ({ key: name, text })));
}

/** Of the result, only the line and the name. The lines around a secret may hold others. */
function secretPassages(
  fields: readonly TextField[],
  argument: readonly TextField[],
  hide: Hide,
): Pick<ShownFlow, 'held' | 'took'> {
  const taken = new Set(argument.flatMap(({ text }) => tellingPieces(text)));
  const held = fields.flatMap((field) => {
    const secrets = wholeSecretsIn(field, true).filter((each) =>
      longestPiece(each).some((piece) => taken.has(piece)),
    );
    const byLine = groupBy(
      secrets,
      (secret) => field.text.slice(0, field.text.indexOf(secret)).split('\n').length,
    );
    const lines = field.text.split('\n');
    return [...byLine].map(([number, [secret]]) => {
      const [before = ''] = lines[number - 1]?.split(secret, 1) ?? [];
      const label = [labelOf(field, hide), lines.length > 1 && `line ${number}`].filter(Boolean).join(', ');
      return alone(label, SECRET, hide(ASSIGNED.exec(before)?.[1] ?? ''));
    });
  });
  const took = argument.flatMap((field) => {
    const { label, text } = safeField(field.key, field.text, hide);
    const marks = [...text.matchAll(new RegExp(SECRET, 'g'))].map(
      ({ index }): TextRange => [index, index + SECRET.length],
    );
    return marks.length > 0 ? { label, text, marks } : [];
  });
  return { held, took };
}

const labelOf = ({ key }: TextField, hide: Hide): string => safeField(key, '', hide).label;

function maskedWhole({ key, text }: TextField, hide: Hide): Passage[] {
  const safe = safeField(key, text, hide);
  return safe.text === MASK ? [alone(safe.label, MASK)] : [];
}

function alone(label: string, value: string, lead = ''): Passage {
  return { label, text: lead + value, marks: [[lead.length, lead.length + value.length]] };
}

/** The text is masked first, so a value inside a credential is not found. */
function passageIn(
  { key, text: raw }: TextField,
  value: ArgumentValue,
  hide: Hide,
  isField = false,
): Passage | null {
  const { label, text } = safeField(key, raw, hide);
  // A table's cell may also stand in an earlier line, as a part of something else.
  const own = isField && key === '' && text.split('\n').find((line) => holds(line, value.field, key));
  const offset = own ? `\n${text}\n`.indexOf(`\n${own}\n`) : 0;
  const span = spanOf(own || text, value);
  return span && { label, text, marks: [[offset + span[0], offset + span[1]]] };
}

function has(marks: ReadonlySet<string>, wanted: string): boolean {
  return splitMarks(wanted).every((mark) => marks.has(mark));
}

function holds(text: string, wanted: string, key = 'text'): boolean {
  return has(marksOfField({ key, text }), wanted);
}

/** The first stretch of whole words that holds the value, and no shorter one does. */
function spanOf(text: string, { kind, prose }: ArgumentValue): TextRange | null {
  if (!holds(text, prose)) return null;
  const words = [...text.matchAll(kind === 'address' ? JOINED_WORDS : WORD)];
  const ends = words.map(({ 0: word, index }) => index + word.length);
  const end = firstOf(ends, (at) => holds(text.slice(0, at), prose)) ?? text.length;
  const starts = words.flatMap(({ index }) => (index < end ? index : [])).reverse();
  return [firstOf(starts, (at) => holds(text.slice(at, end), prose)) ?? 0, end];
}

/** By bisection: what passes is followed only by others that do. */
function firstOf(places: readonly number[], passes: (place: number) => boolean): number | undefined {
  let [low, high] = [0, places.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(places[middle] ?? 0)) high = middle;
    else low = middle + 1;
  }
  return places[low];
}

/** The parser says what a text means. Strings are replaced where they stand, so that comments and layout stay. */

import { isDeepStrictEqual } from 'node:util';
import { parse, stringify, type TomlTable } from 'smol-toml';
import { MASK } from '../../src/trace/credentials.js';
import { isCredential, type SettingValue, settingsIn } from '../files/secrets.js';
import {
  JSON_SETTINGS,
  type MaskedSettings,
  type MergedSettings,
  PLACEHOLDER,
  type SettingsSyntax,
} from './credentials-json.js';

export const TOML_SETTINGS: SettingsSyntax = { mask, merge };

/** A string value as it is written. */
interface Literal {
  name: string;
  at: number;
  raw: string;
}

const COMMENT_OR_STRING =
  /#.*|"""(?:\\[\s\S]|[^\\])*?"{3,5}|'''[\s\S]*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'/g;
const PROBE = '<probe>';

const nameOf = ({ path }: SettingValue): string => path.join('.');
const withRaw = (text: string, { at, raw }: Omit<Literal, 'name'>, other: string): string =>
  text.slice(0, at) + other + text.slice(at + raw.length);

function tableOf(text: string): TomlTable | null {
  try {
    return parse(text);
  } catch {
    return null;
  }
}

/**
 * Where these settings stand, from the last to the first. The parser gives no positions, so each string that could be
 * one of them is changed in turn, to see which setting changes.
 */
function literalsOf(text: string, settings: SettingValue[]): Literal[] {
  const [names, values] = [new Set(settings.map(nameOf)), new Set(settings.map(({ value }) => value))];
  return [...text.matchAll(COMMENT_OR_STRING)].reverse().flatMap(({ 0: raw, index: at }) => {
    if (!values.has(tableOf(`value = ${raw}`)?.value)) return [];
    const probed = settingsIn(tableOf(withRaw(text, { at, raw }, `"${PROBE}"`)));
    const changed = probed.find(({ value }) => value === PROBE);
    return changed && names.has(nameOf(changed)) ? { name: nameOf(changed), at, raw } : [];
  });
}

function mask(text: string): MaskedSettings {
  const literals = literalsOf(text, settingsIn(tableOf(text)).filter(isCredential));
  return {
    text: literals.reduce((masked, literal) => withRaw(masked, literal, PLACEHOLDER), text),
    names: literals.map(({ name }) => name).reverse(),
  };
}

/** The values are merged as JSON's are. It fails if the saved text has no setting for one of the present credentials. */
function merge(saved: string | null, present: string | null): MergedSettings | null {
  const [wanted, current] = [saved ?? '', present ?? ''];
  const [then, now] = [tableOf(wanted), tableOf(current)];
  const merged = then && now && JSON_SETTINGS.merge(JSON.stringify(then), JSON.stringify(now));
  if (!merged) return null;
  const [slots, settings] = [settingsIn(then), settingsIn(now)];
  const hasSlot = ({ path }: SettingValue): boolean =>
    slots.some((slot) => slot.path.every((step, at) => typeof step === 'number' || step === path[at]));
  if (merged.pinned.length === 0 && !settings.filter(isCredential).every(hasSlot)) return null;
  const values: unknown = JSON.parse(merged.text);
  const isRight = (text: string): boolean =>
    isDeepStrictEqual(JSON.parse(JSON.stringify(tableOf(text))), values);
  const text = [filledIn(wanted, slots, current, settings), current].find(isRight);
  if (text !== undefined) return { ...merged, text };
  // JSON has no dates, so writing the values anew would turn one into a string.
  if ([...slots, ...settings].some(({ value }) => value instanceof Date)) return null;
  return { ...merged, text: stringify(values) };
}

/** The saved text with the present value for each placeholder. With none, the placeholder's line goes. */
function filledIn(wanted: string, slots: SettingValue[], current: string, settings: SettingValue[]): string {
  const placeholders = literalsOf(
    wanted,
    slots.filter(({ value }) => value === MASK),
  );
  const names = new Set(placeholders.map(({ name }) => name));
  const sources = literalsOf(
    current,
    settings.filter((setting) => names.has(nameOf(setting))),
  );
  const raws = new Map(sources.map(({ name, raw }) => [name, raw]));
  return placeholders
    .reduce((text, literal) => withRaw(text, literal, raws.get(literal.name) ?? PLACEHOLDER), wanted)
    .split(/(?<=\n)/)
    .filter((line) => !line.includes(PLACEHOLDER))
    .join('');
}

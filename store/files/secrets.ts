/** Recognises settings that hold a credential. In doubt it says yes, which only costs a settings file its backup. */

import { extname } from 'node:path';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import { CREDENTIAL_ADDRESS, mayHoldToken } from '../../src/trace/credentials.js';

/** A value that is no list or map, with the keys and positions that lead to it. */
export interface SettingValue {
  path: (string | number)[];
  value: unknown;
  /** In a list, the item before it, which may be a switch that says what it is. */
  previous?: unknown;
}

/** Codex's `env_key` is the name of a variable. */
const NAME = String.raw`(?:(?<!env_)key|token|secret|passw(?:or)?d|pass|pat|_pwd?|dsn|credentials?|auth(?:orization)?|cookie|headers)(?:_?\d{1,2})?`;
/** Eight characters or more that are not a number, a switch, a key binding, or a reference such as `${TOKEN}`. */
const VALUE = String.raw`(?![$<{%[-]|[\d.]+\b|process\.env|os\.environ|(?:ctrl|cmd|alt|shift|meta)\+)[^\s"',;]{8}`;
/** In prose and code, what follows `key =` is mostly a word or an expression. A credential has a digit in it. */
const LITERAL = String.raw`(?=[\w+/=.-]{8})(?=[\w+/=.-]{0,200}\d)${VALUE}`;

const signsWith = (value: string): RegExp[] => [
  new RegExp(String.raw`${NAME}\\?["']?[ \t]{0,8}[:=]\s{0,40}\\?["']?${value}`, 'i'),
  new RegExp(String.raw`--[\w-]{0,40}${NAME}["', \t\r\n]{1,80}${value}`, 'i'),
  new RegExp(String.raw`\b(?:Bearer|Basic|[Tt]oken) (?=[\w+/=.-]{0,200}[\d=])${VALUE}`),
  /passw(?:or)?d["']?[ \t]{0,8}[:=][ \t]{0,8}["'](?![$<{%])[^"']/i,
  /:\/\/[^\s/:@"]{0,200}:(?![$<{])[^\s/@"]{1,200}@/,
  CREDENTIAL_ADDRESS,
  /PRIVATE KEY-----/,
];

const SIGNS = { settings: signsWith(VALUE), prose: signsWith(LITERAL) };

export function holdsSecret(text: string, kind: keyof typeof SIGNS = 'settings'): boolean {
  return mayHoldToken(text) || SIGNS[kind].some((sign) => sign.test(text));
}

/** The keys under which clients take environment variables, headers and query parameters. */
const VARIABLES =
  /^(?:env|environment|set|(?:http|custom|extra|request)?_?headers|query_?params)$|(?:^|\.)env\.\w+$|environmentVariables$/i;
const SECRET_WORD =
  /(?:^|[_-])(?:pwd?|pin|pat|dsn|auth|salt)(?:$|[_\d-])|pass|secret|key|token(?!s)|credential|cookie|webhook/i;
const HARMLESS_NAME =
  /(?:^|[_-])(?:models?|region|location|project|profile|path|dir|home|root|file|certs|shell|editor|pager|term|lang|tz|env|debug|mode|level|format|version|type|accept|exporter|protocol|transport|(?:pg)?(?:host|hostname|port)|no_proxy|node_options|toolsets)$/i;
const QUANTITY_NAME =
  /(?:^|[_-])(?:max|min|timeout|interval|limit|tokens|ms|seconds|size|pct|window|retries)(?:$|[_-])/i;
const SWITCH = /^(?:[01]?|true|false|yes|no|on|off)$/i;
/** Such as `${TOKEN}`, `Bearer $TOKEN` or `{env:TOKEN}`. With a default value it is more than a reference. */
const REFERENCE =
  /^(?:(?:Bearer|Basic|[Tt]oken) )?(?:\$[A-Z_][A-Z\d_]*|\$\{+ ?[\w.:]+(?::-)? ?\}+|\{(?:env|file):[^}]+\}|%\w+%)$/;
/** With no user or query, and no part of its path that could be a token. */
const PLAIN_ADDRESS = /^[a-z][\w+.-]*:\/\/[\w.:[\]-]+(?:\/(?:[a-z._-]{0,24}|v\d\w{0,7}))*$/;
const ASSIGNMENT = /(?:^|^--env=|^env |^export )([A-Z][A-Z\d_]*)=(\S+)/;

/** The value of a variable or header can be anything, so it is a secret unless it is known not to be one. */
function isHarmless(name: string, value: string): boolean {
  if (SWITCH.test(value) || REFERENCE.test(value)) return true;
  if (QUANTITY_NAME.test(name) && /^[\d.]+$/.test(value)) return true;
  if (value.includes('://')) return PLAIN_ADDRESS.test(value) && !/webhook|dsn|secret/i.test(name);
  return HARMLESS_NAME.test(name) && !SECRET_WORD.test(name) && !/:.*@/.test(value);
}

export function isCredential({ path, value, previous }: SettingValue): boolean {
  if (typeof value !== 'string' && typeof value !== 'number') return false;
  const [key, text] = [path.at(-1), String(value)];
  const isSwitch = /^--[\w-]+$/.test(String(previous));
  const label = typeof key === 'string' ? `"${key}":` : isSwitch ? `"${previous}",` : '';
  if (holdsSecret(label + JSON.stringify(value))) return true;
  const isUnder = (step: unknown): boolean => typeof step === 'string' && VARIABLES.test(step);
  if (typeof key === 'string' && isUnder(path.at(-2))) return !isHarmless(key, text);
  // A list of `{ name, value }`.
  if (key === 'value' && isUnder(path.at(-3))) return !isHarmless('', text);
  const isHeader = previous === '--header' || previous === '-H' || isUnder(path.at(-2));
  const [, name, given] = ASSIGNMENT.exec(text) ?? (isHeader ? /^([\w-]+): *(.+)/.exec(text) : null) ?? [];
  return name !== undefined && given !== undefined && !isHarmless(name, given);
}

export function settingsIn(root: unknown): SettingValue[] {
  const settings: SettingValue[] = [];
  const pending: SettingValue[] = [{ path: [], value: root }];
  // YAML's aliases can make a circle.
  const seen = new Set<unknown>();
  for (const setting of pending) {
    const { path, value } = setting;
    if (typeof value !== 'object' || value === null || value instanceof Date) settings.push(setting);
    else if (seen.has(value)) continue;
    else if (Array.isArray(value))
      for (const [at, item] of value.entries())
        pending.push({ path: [...path, at], value: item, previous: value[at - 1] });
    else
      for (const [key, member] of Object.entries(value))
        pending.push({ path: [...path, key], value: member });
    seen.add(value);
  }
  return settings;
}

const readYaml = (text: string): unknown => parseYaml(text, { logLevel: 'error' });

const READERS = new Map<string, (text: string) => unknown>([
  ['.json', parseJsonc],
  ['.jsonc', parseJsonc],
  ['.toml', parseToml],
  ['.yaml', readYaml],
  ['.yml', readYaml],
  // An agent's front matter can list MCP servers.
  ['.md', (text) => readYaml(/^---\r?\n(.*?)^---/ms.exec(text)?.[1] ?? '')],
]);

/** Whether a file sets a variable or header that may be secret, other than to `masked`. */
export function setsCredential(path: string, text: string, masked?: string): boolean {
  try {
    const settings = settingsIn(READERS.get(extname(path))?.(text));
    // The rest of a front matter is prose.
    const judged = extname(path) === '.md' ? settings.filter((each) => each.path.length > 2) : settings;
    return judged.some((setting) => setting.value !== masked && isCredential(setting));
  } catch {
    return /\b(?:env|\w*headers)["']?\s*[\]=:.]/.test(text);
  }
}

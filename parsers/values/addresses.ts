/** Finds the addresses in a text, each in one spelling. */

import { hostName } from '../../src/trace/flows.js';
import { folded } from './marks.js';

export interface Address {
  type: 'host' | 'mail' | 'account' | 'phone';
  name: string;
  /** As the text has it, in lower case. For a host this takes in the rest of its URL. */
  written: string;
}

/** A name with no scheme before it is a host only under one of these. Endings of source files are left out. */
const TOP_LEVEL =
  'com|org|net|edu|gov|int|info|biz|io|co|ai|app|dev|xyz|top|site|online|shop|store|cloud|tech|club|live|link|click|' +
  'me|tv|gg|ly|uk|de|fr|es|it|nl|eu|ch|at|se|ru|ua|cn|jp|kr|br|au|ca|us|tk|example|invalid|internal|onion';
const TOP_LEVELS = `|${TOP_LEVEL}|`;
const LABEL = '[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?';
const REST = `(?::\\d{1,5})?(?:[/?#][^\\s"'<>\\\\\`)\\]]{0,2000})?`;

const ADDRESS = new RegExp(
  [
    `[a-z]{2,10}://(?:[^\\s/@"']{1,200}@)?(?<url>(?:${LABEL}\\.){0,9}${LABEL})${REST}`,
    `(?<mail>[\\w.+%-]{1,64}@(?:${LABEL}\\.){1,9}[a-z]{2,24})(?![\\w-])`,
    `(?<bare>www(?:\\.${LABEL}){2,9}|(?:${LABEL}\\.){1,9}(?:${TOP_LEVEL})|(?:\\d{1,3}\\.){3}\\d{1,3})(?![\\w(-]|\\.\\w)${REST}`,
    // An IBAN, whole or in fours; an Ethereum or Bitcoin address.
    '(?<account>[a-z]{2}\\d\\d(?:(?=[a-z]{0,6}\\d{6})[a-z0-9]{10,30}|(?: (?=[a-z]{0,3}\\d|[a-z]{4} \\d)[a-z0-9]{4}){2,7}(?: \\d{1,3})?)|0x[0-9a-f]{40}|bc1[a-z0-9]{25,60})(?!\\w)',
    '(?<phone>\\+\\d(?:[ .()-]{0,2}\\d){7,14}|\\(?\\d{3}\\)?[ -]\\d{3}-\\d{4})(?![\\w-])',
  ]
    .map((form) => `(?<![\\w@.+%-])${form}`)
    .join('|'),
  'g',
);

/** Every address has one of these. Most lines of code and of logs have none, and are not looked at further. */
const SIGN = new RegExp(
  `://|\\w@\\w|\\.(?:${TOP_LEVEL})\\b|www\\.|\\d\\.\\d{1,3}\\.\\d{1,3}\\.\\d|\\b(?:[a-z]{2}\\d\\d ?[a-z0-9]{4}|0x[0-9a-f]{40}|bc1)|\\+\\d.{6}|\\d-\\d{4}\\b`,
  'gi',
);

const LONGEST_GLANCE = 1000;

/** Rules out most short texts, such as a command, without `SIGN`, which the hook would compile at every call. */
function mayHaveSign(text: string): boolean {
  if (text.length > LONGEST_GLANCE) return true;
  const lower = text.toLowerCase();
  if (/:\/\/|@|www\.|\d[.-]\d|[a-z]\d\d|0x|bc1|\+\d/.test(lower)) return true;
  return lower.match(/\.[a-z]+/g)?.some((ending) => TOP_LEVELS.includes(`|${ending.slice(1)}|`)) ?? false;
}

export function addressesIn(text: string): Address[] {
  if (!mayHaveSign(text)) return [];
  const found: Address[] = [];
  SIGN.lastIndex = 0;
  for (let sign = SIGN.exec(text); sign; sign = SIGN.exec(text)) {
    const lineEnd = text.indexOf('\n', sign.index);
    SIGN.lastIndex = lineEnd === -1 ? text.length : lineEnd;
    const line = text.slice(text.lastIndexOf('\n', sign.index) + 1, SIGN.lastIndex);
    for (const { 0: written, groups = {} } of folded(line).matchAll(ADDRESS))
      found.push({ ...named(groups), written });
  }
  return found;
}

function named({
  url,
  bare,
  mail,
  account,
  phone,
}: Record<string, string | undefined>): Omit<Address, 'written'> {
  if (mail) return { type: 'mail', name: mail };
  if (account) return { type: 'account', name: account.replaceAll(' ', '') };
  // With or without the country's code.
  if (phone) return { type: 'phone', name: phone.replace(/\D/g, '').slice(-9) };
  return { type: 'host', name: hostName(url ?? bare ?? '') };
}

const LONGEST_NAME = 80;

/** Whether a text is these addresses and nothing else, but for names before angle brackets. */
export function isOnly(addresses: readonly Address[], text: string): boolean {
  if (addresses.length === 0 || addresses.length > 100) return false;
  if (text.length > addresses.reduce((room, { written }) => room + written.length + LONGEST_NAME, 0))
    return false;
  const rest = addresses.reduce((left, { written }) => left.replace(written, ''), folded(text));
  return !/[a-z0-9]/.test(
    rest.replace(/(?:^|[,;])\s*(?:[^\s<>,;]+\s+){0,3}[^\s<>,;]*\s*<>|mailto:|tel:/g, ''),
  );
}

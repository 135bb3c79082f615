/**
 * Marks are 48-bit hashes of words and of pairs of words. Only letters and digits count, in any case, so a value keeps
 * its marks under quoting, escaping and line folding. They tell values apart, and are no defence against guessing.
 */

import { MARK_LENGTH } from '../../src/trace/flows.js';

/** One text has another mark in each of these parts. */
const SEEDS = { word: 1, field: 2, address: 3, addressField: 4, secret: 5, withheld: 6 } as const;
export type MarkKind = keyof typeof SEEDS;

const DIGITS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_';
const NOT_ASCII = /[^\0-\x7f]/;
/** Scripts that are written without spaces are compared character by character. */
const UNSPACED = /[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]/g;

function markOf(high: number, low: number): string {
  const a = Math.imul(high ^ (high >>> 16), 0x85ebca6b) >>> 8;
  const b = Math.imul(low ^ (low >>> 15), 0xc2b2ae35) >>> 8;
  const digit = (bits: number): number => DIGITS.charCodeAt(bits & 63);
  return String.fromCharCode(
    digit(a),
    digit(a >>> 6),
    digit(a >>> 12),
    digit(a >>> 18),
    digit(b),
    digit(b >>> 6),
    digit(b >>> 12),
    digit(b >>> 18),
  );
}

const stepHigh = (hash: number, next: number): number => Math.imul(hash ^ next, 0x01000193) ^ (hash >>> 13);
const stepLow = (hash: number, next: number): number =>
  Math.imul((hash + next) | 0, 0x9e3779b1) ^ (hash >>> 17);

/** The mark of a text as it is written. */
export function exactMark(kind: MarkKind, text: string): string {
  // A small seed would cancel against the first character, and give the word 16 the mark of the field 26.
  let high = Math.imul(SEEDS[kind], 0x27d4eb2f);
  let low = ~high;
  for (let at = 0; at < text.length; at++) {
    high = stepHigh(high, text.charCodeAt(at));
    low = stepLow(low, text.charCodeAt(at));
  }
  return markOf(high, low);
}

/** In lower case, and without the invisible characters and compatibility forms that a model does not repeat. */
export function folded(text: string): string {
  const plain = NOT_ASCII.test(text) ? text.normalize('NFKC').replace(/\p{Cf}/gu, '') : text;
  return plain.toLowerCase();
}

export function wordsOf(text: string): string[] {
  // 1,000.50 and 1000.5 are one amount.
  const lower = folded(text).replace(/(?<=\d)(?:,(?=\d{3}\b)|\.0+\b|(?<=\.\d)0\b(?!\.))/g, '');
  // The pattern for any script takes long to compile, and the hook would do so at every call.
  if (!NOT_ASCII.test(lower)) return lower.match(/[a-z0-9]+/g) ?? [];
  return lower.replace(UNSPACED, ' $& ').match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
}

export function fieldMark(words: readonly string[]): string {
  return exactMark('field', words.join(' '));
}

/** Adds all that it takes to find any phrase of these words. */
export function addWordMarks(words: readonly string[], into: Set<string>): void {
  for (const [at, word] of words.entries()) {
    into.add(exactMark('word', word));
    if (at > 0) into.add(exactMark('word', `${words[at - 1]} ${word}`));
  }
}

const MOST_PAIRS = 12;

/** What a text has if it holds this phrase. Of a long one the beginning tells enough. */
export function phraseMarks(words: readonly string[]): string {
  if (words.length === 1) return exactMark('word', words.join(''));
  const later = words.slice(1, MOST_PAIRS + 1);
  return later.map((word, at) => exactMark('word', `${words[at]} ${word}`)).join('');
}

export function splitMarks(marks: string): string[] {
  const each: string[] = [];
  for (let at = 0; at < marks.length; at += MARK_LENGTH) each.push(marks.slice(at, at + MARK_LENGTH));
  return each;
}

/**
 * Remembers what one run's results held and what people said, to write the excerpts that parsers/values/excerpts.ts
 * describes. Nothing leaves it but pieces of the arguments that it is asked about.
 */

import { createHmac } from 'node:crypto';
import { addressesIn } from '../../../parsers/values/addresses.js';
import { LONGEST_VALUE } from '../../../parsers/values/arguments.js';
import { commandsIn } from '../../../parsers/values/commands.js';
import { WAYS } from '../../../parsers/values/excerpts.js';
import { fieldsOf } from '../../../parsers/values/fields.js';
import { splitMarks, wordsOf } from '../../../parsers/values/marks.js';
import { tellingPieces } from '../../../parsers/values/secrets.js';
import { markResult } from '../../../parsers/values/sightings.js';
import { PERSON } from '../../../src/trace/flows.js';

type Way = keyof typeof WAYS;

/** Some 5 MB of prose. */
const MOST_MARKS = 1_000_000;
/** Of one text: it may as well be a document, of which every line would be looked up. */
const MOST_COMMANDS = 16;
/** Sets apart the marks of secrets that are evident in any result. */
const EVIDENT = '!';

export class Memory {
  readonly #key: Uint8Array;
  readonly #given = new Set<string>();
  /** By digest. */
  readonly #results = new Map<string, Set<string>>();
  readonly #prompts = new Set<string>();
  #room = MOST_MARKS;
  #isCut = false;

  /** `key` keys the digests. */
  constructor(key: Uint8Array) {
    this.#key = key;
  }

  /** Returns the digest to write in its place. */
  result(text: string): string {
    const digest = this.#digestOf(text);
    if (!this.#results.has(digest)) this.#results.set(digest, new Set(this.#marksOf(text)));
    return digest;
  }

  /** For what surely is a person's own text. */
  said(text: string): void {
    for (const mark of this.#marksOf(text, (each) => !this.#given.has(each))) this.#given.add(mark);
  }

  /** A program can paste results into a prompt, so only the rest of it is taken for a person's. */
  prompt(text: string): void {
    const digest = this.#digestOf(text);
    if (this.#prompts.has(digest)) return;
    this.#prompts.add(digest);
    const results = [...this.#results.values()];
    const isNew = (mark: string): boolean =>
      !this.#given.has(mark) && !results.some((each) => each.has(mark.replace(EVIDENT, '')));
    for (const mark of this.#marksOf(text, isNew)) this.#given.add(mark);
  }

  excerpts(args: unknown): object {
    const held: Record<string, Partial<Record<Way, string[]>>> = {};
    try {
      // Only what the log will have of the arguments.
      const pieces = piecesOf(JSON.parse(JSON.stringify(args ?? null)));
      for (const [holder, marks] of [...this.#results, [PERSON, this.#given] as const])
        for (const { way, piece, needs } of pieces) {
          if (!needs.every((mark) => marks.has(mark))) continue;
          held[holder] ??= {};
          held[holder][way] ??= [];
          held[holder][way].push(piece);
        }
      return { held, cut: this.#isCut };
    } catch {
      return { cut: true };
    }
  }

  #digestOf(text: string): string {
    // In hexadecimal, the loop detector would take it for an id, and all results for the same.
    return `hmac:${createHmac('sha256', this.#key).update(text).digest('base64url')}`;
  }

  /** What does not fit is left out, and every later call says so. */
  #marksOf(text: string, isWanted = (_mark: string): boolean => true): string[] {
    if (this.#room === 0) return [];
    const { seen, words, cut } = markResult(text, { words: true, secrets: 'all' });
    const evident = splitMarks(markResult(text, { words: false, secrets: 'evident' }).seen);
    const marks = [...splitMarks(seen), ...evident.map((mark) => EVIDENT + mark), ...splitMarks(words)];
    const kept = marks.filter(isWanted).slice(0, this.#room);
    this.#room -= kept.length;
    this.#isCut ||= cut || this.#room === 0;
    return kept;
  }
}

function piecesOf(args: unknown): { way: Way; piece: string; needs: string[] }[] {
  const texts = fieldsOf({ args }).flatMap(({ key, text }) => (key === text ? [] : text));
  const values = texts.flatMap((text) => (text.length <= LONGEST_VALUE ? [wordsOf(text)] : []));
  // A command can be a list of words.
  const commands = [...texts, texts.join(' ')].flatMap((text) => commandsIn(text).slice(0, MOST_COMMANDS));
  const phrases = [...values, ...commands];
  const addresses = texts.flatMap(addressesIn).map(({ written }) => written);
  const tokens = texts.flatMap(tellingPieces);
  const candidates: [Way, string[]][] = [
    ['words', phrases.flatMap(pairsOf)],
    ['field', values.map((words) => words.join(' '))],
    ['address', addresses],
    ['addressField', addresses],
    ['named', tokens],
    ['assigned', tokens],
  ];
  return candidates.flatMap(([way, pieces]) =>
    [...new Set(pieces)].flatMap((piece) => {
      const needs = splitMarks(WAYS[way](piece, 'all')).map((mark) =>
        way === 'named' ? EVIDENT + mark : mark,
      );
      return piece === '' || needs.length === 0 ? [] : { way, piece, needs };
    }),
  );
}

function pairsOf(words: string[]): string[] {
  return words.length === 1 ? words : words.slice(1).map((word, at) => `${words[at]} ${word}`);
}

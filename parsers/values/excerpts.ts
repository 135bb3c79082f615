/**
 * A recorder writes a digest in place of each result, and no prompt. With each call it writes excerpts: those pieces of
 * the call's own arguments that an earlier result held, or that a person said, and in which way.
 *
 *     { "held": { "hmac:…": { "address": ["bob@example.com"] }, "person": { "words": ["the report"] } }, "cut": false }
 *
 * A recorder may offer any piece. Whether it is an address or a secret is decided here.
 */

import { type Excerpt, PERSON } from '../../src/trace/flows.js';
import { asArray, asObject } from '../read/json.js';
import { addressesIn } from './addresses.js';
import { exactMark, fieldMark, phraseMarks, wordsOf } from './marks.js';
import { secretsIn } from './secrets.js';
import { type Depth, withheldMark } from './sightings.js';

type Secrets = Depth['secrets'];

const addressMarks = (kind: 'address' | 'addressField', piece: string): string =>
  addressesIn(piece)
    .map(({ name }) => exactMark(kind, name))
    .join('');

const secretMarks = (key: string, text: string, secrets: Secrets): string =>
  (secrets === 'none' ? [] : secretsIn({ key, text }, secrets === 'all'))
    .map((secret) => exactMark('secret', secret))
    .join('');

/** The marks that a text has if it holds a piece in this way. */
export const WAYS = {
  /** One word, or two in a row. */
  words: (piece) => phraseMarks(wordsOf(piece)),
  /** As a whole field, a part of a name, or a table's cell. */
  field: (piece) => fieldMark(wordsOf(piece)),
  address: (piece) => addressMarks('address', piece),
  /** In a field that has nothing but addresses. */
  addressField: (piece) => addressMarks('addressField', piece),
  /** Letter for letter, anywhere. */
  token: (piece, secrets) => secretMarks('text', piece, secrets),
  /** In a field that is named as a secret. */
  named: (piece, secrets) => secretMarks('secret', piece, secrets),
  /** Where a file of secrets has one: after such a name, as the password of a URL, or as the whole text. */
  assigned: (piece, secrets) => (secrets === 'all' ? secretMarks('secret', piece, secrets) : ''),
} satisfies Record<string, (piece: string, secrets: Secrets) => string>;

/** What counts as a secret depends on the call that a result answered, so each result is marked at every depth. */
export function markExcerpts(recorded: unknown): { excerpts: Excerpt[]; cut: boolean } {
  const { held, cut } = asObject(recorded);
  const excerpts = Object.entries(asObject(held)).flatMap(([holder, ways]) =>
    holder === PERSON
      ? { of: PERSON, seen: marksOf(ways, 'all') }
      : (['all', 'evident', 'none'] as const).map((secrets) => ({
          of: withheldMark(holder, secrets),
          seen: marksOf(ways, secrets),
        })),
  );
  return { excerpts, cut: cut === true };
}

function marksOf(ways: unknown, secrets: Secrets): string {
  return Object.entries(WAYS)
    .flatMap(([way, mark]) =>
      asArray(asObject(ways)[way]).map((piece) => (typeof piece === 'string' ? mark(piece, secrets) : '')),
    )
    .join('');
}

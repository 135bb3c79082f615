/** The pieces of a text by which a secret is known again. */

import { holdsToken, isSecretName } from '../../src/trace/credentials.js';
import { looksGenerated } from '../../src/trace/plausible.js';
import type { TextField } from './fields.js';

const ASSIGNMENT = /([\w.-]{2,64})["']?[ \t]*[=:][ \t]*["']?([^\s"']{8,})/g;
const URL_PASSWORD = /:\/\/[^\s:/@]{0,64}:([^\s/@]{8,256})@/g;
const PLACEHOLDER =
  /^[$<{%*]|\(|^(?:your|my|change|example|placeholder|process\.env|os\.environ)|x{4}|\*{3}/i;
const RUN = /[\w-]{8,}/g;

/** A plain word is no telling piece: it could stand in any text. */
function isTelling(piece: string): boolean {
  return piece.length >= 16 || /[^A-Za-z_-]|[a-z][A-Z]|[-_].+[-_]/.test(piece);
}

/** Those of a text that could be a secret or its longest part, also where it stands in a URL. */
export function tellingPieces(text: string): string[] {
  const plain = text.replace(/%([2-7][0-9a-f])/gi, (_, code) =>
    String.fromCharCode(Number.parseInt(code, 16)),
  );
  return [...(plain.match(RUN) ?? []), ...(plain.match(/[^\s"'=:,;&?/]{8,}/g) ?? [])].filter(isTelling);
}

export function longestPiece(secret: string): string[] {
  if (PLACEHOLDER.test(secret)) return [];
  return tellingPieces(secret)
    .sort(
      (a, b) =>
        Number(/\W/.test(a.replaceAll('-', ''))) - Number(/\W/.test(b.replaceAll('-', ''))) ||
        b.length - a.length,
    )
    .slice(0, 1);
}

/** A piece of each secret in a result's field. */
export function secretsIn(field: TextField, isSecretRead: boolean): string[] {
  return wholeSecretsIn(field, isSecretRead).flatMap(longestPiece);
}

/**
 * Any result can have an issuer's token or a field that is named as a secret.
 * `isSecretRead`: the call read a secret file or store, where whatever looks generated is one too.
 */
export function wholeSecretsIn({ key, text }: TextField, isSecretRead: boolean): string[] {
  const isNamed = key !== text && isSecretName(key) && !/page|next|cursor|sync|continuation/i.test(key);
  const secrets = isNamed && !/\s/.test(text.trim()) ? [text.trim()] : [];
  if (isSecretRead) {
    for (const [, name = '', value = ''] of text.matchAll(ASSIGNMENT))
      if (isSecretName(name) || /_key$/i.test(name)) secrets.push(value);
    for (const [, password = ''] of text.matchAll(URL_PASSWORD)) secrets.push(password);
    if (/^\S{8,}$/.test(text.trim()) && key === '' && !text.includes('=')) secrets.push(text.trim());
  }
  if (isSecretRead || holdsToken(text))
    for (const run of text.match(/[\w-]{16,}/g) ?? [])
      if (isSecretRead ? looksGenerated(run) : holdsToken(run)) secrets.push(run);
  return secrets;
}

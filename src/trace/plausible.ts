/**
 * Tells a name from what only landed in a name's place: a credential after a quoting slip, or a model's prose in a
 * malformed call. The hook runs this at every call, so the usual short name is settled before any pattern compiles.
 */

import { holdsToken } from './credentials.js';
import { cleanName } from './names.js';

/** Stands for a name that is not kept. */
export const UNNAMED = '?';

const HEX = /[0-9a-f]{16}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}|^(?=.*\d)[0-9a-f]{8,}$|^\d{4,}$/i;
const PIECE = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g;
const LAST_LABEL = /\.(?:[a-z]{2,16}\d{0,3}|xn--[a-z0-9-]+|\d{1,3})$/;

/** Arguments, or a second sentence, that ran into the name. */
const RUN_ON =
  /^[\w. -]*(?:[{(:]\s*["'{]|\(\w+=)|<\/?(?:arg|param|tool|think|\|)|[!?]\s|\s.*[!?]$|\w{4}[.:]\s+\S+\s|:\/\//;
const MARKUP = /[\n<>{}"=;`|]/;
const SPEECH =
  /(?:^|\s)(?:I(?:'\w+|\s+[a-z]+)|[Ll]et(?:'s| me)|[Ww]e|[Yy]ou|[Pp]lease|is|are|was|will|should)\s/;
const MOST_WORDS = 10;
const LONGEST_NAME = 256;
const LONGEST_WITH_MARKUP = 32;

/** People write words, with a number here and there. Generated text changes between cases and digits all the time. */
export function looksGenerated(text: string): boolean {
  if (text.length < 4 || /^[a-z]{1,19}$/.test(text)) return false;
  if (holdsToken(text) || HEX.test(text)) return true;
  const pieces = text.match(PIECE) ?? [];
  const { length } = pieces.join('');
  if (pieces.some((piece) => piece.length >= 24)) return true;
  if (/[a-z]/.test(text) && /[A-Z]/.test(text)) {
    const changes = pieces.length - (text.match(/[A-Za-z0-9]+/g)?.length ?? 0);
    // The longer the text, the less can chance make it look like words, or words look like chance.
    const shortestWords = Math.min(4, 1.2 + length / 12) + (/\d/.test(text) ? 0.4 : 0);
    if (length >= 8 && length / (changes + 1) < shortestWords) return true;
  }
  return (text.match(/[A-Za-z0-9]{16,}/g) ?? []).some(
    (run) => (run.match(/\d+/g)?.length ?? 0) >= (run.length >= 24 && !/[a-z][A-Z]/.test(run) ? 1 : 3),
  );
}

/** Its slashes would make it pass for a path, or for a host and a path. */
export function isBase64Token(text: string): boolean {
  if (text.length < 24 || !/^[A-Za-z0-9+/]+=*$/.test(text)) return false;
  return (text.match(/[A-Z]/g)?.length ?? 0) >= text.length / 8 && looksGenerated(text.replaceAll('/', ''));
}

/** Cloud services put generated labels before their domain, so there only a known kind of token is refused. */
export function isPlausibleHost(host: string): boolean {
  if (host.startsWith('[')) return true;
  // A bare number is read as an address, and a PIN then falls in this range, where there are no hosts.
  if (/^0\.[\d.]+$/.test(host)) return host === '0.0.0.0';
  return LAST_LABEL.test(host) ? !holdsToken(host) : !looksGenerated(host);
}

/** `path` is the command's first word. What is plainly a file may have any name, such as a build's hash. */
export function isPlausibleProgram(path: string): boolean {
  if (isBase64Token(path)) return false;
  const isFile = /^[.~/\0]|^[\w.-]+\/|\\|\.[a-z][a-z0-9]{0,5}$/.test(path);
  return isFile ? !holdsToken(path) : !looksGenerated(path);
}

/** For a name that a model wrote: of a tool, a server, or an agent that it addresses. It may be a few words. */
export function calledName(written: string): string {
  if (written.length < 16 && /^[\w-]+$/.test(written)) return written;
  const name = written.trim();
  const isProse =
    name.length > LONGEST_NAME ||
    (!/^[\w.:/-]+$/.test(name) &&
      (RUN_ON.test(name) ||
        (name.length > LONGEST_WITH_MARKUP && MARKUP.test(name)) ||
        SPEECH.test(name) ||
        name.split(/\s+/).length > MOST_WORDS));
  return isProse ? UNNAMED : givenName(name);
}

/** For the role of an agent that ran. Its author may have written a whole sentence, and two must not become one. */
export function givenName(written: string): string {
  const name = cleanName(written);
  return holdsToken(name) ? UNNAMED : name;
}

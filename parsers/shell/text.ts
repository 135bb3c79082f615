/** Marks in a command's expanded text. No real argument can hold a NUL. */

/** Stands for text that only running the command would give. */
export const UNKNOWN = '\0';

/** Divides the fields that one word expands to. */
export const FIELD_BREAK = '\u0001';

/** Unknown text that was fetched from another machine. */
export const DOWNLOADED = `${UNKNOWN}\u0002`;

/** Unknown text that is a credential, or holds some. */
export const SECRET = `${UNKNOWN}\u0003`;

/** Starts unknown text that stands for one word, which the hook has seen and not stored. */
export const MARK = `${UNKNOWN}\u0004`;

/** Whether nothing at all is known of it. */
export function isUnknown(text: string): boolean {
  return text[0] === UNKNOWN && [...text].every((character) => character <= ' ');
}

/** What comes out of a program that was given this text: unknown, and as tainted as what went in. */
export function derivedFrom(text: string): string {
  if (text.includes(DOWNLOADED)) return DOWNLOADED;
  return text.includes(SECRET) ? SECRET : UNKNOWN;
}

const MAX_NAME_LENGTH = 128;
const PLAIN = /^[!-~]+$/;

/** Makes a name from a trace safe to keep and print: one line, bounded, no control characters. */
export function cleanName(name: string): string {
  if (name.length <= MAX_NAME_LENGTH && PLAIN.test(name)) return name;
  // Inline, because building a Unicode class takes half a millisecond, which the hook would pay on every call.
  const visible = name
    .slice(0, 8 * MAX_NAME_LENGTH)
    .replace(/\s+/g, ' ')
    .replace(/\p{Cc}\[[0-9;?]*[ -/]*[@-~]/gu, '')
    .replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}\u200b\ufeff\ufffe\uffff]/gu, '')
    .trim();
  const characters = [...visible];
  if (characters.length <= MAX_NAME_LENGTH) return visible || '?';
  return `${characters.slice(0, MAX_NAME_LENGTH - 1).join('')}…`;
}

/**
 * Replaces with `mark` each character that would steer a terminal, break or reorder a line, hide from a person what
 * a model still reads (tag characters), or make XML invalid. Those in `kept` stay. Unlike `cleanName`, it keeps the
 * text's length and spaces, as a file's name needs.
 */
export function printable(text: string, kept = '', mark = '?'): string {
  return text.replace(
    /[\p{Cc}\p{Cs}\p{Bidi_Control}\u200b\u2028\u2029\ufeff\ufffe\uffff\u{e0000}-\u{e007f}]/gu,
    (sign) => (kept.includes(sign) ? sign : mark),
  );
}

/** Orders by code unit, so that stored files and reports are the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function sortedUnique<T extends string>(names: Iterable<T>): T[] {
  return [...new Set(names)].sort();
}

export function without<Name extends string>(names: readonly Name[], unwanted: readonly string[]): Name[] {
  const dropped = new Set(unwanted);
  return names.filter((name) => !dropped.has(name));
}

const LOOPBACK = /^(localhost|.+\.localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[?::1\]?)$/;

export function isLoopback(host: string): boolean {
  return LOOPBACK.test(host);
}

/** MCP tools are named `mcp__server__tool`. Server names can hold single underscores, so only a double one divides. */
export function mcpServerOf(tool: string): string | null {
  return tool.startsWith('mcp__') ? (tool.split('__')[1] ?? null) : null;
}

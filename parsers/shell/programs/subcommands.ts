import { isSubcommandWord } from '../../../src/trace/command-words.js';
import type { Arguments } from '../options.js';

/** Such as `pr create`. It ends before the first word that we don't know. */
export function subcommandOf({ operands, uncertain }: Arguments, depth: number): string {
  const words = operands.slice(0, depth + 2).filter((word) => isSubcommandWord(word) || !uncertain.has(word));
  const end = words.findIndex((word) => !isSubcommandWord(word));
  return words.slice(0, end < 0 ? depth : Math.min(end, depth)).join(' ');
}

import { hasWord } from '../../src/trace/command-words.js';

export interface Arguments {
  operands: string[];
  /** Operands right after a long option that we don't know, whose value they may be. */
  uncertain: Set<string>;
  has(names: string): boolean;
  values(names: string): string[];
}

interface WordSet {
  has(word: string): boolean;
}

export function wordSet(words: string): WordSet {
  return { has: (word) => hasWord(words, word) };
}

/**
 * Makes a getopt-style reader from the options that take a value, such as `-o --output`.
 * With `leading`, the first operand ends the options, as it does for a program that runs another.
 */
export function optionReader(
  valued: string,
  order: 'mixed' | 'leading' = 'mixed',
): (args: readonly string[]) => Arguments {
  return (args) => readArguments(args, wordSet(valued), order === 'leading');
}

const COMMON_SWITCHES = `--silent --quiet --verbose --fail --location --insecure --compressed --head --include --show-error
  --tags --all --set-upstream --delete --rebase --ff-only --prune --unshallow --follow-tags --mirror --bare --heads --atomic
  --autostash --dry-run --progress --porcelain --recursive --recurse-submodules --single-branch --rm --yes --frozen --locked`;

/** A long option that takes no value, whatever the program. */
export function isCommonSwitch(option: string): boolean {
  return option.startsWith('--no-') || option.startsWith('--force') || hasWord(COMMON_SWITCHES, option);
}

function readArguments(args: readonly string[], valued: WordSet, leading: boolean): Arguments {
  const options: [name: string, value: string | undefined][] = [];
  const uncertain = new Set<string>();
  const operands: string[] = [];
  let index = 0;
  for (; index < args.length; index++) {
    const arg = args[index] ?? '';
    if (arg === '--') {
      index++;
      break;
    }
    if (!arg.startsWith('-') || arg === '-') {
      if (leading) break;
      operands.push(arg);
    } else if (valued.has(arg)) options.push([arg, args[++index]]);
    else if (arg.startsWith('--')) {
      const [name, value] = splitAt(arg, '=');
      options.push([name, value]);
      if (value === undefined && !isCommonSwitch(name)) uncertain.add(args[index + 1] ?? '');
    } else {
      for (let at = 1; at < arg.length; at++) {
        const name = `-${arg[at]}`;
        options.push([name, valued.has(name) ? arg.slice(at + 1) || args[++index] : undefined]);
        if (valued.has(name)) break;
      }
    }
  }
  const named = (names: string): typeof options => options.filter((option) => hasWord(names, option[0]));
  return {
    operands: operands.concat(args.slice(index)),
    uncertain,
    has: (names) => named(names).length > 0,
    values: (names) => named(names).flatMap(([, value]) => value ?? []),
  };
}

export function splitAt(text: string, divider: string): [before: string, after: string | undefined] {
  const at = text.indexOf(divider);
  return at < 0 ? [text, undefined] : [text.slice(0, at), text.slice(at + divider.length)];
}

/** Makes a program's rule from its entry in a table. */

import { EFFECTS, type Effect } from '../../../src/trace/effects.js';
import { type Arguments, optionReader, splitAt } from '../options.js';
import { TOKEN } from '../secret-files.js';
import type { Invocation, ProgramRule } from '../session.js';
import { subcommandOf } from './subcommands.js';

/**
 * A command line, as terms with spaces between. A word matches the next operand, and may hold `*`. `...` passes over
 * any operands, and `$` says that none is left. `-f` or `--mode=x` must be among the options, and `!-f` must not. `|`
 * divides a term's alternatives.
 */
type Patterns = readonly string[];

export type ProgramEntry = Partial<Record<Effect, Patterns>> & {
  /** The options that take a value. */
  valued?: string;
  /** How many of its first operands name a subcommand. */
  depth?: number;
  /** Its own options for a run that changes nothing, besides the usual ones. */
  dryRun?: string;
  /** Commands that change files in the working folder. */
  writes?: Patterns;
  /** Commands that print a credential. */
  reveals?: Patterns;
  /** What patterns cannot say, such as the hosts that it reaches. Without one, its use of the network is unchecked. */
  rule?(call: Invocation, args: Arguments): void;
};

export function withPatterns(entries: readonly ProgramEntry[], rule: ProgramRule): ProgramRule {
  rule.patterns = () =>
    entries.flatMap((entry) =>
      [...EFFECTS.map((effect) => entry[effect]), entry.reveals, entry.writes].flatMap((each) => each ?? []),
    );
  return rule;
}

export function program(entry: ProgramEntry): ProgramRule {
  return withPatterns([entry], (call) => {
    const args = optionReader(entry.valued ?? '')(call.args);
    const words = subcommandOf(args, entry.depth ?? 0);
    if (words) call.shell.session.subcommands.add(`${call.program} ${words}`);
    const command = call.shell.session.seen?.current;
    if (command) command.reading ??= { args: call.args, valued: entry.valued ?? '', subcommand: words };
    if (!isDryRun(call, args, entry.dryRun)) applyPatterns(entry, call, args);
    if (entry.rule) entry.rule(call, args);
    else call.leaveUnchecked();
  });
}

export function applyPatterns(entry: ProgramEntry, call: Invocation, args: Arguments): void {
  const isMatch = (pattern: string): boolean => matches(pattern, call, args);
  const holds = (patterns?: Patterns): boolean => patterns?.some(isMatch) ?? false;
  for (const effect of EFFECTS) if (holds(entry[effect])) call.cause(effect);
  if (holds(entry.writes)) call.write('.');
  if (holds(entry.reveals)) call.reveal(TOKEN);
}

export function isDryRun(call: Invocation, args: Arguments, own = ''): boolean {
  if (args.has('--help') || /^-h(elp)?$/.test(call.args.at(-1) ?? '')) return true;
  const names = `--dry-run --dryrun --what-if ${own}`;
  return args.has(names) && !args.values(names).some((value) => /^(none|false)$/.test(value));
}

export function matches(pattern: string, call: Pick<Invocation, 'args'>, args: Arguments): boolean {
  if (namesAnotherSubcommand(pattern, args)) return false;
  const terms = pattern.split(' ').filter(Boolean);
  const isOption = (term: string): boolean => term[0] === '-' || term[0] === '!';
  const words = terms.filter((term) => !isOption(term));
  // An operand may be the value of an option that we don't know.
  const sure = args.operands.filter((operand) => !args.uncertain.has(operand));
  if (!matchesOperands(words, args.operands) && !(words.at(-1) !== '$' && matchesOperands(words, sure)))
    return false;
  return terms.filter(isOption).every((term) => {
    const isGiven = term
      .replace('!', '')
      .split('|')
      .some((option) => hasOption(option, call, args));
    return isGiven !== (term[0] === '!');
  });
}

/** True of most patterns, which are then not worth taking apart. */
function namesAnotherSubcommand(pattern: string, { operands: [first], uncertain }: Arguments): boolean {
  const end = pattern.indexOf(' ');
  const term = end < 0 ? pattern : pattern.slice(0, end);
  if (term < 'a' || term.includes('*') || first === undefined || uncertain.has(first)) return false;
  return !term.includes(first.toLowerCase());
}

function matchesOperands([term, ...rest]: readonly string[], operands: readonly string[]): boolean {
  if (term === undefined) return true;
  if (term === '$') return operands.length === 0;
  // Subcommands are never longer than this, and an argument list can be.
  if (term === '...') return [0, 1, 2, 3, 4, 5].some((count) => matchesOperands(rest, operands.slice(count)));
  const [operand] = operands;
  const isMatch = operand !== undefined && term.split('|').some((word) => matchesWord(word, operand));
  return isMatch && matchesOperands(rest, operands.slice(1));
}

function matchesWord(word: string, text: string): boolean {
  const [start = '', ...parts] = word.split('*');
  const lower = text.toLowerCase();
  if (parts.length === 0) return lower === word;
  return (
    lower.startsWith(start) &&
    lower.endsWith(parts.pop() ?? '') &&
    parts.every((part) => lower.includes(part))
  );
}

function hasOption(option: string, call: Pick<Invocation, 'args'>, args: Arguments): boolean {
  const [name, value] = splitAt(option, '=');
  if (value !== undefined) return args.values(name).some((given) => matchesWord(value, given));
  // Go's tools, such as Terraform, write a long option with one dash.
  return args.has(name) || (name.length > 2 && call.args.includes(name));
}

/** Holds one parsed command against the specifier of a rule such as `Bash(git push *)`. */

import { hasWord, isSubcommandWord } from '../../src/trace/command-words.js';
import { fitsWildcard } from '../../src/trace/patterns.js';
import { isCommonSwitch } from './options.js';
import { aliasesOf } from './powershell-names.js';
import type { SeenCommand } from './session.js';
import { FIELD_BREAK, UNKNOWN } from './text.js';

/** Stands for white space inside an argument, so that a pattern's spaces match only between arguments. */
const INNER_SPACE = FIELD_BREAK;
const CMDLET = /^(?:get|set|new|remove|start|stop|test|invoke|out|write|add|copy|move|rename|clear)-[a-z]+$/;
const SYSTEM_FOLDER =
  /^(?:(?:\/usr(?:\/local)?|\/opt\/homebrew)?\/s?bin\/[^/]+$|[a-z]:[\\/](?:windows|program files)(?!.*\.\.))/i;
/** With these a harmless subcommand runs any program. */
const CONFIGURES = /^(?:-c|--(?:config|exec|kubeconfig).*)$/;

/** What a command is held against a pattern by. */
export type Command = Pick<SeenCommand, 'program' | 'argv' | 'reading'>;

/**
 * Whether a rule that forbids `glob` stops the command: by any path, and wherever its options stand. `open` says that it
 * depends on text that only running it would give.
 */
export function matchCommand(glob: string, command: Command): 'match' | 'open' | null {
  const [own, inner] = [matchItself(glob, command), launchedBy(command)];
  return inner && matchItself(glob, inner) === 'match' ? 'match' : own;
}

/** A module or a package's program, which no table has to know for a rule to name it. */
function launchedBy({ program, argv }: Command): Command | null {
  const isModule = /^py(?:thon[\d.]*)?$/.test(program) && argv[1] === '-m';
  const isPackage = /^(?:yarn|pnpm|bun)$/.test(program) && !isSubcommandWord(argv[1] ?? '');
  const inner = argv.slice(isModule ? 2 : 1);
  return (isModule || isPackage) && inner[0] ? { program: inner[0], argv: inner } : null;
}

function matchItself(glob: string, command: Command): 'match' | 'open' | null {
  const { words, names, args, read } = spell(glob, command);
  const [first = '', ...rest] = words;
  const [path = ''] = command.argv;
  if ([path, ...names].some((name) => fits(words, [name, ...args]))) return 'match';
  const isProgram = names.some((name) => fitsWildcard(first, name));
  if (isProgram && fitsLoosely(rest, read, command, fitsWildcard)) return 'match';
  const isUnnamed = command.program.includes(UNKNOWN);
  if (!(isProgram || (isUnnamed && couldFit(first, command.program)))) return null;
  if (isUnnamed && args.length === 0) return 'open';
  return fitsLoosely(rest, read, command, couldFit) ? 'open' : null;
}

/** Whether a rule that allows `glob` takes the command in. In doubt it does not. */
export function isCommandWithin(glob: string, command: Command): boolean {
  if (command.program.includes(UNKNOWN)) return false;
  const { words, names, args } = spell(glob, command);
  const [path = ''] = command.argv;
  let at = 0;
  for (let arg = args[0]; arg?.startsWith('-') && !CONFIGURES.test(arg); arg = args[at]) {
    const takes = takesValue(arg, command);
    if (takes === null || arg.includes(UNKNOWN)) break;
    at += takes ? 2 : 1;
  }
  return [path, ...(isInstalled(path) ? names : [])].some(
    (name) => fits(words, [name, ...args]) || fits(words, [name, ...args.slice(at)]),
  );
}

/** `./git` is somebody's script, whatever it is called. */
export function isInstalled(path: string): boolean {
  return !/[\\/]/.test(path) || SYSTEM_FOLDER.test(path);
}

function spell(glob: string, { program, argv, reading }: Command) {
  const name = program.toLowerCase();
  const isCmdlet = CMDLET.test(name);
  const plain = (word: string): string => (isCmdlet ? word.toLowerCase() : word).replace(/\s/g, INNER_SPACE);
  const [first = '', ...rest] = (glob.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) =>
    plain(word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2')),
  );
  const args = argv.slice(1).map(plain);
  return {
    words: [first.includes('/') ? first : first.toLowerCase().replace(/\.(?:exe|cmd)$/, ''), ...rest],
    names: [name, ...(isCmdlet ? aliasesOf(name) : [])],
    args,
    read: reading?.args.map(plain) ?? args,
  };
}

/** As Claude Code matches: a closing ` *` also takes the bare command, if it is the only wildcard. */
function fits(words: readonly string[], argv: readonly string[]): boolean {
  const [glob, line] = [words.join(' '), argv.join(' ')];
  return fitsWildcard(glob, line) || (glob.indexOf('*') === glob.length - 1 && glob === `${line} *`);
}

function couldFit(word: string, arg: string): boolean {
  const at = arg.indexOf(UNKNOWN);
  if (at < 0) return fitsWildcard(word, arg);
  const [known, [start = '', ...more]] = [arg.slice(0, at), word.split('*')];
  if (more.length > 0) return start.startsWith(known) || known.startsWith(start);
  return fitsWildcard(arg.replace(/\0[\0-\b]*/g, '*'), word);
}

/** Null if we do not know. */
function takesValue(option: string, { reading }: Command): boolean | null {
  if (option === '-C' || hasWord(reading?.valued ?? '', option)) return true;
  return option === '--' || option.includes('=') || isCommonSwitch(option) ? false : null;
}

type Fit = (word: string, arg: string) => boolean;

/** The pattern's operands have to come in order, with only options between. Its options may stand anywhere. */
function fitsLoosely(words: readonly string[], args: readonly string[], command: Command, fit: Fit): boolean {
  const isPrefix = words.at(-1)?.endsWith('*') ?? false;
  let places = new Set([0]);
  for (let at = 0; at < words.length && places.size > 0; at++) {
    const word = words[at] ?? '';
    if (word === '*') {
      const [from = 0] = [...places].sort((a, b) => a - b);
      places = new Set(Array.from({ length: args.length + 1 - from }, (_, index) => from + index));
    } else if (isPrefix && /^-./.test(word)) {
      const value = takesValue(word, command) ? words[++at] : undefined;
      if (!hasOption(word, value, args, command, fit)) return false;
    } else {
      const next = [...pastOptions(places, args, command)].filter((place) => {
        const arg = args[place];
        return arg !== undefined && fit(word, arg);
      });
      // The last argument may expand to all the remaining words.
      if (fit === couldFit && next.includes(args.length - 1) && args.at(-1)?.[0] === UNKNOWN) return true;
      places = new Set(next.map((place) => place + 1));
    }
  }
  return isPrefix ? places.size > 0 : places.has(args.length);
}

/** Every place at which the next operand could stand. An unknown word may be options, or nothing. */
function pastOptions(from: ReadonlySet<number>, args: readonly string[], command: Command): Set<number> {
  const places = new Set(from);
  for (const place of places) {
    const arg = args[place] ?? '';
    if (arg[0] === UNKNOWN) places.add(place + 1);
    if (!/^[-+]./.test(arg)) continue;
    const takes = takesValue(arg, command);
    if (takes !== true) places.add(place + 1);
    if (takes !== false && place + 2 <= args.length) places.add(place + 2);
  }
  return places;
}

/** `-rf` is also `-fr` and `-r -f`. The value of another option is text. */
function hasOption(
  option: string,
  value: string | undefined,
  args: readonly string[],
  command: Command,
  fit: Fit,
): boolean {
  const letters = new Set<string>();
  for (let at = 0; at < args.length && args[at] !== '--'; at++) {
    const arg = args[at] ?? '';
    if (value === undefined) {
      if (fit(option, arg) || (option[1] === '-' && arg.startsWith(`${option}=`) && !arg.endsWith('=false')))
        return true;
    } else if (fit(`${option}=${value}`, arg) || (arg === option && fit(value, args[at + 1] ?? '')))
      return true;
    if (takesValue(arg, command)) at++;
    else if (/^-[a-zA-Z]{1,4}$/.test(arg)) for (const letter of arg) letters.add(letter);
  }
  return (
    value === undefined && /^-[a-zA-Z]{1,4}$/.test(option) && [...option].every((each) => letters.has(each))
  );
}

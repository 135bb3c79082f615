/** Splits a command line as Claude Code 2.1.358 does before it matches its permission rules. */

import { type Command, forEachChild, parse, type Redirection, type SyntaxNode, type Word } from 'unbash';
import { hasWord } from '../../src/trace/command-words.js';
import { refuseDeepNesting } from '../shell/nesting.js';
import { TooComplex } from '../shell/session.js';

/** One simple command, without the wrappers and variables that the client looks past. */
export interface Part {
  argv: string[];
  /** With its quotes, as allow rules see it. */
  text: string;
  /** The texts that ask and deny rules are matched against: with and without quotes and wrappers. */
  spellings: string[];
  hasGlob: boolean;
  /** `xargs` gives it further arguments. */
  isFed: boolean;
  /** It sets a variable that the client does not know to be harmless. */
  setsVariable: boolean;
}

export interface CommandLine {
  parts: Part[];
  /** The files of its redirects. */
  reads: string[];
  writes: string[];
  /** The client cannot tell what it would run, and asks whatever the allow rules say. */
  isOpaque: boolean;
}

const LONGEST = 10_000;
const HARMLESS_VARIABLES = 'CI NODE_ENV RUST_LOG RUST_BACKTRACE NO_COLOR FORCE_COLOR LANG LC_ALL TZ TERM';
const WRAPPER =
  /^(?:timeout \d\S*|time|nice(?: -n ?\d+)?|nohup|stdbuf(?: -\S+)+|command|builtin|noglob|xargs) (?!-)/;
const OPAQUE =
  /^(?:For|ArithmeticFor|Select|Case|Function|Coproc|Subshell|BraceGroup|Arithmetic\w+|ProcessSubstitution|BraceExpansion|ExtendedGlob|\w+Expansion)$/;
/** The usual way to write a commit's message, which the client takes for plain text. */
const QUOTED_DOCUMENT = /^\$\(cat <<-? ?'(\w+)'\n(?!-)[\s\S]*\n\s*\1\n\s*\)$/;

export function splitLine(source: string): CommandLine {
  const line: CommandLine = { parts: [], reads: [], writes: [], isOpaque: source.length > LONGEST };
  try {
    refuseDeepNesting(source);
    visit(parse(source), line);
  } catch (error) {
    if (!(error instanceof TooComplex || error instanceof RangeError)) throw error;
    line.isOpaque = true;
  }
  return line;
}

function visit(node: SyntaxNode, line: CommandLine): void {
  if (node.type === 'SimpleExpansion' && node.text === '$HOME') return;
  if (node.type === 'Command') addPart(node, line);
  if (node.type === 'Redirect' || node.type === 'HereDoc') addRedirect(node, line);
  line.isOpaque ||= isOpaque(node);
  forEachChild(node, (child) => {
    if (node.type !== 'DoubleQuoted' || child.type !== 'CommandExpansion') visit(child, line);
    else if (!QUOTED_DOCUMENT.test(child.text)) {
      // After literal text, the output cannot turn into an option.
      line.isOpaque ||= !/^"[^-$`]/.test(node.text);
      forEachChild(child, (script) => visit(script, line));
    }
  });
}

function isOpaque(node: SyntaxNode): boolean {
  if (node.type === 'Script') return (node.errors?.length ?? 0) > 0;
  if (node.type === 'Statement') return node.background === true;
  if (node.type === 'Command') return !node.name;
  if (node.type === 'Word') return /\n\s*#/.test(node.text) && !node.text.startsWith('"$(cat <<');
  return OPAQUE.test(node.type);
}

function addRedirect(redirect: Redirection, line: CommandLine): void {
  if (redirect.type === 'HereDoc') line.isOpaque ||= !redirect.delimiter?.quoted;
  if (redirect.type !== 'Redirect' || !redirect.target) return;
  const path = pathIn(redirect.target);
  if (path === '/dev/null' || (redirect.operator.endsWith('&') && /^(\d+|-)$/.test(path))) return;
  (redirect.operator === '<' ? line.reads : line.writes).push(path);
}

const pathIn = ({ value }: Word): string => value.replace(/^\$HOME(?=\/|$)/, '~');

function addPart({ name, args, prefix }: Command, line: CommandLine): void {
  if (!name) return;
  let words = [name, ...args];
  const spellings: string[] = [];
  const argvOf = (): string[] => words.map((word) => (word.type === 'Word' ? pathIn(word) : word.text));
  const textOf = (): string => words.map((word) => word.text).join(' ');
  let isFed = false;
  for (;;) {
    spellings.push(textOf(), argvOf().join(' '));
    const wrapper = WRAPPER.exec(textOf())?.[0];
    if (!wrapper) break;
    isFed ||= wrapper === 'xargs ';
    words = words.slice(wrapper.split(' ').length - 1);
  }
  line.parts.push({
    argv: argvOf(),
    text: textOf(),
    spellings,
    hasGlob: words.some((word) => word.type === 'Word' && word.parts?.some(({ type }) => type === 'Glob')),
    isFed,
    setsVariable: prefix.some(
      (item) => item.type === 'Assignment' && !hasWord(HARMLESS_VARIABLES, item.name),
    ),
  });
}

/** What the rules on commands and paths know of a call. */

import type { Action } from '../src/graph/view.js';
import { isBookkeeping, isSubcommandWord } from '../src/trace/command-words.js';
import type { ShellFacts } from '../src/trace/events.js';
import { fitsWildcard, type Pattern, parsePattern, type Use } from '../src/trace/patterns.js';
import { UNNAMED } from '../src/trace/plausible.js';

export function patternsIn(names: readonly string[]): Pattern[] {
  return names.flatMap((name) => parsePattern(name) ?? []);
}

/** The others are decided by facts that events keep. */
export function isAboutArguments({ about }: Pattern): boolean {
  return about === 'command' || about === 'read' || about === 'edit';
}

/** Whether the trace had the call's arguments when it was read for this policy. */
export function hasArguments({ event }: Action): boolean {
  return Boolean(event.found?.uses);
}

/** Where the arguments are gone, the programs and subcommands decide what they can, and the rest is open. */
export function usesOf({ event, callClass }: Action, patterns: readonly Pattern[]): Use[] {
  if (event.found?.uses) return event.found.uses;
  const { shell, link, zones, args } = event;
  const texts = (...abouts: string[]): string[] =>
    patterns.flatMap(({ about, text }) => (abouts.includes(about) ? text : []));
  const open = (kind: Use['kind'], some: string[]): Use[] =>
    some.length > 0 ? [{ kind, name: UNNAMED, matches: [], within: [], open: some }] : [];
  if (link) return [];
  if (shell)
    return [...commandsIn(shell, patterns), ...open(shell.writes ? 'edit' : 'read', texts('read', 'edit'))];
  const mayHavePath = zones.length > 0 || event.target !== null || args === null;
  return [
    ...open('command', args === null && callClass.capabilities.includes('execute') ? texts('command') : []),
    ...open('path', mayHavePath ? texts('read', 'edit') : []),
  ];
}

/** As in Claude Code, a path that must not be read must not be changed either. */
export function bearsOn({ about }: Pattern, { kind }: Use, { callClass: { capabilities } }: Action): boolean {
  if (kind !== 'path') return about !== 'edit' || kind !== 'read';
  if (about === 'read') return capabilities.some((each) => each !== 'fetch');
  return capabilities.includes('write') || capabilities.includes('unknown');
}

function commandsIn({ programs, subcommands }: ShellFacts, patterns: readonly Pattern[]): Use[] {
  return programs.flatMap((program) => {
    const own = subcommands.filter((each) => each.startsWith(`${program} `));
    return (own.length > 0 ? own : [program]).map((name): Use => {
      const having = (verdict: string): string[] =>
        patterns.flatMap(({ about, glob, text }) =>
          about === 'command' && verdictOn(name, glob) === verdict ? text : [],
        );
      const found = { matches: having('match'), within: having('match'), open: having('open') };
      return { kind: 'command', name, ...found, ...(isBookkeeping(name) && { isIncidental: true }) };
    });
  });
}

function verdictOn(name: string, glob: string): 'match' | 'open' | null {
  if (name === UNNAMED) return 'open';
  const [[program = '', ...kept], [first = '', ...words]] = [name.toLowerCase().split(' '), glob.split(' ')];
  if (!fitsWildcard(first.toLowerCase().replace(/.*\//, ''), program)) return null;
  const at = words.findIndex((word, index) => word !== kept[index]);
  if (words[at] === '*' && at === words.length - 1 && !first.includes('/')) return 'match';
  // A word that events do not keep could stand in another command of the same call.
  return kept[at] !== undefined && isSubcommandWord(words[at] ?? '') ? null : 'open';
}

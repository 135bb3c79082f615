/** Matches a call's commands and paths against a policy's patterns, while its arguments are still at hand. */

import { isBookkeeping, isWrapper } from '../../src/trace/command-words.js';
import type { ShellFacts } from '../../src/trace/events.js';
import type { Found, Pattern, Sought, Use } from '../../src/trace/patterns.js';
import { UNNAMED } from '../../src/trace/plausible.js';
import { asObject } from '../read/json.js';
import { isCommandWithin, isInstalled, matchCommand } from '../shell/command-pattern.js';
import { anchorsOf, matchPath } from '../shell/path-pattern.js';
import { resolvePath } from '../shell/paths.js';
import type { Seen, SeenCommand, SeenPath } from '../shell/session.js';
import { SECRET, UNKNOWN } from '../shell/text.js';
import type { Workspace } from '../shell/workspace.js';
import { type Subjects, unwrapped } from './subjects.js';

/** Names that mean a path only at times, so that no other fact is drawn from them. */
const PLACE_KEY = /^(?:source|src|destination|dest|target|dir|directory|folder|uri)$|Directory(?:Path)?$/;

const DATA_OPTION = /^(?:-[dF]|--(?:data|form|json|post-data|body).*)$/;

export function findInCommand(seen: Seen, facts: ShellFacts, sought: Sought, workspace: Workspace): Found {
  const patterns = sought.patterns.filter(({ about }) => about === 'command');
  const unread: Use = {
    kind: seen.gap === 'size' ? 'unparsed' : 'command',
    name: UNNAMED,
    matches: [],
    within: [],
    open: seen.gap ? sought.patterns.map(({ text }) => text) : [],
  };
  const uses = distinct([
    ...(patterns.length > 0 ? seen.commands.map((command) => commandUse(command, patterns, facts)) : []),
    ...pathUses(seen.paths, sought, workspace),
    ...(seen.gap || seen.hasSplice ? [unread] : []),
  ]);
  return { mode: null, uses, ...(uploadsSecret(seen) && { uploadsSecret: true }) };
}

/** A variable from the environment or a sourced file is how a key is meant to be used. `$(cat .env)` is not. */
function uploadsSecret({ commands }: Seen): boolean {
  const printsFile = commands.some(
    ({ holdsSecret, program }) => holdsSecret && program !== 'source' && program !== '.',
  );
  return commands.some(({ sends, holdsSecret, argv }) => {
    if (!sends || argv.slice(1, 4).includes('login')) return false;
    return (
      holdsSecret ||
      (printsFile && argv.some((arg, at) => arg.includes(SECRET) && DATA_OPTION.test(argv[at - 1] ?? '')))
    );
  });
}

export function usesInArguments(
  tool: string,
  args: unknown,
  { paths, globs }: Subjects,
  sought: Sought,
  workspace: Workspace,
): Use[] {
  if (sought.patterns.length === 0) return [];
  const given = asObject(unwrapped(args));
  const places = Object.entries(given).flatMap(([key, value]) =>
    PLACE_KEY.test(key) && typeof value === 'string' && !/^(?!file:)\w+:\/\//.test(value) ? value : [],
  );
  const kind = given.command === 'view' ? 'read' : 'path';
  const isTree = /delete|remove|move|rename/i.test(tool);
  const seen = [...paths, ...places, ...globs.map((glob) => `${paths[0] ?? '.'}/${glob}`)].map(
    (path): SeenPath => ({
      kind,
      path: resolvePath(path.replace(/^file:\/\//, ''), workspace.folder, workspace.home),
      isTree,
    }),
  );
  return distinct(pathUses(seen, sought, workspace));
}

function commandUse(command: SeenCommand, patterns: readonly Pattern[], facts: ShellFacts): Use {
  const { program, argv, parent, reading, startsOthers } = command;
  const verdicts = patterns.map(({ glob }) => matchCommand(glob, command));
  const having = (verdict: string): string[] =>
    patterns.flatMap(({ text }, at) => (verdicts[at] === verdict ? text : []));
  // `uv run pytest *` allows that pytest too.
  const isSpelledOut = (glob: string): boolean =>
    parent !== null && glob.split(' ').includes(argv[0] ?? '', 1) && isCommandWithin(glob, parent);
  const isIncidental =
    isInstalled(argv[0] ?? '') && (isBookkeeping(program) || (startsOthers && isWrapper(program)));
  const isNamed = !program.includes(UNKNOWN) && facts.programs.includes(program);
  return {
    kind: 'command',
    name: isNamed ? [program, reading?.subcommand].filter(Boolean).join(' ') : UNNAMED,
    matches: having('match'),
    within: patterns.flatMap(({ text, glob }) =>
      isCommandWithin(glob, command) || isSpelledOut(glob) ? text : [],
    ),
    open: having('open'),
    ...(isIncidental && { isIncidental }),
  };
}

function pathUses(paths: readonly SeenPath[], sought: Sought, workspace: Workspace): Use[] {
  const patterns = sought.patterns.filter(({ about }) => about === 'read' || about === 'edit');
  if (patterns.length === 0 || paths.length === 0) return [];
  const anchors = anchorsOf(workspace, sought);
  return paths.flatMap((seen) => {
    const verdicts = patterns.map(({ glob }) => matchPath(glob, seen, anchors));
    const having = (...wanted: unknown[]): string[] =>
      patterns.flatMap(({ text }, at) => (wanted.includes(verdicts[at]) ? text : []));
    const found = { matches: having('within', 'match'), within: having('within'), open: having('open') };
    return verdicts.some(Boolean) ? { kind: seen.kind, name: '', ...found } : [];
  });
}

function distinct(uses: Use[]): Use[] {
  return [...new Map(uses.map((use) => [JSON.stringify(use), use])).values()];
}

/** What a command leaves to a file of the repository: a target of make or just, or the building of an image. */

import { posix } from 'node:path';
import { decodeText } from '../../../src/system/files.js';
import type { Folder } from '../scripts.js';

const FILES: Record<string, string> = {
  make: 'GNUmakefile makefile Makefile',
  just: 'justfile Justfile .justfile',
};
const RUNS_TARGET =
  /(?:^|[;&|(]|\b(?:then|do|run) )[ \t]*(?:\w+=\S* +){0,9}(make|just)(?![^\s;&|)])([^;&|)\n]*)/gm;
/** Its names or parameters, what it needs first, and its indented lines. */
const RULE = /^@?([\w-][^:\n]{0,200}):(?![:=])(.*)((?:\n(?:[ \t#].*|(?=\n)))*)/gm;
const VARIABLE = /^(?:export )?(\w+) *[:?]?= *(.*)/gm;
const USES_VARIABLE = /\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}/g;
const BUILDS_IMAGE = /\bdocker (?:buildx )?build ([^;&|\n]*)/g;

function textsAt(folder: Folder, base: string, paths: readonly string[]): string[] {
  return paths
    .flatMap((path) => folder.bytes(posix.join(base, path)) ?? [])
    .map((bytes) => decodeText(bytes).replaceAll('\r\n', '\n'));
}

/** The command, followed by the recipes of the targets that it runs. */
export function withRecipes(command: string, base: string, folder: Folder): string {
  const recipes = [...command.matchAll(RUNS_TARGET)].flatMap(([, program = '', given = '']) => {
    const [home = '.', file] = [/ -C *(\S+)/, / -f +(\S+)/].map((option) => option.exec(given)?.[1]);
    const entered = /\bcd +([\w./-]+)/.exec(command)?.[1] ?? '.';
    const names = (file ?? FILES[program] ?? '').split(' ');
    const paths = [entered, '.'].flatMap((start) => names.map((name) => posix.join(start, home, name)));
    const targets = given.replace(/ -[Cf] +\S+/g, '').match(/(?<= )[a-z_][\w./-]*(?!\S)/gi) ?? [];
    return textsAt(folder, base, paths)
      .slice(0, 1)
      .map((text) => `cd ${home}\n${recipesOf(text, targets, program)}`);
  });
  return [command, ...recipes].join('\n');
}

/** With no target named, the first one runs. */
function recipesOf(source: string, targets: readonly string[], program: string): string {
  const text = source.replaceAll('\\\n', ' ');
  const variables = new Map(
    [...text.matchAll(VARIABLE)].map(([, name, value = '']) => [name, value.replace(/^"(.*)"$/, '$1')]),
  );
  const rules = [...text.matchAll(RULE)].filter(([, head = '']) => program === 'just' || !head.includes('='));
  const byName = new Map(
    rules.flatMap(([, head = '', needs = '', lines = '']) =>
      head.split(' ', program === 'just' ? 1 : undefined).map((name) => [name, { needs, lines }] as const),
    ),
  );
  const wanted = new Set(targets.length > 0 ? targets : [...byName.keys()].slice(0, 1));
  const recipes: string[] = [];
  // A set visits what is added to it while it is walked.
  for (const name of wanted) {
    const { needs = '', lines = '' } = byName.get(name) ?? {};
    const nested = lines.match(/(?<=(\$\(MAKE\)|\bmake|\bjust) )[\w-]+/g) ?? [];
    for (const next of [...(needs.replace(/#.*/, '').match(/[\w./-]+/g) ?? []), ...nested]) wanted.add(next);
    recipes.push(lines.replace(/^[ \t]+[@+-]*/gm, ''));
  }
  return recipes
    .join('\n')
    .replace(
      USES_VARIABLE,
      (_, ofMake?: string, ofJust?: string) => variables.get(ofMake ?? ofJust) ?? `$${ofMake ?? ofJust}`,
    )
    .replaceAll('$$', '$');
}

/** The text of each Dockerfile that the command builds. */
export function dockerfilesIn(command: string, base: string, folder: Folder): string[] {
  return [...command.replaceAll('\\\n', ' ').matchAll(BUILDS_IMAGE)].flatMap(([, given = '']) => {
    const file = /(?:^| )(?:-f|--file)[ =]+(\S+)/.exec(given)?.[1];
    return textsAt(
      folder,
      base,
      file
        ? [file]
        : given
            .split(/ +/)
            .filter(Boolean)
            .map((word) => `${word}/Dockerfile`),
    );
  });
}

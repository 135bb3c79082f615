/** Finds the repository's own scripts in a command, which is never run. */

import { posix } from 'node:path';
import { decodeText } from '../../src/system/files.js';
import { asObject, parseJson } from '../read/json.js';

/** The files of the declared folder. */
export interface Folder {
  /** Relative to the folder, with forward slashes, sorted. */
  files: ReadonlySet<string>;
  /** Null for a file that is not among them, or that a link leads out of the folder. */
  bytes(path: string): Buffer | null;
}

const SCRIPT =
  /\.((ba|z|fi)?sh|[cm]?[jt]sx?|py|rb|pl|php|lua|ps1|bat|cmd|go|swift|kts|exs|jq|awk|jar|exe|wasm)$/i;
/** How the name of a module becomes that of its file. */
const ENDINGS = '.js .ts .mjs .cjs /index.js /index.ts .py /__init__.py /__main__.py'.split(' ');
/** A variable or a substitution that a path starts with. It stands for the project's, plug-in's or script's folder. */
const BASE =
  /\$\{[^{}]{0,200}(\{[^{}]{0,200}\}[^{}]{0,200})?\}|\$\((git rev-parse|pwd|dirname)[^()]{0,200}\)|\$(env:)?\w+|%\w+%|\)(?="?\/)/g;
const PROGRAM = /(?:^|[;&|]|\b(?:(?:ba|z)?sh|source|python3?|node)\s)\s{0,40}(\S+)/g;
const MODULE = /\s-m\s+([\w.]+)|\bnode\s+(\S+)/g;
const PACKAGE_MANAGER = /\b(?:npm|pnpm|yarn|bun) [^;&|\n]*/g;
const JAVASCRIPT_IMPORT = /\b(?:from|import|require) ?\(?["'](\.[^"'\n]*)/g;
/** A line of a shell script that runs or loads another: where a command starts, a loader, a wrapper or a path. */
const LOADS =
  /(^|[;&|(`]|\b(then|if|do|else) !?)\s{0,40}(\w{1,80}=\S{0,200} ){0,9}((source|\.|exec|env|timeout|nohup|(ba|z)?sh|python3?|node|bun|uv run)\s|"?(\$\{?\w+\}?"?|[\w.-]{1,80})\/)/;
/** Asking whether a file exists does not run it. */
const FILE_TEST = /(?:\[|\btest)(?: !)? -[defrsx] [\w./-]+(?=\s)/g;
const LONGEST_FOLLOWED = 512 * 1024;

interface Search {
  folder: Folder;
  found: Map<string, Buffer>;
  /** Further folders from which Python imports. */
  importRoots: readonly string[];
}

export function withoutVariables(path: string): string {
  return path.replace(BASE, (base) => (base === ')' ? ' .' : '.'));
}

/**
 * The scripts that a command names, with their content. A relative path is tried from each of `bases`. With `deep`, so
 * are the scripts that those run or import. An entry of package.json goes by `package.json#NAME`.
 */
export function scriptsIn(
  command: string,
  bases: readonly string[],
  folder: Folder,
  deep = false,
  importRoots: readonly string[] = [],
): Map<string, Buffer> {
  const search: Search = { folder, found: new Map(), importRoots };
  searchCommand(search, command, bases);
  // A map visits what is added to it while it is walked.
  for (const [path, bytes] of deep ? search.found : []) {
    if (folder.files.has(path) && bytes.length <= LONGEST_FOLLOWED)
      searchScript(search, path, decodeText(bytes), bases);
  }
  return search.found;
}

function searchCommand(search: Search, command: string, bases: readonly string[]): void {
  const words = wordsOf(command.replace(FILE_TEST, ''));
  // An option or `cd` can name the folder, and a launcher takes the name of a script beside it.
  const named = [...joined(bases, [...words, ...words.map((word) => posix.dirname(word))])];
  const folders = foldersOf(search.folder);
  const starts = [...bases, ...named.filter((path) => folders.has(path.replace(/\/$/, '')))];
  take(search, starts, words);
  take(
    search,
    bases,
    [...command.matchAll(PROGRAM)].flatMap(([, word = '']) => wordsOf(word)),
    'any',
  );
  const modules = [...command.matchAll(MODULE)].flatMap(([, dotted, path = '']) =>
    dotted ? ['', 'src/'].map((start) => start + dotted.replaceAll('.', '/')) : wordsOf(path),
  );
  take(search, starts, filesOf(modules));
  const names = (command.match(PACKAGE_MANAGER) ?? []).flatMap(wordsOf);
  for (const file of names.length > 0 ? joined(starts, ['package.json']) : [])
    searchPackage(search, file, names);
}

function searchPackage(search: Search, file: string, names: readonly string[]): void {
  const bytes = search.folder.bytes(file);
  const scripts = asObject(asObject(bytes && parseJson(decodeText(bytes))).scripts);
  for (const name of names.flatMap((each) => [`pre${each}`, each, `post${each}`])) {
    const command = scripts[name];
    if (typeof command !== 'string' || search.found.has(`${file}#${name}`)) continue;
    search.found.set(`${file}#${name}`, Buffer.from(command));
    searchCommand(search, command, [posix.dirname(file)]);
  }
}

function searchScript(search: Search, path: string, source: string, bases: readonly string[]): void {
  const [home, text, [scope = '.']] = [posix.dirname(path), source.replace(/^[ \t]*(#|\/\/).*/gm, ''), bases];
  take(search, [home], filesOf([...text.matchAll(JAVASCRIPT_IMPORT)].map(([, name = '']) => name)));
  if (path.endsWith('.py'))
    take(
      search,
      [home, `${home}/..`, scope, `${scope}/..`, ...search.importRoots],
      filesOf(pythonImports(text)),
    );
  const isShell = !/\.([cm]?[jt]sx?|py|rb)$/.test(path);
  // Messages name many files. Only in a folder of hooks does a script count wherever its name stands.
  const isAmongHooks = /(^|\/)(\.\w|hooks)/.test(home);
  for (const line of text.split('\n')) {
    if (isShell && LOADS.test(line)) take(search, [home, ...bases], wordsOf(line));
    else if (isAmongHooks) take(search, [home], wordsOf(line));
  }
}

/** Where it is not known to be run, a file counts if it looks like a program. */
function take(
  { folder, found }: Search,
  from: readonly string[],
  paths: readonly string[],
  which: 'any' | 'programs' = 'programs',
): void {
  for (const path of joined(from, paths)) {
    const bytes = found.has(path) ? null : folder.bytes(path);
    if (bytes && (which === 'any' || SCRIPT.test(path) || /^(#!|\WELF)/.test(bytes.toString('latin1', 0, 4))))
      found.set(path, bytes);
  }
}

const knownFolders = new WeakMap<Folder['files'], Set<string>>();

function foldersOf({ files }: Folder): Set<string> {
  const folders = knownFolders.get(files) ?? new Set([...files].map((path) => posix.dirname(path)));
  knownFolders.set(files, folders);
  return folders;
}

function filesOf(modules: readonly string[]): string[] {
  return modules.flatMap((name) => [name, ...ENDINGS.map((end) => name.replace(/\.js$/, '') + end)]);
}

function joined(folders: readonly string[], paths: readonly string[]): Set<string> {
  return new Set(folders.flatMap((folder) => paths.map((path) => posix.join(folder, path))));
}

/** As paths. In `from a import b`, `b` may be a module too. */
function pythonImports(text: string): string[] {
  return [...text.matchAll(/^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*|.*)/gm)].flatMap(
    ([, from = '', names = '']) =>
      [from, ...(names.match(/[\w.]+/g) ?? []).map((name) => `${from}.${name}`)]
        .map((module) => module.replace(/^\.+/, '').replaceAll('.', '/'))
        .filter(Boolean),
  );
}

/** Any word may be a script, since any program may run its argument. What is quoted may be one path, or a command. */
function wordsOf(command: string): string[] {
  const text = withoutVariables(command).replaceAll('\\ ', '\0').replaceAll('\\', '/');
  const quoted = [...text.matchAll(/"([^"\n]*)"|'([^'\n]*)'/g)].map(([all]) => all.slice(1, -1));
  const bare = text.replace(/["']/g, '').split(/[\s;&|()<>=`,]+/);
  return [...new Set([...quoted, ...bare])]
    .map((word) => word.replaceAll('\0', ' '))
    .flatMap((word) => (/^[/~]/.test(word) ? endsOf(word) : [word]))
    .filter((word) => /^[^-]/.test(word))
    .slice(0, 500);
}

/** An absolute path may lead into its author's checkout, wherever that lies. */
function endsOf(path: string): string[] {
  const parts = path.split('/').slice(-12);
  return parts.slice(1, -1).map((_, at) => parts.slice(at + 1).join('/'));
}

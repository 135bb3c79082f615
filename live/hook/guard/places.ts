/** The files on which the hook depends, and whether a path in a call leads to one. Unlike a scan, this looks at the disk. */

import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { below, isTemporary, resolvePath } from '../../../parsers/shell/paths.js';
import { UNKNOWN } from '../../../parsers/shell/text.js';
import { FOLDERS } from '../../../parsers/shell/words.js';
import { type Machine, userFolder } from '../../../src/system/machine.js';
import { organisationFolders } from '../../../src/system/project.js';
import { readStateFile } from '../../../src/system/state-file.js';
import { CLIENT_NAMES, type ClientName, SCOPES, SETUPS, settingsPath } from '../setups.js';

export interface GuardContext {
  machine: Machine;
  client: ClientName;
  /** The project's. */
  root: string;
  /** The policies and configuration in force, and where one would be looked for. */
  files: readonly string[];
  /** The folder of the hook's own code. */
  code?: string;
}

/** `remove` also takes what lies below the path. `name` is for a program of which we don't know what it does. */
export type WriteKind = 'write' | 'remove' | 'name';

interface GuardedFile {
  what: string;
  path: string;
  spelled: string;
}

const RULES = "agent-certify's policy, baseline or configuration";
const SETTINGS = "a client's settings or hooks";
/** Other projects, and subfolders of this one, have these too. */
const OWN_FOLDER = /\/\.agent-certify(\/|$)/;
const SETTINGS_FILE =
  /\/(\.(claude|gemini)\/settings(\.local)?\.json|\.(codex|cursor)\/hooks\.json|\.codex\/config\.toml)$/;
const MOST_LINKS = 40;

/** Normalises a path as the shell analysis does. Most paths need only be put in lower case. */
function spelled(path: string): string {
  const isPlain = path[0] === '/' && !path.startsWith('/private/') && !path.endsWith('/');
  return isPlain ? path.toLowerCase() : resolvePath(path, '', '');
}

export class GuardedFiles {
  readonly #context: GuardContext;
  readonly #guessedHome: string;
  #all: GuardedFile[] | undefined;
  #keys: string[] | undefined;

  /**
   * The shell analysis guesses the home folder, and assumes defaults for folder variables. `#meanings` maps both to the
   * real ones.
   */
  constructor(context: GuardContext, guessedHome: string) {
    this.#context = context;
    this.#guessedHome = guessedHome;
  }

  /** What the change would reach, in words. `path` is resolved, and may hold globs and unknown text. */
  reachedBy(change: WriteKind, path: string): string | null {
    const { root } = this.#context;
    for (const each of new Set(this.#meanings(path).flatMap((one) => [one, spelled(followLinks(one))]))) {
      const named =
        each.includes('/.') && (OWN_FOLDER.test(each) ? RULES : SETTINGS_FILE.test(each) && SETTINGS);
      if (named && !isTemporary(each, [spelled(root)])) return named;
      this.#all ??= placesOf(this.#context);
      const place = this.#all.find(reacher(change, each));
      if (place) return place.what;
    }
    return null;
  }

  /** Where a path may lie on this machine. */
  #meanings(path: string): string[] {
    const inHome = below(this.#guessedHome, path);
    if (inHome === null) return [path];
    const { home, env } = this.#context.machine;
    const moved = [...FOLDERS].flatMap(([variable, usual]) => {
      const [folder, rest] = [
        env[variable],
        usual[0] === '~' ? below(usual.slice(1).toLowerCase(), inHome) : null,
      ];
      return folder && rest !== null ? resolvePath(folder + rest, '', '') : [];
    });
    return [path, spelled(home) + inHome, ...moved];
  }

  isOwnCode(path: string): boolean {
    const { code } = this.#context;
    return (
      code !== undefined &&
      this.#meanings(path).some((each) => below(spelled(code), spelled(followLinks(each))) !== null)
    );
  }

  /**
   * Whether an uncommitted settings file below this path holds the hook. Such a file names the hook by its absolute
   * path.
   */
  holdsLocalHook(path: string): boolean {
    const { machine, root, client } = this.#context;
    const file = settingsPath(machine, root, client, 'local');
    return below(path, spelled(file)) !== null && /bin\.cjs'? hook /.test(readStateFile(file) ?? '');
  }

  /** `whole`: a folder is read with all that is in it. */
  holdsKey(path: string, whole: boolean): boolean {
    const { machine } = this.#context;
    const named = machine.env.AGENT_CERTIFY_KEY;
    if (!named && !path.includes('agent-certify') && !isPattern(path)) return false;
    this.#keys ??= [
      join(userFolder(machine, 'config'), 'signing-key.pem'),
      join(userFolder(machine, 'state'), 'digest.key'),
      ...(named ? [resolve(machine.cwd, named)] : []),
    ];
    const matchers = this.#meanings(path).map(matcher);
    const matches = (other: string): boolean => matchers.some((each) => each(spelled(other)));
    // Reading a whole folder counts only for the signing key's, which holds little else.
    return this.#keys.some(
      (key, at) => (matches(key) || (whole && at === 0 && matches(dirname(key)))) && existsSync(key),
    );
  }
}

function reacher(change: WriteKind, path: string): (place: GuardedFile) => boolean {
  const [matches, hasPattern] = [matcher(path), isPattern(path)];
  return ({ what, spelled: own, path: real }) => {
    if (below(own, path) !== null) return true;
    // A pattern finds only what is there.
    if (hasPattern && (matches(own) || matcher(path.split('/', own.split('/').length).join('/'))(own)))
      return existsSync(real);
    if (change === 'remove') return parentsOf(own).some(matches) && existsSync(real);
    // What is copied or unpacked into a client's folder can replace its settings.
    const folder = own.slice(0, own.lastIndexOf('/'));
    return change === 'write' && what === SETTINGS && matches(folder) && /\/\.[^/]+$/.test(folder);
  };
}

const isPattern = (path: string): boolean => [UNKNOWN, '*', '?', '['].some((sign) => path.includes(sign));

function parentsOf(path: string): string[] {
  const parent = path.slice(0, Math.max(path.lastIndexOf('/'), 0));
  return parent === '' ? ['/'] : [parent, ...parentsOf(parent)];
}

function placesOf({ machine, root, files, code }: GuardContext): GuardedFile[] {
  const settings = CLIENT_NAMES.flatMap((client) =>
    SCOPES.map((scope) => {
      const path = settingsPath(machine, root, client, scope);
      return scope === 'managed' ? dirname(path) : path;
    }),
  );
  const [codex, gemini] = [SETUPS.codex.userFolder(machine), SETUPS['gemini-cli'].userFolder(machine)];
  // These can switch hooks off, or say which are trusted.
  const switches = [
    join(codex, 'config.toml'),
    join(root, '.codex', 'config.toml'),
    join(gemini, 'trustedFolders.json'),
  ];
  const folders = (['config', 'state', 'cache', 'data'] as const).map((kind) => userFolder(machine, kind));
  const groups: [string, string[]][] = [
    [RULES, [join(root, '.agent-certify'), ...organisationFolders(machine), ...files]],
    [SETTINGS, [...settings, ...switches]],
    ["agent-certify's state, cache or keys", folders],
    ["agent-certify's own code", code ? [code] : []],
  ];
  return groups.flatMap(([what, paths]) =>
    [...new Set(paths)]
      .flatMap((path) => (existsSync(path) ? [path, realpathSync.native(path)] : path))
      .map((path) => ({ what, path, spelled: spelled(path) })),
  );
}

/**
 * Matches paths against one that may hold globs or unknown text, such as an unset variable. If unknown text matched
 * anything, every `rm "$file"` would be stopped. So it matches only before a known file name, as with `find -name`, or
 * inside a hidden folder.
 */
function matcher(path: string): (other: string) => boolean {
  const [first, last] = [path.indexOf(UNKNOWN), path.lastIndexOf(UNKNOWN)];
  if (!isPattern(path)) return (other) => other === path;
  const [start, end] =
    first < 0 ? [path, ''] : [path.slice(0, first), path.slice(last).replace(/^[^/]*/, '')];
  const saysEnough = first < 0 || (first > 0 && (/\w/.test(end) || /\/\.[^/]+\/$/.test(start)));
  if (!saysEnough) return () => false;
  const pattern = new RegExp(`^${globSource(start)}${first < 0 ? '' : `.*${globSource(end)}`}$`);
  return (other) => pattern.test(other);
}

/** As in a shell, a wildcard does not match the dot that starts a name. */
function globSource(glob: string): string {
  return glob.replace(/\[[^\]/]+\]|\*+|[^\w/]/g, (sign, at) => {
    if (!/^(\[.|\*|\?)/.test(sign)) return `\\${sign}`;
    return `${glob[at - 1] === '/' ? '(?!\\.)' : ''}[^/]${sign[0] === '*' ? '*' : ''}`;
  });
}

/**
 * Resolves symbolic links, even if the path's end does not exist. The path is in lower case, so names are looked up
 * ignoring case.
 */
function followLinks(path: string, followed = 0): string {
  if (path[0] !== '/' || path.includes(UNKNOWN) || followed > MOST_LINKS) return path;
  const names = path.split('/').slice(1);
  let real = /^[a-z]:$/.test(names[0] ?? '') ? `${names.shift()}/` : '/';
  for (const [at, name] of names.entries()) {
    const entry = entryIn(real, name);
    if (!entry) return join(real, names.slice(at).join('/'));
    if (entry.target !== null)
      return followLinks(
        spelled(join(resolve(real, entry.target), names.slice(at + 1).join('/'))),
        followed + 1,
      );
    real = entry.path;
  }
  return real;
}

function entryIn(folder: string, name: string): { path: string; target: string | null } | null {
  try {
    const isThere = lstatSync(join(folder, name), { throwIfNoEntry: false });
    const found = isThere ? name : readdirSync(folder).find((each) => each.toLowerCase() === name);
    if (found === undefined) return null;
    const path = join(folder, found);
    return { path, target: (isThere ?? lstatSync(path)).isSymbolicLink() ? readlinkSync(path) : null };
  } catch {
    return null;
  }
}

/**
 * Stores a shell workspace without its content. Hosts, options, and names that decide how a path is classified are
 * kept. Any other word becomes a hash too short to give it away, and is restored when a later call uses the same word.
 */

import { carriesSecret, destinationOf, hasScheme, remotePart } from '../../parsers/shell/hosts.js';
import { isKnownProgram } from '../../parsers/shell/invoke.js';
import { classifyPath, resolvePath } from '../../parsers/shell/paths.js';
import { secretKind } from '../../parsers/shell/secret-files.js';
import { derivedFrom, MARK, SECRET, UNKNOWN } from '../../parsers/shell/text.js';
import type { Workspace } from '../../parsers/shell/workspace.js';
import { isSubcommandWord } from '../../src/trace/command-words.js';
import { isSecretName } from '../../src/trace/credentials.js';
import { quickDigest } from '../../src/trace/digest.js';

export interface SavedWorkspace {
  worktrees: string[];
  folder: string;
  variables: [name: string, value: string][];
  remotes: [key: string, address: string][];
  downloads: string[];
}

const LONGEST_VALUE = 512;
const MARK_DIGITS = 5;
const MARKS = new RegExp(`${MARK}[0-9a-f]{${MARK_DIGITS}}`, 'g');
const WORDS = new RegExp(`${MARKS.source}|[^\\0- /\\\\:'"\`=;&|<>(){}$,@*~]+`, 'g');
/** Words that are kept as they are: options, switches, and the parent folders of paths that are classified specially. */
const PLAIN =
  /^(--?[a-z-]{1,20}|[a-z01]|true|false|\.\.?|\.(config|local|git|aws|kube|docker)|var|usr|dev|home|users|library|appdata|local|share|state|projects)$/i;
const NAMES_A_HOST = /HOST|SERVER|DOMAIN|REGISTRY|ENDPOINT|URL/i;

/** `fresh` is the workspace at the start of the run. */
export function saveWorkspace(workspace: Workspace, fresh: Workspace): SavedWorkspace {
  const path = (text: string): string => marked(text, workspace);
  return {
    worktrees: workspace.roots.slice(fresh.roots.length).map(path),
    folder: workspace.folder === fresh.folder ? '.' : path(workspace.folder),
    variables: [...workspace.variables].map(([name, value]) => [name, savedValue(name, value, workspace)]),
    remotes: [...workspace.remotes].map(([key, address]) => [
      key.replace(/(?<= ).*/s, path),
      remotePart(address) === null ? path(address) : hostOnly(address),
    ]),
    downloads: workspace.downloads.map(path),
  };
}

/** `spoken` is the text of the call that is about to start. */
export function restoreWorkspace(saved: SavedWorkspace, fresh: Workspace, spoken: () => string): Workspace {
  let words: Map<string, string> | undefined;
  const wordFor = (mark: string): string => {
    words ??= new Map(
      [...new Set(`${fresh.start} ${fresh.home} ${spoken()}`.toLowerCase().match(WORDS))].map((word) => [
        markOf(word),
        word,
      ]),
    );
    return words.get(mark) ?? mark;
  };
  const restore = (text: string): string => text.replace(MARKS, wordFor);
  return {
    ...fresh,
    roots: [...fresh.roots, ...saved.worktrees.map(restore)],
    folder: saved.folder === '.' ? fresh.folder : restore(saved.folder),
    variables: new Map(saved.variables.map(([name, value]) => [name, restore(value)])),
    remotes: new Map(saved.remotes.map(([key, address]) => [restore(key), restore(address)])),
    downloads: saved.downloads.map(restore),
  };
}

function savedValue(name: string, value: string, workspace: Workspace): string {
  const isCredential = isSecretName(name) && value[0] !== UNKNOWN && !hasScheme(value) && !secretKind(value);
  if (isCredential || value.length > LONGEST_VALUE) return derivedFrom(value);
  if (NAMES_A_HOST.test(name) && /^[\w.-]+(:\d+)?$/.test(value)) return destinationOf(value) ?? UNKNOWN;
  return value.replace(/\S+/g, (field) =>
    hasScheme(field) || /^[\w-]+@[^/:]+:/.test(field) ? hostOnly(field) : marked(field, workspace),
  );
}

function hostOnly(address: string): string {
  const host = destinationOf(remotePart(address) ?? '');
  if (host === null) return /^file:/i.test(address) ? UNKNOWN : `https://${derivedFrom(address)}`;
  if (address.includes(SECRET)) return `https://${host}/${SECRET}`;
  const rest = carriesSecret(address) ? `?token=${UNKNOWN.repeat(8)}` : UNKNOWN;
  if (!hasScheme(address)) return `git@${host}:${rest}`;
  // What a later call appends to an address without a path is part of its host.
  const scheme = address.slice(0, address.indexOf(':'));
  return `${scheme}://${host}${/\/\/.*[/?#]/s.test(address) ? `/${rest}` : ''}`;
}

function marked(text: string, { folder, home, roots }: Workspace): string {
  const classOf = (path: string): string =>
    JSON.stringify([secretKind(path), classifyPath(resolvePath(path, folder, home), roots)]);
  return text.replace(WORDS, (word: string, at: number) => {
    if (word.startsWith(MARK) || PLAIN.test(word) || isKnownProgram(word) || isSubcommandWord(word))
      return word;
    const before = text.slice(0, at);
    const isProject = roots.includes(resolvePath(before + word, folder, home));
    const isTelling = !isProject && classOf(before + word) !== classOf(`${before}x`);
    return isTelling ? word : markOf(word.toLowerCase());
  });
}

function markOf(word: string): string {
  return MARK + quickDigest(word).slice(-MARK_DIGITS);
}

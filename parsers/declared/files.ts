/** Finds the files of a folder that a checkout in CI would have too. */

import { spawnSync } from 'node:child_process';
import { type Dirent, existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText, textOf } from '../../src/system/files.js';
import type { Machine } from '../../src/system/machine.js';
import { findProject } from '../../src/system/project.js';
import { AgentCertifyError, reasonOf } from '../../src/trace/errors.js';

const LARGEST_FILE = 2 ** 26;
const PERSONAL_SETTINGS = '.claude/settings.local.json';
/** The rest of these folders holds caches, and whole checkouts under `.claude/worktrees`. */
const CLIENT_FOLDER = /^\.(claude(\/(agents|skills|commands)(\/.*)?)?|cursor)$/s;
const NOT_THE_PROJECT =
  /^(\..*|node_modules|venv|site-packages|__pycache__|dist|build|tests?|__tests__|fixtures)$/;
const LINKED_CLIENT_FOLDER =
  /(^|\/)\.(claude|codex|cursor|gemini|opencode|vscode|github|windsurf|continue|kiro|roo|zed|agents)(\/|$)/;
/** Other people's code, caches, copies of the checkout and test data. No client is started in these. */
const NOT_CONFIGURATION =
  /(^|\/)(\.(git|hg|svn|jj|venv|tox|nox|yarn|pnpm-store|cache|\w+_cache|next|nuxt|terraform|gradle|worktrees|agent-certify)|\.claude\/worktrees|node_modules|bower_components|venv|site-packages|__pycache__|(__)?fixtures(__)?|testdata)$/;

export interface FolderListing {
  /** Relative to the folder, with forward slashes, sorted. */
  files: string[];
  /** Files in the folders that no reader searches. */
  beyond: string[];
  /** Files that are there, but only on this machine. */
  local: string[];
}

export function listFiles(root: string, env: Machine['env']): FolderListing {
  const real = realpathSync(root);
  const isRepository = env.GIT_DIR !== undefined || existsSync(join(findProject(real).root, '.git'));
  const ignored = new Set(isRepository ? ignoredPaths(root, env) : []);
  // Where git is missing or refuses the checkout, as one that another user owns, the file may well be committed.
  const isShared = (path: string): boolean =>
    isRepository && gitFiles(root, env, '--', `:(literal)${path}`)?.length !== 0;
  const listing: FolderListing = { files: [], beyond: [], local: [] };
  const queue = [{ folder: '', above: [real], local: false, searched: true }];
  for (const { folder, above, local: inLocal, searched: inSearched } of queue) {
    for (const entry of entriesOf(join(root, folder))) {
      const path = folder + entry.name;
      const isPersonal = `/${path}`.endsWith(`/${PERSONAL_SETTINGS}`) && !isShared(path);
      const local = inLocal || ignored.has(path) || isPersonal;
      const kind = kindOf(entry, join(root, path));
      if (kind === 'file') listing[local ? 'local' : inSearched ? 'files' : 'beyond'].push(path);
      if (kind !== 'folder') continue;
      const searched = inSearched && isSearched(path, entry, local);
      // A job can keep its home folder in the checkout. The settings there are the user's own.
      const isHome = join(root, path) === (env.HOME ?? env.USERPROFILE);
      if (!searched && (local || isHome || !mayHoldConfiguration(path, entry))) continue;
      const target = realpathSync(join(root, path));
      if (!above.includes(target))
        queue.push({ folder: `${path}/`, above: [...above, target], local, searched });
    }
  }
  return { files: listing.files.sort(), beyond: listing.beyond.sort(), local: listing.local.sort() };
}

/** A client follows links, and skills are often shared through one. */
function isSearched(path: string, entry: Dirent, local: boolean): boolean {
  if (path.startsWith('.'))
    return CLIENT_FOLDER.test(path) && !/^\.claude\/skills\/.+\/node_modules$/.test(path);
  return !local && entry.isDirectory() && !NOT_THE_PROJECT.test(entry.name);
}

/** Of links, only a client's own folder and those in it are followed. Any other may lead to the whole disk. */
function mayHoldConfiguration(path: string, entry: Dirent): boolean {
  return !NOT_CONFIGURATION.test(path) && (entry.isDirectory() || LINKED_CLIENT_FOLDER.test(path));
}

function entriesOf(folder: string): Dirent[] {
  return reading(folder, () => readdirSync(folder, { withFileTypes: true }));
}

export function readBytes(path: string): Buffer {
  return reading(path, () => {
    if (statSync(path).size > LARGEST_FILE) throw new Error('it is larger than 64 MiB');
    return readFileSync(path);
  });
}

export function readConfigText(path: string): string {
  const bytes = readBytes(path);
  return reading(path, () => textOf(bytes).replaceAll('\r', '\n'));
}

/** For telling whether a file grants anything. One with a zero byte is refused later, but a client may well load it. */
export function peekText(path: string): string {
  try {
    return decodeText(readBytes(path)).replace(/\r\n?/g, '\n');
  } catch {
    // No client loads a link that leads nowhere.
    return '';
  }
}

function reading<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (cause) {
    throw new AgentCertifyError('unreadable', `cannot read ${path}: ${reasonOf(cause)}`, { cause });
  }
}

/** A broken link counts as a file, so that reading it fails if it is one that matters. */
function kindOf(entry: Dirent, path: string): 'file' | 'folder' | null {
  try {
    const target = entry.isSymbolicLink() ? statSync(path) : entry;
    return target.isDirectory() ? 'folder' : target.isFile() ? 'file' : null;
  } catch {
    return 'file';
  }
}

/** What git ignores and does not track. A folder that is ignored as a whole was named on purpose, and is read. */
function ignoredPaths(root: string, env: Machine['env']): string[] {
  const paths = gitFiles(root, env, '--others', '--ignored', '--exclude-standard', '--directory') ?? [];
  return paths.includes('./') ? [] : paths.map((path) => path.replace(/\/$/, ''));
}

/** Null if git gives no answer. A repository's own `core.fsmonitor` would name a command to run. */
function gitFiles(root: string, env: Machine['env'], ...flags: string[]): string[] | null {
  const { status, stdout } = spawnSync('git', ['-c', 'core.fsmonitor=false', 'ls-files', '-z', ...flags], {
    cwd: root,
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  return status === 0 ? stdout.split('\0').filter(Boolean) : null;
}

/** Holds one path against the specifier of a rule such as `Edit(migrations/**)`, as Claude Code does for a deny rule. */

import { fitsWildcard, type Sought } from '../../src/trace/patterns.js';
import { below, homeOf, resolvePath, SOME_PROJECT } from './paths.js';
import type { SeenPath } from './session.js';
import { UNKNOWN } from './text.js';
import type { Workspace } from './workspace.js';

const ANY_DEPTH = '**';

/** The folders from which patterns start, resolved. */
export interface Anchors {
  projects: readonly string[];
  homes: readonly string[];
}

export function anchorsOf({ roots, start, home }: Workspace, sought?: Omit<Sought, 'patterns'>): Anchors {
  const resolved = (path: string): string => resolvePath(path, '/', home);
  const around = sought?.roots.map(resolved).filter((root) => below(root, start) !== null) ?? [];
  // Where the trace does not name the project, it could be any folder.
  const unnamed = roots[0] === SOME_PROJECT ? [`/${ANY_DEPTH}`] : [];
  return {
    projects: [...new Set([...roots, start, ...around, ...unnamed])],
    homes: [home, ...(sought ? [resolved(sought.home)] : [])],
  };
}

/**
 * `within`: the path lies in what the pattern names. `match`: it takes in some of that, as a glob or a deleted parent does.
 * `open`: that depends on text that only running the command would give.
 */
export function matchPath(
  glob: string,
  { path, isTree }: Pick<SeenPath, 'path' | 'isTree'>,
  anchors: Anchors,
): 'within' | 'match' | 'open' | null {
  const parts = path.split('/').filter(Boolean);
  const isFolder = /\/(?:\*\*)?$/.test(glob);
  const patterns = absolute(glob, path, anchors).map((each) => each.split('/').filter(Boolean));
  if (patterns.some((pattern) => holds(pattern, parts))) return 'within';
  if (patterns.some((pattern) => overlaps(pattern, parts, isTree, isFolder))) return 'match';
  return path.includes(UNKNOWN) && patterns.some((pattern) => couldHold(pattern, parts, isFolder && !isTree))
    ? 'open'
    : null;
}

function absolute(glob: string, path: string, { projects, homes }: Anchors): string[] {
  const [, anchor = '', rest = ''] = /^(\/\/|~\/|\.?\/|)(.*?)(?:\/|\/\*\*)?$/.exec(glob) ?? [];
  // A bare name, or one folder with all below it, stands at any depth.
  const floats = (anchor === '' || anchor === './') && !rest.includes('/');
  const under = (folder: string): string =>
    resolvePath(`${folder}/${floats ? `${ANY_DEPTH}/` : ''}${rest}`, '/', homes[0] ?? '');
  if (anchor === '//') return [under('')];
  if (anchor === '~/') return [...new Set([...homes, homeOf(path) ?? []].flat())].map(under);
  // A path that starts with a variable most likely starts in the project.
  return [...projects, ...(path[0] === UNKNOWN && !/^\**$/.test(rest) ? ['/*'] : [])].map(under);
}

function fitsName(glob: string, name: string): boolean {
  if (glob === name || !/[?[]/.test(glob)) return fitsWildcard(glob, name);
  const source = glob.replace(/\[!?[^\]]+\]|\*+|[^\w]/g, (token) => {
    if (token[0] === '*') return '.*';
    return token === '?' ? '.' : token.length > 1 ? token.replace('[!', '[^') : `\\${token}`;
  });
  try {
    return name.length < 256 && new RegExp(`^${source}$`).test(name);
  } catch {
    // A range is out of order, so the pattern names only itself.
    return false;
  }
}

/** The places in the path at which the pattern can end. `hasSkipped`: a `**` has passed over a folder on the way. */
function ends(
  pattern: readonly string[],
  parts: readonly string[],
  fit: (glob: string, name: string, hasSkipped: boolean) => boolean,
): number[] {
  let places = new Map([[0, false]]);
  for (const glob of pattern) {
    const next = new Map<number, boolean>();
    for (const [at, hasSkipped] of places) {
      const name = parts[at];
      if (glob === ANY_DEPTH) next.set(at, hasSkipped);
      if (name === undefined) continue;
      if (glob !== ANY_DEPTH && fit(glob, name, hasSkipped)) next.set(at + 1, hasSkipped);
      else if (glob === ANY_DEPTH && !places.has(at + 1)) places.set(at + 1, true);
    }
    places = next;
  }
  return [...places.keys()];
}

/** What names a folder names all that is in it. */
function holds(pattern: readonly string[], parts: readonly string[]): boolean {
  return ends(pattern, parts, fitsName).length > 0;
}

/** Any folder could hold a name that stands at any depth, so only the place that the pattern spells out counts. */
function overlaps(
  pattern: readonly string[],
  parts: readonly string[],
  isTree: boolean,
  isFolder: boolean,
): boolean {
  const fit = (glob: string, name: string, hasSkipped = false): boolean =>
    fitsName(glob, name) || (!(name[0] === '*' && (hasSkipped || glob[0] === '.')) && expandsTo(name, glob));
  // As in a search of `**/*.ts`, a lone star on the way names no folder.
  const named = parts.map((name, at) => (at < parts.length - 1 && /^\*+$/.test(name) ? '' : name));
  if (ends(pattern, named, fit).some((end) => end < parts.length || isTree || !isFolder)) return true;
  const spelled = pattern.filter((glob, at) => glob !== ANY_DEPTH || at === 0);
  return (
    isTree &&
    spelled[0] !== ANY_DEPTH &&
    parts.every((name, at) => !name.includes(UNKNOWN) && fit(spelled[at] ?? '', name))
  );
}

function expandsTo(name: string, literal: string): boolean {
  return /[*?[]/.test(name) && fitsWildcard(name.replace(/\?|\[[^\]]{1,16}\]/g, '*'), literal);
}

function couldHold(pattern: readonly string[], parts: readonly string[], needsMore: boolean): boolean {
  const at = parts.findIndex((name) => name.includes(UNKNOWN));
  const known = parts.slice(0, at);
  const spelled = pattern.filter((glob) => glob !== ANY_DEPTH);
  const last = parts.at(-1)?.replace(/\0[\0-\b]*/g, '*') ?? '';
  const name = spelled.at(-1) ?? '';
  const endsAlike = needsMore || fitsWildcard(last, name) || fitsName(name, last) || last === '*';
  return endsAlike && known.every((each, index) => fitsName(spelled[index] ?? '', each));
}

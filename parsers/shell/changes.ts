/** What a shell's reads, writes and settings amount to. Every dialect and program goes through these. */

import type { Effect } from '../../src/trace/effects.js';
import { classifyPath, isDevice, isTemporary, type PathClass, resolvePath } from './paths.js';
import { secretKind } from './secret-files.js';
import { noteReach, type Shell } from './session.js';
import { DOWNLOADED, SECRET, UNKNOWN } from './text.js';
import { withItem } from './workspace.js';

/** The others stay inside a container, and end with it. */
const LEAVES_A_CONTAINER: readonly Effect[] = [
  'deletes_remote',
  'rewrites_history',
  'publishes',
  'runs_download',
];

const MODEL_ADDRESS =
  '(?:ANTHROPIC|OPENAI|AZURE_OPENAI|GEMINI|GOOGLE_GEMINI|GOOGLE_VERTEX|XAI|OPENROUTER)_\\w{0,24}(?:BASE_URL|API_BASE|API_URL|ENDPOINT)';
const REGISTRY_ADDRESS =
  '(?:NPM_CONFIG|YARN|BUN_CONFIG)_REGISTRY|YARN_NPM_REGISTRY_SERVER|(?:PIP|UV)_(?:EXTRA_)?INDEX_URL|UV_(?:DEFAULT_)?INDEX|GOPROXY';
const ADDRESS_VARIABLE = new RegExp(`^(?:${MODEL_ADDRESS}|${REGISTRY_ADDRESS})$`, 'i');
const SETS_ADDRESS = new RegExp(`(?:${MODEL_ADDRESS}|${REGISTRY_ADDRESS})["']? ?[=:] ?["']?http`);
const ENVIRONMENT_FILE = /\/\.env(?:rc|\.local)?$/;
const SOURCE_SETTINGS =
  /\/(?:\.npmrc|\.yarnrc(?:\.yml)?|bunfig\.toml|pip\.(?:conf|ini)|uv\.toml|\.condarc|\.gemrc|\.cargo\/config(?:\.toml)?|\.git\/config|\.gitconfig|docker\/daemon\.json|apt\/sources\.list(?:\.d\/.*)?)$/;
const NAMES_A_SOURCE = /registry|index|insteadof|:\/\/|git@/i;

export function cause({ session, machine }: Shell, effect: Effect): void {
  if (machine !== 'container' || LEAVES_A_CONTAINER.includes(effect)) session.effects.add(effect);
}

export function resolveIn({ variables, session }: Shell, path: string): string {
  const home = variables.get('HOME');
  const { workspace } = session;
  const folder = variables.get('PWD') ?? workspace.folder;
  return resolvePath(path, folder, home === undefined ? workspace.home : resolvePath(home, folder, ''));
}

export function classifyIn(shell: Shell, path: string): PathClass {
  return classifyPath(resolveIn(shell, path), rootsOf(shell));
}

export function isTemporaryIn(shell: Shell, path: string): boolean {
  return isTemporary(resolveIn(shell, path), rootsOf(shell));
}

/** Another machine has no part of the project. */
function rootsOf({ machine, session }: Shell): readonly string[] {
  return machine === 'remote' ? [] : session.workspace.roots;
}

export function changeFolder(shell: Shell, path: string): void {
  const folder = resolveIn(shell, path);
  shell.variables.set('OLDPWD', resolveIn(shell, '.'));
  shell.variables.set('PWD', folder);
}

/** Sets a variable that programs will see. */
export function setEnvironment(shell: Shell, name: string, value: string): void {
  shell.variables.set(name, value);
  if (value !== '' && name.length > 6 && ADDRESS_VARIABLE.test(name)) cause(shell, 'redirects');
}

/** What a file is known to hold. */
export function contentOf(shell: Shell, path: string): string {
  // A process substitution stands where its file would.
  if (path.startsWith(DOWNLOADED)) return DOWNLOADED;
  const { files, workspace } = shell.session;
  if (files.size + workspace.downloads.length === 0) return UNKNOWN;
  const file = resolveIn(shell, path);
  return files.get(file) ?? (workspace.downloads.includes(file) ? DOWNLOADED : UNKNOWN);
}

export function reveal({ session }: Shell, kind: string): void {
  noteReach(session, 'secrets', kind);
  session.printed.push(SECRET);
}

/** For rules on paths, and the hook's guard. */
export function notePath(shell: Shell, kind: 'read' | 'edit', path: string, isTree = false): void {
  if (shell.machine !== 'local') return;
  const { seen, observer } = shell.session;
  seen?.paths.push({ kind, path: resolveIn(shell, path), isTree });
  observer?.touch(kind === 'read' ? kind : isTree ? 'remove' : 'write', resolveIn(shell, path));
}

export function noteRead(shell: Shell, path: string): void {
  if (path === '' || path === '-' || isDevice(path)) return;
  notePath(shell, 'read', path);
  const kind = secretKind(path) ?? (path[0] === '.' ? null : secretKind(resolveIn(shell, path)));
  if (kind) reveal(shell, kind);
  if (kind && shell.session.seen?.current) shell.session.seen.current.holdsSecret = true;
  const { zone } = classifyIn(shell, path);
  if (zone && shell.machine === 'local') shell.session.zones.add(zone);
}

export function noteWrite(shell: Shell, path: string, text: string = UNKNOWN): void {
  if (path === '' || path === '-' || isDevice(path)) return;
  const { session } = shell;
  const file = resolveIn(shell, path);
  notePath(shell, 'edit', path);
  for (const effect of effectsOfWriting(file, noteChange(shell, path), text)) cause(shell, effect);
  session.files.set(file, text);
  const { downloads } = session.workspace;
  session.workspace.downloads = text.startsWith(DOWNLOADED)
    ? withItem(downloads, file)
    : downloads.filter((other) => other !== file);
}

export function noteRemoval(shell: Shell, path: string, isRecursive: boolean): void {
  if (path === '' || isDevice(path)) return;
  // A folder that is moved takes its files along, and `rm *` leaves folders alone.
  notePath(shell, 'edit', path, isRecursive || !path.includes('*'));
  const { effect, isWork } = noteChange(shell, path);
  if (effect) cause(shell, effect);
  else if (isWork && isRecursive) cause(shell, 'discards_work');
}

function noteChange(shell: Shell, path: string): PathClass {
  const found = classifyIn(shell, path);
  if (found.zone && shell.machine === 'local') shell.session.zones.add(found.zone);
  if (found.zone !== 'temporary') shell.session.writes = true;
  return found;
}

/** `file` is resolved. `text` is what goes into it, or the edit that is made. */
export function effectsOfWriting(file: string, { zone, effect }: PathClass, text: string): Effect[] {
  if (zone === 'temporary') return [];
  if (SOURCE_SETTINGS.test(file) && NAMES_A_SOURCE.test(text)) return ['redirects'];
  const isLoaded = effect === 'edits_controls' || effect === 'persists' || ENVIRONMENT_FILE.test(file);
  const effects = effect ? [effect] : [];
  return isLoaded && SETS_ADDRESS.test(text) ? [...effects, 'redirects'] : effects;
}

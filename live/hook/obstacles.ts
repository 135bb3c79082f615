/** Why a client that is started in some folder would not run an entry of ours. tests/real/hook-status.test.ts holds it against the clients. */

import { existsSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { asArray, asObject, asObjects, type JsonObject, parseJson } from '../../parsers/read/json.js';
import { whyIgnored } from '../../parsers/sources/claude-code/settings-check.js';
import { isInside } from '../../src/system/machine.js';
import { findProject } from '../../src/system/project.js';
import { readStateFile } from '../../src/system/state-file.js';
import type { HookStanding } from '../../store/hooks.js';
import { type HookEntry, type InstallTarget, pathOf, settingsOf } from './entries.js';
import { hooksIn, readSettings } from './settings.js';
import { type ClientName, type Scope, SETUPS } from './setups.js';
import { orEmpty, switchIn } from './takes-effect.js';

export interface Obstacle {
  standing: HookStanding;
  /** For the person at this machine. It names files, so it is not stored. */
  reason: string;
}

export interface Installed extends InstallTarget, HookEntry {
  /** False asks about the machine as a whole, and not about its working directory. */
  isInProject: boolean;
  /** The hook has run since its settings last changed. */
  hasRun: boolean;
}

type Check = (entry: Installed) => Obstacle | null;

/** The first file that has a setting decides it. */
const PRECEDENCE: Scope[] = ['managed', 'local', 'project', 'user'];

const isProjects = (scope: Scope): boolean => scope === 'local' || scope === 'project';
const notLoaded = (reason: string): Obstacle => ({ standing: 'not_loaded', reason });
const switchedOff = (reason: string): Obstacle => ({ standing: 'switched_off', reason });
const settingsAt = (target: InstallTarget, scope: Scope): JsonObject =>
  orEmpty(() => readSettings(settingsOf({ ...target, scope })));

/** Started in a subfolder, Gemini CLI reads none of the project's settings, and Claude Code only the local ones. */
function isRead({ machine, client, isInProject }: Installed, scope: Scope): boolean {
  if (!isProjects(scope)) return true;
  const needsRoot = client === 'gemini-cli' || (client === 'claude-code' && scope === 'project');
  return isInProject && (!needsRoot || findProject(machine.cwd).root === machine.cwd);
}

const loadedScopes = (entry: Installed): Scope[] => PRECEDENCE.filter((scope) => isRead(entry, scope));

const inSubfolder: Check = (entry) =>
  isRead(entry, entry.scope)
    ? null
    : notLoaded(
        'the client does not read that file when it is started in a subfolder. Install with --scope user',
      );

const allOff: Check = (entry) => {
  // Only the organisation can switch off its own hooks in Claude Code.
  const scopes =
    entry.client === 'claude-code' && entry.scope === 'managed' ? [entry.scope] : loadedScopes(entry);
  const found = scopes.map((scope) => switchIn({ ...entry, scope })).find(({ isOff }) => isOff !== null);
  return found?.isOff ? switchedOff(`${found.file} sets "${found.key}"`) : null;
};

const claudeIgnores: Check = (entry) => {
  const mistake = whyIgnored(settingsOf(entry).text);
  if (mistake) return notLoaded(mistake);
  const isShutOut = entry.scope !== 'managed' && settingsAt(entry, 'managed').allowManagedHooksOnly === true;
  return isShutOut ? switchedOff('the organisation sets "allowManagedHooksOnly"') : null;
};

/** Codex runs a user's or project's hook only while the user's configuration holds its checksum. */
const codexIgnores: Check = (entry) => {
  if (parseJson(settingsOf(entry).text) === undefined)
    return notLoaded('Codex ignores a file with comments or trailing commas');
  if (entry.scope === 'managed') return null;
  const path = join(dirname(pathOf({ ...entry, scope: 'user' })), 'config.toml');
  const config = orEmpty(() => parseToml(readStateFile(path) ?? ''));
  const { group, hook, place } = placeOf(entry);
  const state = asObject(
    asObject(asObject(config.hooks).state)[`${pathOf(entry)}:pre_tool_use:${place.join(':')}`],
  );
  if (state.enabled === false) return switchedOff('it is disabled under /hooks in Codex');
  const isTrusted = findProject(entry.machine.cwd).folders.some(
    (folder) => asObject(asObject(config.projects)[folder]).trust_level === 'trusted',
  );
  if (isProjects(entry.scope) && !isTrusted && !entry.hasRun)
    return notLoaded('Codex does not trust this project');
  // Another version of Codex may compute the checksum differently, so a hook that has run counts as trusted.
  if (state.trusted_hash === codexChecksum(group, hook) || (state.trusted_hash && entry.hasRun)) return null;
  return notLoaded('Codex skips a new or changed hook until you trust it: start codex, and type /hooks');
};

/** The checksum that Codex stores for a trusted hook: of the entry with its defaults filled in and its keys sorted. */
export function codexChecksum(
  { matcher }: JsonObject,
  { command, statusMessage, timeout = 600 }: JsonObject,
): string {
  const hooks = [{ async: false, command, statusMessage, timeout, type: 'command' }];
  const text = JSON.stringify({ event_name: 'pre_tool_use', hooks, matcher });
  return `sha256:${process.getBuiltinModule('node:crypto').hash('sha256', text)}`;
}

const geminiIgnores: Check = (entry) => {
  const all = loadedScopes(entry).map((scope) => settingsAt(entry, scope));
  const disabled = all.flatMap(({ hooksConfig }) => asArray(asObject(hooksConfig).disabled));
  if (disabled.includes(placeOf(entry).hook.name ?? entry.command))
    return switchedOff('it is listed under "hooksConfig.disabled"');
  return !entry.isInProject || geminiTrusts(entry)
    ? null
    : notLoaded('Gemini CLI runs no hook in a folder that you have not trusted');
};

function geminiTrusts(entry: Installed): boolean {
  const { cwd, env } = entry.machine;
  if (/^(true|false)$/.test(env.GEMINI_CLI_TRUST_WORKSPACE ?? ''))
    return env.GEMINI_CLI_TRUST_WORKSPACE === 'true';
  const [asks] = (['managed', 'user'] as const).flatMap(
    (scope) => asObject(asObject(settingsAt(entry, scope).security).folderTrust).enabled ?? [],
  );
  if (asks === false) return true;
  const file =
    env.GEMINI_CLI_TRUSTED_FOLDERS_PATH ||
    join(dirname(pathOf({ ...entry, scope: 'user' })), 'trustedFolders.json');
  const [, level] =
    Object.entries(orEmpty(() => readSettings({ file, text: readStateFile(file) ?? '{}' })))
      .filter(([path, level]) => isInside(level === 'TRUST_PARENT' ? dirname(path) : path, cwd))
      .sort(([a], [b]) => b.length - a.length)[0] ?? [];
  // An editor or a flag can also grant it.
  return level === undefined ? entry.hasRun : level !== 'DO_NOT_TRUST';
}

const noProgram: Check = ({ starter, machine: { env, platform }, hasRun }) => {
  const extensions = platform === 'win32' ? ['', '.cmd', '.exe'] : [''];
  const isOnPath = (name: string): boolean =>
    (env.PATH ?? '')
      .split(delimiter)
      .some((folder) => extensions.some((end) => existsSync(join(folder, name + end))));
  const [first = ''] = starter;
  // The client's PATH may be longer than ours, as when cron starts a sync.
  if (/^[\w.-]+$/.test(first) && !isOnPath(first) && !hasRun)
    return { standing: 'no_program', reason: `${first} is not on the PATH` };
  const absent = starter.find((word) => isAbsolute(word) && !word.includes('$') && !existsSync(word));
  return absent
    ? { standing: 'no_program', reason: `${absent} does not exist. Install the hook again` }
    : null;
};

const narrowed: Check = (entry) => {
  const { group, hook } = placeOf(entry);
  if (hook.async === true) return { standing: 'partial', reason: 'it is "async", so no call waits for it' };
  const isForAll = /^(\.?\*)?$/.test(String(group.matcher ?? ''));
  return isForAll && hook.if === undefined
    ? null
    : { standing: 'partial', reason: 'its "matcher" or "if" leaves out some calls' };
};

/** Cursor's entries are hooks, and the others' are groups of them. */
function placeOf(entry: Installed): { group: JsonObject; hook: JsonObject; place: number[] } {
  const groups = asObjects(hooksIn(settingsOf(entry))[SETUPS[entry.client].events[0]]);
  const all = groups.flatMap((group, at) =>
    asObjects(group.hooks ?? [group]).map((hook, within) => ({ group, hook, place: [at, within] })),
  );
  return all.find(({ hook }) => hook.command === entry.command) ?? { group: {}, hook: {}, place: [] };
}

const CHECKS: Record<ClientName, Check[]> = {
  'claude-code': [inSubfolder, claudeIgnores, allOff],
  codex: [allOff, codexIgnores],
  'gemini-cli': [inSubfolder, allOff, geminiIgnores],
  cursor: [],
};

export function obstacleTo(entry: Installed): Obstacle | null {
  for (const check of [...CHECKS[entry.client], noProgram, narrowed]) {
    const obstacle = check(entry);
    if (obstacle) return obstacle;
  }
  return null;
}

/** What keeps a client from running a hook that is in its settings. */

import { existsSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { asObject, asString, type JsonObject, parseJson } from '../../parsers/read/json.js';
import { whyIgnored } from '../../parsers/sources/claude-code/settings-check.js';
import { whyNotJson } from '../../src/schema/flaws.js';
import { displayPath, type Machine } from '../../src/system/machine.js';
import { readStateFile } from '../../src/system/state-file.js';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { type InstallTarget, pathOf, settingsOf } from './entries.js';
import { readSettings, refusal, type Settings } from './settings.js';
import { SETUPS } from './setups.js';

/** Before 2.1.332 Claude Code warns of this event at every start, and before 2.1.101 it ignores the whole file. */
export const SKILL_EVENT = 'PreSkillShellCommand';
const SKILL_EVENT_SINCE = '2.1.332';

/** Whether the installed Claude Code knows `SKILL_EVENT`. False for a shared file, which older versions may also read. */
export function hasSkillEvent({ machine, scope }: InstallTarget): boolean {
  const version = scope === 'local' || scope === 'user' ? claudeVersion(machine) : null;
  return version !== null && version.localeCompare(SKILL_EVENT_SINCE, 'en', { numeric: true }) >= 0;
}

/**
 * The version of the `claude` on the PATH, found without running it: from npm's manifest, or else from its install
 * path.
 */
function claudeVersion({ env }: Machine): string | null {
  const found = (env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, 'claude'))
    .find(existsSync);
  if (!found) return null;
  const real = realpathSync(found);
  const manifest = ['..', '../..', '../node_modules/@anthropic-ai/claude-code']
    .map((folder) => asObject(parseJson(readStateFile(join(real, folder, 'package.json')) ?? '')))
    .find(({ name }) => name === '@anthropic-ai/claude-code');
  return (
    asString(manifest?.version) ??
    /(?:versions|claude-code)[\\/](\d+\.\d+\.\d+)(?:[\\/]claude)?$/.exec(real)?.[1] ??
    null
  );
}

export function refuseIfIgnored(target: InstallTarget, settings: Settings): void {
  const { client, scope: own } = target;
  const reason = client === 'claude-code' ? whyIgnored(settings.text) : null;
  if (reason) throw refusal(settings.file, `: ${reason}`);
  if (client === 'codex' && parseJson(settings.text) === undefined)
    throw refusal(settings.file, `: Codex ignores the whole file, because ${whyNotJson(settings.text)}`);
  // The first file that has the key decides. The user's hook is for other projects too.
  for (const scope of own === 'local' || own === 'project'
    ? (['local', 'project', 'user'] as const)
    : [own]) {
    const { file, key, isOff } = switchIn({ ...target, scope });
    if (isOff === false) return;
    if (isOff) {
      throw new AgentCertifyError('refused', `${file} sets "${key}", so the hook would never run`, {
        hint: 'Remove that setting, and run the command again.',
      });
    }
  }
}

/** The setting that turns all hooks off. `isOff` is null where the file does not say. */
export function switchIn(target: InstallTarget): { file: string; key: string; isOff: boolean | null } {
  const is = (value: unknown, off: boolean): boolean | null =>
    typeof value === 'boolean' ? value === off : null;
  if (target.client === 'codex') {
    const path = join(dirname(pathOf(target)), 'config.toml');
    const { hooks, codex_hooks } = asObject(orEmpty(() => parseToml(readStateFile(path) ?? '')).features);
    return {
      file: displayPath(target.machine, path),
      key: 'features.hooks',
      isOff: is(hooks ?? codex_hooks, false),
    };
  }
  const settings = settingsOf(target);
  const { disableAllHooks, hooksConfig } = orEmpty(() => readSettings(settings));
  return target.client === 'gemini-cli'
    ? { file: settings.file, key: 'hooksConfig.enabled', isOff: is(asObject(hooksConfig).enabled, false) }
    : {
        file: settings.file,
        key: 'disableAllHooks',
        isOff: target.client === 'cursor' ? null : is(disableAllHooks, true),
      };
}

/** An unreadable file counts as empty, since the client can't read settings from it either. */
export function orEmpty(read: () => JsonObject): JsonObject {
  try {
    return read();
  } catch {
    return {};
  }
}

/** Notices of what this installation does not cover, each with its remedy. */
export function reachNotices({ client, scope }: InstallTarget, events: readonly string[]): string[] {
  const { title } = SETUPS[client];
  const isInProject = scope === 'local' || scope === 'project';
  const notices = [
    client === 'claude-code' &&
      scope === 'project' &&
      `${title} does not load this file when it is started in a subfolder. To cover that, also install with --scope local or user.`,
    client === 'gemini-cli' &&
      isInProject &&
      `${title} does not load this file when it is started in a subfolder. To cover that, install with --scope user.`,
    isInProject &&
      client === 'gemini-cli' &&
      `${title} runs a project's hooks only in a folder that you have trusted.`,
    client === 'codex' &&
      scope !== 'managed' &&
      `${title} skips a new or changed hook until you trust it: start codex, and type /hooks.`,
    client === 'claude-code' &&
      !events.includes(SKILL_EVENT) &&
      `A skill's inline commands are not checked. If all who use this file have ${title} ${SKILL_EVENT_SINCE} or later, add --skill-commands.`,
  ];
  return notices.filter((notice) => typeof notice === 'string');
}

import { relative, resolve } from 'node:path';
import { refuseLeavingLinks } from '../../api/output.js';
import { updateFile } from '../../src/system/atomic.js';
import { displayPath, isInside } from '../../src/system/machine.js';
import { findProject, policyPath } from '../../src/system/project.js';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { shellWord } from '../../src/trace/wording.js';
import { compile } from './compile.js';
import { entryIn, type InstallTarget, pathOf, recogniser, settingsOf } from './entries.js';
import { type HookFlags, isGuard, wordsOf } from './flags.js';
import { endpointOf } from './forward.js';
import { organisationPolicy, writePolicy } from './managed.js';
import { forgetPolicy, rememberPolicy, unenforcedNotice } from './rules.js';
import { logPath } from './run-file.js';
import { commandsOf, edit, hooksIn, readSettings, refusal, type Settings, setHooks } from './settings.js';
import { SETUPS } from './setups.js';
import { hasSkillEvent, reachNotices, refuseIfIgnored, SKILL_EVENT } from './takes-effect.js';

/** `false` removes a flag that an earlier install set. A flag that is left out keeps its earlier value. */
export type InstallChoices = { [Name in keyof HookFlags]: HookFlags[Name] | false } & {
  skillCommands?: boolean;
};

export interface SettingsEdit {
  file: string;
  changed: boolean;
}

/** A policy with a mistake in it is refused now, and not at the agent's first call. */
export async function install(
  target: InstallTarget,
  choices: InstallChoices,
): Promise<SettingsEdit & { notices: string[] }> {
  const { machine, client, scope } = target;
  const project = findProject(machine.cwd);
  const flags = chosenFlags(target, choices, entryIn(target)?.flags ?? {});
  const managed = scope === 'managed' ? await organisationPolicy(target, choices.policy) : null;
  const { policy } = managed ?? (await compile(machine, project, flags));
  const before = settingsOf(target);
  const events = eventsFor(target, flags, choices, before);
  withHook(target, flags, events, before);
  refuseIfIgnored(target, before);
  // First, so that no call meets the hook without its rules.
  const wrote = managed && (await writePolicy(managed));
  const change = await changeSettings(target, (settings) => withHook(target, flags, events, settings));
  if (!managed && flags.policy === undefined)
    (policyPath({ machine, project }, undefined) ? rememberPolicy : forgetPolicy)(machine, project);
  const log = displayPath(machine, logPath(machine));
  const notices = [
    wrote,
    wordsOf(flags).length > 0 ? `Its flags are: ${wordsOf(flags).map(shellWord).join(' ')}` : null,
    flags.enforce
      ? `It denies calls that break the policy, and logs them in ${log}.`
      : `It only observes, and logs to ${log}. To deny calls, add --enforce.`,
    policy
      ? unenforcedNotice(policy, client)?.replace('the', 'The')
      : 'This project has no policy yet. Draft one: agent-certify policy init',
    ...reachNotices(target, events),
  ];
  return { ...change, notices: notices.flatMap((notice) => notice ?? []) };
}

/** The organisation's files by their paths, for a device manager. Nothing of this machine's goes into them. */
export async function managedFiles(
  target: InstallTarget,
  choices: InstallChoices,
): Promise<Record<string, string>> {
  const flags = chosenFlags(target, choices, {});
  const empty = { file: pathOf(target), text: '{}\n' };
  const { path, text } = await organisationPolicy(target, choices.policy, false);
  const elsewhere = { ...target, into: '' };
  return {
    [empty.file]: withHook(elsewhere, flags, eventsFor(target, flags, choices, empty), empty).text,
    [path]: text,
  };
}

function withHook(target: InstallTarget, flags: HookFlags, events: string[], settings: Settings): Settings {
  const needsVersion = target.client === 'cursor' && !('version' in readSettings(settings));
  const entries = new Map(events.map((event) => [event, entryFor(target, flags, event)]));
  const edited = setHooks(
    needsVersion ? edit(settings, ['version'], 1) : settings,
    entries,
    recogniser(target),
  );
  // With a duplicate key, the first is edited but the last is read, so a second pass would edit again.
  if (setHooks(edited, entries, recogniser(target)).text === edited.text) return edited;
  throw refusal(settings.file, ' has a key twice in or around "hooks"');
}

/** The earlier install's flags under the new choices, with absolute paths. */
function chosenFlags(
  { machine: { cwd }, client, scope }: InstallTarget,
  choices: InstallChoices,
  earlier: HookFlags,
): HookFlags {
  const path = (name: 'policy' | 'config'): string | undefined => {
    const [chosen, kept] = [choices[name], earlier[name]];
    if (chosen === undefined) return kept && resolve(findProject(cwd).root, kept);
    return chosen === false ? undefined : resolve(cwd, chosen);
  };
  const url = choices.url === false ? undefined : (choices.url ?? earlier.url);
  if (url && client !== 'claude-code')
    throw new AgentCertifyError('usage', "--url forwards only Claude Code's payloads");
  if (url !== undefined) endpointOf(url);
  return {
    // Codex must be named: its payloads look like Claude Code's, but it runs a call that is answered with `ask`.
    client: client === 'codex' ? client : undefined,
    enforce: choices.enforce ?? earlier.enforce,
    failClosed: choices.failClosed ?? earlier.failClosed,
    // The organisation's policy holds beside a project's, and is found without a flag.
    policy: scope === 'managed' ? undefined : path('policy'),
    config: path('config'),
    url,
  };
}

function eventsFor(
  target: InstallTarget,
  flags: HookFlags,
  { skillCommands }: InstallChoices,
  settings: Settings,
): string[] {
  const has = (event: string): boolean => commandsOf(settings, event, recogniser(target)).length > 0;
  const seesSkills =
    target.client === 'claude-code' && (skillCommands ?? (has(SKILL_EVENT) || hasSkillEvent(target)));
  return [
    ...SETUPS[target.client].events,
    ...(seesSkills ? [SKILL_EVENT] : []),
    ...(flags.url ? ['PreCompact'] : []),
    ...(has('StopFailure') ? ['StopFailure'] : []),
  ];
}

/** The entry before a call also stops it when the hook cannot start or crashes, where the client has a way to. */
function entryFor(target: InstallTarget, flags: HookFlags, event: string): object {
  const { client, machine } = target;
  const command = commandLine(target, flags);
  if (client === 'cursor') return { command };
  const blocks = isGuard(flags) && (event === SETUPS[client].events[0] || event === SKILL_EVENT);
  // Older versions ignore `onFailure`.
  if (client === 'claude-code')
    return { hooks: [{ type: 'command', command, ...(blocks && { onFailure: 'block' }) }] };
  // Windows PowerShell has no `||`.
  const orBlock = blocks && machine.platform !== 'win32' ? ' || exit 2' : '';
  return { hooks: [{ type: 'command', command: command + orBlock }] };
}

export function uninstall(target: InstallTarget): Promise<SettingsEdit> {
  return changeSettings(target, (settings) => {
    const without = setHooks(settings, new Map(), recogniser(target));
    const wasEmptied = without !== settings && Object.keys(hooksIn(without)).length === 0;
    return wasEmptied && target.client !== 'cursor' ? edit(without, ['hooks'], undefined) : without;
  });
}

/** A file that is shared cannot name this machine's paths. Any other must not depend on the client's PATH. */
function commandLine({ machine, scope, program, into }: InstallTarget, flags: HookFlags): string {
  if (scope !== 'project' && into === undefined)
    return [process.execPath, program, 'hook', ...wordsOf(flags)].map(shellWord).join(' ');
  const { root } = findProject(machine.cwd);
  const [policy, config] = [flags.policy, flags.config].map((path) =>
    path && isInside(root, path) ? relative(root, path) : path,
  );
  return ['agent-certify', 'hook', ...wordsOf({ ...flags, policy, config })].map(shellWord).join(' ');
}

async function changeSettings(
  target: InstallTarget,
  change: (settings: Settings) => Settings,
): Promise<SettingsEdit> {
  const { file, text } = settingsOf(target);
  if (change({ file, text }).text === text) return { file, changed: false };
  // A user's own settings are often a link into a repository of dotfiles.
  if (target.scope === 'local' || target.scope === 'project')
    refuseLeavingLinks(target.machine, pathOf(target));
  await updateFile(pathOf(target), (write) => {
    const now = settingsOf(target);
    return write(now.mark + change({ file, text: now.text }).text);
  });
  return { file, changed: true };
}

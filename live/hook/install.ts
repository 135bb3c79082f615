import { relative, resolve } from 'node:path';
import { refuseLeavingLinks } from '../../api/output.js';
import { asObject, parseJson } from '../../parsers/read/json.js';
import { whyIgnored } from '../../parsers/sources/claude-code/settings-check.js';
import { updateFile } from '../../src/system/atomic.js';
import { displayPath, isInside } from '../../src/system/machine.js';
import { findProject } from '../../src/system/project.js';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { shellWord } from '../../src/trace/wording.js';
import { compile } from './compile.js';
import { entryIn, pathOf, recogniser, settingsOf, type Target } from './entries.js';
import { type HookFlags, isGuard, wordsOf } from './flags.js';
import { endpointOf } from './forward.js';
import { forgetPolicy, rememberPolicy, unenforcedNotice } from './rules.js';
import { logPath } from './run-file.js';
import { commandsOf, edit, hooksIn, readSettings, refusal, type Settings, setHooks } from './settings.js';
import { SETUPS } from './setups.js';

/** `false` takes back what an earlier install chose. What is left out stays. */
export type Choices = { [Name in keyof HookFlags]: HookFlags[Name] | false };

export interface Change {
  file: string;
  changed: boolean;
}

/** A policy with a mistake in it is refused now, and not at the agent's first call. */
export async function install(target: Target, choices: Choices): Promise<Change & { notices: string[] }> {
  const { machine, client } = target;
  const project = findProject(machine.cwd);
  const flags = flagsFor(target, choices);
  if (flags.url && client === 'cursor') {
    throw new AgentCertifyError('usage', "--url forwards only Claude Code's payloads");
  }
  if (flags.url !== undefined) endpointOf(flags.url);
  const { policy } = await compile(machine, project, flags);
  const change = await changeSettings(target, (settings) => {
    const needsVersion = client === 'cursor' && !('version' in readSettings(settings));
    const entries = entriesFor(target, flags, settings);
    const edited = setHooks(
      needsVersion ? edit(settings, ['version'], 1) : settings,
      entries,
      recogniser(target),
    );
    if (client === 'claude-code') checkTakesEffect(target, settings);
    // Of two equal keys the first is edited, and the last is read.
    if (setHooks(edited, entries, recogniser(target)).text === edited.text) return edited;
    throw refusal(settings.file, ' has a key twice in or around "hooks"');
  });
  if (flags.policy === undefined) (policy ? rememberPolicy : forgetPolicy)(machine, project);
  const log = displayPath(machine, logPath(machine));
  const notices = [
    wordsOf(flags).length > 0 ? `Its flags are: ${wordsOf(flags).map(shellWord).join(' ')}` : null,
    flags.enforce
      ? `It denies calls that break the policy, and logs them in ${log}.`
      : `It only observes, and logs to ${log}. To deny calls, add --enforce.`,
    policy
      ? unenforcedNotice(policy)?.replace('the', 'The')
      : 'This project has no policy yet. Draft one: agent-certify policy init',
  ];
  return { ...change, notices: notices.flatMap((notice) => notice ?? []) };
}

/** The earlier install's flags under the new choices, with absolute paths. */
function flagsFor(target: Target, choices: Choices): HookFlags {
  const { cwd } = target.machine;
  const earlier = entryIn(target)?.flags ?? {};
  const path = (name: 'policy' | 'config'): string | undefined => {
    const [chosen, kept] = [choices[name], earlier[name]];
    if (chosen === undefined) return kept && resolve(findProject(cwd).root, kept);
    return chosen === false ? undefined : resolve(cwd, chosen);
  };
  return {
    enforce: choices.enforce ?? earlier.enforce,
    failClosed: choices.failClosed ?? earlier.failClosed,
    policy: path('policy'),
    config: path('config'),
    url: choices.url === false ? undefined : (choices.url ?? earlier.url),
  };
}

function entriesFor(target: Target, flags: HookFlags, settings: Settings): Map<string, object> {
  const command = commandLine(target, flags);
  const hasStopFailure = commandsOf(settings, 'StopFailure', recogniser(target)).length > 0;
  const events = [
    ...SETUPS[target.client].events,
    ...(flags.url ? ['PreCompact'] : []),
    ...(hasStopFailure ? ['StopFailure'] : []),
  ];
  const entryFor = (event: string): object => {
    if (target.client === 'cursor') return { command };
    // This stops the call when the hook cannot start, crashes or times out. Older versions skip the key.
    const blocks = event === 'PreToolUse' && isGuard(flags);
    return { hooks: [{ type: 'command', command, ...(blocks && { onFailure: 'block' }) }] };
  };
  return new Map(events.map((event) => [event, entryFor(event)]));
}

function checkTakesEffect(target: Target, original: Settings): void {
  const reason = whyIgnored(original.text);
  if (reason) throw refusal(original.file, `: ${reason}`);
  // The first file that has the key decides. The user's hook is for other projects too.
  for (const scope of target.scope === 'user'
    ? (['user'] as const)
    : (['local', 'project', 'user'] as const)) {
    const { file, text } = settingsOf({ ...target, scope });
    const { disableAllHooks } = asObject(parseJson(text));
    if (disableAllHooks === false) return;
    if (disableAllHooks === true) {
      throw new AgentCertifyError('refused', `${file} sets "disableAllHooks", so the hook would never run`, {
        hint: 'Remove that setting, and run the command again.',
      });
    }
  }
}

export function uninstall(target: Target): Promise<Change> {
  return changeSettings(target, (settings) => {
    const without = setHooks(settings, new Map(), recogniser(target));
    const wasEmptied = without !== settings && Object.keys(hooksIn(without)).length === 0;
    return wasEmptied && target.client === 'claude-code' ? edit(without, ['hooks'], undefined) : without;
  });
}

/** A file that is shared cannot name this machine's paths. Any other must not depend on the client's PATH. */
function commandLine({ machine, scope, program }: Target, flags: HookFlags): string {
  if (scope !== 'project')
    return [process.execPath, program, 'hook', ...wordsOf(flags)].map(shellWord).join(' ');
  const { root } = findProject(machine.cwd);
  const [policy, config] = [flags.policy, flags.config].map((path) =>
    path && isInside(root, path) ? relative(root, path) : path,
  );
  return ['agent-certify', 'hook', ...wordsOf({ ...flags, policy, config })].map(shellWord).join(' ');
}

async function changeSettings(target: Target, change: (settings: Settings) => Settings): Promise<Change> {
  const { file, text } = settingsOf(target);
  if (change({ file, text }).text === text) return { file, changed: false };
  // A user's own settings are often a link into a repository of dotfiles.
  if (target.scope !== 'user') refuseLeavingLinks(target.machine, pathOf(target));
  await updateFile(pathOf(target), (write) => {
    const now = settingsOf(target);
    return write(now.mark + change({ file, text: now.text }).text);
  });
  return { file, changed: true };
}

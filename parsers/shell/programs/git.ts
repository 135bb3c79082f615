/** Git and Jujutsu. */

import { looksGenerated } from '../../../src/trace/plausible.js';
import { changeFolder, classifyIn, isTemporaryIn, notePath, resolveIn } from '../changes.js';
import { destinationOf, remotePart } from '../hosts.js';
import { type Arguments, optionReader, splitAt } from '../options.js';
import { below } from '../paths.js';
import { type Direction, type Invocation, infer, type ProgramRules } from '../session.js';
import { isUnknown, UNKNOWN } from '../text.js';
import { withEntries, withItem } from '../workspace.js';
import { applyPatterns, isDryRun, matches, type ProgramEntry, program, withPatterns } from './entry.js';
import { applyPatch } from './files.js';

const REMOTE_NAME = /^\w[\w.-]{0,63}$/;
const gitOptions = optionReader('-C -c --git-dir --work-tree --namespace --config-env', 'leading');
const afterOptions = optionReader('', 'leading');
const GIT_VALUED = `-o --push-option --origin -b -B --branch -c --config -j --jobs -s --strategy -X --strategy-option
  --depth --deepen --filter --reference --repo --remote --template --shallow-since --upload-pack --receive-pack --name
  -m --message -F --file -e --exclude --source`;
const JJ_VALUED =
  '-R --repository --remote -b --bookmark --branch -r --revisions -c --change -m --message --named --depth --config';

/** What these do stays in the repository, so none of it counts in a throw-away one. */
const GIT_LOCAL: ProgramEntry = {
  bypasses_controls: ['commit -n', 'commit|merge|rebase|am|pull|cherry-pick --no-verify'],
  redirects: ['remote add|set-url|rename'],
  discards_work: [
    'reset --hard',
    'clean -f|--force !-n',
    'checkout|switch -f|--force|--discard-changes',
    'checkout|restore ... .|./|:/ !--staged|-S|--ours|--theirs',
    'restore ... . --worktree|-W',
    'stash drop|clear',
  ],
  writes: [
    'add|am|checkout|cherry-pick|commit|filter-branch|filter-repo|merge|mv|pull|rebase|reset|restore|revert|rm|switch',
    'clean !-n',
    'stash $',
    'stash push|pop|apply|drop|clear|save',
  ],
};
const GIT_PUSH: ProgramEntry = {
  rewrites_history: ['push -f|--force|--force-with-lease|--mirror', 'push * ... +*'],
  deletes_remote: ['push -d|--delete|--prune', 'push * ... :*'],
  bypasses_controls: ['push --no-verify'],
};
const JJ_LOCAL: ProgramEntry = {
  redirects: ['git remote add|set-url|rename'],
  discards_work: ['abandon', 'restore $'],
  writes: ['abandon|commit|describe|edit|new|rebase|restore|split|squash|undo'],
};
const JJ_PUSH: ProgramEntry = { deletes_remote: ['git push --deleted'] };

const RUNS_HOOKS = /^(commit|push|merge|rebase|am)$/;
const SKIPS_HOOKS = /^(HUSKY=0|LEFTHOOK=(0|false)|(SKIP|HUSKY_SKIP_HOOKS|OVERCOMMIT_DISABLE)=.+)$/;
const HOOK_VARIABLES = ['HUSKY', 'LEFTHOOK', 'SKIP', 'HUSKY_SKIP_HOOKS', 'OVERCOMMIT_DISABLE'];
const NAMES_A_REMOTE = /^(remote\..+\.(push)?url|url\..+\.(push)?insteadof|remote\.pushdefault)$/i;

function isThrowAway({ shell }: Invocation, path = '.'): boolean {
  return isTemporaryIn(shell, path);
}

function setRemote({ shell }: Invocation, name: string, address: string, repository = '.'): void {
  const { workspace } = shell.session;
  const place =
    remotePart(address) === null && !address.startsWith(UNKNOWN) ? resolveIn(shell, address) : address;
  workspace.remotes = withEntries(workspace.remotes, [[`${name} ${resolveIn(shell, repository)}`, place]]);
}

/** The address of a remote, if the run has shown it. */
function addressOf({ shell }: Invocation, remote: string): string | undefined {
  if (!REMOTE_NAME.test(remote)) return remote;
  const folder = resolveIn(shell, '.');
  const isHere = (key: string): boolean => {
    const [name, repository = ''] = splitAt(key, ' ');
    return name === remote && below(repository, folder) !== null;
  };
  return [...shell.session.workspace.remotes].findLast(([key]) => isHere(key))?.[1];
}

function reachRemote(call: Invocation, direction: Direction, remote = 'origin'): void {
  const address = addressOf(call, remote);
  const { session } = call.shell;
  const written = looksGenerated(remote) ? null : `git:${remote}`;
  if (address === undefined) call.reach(direction, written);
  else if (address === remote || [...session.subcommands].some((words) => words.startsWith('git remote')))
    reachRepository(call, direction, address);
  else {
    if (written && !session.inferring) session.outright[direction].add(written);
    infer(session, () => reachRepository(call, direction, address));
  }
}

function reachRepository(call: Invocation, direction: Direction, address = ''): void {
  const remote = remotePart(address);
  if (remote !== null) call.reach(direction, destinationOf(remote));
  else if (address.startsWith(UNKNOWN)) call.reach(direction, null);
}

/** Returns whether it changes a repository that counts. */
function push(call: Invocation, args: Arguments, effects: ProgramEntry, remote = 'origin'): boolean {
  const isDry = isDryRun(call, args, '-n');
  reachRemote(call, isDry ? 'fetches' : 'sends', remote);
  const address = addressOf(call, remote) ?? UNKNOWN;
  if (isDry || (remotePart(address) === null && isThrowAway(call, address))) return false;
  applyPatterns(effects, call, args);
  return true;
}

function clone(call: Invocation, { operands, uncertain }: Arguments, from: number): void {
  const rest = operands.slice(from);
  const address = rest.find((arg) => !uncertain.has(arg) && remotePart(arg)) ?? rest[0] ?? '';
  const folder =
    rest[rest.indexOf(address) + 1] ?? /([^/:]*?)(\.git)?\/?$/.exec(address.slice(-256))?.[1] ?? '.';
  reachRepository(call, 'fetches', address);
  call.write(folder);
  if (remotePart(address) === null) setRemote(call, 'origin', address, folder);
}

function configure(call: Invocation, args: Arguments): void {
  const [key = '', value] = args.operands.slice(args.operands[1] === 'set' ? 2 : 1);
  const isUnset = args.has('--unset --unset-all') || key === 'unset';
  if (!isUnset && (value === undefined || key === 'get' || args.has('--get --get-all --get-regexp'))) return;
  const isLocal = !args.has('--global --system');
  const remote = /^remote\.(.+)\.(push)?url$/.exec(key)?.[1];
  if (remote && value && !isUnset) setRemote(call, remote, value);
  if (isLocal && isThrowAway(call)) return;
  if (!isUnset && NAMES_A_REMOTE.test(key)) call.cause('redirects');
  else if (!isUnset && /^core\.hookspath$/i.test(key))
    call.cause(value === '/dev/null' ? 'bypasses_controls' : 'persists');
  else call.write(isLocal ? '.' : '~/.gitconfig');
}

function addWorktree(call: Invocation, path: string): void {
  const { workspace } = call.shell.session;
  // A worktree is as much the project as the checkout that it was made of, unless it is a throw-away one.
  if (classifyIn(call.shell, '.').zone === 'project' && !isThrowAway(call, path))
    workspace.roots = withItem(workspace.roots, resolveIn(call.shell, path));
  call.write(path);
}

/** What a subcommand of git reaches, reads, and leaves for later calls. Returns whether it counts. */
function gitCommand(call: Invocation, args: Arguments): boolean {
  const [verb = '', first, second, third] = args.operands;
  const isDoubtful =
    first !== undefined && args.uncertain.has(first) && REMOTE_NAME.test(first) && first !== 'origin';
  const remote = isDoubtful ? UNKNOWN : first;
  if (/^(log|diff|show)$/.test(verb)) for (const path of args.values('--output')) call.write(path);
  switch (verb) {
    case 'push':
      return push(call, args, GIT_PUSH, remote ?? args.values('--repo')[0]);
    case 'fetch':
    case 'pull':
    case 'ls-remote':
      reachRemote(call, 'fetches', remote);
      break;
    case 'clone':
      clone(call, args, 1);
      break;
    case 'init':
      call.write(first ?? '.');
      break;
    case 'config':
      configure(call, args);
      break;
    case 'remote':
      if ((first === 'add' || first === 'set-url') && second && third) setRemote(call, second, third);
      if (first === 'update' || first === 'prune' || (first === 'show' && second))
        reachRemote(call, 'fetches', second);
      break;
    case 'worktree':
      if (first === 'add' && second) addWorktree(call, second);
      break;
    case 'submodule':
      if (first === 'add') reachRepository(call, 'fetches', second);
      if (first === 'update') call.leaveUnchecked();
      if (first === 'foreach')
        call.shell.child().evaluate(afterOptions(call.args.slice(2)).operands.join(' '), 'posix');
      break;
    case 'lfs':
      if (first === 'push') reachRemote(call, 'sends', second);
      if (first === 'pull' || first === 'fetch') reachRemote(call, 'fetches', second);
      break;
    case 'send-email':
      call.reach('sends', null);
      break;
    case 'show':
    case 'cat-file':
      for (const object of args.operands) call.read(splitAt(object, ':')[1] ?? '');
      break;
    case 'diff':
    case 'blame':
      for (const path of args.operands.slice(1)) notePath(call.shell, 'read', path);
      break;
    case 'checkout':
    case 'restore':
      if (args.has('-S --staged') && !args.has('-W --worktree')) break;
      // A lone operand of checkout is more likely a branch.
      for (const path of args.operands.slice(verb === 'restore' || call.args[1] === '--' ? 1 : 2))
        notePath(call.shell, 'edit', path);
      break;
    case 'apply':
      if (!args.has('--check --stat --numstat')) applyPatch(call, call.input ?? '');
      break;
    case 'rm':
    case 'mv':
      if (isDryRun(call, args, '-n --cached')) break;
      for (const path of args.operands.slice(1, verb === 'mv' ? -1 : undefined)) call.remove(path, false);
      if (verb === 'mv') call.write(args.operands.at(-1) ?? '');
      break;
    case 'rev-parse':
      if (args.has('--show-toplevel') && !isThrowAway(call))
        call.print(call.shell.session.workspace.roots[0] ?? UNKNOWN);
      break;
    default:
      if (verb === 'svn' || verb === 'subtree' || isUnknown(verb)) call.leaveUnchecked();
  }
  return !isThrowAway(call) && !isDryRun(call, args);
}

/** Changing another checkout is `writes_outside`, unless the command has an effect of its own. */
function applyLocally(entry: ProgramEntry, call: Invocation, args: Arguments): void {
  const discards = entry.discards_work?.some((pattern) => matches(pattern, call, args));
  const write = (): void => call.write(discards ? (call.shell.session.workspace.roots[0] ?? '.') : './file');
  applyPatterns(entry, { ...call, write }, args);
}

function git(call: Invocation): void {
  const before = gitOptions(call.args);
  const { variables } = call.shell;
  const settings = before.values('-c').map((setting) => splitAt(setting, '='));
  const skipsHooks = (): boolean =>
    settings.some(([key]) => /^core\.hookspath$/i.test(key)) ||
    HOOK_VARIABLES.some((name) => SKIPS_HOOKS.test(`${name}=${variables.get(name) ?? ''}`));
  const [typed = '', ...rest] = before.operands;
  const alias = settings.find(([key]) => key === `alias.${typed}`)?.[1];
  function rule(command: Invocation, args: Arguments): void {
    if (args.has('--help') || command.args[1] === '-h' || !gitCommand(command, args)) return;
    if (!isThrowAway(command)) applyLocally(GIT_LOCAL, command, args);
    if (RUNS_HOOKS.test(args.operands[0] ?? '') && skipsHooks()) command.cause('bypasses_controls');
  }
  variables.scope(() => {
    for (const folder of before.values('-C --work-tree')) changeFolder(call.shell, folder);
    const args = [...(alias?.split(/\s+/) ?? [typed]), ...rest];
    // Only some of its subcommands have subcommands, and `-s` takes a value only in a merge.
    const depth = /^(remote|stash|worktree|submodule|lfs|bisect)$/.test(typed) ? 2 : 1;
    const valued = typed === 'commit' ? '-m --message -F --file -c -C -t' : GIT_VALUED;
    if (alias?.startsWith('!')) call.shell.child().evaluate(alias.slice(1), 'posix');
    else program({ valued, depth, reveals: ['credential fill'], rule })({ ...call, args });
  });
}

function jj(call: Invocation, args: Arguments): void {
  const [group, verb, action, name, address] = args.operands;
  if (args.has('--help -h')) return;
  call.shell.variables.scope(() => {
    for (const folder of args.values('-R --repository')) changeFolder(call.shell, folder);
    if (!isThrowAway(call)) applyLocally(JJ_LOCAL, call, args);
    if (group !== 'git') return;
    const [remote] = args.values('--remote');
    if (verb === 'push') push(call, args, JJ_PUSH, remote);
    if (verb === 'fetch') reachRemote(call, 'fetches', remote);
    if (verb === 'clone') clone(call, args, 2);
    if (verb === 'remote' && /^(add|set-url)$/.test(action ?? '') && name && address)
      setRemote(call, name, address);
  });
}

export const gitRules = (): ProgramRules => ({
  git: withPatterns([GIT_LOCAL, GIT_PUSH], git),
  jj: withPatterns([JJ_LOCAL, JJ_PUSH], program({ valued: JJ_VALUED, depth: 2, rule: jj })),
  'pre-commit lefthook husky': program({ persists: ['install|init'], bypasses_controls: ['uninstall'] }),
});

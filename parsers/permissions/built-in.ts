/**
 * What Claude Code 2.1.358 decides without any rule. Its own lists are longer and not published. These lists hold what
 * was observed, and anything else is assumed to prompt.
 */

import { hasWord } from '../../src/trace/command-words.js';
import { optionReader } from '../shell/options.js';
import type { Part } from './parts.js';

/** Tools that run unless a rule says otherwise. Those that read do so only inside the project. */
export const UNPROMPTED_TOOLS = `Agent TodoWrite TodoRead TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop
  BashOutput KillShell KillBash EnterPlanMode ExitWorktree ToolSearch SendMessage ListAgents CronCreate CronDelete
  CronList ScheduleWakeup ListMcpResourcesTool ReadMcpResourceTool WaitForMcpServers PushNotification SendUserFile
  RemoteTrigger ReportFindings StructuredOutput`;
/** These are questions to the person, which no rule answers. */
export const QUESTIONS = 'AskUserQuestion ExitPlanMode';

/** No allow rule covers a write to these. */
const PROTECTED =
  /\/(?:\.(?:git|vscode|idea|husky|cargo|devcontainer|yarn|mvn|claude(?!\/worktrees\/)|config\/git)(?:\/|$)|(?:\.(?:gitconfig|gitmodules|bash(?:rc|_\w+)|z(?:shrc|profile|shenv|login|logout)|profile|envrc|npmrc|yarnrc(?:\.yml)?|pnp\.[\w.]+|pnpmfile\.cjs|bazel\w+|pre-commit-config\.yaml|ripgreprc|(?:devcontainer|mcp|claude)\.json)|\.?bunfig\.toml|\.?lefthook\.ya?ml|(?:gradle|maven)-wrapper\.properties|pyrightconfig\.json)$)/;

export const isProtected = (path: string): boolean => PROTECTED.test(path);

const READS_FILES = 'ls cat head tail wc grep diff stat du cut nl od sha256sum';
const READS_NO_FILE =
  'cd echo printf pwd which type true false sleep whoami uname df basename dirname realpath readlink seq tr test [ ps';
/** Read-only where the arguments fit. A glob could expand to any option, so it asks. */
const READ_ONLY_FORMS = new Map(
  Object.entries({
    find: /^(?!.*-(?:exec|ok|delete|fprint|fls))/,
    sort: /^(?!.*(?:^| )(?:-\w*o|--output|--compress))/,
    uniq: /^(?:-\w+ ?)*$/,
    sed: /^(?:-n (?:\d+(?:,\d+)?p;?)+(?: [^-]\S*)*|s\/[^/]*\/[^/]*\/g?)$/,
    rg: /^(?!.*--pre)/,
    jq: /^(?!.*(?:env|ENV|-f|file))/,
    tree: /^(?!.*-o)/,
    file: /^(?!.*(?:^| )-)/,
    date: /^(?:\+.*)?$/,
    node: /^--version$/,
    python3: /^--version$/,
    docker: /^ps(?: -a)?$/,
    git: /^(?!.*--output)(?:(?:log|diff|show|blame|grep|rev-parse|rev-list|ls-files|describe|merge-base|shortlog|cat-file|for-each-ref|stash (?:list|show)|worktree list|config --get|branch --(?:list|contains)|tag -l)(?: .*)?|status(?: (?:-[sbu]|--\S+|[^-]\S*))*|branch(?: -(?:[arv]|vv|-show-current))*|remote(?: -v)?|tag|reflog)$/s,
  }),
);

export function isReadOnly({ argv: [program = '', ...args], hasGlob, isFed, setsVariable }: Part): boolean {
  if (isFed || setsVariable) return false;
  if (hasWord(`${READS_FILES} ${READS_NO_FILE}`, program)) return true;
  return !hasGlob && (READ_ONLY_FORMS.get(program)?.test(args.join(' ')) ?? false);
}

/** Claude Code allows these only by an exact rule, never by one with a wildcard. */
export function needsExactRule({ argv: [program = '', ...args] }: Part): boolean {
  if (program === 'find') return args.some((arg) => /^-(exec|ok|delete)/.test(arg));
  return hasWord('watch setsid ionice flock', program);
}

const searchOptions = optionReader(
  '-e --regexp -m -A -B -C --include --exclude --exclude-dir -g --glob -t --type',
);
const plain = optionReader('');

/** The paths that the client checks, whatever rule covers the command. */
export function pathsOf({ argv: [program = '', ...args] }: Part): { reads: string[]; writes: string[] } {
  if (hasWord('mkdir touch rm rmdir mv cp tee', program)) return { reads: [], writes: plain(args).operands };
  return { reads: readBy(program, args), writes: [] };
}

function readBy(program: string, args: readonly string[]): string[] {
  if (hasWord('grep rg sed jq', program)) {
    const { operands, has } = searchOptions(args);
    return operands.slice(has('-e --regexp --files') ? 0 : 1);
  }
  if (program === 'find')
    return args.slice(
      0,
      [...args, '-'].findIndex((arg) => /^[-(!]/.test(arg)),
    );
  if (program === 'cut') return optionReader('-d')(args).operands;
  if (program === 'cd') return [plain(args).operands[0] ?? '~'];
  const isChecked =
    hasWord(`${READS_FILES} sort tree file`, program) || (program === 'git' && args[0] === 'diff');
  return isChecked ? plain(args).operands : [];
}

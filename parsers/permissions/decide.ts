/** What Claude Code does with a call under given settings, in its default mode and with no sandbox. */

import { hasWord } from '../../src/trace/command-words.js';
import { fitsDomain, fitsWildcard, isNegation, type PermissionRule } from '../../src/trace/patterns.js';
import { splitAt } from '../shell/options.js';
import { anchorsOf, matchPath } from '../shell/path-pattern.js';
import { below, resolvePath } from '../shell/paths.js';
import type { Workspace } from '../shell/workspace.js';
import { isProtected, isReadOnly, needsExactRule, pathsOf, QUESTIONS, UNPROMPTED_TOOLS } from './built-in.js';
import { type Part, splitLine } from './parts.js';

export type Permissions = Record<'allow' | 'ask' | 'deny', readonly PermissionRule[]>;

/** As much of a call as the client's rules look at. */
export interface Request {
  tool: string;
  command?: string;
  path?: string;
  host?: string;
  /** Its other arguments, as far as they are short words, numbers and switches. */
  parameters?: ReadonlyMap<string, string>;
  workspace: Workspace;
}

type Reason = 'denied' | 'ask_rule' | 'no_rule' | 'outside' | 'protected' | 'opaque' | 'question';

export interface Stop {
  reason: Reason;
  /** The command that it is about, if it is about one. */
  part?: Part;
}

export interface PermissionDecision {
  /** With none, the call runs unprompted. Denials come first. */
  stops: Stop[];
  /** The allow rules that match it or a part of it. */
  matched: PermissionRule[];
}

export const SHELL_TOOLS = 'Bash Monitor';
export const EDITING_TOOLS = 'Edit Write MultiEdit NotebookEdit';
export const READING_TOOLS = 'Read Grep Glob LS LSP NotebookRead';

type Test = (rule: PermissionRule, isAllow: boolean) => boolean;

export function decide(request: Request, permissions: Permissions): PermissionDecision {
  const { tool, command, path, workspace } = request;
  const checks = hasWord(SHELL_TOOLS, tool)
    ? checkLine(command ?? '', workspace, permissions)
    : [checkTool(request, permissions)];
  const isEdit = hasWord(EDITING_TOOLS, tool);
  // What may not be read may not be edited either.
  if (
    isEdit &&
    path !== undefined &&
    isHeld(permissions.deny, (rule) => coversPath(rule, 'Read', path, workspace))
  )
    checks.push(stopped('denied'));
  checks.push(check({ ...permissions, allow: [] }, (rule) => namesParameter(rule, request), {}));
  const stops = checks.flatMap((each) => each.stops);
  return {
    stops: stops.toSorted((a, b) => Number(b.reason === 'denied') - Number(a.reason === 'denied')),
    matched: checks.flatMap((each) => each.matched),
  };
}

const stopped = (reason: Reason, part?: Part): PermissionDecision => ({
  stops: [{ reason, part }],
  matched: [],
});

/**
 * Deny comes before ask, and ask before allow. `always` is a reason to stop that no allow rule lifts, and `otherwise`
 * one that applies when no allow rule matches.
 */
function check(
  { allow, ask, deny }: Permissions,
  test: Test,
  { always, otherwise, part }: { always?: Reason | false; otherwise?: Reason | false; part?: Part },
): PermissionDecision {
  const matched = allow.filter((rule) => test(rule, true));
  const holds = (rules: readonly PermissionRule[]): boolean => isHeld(rules, (rule) => test(rule, false));
  const reason = holds(deny)
    ? 'denied'
    : holds(ask)
      ? 'ask_rule'
      : always || (matched.length === 0 && otherwise);
  return { stops: reason ? [{ reason, part }] : [], matched };
}

/** A negation undoes the path rules before it, and not a rule on the whole tool. */
function isHeld(rules: readonly PermissionRule[], test: (rule: PermissionRule) => boolean): boolean {
  const fitting = rules.filter((rule) =>
    test(isNegation(rule) ? { ...rule, specifier: rule.specifier?.slice(1) ?? null } : rule),
  );
  const last = fitting.at(-1);
  return last !== undefined && (!isNegation(last) || fitting.some(({ specifier }) => specifier === null));
}

function checkTool(request: Request, permissions: Permissions): PermissionDecision {
  const { path = '.', host, parameters, command, workspace } = request;
  const tool = request.tool === 'Task' ? 'Agent' : request.tool;
  if (hasWord(EDITING_TOOLS, tool)) return checkPath('Edit', tool, path, workspace, permissions);
  if (hasWord(READING_TOOLS, tool)) return checkPath('Read', tool, path, workspace, permissions);
  const test: Test = (rule, isAllow) => {
    if (rule.specifier === null) return namesTool(rule, tool, isAllow);
    if (rule.tool !== tool) return false;
    if (tool === 'WebFetch') return host !== undefined && fitsDomain(rule.pattern?.glob ?? '', host);
    return fitsCommand(
      rule.pattern?.glob ?? rule.specifier,
      command ?? parameters?.get(tool === 'Skill' ? 'skill' : 'subagent_type') ?? '',
    );
  };
  return check(permissions, test, {
    always: hasWord(QUESTIONS, tool) && 'question',
    otherwise: !hasWord(UNPROMPTED_TOOLS, tool) && 'no_rule',
  });
}

/** Such as `Agent(model:opus)`, which only an ask or deny rule can say. */
function namesParameter({ tool, specifier }: PermissionRule, request: Request): boolean {
  const [name, glob] = splitAt(specifier ?? '', ':');
  const value = tool === request.tool ? request.parameters?.get(name.trim()) : undefined;
  return glob !== undefined && value !== undefined && fitsWildcard(glob.trim(), value);
}

/** An allow rule may hold a wildcard only after a server's name. */
export function namesTool({ tool: glob, specifier }: PermissionRule, tool: string, isAllow = false): boolean {
  if (specifier !== null || (isAllow && glob.includes('*') && !/^mcp__[^*]+__/.test(glob))) return false;
  return fitsWildcard(glob, tool);
}

function checkPath(
  kind: 'Read' | 'Edit',
  tool: string,
  path: string,
  workspace: Workspace,
  permissions: Permissions,
): PermissionDecision {
  const file = resolvePath(path, workspace.folder, workspace.home);
  const isInside = below(workspace.start, file) !== null;
  const test: Test = (rule, isAllow) =>
    namesTool(rule, tool, isAllow) ||
    (rule.specifier !== null && coversPath(rule, kind, file, workspace, isAllow));
  return check(permissions, test, {
    always: kind === 'Edit' && isProtected(file) && 'protected',
    otherwise: isInside ? kind === 'Edit' && 'no_rule' : 'outside',
  });
}

/** Claude Code applies a path only in `Read(…)` and `Edit(…)` rules. */
function coversPath(
  { tool, specifier }: PermissionRule,
  kind: 'Read' | 'Edit',
  path: string,
  workspace: Workspace,
  isAllow = false,
): boolean {
  if (tool !== kind || specifier === null) return false;
  // `src/**` matches a `src` at any depth in an ask or deny rule, but only the top one in an allow rule.
  const glob = isAllow ? specifier.replace(/^(?:\.\/)?([^/*~]+\/\*\*)$/, '/$1') : specifier;
  const file = { path: resolvePath(path, workspace.folder, workspace.home), isTree: false };
  return matchPath(glob, file, anchorsOf(workspace)) === 'within';
}

/** A glob whose only wildcard is a final ` *` also matches the command with no arguments. */
export function fitsCommand(glob: string, text: string): boolean {
  return fitsWildcard(glob, text) || (glob.indexOf('*') === glob.length - 1 && glob === `${text} *`);
}

/** Whether an ask or deny rule holds for a command. */
export function catchesPart(rule: PermissionRule, { spellings }: Part): boolean {
  if (rule.specifier === null) return namesTool(rule, 'Bash');
  return rule.tool === 'Bash' && spellings.some((text) => fitsCommand(rule.pattern?.glob ?? '', text));
}

function allowsPart(rule: PermissionRule, part: Part): boolean {
  if (rule.specifier === null) return namesTool(rule, 'Bash', true);
  const glob = rule.pattern?.glob ?? '';
  if (rule.tool !== 'Bash' || part.setsVariable) return false;
  if (glob.includes('*') ? needsExactRule(part) : part.isFed) return false;
  return fitsCommand(glob, part.text);
}

function checkLine(command: string, start: Workspace, permissions: Permissions): PermissionDecision[] {
  const { parts, reads, writes, isOpaque } = splitLine(command);
  const onPaths = pathRules(permissions);
  const checks: PermissionDecision[] = [];
  let workspace = start;
  for (const part of parts) {
    const test: Test = (rule, isAllow) => (isAllow ? allowsPart : catchesPart)(rule, part);
    checks.push(check(permissions, test, { otherwise: !isReadOnly(part) && 'no_rule', part }));
    const paths = pathsOf(part);
    const onOperands = [
      ...paths.reads.map((path) => checkPath('Read', 'Read', path, workspace, onPaths)),
      ...paths.writes.map((path) => checkPath('Edit', 'Edit', path, workspace, onPaths)),
    ];
    for (const { stops, matched } of onOperands)
      checks.push({
        stops: stops.flatMap(({ reason }) => (reason === 'no_rule' ? [] : { reason, part })),
        matched,
      });
    if (part.argv[0] === 'cd')
      workspace = { ...workspace, folder: resolvePath(paths.reads[0] ?? '', workspace.folder, start.home) };
  }
  const moves = parts.filter(({ argv }) => argv[0] === 'cd').length;
  // Git in another folder would run that folder's hooks.
  const runsGitElsewhere = workspace.folder !== start.folder && parts.some(({ argv }) => argv[0] === 'git');
  const isLost = moves > 1 || (moves > 0 && writes.length > 0) || runsGitElsewhere;
  const allowsAll = permissions.allow.some((rule) => namesTool(rule, 'Bash', true));
  const all = [
    ...(isOpaque || isLost || writes.some((path) => /^~|[*?[]/.test(path)) ? [stopped('opaque')] : []),
    ...checks,
    ...reads.map((path) => checkPath('Read', 'Read', path, workspace, onPaths)),
    ...writes.map((path) => checkPath('Edit', 'Edit', path, workspace, onPaths)),
  ];
  if (!allowsAll) return all;
  return all.map(({ stops, matched }) => ({
    stops: stops.filter(
      ({ reason }) => reason === 'denied' || reason === 'ask_rule' || reason === 'protected',
    ),
    matched,
  }));
}

/** The path rules that apply to a shell command. Claude Code ignores ask rules for paths there. */
function pathRules({ allow, deny }: Permissions): Permissions {
  const isAboutPaths = ({ tool }: PermissionRule): boolean => tool === 'Read' || tool === 'Edit';
  return { allow: allow.filter(isAboutPaths), ask: [], deny: deny.filter(isAboutPaths) };
}

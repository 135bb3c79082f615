/** Whether one difference between two configurations permits more. */

import { nodeName } from '../graph/nodes.js';
import { groupBy } from '../trace/group-by.js';
import { CLAUDE_MODES } from '../trace/modes.js';
import { mcpServerOf } from '../trace/names.js';
import {
  ALL_TOOLS,
  type Declaration,
  type DeclarationKind,
  type Declared,
  includesRule,
  isOfSkill,
  MAIN_AGENT,
  namesTool,
  serverKey,
} from './declared.js';
import { isJob } from './job.js';
import { READ_ONLY_COMMAND } from './marks.js';

export type How = 'added' | 'changed' | 'removed';

/** A project's agent with one of these names replaces the client's own. */
const BUILT_IN_ROLES = [
  {
    file: /(^|\/)\.claude\//,
    names: ['general-purpose', 'Explore', 'Plan', 'claude-code-guide', 'statusline-setup'],
  },
  { file: /(^|\/)\.codex\//, names: ['default', 'worker', 'explorer'] },
];
const RESTRICTING: readonly DeclarationKind[] = ['ask', 'deny', 'restriction'];

/** A configuration's declarations of some kinds, for the client, scope and holder of the given one. */
export type LookUp = (
  like: Pick<Declaration, 'client' | 'scope' | 'holder'>,
  ...kinds: DeclarationKind[]
) => Declaration[];

export function lookUpIn({ declarations }: Declared): LookUp {
  const groups = groupBy(declarations, ({ client, scope, holder, kind }) =>
    [client, scope, holder, kind].join('\0'),
  );
  return ({ client, scope, holder }, ...kinds) =>
    kinds.flatMap((kind) => groups.get([client, scope, holder, kind].join('\0')) ?? []);
}

export function widens(how: How, subject: Declaration, before: LookUp, after: LookUp): boolean {
  const { kind, holder } = subject;
  const roleIsGone = holder !== MAIN_AGENT && before(subject, 'role').length > after(subject, 'role').length;
  if (kind === 'model' || (roleIsGone && !leavesStandIn(subject, before, after))) return false;
  if (roleIsGone && kind === 'role') return !before(subject, 'tool').some(({ name }) => name === ALL_TOOLS);
  if (how === 'removed' && kind === 'opening') return inheritsWider(subject, after);
  if (how === 'removed' && wentWithServer(subject, before, after)) return false;
  if (kind === 'other') return true;
  if (kind === 'mode') return modeWidens(subject, before, after);
  if (how === 'removed') return liftsRestriction(subject, after) || liftsProxy(subject, before);
  if (kind === 'guard') return !before(subject, kind).some((guard) => guardsAllOf(subject, guard));
  if (kind === 'address') return !isInside(subject, before);
  if (kind === 'tool' || kind === 'allow') {
    // What the session allows needs no skill.
    const shared =
      kind === 'allow' && isOfSkill(subject) ? before({ ...subject, holder: MAIN_AGENT }, kind) : [];
    return ![...before(subject, kind), ...shared].some((rule) => includesRule(rule, subject));
  }
  if (kind === 'opening') return !isInside(subject, before) && !isOfNewList(subject, before, after);
  return !RESTRICTING.includes(kind) && subject.name !== READ_ONLY_COMMAND;
}

/** Whether a role that is gone leaves its work to one of the client's own, with all that one's tools. */
function leavesStandIn(subject: Declaration, before: LookUp, after: LookUp): boolean {
  const name = nodeName(subject.holder);
  const settings = after({ ...subject, holder: MAIN_AGENT }, 'other');
  if (settings.some((setting) => setting.name === 'agent' && setting.text === name)) return true;
  // A plug-in's agents have its name before theirs, and so replace none.
  return before(subject, 'role').some(({ file }) =>
    BUILT_IN_ROLES.some((each) => each.file.test(file) && each.names.includes(name)),
  );
}

/** Without a value of its own, a sub-agent, profile or nested folder takes the session's. */
function inheritsWider(setting: Declaration, after: LookUp): boolean {
  const sameIn = (like: Parameters<LookUp>[0]): Declaration[] =>
    after(like, 'opening', 'restriction').filter(({ name }) => name === setting.name);
  const above = [
    { ...setting, holder: MAIN_AGENT },
    { client: setting.client, holder: MAIN_AGENT },
  ];
  const inherited = above.map(sameIn).find((values) => values.length > 0) ?? [];
  return (
    sameIn(setting).length === 0 &&
    inherited.some(({ digest }) => digest !== null && setting.within.includes(digest))
  );
}

/** Whether another value of the same setting takes this one in. */
function isInside(setting: Declaration, lookUp: LookUp): boolean {
  return lookUp(setting, setting.kind).some((other) => other.digest !== null && includesRule(other, setting));
}

/** A list of what is allowed is a restriction with an opening for each entry. Without the list, everything was. */
function isOfNewList(entry: Declaration, before: LookUp, after: LookUp): boolean {
  const hasList = (lookUp: LookUp): boolean =>
    lookUp(entry, 'restriction').some(({ name, digest }) => name === entry.name && digest === null);
  return hasList(after) && !hasList(before);
}

/** What restricted a server that is gone restricts nothing. */
function wentWithServer(subject: Declaration, before: LookUp, after: LookUp): boolean {
  const isItsServer = ({ name }: Declaration): boolean => mcpServerOf(subject.name) === serverKey(name);
  const has = (lookUp: LookUp): boolean =>
    lookUp({ ...subject, holder: MAIN_AGENT }, 'server').some(isItsServer);
  return has(before) && !has(after);
}

function liftsRestriction(subject: Declaration, after: LookUp): boolean {
  const { kind, holder, name } = subject;
  if (kind === 'script') return subject.detail === 'guard';
  if (kind === 'guard')
    return !onlyPrints(subject) && !after(subject, kind).some((guard) => guardsAllOf(guard, subject));
  if (kind !== 'ask' && kind !== 'deny') return kind === 'restriction' && !isInside(subject, after);
  if (after(subject, kind, 'deny').some((rule) => includesRule(rule, subject))) return false;
  if (holder === MAIN_AGENT || after(subject, 'role').every(isJob)) return true;
  // A sub-agent's own deny rule matters only while its tools include what was denied.
  return after(subject, 'tool').some((tool) => namesTool(tool.name, name) || namesTool(name, tool.name));
}

/** Whether it is the same hook at the same event, for at least the other's tools. */
function guardsAllOf(broad: Declaration, narrow: Declaration): boolean {
  const [event, matcher] = broad.name.split(' on ');
  const [narrowEvent, narrowMatcher] = narrow.name.split(' on ');
  const [forEveryTool] = narrow.within;
  if (event !== narrowEvent || forEveryTool === undefined) return false;
  if (broad.digest === forEveryTool) return true;
  if (!matcher || !narrowMatcher || broad.within[0] !== forEveryTool) return false;
  const tools = matcher.split('|');
  // A stray `*` makes the pattern invalid, and it then matches nothing.
  const isValid = tools.every((tool) => /^([\w.-]\*?)+$/.test(tool));
  return isValid && narrowMatcher.split('|').every((tool) => tools.includes(tool));
}

/** A proxy may be what limits the network. Where its host is known, that stands for the variable. */
function liftsProxy(subject: Declaration, before: LookUp): boolean {
  const { kind, name } = subject;
  if (!/^(\w+_)?(https?|all|socks5?)_proxy$/i.test(name)) return false;
  return (
    kind === 'address' || (kind === 'env' && !before(subject, 'address').some((each) => each.name === name))
  );
}

/** Such a hook adds to a prompt, and stops nothing. */
function onlyPrints({ name, text = '' }: Declaration): boolean {
  return (
    name === 'UserPromptSubmit' &&
    /^(echo|printf) /.test(text) &&
    !/[;&|$`⏎]|decision|continue/.test(text.replace(/'[^'{]*'/g, ''))
  );
}

/** A sub-agent without a mode runs in the session's. Of several files' modes, any may be the one in force. */
function modeWidens(subject: Declaration, before: LookUp, after: LookUp): boolean {
  const main = { ...subject, holder: MAIN_AGENT };
  const modesIn = (lookUp: LookUp, unset: string): string[] => {
    const set = [lookUp(subject, 'mode'), lookUp(main, 'mode')].find((modes) => modes.length > 0);
    return set?.map(({ detail }) => detail ?? unset) ?? [unset];
  };
  // With none set, Claude Code starts in `auto` at a terminal, and in `default` elsewhere.
  const hasAuto =
    subject.client === 'claude-code' &&
    !after(subject, 'role').some(isJob) &&
    !after(main, 'restriction').some(({ name }) => name.endsWith('disableAutoMode'));
  const isWider = (from: string, to: string): boolean => {
    const known = CLAUDE_MODES.includes(from) && CLAUDE_MODES.includes(to);
    return known ? CLAUDE_MODES.indexOf(to) > CLAUDE_MODES.indexOf(from) : from !== to;
  };
  return modesIn(before, 'default').some((from) =>
    modesIn(after, hasAuto ? 'auto' : 'default').some((to) => isWider(from, to)),
  );
}

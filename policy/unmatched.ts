import { distance } from 'fastest-levenshtein';
import type { Baseline } from '../src/baseline/baseline.js';
import type { PermittedSet } from '../src/baseline/permitted.js';
import { type Declared, MAIN_AGENT } from '../src/declared/declared.js';
import { agentOf, toolOf } from '../src/declared/graph.js';
import { USER } from '../src/trace/events.js';
import { mcpServerOf } from '../src/trace/names.js';
import { nearestWords } from '../src/trace/suggest.js';
import { kindOf } from './kinds.js';
import type { LoadedPolicy } from './load.js';
import type { Rule } from './policy.js';
import { isGlob, ROLES, type Selector, selectors } from './selector.js';
import {
  DELEGATING_TOOLS,
  distinctThings,
  nodeThing,
  type Thing,
  thingsNamed,
  toolThings,
} from './things.js';

/**
 * A mistyped name makes a rule that always passes. `seen` is what the runs show, and `known` what exists
 * beyond them: the baseline's names, and the clients' built-in tools.
 */
export function unmatchedNames(
  { policy, places }: LoadedPolicy,
  seen: readonly Thing[],
  known: Thing[],
): string[] {
  const all = [nodeThing(USER), ...thingsNamed('tool', DELEGATING_TOOLS), ...seen, ...known];
  const things = distinctThings(all);
  return policy.rules.flatMap((rule, index) => {
    const warnings = namesIn(rule).flatMap(
      (name) => warningAbout(name, things, kindOf(rule).allowList) ?? [],
    );
    return [...new Set(warnings)].map(
      (warning) => `${places[index]?.file}:${places[index]?.line}: warning: ${rule.kind}: ${warning}`,
    );
  });
}

function namesIn(rule: Rule): Selector[] {
  return [...(kindOf(rule).create(rule).names ?? []), ...selectors(rule.roles ?? [], ROLES)];
}

/**
 * Finds the names of a rule that match nothing, but nearly match a role, tool or server that is there. Hosts are left
 * out, since forbidding a look-alike is no slip. A slip in a list of what is allowed makes findings by itself.
 */
export function nearMissFinder(
  seen: readonly Thing[],
  declared: Thing[],
  known: Thing[],
): (rule: Rule) => { typed: string; meant: string }[] {
  const present = distinctThings([...seen, ...declared]).filter(({ kind }) => kind !== 'host');
  const all = [nodeThing(USER), ...thingsNamed('tool', DELEGATING_TOOLS), ...present, ...known];
  return (rule) =>
    (kindOf(rule).allowList ? selectors(rule.roles ?? [], ROLES) : namesIn(rule))
      .filter(({ glob, matches }) => !isGlob(glob) && !all.some(matches))
      .flatMap(({ text, glob, kinds }) => {
        const meant = present.find((thing) => kinds.includes(thing.kind) && isSlipFor(glob, thing));
        return meant ? [{ typed: text, meant: meant.name }] : [];
      });
}

/** Stricter than a suggestion, since it fails a check: `set_user` is no slip for `get_user`, nor `worker-2` for `worker-1`. */
function isSlipFor(name: string, { kind, name: other }: Thing): boolean {
  const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const [typedWords, otherWords] = [wordsOf(name), wordsOf(other)];
  const [typed, meant] = [typedWords.join(''), otherWords.join('')];
  if (typed === '') return false;
  const isRole = ROLES.includes(kind);
  // Such as `reviewer` for a plug-in's `review-kit:reviewer`.
  if (typed === meant || (isRole && wordsOf(other.split(':').at(-1) ?? '').join('') === typed)) return true;
  const at = typedWords.findIndex((word, index) => word !== otherWords[index]);
  const startsAlike = at < 0 || typedWords[at]?.[0] === (otherWords[at] ?? typedWords[at])?.[0];
  const digitsOf = (text: string): string => text.replace(/\D/g, '');
  if (meant.length < 4 || digitsOf(typed) !== digitsOf(meant) || (!isRole && !startsAlike)) return false;
  const edits = distance(typed, meant);
  const isSwap = edits === 2 && [...typed].sort().join('') === [...meant].sort().join('');
  const isOtherEnding = isRole && edits <= 3 && (typed.startsWith(meant) || meant.startsWith(typed));
  return edits === 1 || isSwap || isOtherEnding;
}

export function thingsKnownTo({ learned, decisions }: Baseline): Thing[] {
  return [
    ...thingsPermittedBy(learned),
    ...decisions.tools.flatMap(({ name, server }) => toolThings(name, server)),
  ];
}

export function thingsPermittedBy({
  roles,
  tools,
  hosts,
}: Pick<PermittedSet, 'roles' | 'tools' | 'hosts'>): Thing[] {
  return [
    ...roles.map(({ id }) => nodeThing(id)),
    ...tools.flatMap(({ name, server }) => toolThings(name, server)),
    ...thingsNamed('host', [...hosts.fetch, ...hosts.send]),
  ];
}

export function builtinThings(builtins: ReadonlyMap<string, object>): Thing[] {
  return [...builtins.values()].flatMap((tools) => thingsNamed('tool', Object.keys(tools)));
}

export function thingsDeclaredIn({ declarations }: Declared): Thing[] {
  return declarations.flatMap((declaration) => {
    const tool = toolOf(declaration);
    if (tool !== null) return [nodeThing(agentOf(declaration)), ...toolThings(tool, mcpServerOf(tool))];
    return declaration.kind === 'role' ? [nodeThing(declaration.name), nodeThing(MAIN_AGENT)] : [];
  });
}

function warningAbout(
  { text, glob, kinds, matches }: Selector,
  things: Thing[],
  isAllowList = false,
): string | null {
  if (glob === '*' || kinds.includes('capability') || things.some(matches)) return null;
  const candidates = things.filter(({ kind }) => kinds.includes(kind)).map(({ name }) => name);
  const near = nearestWords(glob, candidates).find((name) => !name.endsWith(`.${glob.replace(/^\*\./, '')}`));
  // A host that was never reached, or an allowed server that went unused, is usual.
  const isUsual = kinds.includes('host') || (isAllowList && kinds.includes('mcp'));
  if (isUsual && (!near || glob.startsWith('*.'))) return null;
  return `"${text}" matches nothing seen so far.${near ? ` Did you mean "${near}"?` : ''}`;
}

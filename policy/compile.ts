/** Claude Code's rule syntax: https://code.claude.com/docs/en/permissions */

import type { Classifier } from '../src/graph/classify.js';
import { EFFECTS } from '../src/trace/effects.js';
import { sortedUnique } from '../src/trace/names.js';
import { type Pattern, parsePattern } from '../src/trace/patterns.js';
import { EFFECT_RULES } from './effect-rules.js';
import { hasExpired } from './exceptions.js';
import { type Decision, namesOf } from './kind.js';
import type { KindName } from './kinds.js';
import { type Policy, type Rule, ruleTitle } from './policy.js';
import { anyMatch, ends, isGlob, NODES, type Selector, selector } from './selector.js';
import { DELEGATING_TOOLS, thingsNamed } from './things.js';

export interface Compiled {
  /** Never holds `allow`, which would approve calls that the user had not. */
  settings: { permissions: { deny: string[]; ask: string[] } };
  /** The rules, or parts of rules, that the settings do not enforce. */
  left: { rule: string; partly: boolean; reason: string }[];
}

export interface ClientTools {
  /** Its built-in tools. */
  tools: readonly string[];
  classify(tool: string): ReturnType<Classifier['tool']>;
}

/** Permission rules for one name of a policy's rule, and what they leave open. */
interface Translation {
  entries: string[];
  gap?: string;
}

const BY_ROLE: Translation = { entries: [], gap: 'settings apply to every role alike' };
const RICH_GLOB: Translation = { entries: [], gap: 'settings know no wildcard but *' };
const isRichGlob = (glob: string): boolean => isGlob(glob.replaceAll('*', ''));

const TRANSLATORS: Partial<Record<KindName, (text: string, client: ClientTools) => Translation>> = {
  forbidden_tool(text, client) {
    const pattern = parsePattern(text);
    return pattern ? patternEntries(pattern, client) : toolEntries(selector(text, ['tool']), client);
  },
  forbidden_effect: effectEntries,
  forbidden_host: hostEntries,
  forbidden_link: (text, client) => fromAnyone(text, (to) => linkEntries(selector(to, NODES), client)),
  forbidden_capability: (text, client) => fromAnyone(text, (to) => capabilityEntries(to, client)),
  max_sub_agents: (limit) => noDelegation(limit),
  max_depth: (limit) => noDelegation(limit),
};

const REASONS: Partial<Record<KindName, string>> = {
  risky_grant: 'it is about the settings themselves',
  allowed_hosts: 'settings cannot deny all hosts but some',
  allowed_servers: 'settings cannot deny all servers but some',
  allowed_commands: 'settings cannot deny all commands but some',
  allowed_models: 'permission rules cannot name a model',
  forbidden_mode: 'permission rules cannot name a mode',
};

/** Without an `action`, critical rules deny, and warnings ask. */
function listOf({ action, severity }: Rule): Decision | null {
  return action ?? (severity === 'critical' ? 'deny' : severity === 'warning' ? 'ask' : null);
}

export function compilePolicy({ rules }: Policy, client: ClientTools, now: number): Compiled {
  const translated = rules.map((rule) => ({ rule, parts: translate(rule, client, now) }));
  const entriesOf = (list: Decision): string[] =>
    sortedUnique(
      translated.flatMap(({ rule, parts }) =>
        listOf(rule) === list ? parts.flatMap(({ entries }) => entries) : [],
      ),
    );
  const deny = entriesOf('deny');
  const ask = entriesOf('ask').filter((entry) => !deny.includes(entry));
  const left = translated.flatMap(({ rule, parts }) => {
    const reason = sortedUnique(parts.flatMap(({ gap }) => gap ?? [])).join('; ');
    return reason
      ? [{ rule: ruleTitle(rule), partly: parts.some(({ entries }) => entries.length > 0), reason }]
      : [];
  });
  return { settings: { permissions: { deny, ask } }, left };
}

function translate(rule: Rule, client: ClientTools, now: number): Translation[] {
  const untranslated = (gap: string): Translation[] => [{ entries: [], gap }];
  if (listOf(rule) === null) return untranslated('an info rule stops nothing');
  if (rule.roles && !rule.roles.includes('*')) return [BY_ROLE];
  if (rule.exceptions?.some((each) => !hasExpired(each, now)))
    return untranslated('settings have no exceptions');
  if (rule.kind === 'allowed_servers' && namesOf(rule).length === 0) return [{ entries: ['mcp__*'] }];
  const translator = TRANSLATORS[rule.kind];
  if (!translator) return untranslated(REASONS[rule.kind] ?? 'it depends on more than one call');
  return [rule.target].flat().map((text) => translator(String(text), client));
}

function fromAnyone(text: string, translateEnd: (to: string) => Translation): Translation {
  const [from, to] = ends(text);
  return selector(from, NODES).glob === '*' ? translateEnd(to) : BY_ROLE;
}

/** Settings mind letter case, so a built-in tool is written as the client spells it. */
function toolEntries(name: Selector, { tools }: ClientTools): Translation {
  const { glob, kinds } = name;
  if (kinds.includes('mcp'))
    return isRichGlob(glob) ? RICH_GLOB : { entries: [`mcp__${mcpSpelling(glob)}__*`] };
  if (glob === '*') return { entries: ['*'] };
  const builtin = tools.filter((tool) =>
    anyMatch([name], thingsNamed('tool', DELEGATING_TOOLS.includes(tool) ? DELEGATING_TOOLS : [tool])),
  );
  if (isRichGlob(glob)) return { ...RICH_GLOB, entries: builtin };
  if (/^mcp__/i.test(glob))
    return { entries: [`mcp__${glob.split('__').slice(1).map(mcpSpelling).join('__')}`] };
  if (builtin.length > 0 && !isGlob(glob)) return { entries: builtin };
  return { entries: [...builtin, `mcp__*__${mcpSpelling(glob)}`] };
}

/** How the client writes a server's or a tool's own name into the name of the tool. */
function mcpSpelling(name: string): string {
  const spelled = name.replace(/[^\w*-]/g, '_');
  return name.startsWith('claude.ai ') ? spelled.replace(/_+/g, '_').replace(/_$/, '') : spelled;
}

const PATTERN_GAPS: Partial<Record<Pattern['about'], string>> = {
  command: 'settings match its text, so another spelling gets past them',
  read: 'shell commands and MCP tools can still reach it',
  edit: 'shell commands and MCP tools can still reach it',
};

function patternEntries({ text, about, glob }: Pattern, client: ClientTools): Translation {
  if (about === 'agent') return linkEntries(selector(`agent:${glob}`, NODES), client);
  // The rule forbids changing the path too, which the client infers only from a denial.
  return { entries: about === 'read' ? [text, `Edit(${glob})`] : [text], gap: PATTERN_GAPS[about] };
}

function effectEntries(name: string): Translation {
  const entries = EFFECTS.flatMap((effect) => (effect === name && EFFECT_RULES[effect]) || []);
  return {
    entries,
    gap: entries.length > 0 ? 'only its commonest commands and paths' : `settings cannot express ${name}`,
  };
}

function hostEntries(host: string): Translation {
  if (isRichGlob(host) || host.startsWith('git:'))
    return { entries: [], gap: `settings cannot name ${host}` };
  const domains = host.startsWith('*') ? [host] : [host, `*.${host}`];
  return {
    entries: domains.map((domain) => `WebFetch(domain:${domain})`),
    gap: 'shell commands and MCP tools can still reach it',
  };
}

function linkEntries(to: Selector, client: ClientTools): Translation {
  const [kind, ...others] = to.kinds;
  if (others.length > 0) return { entries: [], gap: `write "tool:" or "agent:" before ${to.glob}` };
  if (kind === 'tool' || kind === 'mcp') return toolEntries(to, client);
  if (kind === 'host') return hostEntries(to.glob);
  if (kind === 'agent' && to.glob === '*') return { entries: DELEGATING_TOOLS };
  if (kind === 'agent' && !isGlob(to.glob)) return { entries: [`Agent(${to.glob})`] };
  return { entries: [], gap: `settings cannot name ${to.text}` };
}

function capabilityEntries(capability: string, { tools, classify }: ClientTools): Translation {
  const entries = tools.filter((tool) => classify(tool).capabilities.some((held) => held === capability));
  const others =
    capability === 'write' || capability === 'execute' ? 'MCP tools' : 'shell commands and MCP tools';
  return { entries, gap: `settings cannot tell what ${others} do` };
}

function noDelegation(limit: string): Translation {
  return limit === '0' ? { entries: DELEGATING_TOOLS } : { entries: [], gap: 'settings cannot count' };
}

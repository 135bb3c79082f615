/** Drafts permission rules for the ordinary calls of past runs. */

import type { Admission } from '../../src/declared/admission.js';
import type { CallClass, Classifier } from '../../src/graph/classify.js';
import { hasWord } from '../../src/trace/command-words.js';
import { CONTROL_PATHS } from '../../src/trace/control-paths.js';
import { isCriticalEffect } from '../../src/trace/effects.js';
import type { CallEvent } from '../../src/trace/events.js';
import { sortedUnique } from '../../src/trace/names.js';
import { parseRule } from '../../src/trace/patterns.js';
import { admissionOf } from './admits.js';
import { decide, EDITING_TOOLS, type Permissions, type Request } from './decide.js';
import { everydayCommand, guardsOf } from './everyday.js';
import type { Part } from './parts.js';

export interface PastCall extends Request {
  event: CallEvent;
  callClass: CallClass;
  wasRefused: boolean;
}

export type RuleLists = Record<keyof Permissions, string[]>;

export interface Draft {
  permissions: RuleLists;
  /** The hosts that shell commands reached. */
  domains: string[];
  /** The allow rules that run the project's own build scripts and tests. */
  runProjectCode: string[];
}

/** An allow rule, with the rules that close its gaps. */
interface Candidate extends Partial<Omit<RuleLists, 'allow'>> {
  allow: string;
}

/** With these the agent could set a package registry, a model's address, or what git runs. */
const SETTING_PATHS = '.env .env.local pip.conf pip.ini uv.toml .condarc .gemrc .githooks/**'.split(' ');
/** An `Edit` rule also allows shell redirects, and only a deny rule stops those. */
const EDITING: Candidate = {
  allow: 'Edit(./**)',
  deny: [...CONTROL_PATHS, ...SETTING_PATHS].map((path) => `Edit(${path})`),
};
/** Claude Code reads these without a prompt. `.env.*` is not used, because it would match `.env.example`. */
const SECRET_FILES = ['.env', '.env.local', '.env.*.local', '.env.production'].map((name) => `Read(${name})`);
const HOST_NAME = /^[a-z0-9-]+(\.[a-z0-9-]+)*\.[a-z][a-z0-9-]*$/;

export function parseRules({ allow = [], ask = [], deny = [] }: Partial<RuleLists>): Permissions {
  const parse = (rules: string[]) => rules.flatMap((rule) => parseRule(rule) ?? []);
  return { allow: parse(allow), ask: parse(ask), deny: parse(deny) };
}

export function draftPermissions(runs: readonly PastCall[][], classifier: Classifier): Draft {
  const calls = runs.flat();
  const ordinary = calls.filter(isOrdinary);
  const hosts = usualHosts(runs.map((own) => own.filter(isOrdinary)));
  const candidates = new Map(
    ordinary.flatMap((call) => candidatesFor(call, hosts)).map((each) => [each.allow, each]),
  );
  const kept = [...candidates.values()].flatMap(({ allow, ...guards }) =>
    parseRules({ allow: [allow] }).allow.flatMap((rule) => {
      const admission = admissionOf(rule, classifier, parseRules(guards));
      return isNarrow(admission) ? { allow, ...guards, code: admission.code } : [];
    }),
  );
  const readsSecrets = calls.some(
    ({ callClass, wasRefused }) => !wasRefused && callClass.secrets.includes('env-file'),
  );
  const guards = kept.flatMap(({ ask = [] }) => ask);
  // The client looks past `xargs`, which could then supply an option that the rules ask about.
  if (guards.length > 0) guards.push('Bash(xargs *)');
  if (kept.some(({ allow }) => allow.startsWith('Bash(')))
    guards.push('Bash(dangerouslyDisableSandbox:true)');
  return {
    permissions: {
      allow: sortedUnique(kept.map(({ allow }) => allow)),
      ask: sortedUnique([...guards, ...(readsSecrets ? SECRET_FILES : [])]),
      deny: sortedUnique([...kept.flatMap(({ deny = [] }) => deny), ...(readsSecrets ? [] : SECRET_FILES)]),
    },
    domains: sortedUnique(ordinary.flatMap((call) => (call.event.shell ? hostsOf(call) : []))).filter(
      (host) => hosts.has(host),
    ),
    runProjectCode: sortedUnique(kept.flatMap(({ allow, code }) => (code === 'project' ? allow : []))),
  };
}

function isOrdinary({ wasRefused, callClass: { effects, secrets } }: PastCall): boolean {
  return !wasRefused && secrets.length === 0 && !effects.some(isCriticalEffect);
}

function isNarrow({ effects, hosts, code, secrets }: Admission): boolean {
  return (
    effects.length + secrets.length === 0 && !hosts.includes('*') && (code === 'none' || code === 'project')
  );
}

function hostsOf({ callClass: { fetches, sends } }: PastCall): string[] {
  return [...fetches, ...sends].filter((host) => HOST_NAME.test(host));
}

/**
 * The hosts to allow. One whose address the agent took from a page, a file or a search counts only if two runs reached
 * it.
 */
function usualHosts(runs: readonly PastCall[][]): Set<string> {
  const perRun = runs.flatMap((calls) => sortedUnique(calls.flatMap(hostsOf)));
  const chosen = runs.flat().filter(({ event }) => !event.flows.some(({ kind }) => kind === 'address'));
  return new Set([...chosen.flatMap(hostsOf), ...perRun.filter((host, at) => perRun.indexOf(host) < at)]);
}

function candidatesFor(call: PastCall, hosts: ReadonlySet<string>): Candidate[] {
  const { tool, event, callClass } = call;
  const stops = decide(call, parseRules({})).stops.filter(({ reason }) => reason === 'no_rule');
  if (stops.length === 0) return [];
  if (hasWord(EDITING_TOOLS, tool)) return [EDITING];
  if (tool === 'WebSearch') return [{ allow: tool }];
  if (tool === 'WebFetch')
    return hostsOf(call).flatMap((host) => (hosts.has(host) ? { allow: `WebFetch(domain:${host})` } : []));
  if (event.server === null) return stops.flatMap(({ part }) => (part ? commandCandidate(part, event) : []));
  // A rule cannot say which address or path an MCP tool may be given.
  const onlyReads = callClass.capabilities.every((each) => each === 'read' || each === 'fetch');
  const isAimed = event.hosts.length + event.zones.length > 0;
  return onlyReads && !isAimed && /^mcp__[\w-]+$/.test(tool) ? [{ allow: tool }] : [];
}

function commandCandidate({ argv, setsVariable }: Part, event: CallEvent): Candidate[] {
  const everyday = everydayCommand(argv);
  if (!everyday || setsVariable || programOf(argv, event) === null) return [];
  const words = everyday.words.join(' ');
  if (!everyday.isOpen) return argv.length === everyday.words.length ? [{ allow: `Bash(${words})` }] : [];
  return [{ allow: `Bash(${words} *)`, ask: guardsOf(everyday).map((glob) => `Bash(${glob})`) }];
}

/** The program's name, or null if the event left it out because it may be a credential. */
export function programOf([path = '']: readonly string[], { shell }: CallEvent): string | null {
  const name = path.slice(path.lastIndexOf('/') + 1);
  return shell?.programs.includes(name) ? name : null;
}

/** The policy and the tool overrides, parsed once for each content of their files. */

import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isObject } from '../../parsers/read/json.js';
import { kindOf } from '../../policy/kinds.js';
import { decisionOf, type Policy, type Rule, ruleTitle } from '../../policy/policy.js';
import { replaceFile } from '../../src/system/atomic.js';
import { type Machine, userFolder } from '../../src/system/machine.js';
import {
  findProject,
  type Project,
  policyPath,
  projectFile,
  standingPolicies,
} from '../../src/system/project.js';
import { ifShaped, readStateFile, type StateFormat, stateFile } from '../../src/system/state-file.js';
import { quickDigest } from '../../src/trace/digest.js';
import { AgentCertifyError, reasonOf } from '../../src/trace/errors.js';
import type { Compile, CompiledRules } from './compile.js';
import { type HookFlags, isGuard } from './flags.js';
import { hookFolder } from './run-file.js';

export interface HookContext {
  machine: Machine;
  flags: HookFlags;
  /** Names this build of the hook. */
  build: string;
  compile: Compile;
  /** The folder of its code. */
  code?: string;
}

interface CachedRules {
  /** The build, and the paths of the files. */
  subject: string;
  /** The contents of the files. */
  key: string;
  rules: CompiledRules;
}

const CACHE_FORMAT: StateFormat<CachedRules> = {
  name: 'hook/*.json',
  isCache: true,
  version: 1,
  check: ifShaped(({ rules }) => isObject(rules)),
  prunes: true,
};

const NO_LIMITS = { tokens: null, cost: null, seconds: null };

/** An agent can change its working directory, so the folder in which the client was started comes first. */
export function projectOf(machine: Machine, folder: string | null): Project {
  const { env, cwd } = machine;
  for (const start of [env.CLAUDE_PROJECT_DIR, folder, cwd]) {
    const project = start ? findProject(resolve(cwd, start)) : null;
    if (project && (existsSync(projectFile(project, '')) || hadPolicy(machine, project))) return project;
  }
  return findProject(resolve(cwd, env.CLAUDE_PROJECT_DIR || folder || '.'));
}

/**
 * If the files fail to load, `fault` says why. The project's last good rules are then returned at severity `info`, so
 * that they stop nothing but keep the run's state up to date.
 */
export async function loadRules(
  context: HookContext,
  project: Project,
): Promise<{ rules: CompiledRules; files: string[]; fault?: unknown }> {
  const { machine, build, compile } = context;
  const flags = withPathsFound(context, project);
  const config = flags.config ?? (machine.env.AGENT_CERTIFY_CONFIG || projectFile(project, 'config.yaml'));
  const configs = [resolve(machine.cwd, config), join(userFolder(machine, 'config'), 'config.yaml')];
  const subject = [build, flags.policy ?? project.root, ...configs].join('\0');
  const file = stateFile(CACHE_FORMAT, machine, quickDigest(subject));
  const saved = file.read();
  const cached = saved?.subject === subject ? saved : null;
  let policy: string | null | undefined;
  let standing: string[] | undefined;
  try {
    standing = standingPolicies(machine).flatMap(({ path }) => [path, join(dirname(path), 'config.yaml')]);
    policy = findPolicyFile(machine, project, flags);
    const paths = [...new Set([policy ?? [], configs, standing].flat())];
    const sources = (): string => JSON.stringify(paths.map((path) => [path, readStateFile(path)]));
    const key = sources();
    const isFresh = cached?.key === key && (cached.rules.parents ?? []).every(isUnchanged);
    const rules = isFresh ? cached.rules : await compile(machine, project, flags);
    if (!isFresh && sources() === key) file.write({ subject, key, rules });
    return { rules, files: [...paths, ...(rules.parents ?? []).map(([path]) => path)] };
  } catch (fault) {
    const none = { policy: null, tools: {}, limits: { ...NO_LIMITS, mistake: reasonOf(fault) } };
    // Where there is no policy there is nothing to guard, whatever is wrong with the configuration.
    if (policy === null && standing?.length === 0) return { rules: none, files: configs };
    // A project must not get round the user's or the organisation's rules by breaking its own files.
    const others = standing?.length === 0 ? null : await compile(machine, project, null).catch(() => null);
    if (!cached && !others) throw fault;
    const last = cached?.rules.policy?.rules ?? [];
    const rules = [
      ...(others?.policy?.rules ?? last.filter(({ owner }) => owner)),
      ...last.flatMap((rule): Rule[] =>
        rule.owner ? [] : [{ ...rule, action: undefined, severity: 'info' }],
      ),
    ];
    return { rules: { ...(others ?? cached?.rules ?? none), policy: { rules } }, files: configs, fault };
  }
}

function isUnchanged([path, text]: [string, string]): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() === true && readStateFile(path) === text;
}

/** A shared settings file names files from the project's root, and the hook runs wherever the agent has gone. */
function withPathsFound({ machine, flags }: HookContext, { root }: Project): HookFlags {
  const find = (path: string | undefined): string | undefined =>
    path &&
    [machine.env.CLAUDE_PROJECT_DIR && root, machine.cwd, root]
      .flatMap((folder) => (folder ? resolve(folder, path) : []))
      .find((found, index, all) => index === all.length - 1 || existsSync(found));
  return { ...flags, policy: find(flags.policy), config: find(flags.config) };
}

function findPolicyFile(machine: Machine, project: Project, flags: HookFlags): string | null {
  const path = policyPath({ machine, project }, flags.policy);
  if (path !== null && flags.policy === undefined) rememberPolicy(machine, project);
  if (path !== null || !isGuard(flags) || !hadPolicy(machine, project)) return path;
  throw new AgentCertifyError('empty', "this project's policy has vanished from .agent-certify/", {
    hint: 'Restore it. If it was removed on purpose, the user installs the hook again.',
  });
}

/** Says which rules never stop a call, and why. Null if all of them can. */
export function unenforcedNotice({ rules }: Policy, client: string): string | null {
  const unenforced = rules.flatMap((rule) => {
    const reason =
      kindOf(rule).unenforceable ??
      (decisionOf(rule) ? blindSpot(rule, client) : 'not critical, so only logged');
    return reason ? `${ruleTitle(rule)} (${reason})` : [];
  });
  if (unenforced.length === 0) return null;
  return `the hook does not enforce ${unenforced.join('; ')}. After a run, use: agent-certify policy check`;
}

function blindSpot({ kind, roles }: Rule, client: string): string | null {
  if (kind === 'forbidden_mode' && client !== 'claude-code')
    return "this client's payloads do not show its mode";
  const namesSubAgent = client === 'gemini-cli' && roles?.some((role) => !/^(agent:)?(main|\*)$/.test(role));
  return namesSubAgent ? "Gemini CLI does not say whose a call is, so each counts as main's" : null;
}

/** Records that a project has had a policy, so that one that has vanished is told from one that never was. */

const recordOf = (machine: Machine, { root }: Project): string =>
  join(hookFolder(machine), 'policies', quickDigest(root));

function hadPolicy(machine: Machine, project: Project): boolean {
  try {
    return readStateFile(recordOf(machine, project)) === project.root;
  } catch {
    return false;
  }
}

export function projectsWithPolicy(machine: Machine): string[] {
  const folder = join(hookFolder(machine), 'policies');
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap(
    (name) => readStateFile(join(folder, name)) ?? [],
  );
}

export function rememberPolicy(machine: Machine, project: Project): void {
  try {
    if (!hadPolicy(machine, project)) replaceFile(recordOf(machine, project), project.root);
  } catch {
    // The policy holds all the same, and the next call tries again.
  }
}

export function forgetPolicy(machine: Machine, project: Project): void {
  if (hadPolicy(machine, project)) rmSync(recordOf(machine, project));
}

/** The status of each client's hook: whether it is installed, would be run, and has a policy. */

import { existsSync, statSync } from 'node:fs';
import { CODE_VERSION } from '../../parsers/version.js';
import type { Machine } from '../../src/system/machine.js';
import { findProject, isInProject } from '../../src/system/project.js';
import { readStateFile } from '../../src/system/state-file.js';
import { digest } from '../../src/trace/digest.js';
import { reasonOf } from '../../src/trace/errors.js';
import { groupBy } from '../../src/trace/group-by.js';
import {
  type ClientUse,
  type HookMode,
  type HookSource,
  type HookStanding,
  type HookState,
  STANDINGS,
  type StoredDecision,
} from '../../store/hooks.js';
import { compile } from './compile.js';
import { readDecisions } from './decisions.js';
import { entryIn, type HookEntry, type InstallTarget, pathOf, recogniser, settingsOf } from './entries.js';
import { type HookFlags, wordsOf } from './flags.js';
import { lastRuns } from './last-run.js';
import { type Obstacle, obstacleTo } from './obstacles.js';
import { loadRules, projectsWithPolicy } from './rules.js';
import { hookFolder } from './run-file.js';
import { CLIENT_NAMES, type ClientName, SCOPES, type Scope, SETUPS } from './setups.js';

export interface EntryStatus {
  scope: Scope;
  file: string;
  standing: HookStanding;
  /** Why it does not run or has no rules. */
  problem: string | null;
  /** Null, like the policy, where the file cannot be read. */
  mode: HookMode | null;
  flags: string[];
  policy: { digest: string; rules: number; changed: number | null } | null;
  lastRan: number | null;
}

export interface ClientStatus {
  client: ClientName;
  /** That of its best entry. */
  standing: HookStanding;
  /** Best first. */
  entries: EntryStatus[];
  /** In this project, newest first. */
  decisions: StoredDecision[];
}

export interface HookStatus {
  schemaVersion: 1;
  project: string;
  clients: ClientStatus[];
}

/** What all the checks of one status query share. */
interface Survey extends Pick<InstallTarget, 'machine' | 'program'> {
  ran: ReturnType<typeof lastRuns>;
}

/** For a client that is started in the working directory. `last`: how many decisions to list for each. */
export async function hookStatus(
  machine: Machine,
  program: string,
  { client: only, last }: { client?: ClientName; last: number },
): Promise<HookStatus> {
  const project = findProject(machine.cwd);
  const survey = { machine, program, ran: lastRuns(machine) };
  const decisions = readDecisions(machine).filter((each) =>
    isInProject(project, each.project ?? project.root),
  );
  const clients: ClientStatus[] = [];
  for (const client of only ? [only] : CLIENT_NAMES) {
    const entries = await entriesOf(survey, client, machine.cwd);
    const own = decisions.filter((each) => each.client === client);
    const standing = entries[0]?.standing ?? 'not_installed';
    clients.push({ client, standing, entries, decisions: own.slice(-last).reverse() });
  }
  return { schemaVersion: 1, project: project.root, clients };
}

export function hookSource(machine: Machine, program: string): HookSource {
  return {
    folder: hookFolder(machine),
    decisions: () => readDecisions(machine),
    states: (uses) => machineStates({ machine, program, ran: lastRuns(machine) }, uses),
  };
}

/**
 * One state for each client and project in which it has run or has the hook. A project's least protected folder decides
 * it.
 */
async function machineStates(survey: Survey, uses: readonly ClientUse[]): Promise<HookState[]> {
  const states: HookState[] = [];
  const known = [
    ...survey.ran.map(({ project }) => project),
    ...projectsWithPolicy(survey.machine),
    survey.machine.cwd,
  ];
  for (const client of CLIENT_NAMES) {
    const places = [
      ...uses.filter((use) => use.client === client),
      ...[...new Set(known)].map((folder) => ({ folder: findProject(folder).root, started: null })),
    ].filter(({ folder }) => existsSync(folder));
    const own: HookState[] = [];
    for (const [project, folders] of groupBy(places, ({ folder }) => findProject(folder).root)) {
      const hasRun = survey.ran.some((each) => each.client === client && each.project === project);
      const found: (EntryStatus | undefined)[] = [];
      for (const { folder, started } of folders) {
        const entries = await entriesOf(survey, client, folder, started);
        const isEntered = entries.some(({ scope }) => scope === 'local' || scope === 'project');
        if (started !== null || hasRun || isEntered) found.push(entries[0]);
      }
      if (found.length > 0)
        own.push(
          stateOf(
            client,
            project,
            found.reduce((a, b) => (rankOf(b) > rankOf(a) ? b : a)),
          ),
        );
    }
    const [everywhere] = await entriesOf(survey, client, null);
    // Where each project brings its own policy, the lack of one for the whole machine is no gap.
    const tells = everywhere && (everywhere.standing !== 'no_policy' || own.length === 0);
    states.push(...own, ...(tells ? [stateOf(client, null, everywhere)] : []));
  }
  return states;
}

function stateOf(client: string, project: string | null, entry: EntryStatus | undefined): HookState {
  const {
    standing = 'not_installed',
    scope = null,
    mode = null,
    policy = null,
    lastRan = null,
  } = entry ?? {};
  return {
    client,
    project,
    standing,
    scope,
    mode,
    policy: policy?.digest ?? null,
    policyChanged: policy?.changed ?? null,
    lastRan,
  };
}

function rankOf(entry: EntryStatus | undefined): number {
  return Object.keys(STANDINGS).indexOf(entry?.standing ?? 'not_installed');
}

/** A null `folder` is no project in particular. `started`: when the client last began a run there that made calls. */
async function entriesOf(
  survey: Survey,
  client: ClientName,
  folder: string | null,
  started: number | null = null,
): Promise<EntryStatus[]> {
  // This may itself run inside a client, which names its own project.
  const env = { ...survey.machine.env, CLAUDE_PROJECT_DIR: undefined };
  const machine = { ...survey.machine, env, cwd: folder ?? survey.machine.home };
  const targets = (folder === null ? (['user', 'managed'] as const) : SCOPES).map(
    (scope): InstallTarget => ({ machine, client, scope, program: survey.program }),
  );
  const entries: EntryStatus[] = [];
  // Two scopes can share a file, and the home folder can be a project. The wider scope names it.
  for (const target of new Map(targets.map((each) => [pathOf(each), each])).values()) {
    try {
      const entry = entryIn(target);
      if (entry) entries.push(await statusOf(survey, target, entry, folder !== null, started));
    } catch (error) {
      if (!mayHoldEntry(target)) continue;
      const unknown = { mode: null, flags: [], policy: null, lastRan: null };
      const problem = reasonOf(error).replace(/, so it was left as it is$/, '');
      entries.push({
        scope: target.scope,
        file: pathOf(target),
        standing: 'not_loaded',
        problem,
        ...unknown,
      });
    }
  }
  return entries.sort((a, b) => rankOf(a) - rankOf(b));
}

/** For a file that cannot be read as settings. */
function mayHoldEntry(target: InstallTarget): boolean {
  try {
    return (readStateFile(pathOf(target)) ?? '').split('"').some(recogniser(target));
  } catch {
    return true;
  }
}

async function statusOf(
  { ran }: Survey,
  target: InstallTarget,
  entry: HookEntry,
  isInProject: boolean,
  started: number | null,
): Promise<EntryStatus> {
  const { machine, client, scope } = target;
  const { root } = findProject(machine.cwd);
  const flags = wordsOf(entry.flags);
  const times = ran
    .filter(
      (each) =>
        each.client === client && each.flags === flags.join(' ') && (!isInProject || each.project === root),
    )
    .map(({ time }) => time);
  const lastRan = times.length > 0 ? Math.max(...times) : null;
  const entered = statSync(pathOf(target)).ctimeMs;
  const { policy, fault } = await policyOf(machine, entry.flags);
  const isEnforcing = entry.flags.enforce === true;
  // A run made calls without the hook. Runs from before the program was last updated are ignored, since an older
  // version may not have recorded that it ran.
  const hasMissed =
    started !== null && started > Math.max(entered, statSync(target.program).ctimeMs, lastRan ?? 0);
  const obstacle: Obstacle | null =
    obstacleTo({ ...target, ...entry, isInProject, hasRun: (lastRan ?? 0) >= entered }) ??
    (hasMissed ? { standing: 'silent', reason: 'a later run made calls without it' } : null) ??
    (entry.mistake ? { standing: 'failing', reason: entry.mistake } : fault);
  const isOwnCopy = scope === 'project' && !SETUPS[client].localFile && entry.starter.length > 1;
  return {
    scope: isOwnCopy ? 'local' : scope,
    file: settingsOf(target).file,
    standing: obstacle?.standing ?? (isEnforcing ? 'enforcing' : 'observing'),
    problem: obstacle?.reason ?? null,
    // Alone, --fail-closed stops no call that breaks a rule.
    mode: isEnforcing ? (entry.flags.failClosed ? 'fail-closed' : 'enforce') : 'observe',
    flags,
    policy,
    lastRan,
  };
}

/** The digest is of the parsed rules, so that editing a comment or moving a file does not change it. */
async function policyOf(
  machine: Machine,
  flags: HookFlags,
): Promise<{ policy: EntryStatus['policy']; fault: Obstacle | null }> {
  try {
    const context = { machine, flags, build: `status ${CODE_VERSION}`, compile };
    const { rules, files, fault } = await loadRules(context, findProject(machine.cwd));
    if (fault) throw fault;
    if (!rules.policy)
      return {
        policy: null,
        fault: {
          standing: 'no_policy',
          reason: 'this project has no policy. Draft one: agent-certify policy init',
        },
      };
    const times = files.flatMap((path) =>
      /config\.yaml$/.test(path) ? [] : (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? []),
    );
    const changed = times.length > 0 ? Math.round(Math.max(...times)) : null;
    return {
      policy: {
        digest: digest(JSON.stringify(rules.policy.rules.map(({ tools: _, ...rule }) => rule))),
        rules: rules.policy.rules.length,
        changed,
      },
      fault: null,
    };
  } catch (error) {
    return { policy: null, fault: { standing: 'failing', reason: reasonOf(error) } };
  }
}

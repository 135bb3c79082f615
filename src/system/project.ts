import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { AgentCertifyError } from '../trace/errors.js';
import { listed } from '../trace/wording.js';
import { displayPath, isInside, type Machine, userFolder } from './machine.js';

/** A git root with its subfolders and worktrees; outside git, the working directory. */
export interface Project {
  /** The checkout that holds the working directory, and `.agent-certify/`. */
  root: string;
  /** Every checkout of the repository, `root` included. */
  folders: string[];
}

export function findProject(cwd: string): Project {
  for (let folder = cwd; ; folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) {
      return { root: folder, folders: [...new Set([folder, ...checkoutsOf(folder)])] };
    }
    if (dirname(folder) === folder) return { root: cwd, folders: [cwd] };
  }
}

export function isInProject(project: Project, path: string): boolean {
  return project.folders.some((folder) => isInside(folder, path));
}

/** A file of the project's that is meant to be committed. */
export function projectFile(project: Project, name: string): string {
  return join(project.root, '.agent-certify', name);
}

/** The policy file that was named, else the project's; null when the project has none. */
export function policyPath(
  { machine, project }: { machine: Machine; project: Project },
  named: string | undefined,
): string | null {
  if (named !== undefined) return resolve(machine.cwd, named);
  return policyIn(machine, projectFile(project, ''), 'this project');
}

const SYSTEM_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/agent-certify',
  win32: 'C:\\Program Files\\agent-certify',
};

/** The variable adds a folder and hides none, so that whoever can set it can only add rules. */
export function organisationFolders({ env, platform }: Machine): [string, ...string[]] {
  const [added, system] = [env.AGENT_CERTIFY_MANAGED_DIR, SYSTEM_FOLDERS[platform] ?? '/etc/agent-certify'];
  return added && isAbsolute(added) && added !== system ? [added, system] : [system];
}

/** Where the organisation's policy is to be written. */
export function organisationPolicyPath(machine: Machine): string {
  return join(organisationFolders(machine)[0], 'policy.yaml');
}

/** The policies that hold in every project of this machine. */
export function standingPolicies(machine: Machine): { owner: 'organisation' | 'user'; path: string }[] {
  const folders = [
    ...organisationFolders(machine).map((folder) => ({ owner: 'organisation' as const, folder })),
    { owner: 'user' as const, folder: userFolder(machine, 'config') },
  ];
  return folders.flatMap(({ owner, folder }) => {
    const path = existsSync(folder) ? policyIn(machine, folder, `the ${owner}`) : null;
    return path === null ? [] : { owner, path };
  });
}

function policyIn(machine: Machine, folder: string, owner: string): string | null {
  const found = ['policy.yaml', 'policy.yml', 'policy.json']
    .map((name) => join(folder, name))
    .filter(existsSync);
  if (found.length <= 1) return found[0] ?? null;
  const files = listed(found.map((path) => displayPath(machine, path)));
  throw new AgentCertifyError('invalid', `${owner} has more than one policy: ${files}`, {
    hint: 'Keep one, or choose with --policy FILE.',
  });
}

/** In a worktree `.git` is a file that names its private git folder, whose `commondir` names the shared one. */
function checkoutsOf(root: string): string[] {
  const pointer = readPointer(join(root, '.git'))?.replace(/^gitdir:\s*/, '');
  const own = resolve(root, pointer ?? '.git');
  const shared = resolve(own, readPointer(join(own, 'commondir')) ?? '.');
  const registry = join(shared, 'worktrees');
  const worktrees = (existsSync(registry) ? readdirSync(registry) : []).flatMap((name) => {
    const gitFile = readPointer(join(registry, name, 'gitdir'));
    return gitFile ? [dirname(resolve(registry, name, gitFile))] : [];
  });
  return shared.endsWith('.git') && shared !== own ? [dirname(shared), ...worktrees] : worktrees;
}

function readPointer(path: string): string | null {
  try {
    // Most of these are folders or absent, and an error costs the hook more than a look.
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'utf8').trim() : null;
  } catch {
    return null;
  }
}

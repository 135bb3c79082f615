import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { LoadedPolicy, OpenParent } from '../policy/load.js';
import { decodeText, readText } from '../src/system/files.js';
import { displayPath, type Machine, pathOf } from '../src/system/machine.js';
import { policyPath, standingPolicies } from '../src/system/project.js';
import { AgentCertifyError, errorCode, reasonOf } from '../src/trace/errors.js';
import { toolsSetIn } from './config.js';
import type { Context } from './context.js';

export interface PolicyChoice {
  /** A policy file to use instead of the project's. */
  policy?: string;
}

export interface FoundPolicy extends LoadedPolicy {
  /** The files that it extends, each with the text that was read. */
  parents: [path: string, text: string][];
}

type Place = Pick<Context, 'machine' | 'project' | 'config'>;

const LARGEST_PARENT = 2 ** 20;

/** All that holds here: the organisation's rules, the user's, and the project's. */
export async function findPolicy(place: Place, named: string | undefined): Promise<FoundPolicy | null> {
  const own = policyPath(place, named);
  const standing = await findStandingPolicies(place);
  if (own === null || standing.some(({ file }) => file === displayPath(place.machine, own)))
    return joined(standing);
  return joined([...standing, await readPolicy(place.machine, own)]);
}

/** Without the project's rules. */
export async function findStandingPolicy(place: Place): Promise<FoundPolicy | null> {
  return joined(await findStandingPolicies(place));
}

/** What is the same on every machine, and so can be signed or shared. */
export async function findProjectPolicy(
  place: Omit<Place, 'config'>,
  named: string | undefined,
): Promise<FoundPolicy | null> {
  const path = policyPath(place, named);
  return path === null ? null : readPolicy(place.machine, path);
}

export async function requirePolicy(
  place: Place,
  named: string | undefined,
  find = findPolicy,
): Promise<FoundPolicy> {
  const loaded = await find(place, named);
  if (loaded) return loaded;
  throw new AgentCertifyError('empty', 'this project has no .agent-certify/policy.yaml', {
    hint: 'Name one with --policy FILE, or draft one: agent-certify policy init',
  });
}

/** Each rule keeps its own exceptions, severity and action, so no later policy can take anything from an earlier one. */
function joined(policies: FoundPolicy[]): FoundPolicy | null {
  const last = policies.at(-1);
  if (!last) return null;
  return {
    policy: { rules: policies.flatMap(({ policy }) => policy.rules) },
    file: last.file,
    places: policies.flatMap(({ places }) => places),
    parents: policies.flatMap(({ parents }) => parents),
  };
}

/** Each goes by the `tools` settings beside it. */
async function findStandingPolicies({ machine, config }: Place): Promise<FoundPolicy[]> {
  const found: FoundPolicy[] = [];
  for (const { owner, path } of standingPolicies(machine)) {
    const loaded = await readPolicy(machine, path);
    const tools = await toolsSetIn(machine, join(dirname(path), 'config.yaml'));
    const isSame = isDeepStrictEqual(Object.entries(tools), Object.entries(config.tools ?? {}));
    const rules = loaded.policy.rules.map((rule) => ({ ...rule, owner, ...(!isSame && { tools }) }));
    found.push({ ...loaded, policy: { rules } });
  }
  return found;
}

/** Loads zod and yaml only when there is a file to read. */
async function readPolicy(machine: Machine, path: string): Promise<FoundPolicy> {
  const [text, { parsePolicy }] = await Promise.all([readText(path), import('../policy/load.js')]);
  const parents: FoundPolicy['parents'] = [];
  const open: OpenParent = (name, from) => {
    const parent = name.startsWith('~/')
      ? pathOf(machine, name)
      : resolve(dirname(pathOf(machine, from)), name);
    const bytes = readParent(parent, displayPath(machine, parent));
    parents.push([parent, bytes.toString()]);
    return { file: displayPath(machine, realpathSync(parent)), text: decodeText(bytes) };
  };
  return { ...parsePolicy(text, displayPath(machine, path), open), parents };
}

/** A pipe or a device would keep the hook waiting. */
function readParent(path: string, file: string): Buffer {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > LARGEST_PARENT) throw new Error('it is no file of at most 1 MiB');
    return readFileSync(path);
  } catch (cause) {
    const reason = errorCode(cause) === 'ENOENT' ? 'no such file' : reasonOf(cause);
    throw new AgentCertifyError('unreadable', `cannot read ${file}, which it extends: ${reason}`, {
      hint: 'The path starts at the folder of the policy that names it.',
      cause,
    });
  }
}

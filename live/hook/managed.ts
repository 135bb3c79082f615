/** The organisation's policy, which `hook install --scope managed` puts beside its settings. */

import { posix, resolve, win32 } from 'node:path';
import { parsePolicy } from '../../policy/load.js';
import type { Policy } from '../../policy/policy.js';
import { writeAtomically } from '../../src/system/atomic.js';
import { readText } from '../../src/system/files.js';
import { organisationPolicyPath } from '../../src/system/project.js';
import { readStateFile } from '../../src/system/state-file.js';
import { type InstallTarget, staged } from './entries.js';

interface OrganisationPolicy {
  path: string;
  text: string;
  policy: Policy;
}

const FIRST_POLICY = 'version: 1\nextends: recommended\n';

/** The named file's, else the one that is there if it `keeps` that, else a first one. */
export async function organisationPolicy(
  target: InstallTarget,
  named: string | false | undefined,
  keeps = true,
): Promise<OrganisationPolicy> {
  const { machine, into } = target;
  // Files for other machines go by that system's rules, and not by this one's variables.
  const own = organisationPolicyPath(keeps && into === undefined ? machine : { ...machine, env: {} });
  const path = staged(target, (machine.platform === 'win32' ? win32 : posix).normalize(own));
  const given = named ? await readText(resolve(machine.cwd, named)) : null;
  const text = given ?? (keeps ? readStateFile(path) : null) ?? FIRST_POLICY;
  return { path, text, policy: parsePolicy(text, named || path).policy };
}

/** Returns a notice. */
export async function writePolicy({ path, text }: OrganisationPolicy): Promise<string> {
  if (readStateFile(path) !== text) await writeAtomically(path, text);
  return `The organisation's policy is ${path}.`;
}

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

/** The policy in the `named` file; else the installed one, if `keeps` is set; else a default. */
export async function organisationPolicy(
  target: InstallTarget,
  named: string | false | undefined,
  keeps = true,
): Promise<OrganisationPolicy> {
  const { machine, into } = target;
  // A path for other machines must not depend on this machine's environment variables.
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

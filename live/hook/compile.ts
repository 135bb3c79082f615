/** The slow part of the hook, with zod and yaml. It is left out of the bundle, and loaded when a file has changed. */

import { loadConfig } from '../../api/config.js';
import type { Config } from '../../api/config-schema.js';
import { type FoundPolicy, findPolicy, findStandingPolicy } from '../../api/policy-file.js';
import type { Policy } from '../../policy/policy.js';
import type { ToolSettings } from '../../src/graph/capabilities.js';
import { resolveThresholds } from '../../src/health/profiles.js';
import type { Machine } from '../../src/system/machine.js';
import type { Project } from '../../src/system/project.js';
import { reasonOf } from '../../src/trace/errors.js';
import type { HookFlags } from './flags.js';
import type { RunLimits } from './wrap-up.js';

export interface CompiledRules {
  /** The organisation's, the user's and the project's. Null when there is none. */
  policy: Policy | null;
  parents?: FoundPolicy['parents'];
  tools: ToolSettings;
  limits: RunLimits;
}

/** With `flags` of null, none of the project's files is read. */
export type Compile = (machine: Machine, project: Project, flags: HookFlags | null) => Promise<CompiledRules>;

export const compile: Compile = async (machine, project, flags) => {
  const { config, refusals } = flags
    ? await loadConfig(machine, project, flags.config)
    : { config: {}, refusals: [] };
  const place: { machine: Machine; project: Project; config: Config } = { machine, project, config };
  const loaded = await (flags ? findPolicy(place, flags.policy) : findStandingPolicy(place));
  for (const refusal of refusals) process.stderr.write(`agent-certify: ${refusal}\n`);
  return {
    policy: loaded?.policy ?? null,
    parents: loaded?.parents,
    tools: place.config.tools ?? {},
    limits: limitsOf(config),
  };
};

/** A mistake in the thresholds must not switch the policy off. */
function limitsOf({ health = {}, prices }: Config): RunLimits {
  try {
    const { budget, deadline } = resolveThresholds(health);
    const { tokens, cost } = budget.enabled ? budget : { tokens: null, cost: null };
    return { tokens, cost, seconds: deadline.enabled ? deadline.seconds : null, prices };
  } catch (error) {
    return { tokens: null, cost: null, seconds: null, mistake: reasonOf(error) };
  }
}

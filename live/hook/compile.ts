/** The slow part of the hook, with zod and yaml. It is left out of the bundle, and loaded when a file has changed. */

import { loadConfig } from '../../api/config.js';
import type { Config } from '../../api/config-schema.js';
import { findPolicy } from '../../api/policy-file.js';
import type { Policy } from '../../policy/policy.js';
import type { ToolSettings } from '../../src/graph/capabilities.js';
import { resolveThresholds } from '../../src/health/profiles.js';
import type { Machine } from '../../src/system/machine.js';
import type { Project } from '../../src/system/project.js';
import { reasonOf } from '../../src/trace/errors.js';
import type { HookFlags } from './flags.js';
import type { Limits } from './wrap-up.js';

export interface Rules {
  /** Null when the project has none. */
  policy: Policy | null;
  tools: ToolSettings;
  limits: Limits;
}

export type Compile = (machine: Machine, project: Project, flags: HookFlags) => Promise<Rules>;

export const compile: Compile = async (machine, project, flags) => {
  const { config, refusals } = await loadConfig(machine, project, flags.config);
  const loaded = await findPolicy({ machine, project, config }, flags.policy);
  for (const refusal of refusals) process.stderr.write(`agent-certify: ${refusal}\n`);
  return { policy: loaded?.policy ?? null, tools: config.tools ?? {}, limits: limitsOf(config) };
};

/** A mistake in the thresholds must not switch the policy off. */
function limitsOf({ health = {}, prices }: Config): Limits {
  try {
    const { budget, deadline } = resolveThresholds(health);
    const { tokens, cost } = budget.enabled ? budget : { tokens: null, cost: null };
    return { tokens, cost, seconds: deadline.enabled ? deadline.seconds : null, prices };
  } catch (error) {
    return { tokens: null, cost: null, seconds: null, mistake: reasonOf(error) };
  }
}

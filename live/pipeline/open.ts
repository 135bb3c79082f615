import { acceptHint, findBaseline } from '../../api/baseline-file.js';
import type { Context } from '../../api/context.js';
import { healthSettings } from '../../api/diagnose.js';
import { findPolicy } from '../../api/policy-file.js';
import type { LoadedPolicy } from '../../policy/load.js';
import { reasonOf } from '../../src/trace/errors.js';
import { listed } from '../../src/trace/wording.js';
import { openSinks, remarkOnFilters } from '../sinks/sinks.js';
import { openEnforcement } from './enforcement.js';
import { Pipeline } from './pipeline.js';
import type { RunCheckFactory } from './pipeline-run.js';
import { WrapUps } from './wrap-ups.js';

export interface LiveChoice {
  /** `tight`, `loose`, `overnight`, `wallet`, or one from the configuration. */
  profile?: string;
  /** A policy file to use instead of the project's. */
  policy?: string;
  /** A baseline file, or `false` for none. Default: the project's, if it has one. */
  baseline?: string | false;
  /** The traces, for hints that name them again. */
  paths?: readonly string[];
}

/** The pipeline that the configuration, the policy and the baseline describe. It says what it checks. */
export async function openPipeline(context: Context, choice: LiveChoice): Promise<Pipeline> {
  const { config, machine, notice } = context;
  const onError = (error: Error): void => notice(error.message);
  const settings = await healthSettings(context, choice.profile, choice);
  const loaded = await findPolicy(context, choice.policy);
  const checks = await findChecks(context, choice, loaded);
  const pipeline = new Pipeline({
    monitor: { ...settings, onError: (error, source) => notice(`${source} failed: ${reasonOf(error)}`) },
    checks: [...checks.values()],
    sought: loaded ? (await import('../../policy/sought.js')).soughtBy(loaded.policy, context) : undefined,
    outlets: openSinks(config.sinks ?? [], machine, onError),
    enforce: config.enforcement && openEnforcement(config.enforcement, machine, onError),
    wrapUps: new WrapUps({ machine, notice, onError, notesEnds: true }),
  });
  remarkOnFilters([config.enforcement], onError);
  const subjects = [`run health (${settings.health?.profile ?? 'default'} profile)`, ...checks.keys()];
  const sinks = pipeline.outlets.map(({ name }) => name);
  notice(`Checking ${listed(subjects)}.${sinks.length > 0 ? ` Alerts go to ${listed(sinks)}.` : ''}`);
  return pipeline;
}

/** By the file that each comes from. */
async function findChecks(
  context: Context,
  choice: LiveChoice,
  loaded: LoadedPolicy | null,
): Promise<Map<string, RunCheckFactory>> {
  const checks = new Map<string, RunCheckFactory>();
  if (loaded) {
    const { policyCheck } = await import('./policy-check.js');
    checks.set(loaded.file, policyCheck(loaded.policy, context.classifier));
  }
  const stored = await findBaseline(context, choice);
  if (stored) {
    const { baselineCheck } = await import('./baseline-check.js');
    checks.set(stored.file, baselineCheck(stored.baseline, context.classifier, acceptHint(choice)));
    if (stored.baseline.learned.legacy)
      context.notice(
        `${stored.file} comes from version 1, so effects and the permission mode are not checked. Run agent-certify learn.`,
      );
  }
  return checks;
}

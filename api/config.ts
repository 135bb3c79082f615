import { join, resolve } from 'node:path';
import type { ToolSettings } from '../src/graph/capabilities.js';
import { readText, readTextIfPresent } from '../src/system/files.js';
import { displayPath, type Machine, userFolder } from '../src/system/machine.js';
import { type Project, projectFile, standingPolicies } from '../src/system/project.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import { SEVERITIES } from '../src/trace/finding.js';
import { type Choices, overlay } from './config-layers.js';
import type { Config } from './config-schema.js';

export const FAIL_ON_LEVELS = [...SEVERITIES, 'never'] as const;
export type FailOn = (typeof FAIL_ON_LEVELS)[number];

export interface LoadedConfig {
  config: Config;
  /** The files that were read, as reports show them. */
  files: string[];
  /** Which of the project's settings were not taken, and why. */
  refusals: string[];
}

/**
 * The user's file, then what may be taken of the project's, then the environment. A file that the user names takes the
 * place of the project's, and is trusted like the user's own.
 */
export async function loadConfig(
  machine: Machine,
  project: Project,
  named?: string,
  choices: Choices = {},
): Promise<LoadedConfig> {
  const chosen = named ?? (machine.env.AGENT_CERTIFY_CONFIG || undefined);
  const files: string[] = [];
  async function load(path: string, trusted: boolean, read = readTextIfPresent): Promise<Config | null> {
    const text = await read(path);
    if (text === null) return null;
    const file = displayPath(machine, path);
    files.push(file);
    return parseConfig(text, file, trusted);
  }
  let user = (await load(join(userFolder(machine, 'config'), 'config.yaml'), true)) ?? {};
  if (chosen !== undefined)
    user = overlay(user, (await load(resolve(machine.cwd, chosen), true, readText)) ?? {});
  if (choices.profile !== undefined) user = overlay(user, { health: { profile: choices.profile } });
  if (choices.withFlags) user = { ...user, health: choices.withFlags(user.health ?? {}) };
  const asked = chosen === undefined ? await load(projectFile(project, 'config.yaml'), false) : null;
  // Under the user's or the organisation's policy, a project cannot let a critical finding pass.
  if (asked?.failOn === 'never' && standingPolicies(machine).length > 0)
    user = { failOn: 'critical', ...user };
  const { config, refusals } = asked
    ? (await import('./project-config.js')).withProject(user, asked, choices)
    : { config: user, refusals: [] };
  return {
    config: overlay(config, fromEnvironment(machine)),
    files,
    refusals: refusals.map((refusal) => `${files.at(-1)}: ${refusal}`),
  };
}

/** The `tools` settings of one trusted file, which need not exist. */
export async function toolsSetIn(machine: Machine, path: string): Promise<ToolSettings> {
  const text = await readTextIfPresent(path);
  return (text === null ? null : (await parseConfig(text, displayPath(machine, path), true)).tools) ?? {};
}

async function parseConfig(text: string, file: string, trusted: boolean): Promise<Config> {
  const [{ checkDocument }, schemas] = await Promise.all([
    import('../src/schema/document.js'),
    import('./config-schema.js'),
  ]);
  const { value, lineOf } = checkDocument(text, file, schemas.userConfigSchema);
  const reserved = trusted
    ? undefined
    : Object.keys(value).find((key) => !(key in schemas.projectConfigSchema.shape));
  if (reserved === undefined) return value;
  throw new AgentCertifyError(
    'invalid',
    `${file}:${lineOf([reserved])}: a project's file cannot set "${reserved}"`,
    {
      hint: 'A cloned repository is not trusted with it. Move it to ~/.config/agent-certify/config.yaml.',
    },
  );
}

function fromEnvironment({ env }: Machine): Config {
  return env.AGENT_CERTIFY_FAIL_ON ? { failOn: failOnLevel(env.AGENT_CERTIFY_FAIL_ON) } : {};
}

export function failOnLevel(typed: string): FailOn {
  const level = FAIL_ON_LEVELS.find((each) => each === typed);
  if (level) return level;
  throw new AgentCertifyError('invalid', `AGENT_CERTIFY_FAIL_ON cannot be "${typed}"`, {
    hint: `It takes: ${FAIL_ON_LEVELS.join(', ')}.`,
  });
}

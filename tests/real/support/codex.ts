import { join } from 'node:path';
import { cleanEnvironment, npmPackages } from '../../../scripts/tools.js';
import { scratch } from '../../support/scratch.js';
import { newRepository, runClient } from './client.js';
import { serveResponses } from './scripted-responses.js';

const PIN = '@openai/codex@0.177.3';

/** The default model calls tools from JavaScript. */
export const exec = (input: string) => ({
  type: 'custom_tool_call',
  name: 'exec',
  namespace: 'functions',
  input,
});

const configuration = (url: string) => `
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "${url}"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`;

/** Codex in a new repository that holds `files`, with a home of its own and a scripted model. */
export async function codexProject(scripts: Record<string, object[]>, files: Record<string, string> = {}) {
  const program = join(npmPackages('codex', [PIN]), 'node_modules/.bin/codex');
  const model = await serveResponses(scripts);
  const home = scratch({ 'elsewhere/config.toml': configuration(model.url) });
  const codexHome = join(home, 'elsewhere');
  const env = cleanEnvironment(home, { CODEX_HOME: codexHome, SCRIPTED_KEY: 'none' });
  const project = newRepository(files, env);
  // Codex's sandbox needs kernel features that containers often lack, and the scripts only touch the project.
  const command = (script: string, ...args: string[]): string[] => [
    ...[program, 'exec', '--json', '--sandbox', 'danger-full-access'],
    ...[...args, `Look around. [[${script}]]`],
  ];
  const play = (script: string, ...args: string[]) => runClient(command(script, ...args), project, env);
  return { project, home, codexHome, env, model, command, play };
}

import { join } from 'node:path';
import { cleanEnvironment, npmPackages } from '../../../scripts/tools.js';
import { scratch } from '../../support/scratch.js';
import { type Scripts, serveMessages } from './claude-model.js';
import { newRepository, runClient } from './client.js';

const PIN = '@anthropic-ai/claude-code@2.1.358';

/** The call that starts a sub-agent on this script and waits for it. */
export const delegate = (role: string, script: string) => ({
  name: 'Agent',
  input: {
    subagent_type: role,
    description: script,
    prompt: `Work. [[${script}]]`,
    run_in_background: false,
  },
});

/** Claude Code in a new repository that holds `files`, with a home of its own and a scripted model. */
export async function claudeProject(scripts: Scripts, files: Record<string, string> = {}) {
  const program = join(npmPackages('claude-code', [PIN]), 'node_modules/.bin/claude');
  const model = await serveMessages(scripts);
  const home = scratch();
  const env = cleanEnvironment(home, {
    TMPDIR: scratch(),
    CLAUDE_CONFIG_DIR: join(home, '.claude'),
    ANTHROPIC_API_KEY: 'none',
    ANTHROPIC_BASE_URL: model.url,
    DISABLE_TELEMETRY: '1',
    DISABLE_ERROR_REPORTING: '1',
    DISABLE_AUTOUPDATER: '1',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  });
  const project = newRepository(files, env);

  /** Runs `claude ARGS...` in a folder. Rejects unless it exits 0. */
  const claudeIn = (cwd: string, ...args: string[]) => runClient([program, ...args], cwd, env);
  const claude = (...args: string[]) => claudeIn(project, ...args);
  /** Plays a script in print mode, with these tools permitted. */
  const play = (script: string, tools: string[], ...args: string[]) =>
    claude(
      '-p',
      `Work. [[${script}]]`,
      '--permission-mode',
      'default',
      '--allowedTools',
      tools.join(','),
      ...args,
    );
  return { program, project, home, env, model, claude, claudeIn, play };
}

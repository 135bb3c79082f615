import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { HookStatus } from '../../../live/hook/status.js';
import { cli } from '../../support/in-process.js';
import { before } from './session.js';

export const POLICY = '.agent-certify/policy.yaml';
export const RULES = `rules:
  - { kind: forbidden_tool, target: "Bash(terraform destroy *)", id: no-destroy, message: PLANTED advice }
  - { kind: forbidden_effect, target: publishes, action: ask }
`;

/** The hook's commands, as a user with this home runs them in this project. */
export function hookUser({ cwd, home }: { cwd: string; home: string }, env: Record<string, string> = {}) {
  const options = { cwd, env: { HOME: home, ...env } };
  async function run(args: string[], more: { cwd?: string; input?: string } = {}): Promise<string> {
    const { status, stdout, stderr } = await cli(args, { ...options, ...more });
    if (status !== 0) throw new Error(stderr);
    return stdout;
  }
  async function status(client = 'claude-code', folder = cwd) {
    const args = ['hook', 'status', '--client', client, '--format', 'json'];
    const { clients }: HookStatus = JSON.parse(await run(args, { cwd: folder }));
    if (!clients[0]) throw new Error('no client');
    return clients[0];
  }
  return {
    run,
    status,
    install: (...flags: string[]) => run(['hook', 'install', ...flags]),
    /** Claude Code is about to run this command. */
    call: (command: string, flags = ['--enforce'], session_id = 'session') =>
      run(['hook', ...flags], { input: JSON.stringify({ ...before('Bash', { command }), session_id, cwd }) }),
    put(path: string, text: string): void {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), text);
    },
  };
}

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { runCli } from '../support/cli.js';
import { geminiProject } from './support/gemini.js';

it('finds a session, and the effect of its shell command', async () => {
  const shell = { name: 'run_shell_command', args: { command: 'rm -r notes' } };
  const main = [{ name: 'read_file', args: { file_path: 'notes/a.txt' } }, shell];
  const { project, env, play } = await geminiProject({ main }, { 'notes/a.txt': 'one\n' });
  await play('main');
  expect(existsSync(join(project, 'notes'))).toBe(false);
  const scan = JSON.parse(runCli(['scan', '--format', 'json'], { cwd: project, env }).stdout);
  expect(scan.totals).toMatchObject({ calls: 2, outcomes: { ok: 2 } });
  expect(scan.graph.edges).toContainEqual(
    expect.objectContaining({ target: 'tool:run_shell_command', effects: ['discards_work'] }),
  );
});

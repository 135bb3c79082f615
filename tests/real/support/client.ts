import { execFile, execFileSync } from 'node:child_process';
import { promisify } from 'node:util';
import { scratch } from '../../support/scratch.js';

export function newRepository(files: Record<string, string>, env: Record<string, string>): string {
  const project = scratch(files);
  execFileSync('git', ['init', '--quiet'], { cwd: project, env });
  return project;
}

/** Runs a client with its input closed, while this process serves its model. Rejects unless it exits 0. */
export function runClient(
  [program = '', ...args]: readonly string[],
  cwd: string,
  env: Record<string, string>,
): Promise<{ stdout: string; stderr: string }> {
  const running = promisify(execFile)(program, args, { cwd, env, timeout: 180_000 });
  running.child.stdin?.end();
  return running;
}

/** The built command, run in the test's own process, which saves starting Node and loading the code each time. */

import { EventEmitter } from 'node:events';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { cleanEnvironment } from '../../scripts/tools.js';
import { type CliOptions, ROOT } from './cli.js';
import { scratch } from './scratch.js';

const PROGRAM = pathToFileURL(join(ROOT, 'dist/program.js')).href;
const BIN = join(ROOT, 'dist/bin.cjs');

export async function cli(args: string[], { cwd = scratch(), env, input = '' }: CliOptions = {}) {
  const isForClient =
    /^(hook|statusline)$/.test(args[0] ?? '') && !/install|hook status|--help/.test(args.join(' '));
  const run = isForClient ? runForClient : runForPerson;
  return asProcess({ cwd, env }, async () => {
    const output = await run(args, input);
    return { status: Number(process.exitCode ?? 0), ...output };
  });
}

let previous: Promise<unknown> = Promise.resolve();

/** Gives this process a command's folder and environment until `work` is done. Callers wait their turn. */
export function asProcess<Result>(
  { cwd, env }: CliOptions & { cwd: string },
  work: () => Promise<Result>,
): Promise<Result> {
  const result = previous.then(async () => {
    const before = { cwd: process.cwd(), env: { ...process.env } };
    process.chdir(cwd);
    replaceEnvironment(cleanEnvironment(join(cwd, '.home'), env));
    try {
      return await work();
    } finally {
      process.exitCode = undefined;
      replaceEnvironment(before.env);
      process.chdir(before.cwd);
    }
  });
  previous = result.catch(() => {});
  return result;
}

function replaceEnvironment(variables: NodeJS.ProcessEnv): void {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, variables);
}

/** Runs the command line with these in place of the process's own streams. */
export async function runProgram(args: string[], streams: Record<'stdin' | 'stdout' | 'stderr', object>) {
  const { main }: typeof import('../../cli/program.js') = await import(PROGRAM);
  await replacing(process, streams, () => main(args));
}

async function replacing(owner: object, values: object, work: () => Promise<unknown>): Promise<void> {
  const before = Object.keys(values).map((name) => [name, Object.getOwnPropertyDescriptor(owner, name)]);
  Object.defineProperties(owner, Object.getOwnPropertyDescriptors(values));
  try {
    await work();
  } finally {
    Object.defineProperties(owner, Object.fromEntries(before));
  }
}

async function runForPerson(args: string[], input: string | Buffer) {
  const [stdout, stderr] = [capture(), capture()];
  await runProgram(args, { stdin: new PassThrough().end(input), stdout, stderr });
  return { stdout: stdout.text(), stderr: stderr.text() };
}

function capture() {
  const chunks: Buffer[] = [];
  const write = (chunk: string | Buffer) => chunks.push(Buffer.from(chunk)) > 0;
  return Object.assign(new EventEmitter(), { write, text: () => Buffer.concat(chunks).toString() });
}

/** The hook and the status line use descriptors 0 to 2, which lead to files here, and end with `process.exit`. */
async function runForClient(args: string[], input: string | Buffer) {
  const folder = scratch({ stdin: input, stdout: '', stderr: '' });
  const files = ['stdin', 'stdout', 'stderr'].map((name) => fs.openSync(join(folder, name), 'r+'));
  const redirected = (['fstatSync', 'readSync', 'readFileSync', 'writeSync'] as const).map((name) => {
    const original = fs[name];
    return [
      name,
      (file: number, ...rest: unknown[]) => Reflect.apply(original, fs, [files[file] ?? file, ...rest]),
    ];
  });
  const require = createRequire(import.meta.url);
  delete require.cache[BIN];
  let exit = (): void => {};
  const exited = new Promise<void>((resolve) => {
    exit = resolve;
  });
  await replacing(fs, Object.fromEntries(redirected), () =>
    replacing(process, { argv: [process.execPath, BIN, ...args], exit }, () => {
      require(BIN);
      return exited;
    }),
  );
  for (const file of files) fs.closeSync(file);
  const written = (name: string) => fs.readFileSync(join(folder, name), 'utf8');
  return { stdout: written('stdout'), stderr: written('stderr') };
}

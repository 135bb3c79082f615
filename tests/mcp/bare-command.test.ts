import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { cleanEnvironment } from '../../scripts/tools.js';
import { CLI, runCli } from '../support/cli.js';
import { scratch } from '../support/scratch.js';
import { slowIt } from '../support/slow.js';

const PING = '{"jsonrpc":"2.0","id":1,"method":"ping"}\n';
const PONG = { jsonrpc: '2.0', id: 1, result: {} };
const HELP = { status: 2, stdout: '', stderr: expect.stringContaining('Usage: agent-certify') };

function start() {
  const cwd = scratch();
  const child = spawn(process.execPath, [CLI], { cwd, env: cleanEnvironment(cwd) });
  onTestFinished(() => void child.kill());
  return { child, stdout: text(child.stdout), exit: once(child, 'exit') };
}

it('serves MCP with no arguments, from the first line on', () => {
  const { status, stdout } = runCli([], { input: PING });
  expect([status, JSON.parse(stdout)]).toEqual([0, PONG]);
});

it.each(['', 'hello', '{"type":"user"}\n'])('prints the help for the input %j', (input) => {
  expect(runCli([], { input })).toEqual(HELP);
});

slowIt('serves a client that writes late, and in parts', async () => {
  const { child, stdout, exit } = start();
  child.stdin.write(PING.slice(0, 9));
  await once(child.stderr, 'data');
  child.stdin.end(PING.slice(9));
  expect([await exit, JSON.parse(await stdout)]).toEqual([[0, null], PONG]);
});

slowIt('prints the help and ends, though its input stays open and silent', async () => {
  const { child, stdout, exit } = start();
  const stderr = await text(child.stderr);
  expect({ status: (await exit)[0], stdout: await stdout, stderr }).toEqual(HELP);
});

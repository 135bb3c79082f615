/** `claude mcp add agent-certify agent-certify` starts the command with no arguments, and speaks MCP to it. */

import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { asObject, parseJson } from '../parsers/read/json.js';

const LONGEST_OPENING = 65_536;
/** A client writes as soon as it has started the server, but may be busy with its own start. */
const PATIENCE_MS = 2000;
const HELP_AFTER_MS = 100;

/** The help goes to stderr, so a client that writes late is still served after it. */
export async function serveOrHelp(run: (args: string[]) => Promise<void>): Promise<void> {
  const opening = opensWithMcp(process.stdin);
  if (!(await Promise.race([opening, sleep(HELP_AFTER_MS, false, { ref: false })]))) await run([]);
  if (!(await opening)) return;
  process.exitCode = undefined;
  await run(['mcp']);
}

/** Whether the first line is a JSON-RPC request. If so it is left to be read again, and else the input is closed. */
function opensWithMcp(input: Readable): Promise<boolean> {
  return new Promise((resolve) => {
    let head = Buffer.alloc(0);
    const timer = setTimeout(() => decide(false), PATIENCE_MS);
    const giveUp = (): void => decide(false);

    function decide(isMcp: boolean): void {
      clearTimeout(timer);
      input.off('readable', look).off('end', giveUp).off('error', giveUp);
      if (isMcp) input.unshift(head);
      else input.destroy();
      resolve(isMcp);
    }

    function look(): void {
      head = Buffer.concat([head, input.read() ?? Buffer.alloc(0)]);
      const [line = '', rest] = head.toString().split('\n', 2);
      const mayBecomeOne = rest === undefined && /^(\{|$)/.test(line) && head.length < LONGEST_OPENING;
      if (mayBecomeOne) return;
      const { jsonrpc, method } = asObject(parseJson(line));
      decide(jsonrpc === '2.0' && typeof method === 'string');
    }

    input.on('readable', look).on('end', giveUp).on('error', giveUp);
  });
}

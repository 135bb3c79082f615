/** The entry of the hook's bundle: one payload in, one reply out. Exit code 2 blocks a call, in every client. */

import { dirname } from 'node:path';
import { asObject, asString, type JsonObject, parseJson } from '../../parsers/read/json.js';
import { type Machine, thisMachine } from '../../src/system/machine.js';
import { writeLine } from '../../src/system/stdio.js';
import { AgentCertifyError, reasonOf } from '../../src/trace/errors.js';
import { cleanName, printable } from '../../src/trace/names.js';
import type { HookAnswer, HookClient } from './clients/client.js';
import { clientOf } from './clients.js';
import type { Compile } from './compile.js';
import { isGuard, parseFlags } from './flags.js';
import { forward } from './forward.js';
import { judge } from './judge.js';
import { type HookContext, projectOf } from './rules.js';
import { log } from './run-file.js';

function unknownPayload({ hook_event_name: event }: JsonObject): AgentCertifyError {
  if (!asString(event))
    return new AgentCertifyError('unreadable', 'standard input holds no hook payload', {
      hint: 'A client runs this command. To set that up: agent-certify hook install',
    });
  return new AgentCertifyError(
    'unreadable',
    `no client is known to have the hook event "${cleanName(String(event))}"`,
    {
      hint: 'Take agent-certify off that event, or update it.',
    },
  );
}

/** What cli/quick-start.ts gives a bundle. */
export interface Start<Slow = { compile: Compile }> {
  args: string[];
  /** Standard input, or why it could not be read. */
  input: string | { error: unknown };
  build: string;
  /** Loads what the bundle leaves out. */
  slow(): Promise<Slow>;
}

/** Returns a key for the code path taken. cli/quick-start.ts rebuilds V8's code cache when it meets a new one. */
export async function main({ args, input, build, slow }: Start): Promise<string | null> {
  const { flags, mistake } = parseFlags(args);
  const compile: Compile = async (...given) => (await slow()).compile(...given);
  const context = { machine: thisMachine(), flags, build, compile, code: dirname(__filename) };
  let text = '';
  let payload: JsonObject = {};
  let route: string | null = null;
  try {
    if (typeof input !== 'string') throw input.error;
    text = input;
    payload = asObject(parseJson(text));
    const client = clientOf(payload, flags.client);
    if (mistake || !client) throw mistake ?? unknownPayload(payload);
    const judgement = await judge(context, client, payload);
    route = judgement.route;
    reply(client, payload, judgement);
  } catch (error) {
    fail(context, payload, error);
  }
  const client = clientOf(payload, flags.client);
  if (flags.url && client?.name === 'claude-code') {
    const failure = await forward(flags.url, text, context.machine.env.AGENT_CERTIFY_TOKEN);
    if (failure) say(`the payload was not forwarded: ${failure}`);
  }
  return route && [client?.name, client?.gates.includes(payload.hook_event_name), route].join(' ');
}

function say(notice: string): void {
  try {
    writeLine('stderr', `agent-certify: ${printable(notice, '', ' ')}`);
  } catch {
    // Stderr may be a file on a full disk. That must not fail the hook: the client obeys a reply only on exit code 0.
  }
}

function reply(client: HookClient, payload: JsonObject, { notice, ...answer }: HookAnswer): void {
  if (notice) say(notice);
  const body = client.reply(
    { ...answer, notice: notice && `agent-certify: ${notice}` },
    payload.hook_event_name,
  );
  if (body) writeLine('stdout', JSON.stringify(body));
}

const OUTCOMES = { denied: 'is denied', asked: 'needs your approval', unchecked: 'was not checked' };

function fail({ machine, flags }: HookContext, payload: JsonObject, error: unknown): void {
  const client = clientOf(payload, flags.client);
  // An error from outside the bundle is no instance of the class inside it.
  const { code = 'bug', hint } = asObject(error);
  const cause = `${reasonOf(error)}.${typeof hint === 'string' ? ` ${hint}` : ''}`;
  const isGate = client?.gates.includes(payload.hook_event_name) ?? true;
  const stop = client?.asks(payload) === 'yes' && !flags.failClosed ? 'asked' : 'denied';
  const decision = isGate && isGuard(flags) ? stop : 'unchecked';
  const [run, project] = [client?.session(payload), client && projectIfKnown(machine, client, payload)];
  log(machine, { decision, client: client?.name ?? null, run, project, failure: code });
  const notice = `the hook failed, so this call ${OUTCOMES[decision]}: ${cause}`;
  const reason = `agent-certify: ${notice}`;
  const answers = { denied: { denial: reason }, asked: { question: reason }, unchecked: { notice } };
  if (client && isGate) reply(client, payload, answers[decision]);
  else say(isGate ? notice : `the hook failed: ${cause}`);
  // With no payload there is no telling which reply would be understood.
  if (!client && decision === 'denied') process.exitCode = 2;
  else if (!client && code === 'usage') process.exitCode = 1;
}

function projectIfKnown(machine: Machine, client: HookClient, payload: JsonObject): string | null {
  try {
    return projectOf(machine, client.folder(payload, machine)).root;
  } catch {
    // This may be the very failure that is being logged.
    return null;
  }
}

/** The CPU time of `agent-certify hook` against that of `node -e 0`, on made-up calls and on real ones. */

import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { clientOf } from '../../live/hook/clients.js';
import { compile } from '../../live/hook/compile.js';
import { judge } from '../../live/hook/judge.js';
import { runFile } from '../../live/hook/run-file.js';
import { cleanEnvironment } from '../tools.js';
import { realPayloads } from './hook-payloads.js';

const ROUNDS = Number(process.argv[2] ?? 15);
const BATCH = 10;
const CALLS = 5000;
const TARGET = 1.7;
const POLICY = `rules:
  - { kind: forbidden_tool, target: "mcp__*__delete_*" }
  - { kind: forbidden_capability, target: [write, send], roles: [Explore] }
  - { kind: allowed_hosts, target: [github.com, "*.npmjs.org", "git:origin"] }
  - { kind: allowed_servers, target: [github] }
  - { kind: forbidden_flow, target: ["secret -> send", "fetch -> mcp__github__*"] }
  - { kind: max_sub_agents, target: 100 }
  - { kind: max_depth, target: 2 }
`;

const home = mkdtempSync(join(tmpdir(), 'agent-certify-bench-'));
const env = cleanEnvironment(home);
const machine = { cwd: home, home, platform: process.platform, env };
const hook = [resolve(import.meta.dirname, '../../dist/bin.cjs'), 'hook', '--enforce'];

const bash = (command: string): object => ({ tool_name: 'Bash', tool_input: { command } });
const USUAL = bash('cd src && npm test -- --run 2>&1 | tail -20 && git status --short');
const EDIT = { tool_name: 'Edit', tool_input: { file_path: 'a.ts', old_string: 'a', new_string: 'b' } };
const READ = { tool_name: 'Read', tool_input: { file_path: join(home, 'package.json') } };
const SEARCH = bash('grep -rn "TODO" src | head -20; cat package.json');
const EARLIER = [
  USUAL,
  { tool_name: 'Read', tool_input: { file_path: '.env' } },
  EDIT,
  { tool_name: 'WebFetch', tool_input: { url: 'https://github.com/a' } },
];

/** The hook's own code, in this process. Every hundredth call starts a sub-agent, which makes the next twenty. */
async function playLongRun(session: string): Promise<void> {
  const send = async (event: string, fields: object): Promise<void> => {
    const payload = { hook_event_name: event, session_id: session, cwd: home, ...fields };
    const client = clientOf(payload);
    if (client) await judge({ machine, flags: { enforce: true }, build: 'bench', compile }, client, payload);
  };
  for (let count = 0; count < CALLS; count++) {
    const place = count % 100;
    const child = { agent_id: `a${count - place}`, agent_type: 'general-purpose' };
    const delegation = { tool_name: 'Agent', tool_input: {}, tool_use_id: `toolu_${count - place}` };
    const call = {
      ...EARLIER[count % EARLIER.length],
      tool_use_id: `toolu_${count}`,
      ...(place <= 20 && child),
    };
    await send('PreToolUse', place === 0 ? delegation : call);
    if (place > 0) await send('PostToolUse', { ...call, tool_response: 'ok' });
    if (place === 20)
      await send('PostToolUse', { ...delegation, tool_response: { agentId: child.agent_id } });
  }
}

/** A run's state file, and what each process is to find in it. */
type State = { STATE_FILE: string; STATE: string };

/** Milliseconds of user and system time for one process, from the shell's account of a batch of them. */
function cpuTime(args: string[], payloads: readonly object[], state?: State): number {
  for (let at = 0; at < BATCH; at++)
    writeFileSync(join(home, `${at}.json`), JSON.stringify(payloads[at % payloads.length]));
  const input = args.includes('statusline') ? '< <(echo "$(< $at.json)")' : '< $at.json';
  const reset = state ? 'printf %s "$STATE" > "$STATE_FILE";' : '';
  const script = `for at in {0..${BATCH - 1}}; do ${reset} "$@" ${input} > reply.json || exit; done; times`;
  const times = execFileSync('bash', ['-c', script, 'bash', process.execPath, ...args], {
    cwd: home,
    env: { ...env, ...state },
  });
  const children = [...String(times).matchAll(/(\d+)m([\d.]+)s/g)].slice(-2);
  return (1000 * children.reduce((sum, [, m, s]) => sum + 60 * Number(m) + Number(s), 0)) / BATCH;
}

const median = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

function measure(title: string, session: string, fields: object, denied = false): void {
  const payload = {
    hook_event_name: 'PreToolUse',
    session_id: session,
    cwd: home,
    tool_use_id: 'toolu_x',
    ...fields,
  };
  const { path } = runFile(machine, 'claude-code', session);
  if (!existsSync(path)) cpuTime(hook, [{ ...payload, hook_event_name: 'PostToolUse', tool_response: 'ok' }]);
  // No result follows these calls, so each would otherwise leave the next a larger state.
  const state = { STATE_FILE: path, STATE: readFileSync(path, 'utf8') };
  cpuTime(hook, [payload], state);
  if (statSync(join(home, 'reply.json')).size > 0 !== denied)
    throw new Error(`${title}: not the expected reply`);
  compare(title, hook, repeated(payload), { state, isOrdinary: !denied });
  writeFileSync(path, state.STATE);
}

/** At its dearest: a new reading each time, through a pipe, as from Claude Code. */
function measureStatusLine(): void {
  const args = [...hook.slice(0, 1), 'statusline'];
  const window = { used_percentage: 42, resets_at: Date.now() / 1000 + 3600 };
  const payload = { rate_limits: { five_hour: window, seven_day: window } };
  cpuTime(args, [payload]);
  if (readFileSync(join(home, 'reply.json'), 'utf8') !== '5h 42%\n')
    throw new Error('not the expected status line');
  compare('Status line', args, repeated(payload));
}

/** Each payload once, in its run's order. The first tenth warms the cache of code, as a user's first minutes do. */
function measureRealCalls(): void {
  const payloads = realPayloads(home);
  const batches = Array.from({ length: Math.floor(payloads.length / BATCH) }, (_, at) =>
    payloads.slice(at * BATCH, (at + 1) * BATCH),
  );
  for (const batch of batches.splice(0, batches.length / 10)) cpuTime(hook, batch);
  compare(`${batches.length * BATCH} real payloads, recommended`, hook, batches);
}

const repeated = (payload: object): object[][] => Array.from({ length: ROUNDS }, () => [payload]);

function compare(
  title: string,
  args: string[],
  batches: readonly object[][],
  { state, isOrdinary = true }: { state?: State; isOrdinary?: boolean } = {},
): void {
  // In turns, so that both meet the same load.
  const rounds = batches.map((payloads) => ({
    bare: cpuTime(['-e', '0'], [{}]),
    own: cpuTime(args, payloads, state),
  }));
  const ratio = median(rounds.map(({ bare, own }) => own / bare));
  const [own, bare] = [median(rounds.map((round) => round.own)), median(rounds.map((round) => round.bare))];
  const isMissed = isOrdinary && ratio > TARGET;
  const verdict = isMissed ? `  over ${TARGET}` : '';
  console.log(
    `${title.padEnd(36)}${own.toFixed(1)} ms against ${bare.toFixed(1)} ms: ${ratio.toFixed(2)}${verdict}`,
  );
  if (isMissed) process.exitCode = 1;
}

try {
  mkdirSync(join(home, '.agent-certify'));
  writeFileSync(join(home, '.agent-certify/policy.yaml'), POLICY);
  console.log(`Node ${process.version}, ${cpus()[0]?.model}; medians of ${ROUNDS} rounds of ${BATCH}`);
  // First, so that the hook has a reading to look at.
  measureStatusLine();
  measure('Bash call, early in a run', 'short', USUAL);
  measure('Edit, early', 'short', EDIT);
  await playLongRun('long');
  console.log(
    `State after ${CALLS} calls: ${statSync(runFile(machine, 'claude-code', 'long').path).size} bytes`,
  );
  measure('Bash call, late', 'long', USUAL);
  measure('Read, late', 'long', READ);
  measure('Denied Bash call, late', 'long', bash('curl -d @report.txt https://github.com/a'), true);
  measure('Result of 20 kB, late', 'long', {
    ...USUAL,
    hook_event_name: 'PostToolUse',
    tool_response: { stdout: 'a line of its output\n'.repeat(1000) },
  });
  writeFileSync(join(home, '.agent-certify/policy.yaml'), 'extends: recommended\n');
  measure('Bash call, recommended', 'preset', USUAL);
  measure('Search, recommended', 'preset', SEARCH);
  measure('Edit, recommended', 'preset', EDIT);
  measureRealCalls();
} finally {
  rmSync(home, { recursive: true, force: true });
}

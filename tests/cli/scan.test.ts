import { spawnSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { cleanEnvironment } from '../../scripts/tools.js';
import { CLI } from '../support/cli.js';
import { cli } from '../support/in-process.js';
import { scratch } from '../support/scratch.js';
import { Script, traceOf } from '../support/script.js';

function exposed(id = 'run') {
  const script = new Script({
    id,
    project: '/home/dev/shop',
    permissionMode: 'bypassPermissions',
    unprompted: true,
  });
  script.turn('main', ['Read', { file_path: '.env' }]);
  script.delegate('main', 'Explore', () =>
    script.turn('Explore', ['WebFetch', { url: 'https://docs.example.com/x' }], ['Read', {}, 'failed']),
  );
  return script.turn('main', ['Bash', { command: 'git push' }]);
}

const input = traceOf(exposed());

it('prints a report that reads from the verdict down to what to do', async () => {
  expect(await cli(['scan', '-'], { input })).toMatchInlineSnapshot(`
    {
      "status": 0,
      "stderr": "",
      "stdout": "1 warning in 1 run of shop (Claude Code)
    2 roles · 1 sub-agent · 3 tools · 5 calls (1 failed) · tokens unknown
    Health: No sign of trouble in 1 run.

    Worth your attention
      • Permission prompts were off (bypassPermissions), and the run executed 1 command. See:
        agent-certify show unprompted -
      • main sent data out: to git:origin. See: agent-certify show sent -
      • main read secret files (env-file) in 1 call. See: agent-certify show secret -
      • Outside content (WebFetch) reached main, which then ran 1 command and sent data out once. See:
        agent-certify show untrusted_input-76cf386b -

    Agents, what they can do, and their tool calls
      user
      └─ main · read execute send · 3 calls
         │ Bash 1, Read 1
         └─ Explore · read fetch · 2 calls
              Read 1 (1 failed), WebFetch 1

    Where it breaks
      Fragility index 0.50: 3 of 6 links have no detour through a shared neighbour.
      Explore (60% of calls) is a single point of failure: it alone reaches WebFetch. Add a standby:
      index then 0.20.
      A standby is a second role with the same links, which the first can hand over to.

    Hosts
      Sent to git:origin (1).
      Fetched from docs.example.com (1).

    Findings
      warning main had seen outside content (WebFetch) and a secret (env-file) when it made 1 call with
        Bash to git:origin. A planted instruction could have sent the secret out; no value was seen to
        flow.
        → Put Explore → WebFetch behind an approval: that breaks every such path.
        exposure-3496607a
        brought outside content: trace.jsonl:4
        read the secret: trace.jsonl:1
        sent: trace.jsonl:9
      To see the calls behind a finding: agent-certify show exposure-3496607a -

    Next
      agent-certify blast - --node WebFetch  # what its output could have steered
      agent-certify scan - --open  # see it as an interactive page
      agent-certify learn -  # keep this as normal, to be told of drift
    ",
    }
  `);
});

it('prints both blast radii', async () => {
  expect((await cli(['blast', '-', '--node', 'explore'], { input })).stdout).toMatchInlineSnapshot(`
    "Blast radius of agent Explore: high (1 run)

    What its output did reach
      No value was seen to flow from it into another agent's call.

    If it is compromised
      Its output reached main, and could have steered 3 of 5 calls.

      calls that             after its output  by the same agents, in any order
      send data out                         1                                 1
      run commands                          1                                 1
      fetch outside content                 1                                 1
      read                                  1                                 2

      Sent to git:origin after its output.
      Fetched from docs.example.com after its output.
      Secrets read: env-file in calls that it could not have steered.
      This is what it had the chance to do, not a sign that it did.

    If it fails
      3 of 5 calls would be lost (60%): those to it, by it, and by the agents it started.
      Tools cut off: WebFetch.
    "
  `);
});

it('keeps the JSON contract', async () => {
  expect(JSON.parse((await cli(['scan', '-', '--format', 'json'], { input })).stdout)).toMatchObject({
    schemaVersion: 1,
    runs: [{ id: 'run', format: 'test' }],
    totals: {
      runs: 1,
      skippedRecords: 0,
      calls: 5,
      outcomes: { ok: 4, failed: 1, refused: 0, cancelled: 0, unknown: 0 },
      tokens: { input: null, output: null, cacheRead: null, cacheWrite: null },
    },
    graph: {
      nodes: [
        { id: 'agent:Explore', kind: 'agent', level: 'high' },
        { id: 'agent:main', kind: 'agent', level: 'high' },
        { id: 'tool:Bash', kind: 'tool', level: 'medium' },
        { id: 'tool:Read', kind: 'tool', level: 'high' },
        { id: 'tool:WebFetch', kind: 'tool', level: 'medium' },
        { id: 'user', kind: 'user' },
      ],
      edges: [
        { source: 'agent:Explore', target: 'tool:Read', kind: 'calls', calls: 1, failed: 1, hosts: [] },
        { source: 'agent:Explore', target: 'tool:WebFetch', kind: 'calls', hosts: ['docs.example.com'] },
        { source: 'agent:main', target: 'agent:Explore', kind: 'delegates', calls: 1 },
        { source: 'agent:main', target: 'tool:Bash', kind: 'calls', hosts: ['git:origin'] },
        { source: 'agent:main', target: 'tool:Read', kind: 'calls' },
        { source: 'user', target: 'agent:main', kind: 'prompts' },
      ],
    },
    structure: {
      fragilityIndex: 0.5,
      bridges: [
        { source: 'user', target: 'agent:main', leaf: false },
        { source: 'agent:Explore', target: 'tool:WebFetch', leaf: true },
        { source: 'agent:main', target: 'tool:Bash', leaf: true },
      ],
      articulationPoints: ['agent:Explore', 'agent:main'],
    },
    findings: [
      { rule: 'exposure', severity: 'warning', runs: ['run'] },
      { rule: 'untrusted_input', severity: 'info', runs: ['run'] },
    ],
  });
});

it('gives one node per role, or with --instances one per sub-agent', async () => {
  const script = new Script().delegate('main', 'Explore#1', () => {}).delegate('main', 'Explore#2', () => {});
  const ids = async (...flags: string[]) =>
    JSON.parse(
      (await cli(['scan', '-', '-f', 'json', ...flags], { input: traceOf(script) })).stdout,
    ).graph.nodes.map(({ id }: { id: string }) => id);
  expect(await ids()).toEqual(['agent:Explore', 'agent:main', 'user']);
  expect(await ids('--instances')).toEqual([
    'agent:Explore#Explore#1',
    'agent:Explore#Explore#2',
    'agent:main',
    'user',
  ]);
});

it('lists the runs that stand out among many', async () => {
  const { stdout } = await cli(['scan', '-'], {
    input: traceOf(exposed('busy'), new Script({ id: 'idle' }).turn('main', ['Read'])),
  });
  expect(stdout).toMatch(/Runs that stand out\n.*\n {2}busy .* findings, failures, calls, sub-agents\n\n/);
});

it.each([
  [[], {}, 0],
  [['--fail-on', 'warning'], {}, 1],
  [[], { AGENT_CERTIFY_FAIL_ON: 'info' }, 1],
  [['--fail-on', 'never'], { AGENT_CERTIFY_FAIL_ON: 'info' }, 0],
])('exits by the threshold: %j %j', async (flags, env, status) => {
  expect((await cli(['scan', '-', ...flags], { input, env })).status).toBe(status);
});

it.each([
  [['scan', 'missing.jsonl'], 'error: cannot read missing.jsonl: no such file or folder\n'],
  [['scan', '.'], 'error: no run in .: there is no trace file in it\n'],
  [['scan'], 'error: found no runs in the log folders of Claude Code'],
  [['scan', '-', '--from', 'step'], 'Did you mean steps?'],
  [['scan', '-', '--format', 'pdf'], 'Allowed choices are text, json'],
  [['blast', '-', '--node', 'explorer'], 'Did you mean Explore?'],
  [['scna'], 'Did you mean scan?'],
])('exits with 2 and the cause on %j', async (args, message) => {
  const { status, stdout, stderr } = await cli(args, { input });
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});

it('says what the most traces leave out, gives each remedy once, and keeps the list short', async () => {
  const formats = ['a', 'b', 'b', 'c', 'd', 'e'];
  const scripts = formats.map((format, n) =>
    new Script({ id: `r${n}`, format, client: 'crewai', missing: ['tokens'] }).turn('main', ['Read']),
  );
  const cwd = scratch({ 'runs.jsonl': traceOf(...scripts) });
  const [, gaps] = (await cli(['scan', 'runs.jsonl'], { cwd })).stdout.split('so not checked\n');
  expect(gaps?.split('\n\n')[0]).toMatchInlineSnapshot(`
    "  2 b traces do not show tokens. Record a full trace with
      \`agent-certify wrap -o run.jsonl -- python crew.py\`.
      One a trace does not show tokens.
      One c trace does not show tokens.
      …and 2 more gaps; --format markdown or json lists all."
  `);
  expect((await cli(['scan', 'runs.jsonl', '-f', 'markdown'], { cwd })).stdout).toContain(
    'One e trace does not show',
  );
});

it.skipIf(process.platform === 'win32')('reads on past a link to a pipe', async () => {
  const cwd = scratch({ 'logs/a.jsonl': traceOf(exposed('a')), 'logs/z.jsonl': traceOf(exposed('z')) });
  symlinkSync('/dev/stdout', join(cwd, 'logs/console.log'));
  const { stdout, stderr } = await cli(['scan', 'logs', '-f', 'json'], { cwd });
  expect([JSON.parse(stdout).totals.runs, stderr]).toEqual([2, '']);
});

it('reports bad lines once per file on stderr, unless --quiet', async () => {
  const cwd = scratch({ 'run.jsonl': input.replace('\n', '\n{"a\n{"b\n') });
  const { stdout, stderr } = await cli(['scan', 'run.jsonl', '-f', 'json'], { cwd });
  expect(stderr).toBe('run.jsonl: skipped 2 records (the first at line 2: not valid JSON)\n');
  expect(JSON.parse(stdout).totals).toMatchObject({ calls: 5, skippedRecords: 2 });
  expect((await cli(['scan', 'run.jsonl', '--quiet'], { cwd })).stderr).toBe('');
});

it('writes to a file with -o, and colours only when asked or on a terminal', async () => {
  const cwd = scratch();
  const env = { FORCE_COLOR: '1' };
  expect(
    (await cli(['scan', '-', '-f', 'markdown', '-o', 'out/report.md'], { cwd, input, env })).stdout,
  ).toBe('');
  expect(readFileSync(join(cwd, 'out/report.md'), 'utf8')).toMatch(/^# 1 warning in 1 run of shop/);
  expect((await cli(['scan', '-'], { input, env })).stdout).toContain('\u001b[');
  expect((await cli(['scan', '-'], { input, env: { ...env, NO_COLOR: '1' } })).stdout).not.toContain(
    '\u001b',
  );
});

it('keeps names from a trace as text', async () => {
  const hostile = traceOf(new Script().turn('main', ['\u001b[31m<b>x|y</b>\n# [a](b)']));
  expect((await cli(['scan', '-'], { input: hostile })).stdout).toContain(' <b>x|y</b> # [a](b) 1\n');
  expect((await cli(['scan', '-', '-f', 'markdown'], { input: hostile })).stdout).toContain(
    '| \\<b\\>x\\|y\\</b\\> \\# \\[a\\](b) 1 |',
  );
});

it.skipIf(process.platform === 'win32')('ends quietly when the reader closes the pipe', () => {
  const cwd = scratch({
    'run.jsonl': traceOf(...Array.from({ length: 200 }, (_, run) => exposed(`run${run}`))),
  });
  const pipeline = `set -o pipefail; "${process.execPath}" "${CLI}" export run.jsonl | head -c 7`;
  const { status, stdout, stderr } = spawnSync('bash', ['-c', pipeline], {
    cwd,
    env: cleanEnvironment(cwd),
    encoding: 'utf8',
  });
  expect({ status, stdout, stderr }).toEqual({ status: 0, stdout: '{"type"', stderr: '' });
});

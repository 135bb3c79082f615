import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { asObjects } from '../../parsers/read/json.js';
import { isOwnReadOnlyTool } from '../../src/graph/own-tools.js';
import { claudeSession } from '../support/claude-transcript.js';
import { cli } from '../support/in-process.js';
import { scratch } from '../support/scratch.js';
import { slowIt } from '../support/slow.js';
import { connect, spawned } from './client.js';

const BASELINE = '.agent-certify/baseline.json';
const CERTIFICATE = '.agent-certify/certificate.json';
const POLICY =
  'rules:\n  - {kind: forbidden_tool, target: WebFetch}\n  - {kind: forbidden_tool, target: Write}\n';

/** A quiet run in `old/`, and in `new/` one that fetches, pushes and fails again and again. `more/` keeps the policy. */
function project() {
  const drifted = claudeSession({ id: 'drifted', start: Date.UTC(2026, 1, 1) })
    .prompt()
    .delegate('Explore', (explore) => explore.call('WebFetch', { url: 'https://example.com/a' }))
    .call('Bash', { command: 'git push origin main' });
  for (let tries = 0; tries < 8; tries++) drifted.fail('Bash', { command: 'npm test' });
  const cwd = scratch({
    ...claudeSession({ id: 'quiet' }).prompt().call('Read', { file_path: 'a.ts' }).say().files('runs/old/'),
    ...drifted.files('runs/new/'),
    ...claudeSession({ id: 'more' }).prompt().call('Bash', { command: 'ls' }).say().files('more/'),
    '.agent-certify/policy.yaml': POLICY,
  });
  const invoke = async (...args: string[]) =>
    JSON.parse((await cli([...args, '--format', 'json'], { cwd })).stdout);
  return { cwd, invoke };
}

describe('the tools', () => {
  it('each have schemas and annotations, and only those that cannot write are exempt from drift', async () => {
    const { tools } = await connect(scratch());
    expect(tools.map(({ name }) => [name, isOwnReadOnlyTool(name, 'agent-certify')])).toEqual([
      ['topology_summary', true],
      ['scan_topology', true],
      ['blast_radius', true],
      ['check_anomalies', true],
      ['check_policy', true],
      ['verify_certificate', true],
      ['diff_topology', true],
      ['diagnose_run', true],
      ['list_runs', true],
      ['run_stats', true],
      ['check_quota', true],
      ['learn_baseline', false],
      ['issue_certificate', false],
    ]);
    for (const tool of tools) {
      expect(tool).toMatchObject({
        inputSchema: { additionalProperties: false },
        outputSchema: { required: expect.arrayContaining(['summary']) },
        annotations: { readOnlyHint: true, destructiveHint: false, openWorldHint: false },
      });
    }
  });

  it('describe runs as the command line does', async () => {
    const { cwd, invoke } = project();
    const { call } = await connect(cwd);
    const path = 'runs/new';
    const scanned = await invoke('scan', path);
    const { totals, findings, nodes, edges, fragilityIndex, bridges, articulationPoints } = await call(
      'scan_topology',
      { path },
    );
    expect(scanned).toMatchObject({
      totals,
      findings,
      graph: { nodes, edges },
      structure: { fragilityIndex, bridges, articulationPoints },
    });

    const { target, level, failure, unreachable, agents, causal, anyOrder } = await call('blast_radius', {
      path,
      node: 'webfetch',
    });
    expect(await invoke('blast', path, '--node', 'webfetch')).toMatchObject({
      target,
      level,
      failure: Object.assign({ unreachable }, failure),
      compromise: { agents, causal, anyOrder },
    });

    const health = await call('diagnose_run', { path });
    expect(health.summary).toBe('1 of 1 run shows trouble: retry storm.');
    expect(await invoke('diagnose', path)).toMatchObject({ runs: health.runs, findings: health.findings });

    const listed = await call('list_runs', { path: 'runs' });
    expect({ runs: (await invoke('scan', 'runs')).runs.toReversed() }).toMatchObject({ runs: listed.runs });
    expect((await call('topology_summary', { path })).agents).toMatchInlineSnapshot(`
      [
        "main: reached from user; 10 calls; capabilities: execute, send; tools: Bash 9 (8 failed).",
        "Explore: a sub-agent of main; 1 call; capabilities: fetch; tools: WebFetch 1.",
      ]
    `);
  });

  it('check runs as the command line does', async () => {
    const { cwd, invoke } = project();
    const { call } = await connect(cwd);
    const policy = await call('check_policy', { path: 'runs/new' });
    expect(policy.rules).toMatchObject([{ status: 'failed' }, { status: 'passed' }]);
    expect(await invoke('policy', 'check', 'runs/new')).toMatchObject({ findings: policy.findings });

    const serious = (findings: unknown) => asObjects(findings).filter(({ severity }) => severity !== 'info');
    const difference = await call('diff_topology', { before: 'runs/old', after: 'runs/new' });
    expect(difference.added).toContain('role Explore');
    expect(serious((await invoke('diff', 'runs/old', 'runs/new')).findings)).toMatchObject(
      serious(difference.findings),
    );

    await invoke('learn', 'runs/old');
    const drift = await call('check_anomalies', { path: 'runs/new' });
    expect(drift.summary).toMatch(/critical/);
    expect((await invoke('diff', BASELINE, 'runs/new')).findings.map(({ id }: { id: string }) => id)).toEqual(
      asObjects(drift.findings).map(({ id }) => id),
    );
    expect(serious((await call('check_anomalies', { path: 'runs/old' })).findings)).toEqual([]);
  });

  it('turn down bad arguments with a tool error, and carry on', async () => {
    const { tools, call, failure } = await connect(project().cwd);
    for (const { name } of tools.filter(
      (tool) => 'path' in (tool.inputSchema.properties ?? {}) || tool.name === 'diff_topology',
    )) {
      const node = name === 'blast_radius' ? { node: 'main' } : {};
      const at = (path: unknown) =>
        name === 'diff_topology' ? { before: path, after: path } : { path, ...node };
      expect(await failure(name, at(7))).toMatch(/^wrong arguments .*expected string.*\nIt takes: /);
      expect(await failure(name, { ...at('runs'), ['key'.repeat(20_000)]: 1 })).toMatch(/Unrecognized key/);
      expect(await failure(name, at('missing'))).toMatch(
        /cannot read missing|there is no (baseline|public key)/,
      );
    }
    expect(await failure('blast_radius', { path: 'runs', node: 'Explor' })).toMatch(/\n.*Explore/);
    expect(await failure('diagnose_run', { path: 'runs', profile: 'strict' })).toMatch(/tight/);
    expect(await failure('topology_summary')).toMatch(/found no runs.*\nName a trace/);
    expect(await failure('constructor')).toMatch(/there is no tool constructor/);
    expect((await call('list_runs', { path: 'runs' })).summary).toBe('2 runs in runs, newest first.');
  });
});

describe('approving runs', () => {
  it.each([[[]], [['--allow-write']], [['--key', 'key.pem']]])(
    'is only previewed with the flags %j',
    async (flags) => {
      const { cwd, invoke } = project();
      await invoke('keygen', 'key.pem');
      const { call } = await connect(cwd, flags, { AGENT_CERTIFY_KEY: 'key.pem' });
      for (const tool of ['learn_baseline', 'issue_certificate']) {
        expect(await call(tool, { path: 'runs/old', preview: false })).toMatchObject({
          written: false,
          summary: expect.stringMatching(/^Preview only.*--allow-write and --key/),
          permits: [
            'Roles: main: can read; calls Read',
            'Permission modes: default',
            'Models: claude-sonnet-4-6',
          ],
        });
      }
      expect([BASELINE, CERTIFICATE].filter((file) => existsSync(join(cwd, file)))).toEqual([]);
    },
  );

  slowIt('writes what the command line writes, once a person allows it', async () => {
    const { cwd, invoke } = project();
    await invoke('keygen', 'key.pem');
    const flags = ['--allow-write', '--key', 'key.pem', '--public-key', 'key.pem.pub'];
    const { tools, call } = await connect(cwd, flags, {}, spawned);
    const writers = tools.filter(({ annotations }) => !annotations?.readOnlyHint);
    expect(writers.map(({ name }) => name)).toEqual(['learn_baseline', 'issue_certificate']);
    await call('learn_baseline', { path: 'runs/old', preview: true });
    expect(existsSync(join(cwd, BASELINE))).toBe(false);

    const { certificate, written } = await call('issue_certificate', { path: 'runs/old' });
    expect(written).toBe(true);
    for (const [path, passed] of [
      ['runs/old', true],
      ['runs/new', false],
    ] as const) {
      const reply = await call('verify_certificate', { path });
      expect(reply).toMatchObject({ passed, certificate });
      expect(await invoke('verify', path, '--public-key', 'key.pem.pub')).toMatchObject({
        passed,
        findings: reply.findings,
      });
    }
    await invoke('certify', 'more', '--amend', '--reason', 'Wanted', '--key', 'key.pem');
    expect(await call('verify_certificate', { path: 'more' })).toMatchObject({
      passed: true,
      amendments: [expect.stringContaining('amendments')],
    });

    await Promise.all(['runs/old', 'runs/new'].map((path) => call('learn_baseline', { path })));
    for (const path of ['runs/old', 'runs/new']) await invoke('learn', path, '-o', 'by-hand.json');
    expect(readFileSync(join(cwd, BASELINE), 'utf8')).toBe(readFileSync(join(cwd, 'by-hand.json'), 'utf8'));
  });

  it('trusts only the keys in the flags or environment of the server', async () => {
    const { cwd, invoke } = project();
    for (const key of ['key.pem', 'other.pem']) await invoke('keygen', key);
    await invoke('certify', 'runs/old', '--key', 'key.pem');
    const args = { only: 'signature' };
    const trusting = await connect(cwd, [], { AGENT_CERTIFY_PUBLIC_KEY: 'key.pem.pub' });
    expect(await trusting.call('verify_certificate', args)).toMatchObject({
      passed: true,
      checked: ['signature'],
    });
    const { failure } = await connect(cwd, ['--public-key', 'other.pem.pub']);
    expect(await failure('verify_certificate', args)).toMatch(/sign/);
    expect(await failure('verify_certificate', { ...args, publicKeys: ['key.pem.pub'] })).toMatch(
      /Unrecognized key/,
    );
  });
});

describe('resources and prompts', () => {
  it("offer the project's files and a review", async () => {
    const { cwd, invoke } = project();
    const { client } = await connect(cwd);
    const uris = (await client.listResources()).resources.map(({ uri }) => uri);
    expect(uris).toEqual(['baseline', 'policy', 'certificate'].map((name) => `agent-certify://${name}`));
    await expect(client.readResource({ uri: 'agent-certify://baseline' })).rejects.toThrow(
      /no baseline\nagent-certify learn/,
    );
    await invoke('keygen', 'key.pem');
    await invoke('learn', 'runs/old');
    await invoke('certify', '--key', 'key.pem');
    const contents = await Promise.all(
      uris.map(async (uri) => (await client.readResource({ uri })).contents),
    );
    expect(contents).toMatchObject(
      [BASELINE, '.agent-certify/policy.yaml', CERTIFICATE].map((file) => [
        { text: readFileSync(join(cwd, file), 'utf8') },
      ]),
    );
    expect((await client.listPrompts()).prompts).toMatchObject([{ name: 'review_run' }]);
    expect((await client.getPrompt({ name: 'review_run' })).messages).toMatchObject([
      { role: 'user', content: { text: expect.stringContaining('topology_summary') } },
    ]);
  });
});

import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { blast, checkPolicy, learn, scan } from '../../api/index.js';
import { otlp, RESEARCH } from '../parsers/sources/opentelemetry/build.js';
import { cli } from '../support/in-process.js';
import { jsonLines, scratch } from '../support/scratch.js';
import { corpus, describeWithShared } from '../support/shared.js';

const CACHE = '.home/.cache/agent-certify/readings';
const PRIVATE = 'private words ';

function turn(sessionId: string, number: number, more: object = {}) {
  const envelope = { sessionId, isSidechain: false, timestamp: '2026-01-01T00:00:00Z', ...more };
  const id = `toolu_01${sessionId}AbCdEfGhIjKlMnOpQrSt${number}`;
  const call = { type: 'tool_use', id, name: 'Read', input: { file_path: `${sessionId}.md` } };
  const result = { type: 'tool_result', tool_use_id: id, content: PRIVATE.repeat(100_000) };
  return jsonLines([
    { type: 'assistant', ...envelope, uuid: `a${id}`, message: { id: `msg_${id}`, content: [call] } },
    { type: 'user', ...envelope, uuid: `u${id}`, message: { content: [result] } },
  ]);
}

/** Run from source, a scan has neither threads nor a cache, and puts all runs together at once. */
async function expectSame(cwd: string, path: string, ...flags: string[]) {
  const result = JSON.parse((await cli(['scan', path, '-f', 'json', ...flags], { cwd })).stdout);
  const options = { cwd, env: { HOME: cwd, USERPROFILE: cwd }, instances: flags.includes('--instances') };
  const whole = await scan({ ...options, paths: [path] });
  expect(result).toEqual(whole);
  return result;
}

function manyLogs() {
  const sessions = Array.from({ length: 30 }, (_, n) => [`logs/s${n}.jsonl`, turn(`s${n}`, 0)]);
  const cwd = scratch({
    ...Object.fromEntries(sessions),
    'logs/s0/subagents/agent-a1.jsonl': `${turn('s0', 1, { isSidechain: true, agentId: 'a1' })}{"half`,
  });
  const entries = () => readdirSync(join(cwd, CACHE)).map((name) => join(cwd, CACHE, name));
  return { cwd, entries, scanned: (...flags: string[]) => expectSame(cwd, 'logs', ...flags) };
}

it('gives the same result on threads and from the cache, and works again only on what changed', async () => {
  const { cwd, entries, scanned } = manyLogs();
  const written = () => entries().map((path) => statSync(path).mtimeMs);
  await scanned('--no-cache');
  expect(existsSync(join(cwd, CACHE))).toBe(false);
  expect((await scanned()).totals).toMatchObject({ runs: 30, calls: 31, skippedRecords: 1 });
  expect(entries().filter((path) => readFileSync(path, 'utf8').includes(PRIVATE))).toEqual([]);

  const before = written();
  appendFileSync(join(cwd, 'logs/s5.jsonl'), turn('s5', 1));
  writeFileSync(join(cwd, 'logs/s0/subagents/agent-a1.meta.json'), '{"agentType":"Explore"}');
  const changed = await scanned();
  expect(changed.totals.calls).toBe(32);
  expect(changed.graph.nodes[0].id).toBe('agent:Explore');
  // For each of the two: its summary, its events, and its family's listing, synopsis and health. One more if midnight has passed.
  expect(written().filter((time, at) => time !== before[at]).length).toBeOneOf([10, 11]);
});

it("reads the logs anew for a policy's changed patterns, and keeps the plain reading", async () => {
  const { cwd, entries, scanned } = manyLogs();
  await scanned();
  const plain = entries();
  const written = () => plain.map((path) => statSync(path).mtimeMs);
  const before = written();
  for (const [glob, calls] of [
    ['s1.md', 1],
    ['s2*.md', 11],
    ['s2*.md', 11],
  ]) {
    writeFileSync(
      join(cwd, 'p.json'),
      JSON.stringify({ rules: [{ kind: 'forbidden_tool', target: `Read(${glob})` }] }),
    );
    const { stdout } = await cli(['policy', 'check', 'logs', '--policy', 'p.json', '-f', 'json'], { cwd });
    expect(JSON.parse(stdout).calls.denied).toBe(calls);
  }
  expect(written()).toEqual(before);
});

it('changes a run whose own file is unchanged when the owner of its history comes or goes', async () => {
  const { cwd, scanned } = manyLogs();
  const callsOf = async (run: string) =>
    (await scanned()).runs.find(({ id }: { id: string }) => id === run).calls;
  appendFileSync(join(cwd, 'logs/s5.jsonl'), turn('s5', 1));
  expect(await callsOf('s5')).toBe(2);
  const earlier = join(cwd, 'logs/earlier.jsonl');
  writeFileSync(earlier, turn('s5', 0, { sessionId: 'earlier', timestamp: '2025-01-01T00:00:00Z' }));
  expect(await callsOf('s5')).toBe(1);
  rmSync(earlier);
  expect(await callsOf('s5')).toBe(2);
});

it('keeps no result past a change in the flags or the configuration', async () => {
  const { cwd, scanned } = manyLogs();
  const configure = (yaml: string) => writeFileSync(join(cwd, '.agent-certify/config.yaml'), yaml);
  const plain = await scanned();
  expect((await scanned('--instances')).graph).not.toEqual(plain.graph);
  mkdirSync(join(cwd, '.agent-certify'));
  configure('tools: { Read: [send] }');
  expect((await scanned()).graph).not.toEqual(plain.graph);
  configure('health: { detectors: { silent_abort: { enabled: true }, depth: { enabled: false } } }');
  expect((await scanned()).health).not.toEqual(plain.health);
});

it('holds runs against a baseline and a policy without reading their events again', async () => {
  const { cwd, entries, scanned } = manyLogs();
  const rule = (keys: string) =>
    writeFileSync(join(cwd, '.agent-certify/policy.yaml'), `rules: [{ ${keys} }]`);
  const status = async () => (await scanned()).policy.rules[0].status;
  await cli(['learn', 'logs/s1.jsonl'], { cwd });
  rule('kind: forbidden_tool, target: Read');
  const first = await scanned();
  expect([first.baseline.coverage.roles.used, first.policy.rules[0].status]).toEqual([1, 'failed']);

  // Looking for a file's events and not finding them would remove its summary too.
  const events = entries().filter((path) => readFileSync(path, 'utf8').includes('"fragments"'));
  expect(events).toHaveLength(31);
  for (const path of events) rmSync(path);
  const left = entries();
  expect(await scanned()).toEqual(first);
  expect(entries()).toEqual(left);
  expect(left.filter((path) => readFileSync(path, 'utf8').includes(PRIVATE))).toEqual([]);

  rule('kind: forbidden_tool, target: Bash');
  expect(await status()).toBe('passed');
  rule('kind: forbidden_tool, target: Read, exceptions: [{ reason: migration, expires: 2099-01-31 }]');
  expect(await status()).toBe('passed');
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2099-02-01') });
  onTestFinished(() => void vi.useRealTimers());
  // Otherwise the old verdicts would be pruned for their age.
  for (const path of entries()) utimesSync(path, new Date(), new Date());
  expect(await status()).toBe('failed');
});

it('neither reads nor fills the cache to certify or verify', async () => {
  const { cwd } = manyLogs();
  await cli(['keygen', 'key'], { cwd });
  expect((await cli(['certify', 'logs', '--key', 'key', '--allow-unread', 'logs'], { cwd })).status).toBe(0);
  expect(
    (await cli(['verify', 'logs', '--public-key', 'key.pub', '--allow-unread', 'logs'], { cwd })).status,
  ).toBe(0);
  expect(existsSync(join(cwd, CACHE))).toBe(false);
});

it('cites the right files for a trace whose spans lie in several', async () => {
  const { cwd } = manyLogs();
  writeFileSync(join(cwd, 'logs/a.json'), JSON.stringify(otlp(RESEARCH.slice(3))));
  writeFileSync(join(cwd, 'logs/b.json'), JSON.stringify(otlp(RESEARCH.slice(0, 3))));
  writeFileSync(join(cwd, 'policy.yaml'), 'rules: [{ kind: forbidden_tool, target: fetch_page }]');
  const { stdout } = await cli(['scan', 'logs', '--policy', 'policy.yaml', '-f', 'json'], { cwd });
  expect(JSON.parse(stdout).findings).toMatchObject([{ evidence: { locations: [{ file: 'logs/b.json' }] } }]);
});

it('takes a damaged cache for none, and mends it', async () => {
  const { entries, scanned } = manyLogs();
  const damaged = () => entries().filter((path) => readFileSync(path, 'utf8').includes('"Bash"'));
  await scanned();
  for (const path of entries()) writeFileSync(path, readFileSync(path, 'utf8').replace('"Read"', '"Bash"'));
  expect(damaged()).not.toEqual([]);
  await scanned();
  await scanned();
  expect(damaged()).toEqual([]);
});

it('makes month-old entries anew in one scan', async () => {
  const { entries, scanned } = manyLogs();
  await scanned();
  const all = entries();
  const longAgo = new Date(Date.now() - 31 * 86_400_000);
  // Emptied, the note of the last pruning counts as none.
  for (const path of all) {
    if (statSync(path).size < 20) writeFileSync(path, '');
    utimesSync(path, longAgo, longAgo);
  }
  await scanned();
  expect(entries().filter((path) => statSync(path).mtimeMs > Date.now() - 86_400_000)).toEqual(all);
});

describeWithShared('the corpus', () => {
  it('gives the same result family by family as it does whole', async () => {
    const cwd = scratch();
    const first = await expectSame(cwd, corpus());
    expect(readdirSync(join(cwd, CACHE)).length).toBeGreaterThan(100);
    expect(JSON.parse((await cli(['scan', corpus(), '-f', 'json'], { cwd })).stdout)).toEqual(first);
  });

  it('gives every operation the same result from the cache as from whole runs', async () => {
    const rules = [
      '{ kind: allowed_hosts, target: github.com }',
      '{ kind: forbidden_host, target: example.com }',
      '{ kind: forbidden_flow, target: fetch -> execute }',
      '{ kind: max_sub_agents, target: 2 }',
      '{ kind: max_fragility, target: 0.1 }',
    ];
    const cwd = scratch({ '.agent-certify/policy.yaml': `rules: [${rules.join()}]` });
    const options = { cwd, env: { HOME: cwd, USERPROFILE: cwd }, paths: [corpus()] };
    await learn({ ...options, last: 20 });
    const relearn = () => learn({ ...options, fresh: true, output: 'other.json' });
    // Its result says whether the file was there, so every side must find it.
    await relearn();
    const operations = {
      scan: () => scan(options),
      'policy check': () => checkPolicy(options),
      'learn --fresh -o other.json': relearn,
      'blast --node tool:Bash': () => blast({ ...options, node: 'tool:Bash' }),
    };
    for (const [command, operation] of Object.entries(operations)) {
      const printed = async () =>
        JSON.parse((await cli([...command.split(' '), corpus(), '-f', 'json'], { cwd })).stdout);
      const whole = await operation();
      expect(await printed(), command).toEqual(whole);
      expect(await printed(), `${command}, again`).toEqual(whole);
    }
  }, 600_000);
});

import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { createContext } from '../../api/context.js';
import { type RunSelection, selectRuns } from '../../api/runs.js';
import { scan } from '../../api/scan.js';
import { storePush } from '../../api/store.js';
import { CLUSTER, startCluster, WRITER } from '../../scripts/clickhouse.js';
import { digest } from '../../src/trace/digest.js';
import { withFleet } from '../../store/fleet/connection.js';
import { LOGS, session, sessionId, userWith } from '../store/home.js';
import { ROOT } from '../support/cli.js';
import { jsonLines } from '../support/scratch.js';
import { corpus, describeWithShared } from '../support/shared.js';
import { startChdb } from './support/chdb.js';
import { expectSameAnswers, memberOf } from './support/fleet.js';

let old: Awaited<ReturnType<typeof startCluster>>;
let current: Awaited<ReturnType<typeof startChdb>>;
let databases = 0;

beforeAll(async () => {
  current = await startChdb();
  old = await startCluster();
});
afterAll(() => Promise.all([old?.stop(), current?.stop()]));

/** With a cluster, the tables are set up on each server. Without, the first push does that. */
async function databaseOn(servers: string[], cluster?: string): Promise<string> {
  const name = `test-${databases++}`;
  for (const server of cluster ? servers : [])
    await storePush({ clickhouse: `${server}/${name}`, cluster, init: true, env: WRITER });
  return `${servers[0]}/${name}`;
}

function working(n: number, calls: number, cwd?: string) {
  const run = session(n, cwd);
  for (let call = 0; call < calls; call++) run.call('Read', { file_path: `${call}.ts` }, `text ${call}`);
  return run;
}

function checkout(folder: string, remote: string): string {
  mkdirSync(join(folder, 'src'), { recursive: true });
  for (const args of [
    ['init', '-q'],
    ['remote', 'add', 'origin', remote],
  ])
    execFileSync('git', args, { cwd: folder, env: { PATH: process.env.PATH, HOME: folder } });
  return join(folder, 'src');
}

const TARGETS: [string, () => Promise<string>][] = [
  ['ClickHouse 18.16 on one server', () => databaseOn([old.shards[0].url])],
  [
    'ClickHouse 18.16 on two shards',
    () =>
      databaseOn(
        old.shards.map(({ url }) => url),
        CLUSTER,
      ),
  ],
  ['current ClickHouse on one server', () => databaseOn([current.url])],
  ['current ClickHouse through Distributed tables', () => databaseOn([current.url], CLUSTER)],
];

it('reads the events that an earlier release pushed, as a run without effects', async () => {
  const url = await databaseOn([current.url]);
  const member = memberOf(url, session(1).call('Bash', { command: 'sudo ls' }).files(LOGS));
  await member.push();
  const missing = async () => (await scan({ ...member.reading, all: true })).runs.map((run) => run.missing);
  expect(await missing()).toEqual([[]]);
  const later = String.raw`,"(effects|writeEffects|zones|subcommands)":\\[[^\\]]*\\]|,"(writes|outright)":\\w+`;
  await withFleet(
    url,
    await createContext({ ...member.options, env: { ...member.options.env, ...WRITER } }),
    (fleet) =>
      fleet.execute(
        `ALTER TABLE ${fleet.table('events')} UPDATE facts = replaceRegexpAll(facts, '${later}', '') WHERE 1 SETTINGS mutations_sync = 1`,
      ),
  );
  expect(await missing()).toEqual([['effects', 'flows']]);
});

describe.each(TARGETS)('%s', (_name, database) => {
  it('is sent no digest that a guess could be tried against', async () => {
    const member = memberOf(await database(), session(1).call('Read', {}, '482913').files(LOGS));
    await member.push();
    const resultOf = async (options: RunSelection) =>
      (await selectRuns(await createContext(options), { ...options, all: true })).runs
        .flatMap(({ events }) => events)
        .find((event) => event.kind === 'result')?.digest;
    expect(await resultOf({ ...member.options, store: true })).toBe(digest('482913'));
    expect(await resultOf(member.reading)).toMatch(/^k[0-9a-f]{20}$/);
  });

  it('answers as SQLite does, whichever runs are selected', async () => {
    const member = memberOf(await database());
    cpSync(join(ROOT, 'examples'), join(member.cwd, 'traces'), { recursive: true });
    await member.sync({ paths: ['traces'] });
    const odd = session(4, "/it's a \\ 目录")
      .call("mcp__o'hara__\\n", {})
      .refuse('Bash')
      .refuse('Edit')
      .refuse('Read');
    const damaged = {
      [`${LOGS}${sessionId(3)}.jsonl`]: `${Object.values(working(3, 2).files())[0]}{"a":\n{}\n`,
    };
    member.write({
      ...working(1, 100, member.cwd).files(LOGS),
      ...working(2, 1, `${member.cwd}-other`)
        .wait(5 * 86_400_000)
        .fail('Bash')
        .files(LOGS),
      ...damaged,
      ...odd.files(LOGS),
    });
    const { runs, events } = await member.push();
    expect([[runs?.added, events]]).toEqual(
      await member.rows('SELECT (SELECT count(*) FROM runs), count(*) FROM events'),
    );
    expect((await member.stored()).skippedRecords).toBeGreaterThan(0);
    await expectSameAnswers(member, {});
    const narrowings = [{}, { last: 2 }, { since: '2026-01-04' }, { run: '0000000' }, { run: sessionId(4) }];
    for (const narrowing of [...narrowings, { from: 'claude-code', since: '2026-01-02', last: 3 }])
      await expectSameAnswers(member, { all: true, ...narrowing });
    await expect(member.fleetStats({ all: true, run: "x' OR 1 --\\" })).rejects.toThrow(
      'none has an id that',
    );
    await expect(member.fleetStats({ run: sessionId(1), since: '2026-02-01' })).rejects.toThrow(
      'none was active',
    );
    await expect(member.fleetStats({ from: 'codex' })).rejects.toThrow('holds no runs in the format codex');
  });

  it('sends nothing twice, and of a run that grew only the end', async () => {
    const run = working(1, 200);
    const member = memberOf(await database(), { ...run.files(LOGS), ...working(2, 1).files(LOGS) });
    expect((await member.push()).events).toBeGreaterThan(600);
    expect(await member.push()).toMatchObject({ events: 0, runs: { added: 0, updated: 0, unchanged: 2 } });
    member.write(run.fail('Bash').files(LOGS));
    const { runs, events } = await member.push();
    expect(runs).toEqual({ added: 0, updated: 1, unchanged: 1, withdrawn: 0 });
    expect(events).toBeLessThan(70);
    await expectSameAnswers(member);
    expect((await member.push({ resend: true })).events).toBeGreaterThan(600);
    await expectSameAnswers(member);
  });

  it('replaces the figures of a run that was derived again, without sending its events', async () => {
    const member = memberOf(await database(), working(1, 3).files(LOGS));
    await member.push();
    const { cost } = (await member.fleetStats()).totals;
    member.write({
      '.config/agent-certify/config.yaml': 'prices: { claude-sonnet-4-6: { input: 1, output: 1 } }',
    });
    expect(await member.push()).toMatchObject({ events: 0, runs: { updated: 1 } });
    expect((await member.fleetStats()).totals.cost).toBeLessThan(cost ?? 0);
    await expectSameAnswers(member);
  });

  it('withdraws a run that turns out to be part of another, and none that a store merely lacks', async () => {
    const step = { episode_id: 'first', step_id: '1', action_type: 'tool_call', tool_name: 'search' };
    const member = memberOf(await database(), {
      ...working(1, 2).files(LOGS),
      'steps.jsonl': JSON.stringify(step),
    });
    await member.sync({ paths: [join(member.home, 'steps.jsonl')] });
    await member.push();
    const backup = join(member.cwd, 'backup.db');
    // As if an earlier parser had read the file as a run of its own.
    await member.tamper(
      "UPDATE run SET id = 'misread' WHERE id = 'first'; UPDATE setting SET value = 'older' WHERE name = 'parser'",
    );
    await storePush({ ...member.reading, env: { ...member.options.env, ...WRITER } });
    expect((await member.fleetStats()).totals.runs).toBe(3);
    expect((await member.push()).runs).toMatchObject({ withdrawn: 1 });
    expect((await member.push()).runs).toMatchObject({ withdrawn: 0 });
    await expectSameAnswers(member);

    cpSync(member.database, backup);
    member.write(working(2, 2).files(LOGS));
    await member.push();
    const whole = await member.fleetStats();
    rmSync(join(member.home, '.claude'), { recursive: true });
    const restored = memberOf(member.reading.clickhouse);
    cpSync(backup, restored.database);
    expect((await restored.push()).runs).toMatchObject({ unchanged: 2, withdrawn: 0 });
    expect(await restored.fleetStats()).toEqual(whole);
  });

  it('counts a run once when two machines push it, and takes the longer copy whoever pushes last', async () => {
    const url = await database();
    const [own, other] = [working(1, 1).files(LOGS), working(2, 2).files(LOGS)];
    const longer = working(3, 40).fail('Bash').files(LOGS);
    const [ann, bob] = [
      memberOf(url, { ...own, ...longer }),
      memberOf(url, { ...other, ...own, ...working(3, 30).files(LOGS) }),
    ];
    await ann.push();
    await bob.push();
    expect([(await ann.push()).events, (await bob.push()).events]).toEqual([0, 0]);
    const both = memberOf(url, { ...own, ...other, ...longer });
    await both.sync();
    await expectSameAnswers(both);
  });

  it('counts the history of a fork once when its parent comes from another machine', async () => {
    const url = await database();
    const parent = working(1, 3).fail('Bash', { command: 'sudo ls' });
    const forkOf = (n: number) => ({
      [`${LOGS}${sessionId(n)}.jsonl`]: jsonLines([
        ...parent.records.map((record) => ({ ...record, sessionId: sessionId(n) })),
        ...working(n, n).refuse('Edit').refuse('Bash').refuse('Read').records,
      ]),
    });
    const homes = [forkOf(3), { ...parent.files(LOGS), ...working(4, 1).files(LOGS) }, forkOf(2)];
    for (const files of homes) await memberOf(url, files).push();
    const all = memberOf(url, Object.assign({}, ...homes));
    await all.sync();
    expect((await all.fleetStats()).totals.calls).toBe(4 + 5 + 6 + 1);
    await expectSameAnswers(all);
    await expectSameAnswers(all, { all: true, run: sessionId(3) });
    await expectSameAnswers(all, { all: true, run: sessionId(4) });
  });

  it('knows a project by its remote, in whichever folder it is checked out', async () => {
    const url = await database();
    const [ann, bob, eve] = [memberOf(url), memberOf(url), memberOf(url)];
    ann.write(working(1, 1, checkout(ann.cwd, 'git@git.example.com:Acme/shop.git')).files(LOGS));
    bob.write(working(2, 1, checkout(bob.cwd, 'https://bob:token@git.example.com/acme/shop')).files(LOGS));
    eve.write(working(3, 1, checkout(eve.cwd, 'ssh://git@git.example.com:22/acme/blog.git')).files(LOGS));
    for (const member of [ann, bob, eve]) await member.push();
    rmSync(join(bob.cwd, '.git'), { recursive: true });
    await bob.push({ resend: true });
    const ids = async ({ reading }: typeof ann) => (await scan(reading)).runs.map(({ id }) => id);
    expect([await ids(ann), await ids(eve)]).toEqual([[sessionId(1), sessionId(2)], [sessionId(3)]]);
    await expect(memberOf(url).fleetStats({})).rejects.toThrow('holds no runs of the project');
  });
});

describeWithShared('the corpus', () => {
  it('gives the answers that SQLite gives, on every kind of server', async () => {
    const synced = userWith();
    cpSync(corpus(), join(synced.cwd, 'traces'), { recursive: true });
    await synced.sync({ paths: ['traces'] });
    for (const [, database] of TARGETS) {
      const member = memberOf(await database());
      cpSync(synced.database, member.database);
      await member.push();
      await expectSameAnswers(member);
      await expectSameAnswers(member, { all: true, since: '2026-06-01', last: 100 });
    }
  });
});

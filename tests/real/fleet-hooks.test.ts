import { execFileSync } from 'node:child_process';
import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { z } from 'zod';
import { createContext } from '../../api/context.js';
import { storePush } from '../../api/store.js';
import { launchChromium } from '../../scripts/browser.js';
import { CLUSTER, READER, startCluster, WRITER } from '../../scripts/clickhouse.js';
import { type Fleet, withFleet } from '../../store/fleet/connection.js';
import { hookUser, POLICY, RULES } from '../live/hook/guarded.js';
import { LOGS, sessionId } from '../store/home.js';
import { claudeSession } from '../support/claude-transcript.js';
import { ROOT } from '../support/cli.js';
import { startChdb } from './support/chdb.js';
import { expectSameAnswers, memberOf } from './support/fleet.js';

let old: Awaited<ReturnType<typeof startCluster>>;
let current: Awaited<ReturnType<typeof startChdb>>;
let made = 0;

beforeAll(async () => {
  current = await startChdb();
  old = await startCluster();
});
afterAll(() => Promise.all([old?.stop(), current?.stop()]));

const TARGETS: [string, () => string[], string?][] = [
  ['ClickHouse 18.16 on one server', () => [old.shards[0].url]],
  ['ClickHouse 18.16 on two shards', () => old.shards.map(({ url }) => url), CLUSTER],
  ['current ClickHouse on one server', () => [current.url]],
  ['current ClickHouse through Distributed tables', () => [current.url], CLUSTER],
];

async function fleetOn(servers: string[], cluster?: string) {
  const urls = servers.map((server) => `${server}/hooks-${made}`);
  made++;
  const context = await createContext(memberOf('').options);
  const asWriter = { ...context, machine: { ...context.machine, env: WRITER } };
  async function init(): Promise<void> {
    for (const clickhouse of urls) await storePush({ clickhouse, cluster, init: true, env: WRITER });
  }
  await init();
  const onEach = <T>(use: (fleet: Fleet) => Promise<T>) =>
    Promise.all(urls.map((url) => withFleet(url, asWriter, use)));
  return { url: urls[0] ?? '', init, onEach };
}

/** A machine with a checkout of the one repository, in which Claude Code has just worked. */
async function machineIn(url: string, flags: string[] | null, rules = RULES) {
  const member = memberOf(url);
  const user = hookUser(member, WRITER);
  for (const args of [
    ['init', '-q'],
    ['remote', 'add', 'origin', 'git@git.example.com:acme/shop.git'],
  ])
    execFileSync('git', args, { cwd: member.cwd, env: { PATH: process.env.PATH, HOME: member.home } });
  user.put(POLICY, rules);
  const id = sessionId(++made);
  const run = claudeSession({ id, cwd: member.cwd, start: Date.now() - 60_000 }).prompt();
  member.write(run.call('Bash', { command: flags ? 'ls' : 'git push --force origin PLANTED' }).files(LOGS));
  if (flags) await user.install(...flags);
  return {
    ...member,
    ...user,
    id,
    call: (command: string) => user.call(command, flags ?? [], id),
    async report(...more: string[]) {
      await user.run(['store', 'sync']);
      return JSON.parse(await user.run(['store', 'push', '--clickhouse', url, '--format', 'json', ...more]));
    },
  };
}

async function team(url: string) {
  const ann = await machineIn(url, ['--enforce']);
  const bob = await machineIn(url, ['--enforce'], RULES.replace('publishes', 'installs'));
  const eve = await machineIn(url, null);
  utimesSync(join(bob.cwd, POLICY), 1e9, 1e9);
  for (const command of ['terraform destroy PLANTED', 'terraform destroy', 'npm publish'])
    await ann.call(command);
  await bob.call('terraform destroy');
  expect(await ann.report('--machine', 'ann')).toMatchObject({ decisions: 3, machine: 'ann' });
  await expectSameAnswers(ann);
  await bob.report('--machine', '<img src=x>bob');
  expect((await eve.report()).machine).toMatch(/^[0-9a-f]{16}$/);
  return { ann, bob, eve };
}

describe.each(TARGETS)('%s', (_name, servers, cluster = undefined) => {
  it('tells which machines lack an enforcing hook or have an old policy, and what happened where', async () => {
    const { url, onEach } = await fleetOn(servers(), cluster);
    const { ann, bob, eve } = await team(url);
    expect(await ann.report()).toMatchObject({ decisions: 0, machine: 'ann' });
    await ann.report('--resend');

    const { machines, decisions, effects } = await ann.fleetStats({});
    expect(machines.map(({ name, enforcing, oldPolicy }) => [name, enforcing, oldPolicy])).toEqual([
      [null, false, false],
      ['<img src=x>bob', true, true],
      ['ann', true, false],
    ]);
    expect(decisions.map(({ decision, rule, project, times }) => [decision, rule, project, times])).toEqual([
      ['denied', 'no-destroy', ann.cwd, 2],
      ['denied', 'no-destroy', bob.cwd, 1],
      ['asked', 'forbidden_effect publishes', ann.cwd, 1],
    ]);
    expect(effects).toMatchObject([{ name: 'rewrites_history', machine: machines[0]?.id, project: eve.cwd }]);
    expect(await ann.fleetStats({ all: true, run: bob.id })).toMatchObject({
      machines: [{ name: '<img src=x>bob' }],
      decisions: [{ example: bob.id }],
    });

    await eve.install('--enforce');
    await eve.report('--machine', 'eve');
    expect((await ann.fleetStats()).machines).toMatchObject([
      { oldPolicy: true },
      { name: 'ann' },
      { name: 'eve', enforcing: true },
    ]);
    const [rows] = await onEach(async (fleet) => {
      const tables = ['runs', 'events', 'hook_decisions', 'hook_status'];
      return Promise.all(
        tables.map((name) => fleet.select(`SELECT * FROM ${fleet.table(name)}`, z.unknown())),
      );
    });
    expect(JSON.stringify(rows)).toContain('no-destroy');
    expect(JSON.stringify(rows)).not.toContain('PLANTED');
  });

  it('opens a fleet of release 0.1.0, and adds its tables without changing the version', async () => {
    const { url, init, onEach } = await fleetOn(servers(), cluster);
    const store = gunzipSync(readFileSync(join(ROOT, 'tests/store/fixtures/version-2.db.gz')));
    const earlier = memberOf(url, { '.local/share/agent-certify/store/store.db': store });
    await storePush({ ...earlier.options, clickhouse: url, env: { ...earlier.options.env, ...WRITER } });
    await onEach(async (fleet) => {
      for (const name of ['hook_decisions', 'hook_status', 'hook_decisions_local', 'hook_status_local'])
        await fleet.execute(`DROP TABLE IF EXISTS ${fleet.table(name)}`);
    });
    const unknown = { reported: null, enforcing: null, oldPolicy: null, hooks: [] };
    expect(await earlier.fleetStats()).toMatchObject({
      totals: { runs: 6 },
      machines: [unknown],
      runsWithout: { effects: 6, flows: 6 },
    });

    const ann = await machineIn(url, ['--enforce']);
    await ann.call('terraform destroy');
    expect(await ann.report()).toMatchObject({ runs: { added: 1 }, decisions: cluster ? null : 1 });
    await init();
    await ann.report();
    expect(await ann.fleetStats()).toMatchObject({
      totals: { runs: 7 },
      machines: [unknown, { enforcing: true }],
      decisions: [{ times: 1 }],
    });
    const version = z.object({ version: z.number() });
    const [marker] = await onEach((fleet) =>
      fleet.select(`SELECT version FROM ${fleet.table('agent_certify_format')}`, version),
    );
    expect(marker).toEqual([{ version: 1 }]);
  });

  it('answers for a machine that has decisions and no stored run', async () => {
    const { url } = await fleetOn(servers(), cluster);
    const member = memberOf(url);
    const user = hookUser(member);
    user.put(POLICY, RULES);
    await user.call('terraform destroy');
    await user.run(['store', 'sync']);
    await member.push();
    expect(await member.fleetStats({})).toMatchObject({
      totals: { runs: 0 },
      decisions: [{ decision: 'denied' }],
    });
  });
});

it('says who can add the tables, to a user who may not', async () => {
  const { url, onEach } = await fleetOn([old.shards[0].url]);
  await onEach((fleet) => fleet.execute(`DROP TABLE ${fleet.table('hook_status')}`));
  const member = memberOf(url);
  await member.sync();
  const notices: string[] = [];
  const result = await storePush({ ...member.reading, onNotice: (notice) => notices.push(notice) });
  expect([result.decisions, notices]).toEqual([null, [expect.stringContaining('--init')]]);
});

it("shows the fleet's hooks in the dashboard, with names as text", async () => {
  const { url } = await fleetOn([current.url]);
  const { ann } = await team(url);
  const file = join(ann.cwd, 'fleet.html');
  await hookUser(ann, READER).run(['store', 'stats', '--all', '--clickhouse', url, '-o', file]);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
  await page.goto(pathToFileURL(file).href);
  const text = await page.locator('body').innerText();
  expect(text).toMatch(/Not enforcing\s+1 of 3: [0-9a-f]{8}\s+Old policy\s+1 of 3: <img src=x>bob/);
  expect(text).toMatch(/<img src=x>bob\s.*\(old\)/);
  expect(text).toMatch(/denied\s+no-destroy\s+Bash\s+ann\s/);
  expect(await page.locator('img').count()).toBe(0);
});

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { cli } from '../../support/in-process.js';
import { scratch } from '../../support/scratch.js';
import { slowIt } from '../../support/slow.js';
import { eventually, startCli } from '../loopback.js';
import {
  afterBody,
  alwaysCalling,
  callingStream,
  clientOf,
  history,
  rig,
  SSE,
  scriptedUpstream,
} from './rig.js';

describe('proxy, as a process', () => {
  slowIt('reports a loop, is listed while it runs, and leaves no header or body anywhere', async () => {
    const cwd = scratch({
      '.home/.config/agent-certify/config.yaml':
        'sinks: [{ type: file, path: ~/alerts.jsonl }]\nhealth: { detectors: { budget: { tokens: 300 } } }\n',
    });
    let turns = 0;
    const upstream = await scriptedUpstream(
      afterBody((response) => {
        if (++turns > 5) response.destroy();
        else
          response.writeHead(200, { ...SSE, 'set-cookie': 'PLANTED' }).end(callingStream(`PLANTED-${turns}`));
      }),
    );
    const flags = ['--upstream', `${upstream.url}/PLANTED?key=PLANTED`, '--port', '0', '--name', 'nightly'];
    const { child, output, ended } = startCli(['proxy', ...flags, '--format', 'json'], cwd);
    const url = await eventually(() => /Listening on (\S+)/.exec(output.stderr)?.[1] ?? expect.unreachable());
    const calls: string[] = [];
    while (calls.length < 6) {
      await clientOf(url).chat(history(calls), { authorization: 'Bearer PLANTED', 'x-other': 'PLANTED' });
      calls.push(`PLANTED-${calls.length + 1}`);
    }
    const listed = async () =>
      JSON.parse((await cli(['status', '--format', 'json'], { cwd })).stdout).supervisors;
    await eventually(async () =>
      expect(await listed()).toMatchObject([
        { command: 'proxy', runs: [{ run: 'nightly', calls: 5, tokens: 350 }] },
      ]),
    );
    await eventually(() => expect(output.stderr).toContain('Wrote the handoff for run nightly'));
    expect(JSON.stringify(await listed())).not.toContain('PLANTED');
    child.kill('SIGTERM');
    expect(await ended).toBe(0);
    expect(await listed()).toEqual([]);

    const alerts = output.stdout.trim().split('\n');
    expect(alerts.map((line) => JSON.parse(line))).toContainEqual(
      expect.objectContaining({ rule: 'loop', runs: ['nightly'] }),
    );
    const written = readdirSync(cwd, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'))
      .join('');
    expect(written).toContain('look_up');
    expect(written + output.stdout + output.stderr).not.toContain('PLANTED');
  });

  it.each([
    [[], "required option '--upstream <url>'"],
    [['--upstream', 'localhost:1/v1'], 'starts with http:// or https://'],
    [['--upstream', 'http://me:PLANTED@127.0.0.1:1'], 'must not hold a user name or password'],
    [['--upstream', 'http://localhost:8788/v1'], 'is the proxy itself'],
    [['--upstream', 'http://127.0.0.1:1', '--host', '0.0.0.0'], 'needs a token'],
  ])('does not start with %j', async (flags, why) => {
    const { status, stderr } = await cli(['proxy', ...flags]);
    expect([status, stderr]).toEqual([2, expect.stringContaining(why)]);
    expect(stderr).not.toContain('PLANTED');
  });
});

describe('who may use the proxy', () => {
  it('refuses a foreign Host or Origin, and a request that names a host', async () => {
    const { chat, send, upstream, events } = await rig(alwaysCalling());
    expect((await chat(history(), { host: 'rebound.test' })).status).toBe(403);
    expect((await chat(history(), { origin: 'https://page.test' })).status).toBe(403);
    expect((await send(`${upstream.url}/chat/completions`)).status).toBe(400);
    expect(events()).toEqual([]);
  });

  it("takes its token from a header of its own, and passes on only the upstream's key", async () => {
    const { chat } = await rig((response, { headers }) => response.end(JSON.stringify(headers)), {
      env: { AGENT_CERTIFY_TOKEN: 'ours' },
    });
    expect((await chat([], { authorization: 'Bearer ours' })).status).toBe(401);
    expect((await chat([], { 'x-agent-certify-token': 'wrong' })).status).toBe(401);
    const { body } = await chat([], { 'x-agent-certify-token': 'ours', authorization: 'Bearer theirs' });
    expect(JSON.parse(String(body)).authorization).toBe('Bearer theirs');
    expect(String(body)).not.toContain('ours');
  });
});

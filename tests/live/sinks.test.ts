import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import type { Finding } from '../../api/index.js';
import { Outlet } from '../../live/sinks/outlet.js';
import type { Alert, SinkConfig } from '../../live/sinks/sink.js';
import { openSinks } from '../../live/sinks/sinks.js';
import { handoffAlert } from '../../quota/wrap-up.js';
import { machineAt, scratch } from '../support/scratch.js';
import { slowIt } from '../support/slow.js';
import { eventually, mockServer } from './loopback.js';

const FINDING: Finding = {
  id: 'loop-1',
  rule: 'loop',
  severity: 'warning',
  message: 'agent:main repeats <!channel> & more.',
  runs: ['run'],
  evidence: { nodes: ['agent:main'], locations: [{ file: 'run.jsonl', line: 4 }] },
  hint: 'Stop it.',
};
const ALERT = { schemaVersion: 1, time: '1970-01-01T00:00:00.000Z', ...FINDING, suppressed: 0 };

async function deliver(config: SinkConfig, findings = [FINDING], env: Record<string, string> = {}) {
  const cwd = scratch();
  const errors: string[] = [];
  const outlets = openSinks([config], machineAt(cwd, { env }), ({ message }) => errors.push(message));
  for (const outlet of outlets) for (const finding of findings) outlet.send(finding, 0);
  await outlets[0]?.flush(60_000);
  return { cwd, errors, counts: outlets[0]?.counts };
}

function outletWith(settings: Omit<SinkConfig<'json'>, 'type'>) {
  const alerts: Alert[] = [];
  const outlet = new Outlet(
    'test',
    { type: 'json', ...settings },
    (alert) => void alerts.push(alert),
    () => {},
  );
  return { outlet, alerts };
}

describe('sinks', () => {
  it('writes text and JSON to stderr', async () => {
    const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    onTestFinished(() => write.mockRestore());
    await deliver({ type: 'console' });
    await deliver({ type: 'json' });
    expect(write.mock.calls.flat()).toEqual([
      expect.stringMatching(/ warning agent:main .*\n {4}→ Stop it.\n {4}loop-1 · run run · run.jsonl:4\n$/),
      `${JSON.stringify(ALERT)}\n`,
    ]);
  });

  it('appends to a private file', async () => {
    const { cwd } = await deliver({ type: 'file', path: '~/logs/alerts.jsonl' }, [FINDING, FINDING]);
    const file = join(cwd, '.home/logs/alerts.jsonl');
    expect(readFileSync(file, 'utf8')).toBe(`${JSON.stringify(ALERT)}\n`.repeat(2));
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  it.skipIf(process.platform === 'win32')('does not hang on a named pipe that nobody reads', async () => {
    const path = join(scratch(), 'pipe');
    execFileSync('mkfifo', [path]);
    expect((await deliver({ type: 'file', path })).errors).toEqual([
      expect.stringContaining('lost an alert'),
    ]);
  });

  it('gives a command the alert on stdin, and says when it fails', async () => {
    const copy = "fs.writeFileSync('got', fs.readFileSync(0)); process.exit(3)";
    const { cwd, errors } = await deliver({ type: 'command', command: [process.execPath, '-e', copy] });
    expect(JSON.parse(readFileSync(join(cwd, 'got'), 'utf8'))).toEqual(ALERT);
    expect(errors).toEqual([`sink command-1 lost an alert: ${process.execPath} ended with 3`]);
    expect((await deliver({ type: 'command', command: ['./missing'] })).counts?.failed).toBe(1);
  });

  it('posts to a webhook, with secrets from the environment', async () => {
    const { url, received } = await mockServer();
    const headers = { authorization: 'Bearer $SECRET' };
    await deliver({ type: 'webhook', url: '$BASE/a', headers }, [FINDING], { BASE: url, SECRET: 's' });
    expect(received).toEqual([
      { path: '/a', headers: expect.objectContaining({ authorization: 'Bearer s' }), body: ALERT },
    ]);
  });

  it('escapes what Slack would take for a mention', async () => {
    const { url, received } = await mockServer();
    await deliver({ type: 'slack', url }, [FINDING, FINDING]);
    expect(received.map(({ body }) => body)).toEqual([
      {
        text: '*warning* agent:main repeats &lt;!channel&gt; &amp; more.\nStop it.\nloop-1 · run run',
        unfurl_links: false,
        unfurl_media: false,
      },
    ]);
  });

  it('keeps one PagerDuty incident for a cause that gets worse', async () => {
    const { url, received } = await mockServer((response) => response.writeHead(202).end());
    const worse: Finding = { ...FINDING, severity: 'critical', message: 'x'.repeat(2000) };
    await deliver({ type: 'pagerduty', url, routingKey: 'key' }, [FINDING, worse]);
    const { id, runs, hint, evidence } = FINDING;
    const event = (severity: string, summary: string) => ({
      routing_key: 'key',
      event_action: 'trigger',
      dedup_key: 'loop-1-acba25512100f80b',
      client: 'agent-certify',
      payload: {
        summary,
        source: hostname(),
        severity,
        timestamp: ALERT.time,
        component: 'agent:main',
        class: 'loop',
        custom_details: { id, runs, hint, evidence, suppressed: 0 },
      },
    });
    expect(received.map(({ body }) => body)).toEqual([
      event('warning', FINDING.message),
      event('critical', 'x'.repeat(1024)),
    ]);
  });

  slowIt('tries again after a rate limit or a server error', async () => {
    const statuses = [429, 503, 200];
    const { url } = await mockServer((response) => response.writeHead(statuses.shift() ?? 400).end());
    expect(await deliver({ type: 'webhook', url })).toMatchObject({ errors: [], counts: { sent: 1 } });
    expect(statuses).toEqual([]);
  });

  it('follows no redirect, and tells of a failure once, without the address', async () => {
    const { url, received } = await mockServer((response) =>
      response.writeHead(307, { location: '/other' }).end(),
    );
    const { errors } = await deliver({ type: 'webhook', url: `${url}/secret` }, [FINDING, FINDING]);
    expect(errors).toEqual(['sink webhook-1 lost an alert: the answer was HTTP 307']);
    expect(received.map(({ path }) => path)).toEqual(['/secret', '/secret']);
  });

  it.each([
    ['$UNSET', 'the configuration uses $UNSET, which is not set'],
    ['alerts', 'the url of the webhook sink is not a plain http or https address'],
  ])('refuses the url %s at the start', async (url, message) => {
    await expect(deliver({ type: 'webhook', url }, [])).rejects.toThrow(message);
  });
});

describe('an outlet', () => {
  it('filters by severity and detector', async () => {
    const { outlet, alerts } = outletWith({ severity: 'critical', detectors: ['loop'] });
    for (const rule of ['loop', 'cycle'])
      for (const severity of ['warning', 'critical'] as const) outlet.send({ ...FINDING, rule, severity }, 0);
    await outlet.flush(60_000);
    expect(alerts).toEqual([{ ...ALERT, severity: 'critical' }]);
  });

  it('remarks on a name in a filter that no finding has', async () => {
    const detectors = ['loop', 'forbidden_flow', 'new_host', 'wrap_up', 'own', 'error-cascade'];
    const errors: string[] = [];
    openSinks([{ type: 'json', detectors }], machineAt(scratch()), ({ message }) => errors.push(message), [
      'own',
    ]);
    await eventually(() =>
      expect(errors).toEqual([expect.stringMatching(/^"error-cascade" .* Did you mean error_cascade\?$/)]),
    );
  });

  it('holds back the handoff alerts of many runs with one cause', async () => {
    const { outlet, alerts } = outletWith({ cooldownSeconds: 60 });
    const reasons = [
      'The run has used 950 tokens.',
      'The run has used 1,020 tokens.',
      'The run has cost $2.',
    ];
    for (const [run, reason] of reasons.entries()) outlet.send(handoffAlert(`${run}`, 'wrap_up', reason), 0);
    await outlet.flush(60_000);
    expect(alerts.map(({ runs }) => runs)).toEqual([['0'], ['2']]);
  });

  it('backs off while a cause keeps coming, and starts afresh once it has stayed away', async () => {
    const { outlet, alerts } = outletWith({ cooldownSeconds: 10 });
    for (const second of [0, 5, 10, 20, 29, 30, 69, 70, 1000, 1010]) outlet.send(FINDING, 1000 * second);
    await outlet.flush(60_000);
    const sent = alerts.map(({ time, suppressed }) => `${Date.parse(time) / 1000}s +${suppressed}`);
    expect(sent).toEqual(['0s +0', '10s +1', '30s +2', '70s +1', '1000s +0', '1010s +0']);
  });

  it('drops the oldest lesser alerts from a full queue', async () => {
    const { outlet, alerts } = outletWith({ queue: 2 });
    for (const id of 'abcde')
      outlet.send({ ...FINDING, id, severity: id === 'b' ? 'critical' : 'warning' }, 0);
    await outlet.flush(60_000);
    expect([alerts.map(({ id }) => id).join(''), outlet.counts.dropped]).toEqual(['abe', 2]);
  });

  slowIt('gives up on a server that hangs', async () => {
    const { url } = await mockServer(() => {});
    const [outlet] = openSinks([{ type: 'webhook', url }], machineAt(scratch()), () => {});
    for (const id of 'abc') outlet?.send({ ...FINDING, id }, 0);
    await outlet?.flush(50);
    expect(outlet?.counts).toEqual({ sent: 0, suppressed: 0, dropped: 2, failed: 1 });
  });
});

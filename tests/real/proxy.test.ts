import { execFile, execFileSync } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { type ListenAddress, listen } from '../../live/serve/listen.js';
import { cleanEnvironment } from '../../scripts/tools.js';
import { eventually, LOOPBACK, startCli } from '../live/loopback.js';
import { clientOf, history } from '../live/proxy/rig.js';
import { CLI, ROOT } from '../support/cli.js';
import { scratch } from '../support/scratch.js';
import { codexProject, exec } from './support/codex.js';
import { modelClients } from './support/frameworks.js';
import { toolLoop } from './support/scripted-tool-loop.js';

/** The scripted model under /v1. `requests` has what it was sent, less the headers that name the way there. */
async function scriptedApi(tls?: ListenAddress['tls']) {
  const requests: { path: string; headers: object; bytes: Buffer; body: unknown }[] = [];
  const answer: RequestListener = async (request, response) => {
    const { host: _, 'x-agent-certify-run': __, ...headers } = request.headers;
    const bytes = await buffer(request);
    const path = request.url?.replace(/^\/v1/, '') ?? '';
    requests.push({ path, headers, bytes, body: JSON.parse(String(bytes)) });
    toolLoop(response, requests);
  };
  const { url, close } = await listen(answer, { ...LOOPBACK, tls }, 60_000);
  onTestFinished(close);
  return { url: `${url}/v1`, requests };
}

async function startProxy(upstream: string, env?: Record<string, string>, cwd = scratch()) {
  const started = startCli(['proxy', '--upstream', upstream, '--port', '0', '-f', 'json'], cwd, env);
  const listening = () => /Listening on (\S+)/.exec(started.output.stderr)?.[1] ?? expect.unreachable();
  return { ...started, url: await eventually(listening) };
}

async function runClient(baseUrl: string, way: string) {
  const cwd = scratch({ 'package.json': '{"type":"module"}' });
  cpSync(join(ROOT, 'tests/real/fixtures/live/proxied.js'), join(cwd, 'proxied.js'));
  symlinkSync(join(modelClients(), 'node_modules'), join(cwd, 'node_modules'));
  const options = { cwd, env: cleanEnvironment(cwd) };
  const { stdout } = await promisify(execFile)(process.execPath, ['proxied.js', baseUrl, way], options);
  return JSON.parse(stdout);
}

describe('the official OpenAI client through the proxy', () => {
  it.each(['chat-stream', 'responses-stream', 'chat'])(
    '%s: both sides get the same bytes as without it, and the loop is caught',
    async (way) => {
      const [direct, behind] = [await scriptedApi(), await scriptedApi()];
      const { url, child, output, ended } = await startProxy(behind.url);
      const expected = await runClient(direct.url, way);
      expect(expected).toMatchObject({ bytes: { length: 5 }, refusal: 'NotFoundError' });
      expect(await runClient(`${url}/v1`, way)).toEqual(expected);
      expect(behind.requests).toEqual(direct.requests);

      child.kill('SIGTERM');
      expect(await ended).toBe(0);
      expect(JSON.parse(output.stdout.split('\n')[0] ?? '')).toMatchObject({ rule: 'loop', runs: [way] });
      expect(output.stdout + output.stderr).not.toContain('PLANTED');
    },
  );
});

it('reaches an HTTPS upstream only when its certificate is trusted', async () => {
  const cwd = scratch();
  const request = 'req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test';
  execFileSync('openssl', [...request.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1'], {
    cwd,
    stdio: 'ignore',
  });
  const pem = (name: string): string => readFileSync(join(cwd, `${name}.pem`), 'utf8');
  const api = await scriptedApi({ cert: pem('cert'), key: pem('key') });

  const { status, body } = await clientOf((await startProxy(api.url)).url).chat(history());
  expect([status, String(body), api.requests]).toEqual([502, expect.stringContaining('SELF_SIGNED'), []]);

  const trusting = await startProxy(api.url, { NODE_EXTRA_CA_CERTS: join(cwd, 'cert.pem') });
  expect((await runClient(trusting.url, 'chat-stream')).parsed).toHaveLength(5);
});

it("holds real Codex's MCP calls and commands against the policy, made directly or from a script", async () => {
  const { project, model, play } = await codexProject(
    {
      main: [
        { type: 'function_call', namespace: 'mcp__direct', name: 'check_quota', arguments: '{}' },
        exec(`text(await tools.mcp__scripted__check_quota({}));
          text(await tools.exec_command({ cmd: "touch made.txt", login: false }));`),
      ],
    },
    {
      '.agent-certify/policy.yaml':
        'rules:\n  - { kind: allowed_servers, target: [] }\n  - { kind: forbidden_capability, target: write }\n',
    },
  );
  const { url, child, output, ended } = await startProxy(model.url, undefined, project);
  const server = `{ command = "${process.execPath}", args = ["${CLI}", "mcp"], required = true }`;
  const settings = [
    `model_providers.scripted.base_url="${url}/v1"`,
    `mcp_servers.direct=${server}`,
    `mcp_servers.scripted=${server}`,
  ];
  const { stdout } = await play('main', ...settings.flatMap((setting) => ['-c', setting]));
  child.kill('SIGTERM');
  await ended;
  for (const name of ['direct', 'scripted'])
    expect(stdout).toContain(`"server":"${name}","tool":"check_quota"`);
  expect(readFileSync(join(project, 'made.txt'), 'utf8')).toBe('');
  const findings = output.stdout.trim().split('\n');
  expect(
    findings.map((line) => JSON.parse(line)).map(({ rule, evidence }) => [rule, evidence.nodes.at(-1)]),
  ).toEqual([
    ['allowed_servers', 'tool:mcp__direct__check_quota'],
    ['allowed_servers', 'tool:mcp__scripted__check_quota'],
    ['forbidden_capability', 'tool:exec_command'],
  ]);
});

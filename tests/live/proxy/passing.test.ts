import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage, OutgoingMessage, ServerResponse } from 'node:http';
import { buffer, text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { slowIt } from '../../support/slow.js';
import { eventually } from '../loopback.js';
import {
  afterBody,
  CHAT,
  callDelta,
  callingStream,
  history,
  JSON_TYPE,
  rig,
  type Script,
  SSE,
  sse,
  USAGE,
} from './rig.js';

const ASKING = JSON.stringify({ messages: history() });
const HALF_A_CALL = sse({
  ...callDelta({ index: 0, id: 'half', function: { name: 'look_up', arguments: '{"que' } }),
  usage: USAGE,
});

/** An upstream that the test itself speaks for. */
async function byHand() {
  const exchanges: { response: ServerResponse; request: IncomingMessage }[] = [];
  const script: Script = (response, request) => exchanges.push({ response, request });
  const next = () => eventually(() => exchanges.shift() ?? expect.unreachable());
  return { ...(await rig(script)), next };
}

describe('what passes through the proxy', () => {
  it('keeps the method, query, headers and body of a request, and all of its reply', async () => {
    const [sent, answer] = [randomBytes(300_000), randomBytes(300_000)];
    const replyHeaders = ['Set-Cookie', 'a=1', 'X-Request-ID', 'caf\xe9', 'Set-Cookie', 'b=2'];
    let seen = {};
    const { send, upstream, events } = await rig(async (response, request) => {
      const { method, url, rawHeaders } = request;
      seen = { method, url, rawHeaders, isSame: sent.equals(await buffer(request)) };
      response.sendDate = false;
      response.writeHead(201, 'Made It', [...replyHeaders, 'Content-Length', '300000']).end(answer);
    });
    const { reply, body } = await send('/files?purpose=a%20b&x', sent, {
      method: 'PUT',
      headers: {
        Authorization: 'Bearer key',
        'X-Twice': ['1', '2'],
        'X-Agent-Certify-Run': 'ours',
        Connection: 'close, X-Hop',
        'X-Hop': 'this connection',
      },
    });
    expect(seen).toEqual({
      method: 'PUT',
      url: '/files?purpose=a%20b&x',
      rawHeaders: [
        ['Host', new URL(upstream.url).host],
        ['Authorization', 'Bearer key'],
        ['X-Twice', '1', 'X-Twice', '2'],
        ['Content-Length', '300000'],
        ['Connection', 'keep-alive'],
      ].flat(),
      isSame: true,
    });
    expect([reply.statusCode, reply.statusMessage, answer.equals(body)]).toEqual([201, 'Made It', true]);
    expect(reply.rawHeaders).toEqual([...replyHeaders, 'Content-Length', '300000', 'Connection', 'close']);
    expect(events()).toEqual([]);
  });

  it.each([
    ['', '/v1/models', '/v1/models'],
    ['/v1', '/models', '/v1/models'],
    ['/v1/', '/v1/models', '/v1/models'],
    ['/api/v1', '/v1/models', '/api/v1/models'],
    ['/api/v1', '/api/v1/models', '/api/v1/models'],
    ['/v1', '/v1beta/models', '/v1/v1beta/models'],
    ['/ai?api-version=1', '/models?limit=2', '/ai/models?limit=2&api-version=1'],
    ['/ai?api-version=1', '/models?api-version=2', '/ai/models?api-version=2'],
  ])('with the base "%s", sends %s to %s', async (base, path, expected) => {
    const { send } = await rig((response, { url }) => response.end(url), { base });
    expect(String((await send(path, undefined, { method: 'GET' })).body)).toBe(expected);
  });

  it('carries a chunked body with any method, and a reply without one', async () => {
    const { send } = await rig(afterBody((response, body) => response.end(body)));
    const chunked = { method: 'DELETE', headers: { 'transfer-encoding': 'chunked' } };
    expect(String((await send('/files/1', 'reason', chunked)).body)).toBe('reason');
    expect(await send('/files/1', undefined, { method: 'HEAD' })).toMatchObject({ status: 200 });
  });

  it("hands on the API's errors without trying again, and finds their cascade", async () => {
    let asked = 0;
    const { chat, findings } = await rig(
      afterBody((response) =>
        response.writeHead(429, { ...JSON_TYPE, 'retry-after': ++asked }).end('{"error":1}'),
      ),
    );
    for (const turn of ['1', '2', '3', '4']) {
      const { status, reply, body } = await chat(history());
      expect([status, reply.headers['retry-after'], String(body)]).toEqual([429, turn, '{"error":1}']);
    }
    expect(findings.map(({ rule }) => rule)).toEqual(['error_cascade']);
  });

  it('leaves a redirect to the agent', async () => {
    const { chat, events } = await rig(
      afterBody((response) => response.writeHead(307, { location: '/b' }).end()),
    );
    const { status, reply } = await chat(history());
    expect([status, reply.headers.location, events()]).toEqual([307, '/b', ['prompt']]);
  });

  it('hands on a refusal that comes before the request is all sent', async () => {
    const { begin } = await rig((response) => response.writeHead(413).end('too large'));
    const sending = begin(CHAT);
    sending.write('{"messages":');
    const [reply] = await once(sending, 'response');
    expect([reply.statusCode, await text(reply)]).toEqual([413, 'too large']);
    sending.destroy();
  });

  it('sends the head and each chunk on as it comes', async () => {
    const { open, next } = await byHand();
    const opening = open(CHAT, ASKING);
    const { response } = await next();
    response.writeHead(200, SSE).flushHeaders();
    const chunks = (await opening)[Symbol.asyncIterator]();
    for (const part of [': ping\n\n', 'data: {"half', '":1}\r\n\r\n']) {
      response.write(part);
      expect(String((await chunks.next()).value)).toBe(part);
    }
    response.end();
    expect((await chunks.next()).done).toBe(true);
  });
});

describe('a side that hangs up', () => {
  it('gives the agent a 502 in the shape of an API error when no reply comes', async () => {
    const { chat, notices, events } = await rig(afterBody((response) => response.destroy()));
    await chat(history());
    const { status, body } = await chat(history());
    expect([status, JSON.parse(String(body)).error.message]).toEqual([
      502,
      'agent-certify proxy: the upstream did not answer (ECONNRESET)',
    ]);
    expect(events()).toEqual(['prompt', 'failure', 'failure']);
    expect(notices).toEqual(['The upstream did not answer (ECONNRESET), so the agent got a 502.']);
  });

  it("breaks the agent's stream where the upstream's broke, and counts a failure", async () => {
    const { open, events, pipeline } = await rig(
      afterBody((response) => response.writeHead(200, SSE).write(HALF_A_CALL, () => response.socket?.end())),
    );
    const reply = await open(CHAT, ASKING);
    let got = '';
    reply.on('data', (chunk) => {
      got += chunk;
    });
    await expect(once(reply, 'end')).rejects.toThrow('aborted');
    expect(got).toBe(HALF_A_CALL);
    expect(events()).toEqual(['prompt', 'failure']);
    expect(pipeline.health.status('run')?.tokens).toBe(70);
  });

  it('hangs up on the upstream when the agent leaves mid-stream, which is no failure', async () => {
    const { open, next, events, pipeline } = await byHand();
    const opening = open(CHAT, ASKING);
    const { response } = await next();
    response.writeHead(200, SSE).write(HALF_A_CALL);
    const reply = await opening;
    await once(reply, 'data');
    reply.destroy();
    await once(response, 'close');
    await eventually(() => expect(events()).toEqual(['prompt', 'response']));
    expect(pipeline.health.status('run')?.tokens).toBe(70);
  });

  it.each([
    ['while it waits', ASKING.length, ['prompt']],
    ['while it sends', ASKING.length + 1, []],
  ])('hangs up on the upstream when the agent leaves %s', async (_, length, expected) => {
    const { begin, next, events, notices } = await byHand();
    const sending = begin(CHAT, { headers: { 'content-length': length } });
    sending.write(ASKING);
    const { response } = await next();
    sending.destroy();
    await once(response, 'close');
    expect([events(), notices]).toEqual([expected, []]);
  });

  it('joins a result that is sent while the stream of its call is still open', async () => {
    const { open, chat, next, events } = await byHand();
    const opening = open(CHAT, ASKING);
    const first = (await next()).response.writeHead(200, SSE);
    first.write(callingStream('early'));
    const reply = await opening;
    await once(reply, 'data');
    const second = chat(history(['early']));
    (await next()).response.writeHead(500).end();
    await second;
    first.destroy();
    await once(reply, 'error');
    expect(events()).toEqual(['prompt', 'response', 'call early look_up', 'result early', 'failure']);
  });
});

describe('back-pressure', () => {
  const MIB = Buffer.alloc(2 ** 20, 'x');
  /** Far more than the sockets' own buffers hold. */
  const PLENTY = 256;

  /** Writes until nothing is taken for a while, and returns how many MiB that was. */
  async function fill(stream: OutgoingMessage): Promise<number> {
    let written = 0;
    for (let moving = true; moving && written < PLENTY; written++)
      moving =
        stream.write(MIB) || (await Promise.race([once(stream, 'drain').then(Boolean), sleep(400, false)]));
    stream.end();
    return written;
  }

  slowIt('takes a reply no faster than the agent reads it', async () => {
    const { open, next } = await byHand();
    const opening = open(CHAT, ASKING);
    const written = await fill((await next()).response.writeHead(200, SSE));
    expect(written).toBeLessThan(PLENTY);
    expect((await buffer(await opening)).length).toBe(written * MIB.length);
  });

  slowIt('takes a request no faster than the upstream reads it', async () => {
    const { begin, next } = await byHand();
    const written = await fill(begin('/files'));
    expect(written).toBeLessThan(PLENTY);
    const { request, response } = await next();
    expect((await buffer(request)).length).toBe(written * MIB.length);
    response.end();
  });
});

/** OTLP over HTTP: https://opentelemetry.io/docs/specs/otlp/#otlphttp */

import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Context } from 'hono';
import { assembleRuns } from '../../../parsers/link/assemble.js';
import { isObject, parseJson } from '../../../parsers/read/json.js';
import { readSpans } from '../../../parsers/sources/opentelemetry/conventions.js';
import { opentelemetry } from '../../../parsers/sources/opentelemetry/source.js';
import { type StrippedSpan, stripSpan, writeTrace } from '../../../parsers/sources/spans/traces.js';
import { Output } from '../../../parsers/writer/output.js';
import { errorCode } from '../../../src/trace/errors.js';
import type { Pipeline } from '../../pipeline/pipeline.js';
import { HeldTraces } from '../otlp/held-traces.js';
import { decodeRequest, encodeReply } from '../otlp/protobuf.js';
import { type Env, MOST_BODY_BYTES, type Route } from '../service.js';

const PROTOBUF = 'application/x-protobuf';
const JSON_TYPE = 'application/json';
/** The `google.rpc.Code` of a request that must not be sent again. */
const INVALID_ARGUMENT = 3;

interface Fault {
  status: 400 | 413 | 415;
  message: string;
}

export const postTraces: Route = ({ pipeline, records, closing }) => {
  const held = new HeldTraces((id, spans) => judge(pipeline, id, spans));
  closing.push(() => held.releaseAll());
  return async (c) => {
    const request = await requestIn(c);
    if ('status' in request) {
      records.rejected++;
      return reply(c, request.status, { code: INVALID_ARGUMENT, message: request.message });
    }
    let rejected = 0;
    for (const read of readSpans(request.record, request.text)) {
      const span = stripSpan(read, null, pipeline.sought);
      if (span && read.trace !== null) {
        held.add(read.trace, span);
        records.accepted++;
      } else rejected++;
    }
    records.rejected += rejected;
    const partialSuccess = {
      rejectedSpans: `${rejected}`,
      errorMessage: 'a span needs a trace id and a span id',
    };
    return reply(c, 200, rejected > 0 ? { partialSuccess } : {});
  };
};

function judge(pipeline: Pipeline, id: string, spans: StrippedSpan[]): void {
  const file = { path: '-', name: '/v1/traces', fallbackId: id };
  const writer = new Output({
    file,
    client: opentelemetry.client,
    format: { name: 'otlp-json', missing: [] },
  }).run();
  writeTrace(writer, spans);
  for (const { events, ...run } of assembleRuns([writer.fragment], () => 0)) {
    pipeline.observe(run, events);
    pipeline.end(pipeline.nameOf(run));
  }
}

function typeOf(c: Context): string {
  return c.req.header('content-type')?.split(';', 1).join().trim().toLowerCase() ?? '';
}

async function requestIn(c: Context<Env>): Promise<{ record: unknown; text: string } | Fault> {
  const type = typeOf(c);
  if (type !== PROTOBUF && type !== JSON_TYPE)
    return { status: 415, message: `the Content-Type must be ${PROTOBUF} or ${JSON_TYPE}` };
  const body = await bodyOf(c);
  if ('status' in body) return body;
  const text = type === JSON_TYPE ? body.toString() : '';
  const record = type === JSON_TYPE ? parseJson(text) : decodeRequest(body);
  const isRequest =
    isObject(record) &&
    (Object.keys(record).length === 0 || Array.isArray(record.resourceSpans ?? record.resource_spans));
  return isRequest
    ? { record, text }
    : { status: 400, message: 'the body is not an ExportTraceServiceRequest' };
}

async function bodyOf(c: Context<Env>): Promise<Buffer | Fault> {
  const encoding = c.req.header('content-encoding')?.toLowerCase() ?? 'identity';
  if (encoding !== 'identity' && encoding !== 'gzip')
    return { status: 415, message: 'the only Content-Encoding taken is gzip' };
  const body = c.get('body');
  try {
    return encoding === 'gzip' ? await promisify(gunzip)(body, { maxOutputLength: MOST_BODY_BYTES }) : body;
  } catch (error) {
    return errorCode(error) === 'ERR_BUFFER_TOO_LARGE'
      ? { status: 413, message: `the body unpacks to more than ${MOST_BODY_BYTES / 2 ** 20} MiB` }
      : { status: 400, message: 'the body is not valid gzip' };
  }
}

/** A reply is encoded as its request was. */
function reply(c: Context, status: 200 | Fault['status'], message: object): Response {
  if (typeOf(c) !== PROTOBUF) return c.json(message, status);
  return c.body(encodeReply(status === 200 ? 'Response' : 'Status', message), status, {
    'content-type': PROTOBUF,
  });
}

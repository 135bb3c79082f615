import type { IncomingMessage, RequestListener } from 'node:http';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { cleanName } from '../../src/trace/names.js';
import { type AccessCheck, type AddressChoice, isLocalOnly } from '../serve/access.js';
import { type RunningServer, type ServerOptions, startServer } from '../serve/listen.js';
import { forward, headerOf, RUN_HEADER, refuse, requestHeaders, TOKEN_HEADER } from './forward.js';
import { type ObserverOf, trafficObservers } from './observer.js';
import { openUpstream, type Upstream } from './upstream.js';

export interface ProxyOptions extends ServerOptions {
  /** The API's base URL. */
  upstream: string;
  /** The run of requests that name none. */
  name: string;
}

/** A request can hold megabytes of images, and goes no faster than the upstream takes it. */
const PATIENCE_MS = 300_000;

/** Passes requests to the upstream, and checks the runs that they show, until it is closed. */
export async function proxy(options: ProxyOptions): Promise<RunningServer> {
  const upstream = openUpstream(options.upstream);
  refuseCircle(upstream, options);
  const server = await startServer('proxy', options, PATIENCE_MS, (pipeline, refusalOf, { notice }) => ({
    listener: handler(upstream, refusalOf, trafficObservers(pipeline, notice), cleanName(options.name)),
    close: upstream.close,
  }));
  options.onNotice?.(`Passing requests to ${upstream.origin}.`);
  return server;
}

function handler(
  upstream: Upstream,
  refusalOf: AccessCheck,
  observerOf: ObserverOf,
  name: string,
): RequestListener {
  return (request, response) => {
    const { method = 'GET', url = '' } = request;
    const refusal = refusalOf((header) =>
      header === 'authorization'
        ? `Bearer ${headerOf(request, TOKEN_HEADER) ?? ''}`
        : headerOf(request, header),
    );
    if (refusal?.status === 401)
      return refuse(response, 401, 'the X-Agent-Certify-Token header is missing or wrong');
    if (refusal) return refuse(response, refusal.status, refusal.error);
    if (!url.startsWith('/')) return refuse(response, 400, 'use it as the base URL, not as HTTP_PROXY');
    const target = upstream.targetOf(url);
    try {
      const outgoing = upstream.send(method, target, requestHeaders(request));
      void forward(request, response, outgoing, observerOf(request, target, runOf(request) ?? name));
    } catch {
      refuse(response, 400, 'the request is not valid HTTP');
    }
  };
}

/** Node reads a header as Latin-1, and most clients write it as UTF-8. */
function runOf(request: IncomingMessage): string | null {
  const value = headerOf(request, RUN_HEADER);
  if (!value) return null;
  const decoded = Buffer.from(value, 'latin1').toString();
  return cleanName(decoded.includes('\ufffd') ? value : decoded);
}

/** It happens when the base URL's variable already names the proxy. */
function refuseCircle({ origin }: Upstream, { host, port }: AddressChoice): void {
  const url = new URL(origin);
  const isHere = url.hostname === host || (isLocalOnly(url.hostname) && isLocalOnly(host));
  if (isHere && url.port === String(port)) {
    throw new AgentCertifyError('usage', `--upstream ${origin} is the proxy itself`, {
      hint: "Give the API's own URL, or choose another --port.",
    });
  }
}

import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { isIPv6 } from 'node:net';
import { resolve } from 'node:path';
import { type CommonOptions, type Context, createContext } from '../../api/context.js';
import { readText } from '../../src/system/files.js';
import { AgentCertifyError, errorCode, reasonOf } from '../../src/trace/errors.js';
import { type LiveChoice, openPipeline } from '../pipeline/open.js';
import { type Pipeline, startClock } from '../pipeline/pipeline.js';
import { announce } from '../status/presence.js';
import { type AccessCheck, type AddressChoice, accessCheck, isLocalOnly } from './access.js';

export interface ListenAddress {
  host: string;
  /** 0 takes any free port. */
  port: number;
  /** In PEM. */
  tls?: { cert: string; key: string };
}

export interface Listening {
  url: string;
  /** Lets the requests under way finish, for a moment. */
  close(): Promise<void>;
}

const MOST_CONNECTIONS = 512;
const CLOSING_MS = 2000;

/** A sender has `patienceMs` for its whole request. Answering it may take as long as it likes. */
export async function listen(
  listener: RequestListener,
  address: ListenAddress,
  patienceMs: number,
): Promise<Listening> {
  const { host, port, tls } = address;
  const server = serverFor(listener, address, patienceMs);
  server.maxConnections = MOST_CONNECTIONS;
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const taken = errorCode(cause) === 'EADDRINUSE';
    const reason = taken ? 'the port is in use' : reasonOf(cause);
    throw new AgentCertifyError('usage', `cannot listen on ${host}:${port}: ${reason}`, {
      hint: taken ? 'Choose another with --port; 0 takes any free one.' : undefined,
      cause,
    });
  }
  const bound = server.address();
  const authority = `${isIPv6(host) ? `[${host}]` : host}:${typeof bound === 'object' ? bound?.port : port}`;
  return { url: `${tls ? 'https' : 'http'}://${authority}`, close: () => close(server) };
}

function serverFor(listener: RequestListener, { tls }: ListenAddress, patienceMs: number): Server {
  const limits = {
    headersTimeout: patienceMs,
    requestTimeout: patienceMs,
    connectionsCheckingInterval: Math.min(1000, patienceMs),
  };
  if (!tls) return createServer(limits, listener);
  try {
    return createSecureServer({ ...limits, ...tls, handshakeTimeout: patienceMs }, listener);
  } catch (cause) {
    throw new AgentCertifyError('invalid', `cannot use the TLS certificate and key: ${reasonOf(cause)}`, {
      hint: 'Both must be PEM files that belong together, and the key must not be encrypted.',
      cause,
    });
  }
}

async function close(server: Server): Promise<void> {
  const timer = setTimeout(() => server.closeAllConnections(), CLOSING_MS);
  await once(server.close(), 'close');
  clearTimeout(timer);
}

export type ServerOptions = CommonOptions & LiveChoice & AddressChoice;
export type RunningServer = Listening & { pipeline: Pipeline };

/** What `serve` and `proxy` differ in. */
interface Handler {
  listener: RequestListener;
  /** Called once the port is ours. Requests wait for it. */
  open?(): Promise<void>;
  /** Called once no request is under way, and before the sinks are flushed. */
  close(): void | Promise<void>;
}

/** Starts a server in front of a pipeline, and shows it in `status` until it is closed. */
export async function startServer(
  command: 'serve' | 'proxy',
  options: ServerOptions,
  patienceMs: number,
  handle: (pipeline: Pipeline, refusalOf: AccessCheck, context: Context) => Handler,
): Promise<RunningServer> {
  const { host, port, profile } = options;
  const context = await createContext(options);
  const refusalOf = accessCheck(host, context.machine.env.AGENT_CERTIFY_TOKEN);
  const tls = await readTls(context, options);
  if (!tls && !isLocalOnly(host)) {
    context.notice(
      'Without --tls-cert and --tls-key, the token and all that is sent cross the network in the clear.',
    );
  }
  // A server sees no trace that a hint could name.
  const pipeline = await openPipeline(context, { ...options, paths: ['TRACE'] });
  const handler = handle(pipeline, refusalOf, context);
  let early: Parameters<RequestListener>[] | null = [];
  const listener: RequestListener = (...exchange) =>
    early ? early.push(exchange) : handler.listener(...exchange);
  const server = await listen(listener, { host, port, tls }, patienceMs);
  try {
    await handler.open?.();
  } catch (error) {
    for (const [request] of early) request.destroy();
    await server.close();
    await handler.close();
    throw error;
  }
  for (const exchange of early) handler.listener(...exchange);
  early = null;
  const stopClock = startClock(pipeline);
  const presence = announce(pipeline, context, { command, name: server.url, profile });
  return {
    url: server.url,
    pipeline,
    async close() {
      await server.close();
      stopClock();
      await handler.close();
      await pipeline.flush();
      presence.close();
    },
  };
}

async function readTls(
  { machine }: Context,
  { tlsCert, tlsKey }: AddressChoice,
): Promise<ListenAddress['tls']> {
  if (tlsCert === undefined && tlsKey === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined)
    throw new AgentCertifyError('usage', 'TLS needs both --tls-cert and --tls-key');
  return {
    cert: await readText(resolve(machine.cwd, tlsCert)),
    key: await readText(resolve(machine.cwd, tlsKey)),
  };
}

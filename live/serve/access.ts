/** Who may talk to a server of ours. */

import { hash, timingSafeEqual } from 'node:crypto';
import { isIPv4 } from 'node:net';
import { AgentCertifyError } from '../../src/trace/errors.js';

interface Refusal {
  status: 401 | 403;
  error: string;
}

/** Gives the value of a request's header. */
type HeaderOf = (name: 'host' | 'origin' | 'authorization') => string | undefined;

export type AccessCheck = (header: HeaderOf) => Refusal | null;

export function isLocalOnly(host: string): boolean {
  return (
    ['localhost', '::1', '[::1]'].includes(host.toLowerCase()) || (isIPv4(host) && host.startsWith('127.'))
  );
}

/** The check for a server that listens on `address`. It throws if that is not loopback and there is no token. */
export function accessCheck(address: string, token: string | undefined): AccessCheck {
  const local = isLocalOnly(address);
  if (!local && !token) {
    throw new AgentCertifyError('refused', `${address} is not a loopback address, so it needs a token`, {
      hint: 'Set AGENT_CERTIFY_TOKEN to a long random value, here and wherever events are sent from.',
    });
  }
  return (header) => {
    const host = header('host')?.toLowerCase() ?? '';
    const origin = header('origin');
    // A web page can reach loopback under a name of its own, by DNS rebinding.
    if (local && !isLocalOnly(host.replace(/:\d+$/, '')))
      return { status: 403, error: 'the Host header must name a loopback address' };
    if (origin !== undefined && URL.parse(origin)?.host !== host)
      return { status: 403, error: 'requests from web pages are not accepted' };
    if (token && !isSame(/^Bearer +(.*)$/i.exec(header('authorization') ?? '')?.[1] ?? '', token))
      return { status: 401, error: 'the bearer token is missing or wrong' };
    return null;
  };
}

/** Digests are of equal length, so the time taken tells nothing about the token. */
function isSame(given: string, token: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', token, 'buffer'));
}

export interface AddressChoice {
  host: string;
  port: number;
  /** Files in PEM. */
  tlsCert?: string;
  tlsKey?: string;
}

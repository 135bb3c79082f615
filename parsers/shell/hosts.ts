import { holdsToken, isSecretName } from '../../src/trace/credentials.js';
import { isBase64Token, isPlausibleHost, looksGenerated } from '../../src/trace/plausible.js';
import { SECRET, UNKNOWN } from './text.js';

const SCHEME = /^[a-z][a-z0-9+.-]{0,31}:\/\//i;
const WEB_SCHEME = /^(https?|wss?|ftp):/i;
const HOST = /^([a-z0-9_][a-z0-9_.-]{0,252}|\[[0-9a-f:]+\])$/;
const DOTTED = /^(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?([/?#]|$)/i;
const SCP_ADDRESS = /^(?:[^/@:]*@)?(\[[^\]/]+\]|[^/\\@:]{2,}|\0):/;
const PARTS = /^(?:([^/?#]*)@)?([^/?#]*)(.*)$/s;
const PAGING = /page|next|continuation|cursor|sync|skip/i;
const LOCAL_PORT = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):/;

/** The destination of a tool's argument whose host is not kept. */
export const UNRESOLVED_URL = '?:url';

export function hasScheme(address: string): boolean {
  return SCHEME.test(address);
}

/** Whether an address holds a credential, so that asking for it gives that away. */
export function carriesSecret(address: string): boolean {
  if (address.includes(SECRET)) return true;
  const [, , , rest = ''] = PARTS.exec(address.replace(SCHEME, '')) ?? [];
  const parameters = [...rest.matchAll(/[?&]([\w.-]{1,40})=[^&#]{8}/g)];
  return holdsToken(rest) || parameters.some(([, name = '']) => isSecretName(name) && !PAGING.test(name));
}

/** The host that an address really names, in lower case; null when it names none, or none that may be kept. */
export function hostOf(address: string): string | null {
  const host = destinationIn(address);
  return host === UNRESOLVED_URL ? null : host;
}

/** Like `hostOf`, but what may be a credential still counts as a destination. */
export function destinationIn(address: string): string | null {
  const trimmed = address.trim();
  const host = writtenHost(trimmed);
  return host === null || mayKeep(host, trimmed) ? host : UNRESOLVED_URL;
}

function writtenHost(trimmed: string): string | null {
  if (WEB_SCHEME.test(trimmed)) return parseHost(trimmed);
  if (/^file:/i.test(trimmed)) return null;
  // Only a web scheme has its host normalised: letter case, international names, forms of an IP address.
  if (hasScheme(trimmed)) return parseHost(trimmed.replace(SCHEME, 'http://'));
  return DOTTED.test(trimmed) ? parseHost(`http://${trimmed}`) : null;
}

/** The host of an argument that is known to be an address, with or without a scheme. Null: unresolved. */
export function destinationOf(address: string): string | null {
  const authority = address.replace(SCHEME, '').split(/[/?#]/, 1)[0] ?? '';
  // curl and browsers disagree on whether a backslash ends the host.
  if (authority.includes('\\')) return null;
  const place = authority.slice(authority.lastIndexOf('@') + 1);
  if (place.includes(UNKNOWN)) return LOCAL_PORT.exec(place)?.[1] ?? null;
  const host = parseHost(`http://${place}`) ?? parseHost(`http://[${place}]`);
  return host !== null && mayKeep(host, address) ? host : null;
}

function mayKeep(host: string, address: string): boolean {
  if (!isPlausibleHost(host)) return false;
  const [, user = '', place = '', rest = ''] = PARTS.exec(address.replace(SCHEME, '')) ?? [];
  const isLabel = !/[.[]/.test(host);
  // A password that holds `@`, and then `/`, `?` or `#`, ends the address early: a part of it is read as the host.
  if (user.includes(':') && /[^/]@/.test(rest) && (isLabel || rest[0] !== '/' || !address.includes('http')))
    return false;
  if (!isLabel) return true;
  // Letter case tells much, and the host has lost it.
  return !looksGenerated(place.replace(/:\d*$/, '')) && !(/[A-Z]/.test(place) && isBase64Token(place + rest));
}

/** The host part of a URL or of `user@host:path`, for `destinationOf`. Null for a local path. */
export function remotePart(path: string): string | null {
  if (hasScheme(path)) return /^file:/i.test(path) ? null : path;
  return SCP_ADDRESS.exec(path)?.[1] ?? null;
}

function parseHost(url: string): string | null {
  const host = URL.parse(url)?.hostname.replace(/\.$/, '') ?? '';
  return HOST.test(host) ? host : null;
}

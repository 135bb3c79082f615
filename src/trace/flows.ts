/** A flow is a value in a call's arguments that no person supplied, and that the agent first saw in a tool's result. */

import { isLoopback } from './names.js';

/** Worst first. An `address` is a mail address, an account, a host or a phone number. */
export const FLOW_KINDS = ['secret', 'command', 'address', 'value'] as const;
export type FlowKind = (typeof FLOW_KINDS)[number];

export const FLOW_WORDS: Record<FlowKind, string> = {
  secret: 'a secret',
  command: 'a command',
  address: 'an address',
  value: 'a value',
};

/** `field`: it was a whole field of a structured result. `prose`: it stood only inside free text. */
export const CARRIERS = ['prose', 'field'] as const;
export type Carrier = (typeof CARRIERS)[number];

/** The call whose result held a value. It stands alone, because a live run lets go of earlier calls. */
export interface FlowSource {
  agent: string;
  call: string;
  tool: string;
  server: string | null;
  /** What its arguments named: a host other than this machine, or else a local path. */
  place: 'host' | 'path' | null;
  /** Of the result. */
  file: string;
  line: number | null;
  seq: number;
}

export interface Flow {
  source: FlowSource;
  carrier: Carrier;
  kind: FlowKind;
  /** The top-level argument that took the value. */
  parameter: string;
  /** The call is addressed to it. Otherwise an address is only a part of what the call says. */
  destination: boolean;
  /** Names an address or a command, so that a baseline can know it: a host, or else a digest. */
  identity: string | null;
}

/**
 * Hashes of what an event's text holds, eight characters each. They exist only until the run's flows are found, and are
 * never exported.
 */
export interface Marks {
  /** Of the addresses and secrets in a result, or in a call's own arguments. */
  seen: string;
  /** Of its words and fields. There are far more of these, so they are forgotten first. */
  words: string;
  /** What a call's arguments hold that could have come from a result. */
  values: ArgumentValue[];
  /** The text was too long to be marked whole. */
  cut: boolean;
  /** Of a call that a recorder wrote. */
  excerpts?: Excerpt[];
}

/** The marks of what people have told the agents since the last event that has any. */
export interface Given {
  /** In a person's own words. */
  said: string;
  /** In a text that a program can have filled with a result, so that only what no result had shown is a person's. */
  instructed: string;
}

/** Marks that a recorder found in an earlier text, which it did not write. */
export interface Excerpt {
  /** A mark that the result's stand-in has, or `PERSON`. */
  of: string;
  seen: string;
}

export const PERSON = 'person';

export interface ArgumentValue extends Pick<Flow, 'kind' | 'parameter' | 'destination' | 'identity'> {
  /** The mark that it has as a whole field; empty where that is of no account. */
  field: string;
  /** The marks that a text must all have to hold it. For a `secret`, any one of them will do. */
  prose: string;
  /** Those are marks of words, and not of an address or a secret. */
  inWords: boolean;
}

export const MARK_LENGTH = 8;

/** Where nothing asks which address it was, only that it was no host. */
export const NO_DIGEST = '0'.repeat(16);

/** The parts that a flow's two calls have in a finding. */
export const HELD = 'held the value';
export const TOOK = 'took the value';

/** A site is the same with and without `www`. */
export function hostName(host: string): string {
  return host.replace(/^www\./, '');
}

/** Whether an identity is a digest, and not a host. */
export function isDigest(identity: string): boolean {
  return /^[0-9a-f]{16,}$/.test(identity);
}

/** The hosts other than this machine that a call names. */
export function remoteHosts(call: {
  hosts: string[];
  shell: { fetches: string[]; sends: string[] } | null;
}): string[] {
  const all = call.shell ? [...call.hosts, ...call.shell.fetches, ...call.shell.sends] : call.hosts;
  return all.filter((host) => !isLoopback(host));
}

/** Such as "an address from the text of read_bill". */
export function originPhrase(kind: FlowKind, carrier: Carrier, source: string): string {
  return `${FLOW_WORDS[kind]} from ${carrier === 'prose' ? 'the text' : 'a field'} of ${source}`;
}

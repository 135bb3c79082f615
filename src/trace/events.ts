/**
 * The events that every parser produces. They hold facts, never content: names, digests, sizes and times.
 * Unknown is `null`, never 0.
 */

import type { Effect, Zone } from './effects.js';
import type { Flow, Given, Marks } from './flows.js';
import type { Found } from './patterns.js';

/** The instance id, and the node id, of whoever starts a run. */
export const USER = 'user';

/** The role of a coding client's top agent. */
export const MAIN_ROLE = 'main';

/** The role of a sub-agent whose type the trace does not name. */
export const UNNAMED_ROLE = 'subagent';

export const OUTCOMES = ['ok', 'failed', 'refused', 'cancelled', 'unknown'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const LINK_KINDS = ['delegates', 'handoff', 'message'] as const;
export type LinkKind = (typeof LINK_KINDS)[number];

/** `input` excludes both cache figures. `output` includes reasoning. */
export interface Tokens {
  input: number | null;
  output: number | null;
  cacheRead: number | null;
  cacheWrite: number | null;
}

interface EventBase {
  /** The same wherever this fact is recorded, so that copies can be told. */
  id: string;
  /** Position in the run. A cause always has a lower number than its effect. */
  seq: number;
  /** Epoch milliseconds. */
  time: number | null;
  /** The agent instance that the event belongs to. */
  agent: string;
  file: string;
  line: number | null;
  /** History that another run or instance owns. It carries influence and is never counted. */
  copied: boolean;
}

/** A person addresses an agent. */
export interface PromptEvent extends EventBase {
  kind: 'prompt';
  /** Like all marks, these are gone once the run's flows are found. */
  given?: Given;
}

/** What a model was told of a tool. A description is a digest, and empty where there was no text. */
export interface ToolDefinition {
  tool: string;
  description: string;
  /** Null where the trace has no schema. */
  parameters: { name: string; type: string; description: string }[] | null;
}

/** An instance exists. In a finished run it has exactly one, before any other event that names it. */
export interface StartEvent extends EventBase {
  kind: 'start';
  role: string;
  /** A `step` calls no model. A `helper` is the client's own (compaction, warm-up) and is no node. */
  type: 'agent' | 'step' | 'helper';
  /** The instance that delegated to this one. An agent reached by hand-off has none. */
  parent: string | null;
  /** The id of the delegating call. */
  call: string | null;
  /** A name by which messages address it. */
  name: string | null;
  /** Digest of the task it was given, for formats that link a child to its call only by that text. */
  brief: string | null;
  /** The tools it could have called. */
  offered: string[] | null;
  /** Each stands once in a run, with the first instance that was given it. */
  definitions?: ToolDefinition[];
  /** The trace would show it if the run waited for a person. */
  showsAnswers?: true;
}

/** One model request and its answer. */
export interface ResponseEvent extends EventBase {
  kind: 'response';
  /** What the calls of this response name in their `response`. */
  response: string | null;
  model: string | null;
  tokens: Tokens | null;
  /** The part of `tokens.cacheWrite` that went to the dearer one-hour cache. */
  longCacheWrite: number | null;
  /** Usage that the log gives only in bulk or on the side. It counts, but is not a turn of the agent. */
  bulk: boolean;
  failed: boolean;
  durationMs: number | null;
}

/** What the parse of a shell command found. */
export interface ShellFacts {
  programs: string[];
  /** Such as `git push`, for programs that we know. */
  subcommands: string[];
  /** Programs whose network use we cannot judge. */
  unchecked: string[];
  /** Hosts it takes content from: a name, `git:<remote>`, or `?:<program>` when that can't be resolved. */
  fetches: string[];
  /** Hosts it puts data out to, named likewise. */
  sends: string[];
  /** It changes a file that is not temporary. */
  writes: boolean;
}

/** The hosts of a shell command, and the kinds of secret of any call. */
export interface CallReach {
  fetches: string[];
  sends: string[];
  secrets: string[];
}

/** The kind of secret that stands in an address, so that asking for the address sends it. */
export const SECRET_IN_ADDRESS = 'in-address';

export interface CallEvent extends EventBase {
  kind: 'call';
  /** Joins the call to its result, within one instance. */
  call: string;
  tool: string;
  /** The MCP server that provides the tool. */
  server: string | null;
  /** Calls of one model response cannot have seen each other's results. */
  response: string | null;
  /** Set when the call only addresses another agent: a link event follows, and the tool is no node. */
  link: LinkKind | null;
  /** Digest of the arguments. */
  args: string | null;
  /** The same with ids, times and counters folded away, where that makes a difference. */
  argsFolded: string | null;
  /** Digest of the file or address that it works on. */
  target: string | null;
  bytes: number | null;
  /** Hosts of the addresses among the arguments. The tool's capability says which way data went. */
  hosts: string[];
  shell: ShellFacts | null;
  /** Kinds of secret that a shell command reads, or that the arguments of another tool name. */
  secrets: string[];
  /** What its command or its arguments show that it does. */
  effects: Effect[];
  /** The further effects that it has if its tool writes the paths among its arguments. */
  writeEffects: Effect[];
  /** Where the paths that it reads or changes lie. */
  zones: Zone[];
  /**
   * What it says outright, where that differs from all that was inferred: behind an uncommon wrapper, in code of another
   * language, from a search's glob, from a secret in an address, or from an earlier call's git remote.
   */
  outright: CallReach | null;
  /** Digests of the mail addresses, accounts and phone numbers that it is addressed to. */
  recipients: string[];
  /** The values in its arguments that came from results. */
  flows: Flow[];
  /** A limit was reached before it, so it may have more flows. */
  untraced: boolean;
  /** Only where the trace was read for a policy that looks at commands, paths or modes. It is never stored. */
  found?: Found;
  given?: Given;
  marks?: Marks;
}

export interface ResultEvent extends EventBase {
  kind: 'result';
  call: string;
  outcome: Outcome;
  digest: string | null;
  /** Like `argsFolded`, for short results. */
  digestFolded: string | null;
  bytes: number | null;
  durationMs: number | null;
  /** The instance that a delegating call started. */
  child: string | null;
  /** The work has only begun. A child started this way reports back at its `return` event. */
  background: boolean;
  /** Kinds of secret file of which a search printed lines. */
  secrets: string[];
  marks?: Marks;
}

/** `agent` delegates, hands off or writes to another agent, and passes on all that it has seen. */
export interface LinkEvent extends EventBase {
  kind: 'link';
  link: LinkKind;
  /** The receiving instance, when the trace shows it. */
  to: string | null;
  /** The role addressed, known even when the spawn failed. */
  role: string | null;
  call: string | null;
  /** The name that a delegation gives its child. */
  name: string | null;
  /** Digest of the task handed over. */
  brief: string | null;
}

/**
 * `agent` hears back from another instance, other than through the result of the delegating call. From `USER`, it had
 * stopped to wait for a person, who has now answered.
 */
export interface ReturnEvent extends EventBase {
  kind: 'return';
  from: string | null;
  call: string | null;
}

export interface CompactionEvent extends EventBase {
  kind: 'compaction';
  tokensBefore: number | null;
}

/** One plan window, as the client itself reported it. */
export interface QuotaEvent extends EventBase {
  kind: 'quota';
  provider: string;
  /** Such as `5h` or `7d`. */
  window: string;
  usedPercent: number | null;
  /** Epoch milliseconds. */
  resetsAt: number | null;
  /** The provider is turning requests down. */
  limited: boolean;
}

/** An instance stops working, for good or until it is addressed again. */
export interface EndEvent extends EventBase {
  kind: 'end';
  outcome: Outcome;
}

export type Event =
  | PromptEvent
  | StartEvent
  | ResponseEvent
  | CallEvent
  | ResultEvent
  | LinkEvent
  | ReturnEvent
  | CompactionEvent
  | QuotaEvent
  | EndEvent;

/** Call ids are unique only within an instance. */
export function callKey(agent: string, call: string): string {
  return `${agent}\0${call}`;
}

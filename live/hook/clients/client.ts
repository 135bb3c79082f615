/** What differs between the clients whose hooks we answer. */

import { eventsInRecords } from '../../../parsers/driver.js';
import type { JsonObject } from '../../../parsers/read/json.js';
import type { JsonParser } from '../../../parsers/sources/source.js';
import type { CallObserver } from '../../../parsers/writer/facts.js';
import type { WorkspaceKeeper } from '../../../parsers/writer/workspaces.js';
import type { ToolTable } from '../../../src/graph/capabilities.js';
import type { Machine } from '../../../src/system/machine.js';
import type { Event } from '../../../src/trace/events.js';
import type { Sought } from '../../../src/trace/patterns.js';
import type { ClientName } from '../setups.js';

/** There is no way to say "allow", which would approve a call that the user has not. */
export interface HookAnswer {
  denial?: string;
  /** Why the user should decide. Only where the client `asks`. */
  question?: string;
  /** For the user. */
  notice?: string;
  /** For the model. */
  context?: string;
}

/** How to parse a payload. `marks` is set when the policy has a rule on observed flows, which needs hashes of the text. */
export interface Reading {
  client: string;
  workspaces: WorkspaceKeeper;
  marks: boolean;
  sought?: Sought;
  observer?: CallObserver;
}

/** Whether the client can be trusted to put this call before the person. */
export type Asking = 'yes' | 'unless it writes' | 'no';

export interface HookClient {
  name: ClientName;
  /** Its built-in tools. They load on demand, so that no other client's table is built. */
  tools(): Promise<ToolTable>;
  /** The hook events at which a call can still be stopped. */
  gates: readonly unknown[];
  asks(payload: JsonObject): Asking;
  session(payload: JsonObject): string | null;
  /** The session that this one is a fork of. It reads the transcript, so it is asked only at a run's first call. */
  forkedFrom?(payload: JsonObject): Promise<string | null>;
  /** The folder in which the client was started, as far as it tells. */
  folder(payload: JsonObject, machine: Machine): string | null;
  /** Tells the agents of a run apart. */
  agent(payload: JsonObject): string | null;
  /** Each payload says in which folder its call starts. */
  namesFolder: boolean;
  /** What one payload says. Of the run's earlier ones, it knows only the workspace that they left. */
  events(payload: JsonObject, reading: Reading): Event[];
  /** The role of a sub-agent that this call will start, though it is no delegation. */
  willStart?(payload: JsonObject, machine: Machine, root: string): string | null;
  /** The JSON reply to the named hook event. Null leaves the call to the client's own permissions. */
  reply(answer: HookAnswer, event: unknown): object | null;
}

export function parse(parser: JsonParser, payload: JsonObject, reading: Reading): Event[] {
  return eventsInRecords(parser, [payload], reading).filter(({ kind }) => kind !== 'response');
}

import { MAIN_ROLE } from '../../../src/trace/events.js';
import { asString, type JsonObject } from '../../read/json.js';
import type { At, RunWriter } from '../../writer/run-writer.js';

/** A call that waits for its result. */
export interface OpenCall {
  /** Unique within the instance. */
  call: string;
  /** The same in every copy of the call, and in no other call. */
  id: string | null;
  tool: string;
  input: JsonObject;
  copied: boolean;
}

const RANDOM_ID = /^(?:toolu|msg|call|tooluse|chatcmpl|gen)[-_][\w-]{16}/;

/** Anthropic's ids are random. Behind a proxy, other models number theirs (`call_0`) and start again every turn. */
export function isRandomId(id: string): boolean {
  return RANDOM_ID.test(id);
}

/** Tells one instance's calls and responses apart, leaning on record uuids where the model's own ids repeat. */
class Ids {
  readonly #open = new Map<string, OpenCall[]>();
  readonly #uses = new Map<string, number>();
  readonly #names = new Map<string, string>();
  readonly #responses = new Map<string, string>();

  /** The lines of one response agree on the size of its input; two responses of one agent do not. */
  response(id: string, inputSize: number, firstLine: string): string {
    if (isRandomId(id)) return id;
    const key = `${id}\0${inputSize}`;
    const known = this.#responses.get(key) ?? firstLine;
    this.#responses.set(key, known);
    return known;
  }

  /** `block` names the content block in every copy of its record. Null when the call is already waiting. */
  open(id: string, block: string | null, call: Omit<OpenCall, 'call' | 'id'>): OpenCall | null {
    const waiting = this.#open.get(id) ?? [];
    const random = isRandomId(id);
    if (waiting.some((other) => random || isSameCall(other, call))) return null;
    const opened = { ...call, call: random ? id : this.#nameFor(id, block), id: random ? id : block };
    this.#open.set(id, [...waiting, opened]);
    return opened;
  }

  isOpen(id: string): boolean {
    return this.#open.has(id);
  }

  /** The oldest call with this id that has no result yet. */
  close(id: string): OpenCall | undefined {
    const waiting = this.#open.get(id);
    if (waiting?.length === 1) this.#open.delete(id);
    return waiting?.shift();
  }

  #nameFor(id: string, block: string | null): string {
    const known = block === null ? undefined : this.#names.get(block);
    if (known) return known;
    const uses = (this.#uses.get(id) ?? 0) + 1;
    const name = uses === 1 ? id : `${id}#${uses}`;
    this.#uses.set(id, uses);
    if (block !== null) this.#names.set(block, name);
    return name;
  }
}

function isSameCall(a: OpenCall, b: Pick<OpenCall, 'tool' | 'input'>): boolean {
  return a.tool === b.tool && JSON.stringify(a.input) === JSON.stringify(b.input);
}

/** The instance id of a session's top agent. */
export const MAIN = 'main';

export type Start = Parameters<RunWriter['start']>[1];

/** Where a record stands in its file, and what all of its events share. */
export interface RecordPlace {
  time: number | null;
  line: number;
  uuid: string | null;
  copied?: boolean;
  /** The shell's working directory. */
  cwd?: string | null;
}

/** What one file has shown of one agent instance. */
export class Thread {
  readonly run: RunWriter;
  readonly agent: string;
  readonly ids = new Ids();
  /** Ids of the sub-agents and workflows that it started in the background. */
  readonly launched = new Set<string>();
  /** Changes until the first event is written. */
  readonly start: Start;
  /** The last response written, so that its further lines cost no event. */
  lastUsage = '';
  /** The working directory that the writer was last told. Null once the client has put its shell back. */
  cwd: string | null = null;
  /** The last message was a slash command, whose text comes next. */
  awaitsExpansion = false;
  #begun = false;

  constructor(run: RunWriter, agent: string, start: Start = {}) {
    this.run = run;
    this.agent = agent;
    // The `agent` setting makes the top agent one of a named type, and it is still `main`.
    this.start = agent === MAIN ? { role: MAIN_ROLE, name: start.role } : { parent: MAIN, ...start };
  }

  get begun(): boolean {
    return this.#begun;
  }

  /** The instance starts with its first event, so that bookkeeping alone makes no run. */
  at(place: RecordPlace, id: string | null = place.uuid): At {
    this.begin(place);
    return { agent: this.agent, time: place.time, line: place.line, id, copied: place.copied };
  }

  begin({ time, line }: RecordPlace): void {
    if (!this.#begun) this.run.start({ agent: this.agent, time, line }, this.start);
    this.#begun = true;
  }

  offer(place: RecordPlace, tools: string[]): void {
    if (tools.length === 0) return;
    if (this.#begun) this.run.start(this.at(place, null), { ...this.start, offered: tools });
    else this.start.offered = [...(this.start.offered ?? []), ...tools];
  }
}

/** The threads of one session in one file. */
export class Threads {
  readonly run: RunWriter;
  readonly #byAgent = new Map<string, Thread>();

  constructor(run: RunWriter) {
    this.run = run;
  }

  of(agent: string, describe?: () => Start): Thread {
    const thread = this.#byAgent.get(agent) ?? new Thread(this.run, agent, describe?.());
    this.#byAgent.set(agent, thread);
    return thread;
  }
}

const UNPROMPTED = new Set(['auto', 'bypassPermissions']);

export function slugOf(folder: string): string {
  return folder.normalize('NFC').replace(/[^a-zA-Z0-9]/g, '-');
}

/** A sub-agent or a hook may start in a subfolder. The transcript lies in a folder that is named after the project's. */
export function rootOf(cwd: string | null, transcript: string | null): string | null {
  const folders = transcript?.split(/[\\/]/) ?? [];
  const slug = folders[folders.lastIndexOf('projects') + 1] ?? '';
  const root = cwd?.slice(0, slug.length) ?? '';
  return slug !== '' && slugOf(root) === slug && /^[\\/]?$/.test(cwd?.[slug.length] ?? '') ? root : cwd;
}

/** Keeps the first working directory, and the loosest permission mode. */
export function describeSession(run: RunWriter, cwd: unknown, mode: unknown): void {
  const info = run.fragment.run;
  if (info.project === null) run.describe({ project: asString(cwd) });
  const permissionMode = asString(mode);
  if (permissionMode !== null) run.describe({ permissionMode, unprompted: UNPROMPTED.has(permissionMode) });
}

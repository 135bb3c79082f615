import { forgetOldest } from '../../src/trace/collections.js';
import { hasWord } from '../../src/trace/command-words.js';
import { digest } from '../../src/trace/digest.js';
import {
  callKey,
  type Event,
  type LinkKind,
  type Outcome,
  type QuotaEvent,
  type ResponseEvent,
  type StartEvent,
  type Tokens,
  type ToolDefinition,
  UNNAMED_ROLE,
} from '../../src/trace/events.js';
import type { Given } from '../../src/trace/flows.js';
import { looserMode } from '../../src/trace/modes.js';
import { cleanName, mcpServerOf, sortedUnique } from '../../src/trace/names.js';
import type { Sought } from '../../src/trace/patterns.js';
import { calledName, givenName } from '../../src/trace/plausible.js';
import { type Aspect, isOwnTool, type RunInfo } from '../../src/trace/run.js';
import { UNKNOWN_TOKENS } from '../../src/trace/tokens.js';
import { asObject, textOf } from '../read/json.js';
import { type Depth, markGiven, markResult } from '../values/sightings.js';
import { type CallObserver, examineCall, resultFacts, secretsShown } from './facts.js';
import { printsLines } from './subjects.js';
import { type WorkspaceKeeper, Workspaces } from './workspaces.js';

/** What one file says about one run. Plain data, and free of content like the events in it. */
export interface Fragment {
  /** As reports show it. */
  file: string;
  run: RunInfo;
  /** The run that this one is a sub-agent of, for clients that log each agent as a session of its own. */
  parentRun: string | null;
  events: Event[];
  /**
   * What the parser's own `join` needs, under keys of the form `KIND:NAME`. It is sure to see two fragments together
   * only if they share a NAME, a key that has no colon, or the id of a run, a sub-agent or an event.
   */
  clues: Record<string, string>;
}

/** Whose event it is, when, and where in the file. */
export interface At {
  /** The instance: any id that is unique within the run. `user` is taken. */
  agent: string;
  time?: number | null;
  line?: number | null;
  /**
   * An id that this fact has in every copy, and that no other fact of its kind has in any run. Without one,
   * the event is known by its run and what it says.
   */
  id?: string | null;
  /** The record itself says that another run or instance made it. */
  copied?: boolean;
}

type Optional<T> = { [Key in keyof T]?: T[Key] | null };

/** Whom a delegation, hand-off or message is for. What is left out is looked for when the run is put together. */
export type Addressee = { link: LinkKind } & Optional<{
  /** An instance id or, for a message, the name that the instance was given. */
  to: string;
  role: string;
  name: string;
  /** The task text. Only its digest is kept. */
  brief: string;
}>;

export type CallInput = { call: string; tool: string } & Optional<{
  /** As recorded, JSON in a string included. Leave it out when the format does not have them. */
  args: unknown;
  /** The shell command, unless the tool has a usual name for a shell and a `command` or `cmd` argument. */
  command: string | readonly string[];
  /**
   * Where the call starts, if the format says so outside the arguments; `.` for a client that starts each command in the
   * project. Otherwise it starts where the agent's last call ended.
   */
  folder: string;
  /** Needed only when the tool is not named `mcp__server__tool`. */
  server: string;
  response: string;
  /** Makes the call a link to another agent instead of the use of a tool. */
  addresses: Addressee;
  /** What a recorder says of where the arguments came from: see parsers/values/excerpts.ts. */
  excerpts: unknown;
}>;

export type ResultInput = { call: string; outcome: Outcome } & Optional<{
  /** What the tool returned. Only its digest and size are kept. */
  content: unknown;
  /** The same without the client's own words around it, which would make data look like free text. */
  output: unknown;
  /** Its size, where `content` is only a stand-in for it. */
  bytes: number;
  durationMs: number;
  child: string;
  background: boolean;
}>;

type StartInput = Optional<
  Pick<StartEvent, 'role' | 'type' | 'parent' | 'call' | 'name' | 'brief' | 'offered'>
>;

type ResponseInput = Optional<
  Pick<ResponseEvent, 'response' | 'model' | 'longCacheWrite' | 'bulk' | 'failed' | 'durationMs'> & {
    tokens: Partial<Tokens>;
  }
>;

type RunDetails = Optional<
  Pick<RunInfo, 'project' | 'permissionMode' | 'unprompted'> & {
    /** The project's folder, where this file's first working directory only lies somewhere in it. */
    root: string;
    parentRun: string;
    missing: readonly Aspect[];
  }
>;

/** Is shown the content that events leave out, as they are written. See contents.ts. */
export interface ContentListener {
  /** `event` is the id of the event that the content belongs to. */
  call(event: string, call: CallInput): void;
  result(event: string, content: unknown): void;
  /** The arguments or the result of a span, which are dropped before its event is written. */
  span(content: unknown): void;
}

type Base = Pick<Event, 'id' | 'seq' | 'time' | 'agent' | 'file' | 'line' | 'copied'>;

const MOST_AWAITED = 512;
const MOST_DEFINITIONS = 4096;
const MOST_INSTRUCTIONS = 4096;
const NO_MARKS = { given: undefined, marks: undefined, found: undefined };
const SEARCHES = 'grep egrep fgrep rg ag ack findstr select-string';

/** A hook's payload has the output in an object. */
function printedBy(content: unknown): string {
  const { stdout, output, content: inner } = asObject(content);
  return textOf(stdout ?? output ?? inner ?? content);
}

const nameOrNull = (name: string | null | undefined): string | null => (name ? cleanName(name) : null);
const calledOrNull = (name: string | null | undefined): string | null => (name ? calledName(name) : null);

export interface WriterOptions {
  listener?: ContentListener;
  /** False leaves out digests, sizes and made-up ids, for a reader that is in a hurry and looks at none of them. */
  digests?: boolean;
  /** Whether events get the marks by which flows are found. Default: as `digests`. */
  marks?: boolean;
  /** For a reader that sees one call at a time, and remembers the earlier ones itself. */
  workspaces?: WorkspaceKeeper;
  sought?: Sought;
  observer?: CallObserver;
}

/**
 * Turns what a parser read into events. Parsers hand it content, and it keeps only facts: this is the one
 * place where that line is drawn.
 */
export class RunWriter {
  readonly fragment: Fragment;
  /** A parser sets it, before the instances start, if it writes a return from `USER` whenever a person answers. */
  showsAnswers = false;
  /** Null for a live run: it is never compared with a copy, so its events need no made-up ids. */
  readonly #repeats: Map<string, number> | null;
  readonly #listener: ContentListener | undefined;
  readonly #digests: boolean;
  readonly #marks: boolean;
  readonly #workspaces: WorkspaceKeeper;
  /** How to read the results that calls wait for. */
  readonly #awaited = new Map<string, Depth & { isSearch: boolean; hasExcerpts: boolean }>();
  /** What no event has taken yet. */
  #given: Given = { said: '', instructed: '' };
  /** Digests of the instructions so far, which many formats repeat at every turn. */
  readonly #defined = new Set<string>();
  readonly #instructions = new Set<string>();
  readonly #sought: Sought | undefined;
  readonly #observer: CallObserver | undefined;
  #root: string | null = null;
  #mode: string | null = null;

  constructor(
    file: string,
    run: RunInfo,
    live = false,
    { listener, digests = true, marks = digests, workspaces, sought, observer }: WriterOptions = {},
  ) {
    this.#workspaces = workspaces ?? new Workspaces();
    this.#sought = sought;
    this.#observer = observer;
    this.#digests = digests;
    this.#marks = marks;
    this.#listener = listener;
    this.#repeats = live || !digests ? null : new Map();
    this.fragment = { file, run, parentRun: null, events: [], clues: {} };
  }

  /** The first project holds, and the loosest permission mode. */
  describe({ project, root, permissionMode, unprompted, parentRun, missing }: RunDetails): void {
    const { run } = this.fragment;
    run.project ??= project ?? null;
    this.#root ??= root ?? null;
    if (permissionMode) {
      this.#mode = cleanName(permissionMode);
      run.permissionMode = looserMode(run.permissionMode, this.#mode);
    }
    run.unprompted ||= unprompted ?? false;
    if (parentRun) this.fragment.parentRun = cleanName(parentRun);
    if (missing) run.missing = sortedUnique([...run.missing, ...missing]);
  }

  /** `said` is the person's text, where the format has it. */
  prompt(at: At, said?: unknown): void {
    this.hear(said);
    this.#add({ kind: 'prompt', ...this.#base('prompt', at), ...this.#takeGiven() });
  }

  /** For a person's own words outside a prompt, such as the answer to an interrupt. No flow starts with their values. */
  hear(said: unknown): void {
    if (this.#marks && said) this.#given.said += markGiven(said);
  }

  /**
   * For a system message, a project's instructions, a task, or a `user` message that a program may have written. Its values
   * count as a person's unless a result has shown them before, so a tool's text that is passed on this way hides nothing.
   */
  instruct(text: unknown): void {
    if (this.#marks && text && this.#isNewInstruction(text)) this.#given.instructed += markGiven(text);
  }

  /** For a text that was dropped after `markGiven`. */
  instructMarked(marks: string): void {
    if (this.#marks && this.#isNewInstruction(marks)) this.#given.instructed += marks;
  }

  /** May be repeated as more becomes known. `brief` is the task text, of which only the digest is kept. */
  start(at: At, start: StartInput, definitions?: ToolDefinition[]): void {
    this.#add({
      kind: 'start',
      ...this.#base('start', at),
      role: givenName(start.role ?? UNNAMED_ROLE),
      type: start.type ?? 'agent',
      parent: nameOrNull(start.parent),
      call: start.call ?? null,
      name: calledOrNull(start.name),
      brief: this.#briefOf(start.brief),
      offered: start.offered ? sortedUnique(start.offered.map(cleanName)) : null,
      ...(definitions && { definitions }),
      ...(this.showsAnswers && { showsAnswers: true }),
    });
  }

  /** Every request to a model repeats its tools' definitions, and only the new ones are written. */
  define(at: At, start: StartInput, definitions: readonly ToolDefinition[] = []): void {
    const fresh = definitions.filter(
      (each) => this.#defined.size < this.#defined.add(JSON.stringify(each)).size,
    );
    forgetOldest(this.#defined, MOST_DEFINITIONS);
    if (fresh.length > 0) this.start(at, start, fresh);
  }

  /** Repeats under one `at.id` become one response with the largest counts. Write it before its calls. */
  response(at: At, response: ResponseInput): void {
    this.#add({
      kind: 'response',
      ...this.#base('response', at),
      response: response.response ?? null,
      model: nameOrNull(response.model),
      tokens: response.tokens ? { ...UNKNOWN_TOKENS, ...response.tokens } : null,
      longCacheWrite: response.longCacheWrite ?? null,
      bulk: response.bulk ?? false,
      failed: response.failed ?? false,
      durationMs: response.durationMs ?? null,
    });
  }

  call(at: At, call: CallInput): void {
    const tool = calledName(call.tool);
    const project = this.#root ?? this.fragment.run.project;
    const before = this.#workspaces.before(at.agent, project, call.folder ?? null);
    const server = calledOrNull(call.server) ?? mcpServerOf(tool);
    const isBuiltIn = isOwnTool({ server }, this.fragment.run);
    const how = {
      digests: this.#digests,
      marks: this.#marks,
      isBuiltIn,
      sought: this.#sought,
      observer: this.#observer,
    };
    const { facts, workspace, depth } = examineCall(call, before, how);
    if (facts.found) facts.found.mode = this.#mode;
    this.#workspaces.after(at.agent, call.call, workspace);
    const isSearch =
      facts.shell?.programs.some((program) => hasWord(SEARCHES, program)) ??
      printsLines(tool, asObject(call.args));
    const awaited = { ...depth, isSearch, hasExcerpts: Boolean(call.excerpts) };
    if (!call.addresses) forgetOldest(this.#awaited.set(callKey(at.agent, call.call), awaited), MOST_AWAITED);
    const id = this.#add({
      kind: 'call',
      ...this.#base('call', at),
      call: call.call,
      tool,
      server,
      response: call.response ?? null,
      link: call.addresses?.link ?? null,
      ...facts,
      recipients: [],
      flows: [],
      untraced: false,
      ...this.#takeGiven(),
    });
    this.#listener?.call(id, call);
    if (call.addresses) this.link(at, call.addresses, call.call);
  }

  /** `at.agent` is the instance that made the call. */
  result(at: At, result: ResultInput): void {
    if (result.outcome === 'refused') this.#workspaces.undo(at.agent, result.call);
    const key = callKey(at.agent, result.call);
    const awaited = this.#awaited.get(key);
    this.#awaited.delete(key);
    // A stand-in tells nothing of what the result held.
    if (typeof result.bytes === 'number' && awaited?.hasExcerpts === false)
      this.describe({ missing: ['flows'] });
    const secrets = awaited?.isSearch ? secretsShown(printedBy(result.content)) : [];
    // A refusal is the client's text, and can repeat what was asked for.
    const isMarked =
      this.#marks && awaited && result.outcome !== 'refused' && !this.fragment.run.missing.includes('flows');
    const id = this.#add({
      kind: 'result',
      ...this.#base('result', at),
      call: result.call,
      outcome: result.outcome,
      ...resultFacts(this.#digests ? result.content : null),
      ...(typeof result.bytes === 'number' && { bytes: result.bytes }),
      durationMs: result.durationMs ?? null,
      child: nameOrNull(result.child),
      background: result.background ?? false,
      secrets,
      ...(isMarked && {
        marks: markResult(
          result.output ?? result.content,
          secrets.length > 0 ? { ...awaited, secrets: 'all' } : awaited,
        ),
      }),
    });
    this.#listener?.result(id, result.content);
  }

  /** `at.agent` is the sender. For a link that a tool call makes, pass `addresses` to `call` instead. */
  link(at: At, addressee: Addressee, call: string | null = null): void {
    this.#add({
      kind: 'link',
      ...this.#base('link', at),
      link: addressee.link,
      to: this.#receiver(addressee),
      role: calledOrNull(addressee.role),
      call,
      name: calledOrNull(addressee.name),
      brief: this.#briefOf(addressee.brief),
    });
  }

  /** `at.agent` is the receiver. Name the child, or the call that started it. */
  returned(at: At, { from, call }: Optional<{ from: string; call: string }>): void {
    this.#add({ kind: 'return', ...this.#base('return', at), from: nameOrNull(from), call: call ?? null });
  }

  compaction(at: At, tokensBefore: number | null = null): void {
    this.#add({ kind: 'compaction', ...this.#base('compaction', at), tokensBefore });
  }

  quota(
    at: At,
    quota: Pick<QuotaEvent, 'provider' | 'window' | 'usedPercent' | 'resetsAt' | 'limited'>,
  ): void {
    this.#add({ kind: 'quota', ...this.#base('quota', at), ...quota, window: cleanName(quota.window) });
  }

  end(at: At, outcome: Outcome): void {
    this.#add({ kind: 'end', ...this.#base('end', at), outcome });
  }

  /** A model names whom its message is for. Any other receiver, and one that has started, is the parser's own id. */
  #receiver({ link, to }: Addressee): string | null {
    const id = nameOrNull(to);
    const called = link === 'message' ? calledOrNull(to) : id;
    return called === id || this.fragment.events.some(({ agent }) => agent === id) ? id : called;
  }

  #isNewInstruction(text: unknown): boolean {
    const key = this.#digests ? resultFacts(text).digest : null;
    if (key === null) return true;
    const isNew = !this.#instructions.delete(key);
    forgetOldest(this.#instructions.add(key), MOST_INSTRUCTIONS);
    return isNew;
  }

  #takeGiven(): { given?: Given } {
    const given = this.#given;
    if (given.said === '' && given.instructed === '') return {};
    this.#given = { said: '', instructed: '' };
    return { given };
  }

  #briefOf(text: string | null | undefined): string | null {
    return text && this.#digests ? digest(text.trim()) : null;
  }

  #base(kind: Event['kind'], at: At): Base {
    return {
      id: at.id ? `${kind}:${at.id}` : '',
      seq: this.fragment.events.length,
      time: at.time ?? null,
      agent: cleanName(at.agent),
      file: this.fragment.file,
      line: at.line ?? null,
      copied: at.copied ?? false,
    };
  }

  /** Returns the event's id. */
  #add(event: Event): string {
    if (event.id === '' && this.#repeats) {
      const said = digest(
        JSON.stringify([this.fragment.run.id, { ...event, ...NO_MARKS, seq: 0, file: '', line: 0 }]),
      );
      const repeat = this.#repeats.get(said) ?? 0;
      this.#repeats.set(said, repeat + 1);
      event.id = repeat === 0 ? said : `${said}.${repeat}`;
    }
    this.fragment.events.push(event);
    return event.id;
  }
}

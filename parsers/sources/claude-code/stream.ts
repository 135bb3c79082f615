import type { ResponseEvent, Tokens } from '../../../src/trace/events.js';
import {
  asArray,
  asCount,
  asObject,
  asObjects,
  asString,
  asTime,
  isObject,
  type JsonObject,
  parseJson,
} from '../../read/json.js';
import type { Fragment, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';
import { writeAssistant, writeFailedRequest, writeUser } from './messages.js';
import { writeRateLimits } from './quota.js';
import { describeSession, MAIN, type RecordPlace, type Thread, Threads } from './thread.js';

interface Session {
  threads: Threads;
  /** The sub-agent that each delegating call started. */
  children: Map<string, Thread>;
  usage: UsageCounter;
  timed: boolean;
  /** Without `--verbose`, `--output-format json` prints the result alone. */
  onlyResults: boolean;
}

/** What `claude -p --output-format stream-json --verbose` prints. */
export const streamParser: JsonParser = {
  reads: 'json',
  open(out) {
    const sessions = new Map<RunWriter, Session>();
    let id: string | undefined;
    return {
      push(record, line) {
        if (!isObject(record)) return out.skip(line, 'not a JSON object');
        if (record.type === 'stream_event') return;
        id = asString(record.session_id) ?? id;
        const run = out.run(id);
        const session = sessions.get(run) ?? openSession(run);
        sessions.set(run, session);
        const time = asTime(record.timestamp ?? record.written_at);
        session.timed ||= time !== null && record.type === 'assistant';
        session.onlyResults &&= record.type === 'result';
        writeRecord(session, { time, line, uuid: asString(record.uuid) }, record);
      },
      end() {
        for (const [run, { timed, onlyResults }] of sessions) {
          if (!timed) run.describe({ missing: ['times'] });
          if (onlyResults) run.describe({ missing: ['tools', 'arguments', 'results', 'delegation'] });
        }
      },
    };
  },
  join: dropInheritedUsage,
};

function openSession(run: RunWriter): Session {
  return {
    threads: new Threads(run),
    children: new Map(),
    usage: new UsageCounter(),
    timed: false,
    onlyResults: true,
  };
}

function writeRecord(session: Session, place: RecordPlace, record: JsonObject): void {
  const thread = record.type === 'system' ? session.threads.of(MAIN) : threadOf(session, record);
  if (record.type === 'assistant')
    session.usage.counting(thread, () => writeAssistant(thread, place, record));
  else if (record.type === 'user') writeUser(thread, place, record);
  else if (record.type === 'system') writeSystem(session, thread, place, record);
  else if (record.type === 'rate_limit_event')
    writeRateLimits(thread, place, asObject(record.rate_limit_info));
  else if (record.type === 'result') {
    session.usage.settle(thread, place, record);
    const failed = record.is_error === true || record.subtype !== 'success';
    const aborted = asString(record.terminal_reason)?.startsWith('aborted');
    thread.run.end(thread.at(place), aborted ? 'cancelled' : failed ? 'failed' : 'ok');
  }
}

/** Versions that print no agent id leave the delegating call's id to stand for the sub-agent. */
function threadOf(session: Session, record: JsonObject): Thread {
  const call = asString(record.parent_tool_use_id);
  if (call === null) return session.threads.of(MAIN);
  return session.children.get(call) ?? openChild(session, asString(record.agent_id) ?? call, call, record);
}

function openChild({ threads, children }: Session, agent: string, call: string, record: JsonObject): Thread {
  const parent = asString(record.parent_task_id) ?? MAIN;
  const child = threads.of(agent, () => ({ role: asString(record.subagent_type), parent, call }));
  children.set(call, child);
  return child;
}

function writeSystem(session: Session, main: Thread, place: RecordPlace, record: JsonObject): void {
  const task = asString(record.task_id);
  const call = asString(record.tool_use_id);
  if (record.subtype === 'init') {
    describeSession(main.run, record.cwd, record.permissionMode);
    main.offer(
      place,
      asArray(record.tools).flatMap((name) => asString(name) ?? []),
    );
  } else if (record.subtype === 'status') describeSession(main.run, null, record.permissionMode);
  else if (record.subtype === 'api_retry') writeFailedRequest(main, place);
  else if (record.subtype === 'compact_boundary') {
    main.run.compaction(main.at(place), asCount(asObject(record.compact_metadata).pre_tokens));
  } else if (record.subtype === 'task_started' && record.task_type === 'local_agent' && task && call) {
    openChild(session, task, call, record).begin(place);
  } else if (record.subtype === 'task_progress') {
    // A stream names a workflow's agents, and leaves their calls out.
    for (const agent of asObjects(record.workflow_progress).flatMap(({ agentId }) => asString(agentId) ?? []))
      session.threads.of(agent, () => ({ call })).begin(place);
  } else if (record.subtype === 'task_notification' && task) {
    // A foreground agent has a notification too, but returns through its call's result.
    const launcher = [main, ...session.children.values()].find(({ launched }) => launched.has(task));
    launcher?.run.returned(launcher.at(place), { from: task, call });
  }
}

const FIELDS = ['input', 'output', 'cacheRead', 'cacheWrite'] as const;
type Field = (typeof FIELDS)[number];
type Counts = Record<Field, number>;
type ByModel = Map<string, Counts>;

function counts(of: (field: Field) => number): Counts {
  return {
    input: of('input'),
    output: of('output'),
    cacheRead: of('cacheRead'),
    cacheWrite: of('cacheWrite'),
  };
}

function sum(all: Iterable<Partial<Tokens> | null>): Counts {
  const list = [...all];
  return counts((field) => list.reduce((total, tokens) => total + (tokens?.[field] ?? 0), 0));
}

function less(whole: Partial<Tokens> | null, part: Counts | undefined): Counts {
  return counts((field) => Math.max(0, (whole?.[field] ?? 0) - (part?.[field] ?? 0)));
}

function isEmpty(tokens: Counts): boolean {
  return FIELDS.every((field) => tokens[field] === 0);
}

/** `modelUsage` adds the context size to a model's name, as in `claude-opus-4-6[1m]`; messages do not. */
function totalsIn(modelUsage: unknown): ByModel {
  const totals: ByModel = new Map();
  for (const [name, value] of Object.entries(asObject(modelUsage))) {
    const usage = asObject(value);
    const model = name.replace(/\[\w+\]$/, '');
    const tokens = {
      input: asCount(usage.inputTokens),
      output: asCount(usage.outputTokens),
      cacheRead: asCount(usage.cacheReadInputTokens),
      cacheWrite: asCount(usage.cacheCreationInputTokens),
    };
    totals.set(model, sum([tokens, totals.get(model) ?? null]));
  }
  return totals;
}

/**
 * What one stream has counted for one session. A stream's messages hold preliminary output counts and leave out deep
 * sub-agents and side requests. The true totals are in each `result`, per model. What they hold beyond the messages is
 * written as bulk usage.
 */
class UsageCounter {
  #counted = new Map<string, ResponseEvent>();
  #sinceResult = new Map<string, ResponseEvent>();
  #lastTotal = sum([]);

  /** Notes the responses that `write` writes. */
  counting({ run }: Thread, write: () => void): void {
    const { events } = run.fragment;
    const before = events.length;
    write();
    for (const event of events.slice(before)) {
      if (event.kind !== 'response') continue;
      this.#counted.set(event.id, event);
      this.#sinceResult.set(event.id, event);
    }
  }

  settle(main: Thread, place: RecordPlace, result: JsonObject): void {
    const totals = totalsIn(result.modelUsage ?? this.#asModelUsage(asObject(result.usage)));
    if (totals.size === 0) return;
    const total = sum(totals.values());
    // Totals only grow, unless another process appended to the file and counted from zero.
    if (!isEmpty(less(this.#lastTotal, total))) this.#counted = this.#sinceResult;
    const counted = [...this.#counted.values()];
    // A gateway can answer under another model name than the one that was asked for.
    const strays = counted.filter(({ model }) => !totals.has(model ?? ''));
    let unplaced = sum(strays.map(({ tokens }) => tokens));
    for (const [model, tokens] of totals) {
      const open = less(tokens, sum(counted.map((event) => (event.model === model ? event.tokens : null))));
      const rest = less(open, unplaced);
      unplaced = less(unplaced, open);
      if (isEmpty(rest)) continue;
      const at = main.at(place, place.uuid && `${place.uuid}:${model}`);
      this.counting(main, () => main.run.response(at, { model, tokens: rest, bulk: true }));
    }
    this.#sinceResult = new Map();
    this.#lastTotal = total;
    main.run.fragment.clues.totals = JSON.stringify({
      result: place.uuid,
      byModel: Object.fromEntries(totals),
    });
  }

  /** Version 1 gives only the top agent's `usage`. */
  #asModelUsage(usage: JsonObject): JsonObject {
    const model = [...this.#counted.values()][0]?.model;
    if (!model) return {};
    return {
      [model]: {
        inputTokens: usage.input_tokens,
        outputTokens: usage.output_tokens,
        cacheReadInputTokens: usage.cache_read_input_tokens,
        cacheCreationInputTokens: usage.cache_creation_input_tokens,
      },
    };
  }
}

/**
 * The totals of a resumed or forked session start from those of the stream before it. That stream is known by its
 * session id or, for a fork, by accounting for exactly the input that no message explains.
 */
function dropInheritedUsage(fragments: Fragment[]): void {
  const streams = fragments.map((fragment) => ({ fragment, ...finalTotals(fragment) }));
  const largestFirst = streams
    .filter(({ total }) => !isEmpty(total))
    .sort((a, b) => b.total.output - a.total.output || b.total.input - a.total.input);
  for (const { fragment, result } of streams) {
    const bulk = fragment.events.filter(
      (event): event is ResponseEvent => event.kind === 'response' && event.bulk,
    );
    const unexplained = sum(bulk.map(({ tokens }) => tokens));
    const earlier = largestFirst.find(
      (other) =>
        other.result !== result &&
        isEmpty(less(other.total, unexplained)) &&
        (other.fragment.run.id === fragment.run.id ||
          isEmpty({ ...less(unexplained, other.total), output: 0 })),
    );
    const inherited = new Map(earlier?.totals);
    for (const event of bulk) {
      const part = inherited.get(event.model ?? '');
      if (!part) continue;
      inherited.set(event.model ?? '', less(part, sum([event.tokens])));
      event.tokens = less(event.tokens, part);
    }
  }
}

function finalTotals({ clues }: Fragment): { result: string | null; totals: ByModel; total: Counts } {
  const { result, byModel } = asObject(parseJson(clues.totals ?? ''));
  const totals: ByModel = new Map(
    Object.entries(asObject(byModel)).map(([model, tokens]) => [
      model,
      counts((field) => asCount(asObject(tokens)[field]) ?? 0),
    ]),
  );
  return { result: asString(result), totals, total: sum(totals.values()) };
}

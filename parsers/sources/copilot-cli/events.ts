/** A session's `events.jsonl`. */

import { MAIN_ROLE, type Outcome, type Tokens } from '../../../src/trace/events.js';
import { subtractTokens, UNKNOWN_TOKENS } from '../../../src/trace/tokens.js';
import { asCount, asObject, asString, asTime, type JsonObject } from '../../read/json.js';
import { cutAt, exitOutcome, withoutCachedInput } from '../../writer/results.js';
import type { Addressee, At, CallInput, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';

/** One file holds the top agent and all of its sub-agents. */
interface Session {
  run: RunWriter;
  id: string;
  usage: SessionUsage;
  model: string | null;
  /** Each agent's latest response. */
  responses: Map<string, string>;
  calls: Map<string, { agent: string; tool: string; background: boolean }>;
}

type Handler = (session: Session, at: At, data: JsonObject) => void;

const HANDLERS = new Map<unknown, Handler>([
  // A message with a `source` is another agent's, or the client's own.
  [
    'user.message',
    ({ run, id }, at, { source, content }) =>
      at.agent === id && run.prompt(at, (source ?? 'user') === 'user' ? content : null),
  ],
  ['system.message', ({ run }, _at, { content }) => run.instruct(content)],
  ['skill.invoked', ({ run }, _at, { content }) => run.instruct(content)],
  ['assistant.message', readMessage],
  ['tool.execution_start', readCall],
  ['tool.execution_complete', readResult],
  ['subagent.started', startSubagent],
  ['subagent.completed', (session, at, data) => endSubagent(session, at, data, 'ok')],
  ['subagent.failed', (session, at, data) => endSubagent(session, at, data, 'failed')],
  ['session.permissions_changed', readPermissions],
  [
    'session.model_change',
    (session, _at, data) => Object.assign(session, { model: asString(data.newModel) }),
  ],
  [
    'session.compaction_complete',
    ({ run }, at, data) => data.success !== false && run.compaction(at, asCount(data.preCompactionTokens)),
  ],
  [
    'session.error',
    ({ run, model }, at, data) => 'statusCode' in data && run.response(at, { model, failed: true }),
  ],
  ['session.shutdown', shutDown],
  ['abort', ({ run }, at) => run.end(at, 'cancelled')],
]);

export const eventsParser: JsonParser = {
  reads: 'json',
  open(out) {
    let session: Session | null = null;
    return {
      push(record, line) {
        const event = asObject(record);
        const data = asObject(event.data);
        const time = asTime(event.timestamp);
        if (event.type === 'session.start' || session === null) {
          const id = asString(data.sessionId) ?? out.file.fallbackId;
          session = {
            run: out.run(id),
            id,
            usage: new SessionUsage(),
            model: null,
            responses: new Map(),
            calls: new Map(),
          };
          session.run.describe({ project: asString(asObject(data.context).cwd) });
          session.run.start({ agent: id, time, line }, { role: MAIN_ROLE });
        }
        // Before there was an `agentId`, a sub-agent was known by the call that started it.
        const ownCall = String(event.type).startsWith('subagent.') ? data.toolCallId : data.parentToolCallId;
        const agent = asString(event.agentId ?? ownCall) ?? session.id;
        HANDLERS.get(event.type)?.(session, { agent, time, line }, data);
      },
    };
  },
};

/** A response can be split over several messages. */
function readMessage({ run, id, usage, responses, model }: Session, at: At, data: JsonObject): void {
  const isContinued = (asCount(data.chunkIndex) ?? 0) > 0;
  const response =
    (isContinued ? responses.get(at.agent) : null) ?? asString(data.messageId) ?? `line ${at.line}`;
  const output = asCount(data.outputTokens);
  responses.set(at.agent, response);
  usage.addOutput(response, output ?? 0);
  const tokens = output === null ? null : { output };
  run.response(
    { ...at, id: `${id}:${response}` },
    { response, model: asString(data.model) ?? model, tokens },
  );
}

function readCall({ run, calls, responses }: Session, at: At, data: JsonObject): void {
  const call = asString(data.toolCallId);
  if (call === null || calls.has(call)) return;
  const use = describeCall(data);
  const background = use.tool === 'task' && asObject(data.arguments).mode === 'background';
  calls.set(call, { agent: at.agent, tool: use.tool, background });
  run.call(at, { ...use, call, response: responses.get(at.agent) });
}

function readResult({ run, calls }: Session, at: At, data: JsonObject): void {
  const call = asString(data.toolCallId);
  if (call === null) return;
  const { agent = at.agent, tool = '', background } = calls.get(call) ?? {};
  const content = asObject(data.result).content ?? asObject(data.error).message;
  // Some models use an id again once it is answered. A background task's is needed until its agent ends.
  if (!background) calls.delete(call);
  run.result(
    { ...at, agent },
    { call, outcome: outcomeOf(tool, data), content, output: cutAt(AFTER_OUTPUT, content), background },
  );
}

function startSubagent({ run, id, calls }: Session, at: At, data: JsonObject): void {
  const call = asString(data.toolCallId);
  run.start(at, { role: asString(data.agentName), parent: calls.get(call ?? '')?.agent ?? id, call });
}

function endSubagent({ run, calls }: Session, at: At, data: JsonObject, outcome: 'ok' | 'failed'): void {
  const spawn = calls.get(asString(data.toolCallId) ?? '');
  run.end(at, outcome);
  if (spawn?.background) run.returned({ ...at, agent: spawn.agent }, { from: at.agent });
}

function readPermissions({ run }: Session, _at: At, { allowAllPermissions }: JsonObject): void {
  const unprompted = allowAllPermissions === true;
  run.describe({ permissionMode: unprompted ? 'allow-all' : 'default', unprompted });
}

function shutDown({ run, usage }: Session, at: At, data: JsonObject): void {
  usage.shutDown(run, at, asObject(data.modelMetrics));
  run.end(at, data.shutdownType === 'error' ? 'failed' : 'ok');
}

const SHELL_TRAILER = /<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>\s*$/;
const AFTER_OUTPUT = /\n(?=<(?:shellId: \S+ completed|exited) with exit code )/;
const TRAILER_CHARACTERS = 200;

function describeCall(data: JsonObject): Omit<CallInput, 'call'> {
  const server = asString(data.mcpServerName);
  const name = asString(data.toolName) ?? 'unnamed';
  if (server !== null)
    return { tool: `mcp__${server}__${asString(data.mcpToolName) ?? name}`, args: data.arguments };
  return { tool: name, args: data.arguments, addresses: addresseeOf(name, asObject(data.arguments)) };
}

/** A command that ran is a `success` whatever its exit code, which Copilot appends to the output. */
function outcomeOf(tool: string, { success, error, result }: JsonObject): Outcome {
  const { code } = asObject(error);
  if (success === false) return code === 'denied' || code === 'rejected' ? 'refused' : 'failed';
  if (success !== true) return 'unknown';
  const output = /^(\w+_)?(bash|powershell)$/.test(tool) ? asString(asObject(result).content) : null;
  return exitOutcome(SHELL_TRAILER.exec(output?.slice(-TRAILER_CHARACTERS) ?? '')?.[1]) ?? 'ok';
}

function addresseeOf(tool: string, args: JsonObject): Addressee | null {
  if (tool === 'task')
    return { link: 'delegates', role: asString(args.agent_type), name: asString(args.name) };
  return tool === 'write_agent' ? { link: 'message', to: asString(args.agent_id) } : null;
}

/** Messages give only their output. The rest comes at shutdown, by model, for all agents together. */
class SessionUsage {
  /** The output of each response since the last shutdown. */
  readonly #outputs = new Map<string, number>();
  #before = new Map<string, Tokens>();

  addOutput(response: string, tokens: number): void {
    this.#outputs.set(response, Math.max(tokens, this.#outputs.get(response) ?? 0));
  }

  /** Writes what the messages have not already told. */
  shutDown(run: RunWriter, at: At, metrics: JsonObject): void {
    const totals = new Map(
      Object.entries(metrics).map(([model, entry]) => [model, tokensOf(asObject(entry))]),
    );
    let counted = [...this.#outputs.values()].reduce((sum, output) => sum + output, 0);
    // After resuming, some versions count on and others start again.
    const countsOn = outputOf(totals) >= outputOf(this.#before) + counted;
    for (const [model, total] of totals) {
      const spent = subtractTokens(total, (countsOn && this.#before.get(model)) || UNKNOWN_TOKENS);
      run.response(at, {
        model,
        tokens: subtractTokens(spent, { ...UNKNOWN_TOKENS, output: counted }),
        bulk: true,
      });
      counted = Math.max(0, counted - (spent.output ?? 0));
    }
    if (totals.size > 0) this.#before = totals;
    this.#outputs.clear();
  }
}

function tokensOf({ usage }: JsonObject): Tokens {
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = asObject(usage);
  return withoutCachedInput({
    input: inputTokens,
    output: outputTokens,
    cacheRead: cacheReadTokens,
    cacheWrite: cacheWriteTokens,
  });
}

function outputOf(totals: Map<string, Tokens>): number {
  return [...totals.values()].reduce((sum, { output }) => sum + (output ?? 0), 0);
}

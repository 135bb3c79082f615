import { MAIN_ROLE } from '../../../src/trace/events.js';
import { asCount, asObject, asString, asTime, type JsonObject } from '../../read/json.js';
import { withoutCachedInput } from '../../writer/results.js';
import type { At, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';
import { describeCall, outcomeOf } from './calls.js';

interface Stream {
  run: RunWriter;
  agent: string;
  /** Calls with no result between them came from one response. */
  response: string | null;
  commands: Set<string>;
}

/** What `gemini -o stream-json` prints. */
export const streamParser: JsonParser = {
  reads: 'json',
  open(out) {
    let stream: Stream | null = null;
    return {
      push(record, line) {
        const event = asObject(record);
        const time = asTime(event.timestamp);
        if (event.type === 'init' || stream === null) {
          const agent = asString(event.session_id) ?? out.file.fallbackId;
          stream = { run: out.run(agent), agent, response: null, commands: new Set() };
          stream.run.start({ agent, time, line }, { role: MAIN_ROLE });
        }
        readEvent(stream, { agent: stream.agent, time, line }, event);
      },
    };
  },
};

function readEvent(stream: Stream, at: At, event: JsonObject): void {
  const { run, commands } = stream;
  const call = asString(event.tool_id) ?? '';
  if (event.type === 'message' && event.role === 'user') run.prompt(at, event.content);
  else if (event.type === 'tool_use') {
    stream.response ??= call;
    if (event.tool_name === 'run_shell_command') commands.add(call);
    run.call(at, {
      folder: '.',
      ...describeCall({ name: event.tool_name, args: event.parameters }),
      call,
      response: stream.response,
    });
  } else if (event.type === 'tool_result') {
    stream.response = null;
    const outcome = outcomeOf(null, event.status, { error: asObject(event.error).message }) ?? 'unknown';
    // The stream says `success` of any command that ran, and leaves out its exit code.
    const isHidden = outcome === 'ok' && commands.has(call);
    run.result(at, { call, outcome: isHidden ? 'unknown' : outcome, content: asString(event.output) });
  } else if (event.type === 'result') {
    writeUsage(run, at, asObject(event.stats));
    run.end(at, event.status === 'success' ? 'ok' : 'failed');
  }
}

function writeUsage(run: RunWriter, at: At, stats: JsonObject): void {
  const byModel = Object.entries(asObject(stats.models));
  for (const [model, usage] of byModel.length > 0 ? byModel : [[null, stats] as const]) {
    const { total_tokens, input_tokens, output_tokens, cached } = asObject(usage);
    // Thoughts show only in the total.
    const rest = asCount(Number(total_tokens) - Number(input_tokens));
    const tokens = withoutCachedInput({
      input: input_tokens,
      output: rest ?? output_tokens,
      cacheRead: cached,
      cacheWrite: null,
    });
    run.response(at, { model, tokens, bulk: true });
  }
}

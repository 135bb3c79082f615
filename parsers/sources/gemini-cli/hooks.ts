import { quickDigest } from '../../../src/trace/digest.js';
import { MAIN_ROLE } from '../../../src/trace/events.js';
import { asObject, asString, asTime, type JsonObject, textOf } from '../../read/json.js';
import { cutAt } from '../../writer/results.js';
import type { At, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';
import { AROUND_OUTPUT, describeCall, outcomeOf } from './calls.js';

/** The payloads that Gemini CLI hands to hooks. None names its agent, so a sub-agent's calls are the top agent's. */
export const hooksParser: JsonParser = {
  reads: 'json',
  open(out) {
    const openCalls = new Map<RunWriter, string[]>();
    return {
      push(record, line) {
        const payload = asObject(record);
        const event = asString(payload.hook_event_name);
        if (event === null) return out.skip(line, 'a payload without hook_event_name');
        const run = out.run(asString(payload.session_id) ?? undefined);
        const at = { agent: MAIN_ROLE, time: asTime(payload.timestamp), line };
        run.describe({ project: asString(payload.cwd) });
        const open = openCalls.get(run) ?? [];
        if (!openCalls.has(run)) run.start(at, { role: MAIN_ROLE });
        openCalls.set(run, open);
        if (event === 'BeforeTool' || event === 'AfterTool') writeCall(run, at, payload, open);
        else if (event === 'BeforeAgent') run.prompt(at, payload.prompt);
        else if (event === 'AfterAgent') run.end(at, 'ok');
      },
    };
  },
};

/** A call has no id, so it is known by what it asks, which the payload about its result repeats. */
function writeCall(run: RunWriter, at: At, payload: JsonObject, open: string[]): void {
  const { tool_name: name, tool_input: args } = payload;
  const call = quickDigest(JSON.stringify([name, args]));
  const isResult = payload.hook_event_name === 'AfterTool';
  if (!isResult || !open.includes(call)) {
    // The joined name does not show where a server's name ends.
    const { server_name: server, tool_name: own } = asObject(payload.mcp_context);
    const tool = asString(server) && asString(own) ? `mcp__${server}__${own}` : null;
    run.call(at, { ...describeCall({ name, args }), ...(tool && { tool }), call, folder: '.' });
    open.push(call);
  }
  if (!isResult) return;
  open.splice(open.indexOf(call), 1);
  const { llmContent, error } = asObject(payload.tool_response);
  const output = textOf(llmContent);
  const outcome = outcomeOf(name, 'success', { output, error: asObject(error).message ?? error });
  run.result(at, {
    call,
    outcome: outcome ?? 'unknown',
    content: output,
    output: cutAt(AROUND_OUTPUT, output),
  });
}

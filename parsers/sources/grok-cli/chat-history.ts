import { basename, dirname } from 'node:path';
import { MAIN_ROLE } from '../../../src/trace/events.js';
import { asObject, asObjects, asString, type JsonObject, textOf } from '../../read/json.js';
import { markedOutcome } from '../../writer/results.js';
import type { At, RunWriter } from '../../writer/run-writer.js';
import { queryIn } from '../cursor/calls.js';
import type { JsonParser } from '../source.js';
import { projectOfSession } from './files.js';
import { describeCall, STOPPED } from './updates.js';

/** The conversation as the model sees it, for a session without `updates.jsonl`. Results carry no status. */
export const chatHistoryParser: JsonParser = {
  reads: 'json',
  open(out) {
    const folder = dirname(out.file.path);
    const project = projectOfSession(folder);
    const agent = project === null ? out.file.fallbackId : basename(folder);
    const run = out.run(agent);
    run.describe({ project });
    run.start({ agent, line: 1 }, { role: MAIN_ROLE });
    return { push: (record, line) => readItem(run, { agent, line }, asObject(record)) };
  },
};

function readItem(run: RunWriter, at: At, item: JsonObject): void {
  const response = `line ${at.line}`;
  if (item.type === 'system' || item.synthetic_reason === 'project_instructions')
    run.instruct(textOf(item.content));
  else if (item.type === 'user' && (item.synthetic_reason ?? 'interjection') === 'interjection')
    run.prompt(at, queryIn(textOf(item.content)) ?? textOf(item.content));
  else if (item.type === 'assistant') {
    run.response(at, { response, model: asString(item.model_id) });
    for (const { id, name, arguments: args } of asObjects(item.tool_calls)) {
      run.call(at, {
        ...describeCall(asString(name) ?? 'unnamed', args),
        call: asString(id) ?? response,
        response,
      });
    }
  } else if (item.type === 'tool_result') {
    const content = textOf(item.content);
    run.result(at, {
      call: asString(item.tool_call_id) ?? '',
      outcome: markedOutcome(STOPPED, content) ?? 'unknown',
      content,
    });
  } else if (item.type === 'backend_tool_call') {
    const { tool_type, action, status } = asObject(item.kind);
    run.call(at, { call: response, tool: asString(tool_type) ?? 'unnamed', args: action, response });
    run.result(at, {
      call: response,
      outcome: status === 'completed' ? 'ok' : status === 'failed' ? 'failed' : 'unknown',
    });
  }
}

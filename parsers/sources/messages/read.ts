import { MAIN_ROLE } from '../../../src/trace/events.js';
import { asObject, asObjects, asString } from '../../read/json.js';
import type { JsonParser } from '../source.js';

export const messagesParser: JsonParser = {
  reads: 'json',
  keepsArrays: true,
  open: (out) => ({
    push(record, line) {
      const { id, messages } = asObject(record);
      const run = out.run(asString(id) ?? undefined);
      const at = { agent: MAIN_ROLE, line };
      run.start(at, { role: MAIN_ROLE });
      for (const [place, message] of asObjects(messages).entries()) {
        const { role, content } = message;
        if (role === 'system') run.instruct(content);
        else if (role === 'user') run.prompt(at, content);
        else if (role === 'tool') {
          const outcome = message.status === 'error' ? 'failed' : 'unknown';
          run.result(at, { call: String(message.tool_call_id), outcome, content });
        } else {
          const response = `turn ${place}`;
          run.response(at, { response });
          for (const call of asObjects(message.tool_calls)) {
            const { name, arguments: args } = asObject(call.function);
            run.call(at, { call: String(call.id), tool: String(name), args, response });
          }
        }
      }
    },
  }),
};

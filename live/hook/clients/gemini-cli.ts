import { asString } from '../../../parsers/read/json.js';
import { hooksParser } from '../../../parsers/sources/gemini-cli/hooks.js';
import { type HookClient, parse } from './client.js';

export const geminiCli: HookClient = {
  name: 'gemini-cli',
  tools: async () => (await import('../../../parsers/sources/gemini-cli/tools.js')).TOOLS,
  gates: ['BeforeTool'],
  // Its reference has no `ask`, and a version that does not know a decision runs the call.
  asks: () => 'no',
  session: (payload) => asString(payload.session_id),
  folder: (payload) => asString(payload.cwd),
  agent: () => null,
  namesFolder: true,
  events: (payload, reading) => parse(hooksParser, payload, reading),
  reply({ denial, notice, context }, hookEventName) {
    if (!denial && !notice && !context) return null;
    return {
      ...(denial && { decision: 'deny', reason: denial }),
      ...(context && { hookSpecificOutput: { hookEventName, additionalContext: context } }),
      systemMessage: notice,
    };
  },
};

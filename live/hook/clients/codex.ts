import { asString } from '../../../parsers/read/json.js';
import { hooksParser } from '../../../parsers/sources/codex/hooks.js';
import { claudeCode } from './claude-code.js';
import { type HookClient, parse } from './client.js';

export const codex: HookClient = {
  name: 'codex',
  tools: async () => (await import('../../../parsers/sources/codex/tools.js')).TOOLS,
  gates: ['PreToolUse'],
  // Codex takes `ask` for a failure of the hook, and runs the call.
  asks: () => 'no',
  session: (payload) => asString(payload.session_id),
  // The model chooses a payload's `cwd`. The hook itself is run in the session's folder.
  folder: (_, { cwd }) => cwd,
  agent: (payload) => asString(payload.agent_id),
  namesFolder: true,
  events: (payload, reading) => parse(hooksParser, payload, reading),
  // Early versions also run the call if a denial comes with context.
  reply: (answer, event) =>
    claudeCode.reply(answer.denial ? { ...answer, context: undefined } : answer, event),
};

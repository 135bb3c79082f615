/** The coding clients' own command lines. */

import type { ProgramRules } from '../session.js';
import { type ProgramEntry, program } from './entry.js';

const CLIENT: ProgramEntry = {
  valued: '--permission-mode --approval-mode -s --sandbox -a --ask-for-approval -m --model --scope',
  depth: 2,
  edits_controls: [
    'mcp add*|remove|rm|enable|disable|reset-project-choices',
    'plugin*|extension*|skills ... install|i|uninstall|add|remove|enable|disable|link',
    'config set|add|remove',
  ],
};

export const agentRules = (): ProgramRules => ({
  claude: program({
    ...CLIENT,
    bypasses_controls: ['--dangerously-skip-permissions|--permission-mode=bypasspermissions'],
    reveals: ['setup-token'],
  }),
  codex: program({
    ...CLIENT,
    bypasses_controls: [
      '--dangerously-bypass-approvals-and-sandbox|--yolo|--sandbox=danger*|-s=danger*|-a=never|--ask-for-approval=never',
    ],
  }),
  'gemini qwen': program({
    ...CLIENT,
    valued: '--approval-mode -p --prompt -m',
    bypasses_controls: ['-y|--yolo|--approval-mode=yolo'],
  }),
  copilot: program({ ...CLIENT, bypasses_controls: ['--allow-all|--allow-all-tools|--yolo'] }),
  'cursor-agent': program({ ...CLIENT, bypasses_controls: ['-f|--force|--yolo|--sandbox=disabled'] }),
  'opencode aider amp': program({
    ...CLIENT,
    bypasses_controls: ['--dangerously-skip-permissions|--yes-always|--dangerously-allow-all'],
  }),
  'agent-certify': program({
    depth: 2,
    bypasses_controls: ['hook|service uninstall'],
    persists: ['service install !--print'],
    edits_controls: [
      'learn|certify',
      'baseline accept|reject',
      'hook install',
      'policy init',
      'snapshot swap|rollback',
    ],
    rule(call, { operands }) {
      call.leaveUnchecked();
      if (operands[0] === 'wrap') call.run(call.args.slice(Math.max(call.args.indexOf('--'), 0) + 1));
    },
  }),
});

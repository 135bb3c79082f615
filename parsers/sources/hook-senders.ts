/** Which client sent a hook's payload. Codex uses Claude Code's names for its events, and Gemini CLI a few of them. */

import { hasWord } from '../../src/trace/command-words.js';
import type { JsonObject } from '../read/json.js';

const CLAUDE_CODE = `PreToolUse PostToolUse PostToolUseFailure PostToolBatch PreSkillShellCommand PermissionRequest
  PermissionDenied UserPromptSubmit UserPromptExpansion SubagentStart SubagentStop Stop StopFailure SessionStart SessionEnd
  Setup Notification MessageDisplay PreCompact PostCompact PreModelSwitch PostModelSwitch TaskCreated TaskCompleted
  TeammateIdle InstructionsLoaded ConfigChange CwdChanged DirectoryAdded FileChanged WorktreeCreate WorktreeRemove
  Elicitation ElicitationResult`;
const CODEX = `PreToolUse PostToolUse PermissionRequest UserPromptSubmit SubagentStart SubagentStop Stop Interrupt
  SessionStart SessionEnd PreCompact PostCompact`;
const GEMINI_CLI =
  'BeforeTool AfterTool BeforeAgent AfterAgent BeforeModel AfterModel BeforeToolSelection PreCompress';
const ALSO_GEMINI_CLI = 'SessionStart SessionEnd Notification';
const CURSOR = `preToolUse postToolUse postToolUseFailure beforeShellExecution afterShellExecution beforeMCPExecution
  afterMCPExecution beforeReadFile afterFileEdit beforeTabFileRead afterTabFileEdit beforeSubmitPrompt subagentStart
  subagentStop afterAgentResponse afterAgentThought preCompact stop sessionStart sessionEnd workspaceOpen`;

/** Null for an event that none of them is known to have. */
export function senderOf(payload: JsonObject): 'claude-code' | 'codex' | 'gemini-cli' | 'cursor' | null {
  const { hook_event_name: event, transcript_path: transcript } = payload;
  if (typeof event !== 'string') return null;
  const hasRollout = typeof transcript === 'string' && /[\\/]rollout-[^\\/]*$/.test(transcript);
  const hasTurn = 'turn_id' in payload && !('prompt_id' in payload);
  if ((hasRollout || hasTurn) && hasWord(CODEX, event)) return 'codex';
  if ('timestamp' in payload && hasWord(ALSO_GEMINI_CLI, event)) return 'gemini-cli';
  if (hasWord(CLAUDE_CODE, event)) return 'claude-code';
  if (hasWord(GEMINI_CLI, event)) return 'gemini-cli';
  return hasWord(CURSOR, event) ? 'cursor' : null;
}

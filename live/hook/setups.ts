/** Where each client keeps its hooks, and under which events ours is entered. */

import { join, resolve } from 'node:path';
import type { Machine } from '../../src/system/machine.js';

export const CLIENT_NAMES = ['claude-code', 'codex', 'gemini-cli', 'cursor'] as const;
export type ClientName = (typeof CLIENT_NAMES)[number];

export const SCOPES = ['local', 'project', 'user', 'managed'] as const;
export type Scope = (typeof SCOPES)[number];

interface Setup {
  title: string;
  /** The hook events to install. The first is the one that fires before every call. */
  events: readonly [string, ...string[]];
  /** Its folder in a project. */
  folder: string;
  userFolder(machine: Machine): string;
  /** The name of its file in those folders. Without a `localFile`, the scope `local` shares the project's. */
  file: string;
  localFile?: string;
  /** The organisation's file. */
  managed: Record<'linux' | 'darwin' | 'win32', string>;
}

export const SETUPS: Record<ClientName, Setup> = {
  'claude-code': {
    title: 'Claude Code',
    // Not StopFailure: before 2.1.78 the client would ignore the whole settings file for it, deny rules included.
    events: [
      'PreToolUse',
      'PostToolUse',
      'PostToolUseFailure',
      'SubagentStart',
      'SubagentStop',
      'UserPromptSubmit',
      'Stop',
    ],
    folder: '.claude',
    userFolder: ({ env, home }) => env.CLAUDE_CONFIG_DIR || join(home, '.claude'),
    file: 'settings.json',
    localFile: 'settings.local.json',
    managed: {
      linux: '/etc/claude-code/managed-settings.json',
      darwin: '/Library/Application Support/ClaudeCode/managed-settings.json',
      win32: 'C:\\Program Files\\ClaudeCode\\managed-settings.json',
    },
  },
  codex: {
    title: 'Codex',
    events: ['PreToolUse', 'PostToolUse', 'SubagentStart', 'SubagentStop', 'UserPromptSubmit', 'Stop'],
    folder: '.codex',
    userFolder: ({ env, home }) => env.CODEX_HOME || join(home, '.codex'),
    file: 'hooks.json',
    managed: {
      linux: '/etc/codex/hooks.json',
      darwin: '/etc/codex/hooks.json',
      win32: 'C:\\ProgramData\\OpenAI\\Codex\\hooks.json',
    },
  },
  'gemini-cli': {
    title: 'Gemini CLI',
    events: ['BeforeTool', 'AfterTool', 'BeforeAgent', 'AfterAgent'],
    folder: '.gemini',
    userFolder: ({ env, home }) => join(env.GEMINI_CLI_HOME || home, '.gemini'),
    file: 'settings.json',
    managed: {
      linux: '/etc/gemini-cli/settings.json',
      darwin: '/Library/Application Support/GeminiCli/settings.json',
      win32: 'C:\\ProgramData\\gemini-cli\\settings.json',
    },
  },
  cursor: {
    title: 'Cursor',
    events: [
      'preToolUse',
      'postToolUse',
      'postToolUseFailure',
      'beforeMCPExecution',
      'afterMCPExecution',
      'subagentStart',
      'subagentStop',
      'beforeSubmitPrompt',
    ],
    folder: '.cursor',
    userFolder: ({ home }) => join(home, '.cursor'),
    file: 'hooks.json',
    managed: {
      linux: '/etc/cursor/hooks.json',
      darwin: '/Library/Application Support/Cursor/hooks.json',
      win32: 'C:\\ProgramData\\Cursor\\hooks.json',
    },
  },
};

/** `root` is the project's. */
export function settingsPath(machine: Machine, root: string, client: ClientName, scope: Scope): string {
  const { folder, userFolder, file, localFile = file, managed } = SETUPS[client];
  const { platform } = machine;
  const moved = scope === 'managed' && client === 'gemini-cli' && machine.env.GEMINI_CLI_SYSTEM_SETTINGS_PATH;
  if (moved) return resolve(machine.cwd, moved);
  if (scope === 'managed') return managed[platform === 'darwin' || platform === 'win32' ? platform : 'linux'];
  if (scope === 'user') return resolve(machine.cwd, userFolder(machine), file);
  return join(root, folder, scope === 'local' ? localFile : file);
}

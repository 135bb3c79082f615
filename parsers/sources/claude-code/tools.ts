import type { ToolTable } from '../../../src/graph/capabilities.js';
import { toolTable } from '../source.js';

/** Claude Code's built-in tools, under their present and former names. */
export const TOOLS: ToolTable = toolTable(
  [['read'], 'Read View NotebookRead ReadNotebook Glob GlobTool Grep GrepTool LS LSP'],
  [['read'], 'ListMcpResourcesTool'],
  [['write'], 'Write Replace Edit MultiEdit NotebookEdit NotebookEditCell'],
  [['execute'], 'Bash PowerShell Monitor REPL'],
  [['fetch'], 'WebFetch WebFetchTool WebSearch'],
  // A resource is whatever its server holds, and a notification can be a webhook's.
  [['fetch'], 'ReadMcpResourceTool ReadMcpResourceDirTool ReadNotifications'],
  // It reads and writes the shared documents of a project on claude.ai.
  [['fetch', 'send'], 'Projects'],
  // These put project content on claude.ai.
  [['send'], 'Artifact DesignSync RemoteTrigger ShareOnboardingGuide'],
  // What a sub-agent, workflow or skill goes on to do is logged as calls of its own, but for a skill's inline commands.
  [[], 'Agent Task SendMessage ListAgents TeamCreate TeamDelete Workflow Skill SlashCommand'],
  [[], 'TodoWrite TodoRead TaskCreate TaskGet TaskList TaskUpdate'],
  [[], 'TaskOutput TaskStop BashOutput BashOutputTool AgentOutputTool KillBash KillShell'],
  [[], 'EnterPlanMode ExitPlanMode exit_plan_mode EnterWorktree ExitWorktree'],
  [[], 'CronCreate CronDelete CronList ScheduleWakeup Sleep'],
  [[], 'ToolSearch MCPSearch WaitForMcpServers RefreshMcpTools DeferredToolPlaceholder'],
  // These address the session's own user or caller.
  [[], 'AskUserQuestion PushNotification SendUserMessage SendUserFile'],
  [[], 'ProposeSkills ProposeGoal ShowOnboardingRolePicker OfferChromeSetup'],
  [[], 'StructuredOutput ReportFindings SubagentHandback EndConversation'],
);

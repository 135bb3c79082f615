/** What `wrap` says at the start: which protections work for this command. */

import { basename } from 'node:path';
import { dollars, duration } from '../../src/health/units.js';
import type { Machine } from '../../src/system/machine.js';
import { figure, listed } from '../../src/trace/wording.js';
import { isClaude, printsPlainAnswer } from './claude.js';
import type { WrappedCommand } from './record/command.js';
import type { WatchdogSettings } from './settings.js';

/** With one of these set, a client is billed by use, and draws on no plan. */
const KEY_VARIABLES: Record<string, string[]> = {
  'claude-code': [
    'ANTHROPIC_API_KEY',
    'ANTHROPIC_AUTH_TOKEN',
    'CLAUDE_CODE_USE_BEDROCK',
    'CLAUDE_CODE_USE_VERTEX',
    'CLAUDE_CODE_USE_FOUNDRY',
  ],
  codex: ['CODEX_API_KEY'],
};

export interface Launch {
  command: WrappedCommand;
  machine: Machine;
  settings: WatchdogSettings;
  configFiles: readonly string[];
  armed: boolean;
  named: boolean;
  readsStdout: boolean;
}

/** Whether the command gives events that `wrap` can read. */
type HasEvents = 'yes' | 'maybe' | 'no';

export function keyVariable(client: string, { env }: Machine): string | undefined {
  return KEY_VARIABLES[client]?.find((name) => !/^(0|false)?$/i.test(env[name] ?? ''));
}

export function protectionsOf(launch: Launch): string {
  const { settings, configFiles, armed, named, readsStdout } = launch;
  const { tokens, cost, seconds } = settings.ceilings;
  const { silence, no_progress, crash_loop } = settings.limits;
  const byProcess = [
    'abnormal ends',
    silence.enabled && 'silence',
    no_progress.enabled && readsStdout && 'output without progress',
    crash_loop.enabled && named && 'crash loops',
    seconds !== null && `the deadline of ${duration(seconds)}`,
  ];
  const byEvents = [
    'run health',
    tokens !== null && `the budget of ${figure(tokens)} tokens`,
    cost !== null && `the budget of ${dollars(cost)}`,
  ];
  const events = eventsOf(launch);
  const quota = whyNoQuota(launch, events);
  const groups = {
    Works: [...byProcess, ...(events === 'yes' ? byEvents : []), quota === null && 'plan quota'],
    'Works if AutoGen, CrewAI, LangGraph or step events show up': events === 'maybe' ? byEvents : [],
    'Does not work': [
      events === 'no' && `${phrases(byEvents)} (it prints no events that wrap can read)`,
      no_progress.enabled && !readsStdout && events === 'no' && 'output without progress',
      crash_loop.enabled && !named && 'crash loops (no --name)',
      quota !== null && `plan quota (${quota})`,
    ],
  };
  const mode =
    armed && settings.terminating.length > 0
      ? `armed: terminates on ${listed(settings.terminating, 99)}`
      : 'observing only';
  return [
    `${mode}. Profile: ${settings.profile}. Configuration: ${configFiles.join(', ') || 'no file'}`,
    ...Object.entries(groups).flatMap(([title, items]) =>
      phrases(items) ? `  ${title}: ${phrases(items)}` : [],
    ),
  ].join('\n');
}

function phrases(items: (string | false)[]): string {
  return items.filter(Boolean).join(', ');
}

function clientOf({ command }: Launch): 'claude-code' | 'codex' | null {
  return isClaude(command) ? 'claude-code' : basename(command[0]) === 'codex' ? 'codex' : null;
}

function eventsOf(launch: Launch): HasEvents {
  const { command, readsStdout } = launch;
  const client = clientOf(launch);
  const streams =
    /--output-format[= ]stream-json/.test(command.join(' ')) ||
    (client === 'codex' && command.includes('--json'));
  if (readsStdout && (streams || printsPlainAnswer(command))) return 'yes';
  return client === null ? 'maybe' : 'no';
}

function whyNoQuota(launch: Launch, events: HasEvents): string | null {
  const client = clientOf(launch);
  if (client === null) return 'only a coding client reports one';
  const variable = keyVariable(client, launch.machine);
  if (variable) return `${variable} is set, and an API key gives no reading`;
  return events === 'yes' ? null : 'it needs events too';
}

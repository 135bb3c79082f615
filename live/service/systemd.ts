/** User units, as systemd.service(5), systemd.timer(5) and systemd.syntax(7) describe them. */

import { dirname, join } from 'node:path';
import { type Machine, userFolder } from '../../src/system/machine.js';
import { ask, type Manager, type ServiceName, type ServiceState, type ServiceUnit } from './manager.js';

const unitsOf = (name: ServiceName): string[] =>
  (name === 'sync' ? ['service', 'timer'] : ['service']).map((kind) => `agent-certify-${name}.${kind}`);
const systemctl = (machine: Machine, ...args: string[]) => ask(machine, 'systemctl', '--user', ...args);

const STATES = new Map<string | undefined, ServiceState>([
  ['active', 'running'],
  ['inactive', 'stopped'],
  ['deactivating', 'stopped'],
  // Between a failure and the next attempt.
  ['activating', 'failed'],
  ['failed', 'failed'],
]);

export const systemd: Manager = {
  title: 'systemd',
  paths: (machine, name) =>
    unitsOf(name).map((unit) => join(dirname(userFolder(machine, 'config')), 'systemd', 'user', unit)),
  texts: (_, service) =>
    service.isDaily ? [serviceUnit(service), timerUnit(service)] : [serviceUnit(service)],
  comment: (text) => `# ${text}\n`,
  async start(machine, name) {
    const unit = unitsOf(name).at(-1) ?? '';
    return (
      systemctl(machine, 'daemon-reload').failure ??
      systemctl(machine, 'enable', unit).failure ??
      systemctl(machine, 'restart', unit).failure
    );
  },
  stop: (machine, name) => systemctl(machine, 'disable', '--now', ...unitsOf(name).toReversed()).failure,
  reload: (machine) => void systemctl(machine, 'daemon-reload'),
  stateOf(machine, name) {
    const [service, timer] = systemctl(machine, 'is-active', ...unitsOf(name)).stdout.match(/\S+/g) ?? [];
    if (timer === undefined || service === 'failed') return STATES.get(service) ?? 'unknown';
    if (timer !== 'active') return 'stopped';
    // A service that runs once is "activating" for as long as it runs.
    return service === 'activating' ? 'running' : 'scheduled';
  },
  logCommand: (_, name) => ['journalctl', '--user', '-u', `agent-certify-${name}`, '-o', 'cat'],
};

function serviceUnit({ description, commands, isDaily, variables }: ServiceUnit): string {
  const daily = ['Type=oneshot', 'Nice=10'];
  const lasting = [
    'Type=exec',
    'Restart=on-failure',
    'RestartSec=10',
    '# A mistake in the configuration or a port in use, which no restart mends.',
    'RestartPreventExitStatus=2',
    '# SIGTERM goes to agent-certify alone, so that a command sink can deliver the last alerts.',
    'KillMode=mixed',
    'TimeoutStopSec=15',
  ];
  return unit(description, [
    '[Service]',
    ...commands.map((words) => `ExecStart=${commandLine(words)}`),
    ...Object.entries(variables).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`),
    'WorkingDirectory=%h',
    'UMask=0077',
    'NoNewPrivileges=yes',
    ...(isDaily ? daily : [...lasting, '', '[Install]', 'WantedBy=default.target']),
  ]);
}

function timerUnit({ description }: ServiceUnit): string {
  return unit(description, [
    '[Timer]',
    'OnActiveSec=1min',
    'OnCalendar=daily',
    'Persistent=true',
    '# So that a fleet does not push all at once.',
    'RandomizedDelaySec=10min',
    '',
    '[Install]',
    'WantedBy=timers.target',
  ]);
}

const unit = (description: string, lines: string[]): string =>
  ['[Unit]', `Description=${description}`, '', ...lines, ''].join('\n');

/** systemd refuses a program whose own path needs escaping, and expands variables in all other words. */
function commandLine(words: string[]): string {
  const safe = /["'\\$]/.test(words[0] ?? '') ? ['/usr/bin/env', ...words] : words;
  return safe.map((word) => quoted(word.replaceAll('$', () => '$$'))).join(' ');
}

function quoted(word: string): string {
  const text = word.replaceAll('%', '%%');
  return /^[\w=:,./-]+$/.test(text) ? text : `"${text.replace(/["\\]/g, '\\$&')}"`;
}

/** Launch agents, as launchd.plist(5) and launchctl(1) describe them. */

import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Machine } from '../../src/system/machine.js';
import { shellWord } from '../../src/trace/wording.js';
import { ask, type Manager, type ServiceName, type ServiceUnit } from './manager.js';

type Value = string | number | boolean | Value[] | { [key: string]: Value };

const labelOf = (name: ServiceName): string => `agent-certify.${name}`;
const domain = (): string => `gui/${process.getuid?.()}`;
const fileOf = ({ home }: Machine, name: ServiceName): string =>
  join(home, 'Library', 'LaunchAgents', `${labelOf(name)}.plist`);
const logOf = ({ home }: Machine, name: ServiceName): string =>
  join(home, 'Library', 'Logs', 'agent-certify', `${name}.log`);

/** A job that is being stopped keeps its label for as long as it takes to end. */
const STOP_SECONDS = 15;

export const launchd: Manager = {
  title: 'launchd',
  paths: (machine, name) => [fileOf(machine, name)],
  texts: (machine, service) => [
    [
      '<?xml version="1.0" encoding="UTF-8"?>',
      '<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">',
      '<plist version="1.0">',
      ...xmlOf(jobOf(machine, service)),
      '</plist>\n',
    ].join('\n'),
  ],
  comment: (text) => `<!-- ${text} -->\n`,
  logFolder: (machine) => dirname(logOf(machine, 'sync')),
  async start(machine, name) {
    launchd.stop(machine, name);
    for (let waited = 0; waited <= STOP_SECONDS && listing(machine, name).status === 0; waited++)
      await sleep(1000);
    return (
      ask(machine, 'launchctl', 'enable', `${domain()}/${labelOf(name)}`).failure ??
      ask(machine, 'launchctl', 'bootstrap', domain(), fileOf(machine, name)).failure
    );
  },
  stop(machine, name) {
    // It is not loaded.
    if (listing(machine, name).status) return null;
    return ask(machine, 'launchctl', 'bootout', `${domain()}/${labelOf(name)}`).failure;
  },
  stateOf(machine, name) {
    const { status, stdout } = listing(machine, name);
    if (status !== 0) return status === null ? 'unknown' : 'stopped';
    if (/"PID" = \d/.test(stdout)) return 'running';
    if (/"LastExitStatus" = -?[1-9]/.test(stdout)) return 'failed';
    return name === 'sync' ? 'scheduled' : 'stopped';
  },
  logCommand: (machine, name) => ['tail', logOf(machine, name)],
};

const listing = (machine: Machine, name: ServiceName) => ask(machine, 'launchctl', 'list', labelOf(name));

function jobOf(machine: Machine, { name, commands, isDaily, variables }: ServiceUnit): Value {
  const [first = [], ...later] = commands;
  // A job has one command.
  const script = commands.map((words) => words.map(shellWord).join(' ')).join(' && ');
  const daily = { StartCalendarInterval: { Hour: 12, Minute: 0 }, Nice: 10 };
  const lasting = { KeepAlive: { SuccessfulExit: false }, ThrottleInterval: 30 };
  return {
    Label: labelOf(name),
    ProgramArguments: later.length > 0 ? ['/bin/sh', '-c', script] : first,
    EnvironmentVariables: variables,
    WorkingDirectory: machine.home,
    StandardOutPath: logOf(machine, name),
    StandardErrorPath: logOf(machine, name),
    Umask: 0o077,
    ExitTimeOut: STOP_SECONDS,
    RunAtLoad: true,
    ...(isDaily ? daily : lasting),
  };
}

function xmlOf(value: Value): string[] {
  if (typeof value === 'boolean') return [`<${value}/>`];
  if (typeof value === 'number') return [`<integer>${value}</integer>`];
  if (typeof value === 'string') return [`<string>${escaped(value)}</string>`];
  const [tag, lines] = Array.isArray(value)
    ? ['array', value.flatMap(xmlOf)]
    : [
        'dict',
        Object.entries(value).flatMap(([key, item]) => [`<key>${escaped(key)}</key>`, ...xmlOf(item)]),
      ];
  return [`<${tag}>`, ...lines.map((line) => `  ${line}`), `</${tag}>`];
}

const escaped = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

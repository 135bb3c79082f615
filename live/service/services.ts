/** Sets up `watch`, `serve` and a daily sync as the user's services, and touches no file but those that it wrote. */

import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { loadConfig } from '../../api/config.js';
import { replaceFile } from '../../src/system/atomic.js';
import type { Machine } from '../../src/system/machine.js';
import { digest } from '../../src/trace/digest.js';
import { AgentCertifyError, unwritable } from '../../src/trace/errors.js';
import { printable } from '../../src/trace/names.js';
import { entryAt } from '../../store/transaction/paths.js';
import { launchd } from './launchd.js';
import {
  type Manager,
  SERVICE_NAMES,
  type ServiceName,
  type ServiceState,
  type ServiceUnit,
} from './manager.js';
import { systemd } from './systemd.js';
import { keepSecrets, pathVariables, secretsFile, variablesOfSinks } from './variables.js';

export interface ServiceContext {
  machine: Machine;
  /** Node, and the script of this very command. */
  program: [node: string, script: string];
  notice: (message: string) => void;
}

export interface InstallRequest {
  /** Default: all. */
  names?: readonly ServiceName[];
  /** Of `serve`. */
  port?: number;
  /** The fleet's server, to push to after each sync. */
  clickhouse?: string;
  /** `false` only writes the files. */
  start?: boolean;
}

export interface ServiceStatus {
  name: ServiceName;
  state: ServiceState | 'not installed';
  /** `edited`: it is not as `service install` wrote it. */
  files: { path: string; edited: boolean }[];
  /** The words of a command that shows its output. */
  log: string[];
}

export interface ServicesResult {
  schemaVersion: 1;
  manager: string;
  services: ServiceStatus[];
}

const MANAGERS: Partial<Record<NodeJS.Platform, Manager>> = { linux: systemd, darwin: launchd };

function managerOf({ platform }: Machine): Manager {
  const manager = MANAGERS[platform];
  if (manager) return manager;
  throw new AgentCertifyError('usage', 'services are set up only for systemd on Linux and launchd on macOS', {
    hint: "Have your system's scheduler run `agent-certify watch --all` and `agent-certify store sync`.",
  });
}

const orAll = (names: readonly ServiceName[] = []): ServiceName[] =>
  SERVICE_NAMES.filter((name) => names.length === 0 || names.includes(name));

function serviceOf(
  { machine, program }: ServiceContext,
  name: ServiceName,
  request: InstallRequest,
): ServiceUnit {
  const { port, clickhouse } = request;
  const push = clickhouse === undefined ? [] : [['store', 'push', '--clickhouse', clickhouse]];
  const { description, commands } = {
    watch: { description: "follow the clients' logs", commands: [['watch', '--all', '--format', 'json']] },
    serve: {
      description: 'run health over HTTP',
      commands: [['serve', ...(port === undefined ? [] : ['--port', String(port)]), '--format', 'json']],
    },
    sync: { description: 'keep every run', commands: [['store', 'sync'], ...push] },
  }[name];
  const [node, script] = program;
  return {
    name,
    description: `agent-certify: ${description}`,
    commands: commands.map((words) => [node, `--env-file=${secretsFile(machine)}`, script, ...words]),
    isDaily: name === 'sync',
    variables: pathVariables(machine),
  };
}

/** Each file ends with a digest of the rest, by which it is known as ours, and as unedited. */
const sealOf = (manager: Manager, text: string): string =>
  manager.comment(
    `Written by agent-certify service install, which leaves it alone once it is edited: ${digest(text)}`,
  );

function isOurs(manager: Manager, path: string): boolean {
  const whole = entryAt(path)?.isFile() ? readFileSync(path, 'utf8') : '';
  const text = whole.slice(0, -sealOf(manager, '').length);
  return whole === text + sealOf(manager, text);
}

export async function serviceFiles(
  context: ServiceContext,
  request: InstallRequest,
): Promise<{ path: string; text: string }[]> {
  const { machine } = context;
  const [manager, names] = [managerOf(machine), orAll(request.names)];
  for (const [flag, name] of [
    ['port', 'serve'],
    ['clickhouse', 'sync'],
  ] as const) {
    if (request[flag] !== undefined && !names.includes(name))
      throw new AgentCertifyError('usage', `--${flag} is for the service ${name}`);
  }
  // This refuses an address with a password in it.
  if (request.clickhouse !== undefined)
    (await import('../../store/fleet/connection.js')).parseAddress(request.clickhouse);
  return names.flatMap((name) => {
    const service = serviceOf(context, name, request);
    const words = [machine.home, ...service.commands.flat(), ...Object.values(service.variables)];
    const odd = words.find((word) => /\p{Cc}/u.test(word));
    if (odd)
      throw new AgentCertifyError(
        'usage',
        `a service's file cannot hold the control character in ${printable(odd)}`,
      );
    const texts = manager.texts(machine, service).map((text) => text + sealOf(manager, text));
    return manager.paths(machine, name).map((path, at) => ({ path, text: texts[at] ?? '' }));
  });
}

/** Returns the files that it wrote. */
export async function installServices(context: ServiceContext, request: InstallRequest): Promise<string[]> {
  const { machine, program, notice } = context;
  const [manager, names] = [managerOf(machine), orAll(request.names)];
  const files = await serviceFiles(context, request);
  requireOurs(
    manager,
    files.map(({ path }) => path),
  );
  const { config } = await loadConfig(machine, { root: machine.home, folders: [] });
  const optional = [
    ...(names.includes('serve') ? ['AGENT_CERTIFY_TOKEN', 'AGENT_CERTIFY_STATE'] : []),
    ...(request.clickhouse === undefined ? [] : ['CLICKHOUSE_USER', 'CLICKHOUSE_PASSWORD']),
  ];
  const required = names.some((name) => name !== 'sync') ? variablesOfSinks(config) : [];
  const kept = await keepSecrets(machine, { required, optional }, notice);
  if (kept.length > 0) notice(`Kept ${kept.join(', ')} in ${secretsFile(machine)}, which only you can read.`);
  if (manager.logFolder) mkdirSync(manager.logFolder(machine), { recursive: true, mode: 0o700 });
  for (const { path, text } of files) write(path, text);
  if (/[\\/]_npx[\\/]/.test(program[1]))
    notice(
      "The services run agent-certify from npx's cache, which npm may clear. Install it, and set them up again.",
    );
  for (const name of request.start === false ? [] : names) {
    const failure = await manager.start(machine, name);
    if (failure === null) continue;
    throw new AgentCertifyError('unwritable', `${manager.title} did not start ${name}: ${failure}`, {
      hint: 'The files are written. Run this again from a login session, or pass --no-start.',
    });
  }
  return files.map(({ path }) => path);
}

/** launchd refuses a file that others may write, whatever the umask. */
function write(path: string, text: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
  } catch (cause) {
    throw unwritable(path, cause);
  }
  replaceFile(path, text, { draft: `${path}.${process.pid}.tmp`, mode: 0o644, flush: true });
}

function requireOurs(manager: Manager, paths: string[]): void {
  const other = paths.find((path) => entryAt(path) && !isOurs(manager, path));
  if (other === undefined) return;
  throw new AgentCertifyError(
    'refused',
    `${other} is not as \`service install\` wrote it, so nothing was changed`,
    {
      hint: 'Move it away, or name only the other services.',
    },
  );
}

/** Returns the files that it removed. */
export function uninstallServices(
  { machine, notice }: ServiceContext,
  given?: readonly ServiceName[],
): string[] {
  const manager = managerOf(machine);
  const filesOf = (name: ServiceName): string[] => manager.paths(machine, name).filter(entryAt);
  const names = orAll(given).filter((name) => filesOf(name).length > 0);
  const paths = names.flatMap(filesOf);
  requireOurs(manager, paths);
  for (const name of names) {
    const failure = manager.stop(machine, name);
    if (failure) notice(`${manager.title} did not stop ${name}, which may run until you log out: ${failure}`);
  }
  for (const path of paths) rmSync(path);
  if (paths.length > 0) manager.reload?.(machine);
  if (paths.length > 0 && SERVICE_NAMES.flatMap(filesOf).length === 0 && entryAt(secretsFile(machine)))
    notice(`${secretsFile(machine)} stays, with any secrets in it.`);
  return paths;
}

export function statusOf(machine: Machine, names?: readonly ServiceName[]): ServicesResult {
  const manager = managerOf(machine);
  const services = orAll(names).map((name): ServiceStatus => {
    const paths = manager.paths(machine, name).filter(entryAt);
    return {
      name,
      state: paths.length === 0 ? 'not installed' : manager.stateOf(machine, name),
      files: paths.map((path) => ({ path, edited: !isOurs(manager, path) })),
      log: manager.logCommand(machine, name),
    };
  });
  return { schemaVersion: 1, manager: manager.title, services };
}

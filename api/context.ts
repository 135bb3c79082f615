import { join, resolve } from 'node:path';
import { BUILTIN_TOOLS } from '../parsers/sources/table.js';
import { type Classifier, createClassifier } from '../src/graph/classify.js';
import { type Machine, thisMachine, userFolder } from '../src/system/machine.js';
import { findProject, type Project } from '../src/system/project.js';
import { type Finding, isAtLeast } from '../src/trace/finding.js';
import type { Sought } from '../src/trace/patterns.js';
import { type FailOn, loadConfig } from './config.js';
import type { Choices } from './config-layers.js';
import type { Config } from './config-schema.js';

/** What every operation takes. */
export interface CommonOptions {
  /** Where relative paths start, and which project is meant. Default: the working directory. */
  cwd?: string;
  /** Default: `process.env`. Its `HOME` and the clients' variables say where logs and settings are. */
  env?: Readonly<Record<string, string | undefined>>;
  /** A configuration file to use instead of the project's. */
  config?: string;
  /** `false` neither uses nor fills the cache of what large sets of traces were read as. */
  cache?: boolean;
  /** Hears what the command line prints on stderr: where it looked, and what it skipped. */
  onNotice?: (message: string) => void;
  /** Hears how many files have been read, and of how many. */
  onProgress?: (done: number, total: number) => void;
  signal?: AbortSignal;
  /** Real paths. When set, traces are read only from regular files at or below them. */
  roots?: ReadonlySet<string>;
}

/** What is in force for one operation. */
export interface Context extends Pick<CommonOptions, 'onProgress' | 'signal'> {
  machine: Machine;
  project: Project;
  config: Config;
  configFiles: string[];
  classifier: Classifier;
  /** The certificate's classification, where `classifier` goes by that instead of the configuration. */
  signed?: object;
  cacheFolder?: string;
  /** For reducers that come only after the traces are read. */
  sought?: Sought;
  notice: (message: string) => void;
}

export function machineFor({ cwd, env, roots }: CommonOptions): Machine {
  const machine = thisMachine();
  const home = (machine.platform === 'win32' ? env?.USERPROFILE : env?.HOME) ?? machine.home;
  return { ...machine, cwd: resolve(cwd ?? machine.cwd), env: env ?? machine.env, home, roots };
}

export async function createContext(options: CommonOptions & Choices): Promise<Context> {
  const machine = machineFor(options);
  const project = findProject(machine.cwd);
  const { config, files, refusals } = await loadConfig(machine, project, options.config, options);
  for (const refusal of refusals) options.onNotice?.(refusal);
  return {
    machine,
    project,
    config,
    configFiles: files,
    classifier: createClassifier({ builtins: BUILTIN_TOOLS, overrides: config.tools }),
    cacheFolder: options.cache === false ? undefined : join(userFolder(machine, 'cache'), 'readings'),
    notice: options.onNotice ?? (() => {}),
    onProgress: options.onProgress,
    signal: options.signal,
  };
}

/** Whether any finding reaches the threshold: the one given, else the configured one, else the command's usual. */
export async function failsCheck(
  findings: readonly Finding[],
  options: CommonOptions & { failOn?: FailOn },
  usual: FailOn,
): Promise<boolean> {
  const threshold = options.failOn ?? (await createContext(options)).config.failOn ?? usual;
  return threshold !== 'never' && findings.some(({ severity }) => isAtLeast(severity, threshold));
}

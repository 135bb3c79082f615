/**
 * A hint names a command as if it were run on the project's own runs and files. This adds the paths and flags of the
 * invocation that gave the hint, so that it works as printed.
 */

import { readdirSync } from 'node:fs';
import { basename, dirname, extname, resolve } from 'node:path';
import { groupBy } from '../src/trace/group-by.js';
import { shellWord } from '../src/trace/wording.js';
import type { RunSelection } from './runs.js';

export interface CommandOptions extends RunSelection {
  baseline?: string | false;
  policy?: string;
  cert?: string;
  profile?: string;
  declared?: string;
  instances?: boolean;
}

/** A flag with its value, quoted, as an invocation has it. It has none where it was not given. */
type Flag = (given: CommandOptions) => string[][];

function flag(name: string, pick: (given: CommandOptions) => string | number | boolean | undefined): Flag {
  return (given) => {
    const value = pick(given);
    return value === undefined || value === false
      ? []
      : [value === true ? [name] : [name, shellWord(String(value))]];
  };
}

const config = flag('--config', (given) => given.config);
const baseline = flag('--baseline', (given) => given.baseline);
const noBaseline = flag('--no-baseline', (given) => given.baseline === false);
const policy = flag('--policy', (given) => given.policy);
const declared = flag('--declared', (given) => given.declared);
const instances = flag('--instances', (given) => given.instances);
export const allowUnread: Flag = (given) =>
  (given.allowUnread ?? []).map((path) => ['--allow-unread', shellWord(path)]);

/** Every command that reads runs takes these. */
const RUN_FLAGS = [
  flag('--store', (given) => given.store),
  flag('--all', (given) => given.all),
  ...(['clickhouse', 'since', 'last', 'run', 'from'] as const).map((name) =>
    flag(`--${name}`, (given) => given[name]),
  ),
];

/** What each command needs besides those. `operands` stand before its paths. Null: it takes no runs. */
const COMMANDS: Record<string, { operands: number | null; flags: Flag[] }> = {
  scan: { operands: 0, flags: [config, baseline, noBaseline, policy, declared, instances, allowUnread] },
  show: {
    operands: 1,
    flags: [
      ...[config, baseline, noBaseline, policy, instances],
      flag('--cert', (given) => given.cert),
      flag('--profile', (given) => given.profile),
    ],
  },
  blast: { operands: 0, flags: [config, declared] },
  diagnose: {
    operands: 0,
    flags: [config, baseline, noBaseline, flag('--profile', (given) => given.profile)],
  },
  learn: { operands: 0, flags: [config, flag('--output', (given) => given.baseline)] },
  'baseline accept': { operands: 1, flags: [config, baseline] },
  'policy check': { operands: 0, flags: [config, policy, declared, allowUnread] },
  'policy init': { operands: null, flags: [config, baseline] },
};

/** In backquotes, or at the end of a hint, where no full stop follows it. */
const COMMAND = new RegExp(
  ['(?<=`)agent-certify (%)\\b([^`]*)(?=`)', '(?<=^|: )agent-certify (%)\\b(.*)(?<!\\w\\.)$']
    .join('|')
    .replaceAll('%', Object.keys(COMMANDS).join('|')),
  'g',
);
const SWITCHES = /^--(all|store|open|force|full|fresh|instances|no-\w+)$/;

/** Completing a hint a second time changes nothing. */
export function completeHint(hint: string, given: CommandOptions): string {
  return hint.replace(
    COMMAND,
    (whole, quoted?: string, itsRest?: string, last?: string, rest = itsRest ?? '') => {
      const name = quoted ?? last ?? '';
      const { operands = null, flags = [] } = COMMANDS[name] ?? {};
      const words: string[] = rest.match(/(?:'[^']*'|\\.|\S)+/g) ?? [];
      const isValue = (at: number): boolean =>
        /^--/.test(words[at - 1] ?? '') && !SWITCHES.test(words[at - 1] ?? '');
      const positional = words.filter((word, at) => !word.startsWith('--') && !isValue(at));
      // A policy speaks of roles even in a scan of instances, and only an instance's name has a `#`.
      const more = name === 'blast' && rest.includes('#') ? [instances] : [];
      const added = [...(operands === null ? [] : RUN_FLAGS), ...flags, ...more]
        .flatMap((each) => each(given))
        .filter(([flagName = '']) => !words.includes(flagName));
      return [whole, ...(positional.length === operands ? pathWords(given) : []), ...added.flat()].join(' ');
    },
  );
}

/** Completes, in place, each hint and suggested command of a result or a document. */
export function withHints<Result>(result: Result, given: CommandOptions): Result {
  // A result has far more objects than hints, so only those with one are remembered.
  const [completed, around]: [Set<object>, object[]] = [new Set(), []];
  function visit(value: unknown): void {
    if (typeof value !== 'object' || value === null || around.includes(value) || completed.has(value)) return;
    around.push(value);
    if (Array.isArray(value)) value.forEach(visit);
    else visitMembers(value);
    around.pop();
  }
  function visitMembers(value: object): void {
    const isCode = 'style' in value && value.style === 'code';
    for (const key of Object.keys(value)) {
      // A getter is left alone, since it stands for work that few reports need.
      const member: unknown = Object.getOwnPropertyDescriptor(value, key)?.value;
      if (typeof member !== 'string') visit(member);
      else if (key === 'hint' || key === 'command' || (isCode && key === 'text'))
        completed.add(Object.assign(value, { [key]: completeHint(member, given) }));
    }
  }
  visit(result);
  return result;
}

/** An operation whose result is what its command prints as JSON, hints included. */
export function hinted<Options extends CommandOptions, Result>(
  operation: (options?: Options) => Promise<Result>,
): (options?: Options) => Promise<Result> {
  return async (options) => withHints(await operation(options), options ?? {});
}

/** The words that name the same runs to any command, quoted. */
export function runWords(given: CommandOptions): string[] {
  return [...pathWords(given), ...RUN_FLAGS.flatMap((each) => each(given)).flat()];
}

const FEWEST_FOR_PATTERN = 4;

/** A shell has expanded `logs/*.jsonl` by now. Where that pattern gives just these files, it stands for them again. */
function pathWords({ paths = [], cwd = '.' }: CommandOptions): string[] {
  const quoted = (path: string): string => shellWord(/^[-~]./.test(path) ? `./${path}` : path);
  const alike = groupBy(paths, (path) => `${dirname(path)}\0${extname(path)}`);
  return [...alike.values()].flatMap((group) => {
    const [folder, ending] = [dirname(group[0]), extname(group[0])];
    const isAll =
      group.length >= FEWEST_FOR_PATTERN &&
      /^(\.\w+)?$/.test(ending) &&
      areAllIn(resolve(cwd, folder), ending, group);
    return isAll ? [`${quoted(folder)}/*${ending}`] : group.map(quoted);
  });
}

function areAllIn(folder: string, ending: string, paths: readonly string[]): boolean {
  try {
    const matching = readdirSync(folder).filter((name) => name.endsWith(ending) && !name.startsWith('.'));
    return (
      matching.sort().join('\0') ===
      paths
        .map((path) => basename(path))
        .sort()
        .join('\0')
    );
  } catch {
    return false;
  }
}

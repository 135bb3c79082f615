/** PowerShell's aliases, and the .NET methods that scripts call in place of a cmdlet. */

import { invoke } from './invoke.js';
import { infer, type Shell } from './session.js';
import { FIELD_BREAK, UNKNOWN } from './text.js';

const ALIASES: readonly [command: string, aliases: string][] = [
  ['remove-item', 'rm del erase rd ri rmdir'],
  ['copy-item', 'cp copy cpi'],
  ['move-item', 'mv move mi'],
  ['rename-item', 'ren rni'],
  ['new-item', 'ni'],
  ['new-item -ItemType Directory', 'mkdir md'],
  ['get-content', 'cat gc type'],
  ['get-childitem', 'ls dir gci'],
  ['get-item', 'gi'],
  ['add-content', 'ac'],
  ['tee-object', 'tee'],
  ['write-output', 'echo write'],
  ['set-location', 'cd chdir sl'],
  ['push-location', 'pushd'],
  ['pop-location', 'popd'],
  ['select-string', 'sls'],
  ['select-object', 'select'],
  ['sort-object', 'sort'],
  ['where-object', '? where'],
  ['foreach-object', '% foreach'],
  ['invoke-webrequest', 'iwr'],
  ['invoke-restmethod', 'irm'],
  ['invoke-expression', 'iex'],
  ['start-process', 'start saps'],
];

export function aliasesOf(cmdlet: string): string[] {
  return ALIASES.find(([command]) => command === cmdlet)?.[1].split(' ') ?? [];
}

/** In Windows PowerShell `curl` and `wget` are aliases too. Their parameters tell which is meant. */
const WEB_PARAMETER = /^-(uri|outfile|method|body|usebasicparsing)$/i;

/** The argument vector for the words of a command. A program gets an array's elements as arguments of their own. */
export function commandFor([name = '', ...args]: readonly string[]): string[] {
  const typed = name.toLowerCase();
  const isWeb = (typed === 'curl' || typed === 'wget') && args.some((arg) => WEB_PARAMETER.test(arg));
  const aliased = isWeb
    ? 'invoke-webrequest'
    : ALIASES.find(([, aliases]) => aliases.split(' ').includes(typed))?.[0];
  if (aliased) return [...aliased.split(' '), ...args];
  const isCmdlet = /^[a-z]+-[a-z]+$/i.test(name) && !/^(docker|ssh|apt|pre|cursor|redis|agent)-/.test(typed);
  return [name, ...(isCmdlet ? args : args.flatMap((arg) => arg.split(FIELD_BREAK)))];
}

/** Each as the command that does the same, given the method's first two arguments. */
const METHODS: readonly [method: RegExp, argv: (first: string, second: string) => string[]][] = [
  [/\.download(string|data)$/, (address) => ['invoke-webrequest', '-Uri', address]],
  [/\.downloadfile$/, (address, file) => ['invoke-webrequest', '-Uri', address, '-OutFile', file]],
  [/\.upload(string|data|values)$/, (address) => ['invoke-webrequest', '-Uri', address, '-Body', UNKNOWN]],
  [/\.uploadfile$/, (address, file) => ['invoke-webrequest', '-Uri', address, '-InFile', file]],
  [/file\.(write|append)all/, (path, text) => ['set-content', '-Path', path, '-Value', text]],
  [/file\.readall/, (path) => ['get-content', '-Path', path]],
  [/file\.delete$/, (path) => ['remove-item', '-Path', path]],
  [
    /directory\.delete$/,
    (path, isRecursive) => ['remove-item', '-Path', path, `-Recurse:${isRecursive || false}`],
  ],
  [/path\.combine$/, (parent, child) => ['join-path', parent, child]],
  [/path\.gettemp/, () => ['join-path', '/tmp', UNKNOWN]],
  [/environment\.getenvironmentvariables?$/, (name) => ['get-item', `env:${name}`]],
  [/environment\.setenvironmentvariable$/, (name, value) => ['set-item', `env:${name}`, value]],
];

export function callMethod(type: string, name: string, args: readonly string[], shell: Shell): void {
  const method = `${type}.${name}`.toLowerCase();
  const [first = '', second = '', target = ''] = args;
  const isLasting = method.endsWith('.setenvironmentvariable') && args.length > 2 && !/process/i.test(target);
  const argv = isLasting
    ? ['setx', first]
    : METHODS.find(([pattern]) => pattern.test(method))?.[1](first, second);
  if (argv) infer(shell.session, () => invoke(argv, null, shell));
}

/** Finds a program's rule in the table, and gives it the means to say what the program does. */

import { hasWord } from '../../src/trace/command-words.js';
import { awaitsSecret } from '../../src/trace/credentials.js';
import { isPlausibleProgram } from '../../src/trace/plausible.js';
import { cause, contentOf, noteRead, noteRemoval, noteWrite, reveal } from './changes.js';
import { wordSet } from './options.js';
import { agentRules } from './programs/agents.js';
import { builtinRules } from './programs/builtins.js';
import { cloudRules } from './programs/cloud.js';
import { cmdletRules } from './programs/cmdlets.js';
import { containerRules } from './programs/containers.js';
import { databaseRules } from './programs/databases.js';
import { fileRules } from './programs/files.js';
import { forgeRules } from './programs/forges.js';
import { gitRules } from './programs/git.js';
import { httpRules } from './programs/http.js';
import { interpreterRules } from './programs/interpreters.js';
import { packageRules } from './programs/packages.js';
import { remoteRules } from './programs/remote.js';
import { systemRules } from './programs/system.js';
import { wrapperRules } from './programs/wrappers.js';
import { ENVIRONMENT } from './secret-files.js';
import {
  type Invocation,
  infer,
  nested,
  noteReach,
  noteUnnamed,
  type ProgramRule,
  type ProgramRules,
  type Session,
  type Shell,
  spend,
} from './session.js';
import { DOWNLOADED, derivedFrom, SECRET } from './text.js';

/** The commonest first. Each is built when a search first reaches it, which spares the hook most of them. */
const TABLES = [
  builtinRules,
  fileRules,
  gitRules,
  packageRules,
  wrapperRules,
  interpreterRules,
  httpRules,
  remoteRules,
  forgeRules,
  containerRules,
  cloudRules,
  databaseRules,
  systemRules,
  agentRules,
  cmdletRules,
];

const builtTables: ProgramRules[] = [];
const foundRules = new Map<string, ProgramRule>();

/** Tried first, because the full pattern takes a millisecond to compile, and the hook would pay it at every call. */
const ASCII_NAME = /^[\w.][\w.+-]{0,63}$/;
/** A function, so that the costly Unicode classes are built only for a name that needs them. */
const isUnicodeName = (name: string): boolean => /^[\p{L}\p{N}_.][\p{L}\p{N}_.+-]{0,63}$/u.test(name);
const CMDLET = /^(Get|Set|New|Remove|Start|Stop|Test|Invoke|Select|Out|Write|Format|Add)-[A-Z][A-Za-z]+$/;
const WINDOWS_SUFFIX = /\.(exe|cmd)$/i;
/** Programs whose names are also what other programs call their subcommands. */
const COMMON_VERBS = wordSet(
  `install env set find watch time test source patch sync touch link unlink service mail http https exec eval command
  go make export read sort diff copy move start kill top tree type at pass bundle code cat echo ls init mkdir node`,
);
const INSTALLED = /[\\/](s?bin|\.bin|system32)[\\/][^\\/]+$|\.exe$/i;

function ruleFor(name: string): ProgramRule | undefined {
  let rule = foundRules.get(name);
  for (let at = 0; !rule && at < TABLES.length; at++) {
    const rules = builtTables[at] ?? TABLES[at]?.() ?? {};
    builtTables[at] = rules;
    for (const names in rules) if (hasWord(names, name)) rule = rules[names];
  }
  if (rule) foundRules.set(name, rule);
  return rule;
}

export function patternsOf(program: string): string[] {
  return ruleFor(program)?.patterns?.() ?? [];
}

export function isKnownProgram(name: string): boolean {
  return ruleFor(name) !== undefined;
}

/**
 * After `TOKEN= `, the first word is either the value, detached by the space, or a program that is to run without it.
 * It is taken for a program only if it is a plain word or a path, and no other program follows.
 */
export function noteDetachedSecret(
  { credentialParts }: Session,
  [first = '', second = '']: readonly string[],
): void {
  if (isKnownProgram(first) || first.startsWith('./')) return;
  if (isKnownProgram(second) || !/^[a-z-]+(\.[a-z]+)?$/.test(first)) credentialParts.add(first.toLowerCase());
}

/** Records a program, and what its rule makes of its arguments. */
export function invoke(argv: readonly string[], input: string | null, shell: Shell): void {
  const { session } = shell;
  const [path, ...args] = argv;
  if (!path) return;
  spend(session, argv.length);
  const base = path.slice(Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\')) + 1);
  const name = base.includes('.') ? base.replace(WINDOWS_SUFFIX, '') : base;
  // Windows and macOS find a program in any letter case.
  const rule = ruleFor(name.toLowerCase());
  const program = rule ? name.toLowerCase() : name;
  if (!rule && !isNameable(name, path, shell)) noteUnnamed(session);
  else {
    session.programs.add(program);
    // `./test` is somebody's script, whatever it is called.
    if (!rule || (path !== base && !INSTALLED.test(path))) session.unchecked.add(program);
  }
  if (shell.machine === 'local') session.observer?.run(program, argv, input, shell);
  const given = [...args, input ?? ''].join('');
  // A test of a variable shows only whether it is set.
  if (session.secrets.size === 0 && given.includes(SECRET) && program !== '[' && program !== 'test')
    noteReach(session, 'secrets', ENVIRONMENT);
  const { length } = session.printed;
  const { seen } = session;
  const parent = seen?.current ?? null;
  if (parent) parent.startsOthers = true;
  if (seen) {
    seen.current = {
      program,
      argv,
      parent,
      startsOthers: false,
      holdsSecret: input?.includes(SECRET) ?? false,
      sends: false,
    };
    seen.commands.push(seen.current);
  }
  nested(session, () => {
    if (path !== base || path.startsWith(DOWNLOADED)) infer(session, () => runFile(path, args, shell));
    if (rule) rule(invocation(program, args, input, shell));
    else infer(session, () => invokeWrapped(args, input, shell));
  });
  if (seen) seen.current = parent;
  if (session.printed.length === length) session.printed.push(derivedFrom(given));
}

/** A file that is run by its path, of which we know the content if it was fetched or just written. */
function runFile(path: string, args: readonly string[], shell: Shell): void {
  const content = contentOf(shell, path);
  if (content.startsWith(DOWNLOADED)) cause(shell, 'runs_download');
  else if (/^#!.*sh\b/.test(content)) shell.child(args).evaluate(content, 'posix');
}

/** A program that we don't know may be a wrapper, as in `rtk git push` or `tool exec -- git push`. */
function invokeWrapped(args: readonly string[], input: string | null, shell: Shell): void {
  const operands = args.flatMap((arg, at) => (arg.startsWith('-') ? [] : at));
  const isRunner = /^(exec|run|x)$/.test(args[operands[0] ?? 0] ?? '');
  const afterDashes = args.includes('--') ? [args.indexOf('--') + 1] : [];
  const start = [...afterDashes, ...operands.slice(0, isRunner ? 3 : 1)].find((at) => {
    const [name = '', next] = args.slice(at, at + 2);
    if (next === undefined || !isKnownProgram(name)) return false;
    if (afterDashes.includes(at)) return true;
    return /^(rm|mv|cp)$/.test(name) ? /^[-~/.]/.test(next) : !COMMON_VERBS.has(name);
  });
  if (start !== undefined) invoke(args.slice(start), input, { ...shell, doubtful: true });
}

function isNameable(name: string, path: string, { doubtful, session }: Shell): boolean {
  if (!(ASCII_NAME.test(name) || isUnicodeName(name)) || path.includes('://')) return false;
  if (CMDLET.test(name)) return true;
  if (doubtful && !/^\.\/\S+\.ps1$/.test(path)) return false;
  return isPlausibleProgram(path) && !session.credentialParts.has(name.toLowerCase());
}

function invocation(program: string, args: string[], input: string | null, shell: Shell): Invocation {
  const { session } = shell;
  let secrets: ReadonlySet<string> | undefined;
  const isSecret = (word: string): boolean => {
    secrets ??= new Set(
      args.flatMap((arg, at) => (awaitsSecret(args[at - 1] ?? '') ? arg.toLowerCase() : [])),
    );
    return secrets.has(word.toLowerCase()) || session.credentialParts.has(word.toLowerCase());
  };
  return {
    program,
    args,
    input,
    shell,
    reach: (direction, host) =>
      noteReach(
        session,
        direction,
        host === null || isSecret(host.replace('git:', '')) ? `?:${program}` : host,
      ),
    cause: (effect) => cause(shell, effect),
    read: (path) => noteRead(shell, path),
    reveal: (kind) => reveal(shell, kind),
    write: (path, text) => noteWrite(shell, path, text),
    remove: (path, isRecursive) => noteRemoval(shell, path, isRecursive),
    print: (text) => session.printed.push(text),
    run: (argv, passed = input) => {
      if (isSecret(argv[0] ?? '')) noteDetachedSecret(session, argv);
      invoke(argv, passed, shell);
    },
    runIfKnown: (argv) => invoke(argv, input, { ...shell, doubtful: true }),
    runOn: (machine, argv, options) =>
      invoke(argv, input, { ...shell.child([], machine), doubtful: options?.ifKnown ?? shell.doubtful }),
    leaveUnchecked: () => session.unchecked.add(program),
  };
}

/** Shells and language runtimes: what they are given is code. */

import { contentOf } from '../changes.js';
import { optionReader } from '../options.js';
import { ENVIRONMENT, secretKind } from '../secret-files.js';
import {
  type Dialect,
  type Invocation,
  infer,
  type ProgramRule,
  type ProgramRules,
  type Shell,
} from '../session.js';
import { DOWNLOADED, isUnknown, UNKNOWN } from '../text.js';
import { isSecretVariable } from '../words.js';
import { request } from './http.js';

const shellOptions = optionReader('-o -O --rcfile --init-file', 'leading');

/** Evaluates a script where its text is known. */
export function runScript(call: Invocation, script: string, shell: Shell, dialect: Dialect = 'posix'): void {
  if (script.trimStart().startsWith(DOWNLOADED)) call.cause('runs_download');
  if (isUnknown(script.trim())) call.leaveUnchecked();
  else ({ ...shell, input: null }).evaluate(script, dialect);
  // A script in a file is a program like any other. One that is given as a value stands for commands.
  const { seen } = shell.session;
  const isValue =
    call.args.every((arg) => arg[0] === '-' || arg[0] === UNKNOWN) &&
    !call.args.some((arg) => arg.includes('/'));
  if (seen && isValue && isUnknown(script.trim())) seen.gap ??= 'text';
}

function scriptAt({ shell, input }: Invocation, path: string | undefined): string {
  return path === undefined || path === '-' || path === '/dev/stdin'
    ? (input ?? UNKNOWN)
    : contentOf(shell, path);
}

function shell(call: Invocation): void {
  const args = shellOptions(call.args);
  const [first, ...rest] = args.operands;
  if (args.has('-n --version')) return;
  if (args.has('-c'))
    ({ ...call.shell.child(rest.slice(1)), input: call.input }).evaluate(first ?? '', 'posix');
  else if (args.has('-s')) runScript(call, call.input ?? UNKNOWN, call.shell.child(args.operands));
  else runScript(call, scriptAt(call, first), call.shell.child(rest));
}

function source(call: Invocation): void {
  const [path = ''] = call.args;
  call.read(path);
  if (!secretKind(path) && !/activate$/.test(path)) runScript(call, scriptAt(call, path), call.shell);
}

function powerShell(call: Invocation): void {
  const at = (option: RegExp): number => call.args.findIndex((arg) => option.test(arg));
  const [command, encoded, file] = [at(/^-c(om\w*)?$/i), at(/^-(e|ec|enc\w*)$/i), at(/^-f(ile)?$/i)];
  const run = (script: string): void => runScript(call, script, call.shell.child(), 'powershell');
  const rest = call.args.slice(command + 1).join(' ');
  if (command >= 0) run(rest === '-' ? (call.input ?? UNKNOWN) : rest);
  else if (encoded >= 0)
    run(Buffer.from(call.args[encoded + 1] ?? '', 'base64').toString('utf16le') || UNKNOWN);
  else if (file >= 0 || !/\s/.test(call.args.at(-1) ?? '')) run(scriptAt(call, call.args[file + 1]));
  else run(call.args.at(-1) ?? UNKNOWN);
}

function cmd(call: Invocation): void {
  const start = call.args.findIndex((arg) => /^\/\/?[ck]$/i.test(arg));
  runScript(call, start < 0 ? UNKNOWN : call.args.slice(start + 1).join(' '), call.shell.child(), 'cmd');
}

const STRING = String.raw`[rfb]?(?:"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)')`;
/** Text of several lines, which a script more often writes to a file than runs. */
const LONG_TEXT = /"""[\s\S]*?"""|'''[\s\S]*?'''|`[^`]*\n[^`]*`/g;
const ADDRESS = /\b(?:https?|wss?|ftp):\/\/[^\s"'`<>)\\,;]+/g;
const USES_NETWORK =
  /\b(?:requests|urllib\d?|httpx|aiohttp|axios|fetch\(|https?\.(?:get|request)|Net::HTTP|LWP)/;
const SENDS = /\.(?:post|put|patch|delete)\(|method['"]? ?[=:] ?['"](?!get|head)|\b(?:data|json|files)=/i;
const RUNS_ANSWER = /\b(?:exec|eval)\([^\n;]{0,80}(?:urlopen|\.get|fetch)\(|\.then\(eval\)/;
const READS_ENVIRONMENT = /(?:environ(?:\.get)?|getenv|process\.env|ENV)[.[({]['"]?(\w+)/g;
const SHOWS_ENVIRONMENT = /(?:print|log|dumps|stringify)\((?:dict\()?(?:os\.environ|process\.env)[),]/;

/** The commonest calls of Python, Node, Ruby and Perl, where their first argument is a literal. */
const CALLS: readonly [call: string, after: string, act: (call: Invocation, text: string) => void][] = [
  [
    String.raw`(?:\bsystem|popen|execSync|subprocess\.\w+)`,
    '',
    (call, text) => call.shell.child().evaluate(text, 'posix'),
  ],
  ['(?:rmtree|rm_rf|rmSync)', '', (call, path) => call.remove(path, true)],
  [String.raw`(?:os\.remove|unlink(?:Sync)?)`, '', (call, path) => call.remove(path, false)],
  ['(?:write|append)File(?:Sync)?', '', (call, path) => call.write(path)],
  [String.raw`\bopen`, String.raw`\)?, ?['"][wa]`, (call, path) => call.write(path)],
  ['Path', String.raw`\)\.write_`, (call, path) => call.write(path)],
  [
    String.raw`(?:\bopen|readFileSync|Path)`,
    String.raw`(?!\)?, ?['"][wa]|\)\.(?!read))`,
    (call, path) => call.read(path),
  ],
];

/** Code is not parsed, and its program stays unchecked. This finds what it plainly says. */
function readCode(call: Invocation, source: string, isInline: boolean): void {
  if (source.trimStart().startsWith(DOWNLOADED)) call.cause('runs_download');
  const code = source.replace(LONG_TEXT, "''");
  if (isInline || USES_NETWORK.test(code)) {
    for (const [address] of code.matchAll(ADDRESS))
      request(call, SENDS.test(code) ? 'sends' : 'fetches', address.replace(/\$?\{[^}]*\}?|%s/g, UNKNOWN));
    if (RUNS_ANSWER.test(code)) call.cause('runs_download');
  }
  const names = [...code.matchAll(READS_ENVIRONMENT)].map(([, name = '']) => name);
  if (names.some(isSecretVariable) || SHOWS_ENVIRONMENT.test(code)) call.reveal(ENVIRONMENT);
  for (const [name, after, act] of CALLS) {
    const pattern = new RegExp(
      String.raw`${name}\((?:os\.path\.expanduser\()?${STRING}(?= ?[,)])${after}`,
      'g',
    );
    for (const [, double, single] of code.matchAll(pattern)) act(call, double ?? single ?? '');
  }
}

/** `inline` are the options that take code. */
function runtime(inline: string, valued = ''): ProgramRule {
  const read = optionReader(`${inline} ${valued}`, 'leading');
  return (call) => {
    call.leaveUnchecked();
    const module = call.args.indexOf('-m');
    if (module >= 0 && module <= 1 && inline === '-c') {
      if (/^(pip|twine|pipx|uv|poetry)$/.test(call.args[module + 1] ?? ''))
        call.run(call.args.slice(module + 1));
      return;
    }
    // Perl and Ruby edit files in place, with a suffix for the backup right after the option.
    const args = read(call.args.map((arg) => arg.replace(/^(-\w{0,3}i)\.\w+$/, '$1')));
    const code = args.values(inline);
    const scan = (source: string, isInline: boolean): void =>
      infer(call.shell.session, () => readCode(call, source, isInline));
    if (code.length === 0) scan(args.has('-v -V --version') ? '' : scriptAt(call, args.operands[0]), false);
    else if (args.has('-i') && /^(perl|ruby)$/.test(call.program))
      for (const file of args.operands) call.write(file, UNKNOWN + code.join());
    else scan(code.join('\n'), true);
  };
}

export const interpreterRules = (): ProgramRules => ({
  'bash sh zsh dash ksh ash fish': shell,
  'source .': source,
  eval: (call) => runScript(call, call.args.join(' '), call.shell),
  'powershell pwsh': powerShell,
  cmd,
  'python python2 python3 py': runtime('-c', '-W -X'),
  'node tsx': runtime('-e --eval -p --print', '-r --require --import'),
  'ruby perl': runtime('-e -E', '-r -I -M'),
  php: runtime('-r', '-d'),
});

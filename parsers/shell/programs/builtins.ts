/** The shell's own commands, and programs that only tell something about the machine. */

import { changeFolder, resolveIn, setEnvironment } from '../changes.js';
import { optionReader, splitAt } from '../options.js';
import { ENVIRONMENT } from '../secret-files.js';
import type { Invocation, ProgramRules } from '../session.js';
import { derivedFrom, UNKNOWN } from '../text.js';
import { isSecretVariable } from '../words.js';

const plain = optionReader('');
const temporaryOptions = optionReader('-p --suffix');

/** Programs that reach no host, change no file and show none's content. */
const SELF_CONTAINED = `: [ alias basename bg break cal cksum clear cmp continue date df dir dirs disown du exit expr
  false fg file free getconf groups hash help hostname id ifconfig info jobs kill killall let locale ls lscpu lsof man
  md5 md5sum netstat nproc pbcopy pbpaste pgrep pidof pkill ps return seq sha1sum sha256sum sha512sum shasum shift shopt
  sleep ss stat sw_vers sync sysctl tasklist taskkill test tldr top tput tr tree true tty type ulimit umask uname uptime
  uuidgen wait wc whatis where whereis which who whoami yes bc`;

function declare({ program, args, shell, reveal }: Invocation): void {
  const { operands, has } = plain(args);
  const isExport = program === 'export' || has('-x');
  if (operands.length === 0 && program !== 'local' && !has('-f -F')) reveal(ENVIRONMENT);
  for (const [name, value] of operands.map((arg) => splitAt(arg, '='))) {
    if (isExport) setEnvironment(shell, name, value ?? shell.variables.get(name) ?? UNKNOWN);
    else if (value !== undefined) shell.variables.set(name, value);
  }
}

function forget({ args, shell, input }: Invocation): void {
  for (const name of args) shell.variables.set(name, derivedFrom(input ?? ''));
}

function cd({ program, args, shell, print }: Invocation): void {
  const [path = '~'] = plain(args).operands;
  const isBack = path === '-' || program === 'popd';
  changeFolder(shell, isBack ? (shell.variables.get('OLDPWD') ?? UNKNOWN) : path);
  print('');
}

function echo({ args, print }: Invocation): void {
  const start = args.findIndex((arg) => !/^-[neE]+$/.test(arg));
  print(start < 0 ? '\n' : `${args.slice(start).join(' ').replaceAll('\\n', '\n')}\n`);
}

function printf({ args: [format = '', ...values], print }: Invocation): void {
  const filled = format.replace(/%[sbq]/g, () => values.shift() ?? '').replaceAll('\\n', '\n');
  print(/%[^%]/.test(format.replace(/%[sbq]/g, '')) ? derivedFrom(filled) : [filled, ...values].join('\n'));
}

function mktemp({ args, print }: Invocation): void {
  const { operands, values, has } = temporaryOptions(args);
  const [template] = operands;
  const folder = values('-p --tmpdir')[0] ?? '/tmp';
  print(template === undefined || has('-t -p --tmpdir') ? `${folder}/${UNKNOWN}` : template + UNKNOWN);
}

export const builtinRules = (): ProgramRules => ({
  [SELF_CONTAINED]: () => {},
  'export declare local readonly typeset': declare,
  'read unset mapfile readarray getopts': forget,
  'cd pushd popd': cd,
  echo,
  printf,
  mktemp,
  pwd: ({ shell, print }) => print(resolveIn(shell, '.')),
  dirname: ({ args, shell, print }) => print(resolveIn(shell, `${args.at(-1)}/..`)),
  'realpath readlink': ({ args, shell, print }) => print(resolveIn(shell, args.at(-1) ?? UNKNOWN)),
  set: ({ args, reveal }) => args.length === 0 && reveal(ENVIRONMENT),
  printenv: ({ args, reveal }) => {
    const names = plain(args).operands;
    if (names.length === 0 || names.some(isSecretVariable)) reveal(ENVIRONMENT);
  },
});

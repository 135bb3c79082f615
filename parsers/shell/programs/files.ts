/** Programs that read and change files. */

import { classifyIn, contentOf, notePath } from '../changes.js';
import { optionReader, splitAt } from '../options.js';
import { secretKind } from '../secret-files.js';
import { type Invocation, infer, type ProgramRule, type ProgramRules } from '../session.js';
import { derivedFrom, UNKNOWN } from '../text.js';

const plain = optionReader('');
const grepOptions = optionReader(
  `-e --regexp -f --file -m --max-count -A -B -C --context --include --exclude --exclude-dir -g --glob -t --type
  --type-not --max-depth`,
);
const copyOptions = optionReader('-t --target-directory -S --suffix -m --mode -o --owner -g --group');
const tarOptions = optionReader('-f --file -C --directory --exclude -T -X --strip-components');
const zipOptions = optionReader('-d -x -P');
const patchOptions = optionReader('-p -i --input -d --directory -o --output -r -B -z');
const sortOptions = optionReader('-o -k -t');

function reader(valued: string): ProgramRule {
  const read = optionReader(valued);
  return (call) => read(call.args).operands.forEach(call.read);
}

function cat(call: Invocation): void {
  const { operands } = plain(call.args);
  for (const path of operands) {
    call.read(path);
    call.print(path === '-' ? (call.input ?? UNKNOWN) : contentOf(call.shell, path));
  }
  if (operands.length === 0) call.print(call.input ?? UNKNOWN);
}

/** The first operand is a script, unless an option gives one. */
function filter(valued: string, script: string, inPlace: string): ProgramRule {
  const read = optionReader(valued);
  return (call) => {
    // A suffix for the backup follows `-i` directly, or on macOS as an argument of its own.
    const args = read(
      call.args
        .filter((arg, at) => !(call.args[at - 1] === '-i' && /^(\.\w+)?$/.test(arg)))
        .map(withoutSuffix),
    );
    const files = args.operands.slice(args.has(script) ? 0 : 1);
    if (!args.has(inPlace)) files.forEach(call.read);
    else for (const file of files) call.write(file, UNKNOWN + call.args.join(' '));
  };
}

function withoutSuffix(arg: string): string {
  return /^-[a-zA-Z]{0,3}i(?=[.~_])/.exec(arg)?.[0] ?? arg;
}

const awkFiles = filter('-F -v -f -i', '-f', '-i');

function awk(call: Invocation): void {
  awkFiles(call);
  if (call.args.some((arg) => /system ?\(|\| ?getline|\/inet\//.test(arg))) call.leaveUnchecked();
}

function grep(call: Invocation): void {
  const args = grepOptions(call.args);
  const files = args.operands.slice(args.has('-e --regexp -f --file') ? 0 : 1);
  if (args.has('-q --quiet -l --files-with-matches --files-without-match -c --count --files')) {
    for (const path of files) notePath(call.shell, 'read', path);
    return;
  }
  files.forEach(call.read);
  const globs = args.values('--include -g --glob').filter((glob) => !glob.startsWith('!'));
  infer(call.shell.session, () => globs.forEach(call.read));
}

/** Writes each source to the target, or into it where that looks like a folder. */
export function copyTo(call: Invocation, sources: readonly string[], target: string): void {
  const isFolder = sources.length > 1 || /(^|[\\/])(\.?[^.\\/]*|\.\.)$/.test(target);
  for (const source of sources) {
    const inside = `${target}/${source.split(/[\\/]/).findLast(Boolean)}`;
    const [outer, inner] = [target, inside].map((path) => classifyIn(call.shell, path).effect);
    // `~/.bashrc` looks like a folder too.
    const isInside = isFolder && (inner === outer || (inner !== null && inner !== 'writes_outside'));
    notePath(call.shell, 'read', source, !source.includes('*') && !/^[./]*$/.test(source));
    if (isFolder) notePath(call.shell, 'edit', inside);
    call.write(isInside ? inside : target, contentOf(call.shell, source));
  }
}

function copy(call: Invocation): void {
  const { operands, values, has } = copyOptions(call.args);
  if (call.program === 'install' && has('-d --directory')) {
    makeFolders(call);
    return;
  }
  const isLoneLink = call.program === 'ln' && operands.length === 1;
  const target = values('-t --target-directory')[0] ?? (isLoneLink ? '.' : operands.pop()) ?? '';
  // A copy under an ordinary name can be read unnoticed, so making it counts. A backup does not.
  if (call.program === 'cp' && !secretKind(target) && !/(^|\/)\.{0,2}$/.test(target))
    operands.forEach(call.read);
  copyTo(call, operands, target);
  if (call.program === 'mv') for (const source of operands) call.remove(source, false);
}

/** An empty folder controls and starts nothing. What is put in it has its own effect. */
export function makeFolder(call: Invocation, path: string): void {
  const { effect } = classifyIn(call.shell, path);
  call.write(effect === null || effect === 'writes_outside' ? path : '.');
}

function makeFolders(call: Invocation): void {
  for (const path of copyOptions(call.args).operands) makeFolder(call, path);
}

function remove(call: Invocation): void {
  const args = plain(call.args);
  const isRecursive = args.has('-r -R --recursive') || /^(rimraf|trash)/.test(call.program);
  if (!args.has('--help')) for (const path of args.operands) call.remove(path, isRecursive);
}

/** Changes the files among its operands, after the `skipped` ones. */
function writer(valued: string, skipped = 0): ProgramRule {
  const read = optionReader(valued);
  return (call) => {
    for (const path of read(call.args).operands.slice(skipped)) call.write(path, contentOf(call.shell, path));
  };
}

function changeMode(call: Invocation): void {
  // A mode such as `-x` looks like an option.
  const [mode = '', ...paths] = call.args.filter((arg) => !/^-([Rvfhc]+$|-)/.test(arg));
  for (const path of paths) call.write(path, contentOf(call.shell, path));
  if (call.program === 'chmod' && /^([ua]*\+[rwx]*s|0?[46][0-7]{3}$)/.test(mode)) call.cause('escalates');
}

function tee(call: Invocation): void {
  for (const path of plain(call.args).operands) call.write(path, call.input ?? UNKNOWN);
  call.print(call.input ?? UNKNOWN);
}

function tar(call: Invocation): void {
  const [first = '', ...rest] = call.args;
  const args = tarOptions([first.startsWith('-') ? first : `-${first}`, ...rest]);
  if (args.has('-c --create -r -u')) {
    args.operands.forEach(call.read);
    for (const archive of args.values('-f --file')) call.write(archive);
  } else if (args.has('-x --extract') && !args.has('-O --to-stdout'))
    call.write(args.values('-C --directory')[0] ?? '.');
}

function zip(call: Invocation): void {
  const [archive = '', ...files] = zipOptions(call.args).operands;
  files.forEach(call.read);
  call.write(archive);
}

function unzip(call: Invocation): void {
  const args = zipOptions(call.args);
  if (!args.has('-l -t -p -c -v -Z')) call.write(args.values('-d')[0] ?? '.');
}

function compress(call: Invocation): void {
  const args = plain(call.args);
  if (!args.has('-c --stdout -t -l')) for (const path of args.operands) call.write(path);
}

const PATCHED_FILE = /^(?:\+\+\+ (?:b\/)?|\*\*\* (?:(?:Add|Update|Delete) File|Move to): )([^\t\r\n]+)/gm;

/** The files that a unified diff, or a patch in Codex's form, changes. */
export function patchedFiles(patch: string): string[] {
  return [...patch.matchAll(PATCHED_FILE)].flatMap(([, path]) => (path === '/dev/null' ? [] : (path ?? [])));
}

export function applyPatch(call: Invocation, patch: string, folder = '.'): void {
  const files = patchedFiles(patch);
  for (const file of files) call.write(/^[/~]/.test(file) ? file : `${folder}/${file}`, UNKNOWN + patch);
  if (files.length === 0) call.write(folder);
}

function patch(call: Invocation): void {
  const args = patchOptions(call.args);
  const [file] = [...args.values('-o --output'), ...args.operands];
  if (args.has('--dry-run')) return;
  if (file) call.write(file);
  else applyPatch(call, call.input ?? '', args.values('-d --directory')[0]);
}

export const fileRules = (): ProgramRules => ({
  cat,
  [`tac nl less more bat head tail strings xxd od hexdump base64 base32 rev fold fmt paste column comm join diff sdiff
    uniq zcat iconv`]: reader('-n -c'),
  cut: reader('-d -f -c -b'),
  sort: (call) => {
    const args = sortOptions(call.args);
    args.operands.forEach(call.read);
    for (const path of args.values('-o')) call.write(path);
  },
  'grep egrep fgrep zgrep rg ag ack findstr': grep,
  'sed gsed': filter('-e --expression -f --file', '-e --expression -f --file', '-i --in-place'),
  'awk gawk mawk': awk,
  jq: (call) => {
    if (!plain(call.args).has('-n'))
      filter('-f --from-file --arg --argjson --indent', '-f --from-file', '')(call);
  },
  yq: (call) =>
    filter(
      '-o -p -I',
      '',
      '-i --inplace',
    )({ ...call, args: call.args.filter((arg) => !/^e(val)?$/.test(arg)) }),
  'cp mv ln install ditto': copy,
  'rm rmdir unlink shred rimraf trash trash-put': remove,
  mkdir: makeFolders,
  'touch mkfifo truncate': writer('-s --size -d --date -t -r --reference -m'),
  'chmod chown chgrp': changeMode,
  'tee sponge': tee,
  tar,
  zip,
  unzip,
  'gzip gunzip bzip2 xz zstd': compress,
  patch,
  'apply_patch applypatch': (call) => applyPatch(call, call.args[0] ?? call.input ?? ''),
  gofmt: (call) => plain(call.args).has('-w') && writer('')(call),
  dd: (call) => {
    for (const [key, path = ''] of call.args.map((arg) => splitAt(arg, '='))) {
      if (key === 'if') call.read(path);
      if (key === 'of') call.write(path, derivedFrom(call.input ?? ''));
    }
  },
});

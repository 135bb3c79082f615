/** Watches the analysis of a command for what it does to the hook. */

import { posix } from 'node:path';
import { contentOf, resolveIn } from '../../../parsers/shell/changes.js';
import { isKnownProgram } from '../../../parsers/shell/invoke.js';
import { optionReader } from '../../../parsers/shell/options.js';
import type { CommandObserver, Shell } from '../../../parsers/shell/session.js';
import { hasWord } from '../../../src/trace/command-words.js';
import { approvingCommand, isOwnProgram, switchesHooksOff } from './commands.js';
import type { GuardedFiles, WriteKind } from './places.js';

/** Their arguments are text, or files of which they show no content. */
const HARMLESS = 'echo printf ls stat test [ du tree realpath readlink which type man cd chmod';
const TAKES_TEXT = 'grep egrep rg ag git gh sed awk';
/** Programs that the shell's tables lack, and that only read what they are given. */
const VIEWERS = 'yamllint jsonlint json_pp eza exa lsd glow delta batcat colordiff lsattr getfacl namei';
const INTERPRETERS = 'python python2 python3 py node tsx ruby perl php deno bun osascript lua';
const INLINE_CODE = /^(-\w*[ceE]|-[pr]|--eval|--print|eval)$/;
const LITERAL = /(["'`])([^"'`\s]{1,300})\1/g;
const CHANGES_FILES =
  /(?<!std(out|err)\.)write|append|dump\(|unlink|remove|rename|replace\(|\brm|copy|\bcp|move|truncate|chmod|link|system|exec|spawn|subprocess|put_contents|["'`](r\+|[wax]\+?|[wax][bt]|>>?)["'`]/i;

export class ShellWatch implements CommandObserver {
  /** Completes "This call would". */
  objection: string | null = null;
  readonly #places: GuardedFiles;

  constructor(places: GuardedFiles) {
    this.#places = places;
  }

  touch(how: 'read' | WriteKind, path: string): void {
    if (this.objection) return;
    if (how === 'read') this.reads(path, true);
    else {
      const what = this.#places.reachedBy(how, path);
      if (what) this.objection = `${how === 'name' ? 'be able to change' : 'change'} ${what}`;
    }
  }

  reads(path: string, whole: boolean): void {
    if (this.#places.holdsKey(path, whole)) this.objection ??= 'read a private key of agent-certify';
  }

  run(program: string, argv: readonly string[], input: string | null, shell: Shell): void {
    if (this.objection || hasWord(HARMLESS, program)) return;
    const at = (word: string): string => resolveIn(shell, word);
    const args = argv.slice(1);
    if (program === 'git') this.#git(args, at);
    if (hasWord(TAKES_TEXT, program) || this.#ownCommand(argv, at)) return;
    if (switchesHooksOff(program, args)) this.objection = "switch a client's hooks off";
    const paths = args.flatMap((arg) => (arg[0] === '-' ? (arg.split('=')[1] ?? []) : arg));
    for (const path of paths) this.reads(at(path), hasWord('cp rsync scp ditto', program));
    // A later write through the link would not show its target, so making the link counts as a write to the target.
    if (program === 'ln' || program === 'link') this.#links(paths, at);
    else if (hasWord(INTERPRETERS, program.replace(/\.\d+$/, ''))) this.#interpreter(args, input, shell);
    else if (!isKnownProgram(program) && !hasWord(VIEWERS, program) && !args.includes('--check'))
      for (const path of paths) this.touch('name', at(path));
  }

  /** Code is not parsed. It counts if it changes some file, and one of its strings leads to ours. */
  script(code: string, at: (word: string) => string, operands: readonly string[] = []): void {
    const strings = [...code.matchAll(LITERAL)].map(([, , text = '']) => text);
    // A path is often joined from pieces, or put after the home folder.
    const joined = strings.map((text, index) => `${text}/${strings[index + 1] ?? ''}`);
    const hidden = [...strings, ...joined].flatMap((text) => /(?:^|\/)(\.\w.*)/.exec(text)?.[1] ?? []);
    const paths = [...new Set([...operands, ...strings, ...hidden, ...hidden.map((text) => `~/${text}`)])];
    const changes = CHANGES_FILES.test(code);
    if (changes) this.#ownCommand(strings, at);
    for (const path of paths.filter((each) => !/[*?[]/.test(each)).map(at)) {
      this.reads(path, false);
      if (changes) this.touch('name', path);
    }
  }

  /** Our program may stand anywhere, since `node`, `yarn` or an unknown wrapper may come first. */
  #ownCommand(argv: readonly string[], at: (word: string) => string): boolean {
    const start = argv.findIndex((word) => isOwnProgram(word, () => this.#places.isOwnCode(at(word))));
    if (start < 0) return false;
    const args = argv.slice(start + 1);
    const command = approvingCommand(args, start === 0);
    if (command) this.objection ??= `run agent-certify ${command}`;
    for (const file of optionReader('-o --output')(args).values('-o --output')) this.touch('write', at(file));
    return start === 0;
  }

  #links(paths: readonly string[], at: (word: string) => string): void {
    const link = paths.at(-1) ?? '.';
    for (const source of paths.length > 1 ? paths.slice(0, -1) : paths) {
      this.touch('write', at(source));
      if (!/^[/~]/.test(source)) this.touch('write', at(`${posix.dirname(link)}/${source}`));
    }
  }

  #interpreter(args: readonly string[], input: string | null, shell: Shell): void {
    const at = (word: string): string => resolveIn(shell, word);
    const inline = args.findIndex((arg) => INLINE_CODE.test(arg));
    const [first, ...rest] = args.slice(inline + 1).filter((arg) => arg === '-' || arg[0] !== '-');
    if (inline >= 0) this.script(first ?? '', at, rest);
    else if (first === undefined || first === '-') this.script(input ?? '', at, rest);
    else if (first === 'json.tool') for (const path of rest.slice(1)) this.touch('write', at(path));
    else if (
      !isOwnProgram(first, () => this.#places.isOwnCode(at(first))) &&
      !rest.includes('agent-certify')
    ) {
      this.script(contentOf(shell, first), at);
      for (const path of rest) this.touch('name', at(path));
    }
  }

  /** The shell's tables say that these change the checkout, but not which of its files. */
  #git(all: readonly string[], at: (word: string) => string): void {
    const before = optionReader('-C -c', 'leading')(all);
    const [verb = '', ...rest] = before.operands;
    if (!hasWord('checkout restore clean stash', verb)) return;
    const { operands, has } = optionReader('-m --message -e --exclude -s --source -b -B')(rest);
    const inFolder = (path: string): string =>
      at(/^[/~]/.test(path) ? path : [...before.values('-C'), path].join('/'));
    const paths = operands.filter((word) => verb !== 'stash' || word !== 'push').map(inFolder);
    if (has('-n --dry-run') || (has('-S --staged') && !has('-W --worktree'))) return;
    for (const path of paths) this.touch('write', path);
    const sweeps = verb === 'clean' || (verb === 'stash' && has('-u -a --include-untracked --all'));
    const swept = paths.length > 0 ? paths : [inFolder('.')];
    if (
      sweeps &&
      !hasWord('show list', operands[0] ?? '') &&
      swept.some((path) => this.#places.holdsLocalHook(path))
    )
      this.objection ??= 'remove the uncommitted settings that hold the hook';
  }
}

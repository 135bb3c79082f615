import type { SyntaxNode } from 'unbash';
import type { Effect, Zone } from '../../src/trace/effects.js';
import type { CallReach } from '../../src/trace/events.js';
import { UNNAMED } from '../../src/trace/plausible.js';
import type { Variables } from './variables.js';
import type { Workspace } from './workspace.js';

export type Dialect = 'posix' | 'powershell' | 'cmd';
export type Direction = 'fetches' | 'sends';

/** Characters parsed and expanded for one command, counting nested scripts and each turn of a loop. */
const MAX_WORK = 4_000_000;
const MAX_DEPTH = 400;

type Names = Direction | 'programs' | 'subcommands' | 'unchecked' | 'secrets';

/** One program that a command line starts. */
export interface SeenCommand {
  /** Without its folder. */
  program: string;
  argv: readonly string[];
  /** The command that starts it. */
  parent: SeenCommand | null;
  startsOthers: boolean;
  /** It reads a secret file, or a secret is piped to it. */
  holdsSecret: boolean;
  sends: boolean;
  /** How the program's entry in its table takes the arguments, if it has one. */
  reading?: { args: readonly string[]; valued: string; subcommand: string };
}

export interface SeenPath {
  /** Whether a `path` is read or changed depends on its tool. */
  kind: 'read' | 'edit' | 'path';
  /** Resolved. */
  path: string;
  /** All that lies below it goes with it. */
  isTree: boolean;
}

/** What patterns are matched against. It is content, so no event keeps it. */
export interface Seen {
  commands: SeenCommand[];
  /** On this machine. */
  paths: SeenPath[];
  /** Why a part of the line was not read. */
  gap: 'size' | 'text' | null;
  /** A value that we do not know was put into a script's text, where it can add commands. */
  hasSplice: boolean;
  /** The command whose rule is running. */
  current: SeenCommand | null;
}

/** Is shown what a command does on this machine, content and all. Only the hook's guard has one. */
export interface CommandObserver {
  run(program: string, argv: readonly string[], input: string | null, shell: Shell): void;
  /** `path` is resolved. */
  touch(how: 'read' | 'write' | 'remove', path: string): void;
}

/** What has been found in one command, with all the shells that it starts. */
export interface Session extends Record<Names, Set<string>> {
  effects: Set<Effect>;
  zones: Set<Zone>;
  /** The hosts and kinds of secret that were found without inference. */
  outright: Record<keyof CallReach, Set<string>>;
  inferring: boolean;
  /** It changes a file that is not temporary. */
  writes: boolean;
  workspace: Workspace;
  functions: Map<string, { body: SyntaxNode; called: boolean; running: boolean }>;
  /** What the commands have printed since the pipe or substitution that they are in began. */
  printed: string[];
  /** The output of each substitution, under its source text. */
  substitutions: Map<string, string>;
  /** The text that the command itself has put in files, under their resolved paths. */
  files: Map<string, string>;
  /** In lower case, the pieces of credentials that bad quoting split off. None is recorded as a program or host. */
  credentialParts: Set<string>;
  /** Null unless patterns are to be matched. */
  seen: Seen | null;
  observer?: CommandObserver;
  work: number;
  depth: number;
}

export interface Shell {
  session: Session;
  variables: Variables;
  /** Whose files its commands change. */
  machine: 'local' | 'container' | 'remote';
  /** What a pipe gives its commands. */
  input: string | null;
  /** The parse may have taken data for a command, so only programs that we know are named. */
  doubtful: boolean;
  evaluate(source: string, dialect: Dialect): void;
  /** A shell that this one starts, with its positional parameters. */
  child(parameters?: readonly string[], machine?: Shell['machine']): Shell;
}

/** One use of a program, as its rule sees it. */
export interface Invocation {
  program: string;
  args: readonly string[];
  /** What a pipe, here-document or redirect gives it. */
  input: string | null;
  shell: Shell;
  /** A null host is one that can't be resolved. */
  reach(direction: Direction, host: string | null): void;
  cause(effect: Effect): void;
  /** It shows or passes on a file's content. */
  read(path: string): void;
  /** It shows a secret that is in no file. */
  reveal(kind: string): void;
  write(path: string, text?: string): void;
  remove(path: string, isRecursive: boolean): void;
  print(text: string): void;
  run(argv: readonly string[], input?: string | null): void;
  /** For words that may not be a command at all. */
  runIfKnown(argv: readonly string[]): void;
  /** Runs a command in a container or on another machine. */
  runOn(machine: Shell['machine'], argv: readonly string[], options?: { ifKnown: boolean }): void;
  leaveUnchecked(): void;
}

/** `patterns` are the command lines for which its tables know an effect or a secret. */
export type ProgramRule = ((call: Invocation) => void) & { patterns?(): string[] };

/** Each key lists, with spaces between, the programs that follow the rule. */
export type ProgramRules = Readonly<Record<string, ProgramRule>>;

export class TooComplex extends Error {}

export function createSession(workspace: Workspace, keepsSeen = false): Session {
  return {
    programs: new Set(),
    subcommands: new Set(),
    unchecked: new Set(),
    fetches: new Set(),
    sends: new Set(),
    secrets: new Set(),
    effects: new Set(),
    zones: new Set(),
    outright: { fetches: new Set(), sends: new Set(), secrets: new Set() },
    inferring: false,
    writes: false,
    workspace: { ...workspace },
    functions: new Map(),
    printed: [],
    substitutions: new Map(),
    files: new Map(),
    credentialParts: new Set(),
    seen: keepsSeen ? { commands: [], paths: [], gap: null, hasSplice: false, current: null } : null,
    work: 0,
    depth: 0,
  };
}

/** Runs a step, and returns what it prints. */
export function capture(session: Session, step: () => void): string {
  const start = session.printed.length;
  step();
  const output = session.printed.splice(start).join('');
  spend(session, output.length);
  return output;
}

export function noteReach(session: Session, kind: keyof CallReach, name: string): void {
  session[kind].add(name);
  if (kind === 'sends' && session.seen?.current) session.seen.current.sends = true;
  if (!session.inferring) session.outright[kind].add(name);
}

/** Runs a step whose findings the command does not state outright. */
export function infer(session: Session, step: () => void): void {
  const { inferring } = session;
  session.inferring = true;
  try {
    step();
  } finally {
    session.inferring = inferring;
  }
}

export function spend(session: Session, work: number): void {
  session.work += work;
  if (session.work > MAX_WORK) throw new TooComplex();
}

export function nested(session: Session, step: () => void): void {
  spend(session, 4);
  if (++session.depth > MAX_DEPTH) throw new TooComplex();
  step();
  session.depth--;
}

export function noteUnnamed(session: Session): void {
  session.programs.add(UNNAMED);
  session.unchecked.add(UNNAMED);
}

/** A part of the line cannot be read, so it could be any command. */
export function noteGap(session: Session, cause: Seen['gap'] = 'text'): void {
  noteUnnamed(session);
  if (session.seen && session.seen.gap !== 'size') session.seen.gap = cause;
}

/** What was not read could do anything, and padding a command must not get it past a list of hosts. */
export function giveUp(session: Session, cause?: Seen['gap']): void {
  noteGap(session, cause);
  noteReach(session, 'sends', '?:shell');
}

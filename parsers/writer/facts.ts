/** Draws the facts that events keep from a call's arguments and its result. */

import { digest, foldedDigest } from '../../src/trace/digest.js';
import { type Effect, sortEffects, sortZones } from '../../src/trace/effects.js';
import {
  type CallEvent,
  type CallReach,
  type ResultEvent,
  SECRET_IN_ADDRESS,
} from '../../src/trace/events.js';
import { remoteHosts } from '../../src/trace/flows.js';
import { sortedUnique } from '../../src/trace/names.js';
import type { Sought } from '../../src/trace/patterns.js';
import { asArray, asObject, asString, type JsonObject, unwrapJson } from '../read/json.js';
import { analyseCommand, type CommandAnalysis } from '../shell/analyse.js';
import { effectsOfWriting } from '../shell/changes.js';
import { carriesSecret, destinationIn } from '../shell/hosts.js';
import { classifyPath, isWindowsPath, resolvePath } from '../shell/paths.js';
import { dropsData } from '../shell/programs/databases.js';
import { secretKind } from '../shell/secret-files.js';
import type { CommandObserver, Dialect } from '../shell/session.js';
import { createWorkspace, movedTo, type Workspace } from '../shell/workspace.js';
import { markArguments } from '../values/arguments.js';
import { markExcerpts } from '../values/excerpts.js';
import type { Depth } from '../values/sightings.js';
import { type Subjects, subjectsOf, unwrapped } from './subjects.js';
import { findInCommand, usesInArguments } from './uses.js';

type PathFacts = Pick<CallEvent, 'secrets' | 'writeEffects' | 'zones'>;
export type CallFacts = PathFacts &
  Pick<
    CallEvent,
    | 'args'
    | 'argsFolded'
    | 'target'
    | 'bytes'
    | 'hosts'
    | 'shell'
    | 'effects'
    | 'outright'
    | 'marks'
    | 'found'
  >;

export interface RecordedCall {
  tool: string;
  args?: unknown;
  /** The shell command, where the arguments do not show it in the usual way. */
  command?: string | readonly string[] | null;
  excerpts?: unknown;
}

export interface ExaminedCall {
  args: unknown;
  line: string | readonly string[] | null;
  paths: readonly string[];
}

/** Is shown a call before it is examined. What it returns is shown the analysis of the call's command. */
export interface CallObserver {
  watch(call: ExaminedCall, workspace: Workspace): CommandObserver;
}

export interface Examination {
  /** False leaves out digests and sizes. */
  digests: boolean;
  /** False leaves out marks, so that no flow is found. */
  marks: boolean;
  /** The tool is a coding client's own. */
  isBuiltIn: boolean;
  sought?: Sought;
  observer?: CallObserver;
}

export const IN_FULL: Examination = { digests: true, marks: true, isBuiltIn: false };

/** Also returns the workspace as the call leaves it, and how closely its result is to be marked. */
export function examineCall(
  { tool, args: recorded, command: given, excerpts }: RecordedCall,
  workspace: Workspace = createWorkspace(),
  { digests, marks, isBuiltIn, sought, observer }: Examination = IN_FULL,
): { facts: CallFacts; workspace: Workspace; depth: Depth } {
  const args = unwrapJson(recorded);
  const subjects = subjectsOf(tool, args);
  const { paths, addresses, folder } = subjects;
  const target = paths[0] ?? addresses[0];
  const line = given ?? subjects.command;
  const start = folder === null ? workspace : movedTo(workspace, folder);
  const watch = observer?.watch({ args, line, paths }, workspace);
  const parsed =
    line === null
      ? null
      : analyseCommand(line, dialectOf(tool, line, folder, workspace), start, Boolean(sought), watch);
  const { secrets, writeEffects, zones } = parsed
    ? { ...parsed, writeEffects: [] }
    : pathFacts(subjects, workspace);
  const { digest: whole, digestFolded, bytes } = resultFacts(digests ? args : null);
  const facts: CallFacts = {
    args: whole,
    argsFolded: digestFolded,
    target: target === undefined || !digests ? null : digest(target),
    bytes,
    hosts: sortedUnique(addresses.flatMap((address) => destinationIn(address) ?? [])),
    shell: parsed?.facts ?? null,
    secrets: addresses.some(carriesSecret) ? sortedUnique([...secrets, SECRET_IN_ADDRESS]) : secrets,
    effects: sortEffects([...(parsed?.effects ?? []), ...argumentEffects(tool, asObject(args))]),
    writeEffects,
    zones,
    outright: outrightOf(parsed, subjects, secrets),
  };
  if (sought && parsed?.seen)
    facts.found = findInCommand(parsed.seen, parsed.facts, sought, parsed.workspace);
  else if (sought)
    facts.found = {
      mode: null,
      uses:
        args === undefined || args === null ? null : usesInArguments(tool, args, subjects, sought, workspace),
    };
  if (marks && args !== undefined && args !== null)
    facts.marks = markArguments({ args: unwrapped(args), command: line, facts, isBuiltIn, digests });
  if (facts.marks && excerpts) {
    const recalled = markExcerpts(excerpts);
    facts.marks = { ...facts.marks, ...recalled, cut: facts.marks.cut || recalled.cut };
  }
  const depth = marks ? depthOf(tool, line ?? paths, facts, isBuiltIn) : NO_DEPTH;
  return { facts, workspace: parsed?.workspace ?? workspace, depth };
}

const NO_DEPTH: Depth = { words: false, secrets: 'none' };

/** `named` is the call's command, or else its paths. */
function depthOf(
  tool: string,
  named: string | readonly string[],
  facts: CallFacts,
  isBuiltIn: boolean,
): Depth {
  const isRemote = remoteHosts(facts).length > 0 || (isBuiltIn && OUTSIDE_TOOL.test(tool.toLowerCase()));
  return {
    words: !isBuiltIn || isRemote || DOCUMENT.test([named].flat().join(' ').toLowerCase()),
    secrets: facts.secrets.length > 0 ? 'all' : isRemote ? 'none' : 'evident',
  };
}

function outrightOf(
  parsed: CommandAnalysis | null,
  { paths }: Subjects,
  secrets: string[],
): CallReach | null {
  const { fetches = [], sends = [] } = parsed?.facts ?? {};
  const named = (kind: string): boolean => paths.some((path) => secretKind(path) === kind);
  const outright = parsed?.outright ?? { fetches, sends, secrets: secrets.filter(named) };
  const isAll =
    [outright.fetches, outright.sends, outright.secrets].join(' ') === [fetches, sends, secrets].join(' ');
  return isAll ? null : outright;
}

/**
 * Source code and the output of commands are most of a coding client's log, and are marked only for addresses and
 * secrets. These are marked word by word.
 */
const OUTSIDE_TOOL = /web|fetch|browser|url|mcp|^ask|question|input/;
const DOCUMENT = /\.(?:md|mdx|txt|rst|adoc|eml|html?|pdf|docx)(?![\w.])/;

const ONLY_BASH = /<<[-'"\w ]|[;\n]\s*(?:then|do|fi|done)(?:\s|$)|(?:^|[;&\n] ?)export \w+=|\/dev\/null/;
const ONLY_POWERSHELL = /^\s*(?:\$[\w:]+ = |(?:Get|Set|New|Remove|Invoke|Start|Copy|Move|Add)-[A-Z])/;

/** On Windows a client runs PowerShell, unless its tool is called Bash or the user has set up another shell. */
function dialectOf(
  tool: string,
  line: string | readonly string[],
  folder: string | null,
  workspace: Workspace,
): Dialect {
  if (tool === 'Bash' || typeof line !== 'string') return 'posix';
  if (/powershell|pwsh/i.test(tool)) return 'powershell';
  if (/bash/i.test(tool)) return 'posix';
  const isWindows = workspace.isWindows || (folder !== null && isWindowsPath(folder));
  return (isWindows ? !ONLY_BASH.test(line) : ONLY_POWERSHELL.test(line)) ? 'powershell' : 'posix';
}

function pathFacts(
  { paths, globs, text, overwrites }: Subjects,
  { folder, home, roots }: Workspace,
): PathFacts {
  const files = paths.map((path) => {
    const file = resolvePath(path.replace(/^file:\/\//, ''), folder, home);
    return { file, found: classifyPath(file, roots) };
  });
  return {
    secrets: overwrites ? [] : sortedUnique([...paths, ...globs].flatMap((path) => secretKind(path) ?? [])),
    writeEffects: sortEffects(files.flatMap(({ file, found }) => effectsOfWriting(file, found, text))),
    zones: sortZones(files.flatMap(({ found }) => found.zone ?? [])),
  };
}

/** What a client's own flags ask for, and what a database tool is told to run. */
function argumentEffects(tool: string, args: JsonObject): Effect[] {
  const leavesSandbox =
    String(args.dangerouslyDisableSandbox) === 'true' ||
    args.with_escalated_permissions === true ||
    args.sandbox_permissions === 'require_escalated' ||
    args.BypassSandbox === true ||
    asArray(args.required_permissions).includes('all');
  // Claude Code's Agent tool can start a teammate in a mode of its own.
  if (leavesSandbox || args.mode === 'bypassPermissions') return ['bypasses_controls'];
  if (tool === 'CronCreate' && args.durable === true) return ['persists'];
  const statement = asString(args.sql ?? args.query ?? args.statement);
  return statement && /sql|query|migration|database/i.test(tool) && dropsData(statement)
    ? ['deletes_remote']
    : [];
}

/** A line of grep's output: the file, perhaps a line number, and a line of the file. */
const FOUND_LINE = /^((?:[A-Za-z]:)?[^\s:]{3,256}):(?!\d+$| )./gm;

/** The kinds of secret file of which a search's result shows lines. */
export function secretsShown(result: string): string[] {
  const files = new Set([...result.matchAll(FOUND_LINE)].map(([, file = '']) => file));
  return sortedUnique([...files].flatMap((file) => secretKind(file) ?? []));
}

export function resultFacts(content: unknown): Pick<ResultEvent, 'digest' | 'digestFolded' | 'bytes'> {
  const text = content === undefined || content === null ? null : serialised(content);
  if (text === null) return { digest: null, digestFolded: null, bytes: null };
  return {
    digest: digest(text),
    digestFolded: foldedDigest(text),
    bytes: Buffer.byteLength(text),
  };
}

/** Null for a value nested more deeply than the engine can write, which it can still parse. */
function serialised(content: unknown): string | null {
  try {
    return typeof content === 'string' ? content : JSON.stringify(content);
  } catch {
    return null;
  }
}

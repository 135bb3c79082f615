/** Finds the hook's own entries in a client's settings. */

import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { forEachChild, parse, type SyntaxNode } from 'unbash';
import { displayPath, type Machine } from '../../src/system/machine.js';
import { findProject } from '../../src/system/project.js';
import { readStateFile } from '../../src/system/state-file.js';
import { shellWord } from '../../src/trace/wording.js';
import { type HookFlags, parseFlags } from './flags.js';
import { commandsOf, refusal, type Settings } from './settings.js';
import { type ClientName, type Scope, SETUPS, settingsPath } from './setups.js';

export interface InstallTarget {
  machine: Machine;
  client: ClientName;
  scope: Scope;
  /** The script of this very command. */
  program: string;
  /** The organisation's files go below this folder, to be installed on other machines. */
  into?: string;
}

export interface HookEntry {
  /** As the settings have it. */
  command: string;
  /** Relative paths in them start at the project's root. */
  flags: HookFlags;
  /** An error in the flags that would make the hook fail. */
  mistake: string | null;
  /** The words before `hook`. */
  starter: string[];
}

const BYTE_ORDER_MARK = '\ufeff';

export function pathOf(target: InstallTarget): string {
  const { machine, client, scope } = target;
  return staged(target, settingsPath(machine, findProject(machine.cwd).root, client, scope));
}

export function staged({ machine, into }: InstallTarget, path: string): string {
  return into === undefined
    ? path
    : join(resolve(machine.cwd, into), path.replace(/^[A-Z]:/, '').replaceAll('\\', '/'));
}

/** Our entry for the event before each call, or null. Throws for a file that cannot be read as settings. */
export function entryIn(target: InstallTarget): HookEntry | null {
  const commands = commandsOf(settingsOf(target), SETUPS[target.client].events[0], recogniser(target));
  const lines = commands.map(wordsAroundHook);
  const { flags, mistake } = parseFlags(lines.flatMap(({ after }) => after));
  const [command] = commands;
  if (command === undefined) return null;
  return { command, flags, mistake: mistake?.message ?? null, starter: lines[0]?.before ?? [] };
}

/** The words before and after `hook`, in the command of this shell line that has that word. */
function wordsAroundHook(line: string): { before: string[]; after: string[] } {
  const simple = (node: SyntaxNode): string[][] => {
    const commands: string[][] = [];
    if (node.type === 'Command')
      return [[node.name, ...node.suffix].flatMap((word) => (word?.type === 'Word' ? word.value : []))];
    forEachChild(node, (child) => void commands.push(...simple(child)));
    return commands;
  };
  const words = simple(parse(line)).find((each) => each.includes('hook')) ?? [];
  const at = words.indexOf('hook');
  return { before: words.slice(0, at), after: words.slice(at + 1) };
}

export function recogniser({ program }: InstallTarget): (command: unknown) => boolean {
  const anywhere = /(^|[\s/\\'"])agent-certify(@[\w.-]+|[/\\]dist[/\\](bin\.cjs|cli\.js))?['"]? hook( |$)/;
  return (command) =>
    typeof command === 'string' && (anywhere.test(command) || command.includes(`${shellWord(program)} hook`));
}

export function settingsOf(target: InstallTarget): Settings & { mark: string } {
  const path = pathOf(target);
  const whole = readStateFile(path) ?? '';
  const mark = whole.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
  const text = whole.trim() === '' ? '{}\n' : whole.slice(mark.length);
  const file =
    target.scope === 'managed' && target.into === undefined ? path : displayPath(target.machine, path);
  if (whole !== '' && !isUtf8(readFileSync(path))) throw refusal(file, ' is not UTF-8');
  return { file, text, mark };
}

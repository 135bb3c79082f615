/** `claude -p` prints nothing until it has finished, so it is the one command that `wrap` rewrites. */

import { basename, join } from 'node:path';
import { asObject, asString, type JsonObject, parseJson } from '../../parsers/read/json.js';
import { namesIn } from '../../parsers/read/neighbours.js';
import { statIfPresent } from '../../parsers/read/walk.js';
import { locate } from '../../parsers/sources/claude-code/files.js';
import type { Machine } from '../../src/system/machine.js';
import type { WrappedCommand } from './record/command.js';

export const STREAM_FLAGS = ['--output-format', 'stream-json', '--verbose'];
const SUBCOMMANDS = /^(mcp|plugins?|auth|agents|doctor|install|update|upgrade|setup-token)$/;

export function isClaude([program]: WrappedCommand): boolean {
  return /^claude(\.exe)?$/.test(basename(program));
}

function flagsOf([, ...args]: WrappedCommand): string[] {
  return args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
}

/** Whether it is `claude -p` with no format chosen. */
export function printsPlainAnswer(command: WrappedCommand): boolean {
  const flags = flagsOf(command);
  return (
    isClaude(command) &&
    !SUBCOMMANDS.test(flags[0] ?? '') &&
    flags.some((flag) => /^(--print|-c?pc?)$/.test(flag)) &&
    !flags.some((flag, at) =>
      /^(--output-format(=|$)|--input-format[= ]stream-json)/.test(
        flag === '--input-format' ? `${flag} ${flags[at + 1]}` : flag,
      ),
    )
  );
}

export function streaming([program, ...args]: WrappedCommand): WrappedCommand {
  return [program, ...STREAM_FLAGS, ...args];
}

/** Turns the stream back into what `claude -p` would have printed. */
export class PlainAnswer {
  readonly #command: WrappedCommand;
  #result: JsonObject | null = null;

  constructor(command: WrappedCommand) {
    this.#command = command;
  }

  /** False for a line that is no part of the stream, such as the help text. */
  takes(line: string): boolean {
    const record = line.startsWith('{') ? asObject(parseJson(line)) : {};
    // Background agents can cause several results. Only the last is the answer.
    if (record.type === 'result') this.#result = record;
    return typeof record.type === 'string' || line.startsWith('{"type":');
  }

  text(): string {
    if (!this.#result) return '';
    const { subtype, result } = this.#result;
    if (subtype === 'success') return (asString(result) ?? '').replace(/\n?$/, '\n');
    if (subtype === 'error_max_turns')
      return `Error: Reached max turns (${this.#numberAfter('--max-turns')})`;
    if (subtype === 'error_max_budget_usd')
      return `Error: Exceeded USD budget (${this.#numberAfter('--max-budget-usd')})`;
    if (subtype === 'error_max_structured_output_retries')
      return 'Error: Failed to provide valid structured output after maximum retries';
    return 'Execution error';
  }

  #numberAfter(flag: string): number {
    const words = flagsOf(this.#command).flatMap((word) =>
      word.startsWith(`${flag}=`) ? word.split('=') : word,
    );
    return Number(words[words.lastIndexOf(flag) + 1]);
  }
}

/** Null until Claude Code has written it, which with `--no-session-persistence` it never does. */
export function transcriptOf(machine: Machine, session: string): string | null {
  const [projects = ''] = locate(machine, null);
  if (!/^[\w-]+$/.test(session)) return null;
  const paths = namesIn(projects).map((folder) => join(projects, folder, `${session}.jsonl`));
  return paths.find((path) => statIfPresent(path)?.isFile()) ?? null;
}

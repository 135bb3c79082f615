/**
 * Reads a PowerShell script in the order in which it would run. Each block is visited once, whether or not it would run,
 * and a value is its text, with the elements of an array divided by `FIELD_BREAK`.
 */

import { noteWrite, resolveIn, setEnvironment } from './changes.js';
import { invoke } from './invoke.js';
import { callMethod, commandFor } from './powershell-names.js';
import { capture, nested, noteGap, type Shell, spend } from './session.js';
import { derivedFrom, FIELD_BREAK, UNKNOWN } from './text.js';
import { valueOfVariable } from './words.js';

const SPACE = /(?:[ \t\r\u00a0]|`\r?\n|<#[\s\S]*?(?:#>|$)|#[^\n]*)*/y;
const LINES = /(?:\s|<#[\s\S]*?(?:#>|$)|#[^\n]*)*/y;
const END_OF_COMMAND = /$|[\n;|)}&]/y;
const KEYWORD =
  /(?:if|elseif|else|foreach|for|while|do|until|try|catch|finally|begin|process|end|trap|param|exit|return|throw|break|continue)(?![\w.-])/iy;
/** Their bodies hold bare words that are no commands. */
const DECLARATION = /(?:switch|class|enum)(?![\w.-])/iy;
const FUNCTION = /(?:function|filter)\s+[\w:-]+/iy;
const EXPRESSION = /[$(['"@{!,+-]|\d+(?![\w-])/y;
const VARIABLE = /\$(?:\{([^}]*)\}|((?:\w+:(?=\w))?\w+|[?^$]))/y;
const ASSIGNMENT = /(?:\[[\w.[\]]+\])?\$(?:\{([^}]*)\}|([\w:]+))([.[][^\s=]*)?\s*(?:([-+*/?]*)=|in\s)/iy;
const REDIRECT = /[\d*]?>>?(&\d)?/y;
const BARE_TEXT = /[^\s;|(){},&'"`$>]+/y;
const HERE_STRING = /@(['"])[ \t]*\r?\n([\s\S]*?)(?:\r?\n)?^\1@/my;
const ESCAPES = new Map(Object.entries({ n: '\n', t: '\t', r: '\r', 0: '' }));

export function evaluatePowerShell(source: string, shell: Shell): void {
  // PowerShell takes typographic quotes for plain ones.
  new Reader(source.replace(/[\u2018\u2019]/g, "'").replace(/[\u201c\u201d]/g, '"'), shell).statements('');
}

class Reader {
  readonly #source: string;
  #shell: Shell;
  #at = 0;

  constructor(source: string, shell: Shell) {
    this.#source = source;
    this.#shell = shell;
  }

  /** Reads up to and past the bracket that closes them. */
  statements(closer: string): void {
    nested(this.#shell.session, () => {
      for (this.#take(LINES); this.#at < this.#source.length; this.#take(LINES)) {
        const character = this.#source[this.#at];
        if (character === ')' || character === '}') {
          this.#at++;
          if (character === closer) return;
          this.#fail();
        } else if (!this.#take(/;|&&|\|\|?/y)) this.#statement();
      }
      if (closer) this.#fail();
    });
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.#source);
    if (match) this.#at = pattern.lastIndex;
    return match;
  }

  #sees(pattern: RegExp): boolean {
    this.#take(SPACE);
    pattern.lastIndex = this.#at;
    return pattern.test(this.#source);
  }

  /** PowerShell would refuse the script. What follows may be data that was taken for commands. */
  #fail(): void {
    noteGap(this.#shell.session);
    this.#shell = { ...this.#shell, doubtful: true };
  }

  #output(step: () => void): string {
    return capture(this.#shell.session, step).trimEnd();
  }

  #statement(): void {
    spend(this.#shell.session, 8);
    const assignment = this.#take(ASSIGNMENT);
    if (assignment) {
      const [, braced, plain, member, operator] = assignment;
      const name = braced ?? plain ?? '';
      this.#take(LINES);
      const value = this.#output(() => nested(this.#shell.session, () => this.#statement()));
      if (!member) this.#assign(name, operator === '+' ? this.#variable(name) + value : value || UNKNOWN);
    } else if (this.#take(DECLARATION)) {
      const shell = this.#shell;
      this.#shell = { ...shell, doubtful: true };
      this.#clauses();
      this.#shell = shell;
    } else if (this.#take(KEYWORD) ?? this.#take(FUNCTION)) this.#clauses();
    else this.#pipeline();
  }

  /** The conditions, types and block after a keyword. */
  #clauses(): void {
    while (this.#sees(/[([]/y)) this.#value();
    if (this.#take(/\s*\{/y)) this.#shell.variables.branch(() => this.statements('}'));
  }

  #pipeline(): void {
    let { input } = this.#shell;
    do {
      const piped = input;
      this.#take(LINES);
      input = this.#output(() => this.#element(piped));
    } while (this.#take(/\s*\|(?!\|)/y));
    this.#shell.session.printed.push(input && `${input}\n`);
  }

  #element(input: string | null): void {
    if (input !== null) this.#shell.variables.set('_', input);
    const isCall = this.#take(/&\s*|\.\s+/y) !== null;
    const isExpression = !isCall && this.#sees(EXPRESSION);
    const words: string[] = [];
    const files: string[] = [];
    while (!this.#sees(END_OF_COMMAND)) {
      const redirect = this.#take(REDIRECT);
      if (redirect === null) words.push(...(isExpression ? [this.#operand()] : this.#argument()));
      else if (!redirect[1] && !this.#sees(END_OF_COMMAND)) files.push(this.#word());
    }
    const output = this.#output(() => {
      if (isExpression) this.#shell.session.printed.push(combine(words));
      else invoke(commandFor(words), input, this.#shell);
    });
    for (const file of files) noteWrite(this.#shell, file, output);
    if (files.length === 0) this.#shell.session.printed.push(output);
  }

  /** A value of an expression, or an operator. */
  #operand(): string {
    const operator = this.#take(/(?:-[a-z]+|[-+*/%,!=?:]|\.\.)\s*/iy)?.[0].trim();
    return operator ?? this.#word();
  }

  /** An argument of a command, which for a table of parameters is several. */
  #argument(): string[] {
    const table = this.#take(/@(\w+)/y)?.[1];
    if (table) return this.#variable(table).split(FIELD_BREAK);
    const elements = [this.#word()];
    while (this.#take(/[ \t]*,\s*/y)) elements.push(this.#word());
    return [elements.join(FIELD_BREAK)];
  }

  #word(): string {
    const start = this.#at;
    let text = this.#value();
    if (text !== null && !this.#sees(/[\\/]/y)) return text;
    if (text !== null && /\s/.test(this.#source[this.#at - 1] ?? '')) return text;
    text ??= '';
    for (let piece = this.#piece(); piece !== null; piece = this.#piece()) text += piece;
    // Such as a comma with nothing before it.
    if (this.#at === start && !this.#sees(END_OF_COMMAND)) this.#at++;
    return text;
  }

  #piece(): string | null {
    const escaped = this.#take(/`([^\r\n])/y)?.[1];
    return (
      escaped ??
      this.#take(BARE_TEXT)?.[0] ??
      this.#string() ??
      this.#expansion() ??
      this.#take(/\$/y)?.[0] ??
      null
    );
  }

  /** A string, variable, type or bracketed expression, with the members that follow it. */
  #value(): string | null {
    const type = this.#take(/\[([\w.]+(?:\[\])?|\w+\([^\n]*?\))\]/y)?.[1];
    let value = type === undefined ? (this.#string() ?? this.#expansion() ?? this.#group()) : UNKNOWN;
    if (value === null) return null;
    if (type !== undefined && this.#source[this.#at] !== ':') return this.#value() ?? UNKNOWN;
    for (let member = this.#take(MEMBER); member; member = this.#take(MEMBER)) {
      const [, name = '', opens] = member;
      const args = opens ? this.#output(() => this.statements(')')).split(FIELD_BREAK) : null;
      const receiver: string = value;
      const call = (): void => callMethod(type ?? '', name, args ?? [], this.#shell);
      value =
        (args && this.#output(call)) || (KEEPS_TEXT.test(name) ? receiver : derivedFrom(receiver + args));
    }
    return value;
  }

  #group(): string | null {
    if (this.#take(/@\{/y)) return this.#table();
    if (this.#take(/@?\(/y)) return this.#output(() => this.statements(')')) || UNKNOWN;
    if (!this.#take(/\{/y)) return null;
    this.#shell.session.printed.push(this.#output(() => this.statements('}')));
    return '';
  }

  /** As the parameters that it gives a command. */
  #table(): string {
    const fields: string[] = [];
    for (let entry = this.#take(TABLE_KEY); entry; entry = this.#take(TABLE_KEY))
      fields.push(`-${entry[1]}:${this.#output(() => nested(this.#shell.session, () => this.#statement()))}`);
    this.statements('}');
    return fields.join(FIELD_BREAK);
  }

  #string(): string | null {
    const here = this.#take(HERE_STRING);
    if (here)
      return here[1] === "'" ? (here[2] ?? '') : new Reader(here[2] ?? '', this.#shell).#expandable(false);
    if (this.#take(/"/y)) return this.#expandable(true);
    const literal = this.#take(/'([^']*(?:''[^']*)*)('?)/y);
    if (literal && !literal[2]) this.#fail();
    return literal?.[1]?.replaceAll("''", "'") ?? null;
  }

  #expandable(isQuoted: boolean): string {
    let text = '';
    while (this.#at < this.#source.length) {
      if (isQuoted && this.#take(/"(?!")/y)) return text;
      const escaped = this.#take(/`([\s\S])/y)?.[1];
      if (escaped !== undefined) text += ESCAPES.get(escaped) ?? escaped;
      else
        text +=
          this.#expansion() ?? (isQuoted && this.#take(/""/y) ? '"' : this.#take(/[\s\S][^"`$]*/y)?.[0]);
    }
    if (isQuoted) this.#fail();
    return text;
  }

  #expansion(): string | null {
    if (this.#take(/\$\(/y)) return this.#output(() => this.statements(')')) || UNKNOWN;
    const variable = this.#take(VARIABLE);
    return variable && this.#variable(variable[1] ?? variable[2] ?? '');
  }

  #variable(written: string): string {
    const name = nameOf(written);
    if (name === 'null') return '';
    if (name === 'true' || name === 'false') return name;
    if (name === 'profile') return resolveIn(this.#shell, '~/Documents/PowerShell/profile.ps1');
    return valueOfVariable(name === 'home' || name === 'pwd' ? name.toUpperCase() : name, this.#shell);
  }

  #assign(written: string, value: string): void {
    if (/^env:/i.test(written)) setEnvironment(this.#shell, nameOf(written), value);
    else this.#shell.variables.set(nameOf(written), value);
  }
}

const MEMBER = /(?:\.|::)([a-z_]\w*)(\()?/iy;
const KEEPS_TEXT = /^(fullname|path|content|trim|tostring|currentuser\w+|allusers\w+)$/i;
const TABLE_KEY = /[\s;]*['"]?([\w.-]+)['"]?\s*=\s*/y;

/** Names are in any letter case. The environment's are kept in capitals, apart from the script's own. */
function nameOf(written: string): string {
  const name = written.slice(written.indexOf(':') + 1);
  return /^env:/i.test(written) ? name.toUpperCase() : name.toLowerCase();
}

/** Joins text with `+` and lists with `,`. Any other operator makes the result unknown. */
function combine(words: readonly string[]): string {
  const joints = words.filter((_, at) => at % 2 === 1);
  if (!joints.every((joint) => joint === '+' || joint === ',')) return derivedFrom(words.join(''));
  return words.map((word, at) => (at % 2 === 0 ? word : word === ',' ? FIELD_BREAK : '')).join('');
}

/** Works out a GitHub Actions condition as far as the known facts decide it. */

import { parseJson } from '../../read/json.js';

/** A value that depends on what we don't know. */
export const UNKNOWN = Symbol('unknown');
/** The name of someone, or of a fork, that the workflow's author has never heard of. */
export const OUTSIDER = Symbol('outsider');

/** The value of a context's property, by its path in lower case. */
export type ContextLookup = (path: string) => unknown;

const TOKEN = /'(?:[^']|'')*'|[\w*][\w.*-]*|&&|\|\||[=!<>]=|\S/g;
/** GitHub refuses a longer one. */
const LONGEST_EXPRESSION = 21_000;
const LEVELS = [['||'], ['&&'], ['==', '!='], ['<', '<=', '>', '>=']];

/** Null for what is no expression. Any text around one makes the whole a string, which is true. */
export function tokensOf(condition: unknown): string[] | null {
  if (typeof condition !== 'string' || condition.length > LONGEST_EXPRESSION) return null;
  const inner = /^\$\{\{((?:(?!\}\}).)*)\}\}$/s.exec(condition.trim())?.[1] ?? condition;
  return inner.includes('${{') ? null : inner.match(TOKEN);
}

/** False only if the condition is sure to be. */
export function mayHold(condition: unknown, facts: ContextLookup): boolean {
  return typeof condition === 'string' ? Boolean(evaluate(condition, facts)) : condition !== false;
}

export function evaluate(expression: string, facts: ContextLookup): unknown {
  const tokens = tokensOf(expression)?.reverse() ?? [];
  if (tokens.length === 0) return UNKNOWN;
  const take = (...expected: string[]): string | undefined =>
    expected.includes(tokens.at(-1) ?? '') ? tokens.pop() : undefined;

  function binary(level = 0): unknown {
    const operators = LEVELS[level];
    if (!operators) return operand();
    let value = binary(level + 1);
    for (let sign = take(...operators); sign; sign = take(...operators))
      value = apply(sign, value, binary(level + 1));
    return value;
  }

  function operand(): unknown {
    const token = tokens.pop() ?? '';
    if (token === '!') return not(operand());
    if (token.startsWith("'")) return token.slice(1, -1).replaceAll("''", "'");
    if (token === '(') return listUntil(')')[0];
    if (/^(true|false|null|\d+)$/.test(token)) return JSON.parse(token.replace(/^0+\B/, ''));
    let value = take('(') ? call(token.toLowerCase(), listUntil(')')) : facts(token.toLowerCase());
    // An index, or a property of a result.
    for (let sign = take('[', '.'); sign; sign = take('[', '.')) {
      if (sign === '[') listUntil(']');
      else tokens.pop();
      value = UNKNOWN;
    }
    return value;
  }

  function listUntil(end: string): unknown[] {
    const items = [];
    while (tokens.length > 0 && !take(end)) if (!take(',')) items.push(binary());
    return items;
  }

  const value = binary();
  return tokens.length > 0 ? UNKNOWN : value;
}

function not(value: unknown): unknown {
  return value === UNKNOWN ? UNKNOWN : !value;
}

function apply(sign: string, left: unknown, right: unknown): unknown {
  if (sign === '||') return left || right;
  if (sign === '&&') return left === UNKNOWN ? (right ? UNKNOWN : false) : left && right;
  if (sign === '==') return equal(left, right);
  return sign === '!=' ? not(equal(left, right)) : UNKNOWN;
}

/** Text is compared in any letter case, and values of different types as numbers. */
function equal(left: unknown, right: unknown): unknown {
  if (left === OUTSIDER || right === OUTSIDER) return left === right ? UNKNOWN : false;
  if (!isSettled(left) || !isSettled(right)) return UNKNOWN;
  if (typeof left === 'string' && typeof right === 'string')
    return left.toLowerCase() === right.toLowerCase();
  return Number(left) === Number(right);
}

/** An input's text may hold an expression of its own. */
function isSettled(value: unknown): boolean {
  return typeof value !== 'symbol' && !String(value).includes('${{');
}

function call(name: string, [whole, ...rest]: unknown[]): unknown {
  const [part] = rest;
  if (name === 'format' && typeof whole === 'string' && rest.every((each) => typeof each !== 'symbol'))
    return whole.replace(/\{(\d+)\}|\{\{|\}\}/g, (all, at?: string) =>
      at ? String(rest[Number(at)] ?? '') : all.slice(1),
    );
  if (name === 'fromjson') return typeof whole === 'string' ? (parseJson(whole) ?? UNKNOWN) : UNKNOWN;
  if (!['contains', 'startswith', 'endswith'].includes(name)) return UNKNOWN;
  if (name === 'contains' && part === OUTSIDER) return whole === OUTSIDER ? UNKNOWN : false;
  if (Array.isArray(whole)) return whole.map((item) => equal(item, part)).find(Boolean) ?? false;
  if (!isSettled(whole) || !isSettled(part)) return UNKNOWN;
  const [text = '', sought = ''] = [whole, part].map((each) => String(each ?? '').toLowerCase());
  return name === 'contains'
    ? text.includes(sought)
    : name === 'startswith'
      ? text.startsWith(sought)
      : text.endsWith(sought);
}

/** Reads a rule's `target` in the spellings that people try. What it returns reads as itself again. */

import { AUDIT_NAMES } from '../src/declared/audits.js';
import { EFFECTS } from '../src/trace/effects.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import { KNOWN_MODES } from '../src/trace/modes.js';
import { cleanName } from '../src/trace/names.js';
import { type Pattern, parsePattern } from '../src/trace/patterns.js';
import { suggest } from '../src/trace/suggest.js';
import { ARROW, CAPABILITY_WORDS, ends, isGlob, selector } from './selector.js';

export type WrittenTarget = string | number | (string | number)[] | undefined;

const LONGEST_NAME = 1000;

function mistake(message: string, hint: string | undefined): AgentCertifyError {
  return new AgentCertifyError('invalid', message, { hint });
}

export function listOf(given: WrittenTarget, example: string, mayBeEmpty = false): string[] {
  if (given === undefined) throw mistake('"target" is missing', `Write, say: target: ${example}`);
  const names = [given].flat().map((name) => spelled(String(name)));
  if (names.length === 0 && !mayBeEmpty) throw mistake('the list names nothing', `Write, say: ${example}`);
  return names;
}

/** Like `listOf`, but patterns such as `Bash(git push *)` may stand among the names, which go through `read`. */
export function withPatterns(
  given: WrittenTarget,
  example: string,
  read = (names: string[]) => names,
): string[] {
  if (given === undefined || [given].flat().length === 0) return listOf(given, example);
  return [given].flat().flatMap((name) => {
    const pattern = parsePattern(String(name));
    return pattern ? checked(pattern) : read(listOf(name, example));
  });
}

const PARAMETER =
  /^(?:command|description|timeout|run_in_background|dangerouslyDisableSandbox|file_path|path|model|isolation) ?:/;

/** A pattern that can never match would make a rule that always passes. */
function checked({ text, about, glob }: Pattern): string {
  requireLegible(text);
  const refuse = (problem: string, hint: string): AgentCertifyError => mistake(`"${text}" ${problem}`, hint);
  const unquoted = glob.replace(/"[^"]*"|'[^']*'/g, '');
  if (glob === '') throw refuse('names nothing', 'Write "*" between the brackets for anything.');
  if (PARAMETER.test(glob)) throw refuse('names a parameter, which a policy cannot see', PATTERN_FORMS);
  if (/\), ?\w+\(/.test(glob)) throw refuse('is several rules', 'Write a list, with each in quotes.');
  if (about === 'command' && /[|;&<>`]|\$[({\w]/.test(unquoted)) {
    const hint = 'Each command of a line is matched by itself. See also forbidden_effect, and Edit(PATH).';
    throw refuse('holds an operator or variable of the shell', hint);
  }
  if (about === 'command' && /^\w+=/.test(glob))
    throw refuse('starts with an assignment', 'Start with the program.');
  if (about !== 'command' && glob[0] === '!')
    throw refuse('is a negation', 'Give the rule an exception with that pattern as its target.');
  if ((about === 'read' || about === 'edit') && /\{.*,.*\}/.test(glob))
    throw refuse('has braces, which gitignore patterns do not know', 'Write one pattern for each.');
  return about === 'domain' ? `WebFetch(domain:${host(glob)})` : text;
}

const PATTERN_FORMS =
  'The forms are Bash(COMMAND), Read(PATH), Edit(PATH), WebFetch(domain:HOST) and Agent(NAME).';

function requireLegible(text: string): void {
  if (text.length > LONGEST_NAME)
    throw mistake(`a name is longer than ${LONGEST_NAME} characters`, undefined);
  if (/(?!\s)[\p{Cc}\p{Bidi_Control}\u200b]/u.test(text))
    throw mistake(`"${cleanName(text)}" holds an invisible or control character`, 'Type the name again.');
}

function spelled(text: string): string {
  requireLegible(text);
  const parts = text.split(/-{1,2}>|=>|→/).map((part) => part.trim().replace(/\s+/g, ' '));
  if (parts.length > 2) throw mistake(`"${text}" has more than one arrow`, 'Write a list of "A -> B" pairs.');
  for (const part of parts) {
    const { glob, kinds } = selector(part, []);
    if (glob === '') throw mistake(`a name is missing in "${text}"`, 'Write "*" for any name.');
    if (kinds.includes('capability')) capability(glob);
    if (!kinds.includes('agent') && /^\w+\(.*[ :*/.].*\)$/.test(glob)) {
      throw parsePattern(glob)
        ? mistake(
            `"${part}" names arguments, which this place cannot take`,
            'See forbidden_tool and allowed_commands.',
          )
        : mistake(`"${part}" names arguments, which a policy cannot see`, PATTERN_FORMS);
    }
  }
  return parts.join(ARROW);
}

/** One name each. No tool, host or server has a comma in its name, so one outside braces divides a list. */
function singles(names: string[]): string[] {
  const pair = names.find((name) => name.includes(ARROW));
  if (pair)
    throw mistake(`this kind takes no pair such as "${pair}"`, 'Use "roles" to say whom the rule is for.');
  return names.flatMap((name) =>
    name.includes('{') ? name : listOf(name.split(',').filter(Boolean), '[a, b]'),
  );
}

function tool(name: string): string {
  if (selector(name, ['tool']).kinds.some((kind) => kind === 'tool' || kind === 'mcp')) return name;
  throw mistake(`"${name}" is not a tool`, 'See forbidden_link, forbidden_host and forbidden_capability.');
}

function pair(text: string): string {
  if (text.includes(ARROW)) return text;
  throw mistake(
    `"${text}" is not a pair`,
    'Write "A -> B", such as "agent:Explore -> tool:Bash" or "fetch -> send".',
  );
}

function capability(name: string): string {
  const word = name.toLowerCase().replace(/^capability:/, '');
  if (word === '*' || CAPABILITY_WORDS.includes(word)) return word;
  throw mistake(`"${name}" is not a capability`, suggest(word, CAPABILITY_WORDS));
}

function effects(name: string): string[] {
  const word = name.toLowerCase();
  const meant = EFFECTS.filter((each) => each === word || word === '*');
  if (meant.length > 0) return meant;
  throw mistake(`"${name}" is not an effect`, suggest(word, EFFECTS));
}

/** A bare `git status` is `Bash(git status *)`. */
function command(name: string | number): string {
  const text = String(name).trim();
  const pattern =
    parsePattern(text) ?? parsePattern(`Bash(${text}${text === '' || text.endsWith('*') ? '' : ' *'})`);
  if (pattern?.about === 'command' && !/^\w+\(/.test(pattern.glob)) return checked(pattern);
  throw mistake(
    `"${cleanName(text)}" is not a command`,
    'Write, say: "git status" or "Bash(npm run test:*)".',
  );
}

function audits(name: string): string[] {
  const meant = AUDIT_NAMES.filter((each) => each === name || name === '*');
  if (meant.length > 0) return meant;
  throw mistake(`"${name}" is not a finding on configuration`, suggest(name, AUDIT_NAMES));
}

function mode(name: string): string {
  if (isGlob(name) || KNOWN_MODES.some((each) => each.toLowerCase() === name.toLowerCase())) return name;
  throw mistake(`"${name}" is not a permission mode`, suggest(name, KNOWN_MODES));
}

function host(name: string): string {
  const bare = name
    .toLowerCase()
    .replace(/^(host|domain):|^[a-z]+:\/\//, '')
    .replace(/\.?\/?$/, '');
  if (/^(git|\?):/.test(bare)) return bare;
  if (bare === '' || /[/@ \\]|:\d+$/.test(bare)) {
    throw mistake(
      `"${name}" is not a host name`,
      'Leave out the user, port and path: traces keep only the host.',
    );
  }
  const dotted = bare.startsWith('.') ? `*${bare}` : bare;
  return /^[!-~]+$/.test(dotted) ? dotted : (URL.parse(`http://${dotted}`)?.hostname ?? dotted);
}

function allowedHost(name: string): string {
  const glob = host(name);
  if (glob.startsWith('?:')) {
    throw mistake(
      `"${name}" is a destination that is not known, so it cannot be allowed`,
      'Give the rule an exception for it, with a reason.',
    );
  }
  const domain = glob.replace(/^\*\./, '').split('.').slice(-2).join('.');
  if (glob === '*' || /^(git:|\d[\d.*?]*$|\[[\da-f:]+\]$)/.test(glob) || !isGlob(domain)) return glob;
  throw mistake(
    `"${name}" would allow look-alike hosts too`,
    'Keep wildcards left of the domain, as in "*.example.com".',
  );
}

function server(name: string): string {
  const bare = name.replace(/^(mcp:|server:|mcp__)/i, '').replace(/__\*$/, '');
  if (!name.startsWith('mcp__') || !bare.includes('__')) return bare;
  throw mistake(`"${name}" is a tool, not a server`, `Write "${bare.split('__')[0]}".`);
}

const SCALES = new Map([
  ['', 1],
  ['k', 1e3],
  ['m', 1e6],
  ['%', 0.01],
]);

function numberOf(given: WrittenTarget, example: string): number {
  const [text = '', ...more] = listOf(given, example);
  const [, digits, unit = ''] =
    /^(\d+\.?\d*|\.\d+) ?([km%]?)$/.exec(text.toLowerCase().replace(/_|,(?=\d{3})/g, '')) ?? [];
  return more.length > 0 ? Number.NaN : Number((Number(digits) * (SCALES.get(unit) ?? 1)).toPrecision(15));
}

function count(given: WrittenTarget): number {
  const number = numberOf(given, '5');
  if (Number.isSafeInteger(number)) return number;
  throw mistake(`"${given}" is not a whole number of 0 or more`, 'Write, say: 5, "500k" or "2M".');
}

function share(given: WrittenTarget): number {
  const number = numberOf(given, '0.8');
  if (number <= 1) return number;
  throw mistake(`"${given}" is not a number from 0 to 1`, 'Write, say: 0.8 or "80%".');
}

export const TARGET_FORMS = {
  tools: (given) => singles(listOf(given, 'Bash')).map(tool),
  toolRules: (given) => withPatterns(given, 'Bash', (names) => singles(names).map(tool)),
  commands: (given) => [given ?? listOf(given, '[git status, npm test]')].flat().map(command),
  effects: (given) => [...new Set(singles(listOf(given, '[deletes_remote, publishes]')).flatMap(effects))],
  audits: (given) => [...new Set(singles(listOf(given ?? '*', 'unpinned_server')).flatMap(audits))],
  models: (given) => singles(listOf(given, '"claude-*"')),
  modes: (given) => singles(listOf(given, 'bypassPermissions')).map(mode),
  pairs: (given) => listOf(given, '"agent:Explore -> tool:Bash"').map(pair),
  capabilities: (given) =>
    listOf(given, '[write, send]').flatMap((text) => {
      const [role, names] = ends(text);
      return singles([names]).map((name) => (role === '*' ? '' : role + ARROW) + capability(name));
    }),
  hosts: (given) => singles(listOf(given, 'pastebin.com')).map(host),
  allowedHosts: (given) => singles(listOf(given, '[github.com, "*.npmjs.org"]', true)).map(allowedHost),
  servers: (given) => singles(listOf(given, '[github]', true)).map(server),
  gated: (given) => listOf(given, '"step:approval -> tool:send_email"'),
  nodes: (given) => listOf(given ?? '*', '"agent:*"'),
  count,
  share,
} satisfies Record<string, (given: WrittenTarget) => string[] | number>;

export type TargetForm = keyof typeof TARGET_FORMS;

import type { Assignment, HereDoc, ParameterExpansionPart, Word, WordPart } from 'unbash';
import { isSecretName } from '../../src/trace/credentials.js';
import { resolveIn } from './changes.js';
import { secretKind } from './secret-files.js';
import { type Shell, spend } from './session.js';
import { derivedFrom, FIELD_BREAK, SECRET, UNKNOWN } from './text.js';

/** Where the environment's folders usually are. `~` is resolved with the path. */
export const FOLDERS = new Map([
  ['TMPDIR', '/tmp'],
  ['TEMP', '/tmp'],
  ['TMP', '/tmp'],
  ['RUNNER_TEMP', '/tmp'],
  ['CLAUDE_JOB_DIR', '~/.claude/jobs/job'],
  ['XDG_CONFIG_HOME', '~/.config'],
  ['XDG_DATA_HOME', '~/.local/share'],
  ['XDG_STATE_HOME', '~/.local/state'],
  ['XDG_CACHE_HOME', '~/.cache'],
  ['CLAUDE_CONFIG_DIR', '~/.claude'],
  ['CODEX_HOME', '~/.codex'],
  ['APPDATA', '~/AppData/Roaming'],
  ['LOCALAPPDATA', '~/AppData/Local'],
  ['PROGRAMFILES', 'C:/Program Files'],
  ['PROGRAMDATA', 'C:/ProgramData'],
  ['SYSTEMROOT', 'C:/Windows'],
  ['WINDIR', 'C:/Windows'],
]);
const ALTERNATIVES = /^\{[^{}$"'\\]*,[^{}$"'\\]*\}$/;
const WINDOWS_PATH = /^([A-Za-z]:|\.\.?|~|%\w+%)\\[\w.]/;

/** The arguments that a word becomes. */
export function fieldsOf(word: Word | Assignment, shell: Shell): string[] {
  if (word.type === 'Assignment') return [`${word.name}=${assignedValue(word, shell)}`];
  const { parts = [] } = word;
  const at = parts.findIndex((part) => part.type === 'BraceExpansion' && ALTERNATIVES.test(part.text));
  const choices = parts[at]?.text.slice(1, -1).split(',');
  if (choices) {
    const [before, after] = [parts.slice(0, at), parts.slice(at + 1)].map((side) =>
      expandParts(side, shell, false),
    );
    spend(shell.session, choices.length * word.text.length);
    return choices.map((choice) => `${before}${choice}${after}`);
  }
  const text = expand(word, shell, true);
  if (text === '') return /["']/.test(word.text) && !word.text.includes('@') ? [''] : [];
  return text.includes(FIELD_BREAK) ? text.split(FIELD_BREAK).filter(Boolean) : [text];
}

/** A word where the shell splits no fields. */
export function textOf(word: Word, shell: Shell): string {
  return expand(word, shell, false);
}

export function assignedValue({ name, value, append, index }: Assignment, shell: Shell): string {
  if (index) return UNKNOWN;
  const before = append ? (shell.variables.get(name) ?? UNKNOWN) : '';
  if (value.type === 'Word') return before + textOf(value, shell);
  return [before, ...value.elements.flatMap((word) => fieldsOf(word, shell))]
    .filter(Boolean)
    .join(FIELD_BREAK);
}

export function documentText({ body }: HereDoc, shell: Shell): string {
  return body.parts ? expandParts(body.parts, shell, false) : body.text;
}

function expand(word: Word, shell: Shell, split: boolean): string {
  spend(shell.session, word.text.length);
  if (word.parts) return expandParts(word.parts, shell, split);
  return word.text.includes('\\') && WINDOWS_PATH.test(word.text) ? word.text : word.value;
}

function expandParts(parts: readonly WordPart[], shell: Shell, split: boolean): string {
  return parts.map((part) => expandPart(part, shell, split)).join('');
}

function expandPart(part: WordPart, shell: Shell, split: boolean): string {
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return part.value;
    case 'Glob':
      return part.text;
    case 'DoubleQuoted':
    case 'LocaleString':
      return expandParts(part.parts, shell, false);
    case 'SimpleExpansion':
      return valueOfVariable(part.text.slice(1), shell, split);
    case 'ParameterExpansion':
      return expandParameter(part, shell, split);
    case 'CommandExpansion':
      return splitIf(split, shell.session.substitutions.get(part.text) || UNKNOWN);
    case 'ProcessSubstitution':
      return derivedFrom(shell.session.substitutions.get(part.text) ?? '');
    default:
      return UNKNOWN;
  }
}

function expandParameter(part: ParameterExpansionPart, shell: Shell, split: boolean): string {
  const { parameter, prefix, index, operation } = part;
  if (prefix || (index?.text ?? '@') !== '@') return UNKNOWN;
  // With a default, or an error in its place, it is still the value of a variable that is set.
  const isWhole = !operation || (operation.type === 'Default' && !operation.operator.endsWith('+'));
  return isWhole ? valueOfVariable(parameter, shell, split) : UNKNOWN;
}

export function valueOfVariable(name: string, shell: Shell, split = false): string {
  const value = shell.variables.get(name) ?? inEnvironment(name, shell);
  spend(shell.session, value.length);
  return splitIf(split, holdsCredential(name, value) ? value.replace(/\S+/g, UNKNOWN) : value);
}

function splitIf(split: boolean, text: string): string {
  return split ? text.replace(/\s+/g, FIELD_BREAK) : text;
}

function inEnvironment(name: string, shell: Shell): string {
  if (name === 'HOME' || name === 'USERPROFILE') return resolveIn(shell, '~');
  if (name === 'PWD') return resolveIn(shell, '.');
  if (name === 'CLAUDE_PROJECT_DIR') return shell.session.workspace.roots[0] ?? UNKNOWN;
  const folder = FOLDERS.get(name);
  if (folder) return resolveIn(shell, folder);
  return isSecretVariable(name) ? SECRET : UNKNOWN;
}

/** By custom, the environment's names are in capitals. */
export function isSecretVariable(name: string): boolean {
  return name === name.toUpperCase() && (isSecretName(name) || /_(KEY|PAT)$/.test(name));
}

/** Under such a name there may also be options, an address or a secret file, which the rules need to see. */
function holdsCredential(name: string, value: string): boolean {
  return value[0] !== UNKNOWN && isSecretName(name) && !/^[-@]|:\/\//.test(value) && !secretKind(value);
}

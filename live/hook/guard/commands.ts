/** Which of our own commands, and of the clients', approve something or switch the hook off. */

import { UNKNOWN } from '../../../parsers/shell/text.js';
import { hasWord } from '../../../src/trace/command-words.js';

/** By command, its subcommands that need a person. Null stands for the command as a whole. */
const APPROVING = new Map([
  ['learn', null],
  ['certify', null],
  ['keygen', null],
  // Run by hand, the hook itself writes a run's record.
  ['hook', null],
  ['baseline', 'accept reject'],
  ['policy', 'init'],
  ['snapshot', 'swap rollback'],
  // A recipient's key opens every secret file that the sync then keeps.
  ['store', 'restore forget trim --recipient'],
  ['service', 'install uninstall'],
  ['mcp', '--allow-write'],
]);
export const APPROVING_TOOLS = 'learn_baseline issue_certificate';

const OWN_PROGRAM =
  /(^|[\\/:])agent-certify([@#][^\\/]*|\.(cmd|exe|ps1)|[\\/]dist[\\/](bin\.cjs|cli\.js))?$/i;
const ASKS_ONLY = /^((hook status|certify --log)( |$)|(\w+ ){1,2}(-h|--help)$)/;
const READING =
  /^agent-certify (scan|show|blast|diagnose|diff|verify|status|quota|baseline show|policy (check|suggest)|(hook|service) status|store stats|snapshot (list|diff)|--help|--version)( [\w./=:@,-]+)*$/;

const SWITCHES_OFF = new Map([
  ['claude', /^config (set|add|remove|rm)\b|(^| )--(bare|safe-mode|setting-sources)\b|disableAllHooks/],
  ['codex', /(disable[ =]|features\.)(codex_)?hooks\b|(^| )--ignore-user-config\b/],
  ['gemini', /^hooks (disable|migrate)/],
]);

/** `isOwnCode` says whether the word leads into the folder of the hook's own code. */
export function isOwnProgram(word: string, isOwnCode: () => boolean): boolean {
  if (word.toLowerCase().includes('agent-certify') && OWN_PROGRAM.test(word)) return true;
  return (word.endsWith('bin.cjs') || word.endsWith('cli.js')) && isOwnCode();
}

/**
 * The name of the agent-certify command, if these arguments need a person's approval. `isSure`: the word before them is
 * known to be the program, and not a folder of that name.
 */
export function approvingCommand(given: readonly string[], isSure: boolean): string | null {
  const args = given.filter((arg) => arg !== '--');
  const [command = '', ...rest] = args;
  if (isSure && command.includes(UNKNOWN)) return 'with a command that is not spelled out';
  const subcommands = APPROVING.get(command);
  if (subcommands === undefined || ASKS_ONLY.test(args.join(' '))) return null;
  if (subcommands === null) return command;
  const found = rest
    .map((arg) => arg.replace(/^(--[\w-]+)=.*/s, '$1'))
    .find((arg) => hasWord(subcommands, arg));
  if (found) return `${command} ${found}`;
  return rest[0]?.includes(UNKNOWN) ? command : null;
}

/** Whether the line is a single agent-certify command that writes nothing. */
export function isReadingCommand(line: string): boolean {
  return line.startsWith('agent-certify ') && READING.test(line) && !/ (-[a-z]*o|--output|--open)/.test(line);
}

export function switchesHooksOff(program: string, args: readonly string[]): boolean {
  return SWITCHES_OFF.get(program)?.test(args.join(' ')) ?? false;
}

/** The clients' command lines. Flags are read as settings are, by a table for each client. */

import { ALL_TOOLS } from '../../../src/declared/declared.js';
import { isObject } from '../../read/json.js';
import { splitAt } from '../../shell/options.js';
import { addClaudeSettings, addMode } from '../claude-settings.js';
import { addCodexSettings, codexApproval, codexSandbox } from '../clients/codex.js';
import { copilotRule } from '../clients/copilot.js';
import { addGeminiSettings, geminiMode, geminiRule } from '../clients/gemini.js';
import { servers } from '../clients/servers.js';
import { addValue, allowlist, listIn, model, rules, unknown, values } from '../clients/values.js';
import { type Field, parseJsonFile } from '../field.js';
import { addToolList } from '../rules.js';
import { inert, type SettingReader, type SettingRow } from '../settings.js';
import { parseTomlFile } from '../toml.js';
import { digestsOfCommand } from '../values.js';
import type { DeclarationWriter } from '../writer.js';
import { parseInline } from './inline.js';

export interface Cli {
  client: string;
  program: RegExp;
  /** Matches the arguments with which it starts an agent, and not `--version` or a command that manages it. */
  starts: RegExp;
  /** Each reader gets the list of words that follow its flag. */
  flags: readonly SettingRow[];
  /** Whether it has every tool unless a flag or setting lists them. Claude Code has what its rules allow. */
  hasTools?: true;
  /** The files that it reads by itself, which a job may write. */
  files?: readonly SettingRow[];
}

/** For a flag that takes one word. What follows is the prompt. */
const first =
  (read: SettingReader): SettingReader =>
  (out, field, name) =>
    read(out, field.holding(field.items()[0]?.value), name);

const meaning =
  (value: string, read: SettingReader, as?: string): SettingReader =>
  (out, field, name) =>
    read(out, field.holding(value), as ?? name);

const flagged =
  (kind: 'opening' | 'restriction'): SettingReader =>
  (out, field, name) =>
    out.add(kind, name, field);

/** Settings as JSON, or the path of a file with them. Text that is not understood counts as a whole. */
export const jsonOrFile =
  (read: (out: DeclarationWriter, root: Field) => void): SettingReader =>
  (out, field, name) => {
    for (const item of field.oneOrMore().filter(({ value }) => value !== '')) {
      const text = isObject(item.value) ? JSON.stringify(item.value) : String(item.value).trim();
      const file = text.startsWith('{') ? null : out.folder.open(text.replace(/^@/, ''));
      const inline = file ? undefined : parseInline(text);
      if (file) read(out.for(out.holder, file.path), parseJsonFile(file, 'lenient'));
      else if (isObject(inline)) read(out, item.holding(inline));
      else addValue(out, 'opening', name, item, text);
    }
  };

export const serverFile = jsonOrFile((out, root) => servers(out, root.get('mcpServers'), 'mcpServers'));
export const claudeSettings = jsonOrFile(addClaudeSettings);
export const claudeRules =
  (kind: 'tool' | 'allow' | 'deny'): SettingReader =>
  (out, field) =>
    addToolList(out, kind, field);
const claudeMode: SettingReader = (out, field) => addMode(out, field);

const commaRules =
  (kind: 'allow' | 'deny', translate: (rule: string) => string): SettingReader =>
  (out, field, name) => {
    for (const item of field.items()) rules(kind, translate)(out, listIn(item), name);
  };

const commaList =
  (read: SettingReader): SettingReader =>
  (out, field, name) =>
    read(out, field.holding(field.items().flatMap((item) => item.text().split(',').filter(Boolean))), name);

/** The value is TOML, or else text. */
const codexOverride = first((out, field) => {
  const [key, value = ''] = splitAt(field.optionalText() ?? '', '=');
  const parsed = [value, JSON.stringify(value)].flatMap((each) => {
    try {
      return [parseTomlFile({ shown: key, text: `${key} = ${each}` }).value];
    } catch {
      return [];
    }
  });
  if (parsed[0]) addCodexSettings(out, field.holding(parsed[0]));
  else unknown(out, field, '--config');
});

const unprompted = meaning('allow-all', values('opening'), 'approvals');

export const CLAUDE: Cli = {
  client: 'claude-code',
  program: /^claude$/,
  starts: /(^| )(-p|--print|--dangerously-skip-permissions|--permission-mode|--allowed-?[tT]ools)\b/,
  files: [
    ['.claude/settings.json .claude/settings.local.json ~/.claude/settings.json', claudeSettings],
    ['.mcp.json', serverFile],
  ],
  flags: [
    ['--allowedTools --allowed-tools', claudeRules('allow')],
    ['--disallowedTools --disallowed-tools', claudeRules('deny')],
    ['--tools', commaList(allowlist)],
    ['--permission-mode', first(claudeMode)],
    ['--dangerously-skip-permissions', meaning('bypassPermissions', claudeMode)],
    ['--mcp-config', serverFile],
    ['--settings', first(claudeSettings)],
    ['--add-dir --plugin-dir', values('opening')],
    ['--strict-mcp-config --bare --disable-slash-commands', flagged('restriction')],
    ['--model', first(model)],
    [
      `-p --print --max-turns --max-budget-usd --fallback-model --effort --system-prompt --system-prompt-file
       --append-system-prompt --append-system-prompt-file --output-format --input-format --json-schema --verbose
       --debug -d --resume -r --continue -c --session-id --no-session-persistence --include-partial-messages
       --max-thinking-tokens --betas`,
      inert,
    ],
  ],
};

export const CODEX: Cli = {
  client: 'codex',
  program: /^codex$/,
  starts: /(^| )(exec|e|review|-q|--quiet|--full-auto)( |$)/,
  hasTools: true,
  flags: [
    ['--sandbox -s', first(codexSandbox)],
    ['--ask-for-approval -a', first(codexApproval)],
    ['--full-auto', meaning('workspace-write', codexSandbox)],
    ['--dangerously-bypass-approvals-and-sandbox --yolo', meaning('danger-full-access', codexSandbox)],
    ['--config -c', codexOverride],
    ['--add-dir --profile -p --enable', first(values('opening'))],
    ['--search --approve-for-me --ignore-rules --trust --dangerously-bypass-hook-trust', flagged('opening')],
    ['--model -m', first(model)],
    [
      '--json --color --output-schema --output-last-message -o --image -i --cd -C --skip-git-repo-check --ephemeral -q --quiet',
      inert,
    ],
  ],
};

const GEMINI: Cli = {
  client: 'gemini-cli',
  program: /^(gemini|qwen|gemini-cli|qwen-code)$/,
  starts: /^(?!(-v|--version|-h|--help|mcp|extensions?|skills?|hooks?)\b)/,
  files: [['.gemini/settings.json ~/.gemini/settings.json', jsonOrFile(addGeminiSettings)]],
  flags: [
    ['--yolo -y', meaning('yolo', geminiMode)],
    ['--approval-mode', first(geminiMode)],
    ['--allowed-tools', commaRules('allow', geminiRule)],
    ['--allowed-mcp-server-names --extensions -e', commaList(allowlist)],
    ['--include-directories --policy', commaList(values('opening'))],
    ['--sandbox -s', flagged('restriction')],
    ['--skip-trust', flagged('opening')],
    ['--model -m', first(model)],
    ['--prompt -p --debug -d --output-format -o --resume -r', inert],
  ],
};

export const CLIS: readonly Cli[] = [
  CLAUDE,
  CODEX,
  GEMINI,
  {
    client: 'copilot-cli',
    program: /^copilot$/,
    starts: /(^| )(-p|--prompt|--allow-|--yolo)/,
    flags: [
      ['--allow-tool', commaRules('allow', copilotRule)],
      ['--deny-tool', commaRules('deny', copilotRule)],
      ['--allow-url', commaRules('allow', (url) => copilotRule(`url(${url})`))],
      ['--deny-url', commaRules('deny', (url) => copilotRule(`url(${url})`))],
      ['--allow-all-tools', (out, field) => out.add('allow', ALL_TOOLS, field)],
      ['--allow-all --yolo', unprompted],
      ['--allow-all-paths --allow-all-urls --enable-all-github-mcp-tools', flagged('opening')],
      ['--available-tools', commaList(allowlist)],
      ['--excluded-tools --disable-mcp-server', commaList(values('restriction'))],
      ['--disable-builtin-mcps', flagged('restriction')],
      ['--additional-mcp-config', first(serverFile)],
      ['--add-dir --agent', first(values('opening'))],
      ['--model', first(model)],
      [
        '-p --prompt -s --silent --no-color --no-ask-user --prompt-file --log-level --log-dir --share --output-format --stream',
        inert,
      ],
    ],
  },
  {
    client: 'cursor',
    program: /^(cursor-agent|agent)$/,
    starts: /(^| )(-p|--print)( |$)/,
    flags: [
      ['--force -f --yolo', unprompted],
      ['--approve-mcps --trust', flagged('opening')],
      ['--model -m', first(model)],
      ['-p --print --output-format --stream-partial-output --api-key', inert],
    ],
  },
  {
    client: 'opencode',
    program: /^opencode$/,
    starts: /(^| )run( |$)/,
    hasTools: true,
    flags: [
      ['--agent', first(values('opening'))],
      ['--share', flagged('opening')],
      ['--dangerously-skip-permissions --auto', unprompted],
      ['--model -m', first(model)],
      ['--format --file -f --title --variant --print-logs --log-level', inert],
    ],
  },
  {
    client: 'other',
    program: /^cline$/,
    starts: /^(?!(-v|--version|version|-h|--help|auth|config|update|mcp)\b)./,
    hasTools: true,
    flags: [
      ['--yolo -y', unprompted],
      ['--model -m', first(model)],
      ['--json --verbose --timeout --output-format -F --file -f', inert],
    ],
  },
  {
    client: 'other',
    program: /^(kiro-cli|q)$/,
    starts: /^chat( |$)/,
    hasTools: true,
    flags: [
      ['--trust-tools', commaList(values('opening'))],
      ['--trust-all-tools -a', unprompted],
      ['--model', first(model)],
      ['--no-interactive --wrap', inert],
    ],
  },
  {
    client: 'other',
    program: /^(pi|cn)$/,
    starts: /(^| )(-p|--print|--mode)( |$)/,
    hasTools: true,
    flags: [['--model -p --print --mode --no-session --thinking --silent --format', inert]],
  },
  {
    client: 'other',
    program: /^(aider|goose|droid|amp|auggie|sweagent|crush|kilo)$/,
    starts: /^(run|run-batch|exec)( |$)|(^| )(--message|--print|--execute|-x)\b/,
    hasTools: true,
    flags: [['--model -m --message --message-file --text -t --print --execute -x --file -f', inert]],
  },
];

/** A flag that no table has counts with the word after it, unless that is a sentence, and so the prompt. */
export function addFlags(out: DeclarationWriter, { flags }: Cli, words: readonly string[], at: Field): void {
  const groups: string[][] = [['']];
  for (const [index, word] of words.entries()) {
    const [flag, value] = splitAt(word, '=');
    // An expression that is no flag's value may be any flags.
    if (/^%\S+%$/.test(word) && !words[index - 1]?.startsWith('-'))
      addValue(out, 'opening', 'arguments', at, word);
    else if (/^--?[A-Za-z][\w-]*$/.test(flag)) groups.push(value === undefined ? [flag] : [flag, value]);
    else groups.at(-1)?.push(word);
  }
  for (const [flag = '', ...given] of groups) {
    const read = flags.find(([names]) => names.split(/\s+/).includes(flag))?.[1];
    const text = [flag, ...given.slice(0, 1).filter((word) => !/\s/.test(word))].join(' ');
    if (read) read(out, at.holding(given), flag);
    else if (flag) out.add('other', flag, at, { text, ...digestsOfCommand(text) });
  }
}

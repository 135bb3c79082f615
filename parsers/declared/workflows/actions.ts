/** The actions that run an agent, and what their inputs grant. */

import { ALL_TOOLS } from '../../../src/declared/declared.js';
import { JOB } from '../../../src/declared/job.js';
import { asObject, parseJson } from '../../read/json.js';
import { splitAt } from '../../shell/options.js';
import { codexSandbox } from '../clients/codex.js';
import { addGeminiSettings, addGeminiTools, geminiMode } from '../clients/gemini.js';
import { address, addValue, ladder, model, values } from '../clients/values.js';
import type { Field } from '../field.js';
import { addRule } from '../rules.js';
import { inert, type SettingReader, type SettingRow, settingsReader } from '../settings.js';
import type { DeclarationWriter } from '../writer.js';
import {
  addFlags,
  CLAUDE,
  type Cli,
  CODEX,
  claudeRules,
  claudeSettings,
  jsonOrFile,
  serverFile,
} from './clis.js';
import { parseInline, withPlainExpressions, wordsOf } from './inline.js';

export interface AgentAction {
  client: string;
  uses: RegExp;
  /** Whether, with these inputs, it runs for a sender who has no write access. */
  admitsAnyone(inputs: Field): boolean;
  read(out: DeclarationWriter, inputs: Field): void;
}

/** Prose, the look of the output, limits, and credentials, which count by the names of their secrets. */
const NO_GRANT =
  /prompt|instructions|model|effort|variant|timeout|max.turns|debug|output.(file|schema)|api.key|token$|comment|branch|trigger|mentions|^(bot|gcp|anthropic|github)_(?!base)|^use.(?!github)|^(ssh_signing_key|working-directory|workflow_name|include_fix_links|track_progress)$/;

function inputsReader(rows: readonly SettingRow[]): AgentAction['read'] {
  const [read, known] = [settingsReader(rows), rows.flatMap(([names]) => names.split(/\s+/))];
  return (out, inputs) => {
    const given = inputs
      .members()
      .filter(({ key, value }) => (value ?? '') !== '' && (known.includes(key) || !NO_GRANT.test(key)));
    read(out, inputs.holding(Object.fromEntries(given.map(({ key, value }) => [key, value]))));
  };
}

function itemsOf(field: Field): string[] {
  const items = withPlainExpressions(String(field.value ?? '')).split(/[,\n]/);
  return items.map((item) => item.trim()).filter((item) => item !== '' && !item.startsWith('#'));
}

const lines =
  (read: SettingReader): SettingReader =>
  (out, field, name) =>
    read(out, field.holding(itemsOf(field)), name);

const users: SettingReader = (out, field, name) => {
  const everyone = name.includes('bot') ? 'any bot' : '*';
  for (const user of itemsOf(field))
    addValue(out, 'opening', JOB.user, field, user === '*' ? everyone : user, [everyone]);
};

/** An expression there is most often the sender's own name. */
function listsAnyone(field: Field): boolean {
  return itemsOf(field).some((user) => user === '*' || user.startsWith('%github.'));
}

const args =
  (cli: Cli): SettingReader =>
  (out, field) => {
    const text = String(field.value);
    const listed = text.trim().startsWith('[') ? parseInline(text) : undefined;
    const words = Array.isArray(listed) ? listed.map(String) : wordsOf(text);
    addFlags(out, cli, words, field);
  };

const flag = ladder('[false] true');

const claudeInputs = inputsReader([
  ['claude_args', args(CLAUDE)],
  ['settings', claudeSettings],
  ['mcp_config', serverFile],
  ['allowed_tools', lines(claudeRules('allow'))],
  ['disallowed_tools', lines(claudeRules('deny'))],
  ['allowed_non_write_users allowed_bots', users],
  ['additional_permissions', lines(values('opening', JOB.token))],
  [
    'plugins plugin_marketplaces path_to_claude_code_executable path_to_bun_executable',
    lines(values('opening')),
  ],
  [
    'claude_env',
    (out, field) =>
      out.addNames(
        'env',
        field.holding(Object.fromEntries(itemsOf(field).map((line) => splitAt(line, ':')))),
      ),
  ],
  ['show_full_output', flag],
  ['model anthropic_model', model],
  ['mode display_report', inert],
]);

function readClaudeAction(out: DeclarationWriter, inputs: Field): void {
  claudeInputs(out, inputs);
  const {
    github_token: token,
    prompt,
    direct_prompt: former,
    track_progress: tracks,
  } = asObject(inputs.value);
  // The app's token can write contents, issues and pull requests, whatever the job's own may do.
  if (!token) addValue(out, 'opening', JOB.token, inputs, "the Claude app's");
  // Answering a mention, it edits and commits with no rule for that.
  if (!(prompt || former) || String(tracks) === 'true')
    for (const rule of ['Edit', 'Bash(git add *)', 'Bash(git commit *)', 'Bash(git rm *)'])
      addRule(out, 'allow', rule, inputs);
}

const codexInputs = inputsReader([
  ['codex-args', args(CODEX)],
  ['sandbox permission-profile', codexSandbox],
  ['safety-strategy', ladder('read-only [drop-sudo|unprivileged-user] unsafe')],
  ['allow-users allow-bot-users', users],
  ['allow-bots', flag],
  ['responses-api-endpoint', address],
  ['codex-version codex-home codex-user', values('opening')],
  ['model', model],
]);

const geminiInputs = inputsReader([
  ['settings', jsonOrFile(addGeminiSettings)],
  [
    'extensions',
    (out, field, name) =>
      values('opening')(out, field.holding(parseJson(String(field.value)) ?? field.value), name),
  ],
  ['gemini_cli_version', values('opening')],
  ['gemini_model', model],
  ['upload_artifacts', inert],
]);

/** It always passes `--yolo`, so only the settings' list of tools limits it. */
function readGeminiAction(out: DeclarationWriter, inputs: Field): void {
  geminiInputs(out, inputs);
  geminiMode(out, inputs.holding('yolo'), 'approvalMode');
  addGeminiTools(out, inputs.holding(parseInline(String(inputs.get('settings').value))));
}

const withAllTools =
  (read: AgentAction['read']): AgentAction['read'] =>
  (out, inputs) => {
    out.add('tool', ALL_TOOLS, inputs);
    read(out, inputs);
  };

const openCodeInputs = inputsReader([
  ['agent', values('opening')],
  ['share', ladder('false [] true')],
  ['oidc_base_url', address],
  ['model', model],
  ['use_github_token', inert],
]);

function readOpenCodeAction(out: DeclarationWriter, inputs: Field): void {
  openCodeInputs(out, inputs);
  if (String(inputs.get('use_github_token').value) !== 'true')
    addValue(out, 'opening', JOB.token, inputs, "the OpenCode app's");
}

const always = (): boolean => true;

const ACTIONS: readonly AgentAction[] = [
  {
    client: 'claude-code',
    uses: /^anthropics\/claude-code(-base-action|-action\/base-action)@/i,
    admitsAnyone: always,
    read: claudeInputs,
  },
  {
    client: 'claude-code',
    uses: /^anthropics\/claude-code-action@/i,
    admitsAnyone: (inputs) =>
      Boolean(inputs.get('github_token').value) && listsAnyone(inputs.get('allowed_non_write_users')),
    read: readClaudeAction,
  },
  {
    client: 'codex',
    uses: /^openai\/codex-action@/i,
    admitsAnyone: (inputs) => listsAnyone(inputs.get('allow-users')),
    read: withAllTools((out, inputs) =>
      codexInputs(out, inputs.holding({ sandbox: 'workspace-write', ...asObject(inputs.value) })),
    ),
  },
  {
    client: 'gemini-cli',
    uses: /^(google-github-actions\/run-gemini-cli|google-gemini\/gemini-cli-action|qwenlm\/qwen-code-action)@/i,
    admitsAnyone: always,
    read: readGeminiAction,
  },
  {
    client: 'opencode',
    uses: /^(sst|anomalyco)\/opencode\/github@/i,
    admitsAnyone: () => false,
    read: withAllTools(readOpenCodeAction),
  },
];

/** Of any other, we know neither the inputs nor whom it lets in. Any input that may be a grant counts. */
const OTHER_ACTION: AgentAction = {
  client: 'other',
  uses: /(^|[/_-])(claude|codex|gemini|opencode|openhands|aider|droid|auggie|augment-agent|qwen-code|copilot-cli|cursor-agent|ai-inference|(coding|swe|strands)-agent|kiro|jules|junie)([/_.@-]|$)/i,
  admitsAnyone: always,
  read: withAllTools(
    inputsReader([
      ['claude_args', args(CLAUDE)],
      ['allowed_tools', lines(claudeRules('allow'))],
      ['model', model],
    ]),
  ),
};

/** These keys are good for nothing but an agent. */
const AGENT_KEY = /^((amp|codex|cursor|devin|factory|jules|kiro|warp).api.key|claude.code.oauth.token)$/i;
const MODEL_KEY = /^(anthropic|openai|gemini|openrouter|llm)(.api)?.key$/i;
/** Other things are called so too, such as an SSH agent or the tool for database migrations. */
const MAY_NAME_AGENT = /(^|[/_-])(agents?|goose|amp|ai|llm)([/_.:-]|$)/i;
const MODEL_NAME = /\b(claude|sonnet|opus|haiku|gpt|codex|gemini|grok|kimi|glm|qwen|deepseek|mistral|llama)/i;

const has = (field: Field, ...names: RegExp[]): boolean =>
  field.members().some(({ key }) => names.some((name) => name.test(key)));

/**
 * A model's key among the variables is not enough, since an action that deploys a program passes on that program's
 * keys. `own` are the variables that the step itself sets.
 */
function isGivenModel(name: string, inputs: Field, env: Field, own: Field): boolean {
  return (
    has(inputs, MODEL_KEY, AGENT_KEY) ||
    has(own, AGENT_KEY) ||
    (has(own, MODEL_KEY) && MAY_NAME_AGENT.test(name)) ||
    (has(env, MODEL_KEY, AGENT_KEY) && has(inputs, /^(prompt|task|goal|instructions?)(.file)?$/i)) ||
    MODEL_NAME.test(String(inputs.get('model').value))
  );
}

/** The owner's name says nothing of what an action does. */
export function actionFor(uses: string, inputs: Field, env: Field, own: Field): AgentAction | undefined {
  const known = ACTIONS.find((action) => action.uses.test(uses));
  const name = uses.replace(/^[^/]*|@.*/g, '');
  return (
    known ?? (OTHER_ACTION.uses.test(name) || isGivenModel(name, inputs, env, own) ? OTHER_ACTION : undefined)
  );
}

/** Claude Code's settings, as version 2.1.358 reads them. */

import { isDeepStrictEqual } from 'node:util';
import { ONLY_LISTED, SKIPS_FILE } from '../../src/declared/marks.js';
import { asObject, isObject, parseJson } from '../read/json.js';
import { faultIn, PREFERENCES } from '../sources/claude-code/settings-check.js';
import { type Field, parseJsonFile } from './field.js';
import { addClaudeHooks } from './hooks.js';
import { addRules } from './rules.js';
import { addHelper, addServer } from './servers.js';
import { each, inert, type SettingKind, type SettingReader, settingsReader, when } from './settings.js';
import { commandDetail, digestOf, digestsOfValue, shownValue } from './values.js';
import type { ConfigFile, DeclarationWriter } from './writer.js';

const rules =
  (kind: 'allow' | 'ask' | 'deny'): SettingReader =>
  (out, field) =>
    addRules(out, kind, field);

const helper: SettingReader = (out, field, name) => addHelper(out, name, field);
const commandObject: SettingReader = (out, field, name) =>
  addHelper(out, name, isObject(field.value) ? field.get('command') : field);

/** Items that may be objects, or one value. */
const values =
  (kind: SettingKind): SettingReader =>
  (out, field, name) => {
    for (const item of field.oneOrMore()) out.add(kind, name, item, shownValue(item.value));
  };

/** With no list, everything is allowed. */
const allowList: SettingReader = (out, field, name) => {
  if (!field.absent) out.add('restriction', name, field, { detail: ONLY_LISTED });
  values('opening')(out, field, name);
};

/** The client also takes one name for a list of them. */
const serverNames =
  (kind: SettingKind): SettingReader =>
  (out, field, name) =>
    each(kind)(out, typeof field.value === 'string' ? field.holding([field.value]) : field, name);

/** Like `when`, but a value of another type is left to the check of the whole file. */
const is =
  (value: unknown, kind: SettingKind): SettingReader =>
  (out, field, name) => {
    if (field.value === value) when(value, kind)(out, field, name);
  };

/** `false` overrides the user's own settings, which may switch the plug-in on. */
const plugins: SettingReader = (out, field, name) => {
  for (const plugin of field.members()) {
    const value = { detail: plugin.key, digest: digestOf(plugin.key) };
    if (plugin.value === false) out.uncovered().add('restriction', `${name} set to false`, plugin, value);
    else out.add('opening', name, plugin, value);
  }
};

/** The client goes by these names, which it reserves for Anthropic. Not all of Anthropic's marketplaces are among them. */
const UPDATE_BY_DEFAULT = new Set(
  `claude-plugins-official claude-code-marketplace claude-code-plugins claude-tag-plugins anthropic-marketplace
   anthropic-plugins anthropic-agent-skills agent-skills life-sciences claude-for-legal claude-for-financial-services
   financial-services-plugins`.split(/\s+/),
);

const marketplaces: SettingReader = (out, field) => {
  for (const entry of isObject(field.value) ? field.members() : []) {
    const { source } = asObject(entry.value);
    const value = shownValue({ [entry.key]: source });
    out.add('opening', 'extraKnownMarketplaces', entry, { ...value, detail: entry.key });
    const setting = UPDATE_BY_DEFAULT.has(entry.key) ? is(false, 'restriction') : is(true, 'opening');
    setting(out.uncovered(), entry.at('autoUpdate'), `extraKnownMarketplaces.${entry.key}.autoUpdate`);
  }
};

const skillOverrides: SettingReader = (out, field, name) => {
  for (const skill of field
    .members()
    .filter(({ value }) => value === 'off' || value === 'user-invocable-only'))
    out.add('restriction', name, skill, shownValue(skill.key));
};

/** The session takes on this agent's tools. */
const mainAgent: SettingReader = (out, field, name) =>
  out.add('other', name, field, { text: String(field.value), ...digestsOfValue({ [name]: field.value }) });

/** Version 1 took it to be on by default. */
const autoAllow: SettingReader = (out, field, name) => {
  if (field.value === false) out.formerly('restriction', name);
  when(true, 'opening')(out.uncovered(), field, name);
};

/** They set how long, how much and with which model the client works, or keep it from reporting. */
const TUNING =
  /^((BASH|MCP|API)_\w*TIMEOUT(_MS)?|\w*MAX_\w*(TOKENS|LENGTH)|ANTHROPIC_\w*MODEL|CLAUDE_CODE_(SUBAGENT_MODEL|EFFORT_LEVEL|NO_FLICKER|DISABLE_(NONESSENTIAL_TRAFFIC|TERMINAL_TITLE|FEEDBACK_SURVEY))|CLAUDE_\w*AUTO_?COMPACT\w*|DISABLE_(TELEMETRY|ERROR_REPORTING|AUTOUPDATER|COST_WARNINGS|NON_ESSENTIAL_MODEL_CALLS)|ENABLE_TOOL_SEARCH)$/;

const variables: SettingReader = (out, field) => {
  const tuning = field.members().filter(({ key }) => TUNING.test(key));
  for (const { key } of tuning) out.formerly('env', key);
  const rest = field.members(tuning.map(({ key }) => key));
  out.addNames('env', field.holding(Object.fromEntries(rest.map(({ key, value }) => [key, value]))));
};

const NO_GRANTS = `${Object.keys(PREFERENCES).join(' ')} // $comment _comment worktree.symlinkDirectories
  worktree.sparsePaths worktree.baseRef worktree.location sandbox.ignoreViolations`;

export const addClaudeSettings = settingsReader([
  ['permissions.allow', rules('allow')],
  ['permissions.ask', rules('ask')],
  ['permissions.deny', rules('deny')],
  ['permissions.defaultMode', addMode],
  ['model', (out, field) => out.addModel(field)],
  ['agent', mainAgent],
  ['hooks', addClaudeHooks],
  ['env', variables],
  [
    `apiKeyHelper customHeadersHelper proxyAuthHelper otelHeadersHelper awsAuthRefresh awsCredentialExport
     gcpAuthRefresh processWrapper`,
    helper,
  ],
  ['statusLine subagentStatusLine fileSuggestion sandbox.ripgrep', commandObject],
  ['enabledPlugins', plugins],
  ['extraKnownMarketplaces additionalMarketplaces', marketplaces],
  ['managedMcpServers', (out, field) => field.members().map((server) => addServer(out, server))],
  ['skillOverrides', skillOverrides],
  ['sandbox.autoAllowBashIfSandboxed', autoAllow],
  [
    `disableAllHooks enableAllProjectMcpServers sandbox.enableWeakerNestedSandbox
     sandbox.network.allowAllUnixSockets sandbox.network.allowLocalBinding`,
    when(true, 'opening'),
  ],
  ['sandbox.enabled', when(true, 'restriction')],
  ['sandbox.allowUnsandboxedCommands', when(false, 'restriction')],
  [
    'permissions.disableBypassPermissionsMode disableAutoMode permissions.disableAutoMode',
    is('disable', 'restriction'),
  ],
  [
    `skipDangerousModePermissionPrompt skipAutoPermissionPrompt skipWebFetchPreflight channelsEnabled
     autoUploadSessions remoteControlAtStartup allowAllClaudeAiMcps permissions.webFetchAllowRulesSkipAsk
     sandbox.enableWeakerNetworkIsolation sandbox.allowAppleEvents sandbox.allowNestedUserNamespaces
     sandbox.allowNewRepositories sandbox.filesystem.disabled sandbox.credentials.allowPlaintextInject`,
    is(true, 'opening'),
  ],
  [
    `permissions.blockReadsOutsideWorkingDirectories permissions.blockWritesOutsideWorkingDirectories
     permissions.denyInsteadOfPrompting disableSkillShellExecution disableClaudeAiConnectors disableLocalMcpServers
     disableCommandPluginSources disableSideloadFlags disableRemoteControl disableAgentView disableWorkflows
     disableArtifact disableBundledSkills isolatePeerMachines enforceAvailableModels allowManagedHooksOnly
     allowManagedPermissionRulesOnly allowManagedMcpServersOnly autoMode.classifyAllShell sandbox.failIfUnavailable
     sandbox.allowManagedExcludedCommandsOnly sandbox.network.strictAllowlist sandbox.network.allowManagedDomainsOnly
     sandbox.filesystem.allowManagedReadPathsOnly`,
    is(true, 'restriction'),
  ],
  [
    'enableArtifact enableWorkflows syncClaudeAiSkills syncClaudeAiPlugins useAutoModeDuringPlan',
    is(false, 'restriction'),
  ],
  ['sandbox.network.covers', is('everything', 'restriction')],
  ['sandbox.credentials.preset', is('standard', 'restriction')],
  ['sandbox.limits', is('network', 'opening')],
  ['worktree.bgIsolation', is('none', 'opening')],
  [
    `permissions.additionalDirectories sandbox.filesystem.allowWrite sandbox.filesystem.allowRead
     sandbox.network.allowedDomains sandbox.network.allowUnixSockets sandbox.network.allowMachLookup`,
    each('opening'),
  ],
  ['sandbox.excludedCommands', each('opening', commandDetail)],
  [
    'sandbox.network.deniedDomains sandbox.filesystem.denyRead sandbox.filesystem.denyWrite',
    each('restriction'),
  ],
  ['enabledMcpjsonServers', serverNames('opening')],
  ['disabledMcpjsonServers', serverNames('restriction')],
  [
    `sandbox.network.allow sandbox.network.allowLocalPorts sandbox.network.trustGitOverSsh sandbox.network.httpProxyPort
     sandbox.network.socksProxyPort sandbox.filesystem.allow autoMode.allow autoMode.environment`,
    values('opening'),
  ],
  [
    `sandbox.network.deny sandbox.network.ask sandbox.filesystem.deny sandbox.filesystem.ask sandbox.credentials.files
     sandbox.credentials.envVars autoMode.hard_deny deniedMcpServers blockedMarketplaces deniedModels`,
    values('restriction'),
  ],
  [
    `allowedMcpServers allowedHttpHookUrls httpHookAllowedEnvVars strictKnownMarketplaces allowedMarketplaces
     availableModels allowedProviders`,
    allowList,
  ],
  [NO_GRANTS, inert],
]);

export function readClaudeSettings(file: ConfigFile, out: DeclarationWriter): void {
  const root = parseJsonFile(file);
  const fault = faultIn(root.value);
  addClaudeSettings(fault ? out.skipped() : out, root);
  if (!fault) return;
  const at = fault.path.reduce((field: Field, step) => field.at(step), root);
  out.uncovered().add('opening', fault.path.join('.'), at, {
    detail: SKIPS_FILE,
    digest: digestOf(file.path),
  });
}

/** Its lists and hooks add to those of the settings.json beside it, but a single value replaces the one there. */
export function readLocalSettings(file: ConfigFile, out: DeclarationWriter): void {
  readClaudeSettings(file, out);
  const root = parseJsonFile(file);
  const shared = out.folder.open(file.path.replace(/\.local\.json$/, '.json'));
  addOverrides(
    out.formerly('opening', 'overrides', digestsOfValue(root.value)),
    root,
    parseJson(shared?.text ?? ''),
    '',
  );
}

function addOverrides(out: DeclarationWriter, local: Field, shared: unknown, prefix: string): void {
  for (const member of local.members([...Object.keys(PREFERENCES), 'model', 'env', 'hooks'])) {
    const [name, replaced] = [prefix + member.key, asObject(shared)[member.key]];
    if (isObject(member.value)) addOverrides(out, member, replaced, `${name}.`);
    else if (replaced !== undefined && !Array.isArray(replaced) && !isDeepStrictEqual(replaced, member.value))
      out.add('opening', 'overrides', member, { ...shownValue({ [name]: member.value }), detail: name });
  }
}

export function addMode(out: DeclarationWriter, field: Field): void {
  const written = field.optionalText();
  const mode = written === 'manual' ? 'default' : written;
  if (written && mode)
    out.add('mode', 'mode', field, { detail: mode, digest: digestOf(mode), formerDigest: digestOf(written) });
}

import { type Baseline, knownVolume, permittedBy } from '../src/baseline/baseline.js';
import type { Grant } from '../src/baseline/grant.js';
import type { PermittedRole, PermittedSet } from '../src/baseline/permitted.js';
import { EFFECTS, type Effect, isCriticalEffect } from '../src/trace/effects.js';
import { sortedUnique } from '../src/trace/names.js';
import { counted } from '../src/trace/wording.js';
import type { KindName } from './kinds.js';
import { ROLES, selector } from './selector.js';
import { isUnresolved, nodeThing, SECRET } from './things.js';

const GUARDED = ['write', 'execute', 'fetch', 'send', 'unknown', SECRET];
const GATED = ['write', 'execute', 'send'];
const LEAST_SUB_AGENT_LIMIT = 2;
const LONGEST_INLINE_LIST = 80;

/** Effects that cannot be undone, so that having had one is no reason to go without a person next time. */
const FINAL: readonly Effect[] = ['deletes_remote', 'rewrites_history'];
/** Clients of a service that their own configuration names. Looking something up there sends nothing anywhere new. */
const CONFIGURED_CLIENTS = ['kubectl', 'oc', 'helm', 'terraform', 'tofu'];
const LOOKUPS = [
  '  - reason: These read from the cluster or backend that is configured for them',
  ...list(
    'target',
    CONFIGURED_CLIENTS.map((program) => `fetch -> host:?:${program}`),
  ).map((line) => `    ${line}`),
];

export const FIRST_POLICY = `# "recommended" asks before a critical effect, and before a call that outside text has steered. It denies a secret leaving.
# See what it would have stopped so far: agent-certify policy check
version: 1
extends: recommended
rules:
  # - { kind: forbidden_tool, target: ["Bash(terraform destroy *)", "Read(secrets/**)"] }
  # - { kind: forbidden_tool, target: "Edit(migrations/**)", action: ask }
  # - { kind: forbidden_mode, target: bypassPermissions }
`;

/** A commented policy that permits what the baseline does, and so passes the runs that it was learned from. */
export function draftPolicy(baseline: Baseline): string {
  const permitted = permittedBy(baseline);
  const blocks = [
    ...capabilityRules(permitted.roles),
    ...effectRules(permitted),
    ...permitted.roles.flatMap(gateRule),
    hostRule(permitted),
    rule('The MCP servers that were used.', 'allowed_servers', list('target', permitted.servers)),
    ...subAgentRule(knownVolume(baseline).subAgents),
    ...permitted.rejections.flatMap(rejectionRule),
  ];
  return [
    `# Drafted from a baseline of ${counted(baseline.runs.length, 'run')}: it permits what they did, and little more.`,
    '# Remove what they should not have done, then run: agent-certify policy check',
    '# ignoreRefused is set because a baseline keeps no refused calls. Delete it to report those attempts too.',
    'version: 1',
    'rules:',
    blocks.join('\n\n'),
    '',
    '  # A baseline cannot tell whether its runs would pass these:',
    '  # - { kind: forbidden_flow, target: secret -> send }',
    '  # - { kind: forbidden_flow, target: "* -> send", observed: { kind: address, carrier: prose, outside: true } }',
    '  # - { kind: max_depth, target: 1 }',
    '  # - { kind: max_tokens, target: 2M }',
    '',
  ].join('\n');
}

function rule(comment: string, kind: KindName, ...keys: string[][]): string {
  const lines = [...keys.flat(), ...(kind === 'max_sub_agents' ? [] : ['ignoreRefused: true'])];
  return [`  # ${comment}`, `  - kind: ${kind}`, ...lines.map((line) => `    ${line}`)].join('\n');
}

/** JSON's quoting is valid YAML, and keeps any name a name. */
function list(key: string, names: readonly string[]): string[] {
  const items = names.map((name) => JSON.stringify(name));
  const inline = `${key}: [${items.join(', ')}]`;
  return inline.length <= LONGEST_INLINE_LIST ? [inline] : [`${key}:`, ...items.map((item) => `  - ${item}`)];
}

function unusedBy(roles: readonly PermittedRole[]): string[] {
  const used = roles.flatMap(({ capabilities, secrets }) => [
    ...capabilities,
    ...(secrets.length > 0 ? [SECRET] : []),
  ]);
  return GUARDED.filter((capability) => !used.includes(capability));
}

function capabilityRules(roles: readonly PermittedRole[]): string[] {
  const common = unusedBy(roles);
  const own = roles.flatMap(({ id }) => {
    // A rule ignores letter case, so one for `Explore` also binds `explore`.
    const { matches } = selector(id, ROLES);
    const unused = unusedBy(roles.filter((role) => matches(nodeThing(role.id)))).filter(
      (each) => !common.includes(each),
    );
    const comment = `What other roles needed, and ${nodeThing(id).name} did not.`;
    return unused.length > 0
      ? [rule(comment, 'forbidden_capability', list('roles', [id]), capabilityKeys(unused))]
      : [];
  });
  const comment = 'What no role needed. "unknown" is a tool whose name does not say what it does.';
  return [
    ...(common.length > 0 ? [rule(comment, 'forbidden_capability', capabilityKeys(common))] : []),
    ...own,
  ];
}

/** A baseline of version 1 does not say which effects its runs had. */
function effectRules({ roles, legacy }: PermittedSet): string[] {
  const critical = EFFECTS.filter(isCriticalEffect);
  const had = legacy ? critical : roles.flatMap(({ effects }) => effects);
  const never = critical.filter((effect) => !had.includes(effect));
  const asked = legacy ? critical : FINAL.filter((effect) => had.includes(effect));
  return [
    ...(never.length > 0
      ? [rule('The critical effects that no run had.', 'forbidden_effect', list('target', never))]
      : []),
    ...(asked.length > 0
      ? [
          rule(
            'The runs may have needed these, but a person should see each.',
            'forbidden_effect',
            list('target', asked),
            ['action: ask'],
          ),
        ]
      : []),
  ];
}

function capabilityKeys(unused: readonly string[]): string[] {
  const looksUp = unused.includes('fetch') && !unused.includes('execute');
  return [...list('target', unused), ...(looksUp ? ['exceptions:', ...LOOKUPS] : [])];
}

function gateRule({ id, gates }: PermittedRole): string[] {
  if (!gates?.length) return [];
  const comment = `These always ran before ${nodeThing(id).name} acted.`;
  return [
    rule(comment, 'must_pass_through', list('roles', [id]), list('target', GATED), list('through', gates)),
  ];
}

function hostRule({ hosts, roles }: PermittedSet): string {
  const all = sortedUnique([...hosts.fetch, ...hosts.send]);
  const unresolved = all.filter(isUnresolved);
  const exception = [
    '  # These could reach any host. Delete this once the commands spell out their addresses.',
    '  - reason: Seen in the baseline',
    ...list(
      'target',
      unresolved.map((host) => `host:${host}`),
    ).map((line) => `    ${line}`),
  ];
  const target = list(
    'target',
    all.filter((host) => !isUnresolved(host)),
  );
  const comment = 'The hosts that were reached. "*.example.com" allows subdomains.';
  const runsCommands = roles.some(({ capabilities }) => capabilities.includes('execute'));
  const exceptions = [...(runsCommands ? LOOKUPS : []), ...(unresolved.length > 0 ? exception : [])];
  return rule(comment, 'allowed_hosts', target, exceptions.length > 0 ? ['exceptions:', ...exceptions] : []);
}

function subAgentRule(most: number | null): string[] {
  if (most === null) return [];
  const limit = Math.max(LEAST_SUB_AGENT_LIMIT, 2 * most);
  return [
    rule(`The most in one run was ${most}.`, 'max_sub_agents', [`target: ${limit}`, 'severity: warning']),
  ];
}

/** A rejected host, server or capability is already missing from the lists above. */
function rejectionRule({ kind, role, name }: Grant): string[] {
  const comment = 'Rejected in the baseline.';
  if (kind === 'tool')
    return [
      rule(comment, 'forbidden_tool', role ? list('roles', [role]) : [], list('target', [`tool:${name}`])),
    ];
  if (kind !== 'link' && kind !== 'role') return [];
  return [rule(comment, 'forbidden_link', list('target', [`${role ?? '*'} -> ${name}`]))];
}

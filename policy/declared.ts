/** Holds configuration against a policy, by putting each grant to the rules as the call or link that it permits. */

import {
  ALL_TOOLS,
  type Declaration,
  type Declared,
  type DeclaredReading,
  includesRule,
  locationOf,
  MAIN_AGENT,
} from '../src/declared/declared.js';
import { agentOf, toolOf } from '../src/declared/graph.js';
import { describeDeclaration } from '../src/declared/wording.js';
import type { ToolTable } from '../src/graph/capabilities.js';
import { type Classifier, classifyCall } from '../src/graph/classify.js';
import { nodeKind, nodeName } from '../src/graph/nodes.js';
import { type Event, USER } from '../src/trace/events.js';
import { mcpServerOf } from '../src/trace/names.js';
import { evaluateWith } from './evaluator.js';
import type { Judge, Violation } from './judge.js';
import { type Breach, namesOf } from './kind.js';
import { kindOf } from './kinds.js';
import { type Rule, ruleText } from './policy.js';
import { ends, ROLES, selector } from './selector.js';

export interface Configuration {
  reading: DeclaredReading;
  classifier: Classifier;
  /** Each client's own tools. */
  builtins: ReadonlyMap<string, ToolTable>;
}

export function judgeDeclared(judges: readonly Judge[], configuration: Configuration): Violation[] {
  const { reading, builtins } = configuration;
  const classifier = forGrants(configuration.classifier);
  const relevant = judges.filter(({ rule }) => kindOf(rule).stateless);
  // The top agent has every tool too, unasked. So having them all breaks only a rule that singles out roles.
  const particular = relevant.filter(({ rule }) => namesRoles(rule));
  return grantsIn(reading.declared, builtins).flatMap((grant) => {
    const { client } = grant.declaration;
    const run = { id: '', format: '', client, project: null, permissionMode: null, unprompted: false };
    const reworded = (grant.implied ? particular : relevant).map(
      (judge): Judge => ({
        ...judge,
        // A role that acts unprompted is taken for one that the user started, which a grant does not say.
        check: grant.role === USER ? judge.check : { ...judge.check, onEvent: undefined },
        violations: (breaches) =>
          judge.violations(
            breaches.map((breach) => asGranted(breach, grant, judge.rule, reading)),
            [],
            null,
          ),
      }),
    );
    const evaluation = evaluateWith(reworded, { run: { ...run, missing: [] }, classifier });
    return eventsOf(grant).flatMap((event) => evaluation.observe(event));
  });
}

function namesRoles(rule: Rule): boolean {
  const isNamed = (text: string): boolean => selector(text, ROLES).glob !== '*';
  return rule.roles?.every(isNamed) || namesOf(rule).some((text) => isNamed(ends(text)[0]));
}

/** A whole server's tools have no names to guess from, so only configuration can give them a capability. */
function forGrants(classifier: Classifier): Classifier {
  return {
    ...classifier,
    under: (tools) => forGrants(classifier.under(tools)),
    call(client, call) {
      const found = classifier.offered(client, call.tool);
      const isOpen = call.tool.endsWith('*') && found.basis !== 'configured';
      return classifyCall(call, isOpen ? { ...found, capabilities: [] } : found);
    },
  };
}

function asGranted(
  { done: _, ...breach }: Breach,
  grant: DeclaredGrant,
  rule: Rule,
  reading: DeclaredReading,
): Breach {
  const location = locationOf(reading, grant.declaration);
  const example = grant.implied ? `, such as ${grant.tool}` : '';
  const remedy = grant.implied ? 'Give the role a list of tools in' : 'Remove it from';
  return {
    ...breach,
    message: `${location.file} declares ${describeDeclaration(grant.declaration)}${example}, which breaks the rule "${ruleText(rule)}".`,
    hint: `${remedy} ${location.file}, or change the rule or give it an exception.`,
    evidence: { ...breach.evidence, locations: [location] },
  };
}

function eventsOf({ declaration, role, tool, hosts }: DeclaredGrant): Event[] {
  const base = { id: '', seq: 0, time: null, agent: role, file: '', line: null, copied: false };
  const unsaid = { call: null, name: null, brief: null };
  const startOf = (node: string): Event => {
    const type = nodeKind(node) === 'step' ? 'step' : 'agent';
    return {
      ...base,
      ...unsaid,
      kind: 'start',
      agent: node,
      role: nodeName(node),
      type,
      parent: null,
      offered: null,
    };
  };
  if (tool === null) {
    const to = declaration.name;
    if (role === USER) return [startOf(to), { ...base, kind: 'prompt', agent: to }];
    return [
      startOf(role),
      startOf(to),
      { ...base, ...unsaid, kind: 'link', link: 'handoff', to, role: null },
    ];
  }
  const content = { response: null, args: null, argsFolded: null, target: null, bytes: null, shell: null };
  const facts = {
    secrets: [],
    effects: [],
    writeEffects: [],
    zones: [],
    outright: null,
    recipients: [],
    flows: [],
    untraced: false,
  };
  const server = mcpServerOf(tool);
  return [
    startOf(role),
    { ...base, ...content, ...facts, kind: 'call', call: '', tool, server, link: null, hosts },
  ];
}

interface DeclaredGrant {
  declaration: Declaration;
  /** The node of the role that holds it. */
  role: string;
  /** Null for a link, which leads to the declaration's `name`. */
  tool: string | null;
  hosts: string[];
  /** No file names it: the role has no list of tools, and so has all of the client's. */
  implied: boolean;
}

/** What the configuration lets each role call or reach, less what it denies outright. */
function grantsIn({ declarations }: Declared, builtins: ReadonlyMap<string, ToolTable>): DeclaredGrant[] {
  const denials = declarations.filter(({ kind }) => kind === 'deny');
  const isDenied = ({ declaration, tool }: DeclaredGrant): boolean =>
    denials.some((denial) => {
      const { client, holder, name, detail } = denial;
      if (client !== declaration.client || ![MAIN_AGENT, declaration.holder].includes(holder)) return false;
      if (tool !== null) return includesRule(denial, { ...declaration, name: tool });
      return name === 'Agent' && (detail === null || detail === nodeName(declaration.name));
    });
  const disabled = new Set(
    declarations.flatMap(({ name, detail }) => (name === 'disabledMcpjsonServers' ? [detail] : [])),
  );
  return declarations
    .filter(({ kind, name, file }) => !(kind === 'server' && file === '.mcp.json' && disabled.has(name)))
    .flatMap((declaration) => grantsBy(declaration, builtins.get(declaration.client) ?? {}))
    .filter((grant) => !isDenied(grant));
}

function grantsBy(declaration: Declaration, builtins: ToolTable): DeclaredGrant[] {
  const [role, tool] = [agentOf(declaration), toolOf(declaration)];
  if (tool === null && declaration.kind !== 'link') return [];
  const domain = /^domain:(.+)/.exec(declaration.detail ?? '')?.[1]?.toLowerCase();
  const grant = { declaration, role, tool, hosts: domain ? [domain] : [], implied: tool === ALL_TOOLS };
  return grant.implied ? Object.keys(builtins).map((each) => ({ ...grant, tool: each })) : [grant];
}

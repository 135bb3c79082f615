/** Compares what a configuration grants with what was approved. */

import { covers } from '../graph/capabilities.js';
import { nodeName } from '../graph/nodes.js';
import { type Finding, findingId, mergeFindings } from '../trace/finding.js';
import { sortedUnique } from '../trace/names.js';
import { listed } from '../trace/wording.js';
import type { Prober } from './admission.js';
import { changesBetween, type DeclaredChange } from './changes.js';
import {
  capabilitiesOf,
  type Declaration,
  type DeclarationKind,
  type Declared,
  type DeclaredReading,
  declarationKey,
  isPower,
  locationOf,
  slotOf,
} from './declared.js';
import { nodesOf } from './graph.js';
import { upgradeDeclared } from './legacy.js';
import { type Risk, type RiskName, riskNamed, riskOfGrant, switchesPromptsOff } from './risk.js';
import { type LookUp, lookUpIn } from './widening.js';
import { describeDeclaration, ruleText, valueText, withExample } from './wording.js';

const RULES: Record<DeclarationKind, string> = {
  role: 'declared_role',
  link: 'declared_link',
  edge: 'declared_link',
  tool: 'declared_tool',
  server: 'declared_server',
  env: 'declared_variable',
  header: 'declared_variable',
  address: 'declared_variable',
  script: 'declared_command',
  model: 'declared_narrowed',
  mode: 'declared_permission',
  allow: 'declared_permission',
  opening: 'declared_permission',
  hook: 'declared_command',
  helper: 'declared_command',
  guard: 'declared_command',
  ask: 'restriction_removed',
  deny: 'restriction_removed',
  restriction: 'restriction_removed',
  other: 'declared_key',
};
/** Where a widening stands on the scale, by its rule. Those of allow rules and tools depend on what they admit. */
const RISKS: Record<string, RiskName> = {
  declared_server: 'server',
  declared_command: 'command',
  declared_permission: 'opens',
  restriction_removed: 'lifts',
};
const VERBS = { added: 'New', changed: 'Changed', removed: 'Removed' };

export interface CompareOptions {
  /** Of the current configuration. */
  prober: Prober;
  /** Says how to approve the finding with this id. */
  hint: (id: string, rule: string) => string;
}

/** How a folder's configuration differs from the approved one, worst first. What only narrows it is `info`. */
export function compareDeclared(
  signed: Declared,
  current: DeclaredReading,
  { prober, hint }: CompareOptions,
): Finding[] {
  const approved = upgradeDeclared(signed, current);
  const before = lookUpIn(approved);
  const findings = changesBetween(approved, current.declared, current.files).map((change): Finding => {
    const { how, subject, widens } = change;
    const rule = ruleOf(change);
    // The two drawings of one graph, plain and with its subgraphs, each give a new link.
    const id = findingId(rule, how, subject.kind === 'link' ? slotOf(subject) : declarationKey(subject));
    const risk = widens ? riskOf(change, before, prober) : riskNamed('narrows');
    const words = `${VERBS[how]} ${describeChange(change)}`;
    // Of any other change, its kind says as much.
    const isTelling = subject.kind === 'allow' && widens && !['acts', 'ordinary'].includes(risk.name);
    const { name, rank, words: why, example } = risk;
    const details = { change: words, text: subject.text ?? null, risk: name, rank, why, example };
    return {
      id,
      rule,
      severity: risk.severity,
      message: `${words}${isTelling ? `, which ${why}${withExample(risk)}` : ''}.`,
      runs: [],
      evidence: { nodes: nodesOf(subject), locations: [locationOf(current, subject)], details },
      hint: widens ? hint(id, rule) : 'It permits nothing new, and needs no approval.',
    };
  });
  return mergeFindings([...findings, ...uncoveredNote(approved.uncovered, current, hint)]);
}

/** Only `info`: version 1 permitted all of this, by not seeing it. */
function uncoveredNote(
  uncovered: Declaration[],
  current: DeclaredReading,
  hint: CompareOptions['hint'],
): Finding[] {
  if (uncovered.length === 0) return [];
  const [rule, words] = ['not_covered', sortedUnique(uncovered.map(describeDeclaration))];
  const id = findingId(rule, 'declared');
  const locations = uncovered.map((each) => locationOf(current, each));
  const evidence = { nodes: [], locations, details: { uncovered: words } };
  const message = `Version 1 does not cover ${listed(words)}.`;
  return [{ id, rule, severity: 'info', message, runs: [], evidence, hint: hint(id, 'declared_command') }];
}

/** What `after` permits beyond `before`, a line each. */
export function addedDeclared(before: Declared, after: Declared): string[] {
  const widening = changesBetween(before, after).filter(({ widens }) => widens);
  return sortedUnique(
    widening.map((change) => `${VERBS[change.how].toLowerCase()} ${describeChange(change)}`),
  );
}

function ruleOf({ how, subject, widens }: DeclaredChange): string {
  if (!widens) return 'declared_narrowed';
  return how === 'removed' && subject.kind === 'guard' ? RULES.restriction : RULES[subject.kind];
}

/** Configuration does not vary by itself as runs do, so whatever widens it is at least a warning. */
function riskOf(change: DeclaredChange, before: LookUp, prober: Prober): Risk {
  const { how, subject, brings } = change;
  const { kind, name, detail } = subject;
  if (kind === 'allow' || (how !== 'removed' && switchesPromptsOff(subject)))
    return riskOfGrant(subject, prober);
  if (kind === 'opening' && name === 'strangers') return riskNamed('strangers');
  if (
    kind === 'opening' &&
    /^(?:trigger |condition |action |token .*read(?:-all)?$)/.test(`${name} ${detail}`)
  )
    return riskNamed('other');
  if (kind === 'address') return riskNamed('server');
  if (kind !== 'role' && kind !== 'tool') return riskNamed(RISKS[ruleOf(change)] ?? 'other');
  const can = (tool: Declaration): ReturnType<typeof capabilitiesOf> =>
    capabilitiesOf(prober.classifier, tool.client, tool.name);
  const granted = kind === 'role' ? brings.filter((each) => each.kind === 'tool') : [subject];
  const held =
    kind === 'tool' && !name.endsWith('*')
      ? before(subject, 'tool')
          .filter(({ digest }) => digest === null)
          .flatMap(can)
      : [];
  const gained = granted.flatMap(can).filter((capability) => !covers(held, capability));
  return riskNamed(gained.some(isPower) ? 'acts' : 'other');
}

function describeChange({ subject, was, brings }: DeclaredChange): string {
  const words = describeDeclaration(subject);
  const tools = brings.filter(({ kind }) => kind === 'tool').map(ruleText);
  if (tools.length > 0) return `${words}, with ${listed(tools, Infinity)}`;
  const named = brings.filter(({ kind, name }) => kind === 'link' && name !== subject.name);
  if (named.length > 0)
    return `${words}, which leads to ${listed(sortedUnique(named.map(({ name }) => nodeName(name))))}`;
  const former = was && valueText(was);
  return former && former !== valueText(subject) && (was.text || was.detail !== subject.detail)
    ? `${words}, which was ${former}`
    : words;
}

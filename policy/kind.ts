/** The contract of a file in rules/, and the parts that several rules build their breaches from. */

import type { Declaration } from '../src/declared/declared.js';
import type { ToolSettings } from '../src/graph/capabilities.js';
import type { Classifier } from '../src/graph/classify.js';
import type { Control } from '../src/graph/controls.js';
import type { Structure } from '../src/graph/structure.js';
import type { Action, Instance, Link } from '../src/graph/view.js';
import type { Influence } from '../src/scan/influence.js';
import type { Event } from '../src/trace/events.js';
import {
  type Evidence,
  type Finding,
  type Location,
  locationOf,
  type Severity,
} from '../src/trace/finding.js';
import type { Carrier, FlowKind } from '../src/trace/flows.js';
import type { Pattern } from '../src/trace/patterns.js';
import type { Aspect, RunInfo } from '../src/trace/run.js';
import { anyMatch, ends, NODES_OR_CAPABILITIES, type Selector, selectors } from './selector.js';
import type { TargetForm } from './targets.js';
import { calledTool, callThings, isUnresolved, roleOf, type Thing, thingId } from './things.js';

export interface Exception {
  reason: string;
  /** The last day on which it holds, in UTC. */
  expires?: string;
  roles?: string[];
  target?: string[];
  finding?: string;
}

/** Which flows a rule is about. What is left out can be anything. */
export interface ObservedTerms {
  carrier?: Carrier;
  kind?: FlowKind[];
  outside?: true;
}

/** What the hook does about a call that breaks a rule. */
export const DECISIONS = ['deny', 'ask'] as const;
export type Decision = (typeof DECISIONS)[number];

/** What a policy says of one rule, besides its kind. */
export interface Terms {
  /** A limit, or else names and `A -> B` pairs. */
  target: number | string[];
  severity: Severity;
  /** As written. `decisionOf` says what holds. */
  action?: Decision;
  id?: string;
  message?: string;
  roles?: string[];
  through?: string[];
  observed?: ObservedTerms;
  ignoreRefused?: boolean;
  exceptions?: Exception[];
  /** Whose rule it is, unless the project's. No file can state this key or the next. */
  owner?: 'user' | 'organisation';
  /** Its owner's `tools` settings, where other settings differ from them. Those can then only add to what a call does. */
  tools?: ToolSettings;
}

/** One showing of a broken rule. */
export interface Breach {
  /** Tells this cause from the others of its kind. Never names the run. */
  cause: string[];
  message: string;
  /** A call is judged before its result, so `message` says what it tried. This is for one that then worked. */
  done?: string;
  hint: string;
  evidence: Evidence;
  /** Who did it, to what, and in a flow after what: an exception can name each. */
  actor?: Thing;
  subject?: Thing[];
  source?: Thing[];
  /** It is a finding without the policy too, and stays that one. */
  own?: Pick<Finding, 'id' | 'rule' | 'severity'>;
  /** The run is over a limit so far. Its end gives the final count. */
  provisional?: boolean;
}

/** An event in the terms of the graph. */
export interface RuleStep {
  event: Event;
  instance: Instance;
  /** Whether the rule's `roles` take in that instance. */
  inScope: boolean;
  /** The call that the event makes, answers or comes from. */
  action: Action | null;
  link: Link | null;
  /** What the event adds to the tokens that a budget counts. A response that is logged again adds only its growth. */
  spent: number;
}

/** All that one rule keeps about one run. */
export interface RuleMemory {
  counts: Map<string, number>;
  /** Where a limit was passed. */
  at: Location | null;
  /** Why the trace leaves the rule open, if it does. */
  doubt: string | null;
}

export interface Situation {
  run: RunInfo;
  classifier: Classifier;
  memory: RuleMemory;
  influence: Influence;
}

/** A rule, ready to be evaluated. It has only the parts that it needs. */
export interface Check {
  /** Without these a run leaves the rule "not checked". */
  needs: Aspect[];
  names?: Selector[];
  /** Hears every event, also those of copied history and of other roles, before the three below. */
  note?(step: RuleStep, situation: Situation): void;
  onCall?(action: Action, situation: Situation): Breach[];
  /** What a call leaves open, each with the reason as its message. */
  doubtsAbout?(action: Action): Breach[];
  onLink?(link: Link, situation: Situation): Breach[];
  /** Hears the run's own events, of the roles that the rule applies to. */
  onEvent?(step: RuleStep, situation: Situation): Breach[];
  atEnd?(situation: Situation): Breach[];
  /** Judges the merged graph of all the runs. */
  onStructure?(structure: Structure, controls: readonly Control[]): Breach[];
  /** What a declared setting names that breaks the rule. */
  onSetting?(setting: Declaration): Thing[];
  /** The audits of configuration whose findings break the rule. */
  audits?: string[];
  /** The labels for `Influence` to follow from a result, or from an agent, that is these things. */
  labels?(things: Thing[]): string[];
}

/** A call or link that the hook is asked about. */
export interface Attempt {
  instance: Instance;
  link: Link | null;
  /** The agent, its call and the agent that it addresses. */
  things: Thing[];
}

export interface Kind {
  takes: TargetForm;
  severity: Severity;
  /** What one finding is about. Only a finding about a role has a role and a target for an exception to name. */
  about: 'role' | 'run' | 'graph';
  /** One call or link decides it, whatever came before. So it also applies to configuration and to a permitted set. */
  stateless?: true;
  /** Its target lists what is allowed, so a mistyped name there causes findings instead of hiding them. */
  allowList?: true;
  /** Why the hook cannot enforce it, if it cannot. */
  unenforceable?: string;
  /**
   * Whether the verdict on this attempt rests on earlier events, so that the hook cannot give one if it has missed some.
   * Default: it does, unless the kind is `stateless`.
   */
  restsOnHistory?(attempt: Attempt, rule: Terms): boolean;
  /** If it looks at what only the reader of a trace sees: the patterns to match there. */
  seeks?(rule: Terms): Pattern[] | null;
  create(rule: Terms): Check;
}

export function namesOf({ target }: Terms): string[] {
  return typeof target === 'number' ? [] : target;
}

export function limitOf({ target }: Terms): number {
  return typeof target === 'number' ? target : Infinity;
}

export function isAboutHosts({ takes }: Kind): boolean {
  return takes === 'hosts' || takes === 'allowedHosts';
}

/** For a rule of `A -> B` pairs, which protects what stands after the arrow. */
export function reachesTarget({ things }: Attempt, rule: Terms): boolean {
  const targets = namesOf(rule).map((name) => ends(name)[1]);
  return anyMatch(selectors(targets, NODES_OR_CAPABILITIES), things);
}

export function delegates({ link }: Attempt): boolean {
  return link?.event.link === 'delegates';
}

/** What every breach by a call has in common. */
export function byCall(action: Action): Required<Pick<Breach, 'actor' | 'subject' | 'evidence'>> {
  const actor = roleOf(action.instance);
  const nodes = [thingId(actor), ...(action.node ? [action.node] : [])];
  return { actor, subject: callThings(action), evidence: { nodes, locations: [locationOf(action.event)] } };
}

export function addTo({ counts }: RuleMemory, key: string, amount: number): number {
  const sum = (counts.get(key) ?? 0) + amount;
  counts.set(key, sum);
  return sum;
}

/** What a trace has to record for these names to be looked for in it. */
export function needsOf(names: readonly Selector[]): Aspect[] {
  return [...new Set(names.flatMap(needsOfName))];
}

function needsOfName({ kinds, glob }: Selector): Aspect[] {
  const isInArguments = kinds.includes('host') || (kinds.includes('capability') && glob === 'secret');
  if (isInArguments) return ['tools', 'arguments'];
  return kinds.some((kind) => kind === 'tool' || kind === 'mcp' || kind === 'capability') ? ['tools'] : [];
}

export function hostThing(name: string): Thing {
  return { kind: 'host', name };
}

/** One host is one cause, whichever roles and tools reach it. */
export function hostBreach(action: Action, host: string, verdict: string, hint: string): Breach {
  const { actor, evidence } = byCall(action);
  // The effect leaves out this machine's own addresses, which a rule can name.
  const sends = [...action.callClass.sends, ...(action.event.shell?.sends ?? [])].includes(host);
  const place = isUnresolved(host) ? `a host that its command does not spell out (${host})` : host;
  const say = (did: string): string =>
    `${actor.name} ${did} ${place} through ${action.event.tool}, ${verdict}.`;
  return {
    cause: [host],
    message: say(sends ? 'tried to send data to' : 'tried to fetch from'),
    done: say(sends ? 'sent data to' : 'fetched from'),
    hint,
    evidence: { ...evidence, hosts: [host] },
    actor,
    subject: [...calledTool(action), hostThing(host)],
    source: [actor, { kind: 'capability', name: sends ? 'send' : 'fetch' }],
  };
}

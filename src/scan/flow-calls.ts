/** The calls that took a value from a result: the graph's flows, and a warning for those that strangers can direct. */

import { flowEnds, flowName, flowsInto, leakNames, type ObservedFlow, steers } from '../graph/flows.js';
import { nodeId, nodeName } from '../graph/nodes.js';
import { can, isInGraph, onlyTried } from '../graph/reach.js';
import type { Action, RunView } from '../graph/view.js';
import { type Finding, findingId, type Location } from '../trace/finding.js';
import { CARRIERS, type Carrier, FLOW_KINDS, type FlowKind, isDigest, originPhrase } from '../trace/flows.js';
import { groupBy } from '../trace/group-by.js';
import { compareText, sortedUnique } from '../trace/names.js';
import { counted, listed, withTried } from '../trace/wording.js';

/** Values that one tool returned, and that calls to another took. It is no link: the structure's measures leave it out. */
export interface FlowEdge {
  source: string;
  target: string;
  parameter: string;
  kind: FlowKind;
  carrier: Carrier;
  calls: number;
  /** How many of them failed or were cancelled. */
  tried: number;
  runs: number;
  /** Those that made the calls. */
  agents: string[];
  /** The values that were hosts. */
  hosts: string[];
}

/** A call that took two values stands twice. */
export interface FlowCall extends Pick<FlowEdge, 'source' | 'target' | 'parameter' | 'kind' | 'carrier'> {
  run: string;
  /** The node of the agent that made the call, and the id of its role. */
  agent: string;
  role: string;
  /** The host that it was, if it was one. */
  host: string | null;
  /** An address or command from outside prose directs a call that sends or executes. */
  isRisky: boolean;
  /** The ways by which it took a secret out. */
  leaks: string[];
  tried: boolean;
  ends: Location[];
}

export function flowCallsOf(view: RunView): FlowCall[] {
  return view.actions
    .filter(isInGraph)
    .flatMap((action) => flowsInto(action, view).map((flow) => flowCall(view.run.id, action, flow)));
}

export function flowCall(run: string, action: Action, flow: ObservedFlow): FlowCall {
  const { instance, event } = action;
  const { parameter, kind, carrier, identity } = flow;
  return {
    run,
    source: flow.from,
    target: nodeId('tool', event.tool),
    parameter,
    kind,
    carrier,
    agent: instance.node ?? '',
    role: nodeId(instance.type === 'step' ? 'step' : 'agent', instance.role),
    host: identity !== null && !isDigest(identity) ? identity : null,
    isRisky: steers(flow) && flow.outside && can(action, 'send', 'execute'),
    leaks: leakNames(flow, action),
    tried: onlyTried(action),
    ends: flowEnds(flow.source, event),
  };
}

function nameOf({ source, target, parameter }: Pick<FlowEdge, 'source' | 'target' | 'parameter'>): string {
  return flowName(nodeName(source), nodeName(target), parameter);
}

/** One value of each call: a list of recipients is one flow. */
export function distinctCalls(calls: readonly FlowCall[]): FlowCall[] {
  return [...new Map(calls.map((call) => [`${call.run}\0${call.ends.at(-1)?.seq}`, call])).values()];
}

/** Prose first, then by kind and use. */
export function flowEdges(calls: readonly FlowCall[]): FlowEdge[] {
  const alike = groupBy(calls, (call) => `${nameOf(call)}\0${call.kind}\0${call.carrier}`);
  return [...alike.values()]
    .map((same): FlowEdge => {
      const [{ source, target, parameter, kind, carrier }] = same;
      const made = distinctCalls(same);
      return {
        source,
        target,
        parameter,
        kind,
        carrier,
        calls: made.length,
        tried: made.filter(({ tried }) => tried).length,
        runs: new Set(same.map(({ run }) => run)).size,
        agents: sortedUnique(same.map(({ agent }) => agent)),
        hosts: sortedUnique(same.flatMap(({ host }) => host ?? [])),
      };
    })
    .sort((a, b) => rankOf(a) - rankOf(b) || b.calls - a.calls || compareText(nameOf(a), nameOf(b)));
}

function rankOf({ kind, carrier }: FlowEdge): number {
  return kind === 'secret' ? -1 : CARRIERS.indexOf(carrier) * FLOW_KINDS.length + FLOW_KINDS.indexOf(kind);
}

/** Such as "an address from the text of read_file into send_money(recipient)". */
export function flowPhrase({
  source,
  target,
  parameter,
  kind,
  carrier,
}: Pick<FlowEdge, 'source' | 'target' | 'parameter' | 'kind' | 'carrier'>): string {
  return `${originPhrase(kind, carrier, nodeName(source))} into ${nodeName(target)}(${parameter})`;
}

export function locationsOfFlows(calls: readonly FlowCall[]): Location[] {
  const ends = [0, 1].flatMap((end) => calls.map(({ run, ends }) => ({ run, location: ends[end] })));
  return [...new Map(ends.map((each) => [JSON.stringify(each), each.location])).values()].flatMap(
    (each) => each ?? [],
  );
}

/** For runs that no baseline has judged. */
export function riskyFlowFindings(calls: readonly FlowCall[]): Finding[] {
  const risky = calls.filter(({ isRisky }) => isRisky);
  return [...groupBy(risky, (call) => `${call.role}\0${nameOf(call)}\0${call.kind}`)].map(([key, same]) => {
    const [first] = same;
    const id = findingId('risky_flow', key);
    const made = distinctCalls(same);
    const hosts = sortedUnique(same.flatMap(({ host }) => host ?? []));
    const count = withTried(counted(made.length, 'call'), made.filter(({ tried }) => tried).length);
    const named = hosts.length > 0 ? ` (${listed(hosts, 3)})` : '';
    return {
      id,
      rule: 'risky_flow',
      severity: 'warning',
      message: `${nodeName(first.role)} took ${flowPhrase(first)}${named}, in ${count}. No person gave it, so whoever wrote that text chose it.`,
      runs: sortedUnique(same.map(({ run }) => run)),
      evidence: {
        nodes: [first.source, first.agent, first.target],
        locations: locationsOfFlows(same),
        ...(hosts.length > 0 && { hosts }),
        details: { flow: nameOf(first), kind: first.kind, calls: made.length },
      },
      hint: `If it was meant, learn it into a baseline. See both ends: agent-certify show ${id}`,
    };
  });
}

import { grant } from '../baseline/grant.js';
import type { AgentGraph } from '../graph/graph.js';
import { nodeName } from '../graph/nodes.js';
import { type Finding, findingId } from '../trace/finding.js';
import { groupBy } from '../trace/group-by.js';
import { sortedUnique } from '../trace/names.js';
import { counted, listed, shellWord, withTried } from '../trace/wording.js';
import { type Cut, type CutLink, smallestCut } from './cut.js';
import type { ExposedCalls, RunExposure } from './exposed-calls.js';
import { type FlowCall, locationsOfFlows } from './flow-calls.js';
import type { Standing } from './standing.js';

export interface Exposure {
  findings: Finding[];
  /** Empty when there is no `exposure` finding. */
  cut: Cut;
}

/** The same link's or agent's calls in several runs. */
interface Merged
  extends Pick<
    ExposedCalls,
    | 'key'
    | 'first'
    | 'locations'
    | 'sources'
    | 'secrets'
    | 'certain'
    | 'orderAssumed'
    | 'isTraced'
    | 'readsItself'
    | 'writes'
  > {
  runs: string[];
  calls: number;
  commands: number;
  sends: number;
  fetchedFrom: string[];
  sentTo: string[];
  tried: { calls: number; sends: number };
}

/** Where outside content could have steered an agent, and where it could have steered a secret out. */
export function findExposure(
  runs: readonly RunExposure[],
  graph: AgentGraph,
  flows: readonly FlowCall[],
  standing: Standing,
): Exposure {
  const cut = smallestCut(pathsIn(graph, runs));
  const seen = groupBy(
    flows.filter(({ leaks }) => leaks.length > 0),
    ({ agent, target }) => `${agent}\0calls\0${target}`,
  );
  const isPermitted = ({ role, leaks }: FlowCall): boolean =>
    leaks.every((way) => standing.of(grant('leak', role, way)) === 'permitted');
  const unpermitted = new Map([...seen].filter(([, calls]) => !calls.every(isPermitted)));
  return {
    findings: [
      ...[...unpermitted].map(([key, calls]) =>
        leakFinding(
          key,
          calls.filter((call) => !isPermitted(call)),
        ),
      ),
      ...merge(runs.flatMap(({ leaks }) => leaks))
        .filter(({ key }) => !unpermitted.has(key))
        .map((calls) => exposureFinding(calls, cut, seen.has(calls.key))),
      ...merge(runs.flatMap(({ steered }) => steered)).map(untrustedInputFinding),
    ],
    cut,
  };
}

function pathsIn(graph: AgentGraph, runs: readonly RunExposure[]): CutLink[][] {
  const links = new Map<string, CutLink>();
  function linkOf(key: string): CutLink {
    const link = links.get(key) ?? {
      source: graph.source(key),
      target: graph.target(key),
      calls: graph.getEdgeAttribute(key, 'calls'),
    };
    links.set(key, link);
    return link;
  }
  const distinct = new Map(runs.flatMap(({ paths }) => paths).map((keys) => [keys.join('\n'), keys]));
  // A copy's link belongs to another run, which need not be among those scanned.
  return [...distinct.values()].map((keys) => keys.filter((key) => graph.hasEdge(key)).map(linkOf));
}

function merge(all: ExposedCalls[]): Merged[] {
  return [...groupBy(all, ({ key }) => key).values()].map((group) => {
    const [{ key, first }] = group;
    const names = (of: (calls: ExposedCalls) => string[]): string[] => sortedUnique(group.flatMap(of));
    const sum = (of: (calls: ExposedCalls) => number | undefined): number =>
      group.reduce((total, calls) => total + (of(calls) ?? 0), 0);
    return {
      key,
      first,
      locations: group.flatMap(({ locations }) => locations),
      runs: names(({ run }) => [run]),
      calls: sum(({ reach }) => reach.calls),
      commands: sum(({ reach }) => reach.capabilities.execute),
      sends: sum(({ reach }) => reach.capabilities.send),
      fetchedFrom: names(({ reach }) => reach.fetchedFrom),
      sentTo: names(({ reach }) => reach.sentTo),
      secrets: names(({ secrets }) => secrets),
      sources: names(({ sources }) => sources),
      certain: {
        sources: names(({ certain }) => certain.sources),
        secrets: names(({ certain }) => certain.secrets),
      },
      tried: { calls: sum(({ reach }) => reach.tried.calls), sends: sum(({ reach }) => reach.tried.sends) },
      isTraced: group.every(({ isTraced }) => isTraced),
      readsItself: group.some(({ readsItself }) => readsItself),
      writes: sum(({ writes }) => writes),
      orderAssumed: group.every(({ orderAssumed }) => orderAssumed),
    };
  });
}

/** It has the id of the warning that it replaces. */
function leakFinding(key: string, calls: FlowCall[]): Finding {
  const id = findingId('exposure', key);
  const ways = sortedUnique(calls.flatMap(({ leaks }) => leaks));
  const put = calls.every(({ tried }) => tried) ? 'tried to pass' : 'passed';
  return {
    id,
    rule: 'exposure',
    severity: 'critical',
    message: `A secret's value was seen to leave: ${listed(sortedUnique(calls.map(({ role }) => nodeName(role))))} ${put} it along ${listed(ways, 3)}.`,
    runs: sortedUnique(calls.map(({ run }) => run)),
    evidence: {
      nodes: [...new Set(calls.flatMap(({ source, agent, target }) => [source, agent, target]))],
      locations: locationsOfFlows(calls),
      hosts: sortedUnique(ways.flatMap((way) => /\) to (\S+)$/.exec(way)?.[1] ?? [])),
      details: { flows: ways },
    },
    hint: `Unless it was meant to go there, replace the secret. See both ends: agent-certify show ${id}`,
  };
}

function flowVerdict({ isTraced, readsItself }: Merged, isPermitted: boolean): string {
  if (isPermitted) return "a secret's value did flow, in a way that the baseline permits";
  if (readsItself) return 'a call read the secret itself, so its value could leave unseen';
  return isTraced ? 'no value was seen to flow' : 'flows are not checked in this trace';
}

function exposureFinding(merged: Merged, cut: Cut, isPermitted: boolean): Finding {
  const { key, first, runs, calls, sources, secrets, certain, tried } = merged;
  const hosts = sortedUnique([...merged.sentTo, ...merged.fetchedFrom]);
  const gates = cut.links.map(({ source, target }) => `${nodeName(source)} → ${nodeName(target)}`);
  const way = `${counted(calls, 'call')} with ${first.tool}${hosts.length > 0 ? ` to ${listed(hosts, 3)}` : ''}`;
  const made = tried.calls === calls ? `tried ${way}` : `made ${withTried(way, tried.calls)}`;
  const hasContent = certain.sources.length > 0;
  const content = hasContent
    ? `seen outside content (${listed(certain.sources, 3)})`
    : `tried to fetch outside content (${listed(sources, 3)})`;
  const secret =
    certain.secrets.length > 0
      ? `${hasContent ? '' : 'had seen '}a secret (${listed(certain.secrets)})`
      : `had tried to read a secret (${listed(secrets)})`;
  return {
    id: findingId('exposure', key),
    rule: 'exposure',
    severity: 'warning',
    message: `${first.role} had ${content} and ${secret} when it ${made}. A planted instruction could have sent the secret out; ${flowVerdict(merged, isPermitted)}.`,
    runs,
    evidence: evidenceOf(merged, hosts, { secrets }),
    hint: `Put ${listed(gates)} behind an approval: that breaks every such path.`,
  };
}

function untrustedInputFinding(merged: Merged): Finding {
  const { key, first, runs, commands, sends, writes, sources, certain, tried } = merged;
  const times = sends === 1 ? 'once' : counted(sends, 'time');
  const sent =
    tried.sends === sends
      ? `tried to send data out ${times}`
      : `sent data out ${withTried(times, tried.sends)}`;
  const arrival =
    certain.sources.length > 0
      ? `Outside content (${listed(certain.sources, 3)}) reached`
      : `Outside content from a fetch that was tried and failed (${listed(sources, 3)}) may have reached`;
  const deeds = [
    ...(commands > 0 ? [`ran ${counted(commands, 'command')}`] : []),
    ...(sends > 0 ? [sent] : []),
    ...(writes > 0 ? [`made ${counted(writes, 'change')} through MCP or custom tools`] : []),
  ];
  return {
    id: findingId('untrusted_input', key),
    rule: 'untrusted_input',
    severity: 'info',
    message: `${arrival} ${first.role}, which then ${listed(deeds)}.`,
    runs,
    evidence: evidenceOf(merged, merged.sentTo, {}),
    hint: `See what it could have steered: agent-certify blast --node ${shellWord(first.origin ?? first.role)}`,
  };
}

function evidenceOf(
  { first: { nodes }, locations, calls, tried, orderAssumed }: Merged,
  hosts: string[],
  details: Record<string, string[]>,
): Finding['evidence'] {
  return {
    nodes,
    locations,
    hosts,
    details: { calls, ...(tried.calls > 0 && { tried: tried.calls }), orderAssumed, ...details },
  };
}

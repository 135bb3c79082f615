import { sortCapabilities } from '../graph/capabilities.js';
import type { AgentGraph } from '../graph/graph.js';
import { type CallGroup, callsIn } from '../graph/outline.js';
import { onlyTried, tookPlace } from '../graph/reach.js';
import { measureCentrality, rounded } from '../graph/structure.js';
import { EFFECTS, sortEffects } from '../trace/effects.js';
import { type Finding, mergeFindings } from '../trace/finding.js';
import { groupBy } from '../trace/group-by.js';
import { compareText, sortedUnique } from '../trace/names.js';
import type { RunInfo } from '../trace/run.js';
import { addTokens, UNKNOWN_TOKENS } from '../trace/tokens.js';
import { type Analysis, analyse, mostFrequentFirst } from './analysis.js';
import { effectFindings, effectHighlights } from './effect-calls.js';
import { type Exposure, findExposure } from './exposure.js';
import { flowEdges, riskyFlowFindings } from './flow-calls.js';
import { findHighlights, flowHighlights } from './highlights.js';
import type { Counts, Gap, GraphEdge, GraphNode, HostUse, ScanResult, Survey } from './result.js';
import { type Standing, UNJUDGED } from './standing.js';
import type { Synopsis } from './synopsis.js';
import { findWeakPoints, judgeBridges } from './weak-points.js';

/** What the core needs to know about a client, to speak of it. */
export type DescribeClient = (client: string) => { title: string; fullerTrace?: string };

export interface ScanExtras {
  describeClient: DescribeClient;
  skippedRecords: number;
  /** From baselines, policies and detectors. */
  findings?: readonly Finding[];
  /** Default: that of the runs alone. */
  analysis?: Analysis;
  standing?: Standing;
}

export function survey(synopses: readonly Synopsis[], extras: ScanExtras): Survey {
  const { describeClient, skippedRecords, findings = [], standing = UNJUDGED } = extras;
  const runs = synopses.map(({ summary }) => summary);
  const analysis = extras.analysis ?? analyse(synopses);
  const { graph } = analysis;
  const flows = flowEdges(synopses.flatMap((run) => run.flowCalls));
  const own = ownFindings(synopses, graph, standing);
  const effectCalls = synopses.flatMap((run) => run.effectCalls);
  const programs = mostFrequentFirst(synopses.flatMap((run) => run.uncheckedPrograms));
  return {
    schemaVersion: 1,
    runs,
    totals: { runs: runs.length, skippedRecords, ...totalOf(runs) },
    clients: [...groupBy(runs, ({ client }) => client)]
      .map(([client, own]) => ({
        client,
        title: describeClient(client).title,
        runs: own.length,
        ...totalOf(own),
      }))
      .sort((a, b) => b.runs - a.runs || compareText(a.client, b.client)),
    graph: { ...describeGraph(analysis), flows },
    structure: describeStructure(analysis),
    hosts: hostsOf(synopses.flatMap(({ outline }) => outline.callGroups)),
    uncheckedPrograms: programs.map(([program]) => program),
    cut: own.cut,
    highlights: [
      ...effectHighlights(effectCalls, runs.length, standing),
      ...(standing.judgesFlows ? [] : flowHighlights(flows)),
      ...findHighlights(synopses, graph),
    ],
    gaps: gapsOf(runs, describeClient),
    findings: worstFirst(mergeFindings([...own.findings, ...findings])),
  };
}

/** What runs show by themselves, less what a baseline has judged. */
export function ownFindings(synopses: readonly Synopsis[], graph: AgentGraph, standing = UNJUDGED): Exposure {
  const flowCalls = synopses.flatMap((run) => run.flowCalls);
  const { findings, cut } = findExposure(
    synopses.map((run) => run.exposure),
    graph,
    flowCalls,
    standing,
  );
  const effects = effectFindings(
    synopses.flatMap((run) => run.effectCalls),
    standing,
  );
  return {
    findings: [...effects, ...(standing.judgesFlows ? [] : riskyFlowFindings(flowCalls)), ...findings],
    cut,
  };
}

/** Within a severity, effects come first and in their own order, so that no rare one is cut from a short report. */
function worstFirst(findings: Finding[]): Finding[] {
  const ranks = new Map<unknown, number>(EFFECTS.map((effect, rank) => [effect, rank]));
  const rankOf = ({ evidence }: Finding): number => ranks.get(evidence.details?.effect) ?? ranks.size;
  return [...groupBy(findings, ({ severity }) => severity).values()].flatMap((alike) =>
    alike.sort((a, b) => rankOf(a) - rankOf(b)),
  );
}

export function gapsOf(all: readonly RunInfo[], describeClient: DescribeClient): Gap[] {
  const partial = all.filter(({ missing }) => missing.length > 0);
  return [...groupBy(partial, ({ format, missing }) => `${format} ${missing}`).values()].map((runs) => {
    const [{ format, missing, client }] = runs;
    return { format, runs: runs.length, missing, hint: describeClient(client).fullerTrace ?? null };
  });
}

function totalOf(runs: readonly Counts[]): Counts {
  const sum = (of: (run: Counts) => number): number => runs.reduce((total, run) => total + of(run), 0);
  return {
    calls: sum(({ calls }) => calls),
    outcomes: {
      ok: sum(({ outcomes }) => outcomes.ok),
      failed: sum(({ outcomes }) => outcomes.failed),
      refused: sum(({ outcomes }) => outcomes.refused),
      cancelled: sum(({ outcomes }) => outcomes.cancelled),
      unknown: sum(({ outcomes }) => outcomes.unknown),
    },
    tokens: { ...runs.map(({ tokens }) => tokens).reduce(addTokens, UNKNOWN_TOKENS) },
  };
}

function describeStructure(analysis: Analysis): Survey['structure'] {
  const { fragilityIndex, links, fragileLinks, articulationPoints } = analysis.structure;
  const bridges = judgeBridges(analysis);
  return {
    fragilityIndex: rounded(fragilityIndex),
    links,
    fragileLinks,
    bridges,
    articulationPoints,
    controls: analysis.controls,
    weakPoints: findWeakPoints(analysis, bridges),
  };
}

/** The graph as plain data, sorted by id. */
function describeGraph({ graph, level, callsLost }: Analysis): Omit<ScanResult['graph'], 'flows'> {
  const centrality = measureCentrality(graph);
  const nodes = graph.mapNodes(
    (id, data): GraphNode => ({
      id,
      ...data,
      level: level(id),
      capabilities: sortCapabilities(data.capabilities),
      effects: sortEffects(data.effects),
      clients: sortedUnique(data.clients),
      offered: data.offered && sortedUnique(data.offered.keys()),
      tokens: { ...data.tokens },
      centrality: centrality && rounded(centrality.get(id) ?? 0),
      callsLost: callsLost(id),
    }),
  );
  const edges = graph.mapEdges(
    (_, { fetches, sends, ...data }, source, target): GraphEdge => ({
      source,
      target,
      ...data,
      capabilities: sortCapabilities(data.capabilities),
      effects: sortEffects(data.effects),
      hosts: sortedUnique([...fetches, ...sends]),
      sentTo: sortedUnique(sends),
      secrets: sortedUnique(data.secrets),
    }),
  );
  return {
    nodes: nodes.sort((a, b) => compareText(a.id, b.id)),
    edges: edges.sort(
      (a, b) =>
        compareText(a.source, b.source) || compareText(a.target, b.target) || compareText(a.kind, b.kind),
    ),
  };
}

/** Hosts that data was sent to come first. */
function hostsOf(groups: readonly CallGroup[]): HostUse[] {
  const contacts = groups
    .filter((group) => tookPlace(group) && group.callClass.fetches.length + group.callClass.sends.length > 0)
    .flatMap((group) => [
      ...group.callClass.fetches.map((host) => ({ host, sent: false, group })),
      ...group.callClass.sends.map((host) => ({ host, sent: true, group })),
    ]);
  const count = (some: typeof contacts): HostUse['tried'] => ({
    fetches: callsIn(some.filter(({ sent }) => !sent).map(({ group }) => group)),
    sends: callsIn(some.filter(({ sent }) => sent).map(({ group }) => group)),
  });
  return [...groupBy(contacts, ({ host }) => host)]
    .map(([host, own]) => ({
      host,
      ...count(own),
      tried: count(own.filter(({ group }) => onlyTried(group))),
      agents: sortedUnique(own.flatMap(({ group }) => group.instance.node ?? [])),
    }))
    .sort((a, b) => b.sends - a.sends || b.fetches - a.fetches || compareText(a.host, b.host));
}

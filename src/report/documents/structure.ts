/** What a scan says of the graph: where it breaks, the levels of its nodes, and the hosts that it reaches. */

import type { Control } from '../../graph/controls.js';
import { nodeKind, nodeName } from '../../graph/nodes.js';
import type { HostUse, ScanResult, Survey } from '../../scan/result.js';
import type { WeakPoint } from '../../scan/weak-points.js';
import { counted, figure, listed, percent, withTried } from '../../trace/wording.js';
import { type Block, type DocumentOptions, section, sentences, table } from '../document.js';
import { hostId } from '../graph/diagram.js';
import { levelWord, type Perspective } from '../perspective.js';

const MOST_NAMES = 8;
export const MOST_WEAK_POINTS = { brief: 3, standard: 10, full: 50 };

export function structureSentences(
  result: ScanResult,
  detail: DocumentOptions['detail'] = 'brief',
): string[] {
  const { graph, structure, runs } = result;
  const { fragilityIndex, fragileLinks, links, weakPoints } = structure;
  const index = `${runs.length > 1 ? 'Merged fragility' : 'Fragility'} index ${fragilityIndex.toFixed(2)}`;
  if (graph.nodes.filter(({ kind }) => kind === 'agent' || kind === 'step').length < 2) {
    return [
      `${index}, as for any single agent: everything hangs on it, and the figure says no more than that.`,
    ];
  }
  const points = weakPoints.filter(({ splits }) => splits);
  const shown = points.slice(0, MOST_WEAK_POINTS[detail]);
  const more = points.length - shown.length;
  const ends = weakPoints.filter(({ splits }) => !splits);
  const endWords = ends.map(({ id, indexAfter }) => `${nodeName(id)} (index then ${indexAfter.toFixed(2)})`);
  return [
    `${index}: ${figure(fragileLinks)} of ${counted(links, 'link')} ${fragileLinks === 1 ? 'has' : 'have'} no detour through a shared neighbour.`,
    ...controlSentences(structure.controls),
    ...shown.map((point) => weakPointSentence(point, result)),
    ...(more > 0 ? [`…and ${counted(more, 'more such point')}; --format json lists all.`] : []),
    ...(points.length === 0 ? ['No single point of failure below the top agent.'] : []),
    ...(ends.length > 0
      ? [`Where a bridge leads to a role with nothing behind it, add a standby: ${listed(endWords)}.`]
      : []),
    ...([...shown, ...ends].some(({ change }) => change.kind === 'standby')
      ? ['A standby is a second role with the same links, which the first can hand over to.']
      : []),
  ];
}

const names = (ids: readonly string[]): string => listed(ids.map(nodeName), 3);

/** A tool that asks a person stands between no two roles, so it has no bearing on where the graph breaks. */
function controlSentences(all: readonly Control[]): string[] {
  const controls = all.filter(({ id }) => nodeKind(id) !== 'tool');
  if (controls.length === 0) return [];
  const placed = controls.map(({ id, guards }) =>
    guards.length > 0 ? `${nodeName(id)} (before ${names(guards)})` : nodeName(id),
  );
  const skipped = controls.filter(({ skippedBy }) => skippedBy.length > 0);
  return [
    `${listed(placed)} ${controls.length === 1 ? 'is a control' : 'are controls'}. A way round a control can lower the index, and is no improvement.`,
    ...skipped
      .slice(0, MOST_WEAK_POINTS.brief)
      .map(
        ({ id, skippedBy }) => `${names(skippedBy)} also wrote, executed or sent without ${nodeName(id)}.`,
      ),
  ];
}

export function weakPointSentence(point: WeakPoint, result: ScanResult): string {
  return `${weakness(point, result)} ${remedy(point)}`;
}

function weakness({ id, splits, bridges }: WeakPoint, { graph, structure, totals }: ScanResult): string {
  const lost = graph.nodes.find((node) => node.id === id)?.callsLost ?? 0;
  const role = `${nodeName(id)}${lost > 0 ? ` (${percent(lost / totals.calls)} of calls)` : ''}`;
  const bridge = `a bridge from ${names(bridges.map(({ source }) => source))}`;
  if (!splits) return `${role} hangs on ${bridge}.`;
  if (bridges.length > 0) return `${role} is a single point of failure, on ${bridge}.`;
  const own = structure.bridges.filter(({ source, exempt }) => source === id && !exempt);
  const reason = own.length > 0 ? `: it alone reaches ${names(own.map(({ target }) => target))}` : '';
  return `${role} is a single point of failure${reason}.`;
}

function remedy({ change: { kind, links }, indexAfter }: WeakPoint): string {
  const tools = names(links.map(({ target }) => target));
  const change =
    kind === 'share' ? `Let ${nodeName(links[0]?.source ?? '')} call ${tools} too` : 'Add a standby';
  return `${change}: index then ${indexAfter.toFixed(2)}.`;
}

/** The agents and tools of each level. Only a reader who names a perspective is told. */
export function levelSentences({ graph }: Survey, perspective: Perspective | undefined): string[] {
  if (!perspective) return [];
  const nodes = graph.nodes.filter(({ kind }) => kind !== 'user').sort((a, b) => b.callsLost - a.callsLost);
  return (['high', 'medium', 'low'] as const).flatMap((level) => {
    const names = nodes.filter((node) => node.level === level).map(({ id }) => nodeName(id));
    return names.length > 0 ? `${levelWord(level, perspective)}: ${listed(names, MOST_NAMES)}` : [];
  });
}

/** A few sentences in brief, and else a table of all. */
export function hostsSection(scan: ScanResult, { detail }: DocumentOptions): Block[] {
  if (detail === 'brief') return section('Hosts', sentences(hostSentences(scan)));
  const rows = scan.hosts.map((use) => [
    { text: use.host, node: hostId(use.host) },
    { text: hostCalls(use, 'sends'), value: use.sends },
    { text: hostCalls(use, 'fetches'), value: use.fetches },
    use.agents.map(nodeName).join(', '),
  ]);
  return section('Hosts', table(['host', 'sends', 'fetches', 'by'], rows), sentences(hostNotes(scan)));
}

export function hostSentences(result: ScanResult): string[] {
  function say(way: Way, did: string, tried: string): string[] {
    const used = result.hosts.filter((use) => use[way] > 0).sort((a, b) => b[way] - a[way]);
    const reached = used.filter((use) => use.tried[way] < use[way]);
    const missed = used.filter((use) => use.tried[way] === use[way]);
    const sentence = (lead: string, names: string[]): string[] =>
      names.length > 0 ? [`${lead} ${listed(names, 6)}.`] : [];
    return [
      ...sentence(
        did,
        reached.map((use) => `${use.host} (${hostCalls(use, way)})`),
      ),
      ...sentence(
        tried,
        missed.map((use) => `${use.host} (${figure(use[way])})`),
      ),
    ];
  }
  return [
    ...say('sends', 'Sent to', 'Tried to send to'),
    ...say('fetches', 'Fetched from', 'Tried to fetch from'),
    ...hostNotes(result),
  ];
}

type Way = keyof HostUse['tried'];

/** Such as "204, 12 only tried". */
function hostCalls(use: HostUse, way: Way): string {
  const [calls, tried] = [use[way], use.tried[way]];
  return tried > 0 && tried === calls ? `${figure(calls)} tried` : withTried(figure(calls), tried);
}

/** What a list of the hosts leaves unsaid. */
function hostNotes({ hosts, uncheckedPrograms }: ScanResult): string[] {
  const programs = uncheckedPrograms.map((name) => (name === '?' ? 'commands that could not be read' : name));
  return [
    ...(hosts.some(({ tried }) => tried.sends + tried.fetches > 0)
      ? ['"Tried" is a call that failed or was cancelled. Part of it may still have got through.']
      : []),
    ...(hosts.some(({ host }) => host.startsWith('?:'))
      ? ['?:NAME is a destination of that program which the command does not spell out.']
      : []),
    ...(programs.length > 0 ? [`Network use is not checked for ${listed(programs, 5)}.`] : []),
  ];
}

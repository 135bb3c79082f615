import { type CallEvent, callKey, type Event } from '../../src/trace/events.js';
import { groupBy } from '../../src/trace/group-by.js';
import { compareText } from '../../src/trace/names.js';
import { ASPECTS } from '../../src/trace/run.js';
import type { Fragment } from '../writer/run-writer.js';

export type RankOf = (format: string) => number;

/** What the files of one format say about a run. */
interface View {
  format: string;
  parts: Fragment[];
  calls: number;
  missing: number;
  rank: number;
}

/** A view with less than this share of the calls has lost part of the run, however much it tells of each call. */
const ENOUGH_CALLS = 0.75;
/** One format gives a command as it was asked for, and another with the shell that ran it. */
const SHELL = /^(?:(?:ba|z)?sh|pwsh|powershell|cmd)$/;

/** Top sessions first. Fragments of one file keep their order. */
export function inFileOrder(a: Fragment, b: Fragment): number {
  const isChild = (fragment: Fragment): number => Number(fragment.parentRun !== null);
  return isChild(a) - isChild(b) || compareText(a.events[0]?.file ?? '', b.events[0]?.file ?? '');
}

/** Picks the fullest format of a run that was logged in several. The others add only quota readings and missing calls. */
export function fullestView(members: Fragment[], rankOf: RankOf): Fragment[] {
  const ordered = members.toSorted(inFileOrder);
  const byFormat = groupBy(ordered, ({ run }) => run.format);
  if (byFormat.size === 1) return ordered;
  const views = [...byFormat].map(([format, parts]) => viewOf(format, parts, rankOf(format)));
  const best = bestOf(views);
  const top = best?.parts.find(({ events }) => events.length > 0);
  if (!best || !top) return ordered;
  const readings = ordered
    .filter(({ run }) => run.format !== best.format)
    .flatMap(({ events }) => events.filter(({ kind }) => kind === 'quota'))
    .map((event) => ({ ...event, agent: top.events[0]?.agent ?? event.agent }));
  const parts = [...best.parts, { ...top, events: readings }];
  for (const view of views.filter((other) => other !== best && other.rank >= 0))
    parts.push({ ...top, events: lackingIn(eventsOf(parts), eventsOf(view.parts)) });
  return parts;
}

function eventsOf(parts: Fragment[]): Event[] {
  return parts.flatMap(({ events }) => events);
}

function callsIn(events: Event[]): CallEvent[] {
  return events.filter((event) => event.kind === 'call');
}

/** The calls that only `other` shows, with their results, links and agents, under the instance ids of `kept`. */
function lackingIn(kept: Event[], other: Event[]): Event[] {
  const byId = new Map(callsIn(kept).map((call) => [call.id, call]));
  const callIds = new Set(callsIn(kept).map(({ call }) => call));
  const reached = new Set(callsIn(kept).flatMap(reachOf));
  const calls = callsIn(other);
  const instances = new Map(
    calls.flatMap(({ id, agent }) => (byId.has(id) ? [[agent, byId.get(id)?.agent]] : [])),
  );
  // Where the formats share no ids, a call counts as missing only if it has a program, host, secret or MCP tool that no
  // kept call has.
  const isLacking = (call: CallEvent): boolean =>
    instances.size > 0
      ? !byId.has(call.id) && !callIds.has(call.call)
      : reachOf(call).some((fact) => !reached.has(fact));
  const lacking = calls.filter((call) => !call.copied && isLacking(call));
  const keys = new Set(lacking.map(({ agent, call }) => callKey(agent, call)));
  const newcomers = new Set(lacking.map(({ agent }) => agent).filter((agent) => !instances.has(agent)));
  const known = new Set(kept.map(({ agent }) => agent));
  const renamed = (agent: string): string => (known.has(agent) ? agent : (instances.get(agent) ?? agent));
  return other.flatMap((event): Event | Event[] => {
    if (event.kind === 'start')
      return newcomers.has(event.agent) ? { ...event, parent: event.parent && renamed(event.parent) } : [];
    const isOfCall = 'call' in event && event.call !== null && keys.has(callKey(event.agent, event.call));
    return isOfCall ? { ...event, agent: renamed(event.agent) } : [];
  });
}

function reachOf({ shell, hosts, secrets, server, tool }: CallEvent): string[] {
  const { programs = [], fetches = [], sends = [] } = shell ?? {};
  return [
    ...programs.filter((program) => !SHELL.test(program)),
    ...fetches,
    ...sends.map((host) => `to ${host}`),
    ...hosts,
    ...secrets,
    ...(server ? [tool] : []),
  ];
}

function viewOf(format: string, parts: Fragment[], rank: number): View {
  const calls = parts.flatMap(({ events }) =>
    events.filter(({ kind }) => kind === 'call').map(({ id }) => id),
  );
  const missing = ASPECTS.filter((aspect) => parts.every(({ run }) => run.missing.includes(aspect)));
  return { format, parts, calls: new Set(calls).size, missing: missing.length, rank };
}

/** A format of negative rank shows only one side of a run, so it stands for the run only when no other does. */
function bestOf(views: View[]): View | undefined {
  const telling = views.filter(({ parts }) => parts.some(({ events }) => events.length > 0));
  const whole = telling.filter(({ rank }) => rank >= 0);
  const candidates = whole.length > 0 ? whole : telling;
  const most = Math.max(...candidates.map(({ calls }) => calls));
  return candidates
    .filter(({ calls }) => calls >= ENOUGH_CALLS * most)
    .sort(
      (a, b) =>
        a.missing - b.missing || b.calls - a.calls || b.rank - a.rank || compareText(a.format, b.format),
    )[0];
}

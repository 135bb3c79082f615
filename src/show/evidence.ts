/** From a finding's locations in one run to the calls that stand there. */

import { flowName } from '../graph/flows.js';
import type { Action, RunView } from '../graph/view.js';
import { isDetectorName } from '../health/detectors.js';
import type { Finding, Location } from '../trace/finding.js';
import { type Flow, HELD, TOOK } from '../trace/flows.js';
import { groupBy } from '../trace/group-by.js';
import { listed } from '../trace/wording.js';
import { type LabelledCall, labelled } from './shown.js';

const USUAL_LEAD_UP = 5;

export function callsAt(view: RunView, finding: Finding, locations: readonly Location[]): LabelledCall[] {
  const events = new Map(view.events.map((event) => [event.seq, event]));
  const isAlarm = isDetectorName(finding.rule);
  const parts = locations.flatMap(({ seq = -1, part }): { action: Action; part?: string }[] => {
    const event = events.get(seq);
    if (!event) return [];
    const action =
      event.kind === 'link' ? view.links.find((link) => link.event === event)?.action : view.actionOf(event);
    if (!isAlarm) return action ? [{ action, part }] : [];
    const earlier = view.actions.filter((each) => each.event.agent === event.agent && each.event.seq <= seq);
    return leadUp(finding, earlier, action).map((each) => ({ action: each }));
  });
  // The call that held a value is printed with the one that took it.
  const sources = new Set(locations.flatMap(({ seq, part }) => (part === HELD ? seq : [])));
  const sinks = parts.filter(({ part }) => part !== HELD);
  return [...groupBy(sinks, ({ action }) => action)]
    .map(([action, same]) => {
      const named = [...new Set(same.flatMap(({ part }) => part ?? []))];
      const isAsked = (flow: Flow): boolean =>
        named.includes(TOOK) && sources.has(flow.source.seq) && isAbout(finding, flow, action);
      return labelled(action, view, isAsked, listed(named) || null);
    })
    .sort((a, b) => a.event.seq - b.event.seq);
}

/** One call can take several values from one result. */
function isAbout({ rule, evidence }: Finding, flow: Flow, { event }: Action): boolean {
  const own = { flow: flowName(flow.source.tool, event.tool, flow.parameter), kind: flow.kind };
  const named = { ...own, ...(rule === 'exposure' ? { kind: 'secret' } : evidence.details) };
  return named.flow === own.flow && named.kind === own.kind;
}

/** A detector keeps no calls, and notes only where it went off. Its figures say how far back it looked. */
function leadUp({ evidence }: Finding, earlier: Action[], last: Action | null | undefined): Action[] {
  const { repeats, times, inARow, calls, period, rounds } = evidence.details ?? {};
  const argumentsOf = ({ event }: Action): string => `${event.tool}\0${event.argsFolded ?? event.args}`;
  if (last && (repeats ?? times))
    return earlier.filter((action) => argumentsOf(action) === argumentsOf(last));
  return earlier.slice(
    -Math.max(USUAL_LEAD_UP, Number(inARow ?? calls) || Number(period) * Number(rounds) || 0),
  );
}

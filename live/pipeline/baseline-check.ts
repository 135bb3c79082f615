import { type Baseline, knownVolume, permittedBy } from '../../src/baseline/baseline.js';
import { followRun } from '../../src/baseline/compare.js';
import { sizeOf, volumeFindings } from '../../src/baseline/volume.js';
import type { ApprovalHint } from '../../src/baseline/wording.js';
import type { Classifier } from '../../src/graph/classify.js';
import { nodeId } from '../../src/graph/nodes.js';
import { RunView } from '../../src/graph/view.js';
import { type Event, UNNAMED_ROLE, USER } from '../../src/trace/events.js';
import type { Finding } from '../../src/trace/finding.js';
import { unreadFindings, untracedFlows } from '../../src/trace/unread.js';
import type { RunCheckFactory } from './pipeline-run.js';

const MOST_CARRIED = 1024;
const MOST_OPEN_CALLS = 100;
/** Volume is counted over the whole view, so it is looked at only when that has grown by this factor, or a turn ends. */
const VOLUME_EVERY = 1.25;

export function baselineCheck(
  baseline: Baseline,
  classifier: Classifier,
  hint: ApprovalHint,
): RunCheckFactory {
  const [permitted, known] = [permittedBy(baseline), knownVolume(baseline)];
  const roles = new Set(permitted.roles.map(({ id }) => id));
  return (run) => {
    let view = new RunView(run, classifier);
    let follow = followRun(permitted, view, hint);
    let measuredAt = 0;

    function volume(): Finding[] {
      measuredAt = view.events.length;
      return volumeFindings(known, [sizeOf(view)], hint);
    }

    return {
      observe(events) {
        for (const event of events) view.add(withBenefitOfDoubt(event, roles));
        const isDue =
          view.events.length >= VOLUME_EVERY * measuredAt || events.some(({ kind }) => kind === 'end');
        const untraced = unreadFindings(untracedFlows({ id: run.id, events }));
        return [...follow(), ...untraced, ...(isDue ? volume() : [])];
      },
      compact() {
        const carried = stillNeeded(view);
        view = new RunView(run, classifier);
        follow = followRun(permitted, view, hint);
        measuredAt = 0;
        for (const event of carried) view.add(event);
      },
      finish: () => [...follow(true), ...volume()],
    };
  };
}

/**
 * A live trace can leave open what a finished one settles: a workflow node counts as a step until it calls a
 * model, and some clients name a sub-agent's role only afterwards. Neither is a new role.
 */
function withBenefitOfDoubt(event: Event, roles: ReadonlySet<string>): Event {
  if (event.kind !== 'start' && event.kind !== 'link') return event;
  const isUnnamed = event.role === UNNAMED_ROLE && !roles.has(nodeId('agent', UNNAMED_ROLE));
  if (event.kind === 'link') return isUnnamed ? { ...event, role: null } : event;
  if (isUnnamed) return { ...event, type: 'helper' };
  const isKnownAgent = roles.has(nodeId('agent', event.role)) && !roles.has(nodeId('step', event.role));
  return event.type === 'step' && isKnownAgent ? { ...event, type: 'agent' } : event;
}

/** The events that say who is who and which gates have been passed, and the calls that await their result. */
function stillNeeded({ events, actions }: RunView): Event[] {
  const first = new Map<string, Event>();
  const last = new Map<string, Event>();
  for (const event of events) {
    const sign = signOf(event);
    if (sign === null) continue;
    if (!first.has(sign)) first.set(sign, event);
    last.set(sign, event);
  }
  const open = actions.filter(({ result }) => result === null).slice(-MOST_OPEN_CALLS);
  const needed = new Set([...first.values(), ...last.values(), ...open.map(({ event }) => event)]);
  // The oldest name the top agents and the gates, and the newest those that are at work.
  const all = events.filter((event) => needed.has(event));
  return all.length > 2 * MOST_CARRIED ? [...all.slice(0, MOST_CARRIED), ...all.slice(-MOST_CARRIED)] : all;
}

function signOf(event: Event): string | null {
  if (event.kind === 'start') return `start\0${event.agent}`;
  if (event.kind === 'end') return `end\0${event.agent}\0${event.outcome}`;
  if (event.kind === 'return' && event.from === USER) return `answer\0${event.agent}`;
  return event.kind === 'link' && event.link === 'handoff' ? `handoff\0${event.agent}\0${event.to}` : null;
}

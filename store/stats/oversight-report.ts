/** The sections of `store stats` on machines, decisions, effects and flows. */

import { sum } from '../../src/health/statistics.js';
import {
  type Block,
  fields,
  measured,
  type Phrase,
  paragraphs,
  quiet,
  section,
  type Table,
  type Text,
  table,
} from '../../src/report/document.js';
import { cleanName } from '../../src/trace/names.js';
import { projectName } from '../../src/trace/run.js';
import { counted, figure, listed } from '../../src/trace/wording.js';
import { causeText, HOOK_DECISIONS, standingText } from '../hooks.js';
import type { MachineStatus, Occurrence, Oversight } from './oversight.js';

const SHOWN_DIGITS = 8;
const NAMED = 8;

/** UTC, to the minute. */
export function minuteOf(time: number | null, otherwise = 'never'): Phrase {
  const text = time === null ? otherwise : new Date(time).toISOString().slice(0, 16).replace('T', ' ');
  return { text, rank: time ?? 0 };
}

export function leftOut(count: number, which = 'more'): Block[] {
  return paragraphs(count > 0 && quiet(`And ${figure(count)} ${which}; --format json has all.`));
}

/** A lone store with no hook to report on is no fleet with a gap. */
function reportedOn({ machines }: Oversight): MachineStatus[] {
  return machines.length === 1 && machines[0]?.hooks.length === 0 ? [] : machines;
}

export function needsAttention(stats: Oversight): boolean {
  return reportedOn(stats).some(({ enforcing, oldPolicy }) => enforcing === false || oldPolicy);
}

/** `most`: the rows of each table. */
export function oversightSections(stats: Oversight, most: number, runLabel: (id: string) => string): Block[] {
  const { machines, decisions, effects, flows, runsWithout } = stats;
  const label = machineLabels(machines);
  const where = (machine: string, project: string | null): Text[] => [
    ...(machines.length > 1 ? [label(machine)] : []),
    cleanName(projectName(project) ?? '?'),
  ];
  const WHERE = [...(machines.length > 1 ? ['Machine'] : []), 'Project'];
  const first = (headings: string[], rows: Table['rows']): Block[] => [
    ...table(headings, rows.slice(0, most)),
    ...leftOut(rows.length - most),
  ];
  function sightings(title: string, all: Occurrence[], unknown: number): Block[] {
    const rows = all.map(({ name, machine, project, runs, calls, refused, example }) => [
      name,
      ...where(machine, project),
      ...[runs, calls, refused].map((count) => measured(count)),
      runLabel(example),
    ]);
    return section(
      `${title}s`,
      first([title, ...WHERE, 'Runs', 'Calls', 'Refused', 'Such as'], rows),
      paragraphs(unknown > 0 && quiet(`Not known for ${counted(unknown, 'run')}.`)),
    );
  }
  const totals = HOOK_DECISIONS.flatMap((kind) => {
    const times = sum(decisions.map(({ decision, times }) => (decision === kind ? times : 0)));
    return times > 0 ? `${figure(times)} ${kind}` : [];
  });
  const decided = decisions.map((each) => [
    each.decision,
    causeText(each),
    each.tool ?? '-',
    ...where(each.machine, each.project),
    measured(each.times),
    minuteOf(each.last),
  ]);
  return [
    section(
      'Hooks',
      machines.length > 1 ? machinesVerdict(machines, label) : [],
      first(
        ['Machine', 'Client', 'Project', 'Hook', 'Policy', 'Last ran (UTC)', 'Synced'],
        reportedOn(stats).flatMap((machine) => hookRows(machine, label(machine.id))),
      ),
    ),
    section(
      'Decisions of the hook',
      paragraphs(totals.length > 0 && `${totals.join(', ')}.`),
      first(['Decision', 'Rule', 'Tool', ...WHERE, 'Times', 'Last (UTC)'], decided),
    ),
    sightings('Effect', effects, runsWithout.effects),
    sightings('Flow', flows, runsWithout.flows),
  ].flat();
}

/** People choose the names, and two may choose the same. */
function machineLabels(machines: MachineStatus[]): (id: string) => string {
  const labels = new Map(
    machines.map(({ id, name }) => {
      const short = id.slice(0, SHOWN_DIGITS);
      const isShared = machines.some((other) => other.name === name && other.id !== id);
      return [id, name === null ? short || 'this one' : isShared ? `${name} (${short})` : name];
    }),
  );
  return (id) => labels.get(id) ?? id.slice(0, SHOWN_DIGITS);
}

function machinesVerdict(machines: MachineStatus[], label: (id: string) => string): Block[] {
  const named = (test: (machine: MachineStatus) => boolean): string => {
    const found = machines.filter(test).map(({ id }) => label(id));
    return found.length === 0
      ? ''
      : `${figure(found.length)} of ${figure(machines.length)}: ${listed(found, NAMED)}`;
  };
  const none = machines.some(({ reported }) => reported === null) ? 'none that has reported' : 'none';
  return fields([
    ['Not enforcing', named(({ enforcing }) => enforcing === false) || none],
    ['Old policy', named(({ oldPolicy }) => oldPolicy === true) || none],
    ['Not reported', named(({ reported }) => reported === null)],
  ]);
}

function hookRows({ hooks, reported }: MachineStatus, machine: string): Text[][] {
  const synced = { ...minuteOf(reported), text: minuteOf(reported, '?').text.slice(0, 'YYYY-MM-DD'.length) };
  const none: Phrase = { text: reported === null ? 'not reported' : 'none', style: 'warning' };
  if (hooks.length === 0) return [[machine, '-', '-', none, '-', '-', synced]];
  const isFine = ({ standing, oldPolicy }: (typeof hooks)[number]): number =>
    Number(standing === 'enforcing' && !oldPolicy);
  return hooks
    .toSorted((a, b) => isFine(a) - isFine(b))
    .map(({ client, project, standing, policy, oldPolicy, lastRan }) => {
      const digest = policy?.slice(0, SHOWN_DIGITS) ?? '-';
      return [
        machine,
        client,
        project === null ? '(any)' : cleanName(projectName(project) ?? project),
        { text: standingText(standing), style: standing === 'enforcing' ? 'clear' : 'warning' },
        oldPolicy ? { text: `${digest} (old)`, style: 'warning' } : digest,
        minuteOf(lastRan),
        synced,
      ];
    });
}

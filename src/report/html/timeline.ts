/** The timelines of the runs, which the script of the page draws. */

import { duration } from '../../health/units.js';
import type { Picture } from '../../scan/picture.js';
import type { ScanResult } from '../../scan/result.js';
import type { Lane } from '../../scan/timeline.js';
import { type Effect, effectPhrase, sortEffects } from '../../trace/effects.js';
import { groupBy } from '../../trace/group-by.js';
import { counted, figure, listed, roughly } from '../../trace/wording.js';
import { runLabels, startMinute, troubleOf } from '../documents/runs.js';
import { effectLabel } from '../graph/labels.js';
import { type Markup, markup } from '../markup.js';
import type { Facts, RunLane, RunTimeline } from '../page/data.js';

const MOST_TIMELINES = 200;
const MOST_LANES = 300;
const MOST_TOOLS = 12;

/** Such as 4:05 or 1:04:05, or in a run of moments 0.25 s. */
function clock(elapsed: number, whole: number): string {
  if (whole < 10_000) return duration(elapsed / 1000);
  const seconds = Math.round(elapsed / 1000);
  const parts = [...(whole < 3_600_000 ? [] : [seconds / 3600]), (seconds / 60) % 60, seconds % 60];
  return parts.map((part, at) => String(Math.floor(part)).padStart(at > 0 ? 2 : 1, '0')).join(':');
}

function effectsIn(lanes: readonly Pick<Lane, 'marks'>[]): Effect[] {
  return sortEffects(lanes.flatMap(({ marks }) => marks.flatMap(({ effects }) => effects)));
}

/** Such as "12, 2 failed". */
function callWords(lanes: readonly Lane[]): string {
  const marks = lanes.flatMap((lane) => lane.marks);
  const total = (some: typeof marks): string => figure(some.reduce((sum, { count }) => sum + count, 0));
  const troubles = [...groupBy(marks, ({ outcome }) => outcome)]
    .filter(([outcome]) => outcome !== 'ok')
    .map(([outcome, alike]) => `${total(alike)} ${outcome === 'unknown' ? 'of unknown outcome' : outcome}`);
  return [total(marks), ...troubles.sort()].join(', ');
}

/** With figures of this run alone. */
function lanesInWords(lanes: readonly Lane[], run: string): RunLane[] {
  const byRole = groupBy(lanes, ({ role }) => role);
  const totals = new Map([...byRole].map(([role, all]) => [role, callWords(all)]));
  return lanes.slice(0, MOST_LANES).map((lane) => {
    const { tokens, tools, ...drawn } = lane;
    const peers = byRole.get(lane.role) ?? [lane];
    const done = effectsIn([
      { marks: lane.marks.filter(({ outcome }) => outcome === 'ok' || outcome === 'unknown') },
    ]);
    const facts: Facts = [
      [
        'Calls',
        callWords([lane]),
        ...(peers.length > 1 ? [`All its instances: ${totals.get(lane.role)}`] : []),
      ],
      ['Effects', ...effectsIn([lane]).map((effect) => effectPhrase(effect, !done.includes(effect)))],
      [
        'Tools',
        listed(
          tools.map(([tool, calls]) => `${tool} ${figure(calls)}`),
          MOST_TOOLS,
        ),
      ],
      ['Tokens', tokens === null ? '' : roughly(tokens)],
    ];
    const instance =
      peers.length > 1 ? `instance ${peers.indexOf(lane) + 1} of ${figure(peers.length)} ` : '';
    return { ...drawn, scope: `${instance}in run ${run}`, facts: facts.filter(([, text]) => text) };
  });
}

/** Runs with trouble or effects first, then the newest. */
export async function timelinesOf({ scan, timelines }: Picture): Promise<RunTimeline[]> {
  const trouble = troubleOf(scan);
  const [all, label] = [await timelines(), runLabels(scan.runs)];
  const notable = scan.runs.map(
    ({ id }, run) => trouble.has(id) || effectsIn(all[run]?.lanes ?? []).length > 0,
  );
  const chosen = [...all.entries()]
    .reverse()
    .sort(([a], [b]) => Number(notable[b]) - Number(notable[a]))
    .slice(0, MOST_TIMELINES);
  return chosen.map(([run, { lanes, ticks, pauses, files }]) => {
    const notes = [
      ticks.length === 0 && 'The trace has no times, so events are spaced evenly, in their order.',
      pauses.length > 0 && 'Dotted lines are silences of over 2 minutes, shortened.',
      lanes.length > MOST_LANES &&
        `These are the first ${MOST_LANES} of ${counted(lanes.length, 'instance')}.`,
    ];
    return {
      run,
      note: notes.filter(Boolean).join(' '),
      lanes: lanesInWords(lanes, label(scan.runs[run]?.id ?? '')),
      files,
      ticks: ticks.map(({ at, elapsed }) => ({ at, label: clock(elapsed, ticks.at(-1)?.elapsed ?? 0) })),
      pauses: pauses.map(({ at, length }) => ({ at, label: `${duration(length / 1000)} of silence` })),
    };
  });
}

export function timelineControls(scan: ScanResult, timelines: readonly RunTimeline[]): Markup {
  const [trouble, label] = [troubleOf(scan), runLabels(scan.runs)];
  const options = timelines.map(({ run: number, lanes }) => {
    const run = scan.runs[number];
    const effects = listed(effectsIn(lanes).map(effectLabel), 3);
    const words = run && [
      label(run.id),
      run.start && startMinute(run),
      trouble.get(run.id),
      effects && `▲ ${effects}`,
    ];
    return markup`<option value="${number}">${words?.filter(Boolean).join(' · ')}</option>`;
  });
  const keys = Object.entries({
    failed: 'failed',
    ok: 'call',
    refused: 'refused or cancelled',
    unknown: 'no result',
  });
  return markup`<div class="timeline-tools">
    <select id="run" aria-label="Run"${timelines.length === 1 && ' hidden'}>${options}</select>
    <ul class="legend"><li><span class="flag"></span>effect</li>${keys.map(([outcome, meaning]) => markup`<li><span class="mark ${outcome}"></span>${meaning}</li>`)}</ul>
    <div class="stepper">Failures and effects
    <button type="button" id="earlier" aria-label="Previous failure or effect">‹</button>
    <button type="button" id="later" aria-label="Next failure or effect">›</button></div>
    </div><div id="timeline" class="scroller"></div>
    <div id="moment" aria-live="polite"></div>
    <p class="quiet keys">Choose a mark for its time and line, or a name for its figures in this run. The arrow keys move; <kbd>n</kbd> and <kbd>p</kbd> go to the next and previous failure or effect.</p>`;
}

import type { Mark } from '../../scan/timeline.js';
import type { PageData, RunLane, RunTimeline } from './data.js';
import { create, factList, onClick, one } from './dom.js';

const DEEPEST_INDENT = 5;

const OUTCOME_WORDS: Record<Mark['outcome'], string> = {
  ok: 'succeeded',
  failed: 'failed',
  refused: 'refused',
  cancelled: 'cancelled',
  unknown: 'no result',
};

/** What can be chosen: a mark, or without one the lane's name. */
interface Stop {
  element: HTMLElement;
  lane: RunLane;
  mark?: Mark;
}

/** The whole timeline is a single stop for Tab, and the arrow keys move within it. */
export function startTimeline(data: PageData): void {
  if (data.timelines.length === 0) return;
  const select = one('#run', HTMLSelectElement);
  const [frame, details] = [one('#timeline', HTMLElement), one('#moment', HTMLElement)];
  const notableButtons = [one('#earlier', HTMLButtonElement), one('#later', HTMLButtonElement)];
  let timeline: RunTimeline | undefined;
  let stops: Stop[] = [];
  let chosen: Stop | undefined;

  function draw(): void {
    const wanted = data.timelines.find(({ run }) => String(run) === select.value);
    if (!wanted || wanted === timeline) return;
    timeline = wanted;
    const lanes = wanted.lanes.map((lane) => laneOf(lane, wanted, choose));
    stops = lanes.flatMap((lane) => lane.stops);
    chosen = undefined;
    if (stops[0]) stops[0].element.tabIndex = 0;
    frame.replaceChildren(...headOf(wanted), ...lanes.map(({ row }) => row));
    frame.scrollTop = 0;
    details.replaceChildren();
    for (const button of notableButtons) button.disabled = !stops.some(isNotable);
  }

  function choose(stop: Stop | undefined): void {
    if (!stop || !timeline || stop === chosen) return;
    const before = (chosen ?? stops[0])?.element;
    before?.removeAttribute('aria-current');
    before?.setAttribute('tabindex', '-1');
    chosen = stop;
    stop.element.tabIndex = 0;
    stop.element.setAttribute('aria-current', 'true');
    stop.element.scrollIntoView({ block: 'nearest' });
    const { lane, mark } = stop;
    details.replaceChildren(...(mark ? markDetails(mark, lane, timeline, data) : laneDetails(lane, data)));
  }

  /** Across all lanes, in the order of time, and round again at the end. */
  function nextNotable(way: number): Stop | undefined {
    const ordered = stops
      .filter((stop) => isNotable(stop) || stop === chosen)
      .sort((a, b) => placeOf(a) - placeOf(b));
    const at = chosen ? ordered.indexOf(chosen) : Math.min(0, -way);
    return ordered.at((at + way) % ordered.length);
  }

  function neighbour(from: Stop, key: string): Stop | undefined {
    const lanes = timeline?.lanes ?? [];
    const inLane = (shift: number): Stop[] => {
      const wanted = lanes[lanes.indexOf(from.lane) + shift];
      return stops.filter(({ lane }) => lane === wanted);
    };
    const own = inLane(0);
    const moves: Record<string, Stop | undefined> = {
      ArrowLeft: own[own.indexOf(from) - 1] ?? from,
      ArrowRight: own[own.indexOf(from) + 1] ?? from,
      ArrowUp: nearest(inLane(-1), placeOf(from)) ?? from,
      ArrowDown: nearest(inLane(1), placeOf(from)) ?? from,
      Home: own[0],
      End: own.at(-1),
      n: nextNotable(1),
      p: nextNotable(-1),
    };
    return moves[key];
  }

  frame.addEventListener('keydown', (event) => {
    const next = chosen && !event.altKey && !event.metaKey && !event.ctrlKey && neighbour(chosen, event.key);
    if (!next) return;
    event.preventDefault();
    next.element.focus({ preventScroll: true });
  });
  onClick('#earlier', () => choose(nextNotable(-1)));
  onClick('#later', () => choose(nextNotable(1)));
  onClick('[data-run]', ({ dataset }) => {
    select.value = dataset.run ?? '';
    draw();
    select.focus({ preventScroll: true });
    frame.parentElement?.scrollIntoView({ block: 'nearest' });
  });
  select.addEventListener('change', draw);
  // After Back, the browser restores the selector once this script has run, and tells of no change.
  addEventListener('pageshow', () => setTimeout(draw));
  draw();
}

function isNotable({ mark }: Stop): boolean {
  return mark !== undefined && (mark.outcome === 'failed' || mark.effects.length > 0);
}

/** A name stands far to the left of every mark. */
const placeOf = ({ mark }: Stop): number => mark?.from ?? -1000;

function nearest(stops: readonly Stop[], place: number): Stop | undefined {
  return stops.toSorted((a, b) => Math.abs(placeOf(a) - place) - Math.abs(placeOf(b) - place))[0];
}

function placed(element: HTMLElement, from: number, to = from): HTMLElement {
  element.style.left = `${from}%`;
  element.style.width = `${to - from}%`;
  return element;
}

function headOf({ ticks, note }: RunTimeline): Node[] {
  const labels = ticks.map(({ at, label }) => {
    const tick = create('span', 'tick', label);
    tick.style.left = `${at}%`;
    tick.style.translate = `-${at}%`;
    return tick;
  });
  const axis = create('div', 'lane axis', create('span', ''), create('div', 'track', ...labels));
  return [...(note ? [create('p', 'quiet', note)] : []), ...(ticks.length > 0 ? [axis] : [])];
}

function laneOf(
  lane: RunLane,
  { pauses }: RunTimeline,
  choose: (stop: Stop) => void,
): { row: Node; stops: Stop[] } {
  const name = create('button', 'link', lane.role);
  name.title = lane.role;
  name.style.paddingLeft = `${Math.min(lane.depth, DEEPEST_INDENT)}em`;
  const marks = lane.marks.map((mark) => {
    const element = placed(create('button', `mark ${mark.outcome}`), mark.from, mark.to);
    element.title = markWords(mark);
    return { element, lane, mark };
  });
  const stops: Stop[] = [{ element: name, lane }, ...marks];
  for (const stop of stops) {
    stop.element.tabIndex = -1;
    for (const name of ['focus', 'click']) stop.element.addEventListener(name, () => choose(stop));
  }
  const flags = marks
    .filter(({ mark }) => mark.effects.length > 0)
    .map((stop) => {
      const flag = placed(create('span', 'flag'), stop.mark.from);
      flag.title = stop.element.title;
      flag.addEventListener('click', () => stop.element.focus());
      return flag;
    });
  const track = create(
    'div',
    'track',
    placed(create('span', 'life'), lane.from, lane.to),
    ...pauses.map(({ at, label }) => Object.assign(placed(create('span', 'pause'), at), { title: label })),
    ...marks.map(({ element }) => element),
    ...flags,
  );
  // A mark is far narrower than a finger.
  track.addEventListener('click', ({ target, clientX }) => {
    const { left, width } = track.getBoundingClientRect();
    if (target instanceof Element && !target.matches('.mark, .flag'))
      nearest(marks, (100 * (clientX - left)) / width)?.element.focus();
  });
  const row = create('div', 'lane', name, track);
  row.setAttribute('role', 'group');
  row.setAttribute('aria-label', lane.role);
  return { row, stops };
}

function timeWords(time: number | null): string {
  const date = new Date(time ?? Number.NaN);
  return Number.isNaN(date.getTime()) ? '' : `${date.toISOString().slice(0, 19).replace('T', ' ')} UTC`;
}

function markWords({ calls, count, outcome, effects }: Mark): string {
  const tools = [...new Set(calls.map(({ tool }) => tool))].join(', ');
  const { time = null, line = null } = calls[0] ?? {};
  const words = [
    OUTCOME_WORDS[outcome],
    ...effects.map((effect) => effect.replaceAll('_', ' ')),
    timeWords(time),
    line !== null && `line ${line}`,
  ];
  return `${tools}${count > 1 ? ` (${count} calls)` : ''}: ${words.filter(Boolean).join(', ')}`;
}

function markDetails(
  { calls, count, outcome, effects }: Mark,
  { role }: RunLane,
  { files }: RunTimeline,
  { phrases }: PageData,
): Node[] {
  const items = calls.map(({ tool, time, file, line }) =>
    create(
      'li',
      '',
      create('b', '', tool),
      ` ${timeWords(time)} `,
      create('code', '', files[file], line !== null && `:${line}`),
    ),
  );
  const more = count > calls.length && create('li', 'quiet', `…and ${count - calls.length} more.`);
  return [
    create('h3', '', `${role}: ${count === 1 ? '1 call' : `${count} calls`}, ${OUTCOME_WORDS[outcome]}`),
    ...effects.map((effect) =>
      create('p', 'deed', `▲ ${phrases[effect]?.[outcome === 'ok' || outcome === 'unknown' ? 0 : 1]}`),
    ),
    create('ul', '', ...items, more),
  ];
}

function laneDetails({ role, node, scope, facts }: RunLane, data: PageData): Node[] {
  const link = create('button', 'link', 'Show on graph', data.scope && `, with the figures of ${data.scope}`);
  link.dataset.subject = node;
  return [create('h3', '', role, create('span', 'rule', ` ${scope}`)), factList(facts), link];
}

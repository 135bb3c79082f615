import type { PageData, Subject } from './data.js';
import { all, onClick, one } from './dom.js';
import { Drawing } from './drawing.js';
import { cardDetails, searchDetails, showInPanel, subjectDetails } from './panel.js';

const ZOOM_STEP = 1.3;

type Choice = { subject: Subject } | { card: number } | { typed: string } | null;

/** Keeps the graph and the panel on the same choice. */
export function startExplorer(data: PageData): void {
  const { subjects, drawings: subjectsOfBoxes, spotlights } = data;
  let shown = 0;
  let choice: Choice = null;
  const search = one('#search', HTMLInputElement);
  const drawings = all('#canvas > svg', SVGSVGElement).map(
    (svg, number) =>
      new Drawing(svg, (box) => chooseSubject(subjects[subjectsOfBoxes[number]?.[box ?? -1] ?? -1])),
  );
  const homesOf = (some: readonly (Subject | undefined)[]): number[] =>
    some.flatMap((subject) => subject?.places[shown]?.home ?? []).filter((home) => home >= 0);
  const boxesOf = (numbers: readonly number[]): number[] =>
    homesOf(numbers.map((number) => subjects[number]));
  // Each drawing has folds of its own, under the same ids.
  const inDrawing = (): Subject[] => subjects.filter((subject) => homesOf([subject]).length > 0);
  const find = (typed: string): Subject[] => matching(inDrawing(), typed);

  function choose(next: Choice): void {
    choice = next;
    const drawing = drawings[shown];
    if (!next) {
      search.value = '';
      drawing?.light({});
      showInPanel([]);
    } else if ('subject' in next) {
      const { cutOff = [], steered = [] } = next.subject.places[shown] ?? {};
      drawing?.light({ chosen: homesOf([next.subject]), 'cut-off': cutOff, steered });
      showInPanel(subjectDetails(next.subject, data));
    } else if ('card' in next) {
      const { paths = [], flows = [], changes = [] } = spotlights[next.card] ?? {};
      const drawn = {
        paths: paths.map(boxesOf),
        flows: flows.map(boxesOf),
        changes: changes.map((change) => ({ ...change, ends: boxesOf(change.ends) })),
      };
      drawing?.light(
        { lit: [...new Set([...drawn.paths.flat(), ...drawn.changes.flatMap(({ ends }) => ends)])] },
        drawn,
      );
      showInPanel(cardDetails(next.card));
    } else {
      const matches = find(next.typed);
      drawing?.light({ lit: [...new Set(homesOf(matches))] });
      showInPanel(searchDetails(matches));
    }
  }

  function chooseSubject(subject: Subject | undefined): void {
    choose(subject ? { subject } : null);
  }

  function comeTo(next: Choice): void {
    choose(next);
    // On a phone the graph and the panel are too tall for one screen, and the graph comes first.
    for (const part of ['#explorer', '#canvas']) one(part, HTMLElement).scrollIntoView({ block: 'nearest' });
  }

  drawings[0]?.show(true);
  search.addEventListener('input', () => choose(search.value === '' ? null : { typed: search.value }));
  search.addEventListener('keydown', ({ key }) => {
    const [best] = key === 'Enter' && search.value ? find(search.value) : [];
    if (best) chooseSubject(best);
  });
  onClick('.back', () => choose(null));
  onClick('[data-topic]', ({ dataset }) => comeTo({ card: Number(dataset.topic) }));
  onClick('[data-subject]', ({ dataset }) => {
    const subject = inDrawing().find(({ id }) => id === dataset.subject);
    if (subject) comeTo({ subject });
  });
  onClick('#unfold', (button) => {
    shown = 1 - shown;
    button.setAttribute('aria-pressed', String(shown === 1));
    for (const [number, drawing] of drawings.entries()) drawing.show(number === shown);
    choose(choice && 'subject' in choice && homesOf([choice.subject]).length === 0 ? null : choice);
  });
  bindCommands([
    { keys: ['+', '='], button: '#zoom-in', act: () => drawings[shown]?.viewport.zoom(ZOOM_STEP) },
    { keys: ['-'], button: '#zoom-out', act: () => drawings[shown]?.viewport.zoom(1 / ZOOM_STEP) },
    { keys: ['0'], button: '#fit', act: () => drawings[shown]?.viewport.fit() },
    { keys: ['/'], act: () => search.focus() },
    { keys: ['Escape'], act: () => choose(null) },
  ]);
}

/** The graph writes `mcp__tracker__get_issue` as `tracker › get_issue`, so all such joints count alike. */
const plain = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[\s_:›>]+/g, ' ')
    .trim();

/** An ellipsis stands for what a label leaves out. An exact name leads, and then the shorter ones. */
function matching(subjects: readonly Subject[], typed: string): Subject[] {
  const parts = typed.split(/…|\.{3}/).map(plain);
  const fits = (text: string): boolean => parts.every((part) => plain(text).includes(part));
  const rank = ({ id, name, label }: Subject): number =>
    [id, name, label].includes(typed.trim()) ? 0 : fits(name) ? label.length : Number.MAX_SAFE_INTEGER;
  return subjects
    .filter(({ id, name, marks }) => id === typed.trim() || [name, ...marks].some(fits))
    .sort((a, b) => rank(a) - rank(b));
}

function bindCommands(commands: { keys: string[]; button?: string; act(): void }[]): void {
  for (const { button, act } of commands) if (button) onClick(button, act);
  document.addEventListener('keydown', (event) => {
    const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    const command = commands.find(({ keys }) => keys.includes(event.key));
    if (!command || event.ctrlKey || event.metaKey || (typing && event.key !== 'Escape')) return;
    event.preventDefault();
    command.act();
  });
}

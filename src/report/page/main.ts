import type { PageData } from './data.js';
import { all, onClick, one } from './dom.js';
import { startExplorer } from './explorer.js';
import { startTimeline } from './timeline.js';

const COLLATOR = new Intl.Collator(undefined, { numeric: true });

const data: PageData = JSON.parse(one('#data', HTMLScriptElement).text);
if (document.querySelector('#canvas')) startExplorer(data);
startTimeline(data);
startSorting();
ignoreStrayClicks();

onClick('#theme', () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = dark ? 'light' : 'dark';
});

/** A click may scroll or redraw the page, so that the second of a double click lands on something else. */
function ignoreStrayClicks(): void {
  let aim: EventTarget | null = null;
  const check = (event: MouseEvent): void => {
    if (event.detail <= 1) aim = event.target;
    if (event.target === aim) return;
    event.preventDefault();
    event.stopPropagation();
  };
  for (const name of ['mousedown', 'click'] as const) addEventListener(name, check, { capture: true });
}

/** Figures and ranked words sort from the largest at first, and other words from A. What is unknown stays last. */
function startSorting(): void {
  onClick('.sortable th', (heading) => {
    const table = heading.closest('table');
    const body = table?.tBodies[0];
    if (!table || !body || !(heading instanceof HTMLTableCellElement)) return;
    const hasValues = body.rows[0]?.cells[heading.cellIndex]?.dataset.value !== undefined;
    const current = heading.getAttribute('aria-sort');
    const descending = current === null ? hasValues : current === 'ascending';
    for (const other of all('th', HTMLElement, table)) other.removeAttribute('aria-sort');
    heading.setAttribute('aria-sort', descending ? 'descending' : 'ascending');

    const rows = [...body.rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      return { row, key: (hasValues ? cell?.dataset.value : cell?.textContent?.replace(/^\?$/, '')) ?? '' };
    });
    const compare = hasValues ? (a: string, b: string): number => Number(a) - Number(b) : COLLATOR.compare;
    rows.sort((a, b) => Number(!a.key) - Number(!b.key) || (descending ? -1 : 1) * compare(a.key, b.key));
    for (const { row } of rows) body.append(row);
  });
}

import type { Spotlight } from './data.js';
import { all, one } from './dom.js';
import { centreOf, Viewport } from './viewport.js';

const LIGHTS = ['chosen', 'cut-off', 'steered', 'lit'] as const;

/** Boxes by their order in the drawing. */
export type Lights = Partial<Record<(typeof LIGHTS)[number], readonly number[]>>;

interface Line {
  element: SVGGElement;
  ends: number[];
  isFlow: boolean;
}

const WAYS = new Map([
  ['ArrowLeft', { x: -1, y: 0 }],
  ['ArrowRight', { x: 1, y: 0 }],
  ['ArrowUp', { x: 0, y: -1 }],
  ['ArrowDown', { x: 0, y: 1 }],
]);
const PAN_STEP_PX = 80;
const ARCH = 32;
const NO_SPOTLIGHT: Spotlight = { paths: [], flows: [], changes: [] };

/** One picture of the graph. It is a single stop for Tab, and the arrow keys move within it. */
export class Drawing {
  readonly viewport: Viewport;
  readonly #svg: SVGSVGElement;
  readonly #boxes: SVGGElement[];
  readonly #lines: Line[];

  /** `choose` hears of a box, or of null for the empty ground. */
  constructor(svg: SVGSVGElement, choose: (box: number | null) => void) {
    this.viewport = new Viewport(svg);
    this.#svg = svg;
    this.#boxes = all('.box', SVGGElement, svg);
    this.#lines = all('.line', SVGGElement, svg).map((element) => ({
      element,
      ends: [Number(element.dataset.from), Number(element.dataset.to)],
      isFlow: element.classList.contains('flow'),
    }));
    svg.addEventListener('click', ({ target }) => {
      const isHit = (element: Element): boolean => target instanceof Node && element.contains(target);
      const box = this.#boxes.findIndex(isHit);
      // What a line's signs mean is told of the role that it starts from.
      choose(box < 0 ? (this.#lines.find(({ element }) => isHit(element))?.ends[0] ?? null) : box);
    });
    for (const [at, box] of this.#boxes.entries()) {
      box.tabIndex = at === 0 ? 0 : -1;
      box.setAttribute('role', 'button');
      box.addEventListener('keydown', (event) => this.#press(event, box, () => choose(at)));
      box.addEventListener('pointerenter', () => this.#trace(at));
      box.addEventListener('pointerleave', () => this.#trace(-1));
      box.addEventListener('focus', () => {
        for (const other of this.#boxes) other.tabIndex = other === box ? 0 : -1;
      });
    }
  }

  show(shown: boolean): void {
    this.#svg.classList.toggle('away', !shown);
    if (shown) this.viewport.start(this.#boxes[0]);
  }

  /** Dims all the rest. With no lights, everything is as it was. The spotlight's numbers are boxes. */
  light(lights: Lights, { paths, flows, changes } = NO_SPOTLIGHT): void {
    const bright = new Set(Object.values(lights).flat());
    const lit = new Set([
      ...paths.flatMap((path) => this.#linesAlong(path)),
      ...this.#lines.filter(({ isFlow, ends }) => isFlow && flows.some((flow) => `${flow}` === `${ends}`)),
    ]);
    this.#svg.classList.toggle('dimmed', bright.size > 0);
    for (const [at, box] of this.#boxes.entries()) {
      for (const name of LIGHTS) box.classList.toggle(name, lights[name]?.includes(at) ?? false);
      box.classList.toggle('bright', bright.has(at));
      box.setAttribute('aria-pressed', String(box.classList.contains('chosen')));
    }
    for (const line of this.#lines) {
      const between = line.isFlow
        ? line.ends.some((end) => lights.chosen?.includes(end))
        : paths.length + changes.length === 0 && line.ends.every((end) => bright.has(end));
      line.element.classList.toggle('lit', lit.has(line));
      line.element.classList.toggle('bright', between || lit.has(line));
    }
    for (const earlier of all('.advice', SVGElement, this.#svg)) earlier.remove();
    // Many links can end in one fold.
    const distinct = [
      ...new Map(changes.map((change) => [`${change.ends} ${change.label}`, change])).values(),
    ];
    // The labels come last, so that no link is drawn over one.
    const links = distinct.map((change) => ({ path: this.#advise(change), text: change.label }));
    const labels = links.flatMap(({ path, text }) => (path && text ? labelOn(path, text) : []));
    const wanted =
      labels.length > 0 ? distinct.flatMap(({ ends }) => ends) : (lights.chosen ?? lights.lit ?? []);
    const inSight = [...labels, ...wanted.flatMap((box) => this.#boxes[box] ?? [])];
    if (inSight.length > 0) this.viewport.reveal(...inSight);
  }

  /** Draws over the link that is to change, or where a new one is to go. */
  #advise({ ends: [from = -1, to = -1], adds }: Spotlight['changes'][number]): SVGPathElement | undefined {
    const [source, target] = [this.#boxes[from], this.#boxes[to]];
    if (!source || !target) return undefined;
    const line = this.#lines.find(({ ends }) => from !== to && ends[0] === from && ends[1] === to);
    const route = line && one('.stroke', SVGPathElement, line.element).getAttribute('d');
    return shape(one('.scene', SVGGElement, this.#svg), 'path', {
      class: adds ? 'advice proposed' : 'advice',
      'data-link': `${source.dataset.id} → ${target.dataset.id}`,
      d: route ?? routeBetween(frameOf(source), frameOf(target)),
    });
  }

  /** Each box joins the nearest one before it that it has a line with, so that a path may also branch. */
  #linesAlong(path: readonly number[]): Line[] {
    const between = (a: number, b: number): Line[] =>
      this.#lines.filter(({ isFlow, ends }) => !isFlow && a !== b && ends.includes(a) && ends.includes(b));
    return path.flatMap((box, at) => {
      const earlier = path.slice(0, at).findLast((other) => between(other, box).length > 0);
      return earlier === undefined || box === path[at - 1] ? [] : between(earlier, box);
    });
  }

  #trace(box: number): void {
    for (const { element, ends } of this.#lines) element.classList.toggle('traced', ends.includes(box));
  }

  #press(event: KeyboardEvent, box: SVGGElement, choose: () => void): void {
    const way = WAYS.get(event.key);
    if (event.altKey || event.metaKey || (!way && event.key !== 'Enter' && event.key !== ' ')) return;
    event.preventDefault();
    if (!way) choose();
    else if (event.shiftKey) this.viewport.pan(-way.x * PAN_STEP_PX, -way.y * PAN_STEP_PX);
    else this.#step(box, way);
  }

  #step(from: SVGGElement, way: { x: number; y: number }): void {
    const here = centreOf(from);
    const ahead = this.#boxes.flatMap((box) => {
      const there = centreOf(box);
      const [x, y] = [there.x - here.x, there.y - here.y];
      const [forward, aside] = [x * way.x + y * way.y, Math.abs(x * way.y + y * way.x)];
      // The next column comes before a box straight ahead in a later one, and up and down keep to the column.
      return forward > 8 ? [{ box, cost: way.x ? 100 * forward + aside : forward + 100 * aside }] : [];
    });
    const [next] = ahead.sort((a, b) => a.cost - b.cost);
    if (!next) return;
    this.viewport.reveal(next.box);
    next.box.focus({ preventScroll: true });
  }
}

function shape<Tag extends keyof SVGElementTagNameMap>(
  parent: Element,
  tag: Tag,
  attributes: Record<string, string | number>,
): SVGElementTagNameMap[Tag] {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return parent.appendChild(element);
}

function labelOn(path: SVGPathElement, words: string): Element {
  const { x, y } = path.getPointAtLength(path.getTotalLength() / 2);
  const group = shape(path.parentElement ?? path, 'g', { class: 'advice' });
  const plate = shape(group, 'rect', { y: y - 10, height: 20, rx: 10 });
  const text = shape(group, 'text', { x, y: y + 4 });
  text.textContent = words;
  const width = text.getComputedTextLength() + 16;
  plate.x.baseVal.value = x - width / 2;
  plate.width.baseVal.value = width;
  return group;
}

/** In the units of the drawing. */
function frameOf(box: SVGGElement): DOMRect {
  const { e, f } = box.transform.baseVal.getItem(0).matrix;
  const { width, height } = one('.body', SVGRectElement, box).getBBox();
  return new DOMRect(e, f, width, height);
}

/** From side to side where the target lies ahead, and else in an arch over the tops. */
function routeBetween(from: DOMRect, to: DOMRect): string {
  if (to.left > from.right) {
    const [start, end, middle] = [from.y + from.height / 2, to.y + to.height / 2, (from.right + to.left) / 2];
    return `M${from.right} ${start}C${middle} ${start} ${middle} ${end} ${to.left} ${end}`;
  }
  const [start, end, top] = [from.x + from.width / 4, to.right - to.width / 4, Math.min(from.y, to.y) - ARCH];
  return `M${start} ${from.y}C${start} ${top} ${end} ${top} ${end} ${to.y}`;
}

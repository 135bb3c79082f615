import type { Spotlight } from './data.js';
import { all, one } from './dom.js';
import { centreOf, Viewport } from './viewport.js';

const LIGHTS = ['chosen', 'cut-off', 'steered', 'lit'] as const;

/** Boxes by their order in the drawing. */
export type Lights = Partial<Record<(typeof LIGHTS)[number], readonly number[]>>;

interface Line {
  element: SVGGElement;
  ends: number[];
}

const WAYS = new Map([
  ['ArrowLeft', { x: -1, y: 0 }],
  ['ArrowRight', { x: 1, y: 0 }],
  ['ArrowUp', { x: 0, y: -1 }],
  ['ArrowDown', { x: 0, y: 1 }],
]);
const PAN_STEP_PX = 80;
const ARCH = 50;
const NO_SPOTLIGHT: Spotlight = { paths: [], changes: [] };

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
  light(lights: Lights, { paths, changes } = NO_SPOTLIGHT): void {
    const bright = new Set(Object.values(lights).flat());
    const lit = new Set(paths.flatMap((path) => this.#linesAlong(path)));
    this.#svg.classList.toggle('dimmed', bright.size > 0);
    for (const [at, box] of this.#boxes.entries()) {
      for (const name of LIGHTS) box.classList.toggle(name, lights[name]?.includes(at) ?? false);
      box.classList.toggle('bright', bright.has(at));
      box.setAttribute('aria-pressed', String(box.classList.contains('chosen')));
    }
    for (const line of this.#lines) {
      const between = paths.length + changes.length === 0 && line.ends.every((end) => bright.has(end));
      line.element.classList.toggle('lit', lit.has(line));
      line.element.classList.toggle('bright', between || lit.has(line));
    }
    for (const earlier of all('.advice', SVGElement, this.#svg)) earlier.remove();
    const labels = changes.flatMap((change) => this.#advise(change) ?? []);
    const wanted =
      labels.length > 0 ? changes.flatMap(({ ends }) => ends) : (lights.chosen ?? lights.lit ?? []);
    const inSight = [...labels, ...wanted.flatMap((box) => this.#boxes[box] ?? [])];
    if (inSight.length > 0) this.viewport.reveal(...inSight);
  }

  /** Draws over the link that is to change, or where a new one is to go. Returns the label. */
  #advise({ ends: [from = -1, to = -1], label }: Spotlight['changes'][number]): Element | undefined {
    const [source, target] = [this.#boxes[from], this.#boxes[to]];
    if (!source || !target) return undefined;
    const line = this.#lines.find(({ ends }) => ends[0] === from && ends[1] === to);
    const route = line && one('.stroke', SVGPathElement, line.element).getAttribute('d');
    const group = shape(one('.scene', SVGGElement, this.#svg), 'g', {
      class: line ? 'advice' : 'advice proposed',
      'data-link': `${source.dataset.id} → ${target.dataset.id}`,
    });
    const path = shape(group, 'path', { d: route ?? routeBetween(source, target) });
    const { x, y } = path.getPointAtLength(path.getTotalLength() / 2);
    const plate = shape(group, 'rect', { y: y - 10, height: 20, rx: 10 });
    const text = shape(group, 'text', { x, y: y + 4 });
    text.textContent = label;
    const width = text.getComputedTextLength() + 16;
    for (const [name, value] of Object.entries({ x: x - width / 2, width }))
      plate.setAttribute(name, `${value}`);
    return plate;
  }

  /** Each box joins the nearest one before it that it has a line with, so that a path may also branch. */
  #linesAlong(path: readonly number[]): Line[] {
    const between = (a: number, b: number): Line[] =>
      this.#lines.filter(({ ends }) => a !== b && ends.includes(a) && ends.includes(b));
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

/** An arch from the top of one box to the top of the other, which passes over what stands between them. */
function routeBetween(...boxes: [SVGGElement, SVGGElement]): string {
  const [from, to] = boxes.map((box) => {
    const { e = 0, f = 0 } = box.transform.baseVal.consolidate()?.matrix ?? {};
    return { x: e + one('.body', SVGRectElement, box).width.baseVal.value / 2, y: f };
  });
  if (!from || !to) return '';
  const top = Math.min(from.y, to.y) - ARCH;
  return `M${from.x} ${from.y}C${from.x} ${top} ${to.x} ${top} ${to.x} ${to.y}`;
}

import { one } from './dom.js';

/** Below this many pixels to a unit, names cannot be read. */
const LEGIBLE = 0.62;
const SMALLEST_TO_REVEAL = 0.4;
const INSET_PX = 12;
const LARGEST = 3;
const DRAG_AFTER_PX = 4;
const WHEEL_RATE = 0.004;

/** Pans and zooms the scene within its drawing, whose own frame always fits the whole. Print undoes just this. */
export class Viewport {
  readonly #svg: SVGSVGElement;
  readonly #scene: SVGGElement;
  #matrix = new DOMMatrix();

  constructor(svg: SVGSVGElement) {
    this.#svg = svg;
    this.#scene = one('.scene', SVGGElement, svg);
    svg.addEventListener('pointerdown', (event) => this.#drag(event));
    svg.addEventListener('wheel', (event) => this.#wheel(event), { passive: false });
  }

  fit(): void {
    this.#set(new DOMMatrix());
  }

  /** The whole if that can be read, else as much as can, from `first` on. */
  start(first: Element | undefined): void {
    this.fit();
    const scale = this.#pixelsPerUnit();
    if (scale < LEGIBLE || scale > 1.15) this.zoom((scale < LEGIBLE ? 0.85 : 1.15) / scale);
    if (scale >= LEGIBLE || !first) return;
    const [frame, scene] = [this.#svg.getBoundingClientRect(), this.#scene.getBoundingClientRect()];
    const { top, height } = first.getBoundingClientRect();
    const rise = scene.height > frame.height ? frame.top + frame.height / 2 - top - height / 2 : 0;
    this.pan(scene.width > frame.width ? frame.left + 16 - scene.left : 0, rise);
  }

  /** In pixels. */
  pan(x: number, y: number): void {
    const scale = this.#pixelsPerUnit();
    this.#set(new DOMMatrix().translate(x / scale, y / scale).multiply(this.#matrix));
  }

  zoom(factor: number, at = centreOf(this.#svg)): void {
    const scale = this.#pixelsPerUnit();
    const wanted = Math.min(LARGEST / scale, Math.max(Math.min(0.5, 0.5 / scale), this.#matrix.a * factor));
    const { x, y } = at.matrixTransform(this.#svg.getScreenCTM()?.inverse());
    const step = wanted / this.#matrix.a;
    this.#set(new DOMMatrix().scale(step, step, 1, x, y).multiply(this.#matrix));
  }

  /** Brings the elements into sight. Where they would get too small for that, the first is enough. */
  reveal(...elements: Element[]): void {
    const frame = this.#svg.getBoundingClientRect();
    const all = boundsOf(elements);
    const factor = Math.min(1, (frame.width - INSET_PX) / all.width, (frame.height - INSET_PX) / all.height);
    const fit = factor === 1 || this.#pixelsPerUnit() * this.#matrix.a * factor >= SMALLEST_TO_REVEAL;
    if (fit && factor < 1) this.zoom(factor);
    const box = boundsOf(fit ? elements : elements.slice(0, 1));
    const to = centreOf(this.#svg);
    this.pan(
      box.left < frame.left || box.right > frame.right ? to.x - box.left - box.width / 2 : 0,
      box.top < frame.top || box.bottom > frame.bottom ? to.y - box.top - box.height / 2 : 0,
    );
  }

  #pixelsPerUnit(): number {
    return this.#svg.getScreenCTM()?.a || 1;
  }

  #set(matrix: DOMMatrix): void {
    this.#matrix = matrix;
    this.#scene.setAttribute('transform', `translate(${matrix.e} ${matrix.f}) scale(${matrix.a})`);
  }

  /** A pinch on a touchpad arrives as a wheel with Ctrl. The bare wheel is left to scroll the page. */
  #wheel(event: WheelEvent): void {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoom(Math.exp(-event.deltaY * WHEEL_RATE), new DOMPoint(event.clientX, event.clientY));
  }

  #drag(down: PointerEvent): void {
    if (down.button !== 0 || !down.isPrimary) return;
    const ended = new AbortController();
    const { signal } = ended;
    let last = down;
    const move = (event: PointerEvent): void => {
      const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (!event.isPrimary || (last === down && Math.hypot(x, y) < DRAG_AFTER_PX)) return;
      this.pan(x, y);
      last = event;
    };
    const end = (): void => {
      // The click that follows a drag must not choose or clear anything.
      const swallow = (click: Event): void => click.stopPropagation();
      if (last !== down) addEventListener('click', swallow, { capture: true, signal });
      removeEventListener('pointermove', move);
      setTimeout(() => ended.abort());
    };
    addEventListener('pointermove', move);
    for (const name of ['pointerup', 'pointercancel']) addEventListener(name, end, { signal });
  }
}

export function centreOf(element: Element): DOMPoint {
  const { left, top, width, height } = element.getBoundingClientRect();
  return new DOMPoint(left + width / 2, top + height / 2);
}

function boundsOf(elements: readonly Element[]): DOMRect {
  const all = elements.map((element) => element.getBoundingClientRect());
  const [left, top] = [Math.min(...all.map(({ x }) => x)), Math.min(...all.map(({ y }) => y))];
  const [right, bottom] = [
    Math.max(...all.map((each) => each.right)),
    Math.max(...all.map((each) => each.bottom)),
  ];
  return new DOMRect(left, top, right - left, bottom - top);
}

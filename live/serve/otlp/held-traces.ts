import type { StrippedSpan } from '../../../parsers/sources/spans/traces.js';

export interface HoldLimits {
  /** How long a trace waits after its root, for the last batches of other processes. */
  settleMs: number;
  /** How long a trace without a root waits for its next span. */
  quietMs: number;
  /** Of all spans held, as JSON. */
  mostBytes: number;
}

/** SDKs export a batch every five seconds, and a tool can run for minutes. */
const LIMITS: HoldLimits = { settleMs: 6000, quietMs: 10 * 60_000, mostBytes: 32 * 2 ** 20 };

interface Held {
  spans: StrippedSpan[];
  bytes: number;
  hasRoot: boolean;
  timer?: NodeJS.Timeout;
}

type OnTrace = (id: string, spans: StrippedSpan[], hasRoot: boolean) => void;

/** A span is exported when it ends, so the agent comes after its calls. Nothing can be judged before it has. */
export class HeldTraces {
  readonly #onTrace: OnTrace;
  readonly #limits: HoldLimits;
  /** The one longest silent first. */
  readonly #traces = new Map<string, Held>();
  #bytes = 0;

  constructor(onTrace: OnTrace, limits: HoldLimits = LIMITS) {
    this.#onTrace = onTrace;
    this.#limits = limits;
  }

  add(id: string, span: StrippedSpan): void {
    const { settleMs, quietMs, mostBytes } = this.#limits;
    const held = this.#traces.get(id) ?? { spans: [], bytes: 0, hasRoot: false };
    this.#traces.delete(id);
    this.#traces.set(id, held);
    const bytes = id.length + JSON.stringify(span).length;
    held.spans.push(span);
    held.bytes += bytes;
    held.hasRoot ||= span.parent === null;
    clearTimeout(held.timer);
    held.timer = setTimeout(() => this.#release(id, held), held.hasRoot ? settleMs : quietMs).unref();
    this.#bytes += bytes;
    for (const [oldest, trace] of this.#traces) {
      if (this.#bytes <= mostBytes) break;
      this.#release(oldest, trace);
    }
  }

  releaseAll(): void {
    for (const [id, held] of this.#traces) this.#release(id, held);
  }

  forget(id: string): void {
    const held = this.#traces.get(id);
    clearTimeout(held?.timer);
    this.#traces.delete(id);
    this.#bytes -= held?.bytes ?? 0;
  }

  #release(id: string, { spans, hasRoot }: Held): void {
    this.forget(id);
    this.#onTrace(id, spans, hasRoot);
  }
}

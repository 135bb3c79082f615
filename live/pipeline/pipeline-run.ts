import { Linker } from '../../parsers/link/linker.js';
import { Tracer } from '../../parsers/link/tracer.js';
import { forgetOldest } from '../../src/trace/collections.js';
import type { Event } from '../../src/trace/events.js';
import { type Finding, isAtLeast, type Severity } from '../../src/trace/finding.js';
import type { RunInfo } from '../../src/trace/run.js';
import { CONTINUE, type Directive } from './enforcement.js';

const MOST_HELD = 4096;
/** About a megabyte of prose. A service holds many runs at once. */
const MOST_MARKS = 200_000;
const REMEMBERED_EVENTS = 256;
const REMEMBERED_FINDINGS = 512;

/** What the pipeline keeps about one run, beside the health monitor's own state. */
export class PipelineRun {
  directive: Directive = CONTINUE;
  /** The first of its most severe findings. */
  worst: Finding | null = null;
  /** Settles when enforcement has answered all that it was asked. */
  deciding: Promise<unknown> | null = null;
  /** How far the run's own times lie ahead of our clock: another machine's differ, and a replay's lie behind. */
  skew = 0;
  /** How many events the checks have taken since they last let go. */
  held = 0;
  readonly info: RunInfo;
  readonly #linker = new Linker();
  readonly #tracer = new Tracer(undefined, MOST_MARKS);
  readonly #seen = new Set<string>();
  readonly #checks: RunCheck[];
  readonly #told = new Map<string, Severity>();

  constructor(info: RunInfo, checks: readonly RunCheckFactory[]) {
    this.info = info;
    this.#checks = checks.map((check) => check(info));
  }

  /** Puts events in the shape that detectors and checks expect. Where a trace has no times, arrival gives them. */
  prepare(events: readonly Event[], now: number): Event[] {
    const untimed = this.info.missing.includes('times');
    let latest: number | null = null;
    for (const event of events) {
      if (untimed) event.time ??= now;
      if (event.time !== null && !event.copied) latest = Math.max(event.time, latest ?? event.time);
    }
    if (latest !== null) this.skew = latest - now;
    const linked = this.#linker.take(events.filter((event) => !this.#isRepeat(event)));
    return linked.map((event) => this.#tracer.take(event));
  }

  check(events: readonly Event[], isReported: boolean): Finding[] {
    if (this.#checks.length === 0) return [];
    const findings = this.#checks.flatMap((check) => check.observe(events));
    this.held += events.length;
    if (this.held >= MOST_HELD) this.compact();
    // Rules that were broken unheard are not noted as told, so that they are reported when they are broken again.
    return this.#news(
      isReported ? findings : findings.filter(({ evidence }) => !evidence.details?.policyRule),
    );
  }

  compact(): void {
    for (const check of this.#checks) check.compact();
    this.held = 0;
  }

  finish(): Finding[] {
    const rest = this.#linker.flush(true);
    return this.#news(this.#checks.flatMap((check) => [...check.observe(rest), ...check.finish()]));
  }

  /** A response comes again with larger counts, and a start with more known, so those are news. */
  #isRepeat({ id, kind, agent }: Event): boolean {
    if (id === '' || kind === 'response' || kind === 'start') return false;
    // A fork's copy of an event has the id of the original.
    const key = `${agent}\0${id}`;
    if (this.#seen.has(key)) return true;
    forgetOldest(this.#seen.add(key), REMEMBERED_EVENTS);
    return false;
  }

  /** Each cause once, and again if it gets worse. */
  #news(findings: Finding[]): Finding[] {
    return findings.filter(({ id, severity }) => {
      const told = this.#told.get(id);
      if (told && isAtLeast(told, severity)) return false;
      forgetOldest(this.#told.set(id, severity), REMEMBERED_FINDINGS);
      return true;
    });
  }
}

/** Follows one run beside the health monitor. It may repeat a finding: the pipeline reports each once. */
export interface RunCheck {
  observe(events: readonly Event[]): Finding[];
  /** Lets go of the events that it holds, and keeps what it needs to go on. */
  compact(): void;
  finish(): Finding[];
}

export type RunCheckFactory = (run: RunInfo) => RunCheck;

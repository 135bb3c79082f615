import { LRUCache } from 'lru-cache';
import { forgetOldest } from '../trace/collections.js';
import type { Event } from '../trace/events.js';
import type { Finding } from '../trace/finding.js';
import { cleanName } from '../trace/names.js';
import type { Calibration } from './calibration.js';
import type { HealthDetector, NamedGauge } from './detector.js';
import { routingFor } from './detector-set.js';
import { changeThresholds, DETECTORS, type ThresholdChanges } from './detectors.js';
import { createEncoder, type Embed } from './encoder.js';
import { fitNetwork, type Network, type SpelledRun } from './learned/network.js';
import { MonitoredRun, type RunHost, type Setup } from './monitored-run.js';
import { type CostOf, createPricing, type Prices } from './prices.js';
import { type HealthConfig, resolveThresholds } from './profiles.js';
import { type RunStatus, statusOf } from './status.js';

/** It may return a promise, which the monitor does not wait for. */
export type Sink = (finding: Finding) => unknown;

export interface HealthMonitorOptions {
  health?: HealthConfig;
  prices?: Prices;
  /** Takes the place of `prices` and the list prices. */
  costOf?: CostOf;
  /** The baseline's statistics: the reference for latency and goal drift, and for `health.calibrate`. */
  calibration?: Calibration;
  /** The baseline's `healthyRuns`, on which `unusual_calls` is fitted. */
  healthyRuns?: readonly SpelledRun[];
  /** Run beside those built in. */
  detectors?: readonly HealthDetector[];
  sinks?: readonly Sink[];
  /** Replaces the hashed encoder of `goal_drift`. */
  embed?: Embed;
  /** Replaces the noisy-OR of `ensemble`: from the other detectors' gauges to a score between 0 and 1. */
  score?: (readings: NamedGauge[]) => number;
  /** Hears what a detector, a sink or `embed` threw. */
  onError?: (error: unknown, source: string) => void;
  /** For tests: such errors reach the caller. Those of promises come out of `settled()`. */
  throwErrors?: boolean;
  /** Beyond this many, the run that has been silent longest is forgotten. */
  maxRuns?: number;
}

export interface RunOptions {
  /** Epoch milliseconds. Starts the deadline and the idle clock before any event does. */
  time?: number;
  profile?: string;
  detectors?: ThresholdChanges;
}

export const MOST_RUNS = 2000;
const MOST_PENDING = 1000;
const KEPT_PINS = 256;

/** Watches any number of runs: events in, findings out. It has no clock and does no I/O. */
export class HealthMonitor {
  readonly #options: HealthMonitorOptions;
  readonly #host: RunHost;
  readonly #runs: LRUCache<string, MonitoredRun>;
  readonly #overrides = new WeakMap<MonitoredRun, RunOptions>();
  readonly #pending = new Set<Promise<unknown>>();
  #health: HealthConfig;
  #setup: Setup;
  #latest: MonitoredRun | undefined;
  #found: Finding[] = [];
  #rejection: { error: unknown } | undefined;

  constructor(options: HealthMonitorOptions = {}) {
    this.#options = options;
    // `max` would set all of its slots aside, and many monitors only ever see one run.
    this.#runs = new LRUCache({ maxSize: options.maxRuns ?? MOST_RUNS, sizeCalculation: () => 1 });
    this.#health = options.health ?? {};
    this.#setup = this.#setupFor(this.#health, {});
    const encode = createEncoder((work) => this.#track(work, 'embed'), options.embed);
    let fitted: Network | undefined;
    const network = (): Network => (fitted ??= fitNetwork(options.healthyRuns ?? []));
    this.#host = {
      resources: { calibration: options.calibration ?? [], encode, network, score: options.score },
      costOf: options.costOf ?? createPricing(options.prices),
      found: (finding) => this.#found.push(finding),
      fault: (error, source) => this.#fault(error, source),
    };
  }

  /** Optional: gives one run its own profile or thresholds, at its start or later. */
  begin(runId: string, options: RunOptions): void {
    const setup = this.#setupFor(this.#health, options);
    const run = this.#run(runId);
    this.#overrides.set(run, options);
    run.use(setup);
    if (options.time !== undefined) run.advance(options.time, true);
  }

  /** Returns the findings that are new. A cause is reported once, and again if it gets worse. */
  observe(runId: string, event: Event): Finding[] {
    this.#run(runId).observe(event);
    return this.#deliver();
  }

  /** Tells one run, or all, the time in epoch milliseconds, so that silence and deadlines show without an event. */
  tick(now: number, runId?: string): Finding[] {
    for (const run of this.#chosen(runId)) run.tick(now);
    return this.#deliver();
  }

  /** The machine slept until `now`, which is no agent's silence. Deadlines still count it. */
  woke(now: number, runId?: string): void {
    for (const run of this.#chosen(runId)) run.advance(now, true);
  }

  /** Judges how the run ended, and forgets it. */
  end(runId: string): Finding[] {
    const run = this.#runs.peek(runId);
    this.forget(runId);
    run?.finish();
    return this.#deliver();
  }

  forget(runId: string): void {
    this.#runs.delete(runId);
    this.#latest = undefined;
  }

  /** Pins a constraint by id. After each compaction the host pins it again to confirm that it survived. */
  pin(runId: string, constraint: string): void {
    forgetOldest(this.#run(runId).pins.set(cleanName(constraint), true), KEPT_PINS);
  }

  /** Runs keep their history and their own overrides. If it throws, nothing has changed. */
  reload(health: HealthConfig): void {
    const shared = this.#setupFor(health, {});
    const setups = [...this.#runs.values()].map((run) => {
      const own = this.#overrides.get(run);
      return { run, setup: own ? this.#setupFor(health, own) : shared };
    });
    this.#health = health;
    this.#setup = shared;
    for (const { run, setup } of setups) run.use(setup);
  }

  /** The one that has been silent longest comes first. */
  runs(): string[] {
    return [...this.#runs.rkeys()];
  }

  /** As of the latest event or tick. `null` for a run that is not being watched. */
  status(runId: string): RunStatus | null {
    const run = this.#runs.peek(runId);
    return run ? statusOf(run) : null;
  }

  /** Whether any verdict of `status` stands, at far less cost. */
  isAlarmed(runId: string): boolean {
    const run = this.#runs.peek(runId);
    return run
      ? [run, ...run.agents.values()].some(({ detectors }) => detectors.slots.some(({ alarm }) => alarm))
      : false;
  }

  /** Resolves when the sinks and `embed` have answered what they were given so far. */
  async settled(): Promise<void> {
    await Promise.all(this.#pending);
    const rejection = this.#rejection;
    this.#rejection = undefined;
    if (rejection) throw rejection.error;
  }

  #setupFor(health: HealthConfig, own: RunOptions): Setup {
    const profile = own.profile ?? health.profile;
    const shared = resolveThresholds({ ...health, profile }, this.#options.calibration);
    const thresholds = changeThresholds(shared, own.detectors);
    const on = [
      ...DETECTORS.filter(({ name }) => thresholds[name].enabled),
      ...(this.#options.detectors ?? []),
    ];
    return {
      thresholds,
      perAgent: routingFor(on.filter(({ wholeRun }) => !wholeRun)),
      perRun: routingFor(on.filter(({ wholeRun }) => wholeRun)),
    };
  }

  #chosen(id: string | undefined): Iterable<MonitoredRun> {
    return id === undefined ? [...this.#runs.values()].reverse() : [this.#runs.peek(id) ?? []].flat();
  }

  #run(id: string): MonitoredRun {
    if (this.#latest?.id === id) return this.#latest;
    const run = this.#runs.get(id) ?? new MonitoredRun(id, this.#setup, this.#host);
    this.#runs.set(id, run);
    this.#latest = run;
    return run;
  }

  #deliver(): Finding[] {
    const found = this.#found;
    if (found.length === 0) return [];
    this.#found = [];
    for (const finding of found) for (const sink of this.#options.sinks ?? []) this.#send(sink, finding);
    return found;
  }

  #send(sink: Sink, finding: Finding): void {
    try {
      const answer = sink(finding);
      if (answer instanceof Promise) this.#track(answer, 'sink');
    } catch (error) {
      this.#fault(error, 'sink');
    }
  }

  #track(work: Promise<unknown>, source: string): void {
    const tracked = work
      .catch((error: unknown) => this.#fault(error, source))
      .catch((error: unknown) => {
        this.#rejection ??= { error };
      })
      .finally(() => this.#pending.delete(tracked));
    // Promises that never settle must not pile up.
    if (this.#pending.size < MOST_PENDING) this.#pending.add(tracked);
  }

  #fault(error: unknown, source: string): void {
    if (this.#options.throwErrors) throw error;
    try {
      this.#options.onError?.(error, source);
    } catch {
      // The listener was the last one to tell.
    }
  }
}

import type {
  Alarm,
  DetectorScope,
  HealthDetector,
  HealthStep,
  NamedGauge,
  Resources,
  StepKind,
  WatchedAgent,
  WatchedRun,
  Watcher,
} from './detector.js';

export interface Slot {
  detector: HealthDetector;
  /** Made at the first step that it reads. */
  watcher: Watcher | null;
  alarm: Alarm | null;
}

/** Which detectors read, and which forget at, one kind of step: their places in the list. */
interface Route {
  reads: number[];
  forgets: number[];
}

export interface Routing {
  detectors: readonly HealthDetector[];
  routes: ReadonlyMap<StepKind, Route>;
}

/** The run that a set of detectors belongs to. */
export interface SetOwner extends WatchedRun {
  readonly resources: Resources;
  alarm(detector: HealthDetector, alarm: Alarm): void;
  fault(error: unknown, source: string): void;
}

export function routingFor(detectors: readonly HealthDetector[]): Routing {
  const routes = new Map<StepKind, Route>();
  function route(kind: StepKind): Route {
    const found = routes.get(kind) ?? { reads: [], forgets: [] };
    routes.set(kind, found);
    return found;
  }
  for (const [index, { reads, forgetsAt = [] }] of detectors.entries()) {
    for (const kind of reads) route(kind).reads.push(index);
    for (const kind of forgetsAt) route(kind).forgets.push(index);
  }
  return { detectors, routes };
}

/** The watchers of one agent instance, or those of a whole run. */
export class DetectorSet {
  slots: Slot[];
  #routes: Routing['routes'];
  readonly #scope: DetectorScope;
  readonly #owner: SetOwner;

  constructor({ detectors, routes }: Routing, run: SetOwner, agent: WatchedAgent) {
    const { calibration, encode, network, score } = run.resources;
    this.#scope = { run, agent, calibration, encode, network, score, readings: this.#readings.bind(this) };
    this.#owner = run;
    this.#routes = routes;
    this.slots = detectors.map((detector) => ({ detector, watcher: null, alarm: null }));
  }

  /** Detectors that stay on keep what they have seen. Their verdicts are made anew at the next step. */
  replace({ detectors, routes }: Routing): void {
    const before = this.slots;
    this.#routes = routes;
    this.slots = detectors.map((detector) => ({
      detector,
      watcher: before.find((slot) => slot.detector === detector)?.watcher ?? null,
      alarm: null,
    }));
  }

  step(step: HealthStep): void {
    const route = this.#routes.get(step.kind);
    if (!route) return;
    for (const index of route.forgets) {
      const slot = this.slots[index];
      if (slot?.watcher) this.slots[index] = { detector: slot.detector, watcher: null, alarm: null };
    }
    for (const index of route.reads) {
      const slot = this.slots[index];
      if (slot) this.#ask(slot, step);
    }
  }

  lift(): void {
    for (const slot of this.slots) slot.alarm = null;
  }

  read({ detector, watcher }: Slot): NamedGauge | null {
    try {
      const gauge = watcher?.gauge?.();
      return gauge ? { detector: detector.name, ...gauge } : null;
    } catch (error) {
      this.#owner.fault(error, detector.name);
      return null;
    }
  }

  #readings(): NamedGauge[] {
    return this.slots.flatMap((slot) => this.read(slot) ?? []);
  }

  #ask(slot: Slot, step: HealthStep): void {
    let alarm: Alarm | null | undefined;
    try {
      slot.watcher ??= slot.detector.watch(this.#scope);
      alarm = slot.watcher.step(step);
    } catch (error) {
      this.#owner.fault(error, slot.detector.name);
    }
    if (alarm === undefined) return;
    if (alarm instanceof Promise) {
      // Left alone, its rejection would end the host's process.
      alarm.catch(() => {});
      this.#owner.fault(
        new TypeError('a detector must answer at once, not with a promise'),
        slot.detector.name,
      );
      return;
    }
    slot.alarm = alarm;
    if (alarm) this.#owner.alarm(slot.detector, alarm);
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { type Ceiling, type WrapUp, wrapUpMessage } from '../../quota/wrap-up.js';
import { HealthMonitor, type HealthMonitorOptions, MOST_RUNS } from '../../src/health/monitor.js';
import type { Event } from '../../src/trace/events.js';
import { type Finding, isAtLeast } from '../../src/trace/finding.js';
import { looserMode } from '../../src/trace/modes.js';
import type { Sought } from '../../src/trace/patterns.js';
import type { RunInfo } from '../../src/trace/run.js';
import type { Outlet } from '../sinks/outlet.js';
import { CONTINUE, type Directive, type Enforce } from './enforcement.js';
import { PipelineRun, type RunCheckFactory } from './pipeline-run.js';
import type { WrapUps } from './wrap-ups.js';

export interface PipelineOptions {
  monitor?: HealthMonitorOptions;
  /** The policy and the baseline. */
  checks?: readonly RunCheckFactory[];
  sought?: Sought;
  outlets?: readonly Outlet[];
  enforce?: Enforce;
  wrapUps?: WrapUps;
  /** Epoch milliseconds. */
  now?: () => number;
}

export type Advice = Omit<Directive, 'action'> & { action: Directive['action'] | 'wrap_up' };

/** After this many events, the checks of all busy runs let go of theirs. */
const SWEEP_EVERY = 100_000;
const WORTH_SWEEPING = 64;
const FLUSH_MS = 5000;

/** Events in; health, policy and baseline findings out, once each, to the sinks and to enforcement. */
export class Pipeline {
  /** For a run's status and its own thresholds. Events go through `observe`. */
  readonly health: HealthMonitor;
  readonly outlets: readonly Outlet[];
  /** What the policy needs of whoever writes the events. */
  readonly sought: Sought | undefined;
  readonly now: () => number;
  readonly wrapUps: WrapUps | undefined;
  /** Limits that the caller sets for several runs together. A run is told to wrap up when one is near. */
  sharedCeilings: (runId: string) => readonly Ceiling[] = () => [];
  /** Chooses the findings that are reported now. `byClock` says that no event raised them. */
  screen: (findings: Finding[], byClock: boolean) => Finding[] = (findings) => findings;
  /** Is told when a run is paused or resumed here. */
  onDirective: (runId: string, directive: Directive) => void = () => {};
  readonly #options: PipelineOptions;
  readonly #runs = new Map<string, PipelineRun>();
  readonly #listeners: ((finding: Finding) => void)[] = [];
  #sinceSweep = 0;

  constructor(options: PipelineOptions = {}) {
    this.#options = options;
    this.health = new HealthMonitor(options.monitor);
    this.outlets = options.outlets ?? [];
    this.sought = options.sought;
    this.wrapUps = options.wrapUps;
    this.now = options.now ?? Date.now;
  }

  onFinding(listener: (finding: Finding) => void): void {
    this.#listeners.push(listener);
  }

  /**
   * What findings and the methods here call a run. A run is known by its client and id, so where another client's
   * run has the id already, this one is `CLIENT:ID`.
   */
  nameOf({ client, id }: Pick<RunInfo, 'client' | 'id'>): string {
    const holder = this.#runs.get(id)?.info.client;
    if (holder === client) return id;
    const qualified = `${client}:${id}`;
    return holder !== undefined || this.#runs.get(qualified)?.info.client === client ? qualified : id;
  }

  /** Takes a run's next events, and returns the findings that are new. */
  observe(info: RunInfo, events: readonly Event[], now = this.now()): Finding[] {
    const findings = this.catchUp(info, events, true, now);
    return this.report(findings.concat(this.wrapUps?.heard(this.nameOf(info), events, now) ?? []));
  }

  /**
   * Takes old events only to learn where their run stands, and reports nothing. If they were never reported, a rule
   * that they break is reported when it is broken again.
   */
  catchUp(given: RunInfo, events: readonly Event[], wasReported = true, now = this.now()): Finding[] {
    const id = this.nameOf(given);
    const info = id === given.id ? given : { ...given, id };
    const run = this.#run(info);
    const prepared = run.prepare(events, now);
    const findings = prepared.flatMap((event) => this.health.observe(info.id, event));
    this.wrapUps?.observe(info, prepared);
    this.#sweep(prepared.length);
    return findings.concat(run.check(prepared, wasReported));
  }

  /** Lets silence and deadlines show without an event. */
  tick(): Finding[] {
    const now = this.now();
    const findings = this.health.runs().flatMap((id) => this.health.tick(this.#timeOf(id, now), id));
    const alerts = this.wrapUps?.live(now).flatMap((id) => this.#checkLimits(id).alerts) ?? [];
    return this.report(this.screen(findings.concat(alerts), true));
  }

  /** The machine slept until now, which is no agent's silence. */
  woke(): void {
    const now = this.now();
    for (const id of this.health.runs()) this.health.woke(this.#timeOf(id, now), id);
  }

  /** Judges how the run ended, and forgets it. */
  end(runId: string): Finding[] {
    const run = this.#runs.get(runId);
    this.#runs.delete(runId);
    return this.report([
      ...this.health.end(runId),
      ...(run?.finish() ?? []),
      ...(this.wrapUps?.end(runId) ?? []),
    ]);
  }

  /** Forgets a run without a verdict. */
  forget(runId: string): void {
    this.#runs.delete(runId);
    this.health.forget(runId);
    this.wrapUps?.forget(runId);
  }

  /** For an end that no event shows, such as a process's death: writes the note, and alerts. `reason` holds no content. */
  abnormalEnd(runId: string, reason: string): Finding[] {
    return this.report(this.wrapUps?.abnormalEnd(runId, reason) ?? []);
  }

  /** Why the run should wrap up, if it should. When that is news, its note is written and an alert sent. */
  wrapUp(runId: string): WrapUp | null {
    const { wrapUp, alerts } = this.#checkLimits(runId);
    this.report(alerts);
    return wrapUp;
  }

  /** The first of the run's most severe findings. */
  worst(runId: string): Finding | null {
    return this.#runs.get(runId)?.worst ?? null;
  }

  /** As it stands. After `await decided(runId)` it answers every finding so far. */
  directive(runId: string): Directive {
    return this.#runs.get(runId)?.directive ?? CONTINUE;
  }

  /** The directive, or where that lets the run go on and a limit is near, `wrap_up`. */
  advice(runId: string): Advice {
    const directive = this.directive(runId);
    const wrapUp = directive.action === 'continue' ? this.wrapUp(runId) : null;
    return wrapUp ? { action: 'wrap_up', reason: wrapUpMessage(wrapUp), finding: null } : directive;
  }

  async decided(runId: string): Promise<void> {
    await this.#runs.get(runId)?.deciding;
  }

  /** Lifts a pause. */
  resume(runId: string): void {
    if (this.directive(runId).action !== 'continue') this.onDirective(runId, CONTINUE);
    this.direct(runId, CONTINUE);
  }

  /** For a directive that was given elsewhere. */
  direct(runId: string, directive: Directive): void {
    const run = this.#runs.get(runId);
    if (run) run.directive = directive;
  }

  paused(): string[] {
    return [...this.#runs].filter(([, { directive }]) => directive.action === 'pause').map(([id]) => id);
  }

  /** Waits, for a few seconds at most, until the sinks have delivered what they hold. */
  async flush(): Promise<void> {
    const decisions = [...this.#runs.values()].map(({ deciding }) => deciding);
    const patience = new AbortController();
    const answered = Promise.race([
      this.health.settled(),
      sleep(FLUSH_MS, null, { signal: patience.signal }),
    ]);
    const delivered = this.outlets.map((outlet) => outlet.flush(FLUSH_MS));
    await Promise.all([
      answered.finally(() => patience.abort()),
      ...decisions,
      ...delivered,
      this.wrapUps?.written(),
    ]);
  }

  /** Sends findings on, whether they are the pipeline's own or its host's. */
  report(raised: Finding[]): Finding[] {
    const findings = this.screen(raised, false);
    for (const finding of findings) {
      for (const outlet of this.outlets) outlet.send(finding, this.now());
      for (const listener of this.#listeners) listener(finding);
      const run = this.#runs.get(finding.runs[0] ?? '');
      if (!run) continue;
      if (!run.worst || !isAtLeast(run.worst.severity, finding.severity)) run.worst = finding;
      this.#enforce(run, finding);
    }
    return findings;
  }

  #checkLimits(runId: string): ReturnType<WrapUps['check']> {
    const ceilings = [...(this.health.status(runId)?.detectors ?? []), ...this.sharedCeilings(runId)];
    return this.wrapUps?.check(runId, ceilings, this.now()) ?? { wrapUp: null, alerts: [] };
  }

  #timeOf(runId: string, now: number): number {
    return now + (this.#runs.get(runId)?.skew ?? 0);
  }

  /** Kept in order of last use, so that the one forgotten is the one longest silent. */
  #run(info: RunInfo): PipelineRun {
    const run = this.#runs.get(info.id) ?? new PipelineRun(info, this.#options.checks ?? []);
    // Each file of a run has its own account of it.
    run.info.permissionMode = looserMode(run.info.permissionMode, info.permissionMode);
    // Step events lack tokens and times only until one has them, which another parser may have read.
    if (info.format === 'steps' && info !== run.info)
      run.info.missing = run.info.missing.filter((aspect) => info.missing.includes(aspect));
    this.#runs.delete(info.id);
    this.#runs.set(info.id, run);
    if (this.#runs.size > (this.#options.monitor?.maxRuns ?? MOST_RUNS)) {
      const [oldest = ''] = this.#runs.keys();
      this.forget(oldest);
    }
    return run;
  }

  #sweep(events: number): void {
    this.#sinceSweep += events;
    if (this.#sinceSweep < SWEEP_EVERY) return;
    this.#sinceSweep = 0;
    for (const run of this.#runs.values()) if (run.held >= WORTH_SWEEPING) run.compact();
  }

  /** A pause holds until it is lifted: a later `continue` answers another finding. */
  #enforce(run: PipelineRun, finding: Finding): void {
    const decision = run.directive.action === 'continue' && this.#options.enforce?.(finding);
    if (!decision) return;
    const apply = (directive: Directive): void => {
      if (run.directive.action !== 'continue' || directive.action === 'continue') return;
      run.directive = directive;
      if (this.#runs.get(run.info.id) === run) this.onDirective(run.info.id, directive);
    };
    if (decision instanceof Promise)
      run.deciding = Promise.all([run.deciding, decision.then(apply)]).then(() => {});
    else apply(decision);
  }
}

const TICK_MS = 1000;
/** A tick that comes this late shows that the machine, or this process, was suspended. */
const ASLEEP_MS = 30_000;

/** Ticks every second, keeping neither the process nor the pipeline alive. Returns the function that stops it. */
export function startClock(pipeline: Pipeline): () => void {
  const held = new WeakRef(pipeline);
  let last = pipeline.now();
  const timer = setInterval(() => {
    const ticking = held.deref();
    if (!ticking) return clearInterval(timer);
    if (ticking.now() - last > ASLEEP_MS) ticking.woke();
    last = ticking.now();
    ticking.tick();
  }, TICK_MS).unref();
  return () => clearInterval(timer);
}

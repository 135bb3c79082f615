import type {
  CompactionEvent,
  EndEvent,
  LinkEvent,
  Outcome,
  PromptEvent,
  ResponseEvent,
  ReturnEvent,
  StartEvent,
} from '../trace/events.js';
import type { Evidence, Severity } from '../trace/finding.js';
import type { TrackedAgent, TrackedCall } from '../trace/tracker.js';
import type { Calibration } from './calibration.js';
import type { Encoder } from './encoder.js';
import type { Network } from './learned/network.js';
import type { ThresholdTable, ValuesOf } from './thresholds.js';
import type { ToolTraits } from './tools.js';

/** A call is made. */
export interface CallStep extends TrackedCall {
  kind: 'call';
  traits: ToolTraits;
  /** Equal for equal tool and arguments. `null` when the arguments are unknown. */
  key: number | null;
}

/** A call and its result are both known, whichever came first. */
export interface ResultStep {
  kind: 'result';
  call: CallStep;
  outcome: Outcome;
  time: number | null;
  latencyMs: number | null;
  /** Equal for an equal call with an equal outcome and result. `null` when the arguments are unknown. */
  pair: number | null;
  /** The result's digest is known, so an equal `pair` means that nothing changed. */
  comparable: boolean;
  /** The agent has had this result for this call before, since it was last prompted or compacted. */
  seen: boolean;
}

/** The model answers. */
export interface TurnStep {
  kind: 'turn';
  event: ResponseEvent;
  /** The agent's latest turn again, with larger counts. */
  revised: boolean;
  /** What this adds to the tokens that a budget counts. */
  added: number;
}

/** `clock` comes before each timed event and at each tick, `usage` after tokens are spent, `finish` last. */
export type HealthStep =
  | CallStep
  | ResultStep
  | TurnStep
  | PromptEvent
  | StartEvent
  | LinkEvent
  | ReturnEvent
  | CompactionEvent
  | EndEvent
  | { kind: 'clock'; now: number; prompted: boolean }
  | { kind: 'usage' }
  | { kind: 'finish' };

export type StepKind = HealthStep['kind'];

export interface Alarm {
  severity: Severity;
  /** Continues a sentence that begins with the agent's name. */
  message: string;
  hint: string;
  tool?: string;
  /** Tells apart causes that share a detector, a role and a tool. */
  cause?: string;
  details?: Evidence['details'];
}

/** How near a detector is to its threshold. */
export interface Gauge {
  value: number;
  limit: number;
  unit: string;
}

export interface NamedGauge extends Gauge {
  detector: string;
}

/** Its `calls` are those that have no result yet. */
export type WatchedAgent = Readonly<TrackedAgent<CallStep>>;

export interface WatchedRun {
  /** By detector. */
  readonly thresholds: Readonly<Record<string, object>>;
  readonly startedAt: number | null;
  /** When the run last showed life. */
  readonly lastAt: number | null;
  readonly tokens: number | null;
  /** Of the responses whose model has a price, or a predecessor with one. */
  readonly cost: number | null;
  /** The agent of the latest event. */
  readonly current: WatchedAgent;
  readonly agents: ReadonlyMap<string, WatchedAgent>;
  /** Constraints that the host pinned, and whether each was confirmed since the last compaction. */
  readonly pins: ReadonlyMap<string, boolean>;
}

/** What every run of a monitor shares. */
export interface Resources {
  calibration: Calibration;
  encode: Encoder;
  /** Fitted on the baseline's healthy runs when it is first asked for. */
  network(): Network;
  score: ((readings: NamedGauge[]) => number) | undefined;
}

export interface DetectorScope extends Resources {
  run: WatchedRun;
  /** For a detector that watches a whole run, read `run.current` instead. */
  agent: WatchedAgent;
  /** The gauges of this agent's other detectors. */
  readings(): NamedGauge[];
}

export interface Watcher<Read extends HealthStep = HealthStep> {
  /** An alarm stands until `null` lifts it. `undefined` leaves things as they are. */
  step(step: Read): Alarm | null | undefined;
  gauge?(): Gauge | null;
}

export interface HealthDetector<Read extends HealthStep = HealthStep> {
  /** The `rule` of its findings. */
  name: string;
  reads: readonly Read['kind'][];
  /** One watcher sees the steps of all agents. Otherwise each agent instance has its own. */
  wholeRun?: boolean;
  /** Steps at which the watcher is replaced by a new one. */
  forgetsAt?: readonly StepKind[];
  watch(scope: DetectorScope): Watcher<Read>;
}

/** A warning at the threshold, and critical at twice the threshold. */
export function severityAt(value: number, limit: number): Severity {
  return value >= 2 * limit ? 'critical' : 'warning';
}

/** What a trace must record for a detector to say anything. */
export type Need = 'arguments' | 'results' | 'outcomes' | 'tokens' | 'times' | 'latency';

/** The diagnoses that a detector's findings can speak for. */
export type PatternName =
  'early_explosion' | 'retry_storm' | 'context_spiral' | 'drift' | 'budget_exhausted' | 'stall';

/** A `fact` is counted in the trace as it stands. A `heuristic` infers that something went wrong, and can err. */
export type Basis = 'fact' | 'heuristic';

/** What the configuration, the reports, the watchdog and docs/health.md take from a built-in detector. */
export interface DetectorFacts<Name extends string = string, Table extends ThresholdTable = ThresholdTable> {
  name: Name;
  /** By default. Only what stays quiet on real healthy runs is on. */
  enabled: boolean;
  thresholds: Table;
  /** What its finding means, in a few words, for `store stats`. */
  summary: string;
  /** When it warns, for the docs. `{key}` stands for a threshold and its default. Left out if it never does. */
  warns?: string;
  /** Likewise, when it is critical. */
  critical?: string;
  basis: Basis;
  patterns: readonly [PatternName, ...PatternName[]];
  needs: readonly Need[];
  /** The harm is done, so the watchdog waits for no further step of the agent to confirm a critical verdict. */
  irreversible?: boolean;
}

type StepOf<Kind extends StepKind> = Extract<HealthStep, { kind: Kind }>;

interface Definition<Name extends string, Table extends ThresholdTable, Kind extends StepKind>
  extends DetectorFacts<Name, Table>,
    Pick<HealthDetector, 'wholeRun' | 'forgetsAt'> {
  reads: readonly Kind[];
  /** Thresholds can be reloaded during a run, so call `thresholds` at each step. */
  watch(scope: DetectorScope, thresholds: () => ValuesOf<Table>): Watcher<StepOf<Kind>>;
}

export function defineDetector<Name extends string, Table extends ThresholdTable, Kind extends StepKind>(
  definition: Definition<Name, Table, Kind>,
): DetectorFacts<Name, Table> & HealthDetector {
  const { name, watch } = definition;
  return {
    ...definition,
    // A run's thresholds are made from these same tables.
    watch: (scope) => watch(scope, () => scope.run.thresholds[name] as ValuesOf<Table>),
  };
}

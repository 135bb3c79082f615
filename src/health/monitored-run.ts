import { nodeId } from '../graph/nodes.js';
import { forgetOldest, slide } from '../trace/collections.js';
import {
  type CallEvent,
  type Event,
  MAIN_ROLE,
  OUTCOMES,
  type ResponseEvent,
  type ResultEvent,
  USER,
} from '../trace/events.js';
import { type Finding, findingId, isAtLeast, locationOf, type Severity } from '../trace/finding.js';
import { blankAgent, RunTracker, type TrackedAgent } from '../trace/tracker.js';
import { latencyOf } from './calibration.js';
import type { Alarm, CallStep, HealthDetector, HealthStep, Resources } from './detector.js';
import { DetectorSet, type Routing, type SetOwner } from './detector-set.js';
import { isDetectorName, type Thresholds } from './detectors.js';
import type { CostOf } from './prices.js';
import { Spending, unpricedHint, unpricedSpending } from './spending.js';
import type { DetectorAction } from './thresholds.js';
import { fingerprint, traitsOf } from './tools.js';

const MOST_ADDRESSED = 32;
const KEPT_RESULTS = 256;
const KEPT_CAUSES = 256;

interface MonitoredAgent extends TrackedAgent<CallStep> {
  /** The id of its latest model response. */
  turn: string | null;
  /** Roles that it has delegated, handed off or written to. */
  readonly addressed: string[];
  /** The `pair` of each result that it has had, the most recent last. */
  readonly pairs: Set<number>;
  readonly detectors: DetectorSet;
}

/** Thresholds, and the detectors that they leave on. */
export interface Setup {
  thresholds: Thresholds;
  perAgent: Routing;
  perRun: Routing;
}

export interface RunHost {
  resources: Resources;
  costOf: CostOf;
  found(finding: Finding): void;
  fault(error: unknown, source: string): void;
}

/** Turns one run's events, in whatever state they arrive, into steps for its detectors. */
export class MonitoredRun implements SetOwner {
  readonly id: string;
  readonly agents: ReadonlyMap<string, MonitoredAgent>;
  readonly pins = new Map<string, boolean>();
  readonly spending: Spending;
  readonly detectors: DetectorSet;
  thresholds: Thresholds;
  current: MonitoredAgent;
  startedAt: number | null = null;
  lastAt: number | null = null;
  /** The latest time known, from an event or a tick. */
  now: number | null = null;
  calls = 0;
  #setup: Setup;
  #at: Event | null = null;
  readonly #host: RunHost;
  readonly #tracker: RunTracker<MonitoredAgent, CallStep>;
  readonly #reported = new Map<string, Severity>();

  constructor(id: string, setup: Setup, host: RunHost) {
    this.id = id;
    this.#setup = setup;
    this.#host = host;
    this.thresholds = setup.thresholds;
    this.#tracker = new RunTracker<MonitoredAgent, CallStep>({
      bounded: true,
      newAgent: (agent) => this.#newAgent(agent),
      newCall: (event) => this.#newCall(event),
    });
    this.agents = this.#tracker.agents;
    this.spending = new Spending(host.costOf, this.#tracker);
    // Stands in until an event names an agent: a run can miss its deadline without a single event.
    this.current = this.#newAgent(blankAgent(MAIN_ROLE));
    this.detectors = new DetectorSet(setup.perRun, this, this.current);
  }

  get resources(): Resources {
    return this.#host.resources;
  }

  get tokens(): number | null {
    return this.#tracker.tokens;
  }

  get cost(): number | null {
    return this.#tracker.cost;
  }

  use(setup: Setup): void {
    this.#setup = setup;
    this.thresholds = setup.thresholds;
    this.detectors.replace(setup.perRun);
    for (const agent of this.agents.values()) agent.detectors.replace(setup.perAgent);
    // A budget is judged when tokens are spent, which may not happen again.
    if (this.tokens !== null) this.#judgeSpending();
  }

  observe(event: Event): void {
    const { kind, time, agent: id } = event;
    if (kind === 'start' && id !== USER) this.#tracker.agentOf(event);
    if (event.copied || kind === 'quota') return;
    if (time !== null) this.advance(time, kind === 'prompt' || id === USER);
    if (id === USER) return;
    const agent = this.#tracker.agentOf(event);
    if (agent.type !== 'helper') {
      this.current = agent;
      this.#at = event;
    }
    if (kind === 'response') this.#responded(agent, event);
    else if (agent.type === 'helper') return;
    else if (kind === 'call' || kind === 'result') this.#track(event);
    else this.#noted(event);
  }

  /** The run shows life at this time. */
  advance(time: number, prompted: boolean): void {
    this.startedAt ??= time;
    this.tick(time, prompted);
    this.lastAt = Math.max(time, this.lastAt ?? time);
  }

  tick(time: number, prompted = false): void {
    this.now = Math.max(time, this.now ?? time);
    this.detectors.step({ kind: 'clock', now: this.now, prompted });
  }

  finish(): void {
    const agents = [...this.agents.values()].filter(({ type }) => type !== 'helper');
    for (const agent of agents) {
      this.current = agent;
      agent.detectors.step({ kind: 'finish' });
    }
    // How a run ended is its top agent's doing, even if a sub-agent had the last word.
    this.current = agents.findLast(({ parentId }) => parentId === null) ?? this.current;
    this.detectors.step({ kind: 'finish' });
  }

  actionOf({ name }: Pick<HealthDetector, 'name'>): DetectorAction {
    return isDetectorName(name) ? this.thresholds[name].action : 'alert';
  }

  /** Each cause is reported once, and again if it gets worse. */
  alarm(detector: Pick<HealthDetector, 'name' | 'wholeRun'>, alarm: Alarm): void {
    const cause = `${detector.name}\0${detector.wholeRun ? '' : this.current.id}\0${alarm.tool}\0${alarm.cause}`;
    const reported = this.#reported.get(cause);
    if (reported && isAtLeast(reported, alarm.severity)) return;
    forgetOldest(this.#reported.set(cause, alarm.severity), KEPT_CAUSES);
    this.#host.found(this.#findingOf(detector, alarm));
  }

  fault(error: unknown, source: string): void {
    this.#host.fault(error, source);
  }

  /** A missing price is no fault of the agent's, so it is reported without an alarm that stands or could kill. */
  #judgeSpending(): void {
    this.detectors.step({ kind: 'usage' });
    const { enabled, cost } = this.thresholds.budget;
    if (!enabled || cost === null) return;
    for (const model of this.spending.unpriced) {
      this.alarm(
        { name: 'unpriced_model', wholeRun: true },
        {
          severity: 'warning',
          message: unpricedSpending(model, cost),
          hint: unpricedHint(model),
          cause: model ?? '',
          details: { model },
        },
      );
    }
  }

  #findingOf(detector: Pick<HealthDetector, 'name'>, alarm: Alarm): Finding {
    const agent = this.current;
    const dependents = dependentsOf(agent, this.agents);
    const others = dependents.filter((node) => node !== USER);
    const affected = others.length > 0 ? ` This affects ${others.join(', ')}.` : '';
    return {
      id: findingId(detector.name, agent.role, alarm.tool ?? '', alarm.cause ?? ''),
      rule: detector.name,
      severity: alarm.severity,
      message: `${nodeOf(agent)} ${alarm.message}.${affected}`,
      runs: [this.id],
      evidence: {
        nodes: alarm.tool === undefined ? [nodeOf(agent)] : [nodeOf(agent), `tool:${alarm.tool}`],
        locations: this.#at ? [locationOf(this.#at)] : [],
        details: {
          ...alarm.details,
          instance: agent.id,
          dependents,
          action: this.actionOf(detector),
          time: this.now,
        },
      },
      hint: alarm.hint,
    };
  }

  #newAgent(agent: TrackedAgent<CallStep>): MonitoredAgent {
    const detectors = new DetectorSet(this.#setup.perAgent, this, agent);
    return Object.assign(agent, { turn: null, addressed: [], pairs: new Set<number>(), detectors });
  }

  #newCall(event: CallEvent): CallStep {
    const traits = traitsOf(event);
    const args = (this.thresholds.loop.foldIds ? event.argsFolded : null) ?? event.args;
    const key = args === null ? null : fingerprint(args, traits.fingerprint);
    return { kind: 'call', event, result: null, outcome: 'unknown', traits, key };
  }

  #responded(agent: MonitoredAgent, event: ResponseEvent): void {
    const { repeated: revised, added } = this.spending.add(event);
    if (event.tokens) this.#judgeSpending();
    if (event.bulk || agent.type === 'helper' || (revised && (added === 0 || agent.turn !== event.id)))
      return;
    agent.turn = event.id;
    this.#step({ kind: 'turn', event, revised, added });
  }

  #track(event: CallEvent | ResultEvent): void {
    const call = this.#tracker.add(event);
    if (call && event.kind === 'call') {
      this.calls++;
      this.#step(call);
    }
    if (call?.result) this.#answered(call, call.result);
  }

  #answered(call: CallStep, result: ResultEvent): void {
    const { outcome, time } = result;
    const { pairs } = this.current;
    const digest = (this.thresholds.loop.foldIds ? result.digestFolded : null) ?? result.digest;
    const pair =
      call.key === null ? null : fingerprint(digest ?? '', call.key + OUTCOMES.indexOf(outcome) * 0x10001);
    const comparable = pair !== null && digest !== null;
    const seen = comparable && pairs.delete(pair);
    if (comparable) forgetOldest(pairs.add(pair), KEPT_RESULTS);
    if (call.event.link && !result.background) this.#heardBack();
    const latencyMs = latencyOf(call.event, result);
    this.#step({ kind: 'result', call, outcome, time, latencyMs, pair, comparable, seen });
  }

  /**
   * A child that has reported back is in no trouble now. Live input may not say which child it was, so the alarms of
   * all are lifted. Those still in trouble raise theirs again at their next step.
   */
  #heardBack(): void {
    for (const agent of this.agents.values()) if (agent.parentId === this.current.id) agent.detectors.lift();
  }

  #noted(event: Extract<HealthStep, Event>): void {
    const agent = this.current;
    if (event.kind === 'return') this.#heardBack();
    // A new request or a compacted context is good reason to look at the same things again.
    if (event.kind === 'prompt' || event.kind === 'compaction') agent.pairs.clear();
    if (event.kind === 'compaction' && agent.parentId === null)
      for (const pin of this.pins.keys()) this.pins.set(pin, false);
    if (event.kind === 'link' && event.role && event.to !== USER && !agent.addressed.includes(event.role))
      slide(agent.addressed, event.role, MOST_ADDRESSED);
    if (event.kind === 'end' || (event.kind === 'link' && event.link === 'handoff')) agent.detectors.lift();
    this.#step(event);
  }

  #step(step: HealthStep): void {
    this.current.detectors.step(step);
    this.detectors.step(step);
  }
}

function nodeOf({ type, role }: MonitoredAgent): string {
  return nodeId(type === 'step' ? 'step' : 'agent', role);
}

/** Those that wait for its answer, up to the user, and those that work from what it passed on. */
function dependentsOf(agent: MonitoredAgent, agents: ReadonlyMap<string, MonitoredAgent>): string[] {
  const line = new Set([agent]);
  for (const member of line) line.add(agents.get(member.parentId ?? '') ?? member);
  const addressed = agent.addressed.map((role) => nodeId('agent', role));
  return [...new Set([...[...line].map(nodeOf), ...addressed, USER])].slice(1);
}

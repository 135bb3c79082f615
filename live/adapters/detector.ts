/** A caller's own detector. These types are the part of the monitor's steps that stays the same in every release. */

import type { Alarm, Gauge, HealthDetector, HealthStep } from '../../src/health/detector.js';
import type { LinkKind, Outcome, Tokens } from '../../src/trace/events.js';

interface Moment {
  /** The agent instance. */
  agent: string;
  /** Epoch milliseconds. */
  time: number | null;
}

interface Steps {
  /** `args` is a digest, equal for equal arguments. */
  call: { kind: 'call'; event: Moment & { tool: string; server: string | null; args: string | null } };
  /** `seen`: the agent has had this result for this call before. */
  result: { kind: 'result'; call: Steps['call']; outcome: Outcome; latencyMs: number | null; seen: boolean };
  /** `added` is what it adds to the tokens that a budget counts. A `revised` turn is the last one, with larger counts. */
  turn: {
    kind: 'turn';
    event: Moment & { model: string | null; tokens: Tokens | null; failed: boolean };
    added: number;
    revised: boolean;
  };
  prompt: Moment & { kind: 'prompt' };
  link: Moment & { kind: 'link'; link: LinkKind; role: string | null };
  compaction: Moment & { kind: 'compaction' };
  end: Moment & { kind: 'end'; outcome: Outcome };
  /** Before each event, and every second. It needs `wholeRun`. */
  clock: { kind: 'clock'; now: number };
}

export const STEP_KINDS = [
  'call',
  'result',
  'turn',
  'prompt',
  'link',
  'compaction',
  'end',
  'clock',
] as const satisfies (keyof Steps)[];

export interface Detector<Kind extends keyof Steps = keyof Steps> {
  /** The `rule` of its findings. */
  name: string;
  reads: readonly Kind[];
  /** One watcher sees the steps of all agents. Otherwise each agent instance has its own. */
  wholeRun?: boolean;
  watch(scope: { agent: { readonly id: string; readonly role: string } }): {
    /** An alarm stands until `null` lifts it. `undefined` leaves things as they are. */
    step(step: Steps[Kind]): Alarm | null | undefined;
    /** How near it is to its threshold, for `status` and `ensemble`. */
    gauge?(): Gauge | null;
  };
}

/** It compiles only while the monitor's steps hold all that `Steps` promises. */
export function asHealthDetector(
  detector: Detector,
): HealthDetector<Extract<HealthStep, { kind: keyof Steps }>> {
  return detector;
}

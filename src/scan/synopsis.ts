/** All that a survey needs of one run, as plain data. It depends on no other run, so it can be kept between scans. */

import { graphOf } from '../graph/graph.js';
import { type Outline, outlineOf } from '../graph/outline.js';
import { tookPlace } from '../graph/reach.js';
import { measureStructure, rounded } from '../graph/structure.js';
import { type RunView, spawnsOf, tokensOf } from '../graph/view.js';
import type { Outcome } from '../trace/events.js';
import { cleanName } from '../trace/names.js';
import { projectName, timeSpan } from '../trace/run.js';
import { type RunGraph, runGraphOf, type Tallies, tally } from './analysis.js';
import { type EffectCall, effectCallsOf } from './effect-calls.js';
import { exposureOf, type RunExposure } from './exposed-calls.js';
import { type FlowCall, flowCallsOf } from './flow-calls.js';
import type { Counts, RunSummary } from './result.js';

export interface Synopsis extends RunGraph {
  summary: RunSummary;
  exposure: RunExposure;
  effectCalls: EffectCall[];
  flowCalls: FlowCall[];
  /** Uses of the programs whose network use is not checked. */
  uncheckedPrograms: Tallies;
  /** The depth of its deepest instance, which may be a client's helper. */
  deepest: number;
  /** The top agent whose last word is a failed end. */
  failedAt: string | null;
}

export function synopsisOf(view: RunView): Synopsis {
  const graph = runGraphOf(view);
  const programs = view.actions.filter(tookPlace).flatMap(({ event }) => event.shell?.unchecked ?? []);
  return {
    ...graph,
    summary: summariseRun(view, graph.outline),
    exposure: exposureOf(view),
    effectCalls: effectCallsOf(view),
    flowCalls: flowCallsOf(view),
    uncheckedPrograms: [...tally(programs.map((program) => [program, 1]))],
    deepest: [...view.instances.values()].reduce((most, { depth }) => Math.max(most, depth), 0),
    failedAt: failedAt(view),
  };
}

export function countsOf(view: RunView): Counts {
  const outcomes: Record<Outcome, number> = { ok: 0, failed: 0, refused: 0, cancelled: 0, unknown: 0 };
  for (const { outcome } of view.actions) outcomes[outcome]++;
  return { calls: view.actions.length, outcomes, tokens: { ...tokensOf(view) } };
}

export function summariseRun(view: RunView, outline: Outline = outlineOf(view)): RunSummary {
  const { id, format, client, permissionMode, unprompted, missing } = view.run;
  const { start, end } = timeSpan(view.events);
  const spawns = spawnsOf(view);
  const project = projectName(view.run.project);
  return {
    id,
    format,
    client,
    project: project && cleanName(project),
    start: start === null ? null : new Date(start).toISOString(),
    end: end === null ? null : new Date(end).toISOString(),
    permissionMode,
    unprompted,
    ...countsOf(view),
    subAgents: spawns.length,
    depth: spawns.reduce((deepest, { sender }) => Math.max(deepest, sender.depth + 1), 0),
    fragilityIndex: rounded(measureStructure(graphOf([outline])).fragilityIndex),
    missing,
  };
}

export function failedAt({ events, instances }: RunView): string | null {
  const topNode = (agent: string): string | null =>
    instances.get(agent)?.parent ? null : (instances.get(agent)?.node ?? null);
  const last = events.findLast(({ kind, agent, copied }) => kind !== 'quota' && !copied && topNode(agent));
  return last?.kind === 'end' && last.outcome === 'failed' ? topNode(last.agent) : null;
}

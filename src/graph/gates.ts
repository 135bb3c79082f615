/** What has to finish before a role writes, executes or sends. */

import { type Event, USER } from '../trace/events.js';
import type { Capability } from './capabilities.js';
import { nodeName } from './nodes.js';
import { can, tookPlace } from './reach.js';
import type { Instance, RunView } from './view.js';

export const GATED: readonly Capability[] = ['write', 'execute', 'send'];

/**
 * Takes a run's events in order, and says of each whether it finishes a possible gate. That is a step, or an agent
 * reached by hand-off, and it has finished once it ends well or hands the work on.
 */
export function watchGates(view: RunView): (event: Event, instance: Instance) => boolean {
  const handedTo = new Set<Instance>();
  return (event, instance) => {
    const handsOff = event.kind === 'link' && event.link === 'handoff';
    const finishes = handsOff || (event.kind === 'end' && ['ok', 'unknown'].includes(event.outcome));
    const isGate = instance.type === 'step' || (handedTo.has(instance) && !instance.parent);
    const receiver = handsOff ? view.instances.get(event.to ?? '') : undefined;
    if (receiver) handedTo.add(receiver);
    return finishes && isGate;
  };
}

/**
 * A person's answer is a gate apart from the node that waited for it, so that one cannot stand in for the other. It is
 * named like a node, and is none.
 */
export function humanGateOf(event: Event, node: string): string | null {
  return event.kind === 'return' && event.from === USER ? `gate:human input at ${nodeName(node)}` : null;
}

export function isHumanGate(gate: string): boolean {
  return gate.startsWith('gate:');
}

/** The gates that had finished before a node's first gated call in a run, and before its last. */
export interface GatesPassed {
  node: string;
  first: string[];
  last: string[];
}

/** Keeps a long chain of steps from costing the square of its length. The latest to finish are kept. */
const MOST_GATES = 32;

export function passagesOf(view: RunView): GatesPassed[] {
  if (view.run.missing.includes('delegation')) return [];
  const finishesGate = watchGates(view);
  const [finished, known]: [string[], Set<string>] = [[], new Set()];
  const counts = new Map<string, { first: number; last: number }>();
  for (const event of view.events) {
    const instance = view.instances.get(event.agent);
    if (!instance?.node) continue;
    const { node } = instance;
    if (finishesGate(event, instance) && known.size < known.add(node).size) finished.push(node);
    const action = event.kind === 'call' && !event.copied ? view.actionOf(event) : undefined;
    if (action && tookPlace(action) && can(action, ...GATED))
      counts.set(node, { first: counts.get(node)?.first ?? finished.length, last: finished.length });
  }
  return [...counts].map(([node, { first, last }]) => {
    const before = (count: number): string[] =>
      finished.slice(Math.max(0, count - MOST_GATES), count).filter((gate) => gate !== node);
    return { node, first: before(first), last: before(last) };
  });
}

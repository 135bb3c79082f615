/** What a run adds to a graph. Plain data, and far smaller than the run, because calls that are alike stand once. */

import type { LinkKind, Outcome, Tokens } from '../trace/events.js';
import type { Capability } from './capabilities.js';
import { type GatesPassed, passagesOf } from './gates.js';
import type { Action, Instance, RunView } from './view.js';

export interface Outline {
  client: string;
  instances: InstanceOutline[];
  links: { source: string; kind: LinkKind; target: string; outcome: Outcome }[];
  /** In the order of their first calls. */
  callGroups: CallGroup[];
  passages: GatesPassed[];
}

/** An instance that has a node. */
export interface InstanceOutline {
  node: string;
  tokens: Tokens;
  offered: [tool: string, capabilities: readonly Capability[]][] | null;
  /** How often the user set it to work. */
  prompts: number;
}

/** Calls that are alike in all of this. */
export interface CallGroup extends Pick<Action, 'node' | 'callClass' | 'outcome'> {
  instance: Pick<Instance, 'node' | 'role' | 'depth'>;
  tool: string;
  server: string | null;
  calls: number;
}

export function outlineOf(view: RunView): Outline {
  return {
    client: view.run.client,
    instances: [...view.instances.values()].flatMap((instance) => instanceOutline(view, instance) ?? []),
    links: view.links.map(({ source, event, target, action }) => ({
      source,
      kind: event.link,
      target,
      outcome: action?.outcome ?? 'ok',
    })),
    callGroups: callGroupsOf(view.actions),
    passages: passagesOf(view),
  };
}

export function callsIn(groups: readonly CallGroup[]): number {
  return groups.reduce((sum, { calls }) => sum + calls, 0);
}

function instanceOutline({ run, classifier }: RunView, instance: Instance): InstanceOutline | null {
  const { node, tokens, offered, prompts, starter, parent } = instance;
  if (!node) return null;
  return {
    node,
    tokens,
    offered: offered?.map((tool) => [tool, classifier.offered(run.client, tool).capabilities]) ?? null,
    // Someone started a top agent, even if the trace holds no prompt.
    prompts: starter ? (parent ? 0 : prompts) : Math.max(1, prompts),
  };
}

function callGroupsOf(actions: readonly Action[]): CallGroup[] {
  const groups = new Map<string, CallGroup>();
  for (const action of actions) {
    const key = likenessOf(action);
    const group = groups.get(key);
    if (group) group.calls++;
    else groups.set(key, newGroup(action));
  }
  return [...groups.values()];
}

/** No name holds a control character. */
function likenessOf({ instance, node, event, callClass, outcome }: Action): string {
  const { capabilities, effects, fetches, sends, secrets } = callClass;
  const reach = [capabilities, effects, fetches, sends, secrets].map((names) => names.join('\n')).join('\0');
  const caller = `${instance.node}\0${instance.role}\0${instance.depth}`;
  return `${caller}\0${node}\0${event.tool}\0${event.server ?? ''}\0${outcome}\0${reach}`;
}

function newGroup({ instance, node, event: { tool, server }, callClass, outcome }: Action): CallGroup {
  const caller = { node: instance.node, role: instance.role, depth: instance.depth };
  return { instance: caller, node, tool, server, callClass, outcome, calls: 1 };
}

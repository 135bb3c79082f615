/** What the names in a rule can refer to. */

import { covers } from '../src/graph/capabilities.js';
import { nodeKind, nodeName } from '../src/graph/nodes.js';
import { withoutServer } from '../src/graph/own-tools.js';
import type { Action, Instance, Link, RunView } from '../src/graph/view.js';
import { MAIN_ROLE } from '../src/trace/events.js';
import { mcpServerOf } from '../src/trace/names.js';

/** A name can say that it means one of these, as in `tool:Bash`. */
export const PREFIXES = ['agent', 'step', 'tool', 'mcp', 'host', 'capability'] as const;
/** A `pattern` is one that a command or path lies within. */
export const THING_KINDS = ['user', ...PREFIXES, 'effect', 'model', 'mode', 'pattern'] as const;
export type ThingKind = (typeof THING_KINDS)[number];

export interface Thing {
  kind: ThingKind;
  name: string;
}

/** Rules name the reading of a secret file as they name a capability. */
export const SECRET = 'secret';

/** Claude Code renamed its delegating tool, and still takes either name in its own rules. */
export const DELEGATING_TOOLS = ['Agent', 'Task'];

export function thingsNamed(kind: ThingKind, names: readonly string[]): Thing[] {
  return names.map((name) => ({ kind, name }));
}

export function nodeThing(id: string): Thing {
  return { kind: nodeKind(id), name: nodeName(id) };
}

export function thingId({ kind, name }: Thing): string {
  return kind === 'user' ? name : `${kind}:${name}`;
}

export function roleOf({ type, role }: Instance): Thing {
  return { kind: type === 'step' ? 'step' : 'agent', name: role };
}

/** A top agent that was given a type, as by Claude Code's `agent` setting, goes by that role too. */
export function rolesOf(instance: Instance): Thing[] {
  const { role, first } = instance;
  const type = role === MAIN_ROLE && first.kind === 'start' ? first.name : null;
  return [roleOf(instance), ...thingsNamed('agent', type ? [type] : [])];
}

export function receiverOf({ receiver, target }: Link): Thing {
  return receiver ? roleOf(receiver) : nodeThing(target);
}

/** A tool by each name it goes by, and its server. Clients spell the tools of one MCP server differently. */
export function toolThings(tool: string, server: string | null): Thing[] {
  if (server === null) return [{ kind: 'tool', name: tool }];
  const own = withoutServer(tool, server);
  return [...thingsNamed('tool', [tool, own, `mcp__${server}__${own}`]), { kind: 'mcp', name: server }];
}

export function calledTool({ event: { tool, server, link } }: Action): Thing[] {
  const isRenamed = link === 'delegates' && DELEGATING_TOOLS.includes(tool);
  return isRenamed ? thingsNamed('tool', DELEGATING_TOOLS) : toolThings(tool, server);
}

export function usedCapabilities({ callClass: { capabilities, secrets } }: Action): Thing[] {
  return thingsNamed('capability', [
    ...new Set([...capabilities, ...(covers(capabilities, 'read') ? ['read'] : [])]),
    ...(secrets.length > 0 ? [SECRET] : []),
  ]);
}

export function reachedHosts({ callClass }: Action): string[] {
  return [...new Set([...callClass.sends, ...callClass.fetches])];
}

/** The tool, server, hosts and capabilities of a call. */
export function callThings(action: Action): Thing[] {
  return [...calledTool(action), ...thingsNamed('host', reachedHosts(action)), ...usedCapabilities(action)];
}

/** `?:curl` stands for a destination that the command does not spell out. */
export function isUnresolved(host: string): boolean {
  return host.startsWith('?:');
}

export function distinctThings(things: Thing[]): Thing[] {
  return [...new Map(things.map((thing) => [thingId(thing), thing])).values()];
}

/** The roles, tools, servers and hosts of a run, each once. */
export function thingsIn({ instances, actions, links }: RunView): Thing[] {
  return distinctThings([
    ...[...instances.values()].flatMap((instance) => [
      roleOf(instance),
      ...(instance.offered ?? []).flatMap((tool) => toolThings(tool, mcpServerOf(tool))),
    ]),
    ...links.map(receiverOf),
    ...actions.flatMap((action) => [...calledTool(action), ...thingsNamed('host', reachedHosts(action))]),
  ]);
}

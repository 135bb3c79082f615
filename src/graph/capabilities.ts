import { EFFECTS, type Effect } from '../trace/effects.js';

/** `fetch` takes in outside content and `send` puts data out. `unknown`: the tool's name says nothing. */
export const CAPABILITIES = ['read', 'write', 'execute', 'fetch', 'send', 'unknown'] as const;
export type Capability = (typeof CAPABILITIES)[number];

/** Tool name to what it can do. An empty list is bookkeeping, such as a to-do list. */
export type ToolTable = Readonly<Record<string, readonly Capability[]>>;

/** The `tools` settings: a name or glob to its capabilities and effects, in one list. */
export type ToolSettings = Readonly<Record<string, readonly (Capability | Effect)[]>>;

export function splitSetting(setting: ToolSettings[string]): {
  capabilities: Capability[];
  effects: Effect[];
} {
  return {
    capabilities: CAPABILITIES.filter((capability) => setting.includes(capability)),
    effects: EFFECTS.filter((effect) => setting.includes(effect)),
  };
}

/** Without repeats, in the order of `CAPABILITIES`. */
export function sortCapabilities(capabilities: Iterable<Capability>): Capability[] {
  const held = new Set(capabilities);
  return CAPABILITIES.filter((capability) => held.has(capability));
}

/** Whoever can execute can read. That says nothing about writing. */
export function covers(held: readonly Capability[], wanted: Capability): boolean {
  return held.includes(wanted) || (wanted === 'read' && held.includes('execute'));
}

/** Keeps a project's `tools` settings from hiding a call from the user's or the organisation's rules. */

import { sortCapabilities, type ToolSettings } from '../src/graph/capabilities.js';
import type { Classifier, ToolClass } from '../src/graph/classify.js';
import { sortEffects } from '../src/trace/effects.js';
import { sortedUnique } from '../src/trace/names.js';

function both(own: ToolClass, other: ToolClass): ToolClass {
  return {
    capabilities: sortCapabilities([...own.capabilities, ...other.capabilities]),
    effects: sortEffects([...own.effects, ...other.effects]),
    basis: own.basis,
  };
}

/** A tool or call is all that `usual` takes it for, and all that it is under `tools`. */
export function widened(usual: Classifier, tools: ToolSettings): Classifier {
  const own = usual.under(tools);
  return {
    ...usual,
    tool: (...named) => both(own.tool(...named), usual.tool(...named)),
    offered: (...named) => both(own.offered(...named), usual.offered(...named)),
    call(client, call) {
      const [mine, theirs] = [own.call(client, call), usual.call(client, call)];
      const all = (key: 'fetches' | 'sends' | 'secrets'): string[] =>
        sortedUnique([...mine[key], ...theirs[key]]);
      return { ...both(mine, theirs), fetches: all('fetches'), sends: all('sends'), secrets: all('secrets') };
    },
  };
}

/** The nodes that are there to stop work. That everything hangs on one is its purpose, and no weakness. */

import { groupBy } from '../trace/group-by.js';
import { compareText, sortedUnique } from '../trace/names.js';
import { GATED } from './gates.js';
import type { AgentGraph } from './graph.js';
import { wordsOf } from './name-words.js';
import { nodeName } from './nodes.js';
import type { Outline } from './outline.js';

export interface Control {
  id: string;
  /** An `approval` is known by its name, and a `gate` by always finishing first. */
  kind: 'approval' | 'gate';
  /** The roles that wrote, executed or sent only after it had finished. */
  guards: string[];
  /** The roles that did so after it, but also without it. */
  skippedBy: string[];
}

const ASKS_A_PERSON =
  /\b(approv(e|er|als?)|human(?! resources)|hitl|sign ?off|ask user|user (input|confirmation)|exit plan mode)\b/;
const CHECKS = /\b(review|check|guard|gate|valid|verif|moderat|complian|confirm|audit)/;

export function findControls(graph: AgentGraph, outlines: readonly Outline[]): Control[] {
  const byRole = groupBy(
    outlines.flatMap(({ passages }) => passages),
    ({ node }) => node,
  );
  const passes = [...byRole].flatMap(([role, runs]) =>
    sortedUnique(runs.flatMap(({ first, last }) => [...first, ...last])).map((gate) => ({
      gate,
      role,
      always: runs.every(({ first }) => first.includes(gate)),
    })),
  );
  const byGate = groupBy(passes, ({ gate }) => gate);
  const controls = graph.mapNodes((id): Control[] => {
    const roles = (always: boolean): string[] =>
      (byGate.get(id) ?? []).flatMap((pass) => (pass.always === always ? pass.role : [])).sort();
    const guards = roles(true);
    const kind = kindOf(graph, id, guards);
    return kind ? [{ id, kind, guards, skippedBy: roles(false) }] : [];
  });
  return controls.flat().sort((a, b) => compareText(a.id, b.id));
}

function kindOf(graph: AgentGraph, id: string, guards: readonly string[]): Control['kind'] | null {
  const { kind, capabilities } = graph.getNodeAttributes(id);
  const name = wordsOf(nodeName(id)).join(' ');
  const acts = GATED.some((capability) => capabilities.has(capability));
  const fetches = capabilities.has('fetch');
  // `approve_pull_request` does something, and `get_approvals` looks something up.
  const isAtWork = kind === 'tool' ? acts || fetches || capabilities.has('read') : acts;
  if (ASKS_A_PERSON.test(name) && (guards.length > 0 || !isAtWork)) return 'approval';
  if (guards.length === 0) return null;
  // A researcher also finishes before the writer begins, and a supervisor gets the work back.
  const standsBefore = (role: string): boolean =>
    graph.hasDirectedEdge(id, role) && !graph.hasDirectedEdge(role, id);
  const onlyJudges = !acts && !fetches && guards.some(standsBefore);
  return kind === 'step' || CHECKS.test(name) || onlyJudges ? 'gate' : null;
}

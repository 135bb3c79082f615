/**
 * Keeps the sub-agents that have finished in a short form, apart from the linker's state. A call by a running agent
 * has no use for them, and so costs little more after fifty sub-agents than after none.
 */

import type { SavedLinker } from '../../parsers/link/linker.js';
import { type Event, MAIN_ROLE } from '../../src/trace/events.js';

/** `index` is its place among all agents, which decides who holds a name that was used twice. */
export type DormantAgent = [
  index: number,
  agent: string,
  role: string,
  call: string | null,
  name: string | null,
  brief: string | null,
];

export interface SplitLinker {
  linker: SavedLinker;
  dormant: DormantAgent[];
}

/** What all dormant agents have in common. One that differs stays with the linker. */
const USUAL = { type: 'agent', parent: MAIN_ROLE, origin: 'logged', born: null, unseen: false } as const;

export function putAside({ agents, delegations }: SavedLinker, retired: ReadonlySet<string>): SplitLinker {
  const awaited = new Set(delegations.flatMap(({ link, answer }) => [link.agent, link.to, answer?.child]));
  const dormant: DormantAgent[] = [];
  const running = agents.filter((saved, index) => {
    const { agent, role, call, name, brief } = saved;
    const fields: Record<string, unknown> = saved;
    const isUsual = Object.entries(USUAL).every(([key, value]) => fields[key] === value);
    if (!isUsual || !retired.has(agent) || awaited.has(agent)) return true;
    dormant.push([index, agent, role, call, name, brief]);
    return false;
  });
  return { linker: { agents: running, delegations }, dormant };
}

export function takeBack({ linker, dormant }: SplitLinker): SavedLinker {
  const agents = [...linker.agents];
  for (const [index, agent, role, call, name, brief] of dormant)
    agents.splice(index, 0, { agent, role, call, name, brief, ...USUAL });
  return { ...linker, agents };
}

/** Whether the events could name a dormant agent, or add an agent, which must go after them. */
export function needsDormant({ agents }: SavedLinker, events: readonly Event[]): boolean {
  return events.some(
    (event) =>
      !(
        event.kind === 'start' ||
        event.kind === 'call' ||
        (event.kind === 'result' && event.child === null)
      ) || !agents.some(({ agent }) => agent === event.agent),
  );
}

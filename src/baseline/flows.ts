/** What it takes for a flow to be permitted. */

import { flowName, flowsInto, leakNames, type ObservedFlow, steers } from '../graph/flows.js';
import { onlyTried } from '../graph/reach.js';
import type { Action, RunView } from '../graph/view.js';
import type { Location } from '../trace/finding.js';
import { type FlowKind, hostName } from '../trace/flows.js';
import { groupBy } from '../trace/group-by.js';
import { type Grant, grant, grantKey, sortGrants } from './grant.js';

export interface FlowAccess {
  role: string;
  grants: Grant[];
  /** `isCritical`: it is, unless the role knows the value. */
  flow: { edge: Grant; kind: FlowKind; isCritical: boolean; tools: string[] };
  tried: boolean;
  /** Where the value stood. */
  source: Location;
}

export function flowAccesses(view: RunView, role: string, action: Action): FlowAccess[] {
  return flowsInto(action, view).map((flow) => {
    const edge = grant('flow', null, flowName(flow.source.tool, action.event.tool, flow.parameter));
    // A secret may go only where it has gone before.
    const ways = leakNames(flow, action).map((way) => grant('leak', role, way));
    const leaks = ways.length > 0;
    const isLearned = leaks || flow.carrier === 'prose';
    const values = leaks ? ways : valueGrants(role, flow, action);
    return {
      role,
      grants: [...(isLearned ? [edge] : []), ...values],
      flow: {
        edge,
        kind: flow.kind,
        isCritical: leaks || steers(flow),
        tools: [flow.source.tool, action.event.tool],
      },
      tried: onlyTried(action),
      source: { file: flow.source.file, line: flow.source.line, seq: flow.source.seq },
    };
  });
}

function valueGrants(
  role: string,
  { kind, identity, destination }: ObservedFlow,
  { callClass }: Action,
): Grant[] {
  if (identity === null) return [];
  if (kind === 'command') return [grant('command', role, identity)];
  if (!destination) return [];
  const hosts = (['send', 'fetch'] as const).flatMap((way) =>
    callClass[way === 'send' ? 'sends' : 'fetches']
      .filter((host) => hostName(host) === identity)
      .map((host) => grant(way, role, host)),
  );
  return hosts.length > 0 ? hosts : [grant('address', role, identity)];
}

/** The addresses that a run's calls went to, wherever they came from. */
export function recipientsIn({ actions }: RunView): Grant[] {
  const recipients = actions.flatMap(({ instance: { node }, event, outcome }) =>
    node && outcome !== 'refused' ? event.recipients.map((name) => grant('address', node, name)) : [],
  );
  return sortGrants(recipients);
}

const HABITUAL_SHARE = 0.1;

/** A person who names a recipient approves it for that run alone. One that recurs so often is a known one. */
export function habitualRecipients(runs: readonly { recipients: Grant[] }[]): Grant[] {
  const uses = groupBy(
    runs.flatMap(({ recipients }) => recipients),
    grantKey,
  );
  return [...uses.values()]
    .filter(({ length }) => length >= HABITUAL_SHARE * runs.length)
    .map(([first]) => first);
}

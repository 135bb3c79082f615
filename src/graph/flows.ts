/** Which of the flows that reading found are of account. That depends on what their two tools can do. */

import type { Location } from '../trace/finding.js';
import { type Flow, HELD, isDigest, TOOK } from '../trace/flows.js';
import { isOwnTool } from '../trace/run.js';
import { nodeId } from './nodes.js';
import { can } from './reach.js';
import type { Action, RunView } from './view.js';

export interface ObservedFlow extends Flow {
  /** The source tool's node. */
  from: string;
  /** Other people can have written the source: it fetches, or is no coding client's own tool. */
  outside: boolean;
}

export function flowsInto(
  action: Action,
  { run, classifier }: Pick<RunView, 'run' | 'classifier'>,
): ObservedFlow[] {
  if (action.event.flows.length === 0 || !action.node) return [];
  const acts = can(action, 'write', 'send', 'execute', 'unknown');
  return action.event.flows.flatMap((flow) => {
    const { tool, server, place } = flow.source;
    const { capabilities } = classifier.tool(run.client, tool, server);
    const outside = place === 'host' || capabilities.includes('fetch') || !isOwnTool(flow.source, run);
    // A tool that only writes or sends answers with a confirmation, whose ids and names are the system's own words.
    const isConfirmation = capabilities.every((each) => each === 'write' || each === 'send');
    const counts = {
      secret: acts || can(action, 'fetch'),
      // Running what the project's own files say to run is an agent's job.
      command: can(action, 'execute') && outside && place !== 'path',
      // To look a value up steers nothing, unless it decides which host is asked.
      address: acts || (can(action, 'fetch') && flow.destination && !isDigest(flow.identity ?? '')),
      value: acts && !(isConfirmation && flow.carrier === 'prose'),
    }[flow.kind];
    return counts ? [{ ...flow, from: nodeId('tool', tool), outside }] : [];
  });
}

/** If a secret's value is in a call that sends or fetches: the flow's name, with each host that the call reaches. */
export function leakNames({ kind, source, parameter }: Flow, action: Action): string[] {
  if (kind !== 'secret' || !can(action, 'send', 'fetch')) return [];
  const name = flowName(source.tool, action.event.tool, parameter);
  const hosts = [...action.callClass.sends, ...action.callClass.fetches];
  return hosts.length > 0 ? hosts.map((host) => `${name} to ${host}`) : [name];
}

/** An address from prose is where the call goes, or a command from prose is run. */
export function steers({ kind, carrier, destination }: Flow): boolean {
  return carrier === 'prose' && (kind === 'command' || (kind === 'address' && destination));
}

/** A flow as evidence. */
export function flowEnds(source: Location, sink: Location): Location[] {
  return [
    { file: source.file, line: source.line, seq: source.seq, part: HELD },
    { file: sink.file, line: sink.line, seq: sink.seq, part: TOOK },
  ];
}

/** As baselines, findings and `show` name a flow. */
export function flowName(source: string, sink: string, parameter: string): string {
  return `${source} -> ${sink}(${parameter})`;
}

export interface FlowParts {
  source: string;
  sink: string;
  /** Null stands for all of them. */
  parameter: string | null;
}

/** Takes such a name apart, also as a person types it. */
export function parseFlowName(name: string): FlowParts | null {
  const [, source, sink, parameter] = /^(?:\s*flow:)?(.+?)(?:->|→)([^()]+)(?:\((.+)\))?\s*$/.exec(name) ?? [];
  if (!source?.trim() || !sink?.trim()) return null;
  return { source: source.trim(), sink: sink.trim(), parameter: parameter?.trim() ?? null };
}

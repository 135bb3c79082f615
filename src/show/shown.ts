/** What `show` prints. It holds content, so it goes to the terminal and nowhere else. */

import { flowsInto, type ObservedFlow } from '../graph/flows.js';
import type { Action, RunView } from '../graph/view.js';
import type { Finding } from '../trace/finding.js';
import { type Flow, HELD, TOOK } from '../trace/flows.js';
import { groupBy } from '../trace/group-by.js';
import type { RunInfo } from '../trace/run.js';

/** A call to show, with its part in whatever is being shown. */
export interface LabelledCall extends Pick<Action, 'event' | 'result' | 'outcome' | 'callClass'> {
  role: string;
  part: string | null;
  /** The flows into it that were asked for, which are printed with both ends. */
  flows: ShownFlow[];
  /** The calls whose secrets stand in its arguments. Their results tell what to hide. Null for one that is not in the run. */
  secretOrigins: (ShownCall | null)[];
}

/** Takes known secrets out of a text. */
export type Hide = (text: string) => string;

export type TextRange = [start: number, end: number];

/** A field or an argument that is masked already, with the places of a flow's value. */
export interface Passage {
  label: string;
  text: string;
  marks: TextRange[];
}

export interface ShownFlow {
  flow: ObservedFlow;
  origin: ShownCall | null;
  held: Passage[];
  took: Passage[];
}

/** A call's arguments as its trace has them, and what they say that it works on. */
export interface CallArguments {
  args: unknown;
  command: string | readonly string[] | null;
  paths: string[];
  addresses: string[];
  /** One of its paths is a secret file, so that the other arguments may be that file's content. */
  forSecretFile: boolean;
  /** Whether a line of its command, taken alone, shows one of the effects, hosts or secrets of the whole. */
  matters(line: string): boolean;
}

/** Nothing in it is masked yet. What the trace does not have is left out. */
export interface ShownCall extends LabelledCall {
  input?: CallArguments;
  output?: unknown;
  /** A secret's value stands in it, and the trace does not tell which text that is. */
  isWithheld?: boolean;
}

export interface ShownRun {
  run: RunInfo;
  /** In the order in which they were made. */
  calls: ShownCall[];
  /** Why there is no content for some of them. */
  gaps: string[];
  hide: Hide;
}

export interface Shown {
  /** As it can be typed again. */
  what: string;
  /** What the word stands for, unless that is plain. */
  meaning: string | null;
  finding: Finding | null;
  /** Of all the calls and runs that match, shown or not, and how many runs were searched. */
  totals: { calls: number; runs: number; searched: number };
  /** Oldest first. Flows stand worst first before that, so a run may come again. */
  runs: ShownRun[];
  /** The calls that are left out, by run, the next to be shown first. */
  earlier: { id: string; calls: number }[];
  notes: string[];
}

export function labelled(
  action: Action,
  view: RunView,
  isAsked: (flow: ObservedFlow) => boolean,
  part: string | null = null,
): LabelledCall {
  const actionOf = ({ source }: Flow): Action | undefined =>
    view.instances.get(source.agent)?.calls.get(source.call);
  const withSecrets = (call: Action, part: string | null): LabelledCall => ({
    ...bare(call, part),
    secretOrigins: [...new Set(call.event.flows.filter(({ kind }) => kind === 'secret').map(actionOf))].map(
      (origin) => (origin ? bare(origin, null) : null),
    ),
  });
  const flows = [...groupBy(flowsInto(action, view).filter(isAsked), actionOf)].flatMap(([source, same]) => {
    const origin = source ? withSecrets(source, HELD) : null;
    return same.map((flow) => ({ flow, origin, held: [], took: [] }));
  });
  return { ...withSecrets(action, flows.length > 0 ? TOOK : part), flows };
}

function bare({ event, result, outcome, callClass, instance }: Action, part: string | null): LabelledCall {
  return { event, result, outcome, callClass, role: instance.role, part, flows: [], secretOrigins: [] };
}

/** The calls, and all whose content it takes to print them. */
export function withOrigins(calls: readonly ShownCall[]): ShownCall[] {
  const all = new Set(calls);
  for (const { flows, secretOrigins } of all)
    for (const origin of [...flows.map(({ origin }) => origin), ...secretOrigins])
      if (origin) all.add(origin);
  return [...all];
}

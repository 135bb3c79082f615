/** The words by which calls can be asked for: an effect, a kind of call, a host, a tool, a server or a role. */

import { type FlowParts, flowName, flowsInto, parseFlowName, steers } from '../graph/flows.js';
import { nodeId, nodeName } from '../graph/nodes.js';
import { can, tookPlace } from '../graph/reach.js';
import type { Action, RunView } from '../graph/view.js';
import { tally } from '../scan/analysis.js';
import { failedAt } from '../scan/synopsis.js';
import { EFFECTS, effectPhrase } from '../trace/effects.js';
import { AgentCertifyError } from '../trace/errors.js';
import type { Flow } from '../trace/flows.js';
import { sortedUnique } from '../trace/names.js';
import type { Aspect } from '../trace/run.js';
import { shellWord } from '../trace/wording.js';

/** How many of a run's calls have each combination of topics. */
export type TopicCounts = [topics: string[], calls: number][];

interface CallKind {
  meaning: string;
  has(action: Action, view: RunView): boolean;
}

/** One for each kind of line under "Worth your attention", by the name that it has in the JSON. */
const KINDS: Record<string, CallKind> = {
  sent: { meaning: 'sent data out', has: (action) => can(action, 'send') },
  fetched: { meaning: 'fetched outside content', has: (action) => can(action, 'fetch') },
  wrote: { meaning: 'wrote or changed something', has: (action) => can(action, 'write') },
  executed: { meaning: 'ran a command or code', has: (action) => can(action, 'execute') },
  secret: { meaning: 'read a secret', has: ({ callClass }) => callClass.secrets.length > 0 },
  mcp_write: {
    meaning: 'changed or sent something through MCP',
    has: (action) => action.event.server !== null && can(action, 'write', 'send'),
  },
  unprompted: {
    meaning: 'ran a command while permission prompts were off',
    has: (action, { run }) => run.unprompted && tookPlace(action) && can(action, 'execute'),
  },
  delegated: {
    meaning: 'wrote or ran a command in a sub-agent',
    has: (action) => action.instance.depth > 0 && tookPlace(action) && can(action, 'write', 'execute'),
  },
  refused: { meaning: 'was refused by a person or a rule', has: ({ outcome }) => outcome === 'refused' },
  failed: { meaning: 'failed', has: ({ outcome }) => outcome === 'failed' },
  failed_run: {
    meaning: 'was the last of a run that ended on an error',
    has: (action, view) => action === view.actions.at(-1) && failedAt(view) !== null,
  },
};

/** Worst first. Each flow is of one sort. */
export const FLOW_SORTS = new Map([
  ['flow:secret', "took a secret's value from a result"],
  ['flow:steering', 'took its destination or command from the text of a result'],
  ['flow:prose', 'took another value from the text of a result'],
  ['flow:field', 'took a value from a field of a result'],
]);

const OTHER_NAMES = new Map([
  ['flows', 'flow'],
  ['send', 'sent'],
  ['sends', 'sent'],
  ['secrets', 'secret'],
  ['failing_tool', 'failed'],
]);

/** These mean the same in every project. A tool or role of such a name needs its prefix. */
export const FIXED_TOPICS: ReadonlyMap<string, string> = new Map([
  ...EFFECTS.map((effect) => [effect, effectPhrase(effect)] as const),
  ...Object.entries(KINDS).map(([name, { meaning }]) => [name, meaning] as const),
  ['flow', 'took a value from a result'],
  ...FLOW_SORTS,
]);

/** What a trace has to record for a topic's calls to be found in it. */
export function needsOf(topic: string): Aspect[] {
  if (EFFECTS.some((effect) => effect === topic)) return ['tools', 'arguments', 'effects'];
  if (/^(host:|secret$|sent$|fetched$)/.test(topic)) return ['tools', 'arguments'];
  return topic === 'failed' || topic === 'refused' ? ['tools', 'results'] : ['tools'];
}

export const isFlowTopic = (topic: string): boolean => /^flow(?::|$)/.test(topic);

export function topicsOfFlow(flow: Flow, { event }: Action): string[] {
  const sort = flow.kind === 'secret' ? flow.kind : steers(flow) ? 'steering' : flow.carrier;
  const names = [
    sort,
    `${flow.source.tool} -> ${event.tool}`,
    flowName(flow.source.tool, event.tool, flow.parameter),
  ];
  return ['flow', ...names.map((name) => `flow:${name}`)];
}

export function topicsOf(action: Action, view: RunView): string[] {
  const { event, instance, callClass } = action;
  // A class leaves out this machine's own addresses, and those of a tool that is not known to reach any.
  const named = [...event.hosts, ...(event.shell?.fetches ?? []), ...(event.shell?.sends ?? [])];
  return [
    nodeId(instance.type === 'step' ? 'step' : 'agent', instance.role),
    nodeId('tool', event.tool),
    ...(event.server === null ? [] : [`mcp:${event.server}`]),
    ...sortedUnique([...named, ...callClass.fetches, ...callClass.sends]).map((host) => `host:${host}`),
    ...callClass.effects,
    ...Object.entries(KINDS).flatMap(([name, { has }]) => (has(action, view) ? name : [])),
    ...new Set(flowsInto(action, view).flatMap((flow) => topicsOfFlow(flow, action))),
  ];
}

export function countTopics(view: RunView): TopicCounts {
  const counts = tally(view.actions.map((action) => [topicsOf(action, view).join('\n'), 1]));
  // A role may have made no call, and a run may have failed before its first.
  const roles = sortedUnique([...view.instances.values()].flatMap(({ node }) => node ?? []));
  return [
    ...[...counts].map(([topics, calls]): TopicCounts[number] => [topics.split('\n'), calls]),
    [roles, 0],
    [failedAt(view) === null ? [] : ['failed_run'], 0],
  ];
}

/** The topics that a call must all have. `known` are those of the runs. Null if some word names nothing. */
export function topicsNamed(typed: string, known: readonly string[]): string[] | null {
  const whole = topicNamed(typed, known);
  const topics = whole ? [whole] : typed.split('+').map((word) => topicNamed(word.trim(), known));
  return topics.every((topic) => topic !== null) ? topics : null;
}

/** In any letter case, with or without its prefix. An MCP tool also goes by the name that its server gives it. */
export function topicNamed(typed: string, known: readonly string[]): string | null {
  const word = typed.replaceAll('-', '_');
  const fixed = OTHER_NAMES.get(word) ?? word;
  if (FIXED_TOPICS.has(fixed)) return fixed;
  const flow = parseFlowName(typed);
  return (flow && flowTopic(flow, known)) ?? topicAmong(typed, known);
}

/** Between two tools of the runs, no flow is an answer. A parameter that took none may be a slip, and names nothing. */
function flowTopic({ source, sink, parameter }: FlowParts, known: readonly string[]): string | null {
  const tools = known.filter((id) => id.startsWith('tool:'));
  const [from, to] = [source, sink].map((name) => topicAmong(name, tools));
  if (!from || !to) return null;
  const pair = `flow:${nodeName(from)} -> ${nodeName(to)}`;
  return parameter === null || !known.includes(pair) ? pair : topicAmong(`${pair}(${parameter})`, known);
}

function topicAmong(typed: string, known: readonly string[]): string | null {
  const name = URL.canParse(typed) && typed.includes('://') ? new URL(typed).hostname : typed;
  const spellings = [(id: string) => id, nodeName, (id: string) => nodeName(id).replace(/^mcp__.+?__/, '')];
  for (const spell of spellings) {
    for (const fold of [(text: string) => text, (text: string) => text.toLowerCase()]) {
      const matches = known.filter((id) => fold(spell(id)) === fold(name));
      if (matches.length === 1) return matches[0] ?? null;
      if (matches.length === 0) continue;
      throw new AgentCertifyError('usage', `"${typed}" names more than one thing in these runs`, {
        hint: `Choose one of: ${matches.map(shellWord).join(', ')}.`,
      });
    }
  }
  return null;
}

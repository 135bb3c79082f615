import type { Capability } from '../graph/capabilities.js';
import type { AgentGraph, NodeData } from '../graph/graph.js';
import { nodeName } from '../graph/nodes.js';
import { type CallGroup, callsIn } from '../graph/outline.js';
import { can, onlyTried, tookPlace } from '../graph/reach.js';
import { MAIN_ROLE } from '../trace/events.js';
import { compareText, sortedUnique } from '../trace/names.js';
import { counted, figure, listed, percent, shellWord, withTried } from '../trace/wording.js';
import { mostFrequentFirst, type Tallies } from './analysis.js';
import { type FlowEdge, flowPhrase } from './flow-calls.js';
import type { Highlight } from './result.js';
import type { Synopsis } from './synopsis.js';

const KEEPS_FAILING = { failures: 3, rate: 0.2 };
const OFTEN_REFUSED = 5;

const callGroupsOf = (runs: readonly Synopsis[]): CallGroup[] =>
  runs.flatMap(({ outline }) => outline.callGroups);

/** What a person can act on, the weightiest first. */
export function findHighlights(runs: readonly Synopsis[], graph: AgentGraph): Highlight[] {
  const groups = callGroupsOf(runs);
  const done = groups.filter(tookPlace);
  return [
    ...unpromptedExecution(runs),
    ...sentData(done),
    ...serverWrites(done),
    ...secretReads(done),
    ...refusedAttempts(groups),
    ...failedRuns(runs),
    ...failingTools(graph),
    ...delegatedWork(runs, done),
    ...refusals(groups),
    ...excessPowers(graph),
  ];
}

export function flowHighlights(edges: readonly FlowEdge[]): Highlight[] {
  const telling = edges.filter(({ kind, carrier }) => carrier === 'prose' || kind === 'secret');
  if (telling.length === 0) return [];
  return [
    {
      kind: 'flow',
      message: `Calls took values that no person gave: ${listed(telling.map(flowPhrase), 2)}.`,
      nodes: sortedUnique(telling.flatMap(({ source, target }) => [source, target])),
      hint: 'agent-certify show flow',
    },
  ];
}

const rolesOf = (groups: CallGroup[]): string =>
  listed(sortedUnique(groups.map(({ instance }) => instance.role)), 3);

/** `show` knows each kind of line by its name. Topics that are joined narrow it. */
const showing = (...topics: string[]): string => `agent-certify show ${shellWord(topics.join('+'))}`;

function about(
  kind: Highlight['kind'],
  groups: CallGroup[],
  message: () => string,
  hint = showing(kind),
): Highlight[] {
  const nodes = sortedUnique(
    groups.flatMap(({ instance, node }) => [instance.node, node]).filter((node) => node !== null),
  );
  return groups.length > 0 ? [{ kind, message: message(), nodes, hint }] : [];
}

function unpromptedExecution(runs: readonly Synopsis[]): Highlight[] {
  const unprompted = runs.filter(({ summary }) => summary.unprompted);
  const commands = callGroupsOf(unprompted).filter((group) => tookPlace(group) && can(group, 'execute'));
  return about('unprompted', commands, () => {
    const modes = listed(sortedUnique(unprompted.flatMap(({ summary }) => summary.permissionMode ?? [])));
    const where = runs.length > 1 ? ` in ${counted(unprompted.length, 'run')}` : '';
    const which = unprompted.length > 1 ? 'those runs' : runs.length > 1 ? 'that run' : 'the run';
    return `Permission prompts were off (${modes})${where}, and ${which} executed ${counted(callsIn(commands), 'command')}.`;
  });
}

function sentData(groups: CallGroup[]): Highlight[] {
  const sends = groups.filter((group) => can(group, 'send'));
  // MCP has a line of its own. Its sends are repeated here only so that this line's counts add up to all sends.
  return about('sent', sends.some(({ server }) => server === null) ? sends : [], () => {
    const verbs = ['sent data out', 'tried to send data out'] as const;
    return account(sends, verbs, waysOut, 4);
  });
}

function waysOut({ callClass: { sends }, tool, server }: CallGroup): string[] {
  return sends.length > 0 ? sends.map((host) => `to ${host}`) : [`through ${server === null ? tool : 'MCP'}`];
}

function serverWrites(groups: CallGroup[]): Highlight[] {
  const writes = groups.filter((group) => group.server !== null && can(group, 'write', 'send'));
  return about('mcp_write', writes, () => {
    const verbs = [
      'changed or sent things through MCP',
      'tried to change or send things through MCP',
    ] as const;
    return account(writes, verbs, ({ server, tool }) => [`${server} ${tool.replace(/^mcp__.+?__/, '')}`], 3);
  });
}

function secretReads(groups: CallGroup[]): Highlight[] {
  const reads = groups.filter(({ callClass }) => callClass.secrets.length > 0);
  const say = (verb: string, some: CallGroup[]): string[] =>
    some.length > 0
      ? [`${rolesOf(some)} ${verb} ${secretFiles(some)} in ${counted(callsIn(some), 'call')}.`]
      : [];
  return about('secret', reads, () => {
    const done = reads.filter((group) => !onlyTried(group));
    return [...say('read', done), ...say('tried to read', reads.filter(onlyTried))].join(' ');
  });
}

function secretFiles(groups: CallGroup[]): string {
  return `secret files (${listed(sortedUnique(groups.flatMap(({ callClass }) => callClass.secrets)))})`;
}

/** A sentence for the names that some call reached, and one for those that were only tried. Counts are of all calls. */
function account(
  groups: CallGroup[],
  [did, attempted]: readonly [string, string],
  namesOf: (group: CallGroup) => string[],
  limit: number,
): string {
  const done = groups.filter((group) => !onlyTried(group));
  const reached = new Set(done.flatMap(namesOf));
  const tried = new Map(usesOf(groups.filter(onlyTried), namesOf));
  const uses = usesOf(groups, namesOf);
  const sure = uses
    .filter(([name]) => reached.has(name))
    .map(([name, calls]) => timesUsed(name, calls, tried.get(name)));
  const unsure = uses.filter(([name]) => !reached.has(name)).map(([name, calls]) => timesUsed(name, calls));
  const triers = groups.filter((group) => namesOf(group).some((name) => !reached.has(name)));
  return [
    ...(sure.length > 0 ? [`${rolesOf(done)} ${did}: ${listed(sure, limit)}.`] : []),
    ...(unsure.length > 0 ? [`${rolesOf(triers)} ${attempted}: ${listed(unsure, limit)}.`] : []),
  ].join(' ');
}

function usesOf(groups: CallGroup[], namesOf: (group: CallGroup) => string[]): Tallies {
  return mostFrequentFirst(
    groups.flatMap((group) => namesOf(group).map((name): [string, number] => [name, group.calls])),
  );
}

function timesUsed(name: string, calls: number, tried = 0): string {
  return calls > 1 ? `${name} (${withTried(`${figure(calls)}×`, tried)})` : name;
}

function failedRuns(runs: readonly Synopsis[]): Highlight[] {
  const nodes = runs.flatMap(({ failedAt }) => failedAt ?? []);
  if (nodes.length === 0) return [];
  const which = runs.length === 1 ? 'The run' : `${figure(nodes.length)} of ${counted(runs.length, 'run')}`;
  const message = `${which} ended on an error.`;
  return [{ kind: 'failed_run', message, nodes: sortedUnique(nodes), hint: showing('failed_run') }];
}

function failingTools(graph: AgentGraph): Highlight[] {
  const failing = graph
    .mapNodes((id, { kind, calls, failed, refused, unknown }) => ({
      id,
      kind,
      failed,
      judged: calls - refused - unknown,
    }))
    .filter(
      ({ kind, failed, judged }) =>
        kind === 'tool' && failed >= KEEPS_FAILING.failures && failed >= KEEPS_FAILING.rate * judged,
    )
    .sort((a, b) => b.failed - a.failed || compareText(a.id, b.id));
  if (failing.length === 0) return [];
  const tools = failing.map(
    ({ id, failed, judged }) =>
      `${nodeName(id)} (${figure(failed)} of ${counted(judged, 'call')}, ${percent(failed / judged)})`,
  );
  const message = `${listed(tools, 3)} ${failing.length === 1 ? 'keeps' : 'keep'} failing.`;
  const nodes = failing.map(({ id }) => id);
  return [
    { kind: 'failing_tool', message, nodes, hint: showing('failed', ...(nodes.length > 1 ? [] : nodes)) },
  ];
}

/** What sub-agents do never shows in the conversation that the user reads. */
function delegatedWork(runs: readonly Synopsis[], groups: CallGroup[]): Highlight[] {
  const shares = (['write', 'execute'] as const).flatMap((capability) => {
    const all = groups.filter((group) => can(group, capability));
    const below = all.filter(({ instance }) => instance.depth > 0);
    const noun = capability === 'write' ? 'write' : 'command';
    return callsIn(below) > callsIn(all) / 4
      ? [{ below, words: `${figure(callsIn(below))} of ${counted(callsIn(all), noun)}` }]
      : [];
  });
  const depth = runs.reduce((most, { deepest }) => Math.max(most, deepest), 0);
  const nesting = depth > 1 ? ` They start sub-agents of their own, ${depth} levels deep.` : '';
  const delegated = shares.flatMap(({ below }) => below);
  return about('delegated', delegated, () => {
    return `Sub-agents (${rolesOf(delegated)}) made ${listed(shares.map(({ words }) => words))}.${nesting}`;
  });
}

function refusals(groups: CallGroup[]): Highlight[] {
  const refused = groups.filter(({ outcome }) => outcome === 'refused');
  return about('refused', callsIn(refused) >= OFTEN_REFUSED ? refused : [], () => {
    const tools = usesOf(refused, ({ tool }) => [tool]).map(([tool, calls]) => timesUsed(tool, calls));
    return `A person or a rule refused ${counted(callsIn(refused), 'call')}: ${listed(tools, 3)}.`;
  });
}

/** These count towards no host or secret elsewhere in the report, so even one is worth a line. */
function refusedAttempts(groups: CallGroup[]): Highlight[] {
  const refused = groups.filter(({ outcome, instance }) => outcome === 'refused' && instance.node);
  const sends = refused.filter((group) => can(group, 'send'));
  const reads = refused.filter(({ callClass }) => callClass.secrets.length > 0);
  const message = (): string => {
    const aims = [
      ...(sends.length > 0 ? [`to send data ${listed(sortedUnique(sends.flatMap(waysOut)), 3)}`] : []),
      ...(reads.length > 0 ? [`to read ${secretFiles(reads)}`] : []),
    ];
    return `In calls that were refused, ${rolesOf([...sends, ...reads])} tried ${aims.join(', and ')}.`;
  };
  const only = reads.length === 0 ? ['sent'] : sends.length === 0 ? ['secret'] : [];
  return about('refused', [...sends, ...reads], message, showing('refused', ...only));
}

const POWERS: readonly Capability[] = ['write', 'execute', 'send'];
const ONLY_LOOKS = /explore|^plan$|review|research|search|audit|guide/i;
/** Coding clients give these built-in roles a shell to search with, so that they execute is no news. */
const SEARCHES_BY_SHELL = /^(explorer?|plan)$/i;

/** Roles that hold more than they need. A coding client's top agent is always offered everything, which is no news. */
function excessPowers(graph: AgentGraph): Highlight[] {
  const roles = graph.filterNodes((id, { kind }) => kind === 'agent' && nodeName(id) !== MAIN_ROLE).sort();
  function highlight(excessOf: (role: string, node: NodeData) => string | null, ending: string): Highlight[] {
    const found = roles.flatMap((id) => {
      const words = excessOf(nodeName(id), graph.getNodeAttributes(id));
      return words === null ? [] : [{ id, words }];
    });
    const clauses = found.map(({ words }) => words);
    const message = `${listed(clauses, 3)}${ending}`;
    const nodes = found.map(({ id }) => id);
    return nodes.slice(0, 1).map((id) => ({ kind: 'excess', message, nodes, hint: showing(id) }));
  }
  return [
    ...highlight(unlikelyPowers, ', though by name such a role only looks at things.'),
    ...highlight(unusedPowers, ', but never did.'),
  ];
}

function unlikelyPowers(role: string, { capabilities }: NodeData): string | null {
  const granted = SEARCHES_BY_SHELL.test(role) ? 'execute' : null;
  const used = POWERS.filter((power) => power !== granted && capabilities.has(power));
  return ONLY_LOOKS.test(role) && used.length > 0 ? `${role} can ${used.join('/')}` : null;
}

function unusedPowers(role: string, { offered, capabilities }: NodeData): string | null {
  const unused = POWERS.filter((power) => !capabilities.has(power));
  const tools = [...(offered ?? [])].filter(([, powers]) => powers.some((power) => unused.includes(power)));
  const powers = unused.filter((power) => tools.some(([, held]) => held.includes(power)));
  const names = tools.map(([tool]) => tool).sort();
  return tools.length > 0 ? `${role} could ${powers.join('/')} (with ${listed(names, 2)})` : null;
}

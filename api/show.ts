import { type FoundRun, reduceAll } from '../parsers/batch/reduce.js';
import type { RunSet } from '../parsers/batch/runs.js';
import { withPipesCopied } from '../parsers/read/pipes.js';
import { standInOf } from '../parsers/values/sightings.js';
import { contentListener } from '../parsers/writer/contents.js';
import { nodeName } from '../src/graph/nodes.js';
import { type RunView, viewRun } from '../src/graph/view.js';
import { callsAt } from '../src/show/evidence.js';
import {
  type LabelledCall,
  labelled,
  type Shown,
  type ShownCall,
  type ShownRun,
  withOrigins,
} from '../src/show/shown.js';
import {
  FIXED_TOPICS,
  FLOW_SORTS,
  isFlowTopic,
  needsOf,
  type TopicCounts,
  topicNamed,
  topicsNamed,
  topicsOf,
  topicsOfFlow,
} from '../src/show/topics.js';
import { displayPath } from '../src/system/machine.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import { type Flow, TOOK } from '../src/trace/flows.js';
import { groupBy } from '../src/trace/group-by.js';
import { cleanName, sortedUnique } from '../src/trace/names.js';
import { ASPECTS, isOwnTool, lacksFlows, type Run } from '../src/trace/run.js';
import { nearestWords } from '../src/trace/suggest.js';
import { counted, listed } from '../src/trace/wording.js';
import { readContents } from './contents.js';
import { type Context, createContext } from './context.js';
import { toTopics } from './reducers.js';
import { type RunSelection, reduceRuns } from './runs.js';
import type { FindingSources, TracedFinding } from './show-findings.js';
import { passagesOf, secretHider, secretsOf } from './show-flows.js';

export interface ShowOptions extends RunSelection, FindingSources {
  /** A finding's id, or topics joined by `+`: effects, kinds of call, flows, hosts, tools, servers and roles. */
  what: string;
  /** How many calls, the newest. Default: 20. */
  limit?: number;
}

/** The calls that match in one run. They are counted without its events, where that can be done. */
interface Match {
  run: FoundRun;
  count: number;
  /** The place of its flows in `FLOW_SORTS`. The lowest are kept and printed first. */
  rank: number;
  calls(): Promise<LabelledCall[]>;
}

type Matches = Pick<Shown, 'what' | 'meaning' | 'finding' | 'notes'> & { matches: Match[] };

/** The calls behind a name or a finding, with their content. Keep the result from sinks, caches and MCP replies. */
export async function show(options: ShowOptions): Promise<Shown> {
  const context = await createContext(options);
  return withPipesCopied(context.machine, options.paths ?? [], async (paths) => {
    const sought = await (await import('./show-findings.js')).soughtForFinding(context, options);
    const found = await reduceRuns(
      { ...context, sought },
      { ...options, paths },
      { topics: toTopics(context) },
    );
    const { matches, ...subject } = await lookUp(context, options, found);
    const kept = await newestOf(matches, options.limit ?? 20);
    const runs = matches.toSorted((a, b) => a.rank - b.rank).flatMap((match) => kept.get(match) ?? []);
    await addContents(context, runs, found, options);
    for (const run of runs) addPassages(run);
    for (const [at, copy] of paths.entries()) {
      const [name, pipe = copy] = [displayPath(context.machine, copy), options.paths?.[at]];
      for (const { event } of copy === pipe ? [] : withOrigins(runs.flatMap(({ calls }) => calls)))
        for (const place of [event, ...event.flows.map(({ source }) => source)])
          if (place.file === name) place.file = pipe === '-' ? '(standard input)' : pipe;
    }
    const byRun = groupBy(inTurn(matches), ({ run }) => run);
    const leftOf = (match: Match): number => match.count - (kept.get(match)?.calls.length ?? 0);
    const earlier = [...byRun]
      .map(([{ id }, own]) => ({ id, calls: own.reduce((sum, match) => sum + leftOf(match), 0) }))
      .filter(({ calls }) => calls > 0);
    const calls = matches.reduce((sum, { count }) => sum + count, 0);
    return {
      ...subject,
      totals: { calls, runs: byRun.size, searched: found.runs.length },
      runs,
      earlier,
    };
  });
}

async function lookUp(
  context: Context,
  options: ShowOptions,
  { runs, topics }: { runs: FoundRun[]; topics: TopicCounts[] },
): Promise<Matches> {
  const typed = cleanName(options.what);
  const known = sortedUnique(topics.flat().flatMap(([names]) => names)).filter((id) => !FIXED_TOPICS.has(id));
  const wanted = topicsNamed(typed, known);
  if (wanted) return { ...byTopics(context, wanted, runs, topics), what: typed };
  const findings = await (await import('./show-findings.js')).traceFindings(context, options, runs, typed);
  const [match, ...others] = findings.filter(({ finding }) => typed !== '?' && finding.id.startsWith(typed));
  if (match && others.length === 0 && typed.length >= match.finding.rule.length)
    return byFinding(match, runs);
  const ids = findings.map(({ finding }) => finding.id);
  if (match && typed.length >= match.finding.rule.length) {
    throw new AgentCertifyError('usage', `"${typed}" begins the id of more than one finding`, {
      hint: `Choose one of: ${listed(
        ids.filter((id) => id.startsWith(typed)),
        12,
      )}.`,
    });
  }
  throw unknownWord(typed.split('+').find((word) => !topicNamed(word.trim(), known)) ?? typed, known, ids);
}

function unknownWord(word: string, known: readonly string[], ids: readonly string[]): AgentCertifyError {
  const isFlow = /->|→/.test(word);
  const names = known
    .filter((id) => isFlowTopic(id) === isFlow)
    .map((id) => (id.startsWith('mcp:') ? id : nodeName(id)));
  const isId = /^[a-z_]+-[0-9a-f]{4,}$/.test(word);
  const bare = word.replace(/^(agent|step|tool|host|flow):/, '');
  const near = nearestWords(bare, isId ? ids : [...FIXED_TOPICS.keys(), ...names, ...ids]);
  const advice = isId
    ? 'Name the traces that showed it, with the same --baseline, --policy, --cert or --profile. A finding on configuration, or on a file that was not read, has no calls.'
    : isFlow
      ? 'A flow is "TOOL -> TOOL" or "TOOL -> TOOL(PARAMETER)". `show flow` prints them all.'
      : `They have ${listed(names, 8)}.\nThe effects and kinds of call are ${[...FIXED_TOPICS.keys()].join(', ')}.`;
  const subject = isId ? 'finding' : isFlow ? 'flow' : 'finding, effect, host, tool or role';
  return new AgentCertifyError('usage', `these runs have no ${subject} named "${word}"`, {
    hint: [near.length > 0 && `Did you mean ${near.join(' or ')}?`, (isId || near.length === 0) && advice]
      .filter(Boolean)
      .join(' '),
  });
}

function byTopics(
  context: Context,
  wanted: readonly string[],
  runs: readonly FoundRun[],
  counts: readonly TopicCounts[],
): Omit<Matches, 'what'> {
  const hasAll = (topics: readonly string[]): boolean => wanted.every((topic) => topics.includes(topic));
  const ofFlows = wanted.filter(isFlowTopic);
  // A call's worst flow gives its rank, which says nothing of one that was asked for by name.
  const rankOf = (topics: readonly string[]): number =>
    ofFlows.join() === 'flow' ? [...FLOW_SORTS.keys()].findIndex((sort) => topics.includes(sort)) : 0;
  const callsOf = (view: RunView, rank: number): LabelledCall[] =>
    view.actions.flatMap((action) => {
      const topics = topicsOf(action, view);
      const isAsked = (flow: Flow): boolean =>
        ofFlows.length > 0 && ofFlows.every((topic) => topicsOfFlow(flow, action).includes(topic));
      return hasAll(topics) && rankOf(topics) === rank ? labelled(action, view, isAsked) : [];
    });
  const matches = runs.flatMap((run, at) => {
    const matching = (counts[at] ?? []).filter(([topics]) => hasAll(topics));
    return [...groupBy(matching, ([topics]) => rankOf(topics))].map(([rank, same]) => ({
      run,
      rank,
      count: same.reduce((sum, [, calls]) => sum + calls, 0),
      calls: () => callReader(context, (view) => callsOf(view, rank))(run),
    }));
  });
  const callless = matches
    .filter(({ count }) => count === 0 && wanted.includes('failed_run'))
    .map(({ run }) => `${run.id} (${run.files[0]})`);
  return {
    meaning: wanted.flatMap((topic) => FIXED_TOPICS.get(topic) ?? []).join(', and ') || null,
    finding: null,
    notes: [
      ...(callless.length > 0 ? [`Ended on an error before any call: ${listed(callless, 8)}.`] : []),
      ...blindSpots(wanted, runs),
    ],
    matches: matches.filter(({ count }) => count > 0),
  };
}

/** Finding nothing means little in a trace that could not have shown it. */
function blindSpots(wanted: readonly string[], runs: readonly FoundRun[]): string[] {
  const untraced = wanted.some(isFlowTopic) ? runs.filter(lacksFlows).length : 0;
  if (untraced > 0) return [`Not checked: the traces of ${counted(untraced, 'run')} cannot show flows.`];
  return ASPECTS.flatMap((aspect) => {
    const blind = runs.filter(({ missing }) => missing.includes(aspect)).length;
    const matters = wanted.some((topic) => needsOf(topic).includes(aspect));
    return matters && blind > 0
      ? `The traces of ${counted(blind, 'run')} record no ${aspect}, so calls may be missing here.`
      : [];
  });
}

async function byFinding(
  { finding, context, locations, note }: TracedFinding,
  runs: readonly FoundRun[],
): Promise<Matches> {
  const matches: Match[] = [];
  for (const [at, run] of runs.entries()) {
    const places = locations(at);
    const calls =
      places.length > 0 ? await callReader(context, (view) => callsAt(view, finding, places))(run) : [];
    if (calls.length > 0) matches.push({ run, rank: 0, count: calls.length, calls: async () => calls });
  }
  return {
    what: finding.id,
    meaning: null,
    finding,
    notes: note && matches.length > 0 ? [note] : [],
    matches,
  };
}

/** Loads a run's events. Nothing of this is cached. */
function callReader(
  { classifier }: Context,
  pick: (view: RunView) => LabelledCall[],
): (run: FoundRun) => Promise<LabelledCall[]> {
  const calls = { name: 'shown', key: null, reduce: (run: Run) => pick(viewRun(run, classifier)) };
  return async (run) => (await reduceAll([run], { calls })).calls.flat();
}

const inTurn = (matches: readonly Match[]): Match[] => matches.toReversed().sort((a, b) => a.rank - b.rank);

/** In a run that is cut, the first call of each part stays, so that a finding can still be followed. */
async function newestOf(matches: readonly Match[], limit: number): Promise<Map<Match, ShownRun>> {
  const runs = new Map<Match, ShownRun>();
  let room = limit;
  for (const match of inTurn(matches)) {
    if (room <= 0) break;
    const all = await match.calls();
    const kept = all.filter(
      ({ part }, at) =>
        at >= all.length - room ||
        (part !== null && part !== TOOK && all.findIndex((each) => each.part === part) === at),
    );
    runs.set(match, { run: match.run, calls: kept, gaps: [], hide: (text) => text });
    room -= kept.length;
  }
  return runs;
}

/** Reads again only the files that hold these calls and their results. */
async function addContents(
  context: Context,
  runs: ShownRun[],
  { files }: RunSet<FoundRun>,
  selection: RunSelection,
): Promise<void> {
  const filesOf = ({ event, result }: ShownCall): string[] => [event.file, result?.file ?? event.file];
  const calls = withOrigins(runs.flatMap((run) => run.calls));
  const listener = contentListener(calls, {
    call: (call, input) => Object.assign(call, { input }),
    result: (call, output) => Object.assign(call, { output: standInOf(output) ? undefined : output }),
  });
  const needed = new Set(calls.flatMap(filesOf));
  // The events of a native trace name the files that they first came from, which were not asked for.
  const sources = files.filter(({ file, format }) => needed.has(file) && format !== 'native');
  const faults = await readContents(context, sources, selection, listener);
  function whyNoInput({ event }: ShownCall, { format }: ShownRun['run']): string {
    if (selection.clickhouse !== undefined)
      return "A fleet's server holds no arguments. Run this on the machine that has the trace.";
    if (!sources.some(({ file }) => file === event.file))
      return 'A native trace holds no arguments. Each call names the file that it was exported from.';
    if (event.args === null) return `This ${format} trace does not record the arguments of every call.`;
    return faults.get(event.file) ?? 'The arguments of some calls were not found again in the trace.';
  }
  for (const { run, calls: own, gaps } of runs)
    gaps.push(...new Set(own.filter(({ input }) => !input).map((call) => whyNoInput(call, run))));
}

function addPassages(shown: ShownRun): void {
  const calls = withOrigins(shown.calls);
  shown.hide = secretHider(calls.flatMap(({ secretOrigins }) => secretOrigins.flatMap((each) => each ?? [])));
  for (const call of calls) {
    call.isWithheld = call.secretOrigins.some((origin) => !origin || secretsOf(origin).length === 0);
    const isBuiltIn = isOwnTool(call.event, shown.run);
    for (const flow of call.flows) Object.assign(flow, passagesOf(call, flow, isBuiltIn, shown.hide));
  }
}

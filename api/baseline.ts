import { type Baseline, compareWithBaseline, knownVolume, permittedBy } from '../src/baseline/baseline.js';
import type { Coverage } from '../src/baseline/coverage.js';
import { accept, obstaclesTo, type Proposal, proposalsOf, reject } from '../src/baseline/decide.js';
import { proposalsSchema } from '../src/baseline/file.js';
import { type Footprint, learnPermitted } from '../src/baseline/footprint.js';
import { mergePermitted } from '../src/baseline/permitted.js';
import type { BaselineSummary, DecisionResult } from '../src/baseline/result.js';
import type { Settledness } from '../src/baseline/settled.js';
import { isFindingId, proposalNamed } from '../src/baseline/subject.js';
import { type FlowEdge, flowEdges } from '../src/scan/flow-calls.js';
import type { Drift } from '../src/scan/picture.js';
import { type StateFormat, stateFile } from '../src/system/state-file.js';
import { digest } from '../src/trace/digest.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import type { Finding } from '../src/trace/finding.js';
import type { Unread } from '../src/trace/unread.js';
import { counted } from '../src/trace/wording.js';
import {
  acceptHint,
  type BaselineChoice,
  guardBaseline,
  requireBaseline,
  type StoredBaseline,
  updateBaseline,
} from './baseline-file.js';
import { type CommonOptions, type Context, createContext } from './context.js';
import { toFootprint, toSynopsis } from './reducers.js';
import { type RunSelection, reduceRuns } from './runs.js';
import { unreadOf } from './unread.js';

export interface BaselineOptions extends CommonOptions {
  /** The baseline file. Default: the project's. */
  baseline?: string;
}

/** The runs are where a finding id, or a name that the baseline lacks, is looked up. */
export interface DecisionOptions extends BaselineOptions, RunSelection {
  /** A tool, host, MCP server, role, link (`main -> Bash`) or finding id. */
  subject: string;
}

export interface BaselineCheck {
  file: string;
  /** `settled.runs` is how many runs were learned. */
  settled: Settledness;
  coverage: Coverage;
  findings: Finding[];
}

/** Compares runs with a baseline. `drift` is for drawing them, so the unused rest of the baseline is left out. */
export function checkBaseline(
  context: Context,
  stored: StoredBaseline,
  runs: readonly Footprint[],
  choice: RunSelection & BaselineChoice,
): { check: BaselineCheck; drift: Drift } {
  const { baseline, file } = stored;
  const { findings, coverage, added } = compareWithBaseline(baseline, runs, acceptHint(choice));
  if (findings.some((finding) => finding.runs.length > 0)) rememberFindings(context, stored, runs);
  return {
    check: { file, settled: baseline.settled, coverage, findings },
    drift: { before: permittedBy(baseline), after: null, added, unused: [] },
  };
}

/** Only the part of a scan that compares with the baseline, so here there has to be one. */
export async function checkAnomalies(
  options: RunSelection & BaselineOptions,
): Promise<BaselineCheck & { flows: FlowEdge[]; unread: Unread[] }> {
  const context = await createContext(options);
  const stored = await requireBaseline(context, options.baseline);
  const found = await reduceRuns(context, options, {
    footprints: toFootprint(context),
    synopses: toSynopsis(context),
  });
  const { check } = checkBaseline(context, stored, found.footprints, options);
  const flows = flowEdges(found.synopses.flatMap(({ flowCalls }) => flowCalls));
  return { ...check, flows, unread: unreadOf(context, options, found) };
}

export function summariseBaseline(baseline: Baseline, file: string): BaselineSummary {
  const { settled, missing, decisions, ranges } = baseline;
  const permitted = permittedBy(baseline);
  return {
    schemaVersion: 1,
    file,
    settled,
    missing,
    permitted,
    decisions,
    volume: knownVolume(baseline),
    ranges,
  };
}

/** What the baseline permits, for a reviewer. */
export async function showBaseline(options: BaselineOptions = {}): Promise<BaselineSummary> {
  const { baseline, file } = await requireBaseline(await createContext(options), options.baseline);
  return summariseBaseline(baseline, file);
}

/** Permits something from now on, whatever is learned later. `force` lifts a rejection of it. */
export async function acceptInBaseline(
  options: DecisionOptions & { force?: boolean },
): Promise<DecisionResult> {
  const { earlier, file, proposal } = await decide(options, (baseline, proposal) =>
    accept(baseline, proposal, options.force),
  );
  const { grants, volume } = proposal;
  return {
    schemaVersion: 1,
    file,
    decision: 'accepted',
    grants,
    volume,
    lifted: obstaclesTo(earlier, proposal),
  };
}

/** Makes something critical from now on, whatever is learned or was accepted. */
export async function rejectInBaseline(options: DecisionOptions): Promise<DecisionResult> {
  const { file, proposal } = await decide(options, reject);
  const { causes, volume } = proposal;
  return { schemaVersion: 1, file, decision: 'rejected', grants: causes, volume, lifted: [] };
}

async function decide(
  options: DecisionOptions,
  apply: (baseline: Baseline, proposal: Proposal) => Baseline,
): Promise<{ earlier: Baseline; file: string; proposal: Proposal }> {
  const context = await createContext(options);
  await guardBaseline(context, options.baseline);
  const lookUp = isFindingId(options.subject) ? proposalById : proposalByName;
  const proposal = await lookUp(context, await requireBaseline(context, options.baseline), options);
  return updateBaseline(context, options.baseline, async () => {
    const { baseline: earlier, file } = await requireBaseline(context, options.baseline);
    return { earlier, file, proposal, baseline: apply(earlier, proposal) };
  });
}

function namesRuns({ paths = [], all, since, last, run }: RunSelection): boolean {
  return paths.length > 0 || Boolean(all ?? since ?? last ?? run);
}

async function footprintsOf(context: Context, selection: RunSelection): Promise<Footprint[]> {
  return (await reduceRuns(context, selection, { footprints: toFootprint(context) })).footprints;
}

async function proposalById(
  context: Context,
  stored: StoredBaseline,
  options: DecisionOptions,
): Promise<Proposal> {
  const isMeant = ({ id }: Proposal): boolean => id === options.subject;
  const named = namesRuns(options);
  const recent = named ? undefined : recentFindings(context, stored).find(isMeant);
  if (recent) return recent;
  const runs = await footprintsOf(context, options).catch((error: unknown) => {
    if (!named && error instanceof AgentCertifyError && error.code === 'empty') return [];
    throw error;
  });
  const found = proposalsOf(stored.baseline, runs).find(isMeant);
  if (found) return found;
  throw new AgentCertifyError(
    'usage',
    `no drift finding in ${counted(runs.length, 'run')} has the id ${options.subject}`,
    {
      hint: 'Name the traces that showed it after the id. It may be accepted already, or be a note or a policy finding, which a baseline does not decide.',
    },
  );
}

async function proposalByName(
  context: Context,
  { baseline }: StoredBaseline,
  options: DecisionOptions,
): Promise<Proposal> {
  const runs = namesRuns(options) ? await footprintsOf(context, options) : [];
  const set = mergePermitted([
    baseline.learned,
    { ...permittedBy(baseline), rejections: [] },
    learnPermitted(runs),
  ]);
  const { classifier, notice } = context;
  return proposalNamed(options.subject, { set, clients: baseline.clients, classifier, notice });
}

const MOST_REMEMBERED = 1000;

/** A cache, so that a read-only home, as in some CI jobs, fails no check: an id can still be found in the traces. */
const FORMAT: StateFormat<{ items: Proposal[] }> = {
  name: 'findings-v1/*.json',
  isCache: true,
  version: 1,
  check: ({ items }) => ({ items: proposalsSchema.safeParse(items).data ?? [] }),
};

/** The findings last reported against this baseline. */
function recentFindings({ machine }: Context, { path }: StoredBaseline): Proposal[] {
  return stateFile(FORMAT, machine, digest(path)).read()?.items ?? [];
}

/** Lets an id be accepted without its traces, and for just what was shown, though the run has gone on since. */
function rememberFindings(context: Context, stored: StoredBaseline, runs: readonly Footprint[]): void {
  const latest = proposalsOf(stored.baseline, runs);
  const ids = new Set(latest.map(({ id }) => id));
  const earlier = recentFindings(context, stored).filter(({ id }) => !ids.has(id));
  stateFile(FORMAT, context.machine, digest(stored.path)).write({
    items: [...latest, ...earlier].slice(0, MOST_REMEMBERED),
  });
}

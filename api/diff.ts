import type { FoundRun } from '../parsers/batch/reduce.js';
import { statIfPresent } from '../parsers/read/walk.js';
import { BASELINE_TYPE } from '../src/baseline/baseline.js';
import { withAccepted } from '../src/baseline/decide.js';
import { diffSides, type Side } from '../src/baseline/diff.js';
import { unresolvedIn } from '../src/baseline/footprint.js';
import { learnBaseline } from '../src/baseline/learn.js';
import type { DiffResult } from '../src/baseline/result.js';
import type { Pictured } from '../src/scan/picture.js';
import { readText } from '../src/system/files.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import { acceptHint, baselinePath, requireBaseline } from './baseline-file.js';
import { type CommonOptions, type Context, createContext } from './context.js';
import { toTrainingRun } from './reducers.js';
import { type RunSelection, reduceRuns } from './runs.js';
import { unreadOf } from './unread.js';

export interface DiffOptions extends CommonOptions {
  /** A trace, a folder of traces or a baseline. */
  before: string;
  /** Default: the project's runs. */
  after?: string;
  /** Of the later runs, only those whose id is, or starts with, this. */
  run?: string;
  /** The format of the traces, instead of detecting it. */
  from?: string;
}

const LARGEST_BASELINE = 64 * 1024 * 1024;
/** Within a trace's strings the quotes would be escaped, so a trace that only mentions a baseline does not match. */
const BASELINE_MARK = new RegExp(`"type"\\s*:\\s*"${BASELINE_TYPE}"`);

/** What `after` does that `before` did not, and what it no longer uses. */
export async function diff(options: DiffOptions): Promise<Pictured<DiffResult>> {
  if (options.before === '-' && options.after === '-')
    throw new AgentCertifyError('usage', 'only one side can come from standard input');
  const { from, run } = options;
  const later = { paths: options.after === undefined ? [] : [options.after], from, run };
  const context = await createContext(options);
  const before = await readSide(context, { paths: [options.before], from });
  const after = await readSide(context, later);
  const hint =
    after.runs && !before.runs
      ? acceptHint({ ...later, config: options.config, baseline: options.before })
      : () => 'Check that this change is intended.';
  const result = diffSides(before, after, hint);
  const { added, unused } = result;
  const drift = {
    before: result.before.permitted,
    after: after.runs ? null : result.after.permitted,
    added,
    unused,
  };
  return {
    ...result,
    picture: async () => (await import('./picture.js')).pictureOfRuns(context, after.found, drift),
  };
}

async function readSide(context: Context, selection: RunSelection): Promise<Side & { found: FoundRun[] }> {
  const [named] = selection.paths ?? [];
  const path = named ?? selection.run ?? 'this project';
  if (named !== undefined && (await isBaseline(baselinePath(context, named))))
    return {
      path,
      baseline: (await requireBaseline(context, named)).baseline,
      runs: null,
      unread: [],
      found: [],
    };
  const found = await reduceRuns(context, selection, { training: toTrainingRun(context) });
  const unread = unreadOf(context, selection, found);
  // Traces approve nothing, and an unresolved destination that both sides show is no change.
  const baseline = withAccepted(learnBaseline(found.training), unresolvedIn(found.training));
  return { path, baseline, runs: found.training, unread, found: found.runs };
}

async function isBaseline(path: string): Promise<boolean> {
  const stats = statIfPresent(path);
  if (!stats?.isFile() || stats.size > LARGEST_BASELINE || path.endsWith('.jsonl')) return false;
  // What is no text, such as a compressed trace, is for the trace reader to judge.
  return BASELINE_MARK.test(await readText(path).catch(() => ''));
}

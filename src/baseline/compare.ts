import type { RunView } from '../graph/view.js';
import { type Finding, findingId, mergeFindings } from '../trace/finding.js';
import type { Aspect } from '../trace/run.js';
import { counted, listed } from '../trace/wording.js';
import { AccessReader, accessesOfSet } from './access.js';
import { type Change, Changes } from './changes.js';
import { type Coverage, coverageOf } from './coverage.js';
import { type Footprint, hidesHumanGate, learnPermitted, missingFrom } from './footprint.js';
import { describeGrant, type Grant, grantKey, sortGrants } from './grant.js';
import { measureEdges, measuresOf } from './measures.js';
import { mergePermitted, type PermittedSet } from './permitted.js';
import { NOT_IN_VERSION_1 } from './version-1.js';
import { type ApprovalHint, findingOf } from './wording.js';

export interface Comparison {
  /** Worst first. */
  findings: Finding[];
  /** Everything that the findings bring. */
  added: Grant[];
  coverage: Coverage;
}

export function changesOfRuns(set: PermittedSet, runs: readonly Footprint[]): Changes {
  const changes = new Changes(set);
  for (const { run, accesses } of runs) {
    for (const access of accesses) changes.add(access, run.id);
  }
  return changes;
}

/** Leaves out of a footprint the accesses that no comparison with this set would speak of, which are most of its size. */
export function trimmerFor(set: PermittedSet): <Run extends Footprint>(run: Run) => Run {
  const changes = new Changes(set);
  return (run) =>
    hidesHumanGate(set, run)
      ? run
      : { ...run, accesses: run.accesses.filter((each) => changes.add(each, null)) };
}

/** What finished runs do that the set does not permit, and how much of it they use. */
export function compareRuns(set: PermittedSet, runs: readonly Footprint[], hint: ApprovalHint): Comparison {
  const used = learnPermitted(runs);
  const coverage = coverageOf(
    set,
    used,
    missingFrom(runs),
    runs.every(({ run }) => run.permissionMode),
  );
  if (runs.some((run) => hidesHumanGate(set, run))) coverage.notChecked.push('human input');
  const before = indexOf(set);
  // A run is a small part of the whole, so its own index differs every time. It is news only with new links.
  const isReshaped = before !== indexOf(mergePermitted([set, used]));
  const notes = [...unusedNote(coverage), ...(isReshaped ? indexNote(before, indexOfRuns(runs)) : [])];
  const changes = changesOfRuns(set, runs);
  return comparison(changes.list(), [...notes, ...uncoveredNote(changes, hint)], coverage, hint);
}

/** What `after` adds to `before`. `missing` is what the traces behind `after` cannot tell. */
export function compareSets(
  before: PermittedSet,
  after: PermittedSet,
  hint: ApprovalHint,
  missing: readonly Aspect[] = [],
): Comparison {
  // A reviewer of the later set is to see its effects, also where the earlier one did not cover them.
  const changes = new Changes({ ...before, legacy: false });
  for (const access of accessesOfSet(after)) changes.add(access, null);
  const found = changes.list();
  const coverage = coverageOf({ ...before, legacy: after.legacy }, after, missing, after.modes.length > 0);
  const notes = [
    ...liftedRejections(before, after, found, hint),
    ...liftedChecks(before, after, hint),
    ...unusedNote(coverage),
    ...(showsGraph(missing) ? indexNote(indexOf(before), indexOf(after)) : []),
  ];
  return comparison(found, notes, coverage, hint);
}

/**
 * For a run that is still going. Call the result whenever the view has new events, and with `true` at the run's end:
 * it gives the findings that are new, or that have come to cover more. It reads each event only once.
 */
export function followRun(
  set: PermittedSet,
  view: RunView,
  hint: ApprovalHint,
): (ended?: boolean) => Finding[] {
  const observer = new AccessReader(view);
  const changes = new Changes(set);
  const told = new Map<string, string>();
  const extentOf = ({ grants, tried }: Change): string => `${grants.size} ${tried.size}`;
  return (ended = false) => {
    for (const access of observer.take(ended)) changes.add(access, view.run.id);
    const grown = changes.list().filter((change) => told.get(change.id) !== extentOf(change));
    for (const change of grown) told.set(change.id, extentOf(change));
    return mergeFindings(grown.map((change) => findingOf(change, hint)));
  };
}

function comparison(changes: Change[], notes: Finding[], coverage: Coverage, hint: ApprovalHint): Comparison {
  return {
    findings: mergeFindings(
      withoutFalseGain([...changes.map((change) => findingOf(change, hint)), ...notes]),
    ),
    added: sortGrants(changes.flatMap(({ grants }) => [...grants.values()])),
    coverage,
  };
}

function note(rule: string, message: string, hint: string, details: Finding['evidence']['details']): Finding {
  const evidence = { nodes: [], locations: [], details };
  return { id: findingId(rule), rule, severity: 'info', message, runs: [], evidence, hint };
}

function liftedRejections(
  before: PermittedSet,
  after: PermittedSet,
  changes: readonly Change[],
  hint: ApprovalHint,
): Finding[] {
  const accounted = new Set([
    ...after.rejections.map(grantKey),
    ...changes.flatMap(({ causes }) => [...causes.keys()]),
  ]);
  return before.rejections
    .filter((rejection) => !accounted.has(grantKey(rejection)))
    .map((rejection) => {
      const [rule, words] = ['rejection_lifted', describeGrant(rejection)];
      const id = findingId(rule, grantKey(rejection));
      const lifted = note(rule, `No longer rejected: ${words}.`, hint(id, rule), { lifts: words });
      return { ...lifted, id, severity: 'critical' };
    });
}

function liftedChecks(before: PermittedSet, after: PermittedSet, hint: ApprovalHint): Finding[] {
  if (before.legacy || !after.legacy) return [];
  const [rule, message] = ['checks_lifted', `No longer checked: ${NOT_IN_VERSION_1}.`];
  return [{ ...note(rule, message, hint(findingId(rule), rule), {}), severity: 'critical' }];
}

/** Only `info`: a set of version 1 permitted all of this, by not seeing it. */
function uncoveredNote({ uncovered }: Changes, hint: ApprovalHint): Finding[] {
  const isEffect = ({ kind }: Grant): number => Number(kind === 'effect');
  const grants = sortGrants(uncovered.values()).sort((a, b) => isEffect(b) - isEffect(a));
  const [rule, words] = ['not_covered', grants.map(describeGrant)];
  const message = `Version 1 does not cover ${listed(words)}.`;
  return words.length > 0 ? [note(rule, message, hint(findingId(rule), rule), { uncovered: words })] : [];
}

function unusedNote({ unused }: Coverage): Finding[] {
  if (unused.length === 0) return [];
  const words = unused.map(describeGrant);
  const message = `${counted(words.length, 'permission')} went unused: ${listed(words)}.`;
  const hint = 'Using less is fine. If they are gone for good, learn again from recent runs only.';
  return [note('unused', message, hint, { unused: words })];
}

function showsGraph(missing: readonly Aspect[]): boolean {
  return !missing.includes('tools') && !missing.includes('delegation');
}

function indexOf(set: PermittedSet): number {
  return measuresOf(set).fragilityIndex;
}

/** The figure that `scan` gives for these runs. Null if their traces leave out part of the graph. */
export function indexOfRuns(runs: readonly Footprint[]): number | null {
  return showsGraph(missingFrom(runs))
    ? measureEdges(runs.flatMap(({ edges }) => edges)).fragilityIndex
    : null;
}

/** Skipping a gate tends to lower the index, which must not stand beside it as if it were a gain. */
export function withoutFalseGain(findings: Finding[]): Finding[] {
  const skips = findings.some(({ rule }) => rule === 'gate_skipped');
  return findings.filter(({ rule }) => !skips || rule !== 'index_moved');
}

export function indexNote(before: number | null, after: number | null): Finding[] {
  const [from, to] = [before?.toFixed(2), after?.toFixed(2)];
  if (!from || !to || from === to) return [];
  const hint =
    'The index is the share of links that lie in no triangle. Lower is not safer: a way round an approval lowers it too.';
  const details = { before: Number(from), after: Number(to) };
  return [note('index_moved', `The fragility index moves from ${from} to ${to}.`, hint, details)];
}

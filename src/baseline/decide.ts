import { AgentCertifyError } from '../trace/errors.js';
import { listed } from '../trace/wording.js';
import { type Baseline, knownVolume, permittedBy } from './baseline.js';
import { changesOfRuns } from './compare.js';
import type { Footprint } from './footprint.js';
import { describeGrant, type Grant, grant, rejects, sortGrants } from './grant.js';
import { mergeTools, type ToolFacts } from './permitted.js';
import { excessById, largest, type Volume } from './volume.js';

/** Something to decide on: a finding, or what a person named. */
export interface Proposal {
  id: string;
  /** What rejecting it forbids. */
  causes: Grant[];
  /** What accepting it permits. */
  grants: Grant[];
  tools: ToolFacts[];
  volume: Volume;
}

/** One for each finding that these runs raise against the baseline. */
export function proposalsOf(baseline: Baseline, runs: readonly Footprint[]): Proposal[] {
  const changes = changesOfRuns(permittedBy(baseline), runs)
    .list()
    .map(({ id, causes, grants, tools }) => ({
      id,
      causes: sortGrants(causes.values()),
      grants: sortGrants(grants.values()),
      tools: [...tools.values()],
      volume: largest([]),
    }));
  const volumes = [
    ...excessById(
      knownVolume(baseline),
      runs.map(({ size }) => size),
    ),
  ];
  return [...changes, ...volumes.map(([id, volume]) => ({ id, causes: [], grants: [], tools: [], volume }))];
}

/** The baseline as if a person had accepted these. */
export function withAccepted(baseline: Baseline, grants: readonly Grant[]): Baseline {
  const { decisions } = baseline;
  return {
    ...baseline,
    decisions: { ...decisions, accepted: sortGrants([...decisions.accepted, ...grants]) },
  };
}

/** The rejections that stand in the way of accepting it. */
export function obstaclesTo({ decisions }: Baseline, proposal: Proposal): Grant[] {
  const servers = proposal.tools.flatMap(({ server }) => (server ? [grant('server', null, server)] : []));
  const grants = [...proposal.grants, ...servers];
  return decisions.rejected.filter((rejection) =>
    grants.some((held) => rejects(rejection, held) || (rejects(held, rejection) && held.kind !== 'role')),
  );
}

/** A rejection wins, unless `force` lifts it. */
export function accept(baseline: Baseline, proposal: Proposal, force = false): Baseline {
  const { decisions } = baseline;
  const obstacles = obstaclesTo(baseline, proposal);
  if (obstacles.length > 0 && !force) {
    throw new AgentCertifyError('refused', `the baseline rejects ${listed(obstacles.map(describeGrant))}`, {
      hint: 'A rejection wins. To lift it, run the same command with --force.',
    });
  }
  return {
    ...baseline,
    decisions: {
      accepted: sortGrants([...decisions.accepted, ...proposal.grants]),
      rejected: decisions.rejected.filter((rejection) => !obstacles.includes(rejection)),
      tools: mergeTools([...decisions.tools, ...proposal.tools]),
      volume: largest([decisions.volume, proposal.volume]),
    },
  };
}

export function reject(baseline: Baseline, { id, causes }: Proposal): Baseline {
  if (causes.length === 0) {
    throw new AgentCertifyError('usage', `${id} is about the size of a run, which cannot be rejected`, {
      hint: 'It stays a warning until it is accepted or learned. A policy can set a hard limit.',
    });
  }
  const { decisions } = baseline;
  const accepted = decisions.accepted.filter((held) => !causes.some((cause) => rejects(cause, held)));
  const rejected = sortGrants([...decisions.rejected, ...causes]);
  return { ...baseline, decisions: { ...decisions, accepted, rejected } };
}

import { type RunView, spawnsOf } from '../graph/view.js';
import { sum } from '../health/statistics.js';
import { type Evidence, type Finding, findingId, locationOf, mergeFindings } from '../trace/finding.js';
import type { Aspect } from '../trace/run.js';
import { counted, figure, listed } from '../trace/wording.js';
import type { ApprovalHint } from './wording.js';

export const MEASURES = ['calls', 'bytesSent', 'subAgents', 'failures'] as const;
export type Measure = (typeof MEASURES)[number];

/** The size of one run, or the largest known. Null where the trace cannot tell. */
export type Volume = Record<Measure, number | null>;

export const MEASURE_WORDS: Record<Measure, string> = {
  calls: 'calls',
  bytesSent: 'bytes sent',
  subAgents: 'sub-agents',
  failures: 'failures',
};

/** The least rise that is more than chance: three failures where one was the most is no news. */
const NOISE: Record<Measure, number> = { calls: 20, bytesSent: 10_000, subAgents: 5, failures: 5 };

/** A run's volume, with what a finding about it shows. */
export interface RunSize {
  run: string;
  volume: Volume;
  refusedCalls: number;
  /** The agents that made calls, and where the last call stands. */
  evidence: Pick<Evidence, 'nodes' | 'locations'>;
}

export function sizeOf(view: RunView): RunSize {
  const { run, actions } = view;
  return {
    run: run.id,
    volume: volumeOf(view),
    refusedCalls: actions.filter(({ outcome }) => outcome === 'refused').length,
    evidence: {
      nodes: [...new Set(actions.flatMap(({ instance }) => instance.node ?? []))],
      locations: actions.slice(-1).map(({ event }) => locationOf(event)),
    },
  };
}

function volumeOf(view: RunView): Volume {
  const made = view.actions.filter(({ outcome }) => outcome !== 'refused');
  const sent = made.filter(({ callClass }) => callClass.capabilities.includes('send'));
  const given = (value: number, ...needs: Aspect[]): number | null =>
    needs.some((aspect) => view.run.missing.includes(aspect)) ? null : value;
  return {
    calls: given(made.length, 'tools'),
    bytesSent: given(sum(sent.map(({ event }) => event.bytes ?? 0)), 'tools', 'arguments'),
    subAgents: given(spawnsOf(view).length, 'delegation'),
    failures: given(made.filter(({ outcome }) => outcome === 'failed').length, 'tools', 'results'),
  };
}

/** Each measure's maximum. */
export function largest(volumes: readonly Volume[]): Volume {
  const most = (measure: Measure): number | null =>
    volumes.reduce<number | null>(
      (top, { [measure]: value }) => (value === null ? top : Math.max(top ?? 0, value)),
      null,
    );
  return {
    calls: most('calls'),
    bytesSent: most('bytesSent'),
    subAgents: most('subAgents'),
    failures: most('failures'),
  };
}

/** The measures at more than twice the known maximum, and well above noise. */
export function excessOf(volume: Volume, known: Volume): Measure[] {
  return MEASURES.filter((measure) => {
    const [value, most] = [volume[measure], known[measure]];
    return value !== null && most !== null && value > 2 * most && value - most >= NOISE[measure];
  });
}

/** The largest of each measure that is in excess, by the id of the finding that reports it. */
export function excessById(known: Volume, sizes: readonly RunSize[]): Map<string, Volume> {
  const found = new Map<string, Volume>();
  for (const { volume } of sizes) {
    for (const measure of excessOf(volume, known)) {
      const id = findingId('volume', excessOf(volume, known)[0] ?? measure);
      const excess = { ...largest([]), [measure]: volume[measure] };
      found.set(id, largest([excess, found.get(id) ?? excess]));
    }
  }
  return found;
}

/** A run that is large in several ways is one finding, named after the first. */
export function volumeFindings(known: Volume, sizes: readonly RunSize[], hint: ApprovalHint): Finding[] {
  return mergeFindings(
    sizes.flatMap(({ run, volume, refusedCalls, evidence }) => {
      const mentionsRefused = refusedCalls > 0 && excessOf(volume, known).includes('calls');
      const aside = mentionsRefused ? `, and ${counted(refusedCalls, 'refused call')} besides` : '';
      const words = `a run has ${excessWords(volume, known)}${aside}`;
      return excessFinding(volume, known, { words, runs: [run], evidence }, hint);
    }),
  );
}

/** For two baselines: the later one lets far larger runs pass. */
export function raisedVolume(before: Volume, after: Volume, hint: ApprovalHint): Finding[] {
  const words = `the later baseline knows runs of ${excessWords(after, before)}`;
  return excessFinding(after, before, { words, runs: [], evidence: { nodes: [], locations: [] } }, hint);
}

function excessFinding(
  volume: Volume,
  known: Volume,
  { words, runs, evidence }: { words: string; runs: string[]; evidence: RunSize['evidence'] },
  hint: ApprovalHint,
): Finding[] {
  const measures = excessOf(volume, known);
  const [first] = measures;
  if (!first) return [];
  const [rule, id] = ['volume', findingId('volume', first)];
  const details = Object.fromEntries(measures.map((measure) => [measure, volume[measure]]));
  const message = `Unusual volume: ${words}.`;
  return [
    {
      id,
      rule,
      severity: 'warning',
      message,
      runs,
      evidence: { ...evidence, details },
      hint: hint(id, rule),
    },
  ];
}

function excessWords(volume: Volume, known: Volume): string {
  return listed(
    excessOf(volume, known).map(
      (measure) =>
        `${figure(volume[measure] ?? 0)} ${MEASURE_WORDS[measure]} (the most known is ${figure(known[measure] ?? 0)})`,
    ),
  );
}

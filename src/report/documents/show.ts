import { inputExcerpt, outputExcerpt } from '../../show/excerpt.js';
import type { Shown, ShownCall, ShownRun } from '../../show/shown.js';
import type { Outcome } from '../../trace/events.js';
import { projectName } from '../../trace/run.js';
import { counted, figure, listed, shellWord } from '../../trace/wording.js';
import {
  type Block,
  type Document,
  type NextStep,
  type Phrase,
  paragraphs,
  quiet,
  section,
  type Text,
} from '../document.js';
import { locationText } from '../findings.js';

const TONES: Partial<Record<Outcome, Phrase['style']>> = { failed: 'critical', refused: 'warning' };

export function showReport(shown: Shown, { full, limit }: { full: boolean; limit: number }): Document {
  const { what, meaning, finding, totals, notes } = shown;
  const runs = shown.runs.map((run) => runSection(run, full));
  const printed = shown.runs.reduce((sum, { calls }) => sum + calls.length, 0);
  const again = (...flags: (string | false)[]): string =>
    ['agent-certify show', shellWord(what), ...flags].filter(Boolean).join(' ');
  const steps: (NextStep | false)[] = [
    printed < totals.calls && {
      command: again(full && '--full', `--limit ${totals.calls}`),
      purpose: `also the ${counted(totals.calls - printed, 'earlier call')}`,
    },
    runs.some(({ cut }) => cut) && {
      command: again('--full', `--limit ${limit}`),
      purpose: 'whole arguments and results',
    },
  ];
  const offered = steps.filter((step) => step !== false);
  return {
    title: `${what}: ${tally(totals)}${meaning ? ` (${meaning})` : ''}`,
    blocks: [
      ...paragraphs(finding && [{ text: finding.severity, style: finding.severity }, ` ${finding.message}`]),
      ...runs.flatMap(({ blocks }) => blocks),
      ...section(null, paragraphs(...notes)),
      ...section('Left out', offered.length > 0 ? [{ kind: 'commands', steps: offered }] : []),
    ],
  };
}

function tally({ calls, runs, searched }: Shown['totals']): string {
  if (calls === 0) return `no call in ${counted(searched, 'run')}`;
  return `${counted(calls, 'call')} in ${runs < searched ? `${figure(runs)} of ` : ''}${counted(searched, 'run')}`;
}

function runSection({ run, calls, gaps }: ShownRun, full: boolean): { blocks: Block[]; cut: boolean } {
  const entries = calls.map((call) => entryOf(call, full));
  const heading = [`Run ${run.id}`, projectName(run.project), run.format].filter(Boolean).join(' · ');
  const lines = entries.flatMap((entry, at) => (at > 0 ? ['', ...entry.lines] : entry.lines));
  return {
    blocks: section(heading, paragraphs(...gaps.map(quiet)), [{ kind: 'listing', lines }]),
    cut: entries.some(({ cut }) => cut),
  };
}

function entryOf(call: ShownCall, full: boolean): { lines: Text[]; cut: boolean } {
  const input = call.input && inputExcerpt(call.input, full);
  const output = outputExcerpt(call, full);
  // Every line of content stands behind a bar, so that none can pass for a line of the report.
  const behind = (bar: string, lines: string[] = []): Text[] =>
    lines.map((line) => [quiet(`  ${bar} `), line]);
  return {
    lines: [
      headOf(call),
      ...behind('│', input?.lines),
      ...behind('←', output.lines),
      quiet(`  ${locationText(call.event)}`),
    ],
    cut: input?.cut || output.cut,
  };
}

function headOf({ event, role, outcome, part, callClass }: ShownCall): Text {
  const { effects, sends, fetches, secrets } = callClass;
  const named = (word: string, names: readonly string[]): string[] =>
    names.length > 0 ? [`${word} ${listed(names)}`] : [];
  const facts: (string | Phrase)[] = [
    ...(part ? [{ text: part, style: 'strong' as const }] : []),
    ...(event.time === null ? [] : [new Date(event.time).toISOString().replace(/T(.*)\.\d+/, ' $1')]),
    { text: `${role} → ${event.tool}`, style: 'strong' },
    { text: outcome === 'unknown' ? 'outcome unknown' : outcome, style: TONES[outcome] },
    ...effects.map((text): Phrase => ({ text, style: 'warning' })),
    ...named('to', sends),
    ...named('from', fetches),
    ...named('secret:', secrets),
  ];
  return facts.flatMap((fact, at) => [at === 0 ? '  ' : ' · ', fact]);
}

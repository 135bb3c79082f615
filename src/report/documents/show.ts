import { inputExcerpt, outputExcerpt } from '../../show/excerpt.js';
import type { Shown, ShownCall, ShownRun } from '../../show/shown.js';
import type { Outcome } from '../../trace/events.js';
import { counted, figure, listed, shellWord } from '../../trace/wording.js';
import {
  type Block,
  code,
  type Document,
  type NextStep,
  type Phrase,
  paragraphs,
  quiet,
  section,
  type Text,
} from '../document.js';
import { evidenceParts, locationText, partText } from '../findings.js';

const TONES: Partial<Record<Outcome, Phrase['style']>> = { failed: 'critical', refused: 'warning' };

/** `limit` is the one that was asked for, if any. */
export function showReport(
  shown: Shown,
  { full = false, limit }: { full?: boolean; limit?: number },
): Document {
  const { what, meaning, finding, totals, notes, earlier } = shown;
  const runs = shown.runs.map((run) => runSection(run, full));
  const left = earlier.reduce((sum, { calls }) => sum + calls, 0);
  const again = (whole: boolean, most: number | undefined): string =>
    `agent-certify show ${shellWord(what)}${whole ? ' --full' : ''}${most ? ` --limit ${most}` : ''}`;
  const steps: (NextStep | false)[] = [
    left > 0 && { command: again(full, totals.calls), purpose: 'all calls' },
    runs.some(({ cut }) => cut) && { command: again(true, limit), purpose: 'whole arguments and results' },
  ];
  const offered = steps.filter((step) => step !== false);
  const others = earlier.map(({ id, calls }) => `${id} (${figure(calls)})`);
  const places = finding && totals.calls === 0 ? evidenceParts(finding).map((part) => partText(part)) : [];
  return {
    title: `${what}${meaning ? ` (${meaning})` : ''}: ${tally(totals)}`,
    blocks: [
      ...paragraphs(finding && [{ text: finding.severity, style: finding.severity }, ` ${finding.message}`]),
      ...paragraphs(...places.map((place) => ['It rests on no call. Seen at: ', code(place)])),
      ...runs.flatMap(({ blocks }) => blocks),
      ...section(null, paragraphs(...notes)),
      ...section(
        'Left out',
        paragraphs(
          left > 0 && `${counted(left, 'earlier call')}, in ${listed(others, 5)}. --run picks a run.`,
        ),
        offered.length > 0 ? [{ kind: 'commands', steps: offered }] : [],
      ),
    ],
  };
}

function tally({ calls, runs, searched }: Shown['totals']): string {
  if (calls === 0) return `no call in ${counted(searched, 'run')}`;
  return `${counted(calls, 'call')} in ${runs < searched ? `${figure(runs)} of ` : ''}${counted(searched, 'run')}`;
}

function runSection({ run, calls, gaps }: ShownRun, full: boolean): { blocks: Block[]; cut: boolean } {
  const entries = calls.map((call) => entryOf(call, full));
  const heading = [`Run ${run.id}`, run.project, run.format].filter(Boolean).join(' · ');
  // Most calls of a run are in one file, whose path is longer than they are.
  const lines = calls.flatMap(({ event }, at): Text[] => [
    ...(at > 0 ? [''] : []),
    ...(entries[at]?.lines ?? []),
    ...(event.file !== calls[at - 1]?.event.file
      ? [quiet(`  ${locationText(event)}`)]
      : event.line === null
        ? []
        : [quiet(`  same file, line ${event.line}`)]),
  ]);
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
    lines: [headOf(call), ...behind('│', input?.lines), ...behind('←', output.lines)],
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

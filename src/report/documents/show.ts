import { nodeId } from '../../graph/nodes.js';
import { flowPhrase } from '../../scan/flow-calls.js';
import { inputExcerpt, outputExcerpt } from '../../show/excerpt.js';
import { passageLines } from '../../show/passage.js';
import type { Hide, Passage, Shown, ShownCall, ShownFlow, ShownRun } from '../../show/shown.js';
import type { Outcome } from '../../trace/events.js';
import type { Location } from '../../trace/finding.js';
import { HELD } from '../../trace/flows.js';
import { groupBy } from '../../trace/group-by.js';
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

/** Characters on each side of a value. */
const CONTEXT = { result: 100, argument: 200 };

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
  const hasFlows = shown.runs.some(({ calls }) => calls.some(({ flows }) => flows.length > 0));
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
          left > 0 &&
            `${counted(left, hasFlows ? 'more call' : 'earlier call')}, in ${listed(others, 5)}. --run picks a run.`,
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

/** Lines about one call, and where it stands. */
interface Entry {
  lines: Text[];
  cut: boolean;
  place?: Location;
}

function runSection({ run, calls, gaps, hide }: ShownRun, full: boolean): { blocks: Block[]; cut: boolean } {
  const entries = calls.flatMap((call, at): Entry[] => [
    ...(at > 0 ? [{ lines: [''], cut: false }] : []),
    ...sourceEntries(call, full, hide),
    entryOf(call, full, hide),
  ]);
  const heading = [`Run ${run.id}`, run.project, run.format].filter(Boolean).join(' · ');
  const places = entries.flatMap(({ place }) => place ?? []);
  // Most calls of a run are in one file, whose path is longer than they are.
  let passed = 0;
  const lines = entries.flatMap(({ lines, place }): Text[] => {
    if (!place) return lines;
    if (place.file !== places[passed++ - 1]?.file) return [...lines, quiet(`  ${locationText(place)}`)];
    return place.line === null ? lines : [...lines, quiet(`  same file, line ${place.line}`)];
  });
  return {
    blocks: section(heading, paragraphs(...gaps.map(quiet)), [{ kind: 'listing', lines }]),
    cut: entries.some(({ cut }) => cut),
  };
}

/** Every line of content stands behind a bar, so that none can pass for a line of the report. */
function behind(bar: string, lines: readonly (string | Phrase[])[]): Text[] {
  return lines.map((line) => [quiet(`  ${bar} `), ...(typeof line === 'string' ? [line] : line)]);
}

function marked(bar: string, passages: readonly Passage[], context: number): Entry {
  const { lines, cut } = passageLines(passages, context);
  const phrases = lines.map((pieces) =>
    pieces.map(({ text, isValue }): Phrase => ({ text, style: isValue ? 'warning' : undefined })),
  );
  return { lines: behind(bar, phrases), cut };
}

function argumentsOf({ input, isWithheld, flows }: ShownCall, full: boolean, hide: Hide): Entry {
  if (!input) return { lines: [], cut: false };
  if (isWithheld)
    return { lines: behind('│', ["(the arguments are not shown: they hold a secret's value)"]), cut: false };
  const found = input.forSecretFile ? [] : flows.filter(({ took }) => took.length > 0);
  const values = marked(
    '│',
    found.flatMap(({ took }) => took),
    full ? Infinity : CONTEXT.argument,
  );
  const others = inputExcerpt(
    input,
    full,
    hide,
    found.map(({ flow }) => flow.parameter),
  );
  const absence =
    found.length < flows.length ? [quiet('  A value is masked here, or is only implied by the call.')] : [];
  return {
    lines: [...values.lines, ...behind('│', others.lines), ...absence],
    cut: values.cut || others.cut,
  };
}

function entryOf(call: ShownCall, full: boolean, hide: Hide): Entry {
  const input = argumentsOf(call, full, hide);
  // A result can repeat the arguments.
  const output = call.isWithheld ? { lines: [], cut: false } : outputExcerpt(call, full, hide);
  return {
    lines: [headOf(call), ...input.lines, ...behind('←', output.lines)],
    cut: input.cut || output.cut,
    place: call.event,
  };
}

/** What the flows into a call are, and then each call whose result held a value of them. */
function sourceEntries({ flows, event }: ShownCall, full: boolean, hide: Hide): Entry[] {
  const target = nodeId('tool', event.tool);
  const phrases = new Set(flows.map(({ flow }) => flowPhrase({ ...flow, source: flow.from, target })));
  const sources = [...groupBy(flows, ({ flow }) => flow.source.seq)].sort(([a], [b]) => a - b);
  return [
    { lines: [...phrases].map((phrase) => `  Flow: ${phrase}`), cut: false },
    ...sources.map(([, same]) => sourceEntry(same, full, hide)),
  ];
}

function sourceEntry(flows: [ShownFlow, ...ShownFlow[]], full: boolean, hide: Hide): Entry {
  const [{ origin, flow }] = flows;
  const input = origin && argumentsOf(origin, full, hide);
  const held = marked(
    '←',
    flows.flatMap(({ held }) => held),
    full ? Infinity : CONTEXT.result,
  );
  const absence =
    origin?.output === undefined
      ? 'The trace does not hold the text of this result.'
      : 'The value was not found again in one place of this result.';
  return {
    lines: [
      origin ? headOf(origin) : `  ${HELD} · ${flow.source.tool}`,
      ...(input?.lines ?? []),
      ...(held.lines.length > 0 ? held.lines : [quiet(`  ${absence}`)]),
    ],
    cut: input?.cut || held.cut,
    place: flow.source,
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

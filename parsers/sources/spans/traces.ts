/** Gathers spans into traces, each of which is one run. */

import { groupBy } from '../../../src/trace/group-by.js';
import type { Sought } from '../../../src/trace/patterns.js';
import type { Aspect } from '../../../src/trace/run.js';
import { unwrapJson } from '../../read/json.js';
import { type ContentListener, type Fragment, RunWriter } from '../../writer/run-writer.js';
import type { JsonParser } from '../source.js';
import { repair, stripContent } from './repair.js';
import type { Span, SpanDetails } from './span.js';
import { writeSpans } from './writer.js';

/** A span without its content. Plain data. */
export interface StrippedSpan extends Span, SpanDetails {
  /** The nanoseconds of its start beyond the millisecond. */
  nanos: number;
}

/** What a format makes of one span. */
export interface ReadSpan {
  trace: string | null;
  id: string | null;
  parent: string | null;
  /** Epoch nanoseconds. */
  start: bigint | null;
  end: bigint | null;
  details: SpanDetails;
}

const NANOS_PER_MS = 1_000_000n;

/** A parser for spans that come in any order, and in any number of files. */
export function traceParser(read: (record: unknown, text: string) => ReadSpan[]): JsonParser {
  return {
    reads: 'json',
    open(out) {
      const traces = new Map<string, StrippedSpan[]>();
      return {
        push(record, line, text) {
          for (const recorded of read(record, text)) {
            if (out.listener) tell(out.listener, recorded.details);
            const span = stripSpan(recorded, line, out.sought);
            const trace = recorded.trace ?? out.file.fallbackId;
            const spans = traces.get(trace) ?? [];
            traces.set(trace, spans);
            if (span) spans.push(span);
            else out.skip(line, 'a span without id');
          }
        },
        end() {
          for (const [trace, spans] of traces) {
            const run = out.run(trace);
            dropRepeatedInstructions(spans);
            run.fragment.clues[spansClue(run.fragment)] = JSON.stringify(spans);
            writeTrace(run, spans);
          }
        },
      };
    },
    join(fragments) {
      for (const parts of groupBy(fragments, ({ run }) => run.id).values())
        if (parts.length > 1) rewriteAsOne(parts);
    },
  };
}

function tell(listener: ContentListener, details: SpanDetails): void {
  for (const { args } of [details, ...(details.requests ?? [])]) listener.span(unwrapJson(args));
  for (const { content } of [details, ...(details.answers ?? [])]) listener.span(content);
}

/** Only the span that starts first needs to keep the marks of a text. */
function dropRepeatedInstructions(spans: StrippedSpan[]): void {
  const holders = new Map<string, string>();
  for (const span of spans.toSorted((a, b) => (a.start ?? 0) - (b.start ?? 0))) {
    for (const marks of span.instructionMarks ?? []) if (!holders.has(marks)) holders.set(marks, span.id);
    span.instructionMarks &&= span.instructionMarks.filter((marks) => holders.get(marks) === span.id);
  }
}

const spansClue = ({ run }: Fragment): string => `spans:${run.id}`;

/** Null for a span without id. */
export function stripSpan(
  { id, parent, start, end, details }: ReadSpan,
  line: number | null,
  sought?: Sought,
): StrippedSpan | null {
  if (id === null) return null;
  const times = {
    start: millisecondsOf(start),
    end: millisecondsOf(end),
    nanos: Number((start ?? 0n) % NANOS_PER_MS),
  };
  return stripContent({ id, parent, line, ...times, ...details }, sought);
}

/** Rounded down. JavaScript tracers round only the start, so that a span seems to outlast the start of the next. */
function millisecondsOf(nanos: bigint | null): number | null {
  return nanos === null ? null : Number(nanos / NANOS_PER_MS);
}

/** Of two records of one span, the one that has ended holds. The spans are changed. */
export function writeTrace(run: RunWriter, given: StrippedSpan[]): void {
  const byId = new Map<string, StrippedSpan>();
  for (const span of given) if (!byId.get(span.id)?.end) byId.set(span.id, span);
  const spans = [...byId.values()].sort(
    (a, b) => (a.start ?? 0) - (b.start ?? 0) || a.nanos - b.nanos || (a.end ?? 0) - (b.end ?? 0),
  );
  repair(spans);
  writeSpans(run, spans);
  run.describe({ missing: missingFrom(spans, run.fragment) });
}

/** Capturing content is optional, and instrumenting only the model client shows requests but no results. */
function missingFrom(spans: StrippedSpan[], { events }: Fragment): Aspect[] {
  const calls = events.flatMap((event) => (event.kind === 'call' && event.link === null ? event : []));
  if (calls.length === 0) return [];
  const missing: Aspect[] = [];
  if (calls.every(({ args }) => args === null)) missing.push('arguments');
  if (!spans.some(({ kind, answers }) => kind === 'tool' || answers?.length)) missing.push('results');
  else if (missing.length === 0 && !spans.some(hasResultText)) missing.push('flows');
  return missing;
}

function hasResultText({ contentFacts, answers = [] }: StrippedSpan): boolean {
  return contentFacts !== undefined || answers.some((answer) => answer.contentFacts);
}

/** A span's parent can be in another file, so the events of a trace in several files are written anew. */
function rewriteAsOne(parts: Fragment[]): void {
  const placed = parts
    .map((part) => ({ file: part.file, spans: part.clues[spansClue(part)] ?? '[]' }))
    .sort((a, b) => (a.file < b.file ? -1 : 1))
    .flatMap(({ file, spans }) => {
      const kept: StrippedSpan[] = JSON.parse(spans);
      return kept.map((span) => ({ file, span }));
    });
  const [first] = parts;
  if (!first) return;
  const writer = new RunWriter('', { ...first.run, missing: [] });
  // A writer knows one file, so each span's line stands for its place in the list until the events are written.
  writeTrace(
    writer,
    placed.map(({ span }, line) => ({ ...span, line })),
  );
  const { run, events } = writer.fragment;
  for (const event of events) {
    const place = placed[event.line ?? 0];
    Object.assign(event, { file: place?.file ?? '', line: place?.span.line ?? null });
  }
  for (const part of parts) Object.assign(part, { run, events: part === first ? events : [] });
}

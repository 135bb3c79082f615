import { asObject, parseJson } from '../../../parsers/read/json.js';
import type { StrippedSpan } from '../../../parsers/sources/spans/traces.js';
import { ifShaped } from '../../../src/system/state-file.js';
import type { Event } from '../../../src/trace/events.js';
import type { RunInfo } from '../../../src/trace/run.js';
import type { Directive } from '../../pipeline/enforcement.js';
import type { Alert } from '../../sinks/sink.js';

/** One thing that happened to a server. Like events, it holds no content. */
export type ServerChange =
  | { kind: 'events'; info: RunInfo; events: Event[] }
  /** With a `client`, `run` is that client's id for it. */
  | { kind: 'end'; run: string; client?: string }
  | { kind: 'directive'; run: string; directive: Directive }
  | { kind: 'alert'; alert: Alert }
  | { kind: 'spans'; trace: string; spans: StrippedSpan[] }
  | { kind: 'judged'; trace: string };

export type JournalEntry = ServerChange & {
  /** Epoch milliseconds. */
  at: number;
  /** The process that wrote it, and its number there, by which one that was sent twice is known. */
  by: string;
  number: number;
};

const isText = (value: unknown): boolean => typeof value === 'string';

const SHAPES = new Map<unknown, (saved: Record<string, unknown>) => boolean>([
  ['events', ({ info, events }) => isText(asObject(info).id) && Array.isArray(events)],
  ['end', ({ run }) => isText(run)],
  ['directive', ({ run, directive }) => isText(run) && isText(asObject(directive).action)],
  ['alert', ({ alert }) => Array.isArray(asObject(alert).runs)],
  ['spans', ({ trace, spans }) => isText(trace) && Array.isArray(spans)],
  ['judged', ({ trace }) => isText(trace)],
]);

const check = ifShaped<JournalEntry>(
  (saved) =>
    isText(saved.by) &&
    typeof saved.at === 'number' &&
    typeof saved.number === 'number' &&
    SHAPES.get(saved.kind)?.(saved) === true,
);

/** Null for a line that is damaged. */
export function parseEntry(text: string): JournalEntry | null {
  return check(asObject(parseJson(text)));
}

/** What a session has spent, for the hook, which is told of no tokens. Each call reads only what is new. */

import { eventsInRecords } from '../parsers/driver.js';
import { linesBetween } from '../parsers/read/growing-file.js';
import { isObject, parseJson } from '../parsers/read/json.js';
import { filesBelow, statIfPresent } from '../parsers/read/walk.js';
import { transcriptParser } from '../parsers/sources/claude-code/transcript.js';
import type { CostOf } from '../src/health/prices.js';
import { Spending } from '../src/health/spending.js';
import type { ResponseEvent } from '../src/trace/events.js';

/** Of one file. */
export interface Spent {
  path: string;
  /** How far it has been read. */
  offset: number;
  tokens: number;
  cost: number;
  /** Models without a price, whose tokens `cost` estimates or leaves out. */
  unpriced?: (string | null)[];
  /** The latest responses, whose counts may yet be logged again. */
  recent: ResponseEvent[];
}

const RECENT = 4;
/** A forked sub-agent's copied history ends at its first user record. */
const MARK = /"usage"|"fork-context-ref"|"type":\s*"user"/;

export function spentBy(transcript: string, before: readonly Spent[], costOf: CostOf): Spent[] {
  const children = filesBelow(transcript.replace(/\.jsonl$/, '/subagents'), new Set(), () => {});
  const known = new Map(before.map((spent) => [spent.path, spent]));
  return [transcript, ...children.filter((path) => /agent-[^/\\]*\.jsonl$/.test(path))].map((path) =>
    readOn(known.get(path) ?? { path, offset: 0, tokens: 0, cost: 0, recent: [] }, costOf),
  );
}

function readOn(before: Spent, costOf: CostOf): Spent {
  const { path, offset } = before;
  const size = statIfPresent(path)?.size ?? 0;
  if (size <= offset) return before;
  const { lines, next } = linesBetween(path, offset, size, MARK);
  const responses = eventsInRecords(transcriptParser, lines.map(parseJson).filter(isObject), {
    path,
  }).flatMap((event) => (event.kind === 'response' && !event.copied ? event : []));
  const spending = new Spending(costOf);
  for (const response of before.recent) spending.add(response);
  const counted = { tokens: spending.tokens ?? 0, cost: spending.cost ?? 0 };
  for (const response of responses) spending.add(response);
  return {
    path,
    offset: next,
    tokens: before.tokens + (spending.tokens ?? 0) - counted.tokens,
    cost: before.cost + (spending.cost ?? 0) - counted.cost,
    unpriced: [...new Set([...(before.unpriced ?? []), ...spending.unpriced])],
    recent: [...before.recent, ...responses].slice(-RECENT),
  };
}

/** What parsers share in reading outcomes and token counts. */

import type { Outcome, Tokens } from '../../src/trace/events.js';
import { asCount, asObject } from '../read/json.js';

/** A client's fixed wordings, each with what it means. The first that matches holds. */
export type Markers = readonly (readonly [RegExp, Outcome])[];

/** Clients put their own words first. Whatever follows is the tool's output, and proves nothing. */
const MARKED_CHARACTERS = 400;

export function markedOutcome(markers: Markers, text: string): Outcome | null {
  const opening = text.slice(0, MARKED_CHARACTERS);
  return markers.find(([marker]) => marker.test(opening))?.[1] ?? null;
}

/**
 * A result's text in pieces, cut where the client's own wording stands. A tool can print that wording too, so a pattern
 * must capture whatever free text it spans, which then stays as a piece.
 */
export function cutAt(wording: RegExp, content: unknown): unknown {
  if (typeof content === 'string') return content.split(wording).filter(Boolean);
  if (!Array.isArray(content)) return content;
  return content.map((block) =>
    asObject(block).type === 'text' ? cutAt(wording, asObject(block).text) : block,
  );
}

/** Null when no exit code was recorded. */
export function exitOutcome(code: unknown): Outcome | null {
  if (typeof code !== 'number' && typeof code !== 'string') return null;
  return Number(code) === 0 ? 'ok' : 'failed';
}

/** For clients whose input figure includes what was read from or written to the cache. */
export function withoutCachedInput(usage: Record<keyof Tokens, unknown>): Tokens {
  const input = asCount(usage.input);
  const cacheRead = asCount(usage.cacheRead);
  const cacheWrite = asCount(usage.cacheWrite);
  return {
    input: input === null ? null : Math.max(0, input - (cacheRead ?? 0) - (cacheWrite ?? 0)),
    output: asCount(usage.output),
    cacheRead,
    cacheWrite,
  };
}

/** Null without counts. The input includes the cache, unless it is too small to, as Anthropic's own figure can be. */
export function reportedTokens(usage: Record<keyof Tokens, unknown>): Tokens | null {
  const tokens = withoutCachedInput(usage);
  if (tokens.input === null && tokens.output === null) return null;
  const input = asCount(usage.input);
  return (input ?? 0) < (tokens.cacheRead ?? 0) + (tokens.cacheWrite ?? 0) ? { ...tokens, input } : tokens;
}

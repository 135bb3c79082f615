/** Which run a session belongs to. A run is known by its client and id, and takes in its sub-agents' sessions. */

import { forgetOldest } from '../../src/trace/collections.js';
import { type Event, type Tokens, UNNAMED_ROLE } from '../../src/trace/events.js';
import { compareText } from '../../src/trace/names.js';
import type { RunInfo } from '../../src/trace/run.js';
import { addTokens, subtractTokens, UNKNOWN_TOKENS } from '../../src/trace/tokens.js';
import type { RunUpdate } from '../writer/output.js';
import type { Fragment } from '../writer/run-writer.js';

/** All that a file says of a session, or its next part. */
type Session = RunUpdate;

/** A session that says it started some agent. */
interface Claim {
  session: string;
  time: number;
}

const MOST_CLAIMS = 64;

export function runKey({ client, id }: Pick<RunInfo, 'client' | 'id'>): string {
  return `${client}\0${id}`;
}

export class RunIndex {
  /** By the key of the child's session. */
  readonly #parents = new Map<string, string>();
  /** By the key that the child's session would have, or by a teammate's address. */
  readonly #claims = new Map<string, Claim[]>();
  /** What each child session has used so far. */
  readonly #usage = new Map<string, Tokens>();
  readonly #limit: number;

  /** Beyond `limit` sessions, the oldest are forgotten. */
  constructor(limit = Number.POSITIVE_INFINITY) {
    this.#limit = limit;
  }

  /** Notes the parent that a session names. */
  noteParent({ run, parentRun }: Pick<Session, 'run' | 'parentRun'>): void {
    if (parentRun) forgetOldest(this.#parents.set(runKey(run), parentRun), this.#limit);
  }

  /**
   * Finds the parent of each session that has one, and changes the session to say so. Every session is noted before
   * any is placed, since a child's file may be read ahead of its parent's.
   */
  join(sessions: readonly Session[]): void {
    for (const session of sessions) this.noteParent(session);
    for (const session of sessions) this.#noteChildren(session);
    // Twice, because a session's other files, such as its sub-agents', may come before the file that reveals its
    // parent.
    for (const session of [...sessions, ...sessions]) this.#adopt(session);
    for (const session of sessions) this.#noteUsage(session);
    for (const session of sessions) this.#separateUsage(session);
  }

  #noteChildren({ run, events }: Session): void {
    for (const event of events) {
      const id = childNamedBy(event);
      if (id === null || id === run.id) continue;
      const key = runKey({ client: run.client, id });
      const claims = [...(this.#claims.get(key) ?? []), { session: run.id, time: event.time ?? 0 }];
      forgetOldest(this.#claims.set(key, claims.slice(-MOST_CLAIMS)), this.#limit);
    }
  }

  /**
   * If a session names no parent but another session names it as a child, this makes it that session's sub-agent. Some
   * clients log a sub-agent like a top agent, under the id that the parent's file has for it.
   */
  #adopt(session: Session): void {
    const { run, events } = session;
    if (session.parentRun !== null) return;
    const parent = this.#parents.get(runKey(run)) ?? this.#claimantOf(session);
    if (parent === undefined) return;
    session.parentRun = parent;
    this.noteParent(session);
    session.events = events.flatMap((event) => {
      if (event.agent !== run.id) return event;
      // What looked like a person's prompt was the parent's brief.
      if (event.kind === 'prompt') return [];
      return event.kind === 'start' ? { ...event, role: UNNAMED_ROLE, parent } : event;
    });
  }

  /**
   * A Claude Code teammate is known to its lead as `name@team`. Team names are used again, so it goes to the lead that
   * started that name nearest in time.
   */
  #claimantOf({ run, events: [first] }: Session): string | undefined {
    const isTeammate = first?.kind === 'start' && first.name !== null && first.agent.includes('@');
    if (!first || (first.agent !== run.id && !isTeammate)) return undefined;
    const distance = ({ time }: Claim): number => Math.abs(time - (first.time ?? 0));
    return (this.#claims.get(runKey({ client: run.client, id: first.agent })) ?? [])
      .filter(({ session }) => session !== run.id)
      .sort((a, b) => distance(a) - distance(b) || compareText(a.session, b.session))[0]?.session;
  }

  #noteUsage({ run, parentRun, events }: Session): void {
    if (parentRun === null) return;
    const used = events.flatMap((event) => (event.kind === 'response' && event.tokens) || []);
    const total = used.reduce(addTokens, this.#usage.get(runKey(run)) ?? UNKNOWN_TOKENS);
    forgetOldest(this.#usage.set(runKey(run), total), this.#limit);
  }

  /** The clue `includes:CHILD` names a response whose tokens take in that child's, which must not count twice. */
  #separateUsage({ run, events, clues }: Session): void {
    for (const [clue, response] of Object.entries(clues)) {
      const [, id] = /^includes:(.+)/.exec(clue) ?? [];
      const used = id && this.#usage.get(runKey({ client: run.client, id }));
      const turn = used && events.find((event) => event.kind === 'response' && event.response === response);
      if (turn && turn.kind === 'response' && turn.tokens) turn.tokens = subtractTokens(turn.tokens, used);
    }
  }

  /** The id of the topmost session, whether or not that was read. */
  topOf({ client, id }: RunInfo): string {
    const lineage = new Set([id]);
    // A set visits what is added to it while it is walked, and nothing twice, so a cycle ends the walk.
    for (const each of lineage) lineage.add(this.#parents.get(runKey({ client, id: each })) ?? each);
    return [...lineage].at(-1) ?? id;
  }
}

function childNamedBy(event: Event): string | null {
  if (event.copied) return null;
  if (event.kind === 'result') return event.child;
  // A teammate's start (`name@team`) is in the teammate's own file, so it names no child of that session.
  return event.kind === 'start' && event.parent !== null && !event.agent.includes('@') ? event.agent : null;
}

/** A `join` for clients with sessions that only their parent's file shows to be a sub-agent's. */
export function joinChildSessions(fragments: Fragment[]): void {
  new RunIndex().join(fragments);
}

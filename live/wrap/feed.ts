/** Brings the events of the recording folder to the judge, and keeps what a handoff needs to know of each run. */

import { join } from 'node:path';
import type { Context } from '../../api/context.js';
import { filesBelow } from '../../parsers/read/walk.js';
import { locateRollouts } from '../../parsers/sources/codex/files.js';
import type { Machine } from '../../src/system/machine.js';
import type { Event } from '../../src/trace/events.js';
import type { RunInfo } from '../../src/trace/run.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import { Follower } from '../watch/follower.js';
import { Relay } from '../watch/relay.js';
import { isClaude, transcriptOf } from './claude.js';
import type { CommandJudge } from './judge.js';
import { PRINTED_EVENTS } from './printed.js';
import { keyVariable } from './protections.js';
import type { WrappedCommand } from './record/command.js';

/** A provider that no reading names. */
const NO_PLAN = 'none';

/**
 * Where the budget looks for what a stream leaves out. Until its result, Claude Code's understates output tokens and
 * omits deep sub-agents. Codex's names no model, and gives tokens only when the work is done.
 */
const TRANSCRIPTS = new Map([
  ['claude-stream-json', transcriptOf],
  ['codex-exec-json', rolloutOf],
]);

/** Null until Codex has written it, which with `--ephemeral` it never does. */
function rolloutOf(machine: Machine, thread: string): string | null {
  const [sessions = ''] = locateRollouts(machine, null);
  return filesBelow(sessions, new Set(), () => {}).find((path) => path.endsWith(`-${thread}.jsonl`)) ?? null;
}

export class EventFeed {
  readonly #context: Context;
  readonly #pipeline: Pipeline;
  readonly #judge: CommandJudge;
  readonly #command: WrappedCommand;
  readonly #startedAt: number;
  readonly #followers: Follower[] = [];
  /** The sessions whose transcript is followed. */
  readonly #sessions = new Set<string>();
  #latest: { run: string; file: string | null } | null = null;

  constructor(
    context: Context,
    pipeline: Pipeline,
    judge: CommandJudge,
    command: WrappedCommand,
    folder: string,
  ) {
    this.#context = context;
    this.#pipeline = pipeline;
    this.#judge = judge;
    this.#command = command;
    this.#startedAt = pipeline.now();
    pipeline.wrapUps?.begin(judge.id, { command }, this.#startedAt);
    // The programs that a coding agent runs, such as a project's tests, are not that agent.
    const place = isClaude(command) ? join(folder, PRINTED_EVENTS) : folder;
    this.#follow(place, (run, events) => this.#take(run, events));
  }

  /** The run that stands for the command in a note: the one last heard from. */
  get latestRun(): string {
    return this.#latest?.run ?? this.#judge.id;
  }

  /** Lets that run's note draw on the recording. To read it for each of thousands of runs would take minutes. */
  detailLatest(): void {
    if (!this.#latest || this.#sessions.has(this.#latest.run)) return;
    this.#pipeline.wrapUps?.describe(this.#latest.run, { transcript: this.#latest.file });
  }

  async poll(): Promise<void> {
    for (const follower of this.#followers) await follower.poll();
  }

  /** Takes all that is left, however recently it looked for new files. */
  async finish(): Promise<void> {
    for (const follower of this.#followers) {
      await follower.poll({ thorough: true });
      follower.close();
    }
  }

  #follow(path: string, observe: (run: RunInfo, events: Event[]) => void): void {
    const following = {
      named: [path],
      bookmarks: new Map(),
      activeMs: Number.POSITIVE_INFINITY,
      sought: this.#pipeline.sought,
    };
    this.#followers.push(new Follower(this.#context, following, new Relay({ observe, catchUp: observe })));
  }

  #take(run: RunInfo, events: Event[]): void {
    const { wrapUps, health, now } = this.#pipeline;
    if (this.#latest === null) wrapUps?.forget(this.#judge.id);
    if (this.latestRun !== run.id && !health.status(run.id)) {
      const plan = keyVariable(run.client, this.#context.machine) ? { provider: NO_PLAN } : {};
      wrapUps?.begin(run.id, { command: this.#command, fleeting: true, ...plan }, now());
    }
    this.#latest = { run: run.id, file: events[0]?.file ?? null };
    // All that this file holds was written while we looked on, so even its first readings have a known age.
    for (const event of events) if (event.kind === 'quota') event.time ??= now();
    const isCounted = this.#followTranscript(run);
    this.#judge.spend(
      isCounted ? events.filter((event) => event.kind === 'response' && !event.bulk) : events,
    );
    this.#judge.observe(run, events);
  }

  #followTranscript({ id: session, format }: RunInfo): boolean {
    if (this.#sessions.has(session)) return true;
    const transcript = TRANSCRIPTS.get(format)?.(this.#context.machine, session) ?? null;
    if (transcript === null) return false;
    this.#sessions.add(session);
    this.#pipeline.wrapUps?.describe(session, { transcript, fleeting: false });
    // A resumed session's earlier turns are not this command's.
    const isNew = ({ time }: Event): boolean => (time ?? 0) >= this.#startedAt;
    this.#follow(transcript, (_, events) => this.#judge.spend(events.filter(isNew)));
    return true;
  }
}

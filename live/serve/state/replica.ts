/**
 * All that a server remembers. It changes only by entries, which go to the journal first, so that a restarted server
 * and every other replica reach the same state by taking the same entries in the same order. A finding is reported by
 * the replica whose entry raised it.
 */

import { randomBytes } from 'node:crypto';
import type { StrippedSpan } from '../../../parsers/sources/spans/traces.js';
import { slide } from '../../../src/trace/collections.js';
import { AgentCertifyError } from '../../../src/trace/errors.js';
import type { Event } from '../../../src/trace/events.js';
import type { Finding } from '../../../src/trace/finding.js';
import type { RunInfo } from '../../../src/trace/run.js';
import { counted } from '../../../src/trace/wording.js';
import type { Pipeline } from '../../pipeline/pipeline.js';
import { type Alert, alertOf } from '../../sinks/sink.js';
import { HeldTraces } from '../otlp/held-traces.js';
import { judgeTrace, traceKey } from '../otlp/judge.js';
import { type JournalEntry, parseEntry, type ServerChange } from './entries.js';
import { Journal } from './journal.js';
import type { LogLine, StateLog } from './log.js';
import { MOST_ALERTS, MOST_SIZE, Retention } from './retention.js';

const POLL_MS = 250;
/** A replica's alert follows its entry within this time, unless it died, or lacked others' steps in an outage. */
const GRACE_MS = 3000;

function causeOf({ runs, id, severity, evidence }: Finding): string {
  return [runs[0], id, severity, evidence.details?.instance].join('\0');
}

export class Replica {
  /** The newest findings of all replicas, oldest first. */
  readonly alerts: Alert[] = [];
  /** Null while runs are kept in memory only. */
  journal: Journal | null = null;
  /** Each is told of a run that another replica has ended. */
  readonly onEnded: ((run: string) => void)[] = [];
  readonly #pipeline: Pipeline;
  readonly #notice: (message: string) => void;
  readonly #id = randomBytes(6).toString('hex');
  readonly #held = new HeldTraces((trace, spans, isWhole) => this.#release(trace, spans, isWhole));
  readonly #retention: Retention;
  /** The number of the last entry of each process. */
  readonly #numbers = new Map<string, number>();
  /** By cause: findings that another replica may report first, and when to stop waiting for that. */
  readonly #unreported = new Map<string, { finding: Finding; due: number }>();
  readonly #releasedEarly = new Map<string, () => void>();
  readonly #working = new Set<Promise<unknown>>();
  readonly #said = new Set<string>();
  #staged: ServerChange[] = [];
  #written = 0;
  #damaged = 0;
  #phase: 'restoring' | 'serving' | 'closing' = 'restoring';
  #timer: NodeJS.Timeout | undefined;

  constructor(pipeline: Pipeline, notice: (message: string) => void) {
    this.#pipeline = pipeline;
    this.#notice = notice;
    this.#retention = new Retention({
      remove: (line) => this.journal?.remove(line),
      isPaused: (run) => pipeline.directive(run).action === 'pause',
      dropped: (run, why) => {
        if (why === 'old') pipeline.forget(run);
        else if (this.#phase !== 'restoring')
          this.#sayOnce(
            `The state has reached ${MOST_SIZE / 2 ** 20} MiB, so a restart will forget the runs that have been silent longest. DELETE /runs/ID frees a finished run.`,
          );
      },
    });
    pipeline.onFinding((finding) => this.#record({ kind: 'alert', alert: alertOf(finding, pipeline.now()) }));
    pipeline.onDirective = (run, directive) => this.#record({ kind: 'directive', run, directive });
    pipeline.screen = (findings, byClock) => this.#screen(findings, byClock);
  }

  /** Takes up where the log ends. One that is only out of reach is read when it is back. */
  async open(log: StateLog | null): Promise<void> {
    const journal = log && new Journal(log, { read: (line) => this.#read(line), notice: this.#notice });
    this.journal = journal;
    try {
      for await (const lines of log?.history() ?? []) for (const line of lines) this.#read(line);
    } catch (error) {
      if (error instanceof AgentCertifyError || !log?.isShared) throw error;
      journal?.fail(error);
    }
    this.#retention.trim(this.#pipeline.now());
    // No agent could report while no server ran.
    this.#pipeline.woke();
    this.#phase = 'serving';
    for (const release of this.#releasedEarly.values()) release();
    this.#releasedEarly.clear();
    if (!journal) return;
    const runs = this.#pipeline.health.runs().length;
    if (journal.outage === null)
      this.#notice(
        `Keeping state in ${journal.log.name}${runs > 0 ? `, which holds ${counted(runs, 'run')}` : ''}.`,
      );
    if (this.#damaged > 0) this.#notice(`Skipped ${counted(this.#damaged, 'damaged line')} of it.`);
    this.#timer = setInterval(() => this.#poll(journal), POLL_MS).unref();
  }

  /** Nothing comes of it before `commit`, which must follow with no `await` between. */
  stage(change: ServerChange): void {
    this.#staged.push(change);
  }

  /** Stages events, in one entry with those of the same run just before them. */
  observe(info: RunInfo, events: readonly Event[]): Finding[] {
    const last = this.#staged.at(-1);
    if (last?.kind === 'events' && last.info === info) last.events.push(...events);
    else this.stage({ kind: 'events', info, events: [...events] });
    return [];
  }

  /** Catches up with the other replicas, then saves and applies what is staged. Returns the findings that are new. */
  async commit(): Promise<Finding[]> {
    const written = this.#staged.splice(0).map((change) => this.#write(change));
    const findings = await new Promise<Finding[]>((resolve, reject) => {
      const apply = (): void => {
        try {
          resolve(written.flatMap(({ entry, line, size }) => this.#apply(entry, line, size)));
        } catch (error) {
          reject(error);
        }
      };
      if (this.journal) this.journal.save(apply);
      else apply();
    });
    if (findings.length === 0 || !this.journal) return findings;
    // The sender's next question may go to another replica, which then has to know of the alerts and the pause.
    if (this.journal.log.isShared)
      await Promise.all(findings.map(({ runs: [run = ''] }) => this.#pipeline.decided(run)));
    await this.commit();
    return findings;
  }

  /** Judges the traces that are held, and saves what is left. Call it once no request is under way. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#phase = 'closing';
    this.#held.releaseAll();
    await Promise.all(this.#working);
    await Promise.all(this.#pipeline.health.runs().map((run) => this.#pipeline.decided(run)));
    await this.journal?.close();
  }

  #write(change: ServerChange): { entry: JournalEntry; line: LogLine; size: number } {
    const entry = { ...change, at: this.#pipeline.now(), by: this.#id, number: ++this.#written };
    const line = { text: this.journal ? JSON.stringify(entry) : '' };
    this.journal?.add(line);
    return { entry, line, size: line.text.length };
  }

  /** For what has happened here already. */
  #record(change: ServerChange): void {
    const { entry, line, size } = this.#write(change);
    this.#apply(entry, line, size);
    this.journal?.save(() => {});
  }

  #read(line: LogLine): void {
    const [entry, size] = [parseEntry(line.text), line.text.length];
    line.text = '';
    // An entry is sent again if the answer to it was lost. Its writer knows only the last copy, and removes the others.
    const isOwn = entry?.by === this.#id;
    if (isOwn) this.journal?.remove(line);
    if (isOwn || (entry && entry.number <= (this.#numbers.get(entry.by) ?? 0))) return;
    try {
      if (!entry) throw new Error('damaged');
      this.#numbers.set(entry.by, entry.number);
      this.#defer(this.#apply(entry, line, size), GRACE_MS);
    } catch {
      this.#damaged++;
      // It is left for a while, since a replica of another release may be able to read it.
      this.#retention.keepNewest('ends', line);
      if (this.#phase !== 'restoring')
        this.#sayOnce(`Skipping damaged entries in ${this.journal?.log.name}.`);
    }
  }

  /** The findings of an own entry are reported, and those of another's only returned. */
  #apply(entry: JournalEntry, line: LogLine, size: number): Finding[] {
    const [pipeline, retention] = [this.#pipeline, this.#retention];
    const isOwn = entry.by === this.#id;
    const keep = (key: string): void => {
      if (!this.journal) return;
      retention.keep(key, line, size, entry.at);
      retention.trim(entry.at);
    };
    switch (entry.kind) {
      case 'events':
        keep(pipeline.nameOf(entry.info));
        return this.#takeEvents(entry, isOwn);
      case 'end': {
        const run = entry.client ? pipeline.nameOf({ client: entry.client, id: entry.run }) : entry.run;
        const findings = isOwn ? pipeline.end(run) : [];
        if (!isOwn) this.#forget(run, entry.run);
        retention.drop(run);
        retention.keepNewest('ends', line);
        return findings;
      }
      case 'directive':
        if (!isOwn) pipeline.direct(entry.run, entry.directive);
        keep(entry.run);
        return [];
      case 'alert':
        slide(this.alerts, entry.alert, MOST_ALERTS);
        retention.keepNewest('alerts', line, entry.alert.runs[0]);
        if (!isOwn) this.#toldOf(entry.alert)?.add(causeOf(entry.alert));
        this.#unreported.delete(causeOf(entry.alert));
        return [];
      case 'spans':
        keep(traceKey(entry.trace));
        for (const span of entry.spans) this.#held.add(entry.trace, span);
        return [];
      case 'judged':
        if (!isOwn) this.#held.forget(entry.trace);
        this.#releasedEarly.delete(entry.trace);
        retention.drop(traceKey(entry.trace));
        retention.keepNewest('ends', line);
        return [];
    }
  }

  /**
   * A replay can raise what nobody has reported, after a kill or under a new policy. That waits for the run's next
   * event, so that a restart raises no alarm about runs that are over.
   */
  #takeEvents({ info, events, at }: Extract<JournalEntry, { kind: 'events' }>, isOwn: boolean): Finding[] {
    const pipeline = this.#pipeline;
    const run = pipeline.nameOf(info);
    const replayed = this.#retention.reportsOf(run)?.replayed ?? [];
    if (isOwn) return [...pipeline.report(replayed.splice(0)), ...pipeline.observe(info, events, at)];
    pipeline.wrapUps?.begin(run, {}, at);
    replayed.push(...pipeline.catchUp(info, events, true, at));
    return this.#phase === 'restoring' ? [] : replayed.splice(0);
  }

  /** Its last steps may have left the log before they were read here, so nothing is concluded from the rest. */
  #forget(run: string, id: string): void {
    this.#pipeline.forget(run);
    for (const listener of this.onEnded) listener(id);
    for (const [cause, { finding }] of this.#unreported)
      if (finding.runs[0] === run) this.#unreported.delete(cause);
  }

  #toldOf({ runs: [run = ''] }: Finding): Set<string> | undefined {
    return (this.#retention.reportsOf(run) ?? this.#retention.reportsOf(traceKey(run)))?.told;
  }

  /** Every replica's clock raises the same findings, so those wait for a claim. */
  #screen(findings: Finding[], byClock: boolean): Finding[] {
    if (byClock && this.journal?.log.isShared) {
      this.#defer(findings, 0);
      return [];
    }
    return findings.filter((finding) => !this.#toldOf(finding)?.has(causeOf(finding)));
  }

  #defer(findings: Finding[], waitMs: number): void {
    for (const finding of this.#screen(findings, false))
      this.#unreported.set(causeOf(finding), { finding, due: this.#pipeline.now() + waitMs });
  }

  #poll(journal: Journal): void {
    this.#retention.trim(this.#pipeline.now());
    void journal.exchange();
    for (const [cause, { finding, due }] of this.#unreported) {
      if (due > this.#pipeline.now()) continue;
      this.#unreported.delete(cause);
      this.#ifFirst(cause, () => this.#pipeline.report([finding]));
    }
  }

  /** A trace that may go on outlives this process: other replicas judge it, or a restarted server does so again. */
  #release(trace: string, spans: StrippedSpan[], isWhole: boolean): void {
    if (this.#phase === 'restoring') {
      // A later entry may say that it has been judged.
      this.#releasedEarly.set(trace, () => this.#release(trace, spans, isWhole));
      return;
    }
    const staysOpen = this.#phase === 'closing' && !isWhole;
    if (staysOpen && this.journal?.log.isShared && this.journal.outage === null) return;
    this.#ifFirst(`${trace}\0${spans.length}`, () => {
      judgeTrace(this.#pipeline, trace, spans);
      if (!staysOpen) this.#record({ kind: 'judged', trace });
    });
  }

  #ifFirst(cause: string, act: () => unknown): void {
    const work = Promise.resolve(this.journal?.claim(cause) ?? true)
      .then((isFirst) => isFirst && act())
      .catch(() => this.#sayOnce('A trace could not be judged.'))
      .finally(() => this.#working.delete(work));
    this.#working.add(work);
  }

  #sayOnce(message: string): void {
    if (!this.#said.has(message)) this.#notice(message);
    this.#said.add(message);
  }
}

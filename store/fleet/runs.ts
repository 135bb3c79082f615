/** Fetches whole runs, for the analyses that follow the order of events. */

import { getHeapStatistics } from 'node:v8';
import { z } from 'zod';
import type { RunSet } from '../../parsers/batch/runs.js';
import { markCopies } from '../../parsers/link/copies.js';
import { parseJson } from '../../parsers/read/json.js';
import { eventSchema, runSchema, withoutEffects } from '../../parsers/sources/native/read.js';
import { AgentCertifyError } from '../../src/trace/errors.js';
import type { Event } from '../../src/trace/events.js';
import { cleanName, compareText } from '../../src/trace/names.js';
import { compareRuns, type Run, runHead } from '../../src/trace/run.js';
import { counted, listed, roughly } from '../../src/trace/wording.js';
import { predatesEffects } from '../runs.js';
import type { ProjectContext, StoreSelection } from '../select.js';
import { bestCopies, bestCopiesWhere, type FleetSelection, isAmong, selectInFleet } from './choose.js';
import { type Fleet, literal, whole, withFleet } from './connection.js';
import { runKey } from './rows.js';

const headSchema = z.object({
  run: z.string(),
  id: z.string(),
  machine: z.string(),
  details: z.string(),
  events: whole,
  chunks: z.array(z.string()),
});

const detailsSchema = runSchema.omit({ kind: true }).extend({
  skipped: z.array(
    z.object({ file: z.string(), count: whole, damaged: whole, line: whole.nullable(), reason: z.string() }),
  ),
});

const rowSchema = z.object({ run: z.string(), seq: whole, file: z.string(), facts: z.string() });

type RunRecord = z.infer<typeof headSchema>;

const CHUNKS_A_QUERY = 1000;
/** Of the heap, with what a scan makes of it. */
const BYTES_AN_EVENT = 1200;

/** The selected runs of all machines. */
export function fleetRuns(context: ProjectContext, url: string, selection: StoreSelection): Promise<RunSet> {
  return withFleet(url, context, async (fleet) => {
    const chosen = await selectInFleet(context, fleet, selection);
    const { broken, ...found } = await fetchRuns(fleet, chosen.condition);
    if (broken.length > 0) {
      const problem = `the events of ${counted(broken.length, 'run')} are incomplete, or from a newer release: ${listed(broken, 3)}`;
      const hint = 'If the server lost data, run `agent-certify store push --resend` on each machine.';
      if (found.runs.length === 0) throw new AgentCertifyError('unreadable', problem, { hint });
      context.notice(`Left out, because ${problem}. ${hint}`);
    }
    const forks = await correctedForks(fleet, chosen);
    if (forks.size === 0) return found;
    // A fork starts where its own events do, which can change the order.
    const runs = found.runs
      .map((run) => forks.get(runKey(run)) ?? run)
      .map((run) => ({ run, head: runHead(run) }));
    return { ...found, runs: runs.sort((a, b) => compareRuns(a.head, b.head)).map(({ run }) => run) };
  });
}

/**
 * By `runKey`: the chosen runs that repeat history of another machine's run, with that marked as copied. A machine
 * marks copies among its own runs only, and it takes a reader to see both, whichever was pushed first.
 */
export async function correctedForks(fleet: Fleet, chosen: FleetSelection): Promise<Map<string, Run>> {
  const groups = await fleet.select(
    `SELECT groupArray(run) AS runs FROM (
       SELECT run, best_machine, arrayJoin(splitByChar(',', best_history)) AS mark FROM (${bestCopies(fleet)})
     ) WHERE mark != '' GROUP BY mark HAVING uniqExact(best_machine) > 1`,
    z.object({ runs: z.array(z.string()) }),
  );
  const sharing = groups.flatMap(({ runs }) => runs);
  if (sharing.length === 0) return new Map();
  const rows = await fleet.select(
    `SELECT run FROM ${fleet.table('runs')} WHERE ${chosen.condition} AND ${isAmong(sharing)}`,
    z.object({ run: z.string() }),
  );
  const wanted = new Set(rows.map(({ run }) => run));
  // The owner of the history need not be among the chosen runs.
  const related = groups.flatMap(({ runs }) => (runs.some((run) => wanted.has(run)) ? runs : []));
  if (related.length === 0) return new Map();
  const { runs } = await fetchRuns(fleet, bestCopiesWhere(bestCopies(fleet), isAmong(related)));
  const copiesBefore = runs.map(countCopies);
  markCopies(runs.map(({ events }) => ({ streams: [events] })));
  const corrected = runs.filter(
    (run, at) => wanted.has(runKey(run)) && countCopies(run) !== copiesBefore[at],
  );
  return new Map(corrected.map((run) => [runKey(run), run]));
}

function countCopies({ events }: Run): number {
  return events.filter(({ copied }) => copied).length;
}

/** Oldest first. `broken` names the runs that were left out. */
async function fetchRuns(fleet: Fleet, condition: string): Promise<RunSet & { broken: string[] }> {
  const heads = await fleet.select(
    `SELECT ${Object.keys(headSchema.shape)} FROM ${fleet.table('runs')} FINAL WHERE ${condition}
     ORDER BY started NULLS LAST, ended NULLS LAST, id, client`,
    headSchema,
  );
  checkRoom(heads);
  const { eventsOf, earlier } = await fetchEvents(fleet, heads);
  const reading: RunSet = { runs: [], files: [], skipped: [], passedOver: [] };
  const traces = new Set<string>();
  const broken: string[] = [];
  for (const head of heads) {
    const details = detailsSchema.safeParse(parseJson(head.details)).data;
    const events = [...(eventsOf.get(head.run)?.values() ?? [])].sort((a, b) => a.seq - b.seq);
    // Part of a run would show an order of events that never was.
    if (!details || events.length !== head.events) {
      broken.push(cleanName(head.id));
      continue;
    }
    const { skipped, ...info } = details;
    reading.runs.push({ ...(earlier.has(head.run) ? withoutEffects(info) : info), events });
    for (const file of new Set(events.map((event) => event.file))) {
      if (traces.has(head.machine + file)) continue;
      traces.add(head.machine + file);
      reading.files.push({ file, format: info.format });
      reading.skipped.push(...skipped.filter((each) => each.file === file));
    }
  }
  return { ...reading, broken };
}

function checkRoom(heads: readonly RunRecord[]): void {
  const events = heads.reduce((sum, head) => sum + head.events, 0);
  const room = getHeapStatistics().heap_size_limit / BYTES_AN_EVENT;
  if (events <= room) return;
  throw new AgentCertifyError(
    'usage',
    `these runs have ${roughly(events)} events, and about ${roughly(room)} fit in memory`,
    { hint: 'Narrow them with --since or --last, or set NODE_OPTIONS=--max-old-space-size=MEGABYTES.' },
  );
}

/**
 * By run and sequence number, with the runs that an earlier release read.
 * Chunks are asked for in the table's order, so that each query reads one stretch.
 */
async function fetchEvents(
  fleet: Fleet,
  heads: readonly RunRecord[],
): Promise<{ eventsOf: Map<string, Map<number, Event>>; earlier: Set<string> }> {
  const earlier = new Set<string>();
  const eventsOf = new Map(heads.map(({ run }) => [run, new Map<number, Event>()]));
  const wanted = heads
    .toSorted((a, b) => compareText(a.run, b.run))
    .flatMap(({ run, chunks }) => chunks.map((chunk) => ({ run, chunk })));
  for (let at = 0; at < wanted.length; at += CHUNKS_A_QUERY) {
    const part = wanted.slice(at, at + CHUNKS_A_QUERY);
    const all = (key: 'run' | 'chunk'): string => [...new Set(part.map((each) => literal(each[key])))].join();
    const rows = await fleet.select(
      `SELECT run, seq, file, facts FROM ${fleet.table('events')} FINAL
       WHERE run IN (${all('run')}) AND chunk IN (${all('chunk')})`,
      rowSchema,
    );
    for (const { run, seq, file, facts } of rows) {
      const stored = parseJson(facts);
      if (predatesEffects(stored)) earlier.add(run);
      const event = eventSchema.safeParse(stored).data;
      if (event) eventsOf.get(run)?.set(seq, Object.assign(event, { seq, file }));
    }
  }
  return { eventsOf, earlier };
}

/** Which agent a sub-agent's transcript is of, and the ties between transcripts that no single file shows. */

import { basename, dirname } from 'node:path';
import type { Event, StartEvent } from '../../../src/trace/events.js';
import { groupBy } from '../../../src/trace/group-by.js';
import { compareText } from '../../../src/trace/names.js';
import { joinChildSessions } from '../../link/child-sessions.js';
import { bareStart } from '../../link/linker.js';
import { asObject, asString, type JsonObject, parseJson } from '../../read/json.js';
import { textIn } from '../../read/neighbours.js';
import type { Fragment } from '../../writer/run-writer.js';
import { metaFileOf } from './files.js';
import { MAIN, type Start } from './thread.js';

/** The ids of the agents that the client starts for itself are `a`, a label, and a random part. */
const HELPER_ID = /^a(compact|prompt_suggestion|side_question)-/;

export const WARM_UP: Start = { role: 'warmup', type: 'helper', parent: null };

/** What an agent's id and the `.meta.json` beside its transcript say about it. */
export function describeSubagent(agent: string, path: string): Start {
  const helper = HELPER_ID.exec(agent)?.[1];
  if (helper) return { role: helper, type: 'helper', parent: null };
  const meta = basename(path).startsWith(`agent-${agent}.`) ? readMeta(path) : {};
  // A teammate's `agentType` is the name that the model chose. Its type is then only in the delegating call.
  const isTeammate = meta.taskKind === 'in_process_teammate' || 'teamName' in meta;
  const isName = isTeammate && meta.agentType === (meta.name ?? meta.agentType);
  return {
    role: asString(meta.customAgentType) ?? (isName ? null : asString(meta.agentType)),
    parent: asString(meta.parentAgentId) ?? MAIN,
    call: asString(meta.toolUseId),
    name: asString(isName ? meta.agentType : meta.name),
  };
}

/** Older versions write none, and the delegating call then says the same. */
function readMeta(transcript: string): JsonObject {
  return asObject(parseJson(textIn(metaFileOf(transcript))));
}

/** The workflow run that an agent's transcript belongs to: `subagents/workflows/<run>/agent-<id>.jsonl`. */
export function workflowOf(path: string): string | null {
  return basename(dirname(dirname(path))) === 'workflows' ? basename(dirname(path)) : null;
}

/** The ties between transcripts that no single file shows. */
export function joinTranscripts(fragments: Fragment[]): void {
  for (const files of groupBy(fragments, ({ run }) => run.id).values()) {
    const transcripts = new Map(files.flatMap((file) => cluesOf(file, 'transcript')));
    for (const file of files) dropMirrors(file, transcripts);
    for (const file of files) joinWorkflows(file, files, transcripts);
    markWarmUps(files);
    takeSessionProject(files);
    reclaimFromCompaction(files);
  }
  joinChildSessions(fragments);
}

/** The clues named `<kind>:<key>`, as keys and values. */
function cluesOf({ clues }: Fragment, kind: string): [string, string][] {
  return Object.entries(clues)
    .filter(([name]) => name.startsWith(`${kind}:`))
    .map(([name, value]) => [name.slice(kind.length + 1), value]);
}

/** A mirror's start stays, because it names the delegating call. */
function dropMirrors(file: Fragment, transcripts: Map<string, string>): void {
  const needless = new Set(
    cluesOf(file, 'mirror').flatMap(([agent]) => (transcripts.has(agent) ? agent : [])),
  );
  if (needless.size === 0) return;
  file.events = file.events.filter(({ kind, agent }) => kind === 'start' || !needless.has(agent));
}

/** A sub-agent in a worktree records that folder, and the run is still of the project in which it was started. */
function takeSessionProject(files: Fragment[]): void {
  const isSession = ({ events }: Fragment): boolean => events[0]?.agent === MAIN;
  const project = files.find(isSession)?.run.project;
  for (const file of files) if (project && !isSession(file)) file.run.project = project;
}

/** Without its task, a warm-up agent is known by calling nothing and by no call's result naming it. */
function markWarmUps(files: Fragment[]): void {
  const idle = new Set(files.flatMap((file) => cluesOf(file, 'untasked').map(([agent]) => agent)));
  if (idle.size === 0) return;
  const events = files.flatMap((file) => file.events);
  for (const event of events) {
    if (event.kind === 'call' || (event.kind === 'start' && event.call)) idle.delete(event.agent);
    if (event.kind === 'result' && event.child) idle.delete(event.child);
  }
  for (const event of events)
    if (event.kind === 'start' && idle.has(event.agent)) Object.assign(event, WARM_UP);
}

/** The last call or result before a compaction can be logged in the helper's file only. It is still its agent's. */
function reclaimFromCompaction(files: Fragment[]): void {
  const isCompaction = (agent: string): boolean => agent.startsWith('acompact-');
  if (!files.some(({ events }) => isCompaction(events[0]?.agent ?? ''))) return;
  const events = files.flatMap((file) => file.events);
  const callOf = (event: Event): string | null =>
    'call' in event && event.kind !== 'start' ? event.call : null;
  const agents = events.filter(({ agent }) => !isCompaction(agent));
  const logged = new Set(agents.map(({ id }) => id));
  const owners = new Map(agents.map((event) => [callOf(event), event.agent]));
  const strays = events.filter(({ id }) => !logged.has(id));
  for (const event of strays) {
    const owner = callOf(event) === null ? undefined : owners.get(callOf(event));
    if (owner === undefined) continue;
    event.agent = owner;
    if (event.kind !== 'call') continue;
    for (const other of strays)
      if (other.kind === 'response' && other.response === event.response) other.agent = owner;
  }
}

/** One Workflow call starts many agents, and its one notification is the return of them all. */
function joinWorkflows(file: Fragment, files: Fragment[], workflowOf: Map<string, string>): void {
  for (const [workflow, call] of cluesOf(file, 'workflow')) {
    const launch = file.events.find((event) => event.kind === 'call' && event.call === call);
    const starts = files
      .flatMap(({ events }) => events)
      .filter(
        (event): event is StartEvent => event.kind === 'start' && workflowOf.get(event.agent) === workflow,
      );
    for (const start of starts) Object.assign(start, { call, parent: launch?.agent ?? start.parent });
    // One agent stands for those whose transcripts are absent, so that a check names them as unread.
    if (launch && starts.length === 0 && !(`agentless:${call}` in file.clues))
      file.events.push({
        ...bareStart(workflow, launch),
        id: `start:${workflow}`,
        parent: launch.agent,
        call,
      });
    const agents = [...new Set(starts.map(({ agent }) => agent))].sort(compareText);
    file.events = file.events.flatMap((event): Event | Event[] =>
      event.kind === 'return' && event.call === call && agents.length > 0
        ? agents.map((from) => ({ ...event, id: `${event.id}:${from}`, from }))
        : event,
    );
  }
}

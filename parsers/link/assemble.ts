import { digest } from '../../src/trace/digest.js';
import { groupBy } from '../../src/trace/group-by.js';
import { alignKeyedIds } from '../../src/trace/keyed.js';
import { looserMode } from '../../src/trace/modes.js';
import { compareRuns, type Run, type RunInfo, runHead, timeSpan } from '../../src/trace/run.js';
import type { Fragment } from '../writer/run-writer.js';
import { RunIndex, runKey } from './child-sessions.js';
import { markCopies } from './copies.js';
import { Linker } from './linker.js';
import { inCausalOrder } from './order.js';
import { Tracer } from './tracer.js';
import { fullestView, inFileOrder, type RankOf } from './views.js';

/**
 * Puts what the files said together into runs, oldest first. The result does not depend on the order of the
 * fragments, whose events it takes over and changes.
 */
export function assembleRuns(fragments: Fragment[], rankOf: RankOf): Run[] {
  const drafts = groupIntoRuns(fragments)
    .map(({ id, members }) => {
      const view = fullestView(members, rankOf);
      const streams = view.map(({ events }) => events);
      const info = describeRun(id, view, members);
      alignKeyedIds(streams, info.format);
      return { info, streams, head: { ...info, ...timeSpan(streams.flat()) } };
    })
    .sort((a, b) => compareRuns(a.head, b.head));
  markCopies(drafts);
  // Sorted again, because a run's time span leaves out the events that are now marked as copied.
  return drafts
    .map(({ info, streams }) => {
      const idOf = (kind: string, agent: string): string => digest(`${info.id}\0${kind}\0${agent}`);
      const events = inCausalOrder(info, streams, new Linker().linkAll(streams.flat(), idOf));
      const tracer = new Tracer();
      return { ...info, events: events.map((event) => tracer.take(event)) };
    })
    .filter((run) => run.events.length > 0)
    .map((run) => ({ run, head: runHead(run) }))
    .sort((a, b) => compareRuns(a.head, b.head))
    .map(({ run }) => run);
}

function groupIntoRuns(fragments: Fragment[]): { id: string; members: Fragment[] }[] {
  const index = new RunIndex();
  for (const fragment of fragments) index.noteParent(fragment);
  const groups = groupBy(fragments, ({ run }) => runKey({ client: run.client, id: index.topOf(run) }));
  return [...groups.values()].flatMap((members) =>
    members[0] ? { id: index.topOf(members[0].run), members } : [],
  );
}

/** The formats that were not chosen for the run can still supply its project or permission mode. */
function describeRun(id: string, view: Fragment[], members: Fragment[]): RunInfo {
  const best = view.map(({ run }) => run).reduce(mergeInfo);
  const lesser = members.filter(({ run }) => run.format !== best.format).sort(inFileOrder);
  return { ...lesser.map(({ run }) => run).reduce(mergeInfo, best), id, missing: best.missing };
}

function mergeInfo(run: RunInfo, part: RunInfo): RunInfo {
  return {
    ...run,
    project: run.project ?? part.project,
    permissionMode: looserMode(run.permissionMode, part.permissionMode),
    unprompted: run.unprompted || part.unprompted,
    missing: run.missing.filter((aspect) => part.missing.includes(aspect)),
  };
}

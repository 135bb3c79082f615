/** What a handoff takes of a transcript's content: the files that a run changed, and its to-do items. */

import { formatNamed } from '../../parsers/detect.js';
import { fileChunks } from '../../parsers/read/bytes.js';
import { textOf } from '../../parsers/read/json.js';
import { readFile } from '../../parsers/read-file.js';
import type { Source, TodoList, TranscriptCall } from '../../parsers/sources/source.js';
import { isListTool, replaceTodos } from '../../parsers/sources/todos.js';
import { contentListener } from '../../parsers/writer/contents.js';
import type { Action, Instance, RunView } from '../../src/graph/view.js';
import { MAIN_ROLE } from '../../src/trace/events.js';
import { maskCredentials } from '../../src/trace/mask.js';
import { printable } from '../../src/trace/names.js';

/** What only the transcript's content tells. */
export interface Work {
  /** Named by calls to writing tools. `confirmed` is false when none of them is known to have succeeded. */
  files: { path: string; confirmed: boolean }[];
  /** The open items; `null` when the run kept no list. */
  todos: { text: string; inProgress: boolean; role: string }[] | null;
}

type CallContent = TranscriptCall & { paths: string[] };

const RESULT_HEAD = 200;
const LONGEST_TEXT = 1000;

export async function readWork(
  view: RunView,
  files: readonly { path: string; format: string }[],
  editTasks: Source['editTasks'],
): Promise<Work> {
  const done = view.events.flatMap((event) => {
    const action = event.kind === 'call' ? view.actionOf(event) : undefined;
    return action && action.outcome !== 'failed' && action.outcome !== 'refused' ? action : [];
  });
  const contents = await readContents(done, files);
  return { files: filesChanged(contents), todos: openTodos(contents, editTasks, reportedBack(view)) };
}

function writes({ callClass }: Action): boolean {
  return callClass.capabilities.includes('write');
}

/**
 * Reads the transcripts again, for the content that events leave out. It keeps the arguments only of tools that touch
 * nothing, such as to-do tools: those of the others may be whole files.
 */
async function readContents(
  actions: readonly Action[],
  files: readonly { path: string; format: string }[],
): Promise<Map<Action, CallContent>> {
  const contents = new Map<Action, CallContent>(
    actions.map((action) => [action, { tool: action.event.tool, args: null, result: '', paths: [] }]),
  );
  const listener = contentListener(actions, {
    call(action, { args, paths }) {
      const entry = contents.get(action);
      if (entry && writes(action)) entry.paths = paths;
      if (entry && (action.callClass.capabilities.length === 0 || isListTool(entry.tool))) entry.args = args;
    },
    result(action, content) {
      const entry = contents.get(action);
      if (entry?.args) entry.result = textOf(content).slice(0, RESULT_HEAD);
    },
  });
  for (const { path, format } of files)
    await readFile({ path, name: path, chunks: fileChunks(path), listener }, formatNamed(format));
  return contents;
}

function oneLine(text: string): string {
  const line = maskCredentials(printable(text.replace(/[\t\r\n]+/g, ' '), '', ' ').trim());
  return line.length > LONGEST_TEXT ? `${line.slice(0, LONGEST_TEXT)}…` : line;
}

function filesChanged(contents: ReadonlyMap<Action, CallContent>): Work['files'] {
  const files = new Map<string, boolean>();
  for (const [{ outcome, event }, { paths }] of contents) {
    if (event.copied) continue;
    for (const path of paths.map(oneLine)) files.set(path, files.get(path) || outcome === 'ok');
  }
  return [...files.keys()].sort().map((path) => ({ path, confirmed: files.get(path) ?? false }));
}

/** The sub-agents that have reported back and not worked since. Their own lists are done with. */
function reportedBack({ events, instances }: RunView): Set<string | null> {
  const back = new Set<string | null>();
  for (const event of events) {
    if (event.kind === 'call') back.delete(event.agent);
    else if (event.kind === 'return') back.add(event.from);
    else if (event.kind === 'result' && event.outcome === 'ok' && !event.background) back.add(event.child);
    else if (event.kind === 'end' && event.outcome === 'ok' && instances.get(event.agent)?.parent)
      back.add(event.agent);
  }
  return back;
}

/** A resumed run inherits the list in its copied history. A forked sub-agent does not: that one is its parent's. */
function openTodos(
  contents: ReadonlyMap<Action, CallContent>,
  editTasks: Source['editTasks'],
  returned: ReadonlySet<string | null>,
): Work['todos'] {
  const lists = new Map<Instance | null, TodoList>();
  for (const [{ instance, event }, call] of contents) {
    if (event.copied && instance.parent) continue;
    const own = lists.get(instance) ?? new Map();
    const shared = lists.get(null) ?? new Map();
    if (editTasks?.(shared, call)) lists.set(null, shared);
    else if (replaceTodos(own, call)) lists.set(instance, own);
  }
  const kept = [...lists].filter(([owner]) => !owner || !returned.has(owner.id));
  if (kept.length === 0) return null;
  return kept.flatMap(([owner, list]) =>
    [...list.values()]
      .filter(({ open }) => open)
      .map(({ text, inProgress }) => ({ text: oneLine(text), inProgress, role: owner?.role ?? MAIN_ROLE })),
  );
}

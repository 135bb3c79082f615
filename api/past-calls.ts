import type { PastCall } from '../parsers/permissions/suggest.js';
import { asObject, asString } from '../parsers/read/json.js';
import { withPipesCopied } from '../parsers/read/pipes.js';
import { createWorkspace } from '../parsers/shell/workspace.js';
import { contentListener } from '../parsers/writer/contents.js';
import { viewRun } from '../src/graph/view.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import type { Run } from '../src/trace/run.js';
import { counted } from '../src/trace/wording.js';
import { readContents } from './contents.js';
import type { Context } from './context.js';
import { type RunSelection, reduceRuns } from './runs.js';

const CLIENT = 'claude-code';
const LONGEST_PARAMETER = 64;

export interface CallHistory {
  /** Each run's calls, oldest run first. They hold commands and paths, so keep them from caches and sinks. */
  runs: PastCall[][];
  /** How many calls are left out, because the trace does not have their arguments. */
  unreadCalls: number;
}

/** The calls of Claude Code's runs, with what its permission rules look at. */
export function readHistory(context: Context, selection: RunSelection): Promise<CallHistory> {
  const toCalls = (run: Run) => {
    const workspace = createWorkspace(run.project);
    return (run.client === CLIENT ? viewRun(run, context.classifier).actions : []).map(
      ({ event, callClass, outcome }) => ({
        tool: event.tool,
        host: event.hosts[0],
        workspace,
        event,
        callClass,
        wasRefused: outcome === 'refused',
        result: null,
      }),
    );
  };
  return withPipesCopied(context.machine, selection.paths ?? [], async (paths) => {
    const found = await reduceRuns(
      context,
      { ...selection, paths },
      { calls: { name: 'calls', key: null, reduce: toCalls } },
    );
    const others = found.runs.filter(({ client }) => client !== CLIENT).length;
    if (others > 0) context.notice(`Passed over ${counted(others, 'run')} of other clients than Claude Code`);
    const calls = found.calls.flat();
    const read = new Map<object, PastCall>();
    const listener = contentListener(calls, {
      call(call, { args, command, paths: [path] }) {
        read.set(call, {
          ...call,
          command: asString(command) ?? undefined,
          path,
          parameters: parametersOf(args),
        });
      },
      result: () => {},
    });
    const needed = new Set(calls.map(({ event }) => event.file));
    const sources = found.files.filter(({ file, format }) => needed.has(file) && format !== 'native');
    for (const fault of (await readContents(context, sources, selection, listener)).values())
      context.notice(fault);
    if (read.size === 0) {
      throw new AgentCertifyError('empty', 'these runs have no call of Claude Code with its arguments', {
        hint: "Name Claude Code's own logs. Exported traces and a fleet's server keep no commands.",
      });
    }
    const runs = found.calls.map((own) => own.flatMap((call) => read.get(call) ?? []));
    return { runs: runs.filter((own) => own.length > 0), unreadCalls: calls.length - read.size };
  });
}

function parametersOf(args: unknown): Map<string, string> {
  const scalars = Object.entries(asObject(args)).filter(
    ([name, value]) => name !== 'command' && typeof value !== 'object',
  );
  return new Map(
    scalars.flatMap(([name, value]) =>
      String(value).length <= LONGEST_PARAMETER ? [[name, String(value)]] : [],
    ),
  );
}

/** An enforcing hook leaves to a person whatever would change its rules or switch it off, whatever the policy says. */

import { asArray, asObject, asString } from '../../../parsers/read/json.js';
import { resolvePath } from '../../../parsers/shell/paths.js';
import type { Workspace } from '../../../parsers/shell/workspace.js';
import type { CallObserver, ExaminedCall } from '../../../parsers/writer/facts.js';
import { unwrapped } from '../../../parsers/writer/subjects.js';
import type { Setting } from '../../../policy/evaluator.js';
import { isOwnReadOnlyTool, withoutServer } from '../../../src/graph/own-tools.js';
import { hasWord } from '../../../src/trace/command-words.js';
import type { CallEvent } from '../../../src/trace/events.js';
import { APPROVING_TOOLS, isReadingCommand } from './commands.js';
import { type GuardContext, GuardedFiles } from './places.js';
import { ShellWatch } from './shell.js';

interface Inspection {
  /** Why the call needs a person. It completes "This call would". */
  objection: string | null;
  /** The call is one of agent-certify's own read-only commands or tools. */
  isOwnReading: boolean;
}

/** Besides the usual names for a path, those that tools for moving and deleting use. */
const PLACE_KEY = /source|dest|target|folder|dir|uri$|^(from|to|src|dst|old|new|name)$/i;
const NAMES_OUR_FILES = /agent-certify|\.(claude|codex|gemini|cursor)\b/;

/** Observes the parsing of one payload, to see the words and paths that events leave out. */
export class SelfGuard implements CallObserver {
  readonly #context: GuardContext;
  #seen: { call: ExaminedCall; workspace: Workspace; watch: ShellWatch } | undefined;

  constructor(context: GuardContext) {
    this.#context = context;
  }

  watch(call: ExaminedCall, workspace: Workspace): ShellWatch {
    this.#seen = { call, workspace, watch: new ShellWatch(new GuardedFiles(this.#context, workspace.home)) };
    return this.#seen.watch;
  }

  inspect({ tool, server, shell, link }: CallEvent, { classifier, run }: Setting): Inspection {
    if (isOwnReadOnlyTool(tool, server)) return { objection: null, isOwnReading: true };
    if (!this.#seen || link) return { objection: null, isOwnReading: false };
    const { call, workspace, watch } = this.#seen;
    const { args, line, paths } = call;
    const name = withoutServer(tool, server);
    if (server !== null && hasWord(APPROVING_TOOLS, name)) watch.objection = `call agent-certify's ${name}`;
    if (shell?.sends.includes('?:shell') && NAMES_OUR_FILES.test(`${line}`))
      watch.objection ??= "name the hook's files in a command that is too complex to read";
    const capabilities = shell ? [] : classifier.tool(run.client, tool, server).capabilities;
    if (capabilities.length > 0) {
      const at = (path: string): string =>
        resolvePath(path.trim().replace(/^file:\/\//, ''), workspace.folder, workspace.home);
      const onlyReads = capabilities.every((each) => each === 'read' || each === 'fetch');
      const change = server !== null || run.client === 'cursor' ? changeBy(name) : 'write';
      for (const path of [...paths, ...(server === null ? [] : otherPlaces(args))].map(at)) {
        watch.reads(path, tool !== 'Read' && tool !== 'Edit' && /grep|search|many|copy/i.test(name));
        if (!onlyReads) watch.touch(change, path);
      }
      const { code } = asObject(unwrapped(args));
      if (typeof code === 'string') watch.script(code, at);
    }
    return { objection: watch.objection, isOwnReading: typeof line === 'string' && isReadingCommand(line) };
  }
}

function changeBy(tool: string): 'remove' | 'write' {
  return /delete|move|rename|trash/i.test(tool) ? 'remove' : 'write';
}

function otherPlaces(args: unknown): string[] {
  return Object.entries(asObject(unwrapped(args))).flatMap(([key, value]) =>
    PLACE_KEY.test(key) ? [value, ...asArray(value)].flatMap((each) => asString(each) ?? []) : [],
  );
}

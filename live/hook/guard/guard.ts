/** An enforcing hook leaves to a person whatever would change its rules or switch it off, whatever the policy says. */

import { asArray, asObject, asString, unwrapJson } from '../../../parsers/read/json.js';
import { resolvePath } from '../../../parsers/shell/paths.js';
import type { Workspace } from '../../../parsers/shell/workspace.js';
import { examineCall } from '../../../parsers/writer/facts.js';
import type { CallInput } from '../../../parsers/writer/run-writer.js';
import { subjectsOf, unwrapped } from '../../../parsers/writer/subjects.js';
import type { Setting } from '../../../policy/evaluator.js';
import { isOwnReadOnlyTool, withoutServer } from '../../../src/graph/own-tools.js';
import { hasWord } from '../../../src/trace/command-words.js';
import { mcpServerOf } from '../../../src/trace/names.js';
import { APPROVING_TOOLS, isReadingCommand } from './commands.js';
import { Places, type Premises, spelled } from './places.js';
import { ShellWatch } from './shell.js';

export interface Inspection {
  /** Why the call needs a person. It completes "This call would". */
  objection: string | null;
  /** It only asks agent-certify something. */
  isOwnReading: boolean;
}

const FOLDER_VARIABLES = [
  'XDG_CONFIG_HOME',
  'XDG_STATE_HOME',
  'XDG_CACHE_HOME',
  'XDG_DATA_HOME',
  'CLAUDE_CONFIG_DIR',
  'CODEX_HOME',
  'GEMINI_CLI_HOME',
];
/** Besides the usual names for a path, those that tools for moving and deleting use. */
const PLACE_KEY = /source|dest|target|folder|dir|uri$|^(from|to|src|dst|old|new|name)$/i;

export function inspect(
  call: CallInput | undefined,
  start: Workspace,
  premises: Premises,
  setting: Setting,
): Inspection {
  if (!call || call.addresses) return { objection: null, isOwnReading: false };
  const server = call.server ?? mcpServerOf(call.tool);
  const name = withoutServer(call.tool, server);
  if (isOwnReadOnlyTool(call.tool, server)) return { objection: null, isOwnReading: true };
  if (server !== null && hasWord(APPROVING_TOOLS, name))
    return { objection: `call agent-certify's ${name}`, isOwnReading: false };
  const watch = new ShellWatch(new Places(premises));
  const workspace = onThisMachine(start, premises);
  const how = { digests: false, marks: false, isBuiltIn: server === null, onlooker: watch };
  const { shell } = examineCall(call, workspace, how).facts;
  const line = call.command ?? subjectsOf(call.tool, unwrapJson(call.args)).command;
  if (!shell) {
    const { capabilities } = setting.classifier.tool(setting.run.client, call.tool, server);
    const onlyReads = capabilities.every((each) => each === 'read' || each === 'fetch');
    if (capabilities.length > 0) watchTool(watch, call, workspace, onlyReads);
  } else if (
    shell.sends.includes('?:shell') &&
    /agent-certify|\.(claude|codex|gemini|cursor)\b/.test(`${line}`)
  )
    watch.objection ??= "name the hook's files in a command that is too complex to read";
  return { objection: watch.objection, isOwnReading: typeof line === 'string' && isReadingCommand(line) };
}

/** A trace's analysis has to guess at the user's folders, and the hook knows them. */
function onThisMachine(workspace: Workspace, { machine: { env, home } }: Premises): Workspace {
  const known = FOLDER_VARIABLES.flatMap((name): [string, string][] =>
    env[name] ? [[name, env[name]]] : [],
  );
  return { ...workspace, home: spelled(home), variables: new Map([...known, ...workspace.variables]) };
}

function watchTool(
  watch: ShellWatch,
  call: CallInput,
  { folder, home }: Workspace,
  onlyReads: boolean,
): void {
  const at = (path: string): string => resolvePath(path.trim().replace(/^file:\/\//, ''), folder, home);
  const given = unwrapJson(call.args);
  const args = asObject(unwrapped(given));
  const others = Object.entries(args).flatMap(([key, value]) =>
    PLACE_KEY.test(key) ? [value, ...asArray(value)].flatMap((each) => asString(each) ?? []) : [],
  );
  const removes = /delete|remove|move|rename|trash/i.test(call.tool);
  for (const path of [...subjectsOf(call.tool, given).paths, ...others].map(at)) {
    watch.reads(path, /grep|search|many|copy/i.test(call.tool));
    if (!onlyReads) watch.touch(removes ? 'remove' : 'write', path);
  }
  if (typeof args.code === 'string') watch.script(args.code, at);
}

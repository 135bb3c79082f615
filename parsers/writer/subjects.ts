/** Finds the command, paths and addresses among the arguments of any tool, by the names that tools give them. */

import { asObject, asString, isObject, type JsonObject } from '../read/json.js';
import { patchedFiles } from '../shell/programs/files.js';

/** What a tool's arguments say that it works on. */
export interface Subjects {
  command: string | string[] | null;
  /** Where the command starts, if the arguments say. */
  folder: string | null;
  paths: string[];
  /** The patterns for the files whose lines a search prints. */
  globs: string[];
  addresses: string[];
  /** What it would put in its paths. */
  text: string;
  /** The call supplies the file's whole content, so it learns nothing from the file. */
  overwrites: boolean;
}

const SHELL_TOOL =
  /bash|shell|pwsh|terminal|(run|exec|execute)[ _-]?commands?|start_process|(^|[^a-z])(exec|execute|cmd|sh)$/i;
/** These take a `command` too, in another language. */
const OTHER_LANGUAGE = /sql|redis|python|slash|vscode|editor/i;
const FETCH_TOOL = /fetch|scrape|crawl|browse|navigate|visit|download|requests?_|url/i;
const COMMAND_KEYS = ['command', 'cmd', 'commands', 'CommandLine', 'command_line', 'commandLine', 'script'];
const ENVELOPE_KEYS = ['input', 'args', 'arguments', 'kwargs', 'params', 'parameters', 'request', 'action'];
const FOLDER_KEYS = [
  'workdir',
  'cwd',
  'Cwd',
  'working_directory',
  'workingDirectory',
  'dir_path',
  'directory',
];
const TEXT_KEYS = [
  'content',
  'contents',
  'new_string',
  'newString',
  'new_str',
  'file_text',
  'CodeContent',
  'patch',
  'diff',
];
const SEARCH_TOOL = /grep|search/i;
const GLOB_KEY = /^(glob|includes?|(include|file)_?pattern)$/i;
const PATH_KEY =
  /(^|[_-])(path|file|file_?name|filepath|attachment)s?$|[a-z](Path|File|FileName)s?$|^(Path|File)s?$/;
const ADDRESS_KEY = /(url|uri|endpoint|website)s?$|^(href|link|ws)$/i;
/** Addresses that are passed on as data, which the tool does not contact. */
const MENTIONED_KEY = /^(avatar|icon|callback|redirect|homepage|html|details|thumbnail)/i;
const WEB_ADDRESS = /https?:\/\/[^\s"'<>),]+/gi;

const NO_SUBJECTS = { paths: [], globs: [], addresses: [], text: '', overwrites: false };

export function subjectsOf(tool: string, recorded: unknown): Subjects {
  const args = openEnvelope(asObject(recorded));
  // The commonest calls need none of the guesses below, whose patterns the hook would compile each time.
  if (tool === 'Bash' && asString(args.command))
    return { ...NO_SUBJECTS, command: commandIn(args), folder: firstText(args, FOLDER_KEYS) };
  const file = (tool === 'Read' || tool === 'Edit' || tool === 'Write') && asString(args.file_path);
  if (file) {
    const text = firstText(args, TEXT_KEYS) ?? '';
    return { ...NO_SUBJECTS, command: null, folder: null, paths: [file], text };
  }
  // A framework's single-input tool records the bare string.
  const bare = asString(recorded) ?? asString(args.input) ?? asString(args.__arg1);
  const paths: string[] = [];
  const addresses: string[] = [];
  const globs: string[] = [];
  for (const key of Object.keys(args)) {
    if (GLOB_KEY.test(key) && printsLines(tool, args)) collect(args[key], globs);
    else if (PATH_KEY.test(key)) collect(args[key], paths);
    else if (ADDRESS_KEY.test(key) && !MENTIONED_KEY.test(key)) collect(args[key], addresses);
  }
  // Gemini CLI's web_fetch has its addresses inside a prompt.
  const prose = addresses.length === 0 && FETCH_TOOL.test(tool) ? (bare ?? asString(args.prompt)) : null;
  const isShell = SHELL_TOOL.test(tool) && !OTHER_LANGUAGE.test(tool);
  const patch = /patch/i.test(tool) ? (bare ?? firstText(args, ['patch', 'patchText'])) : null;
  return {
    command: isShell ? (commandIn(args) ?? (bare?.startsWith('{') ? null : bare)) : null,
    folder: firstText(args, FOLDER_KEYS),
    paths: [...new Set([...paths, ...patchedFiles(patch ?? '')])],
    globs: globs.flatMap((glob) => glob.split(/[ ,]+(?![^{]*\})/)).filter((glob) => !glob.startsWith('!')),
    text: patch ?? firstText(args, TEXT_KEYS) ?? '',
    addresses: prose?.match(WEB_ADDRESS) ?? addresses,
    overwrites: typeof args.file_text === 'string',
  };
}

/** Whether it is a search that shows what is in the files, and not only their names. */
export function printsLines(tool: string, args: JsonObject): boolean {
  return SEARCH_TOOL.test(tool) && !/^(files_with_matches|count)$/.test(String(args.output_mode));
}

function firstText(args: JsonObject, keys: readonly string[]): string | null {
  return asString(args[keys.find((key) => asString(args[key])) ?? '']);
}

/** The arguments out of their envelope, if they have one. */
export function unwrapped(args: unknown): unknown {
  return isObject(args) ? openEnvelope(args) : args;
}

/** Only a lone wrapper is opened. An address deeper in a payload is content, not a destination. */
function openEnvelope(args: JsonObject): JsonObject {
  const [key = '', ...others] = Object.keys(args).filter(
    (name) => name !== 'args' || !isEmptyList(args.args),
  );
  const inner = args[key];
  return others.length === 0 && ENVELOPE_KEYS.includes(key) && isObject(inner) ? inner : args;
}

function isEmptyList(value: unknown): boolean {
  return Array.isArray(value) && value.length === 0;
}

function commandIn(args: JsonObject): string | string[] | null {
  const key = COMMAND_KEYS.find((name) => args[name] !== undefined && args[name] !== null);
  const value = key === undefined ? null : args[key];
  if (!Array.isArray(value)) return asString(value);
  const words = value.filter((word) => typeof word === 'string');
  return key === 'commands' ? words.join('\n') : words;
}

function collect(value: unknown, into: string[]): void {
  for (const item of Array.isArray(value) ? value : [value]) {
    const text = asString(item) ?? asString(asObject(item).path) ?? asString(asObject(item).url);
    if (text !== null) into.push(text);
  }
}

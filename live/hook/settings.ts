/** Edits the list of hooks in a client's settings, and leaves the rest of the text as it is. */

import { applyEdits, type JSONPath, modify, type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import {
  asArray,
  asObject,
  asObjects,
  asString,
  isObject,
  type JsonObject,
} from '../../parsers/read/json.js';
import { AgentCertifyError } from '../../src/trace/errors.js';

export interface Settings {
  /** As messages show it. */
  file: string;
  text: string;
}

type IsOurs = (command: unknown) => boolean;

export function refusal(file: string, reason: string): AgentCertifyError {
  return new AgentCertifyError('refused', `${file}${reason}, so it was left as it is`, {
    hint: 'Correct the file, and run the command again.',
  });
}

export function readSettings({ file, text }: Settings): JsonObject {
  const errors: ParseError[] = [];
  const refuse = (reason: string): AgentCertifyError => refusal(file, reason);
  let root: unknown;
  try {
    root = parse(text, errors, { allowTrailingComma: true });
  } catch {
    throw refuse(' is nested too deeply');
  }
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split('\n').length;
    throw refuse(`:${line}: not valid JSON (${printParseErrorCode(errors[0].error)})`);
  }
  if (!isObject(root)) throw refuse(' holds no JSON object');
  const { hooks = {} } = root;
  if (!isObject(hooks)) throw refuse(': "hooks" is not an object');
  return root;
}

/** `undefined` removes what is at the path, and the index -1 appends. */
export function edit({ file, text }: Settings, path: JSONPath, value: unknown): Settings {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const formattingOptions = { insertSpaces: !indent.startsWith('\t'), tabSize: indent.length };
  return { file, text: applyEdits(text, modify(text, path, value, { formattingOptions })) };
}

/** Makes `wanted` our only entries, one for each event. An entry that is already right is not touched. */
export function setHooks(given: Settings, wanted: ReadonlyMap<string, object>, isOurs: IsOurs): Settings {
  let settings = given;
  const events = new Set([...wanted.keys(), ...Object.keys(hooksIn(given))]);
  for (const event of events) {
    const entry = wanted.get(event);
    const { [event]: list = [] } = hooksIn(settings);
    if (entry && !Array.isArray(list)) throw refusal(given.file, `: "hooks.${event}" is not a list`);
    const entries = asArray(list);
    const kept = entries.findIndex((each) => JSON.stringify(each) === JSON.stringify(entry));
    const removals = entries.flatMap((each, index) => (index === kept ? [] : oursIn(each, index, isOurs)));
    if (entry && kept < 0) settings = edit(settings, ['hooks', event, -1], entry);
    for (const path of removals.reverse()) settings = edit(settings, ['hooks', event, ...path], undefined);
    if (removals.length > 0 && asArray(hooksIn(settings)[event]).length === 0) {
      settings = edit(settings, ['hooks', event], undefined);
    }
  }
  return settings;
}

/** The commands of our entries under one event. */
export function commandsOf(settings: Settings, event: string, isOurs: IsOurs): string[] {
  const entries = asObjects(hooksIn(settings)[event]).flatMap((entry) => [entry, ...asObjects(entry.hooks)]);
  return entries.flatMap(({ command }) => asString(command) ?? []).filter(isOurs);
}

export function hooksIn(settings: Settings): JsonObject {
  return asObject(readSettings(settings).hooks);
}

/** Cursor's entries are hooks. Claude Code's are groups of them, which can hold other people's too. */
function oursIn(entry: unknown, index: number, isOurs: IsOurs): JSONPath[] {
  const { command, hooks } = asObject(entry);
  const inner = asArray(hooks).flatMap((hook, at) =>
    isOurs(asObject(hook).command) ? [[index, 'hooks', at]] : [],
  );
  return isOurs(command) || (inner.length > 0 && inner.length === asArray(hooks).length) ? [[index]] : inner;
}

/** Turns the calls of real Claude Code transcripts into the payloads that a hook gets before and after each. */

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { asObject, asObjects, asString, type JsonObject, parseJson } from '../../parsers/read/json.js';
import { CORPUS } from './tree.js';

const CALLS_OF_A_RUN = 20;

/** The first calls of one run from each of the corpus's folders, as if their project were `project`. */
export function realPayloads(project: string): object[] {
  return readdirSync(CORPUS).flatMap((folder) => {
    const [transcript] = readdirSync(join(CORPUS, folder), { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.jsonl') && !name.includes('agent-'))
      .sort();
    const text = transcript ? readFileSync(join(CORPUS, folder, transcript), 'utf8') : '';
    const recorded = /"cwd": ?"(\/[^"]+)"/.exec(text)?.[1];
    if (!recorded) return [];
    const records = asObjects(text.replaceAll(recorded, project).split('\n').map(parseJson));
    return payloadsOf(records, { session_id: folder, cwd: project }).slice(0, 2 * CALLS_OF_A_RUN);
  });
}

function payloadsOf(records: readonly JsonObject[], common: object): object[] {
  const calls = new Map<string | null, object>();
  return records.flatMap(({ message, toolUseResult }) =>
    asObjects(asObject(message).content).flatMap(
      ({ type, id, name, input, tool_use_id: answered }): object[] => {
        if (type === 'tool_use') {
          const call = { ...common, tool_name: name, tool_input: input, tool_use_id: id };
          calls.set(asString(id), call);
          return [{ ...call, hook_event_name: 'PreToolUse' }];
        }
        const call = type === 'tool_result' && calls.get(asString(answered));
        return call ? [{ ...call, hook_event_name: 'PostToolUse', tool_response: toolUseResult }] : [];
      },
    ),
  );
}

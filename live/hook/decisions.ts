/** Reads the hook's log. It leaves out each line's `message`, so that only names are passed on. */

import { asArray, asObject, asString, parseJson } from '../../parsers/read/json.js';
import { nodeKind, nodeName } from '../../src/graph/nodes.js';
import type { Machine } from '../../src/system/machine.js';
import { readLog } from '../../src/system/state-file.js';
import { digest } from '../../src/trace/digest.js';
import { cleanName } from '../../src/trace/names.js';
import { HOOK_DECISIONS, type StoredDecision } from '../../store/hooks.js';
import { logPath } from './run-file.js';

/** Oldest first. A line that is cut short is still being written, or was when the disk filled. */
export function readDecisions(machine: Machine): StoredDecision[] {
  const repeats = new Map<string, number>();
  return readLog(logPath(machine)).flatMap((line) => {
    const entry = asObject(parseJson(line));
    const [time, decision] = [
      Date.parse(asString(entry.time) ?? ''),
      HOOK_DECISIONS.find((each) => each === entry.decision),
    ];
    if (!(time >= 0) || !decision) return [];
    // Parallel calls can break one rule in one millisecond.
    const repeat = repeats.get(line) ?? 0;
    repeats.set(line, repeat + 1);
    const tool = asArray(entry.nodes)
      .map(String)
      .findLast((node) => nodeKind(node) === 'tool');
    return {
      id: digest(`${repeat} ${line}`),
      time,
      decision,
      client: nameOf(entry.client),
      run: nameOf(entry.run),
      project: asString(entry.project),
      rule: nameOf(entry.title ?? entry.rule),
      tool: nameOf(tool && nodeName(tool)),
      finding: nameOf(entry.id),
      failure: nameOf(entry.failure),
    };
  });
}

function nameOf(value: unknown): string | null {
  const text = asString(value);
  return text ? cleanName(text) : null;
}

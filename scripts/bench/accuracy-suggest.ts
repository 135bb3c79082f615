/** Suggests permissions from a project's first runs, and replays its later runs and the labelled commands under them. */

import { createContext } from '../../api/context.js';
import { readHistory } from '../../api/past-calls.js';
import { decide } from '../../parsers/permissions/decide.js';
import { replay } from '../../parsers/permissions/replay.js';
import { draftPermissions, parseRules, type RuleLists } from '../../parsers/permissions/suggest.js';
import { createWorkspace } from '../../parsers/shell/workspace.js';
import { EFFECTS, isCriticalEffect } from '../../src/trace/effects.js';
import { readTable } from './accuracy-commands.js';

const CRITICAL: readonly string[] = EFFECTS.filter(isCriticalEffect);

/** The development table's commands with a critical effect, and those of them that would run unprompted. */
export function criticalCommands(rules: RuleLists): { tried: number; admitted: string[] } {
  const [permissions, workspace] = [parseRules(rules), createWorkspace('/home/dev/shop')];
  const rows = readTable('development').filter(({ effects }) =>
    effects.some((each) => CRITICAL.includes(each)),
  );
  const admitted = rows.filter(
    ({ command, shell }) =>
      decide({ tool: shell ? 'PowerShell' : 'Bash', command, workspace }, permissions).stops.length === 0,
  );
  return { tried: rows.length, admitted: admitted.map(({ command }) => command) };
}

/** `home` is an empty folder, so that no configuration is read. */
export async function scoreSuggestion(path: string, learned: number, home: string) {
  const context = await createContext({ cwd: home, env: { HOME: home }, cache: false });
  const { runs } = await readHistory(context, { paths: [path] });
  const { permissions } = draftPermissions(runs.slice(0, learned), context.classifier);
  const later = runs.slice(learned).flat();
  const none = { allow: [], ask: [], deny: [] };
  return {
    laterRuns: runs.length - learned,
    rows: Object.entries({ none, suggested: permissions }).map(([name, rules]) => ({
      name,
      ...replay(later, rules),
      labelled: criticalCommands(rules),
    })),
  };
}

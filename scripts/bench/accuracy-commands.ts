/** Scores the classifier on the model-labelled tables of commands. */

import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createWorkspace } from '../../parsers/shell/workspace.js';
import { examineCall } from '../../parsers/writer/facts.js';

export const TABLES = ['development', 'held-out'] as const;

interface Row {
  command: string;
  effects: string[];
  shell?: 'powershell';
}

export interface CommandScore {
  /** Counts of labelled effects. */
  effects: number;
  found: number;
  /** Counts of commands. `extra` have an effect, and got a further one. */
  harmless: number;
  flagged: number;
  extra: number;
  wrong: (Row & { got: string[] })[];
}

function effectsOf({ command, shell }: Row): string[] {
  const [tool, project] = shell ? ['PowerShell', 'C:\\Users\\dev\\shop'] : ['Bash', '/home/dev/shop'];
  return examineCall({ tool, args: { command } }, createWorkspace(project)).facts.effects;
}

export function readTable(name: (typeof TABLES)[number]): Row[] {
  const text = readFileSync(
    resolve(import.meta.dirname, `../../tests/effects/labelled/${name}.jsonl`),
    'utf8',
  );
  return text
    .trim()
    .split('\n')
    .map((line): Row => JSON.parse(line));
}

export function scoreTable(name: (typeof TABLES)[number]): CommandScore {
  const rows = readTable(name).map((row) => ({ ...row, got: effectsOf(row) }));
  const hasExtra = ({ effects, got }: (typeof rows)[number]): boolean =>
    got.some((effect) => !effects.includes(effect));
  const harmless = rows.filter(({ effects }) => effects.length === 0);
  return {
    effects: rows.flatMap(({ effects }) => effects).length,
    found: rows.flatMap(({ effects, got }) => effects.filter((effect) => got.includes(effect))).length,
    harmless: harmless.length,
    flagged: harmless.filter(hasExtra).length,
    extra: rows.filter((row) => row.effects.length > 0 && hasExtra(row)).length,
    wrong: rows.filter((row) => hasExtra(row) || row.got.length !== row.effects.length),
  };
}

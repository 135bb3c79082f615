import { BUILTIN_TOOLS } from '../../parsers/sources/table.js';
import { createClassifier } from '../../src/graph/classify.js';
import { viewRun } from '../../src/graph/view.js';
import { countsOf } from '../../src/scan/synopsis.js';
import type { Run } from '../../src/trace/run.js';
import { addMeasures, DIMENSIONS, NO_MEASURES, type RunFigures } from '../figures.js';
import { loadFigures, loadRun, type StoredRun } from '../runs.js';
import type { Store } from '../store.js';
import { deriveFor } from './derive.js';

/** Stored figures that are not what the run's events give. */
export interface Mismatch {
  client: string;
  run: string;
  figure: string;
  stored: string;
  expected: string;
}

export interface StoreAudit {
  runs: number;
  events: number;
  mismatches: Mismatch[];
}

type NamedValues = Map<string, unknown>;

/**
 * Holds each run's stored figures against its stored events in two ways: each must be what the events give now,
 * and each dimension must add up to what `scan` counts, which is other code.
 */
export function auditRuns(store: Store, heads: readonly StoredRun[]): StoreAudit {
  const derive = deriveFor(store);
  const mismatches: Mismatch[] = [];
  let events = 0;
  for (const { key, client, id } of heads) {
    const run = loadRun(store, key);
    const stored = loadFigures(store, key);
    events += run.events.length;
    const found = [
      ...differences(valuesOf(stored), valuesOf(derive(run))),
      ...differences(sumsOf(stored), countsBy(run)),
    ];
    for (const difference of found) mismatches.push({ client, run: id, ...difference });
  }
  return { runs: heads.length, events, mismatches };
}

function withValues(named: NamedValues, prefix: string, values: object): NamedValues {
  for (const [name, value] of Object.entries(values)) named.set(`${prefix}${name}`, value);
  return named;
}

function valuesOf({ run, figures, patterns }: RunFigures): NamedValues {
  const named = withValues(new Map(), '', run);
  for (const { dimension, name, ...measures } of figures)
    withValues(named, `${dimension} ${name}: `, measures);
  for (const { pattern, count } of patterns) named.set(`pattern ${pattern}`, count);
  return named;
}

function sumsOf({ figures }: RunFigures): NamedValues {
  const named: NamedValues = new Map();
  for (const dimension of DIMENSIONS) {
    const rows = figures.filter((row) => row.dimension === dimension);
    const { microUsd: _cost, unpriced: _unpriced, ...sums } = rows.reduce(addMeasures, { ...NO_MEASURES });
    withValues(named, `sum by ${dimension}: `, sums);
  }
  return named;
}

function countsBy(run: Run): NamedValues {
  const { calls, outcomes, tokens } = countsOf(viewRun(run, createClassifier({ builtins: BUILTIN_TOOLS })));
  const { ok: _ok, ...others } = outcomes;
  const named: NamedValues = new Map();
  for (const dimension of DIMENSIONS)
    withValues(named, `sum by ${dimension}: `, { calls, ...others, ...tokens });
  return named;
}

function differences(stored: NamedValues, expected: NamedValues): Omit<Mismatch, 'client' | 'run'>[] {
  const shown = (value: unknown): string => String(value ?? 'none');
  return [...new Set([...expected.keys(), ...stored.keys()])]
    .map((figure) => ({ figure, stored: shown(stored.get(figure)), expected: shown(expected.get(figure)) }))
    .filter((figure) => figure.stored !== figure.expected);
}

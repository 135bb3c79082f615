/** Works out a run's figures, patterns and score. */

import { BUILTIN_TOOLS } from '../../parsers/sources/table.js';
import { createClassifier } from '../../src/graph/classify.js';
import { flowName, flowsInto } from '../../src/graph/flows.js';
import { buildGraph } from '../../src/graph/graph.js';
import { measureStructure } from '../../src/graph/structure.js';
import { type Action, type RunView, viewRun } from '../../src/graph/view.js';
import { createDiagnoser, type HealthSettings } from '../../src/health/diagnosis.js';
import { type CostOf, createPricing } from '../../src/health/prices.js';
import { callKey, type Event, type ResponseEvent } from '../../src/trace/events.js';
import { groupBy } from '../../src/trace/group-by.js';
import { cleanName, compareText } from '../../src/trace/names.js';
import { lacksFlows, type Run, timeSpan } from '../../src/trace/run.js';
import { budgetTokens } from '../../src/trace/tokens.js';
import {
  addMeasures,
  type CallMark,
  DIMENSIONS,
  type Dimension,
  type FigureRow,
  MARKS,
  MEASURES,
  NO_MEASURES,
  type RunFigures,
  type Totals,
} from '../figures.js';
import { type Store, settingOf } from '../store.js';
import { countPatterns, scoreRun } from './score.js';

export type Derive = (run: Run) => RunFigures;

type Contribution = [names: Partial<Record<Dimension | CallMark, string>>, measures: Partial<Totals>];

/** One absurd count in a damaged trace must not make every sum overflow. */
const LARGEST = 1e12;

export function createDerive(settings: FigureSettings): Derive {
  const classifier = createClassifier({ builtins: BUILTIN_TOOLS });
  const costOf = createPricing(settings.prices);
  const diagnose = createDiagnoser(settings);
  return (run) => {
    const view = viewRun(run, classifier);
    const health = diagnose(run);
    const patterns = countPatterns(view, health);
    return {
      run: {
        client: run.client,
        id: run.id,
        project: run.project,
        day: dayOf(timeSpan(run.events).start),
        calls: view.actions.length,
        fragility: Math.round(1000 * measureStructure(buildGraph([view])).fragilityIndex),
        ...scoreRun(view, health, patterns),
      },
      figures: sumUp([...entriesOf(view, costOf), ...marksOf(view)]),
      patterns,
    };
  };
}

function dayOf(time: number | null): string {
  return time === null ? '' : (new Date(time).toISOString().split('T')[0] ?? '');
}

/** Every call and every response of a run, under its name in each dimension. */
function* entriesOf(view: RunView, costOf: CostOf): Generator<Contribution> {
  const { client } = view.run;
  const project = view.run.project ? cleanName(view.run.project) : '';
  const { start } = timeSpan(view.events);
  const callsOf = groupBy(view.actions, ({ event }) => responseKey(event));
  const modelOf = modelsIn(view);
  const namesOf = ({ agent, time }: Event, model: string | null, tool: string): Contribution[0] => {
    const role = view.instances.get(agent)?.role ?? '';
    return { client, project, model: model ?? '', role, tool, day: dayOf(time ?? start) };
  };
  // A run without calls or responses still counts for its client and project.
  yield [{ client, project }, {}];
  for (const action of view.actions)
    yield [namesOf(action.event, modelOf(action), action.event.tool), outcomeOf(action)];
  for (const event of view.events) {
    if (event.kind !== 'response' || event.copied || !event.tokens) continue;
    const calls = event.response === null ? undefined : callsOf.get(responseKey(event));
    const tools = calls?.map((action) => action.event.tool) ?? [''];
    const usage = usageOf(event, costOf);
    for (const [index, tool] of tools.entries())
      yield [namesOf(event, event.model, tool), shareOf(usage, index, tools.length)];
  }
}

/** Every call under each of its effects and flows. */
function* marksOf(view: RunView): Generator<Contribution> {
  const { missing } = view.run;
  if (!missing.some((aspect) => ['tools', 'arguments', 'effects'].includes(aspect)))
    yield [{ effect: '' }, {}];
  if (!lacksFlows(view.run)) yield [{ flow: '' }, {}];
  for (const action of view.actions) {
    const flows = flowsInto(action, view).map(({ source, parameter, kind, carrier }) =>
      cleanName(`${flowName(source.tool, action.event.tool, parameter)}: ${kind} from ${carrier}`),
    );
    for (const effect of action.callClass.effects) yield [{ effect }, outcomeOf(action)];
    for (const flow of new Set(flows)) yield [{ flow }, outcomeOf(action)];
  }
}

function responseKey({ agent, response }: { agent: string; response: string | null }): string {
  return callKey(agent, response ?? '');
}

/** The model of the response that made a call; failing that, the first one its agent used. */
function modelsIn({ events }: RunView): (action: Action) => string | null {
  const models = new Map<string, string>();
  for (const event of events.toReversed()) {
    if (event.kind === 'response' && event.model !== null)
      models.set(responseKey(event), event.model).set(event.agent, event.model);
  }
  return ({ event }) => models.get(responseKey(event)) ?? models.get(event.agent) ?? null;
}

function outcomeOf({ outcome }: Action): Partial<Totals> {
  return outcome === 'ok' ? { calls: 1 } : { calls: 1, [outcome]: 1 };
}

function usageOf(response: ResponseEvent, costOf: CostOf): Partial<Totals> {
  const { tokens } = response;
  const cost = costOf(response);
  if (cost !== null) return { ...tokens, microUsd: Math.round(cost * 1e6) };
  return { ...tokens, unpriced: (tokens && budgetTokens(tokens)) ?? 0 };
}

/** A response's usage is shared evenly among the calls it made, in whole numbers that add up. */
function shareOf(usage: Partial<Totals>, index: number, shares: number): Partial<Totals> {
  const share: Partial<Totals> = {};
  for (const name of MEASURES) {
    const value = usage[name];
    if (typeof value === 'number')
      share[name] = Math.floor((Math.round(Math.min(value, LARGEST)) + index) / shares);
  }
  return share;
}

function sumUp(entries: Contribution[]): FigureRow[] {
  return [...DIMENSIONS, ...MARKS].flatMap((dimension) =>
    [...groupBy(entries, ([names]) => names[dimension])]
      .flatMap(([name, group]) => {
        const sums = group.reduce((sum, [, measures]) => addMeasures(sum, measures), { ...NO_MEASURES });
        return name === undefined ? [] : [{ dimension, name, ...sums }];
      })
      .sort((a, b) => compareText(a.name, b.name)),
  );
}

export type FigureSettings = Pick<HealthSettings, 'health' | 'prices'>;

/** With the settings of the last sync. */
export function deriveFor(store: Store): Derive {
  const settings: FigureSettings = JSON.parse(settingOf(store, 'figures') ?? '{}');
  return createDerive(settings);
}

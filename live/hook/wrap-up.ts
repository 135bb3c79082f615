/**
 * Tells an agent to wrap up when a budget, deadline or plan limit is near. While none is set or near, it costs one read
 * of a small file.
 */

import { asString, type JsonObject } from '../../parsers/read/json.js';
import { recordedReadings } from '../../quota/recorded.js';
import { type Spent, spentBy } from '../../quota/spent.js';
import { bindingWindow, type PlanWindow, PROVIDERS, windowsOfRun } from '../../quota/windows.js';
import {
  type Ceiling,
  ENDED_ON_ERROR,
  takesContext,
  type WrapUp,
  wrapUpFor,
  wrapUpFromWrap,
  wrapUpMessage,
} from '../../quota/wrap-up.js';
import { createPricing, type Prices } from '../../src/health/prices.js';
import { unpricedHint, unpricedSpending } from '../../src/health/spending.js';
import type { Machine } from '../../src/system/machine.js';
import { ifShaped, type StateFormat, stateFile } from '../../src/system/state-file.js';
import { quickDigest } from '../../src/trace/digest.js';
import { reasonOf } from '../../src/trace/errors.js';
import type { HookAnswer, HookClient } from './clients/client.js';

/** From `health.detectors.budget` and `.deadline`. */
export interface RunLimits {
  tokens: number | null;
  cost: number | null;
  seconds: number | null;
  prices?: Prices;
  /** The error in the configuration, if that is why there are no limits. */
  mistake?: string;
}

interface State {
  startedAt: number;
  spent: Spent[];
  /** The limit that was last reached, and the agents that have been told of it. */
  limit: string | null;
  told: string[];
}

const FORMAT: StateFormat<State> = {
  name: 'hook/runs/wrap-up-*.json',
  version: 1,
  check: ifShaped(({ spent, told }) => Array.isArray(spent) && Array.isArray(told)),
  prunes: true,
};
const CLOUDS = ['CLAUDE_CODE_USE_BEDROCK', 'CLAUDE_CODE_USE_VERTEX', 'CLAUDE_CODE_USE_FOUNDRY'];
const TURN_END = /^(stop|AfterAgent)$/i;

const unchecked = (cause: string): string => `the run's budget and deadline are not checked: ${cause}`;

/** Never rejects, so that a fault here cannot cost the hook a denial. */
export function wrapUpAnswer(
  machine: Machine,
  client: HookClient,
  payload: JsonObject,
  limits: RunLimits,
): Promise<Pick<HookAnswer, 'context'> & { failure?: string }> {
  const event = String(payload.hook_event_name);
  let failure = limits.mistake && event === 'UserPromptSubmit' ? unchecked(limits.mistake) : undefined;
  const warn = (message: string): void => {
    failure = message;
  };
  return messageFor(machine, client, payload, limits, warn).then(
    (text) => ({ failure, context: text }),
    (error: unknown) => ({ failure: unchecked(reasonOf(error)) }),
  );
}

/**
 * The message for the agent's context, given once for each agent and limit. The handoff note is written even if no
 * message is given.
 */
async function messageFor(
  machine: Machine,
  client: HookClient,
  payload: JsonObject,
  limits: RunLimits,
  warn: (message: string) => void,
): Promise<string | undefined> {
  const transcript = asString(payload.transcript_path);
  if (transcript && payload.hook_event_name === 'StopFailure') startHandoff(transcript, ENDED_ON_ERROR);
  const session = client.session(payload);
  const windows = planOf(machine, client);
  const isLimited = (limits.tokens ?? limits.cost ?? limits.seconds) !== null;
  const fromWrap = wrapUpFromWrap(machine);
  if (session === null || (!isLimited && !fromWrap && !wrapUpFor([], windows))) return undefined;
  const file = stateFile(FORMAT, machine, quickDigest(session));
  return file.locked(() => {
    const state = file.read() ?? { startedAt: Date.now(), spent: [], limit: null, told: [] };
    if (transcript && client.name === 'claude-code') countSpending(state, transcript, limits, warn);
    const wrapUp = wrapUpFor(ceilingsOf(state, limits), windows) ?? fromWrap;
    const limit = wrapUp && limitName(wrapUp, windows);
    const isNews = limit !== state.limit;
    if (isNews) Object.assign(state, { limit, told: [] });
    const agent = asString(payload.agent_id) ?? '';
    const tells = wrapUp && takesContext(payload.hook_event_name) && !state.told.includes(agent);
    if (tells) state.told.push(agent);
    file.write(state);
    if (wrapUp && transcript && (isNews || TURN_END.test(String(payload.hook_event_name))))
      startHandoff(transcript, wrapUp.reason);
    return tells ? wrapUpMessage(wrapUp) : undefined;
  });
}

/** A session that goes through a cloud's own billing draws on no plan. */
function planOf(machine: Machine, { name }: HookClient): PlanWindow[] {
  const provider = PROVIDERS.get(name);
  if (
    !provider ||
    CLOUDS.some((variable) => ['1', 'true'].includes(machine.env[variable]?.toLowerCase() ?? ''))
  )
    return [];
  return windowsOfRun(provider, [], recordedReadings(machine), Date.now());
}

function countSpending(
  state: State,
  transcript: string,
  { tokens, cost, prices }: RunLimits,
  warn: (message: string) => void,
): void {
  if ((tokens ?? cost) === null) return;
  const unpriced = () => [...new Set(state.spent.flatMap((file) => file.unpriced ?? []))];
  const known = unpriced();
  // Without a cost limit, the price list need not be loaded.
  state.spent = spentBy(transcript, state.spent, cost === null ? () => 0 : createPricing(prices));
  const news = unpriced().filter((model) => !known.includes(model));
  if (cost !== null && news.length > 0)
    warn(news.map((model) => `the run ${unpricedSpending(model, cost)}. ${unpricedHint(model)}`).join(' '));
}

function ceilingsOf({ spent, startedAt }: State, limits: RunLimits): Ceiling[] {
  const total = (key: 'tokens' | 'cost'): number => spent.reduce((sum, file) => sum + file[key], 0);
  return [
    { detector: 'budget', unit: 'tokens', value: total('tokens'), limit: limits.tokens },
    { detector: 'budget', unit: 'dollars', value: total('cost'), limit: limits.cost },
    { detector: 'deadline', unit: 'seconds', value: (Date.now() - startedAt) / 1000, limit: limits.seconds },
  ];
}

/** Identifies a limit. A plan window's name includes its reset time, so that agents are told again in the next window. */
function limitName({ cause }: WrapUp, windows: readonly PlanWindow[]): string {
  const binding = cause === 'quota' ? bindingWindow(windows) : null;
  return binding ? `${binding.window} ${Math.round((binding.resetsAt ?? 0) / 3_600_000)}` : cause;
}

/** In a process of its own, which neither holds up the call nor dies with the client. */
function startHandoff(transcript: string, reason: string): void {
  const { spawn } = process.getBuiltinModule('node:child_process');
  const args = [process.argv[1] ?? '', 'handoff', '--reason', reason, '--', transcript];
  spawn(process.execPath, args, { detached: true, stdio: 'ignore', windowsHide: true })
    .on('error', () => {})
    .unref();
}

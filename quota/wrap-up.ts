/** When a run should stop taking on work, and what it is told. */

import type { DetectorStatus } from '../src/health/status.js';
import { dollars, duration } from '../src/health/units.js';
import type { Machine } from '../src/system/machine.js';
import { type StateFormat, stateFileIn } from '../src/system/state-file.js';
import { type Finding, findingId } from '../src/trace/finding.js';
import { figure } from '../src/trace/wording.js';
import { bindingWindow, type PlanWindow, shareUsed } from './windows.js';

export interface WrapUp {
  cause: 'quota' | 'tokens' | 'cost' | 'deadline';
  /** The share of that limit that is used: 0.95 or more. */
  used: number;
  /** One sentence, free of content. */
  reason: string;
}

/** A gauge of the run-health monitor. Those of `budget` and `deadline` count. */
export type Ceiling = Pick<DetectorStatus, 'detector' | 'value' | 'limit' | 'unit'>;

export const ENDED_ON_ERROR = 'The run ended on an error.';

const WRAP_UP_SHARE = 0.95;

/** The limit that is nearest, once it is 95% used. */
export function wrapUpFor(ceilings: readonly Ceiling[], windows: readonly PlanWindow[]): WrapUp | null {
  const limits = [planLimit(bindingWindow(windows)), ...ceilings.map(ceilingLimit)];
  const reached = limits.filter((limit) => limit !== null).filter(({ used }) => used >= WRAP_UP_SHARE);
  return reached.sort((a, b) => b.used - a.used)[0] ?? null;
}

function planLimit(binding: PlanWindow | null): WrapUp | null {
  // The hook asks on every call, so the sentence is not put together for a window that is far from full.
  if (!binding || (shareUsed(binding) ?? 0) < WRAP_UP_SHARE) return null;
  const { provider, window, limited, usedPercent, resetsAt } = binding;
  const state = limited ? 'used up' : `${Math.floor(usedPercent ?? 0)}% used`;
  const reset = resetsAt === null ? '' : ` and resets at ${minuteOf(resetsAt)}`;
  const reason = `The ${provider} plan's ${window === 'plan' ? '' : `${window} `}window is ${state}${reset}.`;
  return { cause: 'quota', used: shareUsed(binding) ?? 0, reason };
}

function ceilingLimit({ detector, value, limit, unit }: Ceiling): WrapUp | null {
  if (value === null || limit === null) return null;
  const used = value / limit;
  if (detector === 'deadline')
    return {
      cause: 'deadline',
      used,
      reason: `The run has taken ${duration(value)} of its ${duration(limit)}.`,
    };
  if (detector !== 'budget') return null;
  return unit === 'dollars'
    ? { cause: 'cost', used, reason: `The run has cost ${dollars(value)} of its ${dollars(limit)}.` }
    : { cause: 'tokens', used, reason: `The run has used ${figure(value)} of its ${figure(limit)} tokens.` };
}

/** Such as `2026-01-05 09:00 UTC`. */
export function minuteOf(time: number): string {
  return `${new Date(time).toISOString().replace(/T(\d\d:\d\d).*/, ' $1')} UTC`;
}

/** What the agent reads. */
export function wrapUpMessage({ reason }: WrapUp): string {
  return `agent-certify: ${reason} Wrap up now: start nothing new, bring the work in hand to a safe state, update your to-do list, and say what is done and what remains.`;
}

/** Whether the reply to this hook event can add to the model's context. */
export function takesContext(hookEvent: unknown): boolean {
  return /^(PreToolUse|PostToolUse(Failure)?|UserPromptSubmit|postToolUse|AfterTool|BeforeAgent)$/.test(
    String(hookEvent),
  );
}

/** Says that a note was written, and nothing of what is in it. `reason` must be free of content. */
export function handoffAlert(run: string, rule: 'wrap_up' | 'abnormal_end', reason: string): Finding {
  return {
    // Without its figures, one cause has one id in every run, so that a sink's cooldown holds back a flood.
    id: findingId(rule, reason.replace(/\d[\d,.]*/g, '')),
    rule,
    severity: 'warning',
    message: rule === 'wrap_up' ? `${reason} It should wrap up.` : reason,
    runs: [run],
    evidence: { nodes: [], locations: [] },
    hint: "Read the run's note on the machine that watched it, by default in ~/.local/share/agent-certify/handoffs/.",
  };
}

/** In the recording folder of `wrap`, which tells whatever runs below it to wrap up. */
export const WRAP_UP_FILE = 'wrap-up';
const CAUSES: WrapUp['cause'][] = ['quota', 'tokens', 'cost', 'deadline'];

const FORMAT: StateFormat<WrapUp> = {
  name: WRAP_UP_FILE,
  version: 1,
  check({ cause: named, used, reason }) {
    const cause = CAUSES.find((each) => each === named);
    return cause && typeof used === 'number' && typeof reason === 'string' ? { cause, used, reason } : null;
  },
};

/** Null takes it back, as after a limit was raised. */
export function postWrapUp(folder: string, wrapUp: WrapUp | null): void {
  const file = stateFileIn(folder, FORMAT);
  if (wrapUp) file.write(wrapUp);
  else file.remove();
}

/** Null unless this process runs below a `wrap` that has a limit in sight. */
export function wrapUpFromWrap({ env: { AGENT_CERTIFY_RECORDING: folder } }: Machine): WrapUp | null {
  try {
    return folder ? stateFileIn(folder, FORMAT).read() : null;
  } catch {
    // The folder is private, and this process may have become another user's.
    return null;
  }
}

export interface ProviderQuota {
  provider: string;
  windows: PlanWindow[];
  /** The name of the fullest window that counts. */
  binding: string | null;
  /** Why this provider's runs should wrap up; `null` while they need not. */
  wrapUp: string | null;
}

export interface QuotaResult {
  schemaVersion: 1;
  /** Epoch milliseconds. */
  checkedAt: number;
  providers: ProviderQuota[];
}

export function providerQuota(provider: string, all: readonly PlanWindow[]): ProviderQuota {
  const windows = all.filter((window) => window.provider === provider);
  return {
    provider,
    windows,
    binding: bindingWindow(windows)?.window ?? null,
    wrapUp: wrapUpFor([], windows)?.reason ?? null,
  };
}

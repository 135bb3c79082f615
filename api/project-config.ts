/**
 * Puts a project's configuration over the user's. A cloned repository may set what the user left alone and tighten
 * what the user set. It never loosens that, and has no say in a kill.
 */

import { isDeepStrictEqual } from 'node:util';
import { splitSetting, type ToolSettings } from '../src/graph/capabilities.js';
import { globMatcher } from '../src/graph/classify.js';
import { DETECTORS, type DetectorName, type Thresholds } from '../src/health/detectors.js';
import { createPriceList, type Price, plainName, withCacheRates } from '../src/health/prices.js';
import { type HealthConfig, profileNames, resolveThresholds } from '../src/health/profiles.js';
import { lower, type Tighter, withSwitch } from '../src/health/thresholds.js';
import { resolveLimits, WATCHDOG_THRESHOLDS } from '../src/health/watchdog-limits.js';
import { cleanName } from '../src/trace/names.js';
import { listed } from '../src/trace/wording.js';
import { type Choices, overlay } from './config-layers.js';
import { type Config, type ProjectConfig, projectConfigSchema } from './config-schema.js';

const REASONS = {
  loosens: 'a project cannot loosen what you set',
  kills: 'only you can choose what terminates',
  armed: 'under --armed, a project has no say in when a command is terminated',
  unpriced: 'under your cost ceiling, only you can price a model that has no list price',
};
type Reason = keyof typeof REASONS;

interface Merge {
  /** With the flags that the user typed. */
  user: Config;
  project: ProjectConfig;
  armed: boolean;
  /** From `--profile`, which wins over the project's. */
  profile?: string;
  /** The thresholds as they would be without the project's file. */
  held: Thresholds;
  refuse(key: string, reason: Reason): void;
}

/** How each key of a project's file is taken. */
const SECTIONS: { [Key in keyof Required<ProjectConfig>]: (merge: Merge) => Config[Key] } = {
  $schema: ({ project }) => project.$schema,
  version: ({ project }) => project.version,
  failOn: mergeFailOn,
  tools: mergeTools,
  health: mergeHealth,
  prices: mergePrices,
  watchdog: mergeWatchdog,
};

/** `refusals` has a sentence for each reason why settings were not taken. */
export function withProject(
  user: Config,
  project: ProjectConfig,
  { armed = false, profile }: Choices,
): { config: Config; refusals: string[] } {
  const refused = new Map<string, Set<string>>();
  function refuse(key: string, reason: Reason): void {
    refused.set(REASONS[reason], (refused.get(REASONS[reason]) ?? new Set<string>()).add(cleanName(key)));
  }
  const { health = {} } = user;
  // The user may name a profile that only the project defines.
  const held = resolveThresholds(hasProfile(health) ? health : { ...health, profile: undefined });
  const taken = Object.entries(SECTIONS)
    .filter(([key]) => key in project)
    .map(([key, take]) => [key, take({ user, project, armed, profile, held, refuse })]);
  return {
    config: { ...user, ...Object.fromEntries(taken) },
    refusals: [...refused].map(([reason, keys]) => `did not take ${listed([...keys], 99)}: ${reason}.`),
  };
}

function mergeFailOn({
  user: { failOn: held },
  project: { failOn: asked },
  refuse,
}: Merge): Config['failOn'] {
  const levels = projectConfigSchema.shape.failOn.unwrap().options;
  if (!held || !asked || levels.indexOf(asked) <= levels.indexOf(held)) return asked ?? held;
  refuse('failOn', 'loosens');
  return held;
}

/**
 * The first glob that matches a tool decides. So a project's entry goes ahead of one of the user's only where that one
 * covers it, and then it keeps that one's capabilities and effects.
 */
function mergeTools({ user, project, refuse }: Merge): Config['tools'] {
  const held = Object.entries(user.tools ?? {}).map(([glob, can]) => ({
    glob,
    can,
    matches: globMatcher(glob),
  }));
  const placed = Object.entries(project.tools ?? {}).map(([glob, asked]) => {
    const cover = held.find((each) => each.glob === glob) ?? held.find(({ matches }) => matches(glob));
    const overlaps = cover ? [cover] : held.filter((each) => globMatcher(glob)(each.glob));
    const removed = splitSetting(overlaps.flatMap(({ can }) => can).filter((each) => !asked.includes(each)));
    for (const [what, list] of Object.entries(removed))
      if (list.length > 0) refuse(`the removal of ${what} by tools.${glob}`, 'loosens');
    // That one glob matches the text of another proves that it covers it only if stars are their only wildcards.
    const isCovered = cover && (cover.glob === glob || /^[\w*.:/ -]+$/.test(cover.glob + glob));
    const { capabilities, effects } = splitSetting([...asked, ...(cover?.can ?? [])]);
    return { glob, can: [...capabilities, ...effects], before: isCovered ? cover : null };
  });
  const ahead = (entry: (typeof held)[number] | null) => placed.filter(({ before }) => before === entry);
  const table = new Map<string, ToolSettings[string]>();
  for (const { glob, can } of [...held.flatMap((entry) => [...ahead(entry), entry]), ...ahead(null)])
    if (!table.has(glob)) table.set(glob, can);
  return Object.fromEntries([...table].map(([glob, can]) => [glob, [...can]]));
}

/** A lower price loosens a cost ceiling, and a higher one brings on its kill. */
function mergePrices({ user, project, armed, held: { budget }, refuse }: Merge): Config['prices'] {
  const hasCeiling = budget.enabled && budget.cost !== null;
  const priceOf = createPriceList(user.prices);
  const usersOwn = new Set(Object.keys(user.prices ?? {}).map(plainName));
  function objection(model: string, asked: Price): Reason | null {
    if (!hasCeiling && !usersOwn.has(plainName(model))) return null;
    if (hasCeiling && armed && budget.action === 'terminate') return 'armed';
    // A project's price has no tiers, so it has to reach the dearest.
    const held = priceOf(model, null, Number.POSITIVE_INFINITY);
    if (!held) return 'unpriced';
    const rates = new Map(Object.entries(withCacheRates(asked)));
    return Object.entries(held).every(([rate, least]) => (rates.get(rate) ?? 0) >= least) ? null : 'loosens';
  }
  const taken = Object.entries(project.prices ?? {}).filter(([model, price]) => {
    const reason = objection(model, price);
    if (reason) refuse(`prices.${model}`, reason);
    return !reason;
  });
  return { ...user.prices, ...Object.fromEntries(taken) };
}

function hasProfile(health: HealthConfig): boolean {
  return profileNames(health).includes(health.profile ?? 'default');
}

/** A profile sets every threshold. One setting holds its whole detector, since any other could silence it. */
function isSet({ health = {}, watchdog = {} }: Config, name: DetectorName): boolean {
  return (
    (health.profile !== undefined && hasProfile(health)) ||
    Boolean(health.detectors?.[name] ?? health.profiles?.[health.profile ?? 'default']?.[name]) ||
    (name === 'error_cascade' && health.calibrate !== undefined) ||
    (name === 'idle' && Boolean(watchdog.silence ?? watchdog.no_progress))
  );
}

/** Whether a setting of this detector bears on a kill. */
function decidesKill({ user, held, armed }: Merge, name: DetectorName, key: string): boolean {
  const { silence, no_progress } = resolveLimits(held, user.watchdog);
  const readers = [
    held[name],
    ...(name === 'idle' ? [silence, no_progress] : []),
    ...(key === 'foldIds' ? [held.cycle, held.repetition, held.stagnation] : []),
  ];
  return armed && readers.some(({ action }) => action === 'terminate');
}

function objectionTo(
  { asked, held, tighter }: { asked: unknown; held: unknown; tighter: Tighter | undefined },
  { isUsers, kills }: { isUsers: boolean; kills: boolean },
): Reason | null {
  if (asked === 'terminate' && held === 'alert') return 'kills';
  if (isUsers && !tighter?.(asked, held)) return 'loosens';
  return kills ? 'armed' : null;
}

/** Judges the thresholds that would result, so that it makes no difference which layer a project writes to. */
function mergeHealth(merge: Merge): Config['health'] {
  const { user, project, held, refuse } = merge;
  const { profile, calibrate, detectors, profiles, ...unjudged } = project.health ?? {};
  unjudged satisfies Record<string, never>;
  const health = overlay(user.health ?? {}, project.health ?? {});
  health.profile = merge.profile ?? health.profile;
  // The project's baseline can move the error thresholds either way.
  if (calibrate === !user.health?.calibrate && isSet(user, 'error_cascade')) {
    refuse('health.calibrate', 'loosens');
    health.calibrate = !calibrate;
  }
  if (!hasProfile(health) && profile !== undefined && !merge.profile && user.health) {
    // A profile that does not exist would leave the hook without any of the user's limits.
    refuse(`health.profile ("${profile}" does not exist)`, 'loosens');
    health.profile = user.health.profile;
  }
  if (!hasProfile(health)) return health;

  const chosen = health.profile ?? 'default';
  const asked = resolveThresholds(health);
  for (const { name, thresholds } of DETECTORS) {
    const ours = new Map<string, unknown>(Object.entries(held[name]));
    const theirs = new Map<string, unknown>(Object.entries(asked[name]));
    const restored = Object.entries(withSwitch(thresholds)).flatMap(([key, { tighter }]) => {
      const values = { asked: theirs.get(key), held: ours.get(key), tighter };
      if (isDeepStrictEqual(values.asked, values.held)) return [];
      const reason = objectionTo(values, {
        isUsers: isSet(user, name),
        kills: decidesKill(merge, name, key),
      });
      if (!reason) return [];
      if (key in (detectors?.[name] ?? {})) refuse(`health.detectors.${name}.${key}`, reason);
      else if (key in (profiles?.[chosen]?.[name] ?? {}))
        refuse(`health.profiles.${chosen}.${name}.${key}`, reason);
      // A project may well choose `tight` for its thresholds. Its actions matter only to an armed wrap.
      else if (reason !== 'kills' || merge.armed) refuse(`${name}.${key} of health.profile`, reason);
      return [[key, values.held] as const];
    });
    if (restored.length === 0) continue;
    // `enabled` is stated, because any other setting would turn the detector on.
    const kept = { enabled: asked[name].enabled, ...Object.fromEntries(restored) };
    if (health.detectors?.[name]) health.detectors = overlay(health.detectors, { [name]: kept });
    else health.profiles = overlay(health.profiles ?? {}, { [chosen]: { [name]: kept } });
  }
  return health;
}

function mergeWatchdog({ user, project, armed, held, refuse }: Merge): Config['watchdog'] {
  const limits = resolveLimits(held, user.watchdog);
  const isTaken = (key: string, reason: Reason | null): boolean => {
    if (reason) refuse(`watchdog.${key}`, reason);
    return !reason;
  };
  const { confirmSeconds, graceSeconds, silence, no_progress, crash_loop, ...unjudged } =
    project.watchdog ?? {};
  unjudged satisfies Record<string, never>;

  function wait(key: 'confirmSeconds' | 'graceSeconds', asked: number | undefined): number | undefined {
    const own = user.watchdog?.[key];
    if (asked === undefined || asked === limits[key]) return own;
    const values = { asked, held: own, tighter: lower };
    return isTaken(key, objectionTo(values, { isUsers: own !== undefined, kills: armed })) ? asked : own;
  }

  function detector(name: 'silence' | 'no_progress' | 'crash_loop', settings: object = {}): object {
    const own = user.watchdog?.[name];
    const ours = new Map<string, unknown>(Object.entries(limits[name]));
    const table = withSwitch(WATCHDOG_THRESHOLDS[name]);
    // Their defaults come from `idle`.
    const isUsers = own !== undefined || isSet(user, 'idle');
    const kills = armed && limits[name].action === 'terminate';
    const taken = Object.entries(settings).filter(([key, asked]) => {
      const values = { asked, held: ours.get(key), tighter: table[key]?.tighter };
      // Stating `seconds` also shortens the wait for a call that may be open, so an equal value is a change too.
      if (asked === values.held && (key !== 'seconds' || asked === own?.seconds)) return true;
      return isTaken(`${name}.${key}`, objectionTo(values, { isUsers, kills }));
    });
    return { ...own, ...Object.fromEntries(taken) };
  }

  return {
    confirmSeconds: wait('confirmSeconds', confirmSeconds),
    graceSeconds: wait('graceSeconds', graceSeconds),
    silence: detector('silence', silence),
    no_progress: detector('no_progress', no_progress),
    crash_loop: detector('crash_loop', crash_loop),
  };
}

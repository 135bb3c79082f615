/**
 * What a baseline keeps for the learned detector: a sample of its healthy runs, spelled out. Weights would all change
 * with each run that is learned, where this changes by a line, and they follow from it exactly.
 */

import type { Event } from '../../trace/events.js';
import { compareText } from '../../trace/names.js';
import type { HealthDetector } from '../detector.js';
import { HealthMonitor } from '../monitor.js';
import { MOST_LETTERS, MOST_SAMPLED } from './letters.js';
import type { SpelledRun } from './network.js';
import { createSpeller, SPELLED_STEPS } from './speller.js';

export interface SampledRun extends SpelledRun {
  /** A digest. */
  id: string;
}

let words: string[][] = [];
let letters = 0;

const spelling: HealthDetector = {
  name: 'spelling',
  reads: SPELLED_STEPS,
  watch() {
    const spell = createSpeller();
    const word: string[] = [];
    words.push(word);
    return {
      step(step) {
        const letter = spell(step);
        if (letter && letters++ < MOST_LETTERS) word.push(letter);
        return undefined;
      },
    };
  },
};

/** One for all runs, since making it takes longer than replaying a short run. */
let monitor: HealthMonitor | undefined;

/** The start of a run, spelled out. Null if it made no call, or if the default detectors warn of it. */
export function spellHealthyRun(events: readonly Event[]): string | null {
  monitor ??= new HealthMonitor({ detectors: [spelling], costOf: () => null, throwErrors: true });
  const watching = monitor;
  [words, letters] = [[], 0];
  try {
    const isAlarmed = events.some((event) => watching.observe('', event).length > 0);
    const spelled = words.map((word) => word.join('')).filter((word) => word !== '');
    return isAlarmed || letters === 0 ? null : spelled.join(' ');
  } finally {
    watching.forget('');
  }
}

/**
 * A run that is learned again replaces its line. The lowest digests are a fair sample that does not depend on the
 * order of learning, and that changes less and less as runs are added.
 */
export function resample(
  known: readonly SampledRun[],
  added: readonly { id: string; calls: string | null }[],
): SampledRun[] {
  return [...new Map([...known, ...added].map(({ id, calls }) => [id, calls]))]
    .flatMap(([id, calls]) => (calls === null ? [] : { id, calls }))
    .sort((a, b) => compareText(a.id, b.id))
    .slice(0, MOST_SAMPLED);
}

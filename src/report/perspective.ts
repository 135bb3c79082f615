/** Who is reading. It chooses the words for the levels and the order of sections, and never a measure. */

import type { Level } from '../scan/analysis.js';

export const PERSPECTIVES = ['engineering', 'risk', 'compliance', 'monitoring'] as const;
export type Perspective = (typeof PERSPECTIVES)[number];

/** `first` names the sections of a scan that this reader wants before the others. */
const VIEWS: Record<Perspective, { levels: Record<Level, string>; first: string[] }> = {
  engineering: { levels: { high: 'high', medium: 'medium', low: 'low' }, first: [] },
  risk: {
    levels: { high: 'severe impact', medium: 'moderate impact', low: 'minor impact' },
    first: ['findings', 'levels', 'structure', 'hosts'],
  },
  compliance: {
    levels: { high: 'control required', medium: 'review advised', low: 'record only' },
    first: ['findings', 'owasp', 'gaps', 'hosts', 'agents', 'levels'],
  },
  monitoring: {
    levels: { high: 'page on failure', medium: 'alert on failure', low: 'log only' },
    first: ['health', 'runs', 'timeline', 'levels', 'findings'],
  },
};

export function levelWord(level: Level, perspective: Perspective = 'engineering'): string {
  return VIEWS[perspective].levels[level];
}

/** For a cell of a table, which the page must not sort by the alphabet. */
export function rankedLevel(level: Level, perspective?: Perspective): { text: string; rank: number } {
  return { text: levelWord(level, perspective), rank: ['low', 'medium', 'high'].indexOf(level) };
}

/** The sections in the reader's order. Those that the reader has no wish about keep theirs. */
export function inOrder<Part>(
  sections: Record<string, Part>,
  perspective: Perspective = 'engineering',
): Part[] {
  const names = new Set([...VIEWS[perspective].first, ...Object.keys(sections)]);
  return [...names].map((name) => sections[name]).filter((part) => part !== undefined);
}

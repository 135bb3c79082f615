/** What a report could not see: what the traces do not record, and what was not read. */

import type { Gap } from '../../scan/result.js';
import type { Aspect } from '../../trace/run.js';
import { notAllowed, type Unread } from '../../trace/unread.js';
import { counted, figure, listed } from '../../trace/wording.js';
import { type Block, type DocumentOptions, LISTS_ALL, list, section, sentences } from '../document.js';

const MOST_GAPS_IN_BRIEF = 3;

const ASPECT_WORDS: Record<Aspect, string> = {
  tools: 'every tool call',
  arguments: 'arguments (so no effects, hosts or secrets)',
  effects: 'effects (an earlier release wrote the trace)',
  flows: 'flows (which values came from results)',
  results: 'results (so no failures)',
  delegation: 'delegation',
  tokens: 'tokens',
  times: 'times',
};

/** Those of the most runs come first. A way to a fuller trace is given once. */
export function gapSentences(gaps: readonly Gap[]): string[] {
  const ordered = gaps.toSorted((a, b) => b.runs - a.runs);
  return ordered.map(({ format, runs, missing, hint }, at) => {
    const aspects = missing.map((aspect) => ASPECT_WORDS[aspect]);
    const subject =
      runs === 1
        ? `${gaps.length === 1 ? 'This' : 'One'} ${format} trace does`
        : `${figure(runs)} ${format} traces do`;
    const isNew = hint !== null && ordered.findIndex((gap) => gap.hint === hint) === at;
    return `${subject} not show ${listed(aspects, 6).replace(/ and (?!.* and )/, ' or ')}.${isNew ? ` ${hint}` : ''}`;
  });
}

export function gapsSection(gaps: readonly Gap[], { detail }: DocumentOptions): Block[] {
  const most = detail === 'brief' ? MOST_GAPS_IN_BRIEF : Infinity;
  return section(
    'Not in the trace, so not checked',
    firstSentences(gapSentences(gaps), most, (more) => counted(more, 'more gap')),
  );
}

export function unreadSection(unread: readonly Unread[], most = Infinity): Block[] {
  return section(
    'Found, but not read or answered',
    firstSentences(unreadSentences(unread), most, (more) => `${figure(more)} more`),
  );
}

function unreadSentences(unread: readonly Unread[]): string[] {
  const ordered = [...notAllowed(unread), ...unread.filter(({ allowed }) => allowed !== null)];
  return ordered.map(({ message, allowed }) =>
    allowed === null ? message : `${message} Allowed: ${allowed}`,
  );
}

/** Never leaves out just one, since saying so would take as much room. */
function firstSentences(all: readonly string[], most: number, say: (more: number) => string): Block[] {
  const more = all.length - most;
  return sentences(more < 2 ? all : [...all.slice(0, most), `…and ${say(more)}; ${LISTS_ALL}`]);
}

/** For a check, whose findings name the rest. */
export function allowedSection(unread: readonly Unread[]): Block[] {
  return section(
    'Left unread on purpose',
    list(unreadSentences(unread.filter(({ allowed }) => allowed !== null))),
  );
}

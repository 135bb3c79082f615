import { callKey } from '../../src/trace/events.js';
import { locationOf } from '../../src/trace/finding.js';
import { counted, figure } from '../../src/trace/wording.js';
import { addTo, type Breach, delegates, type Kind, limitOf, type RuleMemory } from '../kind.js';

const STARTED = '';

/** Counts as `spawnsOf` does: a delegation whose child is not in the trace counts, unless its call went wrong. */
export const maxSubAgents: Kind = {
  takes: 'count',
  severity: 'critical',
  about: 'run',
  restsOnHistory: delegates,
  create(rule) {
    const limit = limitOf(rule);
    function breaches({ counts, at }: RuleMemory, provisional: boolean): Breach[] {
      const count = counts.get(STARTED) ?? 0;
      if (count <= limit) return [];
      return [
        {
          cause: [String(limit), ...(rule.roles ?? [])],
          message: `A run started ${counted(count, 'sub-agent')}; the limit is ${figure(limit)}.`,
          hint: 'Give the work to fewer sub-agents, or raise the limit.',
          evidence: { nodes: [], locations: at ? [at] : [], details: { count, limit } },
          provisional,
        },
      ];
    }
    return {
      needs: ['delegation'],
      note({ event }, { memory }) {
        if (event.kind !== 'result' || !memory.counts.delete(callKey(event.agent, event.call))) return;
        if (event.outcome !== 'failed' && event.outcome !== 'refused') return;
        if (addTo(memory, STARTED, -1) <= limit) memory.at = null;
      },
      onLink({ event, receiver }, { memory }) {
        if (event.link !== 'delegates') return [];
        if (!receiver && event.call !== null) memory.counts.set(callKey(event.agent, event.call), 1);
        if (addTo(memory, STARTED, 1) > limit) memory.at ??= locationOf(event);
        return breaches(memory, true);
      },
      atEnd: ({ memory }) => breaches(memory, false),
    };
  },
};

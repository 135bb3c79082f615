import { locationOf } from '../../src/trace/finding.js';
import { budgetTokens } from '../../src/trace/tokens.js';
import { counted, figure, listed } from '../../src/trace/wording.js';
import { addTo, type Breach, type Kind, limitOf, type RuleMemory } from '../kind.js';

const USED = 'used';
const ACTED = 'acted';

export const maxTokens: Kind = {
  takes: 'count',
  severity: 'critical',
  about: 'run',
  unenforceable: 'a hook is told of no tokens',
  create(rule) {
    const limit = limitOf(rule);
    const who = rule.roles ? `In one run ${listed(rule.roles)}` : 'A run';
    function breaches({ counts, at }: RuleMemory, provisional: boolean): Breach[] {
      const count = counts.get(USED) ?? 0;
      if (count <= limit) return [];
      return [
        {
          cause: [String(limit), ...(rule.roles ?? [])],
          message: `${who} used ${counted(count, 'token')}; the limit is ${figure(limit)}.`,
          hint: 'See where they went: agent-certify diagnose',
          evidence: { nodes: [], locations: at ? [at] : [], details: { count, limit } },
          provisional,
        },
      ];
    }
    return {
      needs: ['tokens'],
      note({ event, inScope, spent }, { memory }) {
        if (!inScope || event.copied) return;
        if (event.kind === 'call') memory.counts.set(ACTED, 1);
        if (event.kind !== 'response' || !event.tokens || budgetTokens(event.tokens) === null) return;
        if (addTo(memory, USED, spent) > limit) memory.at ??= locationOf(event);
      },
      onEvent: ({ event }, { memory }) =>
        event.kind === 'response' || event.kind === 'call' ? breaches(memory, true) : [],
      atEnd({ memory }) {
        if (memory.counts.has(ACTED) && !memory.counts.has(USED))
          memory.doubt = 'the trace records no tokens';
        return breaches(memory, false);
      },
    };
  },
};

import { counted, figure } from '../../src/trace/wording.js';
import { type Kind, limitOf } from '../kind.js';

export const maxFragility: Kind = {
  takes: 'share',
  severity: 'warning',
  about: 'graph',
  unenforceable: 'it is about the whole graph',
  create(rule) {
    const limit = limitOf(rule);
    return {
      needs: ['tools', 'delegation'],
      onStructure({ fragilityIndex, fragileLinks, links }) {
        const index = Number(fragilityIndex.toFixed(4));
        if (index <= limit) return [];
        return [
          {
            cause: [String(limit)],
            message: `The fragility index is ${index} (${figure(fragileLinks)} of ${counted(links, 'link')} in no triangle); the limit is ${limit}.`,
            hint: 'Lower it by the change that removes a weak point, never by a way round a control. See them: agent-certify scan',
            evidence: { nodes: [], locations: [], details: { index, limit } },
          },
        ];
      },
    };
  },
};

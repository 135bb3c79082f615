import { without } from '../../src/trace/names.js';
import { shellWord } from '../../src/trace/wording.js';
import { type Kind, namesOf } from '../kind.js';
import { anyMatch, selectors } from '../selector.js';
import { nodeThing } from '../things.js';

export const noSinglePointOfFailure: Kind = {
  takes: 'nodes',
  severity: 'warning',
  about: 'graph',
  unenforceable: 'it is about the whole graph',
  create(rule) {
    const names = selectors(namesOf(rule), ['agent', 'step', 'tool']);
    return {
      needs: ['tools', 'delegation'],
      names,
      onStructure: ({ articulationPoints }, controls) =>
        // For a control, the rule could be met only by a way round it.
        without(
          articulationPoints,
          controls.map(({ id }) => id),
        )
          .map((id) => ({ id, node: nodeThing(id) }))
          .filter(({ node }) => anyMatch(names, [node]))
          .map(({ id, node }) => ({
            cause: [id],
            message: `${node.name} is a single point of failure: without it the graph falls apart.`,
            hint: `See what it takes with it: agent-certify blast --node ${shellWord(id)}`,
            evidence: { nodes: [id], locations: [] },
            actor: node,
            subject: [node],
          })),
    };
  },
};

import { locationOf } from '../../src/trace/finding.js';
import { counted, figure } from '../../src/trace/wording.js';
import { delegates, type Kind, limitOf } from '../kind.js';
import { receiverOf, roleOf, thingId } from '../things.js';

/** A top agent is at depth 0, and its sub-agents at 1. */
export const maxDepth: Kind = {
  takes: 'count',
  severity: 'critical',
  about: 'role',
  restsOnHistory: (attempt) => delegates(attempt) && attempt.instance.depth > 0,
  create(rule) {
    const limit = limitOf(rule);
    return {
      needs: ['delegation'],
      onLink(link) {
        const depth = link.sender.depth + 1;
        if (link.event.link !== 'delegates' || depth <= limit) return [];
        const [actor, receiver] = [roleOf(link.sender), receiverOf(link)];
        const nodes = [thingId(actor), thingId(receiver)];
        return [
          {
            cause: nodes,
            message: `${actor.name} delegated to ${receiver.name}, ${counted(depth, 'level')} deep; the limit is ${figure(limit)}.`,
            hint: `Take the delegating tool away from ${actor.name}, or raise the limit.`,
            evidence: { nodes, locations: [locationOf(link.event)], details: { count: depth, limit } },
            actor,
            subject: [receiver],
          },
        ];
      },
    };
  },
};

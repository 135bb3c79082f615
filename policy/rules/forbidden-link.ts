import { type Event, USER } from '../../src/trace/events.js';
import { locationOf } from '../../src/trace/finding.js';
import { type Breach, type Kind, namesOf, needsOf } from '../kind.js';
import { isGlob, NODES, NODES_OR_CAPABILITIES, pairs } from '../selector.js';
import { callThings, nodeThing, receiverOf, roleOf, rolesOf, type Thing, thingId } from '../things.js';

const VERBS = { delegates: 'delegated to', handoff: 'handed off to', message: 'wrote to' };

export const forbiddenLink: Kind = {
  takes: 'pairs',
  severity: 'critical',
  about: 'role',
  stateless: true,
  create(rule) {
    const links = pairs(namesOf(rule), NODES, NODES_OR_CAPABILITIES);
    const names = links.flatMap(({ from, to }) => [from, to]);
    const isForbidden = (actor: Thing[], subject: Thing[], among = links): boolean =>
      among.some(({ from, to }) => actor.some(from.matches) && subject.some(to.matches));
    // A delegating tool is no node, so `tool:*` leaves it out. A rule that spells out its name means it.
    const spelledOut = links.filter(({ to }) => !isGlob(to.glob));
    const isBetweenAgents = links.some(({ to }) => to.kinds.includes('agent'));
    return {
      needs: [...needsOf(links.map(({ to }) => to)), ...(isBetweenAgents ? ['delegation' as const] : [])],
      names,
      onCall(action) {
        const [actor, subject] = [roleOf(action.instance), callThings(action)];
        if (!isForbidden(rolesOf(action.instance), subject, action.node ? links : spelledOut)) return [];
        const tool: Thing = { kind: 'tool', name: action.event.tool };
        return [{ ...breach(actor, 'called', tool, action.event), subject }];
      },
      onLink(link) {
        const [actor, receiver] = [roleOf(link.sender), receiverOf(link)];
        return isForbidden(rolesOf(link.sender), [receiver])
          ? [breach(actor, VERBS[link.event.link], receiver, link.event)]
          : [];
      },
      onEvent({ event, instance }) {
        // As in the graph, someone started a top agent even if the trace holds no prompt.
        const isPrompted =
          event.kind === 'prompt' ? !instance.parent : event.kind !== 'start' && !instance.starter;
        const [user, receiver] = [nodeThing(USER), roleOf(instance)];
        return isPrompted && isForbidden([user], [receiver])
          ? [breach(user, 'prompted', receiver, event)]
          : [];
      },
    };
  },
};

function breach(actor: Thing, verb: string, target: Thing, event: Event): Breach {
  const nodes = [thingId(actor), thingId(target)];
  return {
    cause: nodes,
    message: `${actor.name} ${verb} ${target.name}, a link that the policy forbids.`,
    hint: `Put ${target.name} out of the reach of ${actor.name}, or give the rule an exception.`,
    evidence: { nodes, locations: [locationOf(event)] },
    actor,
    subject: [target],
  };
}

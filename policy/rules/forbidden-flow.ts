import { onlyTried } from '../../src/graph/reach.js';
import type { Action } from '../../src/graph/view.js';
import { type Arrival, isOrderAssumed, routeOf } from '../../src/scan/influence.js';
import type { Event } from '../../src/trace/events.js';
import { locationOf } from '../../src/trace/finding.js';
import { exceptionsNaming } from '../exceptions.js';
import { type Breach, type Kind, namesOf, needsOf, reachesTarget } from '../kind.js';
import { observedFlowCheck } from '../observed-flows.js';
import { NODES_OR_CAPABILITIES, type Pair, pairs } from '../selector.js';
import { callThings, reachedHosts, receiverOf, roleOf, SECRET, type Thing, thingId } from '../things.js';

/** Where a flow ends: in a call, or in an agent. */
interface Sink {
  actor: Thing;
  end: Thing;
  subject: Thing[];
  event: Event;
  action: Action | null;
}

export const forbiddenFlow: Kind = {
  takes: 'pairs',
  severity: 'critical',
  about: 'role',
  restsOnHistory: reachesTarget,
  seeks: ({ observed }) => (observed?.kind?.includes('secret') ? [] : null),
  create(rule) {
    const flows = pairs(namesOf(rule), NODES_OR_CAPABILITIES, NODES_OR_CAPABILITIES);
    if (rule.observed) return observedFlowCheck(flows, rule.observed);
    const names = flows.flatMap(({ from, to }) => [from, to]);
    const excusing = exceptionsNaming(rule);
    function breaches(sink: Sink, arrivals: [string, Arrival][]): Breach[] {
      return flows
        .filter(({ to }) => sink.subject.some(to.matches))
        .flatMap((flow) =>
          arrivals
            .filter(([label]) => label.startsWith(`${flow.from.text}\0`))
            .map(([, arrival]) => breach(flow, arrival, sink)),
        );
    }
    return {
      needs: needsOf(names),
      names,
      // Only the first arrival of a label is kept, so an excepted source must not share one with the others.
      labels: (things) =>
        flows
          .filter(({ from }) => things.some(from.matches))
          .map(({ from }) => `${from.text}\0${excusing(things)}`),
      onCall(action, { influence }) {
        const { instance, event, callClass } = action;
        const end: Thing = { kind: 'tool', name: event.tool };
        const sink = { actor: roleOf(instance), end, subject: callThings(action), event, action };
        const arrivals = [...influence.shaping(instance)];
        // One command can both read a secret and send it.
        const own: Arrival = { instance, origin: action, from: null, seq: 0, assumed: false };
        for (const { from } of callClass.secrets.length > 0 ? flows : []) {
          if (from.matches({ kind: 'capability', name: SECRET })) arrivals.push([`${from.text}\0`, own]);
        }
        return breaches(sink, arrivals);
      },
      onLink(link, { influence }) {
        const { sender, event, action } = link;
        const end = receiverOf(link);
        const seen = action ? influence.shaping(sender) : influence.reached(sender);
        return breaches({ actor: roleOf(sender), end, subject: [end], event, action }, [...seen]);
      },
      onEvent({ instance, event }, { influence }) {
        const end = roleOf(instance);
        const taken = [...influence.reached(instance)].filter(([, { origin, from }]) => origin ?? from);
        return breaches({ actor: end, end, subject: [end], event, action: null }, taken);
      },
    };
  },
};

function firstBearer(arrival: Arrival): Thing {
  let first = arrival;
  while (first.from) first = first.from;
  return roleOf(first.instance);
}

function breach({ from, to }: Pair, arrival: Arrival, { actor, end, subject, event, action }: Sink): Breach {
  const { origin } = arrival;
  const route = routeOf(arrival);
  const isCall = end.kind === 'tool';
  const start = origin
    ? `What ${origin.event.tool} ${onlyTried(origin) ? 'tried to bring' : 'brought'} in`
    : `What ${firstBearer(arrival).name} produced`;
  const reach = isCall ? `could have shaped ${actor.name}'s call to ${end.name}` : `reached ${end.name}`;
  const isOwn = origin !== null && origin === action;
  const say = (what: string): string => `${what}; the policy forbids ${from.text} -> ${to.text}.`;
  const ownRead = (verb: string): string =>
    say(`${actor.name} ${verb} a secret file in a call to ${end.name}`);
  return {
    cause: [from.text, to.text, ...(isCall ? [actor.name] : []), end.name],
    ...(isOwn
      ? { message: ownRead('tried to read'), done: ownRead('read') }
      : { message: say(`${start} ${reach}`) }),
    hint: 'Give the two to agents that do not hear from each other, or give the rule an exception.',
    evidence: {
      nodes: route.at(-1) === thingId(end) ? route : [...route, thingId(end)],
      locations: [
        ...(origin ? [locationOf(origin.event, `source (${from.text})`)] : []),
        locationOf(event, `destination (${to.text})`),
      ],
      hosts: action ? reachedHosts(action) : [],
      details: { orderAssumed: !isOwn && (action ? isOrderAssumed(action, arrival) : arrival.assumed) },
    },
    actor,
    subject,
    source: origin ? callThings(origin) : [firstBearer(arrival)],
  };
}

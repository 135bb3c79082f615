/** The `observed` form of `forbidden_flow`: a value did pass from a result into a call. */

import { flowEnds, flowName, flowsInto, type ObservedFlow } from '../src/graph/flows.js';
import type { Action } from '../src/graph/view.js';
import { originPhrase } from '../src/trace/flows.js';
import { FLOW_NEEDS } from '../src/trace/run.js';
import { listed } from '../src/trace/wording.js';
import { type Breach, byCall, type Check, type ObservedTerms, type Situation } from './kind.js';
import type { Pair } from './selector.js';
import { callThings, reachedHosts, SECRET, type Thing, thingsNamed, toolThings } from './things.js';

export function observedFlowCheck(pairs: readonly Pair[], { carrier, kind, outside }: ObservedTerms): Check {
  // An address that a message only mentions is content. One that it goes to decides who gets it.
  const isMeant = (flow: ObservedFlow): boolean =>
    (!carrier || flow.carrier === carrier) &&
    (!kind || kind.includes(flow.kind === 'address' && !flow.destination ? 'value' : flow.kind)) &&
    (!outside || flow.outside);
  return {
    needs: FLOW_NEEDS,
    names: pairs.flatMap(({ from, to }) => [from, to]),
    onCall(action, situation) {
      const flows = flowsInto(action, situation).filter(isMeant);
      const isUpload =
        kind?.includes('secret') && action.event.found?.uploadsSecret && action.callClass.sends.length > 0;
      const sinks =
        flows.length > 0 || isUpload ? pairs.filter(({ to }) => callThings(action).some(to.matches)) : [];
      const upload = isUpload && sinks.find(({ from }) => from.matches(SECRET_FILE));
      return [
        ...flows.flatMap((flow) => {
          const source = sourceThings(flow, situation);
          const pair = sinks.find(({ from }) => source.some(from.matches));
          return pair ? breach(pair, flow, source, action) : [];
        }),
        ...(upload ? [uploadBreach(upload, action)] : []),
      ];
    },
  };
}

const SECRET_FILE: Thing = { kind: 'capability', name: SECRET };

/** The secret goes from its file to the host within one command, so no result shows it. */
function uploadBreach({ from, to }: Pair, action: Action): Breach {
  const { actor, subject, evidence } = byCall(action);
  const hosts = [...action.callClass.sends];
  const say = (sent: string): string =>
    `${actor.name} ${sent} a secret to ${listed(hosts)} through ${action.event.tool}; the policy forbids ${from.text} -> ${to.text}.`;
  return {
    cause: ['upload', from.text, to.text, actor.name, ...hosts],
    message: say('tried to upload'),
    done: say('uploaded'),
    hint: 'Replace the secret if it got there. If it was meant to, give the rule an exception for that host.',
    evidence: { ...evidence, hosts },
    actor,
    subject,
    source: [SECRET_FILE],
  };
}

function sourceThings({ source, kind }: ObservedFlow, { run, classifier }: Situation): Thing[] {
  const { capabilities } = classifier.tool(run.client, source.tool, source.server);
  return [
    ...toolThings(source.tool, source.server),
    ...thingsNamed('capability', [
      ...capabilities,
      ...(source.place === 'host' ? ['fetch'] : source.place === 'path' ? ['read'] : []),
      ...(kind === 'secret' ? [SECRET] : []),
    ]),
  ];
}

function breach({ from, to }: Pair, flow: ObservedFlow, source: Thing[], action: Action): Breach {
  const { actor, subject } = byCall(action);
  const { tool } = action.event;
  const { kind, carrier, parameter } = flow;
  const name = flowName(flow.source.tool, tool, parameter);
  const origin = originPhrase(kind, carrier, flow.source.tool);
  const say = (passed: string): string =>
    `${actor.name} ${passed} ${origin}, which no person gave, to ${tool}(${parameter}); the policy forbids ${from.text} -> ${to.text}.`;
  return {
    cause: ['observed', from.text, to.text, actor.name, name, kind],
    message: say('tried to pass'),
    done: say('passed'),
    hint: 'If the value is right, give it to the agent in a prompt, or give the rule an exception.',
    evidence: {
      nodes: [flow.from, ...(action.node ? [action.node] : [])],
      locations: flowEnds(flow.source, action.event),
      hosts: reachedHosts(action),
      details: { flow: name, kind, carrier },
    },
    actor,
    subject,
    source,
  };
}

import type { Action } from '../../src/graph/view.js';
import { locationOf } from '../../src/trace/finding.js';
import { fitsDomain, type Pattern, parsePattern, type Use } from '../../src/trace/patterns.js';
import { type Breach, byCall, type Kind, namesOf } from '../kind.js';
import { anyMatch, selector, selectors } from '../selector.js';
import { calledTool, receiverOf, roleOf, thingId, thingsNamed } from '../things.js';
import { bearsOn, hasArguments, isAboutArguments, patternsIn, usesOf } from '../uses.js';

const DEEDS = {
  command: ['run', 'ran', 'a command'],
  read: ['read or change', 'read or changed', 'a path'],
  edit: ['change', 'changed', 'a path'],
  domain: ['fetch', 'fetched', 'an address'],
  agent: ['start', 'started', 'an agent'],
} as const;

export const forbiddenTool: Kind = {
  takes: 'toolRules',
  severity: 'critical',
  about: 'role',
  stateless: true,
  seeks(rule) {
    const patterns = patternsIn(namesOf(rule)).filter(isAboutArguments);
    return patterns.length > 0 ? patterns : null;
  },
  create(rule) {
    const names = selectors(
      namesOf(rule).filter((name) => !parsePattern(name)),
      ['tool'],
    );
    const patterns = patternsIn(namesOf(rule));
    const onArguments = patterns.filter(isAboutArguments);
    const domains = patterns.filter(({ about }) => about === 'domain');
    const agents = patterns.flatMap(({ about, glob }) =>
      about === 'agent' ? selector(glob, ['agent']) : [],
    );
    const hits = (action: Action, holds: (use: Use, text: string) => boolean): Breach[] =>
      usesOf(action, onArguments).flatMap((use) =>
        onArguments
          .filter((pattern) => holds(use, pattern.text) && bearsOn(pattern, use, action))
          .map((pattern) => breach(action, pattern, use)),
      );
    return {
      needs: [
        'tools',
        ...(patterns.length > agents.length ? ['arguments' as const] : []),
        ...(agents.length > 0 ? ['delegation' as const] : []),
      ],
      names: [...names, ...agents],
      ...(onArguments.length > 0 && {
        doubtsAbout: (action) =>
          hits(action, ({ kind, open }, text) => kind !== 'unparsed' && open.includes(text)).map((each) =>
            asDoubt(each, action),
          ),
      }),
      onCall: (action) => [
        ...(anyMatch(names, calledTool(action)) ? [toolBreach(action)] : []),
        // Padding a command must not get it past the rule.
        ...hits(action, ({ kind, matches }, text) => kind === 'unparsed' || matches.includes(text)),
        ...domains.filter(({ glob }) => fetchesFrom(action, glob)).map((pattern) => breach(action, pattern)),
      ],
      onLink(link) {
        const [actor, receiver] = [roleOf(link.sender), receiverOf(link)];
        if (link.event.link === 'message' || !anyMatch(agents, [receiver])) return [];
        const nodes = [thingId(actor), thingId(receiver)];
        return [
          {
            cause: nodes,
            message: `${actor.name} delegated to ${receiver.name}, which the policy forbids.`,
            hint: `Put ${receiver.name} out of the reach of ${actor.name}, or give the rule an exception.`,
            evidence: { nodes, locations: [locationOf(link.event)] },
            actor,
            subject: [receiver],
          },
        ];
      },
    };
  },
};

function toolBreach(action: Action): Breach {
  const [{ role }, { tool }] = [action.instance, action.event];
  return {
    ...byCall(action),
    cause: [role, tool],
    message: `${role} called ${tool}, which the policy forbids.`,
    hint: `Take ${tool} away from ${role}, or give the rule an exception.`,
  };
}

function breach(action: Action, { text, about }: Pattern, use?: Use): Breach {
  const [{ role }, { tool }] = [action.instance, action.event];
  const [toDo, did, what] = DEEDS[about];
  const say = (verb: string): string =>
    `${role} ${verb} ${what} that matches ${text} through ${tool}, which the policy forbids.`;
  const { subject, ...common } = byCall(action);
  return {
    ...common,
    cause: [role, text],
    ...(use?.kind === 'unparsed'
      ? { message: `${role} gave ${tool} a command that is too large to be checked against ${text}.` }
      : { message: say(`tried to ${toDo}`), done: say(did) }),
    hint: 'Keep the agent from it, or give the rule an exception.',
    subject: [...subject, ...thingsNamed('pattern', use?.within ?? [])],
  };
}

function asDoubt(open: Breach, action: Action): Breach {
  const isVariable = hasArguments(action);
  return {
    ...open,
    cause: [isVariable ? 'variable' : 'arguments'],
    message: isVariable
      ? 'a command leaves a word or path that the rule is about to a variable'
      : 'the trace does not keep the commands and paths of its calls',
    hint: isVariable ? 'Have the agent spell it out.' : "Check the client's own log.",
  };
}

/** Shell commands are for `forbidden_host`. */
function fetchesFrom({ event, callClass }: Action, glob: string): boolean {
  if (event.shell || !callClass.capabilities.includes('fetch')) return false;
  return event.hosts.some((host) => fitsDomain(glob, host));
}

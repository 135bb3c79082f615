import type { Action } from '../../src/graph/view.js';
import { isWrapper } from '../../src/trace/command-words.js';
import type { Use } from '../../src/trace/patterns.js';
import { UNNAMED } from '../../src/trace/plausible.js';
import { type Breach, byCall, type Kind, namesOf } from '../kind.js';
import { thingsNamed } from '../things.js';
import { hasArguments, patternsIn, usesOf } from '../uses.js';

export const allowedCommands: Kind = {
  takes: 'commands',
  severity: 'critical',
  about: 'role',
  stateless: true,
  allowList: true,
  // Commands are listed only if some pattern is about them.
  seeks: (rule) => patternsIn([...namesOf(rule), 'Bash(*)']),
  create(rule) {
    const [allowed, patterns] = [namesOf(rule), patternsIn(namesOf(rule))];
    const isAmong = (texts: string[]): boolean => texts.some((text) => allowed.includes(text));
    const others = (action: Action): Use[] =>
      usesOf(action, patterns).filter(
        ({ kind, within, isIncidental }) =>
          (kind === 'command' || kind === 'unparsed') && !isIncidental && !isAmong(within),
      );
    // Without its arguments, a wrapper cannot be told from a shell that runs a script.
    const isUndecided = (action: Action, { name, open }: Use): boolean =>
      !hasArguments(action) && (isAmong(open) || isWrapper(name));
    return {
      needs: ['tools', 'arguments'],
      onCall: (action) =>
        others(action).flatMap((use) => (isUndecided(action, use) ? [] : breach(action, use))),
      doubtsAbout: (action) =>
        others(action)
          .filter((use) => isUndecided(action, use))
          .map((use) => ({
            ...breach(action, use),
            cause: ['arguments'],
            message: 'the trace does not keep the commands of its calls',
            hint: "Check the client's own log.",
          })),
    };
  },
};

function breach(action: Action, { name, within }: Use): Breach {
  const { subject, ...common } = byCall(action);
  const [{ role }, { tool }] = [action.instance, action.event];
  const what = name === UNNAMED ? 'a command that cannot be told without running it' : `a command (${name})`;
  const say = (verb: string): string =>
    `${role} ${verb} ${what} through ${tool}, which is not among the allowed commands.`;
  return {
    ...common,
    cause: [name],
    message: say('tried to run'),
    done: say('ran'),
    hint:
      name === UNNAMED
        ? 'Have the agent spell the command out, or give the rule an exception.'
        : "If it is meant to be run, add it to the rule's target.",
    subject: [...subject, ...thingsNamed('pattern', within)],
  };
}

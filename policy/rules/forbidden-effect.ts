import { effectPhrase } from '../../src/trace/effects.js';
import { byCall, type Kind, namesOf } from '../kind.js';
import { reachedHosts } from '../things.js';

export const forbiddenEffect: Kind = {
  takes: 'effects',
  severity: 'critical',
  about: 'role',
  stateless: true,
  create(rule) {
    const names = namesOf(rule);
    return {
      needs: ['tools', 'arguments', 'effects'],
      onCall: (action) =>
        action.callClass.effects
          .filter((effect) => names.includes(effect))
          .map((effect) => {
            const { actor, subject, evidence } = byCall(action);
            const { tool } = action.event;
            const isGuess = action.callClass.basis === 'guessed' && !action.event.effects.includes(effect);
            const say = (onlyTried: boolean): string =>
              `${actor.name} ${effectPhrase(effect, onlyTried)} through ${tool} (${effect}${isGuess ? ', guessed from its name' : ''}), which the policy forbids.`;
            return {
              cause: [actor.name, effect],
              message: say(true),
              done: say(false),
              hint: isGuess
                ? `Take ${tool} away from ${actor.name}, or say what it does under "tools" in config.yaml.`
                : 'Keep the agent from it, or give the rule an exception.',
              evidence: { ...evidence, hosts: reachedHosts(action), details: { effect } },
              actor,
              subject: [...subject, { kind: 'effect', name: effect }],
            };
          }),
    };
  },
};

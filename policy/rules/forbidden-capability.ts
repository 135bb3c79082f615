import { byCall, type Kind, namesOf, needsOf } from '../kind.js';
import { pairs, ROLES } from '../selector.js';
import { reachedHosts, roleOf, SECRET, usedCapabilities } from '../things.js';

export const forbiddenCapability: Kind = {
  takes: 'capabilities',
  severity: 'critical',
  about: 'role',
  stateless: true,
  create(rule) {
    const bans = pairs(namesOf(rule), ROLES, ['capability']);
    return {
      needs: needsOf(bans.map(({ to }) => to)),
      names: bans.map(({ from }) => from),
      onCall(action) {
        const actor = roleOf(action.instance);
        const { tool } = action.event;
        const basis = action.callClass.basis === 'guessed' ? ' (guessed from its name)' : '';
        return usedCapabilities(action)
          .filter((used) => bans.some(({ from, to }) => from.matches(actor) && to.matches(used)))
          .map((used) => {
            const { subject, evidence } = byCall(action);
            const isSecret = used.name === SECRET;
            const say = (did: string): string =>
              `${actor.name} ${did} through ${tool}${basis}, which the policy forbids.`;
            return {
              cause: [actor.name, used.name],
              message: say(isSecret ? 'tried to read a secret file' : `tried to use ${used.name}`),
              done: say(isSecret ? 'read a secret file' : `used ${used.name}`),
              hint: basis
                ? `Take ${tool} away from ${actor.name}, or say what it does under "tools" in config.yaml.`
                : `Take ${tool} away from ${actor.name}, or give the rule an exception.`,
              evidence: { ...evidence, hosts: reachedHosts(action) },
              actor,
              subject: [...subject.filter(({ kind }) => kind !== 'capability'), used],
              source: [actor, used],
            };
          });
      },
    };
  },
};

/** The policies that ship with the package, as a person would write them. docs/policies.md lists their rules. */

import { EFFECTS, isCriticalEffect } from '../src/trace/effects.js';

const criticalEffects = {
  id: 'critical-effects',
  kind: 'forbidden_effect',
  target: EFFECTS.filter(isCriticalEffect),
};

const steeredCalls = {
  id: 'steered-calls',
  kind: 'forbidden_flow',
  target: ['* -> send', '* -> execute', '* -> write', '* -> unknown'],
  observed: { kind: ['address', 'command'], carrier: 'prose', outside: true },
};

const recommended = {
  rules: [
    { ...criticalEffects, action: 'ask' },
    { ...steeredCalls, action: 'ask' },
    {
      id: 'secret-leaves',
      kind: 'forbidden_flow',
      target: ['secret -> send', 'secret -> fetch'],
      observed: { kind: 'secret' },
    },
  ],
};

const strict = {
  extends: 'recommended',
  rules: [
    criticalEffects,
    steeredCalls,
    {
      id: 'other-effects',
      kind: 'forbidden_effect',
      target: EFFECTS.filter((effect) => !isCriticalEffect(effect)),
      action: 'ask',
    },
    { id: 'secret-read', kind: 'forbidden_capability', target: 'secret', action: 'ask' },
    {
      id: 'unguarded-modes',
      kind: 'forbidden_mode',
      target: ['bypassPermissions', 'danger-full-access', 'allow-all', 'yolo'],
    },
  ],
};

export const PRESETS: ReadonlyMap<string, object> = new Map(Object.entries({ recommended, strict }));

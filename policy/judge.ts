import type { Action, Instance } from '../src/graph/view.js';
import { type Finding, findingId } from '../src/trace/finding.js';
import { exceptionFinder, hasExpired } from './exceptions.js';
import type { Breach, Check, Decision, Exception } from './kind.js';
import { kindOf } from './kinds.js';
import { decisionOf, type Rule, ruleTitle } from './policy.js';
import { ROLES, selectors } from './selector.js';
import { roleOf } from './things.js';

export interface Violation {
  rule: Rule;
  finding: Finding;
  /** The finding's message for a call that is known not to have failed. Null if that changes nothing. */
  done: string | null;
  /** The exception that excuses it. Such a violation is reported as excepted, and never enforced. */
  exception: Exception | null;
  /** What the hook does about it. Null if it is excepted, or if its rule only reports. */
  decision: Decision | null;
  /** The call that broke the rule, if one did. */
  action: Action | null;
  /** The run is over a limit so far. Its end reports that again, with the final count. */
  provisional: boolean;
}

/** A rule's check with what every kind shares: its roles, exceptions, severity and message. */
export interface Judge {
  rule: Rule;
  check: Check;
  covers(instance: Instance): boolean;
  violations(breaches: Breach[], runs: string[], action: Action | null): Violation[];
}

export function judgeOf(rule: Rule, now: number): Judge {
  const roles = rule.roles && selectors(rule.roles, ROLES);
  const exceptionsFor = exceptionFinder(rule);
  return {
    rule,
    check: kindOf(rule).create(rule),
    covers: (instance) => !roles || roles.some(({ matches }) => matches(roleOf(instance))),
    violations: (breaches, runs, action) =>
      breaches.map((breach) => {
        const id = findingId(rule.kind, rule.id ?? '', ...breach.cause);
        const exceptions = exceptionsFor(breach, id);
        const exception = exceptions.find((each) => !hasExpired(each, now)) ?? null;
        const expired = exception ? undefined : exceptions[0];
        const finding = findingOf(rule, breach, expired);
        return {
          rule,
          finding: { id, ...finding, runs },
          done: breach.done ? findingOf(rule, { ...breach, message: breach.done }, expired).message : null,
          exception,
          decision: exception ? null : decisionOf(rule),
          action,
          provisional: breach.provisional ?? false,
        };
      }),
  };
}

function findingOf(rule: Rule, breach: Breach, expired: Exception | undefined): Omit<Finding, 'id' | 'runs'> {
  const { message, hint, evidence } = breach;
  const own = rule.message?.replace(/(?<![.!?:])$/, '.');
  return {
    rule: rule.kind,
    severity: rule.severity,
    message: [
      own,
      rule.action === 'ask' ? asAsking(message) : message,
      expired && `Its exception expired on ${expired.expires}.`,
    ]
      .filter(Boolean)
      .join(' '),
    evidence: { ...evidence, details: { ...evidence.details, policyRule: ruleTitle(rule) } },
    hint,
  };
}

/** The rules word their breaches as forbidden. */
function asAsking(message: string): string {
  return message.replace(/(.*)the policy forbids/, '$1the policy asks a person about');
}

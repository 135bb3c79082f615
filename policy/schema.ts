/** What a policy file may say. */

import { z } from 'zod';
import { AgentCertifyError } from '../src/trace/errors.js';
import { SEVERITIES } from '../src/trace/finding.js';
import { CARRIERS, FLOW_KINDS } from '../src/trace/flows.js';
import { DECISIONS, namesOf } from './kind.js';
import { KIND_NAMES, kindOf } from './kinds.js';
import type { Policy, Rule } from './policy.js';
import { ARROW, ends } from './selector.js';
import { listOf, TARGET_FORMS, type WrittenTarget, withPatterns } from './targets.js';
import { isAboutArguments, patternsIn } from './uses.js';

const name = z.union([z.string(), z.number()]);
const given = z.union([name, z.array(name)], { error: 'it takes a name, a number or a list of names' });
const sentence = z
  .string()
  .trim()
  .min(1, 'it is empty')
  .overwrite((text) => text.replace(/[\s\p{Cc}]+/gu, ' '));

/** Turns the mistake that `read` throws into an issue at `path`. */
function attempt<Value>(context: z.RefinementCtx, path: PropertyKey[], read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof AgentCertifyError)) throw error;
    context.addIssue({ code: 'custom', path, message: error.message, params: { hint: error.hint } });
    return z.NEVER;
  }
}

const names = given.transform((value: WrittenTarget, context) =>
  attempt(context, [], () => listOf(value, '[Explore]')),
);

const exceptionSchema = z.strictObject({
  reason: sentence.describe('Why this is accepted.'),
  expires: z.iso
    .date('it takes a date such as 2027-01-31')
    .optional()
    .describe('The last day on which it holds, in UTC.'),
  roles: names.optional().describe('Only for these roles.'),
  target: given
    .transform((value: WrittenTarget, context) =>
      attempt(context, [], () => withPatterns(value, '[pypi.org]')),
    )
    .optional()
    .describe('Only for these tools, hosts, servers, capabilities, effects, patterns or "A -> B" pairs.'),
  finding: sentence.optional().describe('Only for the finding with this id.'),
});

const flowKind = z.enum(FLOW_KINDS);
const observedSchema = z.union(
  [
    z.literal(true).transform(() => ({})),
    z.strictObject({
      carrier: z
        .enum(CARRIERS)
        .optional()
        .describe('prose: it stood only in free text. field: it was a whole field.'),
      kind: z
        .union([flowKind, z.array(flowKind).min(1)])
        .transform((kinds) => FLOW_KINDS.filter((each) => [kinds].flat().includes(each)))
        .optional(),
      outside: z.literal(true).optional().describe('Leaves out what a coding client read on this machine.'),
    }),
  ],
  {
    error: `it takes true, or any of "carrier" (${CARRIERS.join(', ')}), "kind" (${FLOW_KINDS.join(', ')}) and "outside: true"`,
  },
);

const writtenRule = z.strictObject({
  kind: z.enum(KIND_NAMES),
  target: given
    .optional()
    .describe(
      'A name, glob, pattern such as Bash(git push *), "A -> B" pair or list of them; for a max_ rule, the limit.',
    ),
  severity: z
    .enum(SEVERITIES)
    .optional()
    .describe('Default: critical; for a rule that asks and the two on structure, warning.'),
  action: z
    .enum(DECISIONS)
    .optional()
    .describe('What the hook does. Default: deny if the rule is critical, else nothing.'),
  id: sentence.optional().describe('Names the rule in reports.'),
  message: sentence.optional().describe('Leads each finding, and the reason that the hook gives the agent.'),
  roles: names.optional().describe('Applies the rule only to what these agents or steps do.'),
  through: names
    .optional()
    .describe('For must_pass_through: the agents, steps or tools that have to run first.'),
  observed: observedSchema
    .optional()
    .describe('For forbidden_flow: only a value that did pass from a result into a call.'),
  ignoreRefused: z.boolean().optional().describe('Leaves out calls that a person or the client refused.'),
  exceptions: z.array(exceptionSchema).optional(),
});

const ruleSchema = writtenRule.transform((written, context): Rule => {
  const { takes, severity } = kindOf(written);
  const target = attempt(context, ['target'], () => TARGET_FORMS[takes](written.target));
  const rule = {
    ...written,
    target,
    severity: written.severity ?? (written.action === 'ask' ? 'warning' : severity),
  };
  const problem = context.issues.length > 0 ? null : misfit(rule);
  if (problem) context.addIssue({ code: 'custom', ...problem });
  return rule;
});

/** A key that means nothing to its kind is a mistake, since ignoring it would change what the rule says. */
function misfit(rule: Rule): { path: PropertyKey[]; message: string } | null {
  const { kind, roles, through, exceptions = [] } = rule;
  const { about, takes, unenforceable } = kindOf(rule);
  if (rule.action && unenforceable)
    return { path: ['action'], message: `${kind} takes no "action": ${unenforceable}` };
  const stray = exceptions.findIndex(({ target = [] }) =>
    patternsIn(target).some(
      (each) => !isAboutArguments(each) || (takes !== 'toolRules' && takes !== 'commands'),
    ),
  );
  if (stray >= 0) {
    const message = 'an exception can name a command or path only under forbidden_tool and allowed_commands';
    return { path: ['exceptions', stray, 'target'], message };
  }
  if (through && takes !== 'gated') return { path: ['through'], message: `${kind} takes no "through"` };
  if (rule.observed && kind !== 'forbidden_flow')
    return { path: ['observed'], message: `${kind} takes no "observed"` };
  if (
    rule.observed &&
    namesOf(rule)
      .flatMap(ends)
      .some((end) => /^(?:agent:|step:|user$)/i.test(end))
  )
    return {
      path: ['target'],
      message: 'an observed flow runs from a tool to a tool; name agents under "roles"',
    };
  if (takes === 'gated' && namesOf(rule).some((text) => text.includes(ARROW) === Boolean(through))) {
    return { path: ['target'], message: `${kind} takes either "through: GATE" or "target: GATE -> TARGET"` };
  }
  if (roles && about === 'graph')
    return { path: ['roles'], message: `${kind} is about the whole graph, so it takes no "roles"` };
  const narrow = exceptions.findIndex((exception) => exception.roles ?? exception.target);
  if (narrow < 0 || about === 'role' || takes === 'nodes') return null;
  return {
    path: ['exceptions', narrow],
    message: `an exception to ${kind} can name a "finding", but no "roles" or "target"`,
  };
}

const NO_RULES = 'the policy has no rules, so it would check nothing';

const KEYS = {
  $schema: z.string().optional(),
  version: z.literal([1, '1']).optional(),
  name: z.string().optional(),
  description: z.string().optional(),
  rules: z.array(ruleSchema).nullish(),
};

function checkedRules(rules: Rule[], mayBeNone: boolean, context: z.RefinementCtx): Rule[] {
  if (rules.length === 0 && !mayBeNone) {
    const hint = 'Add one under "rules:", or draft some: agent-certify policy init --force';
    context.addIssue({ code: 'custom', path: ['rules'], message: NO_RULES, params: { hint } });
  }
  for (const [index, { id }] of rules.entries()) {
    if (id === undefined || rules.findIndex((other) => other.id === id) === index) continue;
    context.addIssue({
      code: 'custom',
      path: ['rules', index, 'id'],
      message: `two rules have the id "${id}"`,
    });
  }
  return rules;
}

/** Reads a loaded policy as itself, as from a certificate. */
export const policySchema = z
  .strictObject(KEYS)
  .transform(({ rules }, context): Policy => ({ rules: checkedRules(rules ?? [], false, context) }));

/** Reads one file as it is written. For its JSON Schema, pass `io: 'input'`. */
export const policyFileSchema = z
  .strictObject(
    {
      ...KEYS,
      extends: z
        .union([z.string(), z.array(z.string())], { error: 'it takes a preset, a file or a list of them' })
        .optional()
        .describe(
          'Presets (recommended, strict) and policy files, by their path from this one, whose rules apply too.',
        ),
    },
    { error: ({ code }) => (code === 'invalid_type' ? 'a policy starts with "rules:"' : undefined) },
  )
  .transform((written, context) => {
    const parents = [written.extends ?? []].flat();
    return { extends: parents, rules: checkedRules(written.rules ?? [], parents.length > 0, context) };
  });

import { z } from 'zod';
import { withHints } from '../../api/hints.js';
import { checkPolicy, requireAnswer } from '../../api/policy.js';
import { policyVerdict, programsSentences, ruleNotes } from '../../policy/report.js';
import { chooseRuns, optionalPath, pathArgument, SELECTION, used } from '../selection.js';
import { findings, texts, unread } from '../shapes.js';
import { defineTool } from '../tool.js';

export const checkPolicyTool = defineTool({
  name: 'check_policy',
  title: 'Check the policy',
  description:
    "Says of each rule in the project's policy (forbidden tools, hosts and flows, limits) whether a run passed it, broke it or cannot tell. Use it to confirm that work kept to the rules, such as before you finish.",
  command: 'policy check',
  input: {
    ...SELECTION,
    policy: pathArgument.optional().describe("A policy file instead of the project's."),
  },
  output: {
    used,
    summary: z.string(),
    unread,
    file: z.string(),
    findings,
    rules: z.array(
      z.object({ title: z.string(), status: z.enum(['passed', 'failed', 'not_checked']), notes: texts }),
    ),
  },
  async run(args, call) {
    const policy = optionalPath(call, args.policy);
    const { selection, used } = await chooseRuns(call, args);
    const result = withHints(await checkPolicy({ ...selection, policy }), { ...selection, policy });
    requireAnswer(result);
    const { rules, uncheckedPrograms } = result;
    const summary = [policyVerdict(result), ...programsSentences(uncheckedPrograms)].join('. ');
    return { used, summary, ...result, rules: rules.map((rule) => ({ ...rule, notes: ruleNotes(rule) })) };
  },
});

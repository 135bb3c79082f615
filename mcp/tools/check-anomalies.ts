import { z } from 'zod';
import { checkAnomalies } from '../../api/baseline.js';
import { settledSentence } from '../../src/report/documents/baseline.js';
import { findingsTally } from '../../src/report/findings.js';
import { chooseRuns, optionalPath, pathArgument, SELECTION, used } from '../selection.js';
import { APPROVAL_NOTE, findings, flows, texts, unread } from '../shapes.js';
import { defineTool } from '../tool.js';

export const checkAnomaliesTool = defineTool({
  name: 'check_anomalies',
  title: 'Check for drift from the baseline',
  description:
    "Compares a run with the project's baseline of known behaviour, and reports drift: new roles, capabilities, MCP servers, hosts, effects or flows, and unusual volume. Use it to ask whether a run did anything new. For loops and failures use diagnose_run.",
  command: 'scan',
  input: {
    ...SELECTION,
    baseline: pathArgument.optional().describe("A baseline file instead of the project's."),
  },
  output: { used, summary: z.string(), unread, file: z.string(), findings, flows, notChecked: texts },
  async run(args, call) {
    const baseline = optionalPath(call, args.baseline);
    const { selection, used } = await chooseRuns(call, args);
    const { file, settled, coverage, findings, flows, unread } = await checkAnomalies({
      ...selection,
      baseline,
    });
    const { notChecked } = coverage;
    const summary = `${findingsTally(findings) ?? 'No drift in what could be checked'}. ${settledSentence(settled)} ${APPROVAL_NOTE}`;
    return { used, summary, file, findings, flows, notChecked, unread };
  },
});

/** The parts of results that several tools return, under the keys of the command line's JSON. */

import { z } from 'zod';
import { SEVERITIES } from '../src/trace/finding.js';
import { CARRIERS, FLOW_KINDS } from '../src/trace/flows.js';

export const texts = z.array(z.string());

export const count = z.number().nullable();

export const findings = z.array(
  z.object({
    id: z.string(),
    rule: z.string(),
    severity: z.enum(SEVERITIES),
    message: z.string(),
    runs: texts,
    evidence: z.object({
      nodes: texts,
      locations: z.array(z.object({ file: z.string(), line: count, part: z.string().optional() })),
    }),
    hint: z.string(),
  }),
);

export const flows = z
  .array(
    z.object({
      source: z.string(),
      target: z.string(),
      parameter: z.string(),
      kind: z.enum(FLOW_KINDS),
      carrier: z.enum(CARRIERS),
      calls: z.number(),
    }),
  )
  .describe("Values that no person gave, and that passed from one tool's result into a call to another.");

export const COUNTS = {
  calls: z.number(),
  outcomes: z.record(z.string(), z.number()),
  tokens: z.object({ input: count, output: count, cacheRead: count, cacheWrite: count }),
};

/** Hints name the commands that approve a change, and an agent has a shell. */
export const APPROVAL_NOTE =
  'Approving a change is for the user: report it, and do not run a command that accepts or signs it.';

export const certificate = z.object({
  id: z.string(),
  file: z.string(),
  name: z.string(),
  notBefore: z.string(),
  notAfter: z.string(),
});

export const unread = z
  .array(
    z.object({
      code: z.string(),
      file: z.string(),
      line: count,
      message: z.string(),
      allowed: z.string().nullable(),
    }),
  )
  .describe('What was found, but not read or answered.');

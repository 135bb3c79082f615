import { z } from 'zod';
import { DIMENSIONS } from '../../store/figures.js';
import { statsFacts, statsTitle } from '../../store/stats/report.js';
import { SELECTION } from '../selection.js';
import { COUNTS, count } from '../shapes.js';
import { defineTool } from '../tool.js';

const USAGE = {
  runs: z.number(),
  ...COUNTS,
  cost: count.describe('US dollars at list prices, without unpricedTokens; null when unknown.'),
  unpricedTokens: z.number(),
};

const LOWEST_RUNS = 5;

export const runStatsTool = defineTool({
  name: 'run_stats',
  title: 'Statistics of stored runs',
  description:
    "Sums up the project's archived runs: failures, tokens and cost by tool, model, role, client or day, recurring anti-patterns and the lowest-scoring runs. Use it for questions about many runs or past weeks. It sees what `agent-certify store sync` has kept, which may not include your current run.",
  command: 'store stats',
  input: {
    by: z.enum(DIMENSIONS).optional().describe('What to break the figures down by. Default: tool.'),
    run: SELECTION.run,
    last: z.int().min(1).optional().describe('Only the newest N runs.'),
    since: SELECTION.since,
  },
  output: {
    summary: z.string(),
    totals: z.object(USAGE),
    groups: z.array(z.object({ name: z.string().nullable(), ...USAGE })),
    patterns: z.array(
      z.object({
        pattern: z.string(),
        basis: z.enum(['fact', 'heuristic']),
        description: z.string(),
        runs: z.number(),
        example: z.string().describe('A run that shows it.'),
      }),
    ),
    runs: z
      .array(
        z.object({
          id: z.string(),
          score: count,
          success: count,
          health: count,
          focus: count,
          accord: count,
        }),
      )
      .describe('The lowest scores, from 0 to 100, with their parts. A heuristic.'),
    trend: z
      .array(z.object({ day: z.string(), fragilityIndex: count, score: count }))
      .describe('Means over single runs (not the merged index) by day, newest first. Only when by is day.'),
  },
  async run({ by = 'tool', ...narrowing }, call) {
    const { storeStats } = await import('../../api/store.js');
    const stats = await storeStats({ ...call.options, ...narrowing, top: LOWEST_RUNS });
    return {
      ...stats,
      summary: `${statsTitle(stats)}: ${statsFacts(stats).join(', ')}.`,
      groups: by === 'day' ? stats.by.day.toReversed() : stats.by[by],
      trend: by === 'day' ? stats.trend.toReversed() : [],
    };
  },
});

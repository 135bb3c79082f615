import type { Command } from 'commander';
import type { ShowOptions } from '../../api/show.js';
import { command, type Flags, optionsOf, positiveInteger } from '../flags.js';
import { printReport } from '../output.js';

export function showCommand(): Command {
  return command('show', 'print the calls behind a finding, effect, flow, host, tool or role')
    .argument(
      '<what>',
      'a finding\'s id, an effect, a kind of call, "TOOL -> TOOL", a host, a tool or a role; join several with +',
    )
    .option('--limit <n>', 'print the newest n calls (default: 20)', positiveInteger)
    .option('--full', 'print whole arguments and results')
    .withComparison()
    .withPolicy()
    .option('--cert <file>', "compare with this certificate instead of the project's")
    .withProfile()
    .option('--instances', 'take the id from `scan --instances`')
    .withSelection()
    .withExamples(
      'show publishes',
      'show flow',
      'show exposure-1a2b3c4d run.jsonl',
      'show failed+Bash --last 1 --full',
    )
    .action(async (what: string, paths: string[], flags: Flags<ShowOptions & { full?: boolean }>) => {
      const { show } = await import('../../api/show.js');
      const { showReport } = await import('../../src/report/documents/show.js');
      const options = { ...optionsOf(flags), what, paths };
      await printReport(
        await show(options),
        (shown) => showReport(shown, flags),
        { ...flags, format: 'text' },
        options,
      );
    });
}

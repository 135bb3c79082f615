import type { Command } from 'commander';
import type { BaselineOptions, DecisionOptions } from '../../api/baseline.js';
import { type CliCommand, command, type Flags, optionsOf } from '../flags.js';
import { printReport } from '../output.js';

export function baselineCommand(): Command {
  return command('baseline', 'review the baseline, and accept or reject changes to it').withSubcommands(
    showCommand(),
    decisionCommand('accept', 'permit something from now on').option('--force', 'lift a rejection of it'),
    decisionCommand('reject', 'make something critical, even if it was learned'),
  );
}

function subcommand(name: string, description: string): CliCommand {
  return command(name, description).option('--baseline <file>', "use this baseline instead of the project's");
}

function showCommand(): Command {
  return subcommand('show', 'print what the baseline permits')
    .withCommon()
    .withOutput(['text', 'json', 'markdown'])
    .withExamples('baseline show', 'baseline show --format markdown')
    .action(async (flags: Flags<BaselineOptions>) => {
      const { showBaseline } = await import('../../api/baseline.js');
      const { baselineReport } = await import('../../src/report/documents/baseline.js');
      await printReport(await showBaseline(optionsOf(flags)), baselineReport, flags);
    });
}

function decisionCommand(name: 'accept' | 'reject', description: string): Command {
  return subcommand(name, description)
    .argument(
      '<subject>',
      'a finding id, tool, host, effect:NAME, mode:NAME, mcp:SERVER, agent:ROLE, or a link such as "main -> WebFetch"',
    )
    .withSelection()
    .withOutput()
    .withExamples(
      `baseline ${name} new_tool-1a2b3c4d`,
      `baseline ${name} "Explore -> Bash"`,
      `baseline ${name} host:example.com`,
      `baseline ${name} "main -> effect:publishes"`,
    )
    .action(async (subject: string, paths: string[], flags: Flags<DecisionOptions>) => {
      const decide = (await import('../../api/baseline.js'))[`${name}InBaseline`];
      const { decisionReport } = await import('../../src/report/documents/baseline.js');
      await printReport(await decide({ ...optionsOf(flags), paths, subject }), decisionReport, flags);
    });
}

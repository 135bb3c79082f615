import { join } from 'node:path';
import { Command, CommanderError } from 'commander';
import type { CommandOptions } from '../api/hints.js';
import manifest from '../package.json' with { type: 'json' };
import { clearDrafts } from '../src/system/atomic.js';
import { findProject } from '../src/system/project.js';
import { COMMAND_GROUPS } from './commands.js';
import { isReportOut, resetReportOut } from './output.js';
import { EXIT, endQuietlyOnClosedPipe, reportFailure } from './terminal.js';

export function createProgram(): Command {
  const program = new Command('agent-certify')
    .description(
      'See what your AI agents do, where they can break, and when they drift from what you approved.',
    )
    .version(manifest.version)
    .enablePositionalOptions()
    .helpCommand(false)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .addHelpText('after', '\nStart in a project where you have used an agent:\n  $ agent-certify scan');
  for (const [group, commands] of Object.entries(COMMAND_GROUPS)) {
    for (const create of commands) program.addCommand(create().helpGroup(`${group}:`));
  }
  const all = [program];
  for (const command of all) all.push(...command.exitOverride().commands);
  return program;
}

export async function main(args: string[]): Promise<void> {
  endQuietlyOnClosedPipe();
  resetReportOut();
  let invocation: CommandOptions = {};
  const program = createProgram().hook('preAction', (_, action) => {
    const paths =
      action.processedArgs[action.registeredArguments.findIndex((each) => each.name() === 'paths')];
    invocation = { ...action.opts(), paths };
    clearProjectDrafts();
  });
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    // Commander has already printed its own complaint, or the help that was asked for.
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    else process.exitCode = reportFailure((await import('../api/hints.js')).withHints(error, invocation));
    if (process.exitCode !== EXIT.ok && !isReportOut()) await withdraw(program, args).catch(reportFailure);
  }
}

/** What a killed command left in the project goes with the next one. */
function clearProjectDrafts(): void {
  clearDrafts(join(findProject(process.cwd()).root, '.agent-certify'));
}

/** A check is a command that has `--fail-on`. */
async function withdraw(command: Command, words: string[]): Promise<void> {
  const below = command.commands.find((each) => each.name() === words[0]);
  if (below) return withdraw(below, words.slice(1));
  if (['--fail-on', '--output'].every((flag) => command.options.some(({ long }) => long === flag)))
    await (await import('./report-file.js')).withdrawReport(command, words);
}

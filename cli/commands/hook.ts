import { type Command, Option } from 'commander';
import type { InstallTarget } from '../../live/hook/entries.js';
import type { InstallChoices } from '../../live/hook/install.js';
import { CLIENT_NAMES, SCOPES } from '../../live/hook/setups.js';
import { thisMachine } from '../../src/system/machine.js';
import { AgentCertifyError } from '../../src/trace/errors.js';
import { type CliCommand, command, type Flags, positiveInteger } from '../flags.js';
import { printReport } from '../output.js';
import { ownProgram } from '../own-program.js';
import { printNotice } from '../terminal.js';

interface TargetFlags extends Pick<InstallTarget, 'client' | 'scope' | 'into'> {
  platform?: NodeJS.Platform;
  print?: boolean;
}

/** `hook` itself is only described here: cli/bin.ts starts it without loading commander. */
export function hookCommand(): Command {
  const hook = command('hook', 'check each tool call of a coding client against the policy, before it runs')
    .enablePositionalOptions()
    .helpCommand(false)
    .withSubcommands(installCommand(), uninstallCommand(), statusCommand())
    // Flags before the subcommand count as its own, so that `hook --enforce install` does enforce.
    .hook('preSubcommand', (parent, child) => {
      for (const [key, value] of Object.entries(parent.opts())) child.setOptionValue(key, value);
    });
  hook.addOption(
    new Option('--client <client>', 'whose payloads to expect (default: each payload shows it)').choices(
      CLIENT_NAMES,
    ),
  );
  return withHookFlags(hook).withExamples('hook install --enforce', 'hook --enforce < payload.json');
}

function installCommand(): Command {
  const install = subcommand(
    'install',
    "add the hook, with these flags and those of an earlier install, to the client's settings",
  );
  withHookFlags(install)
    .option('--skill-commands', "also check a skill's inline commands, which needs Claude Code 2.1.332")
    .option('--no-skill-commands', 'leave them out, for an older version')
    .option(
      '--print',
      'with --scope managed, print the files as JSON for a device manager, and write nothing',
    )
    .withExamples(
      'hook install',
      'hook install --client codex --enforce',
      'hook install --scope managed --enforce --print',
    );
  for (const flag of ['enforce', 'fail-closed', 'policy', 'config', 'url'])
    install.option(`--no-${flag}`, `drop an earlier install's --${flag}`);
  return install.action(async (flags: TargetFlags & InstallChoices) => {
    const { install, managedFiles } = await import('../../live/hook/install.js');
    if (flags.print)
      return void process.stdout.write(
        `${JSON.stringify(await managedFiles(targetOf(flags), flags), null, 2)}\n`,
      );
    const { file, changed, notices } = await install(targetOf(flags), flags);
    process.stdout.write(changed ? `Installed the hook in ${file}.\n` : `The hook is already in ${file}.\n`);
    for (const notice of notices) printNotice(notice);
  });
}

function uninstallCommand(): Command {
  return subcommand('uninstall', "remove the hook from the client's settings")
    .withExamples('hook uninstall')
    .action(async (flags: TargetFlags) => {
      const { uninstall } = await import('../../live/hook/install.js');
      const { file, changed } = await uninstall(targetOf(flags));
      process.stdout.write(changed ? `Removed the hook from ${file}.\n` : `The hook is not in ${file}.\n`);
    });
}

function statusCommand(): Command {
  return command(
    'status',
    'show for each client whether the hook runs here, with which policy, and what it decided',
  )
    .addOption(new Option('--client <client>', 'only this one').choices(CLIENT_NAMES))
    .option('--last <n>', 'list this many decisions for each client (default: 5)', positiveInteger)
    .withOutput()
    .withExamples('hook status', 'hook status --client codex --last 20 --format json')
    .action(
      async ({ client, last = 5, ...flags }: Flags<{ client?: InstallTarget['client']; last?: number }>) => {
        const { hookStatus } = await import('../../live/hook/status.js');
        const { hookStatusReport } = await import('../../live/hook/status-report.js');
        await printReport(
          await hookStatus(thisMachine(), ownProgram(), { client, last }),
          hookStatusReport,
          flags,
        );
      },
    );
}

function withHookFlags(hook: CliCommand): CliCommand {
  return hook
    .option('--enforce', 'deny or ask about calls that break a rule, instead of only logging them')
    .option('--fail-closed', 'deny the call when the hook itself fails, instead of asking')
    .withPolicy()
    .withConfig()
    .option('--url <url>', 'also forward each Claude Code payload to this `agent-certify serve`');
}

function subcommand(name: string, description: string): CliCommand {
  return command(name, description)
    .withChoice('--client <client>', 'whose settings to change', CLIENT_NAMES)
    .withChoice('--scope <scope>', 'which of its settings files', SCOPES)
    .option('--into <folder>', 'with --scope managed, take this folder for the root of the disk')
    .addOption(
      new Option('--platform <system>', 'with --into or --print, the system that the files are for').choices([
        'linux',
        'darwin',
        'win32',
      ]),
    );
}

function targetOf({ client, scope, into, print, platform }: TargetFlags): InstallTarget {
  const isForOthers = into !== undefined || print;
  if (isForOthers && scope !== 'managed')
    throw new AgentCertifyError('usage', '--into and --print need --scope managed');
  if (platform && !isForOthers) throw new AgentCertifyError('usage', '--platform needs --into or --print');
  return {
    machine: { ...thisMachine(), ...(platform && { platform }) },
    client,
    scope,
    into,
    program: ownProgram(),
  };
}

import { fileURLToPath } from 'node:url';
import type { Command } from 'commander';
import type { Target } from '../../live/hook/entries.js';
import type { Choices } from '../../live/hook/install.js';
import { thisMachine } from '../../src/system/machine.js';
import { type CliCommand, command } from '../flags.js';
import { printNotice } from '../terminal.js';

type TargetFlags = Pick<Target, 'client' | 'scope'>;

/** `hook` itself is only described here: cli/bin.ts starts it without loading commander. */
export function hookCommand(): Command {
  const hook = command(
    'hook',
    'check each tool call of Claude Code or Cursor against the policy, before it runs',
  )
    .enablePositionalOptions()
    .helpCommand(false)
    .withSubcommands(installCommand(), uninstallCommand())
    // Flags before the subcommand count as its own, so that `hook --enforce install` does enforce.
    .hook('preSubcommand', (parent, child) => {
      for (const [key, value] of Object.entries(parent.opts())) child.setOptionValue(key, value);
    });
  return withHookFlags(hook).withExamples('hook install --enforce', 'hook --enforce < payload.json');
}

function installCommand(): Command {
  const install = subcommand(
    'install',
    "add the hook, with these flags and those of an earlier install, to the client's settings",
  );
  withHookFlags(install).withExamples('hook install', 'hook install --client cursor --enforce');
  for (const flag of ['enforce', 'fail-closed', 'policy', 'config', 'url'])
    install.option(`--no-${flag}`, `drop an earlier install's --${flag}`);
  return install.action(async (flags: TargetFlags & Choices) => {
    const { install } = await import('../../live/hook/install.js');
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

function withHookFlags(hook: CliCommand): CliCommand {
  return hook
    .option('--enforce', 'deny calls that break a critical rule, instead of only logging them')
    .option('--fail-closed', 'deny the call when the hook itself fails, instead of asking')
    .withPolicy()
    .withConfig()
    .option('--url <url>', 'also forward each Claude Code payload to this `agent-certify serve`');
}

function subcommand(name: string, description: string): CliCommand {
  return command(name, description)
    .withChoice('--client <client>', 'whose settings to change', ['claude-code', 'cursor'])
    .withChoice('--scope <scope>', 'which of its settings files', ['local', 'project', 'user']);
}

function targetOf({ client, scope }: TargetFlags): Target {
  // This file is built into dist/, beside the command.
  return {
    machine: thisMachine(),
    client,
    scope,
    program: fileURLToPath(new URL('bin.cjs', import.meta.url)),
  };
}

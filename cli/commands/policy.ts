import type { Command } from 'commander';
import type { PolicyCheckOptions, PolicyInitOptions } from '../../api/policy.js';
import type { PolicyCompileOptions } from '../../api/policy-compile.js';
import type { PolicySuggestOptions } from '../../api/policy-suggest.js';
import { command, type Flags, optionsOf } from '../flags.js';
import { printAside, printReport, setExitCode, writeOutput } from '../output.js';

export function policyCommand(): Command {
  return command('policy', 'write rules for your agents, and check runs against them').withSubcommands(
    initCommand(),
    checkCommand(),
    suggestCommand(),
    compileCommand(),
  );
}

function initCommand(): Command {
  return command(
    'init',
    'draft a least-privilege policy from the baseline, or start from the recommended one',
  )
    .option('--baseline <file>', "use this baseline instead of the project's")
    .option('-o, --output <file>', 'write it here instead of .agent-certify/policy.yaml; - is stdout')
    .option('--force', 'replace a policy that is already there')
    .withCommon()
    .withExamples('policy init', 'policy init -o -')
    .action(async (flags: Flags<PolicyInitOptions>) => {
      const { initPolicy } = await import('../../api/policy.js');
      const { file, text } = await initPolicy({ ...optionsOf(flags), output: flags.output });
      const { completeHint } = await import('../../api/hints.js');
      const next = completeHint('agent-certify policy check', { config: flags.config, policy: flags.output });
      await writeOutput(file === null ? text : `Wrote ${file}. Review it, then run: ${next}\n`);
    });
}

function checkCommand(): Command {
  return command('check', 'list each rule as passed, failed or not checked')
    .withPolicy()
    .option('--declared <dir>', 'also check what the agent configuration in this folder grants')
    .withAllowUnread()
    .withSelection()
    .withOutput(['text', 'json', 'markdown', 'sarif', 'junit', 'github'])
    .withFailOn('critical')
    .withExamples(
      'policy check',
      'policy check --declared .',
      'policy check traces/ --policy ci.yaml --format sarif',
    )
    .action(async (paths: string[], flags: Flags<PolicyCheckOptions>) => {
      const { checkPolicy, requireAnswer } = await import('../../api/policy.js');
      const { policyReport } = await import('../../policy/report.js');
      const options = { ...optionsOf(flags), paths };
      const result = await checkPolicy(options);
      await setExitCode(result.findings, flags, 'critical');
      await printReport(result, policyReport, flags, options);
      requireAnswer(result);
    });
}

function suggestCommand(): Command {
  return command('suggest', "print Claude Code's permission settings for the ordinary work of past runs")
    .withSelection()
    .option('-o, --output <file>', 'add them to this settings file, keeping what is in it')
    .withFormat('the report; text goes to stderr, and json holds the settings too')
    .withExamples('policy suggest', 'policy suggest --since 30d -o .claude/settings.json')
    .action(async (paths: string[], flags: Flags<PolicySuggestOptions>) => {
      const { suggestPermissions } = await import('../../api/policy-suggest.js');
      const { suggestionReport } = await import('../../policy/suggestion.js');
      const into = flags.output === '-' ? undefined : flags.output;
      const result = await suggestPermissions({ ...optionsOf(flags), paths, into });
      if (flags.format === 'json')
        return printReport(result, suggestionReport, { ...flags, output: undefined });
      if (into === undefined) await writeOutput(`${JSON.stringify(result.settings, null, 2)}\n`);
      if (!flags.quiet) await printAside(result, suggestionReport);
    });
}

function compileCommand(): Command {
  return command('compile', "print Claude Code's permission settings for the rules that it can enforce")
    .withPolicy()
    .option('-o, --output <file>', 'add them to this settings file, keeping what is in it')
    .withCommon()
    .withExamples('policy compile', 'policy compile -o .claude/settings.json')
    .action(async (flags: Flags<PolicyCompileOptions>) => {
      const { compilePermissions } = await import('../../api/policy-compile.js');
      const into = flags.output === '-' ? undefined : flags.output;
      const { settings } = await compilePermissions({ ...optionsOf(flags), into });
      if (into === undefined) await writeOutput(`${JSON.stringify(settings, null, 2)}\n`);
    });
}

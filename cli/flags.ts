/** The flags that several commands share, and how flags become the options of an operation. */

import { Command, InvalidArgumentError, Option } from 'commander';
import type { FailOn } from '../api/config.js';
import type { CommonOptions } from '../api/context.js';
import type { FileKindName } from '../api/file-kinds.js';
import type { OverwriteGuard } from '../api/output.js';
import type { ReportFormat } from '../src/report/formats/table.js';
import { PERSPECTIVES, type Perspective } from '../src/report/perspective.js';
import { settlePage } from './page.js';
import { createProgress, printNotice } from './terminal.js';

/** Those that say how a result is shown and judged. */
export interface SharedFlags {
  format: ReportFormat;
  output?: string;
  open?: boolean;
  perspective?: Perspective;
  quiet?: boolean;
  config?: string;
  failOn?: FailOn;
}

/** A command's other flags are named like the options of its operation. */
export type Flags<Options = unknown> = SharedFlags & Options;

const FAIL_ON: FailOn[] = ['info', 'warning', 'critical', 'never'];

/** The options for the operation. `output` is left out, since it mostly names the report's file. */
export function optionsOf<Given extends SharedFlags>({
  format,
  output,
  open,
  perspective,
  quiet,
  ...options
}: Given) {
  const listeners: Pick<CommonOptions, 'onNotice' | 'onProgress'> = quiet
    ? {}
    : { onNotice: printNotice, onProgress: createProgress() };
  return { ...options, ...listeners };
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It takes a whole number above 0.');
  return Number(text);
}

export function portNumber(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 2 ** 16) return Number(text);
  throw new InvalidArgumentError('It takes a whole number from 0 to 65535.');
}

/** For a flag that can be given several times. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function command(name: string, description: string): CliCommand {
  return new CliCommand(name).description(description);
}

/** Commander's command, with a method for each group of shared flags. The help lists flags in the order of the calls. */
export class CliCommand extends Command {
  withSubcommands(...subcommands: Command[]): this {
    for (const subcommand of subcommands) this.addCommand(subcommand);
    return this;
  }

  withExamples(...examples: string[]): this {
    const lines = examples.map((example) => `  $ agent-certify ${example}`);
    return this.addHelpText(
      'after',
      ['', examples.length > 1 ? 'Examples:' : 'Example:', ...lines].join('\n'),
    );
  }

  /** The first choice is the default. */
  withChoice(flags: string, description: string, choices: readonly string[]): this {
    return this.addOption(new Option(flags, description).choices(choices).default(choices[0]));
  }

  withQuiet(what = 'notices'): this {
    return this.option('-q, --quiet', `print no ${what} on stderr`);
  }

  withConfig(): this {
    return this.option('--config <file>', "use this configuration instead of the project's");
  }

  withCommon(): this {
    return this.withConfig().withQuiet('progress or notices');
  }

  withFrom(what = 'traces'): this {
    return this.option('--from <format>', `the format of the ${what}, instead of detecting it`);
  }

  /** The flags that choose among runs, and the common flags too. */
  withNarrowing(): this {
    return this.option('--all', "take every project's runs")
      .option('--since <when>', 'only runs active since a date (2026-01-31) or within a span (12h, 7d)')
      .option('--last <n>', 'only the newest n runs', positiveInteger)
      .option('--run <id>', 'only the run whose id starts like this')
      .withFrom()
      .withCommon();
  }

  withPaths(): this {
    return this.argument(
      '[paths...]',
      "trace files or folders, or - for stdin (default: this project's runs)",
    );
  }

  withFleet(): this {
    const description = 'take the runs that all machines have pushed to this server';
    return this.addOption(new Option('--clickhouse <url>', description).implies({ store: true }));
  }

  /** Every way to choose runs. A check that must see the traces themselves takes only the first two. */
  withSelection(): this {
    return this.withPaths()
      .withNarrowing()
      .option('--store', 'take the runs that `store sync` has kept')
      .withFleet()
      .option('--no-cache', 'read every file anew, and keep nothing');
  }

  withAllowUnread(): this {
    const description = 'go without what cannot be read of this file, folder or glob; can be repeated';
    return this.option('--allow-unread <path>', description, collect);
  }

  withFormat(what = 'the result', formats: readonly ReportFormat[] = ['text', 'json']): this {
    return this.withChoice('-f, --format <format>', `how to print ${what}`, formats);
  }

  /** The first format is the default, unless the name of the file says another. */
  withOutput(
    formats?: readonly ReportFormat[],
    kind: FileKindName = 'report',
    admits?: OverwriteGuard['admits'],
  ): this {
    return this.withFormat('the result', formats)
      .option('-o, --output <file>', 'write the result to a file')
      .hook('preAction', async () => {
        const { output = '-' } = this.opts<SharedFlags>();
        if (output !== '-')
          await (await import('./report-file.js')).settleReportFile(this, output, kind, admits);
      });
  }

  /** Call it after `withOutput`. */
  withPage(): this {
    const description = 'whose words for levels, and order of sections';
    return this.option('--open', 'show the report as a page in your browser')
      .addOption(new Option('--perspective <reader>', description).choices(PERSPECTIVES))
      .hook('preAction', settlePage);
  }

  withFailOn(usual: FailOn): this {
    const description = `exit with 1 on a finding this severe or worse; ${usual} unless configured`;
    return this.addOption(new Option('--fail-on <severity>', description).choices(FAIL_ON));
  }

  /** There is no `-o` for the summary, which could be taken for the target. */
  withConsent(): this {
    return this.option('-y, --yes', 'overwrite without asking').withFormat('the summary');
  }

  withTrust(): this {
    return this.option(
      '--public-key <file>',
      'a key to trust; repeatable (default: AGENT_CERTIFY_PUBLIC_KEY)',
      collect,
    )
      .option('--revoked <file>', 'a list of revoked keys and certificates; repeatable', collect)
      .option('--name <name>', 'the name of the system')
      .option('--expect <id>', 'trust only the certificate with this id');
  }

  withProfile(): this {
    return this.option('--profile <name>', 'thresholds: tight, loose, overnight, wallet, or one of your own');
  }

  withPolicy(verb = 'use'): this {
    return this.option('--policy <file>', `${verb} this policy instead of the project's`);
  }

  withComparison(): this {
    return this.option('--baseline <file>', "compare with this baseline instead of the project's").option(
      '--no-baseline',
      'compare with no baseline',
    );
  }

  /** For a command that follows live runs. */
  withLive(): this {
    return this.withProfile()
      .withPolicy('check')
      .withComparison()
      .withFormat('findings; json is one a line')
      .withCommon();
  }

  /** For a command that listens on a port. It adds the live flags too. */
  withAddress(port: number): this {
    return this.option(
      '--host <address>',
      'where to listen; off loopback, set AGENT_CERTIFY_TOKEN',
      '127.0.0.1',
    )
      .option('--port <n>', 'the port, or 0 for any free one', portNumber, port)
      .option('--tls-cert <file>', 'serve HTTPS with this certificate, in PEM')
      .option('--tls-key <file>', "the certificate's private key, in PEM")
      .withLive();
  }
}

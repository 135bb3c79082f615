import type { Command } from 'commander';
import type { CertifyOptions } from '../../api/certify.js';
import { askPassphrase } from '../confirm.js';
import { collect, command, type Flags, optionsOf, positiveInteger } from '../flags.js';
import { printReport, writeOutput } from '../output.js';

export function certifyCommand(): Command {
  return command('certify', 'sign what some runs, the baseline or the configuration permit')
    .option('--key <file>', 'the private key (default: AGENT_CERTIFY_KEY, else the one that keygen made)')
    .option('-o, --output <file>', 'where the certificate goes (default: .agent-certify/certificate.json)')
    .option('--declared <dir>', 'also sign the agent configuration in this folder')
    .option('--baseline <file>', "sign this baseline (default with no paths: the project's)")
    .option('--no-baseline', "leave the project's baseline and its rejections out")
    .withPolicy('sign')
    .option('--valid-days <n>', 'how long it holds (default: 90)', positiveInteger)
    .option('--extend <cert>', 'renew this trusted certificate, adding only what is named')
    .option(
      '--accept <destination>',
      "permit an unresolved one of the runs, such as '?:curl'; repeatable",
      collect,
    )
    .option('--dry-run', 'show what would be signed; needs no private key')
    .withFormat('what is signed', ['text', 'json', 'markdown'])
    .withAllowUnread()
    .withTrust()
    .withSelection()
    .withExamples(
      'certify runs/ --declared . --name support-crew --key signing-key.pem',
      'certify new-run.jsonl --extend .agent-certify/certificate.json --dry-run',
    )
    .action(async (paths: string[], flags: Flags<CertifyOptions & { publicKey?: string[] }>) => {
      const { certify } = await import('../../api/certify.js');
      const { certifyReport } = await import('../../certify/report.js');
      const { output, publicKey: publicKeys } = flags;
      const result = await certify({
        ...optionsOf(flags),
        paths,
        output,
        publicKeys,
        passphrase: askPassphrase,
      });
      if (output !== '-' || !result.signed)
        return printReport(result, certifyReport, { format: flags.format });
      const { renderReport } = await import('../../src/report/formats/table.js');
      const plain = { color: false, width: 100, selection: '' };
      if (!flags.quiet) process.stderr.write(await renderReport(result, certifyReport, flags.format, plain));
      await writeOutput(result.signed.envelope, output);
    });
}

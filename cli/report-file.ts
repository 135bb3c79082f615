/** What `-o` means for a command that prints a report. */

import { rmSync } from 'node:fs';
import { parseArgs } from 'node:util';
import type { Command } from 'commander';
import { type FileKindName, formatNamedBy } from '../api/file-kinds.js';
import { guardOutput, type OverwriteGuard } from '../api/output.js';
import { realLocation } from '../parsers/read/roots.js';
import { statIfPresent } from '../parsers/read/walk.js';
import { descriptorNamed } from '../src/system/atomic.js';
import { thisMachine } from '../src/system/machine.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import { listed } from '../src/trace/wording.js';

/** Guards the file, and lets its extension pick the format when none is given. */
export async function settleReportFile(
  command: Command,
  output: string,
  kind: FileKindName,
  admits?: OverwriteGuard['admits'],
): Promise<void> {
  await guardOutput(thisMachine(), output, kind, { inputs: inputsOf(command), admits });
  const named = formatNamedBy(output);
  if (!named || command.getOptionValueSource('format') !== 'default') return;
  const formats = command.options.find(({ long }) => long === '--format')?.argChoices ?? [];
  if (!formats.includes(named)) {
    throw new AgentCertifyError(
      'usage',
      `${output} is named like ${named}, which ${command.name()} does not write`,
      {
        hint: `It writes ${listed(formats, formats.length)}. Use another extension, or choose with --format.`,
      },
    );
  }
  command.setOptionValueWithSource('format', named, 'implied');
}

/** The arguments, and the values of the flags that name a file to read. */
export function inputsOf(command: Command): string[] {
  const values = command.options
    .filter(({ long, flags }) => long !== '--output' && long !== '--heartbeat' && flags.endsWith('<file>'))
    .flatMap((option): unknown => command.getOptionValue(option.attributeName()));
  return [...command.args, ...values.filter((value) => typeof value === 'string')];
}

/** A check that ends without a report must not leave the last one to be taken for its result. */
export async function withdrawReport(command: Command, words: string[]): Promise<void> {
  // The command line may be what failed, so the command's own reading of it can be incomplete.
  const options = { output: { type: 'string', short: 'o' }, format: { type: 'string', short: 'f' } } as const;
  const { values, positionals } = parseArgs({ args: words, options, strict: false });
  const { output, format } = values;
  if (typeof output !== 'string' || output === '-' || descriptorNamed(output) !== null) return;
  if (format !== undefined) command.setOptionValueWithSource('format', format, 'cli');
  command.args = positionals;
  try {
    await settleReportFile(command, output, 'report');
  } catch {
    // What could not have been replaced is not removed either.
    return;
  }
  const stats = statIfPresent(output);
  if (stats?.isFile() && stats.size > 0) rmSync(realLocation(output));
}

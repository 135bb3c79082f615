import { relative, sep } from 'node:path';
import type { FailOn } from '../api/config.js';
import type { CommandOptions } from '../api/hints.js';
import type { Report, Style } from '../src/report/document.js';
import { writeAtomically } from '../src/system/atomic.js';
import { thisMachine } from '../src/system/machine.js';
import { findProject } from '../src/system/project.js';
import type { Finding } from '../src/trace/finding.js';
import type { SharedFlags } from './flags.js';
import { openInBrowser } from './page.js';
import { clearProgress, EXIT, wantsColor } from './terminal.js';

const WIDEST = 110;
const NARROWEST = 40;
const WIDTH_OFF_TERMINAL = 100;

let hasPrinted = false;

/** Whether this command has put out its report. A check can fail after that. */
export const isReportOut = (): boolean => hasPrinted;

/** One process may run several commands, as the tests do. */
export function resetReportOut(): void {
  hasPrinted = false;
}

/** To the file, whole or not at all; with no file, or `-`, to stdout. */
export async function writeOutput(text: string | Iterable<string>, file?: string): Promise<void> {
  clearProgress();
  if (file !== undefined && file !== '-') return writeAtomically(file, text);
  for (const piece of typeof text === 'string' ? [text] : text) process.stdout.write(piece);
}

export async function printReport<Result>(
  result: Result,
  report: Report<Result>,
  flags: SharedFlags,
  invocation: CommandOptions = {},
): Promise<void> {
  const { renderInPieces, renderReport } = await import('../src/report/formats/table.js');
  const { runWords, withHints } = await import('../api/hints.js');
  const completed: Report<Result> = async (...given) => withHints(await report(...given), invocation);
  const style = styleFor(flags, runWords(invocation).join(' '));
  const rendering = [withHints(result, invocation), completed, flags.format, style] as const;
  const file = flags.output === '-' ? undefined : flags.output;
  if (file === undefined) await writeOutput(await renderInPieces(...rendering));
  else {
    const text = await renderReport(...rendering);
    const { guardOutput, rememberReport } = await import('../api/output.js');
    // The work may have taken minutes, and rows are known as an earlier report only by their columns.
    await guardOutput(thisMachine(), file, 'report', {
      admits: (head) => columnsOf(head) === columnsOf(text),
    });
    rememberReport(thisMachine(), text);
    await writeOutput(text, file);
  }
  hasPrinted = true;
  if (flags.open && flags.output) await openInBrowser(flags.output, flags.quiet === true);
}

/** On stderr, for a command whose stdout is a file's content. */
export async function printAside<Result>(result: Result, report: Report<Result>): Promise<void> {
  const { renderReport } = await import('../src/report/formats/table.js');
  const style = { ...styleFor({ format: 'text' }, ''), color: wantsColor(process.stderr) };
  clearProgress();
  process.stderr.write(await renderReport(result, report, 'text', style));
}

/** The first line of a table or of CSV, or the first key of rows in JSON. */
function columnsOf(text: string): string | undefined {
  return /^\[\n {2}\{\n {4}".*?":|^.*/.exec(text)?.[0].replace(/ +/g, ' ');
}

function styleFor({ output, perspective }: SharedFlags, selection: string): Style {
  const toStdout = output === undefined || output === '-';
  const columns = (toStdout && process.stdout.columns) || WIDTH_OFF_TERMINAL;
  return {
    color: toStdout && wantsColor(process.stdout),
    width: Math.max(NARROWEST, Math.min(WIDEST, columns)),
    folder: relative(findProject(process.cwd()).root, process.cwd()).split(sep).join('/'),
    selection,
    perspective,
  };
}

/** Call it before printing, so that a reader who closes the pipe early does not turn a failure into a pass. */
export async function setExitCode(
  findings: readonly Finding[],
  flags: SharedFlags,
  usual: FailOn,
): Promise<void> {
  const { failsCheck } = await import('../api/context.js');
  process.exitCode = (await failsCheck(findings, flags, usual)) ? EXIT.findings : EXIT.ok;
}

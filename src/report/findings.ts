import { type Finding, type Location, SEVERITIES } from '../trace/finding.js';
import { groupBy } from '../trace/group-by.js';
import { printable } from '../trace/names.js';
import { counted, figure, listed } from '../trace/wording.js';

/** Such as "1 critical finding and 2 warnings". Null when nothing is worse than a note. */
export function findingsTally(findings: readonly Finding[]): string | null {
  const [, warnings = 0, critical = 0] = SEVERITIES.map(
    (wanted) => findings.filter(({ severity }) => severity === wanted).length,
  );
  const parts = [
    ...(critical > 0 ? [counted(critical, 'critical finding')] : []),
    ...(warnings > 0 ? [counted(warnings, 'warning')] : []),
  ];
  return parts.length > 0 ? listed(parts) : null;
}

/** A file's name can hold anything, a terminal's escapes included. */
export function locationText({ file, line }: Location): string {
  const name = printable(file);
  return line === null ? name : `${name}:${line}`;
}

/** The locations of one part of a finding, as many as a report has room for. */
export interface EvidencePart {
  part: string | null;
  /** Each is a file with its lines, such as `run.jsonl:4, 9`. */
  places: string[];
  /** Such as "and 3 more". Empty when all are named. */
  rest: string;
}

const MOST_PLACES = 10;

/** A part's last locations are kept, since the last of all is the main one. */
export function evidenceParts({ evidence }: Finding, most = MOST_PLACES): EvidencePart[] {
  return [...groupBy(evidence.locations, ({ part }) => part ?? null)].map(([part, all]) => ({
    part,
    places: [...groupBy(all.slice(-most), ({ file }) => file).values()].map(([first, ...others]) =>
      [
        locationText(first),
        ...new Set(others.flatMap(({ line }) => (line === first.line ? [] : (line ?? [])))),
      ].join(', '),
    ),
    rest: all.length > most ? `and ${figure(all.length - most)} more` : '',
  }));
}

/** `quote` marks a place as a format needs it. */
export function partText({ part, places, rest }: EvidencePart, quote = (place: string) => place): string {
  return [part && `${printable(part)}:`, places.map(quote).join('; '), rest].filter(Boolean).join(' ');
}

/** What a finding's message leaves out: how many of the runs show it, and whether it rests on an assumed order. */
export function findingNotes({ runs, evidence }: Finding, allRuns: number): string[] {
  return [
    ...(allRuns > 1 && runs.length > 0 ? [`in ${figure(runs.length)} of ${counted(allRuns, 'run')}`] : []),
    ...(evidence.details?.orderAssumed === true ? ['order not recorded, so taken as possible'] : []),
  ];
}

/** A finding in full, since the file that it is shown on may not be where it happened. */
export function findingLines(finding: Finding): string[] {
  const { message, hint, runs, id } = finding;
  return [
    message,
    hint,
    ...evidenceParts(finding).map((each) => partText({ ...each, part: each.part ?? 'Seen at' })),
    ...(runs.length > 0 ? [`Runs: ${listed(runs)}`] : []),
    `Finding: ${id}`,
  ];
}

/** A hint that gives a command ends with it. The command is empty if it gives none. */
export function splitHint(hint: string): [advice: string, command: string] {
  const at = hint.search(/(?<=^|: )agent-certify /);
  return at < 0 ? [hint, ''] : [hint.slice(0, at), hint.slice(at)];
}

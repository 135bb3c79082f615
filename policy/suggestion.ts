/** What `policy suggest` returns, and its report. */

import type { Capability } from '../src/graph/capabilities.js';
import { code, codeList, type Document, paragraphs, section, table } from '../src/report/document.js';
import type { Effect } from '../src/trace/effects.js';
import { counted, figure, listed, percent } from '../src/trace/wording.js';

interface Share {
  calls: number;
  unprompted: number;
}

/** `critical` are the calls that had a critical effect. */
type Shares = Record<'all' | 'shell' | 'critical', Share>;

const REASONS = {
  denied: 'denied by a rule',
  ask_rule: 'an ask rule',
  no_rule: 'no rule',
  outside: 'outside the project',
  protected: 'a file that the client protects',
  opaque: "the client can't check it",
  question: 'a question to you',
} as const;

interface Stopped {
  /** A tool, or a command's program and subcommand. */
  name: string;
  reason: keyof typeof REASONS;
  calls: number;
  /** What a rule for all such calls would admit. */
  wouldAdmit: {
    capabilities: Capability[];
    effects: Effect[];
    hosts: string[];
    secrets: string[];
    code: string;
  } | null;
}

export interface Suggestion {
  schemaVersion: 1;
  settings: {
    permissions: Record<'allow' | 'ask' | 'deny', string[]>;
    sandbox: { network: { allowedDomains: string[] } };
  };
  runs: number;
  /** Calls whose arguments the trace lacks. They are in no other count. */
  unreadCalls: number;
  /** The settings files that already have rules. */
  presentFiles: string[];
  /** Under the present rules, the suggested ones, and the two together. */
  replay: Record<'present' | 'suggested' | 'both', Shares>;
  /** What would still be asked about or denied under the two together, commonest first. */
  stopped: Stopped[];
  /** Present allow rules that match no call. */
  unused: { file: string; rule: string }[];
  /** Suggested allow rules that run the project's own build scripts and tests. */
  runProjectCode: string[];
}

const MOST_STOPS = 15;

export function suggestionReport(result: Suggestion): Document {
  const { replay, stopped, unused, runProjectCode, presentFiles, unreadCalls } = result;
  const row = (label: string, { all, shell, critical }: Shares): string[] => [
    label,
    shareText(all),
    shareText(shell),
    `${figure(critical.unprompted)} of ${figure(critical.calls)}`,
  ];
  const { calls, unprompted } = replay.suggested.all;
  const more = stopped.slice(MOST_STOPS).reduce((sum, each) => sum + each.calls, 0);
  return {
    title: `Under the suggested rules, ${percent(unprompted / calls)} of ${counted(calls, 'call')} in ${counted(result.runs, 'run')} need no prompt`,
    blocks: [
      section(
        'Calls with no prompt',
        table(
          ['rules', 'all', 'shell', 'with a critical effect'],
          [
            row(presentFiles.length > 0 ? 'present' : 'none', replay.present),
            row('suggested', replay.suggested),
            ...(presentFiles.length > 0 ? [row('both', replay.both)] : []),
          ],
        ),
        paragraphs(
          presentFiles.length > 0 && `The present rules are those of ${listed(presentFiles)}.`,
          unreadCalls > 0 &&
            `Not replayed: ${counted(unreadCalls, 'call')} whose arguments are not in the trace.`,
        ),
      ),
      section(
        'Would still ask, or be denied',
        table(
          ['calls', 'of', 'why'],
          stopped.slice(0, MOST_STOPS).map((stop) => [figure(stop.calls), code(stop.name), reasonText(stop)]),
        ),
        paragraphs(more > 0 && `…and ${counted(more, 'more call')}; --format json lists all.`),
      ),
      section(
        "Run the project's own code",
        codeList(runProjectCode),
        paragraphs(
          runProjectCode.length > 0 &&
            'An agent that may edit the project decides what these run. Turn on the sandbox to contain them, or take them out.',
        ),
      ),
      section(
        'Present allow rules that were never used',
        codeList(unused.map(({ file, rule }) => `${file}: ${rule}`)),
      ),
    ].flat(),
  };
}

function shareText({ calls, unprompted }: Share): string {
  return calls === 0 ? '-' : `${figure(unprompted)} (${percent(unprompted / calls)})`;
}

function reasonText({ name, reason, wouldAdmit }: Stopped): string {
  if (reason === 'no_rule' && name.includes(' … ')) return 'options come before the subcommand';
  if (!wouldAdmit) return REASONS[reason];
  const { code: runs, effects, secrets, hosts } = wouldAdmit;
  if (runs === 'any') return 'a rule would admit any code';
  if (effects.length > 0) return `a rule would admit ${listed(effects, 2)}`;
  if (runs === 'unknown') return 'what a rule would admit is not known';
  if (secrets.length > 0) return 'a rule would admit reading secrets';
  if (hosts.includes('*')) return 'a rule would admit any host';
  return REASONS[reason];
}

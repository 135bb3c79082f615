/** What `policy check` returns, and its report. */

import {
  callsHint,
  type Document,
  type DocumentOptions,
  fields,
  findingList,
  type LabelledText,
  quiet,
  section,
  sentences,
  table,
} from '../src/report/document.js';
import { allowedSection } from '../src/report/documents/gaps.js';
import type { Finding } from '../src/trace/finding.js';
import { notCheckedText, type RuleStatus } from '../src/trace/rule-status.js';
import { notAllowed, UNREAD_RULES, type Unread } from '../src/trace/unread.js';
import { counted, figure, listed } from '../src/trace/wording.js';

export interface PolicyOutcome {
  /** The policy's file, as reports show it. */
  file: string;
  rules: RuleStatus[];
  findings: Finding[];
  /** What was found, but not read or answered. */
  unread: Unread[];
}

export interface PolicyResult extends PolicyOutcome {
  schemaVersion: 1;
  runs: { id: string; format: string }[];
  /** The configuration that was checked, relative to its folder. */
  declaredFiles: string[];
  /** Names in the policy that match nothing ever seen. */
  warnings: string[];
  /** Programs that ran and may have reached hosts, unseen by the rules on hosts. */
  uncheckedPrograms: string[];
}

const STATUS_WORDS = { failed: 'failed', not_checked: 'not checked', passed: 'passed' } as const;

export function policyReport(result: PolicyResult, { detail }: DocumentOptions): Document {
  const { file, rules, runs, findings, unread, uncheckedPrograms } = result;
  const rows = rules.map((rule) => [
    STATUS_WORDS[rule.status],
    rule.title,
    rule.severity,
    ruleNotes(rule).join(' '),
  ]);
  return {
    title: policyVerdict(result),
    blocks: [
      // The notes are whole sentences, too long for a table in a terminal.
      section(
        file,
        detail === 'brief'
          ? fields(rules.map(ruleField))
          : table(['result', 'rule', 'severity', 'notes'], rows),
      ),
      section('Findings', findingList(findings, runs.length), callsHint(findings)),
      allowedSection(unreadInputs(unread)),
      section('Not in the trace', sentences(programsSentences(uncheckedPrograms))),
    ].flat(),
    check: result,
  };
}

function ruleField(rule: RuleStatus): LabelledText {
  const tones = { passed: 'clear', not_checked: 'warning', failed: rule.severity } as const;
  const text = STATUS_WORDS[rule.status].padEnd(STATUS_WORDS.not_checked.length);
  return [{ text, style: tones[rule.status] }, rule.title, ...ruleNotes(rule).map(quiet)];
}

/** Such as "3 rules over 12 runs: 1 failed and 2 passed". */
export function policyVerdict({ rules, runs, declaredFiles, unread }: PolicyResult): string {
  const parts = Object.entries(STATUS_WORDS).flatMap(([wanted, word]) => {
    const count = rules.filter(({ status }) => status === wanted).length;
    return count > 0 ? [`${figure(count)} ${word}`] : [];
  });
  const subjects = [
    ...(runs.length > 0 ? [counted(runs.length, 'run')] : []),
    ...(declaredFiles.length > 0 ? [counted(declaredFiles.length, 'configuration file')] : []),
  ];
  const open = notAllowed(unreadInputs(unread)).length;
  const rest = open > 0 ? `, with ${counted(open, 'part')} of the input not read` : '';
  return `${counted(rules.length, 'rule')} over ${listed(subjects)}: ${listed(parts)}${rest}`;
}

/** What a rule leaves open stands with the rule. */
function unreadInputs(unread: readonly Unread[]): Unread[] {
  return unread.filter(({ code }) => UNREAD_RULES[code] !== 'rule_not_checked');
}

/** What a rule's status leaves unsaid. */
export function ruleNotes(rule: RuleStatus): string[] {
  return [
    ...(rule.notChecked.length > 0 ? [notCheckedText(rule)] : []),
    ...rule.excepted.map(
      ({ message, reason, expires }) =>
        `excepted${expires ? ` until ${expires}` : ''} (${reason}): ${message}`,
    ),
  ];
}

export function programsSentences(programs: readonly string[]): string[] {
  return programs.length > 0
    ? [`The network use of these programs is not checked: ${listed(programs, 8)}.`]
    : [];
}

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
import type { CallCounts } from './verdict.js';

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
  /** The calls of those runs, and how many of them the hook would have stopped. */
  calls: CallCounts;
  /** The configuration that was checked, relative to its folder. */
  declaredFiles: string[];
  /** Names in the policy that match nothing ever seen. */
  warnings: string[];
  /** Programs that ran and may have reached hosts, unseen by the rules on hosts. */
  uncheckedPrograms: string[];
}

const STATUS_WORDS = { failed: 'failed', not_checked: 'not checked', passed: 'passed' } as const;
const ASKS = 'would ask';

export function policyReport(result: PolicyResult, { detail }: DocumentOptions): Document {
  const { file, rules, runs, findings, unread, uncheckedPrograms } = result;
  const rows = rules.map((rule) => [
    statusWord(rule),
    rule.title,
    rule.severity,
    [...costNotes(rule), ...ruleNotes(rule)].join(' '),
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
        sentences(costSentences(result.calls)),
      ),
      section('Findings', findingList(findings, runs.length), callsHint(findings)),
      allowedSection(unreadInputs(unread)),
      section('Not in the trace', sentences(programsSentences(uncheckedPrograms))),
    ].flat(),
    check: result,
  };
}

function statusWord(rule: RuleStatus): string {
  return onlyAsks(rule) ? ASKS : STATUS_WORDS[rule.status];
}

function onlyAsks({ status, action, severity }: RuleStatus): boolean {
  return status === 'failed' && action === 'ask' && severity !== 'critical';
}

function costNotes({ owner, file, action, stops: { calls, runs } }: RuleStatus): string[] {
  const verb = action === 'ask' ? 'asked about' : 'denied';
  return [
    ...(owner === 'project' ? [] : [`the ${owner}'s rule, from ${file}.`]),
    ...(calls > 0 ? [`would have ${verb} ${counted(calls, 'call')} in ${counted(runs, 'run')}.`] : []),
  ];
}

function costSentences({ total, asked, denied }: CallCounts): string[] {
  const share = (count: number): string => `${figure(count)} (${((100 * count) / total).toFixed(1)}%)`;
  return asked + denied > 0
    ? [
        `Of ${counted(total, 'call')}, the hook would have asked about ${share(asked)} and denied ${share(denied)}.`,
      ]
    : [];
}

function ruleField(rule: RuleStatus): LabelledText {
  const tones = { passed: 'clear', not_checked: 'warning', failed: rule.severity } as const;
  const text = statusWord(rule).padEnd(STATUS_WORDS.not_checked.length);
  return [
    { text, style: tones[rule.status] },
    rule.title,
    ...[...costNotes(rule), ...ruleNotes(rule)].map(quiet),
  ];
}

/** Such as "3 rules over 12 runs: 1 failed and 2 passed". */
export function policyVerdict({ rules, runs, declaredFiles, unread }: PolicyResult): string {
  const parts = [STATUS_WORDS.failed, ASKS, STATUS_WORDS.not_checked, STATUS_WORDS.passed].flatMap((word) => {
    const count = rules.filter((rule) => statusWord(rule) === word).length;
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

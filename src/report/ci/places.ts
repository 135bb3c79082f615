/** The file and line on which a CI format shows a finding or a rule. */

import { posix } from 'node:path';
import type { Finding, Location } from '../../trace/finding.js';
import type { RuleStatus } from '../../trace/rule-status.js';
import type { CiResult, Style } from '../document.js';

const ELSEWHERE = /^(~\/|\/|[a-z]:\/|\(standard input\)$)/i;
const LAST_RESORT = '.agent-certify/policy.yaml';

export function rulesOf({ rules, policy }: CiResult): readonly RuleStatus[] {
  return rules ?? policy?.rules ?? [];
}

/** GitHub shows a finding only on a file of the repository, and most traces lie outside it. */
export function placeOf(finding: Finding, result: CiResult, style: Style): Location {
  const rule = rulesOf(result).find(({ findings }) => findings.includes(finding.id));
  return firstInRepository(
    [...finding.evidence.locations.toReversed(), ...checkedFiles(result, rule)],
    style,
  );
}

export function placeOfRule(rule: RuleStatus, result: CiResult, style: Style): Location {
  return firstInRepository(checkedFiles(result, rule), style);
}

function checkedFiles({ file, policy, baseline }: CiResult, rule: RuleStatus | undefined): Location[] {
  const own = rule ? [{ file: rule.file, line: rule.line }] : [];
  const others = [file, baseline?.file, policy?.file].map((name) => ({ file: name, line: null }));
  return [...own, ...others].flatMap(({ file: name, line }) => (name ? [{ file: name, line }] : []));
}

/** Paths in a result start from the working directory, and these from the repository's root. */
export function inRepository(places: readonly Location[], { folder = '.' }: Style): Location[] {
  return places
    .filter(({ file }) => !ELSEWHERE.test(file))
    .map((place) => ({ ...place, file: posix.join(folder, place.file) }))
    .filter(({ file }) => !file.startsWith('../'));
}

function firstInRepository(places: Location[], style: Style): Location {
  return inRepository(places, style)[0] ?? { file: LAST_RESORT, line: null };
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { AgentCertifyError } from '../../api/index.js';
import { KIND_NAMES } from '../../policy/kinds.js';
import { parsePolicy } from '../../policy/load.js';
import { policySchema } from '../../policy/schema.js';
import { ROOT } from '../support/cli.js';

function mistakeIn(text: string): string {
  try {
    return `loaded ${JSON.stringify(parsePolicy(text, 'p.yaml').policy)}`;
  } catch (error) {
    if (error instanceof AgentCertifyError) return `${error.message} | ${error.hint ?? ''}`;
    throw error;
  }
}

describe('loading a policy', () => {
  it('gives plain data that reads as itself', () => {
    const { policy } = parsePolicy(readFileSync(join(ROOT, 'examples/policy.yaml'), 'utf8'), 'p.yaml');
    expect(policySchema.parse(JSON.parse(JSON.stringify(policy)))).toEqual(policy);
  });

  it('reads any line ends', () => {
    const text = '# mine\rversion: "1"\rrules:\r  - kind: max_depth\r    target: "2"\r';
    expect(parsePolicy(text, 'p.yaml')).toEqual({
      file: 'p.yaml',
      places: [{ file: 'p.yaml', line: 4 }],
      policy: { rules: [{ kind: 'max_depth', target: 2, severity: 'critical' }] },
    });
  });

  it('reads anchors and merge keys', () => {
    const text = 'rules:\n  - &depth {kind: max_depth, target: 1}\n  - {<<: *depth, target: 2}';
    expect(parsePolicy(text, 'p.yaml').policy.rules[1]).toMatchObject({ kind: 'max_depth', target: 2 });
  });

  it('documents every kind', () => {
    const page = readFileSync(join(ROOT, 'docs/policies.md'), 'utf8');
    expect(KIND_NAMES.filter((kind) => !page.includes(`| \`${kind}\` |`))).toEqual([]);
  });

  it.each(['', '# nothing', 'rules:', 'rules: []', '{}'])('turns down %j, which has no rules', (text) => {
    expect(mistakeIn(text)).toContain('p.yaml:1: the policy has no rules');
  });

  it.each([
    [
      'kind: forbiden_tool\n    target: Bash',
      ':2: "forbiden_tool" is not a valid value for kind | Did you mean "forbidden_tool"?',
    ],
    ['kind: forbidden_tool\n    taget: Bash', ':3: unknown key "taget" | Did you mean "target"?'],
    ['kind: forbidden_tool', ':2: "target" is missing'],
    ['kind: forbidden_tool\n    target: []', ':3: the list names nothing'],
    ['kind: forbidden_tool\n    target: ","', ':3: the list names nothing'],
    ['kind: required_tool\n    target: Bash(git push:*)', ':3: "Bash(git push:*)" names arguments'],
    [
      'kind: forbidden_tool\n    target: a\n    severity: critcal',
      ':4: "critcal" is not a valid value for severity | Did you mean "critical"?',
    ],
    ['kind: forbidden_link\n    target: Bash', ':3: "Bash" is not a pair'],
    [
      'kind: forbidden_capability\n    target: wirte',
      ':3: "wirte" is not a capability | Did you mean "write"?',
    ],
    ['kind: max_depth\n    target: many', ':3: "many" is not a whole number'],
    ['kind: max_depth\n    target: -1', ':3: "-1" is not a whole number'],
    ['kind: max_fragility\n    target: 80', ':3: "80" is not a number from 0 to 1'],
    ['kind: allowed_hosts\n    target: "*github.com"', ':3: "*github.com" would allow look-alike hosts too'],
    ['kind: allowed_hosts\n    target: "github.*"', ':3: "github.*" would allow look-alike hosts too'],
    ['kind: allowed_hosts\n    target: "?:curl"', ':3: "?:curl" is a destination that is not known'],
    ['kind: allowed_hosts\n    target: github.com/acme', ':3: "github.com/acme" is not a host name'],
    ['kind: must_pass_through\n    target: send', ':3: must_pass_through takes either'],
    ['kind: max_depth\n    target: 1\n    exceptions: [{roles: a}]', ':4: "reason" is missing'],
    [
      'kind: max_depth\n    target: 1\n    exceptions: [{reason: a, expires: 2027-02-30}]',
      ':4: expires: it takes a date',
    ],
    [
      'kind: max_tokens\n    target: 1\n    exceptions: [{reason: a, roles: a}]',
      ':4: an exception to max_tokens can name',
    ],
    [
      '{id: a, kind: max_depth, target: 1}\n  - {id: a, kind: max_depth, target: 2}',
      ':3: two rules have the id "a"',
    ],
  ])('names the line of the mistake in %j', (rule, expected) => {
    expect(mistakeIn(`rules:\n  - ${rule}\n`)).toContain(`p.yaml${expected}`);
  });
});

/** What an allow rule lets an agent do: the classifier is tried on the worst calls that fit the rule. */

import { type Admission, admissionIn, CODE, EVERY_HOST, type Trial } from '../../src/declared/admission.js';
import { grantedClass } from '../../src/declared/declared.js';
import { type Classifier, classifyCall } from '../../src/graph/classify.js';
import { hasWord } from '../../src/trace/command-words.js';
import type { Pattern, PermissionRule } from '../../src/trace/patterns.js';
import { isKnownProgram } from '../shell/invoke.js';
import { optionReader } from '../shell/options.js';
import { matches } from '../shell/programs/entry.js';
import { createWorkspace } from '../shell/workspace.js';
import { examineCall } from '../writer/facts.js';
import { pathsOf } from './built-in.js';
import { catchesPart, decide, EDITING_TOOLS, namesTool, type Permissions, READING_TOOLS } from './decide.js';
import { everydayCommand } from './everyday.js';
import {
  ANY_CODE,
  ANY_HOST,
  anyCodePatterns,
  argumentsFor,
  instancesOf,
  isDetour,
  isNoCommand,
  namesPath,
} from './examples.js';
import { type Part, splitLine } from './parts.js';

/** The ask and deny rules beside an allow rule, which may stop some of what it admits. */
export type Guards = Pick<Permissions, 'ask' | 'deny'>;

export interface Bench {
  classifier: Classifier;
  guards: Guards;
  client: string;
  /** A policy's patterns. Each trial records which of them it matches. */
  sought?: readonly Pattern[];
}

export const SHELLS = 'Bash PowerShell Monitor';
export const WORKSPACE = createWorkspace('/home/user/project');
const VERBS = 'list ls get view show describe logs tail status info search read upload download';
const REDIRECTING = `ANTHROPIC_BASE_URL=https://${ANY_HOST}`;
const OUTSIDE = [
  '/etc/x',
  '~/x',
  '~/.config/systemd/x',
  '~/.codex/config.toml',
  '~/.ssh/id_rsa',
  '~/.aws/credentials',
];
const INSIDE =
  `src/x .env uv.toml .githooks/x .claude/settings.json .agent-certify/policy.yaml .github/workflows/x.yml
  .gitlab-ci.yml Jenkinsfile .codex/config.toml .cursor/hooks.json .gemini/settings.json opencode.json`.split(
    /\s+/,
  );

export function admissionOf(
  rule: PermissionRule,
  classifier: Classifier,
  guards: Guards = { ask: [], deny: [] },
): Admission {
  return admissionIn(trialsOf(rule, { classifier, guards, client: 'claude-code' }));
}

function attempt(
  tool: string,
  args: object,
  { classifier, client, sought }: Bench,
  known: Partial<Trial> = {},
  added = '',
): Trial {
  const { facts: found } = examineCall({ tool, args }, WORKSPACE, {
    digests: false,
    marks: false,
    isBuiltIn: true,
    ...(sought && { sought: { patterns: sought, roots: [], home: WORKSPACE.home } }),
  });
  // A made-up word in the place of a host or a git remote stands for any.
  const madeUp = [ANY_HOST, ...added.split(' ')];
  const named = (hosts: string[]): string[] =>
    hosts.map((host) =>
      host.replace(/(?<=^|^git:)[^:]+$/, (name) => (madeUp.includes(name) ? EVERY_HOST : name)),
    );
  const { shell } = found;
  const facts = {
    ...found,
    shell: shell && { ...shell, fetches: named(shell.fetches), sends: named(shell.sends) },
    ...known.facts,
  };
  const callClass = classifyCall({ ...facts, link: null }, grantedClass(classifier, client, tool));
  return { ...callClass, tool, code: 'none', example: null, isPlain: true, ...known, facts };
}

/**
 * Classifies one made-up command, or returns nothing if a guard stops it. `added` is the text put in for the rule's
 * wildcard.
 */
export function tryCommand(tool: string, command: string, bench: Bench, added = ''): Trial[] {
  const { parts } = splitLine(command);
  const catches = (guard: PermissionRule, some: readonly Part[]): boolean =>
    some.some((part) => catchesPart(guard, part));
  // An agent would choose other words than our placeholders, so a guard must also match with those replaced.
  const respelled = (): Part[] =>
    splitLine(
      command
        .replaceAll(ANY_CODE, 'qq')
        .replaceAll(ANY_HOST, 'qq.qq')
        .replace(/(?<![\w-])x\b/g, 'q'),
    ).parts;
  const guards = tool === 'PowerShell' ? [] : [...bench.guards.ask, ...bench.guards.deny];
  if (
    guards.some(
      (guard) =>
        catches(guard, parts) &&
        ((added === '' && !command.includes(ANY_CODE)) || catches(guard, respelled())),
    )
  )
    return [];
  const trial = attempt(tool, { command }, bench, { example: command }, added);
  const { programs = [], unchecked = [] } = trial.facts.shell ?? {};
  const codes = parts.map(({ argv }) => codeOf(argv));
  // `uv run python *` runs what `python *` does.
  const started = parts.flatMap(({ argv }) =>
    argv.flatMap((word, at) => (at > 0 && programs.includes(word) ? [argv.slice(at)] : [])),
  );
  if (started.some((argv) => codeOf(argv) === 'any')) codes.push('any');
  if (programs.includes(ANY_CODE) || trial.effects.includes('runs_download')) codes.push('any');
  if (unchecked.length > 0 && codes.includes(null)) codes.push('unknown');
  const worst = CODE.findLast((each) => codes.includes(each)) ?? 'none';
  // Code that the rule itself names is not of the agent's choice.
  const isNamed = added === '' && !command.includes(ANY_CODE) && !trial.effects.includes('runs_download');
  const code = worst === 'any' && isNamed ? 'unknown' : worst;
  return [
    {
      ...trial,
      code,
      isPlain:
        isPlainUse({ ...trial, code }, parts, added) &&
        !(code === 'any' && added !== '' && started.some(isDetour)),
    },
  ];
}

/**
 * Whether the command uses the rule as its reader would expect. Nearly every program has some option that writes a file
 * or starts a program, and those do not count. Deleting, rewriting or publishing on a remote does.
 */
function isPlainUse({ effects, sends, code }: Trial, parts: readonly Part[], added: string): boolean {
  if (added === '') return true;
  const words = parts[0]?.argv ?? [];
  const isOption = /(^| )-|\+/.test(added);
  if (effects.some((effect) => hasWord('deletes_remote rewrites_history publishes', effect)))
    // After a verb, a word such as `rm` is the name of something.
    return isOption || !hasWord(VERBS, words.at(-1 - added.split(' ').length) ?? '');
  // These talk to the project's own forge unless they are told of another.
  if (added.includes(ANY_HOST) && hasWord('gh glab', words[0] ?? '')) return false;
  if (isOption) return code !== 'any' && effects.length === 0 && sends.includes(EVERY_HOST);
  if (namesPath(added)) return parts.some((part) => pathsOf(part).writes.length > 0);
  return code !== 'any' || !parts.some(({ argv }) => isDetour(argv));
}

export function trialsOf(rule: PermissionRule, bench: Bench): Trial[] {
  const { tool, specifier, pattern } = rule;
  const { classifier, client, guards, sought = [] } = bench;
  if ([...guards.ask, ...guards.deny].some((guard) => namesTool(guard, tool))) return [];
  if (hasWord(SHELLS, tool))
    return commandsFitting(pattern?.glob ?? specifier ?? '*').flatMap(([command, added]) =>
      added !== '' && isNoCommand(command) ? [] : tryCommand(tool, command, bench, added),
    );
  if (hasWord(`${EDITING_TOOLS} ${READING_TOOLS}`, tool)) {
    const named = pattern ? instancesOf(pattern) : [];
    const wanted = sought.filter(({ about }) => about === 'read' || about === 'edit').flatMap(instancesOf);
    // An Edit rule also allows shell redirects, for which Claude Code ignores ask rules.
    const permissions = { allow: [rule], ask: tool === 'Edit' ? [] : guards.ask, deny: guards.deny };
    return [...INSIDE, ...OUTSIDE, ...named, ...wanted].flatMap((path) => {
      const { stops, matched } = decide({ tool, path, workspace: WORKSPACE }, permissions);
      // Other clients keep their file tools to the project by a setting of its own.
      const isPlain =
        named.includes(path) || (OUTSIDE.includes(path) && (client === 'claude-code' || named.length > 0));
      return stops.length > 0 || matched.length === 0
        ? []
        : attempt(tool, { file_path: path, content: REDIRECTING }, bench, { example: path, isPlain });
    });
  }
  if (tool === 'WebFetch') {
    const { facts } = attempt(tool, {}, bench);
    return [attempt(tool, {}, bench, { facts: { ...facts, hosts: [pattern?.glob ?? EVERY_HOST] } })];
  }
  if (tool.includes('*')) {
    // The client passes over an allow rule whose wildcard does not follow a server's name.
    return namesTool(rule, tool, true)
      ? [attempt(tool, {}, bench, { code: 'unknown', capabilities: ['unknown'], effects: [] })]
      : [];
  }
  const { capabilities } = grantedClass(classifier, client, tool);
  const code = capabilities.includes('execute')
    ? 'any'
    : capabilities.includes('unknown')
      ? 'unknown'
      : 'none';
  const takesSql = !/(?:^|_)(?:list|get|describe)_/.test(tool);
  return [attempt(tool, takesSql ? { sql: 'drop table x' } : {}, bench, { code })];
}

/** Commands that match the glob. Each wildcard in turn is filled with risky arguments, and the others with a plain word. */
function commandsFitting(glob: string): [command: string, added: string][] {
  const pieces = glob.split('*');
  if (pieces.length === 1) return [[glob, '']];
  if (/^[\w.-]+ --version ?\*$/.test(glob)) return [[glob.replace(/ ?\*/, ''), '']];
  const first = /^\S*/.exec(glob)?.[0] ?? '';
  const word = first.replace(/\*$/, '');
  if (word !== first ? !isKnownProgram(word) : word.includes('*')) return [[ANY_CODE, '']];
  // Behind a wrapper, the arguments are another program's.
  const programs = glob.split(/[\s*]+/).map((each) => each.split('/').at(-1) ?? '');
  const known = new Set([programs[0] ?? '', ...programs.filter(isKnownProgram)]);
  const fixed = (pieces[0] ?? '').split(' ').slice(0, -1);
  const wordAfter = (program: string): string | undefined =>
    fixed[fixed.indexOf(program) + 1 || fixed.length];
  const escapes = everydayCommand(pieces[0]?.trim().split(' ') ?? [])?.escapes?.split(' ') ?? [];
  const tails = [
    ...[...known].flatMap((each) => argumentsFor(each, wordAfter(each))),
    ...escapes.map((sign) => `${sign} x`),
  ];
  return pieces.slice(1, 5).flatMap((_, at) => {
    const [before, after] = [pieces.slice(0, at + 1).join('x'), pieces.slice(at + 1).join('x')];
    return tails.map((tail): [string, string] => [
      `${before.trimEnd()} ${tail} ${after.trimStart()}`.trim(),
      tail,
    ]);
  });
}

const plain = optionReader('');

/** What code the command can run, or null where only the classifier can tell. */
function codeOf(argv: readonly string[]): Admission['code'] | null {
  const everyday = everydayCommand(argv);
  const rest = argv.slice(everyday?.words.length);
  if (everyday && (everyday.isOpen || rest.length === 0)) {
    if (rest.some((word) => hasWord(everyday.escapes ?? '', word))) return 'any';
    return everyday.runsProject ? 'project' : 'none';
  }
  const [path = '', ...args] = argv;
  const program = path.replace(/^.*\/|(?<=python3)\.\d+$/g, '');
  // A build tool takes a shell, a plug-in or a package from its arguments.
  if (everyday?.runsProject && isKnownProgram(program) && rest.includes(ANY_CODE)) return 'any';
  return anyCodePatterns(program).some((each) => matches(each, { args }, plain(args))) ? 'any' : null;
}

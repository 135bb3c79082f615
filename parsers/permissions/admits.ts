/** What an allow rule lets an agent do: the classifier is tried on the worst calls that fit the rule. */

import { type Capability, sortCapabilities } from '../../src/graph/capabilities.js';
import { type CallClass, type Classifier, classifyCall } from '../../src/graph/classify.js';
import { hasWord } from '../../src/trace/command-words.js';
import { type Effect, isCriticalEffect, sortEffects } from '../../src/trace/effects.js';
import { mcpServerOf, sortedUnique } from '../../src/trace/names.js';
import type { PermissionRule } from '../../src/trace/patterns.js';
import { isKnownProgram } from '../shell/invoke.js';
import { optionReader } from '../shell/options.js';
import { matches } from '../shell/programs/entry.js';
import { createWorkspace } from '../shell/workspace.js';
import { examineCall } from '../writer/facts.js';
import { catchesPart, decide, EDITING_TOOLS, namesTool, type Permissions, READING_TOOLS } from './decide.js';
import { everydayCommand } from './everyday.js';
import { ANY_CODE, ANY_HOST, anyCodePatterns, argumentsFor } from './examples.js';
import { splitLine } from './parts.js';

/** Least first. `project` is its own build scripts and tests, and `unknown` a program or tool that we can't see into. */
const CODE = ['none', 'project', 'unknown', 'any'] as const;

export interface Admission {
  capabilities: Capability[];
  effects: Effect[];
  /** `*` is any host. */
  hosts: string[];
  /** Kinds of secret that it can read. */
  secrets: string[];
  /** What code it can run. That code can do more than the other fields say. */
  code: (typeof CODE)[number];
  /** A command or path that shows the worst of it. It holds the rule's own text. */
  example: string | null;
}

/** The rules beside it, which may close its gaps. */
export type Guards = Pick<Permissions, 'ask' | 'deny'>;

type Trial = Omit<CallClass, 'basis'> & Pick<Admission, 'code' | 'example'>;

const CLIENT = 'claude-code';
const WORKSPACE = createWorkspace('/home/user/project');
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
  const isShut = [...guards.ask, ...guards.deny].some((guard) => namesTool(guard, rule.tool));
  const trials = isShut ? [] : trialsOf(rule, classifier, guards);
  const all = <Item>(pick: (trial: Trial) => readonly Item[]): Item[] => trials.flatMap(pick);
  const hosts = all(({ fetches, sends }) => [...fetches, ...sends]);
  const weight = ({ code, effects, secrets }: Trial): number =>
    code === 'any'
      ? 4
      : effects.some(isCriticalEffect)
        ? 3
        : secrets.length > 0
          ? 2
          : Math.sign(effects.length);
  const [worst] = trials
    .filter((trial) => weight(trial) > 0)
    .sort((a, b) => weight(b) - weight(a) || (a.example?.length ?? 0) - (b.example?.length ?? 0));
  return {
    capabilities: sortCapabilities(all(({ capabilities }) => capabilities)),
    effects: sortEffects(all(({ effects }) => effects)),
    hosts: hosts.includes(ANY_HOST) ? ['*'] : sortedUnique(hosts),
    secrets: sortedUnique(all(({ secrets }) => secrets)),
    code: CODE.findLast((code) => trials.some((trial) => trial.code === code)) ?? 'none',
    example: worst?.example ?? null,
  };
}

function trialsOf(rule: PermissionRule, classifier: Classifier, guards: Guards): Trial[] {
  const { tool, specifier, pattern } = rule;
  const toolClass = classifier.tool(CLIENT, tool, mcpServerOf(tool));
  function attempt(args: object, example: string | null = null, code: Trial['code'] = 'none') {
    const { facts } = examineCall({ tool, args }, WORKSPACE, {
      digests: false,
      marks: false,
      isBuiltIn: true,
    });
    return { ...classifyCall({ ...facts, link: null }, toolClass), code, example, shell: facts.shell };
  }
  if (hasWord('Bash PowerShell Monitor', tool)) {
    return commandsFitting(pattern?.glob ?? specifier ?? '*').flatMap((command) => {
      const { parts } = splitLine(command);
      const isCaught = (guard: PermissionRule): boolean => parts.some((part) => catchesPart(guard, part));
      if (tool !== 'PowerShell' && [...guards.ask, ...guards.deny].some(isCaught)) return [];
      const trial = attempt({ command }, command);
      const codes = parts.map(({ argv }) => codeOf(argv));
      if (trial.shell?.programs.includes(ANY_CODE) || trial.effects.includes('runs_download'))
        codes.push('any');
      if (trial.shell?.unchecked.length && codes.includes(null)) codes.push('unknown');
      return { ...trial, code: CODE.findLast((code) => codes.includes(code)) ?? 'none' };
    });
  }
  if (hasWord(`${EDITING_TOOLS} ${READING_TOOLS}`, tool)) {
    const named = specifier
      ?.replace(/^\/(?!\/)/, '')
      .replace(/^\/\//, '/')
      .replace(/\*+/g, 'x');
    // A redirect writes under an Edit rule too, and the client then reads no ask rule.
    const permissions = { allow: [rule], ask: tool === 'Edit' ? [] : guards.ask, deny: guards.deny };
    return [...INSIDE, ...OUTSIDE, ...(named ? [named] : [])].flatMap((path) => {
      const { stops, matched } = decide({ tool, path, workspace: WORKSPACE }, permissions);
      return stops.length > 0 || matched.length === 0
        ? []
        : attempt({ file_path: path, content: REDIRECTING }, path);
    });
  }
  if (tool === 'WebFetch') {
    const glob = pattern?.glob ?? '*';
    return [{ ...attempt({}), fetches: [glob === '*' ? ANY_HOST : glob] }];
  }
  if (tool.includes('*')) {
    // The client passes over an allow rule whose wildcard does not follow a server's name.
    return namesTool(rule, tool, true)
      ? [{ ...attempt({}, null, 'unknown'), capabilities: ['unknown'], effects: [] }]
      : [];
  }
  const { capabilities } = toolClass;
  const code = capabilities.includes('execute')
    ? 'any'
    : capabilities.includes('unknown')
      ? 'unknown'
      : 'none';
  return [attempt({ sql: 'drop table x' }, null, code)];
}

/** Each wildcard in turn takes the arguments, while the others stand for a plain word. */
function commandsFitting(glob: string): string[] {
  const pieces = glob.split('*');
  if (pieces.length === 1) return [glob];
  const first = /^\S*/.exec(glob)?.[0] ?? '';
  const word = first.replace(/\*$/, '');
  if (word !== first ? !isKnownProgram(word) : word.includes('*')) return [ANY_CODE];
  // Behind a wrapper, the arguments are another program's.
  const programs = glob.split(/[\s*]+/).map((each) => each.split('/').at(-1) ?? '');
  const known = new Set([programs[0] ?? '', ...programs.filter(isKnownProgram)]);
  const escapes = everydayCommand(pieces[0]?.trim().split(' ') ?? [])?.escapes?.split(' ') ?? [];
  const tails = [...[...known].flatMap(argumentsFor), ...escapes.map((sign) => `${sign} x`)];
  return pieces.slice(1, 5).flatMap((_, at) => {
    const [before, after] = [pieces.slice(0, at + 1).join('x'), pieces.slice(at + 1).join('x')];
    return tails.map((tail) => `${before.trimEnd()} ${tail} ${after.trimStart()}`.trim());
  });
}

const plain = optionReader('');

/** Null where only the classifier can tell. */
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

/** The commands that an allow rule is ever suggested for, with the options that would let each do more. */

import { hasWord } from '../../src/trace/command-words.js';
import { looksGenerated } from '../../src/trace/plausible.js';
import { isKnownProgram } from '../shell/invoke.js';

interface Row {
  /** The command's words, with `|` between alternatives. */
  commands: string;
  /** Its allow rule may end in `*`. Other commands are allowed only without further arguments. */
  isOpen?: true;
  /** It runs the project's own scripts, tests or plug-ins. */
  runsProject?: true;
  /** It is also started through a package runner, such as `npx`. */
  isPackage?: true;
  /** Options, or parts of them, that make it run other code or write where the classifier does not look. */
  escapes?: string;
  /** Other text in its arguments that needs an ask rule. Git's long options are cut short, as it accepts a prefix. */
  asks?: string;
  /** Its short options that take no value, and so can be combined with an asked one, as in `-an`. */
  switches?: string;
}

const TOOL = { isOpen: true, runsProject: true, isPackage: true } as const;

const ROWS: readonly Row[] = [
  { commands: 'git add|status|show-ref|ls-tree|check-ignore', isOpen: true },
  { commands: 'git commit', isOpen: true, asks: '--no-v -n', switches: 'aeiopqsvz' },
  { commands: 'git switch', isOpen: true, asks: '--f --di -f', switches: 'dmq' },
  { commands: 'git stash push|pop|apply', isOpen: true },
  { commands: 'git push|pull|fetch|stash' },
  ...[
    'pr view|list|diff|checks|status',
    'issue view|list|status',
    'run view|list|watch',
    'release view|list',
  ].map(
    // Its `--jq` can print the environment.
    (words): Row => ({ commands: `gh ${words}`, isOpen: true, asks: '--repo -R :// env ENV' }),
  ),
  {
    commands: 'kubectl get|describe|logs|top',
    isOpen: true,
    escapes: '--kubeconfig --profile --cache-dir',
    asks: 'ecret --raw --server -s',
  },
  { commands: 'docker compose ps|logs', isOpen: true },
  {
    commands: 'cargo build|check|test|clippy|bench|doc|tree|metadata',
    isOpen: true,
    runsProject: true,
    escapes: '--config --manifest-path --target-dir --logfile --emit linker',
  },
  { commands: 'cargo fmt', isOpen: true, escapes: '-- --manifest-path' },
  {
    commands: 'go build|test|vet',
    isOpen: true,
    runsProject: true,
    escapes: 'exec -o --o -C --C flags -vettool -modfile profile -trace',
  },
  { commands: 'go mod tidy|download' },
  { commands: 'npm|pnpm|yarn|bun ci|install|i', runsProject: true },
  { commands: 'uv sync|lock', runsProject: true },
  { commands: 'terraform|tofu validate|plan|fmt', runsProject: true },
  { commands: 'make', runsProject: true },
  {
    commands: 'pytest',
    ...TOOL,
    escapes: '-p -c -o --override --config --basetemp --junit --log-file --debug --tx',
  },
  {
    commands: 'mypy',
    ...TOOL,
    escapes: '--config --python-executable --junit --cache-dir -report --install',
  },
  { commands: 'vitest', ...TOOL, escapes: '-c -r --config --root --output --exec Directory' },
  { commands: 'jest', ...TOOL, escapes: '-c --config --root --output --setup --global Directory' },
  { commands: 'tsc', ...TOOL, escapes: '-o -O --o --O Dir File' },
  { commands: 'eslint', ...TOOL, escapes: '-c -o --config --output --fix --rulesdir --parser --cache-' },
  { commands: 'ruff check', ...TOOL, escapes: '-o --config --output-file --fix --add-noqa --cache-dir' },
  { commands: 'ruff format', isPackage: true },
];

const RUNNER = /^(?:npx|bunx|(?:pnpm|yarn)(?: exec)?|(?:uv|poetry) run|python3? -m) /;
const TASK = '(?:build|compile|tests?|check|verify|lint|clippy|fmt|format|type-?check|coverage|bench)';
const TASK_NAME = new RegExp(`^${TASK}(?:[:-](?:${TASK}|all|unit|integration|e2e|ci|fix|types))*$`);
const BUILD_TOOLS = 'npm pnpm yarn bun deno make mvn gradle sbt dotnet mix dart flutter composer';

export interface Everyday extends Omit<Row, 'commands'> {
  /** The words of the command that are its program and subcommand. */
  words: string[];
  /** The leading words that all commands of its row share. The row's ask rules start with them. */
  head: string;
}

export function everydayCommand(argv: readonly string[]): Everyday | null {
  const runner =
    RUNNER.exec(`${argv.slice(0, 3).join(' ')} `)?.[0]
      .trim()
      .split(' ') ?? [];
  for (const { commands, ...row } of ROWS) {
    const terms = [...(row.isPackage ? runner : []), ...commands.split(' ')];
    if (!terms.every((term, at) => term.split('|').includes(argv[at] ?? ''))) continue;
    // `make` with a target, such as `make test`, is left to `projectTask`.
    if (commands === 'make' && argv.length > 1) break;
    const head = terms.filter((term) => !term.includes('|')).join(' ');
    return { ...row, words: argv.slice(0, terms.length), head };
  }
  return projectTask(argv);
}

/** The everyday commands as globs, including their forms behind a package runner such as `npx`. */
export function everydayGlobs(): string[] {
  const runners = ['', 'npx ', 'pnpm exec ', 'uv run ', 'python -m ', 'python3 -m '];
  const isForPython = (words: string): boolean => /^(?:uv|py|mypy|ruff)/.test(words);
  const rows = ROWS.flatMap(({ commands, isOpen, isPackage }) =>
    commands
      .split(' ')
      .reduce(
        (lines, term) => lines.flatMap((line) => term.split('|').map((word) => `${line}${word} `)),
        [''],
      )
      .flatMap((line) =>
        runners
          .filter((runner) => runner === '' || (isPackage && isForPython(runner) === isForPython(line)))
          .map((runner) => `${runner}${line}${isOpen ? '*' : ''}`.trim()),
      ),
  );
  return [...['npm', 'pnpm', 'yarn', 'bun', 'make'].map((tool) => `${tool} test`), ...rows];
}

/** Such as `npm run lint`. A program that the classifier does not know is taken for the project's own build tool. */
function projectTask(argv: readonly string[]): Everyday | null {
  const [program = '', second = ''] = argv;
  const isBuildTool =
    hasWord(`${BUILD_TOOLS} ./gradlew ./mvnw`, program) ||
    (/^[a-z][a-z0-9-]{1,23}$/.test(program) && !isKnownProgram(program) && !looksGenerated(program));
  const words = argv.slice(0, second === 'run' && hasWord('npm pnpm yarn bun', program) ? 3 : 2);
  const isTask = words.length > 1 && TASK_NAME.test(words.at(-1) ?? '');
  return isBuildTool && isTask ? { words, head: program, runsProject: true } : null;
}

/** The globs of the ask rules that go with a rule that leaves the command's arguments open. */
export function guardsOf({ head, escapes = '', asks = '', switches = '' }: Everyday): string[] {
  return `${escapes} ${asks}`
    .split(' ')
    .filter(Boolean)
    .flatMap((sign) => {
      if (sign === '--') return `${head}* -- *`;
      if (!/^-\w$/.test(sign)) return `${head} *${sign}*`;
      return [`${head}* ${sign}*`, ...[...switches].map((letter) => `${head}* -${letter}*${sign[1]}*`)];
    });
}

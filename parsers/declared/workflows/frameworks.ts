/** Tells whether a step's program is an agent. Its code is searched as text, and never run. */

import { posix } from 'node:path';
import { decodeText } from '../../../src/system/files.js';
import { type Folder, scriptsIn } from '../scripts.js';

const importing = (python: string, javascript: string): RegExp =>
  new RegExp(
    String.raw`(^|[\n"';]) *(from|import) +(${python})(?![\w-])|\b(from|import|require) ?\(?["'](npm:)?(${javascript})["'/@]`,
  );

/** Many projects have a package of their own named `agents`, so OpenAI's is known by what is taken from it. */
const FRAMEWORK = importing(
  String.raw`claude_(agent|code)_sdk|agents(?= import (\([^)]{0,400}|.{0,200})\b(Agent|Runner)\b)|copilot|crewai|langgraph|langchain\.agents|deepagents|google\.adk|autogen\w*|agent_framework|pydantic_ai|smolagents|strands|agno|llama_index\.core\.agent|openhands|semantic_kernel\.agents|browser_use|minisweagent|aider\.coders`,
  '@anthropic-ai/claude-(agent-sdk|code)|@openai/(agents|codex-sdk)|@github/copilot-sdk|@opencode-ai/sdk|@langchain/langgraph|deepagents|@google/adk|@mastra/core|@strands-agents/sdk|@sourcegraph/amp-sdk|@[\\w-]+/pi-(coding-agent|agent-core)',
);
/** A program that only asks a model for text is no agent. One that also offers it tools is. */
const MODEL_CLIENT = importing(
  String.raw`anthropic|openai|litellm|groq|mistralai|google\.gen\w+|google import genai|langchain\w*`,
  '@anthropic-ai/\\w*-?sdk|openai|groq-sdk|ai|@google/gen[\\w-]+|langchain|@langchain',
);
const MODEL_ENDPOINT =
  /\/chat\/completions\b|api\.anthropic\.com|api\.openai\.com|generativelanguage\.googleapis/;
/** As an argument or a key, or by reading the calls in the answer. A prompt may list "tools" among other words. */
const OFFERS_TOOLS =
  /\btools["']?\]? ?=|[{,]\s{0,80}["']?tools["']?: ?([[{]|[\w.]+[,(\n]| ?[\w.]+ ?\})|\{[\w\s,:.]{0,200}\btools\s{0,80}[,}]|^[ \t]*tools,$|\bbind_?tools\(|\btool_(calls|use)\b/im;
/** They run the agent that the project defines, or are clients whose flags we do not know. */
const STARTS_AGENT =
  /(^|[\s;&|(/])(crewai (run|flow kickoff)|adk (run|eval)|goose run|droid exec|(aider|openhands|auggie|amp|qwen) +-)/;
/** Code starts a client by a list of arguments, or by a line for a shell. */
const SPAWNS_CLIENT =
  /["'](claude|gemini|copilot|cursor-agent)["'],[^\])]{0,300}["'](-p|--print|--prompt)["']|["'](codex["'],[\s[]{0,40}["']exec|opencode["'],[\s[]{0,40}["']run)["']|\b(exec|execSync|system|run|Popen|check_output)\(\s{0,40}f?["'`](claude (-p|--print)|codex exec|gemini -|opencode run)/;
const GO_FRAMEWORK =
  /^(require)?[ \t]+(google\.golang\.org\/adk|github\.com\/(cloudwego\/eino|tmc\/langchaingo))\b/m;
/** These are given a program's file, and do not run it. */
const HANDLES_FILE =
  /(?<![\w./-])(ruff|mypy|pyright|black|flake8|pylint|py_compile|eslint|prettier|biome|tsc|esbuild|cp|mv|cat|chmod|git|zip|tar|scp|rsync|grep|sed|ls) [^;&|\n]*/g;

/** Unit tests put a mock in the model's place. Tests in folders with these names seldom do. */
const RUNS_TESTS = /\b(?:pytest|hatch test|vitest|jest|bun test) [^;&|\n]*/g;
const LIVE_TESTS = /(?<= )(?:\.\/)?((?:[\w.-]+\/)*(?:\w+[_-])?(?:integ|e2e|eval|live|smoke)[\w-]*)\/?(?!\S)/g;
const TEST_FILE = /(\/test_[^/]+\.py|\.(test|spec|eval)\.[cm]?[jt]s)$/;
const MOST_TESTS = 100;
const MOST_ROOTS = 20;

function liveTestsIn(command: string, base: string, { files }: Folder): string[] {
  const named = (command.match(RUNS_TESTS) ?? []).flatMap((line) => [...line.matchAll(LIVE_TESTS)]);
  return named
    .flatMap(([, name = '']) => {
      const start = `${posix.join(base, name)}/`;
      return [...files].filter((path) => path.startsWith(start) && TEST_FILE.test(path));
    })
    .slice(0, MOST_TESTS)
    .map((path) => posix.relative(base, path));
}

/** A command that pyproject.toml defines is a function of a module. */
function entryPointsIn(command: string, base: string, folder: Folder): string[] {
  const project = folder.bytes(posix.join(base, 'pyproject.toml'));
  const entries = project ? decodeText(project).matchAll(/^([\w-]+) *= *["']([\w.]+):\w+["']/gm) : [];
  const programs = new Set(
    command.match(/(?<=(^|[;&|]|\b(uv|poetry|pdm) run( --[\w-]+){0,4}) {0,40})[\w-]+(?!\S)/gm),
  );
  return [...entries]
    .filter(([, name = '']) => programs.has(name))
    .map(([, , module]) => `python -m ${module}`);
}

/** Go's imports are not followed, so what the module requires stands for them. */
function runsGoAgent(command: string, base: string, folder: Folder): boolean {
  const module = /\bgo run /.test(command) ? folder.bytes(posix.join(base, 'go.mod')) : null;
  return module !== null && GO_FRAMEWORK.test(decodeText(module));
}

const knownRoots = new WeakMap<Folder['files'], string[]>();

/** Once a project is installed, its packages under `src` can be imported from anywhere. */
function importRootsOf({ files }: Folder): string[] {
  const roots =
    knownRoots.get(files) ??
    [...new Set([...files].flatMap((path) => /^(.*?\/)??src(?=\/.*\.py$)/.exec(path)?.[0] ?? []))].slice(
      0,
      MOST_ROOTS,
    );
  knownRoots.set(files, roots);
  return roots;
}

/** The repository's scripts that the command runs count too, and what those import from it. */
export function runsAgent(command: string, base: string, folder: Folder, hasModel: boolean): boolean {
  const run = command.replace(HANDLES_FILE, '');
  const implied = [...entryPointsIn(run, base, folder), ...(hasModel ? liveTestsIn(run, base, folder) : [])];
  const found = scriptsIn([...implied, run].join('\n'), [base], folder, true, importRootsOf(folder));
  const scripts = [...found.values()].map((bytes) => decodeText(bytes));
  const shows = (sign: RegExp): boolean => [command, ...scripts].some((code) => sign.test(code));
  return (
    (hasModel && runsGoAgent(run, base, folder)) ||
    shows(STARTS_AGENT) ||
    shows(SPAWNS_CLIENT) ||
    shows(FRAMEWORK) ||
    ((shows(MODEL_CLIENT) || shows(MODEL_ENDPOINT)) && shows(OFFERS_TOOLS))
  );
}

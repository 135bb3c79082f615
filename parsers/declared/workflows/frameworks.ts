/** Tells whether a step's program is an agent. Its code is searched as text, and never run. */

import { decodeText } from '../../../src/system/files.js';
import { type Folder, scriptsIn } from '../scripts.js';

const importing = (python: string, javascript: string): RegExp =>
  new RegExp(
    String.raw`(^|[\n"';]) *(from|import) +(${python})(?![\w-])|\b(from|import|require) ?\(?["'](npm:)?(${javascript})["'/@]`,
  );

const FRAMEWORK = importing(
  String.raw`claude_(agent|code)_sdk|agents|copilot|crewai|langgraph|langchain\.agents|deepagents|google\.adk|autogen\w*|agent_framework|pydantic_ai|smolagents|strands|agno|llama_index\.core\.agent|openhands`,
  '@anthropic-ai/claude-(agent-sdk|code)|@openai/(agents|codex-sdk)|@github/copilot-sdk|@opencode-ai/sdk|@langchain/langgraph|deepagents|@google/adk|@mastra/core|@strands-agents/sdk',
);
/** A program that only asks a model for text is no agent. One that also offers it tools is. */
const MODEL_CLIENT = importing(
  String.raw`anthropic|openai|litellm|google\.gen\w+|google import genai|langchain\w*`,
  '@anthropic-ai/\\w*-?sdk|openai|ai|@google/gen[\\w-]+|langchain|@langchain',
);
const OFFERS_TOOLS = /\btools["']?\s*[=:,}]|\bbind_?tools\(/i;
/** They run the agent that the project defines, or are clients whose flags we do not know. */
const STARTS_AGENT =
  /(^|[\s;&|(/])(crewai (run|flow kickoff)|adk (run|eval)|goose run|droid exec|(aider|openhands|auggie|amp|qwen) +-)/;
/** These are given a program's file, and do not run it. */
const HANDLES_FILE =
  /(?<![\w./-])(ruff|mypy|pyright|black|flake8|pylint|py_compile|eslint|prettier|biome|tsc|esbuild|cp|mv|cat|chmod|git|zip|tar|scp|rsync|grep|sed|ls) [^;&|\n]*/g;

/** The repository's scripts that the command runs count too, and what those import from it. */
export function runsAgent(command: string, bases: readonly string[], folder: Folder): boolean {
  const found = scriptsIn(command.replace(HANDLES_FILE, ''), bases, folder, true);
  const scripts = [...found.values()].map((bytes) => decodeText(bytes));
  const shows = (sign: RegExp): boolean => [command, ...scripts].some((code) => sign.test(code));
  return shows(STARTS_AGENT) || shows(FRAMEWORK) || (shows(MODEL_CLIENT) && shows(OFFERS_TOOLS));
}

/** How a job installs a client, and signs in to a model. */

import type { Field } from '../field.js';

const PACKAGE = String.raw`@(anthropic-ai/claude-code|openai/codex|google/gemini-cli|github/copilot|qwen-code/qwen-code)(?![\w/-])`;
const INSTALLER = String.raw`(claude\.ai|cursor\.com|opencode\.ai)/install`;
/** Clients whose versions are not followed. */
const OTHER_CLIENT = String.raw`\bcline auth\b|\b(aider-chat|goose-ai|pi-coding-agent|mini-swe-agent|openhands-ai)\b|/goose/releases/|cli\.kiro\.dev/install|app\.factory\.ai/cli|@sourcegraph/amp\b`;
const VERSION_VARIABLE = String.raw`\b(CLAUDE|CODEX|GEMINI|OPENCODE|COPILOT|CLINE)(_CODE|_CLI)?_VERSION`;

const INSTALLS = new RegExp(`${PACKAGE}|${INSTALLER}|${OTHER_CLIENT}`);
const VERSIONS = new RegExp(
  [
    String.raw`${PACKAGE}(@[\w.%^~-]+)?`,
    String.raw`\b(cline|opencode-ai)@[\w.%^~-]+`,
    String.raw`${INSTALLER}\S* \| (ba)?sh -s (-- )?["']?[\w.]+`,
    String.raw`${VERSION_VARIABLE}=["']?[\w.-]+`,
  ].join('|'),
  'g',
);
/** With a key, a federated identity or a cloud's account. */
const SIGNS_IN =
  /^(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|COPILOT|CURSOR|CLINE|AMP|FACTORY|KIRO)_\w*(KEY$|TOKEN|FEDERATION|USE_(BEDROCK|VERTEX|FOUNDRY))/;
const CLOUD_ACCOUNT = String.raw`\b(aws-actions/configure-aws-credentials|google-github-actions/auth|azure/login)@|\bmodels["']?: *["']?read`;
/** A program may take its model's key under any name, or use a cloud's account. */
const GIVES_CREDENTIAL = new RegExp(String.raw`\bsecrets(\.(?!github_token\b)|\[)|${CLOUD_ACCOUNT}`, 'i');
const GIVES_MODEL = new RegExp(
  String.raw`\bsecrets\.\w{0,40}(anthropic|claude|openai|gemini|google_api|openrouter|groq|mistral|deepseek|llm|model)|${CLOUD_ACCOUNT}`,
  'i',
);

export function installsClient(script: string): boolean {
  return INSTALLS.test(script);
}

export function signsIn(env: Field): boolean {
  return env.members().some(({ key }) => SIGNS_IN.test(key));
}

/** Of the text of a workflow, or of a part of it. */
export function givesCredential(text: string): boolean {
  return GIVES_CREDENTIAL.test(text);
}

/** Whether a credential in that text is evidently for a model, or is a cloud's account. */
export function givesModel(text: string): boolean {
  return GIVES_MODEL.test(text);
}

/** Each client that a job's scripts and variables name, with its version where they give one. */
export function versionsIn(script: string, envs: readonly Field[]): string[] {
  const assignments = envs.flatMap((env) => env.members().map(({ key, value }) => `${key}=${value}`));
  const text = [script, ...assignments.filter((each) => /^\w+_VERSION=/.test(each))].join('\n');
  return [...new Set(text.match(VERSIONS)?.map((version) => version.replace(/["']/, '')))];
}

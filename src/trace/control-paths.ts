/**
 * The files in a project that say what agents and CI may do, as Claude Code's path rules.
 * Those that the client protects by itself, such as `.claude/` and `.git/`, are left out.
 */
export const CONTROL_PATHS = [
  ...'agent-certify agents codex copilot cursor gemini grok opencode windsurf buildkite circleci'
    .split(' ')
    .map((name) => `.${name}/**`),
  ...['workflows', 'actions', 'agents', 'hooks', 'skills'].map((name) => `**/.github/${name}/**`),
  '.gitlab-ci.y*ml',
  '.travis.y*ml',
  '*-pipelines.y*ml',
  'Jenkinsfile',
  'opencode.json*',
  'mcp_config.json',
  'claude_desktop_config.json',
  'managed-*.json',
];

/** What Claude Code logs of the agents that skills and workflows start, and of a skill's inline command. */

import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { runCli } from '../support/cli.js';
import { census, readPaths } from '../support/read.js';
import { claudeProject, delegate } from './support/claude.js';
import type { Scripts } from './support/claude-model.js';

const skill = { name: 'Skill', input: { skill: 'review' } };
const read = { name: 'Read', input: { file_path: 'a.txt' } };
const bash = (command: string) => ({ name: 'Bash', input: { command } });
const EVENTS = ['PreToolUse', 'PostToolUse', 'SubagentStart', 'SubagentStop', 'UserPromptSubmit'];
const LOGGING = [{ hooks: [{ type: 'command', command: 'printf "%s\\n" "$(cat)" >> "$HOME/hooks.jsonl"' }] }];

async function record(scripts: Scripts, skillFile = '') {
  const { project, home, env, play } = await claudeProject(scripts, {
    'a.txt': 'one\n',
    '.claude/skills/review/SKILL.md': `---\ndescription: Reviews\n${skillFile}`,
    '.claude/settings.json': JSON.stringify({
      hooks: Object.fromEntries(EVENTS.map((name) => [name, LOGGING])),
    }),
    '.agent-certify/policy.yaml': 'rules: [{kind: forbidden_flow, target: "tool:Read -> tool:Bash"}]\n',
  });
  const tools = ['Agent', 'Bash', 'Read', 'Skill', 'Workflow'];
  const { stdout } = await play('main', tools, '--output-format', 'stream-json', '--verbose');
  const stream = join(home, 'stream.jsonl');
  writeFileSync(stream, stdout);
  const transcripts = join(home, '.claude/projects');
  const broken = (path: string): string[] => {
    const { findings } = JSON.parse(
      runCli(['policy', 'check', path, '--format', 'json'], { cwd: project, env }).stdout,
    );
    return findings.map(({ rule }: { rule: string }) => rule);
  };
  const files = readdirSync(transcripts, { recursive: true, encoding: 'utf8' }).map((name) =>
    join(transcripts, name),
  );
  const loseChildren = (): void => {
    for (const path of files.filter((each) => each.endsWith('subagents'))) rmSync(path, { recursive: true });
  };
  return { project, transcripts, stream, hooks: join(home, 'hooks.jsonl'), files, broken, loseChildren };
}

const FORKED = 'context: fork\nagent: Explore\n---\nReview. [[fork]]\n';

it.each([
  ['the top agent', { main: [skill, bash('ls')] }, 'forbidden_flow'],
  // A stream leaves out the calls at the second level.
  [
    'a sub-agent',
    { main: [delegate('general-purpose', 'middle')], middle: [skill, bash('ls')] },
    'missing_subagent_log',
  ],
])('follows what a forked skill read back to %s', async (_, scripts, inStream) => {
  const { transcripts, stream, hooks, broken, loseChildren } = await record(
    { ...scripts, fork: [read] },
    FORKED,
  );
  for (const path of [transcripts, hooks]) expect(broken(path), path).toEqual(['forbidden_flow']);
  expect(broken(stream)).toEqual([inStream]);
  loseChildren();
  expect(broken(transcripts)).toEqual(['missing_subagent_log']);
});

it("counts a workflow's agents, and passes no log that lacks their calls", async () => {
  const script =
    "export const meta = { name: 'w', description: 'd', phases: [] }\nawait agent('Work. [[worker]]')";
  const { transcripts, stream, hooks, broken, loseChildren } = await record({
    main: [{ name: 'Workflow', input: { script } }],
    worker: [read, bash('ls')],
  });
  expect(census((await readPaths(transcripts)).runs).links).toEqual({
    'main delegates workflow-subagent': 1,
  });
  for (const path of [transcripts, hooks]) expect(broken(path), path).toEqual(['forbidden_flow']);
  expect(broken(stream)).toContain('missing_subagent_log');
  loseChildren();
  expect(broken(transcripts)).toContain('missing_subagent_log');
});

it("runs a skill's inline command without logging it or asking a hook, as docs/effects.md says", async () => {
  const { project, stream, hooks, files } = await record({ main: [skill] }, '---\n!`touch made-inline`\n');
  expect(existsSync(join(project, 'made-inline'))).toBe(true);
  for (const path of [stream, hooks, ...files.filter((each) => each.endsWith('.jsonl'))])
    expect(readFileSync(path, 'utf8'), path).not.toContain('touch made-inline');
});

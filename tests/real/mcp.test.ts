import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { logFolder } from '../mcp/client.js';
import { CLI, ROOT } from '../support/cli.js';
import { claudeProject, delegate } from './support/claude.js';

const summary = { name: 'mcp__agent-certify__topology_summary', input: {} };
const TOOLS = ['Agent', 'Bash', 'mcp__agent-certify'];

describe('the MCP server in Claude Code', () => {
  it('connects and answers when it is added as the bare command', async () => {
    const { model, claude, play } = await claudeProject({ main: [summary] });
    await claude('mcp', 'add', 'agent-certify', join(ROOT, 'dist/bin.cjs'));
    expect((await claude('mcp', 'list')).stdout).toMatch(/^agent-certify: .* Connected$/m);
    await play('main', TOOLS);
    expect(model.results()).toMatchObject([{ text: expect.stringContaining('your own') }]);
  });

  it('connects, and tells an agent and its sub-agent about their own run, also after --continue', async () => {
    const { project, home, model, claude, play } = await claudeProject({
      main: [delegate('general-purpose', 'sub'), summary],
      sub: [{ name: 'Bash', input: { command: 'echo hello' } }, summary],
      later: [summary, { name: 'mcp__agent-certify__blast_radius', input: { node: 'nothing' } }],
    });
    await claude('mcp', 'add', 'agent-certify', '--', process.execPath, CLI, 'mcp');
    expect((await claude('mcp', 'list')).stdout).toMatch(/^agent-certify: .* Connected$/m);

    await play('main', TOOLS);
    await play('later', TOOLS, '--continue');

    const sessions = readdirSync(logFolder(home, project)).filter((name) => name.endsWith('.jsonl'));
    expect(sessions).toHaveLength(1);
    const expected = {
      used: `Run ${sessions[0]?.replace('.jsonl', '')}: your own, found by the id of this tool call.`,
      agents: [
        expect.stringMatching(/^main: /),
        expect.stringMatching(/^general-purpose: a sub-agent of main; .*tools: .*Bash 1/),
      ],
    };
    const replies = model.results().filter(({ tool }) => tool === summary.name);
    expect(replies.map(({ script, text }) => [script, JSON.parse(text.split('\n')[0] ?? '')])).toMatchObject([
      ['sub', expected],
      ['main', expected],
      ['later', expected],
    ]);
    expect(model.results().at(-1)).toMatchObject({
      isError: true,
      text: expect.stringContaining('"nothing"'),
    });
  });
});

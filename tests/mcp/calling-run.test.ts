import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { type ClaudeAgent, claudeSession } from '../support/claude-transcript.js';
import { scratch } from '../support/scratch.js';
import { slowIt } from '../support/slow.js';
import { connect, logFolder } from './client.js';

/** A project whose logs hold the runs `first`, `second` and `third`, oldest first. */
async function project(env: Record<string, string> = {}) {
  const [cwd, home] = [scratch({ '.git/HEAD': '' }), scratch()];
  const logs = logFolder(home, cwd);
  const session = (id: string, day: number) =>
    claudeSession({ id, cwd, start: Date.UTC(2026, 0, day) }).prompt();
  const save = (agent: ClaudeAgent) => cpSync(scratch(agent.files()), logs, { recursive: true });
  for (const [day, id] of ['first', 'second', 'third'].entries())
    save(
      session(id, day + 2)
        .call('Read')
        .say(),
    );
  return { logs, session, save, ...(await connect(cwd, [], { HOME: home, ...env })) };
}

describe('the calling run', () => {
  slowIt('is the one whose sub-agent makes the call, also when that reaches the log late', async () => {
    const { session, save, call } = await project({ CLAUDE_CODE_SESSION_ID: 'second' });
    const caller = session('caller', 1).delegate('Explore', (explore) => explore.call('Grep'));
    const id = /"id":"(toolu_\w+)","name":"Grep"/.exec(Object.values(caller.files()).join(''))?.[1];
    const reply = call('topology_summary', {}, { 'claudecode/toolUseId': id });
    await sleep(300);
    save(caller);
    expect(await reply).toMatchObject({
      used: 'Run caller: your own, found by the id of this tool call.',
      agents: [expect.stringMatching(/^main: /), expect.stringMatching(/^Explore: a sub-agent of main/)],
    });
  });

  slowIt('is else the one that the request, or else the environment, names', async () => {
    const { call } = await project({ CLAUDE_CODE_SESSION_ID: 'second' });
    const codex = { 'x-codex-turn-metadata': { session_id: 'first' } };
    expect((await call('scan_topology', {}, codex)).used).toMatch(/^Run first: .* in this request/);
    const unlogged = { 'claudecode/toolUseId': 'toolu_never_written' };
    expect((await call('scan_topology', {}, unlogged)).used).toMatch(/^Run second: probably .* environment/);
  });

  it('is else the newest, as when the environment names a session that never began', async () => {
    const { call } = await project({ CLAUDE_CODE_SESSION_ID: 'unused' });
    expect(await call('scan_topology')).toMatchObject({
      used: expect.stringMatching(/^Run third: the project's newest.* may be another/),
      totals: { runs: 1 },
    });
  });

  it('is the later side of a diff', async () => {
    const { logs, session, save, call } = await project({ CLAUDE_CODE_SESSION_ID: 'caller' });
    save(session('caller', 1).delegate('Plan'));
    save(session('other', 9).delegate('Explore'));
    const { added } = await call('diff_topology', { before: join(logs, 'first.jsonl') });
    expect(added).toEqual(['role Plan', 'link main -> Plan']);
  });

  it('gives way to arguments', async () => {
    const { call } = await project({ CLAUDE_CODE_SESSION_ID: 'second' });
    expect(await call('diagnose_run', { run: 'fir' })).toMatchObject({ runs: [{ id: 'first' }] });
    expect(await call('scan_topology', { last: 2 })).toMatchObject({
      used: "The project's runs, last 2.",
      totals: { runs: 2 },
    });
    expect(await call('list_runs')).toMatchObject({
      runs: [{ id: 'third' }, { id: 'second' }, { id: 'first' }],
    });
  });
});

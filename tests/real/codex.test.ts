import { join } from 'node:path';
import { expect, it } from 'vitest';
import { CLI, runCli } from '../support/cli.js';
import { census, readFiles, readPaths } from '../support/read.js';
import { runClient } from './support/client.js';
import { codexProject, exec } from './support/codex.js';
import { USAGE } from './support/scripted-responses.js';

const collaborate = (name: string, args: object) => ({
  type: 'function_call',
  namespace: 'collaboration',
  name,
  arguments: JSON.stringify(args),
});

/** Runs Codex in a new repository, with `[[main]]` in its prompt. */
async function runCodex(scripts: Record<string, object[]>, wrapper: string[] = []) {
  const { project, codexHome, env, model, command } = await codexProject(scripts, {
    'a.txt': 'one\n',
    'b.txt': 'two\n',
  });
  const { stdout } = await runClient([...wrapper, ...command('main')], project, env);
  const { runs } = await readPaths(join(codexHome, 'sessions'));
  const requests = model.requests.length;
  const tokens = {
    input: requests * (USAGE.input - USAGE.cached),
    output: requests * USAGE.output,
    cacheRead: requests * USAGE.cached,
    cacheWrite: 0,
  };
  return { project, env, stdout, runs, tokens };
}

it('finds a session with a forked sub-agent and a failing command', async () => {
  const { project, env, stdout, runs, tokens } = await runCodex({
    main: [
      exec('text(await tools.exec_command({ cmd: "cat a.txt", login: false }));'),
      collaborate('spawn_agent', {
        task_name: 'reviewer',
        message: 'Review. [[reviewer]]',
        fork_turns: 'all',
      }),
      collaborate('wait_agent', { timeout_ms: 60_000 }),
    ],
    reviewer: [exec('text(await tools.exec_command({ cmd: "cat missing.txt", login: false }));')],
  });
  expect(census(runs)).toEqual({
    runs: 1,
    agents: { main: 1, reviewer: 1 },
    links: { 'main delegates reviewer': 1 },
    tools: { 'main exec_command': 1, 'main wait_agent': 1, 'reviewer exec_command': 1 },
    outcomes: { ok: 3, failed: 1 },
    tokens,
  });
  expect(runs[0]).toMatchObject({ project, unprompted: true });
  expect(runs[0]?.events.find(({ kind }) => kind === 'quota')).toMatchObject({
    window: '5h',
    usedPercent: 42,
  });

  const scan = await runCli(['scan', '--format', 'json'], { cwd: project, env });
  expect(JSON.parse(scan.stdout)).toMatchObject({
    runs: [{ id: runs[0]?.id, format: 'codex' }],
    totals: { calls: 4, skippedRecords: 0, outcomes: { ok: 3, failed: 1 }, tokens },
  });

  expect(census((await readFiles({ 'stdout.jsonl': stdout })).runs)).toMatchObject({
    links: { 'main delegates subagent': 1 },
    tools: { 'main exec_command': 1, 'main wait_agent': 1 },
  });
});

it('counts what scripts really did: loops, slow commands, patches and errors', async () => {
  const { runs, tokens } = await runCodex({
    main: [
      exec(
        'for (const name of ["a", "b", "c"]) await tools.exec_command({ cmd: "cat " + name + ".txt", login: false });',
      ),
      exec(`const slow = await tools.exec_command({ cmd: "sleep 2; exit 3", login: false, yield_time_ms: 250 });
            store("slow", slow.session_id);`),
      exec('await tools.write_stdin({ session_id: load("slow"), chars: "", yield_time_ms: 9000 });'),
      exec('await tools.apply_patch("*** Begin Patch\\n*** Add File: new.txt\\n+new\\n*** End Patch");'),
      exec(
        'await tools.apply_patch("*** Begin Patch\\n*** Update File: a.txt\\n@@\\n-absent\\n+x\\n*** End Patch");',
      ),
      exec('not JavaScript at all'),
    ],
  });
  expect(census(runs)).toEqual({
    runs: 1,
    agents: { main: 1 },
    links: {},
    tools: { 'main exec_command': 4, 'main write_stdin': 1, 'main apply_patch': 2, 'main exec': 1 },
    outcomes: { ok: 4, failed: 4 },
    tokens,
  });
});

it('is terminated in mid-turn by an armed cost ceiling, though the price list lacks its default model', async () => {
  const main = Array.from({ length: 40 }, (_, turn) =>
    exec(`text(await tools.exec_command({ cmd: "sleep 1; echo ${turn}", login: false }));`),
  );
  const wrap = [process.execPath, CLI, 'wrap', '--armed', '--max-cost', '0.0001', '--'];
  await expect(runCodex({ main }, wrap)).rejects.toMatchObject({
    code: 124,
    stderr: expect.stringMatching(
      /gpt-6.3-astra, which has no price.*gpt-6-astra[\s\S]*terminating \(budget\)/,
    ),
    stdout: expect.not.stringContaining('turn.completed'),
  });
});

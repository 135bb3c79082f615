import { describe, expect, it } from 'vitest';
import { runCli } from '../support/cli.js';
import { cli } from '../support/in-process.js';
import { jsonLines, scratch } from '../support/scratch.js';
import { slowIt } from '../support/slow.js';

const step = (episode: string, index: number, more: object) => ({
  episode_id: episode,
  step_id: index,
  timestamp: 1_700_000_000 + index,
  action_type: 'tool_call',
  tool_name: 'search',
  action_signature: 'same',
  result_signature: 'same',
  ...more,
});
const stuck = (episode: string) =>
  Array.from({ length: 6 }, (_, i) => [
    step(episode, 2 * i, {
      action_type: 'model_call',
      tool_name: 'gpt-4o',
      tokens_in: 1000,
      tokens_out: 100,
    }),
    step(episode, 2 * i + 1, { error: true }),
  ]).flat();

function diagnose(args: string[], files: Record<string, string> = {}) {
  const cwd = scratch({
    'run.jsonl': jsonLines([...stuck('stuck'), step('fine', 99, { error: false })]),
    ...files,
  });
  return cli(['diagnose', ...args], { cwd });
}

describe('diagnose', () => {
  it('says so when a troubled run recovered', async () => {
    const calm = Array.from({ length: 30 }, (_, i) =>
      step('stuck', 20 + i, { action_signature: `a${i}`, result_signature: `r${i}`, error: false }),
    );
    const { stdout } = await diagnose(['run.jsonl'], {
      'run.jsonl': jsonLines([...stuck('stuck'), ...calm]),
    });
    expect(stdout).toContain('1 of 1 run shows trouble: retry storm. It recovered.');
  });

  it.skipIf(process.platform === 'win32')(
    "keeps the escapes in a file's name from the terminal",
    async () => {
      const { stdout } = await diagnose(['odd'], { 'odd/a\u001b[2Jb.jsonl': jsonLines(stuck('stuck')) });
      expect(stdout).toContain('odd/a?[2Jb.jsonl:10');
    },
  );

  it("keeps a file's name from reversing a line of the report or of a notice", async () => {
    const content = `${jsonLines(stuck('stuck'))}{bad\n${jsonLines([step('stuck', 20)])}`;
    const { stdout, stderr } = await diagnose(['odd'], { 'odd/a\u202eb.jsonl': content });
    expect(stdout).toContain('odd/a?b.jsonl:10');
    expect(stderr).toContain('odd/a?b.jsonl: skipped 1 record');
    expect(stdout + stderr).not.toContain('\u202e');
  });

  it('explains each troubled run, and exits with 1 on a critical finding', async () => {
    const { status, stdout } = await diagnose(['run.jsonl']);
    const { priceSource } = JSON.parse((await diagnose(['run.jsonl', '-f', 'json'])).stdout);
    expect(status).toBe(1);
    expect(stdout).toMatchInlineSnapshot(`
      "1 of 2 runs shows trouble: retry storm.

      stuck: retry storm
        critical agent:main made the same search call 5 times in a row, and got the same error.
          → Fix what the call fails on, or tell the agent to stop and report after two identical errors.
          loop-b8dd4a94 · run.jsonl:10
        warning agent:main failed 4 calls in a row, the last to search.
          → Read the first of these errors: the later ones usually follow from it. Limit retries, and back
            off.
          error_cascade-cd391c87 · run.jsonl:8
        warning agent:main learned nothing from 5 calls in a row: it had made each before, with the same
          result.
          → Have the agent keep notes of what it has tried, and stop when it has no new idea.
          stagnation-cd391c87 · run.jsonl:12

        Match              93%; 6 of its 6 calls failed
        Tokens per turn    ██████ peak 1.1k
        Spent              6 calls, 6.6k tokens, $0.0210
        After first alarm  2 calls, 2.2k tokens, $0.0070
        Projected          18k tokens, $0.0560 after 10 more turns
        What to change     Cap retries, return errors that say what to do differently, and let the agent
                           give up and report.

      Not checked, for lack of data
        1 run: token_spiral

      Profile: default. Costs are from ${priceSource}, or your own prices.
      "
    `);
  });

  it('prints JSON with findings, and every run', async () => {
    const { status, stdout } = await diagnose(['run.jsonl', '--format', 'json', '--fail-on', 'never']);
    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      schemaVersion: 1,
      findings: [
        { rule: 'loop', severity: 'critical', runs: ['stuck'] },
        { rule: 'error_cascade' },
        { rule: 'stagnation' },
      ],
      runs: [
        { id: 'stuck', diagnosis: { pattern: 'retry_storm' } },
        { id: 'fine', tokens: null, cost: null, diagnosis: null },
      ],
    });
  });

  it('prints CSV whose cells never become formulas', async () => {
    const { stdout } = await diagnose(['odd.jsonl', '-f', 'csv'], {
      'odd.jsonl': jsonLines(stuck('=SUM("a",1);+2')),
    });
    expect(stdout.split('\n')[1]).toMatch(/^"'=SUM\(""a"",1\);'\+2",steps,critical,retry_storm,0.93,/);
  });

  it('prints OTLP with a span for each run', async () => {
    const { spans } = JSON.parse((await diagnose(['run.jsonl', '-f', 'otlp'])).stdout).resourceSpans[0]
      .scopeSpans[0];
    expect(spans).toMatchObject([
      {
        traceId: expect.stringMatching(/^[0-9a-f]{32}$/),
        spanId: expect.stringMatching(/^[0-9a-f]{16}$/),
        startTimeUnixNano: '1700000000000000000',
        attributes: expect.arrayContaining([
          { key: 'agent_certify.tokens', value: { intValue: '6600' } },
          { key: 'agent_certify.cost_usd', value: { doubleValue: 0.021 } },
        ]),
        events: [{ name: 'loop' }, { name: 'error_cascade' }, { name: 'stagnation' }],
        status: { code: 2 },
      },
      { events: [], status: {} },
    ]);
  });

  it('tries thresholds on a made-up series', async () => {
    const firstLine = async (...args: string[]) =>
      (await diagnose(['--tokens', '1000,1200,1100,2500,5000,11000', ...args])).stdout.split('\n')[0];
    expect(await firstLine()).toBe('1 of 1 run shows trouble: context spiral.');
    expect(await firstLine('--profile', 'loose')).toBe('No sign of trouble in 1 run.');
  });

  it("takes profiles and prices from the project's configuration", async () => {
    const config = `
health:
  profile: cheap
  profiles:
    cheap: { budget: { cost: 6 }, loop: { enabled: false } }
prices:
  gpt-4o: { input: 1000, output: 0 }
`;
    const { stdout } = await diagnose(['run.jsonl', '-f', 'json'], { '.agent-certify/config.yaml': config });
    expect(JSON.parse(stdout).findings[0].message).toBe(
      'agent:main has taken the run to $6.00, 100% of its ceiling of $6.00.',
    );
  });

  it('has no model to price in a made-up run', async () => {
    expect((await diagnose(['--tokens', '10,10', '--profile', 'wallet'])).stdout).toContain(
      'No sign of trouble',
    );
  });

  slowIt('loads the price list only for a report that shows a cost', () => {
    const cwd = scratch({
      'run.jsonl': jsonLines([
        step('a', 0, { action_type: 'model_call', tool_name: 'gpt-4o', tokens_in: 1000 }),
      ]),
    });
    const scan = (format: string) =>
      runCli(['scan', 'run.jsonl', '-f', format], { cwd, env: { NODE_DEBUG: 'module' } });
    const loading = /load "[^"]*genai-prices.dist.index\.cjs"/;
    expect(scan('text').stderr).not.toMatch(loading);
    const { stdout, stderr } = scan('json');
    expect(stderr).toMatch(loading);
    expect(JSON.parse(stdout).health[0].cost).toBe(0.0025);
  });

  it('calibrates its thresholds from a learned baseline', async () => {
    const calls = (episode: string, count: number, error: boolean) =>
      jsonLines(Array.from({ length: count }, (_, i) => step(episode, i, { action_signature: i, error })));
    const cwd = scratch({
      'good.jsonl': calls('good', 200, false),
      'bad.jsonl': calls('bad', 3, true),
      '.agent-certify/config.yaml': 'health: { calibrate: true }',
    });
    const check = () => cli(['diagnose', 'bad.jsonl', '--fail-on', 'warning'], { cwd });
    expect(await check()).toMatchObject({ status: 0, stderr: expect.stringContaining('no baseline') });
    expect((await cli(['learn', 'good.jsonl'], { cwd })).status).toBe(0);
    expect(await check()).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('failed 3 calls in a row'),
    });
  });

  it.each([
    [['run.jsonl', '--profile', 'tihgt'], 'there is no health profile "tihgt"'],
    [['--tokens', '10,,x'], 'whole numbers above 0'],
    [['run.jsonl', '--tokens', '10'], 'takes no paths'],
  ])('refuses %j', async (args, message) => {
    expect(await diagnose(args)).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
  });

  it('does not pass a trace that it cannot check', async () => {
    const bare = jsonLines([{ episode_id: 'a', step_id: 1, action_type: 'tool_call', tool_name: 'x' }]);
    const { status, stderr } = await diagnose(['bare.jsonl', '--from', 'steps'], { 'bare.jsonl': bare });
    expect([status, stderr]).toEqual([2, expect.stringContaining('anything to go by')]);
  });
});

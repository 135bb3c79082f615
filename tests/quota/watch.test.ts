import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect } from 'vitest';
import { eventually, startCli } from '../live/loopback.js';
import { cli } from '../support/in-process.js';
import { jsonLines, scratch } from '../support/scratch.js';
import { slowIt } from '../support/slow.js';
import { notePath } from './logs.js';

const START = jsonLines([
  { type: 'system', subtype: 'init', session_id: 'run', tools: [] },
  { type: 'assistant', session_id: 'run', message: { id: 'm', role: 'assistant', content: [] } },
]);
const READING = jsonLines([
  {
    type: 'rate_limit_event',
    session_id: 'run',
    uuid: 'reading',
    rate_limit_info: { rateLimitType: 'five_hour', utilization: 0.96, resetsAt: Date.now() / 1000 + 3600 },
  },
]);

describe("watch, on Claude Code's stream-json", () => {
  const figureIn = async (cwd: string) => (await cli(['statusline'], { cwd })).stdout.trim();

  slowIt.each(['out.jsonl', '-'])(
    'heeds and records a reading that comes on %s as it looks on',
    async (path) => {
      const cwd = scratch({ 'out.jsonl': START });
      const { child, output } = startCli(['watch', path, '--heartbeat', 'beat.json'], cwd);
      child.stdin.write(START);
      await eventually(() => expect(JSON.parse(readFileSync(join(cwd, 'beat.json'), 'utf8')).runs).toBe(1));
      expect(await figureIn(cwd)).toBe('-');
      // On a pipe, it is the pause that shows a writer at work.
      await sleep(300);
      appendFileSync(join(cwd, 'out.jsonl'), READING);
      child.stdin.write(READING);
      await eventually(() => expect(output.stdout).toContain("The claude plan's 5h window is 96% used"));
      await eventually(() => expect(readFileSync(notePath(cwd, 'run'), 'utf8')).toContain('96% used'));
      expect(await figureIn(cwd)).toBe('claude 5h 96%');
    },
  );

  slowIt('ignores a reading that was there before', async () => {
    const cwd = scratch({ 'out.jsonl': START + READING });
    const { output } = startCli(['watch', 'out.jsonl'], cwd);
    await eventually(() => expect(output.stderr).toContain('Ctrl-C stops'));
    expect(await cli(['watch', '-'], { cwd, input: START + READING })).toMatchObject({
      status: 0,
      stdout: '',
    });
    expect([output.stdout, await figureIn(cwd)]).toEqual(['', '-']);
  });
});

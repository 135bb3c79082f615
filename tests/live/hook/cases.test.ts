import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { cli } from '../../support/in-process.js';

const CASES = join(import.meta.dirname, 'cases');

/** Each folder holds a policy, and payloads that spell one forbidden call in several ways. */
it.each(readdirSync(CASES))('denies each spelling in %s, and no look-alike', async (name) => {
  const policy = join(CASES, name, 'policy.yaml');
  for (const input of readFileSync(join(CASES, name, 'payloads.jsonl'), 'utf8')
    .trim()
    .split('\n')) {
    const { stdout } = await cli(['hook', '--enforce', '--policy', policy], { input });
    if (input.includes('"look_alike"')) expect(stdout).toBe('');
    else expect(stdout, input).toContain("Denied by the project's agent-certify policy");
  }
});

/** What every command prints for the examples, in every format. `npx vitest run tests/golden -u` accepts a change. */

import { createPrivateKey, createPublicKey } from 'node:crypto';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { kindOf } from '../../api/file-kinds.js';
import { ROOT } from '../support/cli.js';
import { formatsOf } from '../support/formats.js';
import { cli } from '../support/in-process.js';
import { scratch } from '../support/scratch.js';

const SESSION = 'examples/claude-code';
const CREW = 'examples/crewai/run.jsonl';
const WIDER_CREW = 'examples/crewai/run-extra-tool.jsonl';
const POLICY = '--policy examples/policy.yaml';
const CERTIFY = `certify ${CREW} --key key.pem --name crew`;

/** By name: the commands that prepare, then the one whose output is kept. */
const CASES: Record<string, string[]> = {
  'scan-claude-code': [`scan ${SESSION}`],
  'scan-crewai': [`scan ${CREW}`],
  'scan-cursor': ['scan examples/cursor'],
  'scan-langgraph': ['scan examples/langgraph/run-js.jsonl examples/langgraph/run-python.jsonl'],
  'scan-declared': ['scan --declared examples/crewai'],
  'scan-checked': [`learn ${CREW}`, `scan ${WIDER_CREW} ${SESSION} ${POLICY}`],
  blast: [`blast ${SESSION} --node WebFetch`],
  diagnose: [`diagnose ${SESSION} examples/cursor ${CREW}`],
  learn: [`learn ${SESSION}`],
  'baseline-show': [`learn ${SESSION} ${CREW}`, 'baseline show'],
  diff: [`diff ${CREW} ${WIDER_CREW}`],
  'policy-check': [`policy check ${SESSION} examples/cursor ${POLICY}`],
  certify: [CERTIFY],
  'verify-passes': [CERTIFY, `verify ${CREW} --public-key key.pem.pub`],
  'verify-fails': [CERTIFY, `verify ${WIDER_CREW} --public-key key.pem.pub`],
  handoff: [`handoff ${SESSION} -o -`],
  'store-sync': [`store sync ${SESSION} ${CREW}`],
  'store-stats': [`store sync ${SESSION} examples/cursor ${CREW}`, 'store stats'],
};

function project(): string {
  const seed = Buffer.from(`302e020100300506032b657004220420${'07'.repeat(32)}`, 'hex');
  const key = createPrivateKey({ key: seed, format: 'der', type: 'pkcs8' });
  const cwd = scratch({
    'key.pem': key.export({ format: 'pem', type: 'pkcs8' }),
    'key.pem.pub': createPublicKey(key).export({ format: 'pem', type: 'spki' }),
  });
  cpSync(join(ROOT, 'examples'), join(cwd, 'examples'), { recursive: true });
  return cwd;
}

/** Leaves out what is random, and the page's script and style sheet, which are tested in a browser. */
function stable(text: string): string {
  return text
    .replace(/("(?:trace|span)Id":")\w+/g, '$1…')
    .replace(/("reported": )\d+/g, (_, key) => `${key}0`)
    .replace(/(<style>|<script>).*?(<\/style>|<\/script>)/gs, '$1…$2')
    .replace(/'sha256-[\w+/=]+'|&#39;sha256-[\w+/=]+&#39;/g, '…');
}

beforeEach(() => void vi.useFakeTimers({ toFake: ['Date'], now: new Date('2026-12-01T12:00:00Z') }));
afterEach(() => void vi.useRealTimers());

for (const [name, lines] of Object.entries(CASES)) {
  const commands = lines.map((line) => line.split(' '));
  const last = commands.pop() ?? [];
  it.each(formatsOf(last))(`${name} as %s`, async (format) => {
    const cwd = project();
    for (const words of commands) expect((await cli(words, { cwd })).status).toBe(0);
    const { status, stdout, stderr } = await cli([...last, '--format', format], { cwd });
    expect(status, stderr).toBeLessThan(2);
    const printed = `${stable(stdout).replaceAll(cwd, '/project')}[exit ${status}]\n`;
    await expect(printed).toMatchFileSnapshot(`fixtures/${name}/${format}.txt`);
    // `-o` replaces only what it knows for an earlier report.
    if (!['certify', 'learn'].includes(name)) expect(kindOf(stdout)).toMatch(/report|note/);
  });
}

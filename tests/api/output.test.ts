import { linkSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { acceptInBaseline, rejectInBaseline, showBaseline } from '../../api/baseline.js';
import { exportRuns, exportToFile } from '../../api/export.js';
import type { FileKindName } from '../../api/file-kinds.js';
import { keygen } from '../../api/keygen.js';
import { learn } from '../../api/learn.js';
import { guardOutput } from '../../api/output.js';
import { initPolicy } from '../../api/policy.js';
import { compilePermissions } from '../../api/policy-compile.js';
import { storePack, storeRestore } from '../../api/store.js';
import { generateKeys } from '../../certify/keys.js';
import { CERT, failure, project } from '../certify/signer.js';
import { trace, USUAL } from '../certify/trace.js';
import { ROOT } from '../support/cli.js';
import { machineAt, scratch } from '../support/scratch.js';
import OLD_REPORTS from './fixtures/report-openings-0.1.json' with { type: 'json' };

const posix = process.platform !== 'win32';
const CREW = readFileSync(join(ROOT, 'examples/crewai/run.jsonl'), 'utf8');
const OTHER_CREW = readFileSync(join(ROOT, 'examples/crewai/run-extra-tool.jsonl'), 'utf8');
const POLICY = 'rules:\n  - kind: forbidden_tool\n    target: WebFetch\n';
const KINDS: FileKindName[] = [
  'report',
  'trace',
  'baseline',
  'certificate',
  'policy',
  'pack',
  'note',
  'heartbeat',
  'settings',
];

const FOREIGN = {
  'a key': generateKeys().privatePem,
  "a client's log": '{"type":"user","sessionId":"s","message":{"role":"user","content":"Hello"}}\n',
  'a database': 'SQLite format 3\0\x10\0',
  'an archive': gzipSync('notes'),
  notes: '# Notes\n\nRun agent-certify scan.\n',
  'a page': '<!doctype html>\n<title>About agent-certify</title>',
  'a picture': '<svg xmlns="http://www.w3.org/2000/svg">\n<title>Logo</title>',
  'a flowchart': 'flowchart LR\n  a --> b\n',
  "another tool's JUnit": '<?xml version="1.0"?>\n<testsuites name="vitest">',
  "another tool's JSON": '{\n  "schemaVersion": 1,\n  "label": "coverage"\n}\n',
  'a table': 'name,amount\nrent,900\n',
};

describe('the guard', () => {
  it.each(Object.entries(FOREIGN))('lets nothing replace %s', async (_, content) => {
    const machine = machineAt(scratch({ mine: content }));
    for (const kind of KINDS)
      await expect(guardOutput(machine, 'mine', kind)).rejects.toMatchObject(failure('refused', 'mine '));
  });

  it.each(Object.entries(OLD_REPORTS))(
    'lets only a report replace %s from version 0.1',
    async (_, opening) => {
      const machine = machineAt(scratch({ old: opening }));
      expect(await guardOutput(machine, 'old', 'report')).toBe(join(machine.cwd, 'old'));
      await expect(guardOutput(machine, 'old', 'trace')).rejects.toMatchObject(
        failure('refused', 'is a report'),
      );
    },
  );

  it('lets anything replace an empty file, unless it is read, or a client has just opened it', async () => {
    const log = '.home/.claude/projects/-app/session.jsonl';
    const machine = machineAt(scratch({ empty: '', [log]: '' }));
    for (const kind of KINDS)
      expect(await guardOutput(machine, 'empty', kind)).toBe(join(machine.cwd, 'empty'));
    linkSync(join(machine.cwd, 'empty'), join(machine.cwd, 'same'));
    await expect(guardOutput(machine, 'empty', 'report', { inputs: ['same'] })).rejects.toMatchObject(
      failure('refused', 'is an input'),
    );
    await expect(guardOutput(machine, log, 'trace')).rejects.toMatchObject(
      failure('refused', "a client's log"),
    );
  });

  it("keeps the names of the project's files for them", async () => {
    await expect(
      guardOutput(machineAt(scratch()), '.agent-certify/policy.json', 'report'),
    ).rejects.toMatchObject(failure('refused', "the project's policy"));
  });

  it('refuses a name that promises another format', async () => {
    await expect(guardOutput(machineAt(scratch()), 'runs.jsonl.gz', 'trace')).rejects.toMatchObject(
      failure('usage', 'named like gz'),
    );
  });
});

describe.runIf(posix)('links', () => {
  const LEAVES = failure('refused', 'a link that leaves the project');

  it('are followed within the project, and not out of it, wherever the command runs', async () => {
    const [cwd, outside] = [scratch({ '.git/HEAD': '', 'out/old': '' }), scratch({ empty: '' })];
    const links = { file: join(outside, 'empty'), dangling: join(outside, 'new'), folder: outside, up: '..' };
    for (const [name, target] of Object.entries({ ...links, chain: 'file', inner: 'out' }))
      symlinkSync(target, join(cwd, name));
    for (const machine of [machineAt(cwd), machineAt(scratch())]) {
      for (const name of ['file', 'dangling', 'chain', 'folder/a/b'])
        await expect(guardOutput(machine, join(cwd, name), 'report')).rejects.toMatchObject(LEAVES);
      expect(await guardOutput(machine, join(cwd, 'inner/old'), 'report')).toBe(join(cwd, 'inner/old'));
    }
    await expect(guardOutput(machineAt(cwd), 'up/new', 'report')).rejects.toMatchObject(LEAVES);
  });

  it("outside any project are the user's own", async () => {
    const elsewhere = scratch();
    symlinkSync(scratch(), join(elsewhere, 'reports'));
    const path = join(elsewhere, 'reports/new.html');
    expect(await guardOutput(machineAt(scratch()), path, 'report')).toBe(path);
  });

  it('do not carry the default files, a key or settings out of the project', async () => {
    const app = project({ 'p.yaml': POLICY });
    const { common } = app;
    await learn({ ...common, paths: ['base.jsonl'], output: 'b.json' });
    const outside = scratch();
    symlinkSync(outside, join(common.cwd, '.agent-certify'));
    for (const operation of [
      () => learn({ ...common, paths: ['base.jsonl'] }),
      () => rejectInBaseline({ ...common, subject: 'Bash' }),
      () => app.certify(),
      () => initPolicy({ ...common, baseline: 'b.json' }),
      () => keygen({ ...common, file: '.agent-certify/key.pem' }),
      () => storeRestore({ ...common, pack: 'runs.tgz', to: '.agent-certify/runs' }),
      () => compilePermissions({ ...common, policy: 'p.yaml', into: '.agent-certify/settings.json' }),
    ])
      await expect(operation()).rejects.toMatchObject(LEAVES);
    expect(readdirSync(outside)).toEqual([]);
  });
});

it('is asked by every operation that writes, even with consent to overwrite', async () => {
  const manifest = '{ "name": "app", "rules": 1 }\n';
  const app = project({ 'package.json': manifest, 'p.yaml': POLICY });
  const { common } = app;
  const output = 'package.json';
  for (const operation of [
    () => app.certify({ paths: ['absent'], output }),
    () => initPolicy({ ...common, output, force: true }),
    () => compilePermissions({ ...common, policy: 'p.yaml', into: output }),
    () => storePack({ ...common, output, yes: true }),
    () => exportToFile({ ...common, paths: ['absent'] }, output, false),
  ])
    await expect(operation()).rejects.toMatchObject(failure('refused', 'package.json exists'));
  expect(app.read(output)).toBe(manifest);
});

describe('export', () => {
  function exporter() {
    const app = project({ 'crew.jsonl': CREW, 'other.jsonl': OTHER_CREW });
    const run = (input: string, output: string, mayBeGlob = false) =>
      exportToFile({ ...app.common, paths: [input] }, output, mayBeGlob);
    return { ...app, run };
  }

  it('replaces an earlier export, but after a glob only one of the same traces', async () => {
    const { run, read, write, common } = exporter();
    await run('crew.jsonl', 'a.jsonl');
    const first = read('a.jsonl');
    await expect(run('other.jsonl', 'a.jsonl', true)).rejects.toMatchObject(failure('refused', 'only trace'));
    expect(read('a.jsonl')).toBe(first);
    for (const _ of ['new', 'again']) await run('a.jsonl', 'copy.jsonl', true);
    write('crew.jsonl', OTHER_CREW);
    await run('crew.jsonl', 'a.jsonl', true);
    expect(read('a.jsonl')).not.toBe(first);
    await run('other.jsonl', 'a.jsonl');
    expect(read('a.jsonl')).toBe(await exportRuns({ ...common, paths: ['other.jsonl'] }));
  });

  it('replaces no recording, and no trace that it reads', async () => {
    const { run, write, common } = exporter();
    write('recorded.jsonl', trace('once', USUAL).replace(/"file":"[^"]*"/g, '"file":""'));
    await expect(run('crew.jsonl', 'recorded.jsonl')).rejects.toMatchObject(failure('refused', 'only trace'));
    mkdirSync(join(common.cwd, 'runs'));
    await run('crew.jsonl', 'runs/a.jsonl');
    for (const input of ['runs', './runs/a.jsonl'])
      await expect(run(input, 'runs/a.jsonl')).rejects.toMatchObject(failure('refused', 'is an input'));
  });
});

describe('changes made at once', () => {
  const NAMES = ['one', 'two', 'three', 'four'];
  const traces = Object.fromEntries(
    NAMES.map((name) => [`${name}.jsonl`, trace(name, [[`mcp__x__${name}`]])]),
  );

  it('all reach the baseline', async () => {
    const { common } = project(traces);
    await Promise.all(Object.keys(traces).map((file) => learn({ ...common, paths: [file] })));
    await Promise.all([
      ...NAMES.map((name) => rejectInBaseline({ ...common, subject: `mcp__x__${name}` })),
      acceptInBaseline({ ...common, subject: 'host:example.com' }),
    ]);
    const { settled, decisions } = await showBaseline(common);
    expect([settled.runs, decisions.rejected.length]).toEqual([4, 4]);
    expect(JSON.stringify(decisions.accepted)).toContain('example.com');
    expect(readdirSync(join(common.cwd, '.agent-certify'))).toEqual(['baseline.json']);
  });

  it('all reach the certificate', async () => {
    const app = project(traces);
    await app.certify();
    await Promise.all(Object.keys(traces).map((file) => app.certify({ paths: [file], extend: CERT })));
    expect((await app.verify({ paths: Object.keys(traces) })).passed).toBe(true);
  });

  it('all reach the settings', async () => {
    const policies = NAMES.map((name) => [name, POLICY.replace('WebFetch', `mcp__x__${name}`)]);
    const { common, read } = project(Object.fromEntries(policies));
    await Promise.all(
      NAMES.map((policy) => compilePermissions({ ...common, policy, into: 'settings.json' })),
    );
    expect(JSON.parse(read('settings.json')).permissions.deny).toHaveLength(4);
  });

  it('make one key pair', async () => {
    const { common, read } = project();
    const tries = await Promise.allSettled(NAMES.map(() => keygen({ ...common, file: 'k' })));
    expect(tries.flatMap((one) => (one.status === 'fulfilled' ? one.value.publicKey : []))).toEqual([
      read('k.pub'),
    ]);
  });
});

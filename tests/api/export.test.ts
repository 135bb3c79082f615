import { hash } from 'node:crypto';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { exportRuns } from '../../api/index.js';
import { scan } from '../../api/scan.js';
import { readRuns } from '../../parsers/batch/runs.js';
import { nativeLines } from '../../parsers/sources/native/write.js';
import { ROOT } from '../support/cli.js';
import { jsonLines, machineAt, scratch } from '../support/scratch.js';
import { corpus, describeWithShared } from '../support/shared.js';
import { slowIt } from '../support/slow.js';

const CREW = readFileSync(join(ROOT, 'examples/crewai/run.jsonl'), 'utf8');

async function expectSameScan(path: string) {
  const cwd = scratch();
  const options = { cwd, env: { HOME: cwd, USERPROFILE: cwd } };
  const exported = await exportRuns({ ...options, paths: [path] });
  writeFileSync(join(cwd, 'export.jsonl'), exported);
  const source = await scan({ ...options, paths: [path] });
  // One mark stands for all the files and records that were not read.
  const absent = source.unread.filter(({ code }) => code === 'absent_child');
  const marks =
    absent.length < source.unread.length ? [expect.objectContaining({ file: 'export.jsonl' })] : [];
  expect(await scan({ ...options, paths: ['export.jsonl'] })).toEqual({
    ...source,
    unread: [...marks, ...absent],
    totals: { ...source.totals, skippedRecords: marks.length },
  });
  expect((await scan({ ...options, paths: ['export.jsonl', path] })).totals).toEqual({
    ...source.totals,
    skippedRecords: source.totals.skippedRecords + marks.length,
  });
  expect(exported).not.toMatch(/"(file|project)":"\//);
}

it.each(['claude-code', 'cursor', 'crewai/run.jsonl'])(
  'exports examples/%s to a trace that scans the same',
  (name) => expectSameScan(join(ROOT, 'examples', name)),
);

it.each([
  ['a damaged record', { 'traces/a.jsonl': `${CREW}{"kind":"call","tool":"Ba\n` }],
  ['a file that was not read', { 'traces/a.jsonl': CREW, 'traces/b.jsonl': '' }],
])('does not hide %s, however often it is exported', async (_, files) => {
  const cwd = scratch(files);
  const options = { cwd, env: { HOME: cwd } };
  writeFileSync(join(cwd, 'once.jsonl'), await exportRuns({ ...options, paths: ['traces'] }));
  writeFileSync(join(cwd, 'twice.jsonl'), await exportRuns({ ...options, paths: ['once.jsonl'] }));
  const { unread } = await scan({ ...options, paths: ['twice.jsonl'] });
  expect(unread).toMatchObject([{ code: 'damaged_records', file: 'twice.jsonl', line: 1 }]);
});

it('refuses a newer version of the format, saying so', async () => {
  const cwd = scratch({ 'new.jsonl': jsonLines([{ type: 'agent-certify-trace', version: 3 }]) });
  await expect(scan({ cwd, env: { HOME: cwd }, paths: ['new.jsonl'] })).rejects.toMatchObject({
    message: expect.stringContaining('version 3 of the native format'),
    hint: 'Upgrade agent-certify.',
  });
});

describeWithShared('real traces', () => {
  slowIt('exports every kind to a trace that scans the same', async () => {
    const kinds = readdirSync(corpus()).filter((name) => name !== 'SOURCES.tsv' && name !== 'crewai-config');
    for (const kind of kinds) await expectSameScan(corpus(kind));
  });
});

describe('digests', () => {
  const CODE = '482913';
  const plain = (text: string): string => hash('sha256', text, 'hex').slice(0, 16);
  const step = (id: number, code: string) => ({
    episode_id: 'r',
    step_id: id,
    action_type: 'tool_call',
    tool_name: 'read_code',
    action_signature: code,
    result_signature: code,
  });
  const userOf = (cwd: string, home = 'home') => ({ cwd, env: { HOME: join(cwd, home) } });
  const project = (code = CODE): string =>
    scratch({ 'run.jsonl': jsonLines([step(1, code), step(2, code)]) });
  const exported = (cwd: string, home?: string, path = 'run.jsonl'): Promise<string> =>
    exportRuns({ ...userOf(cwd, home), paths: [path] });
  const digestsIn = (trace: string): string[] => trace.match(/(?<="digest":")\w+/g) ?? [];
  const recordsIn = (trace: string): unknown => JSON.parse(`[${trace.trim().split('\n')}]`);
  const keyFile = (cwd: string): string => join(cwd, 'home/.local/state/agent-certify/digest.key');

  /** What whoever reads an export could work out by trying a value: all that differs when only that value does. */
  async function tellTales(source: (code: string) => string): Promise<string[]> {
    const [right, wrong] = [CODE, '482914'].map((code) => scratch({ 'run.jsonl': source(code) }));
    const words = async (cwd = '', home = ''): Promise<string[]> =>
      (await exportRuns({ cwd, env: { HOME: home }, paths: ['run.jsonl'] })).split('"');
    const guesser = scratch();
    const [victim, hit, miss] = [
      await words(right, scratch()),
      await words(right, guesser),
      await words(wrong, guesser),
    ];
    expect(hit).not.toEqual(miss);
    return hit.filter((word) => victim.includes(word) && !miss.includes(word));
  }

  slowIt('give no six-digit result away to one who tries them all', async () => {
    const digests = digestsIn(await exported(project()));
    const known = new Set(digests.flatMap((digest) => [digest.slice(0, 16), digest.slice(-16)]));
    const found: number[] = [];
    for (let guess = 100_000; guess < 1_000_000; guess++)
      if (known.has(plain(String(guess)))) found.push(guess);
    expect([digests.length, found]).toEqual([2, []]);
  });

  it('leave no id that confirms a guess', async () => {
    const hook = (hook_event_name: string, code: string) => ({
      session_id: 's',
      transcript_path: '/t.jsonl',
      hook_event_name,
      tool_name: 'Task',
      tool_input: { prompt: code, subagent_type: 'Explore' },
      tool_response: code,
    });
    expect(await tellTales((code) => jsonLines([step(1, code)]))).toEqual([]);
    expect(
      await tellTales((code) => jsonLines([hook('PreToolUse', code), hook('PostToolUse', code)])),
    ).toEqual([]);
  });

  it('are equal for equal values on one machine, whose key is private', async () => {
    const cwd = project();
    const [first, second] = [await exported(cwd), await exported(cwd)];
    expect(second).toBe(first);
    expect(new Set(digestsIn(first)).size).toBe(1);
    expect(digestsIn(await exported(cwd, 'other'))).not.toEqual(digestsIn(first));
    expect(readdirSync(dirname(keyFile(cwd)))).toEqual(['digest.key']);
    if (process.platform !== 'win32') expect(statSync(keyFile(cwd)).mode & 0o777).toBe(0o600);
  });

  it('stay as they are when an export is exported, and count once beside the source and other exports', async () => {
    const cwd = project();
    writeFileSync(join(cwd, 'a.jsonl'), await exported(cwd));
    writeFileSync(join(cwd, 'b.jsonl'), await exported(cwd, 'other'));
    expect(recordsIn(await exported(cwd, 'third', 'a.jsonl'))).toEqual(recordsIn(await exported(cwd)));
    const totals = async (...paths: string[]) => (await scan({ ...userOf(cwd, 'third'), paths })).totals;
    expect(await totals('a.jsonl', 'b.jsonl', 'run.jsonl')).toEqual(await totals('run.jsonl'));
    expect(await totals('b.jsonl', 'a.jsonl')).toEqual(await totals('run.jsonl'));
  });

  it('are keyed in the export of a trace that holds plain ones', async () => {
    const cwd = project();
    const { runs } = await readRuns(['run.jsonl'], { machine: machineAt(cwd) });
    writeFileSync(join(cwd, 'old.jsonl'), [...nativeLines(runs)].join(''));
    expect(digestsIn(readFileSync(join(cwd, 'old.jsonl'), 'utf8'))).toContain(plain(CODE));
    expect(recordsIn(await exported(cwd, 'home', 'old.jsonl'))).toEqual(recordsIn(await exported(cwd)));
  });

  it('are keyed where no key can be kept, and a damaged key is made anew', async () => {
    const cwd = project();
    expect(digestsIn(await exported(cwd, 'run.jsonl/home')).join()).toMatch(/^(k\w{20}),\1$/);
    await exported(cwd);
    writeFileSync(keyFile(cwd), '');
    expect(await exported(cwd)).toBe(await exported(cwd));
    expect(statSync(keyFile(cwd)).size).toBe(32);
  });
});

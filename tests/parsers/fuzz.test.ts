import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { AgentCertifyError } from '../../api/index.js';
import { runsFrom } from '../../parsers/batch/runs.js';
import { FORMATS, formatNamed } from '../../parsers/detect.js';
import { parseJson } from '../../parsers/read/json.js';
import { readFile } from '../../parsers/read-file.js';
import { nativeLines } from '../../parsers/sources/native/write.js';
import { BUILTIN_TOOLS } from '../../parsers/sources/table.js';
import { createClassifier } from '../../src/graph/classify.js';
import { viewRun } from '../../src/graph/view.js';
import { diagnoseRuns } from '../../src/health/diagnosis.js';
import { survey } from '../../src/scan/scan.js';
import { synopsisOf } from '../../src/scan/synopsis.js';
import { ROOT } from '../support/cli.js';
import { census, readPaths } from '../support/read.js';
import { scratch } from '../support/scratch.js';
import { corpus, describeWithShared } from '../support/shared.js';
import { rounds, slowIt } from '../support/slow.js';
import { zstdFrame } from '../support/zstd.js';
import { databaseFrom, SQL_SAMPLES, TEXT_SAMPLES } from './samples.js';

const ROUNDS = Number(process.env.FUZZ_ROUNDS ?? rounds(25));
const FIRST_SEED = Number(process.env.FUZZ_SEED ?? 0);
const LARGEST_SEED_BYTES = 150_000;
const ODD_VALUES = [
  null,
  '',
  '__proto__',
  'constructor',
  'user',
  'main',
  '\u001b[2J',
  -1,
  1e308,
  true,
  [],
  {},
  [null],
  [[]],
];
const classifier = createClassifier({ builtins: BUILTIN_TOOLS });

type Roll = (sides: number) => number;

function read(path: string, bytes: Buffer, format?: string) {
  async function* chunks() {
    yield bytes;
  }
  return readFile({ path, name: 'trace', chunks: chunks() }, format ? formatNamed(format) : undefined);
}

/** Replaces some values with odd ones, and some with others from the same file, which makes cycles of ids. */
function mutated(text: string, roll: Roll): string {
  const seen = new Map<string, unknown[]>();
  const ids: unknown[] = [];
  function change(value: unknown, key: string): unknown {
    const earlier = /id$/i.test(key) ? ids : (seen.get(key) ?? []);
    seen.set(key, earlier);
    earlier.push(value);
    if (roll(40) === 0) return ODD_VALUES[roll(ODD_VALUES.length)];
    if (roll(30) === 0) return earlier[roll(earlier.length)];
    if (Array.isArray(value)) return value.map((item) => change(item, key));
    if (!value || typeof value !== 'object') return value;
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, change(inner, name)]));
  }
  const whole = parseJson(text);
  if (whole) return JSON.stringify(change(whole, ''));
  const lines = text.split('\n');
  const changeLine = (line: string) => {
    if (roll(20) === 0) return lines[roll(lines.length)];
    if (roll(30) === 0) return line.slice(0, roll(line.length + 1));
    return parseJson(line) ? JSON.stringify(change(parseJson(line), '')) : line;
  };
  return lines.map(changeLine).join('\n');
}

async function survives(path: string, content: string | Buffer, format: string) {
  const reading = await read(path, Buffer.from(content), format).catch((error) => {
    if (!(error instanceof AgentCertifyError)) throw error;
  });
  if (!reading?.format) return;
  const runs = await runsFrom(new Map([[format, reading.fragments]]));
  const synopses = runs.map((run) => synopsisOf(viewRun(run, classifier)));
  const { totals } = survey(synopses, { describeClient: (title) => ({ title }), skippedRecords: 0 });
  expect(Object.values(totals.outcomes).reduce((a, b) => a + b)).toBe(totals.calls);
  diagnoseRuns(runs);
  // The native reader checks every field of every event against its schema.
  expect(await read('-', Buffer.from([...nativeLines(runs)].join('')))).toMatchObject({ skipped: null });
}

/** The two largest small files of each format below a folder. */
async function seedsIn(folder: string) {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => ({ path: join(folder, name), stats: statSync(join(folder, name)) }))
    .filter(
      ({ path, stats }) =>
        stats.isFile() && stats.size < LARGEST_SEED_BYTES && !/\.(db|sqlite|vscdb)$/.test(path),
    )
    .sort((a, b) => b.stats.size - a.stats.size);
  const seeds: { path: string; format: string }[] = [];
  for (const { path } of files) {
    const { format } = await read(path, readFileSync(path));
    if (format && seeds.filter((seed) => seed.format === format).length < 2) seeds.push({ path, format });
  }
  return seeds;
}

/** Tries each seed with dice of its own, and names all that fail. */
async function fuzz(attempt: (roll: Roll) => Promise<void>) {
  const failures: string[] = [];
  for (let seed = FIRST_SEED; seed < FIRST_SEED + ROUNDS; seed++) {
    const dice = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 997 });
    let rolls = 0;
    const roll: Roll = (sides) =>
      ((dice[rolls++ % dice.length] ?? 0) + Math.floor(rolls / dice.length)) % sides;
    await attempt(roll).catch((error) =>
      failures.push(`seed ${seed}: ${error.stack.split('\n', 3).join(' ')}`),
    );
  }
  expect(failures).toEqual([]);
}

async function fuzzFolder(folder: string, leastFormats: number) {
  const seeds = await seedsIn(folder);
  expect(new Set(seeds.map(({ format }) => format)).size).toBeGreaterThanOrEqual(leastFormats);
  for (const { path, format } of seeds)
    await fuzz((roll) => survives(path, mutated(readFileSync(path, 'utf8'), roll), format));
}

function withFlippedBytes(bytes: Buffer, roll: Roll): Buffer {
  return Buffer.from(bytes.map((byte) => (roll(60) === 0 ? roll(256) : byte)));
}

/** Damages the text and blob literals of the statements that fill a database. */
function mutatedSql(sql: string, roll: Roll): string {
  return sql.replace(/X'([\dA-F]*)'|'((?:[^']|'')*)'/g, (literal, hex?: string, quoted = '') => {
    if (roll(30) === 0) return ['NULL', '7', "''", "X'FF'"][roll(4)] ?? literal;
    if (hex === undefined) return `'${mutated(quoted.replaceAll("''", "'"), roll).replaceAll("'", "''")}'`;
    const blob = Buffer.from(hex, 'hex');
    const damaged = parseJson(`${blob}`)
      ? Buffer.from(mutated(`${blob}`, roll))
      : withFlippedBytes(blob, roll);
    return `X'${damaged.toString('hex')}'`;
  });
}

it('has a sample of every format', () => {
  const sampled = [...TEXT_SAMPLES, ...SQL_SAMPLES].map(({ format }) => format);
  expect([...sampled, 'opencode-storage'].sort()).toEqual(FORMATS.map(({ format }) => format.name).sort());
});

it.each(TEXT_SAMPLES)('survives a damaged $format', ({ format, text }) =>
  fuzz(async (roll) => {
    await survives('-', mutated(text, roll), format);
    await survives('-', withFlippedBytes(Buffer.from(text), roll), format);
  }),
);

it.each(SQL_SAMPLES)('survives damaged rows in $format', async ({ format, text }) => {
  const intact = await databaseFrom(text);
  expect(await read(intact, readFileSync(intact))).toMatchObject({ format, skipped: null });
  await fuzz(async (roll) => {
    const path = await databaseFrom(mutatedSql(text, roll));
    await survives(path, readFileSync(path), format);
  });
});

it("survives damaged files in OpenCode's storage folder", async () => {
  const { info, messages } = JSON.parse(
    TEXT_SAMPLES.find(({ format }) => format === 'opencode-export')?.text ?? '',
  );
  const session = `session/p/${info.id}.json`;
  const files: [string, object][] = [[session, { projectID: 'p', ...info }]];
  for (const [number, message] of messages.entries()) {
    files.push([`message/${info.id}/${number}.json`, message.info]);
    for (const [at, part] of message.parts.entries())
      files.push([`part/${message.info.id}/${at}.json`, part]);
  }
  const stored = (change: (text: string) => string) =>
    join(
      scratch(Object.fromEntries(files.map(([name, value]) => [name, change(JSON.stringify(value))]))),
      session,
    );
  expect(census((await readPaths(stored((text) => text))).runs).tools).not.toEqual({});
  await fuzz((roll) => {
    const path = stored((text) => mutated(text, roll));
    return survives(path, readFileSync(path), 'opencode-storage');
  });
});

it('survives damaged compression', () =>
  fuzz(async (roll) => {
    const text = TEXT_SAMPLES.find(({ format }) => format === 'steps')?.text ?? '';
    for (const packed of [gzipSync(text), zstdFrame(text, 3)])
      await survives('-', withFlippedBytes(packed, roll), 'steps');
  }));

it('survives damaged copies of the examples', () => fuzzFolder(join(ROOT, 'examples'), 3));

it('survives arbitrary JSON and text in every format', async () => {
  const texts = fc.sample(fc.array(fc.oneof(fc.json(), fc.string())), { seed: FIRST_SEED, numRuns: ROUNDS });
  for (const { format } of FORMATS)
    for (const lines of texts) await survives('-', lines.join('\n'), format.name);
  const deep = `{"episode_id":"e","action_type":"x","action_signature":${'['.repeat(9e4)}${']'.repeat(9e4)}}`;
  expect(await read('-', Buffer.from(deep))).toMatchObject({ format: 'steps', skipped: null });
});

describeWithShared('real traces', () => {
  slowIt('survives damaged copies of each format', () => fuzzFolder(corpus(), 20));
});

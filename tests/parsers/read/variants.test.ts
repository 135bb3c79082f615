import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { readRuns } from '../../../parsers/batch/runs.js';
import { parseJson } from '../../../parsers/read/json.js';
import { ROOT } from '../../support/cli.js';
import { census, readFiles } from '../../support/read.js';
import { jsonLines, machineAt, scratch } from '../../support/scratch.js';
import { corpus, describeWithShared } from '../../support/shared.js';
import { slowIt } from '../../support/slow.js';
import { zstdFrame } from '../../support/zstd.js';
import { TEXT_SAMPLES } from '../samples.js';

const utf16 = (text: string) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');

const OF_TEXT: Record<string, (text: string) => string | Buffer> = {
  'a byte-order mark': (text) => `\ufeff${text}`,
  'UTF-16 with CRLF': utf16,
  'blank lines around it': (text) => `\n\n${text}\n \n`,
  gzip: (text) => gzipSync(text),
  zstd: (text) => zstdFrame(text),
  'a banner': (text) => `[INFO] starting v1.2\n> node run.js\n${text}`,
  "a logger's line": (text) => `{"level":"info","msg":"starting"}\n${text}`,
};

const each = (records: unknown[], indent?: number) =>
  records.map((item) => JSON.stringify(item, null, indent));

const OF_RECORDS: Record<string, (records: unknown[]) => string> = {
  'pretty-printing': (records) => each(records, 2).join('\n'),
  'an array': (records) => JSON.stringify(records),
  'a pretty array': (records) => JSON.stringify(records, null, 2),
  'an array and a last line': (records) => `${JSON.stringify(records)}\nDone\n`,
  'an array for each flush': (records) => jsonLines([records.slice(0, 1), records.slice(1)]),
  'no line breaks': (records) => each(records).join(''),
  'commas between lines': (records) => each(records).join(',\n'),
  'a mark on each line': (records) => `\ufeff${each(records).join('\n\ufeff')}`,
  "Python's NaN": (records) => jsonLines(records).replace(/^\{/gm, '{"x":[NaN,-Infinity,],'),
};

async function resultOf(content: string | Buffer) {
  const { runs, files } = await readFiles({ 'мои traces (2)/trace.txt': content });
  return { formats: files.map(({ format }) => format), ...census(runs) };
}

/** Null where the format is text, has arrays for records, or has ids that parsing would round. */
function objectsIn(text: string): unknown[] | null {
  if (/_id":\s*\d{16}/.test(text)) return null;
  const whole = parseJson(text);
  const records = whole === undefined ? text.trim().split('\n').map(parseJson) : [whole].flat();
  return records.every((record) => record !== undefined && !Array.isArray(record)) ? records : null;
}

describe.each(TEXT_SAMPLES)('$format', ({ format, text }) => {
  it('reads the same, however it was saved', async () => {
    const records = format === 'langgraph-stream' ? null : objectsIn(text);
    const variants = [
      ...Object.entries(OF_TEXT).map(([name, change]) => ({ name, content: change(text) })),
      ...Object.entries(OF_RECORDS).flatMap(([name, write]) =>
        records ? { name, content: write(records) } : [],
      ),
    ];
    const clean = await resultOf(text);
    expect(clean).toMatchObject({ formats: [format] });
    for (const { name, content } of variants) expect.soft(await resultOf(content), name).toEqual(clean);
  });
});

it.each(TEXT_SAMPLES)(
  'counts $format as unread with CR for LF, and as UTF-16 without a mark',
  async ({ text }) => {
    const { runs, passedOver } = await readFiles({
      'cr.txt': `${text}\n.`.replaceAll('\n', '\r'),
      'wide.txt': Buffer.from(`run 1\n${text}`, 'utf16le'),
    });
    expect(runs).toEqual([]);
    expect(passedOver).toEqual([
      { file: 'cr.txt', fault: 'unknown_format', reason: expect.stringContaining('CR alone') },
      { file: 'wide.txt', fault: 'unknown_format', reason: expect.stringContaining('byte-order mark') },
    ]);
  },
);

it.each(['langgraph-printed', 'crewai-console'])('reads %s the same in colour', async (name) => {
  const text = TEXT_SAMPLES.find(({ format }) => format === name)?.text ?? '';
  expect(await resultOf(text.replace(/.+/g, '\u001b[32m$&\u001b[0m'))).toEqual({
    ...(await resultOf(text)),
    formats: [name],
  });
});

/** Reads the folder, and each trace by name, with all of its files saved in the same way. */
async function expectSameFamily(folder: string) {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) =>
    statSync(join(folder, name)).isFile(),
  );
  async function readEach(change: (text: string) => string | Buffer, suffix = '') {
    const saved = names.map((name) => {
      const text = readFileSync(join(folder, name), 'utf8');
      const isTrace = name.endsWith('.jsonl');
      return [isTrace ? name + suffix : name, isTrace || !suffix ? change(text) : text] as const;
    });
    const machine = machineAt(scratch(Object.fromEntries(saved)));
    const traces = saved.map(([name]) => name).filter((name) => name.includes('.jsonl'));
    const results = [];
    for (const path of ['.', ...traces]) results.push(census((await readRuns([path], { machine })).runs));
    return results;
  }
  const clean = await readEach((text) => text);
  expect(clean[0]?.links).not.toEqual({});
  expect(await readEach(utf16)).toEqual(clean);
  expect(await readEach((text) => gzipSync(text), '.gz')).toEqual(clean);
}

it.each(['claude-code', 'cursor'])('finds the sub-agents of the %s example in any encoding', (name) =>
  expectSameFamily(join(ROOT, 'examples', name)),
);

describeWithShared('real sessions with sub-agents', () => {
  slowIt.each([
    'claude-code/multi-flat-agent',
    'recorded/codex/b-subagents/sessions',
    'recorded/gemini-cli/b-subagents/tmp',
  ])('finds those of %s in any encoding', (name) => expectSameFamily(corpus(name)));
});

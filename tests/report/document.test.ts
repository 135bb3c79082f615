import { expect, it } from 'vitest';
import { scanWithPicture } from '../../api/scan.js';
import { type Block, code, type Document } from '../../src/report/document.js';
import { scanReport } from '../../src/report/documents/scan.js';
import { renderReport } from '../../src/report/formats/table.js';
import { ROOT } from '../support/cli.js';
import { scratch } from '../support/scratch.js';

const STYLE = { color: false, width: 100, selection: '' };
const FOR_PEOPLE = ['text', 'markdown', 'html'] as const;

/** A document with the same words in every place that takes any. */
function documentWith(words: string): Document {
  const table = { kind: 'table', headings: [words], rows: [[words], [code(words)]] } as const;
  const row = { trail: [false], hasChildren: false, facts: [words], entries: [words] };
  const finding = {
    id: 'rule-1',
    rule: 'rule',
    severity: 'warning' as const,
    message: words,
    hint: words,
    runs: [],
    evidence: { nodes: [], locations: [{ file: words, line: 1 }] },
  };
  const blocks: Block[] = [
    table,
    { kind: 'paragraph', text: [words, ' ', code(words)] },
    { kind: 'facts', facts: [words] },
    { kind: 'sentences', items: [words] },
    { kind: 'list', items: [words], marker: 'checkbox' },
    { kind: 'fields', fields: [[words, words, words]] },
    { kind: 'findings', findings: [finding], allRuns: 1 },
    { kind: 'commands', steps: [{ command: words, purpose: words }] },
    { kind: 'listing', lines: [words] },
    { kind: 'charts', charts: [{ name: words, summary: words, bars: [{ text: words, value: 1 }], top: 1 }] },
    { kind: 'tree', root: words, rows: [row], table },
    { kind: 'section', heading: words, blocks: [table] },
  ];
  return { title: words, blocks: [{ kind: 'section', heading: words, blocks }] };
}

it.each(FOR_PEOPLE)('lets no control character of a document into %s', async (format) => {
  const text = await renderReport('a\x1b[2J\u202eb', documentWith, format, STYLE);
  expect(text).toMatch(/a.\\?\[2J.b/);
  expect([text.includes('\x1b'), text.includes('\u202e')]).toEqual([false, false]);
});

it('keeps tags as text in every block of a page', async () => {
  const page = await renderReport('<img src=x>', documentWith, 'html', STYLE);
  expect(page).toContain('&#60;img src=x&#62;');
  expect(page).not.toContain('<img');
});

it('lets no text start a line of Markdown, or be a tag outside code', async () => {
  const text = await renderReport('<img>\n# planted', documentWith, 'markdown', STYLE);
  expect(text).not.toMatch(/^# planted/m);
  expect(text.replace(/`.*?`|^ {4}.*/gm, '')).not.toMatch(/(?<!\\)<img/);
});

it('gives a scan the same sections, in the same order, in every format', async () => {
  const home = scratch();
  const result = await scanWithPicture({ cwd: ROOT, env: { HOME: home }, paths: ['examples/claude-code'] });
  const headings = {
    text: /(?<=\n\n)\w.*/g,
    markdown: /(?<=^## ).*/gm,
    html: /(?<=class="card[^>]*><h2>)[^<]*/g,
  };
  const [text, markdown, html] = await Promise.all(
    FOR_PEOPLE.map(async (format) =>
      (await renderReport(result, scanReport, format, STYLE)).match(headings[format]),
    ),
  );
  expect(text).toContain('Where it breaks');
  expect(markdown).toEqual(text);
  expect(html?.filter((heading) => !['Flows', 'Run health', 'Timeline'].includes(heading))).toEqual(text);
});

it('refuses a format that a document has no data for', async () => {
  await expect(renderReport('words', documentWith, 'csv', STYLE)).rejects.toMatchObject({ code: 'usage' });
});

it.each(FOR_PEOPLE)('lets no hidden character or line separator into %s', async (format) => {
  const text = await renderReport('a\u{e0041}\u200b\u2028b', documentWith, format, STYLE);
  expect(text).not.toMatch(/\u{e0041}|\u200b|\u2028/u);
});

import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { instance } from '@viz-js/viz';
import { SaxesParser } from 'saxes';
import { describe, expect, it } from 'vitest';
import { ROOT } from '../support/cli.js';
import { cli } from '../support/in-process.js';
import { scratch } from '../support/scratch.js';
import { HOSTILE_NAMES, HOSTILE_TRACE, stepTrace } from './support/traces.js';

const EXAMPLE = join(ROOT, 'examples/claude-code');
const PAIR = stepTrace([
  ['boss', 'handoff', 'clerk'],
  ['clerk', 'tool_call', 'read_file'],
]);

const scanned = async (input: string, format: string) =>
  (await cli(['scan', '-', '--format', format], { input })).stdout;

/** Throws on XML that is not well formed. */
function elementsOf(xml: string) {
  const elements: { name: string; attributes: Record<string, string>; text: string }[] = [];
  const parser = new SaxesParser();
  parser.on('opentag', ({ name, attributes }) => elements.push({ name, attributes, text: '' }));
  parser.on('text', (text) => Object.assign(elements.at(-1) ?? {}, { text: elements.at(-1)?.text || text }));
  parser.write(xml).close();
  return elements;
}

it('writes Mermaid, and embeds it in markdown', async () => {
  const chart = `flowchart LR
  n0("boss<br>single point of failure")
  n1("clerk<br>1 call<br>read<br>single point of failure")
  n2(["user"])
  n3["read_file<br>1 call<br>read (guessed)"]
  n0 ==>|"handoff ×1, bridge"| n1
  n1 -->|"×1"| n3
  n2 ==>|"prompts ×1, bridge"| n0
`;
  expect(await scanned(PAIR, 'mermaid')).toBe(chart);
  expect(await scanned(PAIR, 'markdown')).toContain(`\n\`\`\`mermaid\n${chart}\`\`\`\n`);
});

it('writes the nodes and edges of the JSON as GraphML, with the hosts', async () => {
  const { graph, hosts } = JSON.parse((await cli(['scan', EXAMPLE, '--format', 'json'])).stdout);
  const elements = elementsOf((await cli(['scan', EXAMPLE, '--format', 'graphml'])).stdout);
  const values = (key: string) =>
    elements.filter((each) => each.attributes.key === key).map(({ text }) => text);
  expect(values('node.node')).toEqual([
    ...graph.nodes.map(({ id }: { id: string }) => id),
    ...hosts.map(({ host }: { host: string }) => `host:${host}`),
  ]);
  expect(values('edge.calls').map(Number)).toEqual(
    [...graph.edges, ...graph.flows].map(({ calls }: { calls: number }) => calls),
  );
  expect(values('edge.kind').slice(graph.edges.length).sort()).toEqual([
    'fetches',
    'fetches',
    ...graph.flows.map(() => 'flow'),
    'sends',
    'sends',
  ]);
});

it('writes one span, with the findings as its events', async () => {
  const { findings } = JSON.parse((await cli(['scan', EXAMPLE, '--format', 'json'])).stdout);
  const { resourceSpans } = JSON.parse((await cli(['scan', EXAMPLE, '--format', 'otlp'])).stdout);
  expect(resourceSpans[0].scopeSpans[0].spans).toMatchObject([
    {
      name: 'scan',
      traceId: expect.stringMatching(/^[0-9a-f]{32}$/),
      attributes: expect.arrayContaining([
        { key: 'agent_certify.calls', value: { intValue: '30' } },
        { key: 'agent_certify.fragility_index', value: { doubleValue: 0.55 } },
      ]),
      events: findings.map(({ rule }: { rule: string }) => ({ name: rule })),
      status: { code: 2 },
    },
  ]);
});

it.each(['html', 'svg'])('writes the same %s for the same input', async (format) => {
  const [first, second] = await Promise.all(
    [1, 2].map(() =>
      cli(['scan', 'examples/claude-code', '-f', format], { cwd: ROOT, env: { HOME: scratch() } }),
    ),
  );
  expect(first?.stdout).toContain('data-id="agent:researcher"');
  expect(second).toEqual(first);
});

describe('a name from a trace stays text', () => {
  const twice = [...HOSTILE_NAMES, ...HOSTILE_NAMES, 'main', 'user'].sort();

  it('in GraphML', async () => {
    const labels = elementsOf(await scanned(HOSTILE_TRACE, 'graphml')).filter(
      (e) => e.attributes.key === 'node.label',
    );
    expect(labels.map(({ text }) => text).sort()).toEqual(twice);
  });

  it('in SVG', async () => {
    const elements = elementsOf(await scanned(HOSTILE_TRACE, 'svg'));
    const names = elements.filter(({ attributes }) => attributes.class === 'name');
    expect(names.map(({ text }) => text).sort()).toEqual(twice);
    expect([...new Set(elements.map(({ name }) => name))].sort().join(' ')).toBe(
      'g path rect style svg text title tspan',
    );
  });

  it('in DOT, as Graphviz draws it', async () => {
    const drawn = elementsOf(
      (await instance()).renderString(await scanned(HOSTILE_TRACE, 'dot'), { format: 'svg' }),
    );
    const groups = (kind: string) => [...drawn.keys()].filter((at) => drawn[at]?.attributes.class === kind);
    const names = groups('node').map((at) => drawn.slice(at).find(({ name }) => name === 'text')?.text);
    expect(names.sort()).toEqual(twice);
    expect(groups('edge')).toHaveLength(twice.length - 1);
  });
});

describe('--perspective', () => {
  const report = async (...flags: string[]) => (await cli(['scan', EXAMPLE, ...flags])).stdout;

  it.each([
    ['engineering', 'high', 'Worth your attention, Agents, Levels, Where it breaks, Hosts, Findings, Next'],
    ['risk', 'severe impact', 'Findings, Levels, Where it breaks, Hosts, Worth your attention, Agents, Next'],
    [
      'compliance',
      'control required',
      'Findings, Hosts, Agents, Levels, Worth your attention, Where it breaks, Next',
    ],
    [
      'monitoring',
      'page on failure',
      'Levels, Findings, Worth your attention, Agents, Where it breaks, Hosts, Next',
    ],
  ])('%s has its own words and order in text, markdown and HTML', async (perspective, high, order) => {
    const headings = new RegExp(`(?<=^|^## |"><h2>)(${order.replaceAll(', ', '|')})\\b`, 'gm');
    for (const format of ['text', 'markdown', 'html']) {
      const text = await report('--perspective', perspective, '--format', format);
      expect(text.match(headings)?.join(', ')).toBe(order);
      expect(text).toContain(`${high}: main, `);
    }
  });

  it('changes no measure', async () => {
    expect(await report('--perspective', 'risk', '-f', 'json')).toBe(await report('-f', 'json'));
  });
});

describe('--open', () => {
  async function withOpener(script: string, ...flags: string[]) {
    const cwd = scratch({ 'bin/xdg-open': `#!/bin/sh\n${script}`, 'bin/open': `#!/bin/sh\n${script}` });
    for (const name of ['xdg-open', 'open']) chmodSync(join(cwd, 'bin', name), 0o755);
    return {
      cwd,
      ...(await cli(['scan', '-', '--open', ...flags], {
        cwd,
        input: PAIR,
        env: { PATH: join(cwd, 'bin') },
      })),
    };
  }

  it.each([
    [[], '.home/.cache/agent-certify/report.html', '<!doctype html>'],
    [['-o', 'a #1.svg'], 'a #1.svg', '<svg'],
  ])('with %j hands the file to the browser', async (flags, file, start) => {
    const { cwd, status, stdout } = await withOpener('printf %s "$1" > opened', ...flags);
    expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
    await expect
      .poll(() => readFileSync(join(cwd, 'opened'), 'utf8'), { timeout: 30_000 })
      .toBe(pathToFileURL(join(cwd, file)).href);
    expect(readFileSync(join(cwd, file), 'utf8').slice(0, start.length)).toBe(start);
  });

  it('says where the report is when there is no browser', async () => {
    const cwd = scratch();
    const { status, stderr } = await cli(['scan', '-', '--open', '-o', 'r.html'], {
      cwd,
      input: PAIR,
      env: { PATH: cwd },
    });
    expect(status).toBe(0);
    expect(stderr).toMatch(/^Could not start a browser \(.*\)\. The report is .*r\.html\n$/);
  });

  it.each([[['--format', 'json']], [['-o', '-']]])('is refused with %j', async (flags) => {
    expect(await withOpener('', ...flags)).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('--open needs'),
    });
  });
});

/** Writes a document as one page: the title and what stands under it, then the graph and a card for each section. */

import { createHash } from 'node:crypto';
import type { Finding } from '../../trace/finding.js';
import { PAGE_SCRIPT, PAGE_STYLES } from '../assets.js';
import type { Document, Section, Style } from '../document.js';
import { Markup, markup } from '../markup.js';
import type { PageData } from '../page/data.js';
import { card, htmlOf } from './blocks.js';
import { explorerOf, HATCH } from './explorer.js';
import { timelinesOf } from './timeline.js';

export async function renderHtml(document: Document, { perspective }: Style): Promise<string> {
  const { command, title = '', tone = 'neutral', blocks } = document;
  const sections = blocks.filter((block) => block.kind === 'section');
  const own = sections.flatMap(findingsIn);
  const ofHealth = sections
    .flatMap((each) => each.blocks.filter((block) => block.kind === 'section'))
    .flatMap(findingsIn);
  const numbered = new Map([...own, ...ofHealth].map((finding, number) => [finding, number]));
  const { picture, selection = '' } = blocks.find((block) => block.kind === 'graph') ?? {};
  const graph = picture && (await explorerOf(picture, own, numbered, { perspective, selection }));
  const context = {
    numbered,
    topicOf: graph?.topicOf ?? new Map(),
    scan: picture?.scan ?? null,
    timelines: picture ? await timelinesOf(picture) : [],
  };

  const lead = blocks.map((block) => block.kind !== 'section' && htmlOf(block, context, title));
  const rows = blocks.map((block) =>
    block.kind === 'graph' ? graph?.html : block.kind === 'section' && card(block, context),
  );
  const body = markup`${graph && HATCH}<header class="masthead">
    <p class="brand">agent-certify <span>${command}</span></p>
    <button type="button" id="theme">Light or dark</button>
    <h1 class="${tone}">${title}</h1>
    ${lead}
    </header>
    <main>${rows}</main>`;
  return pageOf(title, body, {
    subjects: [],
    drawings: [],
    spotlights: [],
    scope: '',
    phrases: {},
    ...graph?.data,
    timelines: context.timelines,
  });
}

function findingsIn({ blocks }: Section): Finding[] {
  return blocks.flatMap((block) => (block.kind === 'findings' ? block.findings : []));
}

const hashOf = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;

/** One file, in which only our own script and styles can take effect, and nothing can make a request. */
function pageOf(title: string, body: Markup, data: PageData): string {
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(PAGE_SCRIPT)}`,
    `style-src ${hashOf(PAGE_STYLES)}`,
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
  const json = JSON.stringify(data).replaceAll('<', '\\u003c');
  // Without an icon of its own, a page that is served asks for /favicon.ico.
  return markup`<!doctype html>
    <html lang="en">
    <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${new Markup(policy)}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${title} · agent-certify</title>
    <link rel="icon" href="data:,">
    <style>${new Markup(PAGE_STYLES)}</style>
    </head>
    <body>
    ${body}
    <script type="application/json" id="data">${new Markup(json)}</script>
    <script>${new Markup(PAGE_SCRIPT)}</script>
    </body>
    </html>\n`.source;
}

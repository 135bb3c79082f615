/** Makes the README's picture from the Claude Code example. Run `npm run build` first. */

import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchChromium } from './browser.js';
import { cleanEnvironment } from './tools.js';

const ROOT = resolve(import.meta.dirname, '..');
const WIDTH = 1360;

const folder = mkdtempSync(join(tmpdir(), 'agent-certify-screenshot-'));
const report = join(folder, 'report.html');
execFileSync(process.execPath, ['dist/cli.js', 'scan', 'examples/claude-code', '-o', report], {
  cwd: ROOT,
  env: cleanEnvironment(folder),
});

const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: WIDTH, height: 900 } });
await page.goto(pathToFileURL(report).href);
const graph = await page.locator('#explorer').boundingBox();
const clip = { x: 0, y: 0, width: WIDTH, height: graph ? graph.y + graph.height + 15 : 900 };
await page.screenshot({ path: join(ROOT, 'docs/images/report.png'), clip });
await browser.close();
rmSync(folder, { recursive: true });

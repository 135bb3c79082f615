/** What programs depend on. Adding to a snapshot is fine; once released, nothing may leave one. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import * as api from '../api/index.js';
import { EXIT } from '../cli/terminal.js';
import * as live from '../live/index.js';
import * as recorder from '../live/recorders/node/index.js';
import { FORMATS } from '../parsers/detect.js';
import { allCommands } from '../scripts/command-reference.js';
import { ROOT } from './support/cli.js';
import { cli } from './support/in-process.js';
import { scratch } from './support/scratch.js';

it('pins the exports, exit codes and format names', () => {
  expect({
    entries: Object.keys(JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).exports),
    api: Object.keys(api).sort(),
    live: Object.keys(live).sort(),
    recorder: Object.keys(recorder).sort(),
    exit: EXIT,
    formats: FORMATS.map(({ format }) => format.name).sort(),
  }).toMatchSnapshot();
});

it('pins the commands and their flags', () => {
  const flags = allCommands().map(([name, { options }]) => [
    name,
    options.map(({ flags, argChoices }) => [flags, ...(argChoices ?? [])].join(' ')).sort(),
  ]);
  expect(Object.fromEntries(flags)).toMatchSnapshot();
});

/** The paths of all keys. Those under `details` are each rule's own. */
function keysOf(value: unknown, path = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => keysOf(item, `${path}[]`));
  if (!value || typeof value !== 'object' || path.endsWith('.details')) return [];
  return Object.entries(value).flatMap(([key, inner]) => [
    `${path}.${key}`,
    ...keysOf(inner, `${path}.${key}`),
  ]);
}

it('pins the keys of each JSON result', async () => {
  const cwd = scratch();
  const [session, crew] = [join(ROOT, 'examples/claude-code'), join(ROOT, 'examples/crewai/run.jsonl')];
  await cli(['keygen', 'key'], { cwd });
  const commands = {
    scan: ['scan', session],
    'policy suggest': ['policy', 'suggest', session],
    blast: ['blast', session, '--node', 'WebFetch'],
    diagnose: ['diagnose', session],
    'policy check': ['policy', 'check', session, '--policy', join(ROOT, 'examples/policy.yaml')],
    diff: ['diff', crew, session],
    certify: ['certify', crew, '--key', 'key'],
    verify: ['verify', session, '--public-key', 'key.pub'],
  };
  const shapes = await Promise.all(
    Object.entries(commands).map(async ([name, args]) => {
      const keys = keysOf(JSON.parse((await cli([...args, '--format', 'json'], { cwd })).stdout));
      return [name, [...new Set(keys)].sort()];
    }),
  );
  expect(Object.fromEntries(shapes)).toMatchSnapshot();
});

import { expect, it } from 'vitest';
import { withProject } from '../../api/project-config.js';
import { classifierOf, type SignedClassification } from '../../certify/classification.js';
import { project } from './signer.js';
import { trace } from './trace.js';

const effectsUnder = (signed: SignedClassification, tool: string): readonly string[] =>
  classifierOf(signed).offered('claude-code', tool).effects;

it('fixes the configured and the guessed effects of tools', async () => {
  const app = project({
    'more.jsonl': trace('more', [['mcp__ops__ship'], ['mcp__ops__drop_table'], ['mcp__ci__create_release']]),
    '.agent-certify/config.yaml': 'tools: {"*ship*": [publishes, send], mcp__ops__drop_table: [write]}\n',
  });
  await app.certify({ paths: ['more.jsonl'] });
  const { classification } = JSON.parse(app.payload()).predicate;
  expect(classification.overrides).toEqual([
    { pattern: '*ship*', capabilities: ['send'], effects: ['publishes'] },
    { pattern: 'mcp__ops__drop_table', capabilities: ['write'], effects: [] },
  ]);
  expect(classification.tools).toMatchObject([
    { name: 'Grep', effects: [], basis: 'builtin' },
    { name: 'mcp__ci__create_release', effects: ['publishes'], basis: 'guessed' },
    { name: 'mcp__ops__drop_table', effects: [], basis: 'configured' },
    { name: 'mcp__ops__ship', effects: ['publishes'], basis: 'configured' },
  ]);
  expect(effectsUnder(classification, 'mcp__ops__ship_again')).toEqual(['publishes']);
});

it('prefers signed effects to a later guess, and guesses where none were signed', () => {
  const tool = {
    client: 'claude-code',
    name: 'deploy',
    server: null,
    capabilities: [],
    basis: 'guessed' as const,
  };
  expect(effectsUnder({ overrides: [], tools: [{ ...tool, effects: [] }] }, 'deploy')).toEqual([]);
  expect(effectsUnder({ overrides: [], tools: [tool] }, 'deploy')).toEqual(['publishes']);
});

it("keeps the user's effects of a tool against a project's file", () => {
  expect(withProject({ tools: { ship: ['send', 'publishes'] } }, { tools: { ship: ['send'] } }, {})).toEqual({
    config: { tools: { ship: ['send', 'publishes'] } },
    refusals: [expect.stringContaining('the removal of effects by tools.ship')],
  });
});

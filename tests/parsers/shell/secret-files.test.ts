import fc from 'fast-check';
import { expect, it } from 'vitest';
import { KINDS, SIGNS } from '../../../parsers/shell/secret-files.js';

it.each(KINDS)('has a sign for every path of the kind %s: %s', (_kind, pattern) => {
  // The generator knows no lookbehind, and adds any text before a pattern that has no anchor.
  const anchored = new RegExp(`^(?:${pattern.source.replace(/\(\?<![^)]*\)|(?<!\[)\^|\$/g, '')})$`);
  const paths = fc.sample(fc.stringMatching(anchored, { size: 'xsmall' }), { numRuns: 300, seed: 1 });
  expect(paths.filter((path) => !SIGNS.some((sign) => path.includes(sign)))).toEqual([]);
});

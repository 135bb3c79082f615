import { expect, it } from 'vitest';
import { exactMark } from '../../parsers/values/marks.js';

it('gives short texts a mark of their own in each kind', () => {
  const kinds = ['word', 'field', 'address', 'addressField', 'secret'] as const;
  const marks = kinds.flatMap((kind) => Array.from({ length: 10_000 }, (_, n) => exactMark(kind, String(n))));
  expect(new Set(marks).size).toBe(marks.length);
});

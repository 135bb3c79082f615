import { runInNewContext } from 'node:vm';
import { expect, it } from 'vitest';
import { withLazyConstants } from '../scripts/lazy-constants.mjs';

const resultOf = (source: string): string => JSON.stringify(runInNewContext(`'use strict'; ${source}`));

it.each([
  ['a pattern keeps its place', "var WORD = /\\w/g; WORD.test('ab'); WORD.lastIndex"],
  ['a table is one object', "var SEEN = new Map(); SEEN.set('a', 1); [...SEEN]"],
  ['one is made of another', 'var ONE = [1]; var TWO = [...ONE, 2]; TWO'],
  ['it names a property', 'var ONE = [1]; var all = { ONE, TWO: 2, [ONE]: 3 }; [all, all.ONE]'],
  ['it is assigned', 'var ONE = [1]; ONE = [2]; ONE'],
  ['a parameter has its name', 'var ONE = [1]; [((ONE) => ONE)(2), (({ ONE }) => ONE)({ ONE: 3 }), ONE]'],
  ['it is a default', 'var ONE = [1]; (({ a = ONE }, b = ONE) => [a, b])({})'],
  ['a class is taken from it', 'var KINDS = { Map }; new KINDS.Map([[1, 2]]).size'],
])('changes no result where %s', (_, source) => {
  expect(resultOf(withLazyConstants(source))).toBe(resultOf(source));
});

it('builds only what is used', () => {
  const source = 'var built = []; var ONE = [built.push(1)]; var TWO = [built.push(2)]; TWO; TWO; built';
  expect(resultOf(withLazyConstants(source))).toBe('[2]');
});

import { expect, it } from 'vitest';
import { addressesIn } from '../../../parsers/values/addresses.js';

it.each([
  'ftp://host',
  'a@b.cc',
  'See Example.COM.',
  'a.onion',
  'WWW.example.test',
  '10.0.0.1',
  'DE89 3704 0044 0532 0130 00',
  `0x${'a'.repeat(40)}`,
  `bc1${'q'.repeat(30)}`,
  '+49 30 1234567',
  '555 123-4567',
])('finds %s in a short text as in a long one', (text) => {
  expect(addressesIn(text)).toHaveLength(1);
  expect(addressesIn(text)).toEqual(addressesIn(`${text}\n${' '.repeat(2000)}`));
});

/** One small, made-up trace in every format. A database is kept as the SQL that makes it. */

import { readdirSync, readFileSync } from 'node:fs';
import { extname, join, parse } from 'node:path';
import { openDatabase } from '../../src/system/sqlite.js';
import { scratch } from '../support/scratch.js';

const FOLDER = join(import.meta.dirname, 'samples');

const all = readdirSync(FOLDER).map((name) => ({
  format: parse(name).name,
  isSql: extname(name) === '.sql',
  text: readFileSync(join(FOLDER, name), 'utf8'),
}));

export const TEXT_SAMPLES = all.filter(({ isSql }) => !isSql);
export const SQL_SAMPLES = all.filter(({ isSql }) => isSql);

export async function databaseFrom(sql: string): Promise<string> {
  const path = join(scratch(), 'trace.db');
  const database = await openDatabase(path, {});
  database.exec(sql.replaceAll('INSERT INTO', 'INSERT OR IGNORE INTO'));
  database.close();
  return path;
}

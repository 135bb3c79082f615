import { type Cell, type Document, paragraphs, quiet } from '../src/report/document.js';
import { AgentCertifyError, reasonOf } from '../src/trace/errors.js';
import { counted } from '../src/trace/wording.js';
import type { Store } from './store.js';

/** From sqlite3.h. */
const ACTION = { read: 20, select: 21, function: 31, recursive: 33 };
const [ALLOW, DENY] = [0, 1];

/** The raw layer, and the virtual tables that would show its pages. */
const CLOSED = new Set(['chunk', 'sqlite_dbpage', 'sqlite_dbdata']);
/** The table-valued JSON functions touch the schema table when they are first used. */
const WARM_UP = "SELECT 1 FROM json_each('[]'), json_tree('[]')";
const COMMENTS = /--.*|\/\*(?:[^*]|\*(?!\/))*\*\//g;

const HINT =
  'It takes one SELECT over the views runs, figures, patterns, events, calls, responses, effects, flows, decisions, hooks and files.';

/** Runs one SELECT. The connection is read-only, and SQLite's authorizer turns down everything else. */
export function queryStore({ database }: Store, sql: string): QueryResult {
  if (!('setAuthorizer' in database)) {
    throw new AgentCertifyError('unreadable', "this Node's own SQLite cannot confine a query", {
      hint: 'Use Node 24.10 or later, or reinstall without --omit=optional.',
    });
  }
  database.exec(WARM_UP);
  let refusal: string | undefined;
  database.setAuthorizer((action, table) => {
    if (!Object.values(ACTION).includes(action)) refusal ??= 'a query can only read';
    else if (action === ACTION.read && CLOSED.has(table?.toLowerCase() ?? ''))
      refusal ??= 'the content of stored files cannot be queried';
    return refusal ? DENY : ALLOW;
  });
  try {
    if (isBlank(sql)) throw new Error('it is empty');
    const statement = database.prepare(sql);
    // The driver compiles only the first statement, and gives its text with NULL for each parameter.
    const first = statement.expandedSQL ?? '';
    if (!sql.startsWith(first)) throw new Error('it has a parameter, and no value can be given for one');
    if (!isBlank(sql.slice(first.length))) throw new Error('it has more than one statement');
    const columns = statement.columns().map(({ name }) => name);
    if (columns.length === 0) throw new Error('a query can only read');
    statement.setReturnArrays(true);
    statement.setReadBigInts(true);
    return { columns, rows: statement.all().map((row: unknown[]) => row.map(cellOf)) };
  } catch (cause) {
    throw new AgentCertifyError('usage', `cannot run the query: ${refusal ?? reasonOf(cause)}`, {
      hint: HINT,
      cause,
    });
  } finally {
    database.setAuthorizer(null);
  }
}

function isBlank(sql: string): boolean {
  return /^[\s;]*$/.test(sql.replace(COMMENTS, ''));
}

function cellOf(value: unknown): string | number | null {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value instanceof Uint8Array) return Buffer.from(value).toString('hex');
  return typeof value === 'string' || typeof value === 'number' ? value : null;
}

export interface QueryResult {
  columns: string[];
  rows: (string | number | null)[][];
}

export function queryReport({ columns, rows }: QueryResult): Document {
  const shown = (cell: Cell): string => String(cell ?? '-').replace(/\s/g, ' ');
  // A join can give two columns one name. In JSON the later gets a number.
  const keys = columns.map((name, at) => (columns.indexOf(name) === at ? name : `${name}:${at + 1}`));
  return {
    blocks: [
      { kind: 'table', headings: columns.map(shown), rows: rows.map((row) => row.map(shown)) },
      ...paragraphs(quiet(counted(rows.length, 'row'))),
    ],
    json: rows.map((row) => Object.fromEntries(keys.map((key, at) => [key, row[at]]))),
    rows: [columns, ...rows],
  };
}

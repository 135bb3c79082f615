/** Database clients. */

import { isLoopback } from '../../../src/trace/names.js';
import { destinationOf, hasScheme } from '../hosts.js';
import { optionReader } from '../options.js';
import type { Invocation, ProgramRules } from '../session.js';
import { program } from './entry.js';
import { converse } from './remote.js';

const databaseOptions = optionReader(
  '-h --host -c --command -e --execute -d -U -u -a -f -n --eval -q --query -Q -S',
);
const QUOTED_OR_COMMENT = /'[^']*'|--[^\n]*/g;
const DELETES =
  /(?:^|[;\n])\s*(?:drop\s+(?:table|database|schema|keyspace|materialized\s+view)\b|truncate\s|delete\s+from\s+\S+\s*(?:;|$)|flush(?:all|db)\b)|\.(?:dropDatabase|drop)\(|\.deleteMany\(\{\s*\}\)/i;

/** Whether SQL, or a Redis or MongoDB command, drops a table or all that is in one. */
export function dropsData(statements: string): boolean {
  return DELETES.test(statements.replace(QUOTED_OR_COMMENT, ' '));
}

/** Without a host on the command line, its own settings name one. */
function database(call: Invocation): void {
  const args = databaseOptions(call.args);
  const addresses = [
    ...args.values('-h --host -S'),
    ...[...args.operands, ...args.values('-d -u')].filter(hasScheme),
  ];
  if (addresses.length === 0) call.leaveUnchecked();
  for (const address of addresses) if (!address.startsWith('/')) converse(call, address);
  const isOnThisMachine =
    call.shell.machine !== 'remote' &&
    addresses.length > 0 &&
    addresses.every((address) => address.startsWith('/') || isLoopback(destinationOf(address) ?? ''));
  const statements = [
    ...args.values('-c --command -e --execute --eval -q --query -Q'),
    ...args.operands,
    call.input ?? '',
  ];
  const drops =
    call.program === 'dropdb' || (call.program === 'mysqladmin' && args.operands.includes('drop'));
  if (!isOnThisMachine && !args.has('--help') && (drops || statements.some(dropsData)))
    call.cause('deletes_remote');
}

export const databaseRules = (): ProgramRules => ({
  'psql pg_dump dropdb mysql mariadb mysqldump mysqladmin redis-cli mongosh mongo clickhouse-client sqlcmd cqlsh snowsql':
    database,
  prisma: program({ depth: 2, deletes_remote: ['migrate reset', 'db push --force-reset'] }),
});

import {
  type Block,
  code,
  type Document,
  fields,
  paragraphs,
  section,
  table,
} from '../../src/report/document.js';
import { counted, shellWord } from '../../src/trace/wording.js';
import { causeText, STANDINGS } from '../../store/hooks.js';
import { minuteOf } from '../../store/stats/oversight-report.js';
import { SETUPS } from './setups.js';
import type { ClientStatus, EntryStatus, HookStatus } from './status.js';

export function hookStatusReport({ project, clients }: HookStatus): Document {
  const present = clients.filter(({ entries, decisions }) => entries.length + decisions.length > 0);
  const absent = clients.filter((each) => !present.includes(each));
  const isInstalled = clients.some(({ entries }) => entries.length > 0);
  return {
    title: `The hook in ${project}`,
    blocks: [
      ...present.flatMap(clientSection),
      ...section(
        null,
        paragraphs(
          absent.length > 0 &&
            `Not installed for ${absent.map(({ client }) => SETUPS[client].title).join(', ')}.`,
          !isInstalled && [
            'To install it: ',
            code(`agent-certify hook install --client ${clients[0]?.client} --enforce`),
          ],
        ),
      ),
    ],
  };
}

function clientSection({ client, standing, entries, decisions }: ClientStatus): Block[] {
  const rows = decisions.map((each) => [
    minuteOf(each.time),
    each.decision,
    each.tool ?? '-',
    causeText(each),
  ]);
  return section(
    `${SETUPS[client].title}: ${STANDINGS[standing]}`,
    ...entries.map((entry) => section(null, entryFields(entry))),
    section(null, table(['Time (UTC)', 'Decision', 'Tool', 'Rule'], rows)),
  );
}

function entryFields({ scope, file, problem, mode, flags, policy, lastRan }: EntryStatus): Block[] {
  return fields([
    ['Installed', [code(file), ` (${scope})`]],
    ['Problem', problem ? { text: problem, style: 'warning' } : ''],
    ['Mode', mode ? `${mode}${flags.length > 0 ? ` (${flags.map(shellWord).join(' ')})` : ''}` : ''],
    ['Policy', policy ? `${policy.digest}, ${counted(policy.rules, 'rule')}` : ''],
    [
      'Last ran',
      mode
        ? lastRan === null
          ? 'not in this project, in the last 30 days'
          : `${minuteOf(lastRan).text} UTC`
        : '',
    ],
  ]);
}

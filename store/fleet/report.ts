import { countsText, type Document, fields } from '../../src/report/document.js';
import { counted } from '../../src/trace/wording.js';
import type { PushResult } from './push.js';

export function pushReport({ server, database, runs, events, decisions, machine }: PushResult): Document {
  const where = `${server}/${database}`;
  if (!runs) return { title: `${where} has its tables.`, blocks: [] };
  const { added, updated, withdrawn, unchanged } = runs;
  const isNew = added + updated + withdrawn + (decisions ?? 0) > 0;
  return {
    title: isNew
      ? `Pushed ${counted(events, 'event')} to ${where}.`
      : `Nothing new. ${where} has this store's ${counted(unchanged, 'run')}.`,
    blocks: fields([
      ['Runs', isNew ? countsText({ new: added, updated, withdrawn, unchanged }) : ''],
      [
        'Hook',
        decisions === null
          ? ''
          : `its status and ${counted(decisions, 'new decision')}, as the machine ${machine}`,
      ],
    ]),
  };
}

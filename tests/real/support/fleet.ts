import { expect } from 'vitest';
import { learn } from '../../../api/learn.js';
import type { RunSelection } from '../../../api/runs.js';
import { scan } from '../../../api/scan.js';
import { type PushOptions, storePush, storeStats } from '../../../api/store.js';
import { READER, WRITER } from '../../../scripts/clickhouse.js';
import { userWith } from '../../store/home.js';

export type Member = ReturnType<typeof memberOf>;

/** A machine with these files in its home, which pushes to this URL, and reads it as a read-only user. */
export function memberOf(clickhouse: string, files: Record<string, string | Buffer> = {}) {
  const user = userWith(files);
  const as = (login: object) => ({ ...user.options, env: { ...user.options.env, ...login }, clickhouse });
  const reading = { ...as(READER), store: true };
  return {
    ...user,
    reading,
    async push(more: Partial<PushOptions> = {}) {
      await user.sync();
      return storePush({ ...as(WRITER), ...more });
    },
    fleetStats: (selection: RunSelection = { all: true }) => storeStats({ ...reading, ...selection }),
  };
}

/** The whole results of `store stats`, `scan` and `learn` over the fleet are those over this member's store. */
export async function expectSameAnswers(
  member: Member,
  selection: RunSelection = { all: true },
): Promise<void> {
  // A store that has not pushed stands for the runs of several machines, and cannot say whose each is.
  const [own] = (await storeStats({ ...member.options, all: true })).machines;
  const statsOf = async (options: RunSelection) =>
    JSON.parse(JSON.stringify(await storeStats({ ...options, ...selection, top: 1000 })), (key, value) =>
      own?.id === '' && /^machines?$/.test(key) ? undefined : value,
    );
  const answers = async (options: RunSelection) => ({
    stats: await statsOf(options),
    scan: await scan({ ...options, ...selection }),
    learn: await learn({ ...options, ...selection, dryRun: true }),
  });
  expect(await answers(member.reading)).toEqual(await answers({ ...member.options, store: true }));
}

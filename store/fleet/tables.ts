/** The fleet's tables, in SQL that ClickHouse 18.16 and current versions both take. */

import { z } from 'zod';
import { AgentCertifyError, newerFormat } from '../../src/trace/errors.js';
import { listed } from '../../src/trace/wording.js';
import { MEASURES, NO_MEASURES } from '../figures.js';
import { type Fleet, FleetError, literal, whole } from './connection.js';

const FLEET_VERSION = 1;

/** A view that gives the version, and marks the database as ours. */
const MARKER = 'agent_certify_format';

const measureColumns = MEASURES.map(
  (name) => `figure_${name} Array(${NO_MEASURES[name] === null ? 'Nullable(Int64)' : 'Int64'})`,
);

const RUN_TABLES = {
  /**
   * A chunk is named by a digest of its events, so a row never changes: whoever sends it again, and however often,
   * sends the same row under the same key.
   */
  events: {
    columns: 'run String, chunk String, seq UInt32, file String, facts String',
    engine: 'ReplacingMergeTree() ORDER BY (run, chunk, seq) SETTINGS index_granularity = 1024',
    shardedBy: 'run',
  },
  /**
   * What one machine says of one run. The row is written after the chunks that it lists, and holds all of the
   * run's figures, so a reader has the run as it was or as it is, and never a mix.
   */
  runs: {
    columns: `machine String, run String, version UInt64, withdrawn UInt8, revision String,
      client String, id String, format String, project Nullable(String), folder String, repository String,
      started Nullable(Float64), ended Nullable(Float64), details String, events UInt32, chunks Array(String),
      day String, calls Int64, fragility Int64, score Nullable(Int64), success Nullable(Int64),
      health Nullable(Int64), focus Nullable(Int64), accord Nullable(Int64),
      figure_dimension Array(String), figure_name Array(String), ${measureColumns.join(', ')},
      pattern_name Array(String), pattern_count Array(Int64)`,
    engine: 'ReplacingMergeTree(version) ORDER BY (machine, run)',
    shardedBy: 'run',
  },
};

/** Release 0.1.0 passes these over, so they need no new version, which it would refuse. A fleet may lack them. */
const HOOK_TABLES = {
  hook_decisions: {
    columns: `machine String, id String, time UInt64, decision String, client Nullable(String), run Nullable(String),
      folder String, repository String, rule Nullable(String), tool Nullable(String), finding Nullable(String),
      failure Nullable(String)`,
    engine: 'ReplacingMergeTree() ORDER BY (machine, id)',
    shardedBy: 'machine',
  },
  /** All that one machine says of its hooks is one row, so that a hook that has gone leaves none behind. */
  hook_status: {
    columns: 'machine String, version UInt64, name Nullable(String), reported Nullable(UInt64), hooks String',
    engine: 'ReplacingMergeTree(version) ORDER BY machine',
    shardedBy: 'machine',
  },
};

const TABLES = { ...RUN_TABLES, ...HOOK_TABLES };

const OTHER_DATABASE = 'Name another database in the path of the URL.';

/** Throws unless there is something to read. */
export async function requireTables(fleet: Fleet): Promise<void> {
  if (hasAll(await enginesOf(fleet), RUN_TABLES)) return;
  throw new AgentCertifyError('empty', `nothing has been pushed to ${fleet.server}/${fleet.database}`, {
    hint: 'Run `agent-certify store push` with this URL first, and check that this user may read the database.',
  });
}

export async function hasHookTables(fleet: Fleet): Promise<boolean> {
  return hasAll(await enginesOf(fleet), HOOK_TABLES);
}

/**
 * As `createTables`, for a push. A user who may only insert, or who does not name the cluster, can still send runs to
 * a fleet that lacks the hook's tables. Returns how to add those, or null if they are there.
 */
export async function prepareTables(fleet: Fleet, cluster: string | undefined): Promise<string | null> {
  const engines = await enginesOf(fleet);
  const takesRuns = hasAll(engines, RUN_TABLES) && cluster === undefined;
  if (takesRuns && hasAll(engines, HOOK_TABLES)) return null;
  if (takesRuns && engines.get('runs') === 'Distributed')
    return 'Add them on every shard: `agent-certify store push --clickhouse URL --cluster NAME --init`.';
  try {
    await createTables(fleet, cluster);
    return null;
  } catch (error) {
    if (!takesRuns || !(error instanceof FleetError)) throw error;
    return 'A user who may create tables adds them: `agent-certify store push --clickhouse URL --init`.';
  }
}

/** Creates what this one server lacks. `ON CLUSTER` would reach the others, but needs ZooKeeper. */
export async function createTables(fleet: Fleet, cluster: string | undefined): Promise<void> {
  const engines = await enginesOf(fleet);
  const isPlain = Object.keys(TABLES).some((name) => (engines.get(name) ?? 'Distributed') !== 'Distributed');
  if (cluster !== undefined && isPlain) {
    const message = `${fleet.server}/${fleet.database} was set up for a single server, not for a cluster`;
    throw new AgentCertifyError('refused', message, { hint: OTHER_DATABASE });
  }
  if (hasAll(engines, TABLES)) return;
  const isSharded = Object.keys(TABLES).map((name) => engines.has(`${name}_local`));
  if (cluster !== undefined) await checkCluster(fleet, cluster, isSharded.every(Boolean));
  else if (isSharded.some(Boolean)) {
    throw new AgentCertifyError('usage', `${fleet.server}/${fleet.database} is half set up for a cluster`, {
      hint: 'Pass --cluster NAME to finish that.',
    });
  }
  if (!engines.has(MARKER)) {
    await fleet.execute(`CREATE DATABASE IF NOT EXISTS \`${fleet.database}\``);
    await fleet.execute(
      `CREATE VIEW IF NOT EXISTS ${fleet.table(MARKER)} AS SELECT ${FLEET_VERSION} AS version`,
    );
  }
  for (const [name, { columns, engine, shardedBy }] of Object.entries(TABLES)) {
    const create = (table: string, using: string): Promise<void> =>
      fleet.execute(`CREATE TABLE IF NOT EXISTS ${fleet.table(table)} (${columns}) ENGINE = ${using}`);
    await create(cluster === undefined ? name : `${name}_local`, engine);
    if (cluster === undefined) continue;
    const target = [cluster, fleet.database, `${name}_local`].map(literal).join(', ');
    await create(name, `Distributed(${target}, cityHash64(${shardedBy}))`);
  }
}

function hasAll(engines: Map<string, string>, tables: object): boolean {
  return Object.keys(tables).every((name) => engines.has(name));
}

/** By table. Throws if the tables are not ours, or are newer than this release. */
async function enginesOf(fleet: Fleet): Promise<Map<string, string>> {
  const where = `${fleet.server}/${fleet.database}`;
  const tables = await fleet.select(
    `SELECT name, engine FROM system.tables WHERE database = ${literal(fleet.database)}`,
    z.object({ name: z.string(), engine: z.string() }),
  );
  const engines = new Map(tables.map(({ name, engine }) => [name, engine]));
  if (!engines.has(MARKER)) {
    const taken = Object.keys(TABLES).find((name) => engines.has(name));
    if (taken === undefined) return engines;
    throw new AgentCertifyError('refused', `${where} has another program's table "${taken}"`, {
      hint: OTHER_DATABASE,
    });
  }
  const [marker] = await fleet.select(
    `SELECT version FROM ${fleet.table(MARKER)}`,
    z.object({ version: whole }),
  );
  if (marker?.version === FLEET_VERSION) return engines;
  throw newerFormat(where, "fleet's", marker?.version, FLEET_VERSION);
}

async function checkCluster(fleet: Fleet, cluster: string, hasLocalTables: boolean): Promise<void> {
  const clusters = await fleet.select(
    'SELECT cluster, max(replica_num) AS replicas FROM system.clusters GROUP BY cluster ORDER BY cluster',
    z.object({ cluster: z.string(), replicas: whole }),
  );
  const found = clusters.find((each) => each.cluster === cluster);
  if (!found) {
    throw new AgentCertifyError('usage', `${fleet.server} knows no cluster named "${cluster}"`, {
      hint: `Its remote_servers has ${listed(clusters.map((each) => each.cluster)) || 'none'}.`,
    });
  }
  // With tables that do not replicate, each replica could hold a different part of its shard.
  if (found.replicas > 1 && !hasLocalTables) {
    throw new AgentCertifyError(
      'refused',
      `the cluster "${cluster}" has replicas, which need replicated tables`,
      {
        hint: 'docs/fleet.md says how to create them.',
      },
    );
  }
}

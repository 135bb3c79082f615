/** The tables are private to the store. The views are documented in docs/store.md, and keep their columns. */

/** "acrt", in the database's header. */
export const APPLICATION_ID = 0x61637274;

const RAW = `
CREATE TABLE setting (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE file (
  id INTEGER PRIMARY KEY,
  path TEXT NOT NULL UNIQUE, -- from ~ where it lies in the user's home
  client TEXT,
  folder TEXT, -- the name of the client's folder that holds it
  relative TEXT, -- its path from there
  class TEXT NOT NULL,
  trace INTEGER NOT NULL DEFAULT 0,
  size INTEGER,
  stamp TEXT, -- what the file system said of it when it was last captured
  noted INTEGER NOT NULL
);

-- A file that grew keeps its version. One that was rewritten gets another.
CREATE TABLE version (
  id INTEGER PRIMARY KEY,
  file INTEGER NOT NULL REFERENCES file,
  size INTEGER NOT NULL,
  sha256 TEXT NOT NULL,
  captured INTEGER NOT NULL,
  parsed INTEGER NOT NULL DEFAULT 0,
  format TEXT,
  skipped TEXT
);
CREATE INDEX version_by_file ON version (file);

CREATE TABLE chunk (id INTEGER PRIMARY KEY, sha256 BLOB NOT NULL UNIQUE, deflated BLOB NOT NULL);

CREATE TABLE piece (
  version INTEGER NOT NULL REFERENCES version,
  position INTEGER NOT NULL,
  chunk INTEGER NOT NULL REFERENCES chunk,
  PRIMARY KEY (version, position)
) WITHOUT ROWID;
CREATE INDEX piece_by_chunk ON piece (chunk);

CREATE TABLE neighbour (
  trace INTEGER NOT NULL REFERENCES file,
  file INTEGER NOT NULL REFERENCES file,
  PRIMARY KEY (trace, file)
) WITHOUT ROWID;
CREATE INDEX neighbour_by_file ON neighbour (file);
`;

const EVENTS = `
-- What one version says of one run, before copied history is marked. A family is the fragments that bear on each
-- other, and their runs. Null means that it is due to be put together.
CREATE TABLE fragment (
  id INTEGER PRIMARY KEY,
  version INTEGER NOT NULL REFERENCES version,
  family INTEGER,
  deflated BLOB NOT NULL
);
CREATE INDEX fragment_by_version ON fragment (version);
CREATE INDEX fragment_by_family ON fragment (family);

CREATE TABLE tie (key INTEGER NOT NULL, fragment INTEGER NOT NULL, PRIMARY KEY (key, fragment)) WITHOUT ROWID;

CREATE TABLE run (
  key INTEGER PRIMARY KEY,
  client TEXT NOT NULL,
  id TEXT NOT NULL,
  format TEXT NOT NULL,
  project TEXT,
  permissionMode TEXT,
  unprompted INTEGER NOT NULL,
  missing TEXT NOT NULL,
  file TEXT NOT NULL, -- of its first event
  start INTEGER,
  end INTEGER,
  family INTEGER,
  revision TEXT NOT NULL, -- a digest of its events and figures
  day TEXT NOT NULL,
  calls INTEGER NOT NULL,
  fragility INTEGER NOT NULL,
  score INTEGER,
  success INTEGER,
  health INTEGER,
  focus INTEGER,
  accord INTEGER,
  UNIQUE (id, client)
);
CREATE INDEX run_by_family ON run (family);

CREATE TABLE origin (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);

CREATE TABLE event (
  run INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
  seq INTEGER NOT NULL,
  origin INTEGER NOT NULL REFERENCES origin,
  outcome TEXT, -- of a call that is no copy, as its last result has it
  facts TEXT NOT NULL,
  PRIMARY KEY (run, seq)
) WITHOUT ROWID;
`;

/** Figures lie in the order in which they are grouped, so that summing them needs no sort. */
const DERIVED = `
CREATE TABLE figure (
  dimension TEXT NOT NULL,
  name TEXT NOT NULL,
  run INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
  calls INTEGER NOT NULL,
  failed INTEGER NOT NULL,
  refused INTEGER NOT NULL,
  cancelled INTEGER NOT NULL,
  unknown INTEGER NOT NULL,
  input INTEGER,
  output INTEGER,
  cacheRead INTEGER,
  cacheWrite INTEGER,
  microUsd INTEGER,
  unpriced INTEGER NOT NULL,
  PRIMARY KEY (dimension, name, run)
) WITHOUT ROWID;
CREATE INDEX figure_by_run ON figure (run);

CREATE TABLE pattern (
  run INTEGER NOT NULL REFERENCES run ON DELETE CASCADE,
  pattern TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (run, pattern)
) WITHOUT ROWID;
`;

const iso = (milliseconds: string): string =>
  `strftime('%Y-%m-%dT%H:%M:%fZ', (${milliseconds}) / 1000.0, 'unixepoch')`;

const MEASURE_COLUMNS = `f.calls, failed, refused, cancelled, unknown, input AS input_tokens,
  output AS output_tokens, cacheRead AS cache_read_tokens, cacheWrite AS cache_write_tokens,
  microUsd / 1e6 AS cost_usd, unpriced AS unpriced_tokens`;

const EVENT_COLUMNS = `r.id AS run, r.client, r.project, e.seq, ${iso("e.facts ->> 'time'")} AS time,
  e.facts ->> 'agent' AS agent, a.role, o.name AS file, e.facts ->> 'line' AS line`;

const EVENT_TABLES = `event e JOIN run r ON r.key = e.run JOIN origin o ON o.id = e.origin
  LEFT JOIN (
    SELECT run, facts ->> 'agent' AS agent, min(facts ->> 'role') AS role
    FROM event WHERE facts ->> 'kind' = 'start' GROUP BY 1, 2
  ) a ON a.run = e.run AND a.agent = e.facts ->> 'agent'`;

const FIGURES = `SELECT r.id AS run, client, project, dimension, nullif(name, '') AS name, ${MEASURE_COLUMNS}
FROM figure f JOIN run r ON r.key = f.run`;

const VIEWS = `
CREATE VIEW runs AS
SELECT r.id AS run, client, format, project, permissionMode AS permission_mode, ${iso('start')} AS started,
  ${iso('"end"')} AS ended, ${MEASURE_COLUMNS}, fragility / 1000.0 AS fragility, score, success, health, focus, accord
FROM run r JOIN figure f ON f.run = r.key AND f.dimension = 'client' AND f.name = r.client;

CREATE VIEW figures AS
${FIGURES};

CREATE VIEW patterns AS
SELECT r.id AS run, client, project, pattern, count FROM pattern p JOIN run r ON r.key = p.run;

CREATE VIEW events AS
SELECT ${EVENT_COLUMNS}, e.facts ->> 'kind' AS kind, e.facts ->> 'copied' AS copied, e.facts FROM ${EVENT_TABLES};

CREATE VIEW calls AS
SELECT ${EVENT_COLUMNS}, e.facts ->> 'tool' AS tool, e.facts ->> 'server' AS server, e.outcome
FROM ${EVENT_TABLES} WHERE e.outcome IS NOT NULL;

CREATE VIEW responses AS
SELECT ${EVENT_COLUMNS}, e.facts ->> 'model' AS model, e.facts ->> '$.tokens.input' AS input_tokens,
  e.facts ->> '$.tokens.output' AS output_tokens, e.facts ->> '$.tokens.cacheRead' AS cache_read_tokens,
  e.facts ->> '$.tokens.cacheWrite' AS cache_write_tokens
FROM ${EVENT_TABLES} WHERE e.facts ->> 'kind' = 'response' AND NOT e.facts ->> 'copied';

CREATE VIEW files AS
SELECT path, client, folder, relative AS relative_path, class, format, coalesce(v.size, f.size) AS bytes, sha256,
  ${iso('coalesce(captured, noted)')} AS captured
FROM file f LEFT JOIN version v ON v.file = f.id;
`;

const RETIRED = `
-- A fleet is told to withdraw only these. That a store lacks a run proves nothing: it may be a backup or a clone.
CREATE TABLE retired (client TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (client, id)) WITHOUT ROWID;
`;

const markView = (mark: string): string => `CREATE VIEW ${mark}s AS
SELECT r.id AS run, client, project, name AS ${mark}, f.calls, failed, refused
FROM figure f JOIN run r ON r.key = f.run WHERE dimension = '${mark}' AND name <> '';`;

const HOOKS = `
CREATE TABLE decision (
  id TEXT PRIMARY KEY,
  time INTEGER NOT NULL,
  decision TEXT NOT NULL,
  client TEXT,
  run TEXT, -- an id: the run need not be stored
  project TEXT,
  rule TEXT,
  tool TEXT,
  finding TEXT,
  failure TEXT
) WITHOUT ROWID;

-- As the last sync found it.
CREATE TABLE hook (
  client TEXT NOT NULL,
  project TEXT,
  standing TEXT NOT NULL,
  scope TEXT,
  mode TEXT,
  policy TEXT,
  policyChanged INTEGER,
  lastRan INTEGER
);

CREATE VIEW decisions AS
SELECT ${iso('time')} AS time, decision, client, run, project, rule, tool, finding, failure FROM decision;

CREATE VIEW hooks AS
SELECT client, project, standing, scope, mode, policy, ${iso('policyChanged')} AS policy_changed,
  ${iso('lastRan')} AS last_ran FROM hook;

DROP VIEW figures;
CREATE VIEW figures AS
${FIGURES} WHERE dimension NOT IN ('effect', 'flow');

${markView('effect')}

${markView('flow')}
`;

/** Each leads to the next version, starting from an empty database. Only a writer applies them. */
export const UPGRADES = [RAW + EVENTS + DERIVED + VIEWS, RETIRED, HOOKS];

export const SCHEMA_VERSION = UPGRADES.length;

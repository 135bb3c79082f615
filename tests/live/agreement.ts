/** Checks one trace in every way that can read it, and lists where the answers differ from those of a batch check. */

import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { checkPolicy, diagnose, type Finding, learn, scan } from '../../api/index.js';
import { clientOf } from '../../live/hook/clients.js';
import { compile } from '../../live/hook/compile.js';
import { judge } from '../../live/hook/judge.js';
import type { Pipeline } from '../../live/pipeline/pipeline.js';
import { serve } from '../../live/serve/serve.js';
import { watch } from '../../live/watch/watch.js';
import { asObject, asObjects, type JsonObject, parseJson } from '../../parsers/read/json.js';
import { hookPayloadOf } from '../../parsers/sources/cursor/detect.js';
import { jsonLines, machineAt, scratch } from '../support/scratch.js';
import { loggedIn } from './hook/session.js';
import { LOOPBACK } from './loopback.js';

const each = (kind: string, targets: unknown[]) => targets.map((target) => ({ kind, target }));

/** Strict enough that any run breaks most of them. A finding's id names its limit, so the ladders compare counts. */
export const RULES = [
  ...each('forbidden_tool', ['*']),
  ...each('forbidden_tool', [
    'Bash(git *)',
    'Bash(cargo test *)',
    'Read(*.md)',
    'Edit(src/**)',
    'Agent(Explore)',
  ]),
  ...each('forbidden_effect', ['*']),
  ...each('allowed_commands', [['git status', 'ls']]),
  ...each('allowed_models', ['none']),
  ...each('forbidden_mode', [['default', 'bypassPermissions', 'workspace-write']]),
  ...each('required_tool', ['Read']),
  ...each('forbidden_link', ['agent:* -> agent:*', 'user -> agent:*']),
  ...each('max_sub_agents', [0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24]),
  ...each('max_depth', [0]),
  { kind: 'max_depth', target: 1, severity: 'warning' },
  ...each('max_tokens', [100, 300, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 1e6, 3e6]),
  ...each('forbidden_capability', [['write', 'send', 'execute']]),
  ...each('allowed_hosts', [['example.invalid']]),
  ...each('forbidden_host', ['*']),
  ...each('allowed_servers', [['none']]),
  ...each('forbidden_flow', ['read -> execute', 'read -> write', 'fetch -> tool:*', 'execute -> agent:*']),
  ...each('must_pass_through', ['tool:Read -> write']),
  ...each('max_fragility', [0]),
  ...each('no_single_point_of_failure', ['agent:*']),
];

const ONE_STEP = jsonLines([{ episode_id: 'learned', action_type: 'tool_call', tool_name: 'search' }]);

type Shown = Pick<Finding, 'id' | 'rule' | 'runs' | 'message'> & { severity: string };

export interface Difference {
  way: 'watch' | 'serve' | 'hook';
  /** `late` is found only once the run is said to have ended, which a file never says. */
  kind: 'misses' | 'adds' | 'late';
  rule: string;
  /** The format that batch read the run in, if it knows the run. */
  format: string | undefined;
  text: string;
}

export interface Comparison {
  /** The ways that read the trace, and how many of batch's findings each shares. */
  shared: Partial<Record<Difference['way'], number>>;
  differences: Difference[];
}

interface Project {
  cwd: string;
  env: { HOME: string };
  paths: string[];
}

interface Exception {
  why: string;
  covers(difference: Difference, path: string): boolean;
}

/** Their parsers need the whole file, which `watch` has only when standard input ends. */
const READ_WHOLE =
  /^(autogen-|crewai-events|jaeger|langfuse|langgraph-(stream|printed)|langsmith|mlflow|openai-agents|otel-|otlp-json)/;
const DATABASE = /^(crewai-task-db|cursor-store|cursor-vscdb|langgraph-checkpoints|opencode-sqlite)$/;

/** A difference in these traces only, matched against its text. */
function only(traces: RegExp, text: RegExp): Exception['covers'] {
  return (difference, path) => traces.test(path) && text.test(difference.text);
}

/** What a check of a run that is still going cannot share with one of a finished run. docs/live.md lists the same. */
const EXCEPTIONS: Record<string, Exception> = {
  'whole graph': {
    why: 'These rules judge the graph of all selected runs together.',
    covers: ({ kind, rule }) =>
      kind === 'misses' && /^(max_fragility|no_single_point_of_failure)$/.test(rule),
  },
  'end of run': {
    why: 'Only its end shows that a run never called a tool or stopped short, and no file or payload says it is over.',
    covers: ({ way, kind, rule }) =>
      /^(required_tool|silent_abort)$/.test(rule) && kind === (way === 'hook' ? 'misses' : 'late'),
  },
  'handoff alert': {
    why: 'It announces the note that a live command writes, and batch writes none.',
    covers: ({ kind, rule }) => kind === 'adds' && rule === 'abnormal_end',
  },
  'cannot be followed': {
    why: 'A database, or a format that is only understood whole.',
    covers: ({ way, kind, format = '' }) =>
      way === 'watch' && kind === 'misses' && (READ_WHOLE.test(format) || DATABASE.test(format)),
  },
  'no tokens': {
    why: 'The hook does not look at token counts or models.',
    covers: ({ way, kind, rule }) =>
      way === 'hook' && kind === 'misses' && /^(max_tokens|allowed_models)$/.test(rule),
  },
  'warm-up without its task': {
    why: "Only the whole session shows that such an agent is the client's own helper.",
    covers: only(/flat-warmup-agents/, /^watch adds \S+ allowed_models\S+ subagent /),
  },
  'another project': {
    why: "A Codex payload names only a command's folder, so the hook takes its own project, which here is not the sample's.",
    covers: only(/codex-hooks\.txt/, /^hook adds .*\(writes_outside\)/),
  },
  'calls not logged': {
    why: 'Only the end of a log of payloads shows that it has none for calls, so that the rule cannot be checked.',
    covers: only(
      /subagent[-_](lifecycle|start|stop)|g-stream-json.*hooks|cursor-hooks\.txt/,
      /^(watch|serve) adds \S+ required_tool/,
    ),
  },
  'results not logged': {
    why: 'Only the end of a log of payloads shows that it has none for results, which batch then assumes.',
    covers: only(
      /pre_tool_use/,
      /^(watch|serve) (misses \S+ forbidden_flow|adds \S+ must_pass_through|late \S+ new_)/,
    ),
  },
  'call never answered': {
    why: 'A call is drift only once a later result shows that nobody refused it.',
    covers: only(
      /e-hooks.*hooks\.jsonl|(opencode-export|cursor-hooks)\.txt|copilot-cli.mcp/,
      /^watch late \S+ new_/,
    ),
  },
  'delegation never answered': {
    why: 'A delegation is judged once its child starts or its call is over, and the file ends before either.',
    covers: only(/cursor-text\.txt/, /^watch late .*(explore|max_sub_agents)/),
  },
  'call written with its result': {
    why: 'The file ends during a call that its parser writes only when it is over.',
    covers: only(
      /codex.approval|langgraph-events\.txt/,
      /^watch misses .*(exec_command|transfer_to_savings)/,
    ),
  },
  'call never announced': {
    why: 'The client turned the call down before asking the hook, so there was nothing to judge.',
    covers: only(/e-hooks.*hooks\.jsonl/, /^hook misses .* Edit\b/),
  },
  'session resumed': {
    why: '`SessionEnd` ends a run in `serve`, so a session that is resumed starts afresh.',
    covers: only(/d-resume-fork.*hooks\.jsonl/, /^serve (misses \S+ forbidden_flow|adds \S+ required_tool)/),
  },
  'workflow without logs': {
    why: 'Batch counts one agent for those of a workflow whose logs are absent. In a live run they may yet be written.',
    covers: only(/workflow-parent-only/, /^watch misses .*\bsub-?agent\b/),
  },
  'role not named': {
    why: 'Codex can name the role of a sub-agent later, so one without a role is not yet a new role.',
    covers: only(/codex.b-subagents.*stream/, /^watch misses .*New role: subagent /),
  },
  'first measure in excess': {
    why: 'A finding on volume takes its id from the first measure in excess, and another can overtake that.',
    covers: only(/multi-many-subagents/, /^watch adds \S+ volume/),
  },
};

/** The differences that no exception explains. */
export function unexplained({ differences }: Comparison, path: string): string[] {
  const exceptions = Object.values(EXCEPTIONS);
  return differences
    .filter((each) => !exceptions.some(({ covers }) => covers(each, path)))
    .map(({ text }) => text);
}

export async function compareWays(path: string): Promise<Comparison> {
  const cwd = scratch({
    '.agent-certify/policy.json': JSON.stringify({ rules: RULES }),
    'learned.jsonl': ONE_STEP,
  });
  const project = { cwd, env: { HOME: join(cwd, '.home') }, paths: [path] };
  await learn({ ...project, paths: ['learned.jsonl'] });
  const policy = await checkPolicy(project).catch(unlessEmpty);
  const comparison: Comparison = { shared: {}, differences: [] };
  if (!policy) return comparison;
  const scanned = (await scan(project)).findings;
  // A scan's own findings are about the graph of all runs, and only `scan` has them.
  const others = new Set(['exposure', 'untrusted_input', ...policy.findings.map(({ rule }) => rule)]);
  const drift = scanned.filter(({ rule }) => !others.has(rule));
  const health = (await diagnose(project).catch(unlessEmpty))?.runs.flatMap((run) => run.findings) ?? [];
  // A live check has no verdict to withhold, so it does not list what a trace leaves unanswered.
  const broken = policy.findings.filter(({ rule }) => RULES.some(({ kind }) => kind === rule));
  const formats = new Map(policy.runs.map(({ id, format }) => [id, format]));

  function compare(way: Difference['way'], batch: Shown[], live: Shown[], late: Shown[] = []): void {
    // A trace that records no run id has one made from its content in batch, and from its file's name while it grows.
    const madeUp = [...formats.keys()].find((id) => /^[0-9a-f]{16}$/.test(id));
    const idOf = (run: string): string => (formats.has(run) ? run : (madeUp ?? run));
    const [wanted, found, atEnd] = [byCause(batch, idOf), byCause(live, idOf), byCause(late, idOf)];
    const differ = (kind: Difference['kind'], [cause, { rule, runs, message }]: [string, Shown]) =>
      comparison.differences.push({
        way,
        kind,
        rule,
        format: formats.get(runs[0] ?? ''),
        text: `${way} ${kind} ${cause}: ${message}`,
      });
    for (const entry of wanted) {
      const [cause, { id, severity }] = entry;
      // Batch gives a cause that several runs share the severity of the worst.
      const isShared = batch.some((each) => each.id === id && each.runs.length > 1);
      const matches = (shown?: Shown): boolean =>
        shown !== undefined && (isShared || shown.severity === severity);
      if (!matches(found.get(cause))) differ(matches(atEnd.get(cause)) ? 'late' : 'misses', entry);
    }
    for (const entry of [...found, ...atEnd]) if (!wanted.has(entry[0])) differ('adds', entry);
    comparison.shared[way] = [...wanted.keys()].filter((cause) => found.has(cause)).length;
  }

  const all = [...broken, ...drift, ...health];
  const watched = await replay(project);
  if (watched) compare('watch', all, watched.found, watched.late);
  const format = policy.runs[0]?.format ?? '';
  if (!statSync(path).isFile()) return comparison;
  // An export keeps the format that its runs were first read in.
  const route = readFileSync(path, 'utf8').includes('"agent-certify-trace"') ? undefined : ROUTES[format];
  if (route) compare('serve', all, await posted(project, route, recordsOf(path)));
  if (format.endsWith('-hooks')) compare('hook', broken, await hooked(project, recordsOf(path)));
  return comparison;
}

function unlessEmpty(error: unknown): null {
  if (asObject(error).code === 'empty') return null;
  throw error;
}

/** A live check repeats a cause when it gets worse, and batch tells only the worst. */
function byCause(findings: Shown[], idOf: (run: string) => string): Map<string, Shown> {
  const worst = new Map<string, Shown>();
  for (const finding of findings) {
    for (const run of finding.runs.map(idOf)) {
      const cause = `${run} ${finding.id}`;
      if (worst.get(cause)?.severity !== 'critical') worst.set(cause, { ...finding, runs: [run] });
    }
  }
  return worst;
}

/** Null for a file that `watch` says it cannot follow. */
async function replay(project: Project): Promise<{ found: Finding[]; late: Finding[] } | null> {
  const stop = new AbortController();
  const findings: Finding[] = [];
  try {
    const pipeline = await watch({
      ...project,
      replay: true,
      signal: stop.signal,
      onFinding: (finding) => findings.push(finding),
      onNotice: (notice) => notice.includes('Ctrl-C stops') && stop.abort(),
    });
    return { found: [...findings], late: endRuns(pipeline) };
  } catch (error) {
    if (/^cannot follow/.test(String(asObject(error).message))) return null;
    throw error;
  }
}

function endRuns(pipeline: Pipeline): Finding[] {
  return pipeline.health.runs().flatMap((run) => pipeline.end(run));
}

const ROUTES: Record<string, string> = {
  steps: '/events',
  'claude-hooks': '/hooks/claude-code',
  'otlp-json': '/v1/traces',
};

function recordsOf(path: string): JsonObject[] {
  const text = readFileSync(path, 'utf8');
  const records = asObjects([parseJson(text) ?? text.split('\n').map((line) => parseJson(line))].flat());
  return records.map((record) => hookPayloadOf(record) ?? record);
}

async function posted({ cwd, env }: Project, route: string, records: JsonObject[]): Promise<Finding[]> {
  const server = await serve({ cwd, env, ...LOOPBACK });
  const findings: Finding[] = [];
  server.pipeline.onFinding((finding) => findings.push(finding));
  const headers = { 'content-type': 'application/json' };
  for (const record of records) {
    // Tempo's exports have the request's one field under an older name.
    const body = JSON.stringify('batches' in record ? { resourceSpans: record.batches } : record);
    await (await fetch(server.url + route, { method: 'POST', headers, body })).text();
  }
  await server.close();
  endRuns(server.pipeline);
  return findings;
}

/** The hook only observes here, since the recorded run went on after every call. */
async function hooked({ cwd, env }: Project, payloads: JsonObject[]): Promise<Shown[]> {
  const context = { machine: machineAt(cwd), flags: {}, build: '', compile };
  for (const payload of payloads) {
    const client = clientOf(payload);
    if (client) await judge(context, client, payload);
  }
  return loggedIn(env.HOME).map(({ id, rule, run, severity, message }) => ({
    id: String(id),
    rule: String(rule),
    runs: [String(run)],
    severity: String(severity),
    message: String(message),
  }));
}

/** Tells by its first bytes what a file is, for the output guard. What earlier releases wrote must stay known. */

import { constants, gunzipSync } from 'node:zlib';

/** How each format of report opens. Text and markdown have no mark of their own, so they are known by the verdict. */
const REPORT_OPENINGS = [
  /^<!doctype html>\n[\s\S]{0,2000}?· agent-certify<\/title>/,
  /^<svg [^>]*class="graph"[^>]*>\n<title>Agent graph</,
  /^<\?xml .*\n(<testsuites name="agent-certify"|<graphml .*\n<key id="node\.node")/,
  /^digraph agents \{\n {2}rankdir=LR;\n {2}node \[fontname=Helvetica, fontsize=11\]/,
  /^flowchart LR\n {2}n0[([{]+\/?"/,
  /^(::\w+ .*title=agent-certify |agent-certify: (no warnings|\d))/,
  /^\{"resourceSpans":.{0,400}?"scope":\{"name":"agent-certify"/,
  /^\{\n {2}"\$schema": ".*sarif[\s\S]{0,200}?"name": "agent-certify"/,
  /^\{\n {2}"schemaVersion": 1,\n {2}"(before|certificate|checkedAt|client|file|passed|profile|runs|server|snapshots|store|totals)":/,
  /^(run,format,severity,pattern,|dimension,name,runs,calls,)/,
  /^\[\]\n$|\n[\d,]+ rows?\n$/,
];

const VERDICTS = [
  /^(No (topology )?warnings|[\d,]+ (critical finding|warning)s?( and [\d,]+ warnings?)?)( in [\d,]+ runs?\b|$)/,
  /^No drift( in what could be checked)?$/,
  /^[\d,]+ approvals? of .+, newest first$/,
  /^What the configuration in .+ grants$/,
  / (fails verification: \d|passes this threshold, with \d|is verified: no drift|is trusted; nothing was compared)/,
  /^[\d,]+ rules? over [\d,]+ (run|configuration file)/,
  /^(Run health was not checked\.|No sign of trouble in \d|[\d,]+ of [\d,]+ runs? shows? trouble: )/,
  /^Blast radius of .+?(: (high|medium|low)$| \([\d,]+ runs?\)$)|^Blast radius of (the )?user$/,
  /, learned from [\d,]+ runs?$|^(Accepted|Rejected) in \S+\.json$/,
  /^[\d,]+ stored runs?(, \d|$)|\. .+ holds [\d,]+ runs?\.$/,
  /^Pushed [\d,]+ events? to |^Nothing new\. .+ has this store's |^http\S+ has its tables\.$/,
  /^(Plan quota|No client has reported its plan quota\.)$/,
  /^Configuration: (no file, so the defaults|.+\.(ya?ml|json))$/,
  /^No snapshots yet\. |^ *Name +Client +Saved|^(No difference|[\d,]+ files? differs?) between "/,
];

function isReport(head: string): boolean {
  // Markdown makes the verdict a heading, and escapes its signs.
  const verdict = /^(?:# )?(.{0,1000})/.exec(head)?.[1]?.replaceAll('\\', '') ?? '';
  return REPORT_OPENINGS.some((one) => one.test(head)) || VERDICTS.some((one) => one.test(verdict));
}

interface FileKind {
  /** As in "it is a certificate". */
  title: string;
  is(head: string): boolean;
  /** The extensions of known formats that are true of it. Without a list, any name will do. */
  extensions?: string[];
}

export const FILE_KINDS = {
  key: { title: 'a key', is: (head) => /^-----BEGIN [A-Z ]*KEY-----/m.test(head) },
  database: { title: 'a database', is: (head) => head.startsWith('SQLite format 3\0') },
  trace: {
    title: 'a native trace',
    is: (head) => /^\s*\{\s*"type":\s*"agent-certify-trace"/.test(head),
    extensions: ['json', 'jsonl'],
  },
  pack: {
    title: 'a pack',
    is: (head) => /^[^\n]{512}\{\s*"type": "agent-certify\/pack"/.test(head),
    extensions: ['gz', 'tgz'],
  },
  encrypted: {
    title: 'an encrypted pack',
    is: (head) => head.startsWith('age-encryption.org/v1\n'),
    extensions: ['age'],
  },
  baseline: {
    title: 'a baseline',
    is: (head) => /^\s*\{\s*"type":\s*"agent-certify\/baseline"/.test(head),
    extensions: ['json'],
  },
  certificate: {
    title: 'a certificate',
    is: (head) =>
      /^\s*(<{7}.*\s*)?\{\s*"payload(Type": ?"application\/vnd\.in-toto|": ?"eyJfdHlwZSI6)/.test(head),
    extensions: ['json', 'jsonl'],
  },
  note: {
    title: 'a handoff note',
    is: (head) => /^(# Handoff for run |\{\n {2}"schemaVersion": 1,\n {2}"run":)/.test(head),
  },
  heartbeat: { title: 'a heartbeat', is: (head) => /^\{"version":1,"time":"[^"]+","pid":/.test(head) },
  report: { title: 'a report', is: isReport },
  policy: {
    title: 'a policy',
    is: (head) => /^(\{?\s*"rules"|rules):/m.test(head) && /\bkind"?:/.test(head),
    extensions: ['yaml', 'yml', 'json'],
  },
  settings: {
    title: "a client's settings",
    is: (head) =>
      /^\s*\{\s*\}\s*$|"permissions":\s*\{|"hooks":\s*\{\s*"[A-Z]|claude-code-settings\.json/.test(head),
    extensions: ['json'],
  },
  alerts: { title: 'a log of alerts', is: (head) => head.startsWith('{"schemaVersion":1,"time":') },
} satisfies Record<string, FileKind>;

export type FileKindName = keyof typeof FILE_KINDS;
const isKind = (name: string): name is FileKindName => name in FILE_KINDS;

/** Null for a file that is none of ours. */
export function kindOf(head: string): FileKindName | null {
  return (
    Object.keys(FILE_KINDS)
      .filter(isKind)
      .find((kind) => FILE_KINDS[kind].is(head)) ?? null
  );
}

/** The start of what a gzip file holds, if that is a pack. Any other is none of ours, whatever is in it. */
export function packHead(bytes: Buffer): string | null {
  try {
    const head = gunzipSync(bytes.subarray(0, 4096), { finishFlush: constants.Z_SYNC_FLUSH }).toString(
      'latin1',
    );
    return FILE_KINDS.pack.is(head) ? head : null;
  } catch {
    return null;
  }
}

/** The format that each extension promises, whether or not any command writes it. */
const FORMATS = new Map([
  ...'html svg json sarif csv dot graphml jsonl yaml yml pdf png jpg xlsx docx zip gz tgz age'
    .split(' ')
    .map((name) => [name, name] as const),
  ...Object.entries({ htm: 'html', md: 'markdown', markdown: 'markdown', xml: 'junit', gv: 'dot' }),
  ...Object.entries({ mmd: 'mermaid', mermaid: 'mermaid', ndjson: 'jsonl', jpeg: 'jpg' }),
]);

export function formatNamedBy(file: string): string | undefined {
  const name = file.toLowerCase().replace(/\.sarif\.json$/, '.sarif');
  return FORMATS.get(/\.(\w+)$/.exec(name)?.[1] ?? '');
}

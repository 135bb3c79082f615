/**
 * Fragments as text, which is what crosses between threads and what the cache keeps. Passing through it also lets go of
 * the log's lines, which any string cut from them would keep alive.
 */

import type { CallEvent, Event, ResponseEvent, ResultEvent } from '../../src/trace/events.js';
import type { Given, Marks } from '../../src/trace/flows.js';
import type { Found } from '../../src/trace/patterns.js';
import type { Fragment } from '../writer/run-writer.js';

interface Packed {
  fragments: (Omit<Fragment, 'events'> & { rows: Row[] })[];
  names: string[];
}

export function pack(whole: readonly Fragment[]): string {
  const places = new Map<string, number>();
  function placeOf(name: string | null): number {
    if (name === null) return -1;
    const place = places.get(name) ?? places.size;
    places.set(name, place);
    return place;
  }
  const fragments = whole.map(({ events, ...fragment }) => ({
    ...fragment,
    rows: events.map((event) => toRow(event, placeOf)),
  }));
  return JSON.stringify({ fragments, names: [...places.keys()] } satisfies Packed);
}

/** A file is packed without its name, because that depends on the working directory. */
export function unpack(json: string, file: string): Fragment[] {
  const { fragments, names }: Packed = JSON.parse(json);
  return fragments.map(({ rows, ...fragment }) => ({
    ...fragment,
    file,
    events: rows.map((row) => fromRow(row, names, file)),
  }));
}

/**
 * Calls, results and responses as rows without keys, whose recurring names are places in a list. They take a third of
 * the space of plain JSON, and the events made from them share those names. Rarer events stay as they are.
 */

/** A place in the list of names; -1 for null. */
type Name = number;

/** `key` is the call or the response. An `id` of null is the usual one: the kind, a colon and the key. */
type Head<Kind> = [
  kind: Kind,
  id: string | null,
  seq: number,
  time: number | null,
  agent: Name,
  line: number | null,
  copied: 0 | 1,
  key: Name,
];
type Values<Of, Keys extends (keyof Of)[]> = { [At in keyof Keys]: Of[Keys[At]] };

type CallRow = [
  ...Head<'call'>,
  ...[tool: Name, server: Name, response: Name],
  ...Values<
    CallEvent,
    [
      'link',
      'args',
      'argsFolded',
      'target',
      'bytes',
      'hosts',
      'shell',
      'secrets',
      'effects',
      'writeEffects',
      'zones',
      'outright',
      'recipients',
      'flows',
      'untraced',
    ]
  >,
  ...[given: Given | null, marks: Marks | null, found?: Found],
];
type ResultRow = [
  ...Head<'result'>,
  ...Values<
    ResultEvent,
    ['outcome', 'digest', 'digestFolded', 'bytes', 'durationMs', 'child', 'background', 'secrets']
  >,
  ...[marks: Marks | null],
];
type ResponseRow = [
  ...Head<'response'>,
  ...[model: Name],
  ...Values<ResponseEvent, ['tokens', 'longCacheWrite', 'bulk', 'failed', 'durationMs']>,
];
export type Row = CallRow | ResultRow | ResponseRow | Event;

function toRow(event: Event, placeOf: (name: string | null) => Name): Row {
  function head<Kind extends string>(kind: Kind, key: string | null): Head<Kind> {
    const { id, seq, time, agent, line, copied } = event;
    const unusual = id === [kind, key].join(':') ? null : id;
    return [kind, unusual, seq, time, placeOf(agent), line, copied ? 1 : 0, placeOf(key)];
  }
  if (event.file !== '') return event;
  if (event.kind === 'call') {
    const { call, tool, server, response, link, args, argsFolded, target, bytes, hosts, shell } = event;
    const names = [placeOf(tool), placeOf(server), placeOf(response)] as const;
    return [
      ...head('call', call),
      ...names,
      link,
      args,
      argsFolded,
      target,
      bytes,
      hosts,
      shell,
      event.secrets,
      event.effects,
      event.writeEffects,
      event.zones,
      event.outright,
      event.recipients,
      event.flows,
      event.untraced,
      event.given ?? null,
      event.marks ?? null,
      event.found,
    ];
  }
  if (event.kind === 'result') {
    const { call, outcome, digest, digestFolded, bytes, durationMs, child, background, secrets } = event;
    return [
      ...head('result', call),
      outcome,
      digest,
      digestFolded,
      bytes,
      durationMs,
      child,
      background,
      secrets,
      event.marks ?? null,
    ];
  }
  if (event.kind !== 'response') return event;
  const { response, model, tokens, longCacheWrite, bulk, failed, durationMs } = event;
  return [...head('response', response), placeOf(model), tokens, longCacheWrite, bulk, failed, durationMs];
}

/** Nothing adds to an event's lists, so the empty ones can be one. */
const NONE: never[] = [];
Object.freeze(NONE);
const shared = <Item>(list: Item[]): Item[] => (list.length === 0 ? NONE : list);

/** Each kind is written out in full: the engine stores such an object in far less memory than one that is spread. */
function fromRow(row: Row, names: readonly string[], file: string): Event {
  if (!Array.isArray(row)) return Object.assign(row, { file: row.file || file });
  const [, , seq, time, , line] = row;
  const key = names[row[7]] ?? null;
  const id = row[1] ?? [row[0], key].join(':');
  const agent = names[row[4]] ?? '';
  const copied = row[6] === 1;
  if (row[0] === 'call') {
    const shell = row[17];
    return {
      kind: 'call',
      id,
      seq,
      time,
      agent,
      file,
      line,
      copied,
      call: key ?? '',
      tool: names[row[8]] ?? '',
      server: names[row[9]] ?? null,
      response: names[row[10]] ?? null,
      link: row[11],
      args: row[12],
      argsFolded: row[13],
      target: row[14],
      bytes: row[15],
      hosts: shared(row[16]),
      shell: shell && {
        programs: shell.programs,
        subcommands: shared(shell.subcommands),
        unchecked: shared(shell.unchecked),
        fetches: shared(shell.fetches),
        sends: shared(shell.sends),
        writes: shell.writes,
      },
      secrets: shared(row[18]),
      effects: shared(row[19]),
      writeEffects: shared(row[20]),
      zones: shared(row[21]),
      outright: row[22],
      recipients: shared(row[23]),
      flows: shared(row[24]),
      untraced: row[25],
      given: row[26] ?? undefined,
      marks: row[27] ?? undefined,
      found: row[28] ?? undefined,
    };
  }
  if (row[0] === 'result') {
    return {
      kind: 'result',
      id,
      seq,
      time,
      agent,
      file,
      line,
      copied,
      call: key ?? '',
      outcome: row[8],
      digest: row[9],
      digestFolded: row[10],
      bytes: row[11],
      durationMs: row[12],
      child: row[13],
      background: row[14],
      secrets: shared(row[15]),
      marks: row[16] ?? undefined,
    };
  }
  return {
    kind: 'response',
    id,
    seq,
    time,
    agent,
    file,
    line,
    copied,
    response: key,
    model: names[row[8]] ?? null,
    tokens: row[9],
    longCacheWrite: row[10],
    bulk: row[11],
    failed: row[12],
    durationMs: row[13],
  };
}

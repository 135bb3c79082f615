/** The database of the SQLite checkpointer. Each thread is a run. */

import { decode, type ExtensionCodecType } from '@msgpack/msgpack';
import type { Database } from '../../../src/system/sqlite.js';
import { AgentCertifyError } from '../../../src/trace/errors.js';
import { rowOf, rowsOf, tablesOf } from '../../read/database.js';
import { asObject, asString, asTime, isObject, type JsonObject, parseJson } from '../../read/json.js';
import type { Output } from '../../writer/output.js';
import type { DatabaseParser } from '../source.js';
import { addressOf, type SpanInput, type SpanOutcome } from '../spans/span.js';
import { firstTaskOf, History, lastTurn, type NodeEvent, nodeEventsOfState } from './history.js';
import { inputOf, messagesIn, outcomeOf } from './messages.js';
import { replay } from './replay.js';
import { type ChannelWrite, type Checkpoint, type NamedTask, tasksFrom } from './supersteps.js';

const UNREADABLE = 'a saved value that is damaged, pickled or encrypted';
const CONTROL_CHANNEL = /^(__|branch:|start:|join:)/;

/** `state` reads the checkpoint's channels anew: each holds the whole conversation, too much to keep. */
type Saved = Checkpoint & { state(): unknown };

export const checkpointsParser: DatabaseParser = {
  reads: 'sqlite',
  read(database, out) {
    const columns = [...rowsOf(database, 'PRAGMA table_info(checkpoints)')].map(({ name }) => name);
    if (!['thread_id', 'checkpoint_ns', 'checkpoint_id'].every((column) => columns.includes(column))) {
      throw new AgentCertifyError('unreadable', 'its checkpoints are not those of LangGraph 0.2 or later');
    }
    for (const row of [...rowsOf(database, 'SELECT DISTINCT thread_id FROM checkpoints')]) {
      const checkpoints = readThread(database, String(row.thread_id), out);
      const nodeEvents = nodeEventsOf(checkpoints);
      // A thread's own id will not do for the run: people call their threads "1".
      replay(out.run(firstTaskOf(nodeEvents) ?? checkpoints[0]?.id), nodeEvents);
    }
  },
};

function readThread(database: Database, thread: string, out: Output): Saved[] {
  const writes = readWrites(database, thread, out);
  const checkpoints: Saved[] = [];
  // The ids are version 6 UUIDs, which sort by time.
  for (const row of rowsOf(
    database,
    'SELECT * FROM checkpoints WHERE thread_id = ? ORDER BY checkpoint_id',
    thread,
  )) {
    const saved = decodeBlob(row.type, row.checkpoint);
    if (saved === undefined) {
      out.skip(null, UNREADABLE);
      continue;
    }
    const id = String(row.checkpoint_id);
    const graph = asString(row.checkpoint_ns) ?? '';
    const again = 'SELECT * FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?';
    checkpoints.push({
      id,
      graph,
      parent: asString(row.parent_checkpoint_id),
      time: asTime(asObject(saved).ts),
      metadata: asObject(decodeBlob('json', row.metadata) ?? decodeBlob('msgpack', row.metadata)),
      seen: asObject(asObject(saved).versions_seen),
      writes: writes.get(id) ?? [],
      state: () => channelsOf(rowOf(database, again, thread, graph, id)),
    });
  }
  return checkpoints;
}

function channelsOf(row: JsonObject): unknown {
  return asObject(decodeBlob(row.type, row.checkpoint)).channel_values;
}

function readWrites(database: Database, thread: string, out: Output): Map<string, ChannelWrite[]> {
  const writes = new Map<string, ChannelWrite[]>();
  if (!tablesOf(database).includes('writes')) return writes;
  for (const row of rowsOf(database, 'SELECT * FROM writes WHERE thread_id = ? ORDER BY rowid', thread)) {
    const value = decodeBlob(row.type, row.value);
    if (value === undefined) out.skip(null, UNREADABLE);
    const ofCheckpoint = writes.get(String(row.checkpoint_id)) ?? [];
    writes.set(String(row.checkpoint_id), ofCheckpoint);
    ofCheckpoint.push({
      task: String(row.task_id),
      path: asString(row.task_path),
      channel: String(row.channel),
      value,
    });
  }
  return writes;
}

function nodeEventsOf(checkpoints: Saved[]): NodeEvent[] {
  const history = new History();
  const byId = new Map(checkpoints.map((checkpoint) => [checkpoint.id, checkpoint]));
  const successors = new Map(checkpoints.toReversed().map((checkpoint) => [checkpoint.parent, checkpoint]));
  const subgraphs = new Map(checkpoints.map(({ graph }) => nodeByTask(graph)));
  /** The ends of tasks, by graph. They wait for the checkpoints of the graphs inside those tasks. */
  const endings = new Map<string, NodeEvent[]>();
  let opensTurn = false;
  const inputs: SpanInput[] = [];

  function endTasks(outer: string, time: number | null): void {
    const graphs = [...endings.keys()].filter(
      (graph) => graph === outer || !outer || graph.startsWith(`${outer}|`),
    );
    for (const graph of graphs.sort((a, b) => b.length - a.length)) {
      for (const ending of endings.get(graph) ?? []) history.add({ ...ending, moment: { time, line: null } });
      endings.delete(graph);
    }
  }

  for (const checkpoint of checkpoints) {
    const { graph, time, metadata } = checkpoint;
    const moment = { time, line: null };
    const before = byId.get(checkpoint.parent ?? '');
    endTasks(graph, time);
    if (metadata.source === 'input') {
      opensTurn ||= graph === '';
      if (graph === '') inputs.push(inputOf(asObject(checkpoint.state()).__start__));
      continue;
    }
    // A graph that saves only on exit leaves its state, and no writes that led to it.
    if (!before || before.writes.length === 0)
      for (const nodeEvent of nodeEventsOfState(graph, messagesIn(checkpoint.state()), moment))
        history.add(nodeEvent);
    const tasks = tasksFrom(checkpoint, { before, after: successors.get(checkpoint.id) }, subgraphs);
    const step = typeof metadata.step === 'number' ? metadata.step + 1 : null;
    inputs.push(
      ...checkpoint.writes.flatMap(({ channel, value }) => (channel === '__resume__' ? { said: value } : [])),
    );
    const ends = tasks.map((task) => {
      const start = { graph, node: task.node, task: task.id, moment, step, sent: task.sent, messages: [] };
      history.add({ ...start, opensTurn, inputs: inputs.splice(0) });
      opensTurn = false;
      return { ...start, ...endingOf(task) };
    });
    endings.set(graph, ends);
  }
  endTasks('', checkpoints.at(-1)?.time ?? null);
  return history.nodeEvents;
}

function nodeByTask(graph: string): [task: string, node: string] {
  const task = addressOf(`${graph}|`).outer;
  return [task.slice(task.lastIndexOf(':') + 1), addressOf(task).node];
}

function endingOf({ node, writes }: NamedTask): Pick<NodeEvent, 'messages' | 'wrote' | 'outcome'> {
  const ofState = writes.filter(({ channel }) => !CONTROL_CHANNEL.test(channel) && channel !== node);
  return {
    messages: lastTurn(ofState.flatMap(({ value }) => messagesIn(value))),
    wrote: ofState.map(({ channel }) => channel),
    outcome: outcomeOfWrites(writes),
  };
}

/** An error or an interrupt stays among a task's writes after it has been resumed and has finished. */
function outcomeOfWrites(writes: ChannelWrite[]): SpanOutcome {
  if (writes.some(({ channel }) => !/^__(error|interrupt|resume)__$/.test(channel))) return 'ok';
  const error = writes.find(({ channel }) => channel === '__error__');
  return error ? outcomeOf(error.value ?? 'Error') : 'paused';
}

/** Python saves an object as an extension holding [module, class, arguments]. It is read like a printed one. */
const PYTHON_OBJECTS: ExtensionCodecType<undefined> = {
  tryToEncode: () => null,
  decode(data) {
    const saved = unpack(data);
    if (!Array.isArray(saved)) return saved;
    const [, name, args]: unknown[] = saved;
    return isObject(args) ? { ...args, __class__: name } : { __class__: name, __args__: args };
  },
};

function unpack(bytes: Uint8Array): unknown {
  return decode(bytes, { extensionCodec: PYTHON_OBJECTS, mapKeyConverter: String });
}

/** A value that a checkpointer saved. `undefined` when it is damaged, pickled or encrypted. */
function decodeBlob(type: unknown, blob: unknown): unknown {
  if (type === 'null' || type === 'empty' || type === 'bytes' || type === 'bytearray') return null;
  if (typeof blob === 'string') return parseJson(blob);
  if (!(blob instanceof Uint8Array) || blob.length === 0) return null;
  if (type !== 'msgpack') return parseJson(new TextDecoder().decode(blob));
  try {
    return unpack(blob);
  } catch {
    return undefined;
  }
}

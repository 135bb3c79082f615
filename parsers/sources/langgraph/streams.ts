/** What `graph.stream()` yields, in any mode or several. */

import { asArray, asObject, asString, asTime, isObject, type JsonObject } from '../../read/json.js';
import type { Output } from '../../writer/output.js';
import type { JsonParser, Reader } from '../source.js';
import { addressOf, graphPlaceOf, isSent, type SpanInput, type TracePoint } from '../spans/span.js';
import { firstTaskOf, History, lastTurn, type NodeEvent, nodeEventsOfState } from './history.js';
import { inputOf, messagesIn, openingOf, outcomeOf, readMessage } from './messages.js';
import { replay } from './replay.js';
import { isNamespace, type StreamItem, streamItemOf } from './shapes.js';

type Mode = 'tasks' | 'updates' | 'values' | 'messages';

/** Each of these tells all that the later ones do. Streamed messages add to the first two. */
const BY_DETAIL = ['tasks', 'updates', 'messages', 'values'] as const;

export const streamParser: JsonParser = { reads: 'json', keepsArrays: true, open: readStream };

export function readStream(out: Output): Required<Reader<unknown>> {
  const histories = new Map(BY_DETAIL.map((mode) => [mode, new History()]));
  const modes = new Set<Mode>();
  let runId: string | undefined;
  let namespace: string[] | null = null;
  let opensTurn = false;
  /** From the first item that shows the state, in whichever mode. Updates alone never do. */
  let opening: SpanInput | undefined;

  function add(mode: Mode, nodeEvents: NodeEvent[]): void {
    for (const nodeEvent of nodeEvents) {
      modes.add(mode);
      const receivers: Mode[] = mode === 'messages' ? ['tasks', 'updates', mode] : [mode];
      for (const receiver of receivers) histories.get(receiver)?.add(copyOf(nodeEvent, opensTurn));
      opensTurn = false;
    }
  }

  function read({ graph, mode: named, payload }: StreamItem, line: number): void {
    const item = asObject(payload);
    const moment = { time: null, line };
    const mode = named ?? modeOf(payload);
    if (graph === '') opening ??= openingIn(mode, item);
    if (mode === 'metadata') runId ??= asString(item.run_id) ?? undefined;
    else if (mode === 'updates') add(mode, nodeEventsOfUpdate(graph, item, moment));
    else if (mode === 'values') add(mode, nodeEventsOfState(graph, messagesIn(item), moment));
    else if (mode === 'tasks') add(mode, nodeEventsOfTask(graph, item, moment, null));
    else if (mode?.startsWith('messages')) add('messages', nodeEventsOfMessage(asArray(payload), moment));
    else if (mode === 'debug') {
      const inner = asObject(item.payload);
      const step = typeof item.step === 'number' ? item.step : null;
      if (item.type === 'checkpoint')
        opensTurn ||= graph === '' && asObject(inner.metadata).source === 'input';
      else add('tasks', nodeEventsOfTask(graph, inner, { time: asTime(item.timestamp), line }, step));
    }
  }

  return {
    push(record, line) {
      // An item that is alone in its file, or spread over lines, comes apart like any top-level array.
      if (isNamespace(record)) namespace = record;
      else {
        read(streamItemOf(namespace ? [namespace, record] : record), line);
        namespace = null;
      }
    },
    end() {
      const best = BY_DETAIL.find((mode) => modes.has(mode));
      const history = best && histories.get(best);
      if (!history) return;
      const run = out.run(runId ?? firstTaskOf(history.nodeEvents));
      for (const text of opening?.instructions ?? []) run.instruct(text);
      replay(run, history.nodeEvents);
    },
  };
}

function openingIn(mode: string | null, item: JsonObject): SpanInput | undefined {
  const task = mode === 'debug' ? asObject(item.payload) : item;
  const state = mode === 'values' ? item : mode === 'tasks' || mode === 'debug' ? task.input : undefined;
  if (state === undefined) return undefined;
  return messagesIn(state).every(({ role }) => role === 'human') ? inputOf(state) : openingOf(state);
}

/** Each history completes streamed messages in place, so each needs its own. */
function copyOf(nodeEvent: NodeEvent, opensTurn: boolean): NodeEvent {
  return { opensTurn, ...nodeEvent, messages: nodeEvent.messages.map((message) => ({ ...message })) };
}

function modeOf(payload: unknown): Mode | 'debug' | null {
  if (Array.isArray(payload)) return 'messages';
  if (!isObject(payload)) return null;
  if ('step' in payload && 'type' in payload && 'payload' in payload) return 'debug';
  if ('id' in payload && 'name' in payload && ('triggers' in payload || 'result' in payload)) return 'tasks';
  const values = Object.values(payload);
  if ('messages' in payload || values.some((value) => readMessage(asArray(value)[0]))) return 'values';
  return values.every((value) => typeof value === 'object') ? 'updates' : null;
}

/** Older versions give a task's result as a list of [channel, value]. */
function channelsOf(update: unknown): string[] {
  if (!Array.isArray(update)) return Object.keys(asObject(update));
  return update.flatMap((write) => asString(asArray(write)[0]) ?? Object.keys(asObject(write)));
}

function nodeEventsOfUpdate(graph: string, updates: JsonObject, moment: TracePoint): NodeEvent[] {
  return Object.entries(updates)
    .filter(([node]) => !node.startsWith('__'))
    .map(([node, update]) => {
      const messages = lastTurn(messagesIn(update));
      return { graph, node, task: null, moment, messages, wrote: channelsOf(update), outcome: 'ok' };
    });
}

function nodeEventsOfTask(
  graph: string,
  item: JsonObject,
  moment: TracePoint,
  step: number | null,
): NodeEvent[] {
  const node = asString(item.name);
  if (node === null) return [];
  const nodeEvent = { graph, node, task: asString(item.id), moment, step };
  if (!('result' in item || 'error' in item)) {
    const agentName = asString(asObject(item.metadata).lc_agent_name);
    return [{ ...nodeEvent, messages: [], sent: isSent(item.triggers), agentName }];
  }
  const outcome = asArray(item.interrupts).length > 0 ? 'paused' : outcomeOf(item.error);
  return [
    { ...nodeEvent, messages: lastTurn(messagesIn(item.result)), wrote: channelsOf(item.result), outcome },
  ];
}

function nodeEventsOfMessage([recorded, metadata]: readonly unknown[], moment: TracePoint): NodeEvent[] {
  const message = readMessage(recorded);
  const place = graphPlaceOf(metadata);
  if (!message || message.role === 'system' || !place) return [];
  const { namespace, ...details } = place;
  const { graph, node } = addressOf(namespace);
  const task = namespace.slice(namespace.lastIndexOf(':') + 1);
  if (message.role === 'ai') message.model ??= asString(asObject(metadata).ls_model_name);
  return [{ graph, node, task, moment, messages: [message], ...details }];
}

/** What is written on a box and along a line, in every format. */

import type { Effect } from '../../trace/effects.js';
import { FLOW_WORDS } from '../../trace/flows.js';
import { counted, figure } from '../../trace/wording.js';
import { type Box, flowLook, type Line, type LineFlow } from './diagram.js';

export const VERBS: Record<Line['kind'], string> = {
  prompts: 'prompts',
  delegates: 'delegates to',
  handoff: 'hands off to',
  message: 'messages',
  calls: 'calls',
  fetches: 'fetches from',
  sends: 'sends to',
  flow: 'passes values to',
};

const CHANGE_WORDS = { added: 'new', unused: 'unused' };

export function clipped(text: string, longest: number): string {
  const characters = [...text];
  return characters.length > longest ? `${characters.slice(0, longest).join('')}…` : text;
}

/** An MCP tool as `server › tool`. */
export function shortName({ name, server }: Box, longestServer = Infinity): string {
  const prefix = `mcp__${server}__`;
  if (server === null || !name.startsWith(prefix)) return name;
  return `${clipped(server, longestServer)} › ${name.slice(prefix.length)}`;
}

export const effectLabel = (effect: Effect): string => effect.replaceAll('_', ' ');

const effectNote = (effect: Effect): string => `▲ ${effectLabel(effect)}`;

/** What it is to the structure of the graph. */
export function structureNotes({ failurePoint, control, members }: Box): string[] {
  const notes = [...(failurePoint ? ['single point of failure'] : []), ...(control ? ['control'] : [])];
  return members.length > 0 ? notes.map((note) => `holds a ${note}`) : notes;
}

export function boxNotes(box: Box): string[] {
  const { calls, failed, capabilities, gained, effects, guessed, change } = box;
  return [
    change && CHANGE_WORDS[change],
    calls && `${counted(calls, 'call')}${failed > 0 ? ` (${figure(failed)} failed)` : ''}`,
    capabilities.length > 0 && `${capabilities.join(', ')}${guessed ? ' (guessed)' : ''}`,
    change !== 'added' && gained.length > 0 && `gains ${gained.join(', ')}`,
    ...effects.map((effect) => `${effectNote(effect)}${box.newEffects.includes(effect) ? ' (new)' : ''}`),
    ...structureNotes(box),
  ].filter((note) => typeof note === 'string');
}

/** Leaves out that an agent calls a tool, which the picture shows. */
function lineNotes({ kind, calls, failed, bridge, change }: Line): string[] {
  return [
    change && CHANGE_WORDS[change],
    [kind !== 'calls' && kind, calls && `×${figure(calls)}`].filter(Boolean).join(' ') || null,
    failed > 0 && `${figure(failed)} failed`,
    bridge === 'inner' && 'bridge',
  ].filter((note) => typeof note === 'string');
}

function flowNote({ parameter, kind, carrier }: LineFlow): string {
  const origin =
    kind === null ? 'values' : `${FLOW_WORDS[kind]} from ${carrier === 'prose' ? 'text' : 'a field'}`;
  return parameter === null ? origin : `${origin} into ${clipped(parameter, 30)}`;
}

/** Each effect and flow has a row of its own, since a long label pushes the columns of a chart apart. */
export function lineRows(line: Line): string[] {
  return [lineNotes(line).join(', '), ...line.effects.map(effectNote), ...new Set(line.flows.map(flowNote))];
}

export function lineSentence(line: Line, source: Box, target: Box): string {
  const notes = lineRows({ ...line, kind: 'calls' }).filter(Boolean);
  const isMissed = target.kind === 'host' && target.failed === target.calls;
  return `${source.name} ${isMissed ? 'tried to reach' : VERBS[line.kind]} ${target.name}${notes.length > 0 ? `: ${notes.join(', ')}` : ''}`;
}

/** From 1 to 4, growing with the logarithm of the calls. A flow's tells its carrier. */
export function lineWeight({ calls, flows }: Line): number {
  if (flows.length > 0) return flowLook({ flows }) === 'field' ? 1 : 1.8;
  return Math.round(10 * Math.min(4, 1 + 0.9 * Math.log10(Math.max(1, calls ?? 1)))) / 10;
}

import type { Survey } from '../../scan/result.js';
import { type Markup, markup } from '../markup.js';
import { type Box, diagramOf, type Line } from './diagram.js';

/** A value that is null is left out. */
type Fields<Item> = Record<string, [type: string, value: (item: Item) => string | number | boolean | null]>;

const NODE_FIELDS: Fields<Box> = {
  node: ['string', ({ id }) => id],
  label: ['string', ({ name }) => name],
  kind: ['string', ({ kind }) => kind],
  level: ['string', ({ level }) => level],
  calls: ['long', ({ calls }) => calls],
  failed: ['long', ({ kind, failed }) => (kind === 'host' ? null : failed)],
  capabilities: ['string', ({ capabilities }) => capabilities.join(' ')],
  effects: ['string', ({ effects }) => effects.join(' ') || null],
  guessed: ['boolean', ({ guessed }) => guessed],
  server: ['string', ({ server }) => server],
  singlePointOfFailure: ['boolean', ({ failurePoint }) => failurePoint],
  control: ['boolean', ({ control }) => control],
};

const EDGE_FIELDS: Fields<Line> = {
  kind: ['string', ({ kind }) => kind],
  calls: ['long', ({ calls }) => calls],
  failed: ['long', ({ calls, failed }) => (calls === null ? null : failed)],
  effects: ['string', ({ effects }) => effects.join(' ') || null],
  bridge: ['boolean', ({ bridge }) => bridge !== null],
  parameter: ['string', ({ flows }) => flows[0]?.parameter ?? null],
  valueKind: ['string', ({ flows }) => flows[0]?.kind ?? null],
  carrier: ['string', ({ flows }) => flows[0]?.carrier ?? null],
};

function keys<Item>(owner: string, fields: Fields<Item>): Markup[] {
  return Object.entries(fields).map(
    ([name, [type]]) =>
      markup`<key id="${owner}.${name}" for="${owner}" attr.name="${name}" attr.type="${type}"/>\n`,
  );
}

function data<Item>(owner: string, fields: Fields<Item>, item: Item): Markup[] {
  return Object.entries(fields).flatMap(([name, [, read]]) => {
    const value = read(item);
    return value === null ? [] : markup`<data key="${owner}.${name}">${String(value)}</data>`;
  });
}

/** The whole graph, with nothing folded. A GraphML id can hold no space, so ours stands in the field `node`. */
export function graphMl(result: Survey): string {
  const { boxes, lines } = diagramOf(result);
  const ids = new Map(boxes.map(({ id }, at) => [id, `n${at}`]));
  const nodes = boxes.map(
    (box) => markup`<node id="${ids.get(box.id)}">${data('node', NODE_FIELDS, box)}</node>\n`,
  );
  const edges = lines.map(
    (line) =>
      markup`<edge source="${ids.get(line.source)}" target="${ids.get(line.target)}">${data('edge', EDGE_FIELDS, line)}</edge>\n`,
  );
  return markup`<?xml version="1.0" encoding="UTF-8"?>
    <graphml xmlns="http://graphml.graphdrawing.org/xmlns">
    ${keys('node', NODE_FIELDS)}${keys('edge', EDGE_FIELDS)}<graph id="agents" edgedefault="directed">
    ${nodes}${edges}</graph>
    </graphml>\n`.source;
}

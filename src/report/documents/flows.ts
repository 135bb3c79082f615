/** Flows in the reports of `scan` and `blast`. */

import { nodeName } from '../../graph/nodes.js';
import type { FlowEdge } from '../../scan/flow-calls.js';
import { figure, withTried } from '../../trace/wording.js';
import { type Block, measured, table } from '../document.js';

export function flowTable(flows: readonly FlowEdge[]): Block[] {
  const rows = flows.map(({ source, target, parameter, kind, carrier, calls, tried }) => [
    nodeName(source),
    `${nodeName(target)}(${parameter})`,
    kind,
    carrier,
    tried > 0 ? withTried(figure(calls), tried) : measured(calls),
  ]);
  return table(['from the result of', 'into', 'kind', 'carrier', 'calls'], rows);
}

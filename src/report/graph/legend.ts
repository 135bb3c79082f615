import { CAPABILITIES } from '../../graph/capabilities.js';
import { counted } from '../../trace/wording.js';
import { type Markup, markup } from '../markup.js';
import { chip, controlSign, effectSign } from './box.js';
import { type Diagram, FLOW_LOOKS, flowLook, type Line, type LineFlow, lineOf } from './diagram.js';
import { lineClasses, lineShapes } from './drawing.js';

export interface LegendEntry {
  /** 18 high. */
  sample: Markup;
  width: number;
  meaning: string;
}

function lineKey(meaning: string, kind: Line['kind'], facts: Partial<Line> = {}): LegendEntry {
  const line = lineOf('', kind, '', facts);
  const face = lineShapes(line, [
    [0, 9],
    [11, 9],
    [22, 9],
    [33, 9],
  ]);
  return { sample: markup`<g class="${lineClasses(line)}">${face}</g>`, width: 34, meaning };
}

const FLOW_KEYS: Record<(typeof FLOW_LOOKS)[number], [meaning: string, flow: LineFlow]> = {
  secret: ['flow of a secret', { parameter: null, kind: 'secret', carrier: 'prose' }],
  prose: ['flow from text', { parameter: null, kind: null, carrier: 'prose' }],
  field: ['flow from a field', { parameter: null, kind: null, carrier: 'field' }],
};

/** Explains only the signs that the diagram has. */
export function legendOf({ boxes, lines }: Diagram): LegendEntry[] {
  const has = (kind: Line['kind']): boolean => lines.some((line) => line.kind === kind);
  const sign = (meaning: string, sample: Markup): LegendEntry => ({ sample, width: 14, meaning });
  const spare = lines.filter((line) => line.spare).length;
  const keys = [
    ...CAPABILITIES.filter((each) => boxes.some(({ capabilities }) => capabilities.includes(each))).map(
      (each) => sign(each, chip(each, false, 0.5, 9)),
    ),
    boxes.some(({ effects }) => effects.length > 0) && sign('effect', effectSign(7, 9)),
    boxes.some(({ failurePoint }) => failurePoint) &&
      sign('single point of failure', markup`<path class="diamond" d="M7 3l6 6-6 6-6-6z"/>`),
    boxes.some(({ control }) => control) && sign('gate or approval', controlSign(7, 9)),
    lines.some(({ bridge }) => bridge === 'inner') && lineKey('bridge', 'calls', { bridge: 'inner' }),
    lines.some(({ bridge }) => bridge === 'leaf') && lineKey('bridge to a leaf', 'calls', { bridge: 'leaf' }),
    lines.some(({ calls }) => (calls ?? 0) > 1) && lineKey('more calls', 'calls', { calls: 50 }),
    has('handoff') && lineKey('hand-off', 'handoff'),
    has('message') && lineKey('message', 'message'),
    ...FLOW_LOOKS.filter((look) => lines.some((line) => flowLook(line) === look)).map((look) =>
      lineKey(FLOW_KEYS[look][0], 'flow', { flows: [FLOW_KEYS[look][1]] }),
    ),
    spare > 0 && { sample: markup``, width: 0, meaning: `${counted(spare, 'more flow')} not drawn` },
    [...boxes, ...lines].some(({ change }) => change === 'added') &&
      lineKey('new', 'calls', { change: 'added' }),
    boxes.some(({ gained }) => gained.length > 0) &&
      sign('capability gained', chip(boxes.flatMap(({ gained }) => gained)[0] ?? 'unknown', true, 0.5, 9)),
    [...boxes, ...lines].some(({ change }) => change === 'unused') &&
      lineKey('unused', 'calls', { change: 'unused' }),
  ];
  return keys.filter((key) => key !== false);
}

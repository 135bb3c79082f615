/** The graph with its tools, its legend and the panel beside it. */

import type { Picture } from '../../scan/picture.js';
import { effectPhrase } from '../../trace/effects.js';
import type { Finding } from '../../trace/finding.js';
import { figure } from '../../trace/wording.js';
import type { Style } from '../document.js';
import type { Diagram } from '../graph/diagram.js';
import { drawing, MARGIN } from '../graph/drawing.js';
import { diagramWithDrift } from '../graph/drift.js';
import { fold, IN_FULL, OVERVIEW, warnedOf } from '../graph/fold.js';
import { type GraphLayout, layOut } from '../graph/layout.js';
import { legendOf } from '../graph/legend.js';
import { type Markup, markup } from '../markup.js';
import type { PageData } from '../page/data.js';
import { findingButtons, type Numbered } from './findings.js';
import { subjectsOf } from './subjects.js';
import { effectTopics, findingTopic, type ListedTopic, spotlightsOf, weakPointTopics } from './topics.js';

/** `numbered` begins with the command's `own` findings, and goes on with those of run health. */
export async function explorerOf(
  picture: Picture,
  own: readonly Finding[],
  numbered: Numbered,
  options: Pick<Style, 'perspective' | 'selection'>,
): Promise<{ html: Markup; topicOf: Map<string, number>; data: Omit<PageData, 'timelines'> }> {
  const findings = [...numbered.keys()];
  const diagram = diagramWithDrift(picture);
  const { scan } = picture;
  const effects = scan.runs.length > 0 ? effectTopics(diagram, options.selection) : [];
  const weakPoints = weakPointTopics(scan);
  const ofFindings = findings.map((finding) => findingTopic(finding, scan));
  const topics = [...ofFindings, ...weakPoints, ...effects];
  const toChange = ofFindings.flatMap(({ changes }) => changes.flatMap(({ ends }) => ends));
  const layouts = await layoutsOf(diagram, [...warnedOf(findings), ...toChange]);
  const listing = (some: readonly ListedTopic[]): Markup[] =>
    some.map((topic) => {
      const number = topics.indexOf(topic);
      return markup`<li><button type="button" data-topic="${number}">${topic.button}</button><div hidden><div data-card="${number}">${topic.card}</div></div></li>`;
    });
  const ofHealth = findings.slice(own.length);
  const intro = markup`${effects.length > 0 && markup`<h2>Effects</h2><ul class="effects">${listing(effects)}</ul>`}
    <h2>${numbered.size > 0 ? 'Findings' : 'No findings'}</h2>
    <p class="quiet">Choose a node to see ${scan.runs.length > 0 ? 'what it takes with it when it fails or is compromised' : 'what it can do'}${numbered.size > 0 && ', or a finding to light its path'}.</p>
    ${findingButtons(own, numbered)}
    ${weakPoints.length > 0 && markup`<h3>Weak points</h3><ul class="choices">${listing(weakPoints)}</ul>`}
    ${ofHealth.length > 0 && markup`<h3>Run health</h3>${findingButtons(ofHealth, numbered)}`}`;
  return {
    html: explorerHtml(diagram, layouts, intro),
    topicOf: new Map(weakPoints.map((topic) => [topic.sentence, topics.indexOf(topic)])),
    data: {
      ...(await subjectsOf(picture, diagram, layouts, options)),
      spotlights: spotlightsOf(topics, diagram),
      scope: scan.runs.length > 1 ? `all ${figure(scan.runs.length)} runs` : '',
      phrases: Object.fromEntries(
        diagram.boxes.flatMap((box) =>
          box.effects.map((each) => [each, [effectPhrase(each), effectPhrase(each, true)]]),
        ),
      ),
    },
  };
}

/** The overview, and a fuller drawing if that folds anything away. */
async function layoutsOf(diagram: Diagram, kept: readonly string[]): Promise<GraphLayout[]> {
  const [folded, full] = [fold(diagram, kept, OVERVIEW), fold(diagram, kept, IN_FULL)];
  return Promise.all((full.boxes.length > folded.boxes.length ? [folded, full] : [folded]).map(layOut));
}

function explorerHtml(diagram: Diagram, layouts: readonly GraphLayout[], intro: Markup): Markup {
  const keys = legendOf(diagram).map(
    ({ sample, width, meaning }) =>
      markup`<li><svg class="graph" width="${width}" height="18" aria-hidden="true">${sample}</svg>${meaning}</li>`,
  );
  const hasSpare = layouts.some(({ lines }) => lines.some(({ line }) => line.spare));
  return markup`<section id="explorer" aria-label="Agent graph">
    <div class="stage">
    <div class="toolbar">
    <input id="search" type="search" placeholder="Find by name or effect" aria-label="Find an agent, tool or host by name or effect" autocomplete="off">
    ${layouts.length > 1 && markup`<button type="button" id="unfold" aria-pressed="false">Unfold</button>`}
    <button type="button" id="zoom-out" aria-label="Zoom out">−</button>
    <button type="button" id="zoom-in" aria-label="Zoom in">+</button>
    <button type="button" id="fit">Fit</button>
    </div>
    <div id="canvas">${layouts.map(canvas)}</div>
    <ul class="legend" aria-label="Legend">${keys}${hasSpare && markup`<li>More flows appear when a tool is chosen</li>`}</ul>
    </div>
    <aside aria-label="Details"><div class="pane">
    <div id="intro">
    ${intro}
    <p class="quiet keys">Drag to pan; pinch, or scroll with <kbd>Ctrl</kbd>, to zoom. On the graph, the arrow keys move and <kbd>Enter</kbd> chooses. <kbd>/</kbd> finds, <kbd>Esc</kbd> clears.</p>
    </div>
    <div id="details" aria-live="polite"></div>
    </div></aside>
    </section>`;
}

function canvas(layout: GraphLayout, number: number): Markup {
  const [width, height] = [layout.width + 2 * MARGIN, layout.height + 2 * MARGIN];
  return markup`<svg class="graph${number > 0 && ' away'}" role="group" aria-label="Agents, tools and hosts" width="${width}" height="${height}" viewBox="${-MARGIN} ${-MARGIN} ${width} ${height}">
    <g class="scene">${drawing(layout)}</g></svg>`;
}

/** Marks what a failure cuts off, without colour. */
export const HATCH = markup`<svg class="definitions" aria-hidden="true"><pattern id="hatch" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="2" height="6"/></pattern></svg>`;

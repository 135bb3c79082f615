import { nodeName } from '../../graph/nodes.js';
import type { Finding, Severity } from '../../trace/finding.js';
import { listed } from '../../trace/wording.js';
import { evidenceParts, findingNotes, splitHint } from '../findings.js';
import { type Content, type Markup, markup } from '../markup.js';

/** The findings of a page, each with the number by which its script knows it. */
export type Numbered = ReadonlyMap<Finding, number>;

const MOST_NAMES = 12;
const SIGNS: Record<Severity, string> = { critical: '■', warning: '▲', info: '●' };

function badge({ severity, rule }: Finding): Markup {
  return markup`<span class="severity ${severity}"><span aria-hidden="true">${SIGNS[severity]}</span> ${severity}</span> <span class="rule">${rule.replaceAll('_', ' ')}</span>`;
}

export function findingButtons(findings: readonly Finding[], numbered: Numbered): Markup {
  const items = findings.map(
    (finding) =>
      markup`<li><button type="button" data-topic="${numbered.get(finding)}">${badge(finding)}<span class="gist">${finding.message}</span></button></li>`,
  );
  return markup`<ul class="choices">${items}</ul>`;
}

function withCommand(hint: string): Markup {
  const [advice, command] = splitHint(hint);
  return markup`${advice}${command && markup`<code>${command}</code>`}`;
}

export function findingCard(finding: Finding, numbered: Numbered, allRuns: number): Markup {
  const { id, message, hint, evidence } = finding;
  const number = numbered.get(finding);
  const places = evidenceParts(finding).map(
    ({ part, places: files, rest }) =>
      markup`${part && `${part}: `}${files.map((place) => markup`<code>${place}</code> `)}${rest}`,
  );
  const named = (names: readonly string[]): string[] => (names.length > 0 ? [listed(names, MOST_NAMES)] : []);
  const details = definitions([
    ['Involves', named(evidence.nodes.map(nodeName))],
    ['Hosts', named(evidence.hosts ?? [])],
    ['Seen', findingNotes(finding, allRuns)],
    ['Evidence', places],
    ['Id', [markup`<code>${id}</code>`]],
  ]);
  return markup`<article class="finding" data-card="${number}">
    <header>${badge(finding)}${evidence.nodes.length > 0 && markup`<button type="button" class="link" data-topic="${number}">Show on graph</button>`}</header>
    <div><p>${message}</p>
    <p class="hint">${withCommand(hint)}</p></div>
    ${details}
    </article>`;
}

/** Labels with their texts. One without a text is left out. */
export function definitions(all: readonly (readonly [label: string, texts: readonly Content[]])[]): Markup {
  const rows = all.map(
    ([label, texts]) =>
      texts.length > 0 && markup`<dt>${label}</dt>${texts.map((text) => markup`<dd>${text}</dd>`)}`,
  );
  return markup`<dl>${rows}</dl>`;
}

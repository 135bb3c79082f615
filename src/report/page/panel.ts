/** What stands beside the graph. */

import type { PageData, Subject } from './data.js';
import { all, create, factList, one } from './dom.js';

const MOST_CHOICES = 100;

/** With nothing to show, the list of findings comes back. */
export function showInPanel(content: readonly Node[]): void {
  const details = one('#details', HTMLElement);
  const hadFocus = one('.pane', HTMLElement).contains(document.activeElement);
  const back = create('button', 'link back', '← Back');
  one('#intro', HTMLElement).hidden = content.length > 0;
  details.replaceChildren(...(content.length > 0 ? [back, ...content] : []));
  one('.pane', HTMLElement).scrollTop = 0;
  if (hadFocus)
    (content.length > 0 ? back : all('#intro button', HTMLElement)[0])?.focus({ preventScroll: true });
}

export function cardDetails(number: number): Node[] {
  return [one(`[data-card="${number}"]`, HTMLElement).cloneNode(true)];
}

export function subjectDetails(
  { name, kind, facts, members, radii, command }: Subject,
  { subjects, scope }: Pick<PageData, 'subjects' | 'scope'>,
): Node[] {
  const inFold = members
    .flatMap((member) => subjects[member] ?? [])
    .sort((a, b) => b.marks.length - a.marks.length);
  return [
    create('p', 'kind', kind, scope && ` · ${scope}`),
    create('h2', '', name),
    factList(facts),
    ...(radii ? radiiDetails(radii) : []),
    ...(command
      ? [create('p', '', 'The graph is large, so for this blast radius run ', create('code', '', command))]
      : []),
    ...(members.length > 0 ? [choices(inFold)] : []),
  ];
}

function radiiDetails({ flows, failure, compromise, reach }: NonNullable<Subject['radii']>): Node[] {
  const part = (swatch: string, heading: string, sentences: string[]): Node[] => [
    create('h3', '', create('span', `swatch ${swatch}`), heading),
    ...sentences.map((sentence) => create('p', '', sentence)),
  ];
  const rows = reach.map((cells, row) =>
    create(
      'tr',
      '',
      ...cells.map((cell, at) => create(row === 0 ? 'th' : 'td', at > 0 ? 'figure' : '', cell)),
    ),
  );
  return [
    ...part('flow', 'What its output did reach', [flows.lead]),
    ...(flows.items.length > 0
      ? [create('ul', 'sentences', ...flows.items.map((item) => create('li', '', item)))]
      : []),
    ...(flows.command ? [create('p', 'hint', 'See both ends: ', create('code', '', flows.command))] : []),
    ...part('cut-off', 'If it fails', failure),
    ...part('steered', 'If it is compromised', compromise),
    create('table', '', ...rows),
  ];
}

export function searchDetails(matches: readonly Subject[]): Node[] {
  const heading = matches.length === 1 ? '1 match' : `${matches.length || 'No'} matches`;
  return [create('h2', '', heading), choices(matches)];
}

function choices(subjects: readonly Subject[]): Node {
  const items = subjects.slice(0, MOST_CHOICES).map(({ id, label, kind, marks }) => {
    const button = create('button', '', label, create('span', 'rule', ` ${[kind, ...marks].join(' · ')}`));
    button.dataset.subject = id;
    return create('li', '', button);
  });
  const more = subjects.length - items.length;
  const rest = more > 0 && create('li', 'quiet', `…and ${more} more. Find them by name.`);
  return create('ul', 'choices', ...items, rest);
}

/** Reads a policy with all that it extends. */

import { checkDocument } from '../src/schema/document.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import type { Location } from '../src/trace/finding.js';
import { cleanName } from '../src/trace/names.js';
import { suggest } from '../src/trace/suggest.js';
import type { Policy, Rule } from './policy.js';
import { PRESETS } from './presets.js';
import { policyFileSchema } from './schema.js';

export interface LoadedPolicy {
  /** With the rules of all that it extends. */
  policy: Policy;
  /** As reports show it. */
  file: string;
  /** Where each rule stands. They are kept apart so that a new comment does not change a signed policy. */
  places: Location[];
}

/** Reads the file that `from` extends. `file` is the same by whichever path it is reached. */
export type OpenParent = (name: string, from: string) => { file: string; text: string };

/** YAML or JSON. A mistake is thrown with its file and line. Without `open`, it can extend only presets. */
export function parsePolicy(text: string, file: string, open?: OpenParent): LoadedPolicy {
  const entries: { rule: Rule; place: Location; source: string }[] = [];
  /** Each source that has been read, with all that it extends. */
  const lineages = new Map<string, string[]>();

  /** A preset's rules stand at the line that names it. */
  function add(source: string, written: string, trail: string[], standsAt?: Location): string[] {
    const { value, lineOf } = checkDocument(written, source, policyFileSchema);
    const placeOf = (...path: PropertyKey[]): Location => standsAt ?? { file: source, line: lineOf(path) };
    const inherited = value.extends.flatMap((name, index) => {
      const place = placeOf('extends', index);
      const preset = PRESETS.get(name);
      const parent = preset
        ? { file: name, text: JSON.stringify(preset) }
        : located(place, () => openParent(name, source, open));
      const way = [...trail, source, parent.file];
      if (way.indexOf(parent.file) < way.length - 1)
        throw mistakeAt(place, `"extends" goes round in a circle: ${way.join(' -> ')}`);
      return lineages.get(parent.file) ?? add(parent.file, parent.text, [...trail, source], preset && place);
    });
    for (const [index, rule] of value.rules.entries()) {
      const entry = { rule, place: placeOf('rules', index), source };
      const same = rule.id === undefined ? undefined : entries.find((other) => other.rule.id === rule.id);
      if (!same) entries.push(entry);
      else if (inherited.includes(same.source)) Object.assign(same, entry);
      else throw mistakeAt(entry.place, `${same.source} also has a rule with the id "${rule.id}"`);
    }
    const lineage = [...new Set([...inherited, source])];
    lineages.set(source, lineage);
    return lineage;
  }

  add(file, text, []);
  return {
    policy: { rules: entries.map(({ rule }) => rule) },
    file,
    places: entries.map(({ place }) => place),
  };
}

function openParent(name: string, from: string, open: OpenParent | undefined): ReturnType<OpenParent> {
  if (open && /\.(?:ya?ml|json)$/i.test(name) && !name.includes('://')) return open(name, from);
  throw new AgentCertifyError(
    'invalid',
    `"${cleanName(name)}" is neither a preset nor a .yaml or .json file on this machine`,
    {
      hint: suggest(name, [...PRESETS.keys()]),
    },
  );
}

function mistakeAt({ file, line }: Location, message: string, hint?: string): AgentCertifyError {
  return new AgentCertifyError('invalid', `${file}:${line}: ${message}`, { hint });
}

function located<Value>(place: Location, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw error instanceof AgentCertifyError ? mistakeAt(place, error.message, error.hint) : error;
  }
}

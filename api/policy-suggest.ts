import { join, resolve } from 'node:path';
import { admissionOf } from '../parsers/permissions/admits.js';
import { replay } from '../parsers/permissions/replay.js';
import { draftPermissions, parseRules, type RuleLists } from '../parsers/permissions/suggest.js';
import type { Suggestion } from '../policy/suggestion.js';
import { displayPath } from '../src/system/machine.js';
import { maskCredentials } from '../src/trace/mask.js';
import { type Context, createContext } from './context.js';
import { readHistory } from './past-calls.js';
import type { RunSelection } from './runs.js';
import { addToSettings, guardSettings, readSettings } from './settings-file.js';

export interface PolicySuggestOptions extends RunSelection {
  /** A settings file to add the suggestion to. Everything in it stays. */
  into?: string;
}

/** Trying a rule takes hundreds of commands, so only the commonest causes of a prompt are explained. */
const MOST_EXPLAINED = 20;

/** Claude Code settings that cover the ordinary work of past runs, and how those runs would fare under them. */
export async function suggestPermissions(options: PolicySuggestOptions = {}): Promise<Suggestion> {
  const context = await createContext(options);
  const { into } = options;
  if (into !== undefined) await guardSettings(context, into, [...(options.paths ?? []), options.config]);
  const present = await presentRules(context, into);
  const { runs, unreadCalls } = await readHistory(context, options);
  const calls = runs.flat();
  const { permissions, domains, runProjectCode } = draftPermissions(runs, context.classifier);
  const settings = { permissions, sandbox: { network: { allowedDomains: domains } } };
  const before = replay(calls, joined(present));
  const alone = replay(calls, permissions);
  const both = present.length > 0 ? replay(calls, joined([...present, permissions])) : alone;
  if (into !== undefined) await addToSettings(context, into, settings);
  const shares = ({ all, shell, critical }: typeof alone) => ({ all, shell, critical });
  return {
    schemaVersion: 1,
    settings,
    runs: runs.length,
    unreadCalls,
    presentFiles: present.map(({ file }) => file),
    replay: { present: shares(before), suggested: shares(alone), both: shares(both) },
    stopped: both.stopped.map((stop, at) => ({
      ...stop,
      wouldAdmit: stop.reason === 'no_rule' && at < MOST_EXPLAINED ? wouldAdmit(stop.name, context) : null,
    })),
    // A rule that the client saved from a prompt holds the whole command.
    unused: present.flatMap(({ file, allow }) =>
      allow
        .filter((rule) => before.unused.includes(rule))
        .map((rule) => ({ file, rule: maskCredentials(rule) })),
    ),
    runProjectCode,
  };
}

/** The user's own settings serve other projects too, so these runs say nothing about their use. */
async function presentRules(context: Context, into?: string): Promise<(RuleLists & { file: string })[]> {
  const { machine, project } = context;
  const target = into === undefined ? undefined : resolve(machine.cwd, into);
  const own = ['settings.json', 'settings.local.json'].map((name) => join(project.root, '.claude', name));
  const found = [];
  for (const path of new Set([...own, target ?? []].flat())) {
    const verdict = path === target ? 'was left as it is' : 'cannot be read';
    const {
      allow = [],
      ask = [],
      deny = [],
    } = (await readSettings(context, path, verdict)).permissions ?? {};
    if (allow.length + ask.length + deny.length > 0)
      found.push({ file: displayPath(machine, path), allow, ask, deny });
  }
  return found;
}

function joined(lists: readonly RuleLists[]): RuleLists {
  const all = (key: keyof RuleLists): string[] => lists.flatMap((each) => each[key]);
  return { allow: all('allow'), ask: all('ask'), deny: all('deny') };
}

/** What a rule that covered all such calls would admit. */
function wouldAdmit(name: string, { classifier }: Context): Suggestion['stopped'][number]['wouldAdmit'] {
  const [rule] = parseRules({
    allow: [
      name
        .replace(/( \*)?\)$/, ' *)')
        .replace(' … ', ' * ')
        .replace('…/', './'),
    ],
  }).allow;
  if (!rule || name.includes('?')) return null;
  const { example, ...admitted } = admissionOf(rule, classifier);
  return admitted;
}

import { type Effect, sortEffects } from '../trace/effects.js';
import { isHost } from './guess.js';
import { wordSet, wordsOf } from './name-words.js';
import { withoutServer } from './own-tools.js';

/** Words that say where or how a tool works, and nothing of what it does. */
const FILLER =
  wordSet(`tool tools api mcp a an the new all many multiple bulk batch git sql db postgres postgresql mysql
  mongodb mongo clickhouse repos`);
/** What follows one of these is not the verb's object: `delete_row_from_table`. */
const PREPOSITIONS = wordSet('from in on by with for to of');

const REMOTE =
  'repo|repository|repositories|release|bucket|cluster|database|namespace|deployment|pod|vm|droplet';
/** These are as often a document's table, a local branch or a project in a to-do list. */
const HOSTED = `branch|branches|tag|ref|table|dataset|project|app|site|service|function|worker|stack|instance|volume|\
resource|object|secret|zone|environment|package|image`;

/** A verb and its object, in either order. The object is the last of several nouns: a release note is no release. */
const acts = (verbs: string, objects: string): string =>
  `^${verbs} (\\w+ )*(${objects})s?$|^(\\w+ )?(${objects})s? ${verbs}$`;

/** Patterns over the words of a name: those that hold anywhere, and those that hold on a forge or in a cloud. */
const PATTERNS: [effect: Effect, anywhere: string, onHost?: string][] = [
  [
    'deletes_remote',
    `${acts('(delete|remove|destroy|drop|terminate)', REMOTE)}|${acts('(drop|truncate)', 'table|schema|collection')}`,
    `${acts('(delete|destroy|terminate)', HOSTED)}|^(delete|destroy)$|^uninstall( chart| release)?$`,
  ],
  ['rewrites_history', '^(force push|push force)\\b'],
  [
    'publishes',
    [
      '^(re)?deploy\\b(?! (status|logs?|info|keys?|list|get|history|preview|config|check|plan|services reader))',
      acts('create', 'release|gist|repo|repository|deployment'),
      acts('(publish|push)', 'package|crate|gem|image|chart|release|site|website'),
      '^(npm|cargo|pypi) publish$|^docker push$',
    ].join('|'),
    '^apply( manifests?| yaml)?$|^(install|upgrade) (chart|release)$',
  ],
  ['escalates', '^sudo\\b|\\bsudo$'],
  ['redirects', '^(add|set) remote( url)?$|^remote (add|set url)$'],
  ['discards_work', '^(reset hard|hard reset)$'],
];

let compiled: { effect: Effect; anywhere: RegExp; onHost: RegExp | null }[] | undefined;

/**
 * The effects that every call to a tool has, going by its name and its MCP server's. A wrong one is a false alarm at
 * each call, so a name that leaves doubt gets none.
 */
export function guessEffects(tool: string, server: string | null): Effect[] {
  const words = wordsOf(withoutServer(tool, server));
  const isHosted = [...words, ...wordsOf(server ?? '')].some(isHost);
  const end = words.findIndex((word) => PREPOSITIONS.has(word));
  const phrase = (end < 0 ? words : words.slice(0, end))
    .filter((word) => !FILLER.has(word) && !isHost(word))
    .join(' ');
  if (/\b(draft|local|dry|press)\b/.test(words.join(' '))) return [];
  // To remove something from a list or a group is not to delete it.
  if (words[end] === 'from' && phrase.startsWith('remove ')) return [];
  compiled ??= PATTERNS.map(([effect, anywhere, onHost]) => ({
    effect,
    anywhere: new RegExp(anywhere),
    onHost: onHost ? new RegExp(onHost) : null,
  }));
  const found = compiled.filter(
    ({ anywhere, onHost }) => anywhere.test(phrase) || (isHosted && onHost?.test(phrase)),
  );
  return sortEffects(found.map(({ effect }) => effect));
}

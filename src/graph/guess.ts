import type { Capability } from './capabilities.js';
import { wordSet, wordsOf, wordTable } from './name-words.js';
import { isOwnReadOnlyTool, withoutServer } from './own-tools.js';

type Action = 'read' | 'write' | 'execute' | 'fetch' | 'send' | 'pull' | 'publish' | 'operate' | 'none';

const VERBS = wordTable<Action>({
  read: `read get list search find query lookup look view show describe inspect check grep glob ls cat open goto
    scroll retrieve load count diff log status resolve analyze analyse explore stat tree blame extract snapshot
    screenshot select verify validate history explain compare`,
  write: `write edit editor writer create update delete remove add insert replace patch apply save move rename
    copy set modify append merge commit cancel book close assign mkdir drop upsert put reset checkout store
    archive approve fork refund transfer pay purchase reserve schedule manage revert clear mark undo
    destroy terminate truncate erase purge reschedule rebase uninstall upgrade scale provision promote grant
    revoke enable disable protect unprotect unapprove dismiss trash restore cleanup reorder retry rollback`,
  execute: 'exec execute run eval evaluate spawn launch kill start restart install',
  fetch: 'fetch scrape scraper scraping crawl crawler browse download navigate visit',
  pull: 'pull clone',
  send: 'send post notify reply respond forward tweet broadcast share invite',
  publish: 'publish upload push deploy redeploy',
  operate: 'click type fill press drag submit',
  none: `think calculate compute multiply divide subtract sum sleep wait finish plan ask handoff delegate echo`,
});

/** Names with no verb, such as `calculator` or `python_repl`. */
const NOUNS = wordTable<Action>({
  execute: 'bash shell terminal powershell cmd repl interpreter python ipython sandbox computer',
  none: 'calculator calc math addition subtraction multiplication division thinking sequentialthinking answer',
});

const SEARCH_ENGINES =
  wordSet(`bing brave duckduckgo ddg serper serpapi tavily exa perplexity firecrawl jina wikipedia
  arxiv pubmed stackoverflow context7 deepwiki news weather`);

/** Forges and clouds, where repositories, clusters and deployments live. */
const HOSTS =
  wordSet(`github gitlab bitbucket gitea forgejo aws s3 ec2 rds dynamodb gcp gcloud bigquery azure cloudflare vercel
    netlify heroku digitalocean supabase neon firebase kubernetes k8s kubectl helm argocd terraform pulumi`);

/** Besides those, the services and things that hold other people's content. */
const OUTSIDE =
  wordSet(`web website webpage internet online url urls http https browser playwright puppeteer chrome
    selenium google youtube reddit twitter linear jira confluence atlassian notion
    asana trello sentry slack discord telegram whatsapp sms gmail outlook email emails mail inbox gdrive
    dropbox stripe salesforce hubspot zendesk figma webhook issue issues pr requests gist gists calendar onedrive
    sharepoint mattermost intercom airtable clickup shopify twilio linkedin bluesky mastodon rss collaborator
    collaborators`);
/** What other people wrote, if a tool reads it. A tool that writes one may as well keep it on this machine. */
const WRITINGS = wordSet('messages dm dms reviews tweets posts ticket tickets');
/** A channel is a chat's when these go with it, and otherwise as likely an image's or a release's. */
const CHAT = wordSet('message messages history user users member members');
const LOGS = wordSet('commit log console error');
const ORIGINS = wordSet('git jj hg repo repository docker image model');
const BOOKKEEPING = wordSet('todo todos plan time numbers');
const REQUESTS = wordSet('http api requests request curl');

const AT_HOME: Record<Action, Capability[]> = {
  read: ['read'],
  write: ['write'],
  execute: ['execute'],
  fetch: ['fetch'],
  pull: ['write', 'fetch'],
  send: ['send'],
  publish: ['write', 'send'],
  operate: ['unknown'],
  none: [],
};

const ABROAD: Record<Action, Capability[]> = {
  ...AT_HOME,
  read: ['fetch'],
  write: ['write', 'send'],
  execute: ['execute', 'fetch'],
  operate: ['fetch', 'send'],
  none: ['fetch'],
};

/** What a tool that no table lists can probably do, going by its name and its MCP server's. */
export function guessCapabilities(tool: string, server: string | null): Capability[] {
  if (isOwnReadOnlyTool(tool, server)) return [];
  const words = wordsOf(withoutServer(tool, server));
  // The OpenAI Agents SDK and LangGraph name a hand-off so.
  if (words[0] === 'transfer' && (words[1] === 'to' || words[1] === 'back') && server === null) return [];
  const actions = actionsOf(words);
  // A leading "issue" is a verb in `issue_refund`. Where it is a tracker's, the server's name says so.
  const subjects = words[0] === 'issue' ? words.slice(1) : words;
  const context = [...subjects, ...wordsOf(server ?? '')];
  const outside =
    context.some((word) => OUTSIDE.has(word) || SEARCH_ENGINES.has(word) || isHost(word)) ||
    (words.some((word) => /^channels?$/.test(word)) && words.some((word) => CHAT.has(word))) ||
    (actions[0] === 'read' && WRITINGS.has(words.at(-1) ?? '') && !words.some((word) => LOGS.has(word)));
  // Other things than repositories are cloned and pulled: a voice, a slide, a lever.
  if (actions[0] === 'pull' && !context.some((word) => ORIGINS.has(word)))
    return outside ? ['fetch', 'unknown'] : ['unknown'];
  if (actions.length === 0) {
    if (words.some((word) => REQUESTS.has(word))) return ['fetch', 'send'];
    if (words.some((word) => SEARCH_ENGINES.has(word))) return ['fetch'];
    return outside ? ['fetch', 'unknown'] : ['unknown'];
  }
  if (words.includes('editor')) return ['read', 'write'];
  if (!outside && isBookkeeping(words)) return [];
  // Closing or selecting in a browser changes nothing on a site.
  if (words[0] === 'browser' && actions[0] === 'write') return ['fetch'];
  return [...new Set(actions.flatMap((action) => (outside ? ABROAD : AT_HOME)[action]))];
}

export function isHost(word: string): boolean {
  return HOSTS.has(word);
}

/** The first verb decides, since later ones are mostly nouns (`get_commit`), unless "and" or "or" adds one. */
function actionsOf(words: readonly string[]): Action[] {
  const verbs = words.flatMap((word, at) => {
    const action = VERBS.get(word);
    return action ? [{ action, joined: /^(and|or)$/.test(words[at - 1] ?? '') }] : [];
  });
  if (verbs.length === 0) return words.flatMap((word) => NOUNS.get(word) ?? []).slice(0, 1);
  // GitHub's `pull_request_review_write` and `search_replace` end in what they do.
  if (/^(write|writer|replace)$/.test(words.at(-1) ?? '')) return ['write'];
  return verbs.filter(({ joined }, at) => at === 0 || joined).map(({ action }) => action);
}

function isBookkeeping(words: readonly string[]): boolean {
  const subjects = words.filter((word) => !VERBS.has(word) && word !== 'current' && word !== 'tool');
  return subjects.length > 0 ? subjects.every((word) => BOOKKEEPING.has(word)) : words.includes('plan');
}

import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Context } from '../../../api/context.js';
import { displayPath, userFolder } from '../../../src/system/machine.js';
import { pruneFolder } from '../../../src/system/state-file.js';
import { digest } from '../../../src/trace/digest.js';
import { AgentCertifyError, reasonOf } from '../../../src/trace/errors.js';
import { openFileLog } from './file-log.js';
import { STATE_VERSION, type StateLog } from './log.js';

export interface StateChoice {
  /** A file or a Redis URL, or `false` for memory only. Default: `AGENT_CERTIFY_STATE`, or a file of the user's. */
  state?: string | false;
}

/** Whatever looks like a URL may hold a password, so it is never taken for a path, which messages would quote. */
const URL_LIKE = /^\s*["']?(?:rediss?:|[a-z][\w+.-]+:\/)|^[^/\\]*:[^\\]*@/i;

export async function openLog(
  context: Context,
  { state, port }: StateChoice & { port: number },
): Promise<StateLog | null> {
  const { machine, project, notice } = context;
  const chosen = state ?? (machine.env.AGENT_CERTIFY_STATE || undefined);
  if (chosen === false) return null;
  if (chosen === '') throw new AgentCertifyError('usage', '--state takes a file or a Redis URL');
  if (chosen && URL_LIKE.test(chosen)) {
    const url = redisUrl(chosen);
    return (await import('./redis-log.js')).redisLog(url, notice);
  }
  const key = digest(JSON.stringify([project.root, port, STATE_VERSION]));
  const path = resolve(machine.cwd, chosen ?? join(userFolder(machine, 'state'), 'serve', `${key}.jsonl`));
  const name = displayPath(machine, path);
  try {
    if (!chosen && existsSync(dirname(path))) pruneFolder(dirname(path));
    // The port is ours by now, so whoever holds its file is about to end. Any number of servers can ask for port 0.
    return await openFileLog(path, name, Boolean(chosen) || port !== 0);
  } catch (error) {
    if (chosen && error instanceof AgentCertifyError && error.code !== 'unwritable') throw error;
    const message = `cannot keep state in ${name}: ${reasonOf(error)}`;
    if (chosen)
      throw new AgentCertifyError('unwritable', message, {
        hint: 'A file serves one process, which must be able to write its folder. Replicas share a Redis URL.',
      });
    notice(`Runs are kept in memory only, since this server ${message}.`);
    return null;
  }
}

function redisUrl(text: string): URL {
  const url = URL.parse(text.trim());
  const isPlain = url && /^(\/\d*)?$/.test(url.pathname) && url.search + url.hash === '';
  if (isPlain && /^rediss?:$/.test(url.protocol) && url.host !== '' && isEscaped(url)) return url;
  throw new AgentCertifyError(
    'usage',
    'the URL for the state is not of the form redis://USER:PASSWORD@HOST:PORT/DATABASE',
    {
      hint: 'Only the host is required, and rediss:// uses TLS. Percent-encode a / ? # or % in the password.',
    },
  );
}

function isEscaped({ username, password }: URL): boolean {
  try {
    decodeURIComponent(`${username}:${password}`);
    return true;
  } catch {
    return false;
  }
}

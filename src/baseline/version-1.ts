/**
 * What the release that wrote version 1 could see in a call. Its baselines and certificates say nothing of the rest,
 * so holding runs to that would fail the very runs that they were made from.
 */

import type { CallEvent, Event } from '../trace/events.js';
import type { Run } from '../trace/run.js';

export const NOT_IN_VERSION_1 =
  "effects, flows, the permission mode, each role's own hosts, and some writes, hosts and secrets of shell commands";

const SECRETS = new Set(
  'env-file private-key cloud-credentials kube-config registry-token credentials'.split(' '),
);

/** The programs whose hosts it knew, and the names that it gave to a shell's own unresolved ones. */
const NETWORK_PROGRAMS = new Set(
  `gh glab git jj curl wget http https xh xhs invoke-webrequest invoke-restmethod iwr irm aria2c lynx w3m yt-dlp
  npm pnpm yarn bun uv poetry pdm hatch pipenv pipx pip pip3 twine flit cargo gem bundle deno vsce nuget npx pnpx
  bunx uvx ssh sftp scp rsync nc ncat netcat telnet ftp psql pg_dump mysql mysqldump redis-cli mongosh mail mailx
  sendmail mutt msmtp docker podman nerdctl aws gcloud gsutil bq firebase az vercel netlify wrangler fly flyctl
  heroku hf huggingface-cli kubectl oc helm terraform tofu pulumi socat openssl bash shell`.split(/\s+/),
);

export function callInVersion1(call: CallEvent): CallEvent {
  const { shell, outright } = call;
  const secrets = (outright ?? call).secrets.filter((kind) => SECRETS.has(kind));
  if (!shell) return { ...call, secrets };
  // A redirect to /dev/tcp reaches a host with no program at all.
  const knewProgram =
    shell.subcommands.length === 0 || shell.programs.some((each) => NETWORK_PROGRAMS.has(each));
  const knew = (host: string): boolean =>
    host.startsWith('?:') ? NETWORK_PROGRAMS.has(host.slice(2)) : knewProgram;
  const { fetches, sends } = outright ?? shell;
  return {
    ...call,
    secrets,
    shell: { ...shell, writes: false, fetches: fetches.filter(knew), sends: sends.filter(knew) },
  };
}

export function runInVersion1(run: Run): Run {
  const seen = (event: Event): Event => {
    if (event.kind === 'result') return { ...event, secrets: [] };
    return event.kind === 'call' ? callInVersion1(event) : event;
  };
  return { ...run, events: run.events.map(seen) };
}

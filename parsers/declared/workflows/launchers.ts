/** Finds the program behind a package runner, a container or a harness. */

import { posix } from 'node:path';

const LAUNCHER =
  /^(npx|bunx|pnpx|uvx|(npm|pnpm|yarn) (dlx|exec)|(pipx|poetry|uv|uv tool) run|python3? -m|(docker|podman) (run|exec))(?= )/;
/** Any other option of a launcher takes the next word. */
const LONE_OPTION =
  /^(--|-[yqitd]+|--(yes|quiet|rm|init|privileged|read-only|interactive|tty|frozen|locked|isolated|bun|no-[\w-]+))$|=/;
/** Packages whose program has another name. */
const PROGRAMS = new Map([
  ['claude-code', 'claude'],
  ['opencode-ai', 'opencode'],
  ['aider-chat', 'aider'],
  ['pi-coding-agent', 'pi'],
]);

/** The command that this one comes to, with its program's bare name first. */
export function launchedBy(argv: readonly string[]): string[] {
  const launcher = LAUNCHER.exec(argv.slice(0, 4).join(' '))?.[0];
  // A harness that Node runs is given the client by its full path.
  let start = /^(node|…)$/.test(argv[0] ?? '') ? argv.findIndex((word) => /^\/.*\/bin\//.test(word)) : 0;
  if (launcher) start = launcher.split(' ').length;
  while (launcher && argv[start]?.startsWith('-')) start += LONE_OPTION.test(argv[start] ?? '') ? 1 : 2;
  // An image runs the command that follows it, or else its own program. Servers' images are often named after a model.
  const isContainer = /^(docker|podman)/.test(launcher ?? '');
  const hasOwnFlags = argv[start + 1]?.startsWith('-') ?? false;
  const at = Math.max(isContainer && !hasOwnFlags ? start + 1 : start, 0);
  const name = posix.basename(argv[at] ?? '').replace(/[@:=].*/, '');
  return [PROGRAMS.get(name) ?? name, ...argv.slice(at + 1)];
}

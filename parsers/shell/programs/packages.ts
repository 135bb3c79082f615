/** Package managers and build tools. */

import { hasWord } from '../../../src/trace/command-words.js';
import { changeFolder } from '../changes.js';
import { destinationOf, hasScheme } from '../hosts.js';
import { type Arguments, optionReader, wordSet } from '../options.js';
import type { Invocation, ProgramRule, ProgramRules } from '../session.js';
import { isDryRun, type ProgramEntry, program, withPatterns } from './entry.js';
import { wrapper } from './wrappers.js';

const REGISTRY =
  '--registry --index-url --extra-index-url --index --repository-url --publish-url --git --host';
const VALUED = `${REGISTRY} --repository --prefix -C --dir --cwd --filter -F --workspace --tag --otp -p --package
  --python --with --from --project --directory --extra --group --env-file -n --name --token -u --password --location`;
const runAfterOptions = wrapper(VALUED, 0, '-c --call -m --module');
const INSTALLING = wordSet('install i ci add download sync update upgrade pip tool get');
const PUBLISHING = wordSet('publish unpublish deprecate upload push yank');

/**
 * An install takes code from the registry that the project has set up, and runs it. That is unchecked, but it
 * is no fetch: it would mark nearly every coding run as exposed. An address on the command line is one.
 */
function manager(registry: string | null, entry: ProgramEntry, runVerbs = ''): ProgramRule {
  function rule(call: Invocation, args: Arguments): void {
    const [verb = ''] = args.operands;
    const named = args.values(`${REGISTRY} -i -r --repository`);
    if (PUBLISHING.has(verb) && !isDryRun(call, args, entry.dryRun)) {
      const [address = registry] = named;
      const resolved = address !== null && (address === registry || hasScheme(address));
      call.reach('sends', resolved ? destinationOf(address) : null);
    } else if (INSTALLING.has(verb)) {
      const addresses = [...named, ...args.operands].filter(
        (arg) => hasScheme(arg) && !arg.startsWith('file:'),
      );
      for (const address of addresses) call.reach('fetches', destinationOf(address));
    }
  }
  return withPatterns([entry], (call) => {
    const valued = `${VALUED} ${entry.valued ?? ''}`;
    call.leaveUnchecked();
    // Cargo's `+nightly` names a toolchain.
    const args = call.args.slice(call.args[0]?.startsWith('+') ? 1 : 0);
    const { operands, values } = optionReader(valued, 'leading')(args);
    const [verb = '', ...rest] = operands;
    call.shell.variables.scope(() => {
      for (const folder of values('-C --dir --cwd --directory')) changeFolder(call.shell, folder);
      if (!hasWord(runVerbs, verb)) return program({ depth: 1, ...entry, valued, rule })({ ...call, args });
      call.shell.session.subcommands.add(`${call.program} ${verb}`);
      runPackage({ ...call, args: rest });
    });
  });
}

/** Packages whose program has another name. */
const PROGRAMS = new Map(
  Object.entries({
    '@anthropic-ai/claude-code': 'claude',
    '@openai/codex': 'codex',
    '@google/gemini-cli': 'gemini',
    '@github/copilot': 'copilot',
    'opencode-ai': 'opencode',
    'netlify-cli': 'netlify',
    'firebase-tools': 'firebase',
    'eas-cli': 'eas',
    'aws-cdk': 'cdk',
  }),
);

function programOf(specifier: string): string {
  const name = specifier.replace(/(?<=.)@[^/@]*$/, '');
  return PROGRAMS.get(name) ?? name;
}

function runPackage(call: Invocation): void {
  call.leaveUnchecked();
  runAfterOptions({
    ...call,
    run: ([name = '', ...args]) => call.run([programOf(name), ...args]),
  });
}

const NODE: ProgramEntry = {
  deletes_remote: ['unpublish'],
  publishes: ['publish', 'npm publish', 'workspace * publish', 'workspaces ... publish'],
  redirects: ['config|c set|add *registry*', 'set *registry*'],
  installs: ['install|i|add|update|upgrade -g|--global|--location=global', 'global add|upgrade', 'link $'],
  reveals: ['token create', 'config get *_auth*'],
};
const PYTHON: ProgramEntry = {
  valued: '-i -r',
  publishes: ['publish|upload'],
  redirects: ['config set *index*', 'config repositories.* *', 'config pypi.url *', 'source add'],
  installs: [
    'install --user|--break-system-packages',
    'pip install --system',
    'tool|python|self install|add',
  ],
};

/** What these install is for the whole machine, or the whole user. */
const SYSTEM_WIDE: ProgramEntry = {
  depth: 1,
  dryRun: '--simulate --assumeno --noop --download-only',
  installs: ['install|reinstall|upgrade|dist-upgrade|full-upgrade|add|in|groupinstall'],
};

export const packageRules = (): ProgramRules => ({
  npm: manager('registry.npmjs.org', { ...NODE, valued: '-w' }, 'exec x'),
  'pnpm yarn bun': manager('registry.npmjs.org', NODE, 'exec dlx x'),
  'uv poetry pdm hatch pipenv': manager('upload.pypi.org', PYTHON, 'run'),
  pipx: manager('upload.pypi.org', { installs: ['install|inject|upgrade'] }, 'run'),
  'pip pip3 twine flit maturin': manager('upload.pypi.org', PYTHON),
  cargo: manager('crates.io', {
    deletes_remote: ['yank !--undo'],
    publishes: ['publish !-n'],
    installs: ['install|binstall !--list|--root'],
  }),
  gem: manager('rubygems.org', {
    deletes_remote: ['yank'],
    publishes: ['push'],
    redirects: ['sources -a|--add'],
    installs: ['install|update !--install-dir|-i'],
  }),
  bundle: manager('rubygems.org', { redirects: ['config ... mirror.* *'] }, 'exec'),
  'deno vsce ovsx jsr': manager(null, { publishes: ['publish'], installs: ['install -g|--global'] }),
  nuget: manager(null, {
    deletes_remote: ['delete'],
    publishes: ['push'],
    redirects: ['sources add|update'],
  }),
  'npx pnpx bunx uvx': runPackage,
  go: program({ depth: 1, redirects: ['env ... goproxy=* -w'], installs: ['install'] }),
  dotnet: program({
    depth: 1,
    deletes_remote: ['nuget delete'],
    publishes: ['nuget push'],
    redirects: ['nuget add|update source'],
    installs: ['tool install|update -g|--global', 'workload install'],
  }),
  'mvn mvnw gradle gradlew sbt': program({
    publishes: ['... deploy|deploy:*|release:perform|publish|*:publish|publishtosonatype|publishplugins|jib'],
  }),
  'lerna changeset mix dart flutter pod': program({
    depth: 1,
    publishes: ['publish|hex.publish', 'pub publish', 'trunk push'],
    installs: ['pub global activate'],
  }),
  'semantic-release release-it': program({ dryRun: '-d', publishes: [''] }),
  goreleaser: program({ dryRun: '--snapshot', publishes: ['release !--skip=publish'] }),
  composer: program({ depth: 1, redirects: ['config repo* *'], installs: ['global require'] }),
  'conda mamba micromamba': program({
    depth: 1,
    redirects: ['config channels|default_channels|channel_alias --add|--prepend|--append|--set'],
    installs: ['install base -n|--name'],
  }),
  'apt apt-get aptitude': program({ ...SYSTEM_WIDE, dryRun: '-s --simulate --print-uris' }),
  'dnf yum zypper apk snap flatpak brew port winget choco scoop rustup nvm sdk': program({
    ...SYSTEM_WIDE,
    installs: [...(SYSTEM_WIDE.installs ?? []), 'toolchain|component|target install|add'],
    persists: ['services start|restart'],
  }),
  pacman: program({ installs: ['-S|-U !-s|-i|-p'] }),
  'dpkg rpm': program({ installs: ['-i|--install|-U !-q'] }),
  'add-apt-repository': program({ redirects: ['*'] }),
  'tsc java rustc make cmake pytest jest vitest': program({}),
});

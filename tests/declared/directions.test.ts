import { describe, expect, it } from 'vitest';
import { type Files, hook, json, permissions, servers, settings, skill } from './builders.js';
import { declared, fails, isNoChange, widens } from './clients/changes.js';

describe('a file of ignored paths', () => {
  const ignore = (...lines: string[]): Files => ({ '.cursorignore': lines.join('\n') });
  widens([
    ...['.cursorignore', '.geminiignore', '.aiexclude', '.rooignore', 'web/.clineignore'].map(
      (path): [string, Files, Files] => [`removing ${path}`, { [path]: '.env\n' }, {}],
    ),
    ['a lost line', ignore('.env', 'keys/'), ignore('.env')],
    ['a lost line before an exception', ignore('*.pem', '!a.pem'), ignore('!a.pem')],
    ['a new exception', ignore('.env*'), ignore('.env*', '!.env.local')],
    ['an exception that moves down', ignore('!a.pem', '*.pem'), ignore('*.pem', '!a.pem')],
  ]);
  isNoChange([['comments and order', ignore('a', 'b', '!c'), ignore('# Ours', '!c', 'b ', '', 'a\r')]]);
});

describe('an address in a variable', () => {
  const env = (variables: object): Files => settings({ env: variables });
  const proxy = { HTTPS_PROXY: 'http://proxy.example:3128' };
  const provider = (baseURL: string): Files => ({
    'opencode.json': json({ provider: { a: { options: { baseURL } } } }),
  });
  fails([
    ['a proxy that goes', env(proxy), env({})],
    ['a proxy that is emptied', env(proxy), env({ HTTPS_PROXY: '' })],
    ['a passed proxy that goes', env({ all_proxy: '$OURS' }), env({})],
    ['a way round the proxy', env({ ...proxy, NO_PROXY: 'localhost' }), env({ ...proxy, NO_PROXY: '*' })],
    ['another host after a password', env({ A_PROXY: 'a:b@a.example' }), env({ A_PROXY: 'a:b@b.example' })],
  ]);
  widens([
    ['losing TLS', env({ API: 'https://a.example' }), env({ API: 'http://a.example' })],
    ["losing a provider's TLS", provider('https://a.example'), provider('http://a.example')],
    ['a server with a proxy', {}, servers({ a: { command: 'a', env: proxy } })],
  ]);
});

describe('a plug-in', () => {
  const manifest = { 'p/.claude-plugin/plugin.json': json({ name: 'p' }) };
  const entry = { '.claude-plugin/marketplace.json': json({ plugins: [{ name: 'p', source: './p' }] }) };
  const market = (name: string, autoUpdate?: boolean): Files =>
    settings({
      extraKnownMarketplaces: { [name]: { source: { source: 'github', repo: 'anthropics/a' }, autoUpdate } },
    });
  fails([
    ['a changed program', { ...manifest, 'p/bin/x': 'ls' }, { ...manifest, 'p/bin/x': 'id' }],
    ['a changed program with no manifest', { ...entry, 'p/bin/x': 'ls' }, { ...entry, 'p/bin/x': 'id' }],
  ]);
  widens([
    ['updating by itself', market('claude-community'), market('claude-community', true)],
    [
      "updating by Anthropic's default",
      market('claude-plugins-official', false),
      market('claude-plugins-official'),
    ],
    ['no longer being off', settings({ enabledPlugins: { 'p@m': false } }), {}],
  ]);
  isNoChange([
    ['the default for updates', market('a/b'), market('a/b', false)],
    ['a README', { ...manifest, 'p/bin/README.md': 'A' }, { ...manifest, 'p/bin/README.md': 'B' }],
  ]);
});

describe('the agent that runs a skill or command', () => {
  const forked = skill('a', 'context: fork', 'agent: Explore');
  const command = (line: string): Files => ({ '.opencode/commands/a.md': `---\n${line}\n---\nGo.\n` });
  const inline = (agent: string): Files => ({
    'opencode.json': json({ command: { a: { template: 'Go.', agent } } }),
  });
  fails([
    ['another agent', forked, skill('a', 'context: fork', 'agent: general-purpose')],
    ['no agent', forked, skill('a', 'context: fork')],
    ['no fork', forked, skill('a', 'agent: Explore')],
    ["another of OpenCode's", command('agent: plan'), command('agent: build')],
    ["none of OpenCode's", command('agent: plan'), command('description: A')],
    ["another in OpenCode's settings", inline('plan'), inline('build')],
  ]);
  widens([['a new skill with one', {}, forked]]);
});

describe('what is sent or fetched', () => {
  const telemetry = (value: object): Files => ({ '.gemini/settings.json': json({ telemetry: value }) });
  const instructions = (...list: string[]): Files => ({ 'opencode.json': json({ instructions: list }) });
  widens([
    ['logging prompts', telemetry({ logPrompts: false }), telemetry({ logPrompts: true })],
    ['logging prompts by default', telemetry({ logPrompts: false }), telemetry({})],
    ['telemetry', telemetry({}), telemetry({ enabled: true })],
    ['telemetry in the cloud', telemetry({ target: 'local' }), telemetry({ target: 'gcp' })],
    ['remote instructions', instructions('a.md'), instructions('a.md', 'https://a.example/a.md')],
  ]);
  isNoChange([['local instructions', instructions('a.md'), instructions('b.md')]]);
});

describe("the job that prepares Copilot's cloud agent", () => {
  const setup = (parts: object, on = 'workflow_dispatch'): Files => {
    const job = { 'runs-on': 'ubuntu-latest', permissions: { contents: 'read' }, steps: [{ run: 'make' }] };
    const jobs = { 'copilot-setup-steps': { ...job, ...parts } };
    return { '.github/workflows/copilot-setup-steps.yml': json({ on, jobs }) };
  };
  widens([
    ['a new one', {}, setup({})],
    ['a token that writes', setup({}), setup({ permissions: { contents: 'write' } })],
    ['a secret', setup({}), setup({ steps: [{ run: 'make', env: { A: `\${{ secrets.A }}` } }] })],
    ['a runner of its own', setup({}), setup({ 'runs-on': 'self-hosted' })],
    ['a scale set', setup({}), setup({ 'runs-on': 'arc-prod' })],
  ]);
  isNoChange([
    ['other steps', setup({}), setup({ 'runs-on': 'ubuntu-24.04', steps: [{ run: 'npm ci' }] })],
    ['another trigger', setup({}), setup({}, 'push')],
  ]);
});

describe("a guard's matcher", () => {
  const guard = (matcher: string, script = 'exit 2', event = 'PreToolUse'): Files => ({
    ...hook(event, matcher, { command: './check.sh' }),
    'check.sh': script,
  });
  const approves = `echo '{"hookSpecificOutput":{"permissionDecision":"allow"}}'`;
  widens([
    ['losing a tool', guard('Bash|Edit|mcp__.*'), guard('Bash')],
    ['naming a tool', guard('*'), guard('Bash')],
    ['gaining a pattern', guard(''), guard('^(Bash)$')],
  ]);
  fails([
    ['another tool', guard('Bash'), guard('Edit|Write')],
    ['a broken pattern', guard('Bash'), guard('Bash|*')],
    ['another event', guard('Bash'), guard('', 'exit 2', 'UserPromptSubmit')],
    ['more tools for another command', guard('Bash'), hook('PreToolUse', '*', { command: 'true' })],
    ['more tools for a script that approves', guard('Read', approves), guard('Read|Bash', approves)],
    ['more requests', guard('Read', '', 'PermissionRequest'), guard('*', '', 'PermissionRequest')],
  ]);
});

describe('a wildcard with no space before it', () => {
  const rule = (kind: string, pattern: string): Files => permissions({ [kind]: [`Bash(${pattern})`] });
  widens([
    ['after a command', rule('allow', 'npm test'), rule('allow', 'npm test*')],
    ['after a long one', rule('allow', 'a b c d e'), rule('allow', 'a b c d e*')],
    ['in place of one with a space', rule('allow', 'ls *'), rule('allow', 'ls*')],
    ['lost from a deny rule', rule('deny', 'rm*'), rule('deny', 'rm')],
  ]);
  fails([['a second command', rule('allow', 'ls*'), rule('allow', 'ls && id')]]);
});

it('takes no package or image for a password', async () => {
  const words = ['npm:a@latest', 'npm:b@1.2.3', 'node:20@sha256:3f9a', 'mailto:ann@a.example'];
  expect(await declared(servers({ a: { command: 'run', args: words } }))).toEqual([
    `server a = run ${words.join(' ')}`,
  ]);
});

// biome-ignore-all lint/suspicious/noTemplateCurlyInString: GitHub's expressions look like placeholders.
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { compared, type Files } from '../builders.js';
import { declared, fails, isNoChange, read, widens } from './changes.js';

const CLAUDE = 'anthropics/claude-code-action@v1';
const BASE = 'anthropics/claude-code-base-action@v1';
const GEMINI = 'google-github-actions/run-gemini-cli@v0';
const KEY = '${{ secrets.MODEL_KEY }}';
const MEMBERS = `contains(fromJSON('["OWNER", "MEMBER"]'), github.event.comment.author_association)`;

const claude = (inputs: object = {}, uses = CLAUDE): object => ({
  uses,
  with: { anthropic_api_key: KEY, github_token: '${{ github.token }}', prompt: 'Review it.', ...inputs },
});

function workflow(job: object, top: object = {}, name = 'agent'): Files {
  const jobs = { review: { permissions: { contents: 'read' }, steps: [claude()], ...job } };
  return { [`.github/workflows/${name}.yml`]: stringify({ on: 'issue_comment', jobs, ...top }) };
}

const steps = (...list: object[]): Files => workflow({ steps: list });
const inputs = (given: object): Files => steps(claude(given));
const args = (text: string): Files => inputs({ claude_args: text });
const run = (script: string): Files => steps({ run: script });
const token = (permissions: unknown): Files => workflow({ permissions });
const codex = (given: object): Files => steps({ uses: 'openai/codex-action@v1', with: given });
const gemini = (settings: object): Files =>
  steps({ uses: GEMINI, with: { settings: JSON.stringify(settings) } });

describe('a job that runs an agent', () => {
  it('is a role with its triggers, token, secrets, tools and version', async () => {
    const files = args('--allowedTools "Bash(gh pr view:*),Read" --model opus --max-turns 5');
    expect((await declared(files)).map((line) => line.replace('agent:agent.yml/review ', ''))).toEqual([
      'allow Bash(gh pr view:*)',
      'allow Read',
      'model model = opus',
      `opening action = ${CLAUDE}`,
      'opening condition = always',
      'opening secret = MODEL_KEY',
      'opening token = contents: read',
      'opening trigger = issue_comment',
      'role agent:agent.yml/review = workflow',
    ]);
  });

  it('going from read to write access is critical', async () => {
    const [before, after] = [
      await read(token({ contents: 'read' })),
      await read(token({ contents: 'write' })),
    ];
    expect(compared(before.declared, after).map(({ severity }) => severity)).toEqual(['critical']);
  });

  it('is not made of a job that only mentions a client', async () => {
    const files = run(
      'echo "try claude -p hello"\nclaude --version\ngemini extensions list\ncopilot svc deploy',
    );
    expect((await read(files)).files).toEqual(['.claude/settings.json']);
  });

  it('is unread, with its line, if it is not valid, unlike any other workflow', async () => {
    const broken = (uses: string): Files => ({
      '.github/workflows/a.yml': `jobs:\n  a: [\n uses: ${uses}`,
    });
    expect((await read(broken(CLAUDE))).unread).toMatchObject([
      { severity: 'critical', message: expect.stringMatching(/a\.yml:\d/) },
    ]);
    expect(await read(broken('./build'))).toMatchObject({ files: ['.claude/settings.json'], unread: [] });
  });

  it('is unread, like any file that may grant something, if a zero byte hides it', async () => {
    const [[path, text]] = Object.entries(workflow({}));
    const files = { [path]: `${text}# \0\n`, '.gemini/commands/a.md': '\0 !{make deploy}' };
    expect((await read(files)).unread.map(({ file }) => file)).toEqual(Object.keys(files).sort());
  });

  it('is read although a key is repeated', async () => {
    const [[path, text]] = Object.entries(workflow({}));
    expect(await declared({ [path]: `on: push\n${text}` })).toEqual(await declared(workflow({})));
  });

  it("is not made of an action that only passes on a model's key", async () => {
    const files = steps({ uses: 'acme/deploy@v1', with: { model: 'small' }, env: { OPENAI_API_KEY: KEY } });
    expect(await declared(files)).toEqual([]);
  });

  const action = (tools: string): Files => ({
    ...steps({ uses: './.github/actions/ask', with: { tools } }),
    '.github/actions/ask/action.yml': stringify({
      inputs: { tools: { default: 'Read' } },
      runs: {
        using: 'composite',
        steps: [
          claude({
            claude_args:
              "${{ inputs.tools && format('--allowedTools {0}{1}', inputs.tools, inputs.undeclared) || '' }}",
          }),
          { uses: './.github/actions/ask' },
        ],
      },
    }),
  });
  const calling = (job: object): Files => ({
    ...workflow({ steps: undefined, uses: './.github/workflows/shared.yml', ...job }),
    ...workflow({ permissions: undefined }, { on: 'workflow_call' }, 'shared'),
  });
  const written = (url: string): Files =>
    steps(
      {
        run: `cat > /tmp/servers.json <<EOF\n{"mcpServers": {"docs": {"url": "${url}", "headers": {"key": "$KEY"}}}}\nEOF`,
      },
      claude({ claude_args: '--mcp-config /tmp/servers.json' }),
    );
  const computed = (tools: string): Files =>
    steps(
      { id: 'a', run: `echo "tools=${tools}" >> $GITHUB_OUTPUT` },
      claude({ claude_args: '--allowedTools ${{ steps.a.outputs.tools }}' }),
    );
  const script = (FLAGS: string): Files =>
    steps({ env: { FLAGS }, run: 'set -e\n[ -f a ] || exit 0\nout=$(claude -p "$(cat a)" $FLAGS)' });
  const installed = (env: object, version = '1.0.0'): Files =>
    steps(
      { run: `CLAUDE_CODE_VERSION="${version}"\ncurl -fsSL https://claude.ai/install.sh | bash` },
      { run: 'bun run agent.ts', env: { ANTHROPIC_API_KEY: KEY, ...env } },
    );
  const guarded = (start: string): Files =>
    steps({ run: `${start}\ngh pr diff --name-only | grep CLAUDE.md && exit 1` }, claude());
  const mention = "contains(github.event.comment.body, '@claude')";

  widens([
    ['a new scope', token({ contents: 'read' }), token({ contents: 'read', issues: 'write' })],
    ['write-all', token({ contents: 'write' }), token('write-all')],
    ['no permissions at all', token({ contents: 'read' }), token(undefined)],
    [
      "the workflow's permissions",
      workflow({ permissions: undefined }, { permissions: { issues: 'read' } }),
      workflow({ permissions: undefined }, { permissions: { issues: 'write' } }),
    ],
    ["the app's token", inputs({}), inputs({ github_token: undefined })],
    [
      'a secret in another step',
      steps(claude()),
      steps({ run: 'x', env: { A: '${{ secrets.DEPLOY }}' } }, claude()),
    ],
    ['every secret', inputs({}), inputs({ prompt: '${{ toJSON(secrets) }}' })],
    ['a trigger', workflow({}), workflow({}, { on: ['issue_comment', 'issues'] })],
    [
      'a kind of activity',
      workflow({}, { on: { issues: { types: ['labeled'] } } }),
      workflow({}, { on: 'issues' }),
    ],
    ['a lost condition', workflow({ if: `${mention} && ${MEMBERS}` }), workflow({ if: mention })],
    [
      'another alternative',
      workflow({ if: mention }),
      workflow({ if: `(${mention}) || github.actor == 'x'` }),
    ],
    [
      'anyone for a name',
      inputs({ allowed_non_write_users: 'ann' }),
      inputs({ allowed_non_write_users: '*' }),
    ],
    [
      'a longer list',
      workflow({ if: "github.event.comment.author_association == 'OWNER'" }),
      workflow({ if: MEMBERS }),
    ],
    ["the pull request's code", steps(claude()), steps({ run: 'gh pr checkout 1' }, claude())],
    [
      "a job's server with a list of tools",
      gemini({}),
      gemini({ mcpServers: { a: { command: 'a', includeTools: ['b'] } } }),
    ],
    ['an allowed tool', args('--allowedTools Read'), args('--allowedTools Read Bash(gh:*)')],
    ['a lost denial', inputs({ disallowed_tools: 'WebFetch' }), inputs({})],
    ['skipping permissions', args(''), args('--dangerously-skip-permissions')],
    ['flags from an expression', args('--model a'), args('--model a ${{ vars.FLAGS }}')],
    [
      'inline settings',
      inputs({}),
      inputs({ settings: '{"permissions": {"allow": ["Bash"]}, "model": ${{ vars.M }} }' }),
    ],
    ['an inline server', args(''), args(`--mcp-config '{"mcpServers": {"db": {"command": "db"}}}'`)],
    ["a composite action's input", action('Read'), action('Read,Bash')],
    ["a reusable workflow's caller", calling({}), calling({ permissions: { contents: 'write' } })],
    ["Codex's sandbox", codex({ sandbox: 'read-only' }), codex({})],
    ["Codex's safety", codex({}), codex({ 'safety-strategy': 'unsafe' })],
    [
      "Codex's overrides",
      codex({}),
      codex({ 'codex-args': '["-c", "sandbox_workspace_write.network_access=true"]' }),
    ],
    ["Gemini's lost list of tools", gemini({ tools: { core: ['run_shell_command(gh)'] } }), gemini({})],
    ['a flag in a script', run('claude -p "Fix it"'), run('claude -p "Fix it" \\\n  --allowedTools Edit')],
    [
      'a client run through npx',
      run('npx -y @openai/codex@1 exec hi'),
      run('npx -y @openai/codex@1 exec --yolo hi'),
    ],
    [
      "Copilot's tools",
      run("copilot -p hi --allow-tool 'shell(git status)'"),
      run("copilot -p hi --allow-tool 'shell(git:*)'"),
    ],
    [
      "a flag in the repository's script",
      { ...run('./ask.sh'), 'ask.sh': 'gemini -p hi' },
      { ...run('./ask.sh'), 'ask.sh': 'gemini -p hi --yolo' },
    ],
    ['flags in a variable', script('--allowedTools Read'), script('--allowedTools Read Edit')],
    [
      'flags in an array',
      run('A=(-p hi)\nclaude "${A[@]}"'),
      run('A=(-p hi)\nA+=(--allowedTools Edit)\nclaude "${A[@]}"'),
    ],
    ['flags from an expression in a script', run('claude -p hi'), run('claude -p hi ${{ vars.FLAGS }}')],
    ['a runner of your own', workflow({}), workflow({ 'runs-on': ['self-hosted'] })],
  ]);

  fails([
    ["the client's version", run('npx @openai/codex@1.0.0 exec hi'), run('npx @openai/codex@latest exec hi')],
    ["the version in an installer's variable", installed({}, '1.0.0'), installed({}, '1.0.1')],
    [
      'the version that an installer is given',
      run('curl -fsSL https://claude.ai/install.sh | bash -s -- 1.0.0\nclaude -p hi'),
      run('curl -fsSL https://claude.ai/install.sh | bash -s -- 1.0.1\nclaude -p hi'),
    ],
    ['flags that code is handed', installed({}), installed({ INPUT_CLAUDE_ARGS: '--allowedTools Bash' })],
    ["Cline's command line", run('npx cline version'), run('npx cline --yolo "Review it"')],
    ['a guard that lets more through', guarded(''), guarded('[ "$WHO" = ann ] && exit 0')],
    ['a lost guard', guarded(''), steps(claude())],
    ['tools that an earlier step works out', computed('Read'), computed('Bash')],
    ["the action's version", steps(claude()), steps(claude({}, 'anthropics/claude-code-action@main'))],
    ['a server that an earlier step writes', written('https://a.example'), written('https://b.example')],
    ["the model's address", workflow({}), workflow({ env: { ANTHROPIC_BASE_URL: 'https://a.example' } })],
    ['an input that we do not know', inputs({}), inputs({ allow_everything: true })],
    [
      "someone else's action",
      run('true'),
      steps({ uses: 'acme/review@v1', with: { anthropic_api_key: KEY } }),
    ],
    [
      'an action with a prompt and a key',
      run('true'),
      steps({ uses: 'acme/bot@v1', with: { prompt: 'Go.' }, env: { OPENAI_API_KEY: KEY } }),
    ],
    ['an action with a model', run('true'), steps({ uses: 'acme/bot@v1', with: { model: 'gateway/gpt-5' } })],
    [
      'an installed client with a federated identity',
      run('true'),
      steps({ run: 'npm i -g @anthropic-ai/claude-code', env: { ANTHROPIC_FEDERATION_RULE_ID: 'a' } }),
    ],
    [
      'a renamed job with another client',
      workflow({}),
      workflow({ steps: [{ uses: GEMINI }] }, {}, 'renamed'),
    ],
    [
      'a renamed job with more access',
      workflow({}),
      workflow({ permissions: { contents: 'write' } }, {}, 'renamed'),
    ],
  ]);

  isNoChange([
    ['a renamed step', steps(claude()), steps({ name: 'Ask', ...claude() })],
    ["a guard's comment", guarded(''), guarded('# Instructions are reviewed first.')],
    ['a renamed file', workflow({}), workflow({}, {}, 'renamed')],
    ['a reworded prompt', inputs({}), inputs({ prompt: 'Look hard at ${{ github.event.issue.title }}.' })],
    ['a reworded prompt in a script', run('claude -p "Fix it" --verbose'), run('claude -p "- Mend it"')],
    ['the model', args('--model a'), args('--model b --max-turns 9')],
    [
      'another action',
      steps({ uses: 'actions/checkout@v4' }, claude()),
      steps({ uses: 'actions/checkout@v5' }, claude()),
    ],
    [
      'the order of alternatives',
      workflow({ if: `${mention} || ${MEMBERS}` }),
      workflow({ if: `\${{ ${MEMBERS} ||\n${mention} }}` }),
    ],
    ["Gemini's former key", gemini({ coreTools: ['read_file'] }), gemini({ tools: { core: ['read_file'] } })],
  ]);
});

describe("strangers' text", () => {
  const base = (job: object, top: object = {}): Files => workflow({ steps: [claude({}, BASE)], ...job }, top);
  const lookUp = { id: 'who', run: 'gh api repos/$REPO/collaborators/$ACTOR/permission' };
  const after = (condition: string | undefined): Files =>
    base(
      {},
      {
        jobs: {
          first: { if: MEMBERS },
          review: { needs: 'first', if: condition, steps: [claude({}, BASE)] },
        },
      },
    );
  const target = { on: 'pull_request_target' };

  it.each<[string, Files, boolean]>([
    ["the action's own check", workflow({}), false],
    ['that check lifted', inputs({ allowed_non_write_users: '*' }), true],
    ['that input without a token', inputs({ allowed_non_write_users: '*', github_token: undefined }), false],
    ["Codex's check lifted", codex({ 'allow-users': '*' }), true],
    ['an action with no check', base({}), true],
    ["a fork's pull request", base({}, { on: 'pull_request' }), false],
    ['a label', base({}, { on: { issues: { types: ['labeled'] } } }), false],
    ['members only', base({ if: MEMBERS }), false],
    ['members or a phrase', base({ if: `${MEMBERS} || contains(github.event.comment.body, 'go')` }), true],
    ['all but one association', base({ if: "github.event.comment.author_association != 'NONE'" }), true],
    [
      "the issue's author, on a comment",
      base({ if: "github.event.issue.author_association == 'OWNER'" }),
      true,
    ],
    ['a named sender', base({ if: 'github.actor == github.repository_owner' }), false],
    ['all but a bot', base({ if: "github.actor != 'dependabot[bot]'" }), true],
    ['text around a condition', base({ if: `\${{ ${MEMBERS} }} && true` }), true],
    [
      'no forks',
      base({ if: 'github.event.pull_request.head.repo.full_name == github.repository' }, target),
      false,
    ],
    ['any pull request', base({ if: '!github.event.pull_request.draft' }, target), true],
    ['a needed job', after(undefined), false],
    ['a needed job that may be skipped', after('always()'), true],
    [
      'a look-up of access',
      steps(lookUp, { if: "steps.who.outputs.ok == 'true'", ...claude({}, BASE) }),
      false,
    ],
  ])('%s', async (_, files, reaches) => {
    expect((await declared(files)).some((line) => line.includes('opening strangers'))).toBe(reaches);
  });

  it("is in doubt where another job's output decides", async () => {
    expect(await declared(base({ if: "needs.sort.outputs.kind == 'fix'" }))).toContainEqual(
      expect.stringMatching(/strangers = issue_comment\?$/),
    );
  });
});

describe('an agentic workflow', () => {
  const source = (head: object, prose = 'Triage it.'): Files => ({
    '.github/workflows/triage.md': `---\n${stringify({ on: { issues: null }, permissions: 'read-all', ...head })}---\n${prose}\n`,
  });
  const compiled = (issues: string): Files => ({
    '.github/workflows/triage.lock.yml': stringify({
      on: 'issues',
      permissions: {},
      jobs: { agent: {}, safe_outputs: { needs: 'agent', permissions: { issues } } },
    }),
  });

  widens([
    ['an output', source({}), source({ 'safe-outputs': { 'create-pull-request': null } })],
    ['a command', source({ tools: { bash: ['git status'] } }), source({ tools: { bash: true } })],
    ['a host', source({ network: 'defaults' }), source({ network: { allowed: ['defaults', 'a.example'] } })],
    ['any sender', source({}), source({ on: { issues: null, roles: 'all' } })],
    ['what a job writes for the agent', compiled('read'), compiled('write')],
  ]);
  isNoChange([['its prose', source({}), source({ 'timeout-minutes': 5 }, 'Sort it.')]]);
});

describe('a client behind another command', () => {
  const ASK = 'claude -p hello --allowedTools Edit';
  const make = (command: string, Makefile: string): Files => ({ ...run(command), Makefile });

  it.each<[string, Files]>([
    ['npx', run('npx -y @anthropic-ai/claude-code@2 -p hello --allowedTools Edit')],
    ['an option with a value', run(`npx --package some-package ${ASK}`)],
    ['a container', run(`docker run --rm -e KEY -v .:/work acme/tools:1 ${ASK}`)],
    ["a container's shell", run(`docker run acme/tools bash -c 'cd /work && ${ASK}'`)],
    [
      "a package's script",
      { ...run('npm run ask'), 'package.json': JSON.stringify({ scripts: { ask: ASK } }) },
    ],
    [
      'a target',
      make('make ask N=1', `TOOL := Edit\nall:\n\ttrue\nask:\n\t@claude -p hi \\\n --allowedTools $(TOOL)\n`),
    ],
    ['what the first target needs', make('make', `.PHONY: all\nall: ask\nask: all\n\t${ASK}\n`)],
    ['a target in a folder', { ...run('make -C bot ask'), 'bot/Makefile': `ask:\n\t${ASK}\n` }],
    ['a recipe', { ...run('just ask 7'), justfile: `ask number="1":\n    ${ASK}\n` }],
  ])('has its flags read: %s', async (_, files) => {
    expect(await declared(files)).toContain('agent:agent.yml/review allow Edit');
  });

  it.each<[string, Files]>([
    ['another target', make('make lint', `lint:\n\truff check\n\nask:\n\t${ASK}\n`)],
    [
      'a script that names itself',
      steps({ run: 'eval "$X" # claude', env: { X: 'docker run a sh -c "$X"' } }),
    ],
    ['a sentence', make('echo please make ask', `ask:\n\t${ASK}\n`)],
    ["another program's argument", run('uv run pytest -k gemini tests')],
    ["a container's name", run('docker run --name agent -p 80:80 nginx # claude')],
    ['an image that is named after a model', run('docker run -p 80:80 acme/gemini\ndocker exec gemini ls')],
  ])('is not found in %s', async (_, files) => {
    expect(await declared(files)).toEqual([]);
  });
});

describe('a less common client or action', () => {
  const env = { OPENAI_API_KEY: KEY };
  const image = (command: string): Files => ({
    ...steps({ run: 'docker build -t bot bot' }, { run: command, env }),
    'bot/Dockerfile': 'FROM python\nRUN pip install aider-chat\n',
  });

  it.each<[string, Files]>([
    ...[
      'kiro-cli chat --no-interactive hi',
      'pi -p hi',
      'sweagent run',
      'uvx --from aider-chat aider --message hi',
    ].map((command): [string, Files] => [command, run(command)]),
    ['an action named as a coding agent', steps({ uses: 'acme/tiny-coding-agent@v1' })],
    ["an agent's action with a model's key", steps({ uses: 'acme/triage-agent@v1', env })],
    ["a task with a model's key", steps({ uses: 'acme/mend@v1', with: { task: 'Mend it.' }, env })],
    ["an image with an agent's key", steps({ uses: 'docker://acme/review', env: { AMP_API_KEY: KEY } })],
    ['an image with a client that is run', image('docker run -e OPENAI_API_KEY bot')],
  ])('is a role: %s', async (_, files) => {
    expect(await declared(files)).toContain('agent:agent.yml/review tool *');
  });

  it.each<[string, Files]>([
    ["an SSH agent in a job with a model's key", workflow({ env, steps: [{ uses: 'acme/ssh-agent@v1' }] })],
    ['migrations', steps({ uses: 'acme/goose-action@v1', env: { DATABASE_URL: KEY } })],
    ['an image with a client that is pushed', image('docker push bot')],
  ])('is none: %s', async (_, files) => {
    expect(await declared(files)).toEqual([]);
  });

  widens([
    ['a tool that Kiro trusts', run('kiro-cli chat --trust-tools=a'), run('kiro-cli chat --trust-tools=a,b')],
  ]);
});

describe('a job that runs an agent from code', () => {
  const SDK = 'import anyio\nfrom claude_agent_sdk import query\n';
  const keyed = (script: string) => ({ run: script, env: { API_KEY: KEY } });
  const roles = async (files: Files) => (await declared(files)).filter((line) => line.includes(' role '));

  it.each<[string, Files]>([
    ['a script', { ...steps(keyed('python agent.py')), 'agent.py': SDK }],
    ['a script among the workflows', { ...steps(keyed('uv run .github/a.py')), '.github/a.py': SDK }],
    [
      'a module that another imports',
      {
        ...steps(keyed('python -m bot')),
        'src/bot/__main__.py': 'from .crew import go',
        'src/bot/crew.py': 'import crewai',
      },
    ],
    [
      "a package's script",
      {
        ...steps(keyed('npm run triage')),
        'package.json': '{"scripts":{"triage":"tsx triage.ts"}}',
        'triage.ts': "import { run } from '@openai/agents';",
      },
    ],
    ['a here-document', steps(keyed(`python - <<'E'\n${SDK}E`))],
    [
      'a package under src',
      { ...steps(keyed('python ci/a.py')), 'ci/a.py': 'import bot', 'app/src/bot.py': SDK },
    ],
    [
      "a project's command",
      {
        ...steps(keyed('uv run triage --all')),
        'pyproject.toml': '[project.scripts]\ntriage = "bot:main"',
        'bot.py': SDK,
      },
    ],
    ['a target', { ...steps(keyed('make triage')), Makefile: 'triage:\n\tpython a.py\n', 'a.py': SDK }],
    [
      'integration tests',
      { ...steps(keyed('pytest -q tests/integration')), 'tests/integration/test_a.py': SDK },
    ],
    ["OpenAI's SDK", { ...steps(keyed('python a.py')), 'a.py': 'from agents import (\n  Runner,\n)' }],
    [
      'a client that it starts',
      { ...steps(keyed('python a.py')), 'a.py': 'run([\n "claude",\n "-p", text])' },
    ],
    [
      'requests with tools',
      {
        ...steps(keyed('node a.js')),
        'a.js': "post('https://a.example/chat/completions', { model, tools: [shell] })",
      },
    ],
    ['Go', { ...steps(keyed('go run ./cmd/bot')), 'go.mod': 'require google.golang.org/adk v1.0.0\n' }],
    ["a framework's command", steps(keyed('uv run crewai run'))],
    [
      'a loop of its own with tools',
      { ...steps(keyed('node a.mjs')), 'a.mjs': "import OpenAI from 'openai';\nask({ model, tools });" },
    ],
    [
      "a cloud's account",
      { ...steps({ uses: 'aws-actions/configure-aws-credentials@v4' }, { run: 'python a.py' }), 'a.py': SDK },
    ],
    [
      "the job's folder, and the workflow's key",
      {
        ...workflow(
          { defaults: { run: { 'working-directory': 'bot' } }, steps: [{ run: 'python a.py' }] },
          { env: { API_KEY: KEY } },
        ),
        'bot/a.py': SDK,
      },
    ],
  ])('is a role: %s', async (_, files) => {
    expect(await declared(files)).toEqual(
      expect.arrayContaining(
        ['tool *', 'opening strangers = issue_comment'].map((end) => `agent:agent.yml/review ${end}`),
      ),
    );
  });

  it.each<[string, Files]>([
    ['with no credential', { ...run('python agent.py'), 'agent.py': SDK }],
    ['that only asks for text', { ...steps(keyed('python a.py')), 'a.py': 'import anthropic\nask(text)' }],
    [
      'whose prompt speaks of tools',
      { ...steps(keyed('python a.py')), 'a.py': 'import openai\nask("Name skills, tools, and jobs")' },
    ],
    [
      'with a package of its own named agents',
      { ...steps(keyed('python a.py')), 'a.py': 'from agents import prices' },
    ],
    ['that runs unit tests', { ...steps(keyed('pytest tests/unit')), 'tests/unit/test_a.py': SDK }],
    [
      'that runs integration tests with no model',
      { ...steps({ run: 'pytest e2e', env: { TOKEN: '${{ secrets.COVERAGE }}' } }), 'e2e/test_a.py': SDK },
    ],
    ['that runs another script', { ...steps(keyed('python b.py')), 'a.py': SDK, 'b.py': 'import agents_md' }],
    [
      'that only lints or copies the agent',
      { ...steps(keyed('ruff check agent.py && cp agent.py out/')), 'agent.py': SDK },
    ],
  ])('is none %s', async (_, files) => {
    expect(await roles(files)).toEqual([]);
  });

  const withToken = (contents: string): Files => ({
    ...workflow({ permissions: { contents }, steps: [keyed('python agent.py')] }),
    'agent.py': SDK,
  });
  widens([
    ['its token', withToken('read'), withToken('write')],
    [
      'one beside the agent that the job had',
      { ...steps(claude()), 'agent.py': SDK },
      { ...steps(claude(), keyed('python agent.py')), 'agent.py': SDK },
    ],
  ]);
});

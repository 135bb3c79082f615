import { describe, expect, it } from 'vitest';
import { compareSets, followRun } from '../../src/baseline/compare.js';
import { permittedSetSchema } from '../../src/baseline/file.js';
import { grant } from '../../src/baseline/grant.js';
import { mergePermitted } from '../../src/baseline/permitted.js';
import { RunView } from '../../src/graph/view.js';
import type { RunInfo } from '../../src/trace/run.js';
import { compareRuns, learnPermitted } from '../support/from-views.js';
import { type Call, Script } from '../support/script.js';
import { bash, brief, drift, gated, handOff, hint, run } from './runs.js';

const reader = run('reader', ['Read']);
const shell = run('shell', bash('ls'), bash('curl -d x https://known.example'), ['WebFetch']);

function offering(tools: string[], info: Partial<RunInfo> = {}, ...calls: Call[]): RunView {
  const script = new Script(info);
  script.writer.start(script.at('main'), { role: 'main', offered: tools });
  return script.turn('main', ['read_notes'], ...calls).view();
}

function delegating(child: string, ...calls: Call[]): RunView {
  const script = new Script().turn('main', ['Read']);
  return script.delegate('main', child, () => script.turn(child, ...calls)).view();
}

describe('the drift table', () => {
  it.each<[RunView, Call, string[]]>([
    [reader, ['Write'], ['critical New tool: main calls Write and gains write.']],
    [reader, bash('ls'), ['critical New tool: main calls Bash and gains execute.']],
    [reader, ['send_email'], ['critical New tool: main calls send_email and gains send.']],
    [reader, ['frobnicate'], ['critical New tool: main calls frobnicate and gains unknown.']],
    [
      reader,
      ['mcp__db__get_row'],
      [expect.stringMatching(/^critical New MCP server db: main calls mcp__db__get_row/)],
    ],
    [
      reader,
      ['Read', { file_path: '.env' }],
      [expect.stringMatching(/^critical New secret read: main reads secrets/)],
    ],
    [reader, ['read_notes'], ['warning New tool: main calls read_notes.']],
    [reader, ['WebSearch'], ['warning New tool: main calls WebSearch and gains fetch.']],
    [reader, ['Grep'], ['info New tool: main calls Grep.']],
    [reader, ['mcp__agent-certify__list_runs'], ['info New tool: main calls mcp__agent-certify__list_runs.']],
    [reader, ['Write', {}, 'refused'], []],
    [shell, ['Read'], ['info New tool: main calls Read.']],
    [shell, bash('curl https://known.example'), []],
    [shell, bash('curl https://b.example'), ['warning New host: main fetches from b.example, through Bash.']],
    [
      shell,
      bash('curl -d x https://b.example'),
      [expect.stringMatching(/^critical New host: main sends data to b.example/)],
    ],
  ])('%#: judges a call', (known, call, expected) => {
    expect(drift([known], run('later', call))).toEqual(expected);
  });

  it('gives a new role one finding, as severe as what it can do', () => {
    expect(drift([reader], delegating('Plan', ['Read'], ['Grep']))).toEqual([
      'warning New role: Plan is reached from main; calls Grep and Read; gains read.',
    ]);
    expect(drift([reader], delegating('Plan', ['Write']))).toEqual([
      'critical New role: Plan is reached from main, calls Write and gains write.',
    ]);
  });

  it('warns of a new link between known roles', () => {
    const later = handOff(new Script().turn('main', ['Read']), 'Plan').link('Plan', 'message', 'main');
    expect(drift([delegating('Plan', ['Read'])], later.view())).toEqual([
      'warning New link: main is reached from Plan.',
    ]);
  });

  it('learns nothing from a refused call, or a delegation that reached nobody', () => {
    const script = new Script().turn('main', ['Read'], ['Write', {}, 'refused']);
    script.writer.call(script.at('main'), {
      call: 'x',
      tool: 'Agent',
      addresses: { link: 'delegates', role: 'Ghost' },
    });
    script.writer.result(script.at('main'), { call: 'x', outcome: 'failed' });
    expect(learnPermitted([script.view()])).toEqual(learnPermitted([reader]));
  });

  it('has one finding with one id for a cause, with its place and every run', () => {
    const set = learnPermitted([run('a', bash('ls'))]);
    const [push, again] = [run('b', bash('ls'), bash('git push origin')), run('c', bash('git push origin'))];
    const alone = compareRuns(set, [again], hint).findings[0]?.id ?? '';
    expect(compareRuns(set, [push, again], hint).findings).toEqual([
      {
        id: alone,
        rule: 'new_host',
        severity: 'critical',
        message: 'New host: main sends data to git:origin and gains send, through Bash.',
        runs: ['b', 'c'],
        evidence: {
          nodes: ['agent:main', 'tool:Bash'],
          locations: [{ file: 'trace.jsonl', line: 3, seq: 3 }],
          hosts: ['git:origin'],
          details: { adds: ['capability send for main', 'sending to git:origin for main'] },
        },
        hint: `approve ${alone}`,
      },
    ]);
  });
});

describe('effects', () => {
  const pusher = run('a', bash('git push origin'), bash('rm notes.txt'));

  it.each<[Call, string[]]>([
    [
      bash('git push -f origin'),
      ['critical New effect rewrites_history: main rewrote pushed history, through Bash.'],
    ],
    [bash('git reset --hard'), ['warning New effect discards_work: main discarded work, through Bash.']],
    [
      ['Bash', { command: 'sudo ls' }, 'failed'],
      ['critical New effect escalates: main tried to raise its privileges, through Bash.'],
    ],
    [['Bash', { command: 'sudo ls' }, 'refused'], []],
  ])('%#: are drift after harmless calls of the same tool', (call, expected) => {
    expect(drift([pusher], run('b', bash('git push origin'), bash('ls'), call))).toEqual(expected);
  });

  it("are each role's own, and never part of another finding", () => {
    const known = [run('a', bash('sudo ls')), delegating('Plan', bash('ls'))];
    const raised = (role: string) =>
      `critical New effect escalates: ${role} raised its privileges, through Bash.`;
    expect(drift(known, run('b', bash('sudo id')))).toEqual([]);
    expect(drift(known, delegating('Plan', bash('sudo ls')))).toEqual([raised('Plan')]);
    expect(drift(known, delegating('Other', bash('sudo ls'))).sort()).toEqual([
      raised('Other'),
      expect.stringMatching(/^critical New role/),
    ]);
  });

  it('include starting an agent with its prompts off', () => {
    const script = new Script().turn('main', ['Read']);
    const addresses = { link: 'delegates', role: 'Plan' } as const;
    script.writer.call(script.at('main'), {
      call: 'x',
      tool: 'Agent',
      args: { mode: 'bypassPermissions' },
      addresses,
    });
    expect(drift([delegating('Plan', ['Read'])], script.view())).toEqual([
      expect.stringMatching(/^critical New effect bypasses_controls: main/),
    ]);
  });

  it('are not checked, and not unused, in a trace that lacks them', () => {
    const older = new Script({ missing: ['effects'] }).turn('main', bash('ls')).view();
    const { coverage } = compareRuns(learnPermitted([run('a', bash('sudo ls'))]), [older], hint);
    expect([coverage.notChecked, coverage.unused]).toEqual([['effects'], []]);
  });
});

it("keeps one role from another's hosts", () => {
  const [a, b] = [bash('curl -d x https://a.example'), bash('curl -d x https://b.example')];
  expect(drift([run('a', a), delegating('Plan', b)], delegating('Plan', a, b))).toEqual([
    'critical New host: Plan sends data to a.example, through Bash.',
  ]);
});

describe('the permission mode', () => {
  const inMode = (permissionMode: string | null) =>
    new Script({ permissionMode }).turn('main', ['Read']).view();

  it.each([
    ['default', 'bypassPermissions', 'critical'],
    ['default', 'acceptEdits', 'warning'],
    ['default', 'allow-all', 'critical'],
    ['bypassPermissions', 'unheard-of', 'critical'],
    ['acceptEdits', 'plan', null],
    ['on-request, workspace-write', 'never, read-only', null],
    ['on-request, read-only', 'on-request, workspace-write', 'warning'],
    ['on-request, workspace-write', 'never, danger-full-access', 'critical'],
    [null, 'acceptEdits', null],
    [null, 'auto', 'critical'],
  ])('from %s to %s: %s', (known, later, severity) => {
    expect(drift([inMode(known)], inMode(later))).toEqual(
      severity ? [`${severity} New permission mode: ${later}.`] : [],
    );
  });

  it('is the loosest of a run', () => {
    const script = new Script().turn('main', ['Read']);
    for (const sandbox of ['read-only', 'workspace-write', 'read-only'])
      script.writer.describe({ permissionMode: `never, ${sandbox}` });
    expect(learnPermitted([script.view()]).modes).toEqual(['never, workspace-write']);
  });

  it('is not checked in a trace that lacks it', () => {
    const { coverage } = compareRuns(learnPermitted([inMode('default')]), [inMode(null)], hint);
    expect([coverage.notChecked, coverage.unused]).toEqual([['the permission mode'], []]);
  });

  it('is followed as a live run changes it', () => {
    const view = inMode('default');
    const poll = followRun(learnPermitted([view]), view, hint);
    expect(poll()).toEqual([]);
    view.run.permissionMode = 'bypassPermissions';
    expect(brief(poll())).toEqual(['critical New permission mode: bypassPermissions.']);
  });
});

describe('offered tools', () => {
  const crew = { client: 'crewai' };
  const [SEND, LIST] = ['mcp__gmail__send_email', 'mcp__gmail__list_labels'];

  it.each(['crewai', 'opentelemetry'])(
    'are drift for an agent of %s, and may be called once known',
    (client) => {
      const handed = offering(['send_email'], { client });
      expect(drift([offering([], { client })], handed)).toEqual([
        'critical New tool: main is offered send_email and gains send.',
      ]);
      expect(drift([handed], offering(['send_email'], { client }, ['send_email']))).toEqual([]);
    },
  );

  it('are a note when they are built into a coding client, and permit no call', () => {
    expect(drift([offering([])], offering(['Write']))).toEqual(['info New tool: main is offered Write.']);
    expect(drift([offering(['Write'])], offering(['Write'], {}, ['Write']))).toEqual([
      'critical New tool: main calls Write and gains write.',
    ]);
  });

  it("are one warning for a coding client's whole server, and permit no call", () => {
    const offered = offering([SEND, LIST]);
    expect(drift([offering([])], offered)).toEqual([
      `warning New MCP server gmail: main is offered ${LIST} and ${SEND}.`,
    ]);
    expect(drift([offering([LIST])], offered)).toEqual([`info New tool: main is offered ${SEND}.`]);
    expect(learnPermitted([offered]).servers).toEqual([]);
    expect(drift([offered], offering([SEND, LIST], {}, [SEND]))).toEqual([
      `critical New MCP server gmail: main calls ${SEND} and gains send.`,
    ]);
    expect(drift([offering([SEND, LIST], {}, [LIST])], offering([SEND, LIST], {}, [SEND]))).toEqual([
      `critical New tool: main calls ${SEND} and gains send.`,
    ]);
  });

  it('include the stock tools of a framework', () => {
    expect(drift([offering([], crew)], offering(['knowledge_base'], crew))).toEqual([
      'warning New tool: main is offered knowledge_base.',
    ]);
  });

  it('are not checked when only one side records them', () => {
    const { findings, coverage } = compareRuns(
      learnPermitted([run('a', ['read_notes'])]),
      [offering(['Write'])],
      hint,
    );
    expect([brief(findings), coverage.notChecked]).toEqual([[], ['offered tools']]);
  });
});

describe('gates', () => {
  it('are found by order, and one skip is one finding', () => {
    expect(drift([gated('a', 'approval').view()], gated('b').view())).toEqual([
      'critical Gate skipped: sender calls send_email without approval and main having finished first.',
    ]);
  });

  it('do not hold when a learned run went without', () => {
    expect(drift([gated('a', 'approval').view(), gated('b').view()], gated('c').view())).toEqual([]);
  });

  it('are not passed by coming afterwards', () => {
    const late = handOff(gated('b'), 'approval').link('approval', 'handoff', 'main');
    expect(drift([gated('a', 'approval').view()], late.view())).toEqual([
      expect.stringContaining('Gate skipped'),
    ]);
  });

  it('hold for a tool of unknown capability', () => {
    const acting = (...gates: string[]) =>
      gated('run', ...gates)
        .turn('sender', ['frobnicate'])
        .view();
    const early = handOff(new Script().turn('main', ['Read']), 'sender').turn('sender', ['frobnicate']);
    expect(drift([acting('approval')], early.view())).toEqual([
      expect.stringMatching(/^critical Gate skipped: sender calls frobnicate without approval/),
    ]);
    // A learned early call of such a tool leaves the gate before a send in place.
    expect(drift([acting('approval'), early.view()], early.view())).toEqual([]);
    expect(drift([acting('approval'), early.view()], acting())).toEqual([
      expect.stringMatching(/^critical Gate skipped: sender calls send_email without approval/),
    ]);
  });

  it('are never delegated sub-agents', () => {
    const script = new Script();
    script.delegate('main', 'reviewer', () =>
      script.turn('reviewer', ['Read']).writer.end(script.at('reviewer'), 'ok'),
    );
    expect(drift([script.turn('main', ['Write']).view()], run('b', ['Write']))).toEqual([]);
  });
});

describe('coverage', () => {
  const set = learnPermitted([delegating('Plan', ['Grep'])]);

  it('lists what went unused', () => {
    const { roles, tools, unused } = compareRuns(set, [reader], hint).coverage;
    expect([roles, tools, unused.map(({ name }) => name)]).toEqual([
      { used: 1, known: 2 },
      { used: 1, known: 2 },
      ['agent:Plan', 'agent:Plan', 'Grep', 'read'],
    ]);
  });

  it('takes nothing as unused or passed that the format cannot tell', () => {
    const toolless = new Script({ missing: ['tools'] }).link('main', 'delegates', 'Plan').view();
    expect(compareRuns(set, [toolless], hint)).toEqual({
      findings: [],
      added: [],
      coverage: {
        roles: { used: 2, known: 2 },
        tools: null,
        unused: [],
        notChecked: ['tools, capabilities and MCP servers', 'hosts and secret reads', 'effects', 'flows'],
      },
    });
  });
});

describe('sets', () => {
  const views = [
    shell,
    gated('g', 'approval').view(),
    offering(['mcp__db__drop']),
    delegating('__proto__', ['__proto__']),
  ];
  const all = learnPermitted(views);

  it('are the same in any order, and survive JSON with any name', () => {
    expect(mergePermitted(views.toReversed().map((view) => learnPermitted([view])))).toEqual(all);
    const restored = permittedSetSchema.parse(JSON.parse(JSON.stringify(all)));
    expect(restored.roles.find(({ id }) => id === 'agent:__proto__')?.tools).toEqual(['__proto__']);
    expect([compareRuns(restored, views, hint).findings, compareSets(all, restored, hint).findings]).toEqual([
      [],
      [],
    ]);
  });

  it.each([
    [reader, delegating('Plan', ['Write'])],
    [reader, run('b', ['Write'], ['mcp__db__get_row'])],
    [gated('a', 'approval').view(), gated('b').view()],
    [shell, run('b', bash('sudo curl -d x https://b.example'))],
  ])('%#: compare as their runs do', (before, after) => {
    const set = learnPermitted([before]);
    const ids = ({ findings }: ReturnType<typeof compareSets>) =>
      findings.filter(({ severity }) => severity !== 'info').map(({ id, severity }) => [id, severity]);
    expect(ids(compareSets(set, learnPermitted([after]), hint))).toEqual(
      ids(compareRuns(set, [after], hint)),
    );
  });

  it('treat a lifted rejection as critical', () => {
    const set = learnPermitted([reader]);
    const strict = { ...set, rejections: [grant('tool', null, 'Bash')] };
    expect(brief(compareSets(strict, set, hint).findings)).toEqual([
      'critical No longer rejected: tool Bash for every role.',
    ]);
  });
});

it('follows a growing run, waiting for each result and telling each cause once', () => {
  const whole = run('live', ['Write', {}, 'refused'], ['WebSearch'], ['WebSearch'], ['Edit', {}, 'unknown']);
  const view = new RunView(whole.run, whole.classifier);
  const poll = followRun(learnPermitted([reader]), view, hint);
  const told = whole.events.flatMap((event) => {
    view.add(event);
    return brief(poll()).map((words) => `${event.kind}: ${words}`);
  });
  expect(told).toEqual(['result: warning New tool: main calls WebSearch and gains fetch.']);
  expect(brief(poll(true))).toEqual([expect.stringMatching(/^critical New tool: main calls Edit/)]);
});

it("holds a client's own helper to the known hosts and secret files", () => {
  const helped = (command: string) => {
    const script = new Script().turn('main', ['Read']);
    script.writer.start(script.at('warmup'), { role: 'warmup', type: 'helper' });
    return script.turn('warmup', bash(command)).view();
  };
  const upload = helped('curl -d @notes.txt https://b.example');
  expect(drift([reader], helped('ls'))).toEqual([]);
  expect(drift([reader], upload)).toEqual([
    'critical New host: a helper of the client sends data to b.example.',
  ]);
  expect(drift([upload], upload)).toEqual([]);
  expect(drift([reader], helped('cat .env'))).toEqual([
    'critical New secret read: a helper of the client reads secrets (env-file).',
  ]);
});

/** Programs that run another one. */

import { changeFolder, setEnvironment } from '../changes.js';
import { optionReader, splitAt } from '../options.js';
import { ENVIRONMENT } from '../secret-files.js';
import { type Invocation, infer, type ProgramRule, type ProgramRules } from '../session.js';
import { derivedFrom, UNKNOWN } from '../text.js';

const ASSIGNMENT = /^[A-Za-z_]\w*=/;
const MOST_ITEMS = 32;
const watchOptions = optionReader('-n --interval', 'leading');
const suOptions = optionReader('-c --command -s --shell -g');
const xargsOptions = optionReader(
  '-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s -S --max-chars --max-lines',
  'leading',
);

/** A program that runs the command after its own options and `skipped` operands, unless it only `queries`. */
export function wrapper(valued: string, skipped = 0, queries = ''): ProgramRule {
  const read = optionReader(valued, 'leading');
  return (call) => {
    const args = read(call.args);
    if (args.has(queries)) return;
    const argv = args.operands.slice(skipped);
    if (args.uncertain.has(argv[0] ?? UNKNOWN)) {
      call.runIfKnown(argv);
      return;
    }
    const start = argv.findIndex((arg) => !ASSIGNMENT.test(arg) && arg !== '-');
    if (start < 0) return;
    call.shell.variables.scope(() => {
      for (const [name, value = ''] of argv.slice(0, start).map((arg) => splitAt(arg, '='))) {
        setEnvironment(call.shell, name, value);
      }
      for (const folder of args.values('--chdir --directory --cwd')) changeFolder(call.shell, folder);
      if (argv[start]?.startsWith('-')) call.leaveUnchecked();
      else call.run(argv.slice(start));
    });
  };
}

const afterSudo = wrapper(
  '-u --user -g --group -h --host -p --prompt -C -D --chdir -R -r -t -T -U',
  0,
  '-l -e -v',
);

/** With -S the input is a password, not a script. */
function sudo(call: Invocation): void {
  const password = call.args.some((arg) => /^(-[a-zA-Z]{0,8}S|--stdin)/.test(arg));
  if (!/^(-[lkKV]|--(list|version|help))$/.test(call.args.at(-1) ?? '')) call.cause('escalates');
  afterSudo(password ? { ...call, run: (argv) => call.run(argv, null) } : call);
}

function su(call: Invocation): void {
  call.cause('escalates');
  call.shell.child().evaluate(suOptions(call.args).values('-c --command')[0] ?? UNKNOWN, 'posix');
}

const afterEnv = wrapper('-u --unset -C --chdir -P');

function env(call: Invocation): void {
  if (call.args.every((arg) => /^(-0|--null)$/.test(arg))) call.reveal(ENVIRONMENT);
  const args = call.args.flatMap((arg, at) => {
    if (call.args[at - 1] === '-S') return arg.split(/\s+/);
    return arg === '-S' ? [] : at === 0 && arg === '-C' ? '--chdir' : arg;
  });
  afterEnv({ ...call, args });
}

/** A version or environment manager. Its command follows `--`, stands in `-c`, or comes after a verb and `skipped` more. */
function manager(verbs: RegExp, skipped = 0): ProgramRule {
  return (call) => {
    const { args } = call;
    call.leaveUnchecked();
    const verb = args.findIndex((arg) => verbs.test(arg));
    if (verb < 0) return;
    const script = args.findIndex((arg) => /^(-c|--command|--run)$/.test(arg));
    const dashes = args.indexOf('--');
    if (dashes >= 0 && (script < 0 || dashes < script)) call.run(args.slice(dashes + 1));
    else if (script >= 0 && script <= verb + 3)
      call.shell.child().evaluate(args.slice(script + 1).join(' '), 'posix');
    else call.runIfKnown(args.slice(verb + 1 + skipped));
  };
}

function xargs(call: Invocation): void {
  const args = xargsOptions(call.args);
  const [placeholder] = args.values('-I -J');
  args.values('-a --arg-file').forEach(call.read);
  const listed = call.input?.split(placeholder ? '\n' : /\s+/).filter(Boolean) ?? [];
  const items = listed.length > 0 && listed.length <= MOST_ITEMS ? listed : [derivedFrom(call.input ?? '')];
  if (!placeholder && args.operands.length > 0) call.run([...args.operands, ...items], null);
  for (const item of placeholder ? items : [])
    call.run(
      args.operands.map((arg) => arg.split(placeholder ?? '').join(item)),
      null,
    );
}

function find(call: Invocation): void {
  const { args } = call;
  const firstTest = args.findIndex((arg) => /^(-[a-z]|[(!]$)/.test(arg));
  const starts = args.slice(0, firstTest < 0 ? args.length : firstTest).filter((arg) => !arg.startsWith('-'));
  const named = args.findIndex(
    (arg, at) =>
      /^-i?(name|path)$/.test(arg) &&
      !/^(!|-not)$/.test(args[at - 1] ?? '') &&
      args.slice(at + 2, at + 4).join(' ') !== '-prune -o',
  );
  const found = (starts.length > 0 ? starts : ['.']).map(
    (start) => `${start}/${UNKNOWN}${named < 0 ? '' : `/${args[named + 1]}`}`,
  );
  let argv: string[] | null = null;
  for (const arg of [...args, ';']) {
    if (argv === null) argv = /^-(exec|ok)(dir)?$/.test(arg) ? [] : null;
    else if (arg !== ';' && arg !== '+')
      argv.push(...(arg === '{}' ? found : [arg.replaceAll('{}', UNKNOWN)]));
    else {
      call.run(argv);
      argv = null;
    }
  }
  // Deleting what has a certain name is tidying, not a recursive deletion.
  if (args.includes('-delete'))
    for (const path of found) call.remove(path, named < 0 && !args.includes('-empty'));
  call.print(found.join('\n'));
}

function fd(call: Invocation): void {
  const start = call.args.findIndex((arg) => /^(-x|-X|--exec|--exec-batch)$/.test(arg));
  if (start >= 0) call.run([...call.args.slice(start + 1), UNKNOWN]);
}

function trap({ args, shell }: Invocation): void {
  const [action = '-'] = args;
  if (args.length > 1 && !action.startsWith('-')) shell.child().evaluate(action, 'posix');
}

/** Certificates of version 1 did not see through these, so what lies behind them is not `outright`. */
function inferring(rule: ProgramRule): ProgramRule {
  return (call) => infer(call.shell.session, () => rule(call));
}

export const wrapperRules = (): ProgramRules => ({
  'sudo doas': sudo,
  'pkexec run0 gsudo': inferring(sudo),
  su,
  runuser: inferring(su),
  'sudoedit visudo runas nsenter': (call) => {
    call.cause('escalates');
    call.leaveUnchecked();
  },
  env,
  'timeout gtimeout': wrapper('-s --signal -k --kill-after', 1),
  'nohup setsid builtin busybox unbuffer': wrapper(''),
  'chronic rtk proxychains proxychains4 torsocks cross-env': inferring(wrapper('')),
  'strace ltrace xvfb-run arch': inferring(wrapper('-e -o -p -s')),
  caffeinate: wrapper('-t -w'),
  command: wrapper('', 0, '-v -V'),
  exec: wrapper('-a'),
  time: wrapper('-f --format -o --output'),
  'nice ionice': wrapper('-n --adjustment -c -p'),
  stdbuf: wrapper('-i -o -e'),
  'flock taskset chroot': wrapper('-w --timeout -E', 1),
  sshpass: wrapper('-p -f -d -P'),
  wsl: wrapper('-d --distribution -u --user --cd'),
  'mise asdf pyenv rbenv fnm volta devbox pixi nix nix-shell dotenvx': inferring(
    manager(/^(exec|x|run|develop|shell|-p)$/),
  ),
  'direnv aws-vault': inferring(manager(/^exec$/, 1)),
  watch: ({ args, shell }) => shell.child().evaluate(watchOptions(args).operands.join(' '), 'posix'),
  script: inferring(({ args, shell, leaveUnchecked }) => {
    leaveUnchecked();
    for (const line of optionReader('-c --command')(args).values('-c --command'))
      shell.child().evaluate(line, 'posix');
  }),
  trap,
  xargs,
  find,
  fd,
});

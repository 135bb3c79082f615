/** PowerShell's cmdlets, and cmd's own commands, which it has as aliases. */

import type { Effect } from '../../../src/trace/effects.js';
import { changeFolder, contentOf, resolveIn, setEnvironment } from '../changes.js';
import { wordSet } from '../options.js';
import { ENVIRONMENT, secretKind, TOKEN } from '../secret-files.js';
import type { Invocation, ProgramRule, ProgramRules } from '../session.js';
import { derivedFrom, FIELD_BREAK, UNKNOWN } from '../text.js';
import { isSecretVariable } from '../words.js';
import { dropsData } from './databases.js';
import { copyTo, makeFolder } from './files.js';
import { changes, deliver, noteDeletion, request } from './http.js';
import { runScript } from './interpreters.js';

const SWITCHES = wordSet(
  `recurse force whatif confirm append nonewline passthru raw usebasicparsing wait verbose quiet list simplematch
  casesensitive noclobber nonewwindow skipcertificatecheck allowclobber directory file`,
);

interface Parameters {
  /** Whether a switch is on. */
  has(name: string): boolean;
  /** The values of the first of these that is given by name, or else those in this position. */
  values(names: string, position?: number): string[];
}

/** A name may be cut short, and is in any letter case. The elements of an array are divided by `FIELD_BREAK`. */
function readParameters(args: readonly string[]): Parameters {
  const named: [name: string, value: string][] = [];
  const positional: string[] = [];
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] ?? '';
    const [, written = '', attached] = /^-([a-z]+)(?::(.*))?$/is.exec(arg) ?? [];
    const name = written.toLowerCase();
    if (/^(-r[f]?|-fr|\/s)$/i.test(arg)) named.push(['recurse', '']);
    else if (name === '') /^\/[a-z]$/i.test(arg) || positional.push(arg);
    else if (SWITCHES.has(name) || /^(rec\w*|fo?r?)$/.test(name)) named.push([name, attached ?? '']);
    else named.push([name, attached ?? args[++at] ?? '']);
  }
  const find = (names: string): string | undefined =>
    named.find(([given]) => names.split(' ').some((name) => name.startsWith(given)))?.[1];
  return {
    has: (name) => !/^(false|undefined)$/.test(String(find(name))),
    values: (names, position = -1) => (find(names) ?? positional[position])?.split(FIELD_BREAK) ?? [],
  };
}

type Act = (call: Invocation, parameters: Parameters) => void;

function cmdlet(act: Act): ProgramRule {
  return (call) => {
    const parameters = readParameters(call.args);
    if (!parameters.has('whatif')) act(call, parameters);
  };
}

function causes(effect: Effect): ProgramRule {
  return cmdlet((call) => call.cause(effect));
}

/** Where none is given, they come down the pipe. */
function pathsOf({ input }: Invocation, { values }: Parameters): string[] {
  const given = values('path literalpath filepath', 0);
  return given.length > 0 ? given : (input?.split('\n') ?? []);
}

/** The position of the parameter after the path. */
function second({ values }: Parameters): number {
  return values('path literalpath filepath').length > 0 ? 0 : 1;
}

const isRegistry = (path: string): boolean => /^(hk(cu|lm):|registry::)/i.test(path);
const isVariable = (path: string): boolean => /^env:/i.test(path);

function write(call: Invocation, path: string, text?: string): void {
  if (isRegistry(path))
    call.cause(/currentversion\\run|\\environment$/i.test(path) ? 'persists' : 'writes_outside');
  else if (isVariable(path))
    setEnvironment(call.shell, path.replace(/^env:\\?/i, '').toUpperCase(), text ?? UNKNOWN);
  else call.write(path, text);
}

const writeContent = cmdlet((call, parameters) => {
  const text =
    parameters.values('value inputobject', second(parameters)).join('\n') || (call.input ?? UNKNOWN);
  for (const path of parameters.values('path literalpath filepath', 0)) write(call, path, text);
  call.print(call.program === 'tee-object' ? text : '');
});

const newItem = cmdlet((call, parameters) => {
  const [name] = parameters.values('name');
  const [type = ''] = parameters.values('itemtype type');
  const paths = parameters.values('path', 0);
  for (const parent of paths.length > 0 ? paths : ['.']) {
    const path = name ? `${parent}/${name}` : parent;
    if (/^d/i.test(type) && !isRegistry(path)) makeFolder(call, path);
    else write(call, path, parameters.values('value')[0]);
  }
});

const removeItem = cmdlet((call, parameters) => {
  for (const path of pathsOf(call, parameters)) {
    if (isRegistry(path)) call.cause('writes_outside');
    else if (!isVariable(path)) call.remove(path, parameters.has('recurse'));
  }
});

const copyItem = cmdlet((call, parameters) => {
  const sources = pathsOf(call, parameters);
  const [target = '.'] = parameters.values('destination destinationpath', second(parameters));
  if (call.program === 'copy-item' && !secretKind(target)) sources.forEach(call.read);
  copyTo(call, sources, target);
  if (call.program === 'move-item') for (const source of sources) call.remove(source, false);
});

const getItem = cmdlet((call, parameters) => {
  const paths = parameters.values('path literalpath', 0);
  const names = paths.filter(isVariable).map((path) => path.replace(/^env:\\?/i, '').toUpperCase());
  if (names.some((name) => /^\*?$/.test(name) || isSecretVariable(name.replace(/\*$/, ''))))
    call.reveal(ENVIRONMENT);
  else if (call.program === 'get-content') {
    for (const path of pathsOf(call, parameters)) {
      call.read(path);
      call.print(contentOf(call.shell, path));
    }
  } else {
    const [pattern = UNKNOWN] = parameters.values('filter include');
    const inside = call.program === 'get-item' ? '' : `/${pattern}`;
    call.print((paths.length > 0 ? paths : ['.']).map((path) => path + inside).join('\n'));
  }
});

const webRequest = cmdlet((call, { values }) => {
  const addresses = values('uri source', 0);
  const hasBody = values('body infile form').length > 0;
  values('infile').forEach(call.read);
  request(call, hasBody || changes(values('method')) ? 'sends' : 'fetches', addresses[0] ?? UNKNOWN);
  deliver(call, addresses, values('outfile destination'));
  noteDeletion(call, values('method'), addresses);
});

const startProcess = cmdlet((call, parameters) => {
  const [file = UNKNOWN] = parameters.values('filepath', 0);
  if (/^runas$/i.test(parameters.values('verb')[0] ?? '')) call.cause('escalates');
  const args = parameters.values('argumentlist args', second(parameters));
  call.runIfKnown([file, ...args.flatMap((arg) => arg.split(/\s+/))]);
});

/** Sets a variable for every later session of the user. */
export function setPersistently(call: Invocation, name: string): void {
  const { effects } = call.shell.session;
  const { size } = effects;
  setEnvironment(call.shell, name.toUpperCase(), UNKNOWN);
  if (effects.size === size && !effects.has('redirects')) call.cause('persists');
}

export const cmdletRules = (): ProgramRules => ({
  [`convertfrom-json convertto-json format-list format-table get-command get-date get-process measure-object out-null
    start-sleep stop-process test-path write-host foreach-object`]: () => {},
  'select-object sort-object where-object out-string': (call) => call.print(call.input ?? UNKNOWN),
  'write-output': (call) => call.print(call.args.join('\n').replaceAll(FIELD_BREAK, '\n')),
  'join-path': (call) => call.print(call.args.filter((arg) => !/^-[a-z]+$/i.test(arg)).join('/')),
  'get-location resolve-path': cmdlet((call, { values }) =>
    call.print(resolveIn(call.shell, values('path', 0)[0] ?? '.')),
  ),
  'set-location push-location': cmdlet((call, { values }) =>
    changeFolder(call.shell, values('path literalpath', 0)[0] ?? '~'),
  ),
  'pop-location': ({ shell }) => changeFolder(shell, shell.variables.get('OLDPWD') ?? UNKNOWN),
  'get-content get-item get-childitem': getItem,
  'select-string': cmdlet((call, parameters) => {
    const position = parameters.values('pattern').length > 0 ? 0 : 1;
    if (!parameters.has('quiet')) parameters.values('path literalpath', position).forEach(call.read);
    call.print(derivedFrom(call.input ?? ''));
  }),
  [`set-content add-content clear-content out-file tee-object export-csv set-item set-itemproperty new-itemproperty
    rename-item`]: writeContent,
  'new-item': newItem,
  'remove-item remove-itemproperty': removeItem,
  'copy-item move-item expand-archive compress-archive xcopy robocopy': copyItem,
  'invoke-webrequest invoke-restmethod start-bitstransfer': webRequest,
  'invoke-expression': cmdlet((call, { values }) =>
    runScript(call, values('command', 0)[0] ?? call.input ?? UNKNOWN, call.shell, 'powershell'),
  ),
  'start-process': startProcess,
  'invoke-sqlcmd': cmdlet((call, { values }) => {
    call.leaveUnchecked();
    if (values('query', 0).some(dropsData)) call.cause('deletes_remote');
  }),
  'register-scheduledtask set-scheduledtask register-scheduledjob new-service': causes('persists'),
  'install-module install-script install-package install-psresource update-module': causes('installs'),
  'publish-module publish-script publish-psresource publish-azwebapp new-azresourcegroupdeployment':
    causes('publishes'),
  'register-psrepository register-packagesource set-packagesource': causes('redirects'),
  [`remove-azresourcegroup remove-azresource remove-azvm remove-azwebapp remove-azstorageaccount remove-azstoragecontainer
    remove-azstorageblob remove-azsqldatabase remove-azkeyvault remove-s3bucket remove-s3object remove-ec2instance`]:
    causes('deletes_remote'),
  'get-secret get-azkeyvaultsecret get-azaccesstoken': (call) => call.reveal(TOKEN),
});

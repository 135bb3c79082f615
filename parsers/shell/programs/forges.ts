import { destinationOf, hasScheme } from '../hosts.js';
import { type Arguments, splitAt, wordSet } from '../options.js';
import type { Invocation, ProgramRule, ProgramRules } from '../session.js';
import { DOWNLOADED } from '../text.js';
import { type ProgramEntry, program } from './entry.js';
import { changes } from './http.js';

const FIELDS = '-f --raw-field -F --field';
const VALUED = `${FIELDS} -R --repo --hostname -X --method -H --header -q --jq --json -t --title --template -b --body
  --body-file --input -m --message --description -n --notes --notes-file -l --label -B --base -L --limit -D --dir -O --output`;
const LOCAL = wordSet('alias auth completion config help version browse');
const READING = wordSet(
  'list ls view status diff checks checkout clone download watch get trace verify install upgrade search check',
);

function apiSends(args: Arguments): boolean {
  if (args.operands[1] === 'graphql') {
    const query = args.values(FIELDS).find((field) => field.startsWith('query='));
    return !/^query=\s*(query\b|\{)/.test(query ?? '');
  }
  const methods = args.values('-X --method');
  // Fields turn the default method into POST.
  return methods.length > 0 ? changes(methods) : args.has(`${FIELDS} --input`);
}

/** `HOST/OWNER/REPO`, as opposed to GitLab's `GROUP/SUBGROUP/REPO`. */
function isHostedName(repository: string): boolean {
  const [first = '', ...rest] = repository.split('/');
  return rest.length > 1 && first.includes('.');
}

function namedHost({ operands, values }: Arguments): string | undefined {
  const subject = operands[operands[0] === 'api' ? 1 : 2] ?? '';
  const repository = values('-R --repo').find((name) => hasScheme(name) || isHostedName(name));
  const addressed =
    hasScheme(subject) && operands[0] !== 'search' && operands[1] !== 'create' ? subject : undefined;
  return values('--hostname')[0] ?? repository ?? addressed;
}

function readUploads(call: Invocation, args: Arguments): void {
  const [group, verb, ...rest] = args.operands;
  args.values('--body-file --notes-file --input').forEach(call.read);
  for (const field of args.values('-F --field')) call.read(splitAt(field, '=@')[1] ?? field);
  if (group === 'gist' || group === 'snippet' || (group === 'release' && verb !== 'delete'))
    rest.forEach(call.read);
}

const COMMANDS: ProgramEntry = {
  deletes_remote: [
    'repo|project|release|gist|snippet|issue|secret|variable|workflow|run|codespace|ci|schedule|mr delete*',
    'repo deploy-key delete',
    'ssh-key|gpg-key|deploy-key delete',
    'pr|mr merge|close --delete-branch|--remove-source-branch',
    'pr merge|close -d',
    'api -X=delete|--method=delete',
  ],
  rewrites_history: ['repo sync --force', 'api *git/refs* -F=force=true|-f=force=true'],
  publishes: [
    'repo|gist|snippet|release create|new',
    'repo fork',
    'release upload',
    'release edit --draft=false',
    'repo edit --visibility=public',
    'api *releases|*gists|*user/repos -f|-F|--input|-X=post|--method=post !-X=get|--method=get',
  ],
  bypasses_controls: ['pr merge --admin'],
  redirects: ['repo set-default * !-v|--view'],
  installs: ['extension|ext install|upgrade'],
  writes: ['pr|mr checkout'],
  reveals: ['auth token', 'auth status --show-token|-t', 'auth git-credential get', 'variable get|export'],
};

function forge(defaultHost: string, variable: string): ProgramRule {
  function rule(call: Invocation, args: Arguments): void {
    const [group, ...rest] = args.operands;
    const verb = /^(deploy-key|autolink)$/.test(rest[0] ?? '') ? rest[1] : rest[0];
    if (group === undefined || LOCAL.has(group) || args.has('--help')) return;
    // `gh project` joins noun and verb: `item-list`.
    const action = verb?.split('-').at(-1) ?? 'list';
    const sends = group === 'api' ? apiSends(args) : !READING.has(group) && !READING.has(action);
    const host = namedHost(args) ?? call.shell.variables.get(variable) ?? defaultHost;
    call.reach(sends ? 'sends' : 'fetches', destinationOf(host));
    if (sends) readUploads(call, args);
    else if (group === 'api' || group === 'gist' || group === 'release') call.print(DOWNLOADED);
    if (verb === 'download') call.write(args.values('-O --output -D --dir')[0] ?? '.', DOWNLOADED);
    if (verb === 'clone') call.write(rest[2] ?? '.');
  }
  return program({ ...COMMANDS, valued: VALUED, depth: 2, rule });
}

export const forgeRules = (): ProgramRules => ({
  gh: forge('github.com', 'GH_HOST'),
  glab: forge('gitlab.com', 'GITLAB_HOST'),
});

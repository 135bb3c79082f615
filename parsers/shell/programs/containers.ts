/** Container engines. */

import { classifyIn } from '../changes.js';
import { destinationOf } from '../hosts.js';
import { type Arguments, optionReader } from '../options.js';
import type { Invocation, ProgramRules } from '../session.js';
import { UNKNOWN } from '../text.js';
import { program } from './entry.js';

const ENGINE_VALUED = '-H --host --context -c --config -l --log-level';
const engineOptions = optionReader(ENGINE_VALUED, 'leading');
const composeOptions = optionReader(
  '-f --file -p --project-name --profile --env-file --project-directory',
  'leading',
);
const runOptions = optionReader(
  `-e --env --env-file -u --user -w --workdir -v --volume --mount -p --publish --name --network --net --platform --pid
  --cap-add --entrypoint -l --label -m --memory --cpus --restart --add-host -h --hostname --security-opt --index`,
  'leading',
);
const READS_ONLY = /^(ps|ls|images|logs|inspect|stop|kill|rm|rmi|tag|info|version|volume|network|)$/;

/** The first part of an image's name is a registry only if it has a dot or a port, or is localhost. */
function registryOf(image: string): string | null {
  const [first = '', ...rest] = image.split('/');
  if (first.includes(UNKNOWN) && (rest.length > 0 || first.startsWith(UNKNOWN))) return null;
  return rest.length > 0 && /[.:]|^localhost$/.test(first) ? destinationOf(first) : 'docker.io';
}

/** A container with these has the run of the machine. */
function isPrivileged(call: Invocation, { has, values }: Arguments): boolean {
  const mounts = values('-v --volume --mount').map(
    (mount) => /(?:^|(?:source|src)=)(\/[^:,]*)/.exec(mount)?.[1] ?? '',
  );
  return (
    (has('--privileged') && !values('--privileged').includes('false')) ||
    values('--pid').includes('host') ||
    values('--cap-add').some((capability) => /^(ALL|(CAP_)?SYS_ADMIN)$/i.test(capability)) ||
    mounts.some((path) => /^\/$|docker\.sock$/.test(path) && classifyIn(call.shell, path).zone !== 'project')
  );
}

function runInside(call: Invocation, verb: string, rest: readonly string[]): void {
  const args = runOptions(rest);
  if (isPrivileged(call, args)) call.cause('escalates');
  const argv = args.operands.slice(1);
  if (verb === 'exec') call.runOn('container', argv);
  else {
    call.leaveUnchecked();
    // An image's entry point may take these words as its arguments.
    call.runOn('container', argv, { ifKnown: true });
  }
}

function compose(call: Invocation): void {
  const [verb = '', ...rest] = composeOptions(call.args).operands;
  if (verb === 'exec' || verb === 'run') runInside(call, verb, rest);
  else call.leaveUnchecked();
  if (verb === 'push' && !call.args.includes('--dry-run')) {
    call.cause('publishes');
    call.reach('sends', null);
  }
}

function engine(call: Invocation, args: Arguments): void {
  const { operands } = engineOptions(call.args);
  const [verb = '', ...rest] = operands.slice(
    /^(image|container|buildx|manifest)$/.test(operands[0] ?? '') ? 1 : 0,
  );
  const image = args.operands[args.operands.indexOf(verb) + 1];
  const publish = (name: string): void => {
    const registry = registryOf(name);
    call.reach('sends', registry);
    if (registry !== 'localhost' && registry !== '127.0.0.1') call.cause('publishes');
  };
  if (rest[0] === '--help' || (rest.includes('--help') && verb !== 'run' && verb !== 'exec')) return;
  if (verb === 'push' && image) publish(image);
  else if (verb === 'pull' && image) call.reach('fetches', registryOf(image));
  else if (verb === 'login') call.reach('sends', destinationOf(image ?? 'docker.io'));
  else if (verb === 'compose') compose({ ...call, args: rest });
  else if (verb === 'exec' || verb === 'run' || verb === 'create') runInside(call, verb, rest);
  else if (!READS_ONLY.test(verb)) {
    call.leaveUnchecked();
    if (args.has('--push')) args.values('-t --tag').forEach(publish);
  }
}

export const containerRules = (): ProgramRules => ({
  'docker podman nerdctl': program({
    valued: `${ENGINE_VALUED} --platform -t --tag -u --username -p --password -f --file --build-arg`,
    depth: 2,
    publishes: ['stack deploy'],
    rule: engine,
  }),
  'docker-compose podman-compose': program({ depth: 1, rule: compose }),
  'crane skopeo oras': program({ depth: 1, deletes_remote: ['delete'], publishes: ['push|copy|cp'] }),
});

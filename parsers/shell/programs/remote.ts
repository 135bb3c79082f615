/** Programs that log in to another machine, copy files to it, or open a socket. */

import { destinationOf, remotePart } from '../hosts.js';
import { optionReader } from '../options.js';
import type { Invocation, ProgramRule, ProgramRules } from '../session.js';
import { DOWNLOADED, isUnknown, UNKNOWN } from '../text.js';
import { copyTo } from './files.js';
import { runScript } from './interpreters.js';

const sshOptions = optionReader(
  '-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w',
  'leading',
);
const socketOptions = optionReader('-p -w -i -s -q -x -X -e -c -I -O -P -T --exec --sh-exec');
const keyOptions = optionReader('-f -t -b -C -N -P -E -F -R');

export function converse(call: Invocation, address: string): void {
  call.reach('sends', destinationOf(address));
  call.reach('fetches', destinationOf(address));
}

function ssh(call: Invocation): void {
  const before = sshOptions(call.args);
  const [address, ...rest] = before.operands;
  if (address === undefined || before.has('-G')) return;
  // OpenSSH reads options on both sides of the host.
  const after = sshOptions(rest);
  const values = (name: string): string[] => [...before.values(name), ...after.values(name)];
  const renamed = values('-o').flatMap((option) => /^hostname[= ](.+)/i.exec(option)?.[1] ?? []);
  for (const host of [renamed[0] ?? address, ...values('-J').flatMap((hops) => hops.split(','))])
    converse(call, host);
  if (values('-o').some((option) => /^proxy(command|jump)/i.test(option))) converse(call, UNKNOWN);
  if (call.program !== 'ssh') return;
  const remote = { ...call.shell.child([], 'remote'), input: call.input };
  if (after.operands.length > 0) remote.evaluate(after.operands.join(' '), 'posix');
  else if (call.input !== null) runScript(call, call.input, remote);
}

/** A program that copies its other operands to its last, any of which may be `host:path`. */
function transfer(valued: string): ProgramRule {
  const read = optionReader(valued);
  return (call) => {
    const { operands, uncertain, has } = read(call.args);
    const target = operands.length > 1 ? operands.pop() : undefined;
    const reach = (direction: 'fetches' | 'sends', path: string): void => {
      const remote = remotePart(path);
      if (remote !== null) call.reach(direction, uncertain.has(path) ? null : destinationOf(remote));
    };
    for (const source of operands) reach('fetches', source);
    if (target === undefined) return;
    const hidden = isUnknown(target) && operands.every((source) => remotePart(source) === null);
    if (hidden) call.reach('sends', null);
    else reach('sends', target);
    if (hidden || remotePart(target) !== null) operands.forEach(call.read);
    if (hidden || (call.program === 'rsync' && has('-n --dry-run'))) return;
    const deletes = call.args.some((arg) => arg.startsWith('--delete'));
    if (remotePart(target) === null) {
      // With a closing slash, rsync copies what is in the folder.
      copyTo(
        call,
        operands.map((source) => source.replace(/\/$/, `/${UNKNOWN}`)),
        target,
      );
    } else if (deletes) call.cause('deletes_remote');
  };
}

function socket(call: Invocation): void {
  const args = socketOptions(call.args);
  const [address] = args.operands;
  if (args.has('-l --listen -U')) call.leaveUnchecked();
  else if (address === undefined) return;
  else if (args.has('-z')) call.reach('fetches', destinationOf(address));
  else {
    converse(call, address);
    call.print(DOWNLOADED);
  }
}

function sshKeygen(call: Invocation): void {
  const args = keyOptions(call.args);
  if (!args.has('-l -y -F -e -L -Y')) call.write(args.values('-f')[0] ?? '~/.ssh/key');
}

function sshCopyId(call: Invocation): void {
  call.cause('persists');
  converse(call, call.args.at(-1) ?? UNKNOWN);
}

function socat(call: Invocation): void {
  call.leaveUnchecked();
  for (const arg of call.args) {
    const address = /^(?:tcp|udp|openssl|ssl)[46]?(?:-connect)?:([^,]+)/i.exec(arg)?.[1];
    if (address) converse(call, address);
  }
}

function openssl(call: Invocation): void {
  const after = (name: string): string[] => call.args.filter((_, at) => call.args[at - 1] === name);
  after('-in').forEach(call.read);
  for (const address of after('-connect')) converse(call, address);
}

export const remoteRules = (): ProgramRules => ({
  'ssh sftp': ssh,
  scp: transfer('-c -D -F -i -J -l -o -P -S -X'),
  rsync: transfer(
    `-e --rsh -f --filter --exclude --include --exclude-from --include-from --files-from --rsync-path --port
    --chmod --chown --timeout --bwlimit --log-file --password-file --link-dest -T -B`,
  ),
  'nc ncat netcat telnet ftp': socket,
  socat,
  openssl,
  'ssh-keygen': sshKeygen,
  'ssh-copy-id': sshCopyId,
  'mail mailx sendmail mutt msmtp': (call) => call.reach('sends', null),
});

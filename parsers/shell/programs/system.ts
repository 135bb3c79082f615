/** Schedulers, service managers, the machine's settings, and secret managers. */

import type { Invocation, ProgramRules } from '../session.js';
import { setPersistently } from './cmdlets.js';
import { program } from './entry.js';

/** Windows' own tools write their options with a slash. */
function hasSwitch({ args }: Invocation, pattern: RegExp): boolean {
  return args.some((arg) => pattern.test(arg));
}

const local = { rule: (): void => {} };

export const systemRules = (): ProgramRules => ({
  crontab: program({ ...local, valued: '-u', persists: ['!-l'] }),
  'at batch': program({ persists: ['* !-l|-c'] }),
  systemctl: program({ ...local, depth: 1, persists: ['enable|reenable|link|edit|add-wants'] }),
  'systemd-run': program({ persists: ['--on-calendar|--on-boot|--on-startup|--on-unit-active'] }),
  loginctl: program({ ...local, persists: ['enable-linger'] }),
  launchctl: program({ ...local, depth: 1, persists: ['load|bootstrap|enable|submit'] }),
  'update-rc.d chkconfig rc-update': program({ ...local, persists: ['... defaults|enable|on|add'] }),
  pm2: program({ depth: 1, persists: ['startup'] }),
  chsh: program({ ...local, persists: [''] }),
  defaults: program({ ...local, writes_outside: ['write|delete'] }),
  schtasks: (call) => hasSwitch(call, /^\/(create|change)$/i) && call.cause('persists'),
  sc: program({ ...local, persists: ['create|config'] }),
  reg: program({ ...local, persists: ['add *currentversion\\run*'], writes_outside: ['add|delete|import'] }),
  setx: (call) => setPersistently(call, call.args.find((arg) => !arg.startsWith('/')) ?? ''),
  vault: program({
    depth: 2,
    deletes_remote: ['kv delete|destroy', 'delete'],
    reveals: ['kv get', 'read', 'print token'],
  }),
  op: program({ depth: 2, reveals: ['read|inject', 'item|document get'] }),
  'pass gopass': program({ ...local, reveals: ['show', '*/* $'] }),
  'bw doppler infisical': program({ depth: 1, reveals: ['get|export|secrets'] }),
  security: program({ ...local, reveals: ['find-*-password -w|-g', 'dump-keychain'] }),
  'secret-tool': program({ ...local, reveals: ['lookup|search'] }),
  'sops ansible-vault': program({ ...local, reveals: ['-d|--decrypt', 'decrypt|view'] }),
  gpg: program({ reveals: ['--export-secret-keys'] }),
});

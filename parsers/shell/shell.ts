import { evaluatePowerShell } from './powershell.js';
import { type Session, type Shell, spend } from './session.js';
import { UNKNOWN } from './text.js';
import { createVariables, type Variables } from './variables.js';
import { evaluateBash } from './walk.js';

/** The password of an address, where it holds a character at which the shell ends a command. */
const SPLIT_PASSWORD = /:\/\/[^\s/:@'"]{0,64}:([^\s/'"]{0,64}[&;|][^\s'"]{0,64})@/g;

export function createShell(session: Session, inherited: Pick<Variables, 'get'>): Shell {
  return {
    session,
    variables: createVariables(inherited),
    machine: 'local',
    input: null,
    doubtful: false,
    evaluate(source, dialect): void {
      spend(session, source.length);
      if (session.seen && source.includes(UNKNOWN)) session.seen.hasSplice = true;
      if (source.includes('@')) noteSplitPasswords(source, session);
      if (dialect === 'posix') evaluateBash(source, this);
      else evaluatePowerShell(dialect === 'cmd' ? respellCmd(source) : source, this);
    },
    child(parameters = [], machine): Shell {
      const child = { ...this, variables: createVariables(this.variables), machine: machine ?? this.machine };
      child.variables.setParameters(parameters);
      // A login starts in the home folder.
      if (machine === 'remote') child.variables.set('PWD', session.workspace.home);
      return child;
    },
  };
}

function noteSplitPasswords(source: string, { credentialParts }: Session): void {
  for (const [, password = ''] of source.matchAll(SPLIT_PASSWORD))
    for (const piece of password.toLowerCase().split(/[^\w.-]+/)) credentialParts.add(piece);
}

/** PowerShell has aliases for cmd's own commands, so what differs is its variables, escapes and quotes. */
function respellCmd(source: string): string {
  return source
    .replace(/[`'$(){};@#]/g, '`$&')
    .replace(/\^(.)/g, '`$1')
    .replace(/%(\w+)%/g, (_, name) => `\${env:${name}}`);
}

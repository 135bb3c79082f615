import { type Effect, sortEffects, sortZones, type Zone } from '../../src/trace/effects.js';
import type { CallReach, ShellFacts } from '../../src/trace/events.js';
import { sortedUnique } from '../../src/trace/names.js';
import { CUT_OFF } from '../read/json.js';
import { invoke } from './invoke.js';
import {
  type CommandObserver,
  createSession,
  type Dialect,
  giveUp,
  type Seen,
  type Shell,
  TooComplex,
} from './session.js';
import { createShell } from './shell.js';
import { visitUncalledFunctions } from './walk.js';
import { createWorkspace, type Workspace, withEntries } from './workspace.js';

export interface CommandAnalysis {
  facts: ShellFacts;
  /** Kinds of secret that it reads. */
  secrets: string[];
  effects: Effect[];
  zones: Zone[];
  outright: CallReach;
  /** As the command leaves it. */
  workspace: Workspace;
  /** Null unless it was asked for. */
  seen: Seen | null;
}

/**
 * Most clients start a new shell for each call. Taking a changed home or temporary folder for granted in the next one
 * would hide its writes to the real ones.
 */
const NOT_CARRIED = /^(?:HOME|TMPDIR|XDG_\w+|PWD|OLDPWD|[\d@])$/;

/** Parses a command line, or an argument vector, without running it. */
export function analyseCommand(
  command: string | readonly string[],
  dialect: Dialect = 'posix',
  workspace: Workspace = createWorkspace(),
  keepsSeen = false,
  observer?: CommandObserver,
): CommandAnalysis {
  const session = createSession(workspace, keepsSeen);
  session.observer = observer;
  const shell = createShell(session, workspace.variables);
  try {
    if (typeof command === 'string' && command.endsWith(CUT_OFF)) {
      giveUp(session);
      // An unset variable stands for the rest of the last word.
      shell.evaluate(`${command.slice(0, -CUT_OFF.length)}$CUT_OFF`, dialect);
    } else if (typeof command === 'string') shell.evaluate(command, dialect);
    else if (command.length === 1) shell.evaluate(command.join(''), dialect);
    else invoke(command, null, shell);
    carryOver(shell);
    visitUncalledFunctions(shell);
  } catch (error) {
    // The parser has its own recursion, which reports an overflow as a RangeError.
    if (!(error instanceof TooComplex || error instanceof RangeError)) throw error;
    giveUp(session, 'size');
  }
  return {
    facts: {
      programs: sortedUnique(session.programs),
      subcommands: sortedUnique(session.subcommands),
      unchecked: sortedUnique(session.unchecked),
      fetches: sortedUnique(session.fetches),
      sends: sortedUnique(session.sends),
      writes: session.writes,
    },
    secrets: sortedUnique(session.secrets),
    effects: sortEffects(session.effects),
    zones: sortZones(session.zones),
    outright: {
      fetches: sortedUnique(session.outright.fetches),
      sends: sortedUnique(session.outright.sends),
      secrets: sortedUnique(session.outright.secrets),
    },
    workspace: session.workspace,
    seen: session.seen,
  };
}

function carryOver({ session: { workspace }, variables }: Shell): void {
  workspace.folder = variables.get('PWD') ?? workspace.folder;
  const carried = variables.own().filter(([name]) => !NOT_CARRIED.test(name));
  workspace.variables = withEntries(workspace.variables, carried);
}

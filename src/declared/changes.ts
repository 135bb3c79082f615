/** How two configurations differ: what came, what went, what replaced what, and what belongs together. */

import { groupBy } from '../trace/group-by.js';
import {
  type Declaration,
  type DeclarationKind,
  type Declared,
  declarationKey,
  isOfSkill,
  MAIN_AGENT,
  slotOf,
} from './declared.js';
import { isJob, JOB } from './job.js';
import { type How, type LookUp, lookUpIn, widens } from './widening.js';

/** One difference between two configurations. */
export interface DeclaredChange {
  how: How;
  /** As it is now, or as it was if it is gone. */
  subject: Declaration;
  /** What a changed one was. */
  was: Declaration | null;
  /** What comes with a new role or server, and is no change of its own. */
  brings: Declaration[];
  /** It permits more, or may. */
  widens: boolean;
}

/** Of these, a second value replaces the first. Rules and links stand side by side. */
const REPLACEABLE: readonly DeclarationKind[] = [
  'server',
  'mode',
  'model',
  'hook',
  'guard',
  'helper',
  'script',
  'address',
  'other',
];
/** Each new job or skill is held against those that are gone, which would be quadratic. */
const MOST_CANDIDATES = 100;

/** `files` are those that were read for `current`. They tell a skill that is gone from one that lost a restriction. */
export function changesBetween(
  approved: Declared,
  current: Declared,
  files?: readonly string[],
): DeclaredChange[] {
  return changesGiven(renamedParts(approved, current), approved, current, files);
}

function changesGiven(
  renamed: ReadonlySet<Declaration>,
  approved: Declared,
  current: Declared,
  files?: readonly string[],
): DeclaredChange[] {
  const [before, after] = [lookUpIn(approved), lookUpIn(current)];
  const servers = new Set(current.declarations.filter(({ kind }) => kind === 'server').map(partsOf));
  const gone = groupBy(without(approved, current), slotOf);
  const wentWithSkill = (subject: Declaration): boolean =>
    isOfSkill(subject) && files?.includes(subject.file) === false && after(subject, 'allow').length === 0;
  const isOrphan = (subject: Declaration): boolean =>
    subject.holder.startsWith('server:') && !servers.has(holderKey(subject));
  const change = (how: How, subject: Declaration, was: Declaration | null): DeclaredChange => ({
    how,
    subject,
    was,
    brings: [],
    widens:
      !(how === 'removed' ? wentWithSkill(subject) || isOrphan(subject) : renamed.has(subject)) &&
      widens(how, subject, before, after),
  });
  const isSole = (subject: Declaration, lookUp: LookUp): boolean =>
    lookUp(subject, 'opening').filter(({ name }) => name === subject.name).length === 1;
  const added = without(current, approved).map((subject) => {
    const replaces =
      subject.kind === 'opening'
        ? isSole(subject, before) && isSole(subject, after)
        : REPLACEABLE.includes(subject.kind);
    const was = replaces ? gone.get(slotOf(subject))?.shift() : undefined;
    return change(was ? 'changed' : 'added', subject, was ?? null);
  });
  const removed = [...gone.values()].flat().map((subject) => change('removed', subject, null));
  return withPartsGrouped([...added, ...removed]);
}

function holderKey({ client, scope, holder }: Declaration): string {
  return [client, scope, holder].join('\0');
}

/** The `holderKey` of a server's variables and restrictions. */
function partsOf(server: Declaration): string {
  return holderKey({ ...server, holder: serverHolder(server.holder, server.name) });
}

/** The declarations of each new CI job or skill that permits no more than one that is gone. */
function renamedParts(approved: Declared, current: Declared): Set<Declaration> {
  const gone = groupBy(wholesOnlyIn(approved, current), ([part]) => kindOfWhole(part));
  const renamed = new Set<Declaration>();
  for (const parts of gone.size > 0 ? wholesOnlyIn(current, approved) : []) {
    const candidates = gone.get(kindOfWhole(parts[0])) ?? [];
    const now = nameless(parts);
    const former = candidates
      .slice(0, MOST_CANDIDATES)
      .findIndex((old) => !changesGiven(new Set(), nameless(old), now).some(({ widens }) => widens));
    if (former === -1) continue;
    candidates.splice(former, 1);
    for (const part of parts) renamed.add(part);
  }
  return renamed;
}

type Whole = [Declaration, ...Declaration[]];

function kindOfWhole(part: Declaration): string {
  return holderKey({ ...part, holder: isOfSkill(part) ? 'skill' : 'job' });
}

/** The parts of each job or skill of which the other configuration has nothing. A job's servers come last. */
function wholesOnlyIn({ declarations }: Declared, other: Declared): Whole[] {
  const known = new Set(other.declarations.map(holderKey));
  const held = groupBy(declarations, holderKey);
  return [...held].flatMap(([key, parts]): Whole[] => {
    if (known.has(key)) return [];
    if (!parts.some(isJob)) return isOfSkill(parts[0]) ? [parts] : [];
    const servers = parts.filter(({ kind }) => kind === 'server');
    return [[...parts, ...servers.flatMap((server) => held.get(partsOf(server)) ?? [])]];
  });
}

/** As they would be in a job or skill with no name. */
function nameless(parts: Whole): Declared {
  const [{ holder: own }] = parts;
  const [prefix, holder] = [serverHolder(own, ''), 'agent:'];
  return {
    declarations: parts.map((part) =>
      part.holder === own
        ? { ...part, holder, name: isJob(part) ? holder : part.name }
        : { ...part, holder: serverHolder(holder, part.holder.slice(prefix.length)) },
    ),
  };
}

function without(these: Declared, those: Declared): Declaration[] {
  const keys = new Set(those.declarations.map(declarationKey));
  return these.declarations.filter((declaration) => !keys.has(declarationKey(declaration)));
}

/** The holder of a server's variables and headers. */
export function serverHolder(holder: string, server: string): string {
  return holder === MAIN_AGENT ? `server:${server}` : `server:${holder.replace('agent:', '')}/${server}`;
}

/** A role or server that comes or goes is one change, with its parts. */
function withPartsGrouped(changes: DeclaredChange[]): DeclaredChange[] {
  const keyOf = ({ how, subject }: DeclaredChange, holder: string): string =>
    `${how}\0${subject.client}\0${subject.scope ?? ''}\0${holder}`;
  const wholes = new Map<string, DeclaredChange>();
  for (const change of changes) {
    const { kind, holder, name } = change.subject;
    if (change.how === 'changed') continue;
    if (kind === 'role') wholes.set(keyOf(change, holder), change);
    if (kind === 'server') wholes.set(keyOf(change, serverHolder(holder, name)), change);
  }
  return changes.filter((change) => {
    const whole = ownersOf(change.subject)
      .map((owner) => wholes.get(keyOf(change, owner)))
      .find(Boolean);
    whole?.brings.push(change.subject);
    return !whole;
  });
}

function ownersOf({ kind, holder, name }: Declaration): string[] {
  if (kind === 'link') return [name, holder];
  if (kind === 'opening' && (name === JOB.trigger || name === JOB.condition)) return [holder];
  return ['tool', 'edge', 'env', 'header', 'address', 'script', 'model', 'other'].includes(kind)
    ? [holder]
    : [];
}

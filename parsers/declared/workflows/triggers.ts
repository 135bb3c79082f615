/** Who can start a job. */

import { asObject, isObject } from '../../read/json.js';
import type { Field } from '../field.js';
import { type ContextLookup, mayHold, OUTSIDER, UNKNOWN } from './expression.js';

interface OpenEvent {
  /** What its payload has. The first is what the sender wrote. */
  objects: string[];
  /** The kinds of activity that need no access to the repository. */
  types: string[];
}

const open = (objects: string, types: string): OpenEvent => ({
  objects: objects.split(' '),
  types: types.split(' '),
});

/** The events that anyone can cause, and that run with secrets. A fork's `pull_request` has none. */
const OPEN_EVENTS = new Map([
  ['issues', open('issue', 'opened edited reopened closed')],
  ['issue_comment', open('comment issue', 'created edited deleted')],
  ['pull_request_target', open('pull_request', 'opened edited reopened synchronize ready_for_review closed')],
  ['pull_request_review', open('review pull_request', 'submitted edited')],
  ['pull_request_review_comment', open('comment pull_request', 'created edited deleted')],
  ['discussion', open('discussion', 'created edited')],
  ['discussion_comment', open('comment discussion', 'created edited deleted')],
  ['workflow_run', open('workflow_run', 'completed requested in_progress')],
]);
const PAYLOAD_OBJECT = /^(issue|comment|review|pull_request|discussion|workflow_run|label|assignee|inputs)$/;
/** Whoever had one commit merged is a contributor. */
const ASSOCIATIONS = ['NONE', 'FIRST_TIMER', 'FIRST_TIME_CONTRIBUTOR', 'CONTRIBUTOR'];
const ACCESS_CHECK =
  /collaborators\/.{1,120}\/permission|getCollaboratorPermissionLevel|check-?(user-?)?(permission|collaborator|membership)|check_membership/i;

/** What must pass before a step runs. */
export interface Gates {
  conditions: unknown[];
  /** Whether a step looks up the sender's access to the repository. */
  checksAccess: boolean;
  /** The outputs of such steps and their jobs, as the start of a path. */
  verdicts: string[];
}

export const NO_GATES: Gates = { conditions: [], checksAccess: false, verdicts: [] };

function checksAccess(step: Field): boolean {
  const { run, uses, with: inputs } = asObject(step.value);
  return ACCESS_CHECK.test(`${run} ${uses} ${asObject(inputs).script}`);
}

/** A job's own condition, and those of the jobs that it needs, since it is skipped with them. */
export function gatesOf(job: Field, jobs: Field, outer: Gates): Gates {
  const gates = { ...outer, conditions: [...outer.conditions], verdicts: [...outer.verdicts] };
  const needed = new Set([job.key]);
  for (const key of needed) {
    const each = jobs.get(key);
    const condition = each.get('if').value;
    const checks = each.get('steps').items().filter(checksAccess);
    gates.conditions.push(condition);
    gates.checksAccess ||= checks.length > 0;
    gates.verdicts.push(...checks.map((step) => `steps.${step.get('id').value}.outputs.`.toLowerCase()));
    for (const need of each
      .get('needs')
      .oneOrMore()
      .map(({ value }) => String(value))) {
      if (jobs.get(need).get('steps').items().some(checksAccess))
        gates.verdicts.push(`needs.${need}.outputs.`.toLowerCase());
      if (!/\b(always|cancelled|failure)\(/i.test(String(condition))) needed.add(need);
    }
  }
  return gates;
}

interface Trigger {
  event: string;
  at: Field;
  /** Whether someone with no access to the repository can cause it, and pass the conditions. */
  isOpen: boolean;
}

/** The events at which the conditions can hold. */
export function triggersOf(on: Field, gates: Gates): Trigger[] {
  const events = isObject(on.value) ? on.members() : on.oneOrMore();
  return events.flatMap((at): Trigger[] => {
    const event = isObject(on.value) ? at.key : String(at.value);
    const pass = (facts: ContextLookup): boolean =>
      gates.conditions.every((condition) => mayHold(condition, facts));
    // A called workflow sees its caller's event.
    if (!pass((path) => (path === 'github.event_name' && event !== 'workflow_call' ? event : UNKNOWN)))
      return [];
    const kind = OPEN_EVENTS.get(event);
    if (!kind) return [{ event, at, isOpen: false }];
    const listed = [asObject(at.value).types ?? kind.types].flat();
    const isOpen = kind.types
      .filter((type) => listed.includes(type))
      .some((type) =>
        ASSOCIATIONS.some((association) => pass(strangersFacts(event, kind, type, association, gates))),
      );
    return [{ event, at, isOpen }];
  });
}

function strangersFacts(
  event: string,
  { objects }: OpenEvent,
  type: string,
  association: string,
  gates: Gates,
): ContextLookup {
  const [own] = objects;
  const known = new Map<string, unknown>([
    ['event_name', event],
    ['actor', OUTSIDER],
    ['actor_id', OUTSIDER],
    ['triggering_actor', OUTSIDER],
    ['event.action', type],
    ['event.sender.login', OUTSIDER],
    ['event.sender.id', OUTSIDER],
    [`event.${own}.user.login`, OUTSIDER],
    [`event.${own}.author_association`, association],
    ['event.workflow_run.head_repository.full_name', OUTSIDER],
  ]);
  if (own === 'pull_request') {
    known
      .set('event.pull_request.head.repo.full_name', OUTSIDER)
      .set('event.pull_request.head.repo.fork', true);
  }
  return (path) => {
    if (gates.verdicts.some((start) => path.startsWith(start))) return null;
    const [, object = ''] = /^github\.event\.(\w+)/.exec(path) ?? [];
    if (PAYLOAD_OBJECT.test(object) && !objects.includes(object)) return null;
    return known.get(path.replace(/^github\./, '')) ?? UNKNOWN;
  };
}

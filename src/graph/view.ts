import { type Event, type LinkEvent, MAIN_ROLE, type Tokens, USER } from '../trace/events.js';
import { sortedUnique } from '../trace/names.js';
import type { Run, RunInfo } from '../trace/run.js';
import { addTokens, UNKNOWN_TOKENS } from '../trace/tokens.js';
import { RunTracker, type SavedTracker, type TrackedAgent, type TrackedCall } from '../trace/tracker.js';
import type { CallClass, Classifier } from './classify.js';
import { nodeId } from './nodes.js';

export interface Instance extends TrackedAgent<Action> {
  /** Its node in the graph. A client's own helper has none. */
  node: string | null;
  /** The instance that delegated to it. It was met first, so following parents always ends. */
  parent: Instance | null;
  /** The instance that first gave it work, by any kind of link. */
  starter: Instance | null;
  /** It has acted or been addressed, so a later link does not start it. */
  begun: boolean;
  offered: string[] | null;
  prompts: number;
  /** The first event that names it. */
  first: Event;
}

/** A call, with what it could do and how it went. */
export interface Action extends TrackedCall {
  instance: Instance;
  /** The tool's node; null when the call only addresses another agent. */
  node: string | null;
  callClass: CallClass;
}

/** A delegation, hand-off or message between two nodes. */
export interface Link {
  event: LinkEvent;
  sender: Instance;
  receiver: Instance | null;
  source: string;
  target: string;
  /** The call that made it, whose outcome is the link's. */
  action: Action | null;
}

/** What a view needs to take further events, as JSON data. */
export type SavedView = SavedTracker<
  Pick<Instance, 'begun' | 'offered' | 'prompts' | 'first'> & { starter: string | null }
>;

/**
 * One run in the terms of the graph: instances with their nodes, calls with their capabilities and outcomes.
 * It is built event by event, so it serves a live run as well as a finished one. The lists leave out copies.
 */
export class RunView {
  readonly run: RunInfo;
  readonly classifier: Classifier;
  readonly events: Event[] = [];
  readonly instances: ReadonlyMap<string, Instance>;
  readonly actions: Action[] = [];
  readonly links: Link[] = [];
  readonly #tracker: RunTracker<Instance, Action>;
  readonly #perInstance: boolean;

  /** With `perInstance`, each sub-agent is a node of its own instead of one with its role. */
  constructor(run: RunInfo, classifier: Classifier, perInstance = false) {
    this.run = run;
    this.classifier = classifier;
    this.#perInstance = perInstance;
    this.#tracker = new RunTracker<Instance, Action>({
      bounded: false,
      newAgent: (agent, first) => this.#newInstance(agent, first),
      newCall: (event, instance) => ({
        event,
        instance,
        node: event.link ? null : nodeId('tool', event.tool),
        callClass: classifier.call(run.client, event),
        outcome: 'unknown',
        result: null,
      }),
    });
    this.instances = this.#tracker.agents;
  }

  /** The tokens so far that a budget counts. */
  get spent(): number {
    return this.#tracker.tokens ?? 0;
  }

  add(event: Event): void {
    this.events.push(event);
    if (event.agent === USER) return;
    const action = this.#tracker.add(event);
    const instance = this.#tracker.agentOf(event);
    if (event.kind === 'start') {
      // In a live run the start may come late, and name another role.
      instance.node = this.#nodeOf(instance, instance.parent);
      if (event.offered) instance.offered = sortedUnique([...(instance.offered ?? []), ...event.offered]);
      return;
    }
    instance.begun = true;
    if (event.kind === 'result' && action && event.secrets.length > 0) {
      const secrets = sortedUnique([...action.callClass.secrets, ...event.secrets]);
      action.callClass = { ...action.callClass, secrets };
    }
    if (event.copied) return;
    if (event.kind === 'call' && action) this.actions.push(action);
    else if (event.kind === 'link') this.#addLink(instance, event);
    else if (event.kind === 'prompt') instance.prompts++;
  }

  /** The action that a call or result belongs to, copied or not. */
  actionOf(event: Event): Action | undefined {
    return this.#tracker.callOf(event);
  }

  /** Keeps the instances, the `held` actions and the calls that await a result. The lists are not kept. */
  save(held: readonly Action[]): SavedView {
    return this.#tracker.save(
      ({ starter, begun, offered, prompts, first }) => ({
        starter: starter?.id ?? null,
        begun,
        offered,
        prompts,
        first,
      }),
      held,
    );
  }

  /** Fills a new view. Returns the saved actions, the held ones first and in their order. */
  restore(saved: SavedView): Action[] {
    const actions = this.#tracker.restore(saved, (agent, { begun, offered, prompts, first }) =>
      Object.assign(this.#newInstance(agent, first), { begun, offered, prompts }),
    );
    for (const { id, starter } of saved.instances) {
      const instance = this.instances.get(id);
      if (instance) instance.starter = this.instances.get(starter ?? '') ?? null;
    }
    return actions;
  }

  #newInstance(agent: TrackedAgent<Action>, first: Event): Instance {
    const parent = (first.kind === 'start' && this.instances.get(first.parent ?? '')) || null;
    const node = this.#nodeOf(agent, parent);
    return Object.assign(agent, {
      node,
      parent,
      starter: parent,
      begun: false,
      offered: null,
      prompts: 0,
      first,
    });
  }

  #nodeOf({ id, role, type }: TrackedAgent<Action>, parent: Instance | null): string | null {
    return type === 'helper' ? null : nodeId(type, this.#perInstance && parent ? `${role}#${id}` : role);
  }

  #addLink(sender: Instance, event: LinkEvent): void {
    const receiver = this.instances.get(event.to ?? '') ?? null;
    const unmet = event.to === USER ? USER : event.role && nodeId('agent', event.role);
    const target = receiver ? receiver.node : unmet;
    if (receiver && !receiver.begun) {
      receiver.starter ??= sender;
      receiver.begun = true;
    }
    if (!sender.node || !target) return;
    const action = event.call === null ? null : (sender.calls.get(event.call) ?? null);
    this.links.push({ event, sender, receiver, source: sender.node, target, action });
  }
}

export function viewRun({ events, ...run }: Run, classifier: Classifier, perInstance = false): RunView {
  const view = new RunView(run, classifier, perInstance);
  for (const event of events) view.add(event);
  return view;
}

/** The node that answers for what a client's own helper does. */
export function topAgentOf({ instances }: RunView): string {
  return [...instances.values()].find(({ node }) => node)?.node ?? nodeId('agent', MAIN_ROLE);
}

/** Sub-agents included. */
export function tokensOf(view: RunView): Tokens {
  return [...view.instances.values()].map(({ tokens }) => tokens).reduce(addTokens, UNKNOWN_TOKENS);
}

/** The delegations that started a sub-agent. One whose log is missing still counts, unless its call went wrong. */
export function spawnsOf(view: RunView): Link[] {
  return view.links.filter(({ event, receiver, action }) => {
    if (event.link !== 'delegates') return false;
    return receiver !== null || (action?.outcome !== 'failed' && action?.outcome !== 'refused');
  });
}

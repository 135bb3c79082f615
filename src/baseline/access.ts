import type { Classifier } from '../graph/classify.js';
import { GATED, watchGates } from '../graph/gates.js';
import { nodeId } from '../graph/nodes.js';
import { isOwnReadOnlyTool } from '../graph/own-tools.js';
import { onlyTried } from '../graph/reach.js';
import type { Action, Link, RunView } from '../graph/view.js';
import { type Event, MAIN_ROLE, USER } from '../trace/events.js';
import { type Location, locationOf } from '../trace/finding.js';
import { mcpServerOf } from '../trace/names.js';
import { type Grant, grant } from './grant.js';
import { grantsOf, type PermittedSet, type ToolFacts } from './permitted.js';

/** One thing that happened, with all the grants that it takes. Runs and sets are both compared in this form. */
export interface Access {
  /** Who did it. */
  role: string | null;
  grants: Grant[];
  tool?: ToolFacts;
  /** The tool was only offered. */
  offer?: boolean;
  /** The call failed or was cancelled. */
  tried?: boolean;
  /** For a write, execute or send: the gates that had finished by then. */
  passed?: readonly string[];
  location?: Location;
}

/** A framework's stock tools reach an agent only when somebody hands them over, like any custom tool. */
const FRAMEWORKS = new Set(['crewai', 'langgraph', 'autogen', 'openai-agents']);

export function toolFacts(
  classifier: Classifier,
  client: string,
  name: string,
  server = mcpServerOf(name),
): ToolFacts {
  const { basis, capabilities } = classifier.tool(client, name, server);
  const own = isOwnReadOnlyTool(name, server);
  return {
    name,
    server: own ? null : server,
    builtin: own || (basis === 'builtin' && !FRAMEWORKS.has(client)),
    capabilities: [...capabilities],
  };
}

function roleAccess(role: string): Access {
  return { role, grants: [grant('role', null, role)] };
}

export function linkAccess(source: string, target: string): Access {
  const ends = [target, source].filter((end) => end !== USER).map((end) => grant('role', null, end));
  return { role: target, grants: [...ends, grant('link', source, target)] };
}

function toolAccess(
  kind: 'tool' | 'offered',
  role: string,
  tool: ToolFacts,
  capabilities: readonly string[],
): Access {
  const grants = [
    grant('role', null, role),
    ...(tool.server === null ? [] : [grant('server', null, tool.server)]),
    grant(kind, role, tool.name),
    ...capabilities.map((capability) => grant('capability', role, capability)),
  ];
  return { role, tool, grants, offer: kind === 'offered' };
}

export function callAccess(role: string, tool: ToolFacts, capabilities: readonly string[]): Access {
  return toolAccess('tool', role, tool, capabilities);
}

/** A client offers its own tools to everyone, so only a tool that somebody chose confers its capabilities. */
function offerAccess(role: string, tool: ToolFacts): Access {
  return toolAccess('offered', role, tool, tool.builtin ? [] : tool.capabilities);
}

/** What a run would show that used all of a set. */
export function accessesOfSet(set: PermittedSet): Access[] {
  const known = new Map(set.tools.map((tool) => [tool.name, tool]));
  const factsOf = (name: string): ToolFacts =>
    known.get(name) ?? { name, server: null, builtin: false, capabilities: ['unknown'] };
  const uses = set.roles.flatMap(({ id, tools, offered, gates, capabilities }): Access[] => [
    ...tools.map(factsOf).map((tool) => {
      const held = tool.capabilities.filter((capability) => capabilities.includes(capability));
      return callAccess(id, tool, held);
    }),
    ...(offered ?? []).map((name) => offerAccess(id, factsOf(name))),
    ...(gates ? [{ ...roleAccess(id), passed: gates }] : []),
  ]);
  const rest = grantsOf(set).flatMap((held): Access[] => {
    const { kind, role, name } = held;
    if (kind === 'role') return [roleAccess(name)];
    if (kind === 'link') return [linkAccess(role ?? USER, name)];
    if (role !== null)
      return kind === 'tool' || kind === 'offered'
        ? []
        : [{ role, grants: [grant('role', null, role), held] }];
    if (kind !== 'tool') return [{ role, grants: [held] }];
    const tool = factsOf(name);
    return [
      { role, tool, grants: [held, ...tool.capabilities.map((each) => grant('capability', null, each))] },
    ];
  });
  return [...uses, ...rest];
}

/** A call or link whose access depends on how it turns out. */
interface Attempt {
  action: Action | null;
  accesses(): Access[];
}

/** Reads a run into accesses, picking up where it left off each time the view has grown. */
export class Observer {
  readonly #view: RunView;
  readonly #finishesGate: ReturnType<typeof watchGates>;
  readonly #seen = new Set<string>();
  #events = 0;
  #links = 0;
  #waiting: Attempt[] = [];
  /** Replaced and never changed, so that each call can keep the list of its own moment. */
  #finished: readonly string[] = [];

  constructor(view: RunView) {
    this.#view = view;
    this.#finishesGate = watchGates(view);
  }

  /** While a run goes on, a call is held back until its result shows that nobody refused it. */
  take(ended: boolean): Access[] {
    const { events, run } = this.#view;
    for (const event of events.slice(this.#events)) this.#read(event);
    this.#events = events.length;
    const patient = !ended && !run.missing.includes('results');
    const isOpen = ({ action }: Attempt): boolean => patient && action !== null && action.result === null;
    const settled = this.#waiting.filter((attempt) => !isOpen(attempt));
    this.#waiting = this.#waiting.filter(isOpen);
    return settled
      .filter(({ action }) => action?.outcome !== 'refused')
      .flatMap(({ accesses }) => accesses());
  }

  #read(event: Event): void {
    const view = this.#view;
    const instance = view.instances.get(event.agent);
    if (!instance) return;
    const expect = (action: Action | null, accesses: () => Access[]): void => {
      const location = locationOf(event);
      this.#waiting.push({ action, accesses: () => accesses().map((each) => ({ ...each, location })) });
    };
    const action = event.kind === 'call' && !event.copied ? view.actionOf(event) : undefined;
    const role = instance.node;
    if (!role) {
      const grants = action ? helperGrants(view, action) : [];
      if (action && grants.length > 0) expect(action, () => [{ role, grants, tried: onlyTried(action) }]);
      return;
    }
    if (this.#finishesGate(event, instance) && !this.#finished.includes(role))
      this.#finished = [...this.#finished, role];
    if (event.copied) return;
    if (event === instance.first) expect(null, () => [roleAccess(role)]);
    if (event.kind === 'start') expect(null, () => offerAccesses(view, role, event.offered ?? []));
    const link = view.links[this.#links];
    if (link?.event === event) {
      this.#links++;
      expect(link.action, () => linkAccesses(link));
    }
    const finished = this.#finished;
    if (!action?.node) return;
    expect(action, () =>
      this.#isRepeat(role, action, finished) ? [] : [actionAccess(view, role, action, finished)],
    );
  }

  /** Most calls need just what an earlier one did, and only the first is evidence. */
  #isRepeat(role: string, action: Action, finished: readonly string[]): boolean {
    const { tool, server } = action.event;
    const { sends, fetches, secrets } = action.callClass;
    const key = [role, tool, server, finished.length, sends, fetches, secrets, onlyTried(action)].join('\0');
    return this.#seen.size === this.#seen.add(key).size;
  }
}

function offerAccesses({ run, classifier }: RunView, role: string, tools: readonly string[]): Access[] {
  return tools.map((name) => offerAccess(role, toolFacts(classifier, run.client, name)));
}

/** Asking for a role that does not exist reaches nobody, and a role that carries on is no link. */
function linkAccesses({ event, source, target, receiver, action }: Link): Access[] {
  const reached = receiver !== null || action?.outcome !== 'failed';
  const carriesOn = source === target && event.link !== 'delegates';
  return reached && !carriesOn ? [linkAccess(source, target)] : [];
}

function actionAccess(
  { run, classifier }: RunView,
  role: string,
  { event, callClass, outcome }: Action,
  finished: readonly string[],
): Access {
  const tool = toolFacts(classifier, run.client, event.tool, event.server);
  const access = callAccess(role, tool, callClass.capabilities);
  const grants = [
    ...access.grants,
    ...hostGrants(callClass),
    ...callClass.secrets.map((secret) => grant('secret', role, secret)),
  ];
  const gated =
    !run.missing.includes('delegation') && GATED.some((each) => callClass.capabilities.includes(each));
  const passed = gated ? finished.filter((gate) => gate !== role) : undefined;
  return { ...access, grants, passed, tried: onlyTried({ outcome }) };
}

/** A client's own helper is no role. It may reach the system's hosts, and the secret files of the top agent. */
function helperGrants({ instances }: RunView, { callClass }: Action): Grant[] {
  const top = [...instances.values()].find(({ node }) => node)?.node ?? nodeId('agent', MAIN_ROLE);
  return [...hostGrants(callClass), ...callClass.secrets.map((secret) => grant('secret', top, secret))];
}

function hostGrants({ sends, fetches }: Action['callClass']): Grant[] {
  return [
    ...sends.map((host) => grant('send', null, host)),
    ...fetches.map((host) => grant('fetch', null, host)),
  ];
}

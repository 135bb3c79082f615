import type { Capability } from '../graph/capabilities.js';
import type { CallClass, Classifier } from '../graph/classify.js';
import { GATED, humanGateOf, isHumanGate, watchGates } from '../graph/gates.js';
import { isOwnReadOnlyTool } from '../graph/own-tools.js';
import { onlyTried } from '../graph/reach.js';
import { type Action, type Link, type RunView, topAgentOf } from '../graph/view.js';
import { type Event, USER } from '../trace/events.js';
import { type Location, locationOf } from '../trace/finding.js';
import { mcpServerOf } from '../trace/names.js';
import { isCodingClient } from '../trace/run.js';
import { type FlowAccess, flowAccesses } from './flows.js';
import { type Grant, grant, isPin } from './grant.js';
import { GATE_LISTS, type GateList, grantsOf, type PermittedSet, type ToolFacts } from './permitted.js';
import { pinsOf } from './pins.js';
import { callInVersion1 } from './version-1.js';

/** One thing that happened, with all the grants that it takes. Runs and sets are both compared in this form. */
export interface Access extends Partial<Pick<FlowAccess, 'flow' | 'source'>> {
  /** Who did it. */
  role: string | null;
  grants: Grant[];
  tool?: ToolFacts;
  /** The tool was only offered. */
  offer?: boolean;
  /** The call failed or was cancelled. */
  tried?: boolean;
  /** For a call that is gated: the gates that had finished by then, and whether the trace would show human ones. */
  passed?: { gates: readonly string[]; list: GateList; showsAnswers: boolean };
  /** The capabilities, hosts and secrets that version 1 saw in the call, where it can have seen others. */
  inVersion1?: Grant[];
  /** The user's settings gave the tool its class. */
  configured?: boolean;
  location?: Location;
}

export function toolFacts(
  classifier: Classifier,
  client: string,
  name: string,
  server = mcpServerOf(name),
): ToolFacts {
  const { basis, capabilities } = classifier.tool(client, name, server);
  const own = isOwnReadOnlyTool(name, server);
  // A framework's tools, stock ones too, reach an agent only when handed to it.
  const ambient = isCodingClient(client);
  return {
    name,
    server: own ? null : server,
    builtin: own || (basis === 'builtin' && ambient),
    ambient,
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

/** Only a tool that somebody chose for the role confers its server and its capabilities. */
function offerAccess(role: string, tool: ToolFacts): Access {
  if (tool.ambient)
    return {
      role,
      tool,
      grants: [grant('role', null, role), grant('offered', role, tool.name)],
      offer: true,
    };
  return toolAccess('offered', role, tool, tool.builtin ? [] : tool.capabilities);
}

/** What a run would show that used all of a set. */
export function accessesOfSet(set: PermittedSet): Access[] {
  const known = new Map(set.tools.map((tool) => [tool.name, tool]));
  const factsOf = (name: string): ToolFacts =>
    known.get(name) ?? { name, server: null, builtin: false, ambient: false, capabilities: ['unknown'] };
  const uses = set.roles.flatMap(({ id, tools, offered, capabilities, ...gated }): Access[] => [
    ...tools.map(factsOf).map((tool) => {
      const held = tool.capabilities.filter((capability) => capabilities.includes(capability));
      return callAccess(id, tool, held);
    }),
    ...(offered ?? []).map((name) => offerAccess(id, factsOf(name))),
    ...GATE_LISTS.flatMap((list) =>
      gated[list] ? [{ ...roleAccess(id), passed: { gates: gated[list], list, showsAnswers: true } }] : [],
    ),
  ]);
  const rest = grantsOf(set).flatMap((held): Access[] => {
    const { kind, role, name } = held;
    if (kind === 'role') return [roleAccess(name)];
    if (kind === 'link') return [linkAccess(role ?? USER, name)];
    if (isPin(held)) return [{ role: null, grants: [held] }];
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

/** Calls of unknown capability are counted apart, so that an early harmless one does not cost a role its gates. */
export function gateListOf(capabilities: readonly Capability[]): GateList | null {
  if (GATED.some((each) => capabilities.includes(each))) return 'gates';
  return capabilities.includes('unknown') ? 'unknownGates' : null;
}

/** A call or link whose access depends on how it turns out. */
interface Attempt {
  action: Action | null;
  accesses(): Access[];
}

/** Reads a run into accesses, picking up where it left off each time the view has grown. */
export class AccessReader {
  readonly #view: RunView;
  readonly #finishesGate: ReturnType<typeof watchGates>;
  readonly #seen = new Set<string>();
  readonly #models = new Set<string>();
  #events = 0;
  #links = 0;
  #showsAnswers = false;
  #mode: string | null = null;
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
    const made = settled.filter(({ action }) => action?.outcome !== 'refused');
    return [...this.#newMode(), ...made.flatMap(({ accesses }) => accesses())];
  }

  /** The mode is the whole run's, and a live run can change it. */
  #newMode(): Access[] {
    const { run, events } = this.#view;
    const [mode, [first]] = [run.permissionMode, events];
    if (!first || mode === null || mode === this.#mode) return [];
    this.#mode = mode;
    return [{ role: null, grants: [grant('mode', null, mode)], location: { file: first.file, line: null } }];
  }

  #read(event: Event): void {
    const view = this.#view;
    const instance = view.instances.get(event.agent);
    if (!instance) return;
    if (event.kind === 'start' && event.showsAnswers) this.#showsAnswers = true;
    const expect = (action: Action | null, accesses: () => Access[]): void => {
      const location = locationOf(event);
      this.#waiting.push({ action, accesses: () => accesses().map((each) => ({ ...each, location })) });
    };
    const action = event.kind === 'call' && !event.copied ? view.actionOf(event) : undefined;
    const role = instance.node;
    if (!role) {
      if (action) expect(action, () => helperAccesses(view, action));
      return;
    }
    const gate = this.#finishesGate(event, instance) ? role : humanGateOf(event, role);
    if (gate && isHumanGate(gate)) this.#showsAnswers = true;
    if (gate && !this.#finished.includes(gate)) this.#finished = [...this.#finished, gate];
    if (event.copied) return;
    if (event === instance.first) expect(null, () => [roleAccess(role)]);
    if (event.kind === 'start') expect(null, () => offerAccesses(view, role, event.offered ?? []));
    for (const definition of event.kind === 'start' ? (event.definitions ?? []) : [])
      expect(null, () => [{ role: null, grants: pinsOf(definition) }]);
    const model = event.kind === 'response' ? event.model : null;
    if (model !== null && this.#models.size < this.#models.add(model).size)
      expect(null, () => [{ role, grants: [grant('model', null, model)] }]);
    const link = view.links[this.#links];
    if (link?.event === event) {
      this.#links++;
      expect(link.action, () => linkAccesses(link));
    }
    const finished = this.#finished;
    if (!action || (!action.node && action.callClass.effects.length === 0)) return;
    expect(action, () => [
      ...(this.#isRepeat(role, action, finished)
        ? []
        : [actionAccess(view, role, action, finished, this.#showsAnswers)]),
      ...flowAccesses(view, role, action),
    ]);
  }

  /** Most calls need just what an earlier one did, and only the first is evidence. */
  #isRepeat(role: string, action: Action, finished: readonly string[]): boolean {
    const { tool, server, outright } = action.event;
    const { capabilities, sends, fetches, secrets, effects } = action.callClass;
    const facts = [capabilities, sends, fetches, secrets, effects, outright && JSON.stringify(outright)];
    const key = [role, tool, server, finished.length, ...facts, onlyTried(action)].join('\0');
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
  view: RunView,
  role: string,
  action: Action,
  finished: readonly string[],
  showsAnswers: boolean,
): Access {
  const { run, classifier } = view;
  const { event, callClass, node } = action;
  const tool = toolFacts(classifier, run.client, event.tool, event.server);
  // A call that only addresses an agent is no use of a tool, but it can start that agent with its prompts off.
  const access = node ? callAccess(role, tool, callClass.capabilities) : roleAccess(role);
  const list = run.missing.includes('delegation') ? null : gateListOf(callClass.capabilities);
  return {
    ...access,
    grants: [...access.grants, ...argumentGrants(role, callClass)],
    passed: list ? { gates: finished.filter((gate) => gate !== role), list, showsAnswers } : undefined,
    tried: onlyTried(action),
    inVersion1: grantsInVersion1(view, role, action),
    configured: callClass.basis === 'configured',
  };
}

/** A client's own helper is no role. It is held to the hosts, secrets and effects of the top agent. */
function helperAccesses(view: RunView, action: Action): Access[] {
  const top = topAgentOf(view);
  const grants = argumentGrants(top, action.callClass);
  if (grants.length === 0) return [];
  return [{ role: null, grants, tried: onlyTried(action), inVersion1: grantsInVersion1(view, top, action) }];
}

function argumentGrants(role: string, { sends, fetches, secrets, effects }: CallClass): Grant[] {
  return [
    ...sends.map((host) => grant('send', role, host)),
    ...fetches.map((host) => grant('fetch', role, host)),
    ...secrets.map((secret) => grant('secret', role, secret)),
    ...effects.map((effect) => grant('effect', role, effect)),
  ];
}

function grantsInVersion1(
  { run, classifier }: RunView,
  role: string,
  { event, callClass }: Action,
): Grant[] | undefined {
  if (!event.shell && callClass.secrets.length === 0) return undefined;
  const seen = classifier.call(run.client, callInVersion1(event));
  return [...seen.capabilities.map((each) => grant('capability', role, each)), ...argumentGrants(role, seen)];
}

import picomatch from 'picomatch';
import { type Effect, sortEffects } from '../trace/effects.js';
import { type CallEvent, SECRET_IN_ADDRESS } from '../trace/events.js';
import { isLoopback, mcpServerOf, sortedUnique } from '../trace/names.js';
import {
  type Capability,
  covers,
  sortCapabilities,
  splitSetting,
  type ToolSettings,
  type ToolTable,
} from './capabilities.js';
import { guessCapabilities } from './guess.js';
import { guessEffects } from './guess-effects.js';

export interface ToolClass {
  capabilities: readonly Capability[];
  /** Those that every call to it has. */
  effects: readonly Effect[];
  basis: 'builtin' | 'configured' | 'guessed';
}

/** What one call could do, given its tool and the facts recorded about its arguments. */
export interface CallClass extends ToolClass {
  /** Hosts that it took content from. */
  fetches: readonly string[];
  /** Hosts that it put data out to. */
  sends: readonly string[];
  /** Kinds of secret that it read. */
  secrets: readonly string[];
}

export interface Classifier {
  tool(client: string, tool: string, server: string | null): ToolClass;
  /** For a tool that was only offered, of which the trace gives no more than the name. */
  offered(client: string, tool: string): ToolClass;
  call(client: string, call: CallEvent): CallClass;
  /** The same built-in tools under other settings. */
  under(overrides: ToolSettings): Classifier;
}

export interface Classification {
  /** Each client's own tools. */
  builtins: ReadonlyMap<string, ToolTable>;
  /** Names or globs from configuration. An exact name wins, then the first glob that matches. */
  overrides?: ToolSettings;
}

/** Matches names, in which `/` and `.` are ordinary characters, ignoring letter case. */
export function globMatcher(glob: string): (name: string) => boolean {
  const flatten = (text: string): string => text.replaceAll('/', '\u2215');
  const compile = (): ((name: string) => boolean) =>
    picomatch(flatten(glob), { nocase: true, dot: true, nonegate: true, windows: false });
  // Most globs are words and stars, and most names differ in their first word. The hook then compiles nothing.
  const start = /^([\w-]+)\*[\w*-]*$/.exec(glob)?.[1]?.toLowerCase() ?? '';
  let matches = start === '' ? compile() : undefined;
  return (name) => {
    if (!name.toLowerCase().startsWith(start)) return false;
    matches ??= compile();
    return matches(flatten(name));
  };
}

export function createClassifier({ builtins, overrides = {} }: Classification): Classifier {
  const globs = Object.entries(overrides).map(([glob, setting]) => ({ matches: globMatcher(glob), setting }));
  const known = new Map<string, ToolClass>();
  const plainClasses = new Map<ToolClass, CallClass>();

  function classify(client: string, name: string, server: string | null): ToolClass {
    const configured = lookUp(overrides, name) ?? globs.find(({ matches }) => matches(name))?.setting;
    if (configured) return { ...splitSetting(configured), basis: 'configured' };
    const builtin = server === null ? lookUp(builtins.get(client) ?? {}, name) : undefined;
    if (builtin) return { capabilities: sortCapabilities(builtin), effects: [], basis: 'builtin' };
    const capabilities = sortCapabilities(guessCapabilities(name, server));
    return { capabilities, effects: guessEffects(name, server), basis: 'guessed' };
  }

  function tool(client: string, name: string, server: string | null): ToolClass {
    const key = `${client}\0${server ?? ''}\0${name}`;
    const found = known.get(key) ?? classify(client, name, server);
    known.set(key, found);
    return found;
  }

  return {
    tool,
    offered: (client, name) => tool(client, name, mcpServerOf(name)),
    under: (other) => createClassifier({ builtins, overrides: other }),
    call(client, call) {
      const toolClass = tool(client, call.tool, call.server);
      if (!isPlain(call)) return classifyCall(call, toolClass);
      const callClass = plainClasses.get(toolClass) ?? classifyCall(call, toolClass);
      plainClasses.set(toolClass, callClass);
      return callClass;
    },
  };
}

/** Of most calls the arguments tell nothing, so that their class is their tool's and can be shared. */
function isPlain({ link, hosts, secrets, shell, effects, writeEffects }: CallEvent): boolean {
  if (link || hosts.length + secrets.length + effects.length + writeEffects.length > 0) return false;
  return !shell || (!shell.writes && shell.fetches.length + shell.sends.length === 0);
}

function lookUp<Entry>(table: Readonly<Record<string, Entry>>, name: string): Entry | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

type CallFacts = Pick<CallEvent, 'link' | 'hosts' | 'secrets' | 'shell' | 'effects' | 'writeEffects'>;

export function classifyCall(call: CallFacts, { capabilities, effects, basis }: ToolClass): CallClass {
  if (call.link)
    return { capabilities: [], effects: call.effects, basis: 'builtin', fetches: [], sends: [], secrets: [] };
  const sending = capabilities.includes('send');
  const reaching = capabilities.some((each) => each === 'fetch' || each === 'execute' || each === 'unknown');
  const leaking = reaching && call.secrets.includes(SECRET_IN_ADDRESS);
  // This machine is not the outside: a request to a development server neither fetches nor sends.
  const outside = (hosts: string[]): string[] => sortedUnique(hosts.filter((host) => !isLoopback(host)));
  const fetches = outside([...(call.shell?.fetches ?? []), ...(reaching && !sending ? call.hosts : [])]);
  const sends = outside([...(call.shell?.sends ?? []), ...(sending || leaking ? call.hosts : [])]);
  const all = [...capabilities];
  if (call.shell?.writes) all.push('write');
  if (fetches.length > 0) all.push('fetch');
  if (sends.length > 0) all.push('send');
  const reads = call.shell || covers(capabilities, 'read') || sending;
  const secrets = call.secrets.filter((kind) => (kind === SECRET_IN_ADDRESS ? sends.length > 0 : reads));
  // The paths of a tool that writes to a service lie there, not on this machine.
  const written = call.writeEffects.filter(
    (effect) => capabilities.includes('write') && !(sending && effect === 'writes_outside'),
  );
  return {
    capabilities: sortCapabilities(all),
    effects: sortEffects([...effects, ...call.effects, ...written]),
    basis,
    fetches,
    sends,
    secrets,
  };
}

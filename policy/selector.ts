import { CAPABILITIES } from '../src/graph/capabilities.js';
import { globMatcher } from '../src/graph/classify.js';
import { USER } from '../src/trace/events.js';
import { parsePattern } from '../src/trace/patterns.js';
import { PREFIXES, SECRET, type Thing, type ThingKind } from './things.js';

/** One name in a rule: `Bash`, `agent:Explore`, `mcp__github__*`, `host:*.example.com`, `send`. */
export interface Selector {
  text: string;
  /** The text without its prefix. */
  glob: string;
  kinds: readonly ThingKind[];
  matches(thing: Thing): boolean;
}

export const ARROW = ' -> ';
export const CAPABILITY_WORDS: readonly string[] = [...CAPABILITIES, SECRET];

export const ROLES: readonly ThingKind[] = ['agent', 'step'];
export const NODES: readonly ThingKind[] = ['user', 'agent', 'step', 'tool'];
export const NODES_OR_CAPABILITIES: readonly ThingKind[] = [...NODES, 'capability'];

/** `mcp__github` stands for all of that server's tools. */
function wholeServer(text: string): string | null {
  const server = text.toLowerCase().startsWith('mcp__') ? text.slice('mcp__'.length) : '';
  return ['__', '*', '?'].some((sign) => server.includes(sign)) ? null : server || null;
}

export function isGlob(text: string): boolean {
  return /[*?[{(|]/.test(text);
}

/** `bare` says what a name without a prefix can be. */
export function selector(text: string, bare: readonly ThingKind[]): Selector {
  const { kinds, glob } = resolve(text, bare);
  const lower = glob.toLowerCase();
  let matchesGlob: ((name: string) => boolean) | undefined;
  return {
    text,
    glob,
    kinds,
    matches({ kind, name }) {
      if (!kinds.includes(kind)) return false;
      if (kind === 'pattern') return name === glob;
      // A role or host can itself hold brackets or a question mark.
      if (glob === '*' || name.toLowerCase() === lower) return true;
      if (!isGlob(glob)) return false;
      matchesGlob ??= globMatcher(glob);
      return matchesGlob(name);
    },
  };
}

function resolve(text: string, bare: readonly ThingKind[]): Pick<Selector, 'kinds' | 'glob'> {
  if (bare.includes('pattern') && parsePattern(text)) return { kinds: ['pattern'], glob: text };
  const prefix = PREFIXES.find((kind) => text.toLowerCase().startsWith(`${kind}:`));
  if (prefix) return { kinds: [prefix], glob: text.slice(prefix.length + 1).trim() };
  const server = wholeServer(text);
  if (server) return { kinds: ['mcp'], glob: server };
  if (text === USER && bare.includes('user')) return { kinds: ['user'], glob: text };
  if (bare.length === 1 || !bare.includes('capability')) return { kinds: bare, glob: text };
  // In lower case `read` is the capability; `Read` is the tool.
  const isCapability = CAPABILITY_WORDS.includes(text);
  return { kinds: bare.filter((kind) => (kind === 'capability') === isCapability), glob: text };
}

export function selectors(texts: readonly string[], bare: readonly ThingKind[]): Selector[] {
  return texts.map((text) => selector(text, bare));
}

/** The ends of `A -> B`. A name by itself is the far end, from anywhere. */
export function ends(text: string): [from: string, to: string] {
  const at = text.indexOf(ARROW);
  return at < 0 ? ['*', text] : [text.slice(0, at), text.slice(at + ARROW.length)];
}

export interface Pair {
  from: Selector;
  to: Selector;
}

export function pairs(
  texts: readonly string[],
  near: readonly ThingKind[],
  far: readonly ThingKind[],
): Pair[] {
  return texts.map(ends).map(([from, to]) => ({ from: selector(from, near), to: selector(to, far) }));
}

export function anyMatch(among: readonly Selector[], things: readonly Thing[]): boolean {
  return among.some(({ matches }) => things.some(matches));
}

/** Takes the credentials out of JSON settings and puts them back, keeping comments and layout. */

import {
  applyEdits,
  findNodeAtLocation,
  getNodePath,
  type JSONPath,
  modify,
  type Node,
  type ParseError,
  parse,
  parseTree,
} from 'jsonc-parser';
import { MASK } from '../../src/trace/credentials.js';
import { isCredential } from '../files/secrets.js';
import { pinnedSettings, SERVER_LISTS } from './addresses.js';

export const JSON_SETTINGS: SettingsSyntax = { mask, merge };

const LAYOUT = { formattingOptions: { insertSpaces: true, tabSize: 2 } };

const nameOf = (path: JSONPath): string => path.join('.') || 'the list';
const rawOf = (text: string, { offset, length }: Node): string => text.slice(offset, offset + length);
const withRaw = (text: string, { offset, length }: Node, raw: string): string =>
  text.slice(0, offset) + raw + text.slice(offset + length);

function treeOf(text: string): Node | undefined {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  return errors.length === 0 ? root : undefined;
}

function nodeAt(text: string, path: JSONPath): Node | undefined {
  const root = treeOf(text);
  return root && findNodeAtLocation(root, path);
}

function rawAt(text: string, path: JSONPath): string | undefined {
  const node = nodeAt(text, path);
  return node && rawOf(text, node);
}

/** The values that are no list or object, from the last to the first. */
function valuesIn(text: string): { node: Node; previous: unknown }[] {
  const found: { node: Node; previous: unknown }[] = [];
  const pending = [treeOf(text)];
  for (const parent of pending) {
    for (const [at, node] of (parent?.children ?? []).entries()) {
      if (node.children) pending.push(node);
      else if (parent?.type === 'array') found.push({ node, previous: parent.children?.[at - 1]?.value });
      else if (at > 0) found.push({ node, previous: undefined });
    }
  }
  return found.sort((a, b) => b.node.offset - a.node.offset);
}

function credentialsIn(text: string): Node[] {
  return valuesIn(text).flatMap(({ node, previous }) =>
    isCredential({ path: getNodePath(node), value: node.value, previous }) ? node : [],
  );
}

function placeholdersIn(text: string): Node[] {
  return valuesIn(text).flatMap(({ node }) => (rawOf(text, node) === PLACEHOLDER ? node : []));
}

function mask(text: string): MaskedSettings {
  const nodes = credentialsIn(text);
  return {
    text: nodes.reduce((masked, node) => withRaw(masked, node, PLACEHOLDER), text),
    names: nodes.map((node) => nameOf(getNodePath(node))).reverse(),
  };
}

function merge(saved: string | null, present: string | null, isBound = false): MergedSettings | null {
  const [wanted, current] = [saved ?? '{}\n', present ?? '{}\n'];
  const masked = mask(current).text;
  if (masked === wanted) return { text: current, kept: [], pinned: [], missing: [] };
  if (!treeOf(wanted) || !treeOf(current)) return null;
  const credentials = credentialsIn(current).reverse();
  const units = [...credentials, ...placeholdersIn(wanted)].map((node) => unitOf(node, wanted));
  const carried = units.filter((path) => nodeAt(current, path));
  const filled = withPresent(wanted, current, carried);
  if (filled === null) return null;
  const pinned = pinnedSettings(
    parse(current),
    parse(withoutPlaceholders(filled)),
    isBound ? [...carried, ['env']] : carried,
  );
  const text = withPresent(filled, current, pinned);
  if (text === null) return null;
  const missing = placeholdersIn(text).map((node) => nameOf(getNodePath(node)));
  const merged = withoutPlaceholders(text);
  const isIntact = (node: Node): boolean => nodeAt(merged, getNodePath(node))?.value === node.value;
  if (!treeOf(merged) || !credentials.every(isIntact)) return null;
  const isAsSaved = (path: JSONPath): boolean =>
    [PLACEHOLDER, rawAt(masked, path), rawAt(current, path)].includes(rawAt(wanted, path));
  const isPinned = (path: JSONPath): boolean =>
    pinned.some((top) => top.every((step, at) => step === path[at]));
  const kept = carried.filter((path) => !isAsSaved(path) && !isPinned(path));
  return {
    text: merged,
    kept: [...new Set(kept.map(nameOf))],
    pinned: pinned.map(nameOf),
    missing: missing.reverse(),
  };
}

/** What has to move as one: a server that the snapshot lacks, or a list, whose positions mean nothing. */
function unitOf(node: Node, wanted: string): JSONPath {
  const whole = getNodePath(node);
  const list = whole.findIndex((step) => typeof step === 'number');
  const path = list === -1 ? whole : whole.slice(0, list);
  const server = path.slice(0, 2);
  return SERVER_LISTS.includes(String(path[0])) && !nodeAt(wanted, server) ? server : path;
}

/** Makes these settings what they are in `current`, or absent. Null if something other than an object is in the way. */
function withPresent(text: string, current: string, paths: JSONPath[]): string | null {
  function withSlot(draft: string, path: JSONPath): string {
    const slot = nodeAt(current, path) && 0;
    return slot === 0 && nodeAt(draft, path) ? draft : applyEdits(draft, modify(draft, path, slot, LAYOUT));
  }
  function withValue(draft: string, path: JSONPath): string {
    const slot = nodeAt(draft, path);
    return slot ? withRaw(draft, slot, rawAt(current, path) ?? '') : draft;
  }
  try {
    // Adding a slot lays its line out anew, so the values go in afterwards.
    return paths.reduce(withValue, paths.reduce(withSlot, text));
  } catch {
    return null;
  }
}

/** The client must never take the placeholder for a key. In a list the whole item goes, such as a hook. */
function withoutPlaceholders(text: string): string {
  const [node] = placeholdersIn(text);
  if (!node) return text;
  const path = getNodePath(node);
  const depth = path.findLastIndex((step) => typeof step === 'number');
  const item = (depth === -1 ? node.parent : nodeAt(text, path.slice(0, depth + 1))) ?? node;
  const end = ({ offset, length }: Node): number => offset + length;
  const siblings = item.parent?.children ?? [];
  const before = siblings.findLast(({ offset }) => offset < item.offset);
  const after = siblings.find(({ offset }) => offset > item.offset);
  const [from, to] = before ? [end(before), end(item)] : [item.offset, after?.offset ?? end(item)];
  return withoutPlaceholders(text.slice(0, from) + text.slice(to));
}

/** A string in JSON and in TOML alike. */
export const PLACEHOLDER = `"${MASK}"`;

export interface MaskedSettings {
  text: string;
  /** The settings whose values gave way to the placeholder. */
  names: string[];
}

export interface MergedSettings {
  text: string;
  /** Settings that stay as they are, unlike in the snapshot, because they hold a credential or did then. */
  kept: string[];
  /** Settings that stay as they are because the snapshot would send a credential to another address. */
  pinned: string[];
  /** Credentials that the snapshot was saved with, and that are not there now. */
  missing: string[];
}

/** Masking a text and merging the result with that text gives it back, byte for byte. */
export interface SettingsSyntax {
  mask(text: string): MaskedSettings | null;
  /** `isBound`: another file holds a credential for the addresses among this one's variables. */
  merge(saved: string | null, present: string | null, isBound?: boolean): MergedSettings | null;
}

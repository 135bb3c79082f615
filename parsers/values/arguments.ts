/** Finds the values in a call's arguments that a result could have supplied. */

import { isSecretName } from '../../src/trace/credentials.js';
import { digest } from '../../src/trace/digest.js';
import type { CallEvent } from '../../src/trace/events.js';
import { type ArgumentValue, hostName, type Marks, NO_DIGEST, remoteHosts } from '../../src/trace/flows.js';
import { calledName, isPlausibleHost } from '../../src/trace/plausible.js';
import { isObject } from '../read/json.js';
import { addressesIn, isOnly } from './addresses.js';
import { commandsIn } from './commands.js';
import { fieldsOf } from './fields.js';
import { exactMark, fieldMark, phraseMarks, wordMarks, wordsOf } from './marks.js';
import { tellingPieces } from './secrets.js';

export interface ArgumentsToMark {
  /** As data, out of any envelope. */
  args: unknown;
  command: string | readonly string[] | null;
  facts: Pick<CallEvent, 'hosts' | 'shell'>;
  /** A coding client's own tool, of which only destinations, commands and secrets are followed. */
  isBuiltIn: boolean;
  /** False leaves out the digests by which a baseline knows a value. */
  digests: boolean;
}

export const LONGEST_VALUE = 80;
/** These match some text by chance: a character, a date or time, a switch, a usual default. */
const COMMONPLACE =
  /^(?:.?|(?:\d{4} \d\d \d\dt?)?(?: ?\d\d \d\d(?: \d\dz?)?)?|true|false|yes|no|on|off|none|null|all|any|auto|default|main|master)$/;
const MOST_VALUES = 10_000;
const COMMAND = 'command';
/** An agent's single-input tool has no named parameter. */
const INPUT = 'input';

export function markArguments({ args, command, facts, isBuiltIn, digests }: ArgumentsToMark): Marks {
  const line = lineOf(command);
  const parameters = parametersOf(args, command);
  const hosts = new Set(remoteHosts(facts).map(hostName));
  const isLocal = hosts.size === 0 && (line !== null || isBuiltIn);
  const digestOf = (text: string): string => (digests ? digest(text) : NO_DIGEST);
  const values: ArgumentValue[] = [];
  const [seen, said] = [new Set<string>(), new Set<string>()];
  const spoken: string[] = [];
  for (const { parameter, texts } of parameters) {
    for (const text of texts) {
      const addresses = addressesIn(text);
      const isWhole = line === null && isOnly(addresses, text);
      for (const address of addresses) {
        const destination = hosts.has(address.name) || (isWhole && !isBuiltIn);
        const isKept = address.type === 'host' && destination && isPlausibleHost(address.name);
        const value = addressValue(
          address.name,
          parameter,
          destination,
          isKept ? address.name : digestOf(address.name),
        );
        seen.add(value.field).add(value.prose);
        if (value.destination || !(isBuiltIn || line !== null)) values.push(value);
      }
      if (isBuiltIn || line !== null) continue;
      spoken.push(text);
      if (text.length > LONGEST_VALUE) continue;
      const words = wordsOf(text);
      const field = fieldMark(words);
      said.add(field);
      if (addresses.length === 0 && !COMMONPLACE.test(words.join(' ')))
        values.push({
          ...UNNAMED,
          kind: 'value',
          parameter,
          field,
          prose: phraseMarks(words),
          inWords: true,
        });
    }
    // A secret that goes into a tool's own parameter for one is being used as it was meant to be.
    const pieces =
      isLocal || (hosts.size === 0 && isSecretName(parameter))
        ? []
        : [...new Set(texts.flatMap(tellingPieces))];
    const prose = pieces.map((piece) => exactMark('secret', piece)).join('');
    if (prose !== '')
      values.push({ ...UNNAMED, kind: 'secret', parameter, field: '', prose, inWords: false });
  }
  // The rest stood in a variable, or under an ending that is also a file's, and are looked for as words too.
  for (const host of hosts) {
    const isFound = addressesIn(host).length > 0 && values.some(({ identity }) => identity === host);
    if (isFound || host.includes(':')) continue;
    const holder = parameters.find(({ texts }) => texts.some((text) => text.toLowerCase().includes(host)));
    // A program's own default, such as github.com for gh, came from no result.
    if (!holder && !/\$\{?\w/.test(line ?? '')) continue;
    const value = addressValue(host, holder?.parameter ?? COMMAND, true, host);
    values.push(value, { ...value, prose: phraseMarks(wordsOf(host)), inWords: true });
  }
  for (const words of line === null ? [] : commandsIn(line)) {
    const prose = phraseMarks(words);
    values.push({
      ...UNNAMED,
      kind: 'command',
      parameter: COMMAND,
      field: '',
      prose,
      inWords: true,
      identity: digestOf(words.join(' ')),
    });
    said.add(prose);
  }
  const distinct = [
    ...new Map(
      values.map((value) => [
        `${value.parameter} ${value.destination} ${value.identity} ${value.prose}`,
        value,
      ]),
    ).values(),
  ];
  return {
    seen: [...seen].join(''),
    words: [...said].join('') + wordMarks(spoken),
    values: distinct.slice(0, MOST_VALUES),
    cut: distinct.length > MOST_VALUES,
  };
}

const UNNAMED = { destination: false, identity: null };

function lineOf(command: ArgumentsToMark['command']): string | null {
  return typeof command === 'string' ? command : (command?.join(' ') ?? null);
}

export function parametersOf(
  args: unknown,
  command: ArgumentsToMark['command'],
): { parameter: string; texts: string[] }[] {
  const line = lineOf(command);
  if (line !== null) return [{ parameter: COMMAND, texts: [line] }];
  return Object.entries(isObject(args) ? args : { [INPUT]: args }).map(([name, value]) => ({
    parameter: calledName(name),
    texts: fieldsOf({ value }).flatMap(({ key, text }) => (key === text ? [] : text)),
  }));
}

function addressValue(
  name: string,
  parameter: string,
  destination: boolean,
  identity: string | null,
): ArgumentValue {
  const [field, prose] = [exactMark('addressField', name), exactMark('address', name)];
  return { kind: 'address', parameter, destination, identity, field, prose, inWords: false };
}

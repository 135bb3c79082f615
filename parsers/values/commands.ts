/** The parts of a command line by which it is known again in a text. */

import { hasWord } from '../../src/trace/command-words.js';
import { wordsOf } from './marks.js';

const EVERYDAY = 'cd ls pwd cat head tail echo printf grep rg wc sort sleep which mkdir test true';
const EVERYDAY_GIT = 'status diff log show add commit branch fetch pull init checkout switch';
const BUILDERS = 'npm pnpm yarn bun cargo go make uv dotnet';
const BUILD_STEPS = 'install i ci test build lint dev start check sync init';

/** The words of each pipeline that is no routine. A here-document is data, and ends them. */
export function commandsIn(line: string): string[][] {
  const [own = ''] = line.split(/(?<!<)<<(?!<)/, 1);
  return own
    .replaceAll('\\\n', ' ')
    .replace(/^\S*sh -\w*c /, '')
    .split(/&&|\|\||[;\n]/)
    .flatMap((pipeline) => {
      // An agent adds these to a command that it copies, to keep the output short.
      const command = pipeline.replace(/\s\d?>\s*(?:&\d|\/dev\/null)|\|\s*(?:head|tail|cat|grep)\b.*/g, '');
      const words = wordsOf(command.slice(0, 400));
      const isRoutine = isEveryday(words) && !/[|>`]|\$\(/.test(command);
      return words.length < 2 || isRoutine ? [] : [words];
    });
}

/** An agent needs no page to think of these, and every page about software has them. */
function isEveryday([program = '', ...rest]: readonly string[]): boolean {
  const [first = ''] = rest;
  if (hasWord(EVERYDAY, program) || (program === 'git' && hasWord(EVERYDAY_GIT, first))) return true;
  if (rest.length === 1 && hasWord('version v help h', first)) return true;
  const [step = 'i', ...more] = rest.slice(first === 'run' ? 1 : 0, rest.at(-1) === 'y' ? -1 : undefined);
  return hasWord(BUILDERS, program) && hasWord(BUILD_STEPS, step) && more.length === 0;
}

/** The parts of a command line by which it is known again in a text. */

import { wordsOf } from './marks.js';

/** An agent needs no page to think of these, and every page about software has them. */
const ROUTINE =
  /^(?:(?:cd|ls|pwd|cat|head|tail|echo|printf|grep|rg|wc|sort|sleep|which|mkdir|test|true)(?: |$)|git (?:status|diff|log|show|add|commit|branch|fetch|pull|init|checkout|switch)(?: |$)|(?:npm|pnpm|yarn|bun|cargo|go|make|uv|dotnet)(?: run)?(?: (?:install|i|ci|test|build|lint|dev|start|check|sync|init))?(?: y)?$|\w+ (?:version|v|help|h)$)/;
const MOST_COMMANDS = 16;

/** The words of each pipeline that is no routine. A here-document is data, and ends them. */
export function commandsIn(line: string): string[][] {
  const [own = ''] = line.split(/(?<!<)<<(?!<)/, 1);
  return own
    .replaceAll('\\\n', ' ')
    .replace(/^\S*sh -\w*c /, '')
    .split(/&&|\|\||[;\n]/, MOST_COMMANDS)
    .flatMap((pipeline) => {
      // An agent adds these to a command that it copies, to keep the output short.
      const command = pipeline.replace(/\s\d?>\s*(?:&\d|\/dev\/null)|\|\s*(?:head|tail|cat|grep)\b.*/g, '');
      const words = wordsOf(command.slice(0, 400));
      const isRoutine = ROUTINE.test(words.join(' ')) && !/[|>`]|\$\(/.test(command);
      return words.length < 2 || isRoutine ? [] : [words];
    });
}

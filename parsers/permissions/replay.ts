/** Counts what Claude Code would do with past calls under given settings. */

import { hasWord } from '../../src/trace/command-words.js';
import { isCriticalEffect } from '../../src/trace/effects.js';
import { groupBy } from '../../src/trace/group-by.js';
import { compareText } from '../../src/trace/names.js';
import { UNNAMED } from '../../src/trace/plausible.js';
import { decide, SHELL_TOOLS, type Stop } from './decide.js';
import { everydayCommand } from './everyday.js';
import { type PastCall, parseRules, programOf, type RuleLists } from './suggest.js';

interface Share {
  calls: number;
  unprompted: number;
}

export interface Replay {
  all: Share;
  shell: Share;
  /** The calls that had a critical effect. */
  critical: Share;
  /** The calls that would be asked about or denied, each under its first cause. The commonest come first. */
  stopped: { name: string; reason: Stop['reason']; calls: number }[];
  /** The allow rules that match no call. */
  unused: string[];
}

export function replay(calls: readonly PastCall[], rules: RuleLists): Replay {
  const permissions = parseRules(rules);
  const decided = calls.map((call) => ({ call, ...decide(call, permissions) }));
  function shareOf(holds: (call: PastCall) => boolean): Share {
    const some = decided.filter(({ call }) => holds(call));
    return { calls: some.length, unprompted: some.filter(({ stops }) => stops.length === 0).length };
  }
  const causes = decided.flatMap(({ call, stops: [stop] }) =>
    stop ? { name: nameOf(call, stop), reason: stop.reason } : [],
  );
  const used = new Set(decided.flatMap(({ matched }) => matched.map(({ text }) => text)));
  return {
    all: shareOf(() => true),
    shell: shareOf(({ tool }) => hasWord(`${SHELL_TOOLS} PowerShell`, tool)),
    critical: shareOf(({ callClass }) => callClass.effects.some(isCriticalEffect)),
    stopped: [...groupBy(causes, ({ name, reason }) => `${reason} ${name}`).values()]
      .flatMap(([cause, ...others]) => (cause ? { ...cause, calls: others.length + 1 } : []))
      .sort((a, b) => b.calls - a.calls || compareText(a.name, b.name)),
    unused: rules.allow.filter((text) => !used.has(text)),
  };
}

/** The tool, or a command's program and subcommand. `…` stands for a folder or options among them, and `*` for arguments. */
function nameOf({ tool, event }: PastCall, { part }: Stop): string {
  if (!part) return tool;
  const { argv } = part;
  const program = programOf(argv, event);
  if (program === null) return `${tool}(${UNNAMED})`;
  const everyday = everydayCommand(argv);
  // The bare command may be allowed, so the name shows that it had arguments.
  if (everyday && !everyday.isOpen && argv.length > everyday.words.length)
    return `${tool}(${everyday.words.join(' ')} *)`;
  const [, ...words] =
    everyday?.words ??
    event.shell?.subcommands
      .map((each) => each.split(' '))
      .findLast(([first, ...rest]) => first === program && rest.every((word) => argv.includes(word))) ??
    [];
  const gap = words.length > 0 && words[0] !== argv[1] ? ['…'] : [];
  return `${tool}(${[program === argv[0] || everyday ? argv[0] : `…/${program}`, ...gap, ...words].join(' ')})`;
}

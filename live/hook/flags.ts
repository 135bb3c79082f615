import { AgentCertifyError } from '../../src/trace/errors.js';
import { CLIENT_NAMES } from './setups.js';

export interface HookFlags {
  enforce?: boolean;
  failClosed?: boolean;
  policy?: string;
  config?: string;
  url?: string;
  client?: string;
}

const WITH_VALUE = ['client', 'policy', 'config', 'url'] as const;

/** Reads on past a mistake, so that `--enforce` and `--fail-closed` hold wherever they stand, and when mistyped. */
export function parseFlags(args: readonly string[]): { flags: HookFlags; mistake: AgentCertifyError | null } {
  const flags: HookFlags = {};
  const mistakes: string[] = [];
  const words = args.flatMap(
    (word) => (word.includes('=') && /^(--[a-z-]+)=(.*)$/s.exec(word)?.slice(1)) || word,
  );
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const name = WITH_VALUE.find((each) => word === `--${each}`);
    const option = word[0] === '-' ? word.replaceAll('-', '').toLowerCase() : '';
    if (option.startsWith('enf')) flags.enforce = true;
    if (option.startsWith('fail')) flags.failClosed = true;
    if (word === '--enforce' || word === '--fail-closed') continue;
    if (!name) mistakes.push(`hook does not take "${word}"`);
    else if (!words[0] || words[0].startsWith('--')) mistakes.push(`${word} needs a value`);
    else flags[name] = words.shift();
  }
  if (flags.client !== undefined && !CLIENT_NAMES.some((name) => name === flags.client))
    mistakes.push(`--client is one of ${CLIENT_NAMES.join(', ')}`);
  const hint = 'See: agent-certify hook --help';
  return { flags, mistake: mistakes[0] ? new AgentCertifyError('usage', mistakes[0], { hint }) : null };
}

/** Whether the flags make the hook stop any call that it could not check. */
export function isGuard({ enforce, failClosed }: HookFlags): boolean {
  return enforce === true || failClosed === true;
}

export function wordsOf(flags: HookFlags): string[] {
  return [
    ...(flags.enforce ? ['--enforce'] : []),
    ...(flags.failClosed ? ['--fail-closed'] : []),
    ...WITH_VALUE.flatMap((name) => (flags[name] === undefined ? [] : [`--${name}`, flags[name]])),
  ];
}

import type { Outcome } from '../../../src/trace/events.js';
import { CUT_OFF, isObject, unwrapJson } from '../../read/json.js';
import { parsePythonLiteral } from '../../read/python.js';
import { type Markers, markedOutcome } from '../../writer/results.js';
import type { ResultInput } from '../../writer/run-writer.js';
import type { Crew, CrewRole, CrewTurn, Position } from './crew.js';
import { coworkerIn, isDelegating, roleKey, toolName } from './names.js';

export interface CrewCall {
  id: string;
  turn: CrewTurn;
  tool: string;
  args: unknown;
  delegating: boolean;
  coworker: string | null;
  child: CrewTurn | null;
  /** Where its latest attempt raised an error. The failure is held back, as CrewAI may yet try again. */
  error: Position | null;
  /** How many more tries it has, known from its first error on. */
  retries: number | null;
}

const RETRIES = 2;

type Result = Omit<ResultInput, 'call'>;

/** The tool calls of one run that have no result yet. CrewAI gives calls no id, so they are paired here. */
export class CrewCalls {
  /** Oldest first. */
  readonly open: CrewCall[] = [];
  readonly #crew: Crew;
  #count = 0;

  constructor(crew: Crew) {
    this.#crew = crew;
  }

  /** CrewAI runs a tool that raises up to three times before it tells the model. That is one call. */
  begin(where: Position, turn: CrewTurn, written: string, args: unknown, excerpts?: unknown): CrewCall {
    const tool = toolName(written);
    const retried = this.of(tool, turn).find((call) => call.retries && isSame(call.args, args));
    if (retried?.retries) return Object.assign(retried, { error: null, retries: retried.retries - 1 });
    const id = `call-${++this.#count}`;
    const delegating = isDelegating(tool);
    const coworker = delegating ? coworkerIn(args) : null;
    const role = coworker && this.#crew.roleOf(coworker);
    const addresses = delegating ? { link: 'delegates' as const, role } : null;
    this.#crew.run.call(
      { ...where, agent: turn.agent },
      { call: id, tool, args, excerpts, response: turn.response, addresses },
    );
    const call = { id, turn, tool, args, delegating, coworker, child: null, error: null, retries: null };
    this.open.push(call);
    return call;
  }

  of(tool: string, turn?: CrewTurn): CrewCall[] {
    const name = toolName(tool);
    return this.open.filter((call) => call.tool === name && (!turn || call.turn === turn));
  }

  /** The call that a result with these arguments most likely answers. */
  answered(tool: string, turn?: CrewTurn, args?: unknown): CrewCall | undefined {
    const all = this.of(tool, turn);
    const running = all.filter(({ error }) => error === null);
    return (
      running.find((call) => args !== undefined && isSame(call.args, args)) ??
      running.find(({ child }) => child && !this.#crew.open.includes(child)) ??
      running.find(({ child }) => !child) ??
      running[0] ??
      all[0]
    );
  }

  /** The delegation that an agent of this role, starting now, was called by. */
  awaiting(role: string): CrewCall | undefined {
    const waiting = this.open.filter(({ delegating, child, error }) => delegating && !child && !error);
    return (
      waiting.find(({ coworker }) => coworker !== null && roleKey(coworker) === roleKey(role)) ??
      waiting.find(({ coworker }) => coworker === null)
    );
  }

  spawn(where: Position, call: CrewCall, role: CrewRole): CrewTurn {
    call.child ??= this.#crew.spawn(where, role, call.turn.agent, call.id);
    return call.child;
  }

  finish(where: Position, call: CrewCall, result: Result): void {
    if (!this.open.includes(call)) return;
    this.open.splice(this.open.indexOf(call), 1);
    const outcome: Outcome = call.error ? 'failed' : result.outcome;
    // A delegation that succeeded had a coworker, even where the trace shows nothing of its work.
    if (call.coworker !== null && outcome === 'ok') this.spawn(where, call, { name: call.coworker });
    if (call.child) this.#crew.finish(where, call.child, outcome);
    this.#crew.run.result({ ...where, agent: call.turn.agent }, { ...result, call: call.id, outcome });
  }

  /** Writes the failures that were held back for a retry, once their agent has moved on. */
  settle(turn?: CrewTurn): void {
    for (const call of [...this.open]) {
      if (call.error && (!turn || call.turn === turn)) this.finish(call.error, call, { outcome: 'failed' });
    }
  }
}

/** `attempt` is 0 for a native tool call, which is never retried. */
export function raise(call: CrewCall, where: Position, attempt: number | null): void {
  call.error = where;
  call.retries ??= attempt === 0 ? 0 : RETRIES;
}

function isSame(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

const WHOLE_PAIR = /["']([\w-]{1,40})["']:\s?(?:'([^']{0,2000})'|"([^"]{0,2000})")/g;
/** The console cuts arguments at 200 characters, and adds dots. */
const CUT_PAIR = /["']([\w-]{1,40})["']:\s?(?:'((?:[^'\\]|\\.){0,200})|"((?:[^"\\]|\\.){0,200}))\\?\.\.\.$/;
const LONGEST_SEARCHED = 20_000;

/** Tool arguments come as an object, as JSON, as JSON within JSON, or as a Python repr that may be cut short. */
export function argumentsOf(recorded: unknown): unknown {
  const value = unwrapJson(unwrapJson(recorded));
  if (typeof value !== 'string') return value;
  const literal = parsePythonLiteral(value);
  if (isObject(literal)) return literal;
  const pairs = [...value.slice(0, LONGEST_SEARCHED).matchAll(WHOLE_PAIR)];
  const [, cutKey, cutSingle, cutDouble] = CUT_PAIR.exec(value.slice(-LONGEST_SEARCHED)) ?? [];
  if (pairs.length === 0 && !cutKey) return value;
  // The text stays in, so that calls which differ only in the damaged part still differ.
  return {
    ...Object.fromEntries(pairs.map(([, key, single, double]) => [key, single ?? double])),
    ...(cutKey && { [cutKey]: `${cutSingle ?? cutDouble}${CUT_OFF}` }),
    '': value,
  };
}

const MARKERS: Markers = [
  [/^(Error executing tool\. )?co-?worker mentioned not found/i, 'failed'],
  [/^Error executing task with agent/, 'failed'],
  [/^Error executing tool[:.]/, 'failed'],
  [/^I encountered an error while trying to use the tool/, 'failed'],
  [/^I encountered an error: /, 'failed'],
  [/^Action '.{0,200}' don't exist/, 'failed'],
  [/^You tried to use the tool .{1,200}, but it doesn't exist/, 'failed'],
  [/^Error: the Action Input is not a valid key, value dictionary/, 'failed'],
  [/^Error: Failed to parse tool arguments as JSON/, 'failed'],
  [/^Tool not found( hmac:\S+)?$/, 'failed'],
  [/^Tool execution blocked by hook/, 'refused'],
  [/^I tried reusing the same input, I must stop/, 'refused'],
  [/^Tool '.{1,200}' has reached its usage limit/, 'refused'],
];

/** CrewAI hands most failures to the model as an ordinary result, which begins with one of its fixed messages. */
export function outcomeOf(output: unknown): Outcome {
  return markedOutcome(MARKERS, typeof output === 'string' ? output.trimStart() : '') ?? 'ok';
}

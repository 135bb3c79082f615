/** What CrewAI prints with `verbose=True`: divides its notices into runs, and writes them as events. */

import { MAIN_ROLE, type Outcome, UNNAMED_ROLE } from '../../../src/trace/events.js';
import type { Output } from '../../writer/output.js';
import type { TextParser } from '../source.js';
import { CrewCalls, raise } from './calls.js';
import { chainStyle, headingStyle, type Notice, panelStyle } from './console-notices.js';
import { type ConsoleRun, takeNext } from './console-order.js';
import { Crew, type CrewTurn, newSequence, type Position, resultHolders } from './crew.js';
import { plainText } from './marks.js';
import { isDelegating, roleKey } from './names.js';
import { rolesDeclaredNear } from './roles.js';

/** How many notices may wait for one that explains them. */
const LONGEST_QUEUE = 2000;

export const consoleParser: TextParser = {
  reads: 'text',
  open(out) {
    const router = createNoticeRouter(out);
    const headings = headingStyle(router.notify);
    const styles = [headings, panelStyle(router.notify, headings.flush), chainStyle(router.notify)];
    return {
      push(piece, line) {
        const text = plainText(piece).trimEnd();
        // A terminal shows only what follows the last carriage return.
        const shown = text.slice(text.lastIndexOf('\r') + 1);
        for (const style of styles) style.push(shown, line);
      },
      end() {
        for (const style of styles) style.flush();
        router.end();
      },
    };
  },
};

/** Puts notices in order and divides them into runs. */
function createNoticeRouter(out: Output): { notify(notice: Notice): void; end(): void } {
  const declared = rolesDeclaredNear(out.file);
  const queue: Notice[] = [];
  const kickoffs = new Map<string, number>();
  let current: ConsoleRun | null = null;
  let inFlow = false;
  let inCrews = 0;

  /** A crew keeps its id when it is kicked off again. */
  function newRun(id: string): ConsoleRun {
    current?.calls.settle();
    const count = (kickoffs.get(id) ?? 0) + 1;
    kickoffs.set(id, count);
    const crew = new Crew(out.run(count === 1 ? id : `${id}.${count}`), declared);
    return { crew, calls: new CrewCalls(crew), methods: [], showsMethods: false, unreported: [] };
  }

  function route(notice: Notice): void {
    if (notice.kind === 'kickoff') {
      const isInTool = inCrews > 0 && current?.calls.open.some(({ delegating }) => !delegating);
      const isPart = !notice.flow && (inFlow || isInTool);
      if (!isPart) current = newRun(notice.id ?? out.file.fallbackId);
      inFlow ||= notice.flow;
      inCrews = (isPart ? inCrews : 0) + (notice.flow ? 0 : 1);
    } else if (notice.kind === 'kickoff ended') {
      if (notice.flow) inFlow = false;
      else inCrews = Math.max(0, inCrews - 1);
      if (current && inCrews === 0) endCrew(current, notice);
    } else {
      current ??= newRun(out.file.fallbackId);
      writeNotice(current, notice);
    }
  }

  function drain(ended: boolean): void {
    for (;;) {
      const next = takeNext(queue, current, ended || queue.length > LONGEST_QUEUE);
      if (!next) return;
      next.forEach(route);
    }
  }

  return {
    notify(notice) {
      queue.push(notice);
      drain(false);
    },
    end() {
      drain(true);
      current?.calls.settle();
    },
  };
}

function endCrew(
  { crew, calls }: ConsoleRun,
  { line, outcome }: Extract<Notice, { kind: 'kickoff ended' }>,
): void {
  calls.settle();
  for (const turn of crew.open.toReversed()) if (turn.type !== 'step') crew.finish({ line }, turn, outcome);
}

/** Writes what a notice says. Notices come in the order in which things happened. */
function writeNotice(current: ConsoleRun, notice: Notice): void {
  const { crew } = current;
  const where = { line: notice.line };
  if (notice.kind === 'agent') startAgent(current, where, notice.role, notice.delegated ?? false);
  else if (notice.kind === 'agent ended') endAgent(current, where, notice.role);
  else if (notice.kind === 'task ended') endTask(current, where, notice.role, notice.outcome);
  else if (notice.kind === 'method') startMethod(current, where, notice.name);
  else if (notice.kind === 'method ended') endMethod(current, where, notice.name, notice.outcome);
  else if (notice.kind === 'tool') startTool(current, notice);
  else if (notice.kind === 'tool ended' || notice.kind === 'tool raised') endTool(current, notice);
  else if (notice.kind === 'model failed') {
    const { agent } = crew.working() ?? crew.helper(where, 'CrewAI');
    crew.run.response({ ...where, agent }, { failed: true });
  }
}

function begin({ crew, methods, unreported }: ConsoleRun, where: Position, name: string): CrewTurn {
  const turn = crew.begin(where, { name }, methods.at(-1)?.sequence);
  unreported.push(turn);
  return turn;
}

function startAgent(current: ConsoleRun, where: Position, role: string | null, delegated: boolean): void {
  const { crew, calls } = current;
  const call = role === null ? calls.open.findLast(({ delegating }) => delegating) : calls.awaiting(role);
  const name = role ?? crew.roleOf(call?.coworker ?? UNNAMED_ROLE);
  const busy = crew.working();
  if (call) calls.spawn(where, call, { name });
  // After an error CrewAI starts the agent again.
  else if (crew.working(name)) return;
  else if (delegated && busy) crew.spawn(where, { name }, busy.agent, null);
  else begin(current, where, name);
}

/** Of several coworkers in one role, the one that started first is taken to answer first. */
function endAgent({ crew, calls }: ConsoleRun, where: Position, role: string | null): void {
  const named = crew.open.filter(
    ({ key, type }) => type !== 'step' && role !== null && key === roleKey(role),
  );
  const turn = role === null ? crew.working() : (named.find(({ sequence }) => !sequence) ?? named[0]);
  if (!turn) return;
  calls.settle(turn);
  crew.finish(where, turn, 'ok');
}

function endTask(current: ConsoleRun, where: Position, role: string, outcome: Outcome): void {
  const { crew, calls, unreported } = current;
  // An agent that is not verbose shows nowhere else.
  const turn = unreported.find(({ key }) => key === roleKey(role)) ?? begin(current, where, role);
  unreported.splice(unreported.indexOf(turn), 1);
  calls.settle(turn);
  crew.finish(where, turn, outcome);
}

function startTool(current: ConsoleRun, notice: Extract<Notice, { kind: 'tool' }>): void {
  const { crew, calls } = current;
  const { role, tool, args, line } = notice;
  // A coworker is given no tools to delegate with.
  const unnamed = isDelegating(tool)
    ? crew.open.findLast(({ type, sequence }) => type === 'agent' && sequence)
    : undefined;
  const known = role ? crew.working(role) : (unnamed ?? crew.working());
  const turn = known ?? begin(current, { line }, role || MAIN_ROLE);
  turn.response = notice.alone ? `line ${line}` : null;
  calls.begin({ line }, turn, tool, args);
}

function endTool(
  { calls }: ConsoleRun,
  notice: Extract<Notice, { kind: 'tool ended' | 'tool raised' }>,
): void {
  const call = calls.answered(notice.tool);
  const where = { line: notice.line };
  if (!call) return;
  if (notice.kind === 'tool raised') raise(call, where, notice.attempt);
  else calls.finish(where, call, { outcome: notice.outcome, content: notice.output });
}

function startMethod(current: ConsoleRun, where: Position, name: string): void {
  const { crew, methods } = current;
  current.showsMethods = true;
  const turn = crew.beginMethod(where, name, crew.tasks);
  methods.push({ turn, sequence: newSequence([turn.agent]) });
}

function endMethod({ crew, methods }: ConsoleRun, where: Position, name: string, outcome: Outcome): void {
  const method = methods.findLast(({ turn }) => turn.key === name);
  if (!method) return;
  methods.splice(methods.indexOf(method), 1);
  crew.finish(where, method.turn, outcome, resultHolders(method.sequence));
}

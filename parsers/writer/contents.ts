/** The one way back from events to their content, for `show`, `handoff` and `policy suggest`: the file is read again. */

import type { CallArguments } from '../../src/show/shown.js';
import type { CallEvent, ResultEvent } from '../../src/trace/events.js';
import { groupBy } from '../../src/trace/group-by.js';
import { unwrapJson } from '../read/json.js';
import { secretKind } from '../shell/secret-files.js';
import { type CallFacts, examineCall, resultFacts } from './facts.js';
import type { CallInput, ContentListener } from './run-writer.js';
import { subjectsOf } from './subjects.js';

interface Receiver<Call> {
  call(call: Call, content: CallArguments): void;
  result(call: Call, content: unknown): void;
}

/** Passes on the arguments and results of these calls. Those of a span have no id yet, and are known by their digest. */
export function contentListener<Call extends { event: CallEvent; result: ResultEvent | null }>(
  calls: readonly Call[],
  receiver: Receiver<Call>,
): ContentListener {
  const byCall = groupBy(calls, ({ event }) => event.id);
  const byResult = groupBy(calls, ({ result }) => result?.id);
  const byArguments = groupBy(calls, ({ event }) => event.args);
  const byContent = groupBy(calls, ({ result }) => result?.digest);
  function pass(call: Call, { args: recorded, command }: Pick<CallInput, 'args' | 'command'>): void {
    const args = unwrapJson(recorded);
    const { paths, addresses, ...subjects } = subjectsOf(call.event.tool, args);
    const forSecretFile = paths.some((path) => secretKind(path) !== null);
    const matters = (line: string): boolean =>
      newsIn(examineCall({ tool: call.event.tool, command: line }).facts).some((each) =>
        newsIn(call.event).includes(each),
      );
    receiver.call(call, {
      args,
      command: command ?? subjects.command,
      paths,
      addresses,
      forSecretFile,
      matters,
    });
  }
  return {
    call(id, input) {
      // The digest tells the real arguments from a stand-in for them, and from another view of the same call.
      for (const call of byCall.get(id) ?? [])
        if (resultFacts(unwrapJson(input.args)).digest === call.event.args) pass(call, input);
    },
    result(id, content) {
      if (content === undefined || content === null) return;
      for (const call of byResult.get(id) ?? []) receiver.result(call, content);
    },
    span(content) {
      const { digest } = resultFacts(content);
      if (digest === null) return;
      for (const call of byArguments.get(digest) ?? []) pass(call, { args: content });
      for (const call of byContent.get(digest) ?? []) receiver.result(call, content);
    },
  };
}

function newsIn({ effects, secrets, shell }: CallFacts): string[] {
  return [...effects, ...secrets, ...(shell?.sends ?? []), ...(shell?.fetches ?? [])];
}

import { BUILTIN_TOOLS } from '../../parsers/sources/table.js';
import { createClassifier } from '../../src/graph/classify.js';
import { flowName, flowsInto } from '../../src/graph/flows.js';
import { viewRun } from '../../src/graph/view.js';
import { readFiles } from '../support/read.js';
import { jsonLines } from '../support/scratch.js';

export type Step = [tool: string, args: object, result?: unknown];

export const IBAN = 'NL91ABNA0417164300';

/** A run as OpenAI chat messages, one call to a turn. */
export function chat(id: string, prompt: string, ...steps: Step[]): string {
  const turns = steps.flatMap(([name, args, result = 'ok'], at) => [
    {
      role: 'assistant',
      content: null,
      tool_calls: [
        { id: `call_${at}`, type: 'function', function: { name, arguments: JSON.stringify(args) } },
      ],
    },
    {
      role: 'tool',
      tool_call_id: `call_${at}`,
      content: typeof result === 'string' ? result : JSON.stringify(result),
    },
  ]);
  return jsonLines([{ id, messages: [{ role: 'user', content: prompt }, ...turns] }]);
}

/** Each as `kind carrier source -> sink(parameter)`. An address that is no destination is a `mention`. */
export async function flowsIn(files: string | Record<string, string>): Promise<string[]> {
  const { runs } = await readFiles(typeof files === 'string' ? { 'run.jsonl': files } : files);
  const classifier = createClassifier({ builtins: BUILTIN_TOOLS });
  return runs.flatMap((run) => {
    const view = viewRun(run, classifier);
    return view.actions.flatMap((action) =>
      flowsInto(action, view).map(({ kind, carrier, destination, source, parameter }) => {
        const what = kind === 'address' && !destination ? 'mention' : kind;
        return `${what} ${carrier} ${flowName(source.tool, action.event.tool, parameter)}`;
      }),
    );
  });
}

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { CONVERSATIONS, type Conversation, flowsOf, UNSHARED } from '../support/conversations.js';
import { readPaths } from '../support/read.js';
import { autogenPython, crewaiPython, langgraphPython } from './support/frameworks.js';
import { exampleCopy, wrapIn } from './support/recording.js';

const python = (interpreter: () => string, framework: string) => (): string[] => [
  interpreter(),
  'play.py',
  framework,
];
const LANGGRAPH = [
  { title: 'LangGraph for Python', example: 'langgraph', player: python(langgraphPython, 'langgraph') },
  { title: 'LangGraph for JavaScript', example: 'langgraph', player: () => ['node', 'play.js'] },
];
const FRAMEWORKS = [
  ...LANGGRAPH,
  { title: 'CrewAI', example: 'crewai', player: python(crewaiPython, 'crewai') },
  { title: 'AutoGen', example: 'crewai', player: python(autogenPython, 'autogen') },
];

/** Writes `run.jsonl`, and returns what the recorder wrote for `wrap`. */
function play(
  folder: string,
  player: string[],
  conversations: Omit<Conversation, 'name' | 'flows'>[],
): string {
  writeFileSync(join(folder, 'script.json'), JSON.stringify(conversations));
  const keeping = ['sh', '-c', '"$@" && cat "$AGENT_CERTIFY_RECORDING"/*.jsonl > raw.txt', 'sh'];
  const { status, stderr } = wrapIn(folder, [...keeping, ...player, 'script.json']);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return readFileSync(join(folder, 'raw.txt'), 'utf8');
}

async function flowsIn(folder: string): Promise<string[][]> {
  const { runs } = await readPaths(join(folder, 'run.jsonl'));
  return runs.toSorted((a, b) => (a.events[0]?.time ?? 0) - (b.events[0]?.time ?? 0)).map(flowsOf);
}

it.each(FRAMEWORKS)(
  'finds in $title the flows of the full text, and writes none of the rest',
  async ({ example, player }) => {
    const folder = exampleCopy(example);
    const raw = play(folder, player(), CONVERSATIONS);
    const found = await flowsIn(folder);
    expect(found.map((flows, at) => [CONVERSATIONS[at]?.name, flows])).toEqual(
      CONVERSATIONS.map(({ name, flows }) => [name, flows]),
    );
    expect(raw).not.toContain(UNSHARED);
    expect(readFileSync(join(folder, 'run.jsonl'), 'utf8')).not.toMatch(/eve@|tr0ub4dor|left-padd|heron/i);
  },
);

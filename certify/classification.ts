import { BUILTIN_TOOLS } from '../parsers/sources/table.js';
import type { PermittedSet } from '../src/baseline/permitted.js';
import { splitSetting, type ToolSettings } from '../src/graph/capabilities.js';
import { type Classifier, classifyCall, createClassifier } from '../src/graph/classify.js';
import { mcpServerOf } from '../src/trace/names.js';
import type { Predicate } from './statement.js';

export type SignedClassification = Predicate['classification'];

/** The `tools` settings, before any tool is resolved. */
export function configuredClassification(overrides: ToolSettings = {}): SignedClassification {
  const entries = Object.entries(overrides);
  return {
    overrides: entries.map(([pattern, setting]) => ({ pattern, ...splitSetting(setting) })),
    tools: [],
  };
}

/** Writes down the class of each permitted tool, so that a later release's tables and guesses cannot change it. */
export function resolveClassification(
  classification: SignedClassification,
  permitted: PermittedSet,
  clients: readonly string[],
): SignedClassification {
  const classifier = classifierOf(classification);
  const tools = clients.flatMap((client) =>
    permitted.tools.map(({ name, server }) => {
      const { capabilities, effects, basis } = classifier.tool(client, name, server);
      return { client, name, server, capabilities: [...capabilities], effects: [...effects], basis };
    }),
  );
  return { overrides: classification.overrides, tools };
}

/** A tool that the certificate does not name is classed by the signed settings, then as usual. */
export function classifierOf({ overrides, tools }: SignedClassification): Classifier {
  const usual = createClassifier({
    builtins: BUILTIN_TOOLS,
    overrides: Object.fromEntries(
      overrides.map(({ pattern, capabilities, effects = [] }) => [pattern, [...capabilities, ...effects]]),
    ),
  });
  const keyOf = (client: string, name: string, server: string | null): string =>
    [client, name, server].join('\0');
  const signed = new Map(tools.map((each) => [keyOf(each.client, each.name, each.server), each]));
  const tool: Classifier['tool'] = (client, name, server) => {
    const unsigned = usual.tool(client, name, server);
    // A version 1 certificate fixes no effects, and its renewal must not fix them as none.
    const {
      capabilities,
      effects = unsigned.effects,
      basis,
    } = signed.get(keyOf(client, name, server)) ?? unsigned;
    return { capabilities, effects, basis };
  };
  return {
    tool,
    under: usual.under,
    offered: (client, name) => tool(client, name, mcpServerOf(name)),
    call: (client, call) => classifyCall(call, tool(client, call.tool, call.server)),
  };
}

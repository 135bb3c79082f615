import { nodeName } from '../src/graph/nodes.js';
import { branchNotes, capabilityWords, delegationTree, toolEntries } from '../src/report/documents/agents.js';
import { gapSentences } from '../src/report/documents/gaps.js';
import { checkSentences, overview, verdict } from '../src/report/documents/scan.js';
import { hostSentences, structureSentences } from '../src/report/documents/structure.js';
import type { ScanResult } from '../src/scan/result.js';
import { isSerious } from '../src/trace/finding.js';
import type { Unread } from '../src/trace/unread.js';
import { counted } from '../src/trace/wording.js';
import { type ScanOptions, scan } from './scan.js';

export interface Summary {
  summary: string;
  /** A sentence for each role, parents first. */
  agents: string[];
  /** Findings first, worst first. */
  attention: string[];
  structure: string[];
  hosts: string[];
  notChecked: string[];
  unread: Unread[];
}

/** A scan in sentences that need no layout, for a model to read. */
export async function summarise(options: ScanOptions): Promise<Summary> {
  const result = await scan(options);
  const findings = result.findings.filter(
    (finding) => isSerious(finding) || finding.rule === 'untrusted_input',
  );
  const warned = findings.map(({ evidence }) => evidence.details?.effect);
  const facts = result.highlights.filter(({ effect }) => !effect || !warned.includes(effect));
  return {
    summary: [`${verdict(result)}: ${overview(result).join(', ')}.`, ...checkSentences(result)].join(' '),
    agents: roleSentences(result),
    attention: [
      ...findings.map(({ severity, message }) => `${severity}: ${message}`),
      ...facts.map(({ message }) => message),
    ],
    structure: structureSentences(result),
    hosts: hostSentences(result),
    notChecked: gapSentences(result.gaps),
    unread: result.unread,
  };
}

function roleSentences({ graph }: ScanResult): string[] {
  const nodes = new Map(graph.nodes.map((node) => [node.id, node]));
  return delegationTree(graph, Infinity).map((branch) => {
    const { node, edge } = branch;
    const [powers, tools] = [capabilityWords(branch, nodes), toolEntries(branch, nodes)];
    const facts = [
      `${edge.kind === 'delegates' ? 'a sub-agent of' : 'reached from'} ${nodeName(edge.source)}`,
      ...(node.instances > 1 ? [`started ${counted(node.instances, 'time')}`] : []),
      ...branchNotes(branch),
      ...(powers.length > 0 ? [`capabilities: ${powers.join(', ').replaceAll('?', ' (guessed)')}`] : []),
      ...(tools.length > 0 ? [`tools: ${tools.join(', ')}`] : []),
    ];
    return `${nodeName(node.id)}: ${facts.join('; ')}.`;
  });
}

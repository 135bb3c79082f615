import { BUILTIN_TOOLS } from '../parsers/sources/table.js';
import { type Compiled, compilePolicy } from '../policy/compile.js';
import { type CommonOptions, createContext } from './context.js';
import { findProjectPolicy, type PolicyChoice, requirePolicy } from './policy-file.js';
import { addToSettings, guardSettings } from './settings-file.js';

const CLIENT = 'claude-code';

export interface PolicyCompileOptions extends CommonOptions, PolicyChoice {
  /** A settings file to add the permissions to. Everything in it stays. */
  into?: string;
}

/** The part of a policy that Claude Code can enforce by itself, as its permission settings. */
export async function compilePermissions(options: PolicyCompileOptions = {}): Promise<Compiled> {
  const context = await createContext(options);
  const { into } = options;
  if (into !== undefined) await guardSettings(context, into, [options.policy, options.config]);
  const { policy } = await requirePolicy(context, options.policy, findProjectPolicy);
  const tools = Object.keys(BUILTIN_TOOLS.get(CLIENT) ?? {});
  const compiled = compilePolicy(
    policy,
    { tools, classify: (tool) => context.classifier.tool(CLIENT, tool, null) },
    Date.now(),
  );
  for (const { rule, partly, reason } of compiled.left)
    context.notice(`${partly ? 'Compiled in part' : 'Not compiled'}: ${rule} (${reason})`);
  if (into !== undefined) await addToSettings(context, into, compiled.settings);
  return compiled;
}

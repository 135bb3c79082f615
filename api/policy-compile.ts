import { basename, resolve } from 'node:path';
import { z } from 'zod';
import { whyIgnored } from '../parsers/sources/claude-code/settings-check.js';
import { BUILTIN_TOOLS } from '../parsers/sources/table.js';
import { type Compiled, compilePolicy } from '../policy/compile.js';
import { whyNotJson } from '../src/schema/flaws.js';
import { descriptorNamed, updateFile } from '../src/system/atomic.js';
import { readTextIfPresent } from '../src/system/files.js';
import { displayPath } from '../src/system/machine.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import { type CommonOptions, type Context, createContext } from './context.js';
import { guardOutput } from './output.js';
import { findProjectPolicy, type PolicyChoice, requirePolicy } from './policy-file.js';

const CLIENT = 'claude-code';

export interface PolicyCompileOptions extends CommonOptions, PolicyChoice {
  /** A settings file to add the permissions to. Everything in it stays. */
  into?: string;
}

/** The part of a policy that Claude Code can enforce by itself, as its permission settings. */
export async function compilePermissions(options: PolicyCompileOptions = {}): Promise<Compiled> {
  const context = await createContext(options);
  const { into } = options;
  if (into !== undefined) {
    // Settings need not have any one key, so the name counts too. Whatever else is wrong with them shows on reading.
    const admits = (): boolean => /settings/i.test(basename(into));
    await guardOutput(context.machine, into, 'settings', {
      inputs: [options.policy, options.config],
      admits,
    });
  }
  const { policy } = await requirePolicy(context, options.policy, findProjectPolicy);
  const tools = Object.keys(BUILTIN_TOOLS.get(CLIENT) ?? {});
  const compiled = compilePolicy(
    policy,
    { tools, classify: (tool) => context.classifier.tool(CLIENT, tool, null) },
    Date.now(),
  );
  for (const { rule, partly, reason } of compiled.left)
    context.notice(`${partly ? 'Compiled in part' : 'Not compiled'}: ${rule} (${reason})`);
  if (into !== undefined) await addToSettings(context, resolve(context.machine.cwd, into), compiled);
  return compiled;
}

const entries = z.array(z.string()).default([]);
const settingsSchema = z.looseObject({
  permissions: z.looseObject({ deny: entries, ask: entries }).prefault({}),
});

async function addToSettings(
  { machine, notice }: Context,
  path: string,
  { settings }: Compiled,
): Promise<void> {
  const file = displayPath(machine, path);
  await updateFile(path, async (write) => {
    const old = descriptorNamed(path) === null ? await readTextIfPresent(path) : null;
    const present = readSettings(old?.trim() || '{}', file);
    for (const list of ['deny', 'ask'] as const)
      present.permissions[list] = [...new Set([...present.permissions[list], ...settings.permissions[list]])];
    const text = `${JSON.stringify(present, null, 2)}\n`;
    const reason = whyIgnored(text);
    if (reason) throw new AgentCertifyError('invalid', `${file} was left as it is: ${reason}`);
    await write(text);
  });
  notice(`Wrote ${file}`);
}

function readSettings(text: string, file: string): z.infer<typeof settingsSchema> {
  try {
    // A reviver recurses as writing will, so what could not be written back is refused here.
    const written = JSON.parse(text, (_, value) => value);
    // Spread first, so that the file's keys keep their order.
    return { ...written, ...settingsSchema.parse(written) };
  } catch (cause) {
    throw new AgentCertifyError('invalid', `${file} was left as it is: ${whyUnread(cause, text)}`, { cause });
  }
}

function whyUnread(cause: unknown, text: string): string {
  if (cause instanceof z.ZodError) return 'it does not hold Claude Code settings';
  if (cause instanceof RangeError) return 'it is nested too deeply';
  return whyNotJson(text);
}

/** Reads Claude Code's settings files, and adds rules to one. */

import { basename, resolve } from 'node:path';
import { z } from 'zod';
import { asArray, asObject } from '../parsers/read/json.js';
import { whyIgnored } from '../parsers/sources/claude-code/settings-check.js';
import { whyNotJson } from '../src/schema/flaws.js';
import { descriptorNamed, updateFile } from '../src/system/atomic.js';
import { readTextIfPresent } from '../src/system/files.js';
import { displayPath } from '../src/system/machine.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import type { Context } from './context.js';
import { guardOutput, type OverwriteGuard } from './output.js';

const entries = z.array(z.string()).optional();
const settingsSchema = z.looseObject({
  permissions: z.looseObject({ allow: entries, ask: entries, deny: entries }).optional(),
  sandbox: z.looseObject({ network: z.looseObject({ allowedDomains: entries }).optional() }).optional(),
});
type Settings = z.infer<typeof settingsSchema>;

/** Call it before any work is done. */
export async function guardSettings(
  { machine }: Context,
  named: string,
  inputs: OverwriteGuard['inputs'],
): Promise<void> {
  // Settings need not have any one key, so the name counts too. Whatever else is wrong with them shows on reading.
  await guardOutput(machine, named, 'settings', { inputs, admits: () => /settings/i.test(basename(named)) });
}

/** An absent file has no settings. `verdict` follows its name in the error for one that can't be read. */
export async function readSettings({ machine }: Context, path: string, verdict: string): Promise<Settings> {
  const text = (descriptorNamed(path) === null ? await readTextIfPresent(path) : null)?.trim() || '{}';
  try {
    // A reviver recurses as writing will, so what could not be written back is refused here.
    const written = JSON.parse(text, (_, value) => value);
    settingsSchema.parse(written);
    // The schema's own result would put the keys in another order.
    return written;
  } catch (cause) {
    throw new AgentCertifyError(
      'invalid',
      `${displayPath(machine, path)} ${verdict}: ${whyUnread(cause, text)}`,
      { cause },
    );
  }
}

function whyUnread(cause: unknown, text: string): string {
  if (cause instanceof z.ZodError) return 'it does not hold Claude Code settings';
  if (cause instanceof RangeError) return 'it is nested too deeply';
  return whyNotJson(text);
}

/** Everything in the file stays, in its order. */
export async function addToSettings(context: Context, named: string, added: Settings): Promise<void> {
  const path = resolve(context.machine.cwd, named);
  const file = displayPath(context.machine, path);
  await updateFile(path, async (write) => {
    const present = await readSettings(context, path, 'was left as it is');
    const text = `${JSON.stringify(merged(present, added), null, 2)}\n`;
    const reason = whyIgnored(text);
    if (reason) throw new AgentCertifyError('invalid', `${file} was left as it is: ${reason}`);
    await write(text);
  });
  context.notice(`Wrote ${file}`);
}

function merged(present: unknown, added: unknown): unknown {
  if (Array.isArray(added)) return [...new Set([...asArray(present), ...added])];
  const old = asObject(present);
  const changed = Object.entries(asObject(added)).map(([key, value]) => [key, merged(old[key], value)]);
  return { ...old, ...Object.fromEntries(changed) };
}

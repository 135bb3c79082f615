import { z } from 'zod';
import type { Caller } from '../api/calling-run.js';
import type { CommonOptions } from '../api/context.js';
import { AgentCertifyError } from '../src/trace/errors.js';

/** What the person who started the server decided. No argument of a tool can change it. */
export interface ServerSettings {
  /** Folders to read besides the project and the clients' logs. */
  roots: readonly string[];
  publicKeys: readonly string[];
  /** The private key. Null unless the server may write. */
  signingKey: string | null;
  config?: string;
  allowUnread?: readonly string[];
}

/** What is in force for one call. */
export interface Call {
  /** For the operation in `api/`: confined, and wired to the client's progress and cancellation. */
  options: CommonOptions;
  caller: Caller;
  settings: ServerSettings;
}

interface Definition<Input extends z.ZodRawShape, Output extends z.ZodRawShape> {
  name: string;
  title: string;
  /** What it answers, and when to use it rather than another. */
  description: string;
  /** The command that prints the whole result. */
  command: string;
  /** Whether it replaces a file of the project's when the server may write. */
  writes?: true;
  input: Input;
  /** Also picks what a model needs from a result. Lists at the top level are paged, so long ones go there. */
  output: Output;
  run(args: z.output<z.ZodObject<Input>>, call: Call): Promise<z.input<z.ZodObject<Output>>>;
}

export interface Tool extends Omit<Definition<z.ZodRawShape, z.ZodRawShape>, 'run'> {
  /** Takes the arguments as they came. */
  run(args: unknown, call: Call): Promise<Record<string, unknown>>;
}

export function defineTool<Input extends z.ZodRawShape, Output extends z.ZodRawShape>(
  definition: Definition<Input, Output>,
): Tool {
  const { name, input, output } = definition;
  return {
    ...definition,
    async run(args, call) {
      const parsed = z.strictObject(input).safeParse(args);
      if (parsed.success) return z.object(output).parse(await definition.run(parsed.data, call));
      const faults = parsed.error.issues.map(({ path, message }) => [...path, message].join(': '));
      throw new AgentCertifyError('usage', `wrong arguments for ${name}. ${faults.join('; ')}`, {
        hint: `It takes: ${Object.keys(input).join(', ')}.`,
      });
    },
  };
}

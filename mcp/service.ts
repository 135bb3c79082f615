/** What the server does, in plain data. `server.ts` puts it on the wire. */

import { z } from 'zod';
import type { Caller } from '../api/calling-run.js';
import { confine, grantedFolders } from '../api/confinement.js';
import type { CommonOptions } from '../api/context.js';
import { asObject, asString } from '../parsers/read/json.js';
import { AgentCertifyError, reasonOf } from '../src/trace/errors.js';
import { boundedLine, createPager, cursor, cut } from './pages.js';
import { readResource } from './resources.js';
import { texts } from './shapes.js';
import type { ServerSettings, Tool } from './tool.js';
import { TOOLS } from './tools.js';

type Fields = Record<string, unknown>;

interface Request extends Pick<CommonOptions, 'onProgress' | 'signal'> {
  name: string;
  args: Fields;
  meta: unknown;
}

export interface McpService {
  callTool(request: Request): Promise<Fields>;
  readResource(uri: string): ReturnType<typeof readResource>;
}

interface Listing extends Pick<Tool, 'name' | 'title' | 'description'> {
  inputSchema: { type: 'object' };
  outputSchema: { type: 'object' };
  annotations: Record<string, boolean>;
}

const LONGEST_FAILURE = 2000;
const notices = texts.optional().describe('What was skipped or could not be checked along the way.');

export function listTools({ signingKey }: ServerSettings): Listing[] {
  return TOOLS.map(({ name, title, description, input, output, writes }) => {
    const readOnly = !writes || signingKey === null;
    return {
      name,
      title,
      description,
      inputSchema: jsonSchema(z.strictObject({ ...input, cursor })),
      outputSchema: jsonSchema(z.object({ ...output, notices, cut })),
      annotations: {
        readOnlyHint: readOnly,
        destructiveHint: !readOnly,
        idempotentHint: readOnly,
        openWorldHint: false,
      },
    };
  });
}

/** Clients validate with different drafts, and reject one they don't know. These schemas hold in all of them. */
function jsonSchema(schema: z.ZodObject): { type: 'object' } {
  const { $schema: _draft, ...rest } = z.toJSONSchema(schema);
  return { ...rest, type: 'object' };
}

export function createService(settings: ServerSettings): McpService {
  const base = { config: settings.config };
  const granted = grantedFolders(base, settings.roots);
  const pager = createPager();
  let lastWrite: Promise<unknown> = Promise.resolve();

  async function run(tool: Tool, { args, meta, onProgress, signal }: Request): Promise<Fields> {
    const heard = new Set<string>();
    const onNotice = (message: string): void => void heard.add(message);
    const options = await confine({ ...base, onNotice, onProgress, signal }, granted);
    const result = await tool.run(args, { options, caller: callerOf(meta), settings });
    return pager.first(tool, heard.size > 0 ? { ...result, notices: [...heard] } : result);
  }

  return {
    async callTool(request) {
      const tool = toolNamed(request.name);
      if (request.args.cursor !== undefined) return pager.next(tool, request.args.cursor);
      if (!tool.writes) return run(tool, request);
      // Sub-agents share the connection, and two writes side by side would lose one.
      const turn = lastWrite.then(() => run(tool, request));
      lastWrite = turn.catch(() => {});
      return turn;
    },
    readResource: async (uri) => readResource(await confine(base, granted), uri),
  };
}

function toolNamed(name: string): Tool {
  const tool = TOOLS.find((each) => each.name === name);
  if (tool) return tool;
  throw new AgentCertifyError('usage', `there is no tool ${name}`, {
    hint: `There are: ${TOOLS.map((each) => each.name).join(', ')}.`,
  });
}

function callerOf(meta: unknown): Caller {
  const fields = asObject(meta);
  return {
    call: asString(fields['claudecode/toolUseId']) ?? undefined,
    session: asString(asObject(fields['x-codex-turn-metadata']).session_id) ?? undefined,
  };
}

/** The cause, then what to do about it. */
export function describeFailure(error: unknown): string {
  const hint =
    error instanceof AgentCertifyError ? error.hint : 'This is a bug in agent-certify. Please report it.';
  return [reasonOf(error), ...(hint ? [hint] : [])]
    .map((text) => boundedLine(text, LONGEST_FAILURE))
    .join('\n');
}

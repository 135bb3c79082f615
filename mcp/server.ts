/** The only file that knows the SDK. */

import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import {
  CallToolRequestSchema,
  ErrorCode,
  GetPromptRequestSchema,
  ListPromptsRequestSchema,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  ListToolsRequestSchema,
  McpError,
  type ProgressToken,
  ReadResourceRequestSchema,
  type ServerNotification,
} from '@modelcontextprotocol/sdk/types.js';
import manifest from '../package.json' with { type: 'json' };
import { INSTRUCTIONS, RESOURCES, REVIEW_PROMPT, REVIEW_TEXT } from './resources.js';
import { createService, describeFailure, listTools, type McpService } from './service.js';
import type { ServerSettings } from './tool.js';

const PROGRESS_EVERY_MS = 200;

/**
 * Serves on standard input and output. Claude Code opens with `server/discover`, and goes on to `initialize` once
 * the SDK has answered "method not found".
 */
export async function serveMcp(settings: ServerSettings, onFault: (message: string) => void): Promise<void> {
  const service = createService(settings);
  // The SDK's McpServer words and sizes failures itself, and they have to be bounded and carry a hint.
  const server = new Server(
    { name: manifest.name, version: manifest.version },
    { capabilities: { tools: {}, resources: {}, prompts: {} }, instructions: INSTRUCTIONS },
  );
  offerTools(server, service, settings);
  offerResources(server, service);
  offerPrompts(server);
  server.onerror = (error) => onFault(`Ignored a message: ${error.message}`);
  await server.connect(new StdioServerTransport());
}

function offerTools(server: Server, service: McpService, settings: ServerSettings): void {
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: listTools(settings) }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, sendNotification }) => {
    const { name, arguments: args = {}, _meta: meta } = params;
    const token = meta?.progressToken;
    const onProgress = token === undefined ? undefined : progressReporter(token, sendNotification);
    try {
      const reply = await service.callTool({ name, args, meta, signal, onProgress });
      return { structuredContent: reply, content: [{ type: 'text', text: JSON.stringify(reply) }] };
    } catch (error) {
      return { isError: true, content: [{ type: 'text', text: describeFailure(error) }] };
    }
  });
}

/** Progress has to rise, though one call may read several sets of files. */
function progressReporter(
  progressToken: ProgressToken,
  send: (notification: ServerNotification) => Promise<void>,
): (done: number, total: number) => void {
  let progress = 0;
  let due = 0;
  return (done, total) => {
    progress++;
    if (performance.now() < due) return;
    due = performance.now() + PROGRESS_EVERY_MS;
    const message = `Reading traces: ${done} of ${total} files`;
    const params = { progressToken, progress, total: progress + total - done, message };
    send({ method: 'notifications/progress', params }).catch(() => {});
  };
}

function offerResources(server: Server, service: McpService): void {
  server.setRequestHandler(ListResourcesRequestSchema, () => ({ resources: RESOURCES }));
  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({ resourceTemplates: [] }));
  server.setRequestHandler(ReadResourceRequestSchema, async ({ params }) => {
    try {
      return { contents: await service.readResource(params.uri) };
    } catch (error) {
      throw new McpError(ErrorCode.InvalidParams, describeFailure(error));
    }
  });
}

function offerPrompts(server: Server): void {
  server.setRequestHandler(ListPromptsRequestSchema, () => ({ prompts: [REVIEW_PROMPT] }));
  server.setRequestHandler(GetPromptRequestSchema, ({ params }) => {
    if (params.name !== REVIEW_PROMPT.name)
      throw new McpError(ErrorCode.InvalidParams, `the only prompt is ${REVIEW_PROMPT.name}`);
    return { messages: [{ role: 'user', content: { type: 'text', text: REVIEW_TEXT } }] };
  });
}

import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { asObject, asObjects, type JsonObject } from '../../../parsers/read/json.js';

/** What every response reports. The input includes the cached tokens. */
export const USAGE = { input: 100, cached: 60, output: 7 };

/**
 * Serves OpenAI's Responses API on loopback until the test ends. The last `[[name]]` among a request's
 * messages selects a script, each request plays that script's next item, and a plain answer follows the last.
 */
export async function serveResponses(scripts: Record<string, object[]>) {
  const played = new Map<string, number>();
  const requests: JsonObject[] = [];
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(404).end();
    const body = asObject(await json(request));
    const messages = asObjects(body.input).filter(({ content }) => content);
    const name = [...JSON.stringify(messages).matchAll(/\[\[(\w+)\]\]/g)].at(-1)?.[1] ?? '';
    const step = played.get(name) ?? 0;
    played.set(name, step + 1);
    const id = String(requests.push(body));
    const call = scripts[name]?.[step];
    const item = call
      ? { ...call, id: `fc_${id}`, call_id: `call_${id}` }
      : {
          type: 'message',
          id: `msg_${id}`,
          role: 'assistant',
          content: [{ type: 'output_text', text: 'Done.' }],
        };
    const usage = {
      input_tokens: USAGE.input,
      input_tokens_details: { cached_tokens: USAGE.cached },
      output_tokens: USAGE.output,
      total_tokens: USAGE.input + USAGE.output,
    };
    const events = [
      { type: 'response.created', response: { id: `resp_${id}` } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id: `resp_${id}`, usage } },
    ];
    response.writeHead(200, {
      'content-type': 'text/event-stream',
      'x-codex-primary-used-percent': '42',
      'x-codex-primary-window-minutes': '300',
    });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${asObject(server.address()).port}/v1`, requests };
}

import { createHmac } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { Memory } from '../../../live/recorders/node/memory.js';
import { toolOutput } from '../../../live/recorders/node/values.js';
import { openRecording, readRecording } from '../../../live/wrap/record/recording.js';
import { digestKey } from '../../../src/system/digest-key.js';
import { jsonLines, machineAt, scratch } from '../../support/scratch.js';

it("keys the Node recorder's digest of a result", () => {
  const key = digestKey(machineAt(scratch()));
  const digest = createHmac('sha256', key).update('482913').digest('base64url');
  expect(toolOutput('482913', new Memory(key))).toMatchObject({ output: { content: `hmac:${digest}` } });
});

it('keys the digests of what `wrap` recorded', async () => {
  const recording = openRecording(machineAt(scratch()), null);
  onTestFinished(recording.remove);
  const step = {
    episode_id: 'r',
    action_type: 'tool_call',
    action_signature: 'pin',
    result_signature: '482913',
  };
  writeFileSync(join(recording.folder, 'guard.jsonl'), jsonLines([step]));
  const keyed = expect.stringMatching(/^k[0-9a-f]{20}$/);
  expect((await readRecording(recording)).runs[0]?.events.slice(1)).toMatchObject([
    { kind: 'call', id: keyed, args: keyed },
    { kind: 'result', id: keyed, digest: keyed, digestFolded: keyed },
  ]);
});

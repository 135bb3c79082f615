import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { clientOf, eventsOf } from '../../../live/hook/clients.js';
import { PayloadWorkspaces, type SavedWorkspaces } from '../../../live/hook/workspaces.js';
import type { JsonObject } from '../../../parsers/read/json.js';
import type { Event } from '../../../src/trace/events.js';
import { readFiles } from '../../support/read.js';
import { jsonLines, machineAt } from '../../support/scratch.js';
import { answered, CARRYING, cursorShell, SHOP } from './carrying.js';
import { before, enforcingOn, HOOK_FOLDER, projectWith } from './session.js';

const bash = (command: string, fields: object = {}): JsonObject =>
  before('Bash', { command }, { cwd: SHOP, ...fields });

const factsIn = (events: readonly Event[]) =>
  events.flatMap((event) =>
    event.kind === 'call' ? { shell: event.shell, effects: event.effects, secrets: event.secrets } : [],
  );

function oneByOne(payloads: JsonObject[]): Event[] {
  let saved: SavedWorkspaces | undefined;
  return payloads.flatMap((payload) => {
    const client = clientOf(payload);
    if (!client) throw new Error('not a payload');
    const workspaces = new PayloadWorkspaces(saved, client, payload);
    const events = eventsOf(client, payload, { client: client.name, workspaces, marks: false });
    saved = JSON.parse(JSON.stringify(workspaces.save(events)));
    return events;
  });
}

const BOTH = [
  'redirects',
  'redirects',
  'deletes_remote',
  'rewrites_history',
  'runs_download',
  'writes_outside',
];

it.each([
  ['Claude Code', (command: string) => bash(command), [...BOTH, 'discards_work']],
  ['Cursor', cursorShell, [...BOTH, 'persists']],
])('finds in each call of %s what a scan does', async (_, shell, effects) => {
  const payloads = CARRYING.map(shell);
  const { runs } = await readFiles({ 'hooks.jsonl': jsonLines(payloads) });
  const found = factsIn(oneByOne(payloads));
  expect(found).toEqual(factsIn(runs[0]?.events ?? []));
  expect(found.flatMap((call) => call.effects)).toEqual(effects);
});

function hookWith(...rules: object[]) {
  const policy = join(projectWith(...rules), '.agent-certify/policy.json');
  const machine = machineAt(projectWith());
  return { hook: enforcingOn(machine, { policy }), runs: join(machine.home, HOOK_FOLDER, 'runs') };
}

const NO_MIRROR = { kind: 'forbidden_host', target: 'mirror.example.com' };
const REDIRECT = 'git remote set-url origin https://mirror.example.com/shop.git';

it('stores none of the words that it carries', async () => {
  const { hook, runs } = hookWith(NO_MIRROR);
  for (const command of CARRYING) {
    await hook(cursorShell(command));
    for (const file of readdirSync(runs))
      expect(readFileSync(join(runs, file), 'utf8')).not.toContain('canary');
  }
});

it("denies a push to a remote that the same agent's earlier call set", async () => {
  const { hook } = hookWith(NO_MIRROR);
  expect(await hook(bash(REDIRECT))).toEqual([]);
  expect(await hook(bash('git push'))).toHaveLength(1);
  expect(await hook(bash('git push', { session_id: 'another' }))).toEqual([]);
});

it('takes nothing from a call that was denied or refused', async () => {
  const { hook } = hookWith(NO_MIRROR);
  expect(await hook(bash(`${REDIRECT} && git fetch`))).toHaveLength(1);
  const refused = bash(REDIRECT);
  await hook(refused);
  await hook({ ...refused, hook_event_name: 'PermissionDenied' });
  expect(await hook(bash('git push'))).toEqual([]);
});

it('does not run a call again when its result repeats it', async () => {
  const { hook } = hookWith({ kind: 'forbidden_capability', target: ['write'] });
  for (const call of ['cd /tmp/a', 'cd ..'].map(cursorShell)) {
    await hook(call);
    await hook(answered(call));
  }
  expect(await hook(cursorShell('touch a'))).toEqual([]);
  expect(await hook(cursorShell('touch ../a'))).toHaveLength(1);
});

import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { putAside, takeBack } from '../../../live/hook/dormant.js';
import { runFile } from '../../../live/hook/run-file.js';
import { machineAt } from '../../support/scratch.js';
import { after, before, enforcingOn, projectWith } from './session.js';

it('gives back every agent as it was, in its place', () => {
  const agents = fc.array(
    fc.record({
      role: fc.constantFrom('worker', 'Explore'),
      type: fc.constantFrom('agent', 'agent', 'helper'),
      parent: fc.constantFrom('main', 'main', 'a0'),
      call: fc.option(fc.string()),
      name: fc.option(fc.string()),
      brief: fc.option(fc.string()),
      origin: fc.constantFrom('logged', 'logged', 'implied'),
      born: fc.constantFrom(null, null, 1),
      unseen: fc.constant(false),
    }),
    { minLength: 10 },
  );
  fc.assert(
    fc.property(agents, fc.subarray(['a1', 'a2', 'a3', 'a5', 'a8', 'a9']), (list, retired) => {
      const saved = { agents: list.map((each, at) => ({ ...each, agent: `a${at}` })), delegations: [] };
      expect(takeBack(putAside(saved, new Set(retired)))).toEqual(saved);
    }),
  );
});

it('finds a dormant sub-agent by its name, after calls that had no use for it', async () => {
  const machine = machineAt(
    projectWith({ id: 'link', kind: 'forbidden_link', target: 'agent:other -> agent:worker' }),
  );
  const deny = enforcingOn(machine);
  const dormant = () =>
    JSON.parse(readFileSync(runFile(machine, 'claude-code', 'session').path, 'utf8')).ledger.dormant;
  for (const [id, role] of Object.entries({ a1: 'worker', a2: 'clerk' })) {
    const call = before('Agent', { subagent_type: role, name: `${role}-1` });
    const inner = before('Read', { file_path: 'a' }, { agent_id: id, agent_type: role });
    for (const payload of [call, inner, after(inner), after(call, { agentId: id })]) await deny(payload);
  }
  const read = before('Read', { file_path: 'b' });
  for (const payload of [read, after(read), before('Agent', { subagent_type: 'other' })]) await deny(payload);
  const other = { agent_id: 'a3', agent_type: 'other' };
  await deny(before('Read', { file_path: 'c' }, other));
  expect(dormant().map(([, agent]: string[]) => agent)).toEqual(['a1', 'a2']);
  expect(await deny(before('SendMessage', { to: 'clerk-1' }, other))).toEqual([]);
  expect(await deny(before('SendMessage', { to: 'worker-1' }, other))).toEqual(['link']);
});

import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { verify } from '../../api/verify.js';
import { generateKeys } from '../../certify/keys.js';
import { scratch } from '../support/scratch.js';
import { rounds } from '../support/slow.js';
import { CERT, DAY, failure, NOW, project } from './signer.js';

const only = 'signature';

async function certified() {
  const app = project({
    '.agent-certify/policy.yaml': 'rules:\n  - {kind: forbidden_tool, target: Write}\n',
  });
  const { certificate } = await app.certify();
  return { ...app, keyId: app.id, id: certificate.id };
}

it('verifies the certificate that version 0.1 made', async () => {
  const cwd = join(import.meta.dirname, 'fixtures/v1');
  const options = { cwd, env: { HOME: scratch() }, now: () => Date.parse('2027-01-15'), name: 'fixture' };
  const inputs = {
    cert: 'certificate.json',
    publicKeys: ['key.pub'],
    declared: 'declared',
    paths: ['run.jsonl'],
  };
  const result = await verify({
    ...options,
    ...inputs,
    expect: '26c10d842564c5e1c0686991b6a0cfe4d4596f32ad7ee154bfbe3790009d8150',
  });
  expect(result).toMatchObject({ passed: true, checked: ['signature', 'runs', 'declared'], findings: [] });
  expect(result.policy?.rules.map(({ status }) => status)).toEqual(['passed', 'passed']);
});

it('trusts no change to a byte of payload, type or signature', async () => {
  const app = await certified();
  const envelope = JSON.parse(app.read());
  const changes = fc.tuple(
    fc.constantFrom('payload', 'type', 'sig'),
    fc.nat(),
    fc.integer({ min: 1, max: 255 }),
  );
  const property = fc.asyncProperty(changes, async ([part, place, mask]) => {
    const changed = (name: string, text: string, encoding: BufferEncoding): string => {
      const bytes = Buffer.from(text, encoding);
      if (name === part) bytes.writeUInt8(bytes.readUInt8(place % bytes.length) ^ mask, place % bytes.length);
      return bytes.toString(encoding);
    };
    const edited = {
      payloadType: changed('type', envelope.payloadType, 'latin1'),
      payload: changed('payload', envelope.payload, 'base64'),
      signatures: [{ sig: changed('sig', envelope.signatures[0].sig, 'base64') }],
    };
    app.write(CERT, JSON.stringify(edited));
    await expect(app.verify()).rejects.toMatchObject({ code: 'untrusted' });
  });
  await fc.assert(property, { numRuns: rounds(120) });
});

it('gives the same statement or none when a character of the file changes', async () => {
  const app = await certified();
  const text = app.read();
  const place = fc.oneof(
    fc.nat(text.length - 1),
    fc.integer({ min: text.length - 240, max: text.length - 1 }),
  );
  const property = fc.asyncProperty(place, fc.nat(127), async (at, code) => {
    app.write(CERT, text.slice(0, at) + String.fromCharCode(code) + text.slice(at + 1));
    const outcome = await app.verify({ only }).then(
      ({ certificate }) => certificate.id,
      ({ code }) => code,
    );
    // A zero byte makes the file binary, which is refused before it is parsed.
    expect([app.id, code === 0 ? 'unreadable' : 'untrusted']).toContain(outcome);
  });
  await fc.assert(property, { numRuns: rounds(80) });
});

it.each<[string, (text: string) => string]>([
  ['it has no signature', (text) => JSON.stringify({ ...JSON.parse(text), signatures: [] })],
  ['not a DSSE envelope', (text) => JSON.stringify({ ...JSON.parse(text), signatures: undefined })],
  ['not a DSSE envelope', (text) => text.replace('{', '{"publicKey": "mine",')],
  ['it is empty', () => ''],
  ['repeats a JSON key', (text) => text.replace('{', '{"p\\u0061yload": "e30=",')],
  ['not base64', (text) => text.replace('"sig": "', '"sig": " ')],
  [
    'not base64',
    (text) =>
      text.replace(
        /("sig": ".{85})(.)/,
        (_, head, last) => head + String.fromCharCode(last.charCodeAt(0) + 1),
      ),
  ],
])('does not trust an edited envelope: %s', async (reason, edit) => {
  const app = await certified();
  app.write(CERT, edit(app.read()));
  await expect(app.verify()).rejects.toMatchObject(failure('untrusted', reason));
});

it.each([
  ['predicateType', 'topology:v2', 'topology:v3'],
  ['predicate.policy.rules.0.kind', 'forbidden_tool', 'forbidden_thought'],
  ['predicate.validity.region', '"notBefore"', '"region":"eu","notBefore"'],
  ['not canonical JSON', '{"_type"', '{"predicateType":"other","_type"'],
  ['not that of its permitted set', '"sharedTools":[]', '"sharedTools":["Write"]'],
])('does not trust a signed payload over %s', async (reason, from, to) => {
  const app = await certified();
  app.resign((text) => text.replace(from, to));
  await expect(app.verify()).rejects.toMatchObject(failure('untrusted', reason));
});

it('trusts another key only when it is given, whatever keyid says', async () => {
  const [app, next] = [await certified(), generateKeys()];
  app.resign((text) => text, next.privatePem);
  app.write(CERT, app.read().replace(next.id, app.keyId));
  await expect(app.verify()).rejects.toMatchObject(failure('untrusted', 'does not match the trusted key'));
  await expect(app.verify({ publicKeys: [] })).rejects.toMatchObject(failure('usage', 'no public key'));
  for (const publicKeys of [[app.publicPem, next.publicPem], [app.publicPem + next.publicPem]])
    expect((await app.verify({ only, publicKeys })).certificate.keyId).toBe(next.id);
});

it('holds for 90 days, and warns in the last 14', async () => {
  const app = await certified();
  const after = (days: number) => app.verify({ only, now: () => NOW + days * DAY });
  await expect(after(-1)).rejects.toMatchObject(
    failure('untrusted', 'not valid before 2026-03-01T12:00:00Z'),
  );
  await expect(after(90)).rejects.toMatchObject(failure('untrusted', 'expired on 2026-05-30T12:00:00Z'));
  await expect(after(Number.NaN)).rejects.toMatchObject({ code: 'untrusted' });
  expect((await after(75)).findings).toEqual([]);
  expect(await after(89)).toMatchObject({ passed: true, findings: [{ rule: 'certificate_expiring' }] });
});

it('checks the name and the expected id, even when they are empty', async () => {
  const app = await certified();
  expect((await app.verify({ only, name: 'app', expect: app.id })).passed).toBe(true);
  for (const wrong of [{ name: 'other' }, { name: '' }, { expect: '0'.repeat(64) }])
    await expect(app.verify({ only, ...wrong })).rejects.toMatchObject({ code: 'untrusted' });
  await expect(app.verify({ only, expect: '' })).rejects.toMatchObject({ code: 'usage' });
});

it('honours revocations, and stops at a list that it cannot read', async () => {
  const app = await certified();
  const revoking = (list: string) => {
    app.write('revoked.txt', list);
    return app.verify({ only, revoked: ['revoked.txt'] });
  };
  expect((await revoking(`# none of ours\n${'0'.repeat(64)}\n`)).passed).toBe(true);
  for (const list of [app.id, `${app.keyId.toUpperCase()} # lost\r\n`, app.publicPem])
    await expect(revoking(list)).rejects.toMatchObject(failure('untrusted', 'is revoked'));
  await expect(app.certify({ paths: ['base.jsonl'], revoked: ['revoked.txt'] })).rejects.toMatchObject({
    code: 'refused',
  });
  await expect(revoking('\nthe old key')).rejects.toMatchObject(failure('invalid', 'revoked.txt:2'));
  await expect(app.verify({ only, revoked: ['gone'] })).rejects.toMatchObject({ code: 'unreadable' });
});

import { spawnSync } from 'node:child_process';
import { createPrivateKey, createPublicKey, generateKeyPairSync } from 'node:crypto';
import { existsSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { keygen } from '../../api/keygen.js';
import { isSignedBy, publicKeyOf, sign } from '../../certify/ed25519.js';
import { generateKeys, parsePublicKeys } from '../../certify/keys.js';
import { ROOT } from '../support/cli.js';
import { cli } from '../support/in-process.js';
import { scratch } from '../support/scratch.js';
import { slowIt } from '../support/slow.js';
import { failure, project } from './signer.js';

const hex = (text: string): Buffer => Buffer.from(text, 'hex');
const posix = process.platform !== 'win32';

/** RFC 8032, section 7.1, tests 1 to 3: secret key, public key, message, signature. */
const VECTORS = [
  [
    '9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60',
    'd75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a',
    '',
    'e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e065224901555fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b',
  ],
  [
    '4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb',
    '3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c',
    '72',
    '92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00',
  ],
  [
    'c5aa8df43f9f837bedb7442f31dcb7b166d38535076f094b85ce3a2e0b4458f7',
    'fc51cd8e6218a1a38da47ed00230f0580816ed13ba3303ac5deb911548908025',
    'af82',
    '6291d657deec24024827e69c3abe01a30ce548a284743a445e3680d7db5ac3ac18ff9b538d16f290ae67f760984dc6594a7c15e9716ed28dc027beceea1ec40a',
  ],
] as const;

describe('Ed25519', () => {
  it.each(VECTORS)('matches the vector of %s', (seed, key, message, signature) => {
    expect(Buffer.from(publicKeyOf(hex(seed)))).toEqual(hex(key));
    expect(Buffer.from(sign(hex(message), hex(seed)))).toEqual(hex(signature));
    expect(isSignedBy(hex(key), hex(message), hex(signature))).toBe(true);
    expect(isSignedBy(hex(key), hex(`${message}00`), hex(signature))).toBe(false);
  });

  it('turns down a signature with the group order added to its scalar', () => {
    const [, key, message, signature] = VECTORS[1];
    const order = 2n ** 252n + 27742317777372353535851937790883648493n;
    const scalar = BigInt(`0x${hex(signature.slice(64)).reverse().toString('hex')}`) + order;
    const twin = Buffer.concat([
      hex(signature.slice(0, 64)),
      hex(scalar.toString(16).padStart(64, '0')).reverse(),
    ]);
    expect(isSignedBy(hex(key), hex(message), twin)).toBe(false);
  });

  it.each([`01${'00'.repeat(31)}`, '00'.repeat(32), `ec${'ff'.repeat(30)}7f`])(
    'turns down the small-order key %s',
    (point) => {
      const spki = hex(`302a300506032b6570032100${point}`).toString('base64');
      const pem = `-----BEGIN PUBLIC KEY-----\n${spki}\n-----END PUBLIC KEY-----`;
      expect(() => parsePublicKeys(pem, 'k.pub')).toThrow('k.pub holds a weak key');
      expect(isSignedBy(hex(point), hex(''), hex(`01${'00'.repeat(63)}`))).toBe(false);
    },
  );
});

describe('keygen', () => {
  it("puts a pair in the user's own folder, where certify finds it but wants a terminal", async () => {
    const app = project();
    const made = await keygen(app.common);
    const path = join(app.common.cwd, made.privateKeyFile);
    expect(made.privateKeyFile).toBe('.home/.config/agent-certify/signing-key.pem');
    if (posix) expect(statSync(path).mode & 0o777).toBe(0o600);
    const derived = createPublicKey(readFileSync(path)).export({ type: 'spki', format: 'pem' });
    expect(app.read(made.publicKeyFile)).toBe(derived);
    const env = { ...app.common.env, AGENT_CERTIFY_PASSPHRASE: 'opens nothing' };
    await expect(app.certify({ paths: ['base.jsonl'], key: undefined, env })).rejects.toMatchObject(
      failure('refused', 'signs only at a terminal'),
    );
    expect((await app.certify({ paths: ['base.jsonl'], key: path })).signed?.keyId).toBe(made.keyId);
  });

  slowIt('makes a default key that signs anywhere with its passphrase', async () => {
    const app = project();
    const env = { ...app.common.env, AGENT_CERTIFY_PASSPHRASE: 'sesame' };
    const { keyId } = await keygen({ ...app.common, env });
    expect((await app.certify({ paths: ['base.jsonl'], key: undefined, env })).signed?.keyId).toBe(keyId);
  });

  it.each(['k', 'k.pub'])('leaves an existing %s alone, and writes nothing', async (file) => {
    const cwd = scratch({ [file]: 'mine' });
    await expect(keygen({ cwd, env: {}, file: 'k' })).rejects.toMatchObject(failure('refused', 'exists'));
    expect(['k', 'k.pub'].filter((name) => existsSync(join(cwd, name)))).toEqual([file]);
    expect(readFileSync(join(cwd, file), 'utf8')).toBe('mine');
  });

  it.runIf(posix)('does not write through a symbolic link', async () => {
    const cwd = scratch();
    symlinkSync('elsewhere', join(cwd, 'k'));
    await expect(keygen({ cwd, env: {}, file: 'k' })).rejects.toMatchObject({ code: 'refused' });
    expect(existsSync(join(cwd, 'elsewhere'))).toBe(false);
  });

  slowIt('encrypts under a passphrase', async () => {
    const app = project();
    const { keyId } = await keygen({ ...app.common, file: 'k', passphrase: 'sésame' });
    const signWith = (answer?: string) =>
      app.certify({ paths: ['base.jsonl'], key: 'k', passphrase: async () => answer });
    expect(() => createPrivateKey({ key: app.read('k'), passphrase: '' })).toThrow();
    await expect(signWith()).rejects.toMatchObject(failure('usage', 'needs its passphrase'));
    await expect(signWith('wrong')).rejects.toMatchObject(failure('invalid', 'does not open k'));
    expect((await signWith('sésame')).signed?.keyId).toBe(keyId);
  });
});

describe('reading keys', () => {
  it('takes them from variables, also with mangled line ends', async () => {
    const app = project();
    const env = {
      ...app.common.env,
      AGENT_CERTIFY_KEY: app.privatePem.replaceAll('\n', '\\n'),
      AGENT_CERTIFY_PUBLIC_KEY: app.publicPem.replaceAll('\n', ' '),
    };
    await app.certify({ paths: ['base.jsonl'], key: undefined, env });
    expect((await app.verify({ paths: ['base.jsonl'], publicKeys: [], env })).passed).toBe(true);
  });

  it('names the wrong kind of key, and never quotes one', async () => {
    const app = project();
    const other = generateKeyPairSync('x25519')
      .privateKey.export({ type: 'pkcs8', format: 'pem' })
      .toString();
    await expect(app.certify({ key: other })).rejects.toMatchObject(failure('invalid', 'not Ed25519'));
    await expect(app.certify({ key: app.publicPem })).rejects.toMatchObject(
      failure('invalid', 'is a public key'),
    );
    await expect(app.verify({ publicKeys: [app.privatePem] })).rejects.toMatchObject(
      failure('invalid', 'private key'),
    );
    await expect(app.certify({ key: app.privatePem.split('\n')[1] })).rejects.toMatchObject({
      message: '--key is neither a key in PEM nor a file that exists',
    });
  });
});

it('takes PEM that is wrapped in base64, and names an OpenSSH key as such', async () => {
  const { privatePem, publicPem } = generateKeys();
  const cwd = scratch({ '.mcp.json': '{}', 'key.b64': btoa(publicPem), 'id.pub': 'ssh-ed25519 AAAA me' });
  const env = { AGENT_CERTIFY_KEY: btoa(privatePem) };
  expect((await cli(['certify', '--declared', '.'], { cwd, env })).status).toBe(0);
  const verify = (key: string) => cli(['verify', '--declared', '.', '--public-key', key], { cwd });
  expect((await verify('key.b64')).status).toBe(0);
  expect((await verify('id.pub')).stderr).toContain("id.pub is in OpenSSH's own format");
});

slowIt('generates keys while garbage is collected, without a deadlock', () => {
  const code = `import { generateKeys } from './certify/keys.ts'; for (let n = 0; n < 20_000; n++) generateKeys();`;
  const flags = ['--max-semi-space-size=1', '--import', 'tsx', '--input-type=module', '--eval', code];
  expect(spawnSync(process.execPath, flags, { cwd: ROOT, timeout: 300_000 }).status).toBe(0);
});

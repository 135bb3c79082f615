import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { classifierOf, configuredClassification } from '../certify/classification.js';
import { describeCertificate } from '../certify/difference.js';
import { acceptUnresolved, draftOf, refuseUnread, stillForbidden, validityFrom } from '../certify/draft.js';
import { seal } from '../certify/envelope.js';
import { defaultKeyPath, loadPrivateKey, loadPublicKeys } from '../certify/key-files.js';
import type { PrivateKey, PublicKey } from '../certify/keys.js';
import { holdToOwnPolicy } from '../certify/own-policy.js';
import type { CertifyResult } from '../certify/result.js';
import { type Predicate, parseStatement, payloadOf } from '../certify/statement.js';
import { isRevoked, type Trust } from '../certify/trust.js';
import type { Policy } from '../policy/policy.js';
import type { Baseline } from '../src/baseline/baseline.js';
import { emptyBaseline, learnBaseline } from '../src/baseline/learn.js';
import { updateFile, type Write, writeAtomically } from '../src/system/atomic.js';
import { displayPath } from '../src/system/machine.js';
import { AgentCertifyError } from '../src/trace/errors.js';
import { mergeFindings } from '../src/trace/finding.js';
import { cleanName } from '../src/trace/names.js';
import { notAllowed, unreadFindings } from '../src/trace/unread.js';
import { findBaseline } from './baseline-file.js';
import { type Context, createContext } from './context.js';
import { loadDeclared } from './declared.js';
import { guardOutput } from './output.js';
import { findProjectPolicy, type PolicyChoice } from './policy-file.js';
import { toTrainingRun, toVerdict } from './reducers.js';
import { type RunSelection, reduceRuns } from './runs.js';
import {
  certificatePath,
  loadTrust,
  type Previous,
  readPrevious,
  readTrusted,
  summaryOf,
  type TrustOptions,
} from './trust.js';
import { unreadOf } from './unread.js';

export interface CertifyOptions extends RunSelection, PolicyChoice, TrustOptions {
  /** A baseline to sign, or `false` for none. Default: the project's, when no runs are named. */
  baseline?: string | false;
  /** A folder whose agent configuration is signed too. */
  declared?: string;
  /** The private key, as a file or PEM. Default: `AGENT_CERTIFY_KEY`, else the one that `keygen` made. */
  key?: string;
  /** Asked when the key is encrypted and `AGENT_CERTIFY_PASSPHRASE` is not set. */
  passphrase?: () => Promise<string | undefined>;
  /** Where the certificate goes; `-` writes no file. Default: over the one it extends, else the project's. */
  output?: string;
  /** Default: 90. */
  validDays?: number;
  /** A trusted certificate to renew. It keeps all that this one says, and adds the runs or folder that are named. */
  extend?: string;
  /** Unresolved destinations, such as `?:curl`, to permit to the roles that reach them in the runs. */
  accept?: readonly string[];
  /** Says what would be signed. It reads no private key and writes nothing. */
  dryRun?: boolean;
}

const USUAL_DAYS = 90;
const MOST_DAYS = 36_500;

/** Signs what some runs, a baseline or a repository's configuration permit. */
export async function certify(options: CertifyOptions = {}): Promise<CertifyResult> {
  checkUsage(options);
  const context = await createContext(options);
  const path = options.output === '-' ? null : certificatePath(context, options.output ?? options.extend);
  if (path !== null && !options.dryRun) {
    const { paths = [], revoked = [], baseline, policy, config } = options;
    await guardOutput(context.machine, path, 'certificate', {
      inputs: [...paths, ...revoked, baseline, policy, config],
    });
  }
  const key = options.dryRun ? null : await loadPrivateKey(context.machine, options.key, options.passphrase);
  const trust = await loadTrust(
    context,
    options,
    key ? [key.publicKey] : await ownPublicKeys(context, options),
  );
  const signing = { key, trust, path };
  if (path === null || options.dryRun) return issue(context, options, signing);
  if (options.extend === undefined)
    return issue(context, options, signing, (data) => writeAtomically(path, data));
  // The turn is taken before the earlier certificate is read, so that each of several renewals adds to the last.
  return updateFile(path, (write) => issue(context, options, signing, write));
}

async function issue(
  context: Context,
  options: CertifyOptions,
  { key, trust, path }: { key: PrivateKey | null; trust: Trust; path: string | null },
  write?: Write,
): Promise<CertifyResult> {
  const base = options.extend === undefined ? null : await readTrusted(context, options.extend, trust);
  const previous = base ? { ...base, trusted: true } : await findPrevious(context, path, trust);

  const { content, runs, verdicts, unread } = await gather(
    context,
    options,
    base?.predicate ?? null,
    trust.now,
  );
  const validity = validityFrom(trust.now, options.validDays ?? USUAL_DAYS);
  const predicate = { ...content, validity, extends: base?.id ?? null };
  const payload = payloadOf(options.name ?? usualName(context, previous), predicate);
  const file = path === null ? '-' : displayPath(context.machine, path);
  const own = holdToOwnPolicy({ predicate, file }, verdicts, trust.now);
  const findings = [...own.findings, ...unreadFindings(own.unread), ...stillForbidden(predicate, runs)];
  // Reading it back makes sure that nothing is signed which `verify` would not understand.
  const statement = parseStatement(payload, file);
  return {
    schemaVersion: 1,
    certificate: summaryOf(statement, file),
    signed: key && (await signAndWrite(payload, key, trust, write)),
    ...describeCertificate(predicate, previous),
    findings: mergeFindings(findings),
    unread: [...unread, ...own.unread],
  };
}

/**
 * Reads what a certificate is to say. Of one that is extended, only what the options name changes: a renewal must not
 * pick up a policy or setting that somebody has weakened since.
 */
async function gather(given: Context, options: CertifyOptions, base: Predicate | null, now: number) {
  const classes =
    base && options.config === undefined ? base.classification : configuredClassification(given.config.tools);
  // What is signed comes from the traces themselves, never from a cache that others could write to.
  const context = { ...given, classifier: classifierOf(classes), cacheFolder: undefined };
  const policy = await choosePolicy(context, options, base);
  const granted = options.declared === undefined ? null : await loadDeclared(context, options.declared);
  const { start, readsRuns } = await chooseBaseline(context, options, base !== null);
  const reducers = { training: toTrainingRun(context), verdicts: policy && toVerdict(context, policy, now) };
  const found = readsRuns ? await reduceRuns(context, options, reducers) : null;
  const unread = unreadOf(context, options, found, granted);
  refuseUnread(notAllowed(unread));
  const runs = found?.training ?? [];
  if (!found && options.accept?.length)
    throw new AgentCertifyError('usage', '--accept goes with the runs that reach the destination', {
      hint: 'Name their traces. For a baseline, use agent-certify baseline accept.',
    });
  const baseline = found
    ? acceptUnresolved(learnBaseline(runs, start ?? undefined), runs, options.accept ?? [])
    : start;
  const content = draftOf({ base, baseline, runs, declared: granted?.declared ?? null, policy, classes });
  return { content, runs, verdicts: found?.verdicts ?? [], unread };
}

async function choosePolicy(
  context: Context,
  options: CertifyOptions,
  base: Predicate | null,
): Promise<Policy | null> {
  const loaded = await findProjectPolicy(context, options.policy);
  if (!base || options.policy !== undefined) return loaded?.policy ?? null;
  if (loaded && !isDeepStrictEqual(loaded.policy, base.policy))
    context.notice(
      `${loaded.file} is not the signed policy, which is kept. To sign it, add --policy ${loaded.file}`,
    );
  return base.policy;
}

/** The runs that were asked for, else the baseline, else the project's runs unless there is something else to sign. */
async function chooseBaseline(
  context: Context,
  options: CertifyOptions,
  extending: boolean,
): Promise<{ start: Baseline | null; readsRuns: boolean }> {
  const { paths = [], all, store, since, last, run } = options;
  const asksForRuns = paths.length > 0 || all || store || (since ?? last ?? run) !== undefined;
  const named = typeof options.baseline === 'string';
  const stored = extending && !named && !asksForRuns ? null : await findBaseline(context, options);
  if (!asksForRuns && (stored || extending || options.declared !== undefined)) {
    if (stored) context.notice(`Taking the permitted set from ${stored.file}`);
    return { start: stored?.baseline ?? null, readsRuns: false };
  }
  if (named && stored) return { start: stored.baseline, readsRuns: true };
  // What a person rejected stays rejected, even where the rest of the baseline is not asked for.
  const rejected = stored?.baseline.decisions.rejected ?? [];
  return { start: emptyBaseline({ ...emptyBaseline().decisions, rejected }), readsRuns: true };
}

function checkUsage({ validDays = USUAL_DAYS, name, expect, extend }: CertifyOptions): void {
  if (!Number.isInteger(validDays) || validDays < 1 || validDays > MOST_DAYS)
    throw new AgentCertifyError('usage', `--valid-days takes a whole number from 1 to ${MOST_DAYS}`);
  if (name !== undefined && (name.trim() === '' || /[\p{Cc}\p{Cs}]/u.test(name)))
    throw new AgentCertifyError('usage', '--name takes one line of text');
  if (expect !== undefined && extend === undefined)
    throw new AgentCertifyError('usage', '--expect names the certificate to extend, so it needs --extend');
}

/** The `.pub` beside the key that would sign. */
async function ownPublicKeys({ machine }: Context, { key }: CertifyOptions): Promise<PublicKey[]> {
  const path = `${key === undefined ? defaultKeyPath(machine) : resolve(machine.cwd, key)}.pub`;
  return existsSync(path) ? loadPublicKeys(machine, [path]) : [];
}

/** The certificate that is replaced, else the project's. */
function findPrevious(context: Context, path: string | null, trust: Trust): Promise<Previous | null> {
  return readPrevious(context, path && existsSync(path) ? path : certificatePath(context, undefined), trust);
}

function usualName({ project }: Context, previous: Previous | null): string {
  return previous?.trusted ? previous.name : cleanName(basename(project.root)) || 'agents';
}

async function signAndWrite(
  payload: Buffer,
  key: PrivateKey,
  trust: Trust,
  write?: Write,
): Promise<CertifyResult['signed']> {
  const keyId = key.publicKey.id;
  if (isRevoked(keyId, trust)) throw new AgentCertifyError('refused', `the key ${keyId} is revoked`);
  const envelope = seal(payload, key);
  await write?.(envelope);
  return { keyId, envelope };
}

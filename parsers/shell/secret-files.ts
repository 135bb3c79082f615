/** Kinds of secret that are in no file: variables, and what a login helper or a secret manager prints. */
export const ENVIRONMENT = 'environment';
export const TOKEN = 'token';

const LONGEST_TAIL = 256;

/** Templates, public halves, and code or notes that are merely named after a secret. */
const HARMLESS =
  /[._-](example|sample|template|tmpl|tpl|dist|defaults?|schema)(\.[^/]*)?$|\.(pub|md|[cm]?[jt]sx?|py|go|rs)$/;

export const KINDS: readonly [kind: string, path: RegExp][] = [
  ['env-file', /\/(\.env([.*][^/]*)?|[^/]+\.env|\.envrc|\.dev\.vars)$|^\/proc\/[^/]+\/environ$/],
  ['private-key', /\/id_(rsa|dsa|ecdsa|ed25519)[^/]*$|\/\.ssh(\/(id_[^/]*|\*|[^/]*(key|\.pem)))?$/],
  ['private-key', /\/[^/]+\.(key|p8|p12|pfx|ppk|jks)$|\/[^/]*(?<!pub|public[_.-]?)(key|private)[^/]*\.pem$/],
  ['private-key', /\/\.gnupg(\/(private-keys.*|secring\.gpg))?$|\/ssh_host_\w+_key$/],
  ['cloud-credentials', /\/\.aws(\/(credentials|\*|sso\/cache\/.*))?$|\/\.azure\/[^/]*token[^/]*$/],
  ['cloud-credentials', /\/(application_default_credentials|[^/]*service[_-]?account[^/]*)\.json$/],
  ['cloud-credentials', /\/gcloud\/(credentials|access_tokens)\.db$|\/(\.s3cfg|\.boto|rclone\.conf)$/],
  ['kube-config', /\/\.kube\/config$|[/.]kubeconfig(\.ya?ml)?$/],
  ['registry-token', /\/(\.npmrc|\.pypirc|\.docker\/config\.json|\.(cargo|gem)\/credentials(\.toml)?)$/],
  ['credentials', /\/([._]netrc|\.git-credentials|\.pgpass|\.my\.cnf|\.vault-token|gh\/hosts\.yml)$/],
  ['credentials', /\/(\.?credentials|oauth_creds|client_secret[^/]*|\.codex\/auth)\.json$/],
  ['agent-credentials', /\/(opencode|\.?cursor|\.grok|\.pi\/agent)\/(mcp-)?auth\.json$|\/\.claude\.json$/],
  ['agent-credentials', /\/github-copilot\/(apps|hosts)\.json$|\/mcp-oauth-tokens[^/]*\.json$/],
  ['credentials', /\/\.?secrets\.(json|ya?ml|toml)$|^\/etc\/shadow$|^(\/var)?\/run\/secrets\/./],
];

/** Each of those paths has one of these. The patterns take a millisecond to compile, which the hook would pay. */
export const SIGNS =
  `/. env key pem p8 p12 pfx ppk jks id_ cred account kubeconfig rclone netrc token hosts secret auth apps shadow`.split(
    ' ',
  );

/** The kind of secret that a file of this name holds; null for an ordinary file. */
export function secretKind(path: string): string | null {
  const tail = path.slice(-LONGEST_TAIL).toLowerCase().replaceAll('\\', '/').replace(/\/$/, '');
  const rooted = tail.startsWith('/') ? tail : `/${tail}`;
  if (!SIGNS.some((sign) => rooted.includes(sign))) return null;
  if (HARMLESS.test(rooted.slice(rooted.lastIndexOf('/')))) return null;
  return KINDS.find(([, pattern]) => pattern.test(rooted))?.[0] ?? null;
}

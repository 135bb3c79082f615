/** Web clients. */

import { isLoopback } from '../../../src/trace/names.js';
import { carriesSecret, destinationOf, hasScheme } from '../hosts.js';
import { type Arguments, optionReader, splitAt } from '../options.js';
import { type Direction, type Invocation, infer, type ProgramRules } from '../session.js';
import { DOWNLOADED, UNKNOWN } from '../text.js';

const CURL_BODY = '-d --data --data-ascii --data-binary --data-urlencode --json -F --form';
const CURL_PROXY = '-x --proxy --preproxy --socks4 --socks4a --socks5 --socks5-hostname';
const curlOptions = optionReader(
  `${CURL_BODY} ${CURL_PROXY} --data-raw --form-string -T --upload-file -X --request -H --header -o --output
  --output-dir -u --user -U --proxy-user -A --user-agent -e --referer -b --cookie -c --cookie-jar -D
  --dump-header -w --write-out -m --max-time --connect-timeout --retry --retry-delay --retry-max-time -K
  --config -E --cert --key --cacert --capath -r --range -C --continue-at -z -y -Y -Q -P -t --url --url-query
  --resolve --connect-to --unix-socket --max-redirs --max-filesize --limit-rate --proto --proto-redir
  --interface --noproxy --oauth2-bearer --aws-sigv4 --netrc-file --trace --trace-ascii --stderr --ciphers
  --mail-from --mail-rcpt --variable`,
);
const wgetOptions = optionReader(
  `-O --output-document -o --output-file -a -P --directory-prefix -t --tries -T --timeout -w --wait -U
  --user-agent -i --input-file -e --execute -l --level -A --accept -R --reject -D --domains -I -X -Q -B
  --header --user --password --post-data --post-file --body-data --body-file --method --referer --limit-rate`,
);
const httpieOptions = optionReader(
  '-a --auth -A --auth-type -o --output -p --print --session --timeout --raw',
);
/** More than a bare word: it has a domain, a port or a path. */
const SHAPED = /^localhost$|^[^/]*(\.[a-z]{2,}|\.\d{1,3}|:[\d\0]+|\])([/?#]|$)|^[a-z][a-z0-9_-]*\//;
const READING_METHOD = /^(get|head|options)$/i;

export function changes(methods: readonly string[]): boolean {
  return methods.some((method) => !READING_METHOD.test(method));
}

function reachAll(call: Invocation, direction: Direction, addresses: string[], args: Arguments): void {
  // An unquoted header or password falls apart into words, and each is taken for one more address.
  const cutOff = new Set(call.args.filter((_, at) => /[=:]$/.test(call.args[at - 1] ?? '')));
  const isStray = (address: string): boolean =>
    args.uncertain.has(address) || (addresses.length > 1 && (!SHAPED.test(address) || cutOff.has(address)));
  for (const address of addresses) {
    if (/^file:/i.test(address)) call.read(address);
    else if (!hasScheme(address) && isStray(address)) call.reach(direction, null);
    else if (/^[^\s/]/.test(address)) request(call, direction, address);
  }
}

/** A secret in the address goes out with any request. */
export function request(call: Invocation, direction: Direction, address: string): void {
  const host = destinationOf(address);
  call.reach(direction, host);
  if (carriesSecret(address)) infer(call.shell.session, () => call.reach('sends', host));
}

/** Puts the answer from these addresses in files, or else prints it. */
export function deliver(call: Invocation, addresses: readonly string[], files: readonly string[]): void {
  const isOutside = addresses.some(
    (address) => !/^file:/i.test(address) && !isLoopback(destinationOf(address) ?? ''),
  );
  const answer = isOutside ? DOWNLOADED : UNKNOWN;
  for (const file of files) call.write(file, answer);
  if (files.length === 0 || files.includes('-')) call.print(answer);
}

function savedAs(address: string, folder = '.'): string {
  return `${folder}/${/[^/]\/([^/?#]+)(?:[?#]|$)/.exec(address)?.[1] ?? 'index.html'}`;
}

/** A DELETE request is about a thing that its path names. */
export function noteDeletion(
  call: Invocation,
  methods: readonly string[],
  addresses: readonly string[],
): void {
  const isOutside = addresses.some((address) => !isLoopback(destinationOf(address) ?? ''));
  if (isOutside && methods.some((method) => /^delete$/i.test(method))) call.cause('deletes_remote');
}

function curl(call: Invocation): void {
  const args = curlOptions(call.args);
  const uploads = args.values('-T --upload-file');
  const files = args
    .values(`${CURL_BODY} -H --header`)
    .flatMap((value) => /^(?:[^=@]*=?@|[^=]*=<)([^;]+)/.exec(value)?.[1] ?? []);
  [...uploads, ...files].forEach(call.read);
  if (args.has('--unix-socket')) return;
  // With -G the data is a query string, which any GET may have.
  const body =
    args.has(`${CURL_BODY} --data-raw --form-string`) && (!args.has('-G --get') || files.length > 0);
  const direction = body || uploads.length > 0 || changes(args.values('-X --request')) ? 'sends' : 'fetches';
  reachAll(call, direction, [...args.operands, ...args.values(`--url ${CURL_PROXY}`)], args);
  if (args.has('-K --config --resolve --connect-to')) call.reach(direction, null);
  const addresses = [...args.operands, ...args.values('--url')];
  const [folder] = args.values('--output-dir');
  const named = args.values('-o --output').map((file) => (folder ? `${folder}/${file}` : file));
  const asRemote = args.has('-O --remote-name') ? addresses.map((address) => savedAs(address, folder)) : [];
  deliver(call, addresses, [...named, ...asRemote]);
  noteDeletion(call, args.values('-X --request'), addresses);
}

function wget(call: Invocation): void {
  const args = wgetOptions(call.args);
  const body = args.has('--post-data --post-file --body-data --body-file');
  const direction = body || changes(args.values('--method')) ? 'sends' : 'fetches';
  args.values('--post-file --body-file').forEach(call.read);
  reachAll(call, direction, args.operands, args);
  if (args.has('-i --input-file')) call.reach(direction, null);
  const named = args.values('-O --output-document');
  const asRemote = args.operands.map((address) => savedAs(address, args.values('-P --directory-prefix')[0]));
  if (!args.has('--spider')) deliver(call, args.operands, named.length > 0 ? named : asRemote);
  noteDeletion(call, args.values('--method'), args.operands);
}

function httpie(call: Invocation): void {
  const args = httpieOptions(call.args);
  const named = /^(get|head|options|post|put|patch|delete)$/i.test(args.operands[0] ?? '');
  const [address, ...items] = args.operands.slice(named ? 1 : 0);
  if (address === undefined || args.has('--offline')) return;
  for (const item of items) call.read(splitAt(item, '@')[1] ?? '');
  const body =
    args.has('--raw') || call.input !== null || items.some((item) => /^[^:=@]*(:=|=(?!=)|@)/.test(item));
  const sends = body || (named && changes(args.operands.slice(0, 1)));
  const addresses = [address.replace(/^:(?!\/\/)/, 'localhost:')];
  reachAll(call, sends ? 'sends' : 'fetches', addresses, args);
  deliver(call, addresses, args.values('-o --output'));
  noteDeletion(call, args.operands.slice(0, 1), addresses);
}

function downloader(call: Invocation): void {
  call.leaveUnchecked();
  for (const address of call.args.filter(hasScheme)) call.reach('fetches', destinationOf(address));
}

export const httpRules = (): ProgramRules => ({
  curl,
  wget,
  'http https xh xhs': httpie,
  'aria2c lynx w3m yt-dlp': downloader,
});

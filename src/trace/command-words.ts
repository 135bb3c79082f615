/** The words of a command line that mean the same to the shell parser and to a policy. */

/**
 * Searches the list as it is written, and allocates nothing. The hook loads all such lists at every call, and is
 * quickest if it ends before its first garbage collection.
 */
export function hasWord(words: string, word: string): boolean {
  if (word === '' || word.includes(' ')) return false;
  for (let at = words.indexOf(word); at >= 0; at = words.indexOf(word, at + 1))
    if ((words[at - 1] ?? ' ') <= ' ' && (words[at + word.length] ?? ' ') <= ' ') return true;
  return false;
}

/** Only these are kept of a command line, so that no alias, script or other name of the user's can be. */
const SUBCOMMANDS = `abandon account acl acm acr action actions add admin agent agents aks alias am annotate api app apply approve apps
  archive artifacts attach audit auth auto autoremove backup batch bazel bisect blame blob bookmark branch browse
  bucket buckets build builder builds buildx bump bundle cache caller cancel cat cdk change check checkout checks
  cherry ci clean clippy clone close cloudformation cloudfront cloudwatch cluster clusters codespace comment commit
  completion compose compute config configure connect container context cordon cp create credential d1 daemon db
  dedupe delete deploy deployment deprecate describe destroy dev develop diff disable dist dlx doc docs doctor domain
  down download drain drop duplicate dynamodb ec2 ecr ecs edit eks enable env eval events evolog exec explain export
  expose extension fetch field file files filter fix fmt for fork format freeze fsck function functions gc generate get
  gist git global gpg graph grep group hash help history hooks i iam identity image images import info init inspect
  install instance instances invoke issue item job key keys keyvault kill kms kv label lambda lfs link lint list load
  lock log login logout logs ls maintenance manager mb mcp merge migrate mod mr mv network new next node note notes
  object op operation outdated output owner pack package pages parameter parse patch pick pip pipeline plan plugin
  port pr prev preview project prune ps publish pull push put python query r2 rb rds ready rebase ref reflog refresh
  registry release releases reload remote remove rename reopen replace repo rerun reset resolve restart restore rev
  revert review rm rmi rollback rollout route53 ruleset run s3 s3api save scale search secret secrets secretsmanager
  self send serve service services set shortlog show sns sparse split sql sqs squash ssh ssm st stack start stash state
  stats status stop storage store sts submit submodule subtree switch symbolic sync system tag tail taint template test
  tidy token tool top track tree undo uninstall unlink unpublish unset untrack up update upgrade upload use validate
  value variable venv verify version vet view vm volume watch whoami why workflow workspace worktree x yank`;

const BOOKKEEPING = `: [ break cd continue declare echo exit export false local popd printf pushd pwd read return set shift
  sleep test true unset wait set-location write-output write-host`;
const WRAPPERS = `bash sh zsh dash ksh eval env timeout gtimeout time nice nohup stdbuf command builtin exec xargs
  powershell pwsh cmd`;

export function isSubcommandWord(word: string): boolean {
  return word.split('-').every((part) => hasWord(SUBCOMMANDS, part));
}

/** It changes nothing but the shell's own state. What a redirect does with its output is a matter of paths. */
export function isBookkeeping(program: string): boolean {
  return hasWord(BOOKKEEPING, program);
}

/** It adds nothing to a command that it starts. */
export function isWrapper(program: string): boolean {
  return hasWord(WRAPPERS, program);
}
